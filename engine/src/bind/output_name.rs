//! The name of a select item without an alias, by PostgreSQL's rules.

use sqlparser::ast::{self, DataType, SelectItem, SetExpr, TrimWhereField};

use super::label::{Label, NAMELESS, folded};
use super::{Binder, unnested};
use crate::error::Result;

impl Binder<'_> {
    /// A column keeps its name, also in parentheses. Any other name is invented.
    pub(super) fn output_name(&mut self, written: &ast::Expr) -> Result<Label> {
        if let Some(path) = as_path(unnested(written)) {
            let (named, fields) = self.resolve_start(path)?;
            return Ok(fields.last().map_or(named.name, Label::of));
        }
        // Nobody sees the headings of a subquery in an expression.
        let heading = (self.expr_depth == 0).then(|| written.to_string().into());
        let name = strong_name(written, self.last_scalar_name.as_ref());
        let name = name.or_else(|| weak_name(written));
        Ok(Label::invented(name.as_deref().unwrap_or(NAMELESS), heading))
    }
}

/// `column` or `table.column`.
pub fn as_path(expr: &ast::Expr) -> Option<&[ast::Ident]> {
    match expr {
        ast::Expr::Identifier(ident) => Some(std::slice::from_ref(ident)),
        ast::Expr::CompoundIdentifier(path) => Some(path),
        _ => None,
    }
}

/// A name that shows through casts and the ELSE of a CASE. `starred` is that of `(SELECT * …)`.
fn strong_name(mut expr: &ast::Expr, starred: Option<&Label>) -> Option<String> {
    use ast::Expr as Sql;
    let word = loop {
        expr = match expr {
            Sql::Nested(inner)
            | Sql::Cast { expr: inner, .. }
            | Sql::Collate { expr: inner, .. }
            | Sql::Case { else_result: Some(inner), .. } => inner,
            Sql::CompoundFieldAccess { root, access_chain } => {
                let field = access_chain.iter().rev().find_map(|access| match access {
                    ast::AccessExpr::Dot(field) => Some(field),
                    ast::AccessExpr::Subscript(_) => None,
                });
                field.unwrap_or(root)
            }
            Sql::Function(call) => return Some(folded(call.name.0.last()?.as_ident()?).into()),
            Sql::Subquery(query) => return first_column(&query.body, starred),
            Sql::Exists { negated: false, .. } => break "exists",
            Sql::Substring { shorthand: true, .. } => break "substr",
            Sql::Substring { .. } => break "substring",
            Sql::Trim { trim_where: Some(TrimWhereField::Leading), .. } => break "ltrim",
            Sql::Trim { trim_where: Some(TrimWhereField::Trailing), .. } => break "rtrim",
            Sql::Trim { .. } => break "btrim",
            Sql::Position { .. } => break "position",
            Sql::Overlay { .. } => break "overlay",
            Sql::Extract { .. } => break "extract",
            Sql::Ceil { .. } => break "ceil",
            Sql::Floor { .. } => break "floor",
            Sql::Array(_) => break "array",
            Sql::Tuple(_) => break "row",
            _ => return Some(folded(as_path(expr)?.last()?).into()),
        };
    };
    Some(word.into())
}

fn first_column(mut body: &SetExpr, starred: Option<&Label>) -> Option<String> {
    let item = loop {
        body = match body {
            SetExpr::Select(select) => break select.projection.first()?,
            SetExpr::Query(query) => &query.body,
            SetExpr::SetOperation { left, .. } => left,
            _ => return Some("column1".into()),
        };
    };
    let name = match item {
        SelectItem::ExprWithAlias { alias, .. } => Some(folded(alias).into()),
        SelectItem::UnnamedExpr(expr) => strong_name(expr, starred).or_else(|| weak_name(expr)),
        _ => starred.map(|label| folded(&label.ident()).into()),
    };
    name.or_else(|| Some(NAMELESS.into()))
}

/// A name that the outermost form gives when nothing inside has one.
fn weak_name(expr: &ast::Expr) -> Option<String> {
    match unnested(expr) {
        ast::Expr::Case { .. } => Some("case".into()),
        ast::Expr::Interval(_) => Some("interval".into()),
        ast::Expr::Cast { data_type, .. }
        | ast::Expr::TypedString(ast::TypedString { data_type, .. }) => Some(type_name(data_type)),
        _ => None,
    }
}

fn type_name(ty: &DataType) -> String {
    let written = ty.to_string().to_ascii_lowercase();
    let first_word = written.split([' ', '(', '[']).next().unwrap_or_default();
    let internal = match first_word {
        "smallint" => "int2",
        "int" | "integer" => "int4",
        "bigint" => "int8",
        "real" => "float4",
        "float" | "double" => "float8",
        "decimal" | "dec" => "numeric",
        "boolean" => "bool",
        "char" | "character" if written.contains("varying") => "varchar",
        "char" | "character" => "bpchar",
        same => same,
    };
    internal.into()
}
