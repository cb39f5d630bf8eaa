//! MySQL's and MariaDB's SQL.

use sqlparser::ast::{ColumnOption, CreateTableOptions, DataType, Expr, Ident, Statement, Value};

use crate::engines::spelling::rules::custom_type;
use crate::shrink::walk::Step;

/// Its names of functions, and ours.
const FUNCTIONS: [(&str, &str); 7] = [
    ("length", "octet_length"),
    ("std", "stddev_pop"),
    ("stddev", "stddev_pop"),
    ("variance", "var_pop"),
    ("ifnull", "coalesce"),
    ("lcase", "lower"),
    ("ucase", "upper"),
];

pub(super) fn read(step: Step) {
    match step {
        Step::Name(name) => name.quote_style = name.quote_style.and(Some('"')),
        Step::Statement(Statement::CreateTable(table)) => {
            table.table_options = CreateTableOptions::None;
            for column in &mut table.columns {
                column.options.retain(|given| !matches!(given.option, ColumnOption::Comment(_)));
                rename_type(&mut column.data_type);
            }
        }
        Step::Select(select) => {
            select.from.retain(|it| !it.to_string().eq_ignore_ascii_case("dual"))
        }
        Step::AfterExpr(Expr::Value(constant)) => {
            if let Value::DoubleQuotedString(text) = &constant.value {
                constant.value = Value::SingleQuotedString(text.clone());
            }
        }
        Step::AfterExpr(Expr::Cast { data_type, .. }) => rename_type(data_type),
        Step::AfterExpr(Expr::Function(call)) => {
            let name = call.name.to_string().to_lowercase();
            if let Some((_, ours)) = FUNCTIONS.iter().find(|(theirs, _)| *theirs == name) {
                call.name = Ident::new(*ours).into();
            }
        }
        _ => {}
    }
}

fn rename_type(ty: &mut DataType) {
    *ty = custom_type(match ty {
        DataType::Datetime(_) => "TIMESTAMP",
        DataType::Signed | DataType::SignedInteger => "BIGINT",
        _ => return,
    });
}
