//! A frame's EXCLUDE, for which sqlparser's tree has no place.
//!
//! The tree has to print as the SQL that it came from, so such a frame is kept as text in whatever
//! is printed just before it: as an operator on the window's last key, with that key's direction,
//! or in the window's name if it has no keys. [`unpack`] gives the ordinary form.

use itertools::Itertools;
use sqlparser::ast::{BinaryOperator, Expr, Value, WindowSpec};
use sqlparser::keywords::Keyword::{self, *};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, TokenWithSpan, Word};

use super::{dialect, keyword_of};
use crate::error::Result;

/// If the tokens end with a frame that has an EXCLUDE, packs it. A closing parenthesis comes next.
pub fn pack(tokens: &mut Vec<TokenWithSpan>) {
    let keyword = |at: usize| tokens.get(at).map_or(NoKeyword, |token| keyword_of(&token.token));
    let is_clause = |at: &usize| {
        keyword(*at) == EXCLUDE && matches!(keyword(at - 1), PRECEDING | FOLLOWING | ROW)
    };
    let Some(exclude) = (tokens.len().saturating_sub(3).max(1)..tokens.len()).find(is_clause)
    else {
        return;
    };
    let mut depth = 0;
    let own_level = (0..exclude).rev().take_while(|at| {
        depth += i32::from(tokens[*at].token == Token::RParen);
        depth -= i32::from(tokens[*at].token == Token::LParen);
        depth >= 0
    });
    let own_level = own_level.collect_vec();
    let is_unit = |at: &&usize| matches!(keyword(**at), ROWS | RANGE | GROUPS);
    let (Some(&frame), Some(&first)) = (own_level.iter().find(is_unit), own_level.last()) else {
        return;
    };
    let has_keys = frame > first + 1;
    let mut start = if has_keys { frame } else { first };
    let mut take_in = |words: &[Keyword], count: usize| {
        start -= if has_keys && words.contains(&keyword(start - count)) { count } else { 0 }
    };
    take_in(&[NULLS], 2);
    take_in(&[ASC, DESC], 1);
    let span = tokens[start].span;
    let clause = tokens.drain(exclude..).join(" ").to_ascii_uppercase();
    let before = tokens.drain(start..).join(" ");
    let packed = match has_keys {
        true => vec![Token::CustomBinaryOperator(before), Token::Placeholder(clause)],
        false => {
            let value = format!("{before} {clause}");
            vec![Token::Word(Word { value, quote_style: None, keyword: NoKeyword })]
        }
    };
    tokens.extend(packed.into_iter().map(|token| TokenWithSpan::new(token, span)));
}

/// The window with its frame in the ordinary place, and the words after its EXCLUDE, in capitals.
pub fn unpack(mut spec: WindowSpec) -> Result<(WindowSpec, Option<String>)> {
    let read = |text: String| {
        let parser = Parser::new(&dialect::Sql).try_with_sql(&format!("{text})"));
        parser.and_then(|mut parser| parser.parse_window_spec()).map_err(super::unplaced)
    };
    if let Some(name) = spec.window_name.as_ref().filter(|name| name.quote_style.is_none())
        && let Some((before, words)) = name.value.rsplit_once(" EXCLUDE ")
    {
        return Ok((read(before.into())?, Some(words.into())));
    }
    let last = spec.order_by.last_mut().map(|key| &mut key.expr).or(spec.partition_by.last_mut());
    let Some(last) = last else { return Ok((spec, None)) };
    let Expr::BinaryOp { left, op: BinaryOperator::Custom(before), right } = last else {
        return Ok((spec, None));
    };
    let Expr::Value(clause) = &**right else { return Ok((spec, None)) };
    let Value::Placeholder(clause) = &clause.value else { return Ok((spec, None)) };
    let words = clause.trim_start_matches("EXCLUDE ").to_owned();
    let (key, before) = ((**left).clone(), before.clone());
    *last = key;
    let keys = if spec.order_by.is_empty() { "PARTITION" } else { "ORDER" };
    let mut rest = read(format!("{keys} BY 0 {before}"))?;
    if let (Some(key), Some(stated)) = (spec.order_by.last_mut(), rest.order_by.pop()) {
        key.options = stated.options;
    }
    Ok((WindowSpec { window_frame: rest.window_frame, ..spec }, Some(words)))
}
