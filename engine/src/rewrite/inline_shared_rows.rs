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
    let is_read = |part: &Plan| matches!(part.op(), Op::Shared { id: read, .. } if read == id);
    let mut reads = 0;
    let read_twice = body.contains(&mut |part| {
        reads += usize::from(is_read(part));
        // Every step of a recursion reads them again.
        reads > 1 || matches!(part.op(), Op::Recursive(it) if it.step.0.count(is_read) > 0)
    });
    let mut inline = |part: &Plan| match part.op() {
        Op::Shared { id: read, columns, .. } if read == id => {
            let items = columns.iter().map(|(source, own)| (*own, Expr::from(*source)));
            Some(definition.project(items.collect()))
        }
        _ => None,
    };
    (!read_twice).then(|| body.replaced(&mut inline))
}
