//! SQL to which an engine may rightly give two answers.

use std::sync::LazyLock;

use enumset::{EnumSet, enum_set};
use recount_engine::doubt::Doubt::{self, *};
use regex::Regex;

use super::any_row::takes_any_row;
use crate::check::oracle::{Oracle, Verdict};
use crate::model::case::Case;
use crate::model::sql::Sql;
use crate::slt::words;

/// Where engines only differ in what these mean, each still has one answer. Under any other doubt
/// an engine's own answer may change with its plan.
#[rustfmt::skip]
const MEANINGS: EnumSet<Doubt> = enum_set!(
    OwnWay | PostgresWay | DivisionByZero | NegativeRemainder | FractionRemainder | CastRounding
        | PlainDecimal | LoneSample | SignedBits | QuotedNumber | CaseMapping | CodePoints | LikeCase
        | LikeEscape | Backslash | TrimmedSet | NegativeCount | HexConstant | NativeTypes
        | DateArithmetic | Weeks | Nanoseconds | Arrays | Structs | Subscript | EmptyArray
        | InventedName | NameCase | NameScope | Precedence | BareSemiJoin | WindowOffset
        | NullMembership | RowNulls | NullArgument | NullConcat | NullOrder | FinalNullOrder
        | KeyPosition | GroupingKey | Constraint | ValuesOrder | IntervalLength
);
/// These make floats of what we hold as exact, and a sum of floats depends on its order.
const FLOATS: EnumSet<Doubt> =
    enum_set!(IntegerDivision | LooseInteger | ExactFraction | RoundedQuotient | Midpoint);

/// What changes by itself, or tells of the engine's own state.
const VOLATILE: &str = r"\w*rand(om)?\w*|\w*uuid\w*|setseed|nextval|currval|setval|now|today|age
    |\w*current_\w+|localtime\w*|\w+_timestamp\s*\(\s*\)|unixepoch|timeofday|txid\w*|\w*sample
    |\w*sleep\w*|shuffle|stats|vector_type|version|changes|last_insert\w*|getvariable|rowid|ctid
    |(duckdb|pragma|pg|sqlite)_\w+|information_schema|alias|\w*typeof|get_type";

/// What depends on the order in which rows come, or chooses among equal ones.
const ORDER_BOUND: &str = r"limit|offset|fetch|top|distinct\s+on|rows|positional|asof|collate
    |row_number|ntile|lag|lead|fill|\w*first_value|\w*last_value|nth_value|any_value|ordinality
    |(first|last|any|arbitrary|list|mode|histogram\w*|listagg|group_concat|\w+_agg|\w*group_?array\w*
    |json\w*_group_\w+|arg_?m(in|ax)\w*|m(in|ax)_by|collect_\w+|approx\w*|reservoir\w*)\s*\(
    |(any(last|heavy|if)\w*|top_?k\w*|group_?uniq\w*|neighbor|running\w+|rownumber\w+)\s*\(
    |any\s+(\w+\s+)?join|array\s*\(|using\s+key";

fn any_of(words: &str) -> Regex {
    Regex::new(&format!(r"(?ix)\b({words})(\b|\B\W|$)")).expect("the pattern is valid")
}

/// What the engine's own answer to a case may depend on, beside the case.
pub fn why_open(oracle: &mut Oracle, case: &Case, is_order_free: bool) -> Option<String> {
    // A table is filled once for both sides, but a view or a macro is run by each.
    let is_definition = |sql: &&str| {
        words(sql).take(5).any(|word| ["view", "macro", "function"].contains(&word.as_str()))
    };
    let definitions = case.setup.statements.iter().map(Sql::text).filter(is_definition);
    let texts = || definitions.clone().chain([case.query()]);
    if let Some(word) = texts().find_map(volatile_word) {
        return Some(format!("a value that changes by itself, in {word}"));
    }
    if is_order_free {
        return None;
    }
    match oracle.judge(case) {
        Verdict::Decided(expected) if expected.rows.is_some() => return None,
        Verdict::Decided(expected) | Verdict::Ambiguous(_, expected) => {
            let steady = if texts().any(adds_up) { MEANINGS } else { MEANINGS | FLOATS };
            // Where we meet an error, the rest of the query has raised no doubts.
            let error = expected.rows.is_none().then(|| UntakenError.reason().to_owned());
            if let Some(reason) = expected.grounds.explain(!steady & oracle.open_doubts()).or(error)
            {
                return Some(reason);
            }
        }
        _ if takes_any_row(case) => {
            return Some("which row stands for several".to_owned());
        }
        _ => {}
    }
    texts()
        .find_map(order_bound_word)
        .map(|word| format!("the order in which rows come, in {word}"))
}

/// Whether an expression stands for several, one for each column that a pattern fits.
pub fn expands(sql: &str) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| any_of(r"(columns|unpack)\s*\("));
    PATTERN.is_match(sql)
}

pub fn adds_up(sql: &str) -> bool {
    static PATTERN: LazyLock<Regex> =
        LazyLock::new(|| any_of(r"(sum|avg|total|var\w*|stddev\w*|covar\w*|corr|regr_\w+)\s*\("));
    PATTERN.is_match(sql)
}

pub fn is_volatile(sql: &str) -> bool {
    volatile_word(sql).is_some()
}

pub fn depends_on_row_order(sql: &str) -> bool {
    order_bound_word(sql).is_some()
}

fn volatile_word(sql: &str) -> Option<String> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| any_of(VOLATILE));
    first_word(&PATTERN, sql)
}

fn order_bound_word(sql: &str) -> Option<String> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| any_of(ORDER_BOUND));
    static QUANTIFIER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)[=<>]\s*any\b").expect("the pattern is valid"));
    first_word(&PATTERN, &QUANTIFIER.replace_all(sql, "="))
}

fn first_word(pattern: &Regex, sql: &str) -> Option<String> {
    let found = pattern.find(sql)?.as_str();
    Some(found.trim_end_matches(|c: char| !c.is_alphanumeric()).to_uppercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hazards_are_told_from_what_resembles_them() {
        for sql in
            ["random()", "gen_random_uuid()", "CURRENT_DATE", "date('now')", "t USING SAMPLE 1"]
        {
            assert!(is_volatile(sql), "{sql}");
        }
        for sql in
            ["x LIMIT 1", "FIRST(a)", "string_agg((a))", "ARRAY(SELECT 1)", "DISTINCT ON (a)"]
        {
            assert!(depends_on_row_order(sql), "{sql}");
        }
        let plain =
            "SELECT list_sum(a), nowhere FROM t WHERE a = ANY(SELECT 1) ORDER BY a NULLS FIRST";
        assert!(!is_volatile(plain) && !depends_on_row_order(plain));
    }
}
