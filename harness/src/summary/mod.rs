//! The outcome of a run, as `summary.json` holds it. Every later release has to read it, so
//! fields are only ever added, and each added one has a default.

mod catalog;
mod cause;
mod groups;
mod kinship;
mod needs;
mod print;
mod program;
mod refusals;
mod time;
mod verdicts;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::AddAssign;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::support::files;

pub(crate) use catalog::Catalog;
pub(crate) use cause::Cause;
pub(crate) use groups::{Groups, Member};
pub(crate) use needs::{Needs, Switches, Symptom};
pub(crate) use program::Program;
pub(crate) use refusals::Refusals;
pub(crate) use time::TimeSpent;
pub(crate) use verdicts::{Judged, Word};

pub(crate) const FILE_NAME: &str = "summary.json";
pub(crate) const FORMAT: u32 = 1;

/// A run has tested nothing worth the name if it compared fewer than one case in this many.
const LEAST_SHARE: u64 = 50;
/// A run that compares fewer cases in a second than this says where its time went.
const LEAST_RATE: f64 = 20.0;

/// What a run did and found. It prints as the text with which `recount fuzz` ends.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub format: u32,
    /// The engine without its release or address.
    pub engine: String,
    /// The engine's release.
    pub version: String,
    /// `subquery`, `parquet`, or `script` after `recount shrink`.
    pub profile: String,
    pub seed: u64,
    #[serde(flatten)]
    pub counts: Counts,
    pub seconds: f64,
    /// The release of recount, on which the cases depend.
    #[serde(default)]
    pub recount: String,
    /// The words of `--focus`.
    #[serde(default)]
    pub focus: Vec<String>,
    /// What they came to: each case has all the names of one of these.
    #[serde(default)]
    pub goals: Vec<String>,
    /// `--init` and `--disable-rule`, which change what the engine does.
    #[serde(default)]
    pub options: Vec<String>,
    #[serde(default)]
    pub shard: Shard,
    /// `--cases`, counted over all shards. `None` for a run that was limited by time.
    #[serde(default)]
    pub planned_cases: Option<u64>,
    /// Whether the run ended early, or had not ended when this was written.
    #[serde(default)]
    pub interrupted: bool,
    /// The error that ended the run early.
    #[serde(default)]
    pub stopped_by: Option<String>,
    /// Which engine it is, if that is `external:`.
    #[serde(default)]
    pub program: Option<Program>,
    /// The build of `--against`.
    #[serde(default)]
    pub against: Option<Build>,
    /// Only for a run that compared little.
    #[serde(default)]
    pub time_spent: Option<TimeSpent>,
    #[serde(default)]
    pub refusals: Refusals,
    #[serde(default)]
    pub known_files: Vec<KnownFile>,
    #[serde(default)]
    pub probe: ProbeOutcome,
    /// By the feature's name. One that no case used is absent.
    #[serde(default)]
    pub features: BTreeMap<String, FeatureCounts>,
    /// Each query of `recount shrink`.
    #[serde(default)]
    pub queries: Vec<Judged>,
    /// Only for a run that has read the engine's catalog.
    #[serde(default)]
    pub catalog: Option<Catalog>,
    /// One for each cause, in the order in which they were first seen.
    pub findings: Vec<Finding>,
}

/// The engine that another is held against.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Build {
    pub engine: String,
    pub version: String,
    /// The flags that select it, without any password.
    pub arguments: Vec<String>,
    pub program: Option<Program>,
}

/// What became of the cases.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Counts {
    /// Those in which the target's answer was compared.
    pub cases: u64,
    /// Compared, and with an outer reference.
    pub correlated: u64,
    /// Refused by the target.
    pub unsupported: u64,
    pub ambiguous: u64,
    pub disputed: u64,
    /// All of them.
    pub generated: u64,
    /// Not sent: the target lacks one of their features, or the oracle gave up on them.
    pub skipped: u64,
    /// Compared, and with no rows due.
    pub empty: u64,
    /// Compared, with SQLite's vote.
    pub sqlite_votes: u64,
    /// Met with a crash, a hang or an internal error.
    pub errors: u64,
    /// Failed only once, or timed out and was not tried again.
    pub unconfirmed: u64,
    /// No cases, but the times that the engine would not start and the run went on.
    pub failed_starts: u64,
    /// Of those that failed: they looked like a finding, and the time ran out before their turn.
    pub unexamined: u64,
    /// Compared, and failed by both builds.
    pub old: u64,
    /// Compared, and failed only by the build of `--against`.
    pub fixed: u64,
}

/// What became of a file in `--known`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct KnownFile {
    pub file: String,
    /// Of its queries that still fail.
    pub causes: BTreeSet<Cause>,
    /// Why some of it says nothing either way.
    pub why_not_judged: Option<String>,
}

/// What became of the cases that used one feature.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct FeatureCounts {
    pub generated: u64,
    pub compared: u64,
    pub refused: u64,
}

/// What the target turned out to lack, and where it has ways of its own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ProbeOutcome {
    /// Features, some only for one kind of subquery, as in `EXISTS: correlated through LIMIT`.
    pub left_out: Vec<String>,
    /// A phrase for each way in which it differs from standard SQL.
    pub dialect: Vec<String>,
    /// The settings that were varied.
    pub settings: Vec<String>,
}

/// One of several runs that share out the cases. It prints as `I/N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Shard {
    /// From 0.
    pub index: u64,
    pub count: u64,
}

/// How a target failed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Kind {
    #[default]
    WrongResult,
    Crash,
    Hang,
    /// An internal error on a valid query.
    Error,
    /// Another answer than that of the build of `--against`, where no one knows the right one.
    Changed,
}

/// The smallest case of one cause.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Finding {
    pub id: String,
    pub kind: Kind,
    /// The name of its `.slt` file, beside the summary.
    pub file: String,
    pub known: bool,
    pub setup: Vec<String>,
    pub query: String,
    /// `None` where an error was due.
    pub expected: Option<Vec<Vec<String>>>,
    /// `None` where the target gave no rows but a `message`.
    pub got: Option<Vec<Vec<String>>>,
    pub message: Option<String>,
    pub first_case: u64,
    /// How many other cases failed for this cause.
    pub duplicates: u64,
    pub diagnosis: Option<String>,
    /// A sentence on which of the names and values of a user's script it still has.
    #[serde(default)]
    pub left_of_the_users: Option<String>,
    /// Whether the order of the rows counts. If not, both sides are sorted.
    #[serde(default)]
    pub ordered: bool,
    /// The name of the folder of Parquet files that its file reads, beside the summary.
    #[serde(default)]
    pub folder: Option<String>,
    /// Statements that make tables with the same rows as those files.
    #[serde(default)]
    pub rows_in_files: Vec<String>,
    /// The target's own EXPLAIN.
    #[serde(default)]
    pub plan: Option<String>,
    /// Whether it also fails with the target's optimizer off, if that can be tried.
    #[serde(default)]
    pub fails_unoptimized: Option<bool>,
    /// The optimizer rule that causes it, or the first suspect. Several are joined by commas.
    #[serde(default)]
    pub rule: Option<String>,
    /// Why that rule is named.
    #[serde(default)]
    pub rule_evidence: Option<String>,
    /// The file in `--known` that has the same bug.
    #[serde(default)]
    pub known_as: Option<String>,
    /// Who gave the expected answer: `reference`, and `sqlite` if it had a vote.
    #[serde(default)]
    pub voters: Vec<String>,
    /// The statements of `setup` that recount chose in order to reach another code path.
    #[serde(default)]
    pub settings: Vec<String>,
    /// The first statements of `setup`, which make the engine follow the standard. The script for
    /// its client has only what the case needs of them.
    #[serde(default)]
    pub standard_mode: Vec<String>,
    #[serde(default)]
    pub client: Option<ClientScript>,
    #[serde(default)]
    pub cause: Cause,
    /// Among the cases of one cause, the one with the lowest rank is shrunk and shown.
    #[serde(default)]
    pub rank: (u64, u64),
    /// Every cause in its group, so that merged shards are grouped as one run would be.
    #[serde(default)]
    pub members: Vec<Member>,
}

/// A finding's `setup` and `query` as the engine's own shell takes them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ClientScript {
    pub name: String,
    pub statements: Vec<String>,
}

impl Summary {
    /// Reads the summary in a run's folder.
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE_NAME);
        let summary: Self = serde_json::from_str(&files::read_text(&path)?)
            .with_context(|| format!("{} is not a summary of recount's", path.display()))?;
        ensure!(summary.format <= FORMAT, "{} needs a later release of recount", path.display());
        Ok(summary)
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        let text = serde_json::to_string_pretty(&self.without_credentials()?)? + "\n";
        files::write_atomically(&folder.join(FILE_NAME), text)
    }

    /// What may be written down.
    pub fn without_credentials(&self) -> Result<Self> {
        fn hide(json: &mut serde_json::Value) {
            use serde_json::Value::{Array, Object, String};
            match json {
                String(text) => *text = crate::engines::without_credentials(text).into_owned(),
                Array(items) => items.iter_mut().for_each(hide),
                Object(fields) => fields.values_mut().for_each(hide),
                _ => {}
            }
        }
        let mut json = serde_json::to_value(self)?;
        hide(&mut json);
        Ok(serde_json::from_value(json)?)
    }

    pub fn new_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| !finding.known)
    }

    /// The files in `--known` on which the engine is now right.
    pub fn fixed_files(&self) -> impl Iterator<Item = &str> {
        let passes = |file: &&KnownFile| file.causes.is_empty() && file.why_not_judged.is_none();
        self.known_files.iter().filter(passes).map(|file| file.file.as_str())
    }

    /// Whether the run was slow enough, for long enough, that a user would ask why.
    pub fn compared_little(&self) -> bool {
        self.seconds >= 2.0 && (self.counts.cases as f64) < LEAST_RATE * self.seconds
    }

    /// Whether so few answers were compared that a lack of findings means nothing.
    pub fn compared_almost_nothing(&self) -> bool {
        self.counts.cases.saturating_mul(LEAST_SHARE) < self.counts.generated
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.cases += other.cases;
        self.correlated += other.correlated;
        self.unsupported += other.unsupported;
        self.ambiguous += other.ambiguous;
        self.disputed += other.disputed;
        self.generated += other.generated;
        self.skipped += other.skipped;
        self.empty += other.empty;
        self.sqlite_votes += other.sqlite_votes;
        self.errors += other.errors;
        self.unconfirmed += other.unconfirmed;
        self.failed_starts += other.failed_starts;
        self.unexamined += other.unexamined;
        self.old += other.old;
        self.fixed += other.fixed;
    }
}

impl AddAssign for FeatureCounts {
    fn add_assign(&mut self, other: Self) {
        self.generated += other.generated;
        self.compared += other.compared;
        self.refused += other.refused;
    }
}

impl Default for Shard {
    fn default() -> Self {
        Self { index: 0, count: 1 }
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
        let shard = numbers.map(|(index, count)| Self { index, count });
        shard
            .filter(|shard| shard.index < shard.count)
            .ok_or("expected I/N, with I from 0 to N - 1")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::WrongResult => "wrong result",
            Self::Crash => "crash",
            Self::Hang => "hang",
            Self::Error => "error",
            Self::Changed => "changed",
        })
    }
}
