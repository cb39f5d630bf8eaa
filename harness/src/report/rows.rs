//! Which rows of one answer the other answer lacks.

use itertools::Itertools;
use serde::Serialize;

#[derive(Serialize)]
pub struct Row<'a> {
    values: &'a [String],
    differs: bool,
}

/// Compares by position if the order counts, and otherwise as bags.
pub fn marked<'a>(
    rows: &'a [Vec<String>],
    others: Option<&[Vec<String>]>,
    ordered: bool,
) -> Vec<Row<'a>> {
    let others = others.unwrap_or_default();
    let mut unpaired = others.iter().counts();
    let mark = |(at, values): (usize, &'a Vec<String>)| {
        let paired = match unpaired.get_mut(values) {
            _ if ordered => others.get(at) == Some(values),
            Some(left @ 1..) => {
                *left -= 1;
                true
            }
            _ => false,
        };
        Row { values, differs: !paired }
    };
    rows.iter().enumerate().map(mark).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn differing(rows: &str, others: &str, ordered: bool) -> Vec<usize> {
        let table = |text: &str| text.chars().map(|value| vec![value.to_string()]).collect_vec();
        let rows = table(rows);
        marked(&rows, Some(&table(others)), ordered).iter().positions(|row| row.differs).collect()
    }

    #[test]
    fn a_surplus_duplicate_differs() {
        assert_eq!(differing("1123", "312", false), [1]);
    }

    #[test]
    fn a_misplaced_row_differs_only_where_order_counts() {
        assert_eq!(differing("123", "132", true), [1, 2]);
        assert!(differing("123", "132", false).is_empty());
    }
}
