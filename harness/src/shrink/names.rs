//! Other names for the same things.

use std::collections::HashSet;

use itertools::Itertools;
use sqlparser::ast::{Expr, Ident, TableAlias, TableFactor};

use super::constructs::edited;
use super::walk::{Step, walk};
use super::{Draft, Wording};
use crate::model::case::{Case, Renaming, words_of};
use crate::model::features::Feature;
use crate::model::sql::Grammar;

pub(super) fn unquote(case: &Case, site: usize) -> Option<Vec<Draft>> {
    // A file has its own names for its columns.
    let is_ours = case.setup.grammar == Grammar::Ours && !case.setup.reads_parquet();
    (is_ours && case.features().all.contains(Feature::QuotedName)).then_some(())?;
    let script = case.to_string();
    let old = words_of(&script).filter(|word| word.starts_with('"')).unique().nth(site)?;
    let is_free = |name: &String| {
        !words_of(&script).any(|word| word.trim_matches('"').eq_ignore_ascii_case(name))
    };
    let new = ('a'..='z').map(String::from).find(is_free)?;
    let renaming = Renaming(vec![(old.to_owned(), new)]);
    let query = Some(Wording::Text(renaming.of_text(case.query())));
    Some(vec![Draft { setup: Some(renaming.of_setup(&case.setup)), query, changes_data: false }])
}

/// The case with an alias for each table that goes by its own name in one place and by an alias in
/// another, if there is such a table. An engine may take the one for the other.
pub(crate) fn with_no_hidden_name(case: &Case) -> Option<Case> {
    let mut aliased = HashSet::new();
    walk(&mut case.tree()?.clone(), |step| {
        if let Step::AfterRelation(TableFactor::Table { name, alias: Some(_), .. }) = step {
            aliased.insert(name.to_string());
        }
    });
    let other = |name: String| aliased.contains(&name).then(|| Ident::new(format!("own_{name}")));
    edited(case, |step| match step {
        Step::AfterRelation(TableFactor::Table { name, alias: alias @ None, .. }) => {
            *alias = other(name.to_string()).map(|name| TableAlias {
                explicit: true,
                name,
                columns: vec![],
                at: None,
            });
        }
        Step::Expr(Expr::CompoundIdentifier(parts)) => {
            parts[0] = other(parts[0].to_string()).unwrap_or(parts[0].clone());
        }
        _ => {}
    })
}

#[cfg(test)]
mod tests {
    use recount_engine::Type;

    use super::*;
    use crate::model::case::{Column, Setup, Table};

    #[test]
    fn only_a_table_that_has_an_alias_elsewhere_gets_one() {
        let changed = |sql: &str| {
            let case = Case::new(Default::default(), sql.to_owned()).unwrap();
            with_no_hidden_name(&case).map(|case| case.query().to_owned())
        };
        assert_eq!(changed("SELECT r.a FROM r, s AS x"), None);
        assert_eq!(
            changed("SELECT (SELECT x.a FROM r AS x WHERE r.a = 1) FROM r").unwrap(),
            "SELECT (SELECT x.a FROM r AS x WHERE own_r.a = 1) FROM r AS own_r"
        );
    }

    #[test]
    fn a_name_changes_everywhere_but_in_a_constant() {
        let table = Table::new("a", vec![Column::new(r#""it's""#, Type::Integer)], Vec::new());
        let setup = Setup { tables: vec![table], ..Setup::default() };
        let case = Case::new(setup.into(), r#"SELECT a."it's", '"it''s"' FROM a"#.into()).unwrap();
        let draft = unquote(&case, 0).unwrap().remove(0);
        assert_eq!(draft.setup.unwrap().tables[0].columns[0].name, "b");
        let plain = r#"SELECT a.b, '"it''s"' FROM a"#;
        assert!(matches!(draft.query, Some(Wording::Text(sql)) if sql == plain));
        assert!(unquote(&case, 1).is_none());
    }
}
