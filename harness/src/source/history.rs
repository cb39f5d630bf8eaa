//! What a script has done so far, as it is written and in our words.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::Builder;
use crate::engines::reading::in_our_words;
use crate::model::case::{Case, Setup};
use crate::model::effect::{Effect, verb, words};
use crate::model::sql::{Grammar, Sql};
use crate::slt::Background;

/// Past so much text, an INSERT is only sent. Its tree would take a hundred times the memory.
const MOST_BYTES_READ: usize = 4 << 20;

/// One of a user's queries, with the statements before it that can bear on it.
pub(crate) struct Question {
    /// Where it stands in its file.
    pub place: String,
    pub written: Case,
    /// The same for the oracle, or why there is none.
    pub ours: Result<Case, String>,
}

#[derive(Default)]
pub(super) struct History {
    grammar: Grammar,
    /// The settings that come before any other statement.
    settings: Vec<String>,
    statements: Vec<(String, OnceCell<Sql>)>,
    bytes: usize,
    /// The positions of the statements on each object, and of those that may bear on any.
    objects: Background<usize>,
    general: Vec<usize>,
    /// The last query's set-up and the statements in it, if none has come since.
    current: Option<(Arc<Setup>, BTreeSet<usize>)>,
    /// How many statements the set-ups since the last one have had, taken together.
    loaded: usize,
    builder: Builder,
    /// Why the builder lacks an object, and why it may lack any.
    faults: Background<String>,
    obstacle: Option<String>,
}

impl History {
    pub fn new(grammar: Grammar, steps: usize) -> Self {
        Self { grammar, builder: Builder::for_steps(steps), ..Self::default() }
    }

    pub fn add_setting(&mut self, sql: &str) {
        // Our words have no schemas.
        if !words(sql).any(|word| ["search_path", "schema"].contains(&&*word)) {
            self.builder.add_setting(sql);
        }
        if self.statements.is_empty() {
            self.settings.push(sql.to_owned());
            self.current = None;
        } else {
            self.add_as_written_only(sql);
        }
    }

    pub fn add_as_written_only(&mut self, sql: &str) {
        let at = self.push(sql);
        self.general.push(at);
    }

    pub fn add(&mut self, sql: &str) {
        let (at, effect) = (self.push(sql), Effect::of(sql));
        let is_ours = self.grammar == Grammar::Ours;
        let fault = match &effect {
            _ if self.is_only_sent(sql) => Err("its tables have too many rows".to_owned()),
            Effect::Nothing if !is_ours => Ok(()),
            Effect::Changes(_) if !is_ours && !is_on_rows(sql) => {
                Err(format!("it has no {}", words(sql).take(2).collect::<Vec<_>>().join(" ")))
            }
            _ => self.read(sql).and_then(|ours| {
                self.builder.add(&ours, Path::new("")).map_err(|error| format!("{error:#}"))
            }),
        };
        match effect {
            // Another schema may have an object of that name.
            Effect::Drops(name)
                if self.general.is_empty() && !sql.contains('.') && self.objects.forget(&name) =>
            {
                self.faults.forget(&name);
            }
            Effect::Changes(name) | Effect::Drops(name)
                if verb(sql) != "copy" || is_an_import(sql) =>
            {
                self.objects.add(name.clone(), sql, Some(at));
                self.faults.add(name, sql, fault.err());
            }
            Effect::Unknown => {
                self.general.push(at);
                self.obstacle = self.obstacle.take().or(fault.err());
            }
            _ => self.general.push(at),
        }
    }

    fn push(&mut self, sql: &str) -> usize {
        (self.current, self.loaded, self.bytes) = (None, 0, self.bytes + sql.len());
        let unread = self.is_only_sent(sql).then(|| Sql::opaque(sql));
        self.statements.push((sql.to_owned(), unread.map(OnceCell::from).unwrap_or_default()));
        self.statements.len() - 1
    }

    fn is_only_sent(&self, sql: &str) -> bool {
        self.grammar != Grammar::Ours && self.bytes > MOST_BYTES_READ && verb(sql) == "insert"
    }

    fn read(&mut self, sql: &str) -> Result<String, String> {
        let mut statements = in_our_words(self.grammar, sql);
        let last = statements.pop().unwrap_or_default();
        statements.iter().for_each(|setting| self.builder.add_setting(setting));
        Ok(last)
    }

    /// `own` is the engine's grammar, for a query that is not in ours after all.
    pub fn question(&mut self, place: &str, sql: &str, own: Grammar) -> Result<Question> {
        let ours = match self.obstacle.as_ref().or_else(|| self.faults.bearing_on(sql).next()) {
            Some(fault) => Err(format!("in its set-up, {fault}")),
            None => (self.read(sql))
                .and_then(|sql| self.builder.case(&sql).map_err(|error| format!("{error:#}"))),
        };
        let written = match &ours {
            Ok(ours) if self.grammar == Grammar::Ours => ours.clone(),
            _ => Case::new(self.setup_for(sql, own), sql.to_owned())?,
        };
        Ok(Question { place: place.to_owned(), written, ours })
    }

    fn setup_for(&mut self, sql: &str, grammar: Grammar) -> Arc<Setup> {
        let general = self.general.iter().map(|at| self.statements[*at].0.as_str());
        let said = general.chain([sql]).collect::<Vec<_>>().join(" ");
        let mut needed: BTreeSet<_> =
            self.objects.bearing_on(&said).chain(&self.general).copied().collect();
        if let Some((setup, _)) = self.current.as_ref().filter(|(_, has)| has.is_superset(&needed))
        {
            return setup.clone();
        }
        // Once queries have taken turns for long enough, one database for all is the cheaper.
        self.loaded += needed.len();
        if self.loaded > 2 * self.statements.len() {
            needed.extend(self.objects.all());
        }
        let statement = |at: &usize| {
            let (text, read) = &self.statements[*at];
            read.get_or_init(|| Sql::read(text, grammar)).clone()
        };
        let (settings, statements) =
            (self.settings.clone(), needed.iter().map(statement).collect());
        let setup = Arc::new(Setup { settings, statements, grammar, ..Setup::default() });
        self.current = Some((setup.clone(), needed));
        setup
    }
}

/// Whether it makes or fills a table or a view, and is not about a type, a function or a file.
fn is_on_rows(sql: &str) -> bool {
    match &*verb(sql) {
        "create" => words(sql).take(5).any(|word| ["table", "view", "index"].contains(&&*word)),
        verb => ["insert", "update", "delete"].contains(&verb),
    }
}

/// Of a `COPY`. One to a file bears on whatever reads that.
fn is_an_import(sql: &str) -> bool {
    words(sql).find(|word| word == "from" || word == "to").is_some_and(|word| word == "from")
}
