//! Joins and subqueries, on keys that keep the result about as large as the tables.

use itertools::Itertools;

use super::Writer;
use super::relation::{Field, Kind, Relation};

/// How many pairs of rows a nested loop may have to go through.
const MOST_LOOPED_PAIRS: usize = 3_000_000;
/// How many pairs may match, however small the tables are.
const MOST_MATCHES: usize = 40_000;

/// Two inputs under their aliases, and how their rows are paired.
struct Pairing {
    other: Relation,
    items: [String; 2],
    aliases: [String; 2],
    /// The two sides of an equality, if there is one that pairs off few enough rows.
    keys: Option<[String; 2]>,
    /// At most about so many pairs meet it.
    matches: usize,
}

impl Writer {
    pub(super) fn joined(&mut self, input: Relation) -> Relation {
        let kind = self.dice.weighted(&[(9, ""), (6, "LEFT "), (3, "RIGHT "), (3, "FULL ")]);
        let loops = kind != "FULL " && self.dice.chance(20);
        let Some(pairing) = self.pairing(&input, loops) else { return self.grouped(input) };
        let on = self.join_condition(&input, &pairing);
        let Pairing { other, mut items, aliases, matches, .. } = pairing;
        let (mut list, mut fields) = (Vec::new(), Vec::new());
        for (side, alias) in [&input, &other].into_iter().zip(&aliases) {
            for field in &side.fields {
                let name = self.name('v');
                list.push(format!("{alias}.{} AS {name}", field.name));
                let is_nullable = field.is_nullable || !kind.is_empty();
                fields.push(Field { name, is_nullable, most_alike: usize::MAX, ..field.clone() });
            }
        }
        items.rotate_left(self.dice.below(2));
        let [left, right] = items;
        let sql = format!("SELECT {} FROM {left} {kind}JOIN {right} ON {on}", list.join(", "));
        let unmatched = if kind.is_empty() { 0 } else { input.rows + other.rows };
        Relation::of_query(sql, matches + unmatched, fields)
    }

    pub(super) fn with_a_subquery(&mut self, mut input: Relation) -> Relation {
        let form = self.dice.below(10);
        // Some engines run all but the first two forms anew for each row.
        let loops = form >= 5;
        let Some(pairing) = self.pairing(&input, loops) else { return self.windowed(input) };
        let Pairing { other, items: [outer, inner], aliases: [_, alias], keys, .. } = &pairing;
        let (on, list) = (self.join_condition(&input, &pairing), input.list());
        let not = self.dice.pick(&["", "NOT "]);
        let sql = match (form, keys) {
            (0..2 | 5, Some([own, theirs])) => {
                let not = if loops { "NOT " } else { "" };
                let rows = format!("SELECT {theirs} FROM {inner} WHERE {}", self.condition(other));
                format!("SELECT {list} FROM {outer} WHERE {own} {not}IN ({rows})")
            }
            (0..7, _) => format!(
                "SELECT {list} FROM {outer} WHERE {not}EXISTS (SELECT 1 FROM {inner} WHERE {on})"
            ),
            _ => {
                let mut field = self.field(other);
                field.name = format!("{alias}.{}", field.name);
                let (call, result) = self.plain_aggregate(other, field);
                let value = format!("(SELECT {call} FROM {inner} WHERE {on}) AS {}", result.name);
                input.fields.push(result);
                format!("SELECT {list}, {value} FROM {outer}")
            }
        };
        Relation::of_query(sql, input.rows, input.fields)
    }

    /// A table to pair the input with. If an engine `loops`, it is one that is small enough.
    fn pairing(&mut self, input: &Relation, loops: bool) -> Option<Pairing> {
        let mut number = self.dice.weighted(&[(2, 0), (7, 1), (1, 2)]);
        if loops && input.rows * self.tables[number].rows > MOST_LOOPED_PAIRS {
            number = 2;
        }
        let whole = self.tables[number].clone();
        let most = MOST_MATCHES.max(2 * input.rows.max(whole.rows));
        let matches = |(own, theirs): (&Field, &Field)| {
            let by_own = whole.rows.saturating_mul(own.most_alike);
            by_own.min(input.rows.saturating_mul(theirs.most_alike.min(whole.rows)))
        };
        let pairs = input.exact().cartesian_product(&whole.fields).filter(|&(own, theirs)| {
            own.kind == theirs.kind && own.kind != Kind::Fraction && matches((own, theirs)) <= most
        });
        let all_pairs = input.rows * whole.rows;
        let needs_no_key = loops && all_pairs <= 5 * most && self.dice.chance(60);
        let pair = self.dice.choose(pairs).filter(|_| !needs_no_key);
        if pair.is_none() && !needs_no_key {
            return None;
        }
        let mut other = self.table(number);
        if let Some((_, theirs)) = pair
            && other.fields.iter().all(|field| field.name != theirs.name)
        {
            other.fields.push(theirs.clone());
        }
        // What is left of this side may decide which parts of the other are read at all.
        if self.dice.chance(35) {
            other = self.filtered(other);
        }
        let [(own_item, own), (their_item, theirs)] = [input, &other].map(|side| self.item(side));
        Some(Pairing {
            keys: pair.map(|(a, b)| [format!("{own}.{}", a.name), format!("{theirs}.{}", b.name)]),
            matches: pair.map_or(all_pairs, matches),
            other,
            items: [own_item, their_item],
            aliases: [own, theirs],
        })
    }

    fn join_condition(&mut self, input: &Relation, pairing: &Pairing) -> String {
        let Pairing { other, aliases: [own, theirs], keys, .. } = pairing;
        let mut conditions = Vec::from_iter(keys.as_ref().map(|keys| keys.join(" = ")));
        let more = self.dice.weighted(&[(7, 0), (3, 1)]) + usize::from(keys.is_none());
        for _ in 0..more {
            let pairs = input.exact().cartesian_product(&other.fields);
            if let Some((a, b)) = self.dice.choose(pairs.filter(|(a, b)| a.kind == b.kind)) {
                let operators = ["<", "<=", ">", ">=", "<>", "=", "IS NOT DISTINCT FROM"];
                let operator = self.dice.pick(&operators);
                conditions.push(format!("({own}.{} {operator} {theirs}.{})", a.name, b.name));
            }
        }
        if conditions.is_empty() { format!("{theirs}.id > 1") } else { conditions.join(" AND ") }
    }
}
