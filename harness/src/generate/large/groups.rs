//! Aggregates.

use itertools::Itertools;

use super::Writer;
use super::relation::{Field, Kind, Relation};

impl Writer {
    pub(super) fn grouped(&mut self, input: Relation) -> Relation {
        let mut fields = self.some_fields(&input);
        let keys = fields.iter().map(|field| &field.name).join(", ");
        let mut items = vec![keys.clone()];
        let rolls_up = self.dice.chance(8);
        for _ in 0..=self.dice.below(3) {
            let (call, mut field) = self.aggregate(&input);
            if rolls_up && field.kind == Kind::Rounded {
                continue;
            }
            // A total may have the keys of a group, so it takes all to tell the rows apart.
            field.is_in_key = rolls_up;
            items.push(format!("{call} AS {}", field.name));
            fields.push(field);
        }
        fields.iter_mut().for_each(|field| field.is_nullable |= rolls_up);
        let keys = if rolls_up { format!("ROLLUP ({keys})") } else { keys };
        let sql =
            format!("SELECT {} FROM {} GROUP BY {keys}", items.join(", "), self.source(&input));
        Relation::of_query(sql, input.rows * if rolls_up { 2 } else { 1 }, fields)
    }

    /// A query of aggregates alone.
    pub(super) fn totals(&mut self, input: &Relation) -> String {
        let calls = (0..=self.dice.below(3)).map(|_| self.aggregate(input).0).unique().join(", ");
        format!("SELECT {calls} FROM {}", self.source(input))
    }

    fn aggregate(&mut self, input: &Relation) -> (String, Field) {
        let field = self.field(input);
        let (name, counts) = (&field.name, self.counts(input.rows));
        let (call, kind) = match (self.dice.below(20), field.term()) {
            (0..2, _) => (format!("COUNT(DISTINCT {name})"), Kind::Integer),
            (2, Some(term)) => (format!("SUM(DISTINCT {term})"), sum_of(field.kind)),
            (3, _) => (format!("COUNT(*) FILTER (WHERE {})", self.condition(input)), Kind::Integer),
            (4, Some(term)) => {
                let function = self.dice.pick(&["STDDEV_POP", "VAR_POP"]);
                (format!("{function}({term})"), Kind::Rounded)
            }
            (5, _) if field.kind == Kind::Integer => (format!("BIT_XOR({name})"), Kind::Integer),
            (4..8, None) => {
                let (order, from) = (self.total_order(input), self.mark(input.rows));
                let from = self.dice.pick(&[1, from]);
                let texts = format!("STRING_AGG({name}, 'x' ORDER BY {order})");
                let call = format!("SUBSTR({texts}, {from}, 30)");
                return (call, Field::computed(self.name('v'), Kind::Text, field.samples));
            }
            _ => return self.plain_aggregate(input, field),
        };
        (call, Field::computed(self.name('v'), kind, counts))
    }

    /// One that every engine also takes over a window.
    pub(super) fn plain_aggregate(&mut self, input: &Relation, field: Field) -> (String, Field) {
        let (name, counts) = (&field.name, self.counts(input.rows));
        let (call, kind, samples) = match (self.dice.below(20), field.term()) {
            (0..2, _) => ("COUNT(*)".to_owned(), Kind::Integer, counts),
            (2..5, _) => (format!("COUNT({name})"), Kind::Integer, counts),
            (5..12, Some(term)) => (format!("SUM({term})"), sum_of(field.kind), counts),
            (12, Some(term)) => (format!("AVG({term})"), Kind::Rounded, counts),
            _ => {
                (format!("{}({name})", self.dice.pick(&["MIN", "MAX"])), field.kind, field.samples)
            }
        };
        (call, Field::computed(self.name('v'), kind, samples))
    }
}

fn sum_of(kind: Kind) -> Kind {
    if kind == Kind::Fraction { kind } else { Kind::Wide }
}
