//! The subqueries that sqlparser refuses or misreads. The tokens have no whitespace among them.

use sqlparser::ast::{Expr, UnaryOperator};
use sqlparser::keywords::Keyword::{self, *};
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

/// Parses the start of an expression, if it is one of these.
pub fn parse_prefix(parser: &mut Parser, not_precedence: u8) -> Option<Result<Expr, ParserError>> {
    let at = parser.index();
    // After ANY the parser has taken the parenthesis, and will take its partner.
    let quantified = at >= 2 && matches!(keyword(parser, at - 2), ANY | ALL | SOME);
    if quantified && opens(parser, at - 1) && starts_query(parser, at) {
        return Some(subquery(parser));
    }
    if opens(parser, at) && starts_query(parser, at + 1) {
        parser.advance_token();
        return Some(subquery(parser).and_then(|query| {
            parser.expect_token(&Token::RParen)?;
            Ok(query)
        }));
    }
    // sqlparser takes NOT EXISTS as one word, so that `NOT EXISTS (…) IS NULL` would be false.
    if (keyword(parser, at), keyword(parser, at + 1)) == (NOT, EXISTS) && opens(parser, at + 2) {
        parser.advance_token();
        return Some(parser.parse_subexpr(not_precedence).map(|operand| match operand {
            Expr::Exists { subquery, negated: false } => Expr::Exists { subquery, negated: true },
            other => Expr::UnaryOp { op: UnaryOperator::Not, expr: Box::new(other) },
        }));
    }
    None
}

fn subquery(parser: &mut Parser) -> Result<Expr, ParserError> {
    parser.parse_query().map(Expr::Subquery)
}

/// Whether a query starts here that does not start with SELECT or WITH.
fn starts_query(parser: &Parser, at: usize) -> bool {
    if !opens(parser, at) {
        return keyword(parser, at) == VALUES && opens(parser, at + 1);
    }
    let mut open = 0;
    let closes = (at..).find(|at| {
        match parser.token_at(*at).token {
            Token::LParen => open += 1,
            Token::RParen => open -= 1,
            Token::EOF => open = 0,
            _ => {}
        }
        open == 0
    });
    closes.is_some_and(|at| {
        matches!(
            keyword(parser, at + 1),
            UNION | INTERSECT | EXCEPT | ORDER | LIMIT | OFFSET | FETCH
        )
    })
}

fn opens(parser: &Parser, at: usize) -> bool {
    parser.token_at(at).token == Token::LParen
}

fn keyword(parser: &Parser, at: usize) -> Keyword {
    super::keyword_of(&parser.token_at(at).token)
}
