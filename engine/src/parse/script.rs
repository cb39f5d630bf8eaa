//! Cuts a script into statements. It does not tokenize, so a script may be of any size and in
//! any engine's dialect.

use crate::error::Result;

/// One statement of a script.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ScriptStatement {
    /// The text, without the comments around it and the semicolon.
    pub sql: String,
    /// The line on which it starts, from 1.
    pub line: usize,
    /// The byte of the script at which it starts.
    pub offset: usize,
    /// Whether it asks for rows.
    pub is_query: bool,
}

/// Cuts a script at each semicolon that is outside quotes and comments.
pub fn split_statements(script: &str) -> Result<Vec<ScriptStatement>> {
    let mut statements = Vec::new();
    let mut current: Option<ScriptStatement> = None;
    let (mut start, mut end, mut at, mut line, mut awaits_keyword) = (0, 0, 0, 1, true);
    while at < script.len() {
        let rest = &script[at..];
        let Some(length) = piece_length(rest) else {
            let column = script[..at].chars().rev().take_while(|c| *c != '\n').count() + 1;
            let place = super::Location::new(line as u64, column as u64);
            return Err(super::syntax_error("a quote or comment is never closed").at(place));
        };
        let piece = &rest[..length];
        let blank = piece.trim().is_empty() || piece.starts_with("--") || piece.starts_with("/*");
        if !blank && piece != ";" {
            let statement = current.get_or_insert_with(|| {
                (start, awaits_keyword) = (at, true);
                ScriptStatement { sql: String::new(), line, offset: at, is_query: false }
            });
            if awaits_keyword && piece != "(" {
                let asks = ["SELECT", "WITH", "VALUES", "TABLE", "FROM", "EXPLAIN"];
                statement.is_query = asks.iter().any(|word| piece.eq_ignore_ascii_case(word));
                awaits_keyword = false;
            }
            end = at + length;
        }
        line += piece.matches('\n').count();
        at += length;
        if let Some(statement) = current.take_if(|_| piece == ";" || at == script.len()) {
            statements.push(ScriptStatement { sql: script[start..end].to_owned(), ..statement });
        }
    }
    Ok(statements)
}

/// The length of the word, quoted text, comment or single character that `text` starts with.
fn piece_length(text: &str) -> Option<usize> {
    let first = text.chars().next()?;
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    match first {
        '\'' | '"' | '`' => Some(text[1..].find(first)? + 2),
        '-' if text.starts_with("--") => Some(text.find(['\n', '\r']).unwrap_or(text.len())),
        '/' if text.starts_with("/*") => {
            let (mut open, mut at) = (1, 2);
            while open > 0 {
                (open, at) = match text.as_bytes().get(at..at + 2)? {
                    b"/*" => (open + 1, at + 2),
                    b"*/" => (open - 1, at + 2),
                    _ => (open, at + 1),
                };
            }
            Some(at)
        }
        _ if in_word(first) => Some(text.find(|c| !in_word(c)).unwrap_or(text.len())),
        _ => Some(first.len_utf8()),
    }
}
