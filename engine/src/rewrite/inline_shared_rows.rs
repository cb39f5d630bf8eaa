use super::Context;
use crate::plan::{Expr, Op, Plan};

/// Rows that are read once, or never, need no sharing, and filters can then reach into them.
///
/// ```text
/// With w
/// :- definition          =>   body
/// +- body                     +- definition
///    +- Shared w
/// ```
pub fn inline_shared_rows(plan: &Plan, _: &mut Context) -> Option<Plan> {
    let Op::With { id, definition, body } = plan.op() else { return None };
    let mut reads = 0;
    let read_twice = body.contains(&mut |part| {
        reads += usize::from(matches!(part.op(), Op::Shared { id: read, .. } if read == id));
        reads > 1
    });
    (!read_twice).then(|| inline(body, *id, definition))
}

fn inline(plan: &Plan, id: u32, definition: &Plan) -> Plan {
    match plan.op() {
        Op::Shared { id: read, columns, .. } if *read == id => definition
            .project(columns.iter().map(|(source, own)| (*own, Expr::from(*source))).collect()),
        _ => plan.map_children(|child| inline(child, id, definition)),
    }
}
