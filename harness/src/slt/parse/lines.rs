//! A text's lines, from a place that can be returned to.

use itertools::Itertools;

#[derive(Clone, Copy, Debug, Default)]
pub struct Position {
    offset: usize,
    /// How many lines lie before it.
    pub line: usize,
}

#[derive(Clone)]
pub struct Lines<'a> {
    text: &'a str,
    position: Position,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str, position: Position) -> Self {
        Self { text, position }
    }

    pub fn reached(&self) -> Position {
        self.position
    }

    /// The text up to the first line that `ends` it, which is also shown the lines after that one.
    pub fn until(&mut self, ends: impl Fn(&str, &Self) -> bool) -> &'a str {
        let start = self.position.offset;
        let mut ahead = self.clone();
        while ahead.next().is_some_and(|line| !ends(line, &ahead)) {
            self.position = ahead.position;
        }
        &self.text[start..self.position.offset]
    }

    /// Passes a `----`, if that is the next line.
    pub fn delimiter(&mut self) -> bool {
        let is_next = self.clone().next().is_some_and(is_delimiter);
        is_next && self.next().is_some()
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let line = self.text[self.position.offset..].split_inclusive('\n').next()?;
        self.position.offset += line.len();
        self.position.line += 1;
        Some(line.trim_end_matches(['\n', '\r']))
    }
}

pub fn is_delimiter(line: &str) -> bool {
    line.trim() == "----"
}

pub fn is_blank(line: &str) -> bool {
    line.trim().is_empty()
}

/// The same lines with a line feed between them, whatever their ends were.
pub fn joined(block: &str) -> String {
    Lines::new(block, Position::default()).join("\n")
}
