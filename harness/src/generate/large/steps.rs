//! A query: its steps, the plainer ones among them, and how it ends.

use itertools::Itertools;

use super::Writer;
use super::relation::{Field, Kind, Relation};

/// A longer result is folded into one row.
pub(super) const MOST_ROWS_SHOWN: usize = 13_000;

type Step = fn(&mut Writer, Relation) -> Relation;

impl Relation {
    /// A finding has to list rounded numbers, where it may hash others.
    fn most_rows_shown(&self) -> usize {
        if self.exact().count() < self.fields.len() { 100 } else { MOST_ROWS_SHOWN }
    }
}

impl Writer {
    pub(super) fn query(&mut self) -> String {
        self.names = 0;
        let steps: [(usize, Step); 10] = [
            (6, Self::filtered),
            (12, Self::top_rows),
            (3, Self::some_rows),
            (19, Self::windowed),
            (8, Self::streamed),
            (16, Self::grouped),
            (4, Self::distinct),
            (20, Self::joined),
            (9, Self::with_a_subquery),
            (5, Self::combined),
        ];
        let mut relation = self.table(0);
        match self.dice.below(10) {
            0 | 1 => relation = self.filtered(relation),
            2 => relation = self.thinned(relation),
            _ => {}
        }
        for _ in 0..self.dice.weighted(&[(1, 0), (12, 1), (6, 2), (1, 3)]) {
            relation = self.dice.weighted(&steps)(self, relation);
        }
        let is_short = relation.rows <= relation.most_rows_shown();
        match self.dice.below(10) {
            _ if relation.rows <= 100 && !relation.is_table => relation.sql,
            0..2 => self.top(relation, true).sql,
            2 if is_short && !relation.is_table => relation.sql,
            3 if is_short => {
                let (source, order) = (self.source(&relation), self.total_order(&relation));
                format!("SELECT {} FROM {source} ORDER BY {order}", relation.list())
            }
            4 => self.totals(&relation),
            _ => self.folded(&relation),
        }
    }

    /// A table, with its key and a few of its other columns.
    pub(super) fn table(&mut self, number: usize) -> Relation {
        let mut table = self.tables[number].clone();
        let kept = 2 + self.dice.below(3);
        while table.fields.len() > kept {
            table.fields.remove(1 + self.dice.below(table.fields.len() - 1));
        }
        table
    }

    /// One row, which a wrong value, or a right one in the wrong row, is likely to change.
    pub(super) fn folded(&mut self, relation: &Relation) -> String {
        let weight = relation.key().find(|field| field.kind == Kind::Integer);
        let weight = weight.map(|field| format!("{} % 89", field.name));
        let mut items = vec!["COUNT(*)".to_owned()];
        for field in &relation.fields {
            let name = &field.name;
            items.extend(field.is_nullable.then(|| format!("COUNT({name})")));
            match (field.kind, &weight) {
                (Kind::Integer | Kind::Wide, Some(weight)) if !field.is_in_key => {
                    items.push(format!("SUM({name} % 1009 * ({weight} + 1))"));
                }
                (Kind::Text | Kind::Fraction, Some(weight)) if !field.is_in_key => {
                    let sample = self.sample(field);
                    items.push(format!("SUM(CASE WHEN {name} > {sample} THEN {weight} END)"));
                }
                (Kind::Rounded, Some(weight)) => {
                    let whole = self.dice.pick(&[0, 0, 3, 500]);
                    items.push(format!("SUM(CASE WHEN {name} > {whole}.3717 THEN {weight} END)"));
                }
                _ => {}
            }
            match field.term() {
                Some(term) => items.push(format!("SUM({term})")),
                None => items.extend(["MIN", "MAX"].map(|call| format!("{call}({name})"))),
            }
        }
        // An engine that names columns by their text takes no two alike.
        format!("SELECT {} FROM {}", items.iter().unique().join(", "), self.source(relation))
    }

    pub(super) fn condition(&mut self, relation: &Relation) -> String {
        let first = self.comparison(relation);
        match self.dice.below(10) {
            0 | 1 => format!("{first} AND {}", self.comparison(relation)),
            2 => format!("({first} OR {})", self.comparison(relation)),
            _ => first,
        }
    }

    fn comparison(&mut self, relation: &Relation) -> String {
        let field = self.field(relation);
        let (name, sample) = (&field.name, self.sample(&field));
        match self.dice.below(20) {
            0..5 if field.kind == Kind::Integer => {
                let (divisor, test) = (self.dice.pick(&[2, 3, 3, 7, 100]), ["<>", "<>", "="]);
                format!("{name} % {divisor} {} 0", self.dice.pick(&test))
            }
            0..3 if field.kind == Kind::Text => format!("{name} LIKE '%{}'", self.dice.below(20)),
            5..7 if field.is_nullable => format!("{name} IS {}NULL", self.dice.pick(&["", "NOT "])),
            7..9 => {
                let mut ends = [sample, self.sample(&field)];
                ends.sort_by_key(|end| (end.parse::<f64>().map_or(0, |n| n as i64), end.clone()));
                let not = self.dice.pick(&["", "", "NOT "]);
                format!("{name} {not}BETWEEN {} AND {}", ends[0], ends[1])
            }
            9..11 => {
                let items = field.samples.iter().take(2 + self.dice.below(11)).join(", ");
                format!("{name} {}IN ({items})", self.dice.pick(&["", "", "NOT "]))
            }
            _ => format!("{name} {} {sample}", self.dice.pick(&["<", "<=", ">", ">=", "=", "<>"])),
        }
    }

    pub(super) fn filtered(&mut self, input: Relation) -> Relation {
        let condition = self.condition(&input);
        self.keeping(input, &condition)
    }

    /// A table without some rows of each batch, so that all its batches are short.
    pub(super) fn thinned(&mut self, table: Relation) -> Relation {
        let condition = format!("id % {} > 0", self.dice.pick(&[2, 3, 3, 5, 100]));
        self.keeping(table, &condition)
    }

    fn keeping(&mut self, input: Relation, condition: &str) -> Relation {
        let sql = format!("SELECT {} FROM {} WHERE {condition}", input.list(), self.source(&input));
        Relation::of_query(sql, input.rows, input.fields)
    }

    fn top_rows(&mut self, input: Relation) -> Relation {
        self.top(input, false)
    }

    fn top(&mut self, mut input: Relation, is_shown: bool) -> Relation {
        // Engines have ways of their own for a lone key, whose ties show in no other column.
        if self.dice.chance(20) {
            input.fields = vec![Field { is_in_key: true, ..self.field(&input) }];
        }
        let (source, order) = (self.source(&input), self.total_order(&input));
        let most = if is_shown { input.most_rows_shown() } else { usize::MAX };
        let (limit, rows) = self.limit(input.rows, most);
        let sql = format!("SELECT {} FROM {source} ORDER BY {order} {limit}", input.list());
        Relation::of_query(sql, rows, input.fields)
    }

    /// A LIMIT on so many rows, and how many it keeps at most.
    fn limit(&mut self, rows: usize, most: usize) -> (String, usize) {
        let count = match self.dice.chance(55) {
            true => self.dice.pick(&[1, 2, 3, 5, 10, 10, 50, 100]),
            false => self.mark(rows.min(most)),
        };
        let offset = match self.dice.below(10) {
            0..4 => String::new(),
            4 => format!(" OFFSET {}", 1 + self.dice.below(3)),
            _ => format!(" OFFSET {}", self.mark(rows)),
        };
        (format!("LIMIT {count}{offset}"), count.min(rows))
    }

    /// A LIMIT without an order, of which only the count is certain.
    fn some_rows(&mut self, input: Relation) -> Relation {
        let alike = self.made_alike(input);
        let (limit, rows) = self.limit(alike.rows, usize::MAX);
        Relation::of_query(format!("{} {limit}", alike.sql), rows, alike.fields)
    }

    /// As many rows, which are all alike, so that no order of them changes an answer.
    pub(super) fn made_alike(&mut self, input: Relation) -> Relation {
        let field = Field::computed(self.name('v'), Kind::Integer, vec!["7".to_owned()]);
        let sql = format!("SELECT 7 AS {} FROM {}", field.name, self.source(&input));
        Relation::of_query(sql, input.rows, vec![Field { is_in_key: true, ..field }])
    }

    /// Some of the fields, which are all in the key.
    pub(super) fn some_fields(&mut self, input: &Relation) -> Vec<Field> {
        let count = self.dice.weighted(&[(6, 1), (3, 2), (1, 3)]);
        let fields = (0..count).map(|_| Field { is_in_key: true, ..self.field(input) });
        fields.unique_by(|field| field.name.clone()).collect()
    }

    fn distinct(&mut self, mut input: Relation) -> Relation {
        input.fields = self.some_fields(&input);
        let sql = format!("SELECT DISTINCT {} FROM {}", input.list(), self.source(&input));
        Relation::of_query(sql, input.rows, input.fields)
    }

    /// A set operation with the same columns of a table.
    fn combined(&mut self, mut input: Relation) -> Relation {
        input.fields = self.some_fields(&input);
        let other = self.tables[self.dice.below(2)].clone();
        let mut theirs = Vec::new();
        for field in &mut input.fields {
            let alike = other.fields.iter().filter(|it| it.kind == field.kind);
            // A sum is wide, whether or not a column is.
            let name = self.dice.choose(alike).map_or("id", |it| &it.name);
            theirs.push(format!("{name} AS {}", field.name));
            (field.is_nullable, field.most_alike) = (true, usize::MAX);
        }
        let operator = self.dice.weighted(&[
            (4, "UNION ALL"),
            (3, "UNION"),
            (2, "INTERSECT"),
            (2, "EXCEPT"),
            (1, "INTERSECT ALL"),
            (1, "EXCEPT ALL"),
        ]);
        let (source, condition) = (self.source(&input), self.condition(&other));
        let sql = format!(
            "SELECT {} FROM {source} {operator} SELECT {} FROM {} WHERE {condition}",
            input.list(),
            theirs.join(", "),
            other.sql
        );
        Relation::of_query(sql, input.rows + other.rows, input.fields)
    }
}
