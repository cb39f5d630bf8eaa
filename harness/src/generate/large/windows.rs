//! Window functions, with offsets and frames that reach into other batches.

use super::Writer;
use super::relation::{Field, Kind, Relation};

/// How many rows all frames may have together, for the engines that go through each anew.
const MOST_FRAMED_ROWS: usize = 5_000_000;

impl Writer {
    pub(super) fn windowed(&mut self, input: Relation) -> Relation {
        let partition = match self.dice.chance(55) {
            true => format!("PARTITION BY {} ", self.field(&input).name),
            false => String::new(),
        };
        let order = self.total_order(&input);
        let (mut items, mut fields) = (vec![input.list()], input.fields.clone());
        for _ in 0..self.dice.weighted(&[(3, 1), (1, 2)]) {
            let (call, field) = self.window_call(&input, &partition, &order);
            items.push(format!("{call} AS {}", field.name));
            fields.push(field);
        }
        let sql = format!("SELECT {} FROM {}", items.join(", "), self.source(&input));
        Relation::of_query(sql, input.rows, fields)
    }

    /// A window without an order, which engines compute batch by batch as the rows come.
    pub(super) fn streamed(&mut self, mut input: Relation) -> Relation {
        if input.is_table && self.dice.chance(70) {
            input = self.thinned(input);
        }
        let input = self.made_alike(input);
        let (name, offset) = (input.list(), self.offset(input.rows));
        let call = match self.dice.below(10) {
            0..7 => {
                let (function, default) = (["LAG", "LEAD", "LEAD"], ["", "", ", 0"]);
                let (function, default) = (self.dice.pick(&function), self.dice.pick(&default));
                format!("{function}({name}, {offset}{default}) OVER ()")
            }
            7 => "ROW_NUMBER() OVER ()".to_owned(),
            8 => format!("COUNT({name}) OVER (ROWS UNBOUNDED PRECEDING)"),
            _ => format!("COUNT({name}) OVER (ROWS {offset} PRECEDING)"),
        };
        let field = Field::computed(self.name('v'), Kind::Integer, self.counts(input.rows));
        let sql = format!("SELECT {call} AS {} FROM {}", field.name, self.source(&input));
        Relation::of_query(sql, input.rows, vec![Field { is_in_key: true, ..field }])
    }

    fn window_call(&mut self, input: &Relation, partition: &str, order: &str) -> (String, Field) {
        let (field, rows) = (self.field(input), input.rows);
        let (name, offset) = (field.name.clone(), self.offset(rows));
        let ranked =
            |this: &mut Self, kind| Field::computed(this.name('v'), kind, this.counts(rows));
        let picked =
            |this: &mut Self| Field::computed(this.name('v'), field.kind, field.samples.clone());
        let ignoring = if field.is_nullable && self.dice.chance(15) { " IGNORE NULLS" } else { "" };
        let in_order = format!("ORDER BY {order}");
        let (call, over, result) = match self.dice.below(20) {
            0..2 => ("ROW_NUMBER()".to_owned(), in_order, ranked(self, Kind::Integer)),
            2 => (format!("NTILE({offset})"), in_order, ranked(self, Kind::Integer)),
            3..6 => {
                let (call, kind) = self.dice.weighted(&[
                    (3, ("RANK()", Kind::Integer)),
                    (3, ("DENSE_RANK()", Kind::Integer)),
                    (1, ("PERCENT_RANK()", Kind::Rounded)),
                    (1, ("CUME_DIST()", Kind::Rounded)),
                ]);
                (call.to_owned(), format!("ORDER BY {}", self.sort_key(&field)), ranked(self, kind))
            }
            6..10 => {
                let function = self.dice.pick(&["LAG", "LEAD"]);
                let has_default = field.kind != Kind::Fraction && self.dice.chance(25);
                let default = has_default.then(|| format!(", {}", self.sample(&field)));
                let default = default.unwrap_or_default();
                (format!("{function}({name}, {offset}{default}){ignoring}"), in_order, picked(self))
            }
            10..12 => {
                let call = match self.dice.pick(&["FIRST_VALUE", "LAST_VALUE", "NTH_VALUE"]) {
                    "NTH_VALUE" => format!("NTH_VALUE({name}, {offset})"),
                    function => format!("{function}({name}){ignoring}"),
                };
                let frame = self.frame("ROWS", rows, rows);
                (call, format!("{in_order} {frame}"), picked(self))
            }
            _ => {
                let (call, result) = self.plain_aggregate(input, field.clone());
                // A count or an exact sum can take a row out again.
                let slides = field.kind != Kind::Fraction && !call.starts_with('M');
                let reach = if slides { rows } else { rows.min(MOST_FRAMED_ROWS / rows.max(1)) };
                (call, self.aggregate_window(input, in_order, reach), result)
            }
        };
        (format!("{call} OVER ({})", format!("{partition}{over}").trim_end()), result)
    }

    /// The order and frame of an aggregate, whose start moves at most `reach` rows behind its end.
    fn aggregate_window(&mut self, input: &Relation, in_order: String, reach: usize) -> String {
        let (key, rows) = (self.field(input), input.rows);
        let by_peers = format!("ORDER BY {}", self.sort_key(&key));
        match self.dice.below(10) {
            0 => String::new(),
            1 => by_peers,
            2 | 3 if key.kind == Kind::Integer && reach == rows => {
                format!("{by_peers} {}", self.frame("RANGE", rows, reach))
            }
            4 if reach == rows => format!("{by_peers} {}", self.frame("GROUPS", rows, reach)),
            5 if rows.pow(2) <= MOST_FRAMED_ROWS => {
                let excluded = self.dice.pick(&["CURRENT ROW", "GROUP", "TIES"]);
                format!("{in_order} {} EXCLUDE {excluded}", self.frame("ROWS", rows, reach))
            }
            _ => format!("{in_order} {}", self.frame("ROWS", rows, reach)),
        }
    }

    fn frame(&mut self, unit: &str, rows: usize, reach: usize) -> String {
        let mut offsets = [self.offset(reach), self.offset(reach)];
        let [back, ahead] = offsets;
        offsets.sort_unstable();
        let [near, far] = offsets;
        let bounds = match self.dice.below(10) {
            0 | 1 => "UNBOUNDED PRECEDING AND CURRENT ROW".to_owned(),
            2 => format!("UNBOUNDED PRECEDING AND {ahead} FOLLOWING"),
            3 if reach == rows => format!("{back} PRECEDING AND UNBOUNDED FOLLOWING"),
            4 => format!("CURRENT ROW AND {ahead} FOLLOWING"),
            5 => format!("{far} PRECEDING AND {near} PRECEDING"),
            6 => format!("{near} FOLLOWING AND {far} FOLLOWING"),
            7 => format!("{back} PRECEDING AND CURRENT ROW"),
            _ => format!("{back} PRECEDING AND {ahead} FOLLOWING"),
        };
        format!("{unit} BETWEEN {bounds}")
    }

    fn offset(&mut self, most: usize) -> usize {
        match self.dice.below(10) {
            0..4 => self.dice.pick(&[1, 1, 2, 2, 3, 10]),
            // Up to a batch's length, an engine may keep the rows in a buffer of its own.
            4..8 => self.mark(most.min(2050)),
            _ => self.mark(most),
        }
    }
}
