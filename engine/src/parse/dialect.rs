//! The grammar that we read.

use sqlparser::ast::Expr;
use sqlparser::dialect::{Dialect, PostgreSqlDialect, Precedence};
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

/// Standard SQL with PostgreSQL's precedence. PostgreSQL's own dialect would read `a*-1` as a
/// user-defined operator and refuse `IN ()`; the generic one binds `||` tighter than `+`.
#[derive(Debug)]
pub struct Sql;

macro_rules! supports {
    ($($feature:ident),* $(,)?) => { $(fn $feature(&self) -> bool { true })* };
}

impl Dialect for Sql {
    fn is_identifier_start(&self, c: char) -> bool {
        c.is_alphabetic() || c == '_'
    }

    fn is_identifier_part(&self, c: char) -> bool {
        c.is_alphanumeric() || c == '_' || c == '$'
    }

    fn prec_value(&self, precedence: Precedence) -> u8 {
        PostgreSqlDialect {}.prec_value(precedence)
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        let concatenates = parser.peek_token_ref().token == Token::StringConcat;
        concatenates.then(|| Ok(self.prec_value(Precedence::PgOther)))
    }

    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        super::subquery::parse_prefix(parser, self.prec_value(Precedence::UnaryNot))
    }

    supports!(
        supports_comma_separated_trim,
        supports_cte_materialization,
        supports_filter_during_aggregation,
        supports_group_by_expr,
        supports_group_by_with_modifier,
        supports_in_empty_list,
        supports_insert_table_alias,
        supports_limit_comma,
        supports_nested_comments,
        supports_parens_around_table_factor,
    );
}
