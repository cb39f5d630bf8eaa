//! Finds out what a target can do, with one tiny query for each feature.

mod aim;
mod changes;
mod conformance;
mod dialect;
mod focus;
mod large;
mod queries;
mod rule;
mod ways;

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use enumset::EnumSet;
use itertools::Itertools;
use recount_engine::Type;
use recount_engine::sql;

use crate::check::oracle::Latitude;
use crate::check::target::{Reply, Target};
use crate::check::tester::Tester;
use crate::engines::{Dialect, EngineSpec, Failure, FailureKind};
use crate::generate::{Profile, Stretch};
use crate::model::case::{Case, Column, Setup, Table};
use crate::model::features::{Callable, Feature, Features};
use crate::summary::ProbeOutcome;
use crate::support::Dice;

pub(crate) use focus::{Word, words};

/// After this many crashes and hangs the probe asks no more, and takes the rest as supported.
const MOST_MISHAPS: usize = 3;

pub(crate) struct Probe {
    pub latitude: Latitude,
    dialect: dialect::Answers,
    refused: Features,
    /// What the build of `--against` refuses.
    also_refused: Option<Features>,
    /// Features that the target would accept, and rightly answer in a way of its own.
    forbidden: Features,
    settings: Vec<&'static str>,
    parquet_settings: Vec<&'static str>,
    large: large::Fit,
    focus: focus::Focus,
    ways: ways::Ways,
}

struct Prober<'t> {
    target: &'t mut Target,
    tables: Arc<Setup>,
    mishaps: usize,
}

impl Probe {
    /// What the adapter states, without asking the engine.
    pub fn trusting(spec: &EngineSpec) -> Self {
        Self::unasked(Latitude::of(spec), spec.dialect())
    }

    fn unasked(latitude: Latitude, dialect: &Dialect) -> Self {
        let large = large::Fit::trusting(dialect);
        let (dialect, refused, also_refused, forbidden, settings, parquet_settings, focus) =
            Default::default();
        Self {
            latitude,
            dialect,
            refused,
            also_refused,
            forbidden,
            settings,
            parquet_settings,
            large,
            focus,
            ways: ways::Ways::default(),
        }
    }

    /// Keeps of the adapter's statements those that the engine confirms.
    pub fn of_dialect(target: &mut Target) -> Result<Self> {
        let mut probe = Self::trusting(target.spec());
        if !target.spec().is_ours() {
            probe.dialect = Prober::new(target).confirm(!probe.latitude.differs)?;
            probe.latitude.differs |= probe.dialect.unconfirmed;
        }
        Ok(probe)
    }

    /// Connects, and finds out the ways of the engine's dialect.
    pub fn tester(spec: &EngineSpec) -> Result<Tester> {
        let mut target = Target::connect(spec)?;
        let probe = Self::of_dialect(&mut target)?;
        Tester::new(target, probe.latitude)
    }

    /// Adds the features of a profile that the engine refuses, and the settings that it takes.
    pub fn of_profile(target: &mut Target, profile: Profile) -> Result<Self> {
        let mut probe = Self::of_dialect(target)?;
        if target.spec().is_ours() {
            return Ok(probe);
        }
        let dialect = target.spec().dialect();
        let mut prober = Prober::new(target);
        if profile.includes(Profile::Large) || profile == Profile::Native {
            probe.large = prober.fit(profile)?;
        }
        if ![Profile::Large, Profile::Parquet].contains(&profile) {
            probe.ways = prober.ways(dialect)?;
        }
        // Large tables meet a little of every other profile.
        let profile = if profile == Profile::Large { Profile::All } else { profile };
        if profile != Profile::Parquet {
            probe.refused = prober.refused_features(profile == Profile::Subquery)?;
            probe.settings = prober.settings_taken(dialect.settings)?;
        }
        if profile.includes(Profile::Change) || profile == Profile::Native {
            probe.refused.all |= prober.refused_scripts(changes::scripts())?;
        }
        if profile == Profile::All && !(dialect.parquet && prober.reads_parquet()?) {
            probe.forbidden.all |= Feature::Parquet;
        } else if profile.includes(Profile::Parquet) {
            probe.forbidden.all.extend((!dialect.merges_schemas).then_some(Feature::MixedSchemas));
            probe.parquet_settings = prober.settings_taken(dialect.parquet_settings)?;
        }
        Ok(probe)
    }

    /// Fits the cases to the build of `--against` too. What only this engine refuses is still sent,
    /// since that is a finding.
    pub fn join(&mut self, other: Self, is_one_engine: bool) {
        self.latitude.differs |= other.latitude.differs;
        self.forbidden.all |= other.forbidden.all;
        self.also_refused = Some(other.refused);
        if is_one_engine {
            self.settings.retain(|setting| other.settings.contains(setting));
            self.parquet_settings.retain(|setting| other.parquet_settings.contains(setting));
            self.large.settings.retain(|setting| other.large.settings.contains(setting));
        }
    }

    /// One stretch of a profile's cases, fitted to the target. Half of them have no settings.
    pub fn stretch(&self, profile: Profile, seed: u64, index: u64) -> Stretch {
        let aim = self.aim(index);
        let part = profile.part(seed, index, &aim);
        let may_be_large = if aim.goal.is_empty() { profile } else { part };
        if let Some(stretch) = self.large_stretch(may_be_large, seed, index) {
            return stretch;
        }
        let mut stretch = part.aimed(seed, index, &aim);
        let setup = Arc::make_mut(&mut stretch.setup);
        let mut dice = Dice::new(seed, "settings", index);
        let percent = dice.pick(&[0, 40]);
        let settings =
            if part == Profile::Parquet { &self.parquet_settings } else { &self.settings };
        setup.settings = statements_of(settings.iter().copied().filter(|_| dice.chance(percent)));
        stretch
    }

    /// The cases of that stretch. A run begins with the probe's own that went wrong.
    pub fn cases(
        &self,
        profile: Profile,
        seed: u64,
        index: u64,
    ) -> impl Iterator<Item = Result<Case>> {
        let suspects = self.dialect.suspects.iter().filter(move |_| index == 0).cloned();
        suspects.map(Ok).chain(self.stretch(profile, seed, index).cases())
    }

    pub fn outcome(&self) -> ProbeOutcome {
        ProbeOutcome {
            left_out: Features {
                all: self.refused.all | self.forbidden.all,
                ..self.refused.clone()
            }
            .names(),
            dialect: self
                .dialect
                .unconfirmed
                .iter()
                .map(|doubt| doubt.reason().to_owned())
                .collect(),
            settings: self
                .settings
                .iter()
                .chain(&self.parquet_settings)
                .chain(&self.large.settings)
                .chain(self.ways.taken.iter().chain(&self.ways.flips).map(|way| &way.name))
                .unique()
                .map(ToString::to_string)
                .collect(),
        }
    }
}

/// A setting may be several statements, which only work together.
fn statements_of<'s>(settings: impl IntoIterator<Item = &'s str>) -> Vec<String> {
    settings
        .into_iter()
        .flat_map(|setting| setting.split("; "))
        .unique()
        .map(String::from)
        .collect()
}

/// `threads`, of `SET threads = 4`.
fn name_of(setting: &str) -> &str {
    setting.split_whitespace().nth(1).unwrap_or(setting)
}

impl<'t> Prober<'t> {
    fn new(target: &'t mut Target) -> Self {
        let table = |name, rows: &[i64]| {
            let columns = ["a", "b"].map(|name| Column::new(name, Type::Integer));
            Table::new(
                name,
                columns.into(),
                rows.iter().map(|&n| vec![1.into(), n.into()]).collect(),
            )
        };
        let tables = vec![table("r", &[1]), table("s", &[1]), table("t", &[1, 2])];
        Self { target, tables: Setup { tables, ..Setup::default() }.into(), mishaps: 0 }
    }

    fn has_given_up(&self) -> bool {
        self.mishaps == MOST_MISHAPS
    }

    fn ask(&mut self, sql: &str) -> Result<Reply> {
        self.ask_on(&self.tables.clone(), sql)
    }

    fn ask_on(&mut self, setup: &Arc<Setup>, sql: &str) -> Result<Reply> {
        if self.has_given_up() {
            return Ok(Err(Failure::internal("not asked")));
        }
        let reply = self.target.run_on(setup, sql)?;
        self.mishaps += usize::from(reply.as_ref().is_err_and(Failure::is_fatal));
        Ok(reply)
    }

    /// Those of the settings that the engine takes, and that override none of the user's own.
    fn settings_taken(&mut self, settings: &[&'static str]) -> Result<Vec<&'static str>> {
        let init = self.target.spec().users_init().join(" ").to_lowercase();
        let mut taken = Vec::new();
        let is_users = |statement: &String| init.contains(&name_of(statement).to_lowercase());
        for setting in settings.iter().filter(|it| !statements_of([**it]).iter().any(is_users)) {
            let setup = Setup { settings: statements_of([*setting]), ..Setup::default() };
            taken.extend(self.ask_on(&setup.into(), "SELECT 1")?.is_ok().then_some(setting));
        }
        Ok(taken)
    }

    /// Whether it takes any of a few generated tables. It may refuse some for their types.
    fn reads_parquet(&mut self) -> Result<bool> {
        let mut setups = (0..4).map(|index| Profile::Parquet.stretch(0, index).setup);
        setups.try_fold(false, |reads, setup| {
            Ok(reads || !is_refusal(&self.ask_on(&setup, "SELECT 1")?))
        })
    }

    /// An internal error is no refusal: it is for the run to find.
    fn refuses(&mut self, sql: &str) -> Result<bool> {
        Ok(is_refusal(&self.ask(sql)?))
    }

    /// Whether it refuses the query, and not for a function in it. Such a one is `broken`.
    fn refuses_construct(&mut self, sql: &str, broken: &mut BTreeSet<String>) -> Result<bool> {
        if !self.refuses(sql)? {
            return Ok(false);
        }
        let called = Case::new(self.tables.clone(), sql.to_owned())?.features().functions;
        let mut is_to_blame = true;
        for function in Callable::all().filter(|it| called.contains(it.name())) {
            if self.refuses_function(function, "r.a = 1")? {
                broken.insert(function.name().to_owned());
                is_to_blame = false;
            }
        }
        Ok(is_to_blame)
    }

    /// Whether it refuses every form of call, on the rows that pass the condition.
    fn refuses_function(&mut self, function: Callable, condition: &str) -> Result<bool> {
        let mut calls = function.signatures().iter().map(|own| queries::call(function, own));
        calls.try_fold(true, |all, sql| {
            Ok(all && self.refuses(&format!("{sql} WHERE {condition}"))?)
        })
    }

    /// If `narrow`, only among those of the subquery profile.
    fn refused_features(&mut self, narrow: bool) -> Result<Features> {
        let used = if narrow { Feature::narrow() } else { EnumSet::all() };
        let is_used = |(feature, _): &(Feature, &str)| used.contains(*feature);
        let mut refused = Features::default();
        // If nothing works, the run's count of refusals says so better than a list would.
        if self.refuses("SELECT r.a FROM r")? {
            return Ok(refused);
        }
        for (feature, sql) in queries::CONSTRUCTS.into_iter().filter(is_used) {
            refused
                .all
                .extend(self.refuses_construct(sql, &mut refused.functions)?.then_some(feature));
        }
        for function in Callable::all().filter(|_| !narrow) {
            // On no row, no value can be outside the function's domain.
            if self.refuses_function(function, "r.a = 0")? {
                refused.functions.insert(function.name().to_owned());
            }
        }
        for (index, kind) in Feature::KINDS.into_iter().enumerate() {
            if self.refuses_construct(&queries::uncorrelated(kind), &mut refused.functions)? {
                refused.all |= kind;
                continue;
            }
            for (feature, sql) in queries::of_kind(kind) {
                let is_refused = self.refuses_construct(&sql, &mut refused.functions)?;
                refused.by_kind[index].extend(is_refused.then_some(feature));
                if refused.by_kind[index].contains(Feature::Correlated) {
                    break;
                }
            }
        }
        refused.all |= self.refused_scripts(queries::DEFINITIONS.into_iter().filter(is_used))?;
        Ok(refused)
    }

    /// Each script makes a table `u`.
    fn refused_scripts(
        &mut self,
        scripts: impl IntoIterator<Item = (Feature, impl AsRef<str>)>,
    ) -> Result<EnumSet<Feature>> {
        let mut refused = EnumSet::empty();
        for (feature, script) in scripts {
            let statements = script.as_ref().split("; ").map(|it| sql::parse(it).map(Into::into));
            let setup =
                Setup { statements: statements.collect::<Result<_, _>>()?, ..Setup::default() };
            refused.extend(
                is_refusal(&self.ask_on(&setup.into(), "SELECT a FROM u")?).then_some(feature),
            );
        }
        Ok(refused)
    }
}

fn is_refusal(reply: &Reply) -> bool {
    reply.as_ref().is_err_and(|failure| failure.kind == FailureKind::Refused)
}

#[cfg(test)]
mod tests {
    use recount_engine::doubt::Doubt;

    use super::conformance::Conformance;
    use super::*;
    use crate::check::oracle::Oracle;
    use crate::engines::EngineOptions;

    fn refused_by(engine: &str) -> Features {
        let spec = EngineSpec::parse(engine, EngineOptions::default()).unwrap();
        Prober::new(&mut Target::connect(&spec).unwrap()).refused_features(false).unwrap()
    }

    #[test]
    fn every_probe_is_valid_sql() {
        assert_eq!(refused_by("reference").names(), [""; 0]);
    }

    #[test]
    fn every_probe_has_the_feature_that_it_stands_for() {
        let of_kinds = Feature::KINDS.into_iter().flat_map(queries::of_kind);
        for (feature, sql) in
            of_kinds.chain(queries::CONSTRUCTS.map(|(f, sql)| (f, sql.to_owned())))
        {
            let case = Case::new(Arc::default(), sql).unwrap();
            assert!(case.features().all.contains(feature), "{feature:?}: {case}");
        }
    }

    #[test]
    fn every_probe_of_a_change_is_valid_and_has_its_feature() {
        let mut oracle = Oracle::new(Latitude::default()).unwrap();
        for (feature, script) in changes::scripts() {
            let statements =
                script.split("; ").map(|sql| sql::parse(sql).unwrap().into()).collect();
            let setup = Setup { statements, ..Setup::default() };
            let case = Case::new(setup.into(), "SELECT a FROM u".to_owned()).unwrap();
            assert!(case.features().all.contains(feature), "{feature:?}: {case}");
            assert!(oracle.decide(&case).is_some(), "{case}");
        }
    }

    #[test]
    fn every_conformance_query_raises_the_doubt_that_it_settles() {
        let spec = EngineSpec::parse("reference", EngineOptions::default()).unwrap();
        let tables = Prober::new(&mut Target::connect(&spec).unwrap()).tables;
        let mut oracle =
            Oracle::new(Latitude { bars_sqlite: true, ..Latitude::default() }).unwrap();
        for doubt in EnumSet::<Doubt>::all() - Doubt::FinalNullOrder {
            if let Conformance::Query(sql, _) = conformance::of(doubt) {
                let expected = oracle.decide(&Case::new(tables.clone(), sql.to_owned()).unwrap());
                assert!(expected.is_some_and(|e| e.doubts.contains(doubt)), "{doubt:?}: {sql}");
            }
        }
    }

    /// It votes without being probed.
    #[test]
    fn sqlite_confirms_its_dialect() {
        let spec = EngineSpec::parse("sqlite", EngineOptions::default()).unwrap();
        let probe = Probe::of_dialect(&mut Target::connect(&spec).unwrap()).unwrap();
        assert_eq!(probe.dialect.unconfirmed, EnumSet::empty());
        assert!(probe.dialect.suspects.is_empty());
    }

    #[test]
    fn sqlite_lacks_what_its_manual_says() {
        let refused = refused_by("sqlite").all;
        assert!(refused.is_superset(Feature::Lateral | Feature::Quantified | Feature::Rollup));
        assert!(refused.is_disjoint(Feature::Exists | Feature::Window | Feature::FullJoin));
    }
}
