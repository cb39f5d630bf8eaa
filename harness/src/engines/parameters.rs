//! Parameters for engines whose SQL has no words for them. A comment before the statement holds them.

/// What stands before and after their values. Findings have it too, where it tells a reader what to do.
const AROUND: [&str; 2] = ["/* with the parameters ", " */ "];

/// The statement without that comment, and the values in it.
pub(super) fn split(sql: &str) -> Option<(&str, Vec<i64>)> {
    let (values, statement) = sql.strip_prefix(AROUND[0])?.split_once(AROUND[1])?;
    let values = values.split(", ").map(|value| value.parse().ok()).collect::<Option<_>>()?;
    Some((statement, values))
}
