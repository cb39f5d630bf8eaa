//! `control escapes on`, under which a record can hold any text.

use anyhow::{Result, bail};

/// The texts that would be read as other values.
pub const RESERVED: [&str; 2] = ["NULL", "(empty)"];

/// SQL on one line.
pub fn encode(sql: &str) -> String {
    sql.replace('\\', r"\\").replace('\n', r"\n").replace('\r', r"\r")
}

pub fn decode(line: &str) -> Result<String> {
    let (mut sql, mut chars) = (String::new(), line.chars());
    while let Some(c) = chars.next() {
        sql.push(match (c == '\\').then(|| chars.next()) {
            None => c,
            Some(Some('\\')) => '\\',
            Some(Some('n')) => '\n',
            Some(Some('r')) => '\r',
            Some(_) => bail!(r"under `control escapes on`, a backslash begins `\\`, `\n` or `\r`"),
        });
    }
    Ok(sql)
}

/// A text value, made unlike every other value before it is put on one line.
pub fn distinct(text: &str) -> String {
    if RESERVED.contains(&text) { format!(r"\{text}") } else { text.replace('\\', r"\\") }
}
