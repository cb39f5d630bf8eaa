//! INSERT, UPDATE and DELETE. `Correlated` stands for a subquery in WHERE, and `InSelect` for one
//! among the values.

use itertools::Itertools;
use recount_engine::Type;

use super::Writer;
use super::data::{Schema, cell};
use crate::generate::queries::Visible;
use crate::model::case::literal;
use crate::model::features::Feature::{self, *};

/// The table that a statement changes.
struct Target<'a> {
    schema: &'a Schema,
    /// Its name, with an alias if it has one.
    sql: String,
    columns: Vec<Visible>,
}

/// The tables of FROM or USING.
struct Others {
    /// A WITH clause that they need.
    with: String,
    sql: String,
    columns: Vec<Visible>,
}

impl Writer {
    pub(super) fn statement(&mut self, kind: Feature, schema: &Schema) -> String {
        let has_alias = self.wants(TargetAlias, 60);
        let called = if has_alias { "x" } else { &schema.name };
        self.pieces.begin(&schema.name);
        let sql = if has_alias { format!("{} AS x", schema.name) } else { schema.name.clone() };
        let target = Target { schema, sql, columns: schema.visible_as(called) };
        let (statement, has_others) = match kind {
            Insert => (self.insert(&target), false),
            _ => self.modify(kind, &target),
        };
        // SQLite's RETURNING knows neither the alias nor the other tables.
        match !has_alias && self.wants(Returning, 75) {
            true => format!("{statement} RETURNING {}", self.returned(&target, has_others)),
            false => statement,
        }
    }

    fn returned(&mut self, target: &Target, has_others: bool) -> String {
        let columns = target.columns.iter().map(|(sql, _)| sql);
        match self.dice().below(10) {
            0..3 if !has_others => "*".to_owned(),
            0..6 => columns.format(", ").to_string(),
            _ => {
                let (first, ty) = self.dice().pick(&target.columns);
                let has_subquery = self.wants(InSelect, 25);
                format!("{first}, {} AS v", self.pieces.value(&target.columns, ty, has_subquery))
            }
        }
    }

    fn insert(&mut self, target: &Target) -> String {
        let schema = target.schema;
        let mut positions = (0..schema.columns.len()).collect_vec();
        let mut sql = format!("INSERT INTO {}", target.sql);
        if self.wants(ColumnList, 75) {
            let turn = self.dice().below(positions.len());
            positions.rotate_left(turn);
            let count = 1 + self.dice().below(positions.len());
            positions.truncate(count);
            sql += &format!(" ({})", schema.names(&positions));
        }
        let on_conflict = self.on_conflict(target);
        let source = match self.wants(InsertSelect, 75) {
            true => self.selected_rows(schema, &positions, !on_conflict.is_empty()),
            false => self.listed_rows(schema, &positions),
        };
        format!("{sql} {source}{on_conflict}")
    }

    fn listed_rows(&mut self, schema: &Schema, positions: &[usize]) -> String {
        let count = self.dice().weighted(&[(4, 1), (4, 2), (2, 3), (1, 5)]);
        let mut value = |at: &usize| match self.dice().below(100) {
            0..2 => "NULL".to_owned(),
            2..14 if self.enabled.contains(InSelect) => {
                self.pieces.value(&[], schema.columns[*at].ty, true)
            }
            _ => literal(&cell(self.dice(), schema, *at)),
        };
        let rows = (0..count).map(|_| format!("({})", positions.iter().map(&mut value).join(", ")));
        format!("VALUES {}", rows.format(", "))
    }

    /// SQLite takes a following ON CONFLICT for a part of a join, unless WHERE comes between.
    fn selected_rows(&mut self, schema: &Schema, positions: &[usize], needs_where: bool) -> String {
        if self.dice().chance(35) {
            let types = positions.iter().map(|at| schema.columns[*at].ty).collect_vec();
            let query = self.pieces.query(&types);
            // After the table's name, a parenthesis reads as the start of a list of columns.
            return match needs_where || self.dice().chance(15) || query.starts_with("(WITH") {
                true => format!("SELECT * FROM ({query}) AS d WHERE TRUE"),
                false => query,
            };
        }
        let arms = self.dice().weighted(&[(7, 1), (3, 2)]);
        let union = self.dice().pick(&[" UNION ALL ", " UNION ALL ", " UNION "]);
        (0..arms).map(|_| self.select(schema, positions, needs_where)).join(union)
    }

    fn select(&mut self, schema: &Schema, positions: &[usize], needs_where: bool) -> String {
        if self.dice().chance(15) {
            let items = positions.iter().map(|at| self.pieces.constant(schema.columns[*at].ty));
            return format!("SELECT {}", items.format(", "));
        }
        let (tables, visible) = match self.dice().chance(35) {
            true => (format!("{} AS old", schema.name), schema.visible_as("old")),
            false => self.pieces.tables(),
        };
        let items = positions.iter().map(|at| self.new_value(schema, *at, &visible)).join(", ");
        let condition = self.condition(&visible).or(needs_where.then(|| "TRUE".to_owned()));
        format!("SELECT {items} FROM {tables}{}", clause("WHERE", condition))
    }

    fn on_conflict(&mut self, target: &Target) -> String {
        let schema = target.schema;
        let Some(key) = self.dice().choose(schema.keys()) else { return String::new() };
        let key = schema.names(&key.columns);
        if self.wants(DoUpdate, 75) {
            let visible = [target.columns.clone(), schema.visible_as("excluded")].concat();
            let assignments = self.assignments(schema, &visible);
            let condition = self.dice().chance(40).then(|| self.condition(&visible)).flatten();
            format!(
                " ON CONFLICT ({key}) DO UPDATE SET {assignments}{}",
                clause("WHERE", condition)
            )
        } else if !self.wants(DoNothing, 80) {
            String::new()
        } else if self.dice().chance(50) {
            format!(" ON CONFLICT ({key}) DO NOTHING")
        } else {
            " ON CONFLICT DO NOTHING".to_owned()
        }
    }

    /// An UPDATE or a DELETE, and whether it has FROM or USING.
    fn modify(&mut self, kind: Feature, target: &Target) -> (String, bool) {
        let (joins, keyword) =
            if kind == Update { (UpdateFrom, "FROM") } else { (DeleteUsing, "USING") };
        let others = self.wants(joins, 80).then(|| self.others());
        let (mut visible, mut conditions) = (target.columns.clone(), Vec::new());
        if let Some(others) = &others {
            conditions.extend(self.link(&target.columns, &others.columns));
            visible.extend_from_slice(&others.columns);
        }
        if others.is_none() && self.dice().chance(25) {
            conditions.extend(self.by_index(target));
        }
        if conditions.is_empty() || self.dice().chance(35) {
            conditions.extend(self.condition(&visible));
        }
        let head = match kind {
            Update => {
                format!("UPDATE {} SET {}", target.sql, self.assignments(target.schema, &visible))
            }
            _ => format!("DELETE FROM {}", target.sql),
        };
        let (with, tables) = others.map(|others| (others.with, others.sql)).unzip();
        let has_others = tables.is_some();
        let filter = clause("WHERE", conditions.into_iter().reduce(|a, b| format!("{a} AND {b}")));
        (
            format!("{}{head}{}{filter}", with.unwrap_or_default(), clause(keyword, tables)),
            has_others,
        )
    }

    fn others(&mut self) -> Others {
        if self.wants(Cte, 60) {
            let query = self.pieces.query(&[Type::Integer; 2]);
            let columns = ["u.k", "u.n"].map(|name| (name.to_owned(), Type::Integer)).into();
            return Others {
                with: format!("WITH u (k, n) AS ({query}) "),
                sql: "u".to_owned(),
                columns,
            };
        }
        let (sql, columns) = self.pieces.tables();
        Others { with: String::new(), sql, columns }
    }

    fn link(&mut self, own: &[Visible], others: &[Visible]) -> Option<String> {
        let pairs = own.iter().cartesian_product(others).filter(|(a, b)| a.1 == b.1);
        let ((own, _), (other, _)) = self.dice().choose(pairs)?;
        Some(format!("{own} {} {other}", self.dice().weighted(&[(8, "="), (1, "<"), (1, ">=")])))
    }

    /// A condition that leads an engine to walk an index, which the change may then alter.
    fn by_index(&mut self, target: &Target) -> Option<String> {
        let index = self.dice().choose(target.schema.indexes.iter())?;
        let operator = self.dice().pick(&["=", "=", ">", ">=", "<"]);
        let compare = |at: &usize| {
            let (column, ty) = &target.columns[*at];
            format!("{column} {operator} {}", self.pieces.constant(*ty))
        };
        Some(index.columns.iter().map(compare).join(" AND "))
    }

    fn condition(&mut self, visible: &[Visible]) -> Option<String> {
        let has_subquery = self.wants(Correlated, 75);
        (has_subquery || self.dice().chance(70))
            .then(|| self.pieces.predicate(visible, has_subquery))
    }

    fn assignments(&mut self, schema: &Schema, visible: &[Visible]) -> String {
        let count = self.dice().weighted(&[(6, 1), (4, 2), (1, 3)]);
        let drawn = (0..count).map(|_| self.dice().below(schema.columns.len()));
        let positions = drawn.unique().collect_vec();
        let values = positions.iter().map(|at| self.new_value(schema, *at, visible)).collect_vec();
        if positions.len() > 1 && self.wants(RowAssignment, 70) {
            return format!("({}) = ({})", schema.names(&positions), values.join(", "));
        }
        let pairs = positions.iter().zip(values);
        pairs.map(|(at, value)| format!("{} = {value}", schema.columns[*at].name)).join(", ")
    }

    /// A value for that column. One for a key is often moved clear of those that are there.
    fn new_value(&mut self, schema: &Schema, at: usize, visible: &[Visible]) -> String {
        let ty = schema.columns[at].ty;
        let has_subquery = self.wants(InSelect, 45);
        let value = match self.dice().below(100) {
            0..5 if ty == Type::Integer => "CAST(NULL AS INTEGER)".to_owned(),
            5..22 => self.pieces.constant(ty),
            _ => self.pieces.value(visible, ty, has_subquery),
        };
        let percent = if schema.is_in_a_key(at) { 65 } else { 20 };
        match ty == Type::Integer && self.dice().chance(percent) {
            true => {
                format!("{value} {}", self.dice().pick(&["+ 1", "- 1", "+ 10", "+ 20", "- 10"]))
            }
            false => value,
        }
    }
}

fn clause(keyword: &str, body: Option<String>) -> String {
    body.map(|body| format!(" {keyword} {body}")).unwrap_or_default()
}
