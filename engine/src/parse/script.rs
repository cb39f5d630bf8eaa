//! Cuts a script into statements. It does not parse, so a script may be in any engine's dialect.

use std::any::TypeId;

use sqlparser::dialect::{Dialect, MySqlDialect, PostgreSqlDialect};
use sqlparser::keywords::Keyword::{self, *};
use sqlparser::tokenizer::{Location, Token, TokenWithSpan, Tokenizer};

use crate::error::{Error, Result};
use crate::limits::STATEMENT_BYTES;

/// How much of a script is tokenized at a time. A token takes a hundred bytes.
const WINDOW_BYTES: usize = 16 << 10;

/// One statement of a script.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ScriptStatement {
    /// The text, without the comments around it and the semicolon.
    pub sql: String,
    /// The line on which it starts, from 1.
    pub line: usize,
    /// The character of that line at which it starts, from 1.
    pub column: usize,
    /// The byte of the script at which it starts.
    pub offset: usize,
    /// Whether it asks for rows, and changes none.
    pub is_query: bool,
}

/// What a backslash is between plain quotes. After `E'` it always escapes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Backslash {
    /// A character like any other, as in the standard.
    Plain,
    /// An escape, so that `\'` ends no text, as in Spark.
    Escapes,
    /// The same with MySQL's double quotes and comments: `#` begins one, and `--1` does not.
    AsInMySql,
}

impl Dialect for Backslash {
    fn dialect(&self) -> TypeId {
        match self {
            Backslash::AsInMySql => TypeId::of::<MySqlDialect>(),
            // Only then does a lone CR end a comment.
            _ => TypeId::of::<PostgreSqlDialect>(),
        }
    }

    fn is_delimited_identifier_start(&self, c: char) -> bool {
        c == '`' || c == '"' && *self != Backslash::AsInMySql
    }

    fn supports_hash_comment(&self) -> bool {
        *self == Backslash::AsInMySql
    }

    fn requires_single_line_comment_whitespace(&self) -> bool {
        *self == Backslash::AsInMySql
    }

    fn is_identifier_start(&self, c: char) -> bool {
        super::dialect::Sql.is_identifier_start(c)
    }

    fn is_identifier_part(&self, c: char) -> bool {
        super::dialect::Sql.is_identifier_part(c)
    }

    fn supports_nested_comments(&self) -> bool {
        *self != Backslash::AsInMySql
    }

    fn supports_string_escape_constant(&self) -> bool {
        true
    }

    fn supports_string_literal_backslash_escape(&self) -> bool {
        *self != Backslash::Plain
    }
}

/// Cuts a script at each semicolon that is outside quotes and comments.
pub fn split_statements(script: &str) -> Result<Vec<ScriptStatement>> {
    statements(script, Backslash::Plain).collect()
}

/// As [`split_statements`], but one at a time, and with that reading of a backslash.
pub fn statements(
    script: &str,
    backslash: Backslash,
) -> impl Iterator<Item = Result<ScriptStatement>> {
    let (mut at, mut open) = (Position::START, None::<Open>);
    let in_next_window = move || {
        if at.offset == script.len() {
            return open.take().map(|open| vec![Ok(open.close(script))]);
        }
        let mut found = Vec::new();
        let read = read_window(script, &mut at, backslash, |token, start, end| match token {
            Token::Whitespace(_)
                if script[..end].ends_with('\r') && !script[end..].starts_with('\n') =>
            {
                open.iter_mut().for_each(|open| open.lone_returns.push(end - 1));
            }
            Token::Whitespace(_) => {}
            Token::SemiColon => found.extend(open.take().map(|open| Ok(open.close(script)))),
            _ => open.get_or_insert_with(|| Open::at(start)).add(token, end),
        });
        if let Err(error) = read {
            found.push(Err(error.at(at.location)));
            (at.offset, open) = (script.len(), None);
        }
        Some(found)
    };
    std::iter::from_fn(in_next_window).flatten()
}

/// A statement whose end has not come yet.
struct Open {
    start: Position,
    end: usize,
    /// The keyword that says what it does. After WITH, a later one takes its place.
    verb: Option<Keyword>,
    depth: isize,
    follows_parenthesis: bool,
    /// Where a CR alone ends a line. It becomes an LF, which ends a comment in every engine.
    lone_returns: Vec<usize>,
}

impl Open {
    fn at(start: Position) -> Open {
        Open {
            start,
            end: start.offset,
            verb: None,
            depth: 0,
            follows_parenthesis: false,
            lone_returns: Vec::new(),
        }
    }

    fn add(&mut self, token: &Token, end: usize) {
        let keyword = if let Token::Word(word) = token { word.keyword } else { NoKeyword };
        match (token, self.verb, keyword) {
            (Token::LParen, ..) => self.depth += 1,
            (Token::RParen, ..) => self.depth -= 1,
            (_, None, _) => self.verb = Some(keyword),
            (_, Some(WITH), SELECT | INSERT | UPDATE | DELETE | MERGE)
                if self.depth == 0 && self.follows_parenthesis =>
            {
                self.verb = Some(keyword)
            }
            _ => {}
        }
        (self.end, self.follows_parenthesis) = (end, *token == Token::RParen);
    }

    fn close(self, script: &str) -> ScriptStatement {
        let Position { offset, location } = self.start;
        let mut sql = script[offset..self.end].to_owned();
        for at in self.lone_returns.iter().filter(|at| **at < self.end) {
            sql.replace_range(at - offset..=at - offset, "\n");
        }
        ScriptStatement {
            sql,
            line: location.line as usize,
            column: location.column as usize,
            offset,
            is_query: matches!(self.verb, Some(SELECT | WITH | VALUES | TABLE | FROM | EXPLAIN)),
        }
    }
}

/// A byte of a text, and its line and column as the tokenizer counts them.
#[derive(Clone, Copy)]
struct Position {
    offset: usize,
    location: Location,
}

impl Position {
    const START: Position = Position { offset: 0, location: Location { line: 1, column: 1 } };

    fn pass(&mut self, c: char) {
        let Location { line, column } = self.location;
        self.offset += c.len_utf8();
        self.location =
            if c == '\n' { Location::new(line + 1, 1) } else { Location::new(line, column + 1) };
    }
}

/// Moves `at` past some tokens, and gives `visit` each with its start and its end.
fn read_window(
    script: &str,
    at: &mut Position,
    backslash: Backslash,
    mut visit: impl FnMut(&Token, Position, usize),
) -> Result<()> {
    let rest = &script[at.offset..];
    let mut window_bytes = WINDOW_BYTES;
    let (tokens, outcome) = loop {
        let window = &rest[..rest.floor_char_boundary(window_bytes)];
        let mut tokens = Vec::new();
        let mut tokenizer = Tokenizer::new(&backslash, window).with_unescape(false);
        let outcome = tokenizer.tokenize_with_location_into_buf(&mut tokens);
        if window.len() == rest.len() {
            break (tokens, outcome);
        }
        // The window may cut its last token, and a period is read by what stands before it.
        tokens.pop();
        tokens.truncate(tokens.iter().rposition(|last| last.token != Token::Period).unwrap_or(0));
        if !tokens.is_empty() {
            break (tokens, Ok(()));
        }
        if window_bytes >= STATEMENT_BYTES {
            let most = STATEMENT_BYTES >> 20;
            let cause = format!("a quote or comment does not end within the limit of {most} MiB");
            return Err(Error::limit(cause));
        }
        window_bytes *= 2;
    };
    let (mut chars, mut in_window) = (rest.chars(), Position::START);
    for TokenWithSpan { token, span } in &tokens {
        let start = *at;
        while in_window.location < span.end
            && let Some(c) = chars.next()
        {
            in_window.pass(c);
            at.pass(c);
        }
        visit(token, start, at.offset);
    }
    outcome.map_err(|error| super::syntax_error(&error.message))
}
