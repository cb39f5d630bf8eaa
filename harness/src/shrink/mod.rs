//! Makes a case smaller, one step at a time, for as long as a caller says that it still fails.
//!
//! Steps know nothing of names or types. Many give a query that means nothing, which the
//! oracle then discards before any target sees it.

mod change;
mod constructs;
mod data;
mod equivalents;
mod expr;
mod isolate;
mod names;
mod parentheses;
mod portable;
mod query;
mod relations;
mod select;
mod siblings;
mod sites;
mod tokens;
pub(crate) mod walk;

use std::collections::{HashSet, VecDeque};

use enumset::{EnumSet, enum_set};
use recount_engine::Type;
use sqlparser::ast::Query;

use crate::model::case::{Case, Setup, Storage};
use crate::model::features::Feature;
use crate::model::sql::Sql;

pub(crate) use constructs::{
    Constructs, adds_no_word, constructs, constructs_around, form_of, shares_a_word,
};
pub(crate) use equivalents::equivalents;
pub(crate) use names::with_no_hidden_name;
pub(crate) use query::with_plain_results;
pub(crate) use siblings::{Sibling, siblings};
pub(crate) use walk::{for_each_expr, names_in};

/// How many candidates one case gets, whoever judges them.
const MAX_CANDIDATES: usize = 50_000;

/// Shapes that are short, but that no step may bring in: engines have other bugs for them, and
/// the case would drift from its own to one of those.
const ODDITIES: EnumSet<Feature> = enum_set!(
    Feature::NoFrom
        | Feature::OuterOnly
        | Feature::OuterAggregate
        | Feature::ConstantIn
        | Feature::Shadowing
        | Feature::RepeatedName
        | Feature::LooseFullJoin
);

/// The candidates at one site of a case, or `None` past the last site.
type Pass = fn(&Case, usize) -> Option<Vec<Draft>>;

/// How much of a case is shrunk.
#[derive(Clone, Copy)]
pub(crate) enum Extent {
    /// All that decides its features. Cheap, since few of these steps need a new database.
    Shape,
    Rows,
    Whole,
}

impl Extent {
    fn passes(self) -> &'static [Pass] {
        match self {
            Self::Shape => &[
                change::skip_ahead,
                change::drop_clauses,
                names::unquote,
                edit_query,
                isolate_parts,
                data::drop_unused,
                data::drop_definitions,
                change::drop_transaction,
                edit_statements,
                data::simplify_columns,
            ],
            Self::Rows => {
                &[data::drop_unused, data::drop_rows, data::drop_definitions, drop_inserted_rows]
            }
            // A step on the query is likelier to keep the failure while the data is rich.
            Self::Whole => &[
                change::skip_ahead,
                change::drop_clauses,
                names::unquote,
                edit_query,
                isolate_parts,
                data::drop_unused,
                data::drop_rows,
                data::drop_definitions,
                change::drop_transaction,
                edit_statements,
                data::drop_columns,
                change::drop_inserted_column,
                data::simplify_columns,
                data::simplify_values,
                tokens::drop_tokens,
            ],
        }
    }
}

/// A candidate that is not yet printed and parsed.
struct Draft {
    setup: Option<Setup>,
    query: Option<Wording>,
    /// Whether the query could tell the new setup from the old one.
    changes_data: bool,
}

enum Wording {
    Tree(Box<Query>),
    Text(String),
}

impl From<Setup> for Draft {
    fn from(setup: Setup) -> Self {
        Self { setup: Some(setup), query: None, changes_data: true }
    }
}

impl From<Query> for Draft {
    fn from(query: Query) -> Self {
        Self { setup: None, query: Some(Wording::Tree(query.into())), changes_data: false }
    }
}

impl From<String> for Draft {
    fn from(text: String) -> Self {
        Self { setup: None, query: Some(Wording::Text(text)), changes_data: false }
    }
}

impl Draft {
    fn both(setup: Setup, query: Option<Query>) -> Self {
        Self { query: query.map(|query| Wording::Tree(query.into())), ..setup.into() }
    }
}

fn edit_query(case: &Case, site: usize) -> Option<Vec<Draft>> {
    Some(sites::edits(case.tree()?, site)?.into_iter().map(Draft::from).collect())
}

fn isolate_parts(case: &Case, site: usize) -> Option<Vec<Draft>> {
    let tree = case.tree().filter(|_| site == 0)?;
    Some(isolate::parts(tree, &case.setup).into_iter().map(Draft::from).collect())
}

fn edit_statements(case: &Case, site: usize) -> Option<Vec<Draft>> {
    let draft = |mut statements| {
        parentheses::normalize(&mut statements);
        Setup { statements, ..Setup::clone(&case.setup) }.into()
    };
    Some(sites::edits(&case.setup.statements, site)?.into_iter().map(draft).collect())
}

/// Cuts rows from an INSERT that is kept as a statement.
fn drop_inserted_rows(case: &Case, site: usize) -> Option<Vec<Draft>> {
    let cuts = |(index, sql): (usize, &Sql)| {
        data::chunks(sql.rows().len()).skip(1).map(move |cut| (index, cut))
    };
    let (index, cut) = case.setup.statements.iter().enumerate().flat_map(cuts).nth(site)?;
    let mut setup = Setup::clone(&case.setup);
    setup.statements[index].rows_mut()?.drain(cut);
    Some(vec![setup.into()])
}

pub(crate) struct Shrinker {
    best: Case,
    best_size: usize,
    /// How many unportable parts the first case had, which no candidate may exceed.
    lapses: usize,
    passes: &'static [Pass],
    pass: usize,
    /// The site whose candidates come after those in `pending`.
    next_site: usize,
    pending: VecDeque<Draft>,
    /// Whether this round of the passes has made the case smaller.
    progressed: bool,
    /// The candidates so far. One with a new query alone is held as its text.
    proposed: HashSet<String>,
    /// How many times the data has changed, after which a rejected query may do.
    data_changes: usize,
    /// Whether the last candidate has data that the query can tell from the best case's.
    changes_data: bool,
}

impl Shrinker {
    pub fn new(best: Case, extent: Extent) -> Self {
        let (pending, proposed) = Default::default();
        Self {
            best_size: size(&best),
            lapses: best.tree().map_or(usize::MAX, |tree| portable::lapses(&mut tree.clone())),
            best,
            passes: extent.passes(),
            pass: 0,
            next_site: 0,
            pending,
            progressed: false,
            proposed,
            data_changes: 0,
            changes_data: false,
        }
    }

    pub fn best(&self) -> &Case {
        &self.best
    }

    /// The next candidate, which is smaller than the best case and was not proposed before.
    pub fn propose(&mut self) -> Option<Case> {
        while self.proposed.len() < MAX_CANDIDATES {
            if let Some(draft) = self.pending.pop_front() {
                self.changes_data = draft.changes_data;
                if let Some(candidate) = self.complete(draft) {
                    return Some(candidate);
                }
            } else if let Some(pass) = self.passes.get(self.pass) {
                match pass(&self.best, self.next_site) {
                    Some(drafts) => {
                        (self.pending, self.next_site) = (drafts.into(), self.next_site + 1)
                    }
                    None => (self.pass, self.next_site) = (self.pass + 1, 0),
                }
            } else if std::mem::take(&mut self.progressed) {
                self.pass = 0;
            } else {
                break;
            }
        }
        None
    }

    /// Takes the last candidate as the best case, and looks at the same site again.
    pub fn accept(&mut self, candidate: Case) {
        self.best_size = size(&candidate);
        self.best = candidate;
        self.data_changes += usize::from(self.changes_data);
        self.pending.clear();
        self.next_site = self.next_site.saturating_sub(1);
        self.progressed = true;
    }

    fn complete(&mut self, draft: Draft) -> Option<Case> {
        let sql = match draft.query {
            None => {
                let case = self.best.on(draft.setup?);
                let is_new = size(&case) < self.best_size && self.proposed.insert(case.id(""));
                return is_new.then_some(case);
            }
            Some(Wording::Tree(mut query)) => {
                parentheses::normalize(&mut *query);
                (portable::lapses(&mut query) <= self.lapses).then(|| query.to_string())?
            }
            Some(Wording::Text(text)) => text,
        };
        // Parsing the text again makes sure that every engine is asked what the tree says.
        let case = match draft.setup {
            Some(setup) => Case::new(setup.into(), sql)
                .ok()
                .filter(|case| size(case) < self.best_size && self.proposed.insert(case.id("")))?,
            None => {
                let is_new = text_size(&sql) < text_size(self.best.query())
                    && self.proposed.insert(format!("{} {sql}", self.data_changes));
                is_new.then(|| Case::new(self.best.setup.clone(), sql).ok())??
            }
        };
        (case.features().all - self.best.features().all).is_disjoint(ODDITIES).then_some(case)
    }
}

/// How hard a case is to read. Every step lowers it, so shrinking ends.
pub(crate) fn size(case: &Case) -> usize {
    setup_size(&case.setup) + text_size(case.query())
}

fn setup_size(setup: &Setup) -> usize {
    let statements = setup.sql(Storage::Memory);
    let text: usize = statements.iter().chain(&setup.settings).map(|sql| text_size(sql)).sum();
    let layouts = setup.tables.iter().filter_map(|table| Some(table.files.as_ref()?.weight()));
    let rows = setup.tables.iter().map(|table| table.rows.len());
    let columns = setup.tables.iter().flat_map(|table| &table.columns);
    let odd_types = columns.filter(|column| column.ty != Type::Integer).count();
    let changes = setup.trees().filter_map(crate::model::change::of).count();
    text + 40 * (layouts.chain(rows).sum::<usize>() + odd_types)
        + 400 * changes
        + setup.recipe_weight()
}

/// Of two texts of one length, the one with `=`, 0 and 1 is the simpler.
fn text_size(sql: &str) -> usize {
    4 * sql.len() + sql.bytes().filter(|byte| matches!(byte, b'<' | b'>' | b'2'..=b'9')).count()
}

/// Whether every engine prints values of this type alike.
pub(crate) fn prints_alike(ty: Type) -> bool {
    matches!(ty, Type::Integer | Type::Text | Type::Date)
}
