//! A fuzzing run: generates cases, puts them to a target, and keeps one finding for each bug.

mod diagnosis;
mod disputes;
mod finding;
mod folder;
pub(crate) mod generated_files;
mod known;
mod ledger;
mod minimize;
pub(crate) mod mutation;
mod pace;
mod probe;
mod script;
mod tally;
mod target;
mod tester;
mod triage;
mod witnesses;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::engines::EngineSpec;
use crate::generate::{Profile, STRETCH};
use crate::model::case::Case;
use crate::summary::{self, Cause, Counts, Finding, ProbeOutcome, Shard, Summary};
use crate::support::interrupt;
pub(crate) use disputes::FOLDER as DISPUTED;
pub(crate) use folder::Folder;
use known::Known;
use ledger::Ledger;
use probe::Probe;
use script::for_each_case;
use tally::Tally;
use target::Target;
use tester::{Fate, Tester};
use triage::Triaged;

const DEFAULT_TIME: Duration = Duration::from_secs(10);
/// With less, the engine would map a new stack for most queries.
const STACK_BYTES: usize = 16 << 20;

#[derive(Clone)]
pub(crate) struct Campaign {
    pub spec: EngineSpec,
    pub profile: Profile,
    pub seed: u64,
    pub limit: Limit,
    pub jobs: usize,
    pub shard: Shard,
    /// A folder of findings that are not to fail the run.
    pub known: Option<PathBuf>,
    /// Where the findings and the summary go, if anywhere.
    pub out: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Limit {
    /// Generated cases, over all shards.
    Cases(u64),
    /// From the end of the probe. A finding that is being shrunk is still finished.
    Time(Duration),
}

/// What a caller may want to show while a campaign runs.
pub(crate) enum Event<'a> {
    /// The target is ready, and the first case comes next.
    Probed(&'a ProbeOutcome),
    /// The cases generated so far.
    Progress(u64),
    /// The first finding of a group.
    Found(&'a Finding),
    /// Why a query was not compared, where that is unusual.
    Note(&'a str),
}

pub(crate) type Observer<'a> = &'a (dyn Fn(Event) + Sync);

/// What the jobs of a running campaign share.
struct Run<'a> {
    campaign: &'a Campaign,
    probe: Probe,
    ledger: Ledger<'a>,
    /// How many of this shard's stretches were handed out.
    taken: AtomicU64,
    began: Instant,
    abandoned: AtomicBool,
}

impl Campaign {
    /// Ten seconds of the default profile, in one job, with seed 0, writing no files.
    pub fn new(spec: EngineSpec) -> Self {
        let (profile, shard, limit) =
            (Profile::default(), Shard::default(), Limit::Time(DEFAULT_TIME));
        Self { spec, profile, seed: 0, limit, jobs: 1, shard, known: None, out: None }
    }

    pub fn run(&self, observer: Observer) -> Result<Summary> {
        let reads_parquet = self.profile != Profile::Subquery;
        ensure!(!reads_parquet || self.spec.dialect().parquet, "{} reads no Parquet", self.spec);
        let known_files = known::files(self.known.as_deref())?;
        let mut target = Target::connect(&self.spec)?;
        let folder = self.out.as_deref().map(Folder::open).transpose()?;
        let probe = Probe::of_profile(&mut target, self.profile)?;
        let mut tester = Tester::new(target, probe.latitude)?;
        let known = Known::read(&known_files, &mut tester)?;
        let summary = Summary {
            profile: self.profile.to_string(),
            planned_cases: if let Limit::Cases(count) = self.limit { Some(count) } else { None },
            ..self.blank_summary(&tester, &probe)
        };
        observer(Event::Probed(&summary.probe));
        let ledger = Ledger::open(summary, folder, known, observer)?;
        let (taken, abandoned) = Default::default();
        let run = Run { campaign: self, probe, ledger, taken, began: Instant::now(), abandoned };
        let outcome = thread::scope(|scope| {
            let job = || run.job(Tester::connect(&self.spec, run.probe.latitude));
            let needed = (1..self.jobs).take_while(|&job| run.stretch(job as u64).is_some());
            let others: Vec<_> = needed
                .map(|_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, job))
                .collect();
            others.into_iter().fold(run.job(Ok(tester)), |outcome, job| {
                outcome.and(job?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            })
        });
        run.ledger.close(outcome)
    }

    /// Tests the queries of a `.sql` script or `.slt` file in place of generated ones.
    pub fn run_script(&self, path: &Path, observer: Observer) -> Result<Summary> {
        // A fault in the file should not have to wait for a slow engine to start.
        for_each_case(path, &self.spec.labels(), |_, _| Ok(()))?;
        let mut target = Target::connect(&self.spec)?;
        let folder = self.out.as_deref().map(Folder::open).transpose()?;
        let probe = Probe::of_dialect(&mut target)?;
        let mut tester = Tester::new(target, probe.latitude)?;
        let summary =
            Summary { profile: "script".to_owned(), ..self.blank_summary(&tester, &probe) };
        let ledger = Ledger::open(summary, folder, Known::default(), observer)?;
        let mut numbers = 0..;
        let outcome = for_each_case(path, &self.spec.labels(), |place, case| {
            let fate = tester.test(&case)?;
            ensure!(!interrupt::requested(), "interrupted");
            if let Some(reason) = fate.why_not_compared() {
                ledger.note(&format!("{place}: {reason}"));
            }
            // What is a to-do of ours in a generated case is, in a user's, just beyond our SQL.
            let fate = if let Fate::Invalid(_) = fate { Fate::LeftOut } else { fate };
            let mut tally = Tally::default();
            tally.count(&case, &fate);
            ledger.add(&tally);
            ledger.follow_up(&mut tester, numbers.next().unwrap_or_default(), case, fate)
        });
        ledger.close(outcome)
    }

    /// Tests one case as it is. Returns whether it was compared, or else how it failed.
    pub fn check(&self, case: &Case) -> Result<Result<bool, String>> {
        let mut target = Target::connect(&self.spec)?;
        let probe = Probe::of_dialect(&mut target)?;
        let mut tester = Tester::new(target, probe.latitude)?;
        let failing = match tester.test(case)? {
            Fate::Failed(failing) => failing,
            fate => return Ok(Ok(matches!(fate, Fate::Passed(_)))),
        };
        let triaged = Triaged { failing, cause: Cause::default(), mutant: None };
        let finding = tester.describe(triaged, (0, 0))?.finding;
        Ok(Err(format!("{}\n{}", finding.kind, finding.verdict().join("\n"))))
    }

    fn blank_summary(&self, tester: &Tester, probe: &Probe) -> Summary {
        let arguments = self.spec.arguments();
        let shaping =
            arguments.chunks(2).filter(|flag| ["--init", "--disable-rule"].contains(&&*flag[0]));
        Summary {
            format: summary::FORMAT,
            engine: self.spec.name().to_owned(),
            version: tester.target.version().to_owned(),
            seed: self.seed,
            recount: env!("CARGO_PKG_VERSION").to_owned(),
            options: shaping.flatten().cloned().collect(),
            shard: self.shard,
            probe: probe.outcome(),
            ..Summary::default()
        }
    }
}

impl Run<'_> {
    /// The numbers of the cases in this shard's `nth` stretch.
    fn stretch(&self, nth: u64) -> Option<Range<u64>> {
        let Campaign { shard, limit, .. } = self.campaign;
        let start = nth.checked_mul(shard.count)?.checked_add(shard.index)?.checked_mul(STRETCH)?;
        let end = if let Limit::Cases(count) = *limit { count } else { u64::MAX };
        (start < end).then(|| start..end.min(start.saturating_add(STRETCH)))
    }

    fn is_over(&self) -> bool {
        let late = matches!(self.campaign.limit, Limit::Time(time) if self.began.elapsed() >= time);
        late || interrupt::requested() || self.abandoned.load(Relaxed)
    }

    fn job(&self, tester: Result<Tester>) -> Result<()> {
        let outcome = tester.and_then(|mut tester| {
            while !self.is_over()
                && let Some(numbers) = self.stretch(self.taken.fetch_add(1, Relaxed))
            {
                let mut tally = Tally::default();
                let outcome = self.test_stretch(&mut tester, numbers, &mut tally);
                self.ledger.add(&tally);
                outcome?;
            }
            Ok(())
        });
        self.abandoned.fetch_or(outcome.is_err(), Relaxed);
        outcome
    }

    fn test_stretch(
        &self,
        tester: &mut Tester,
        numbers: Range<u64>,
        tally: &mut Tally,
    ) -> Result<()> {
        let Campaign { profile, seed, .. } = *self.campaign;
        let index = numbers.start / STRETCH;
        let mut stretch = profile.stretch(seed, index);
        Arc::make_mut(&mut stretch.setup).settings = self.probe.settings_for(seed, index);
        let mut cases = Vec::new();
        for (number, case) in numbers.zip(stretch.cases()) {
            match case {
                Ok(case) => cases.push((number, self.probe.admits(&case, number), case)),
                Err(error) => {
                    tally.counts += Counts { generated: 1, disputed: 1, ..Counts::default() };
                    self.ledger.note(&format!("case {number}: {error:#}"));
                }
            }
        }
        let admitted: Vec<_> = cases.iter().filter(|(_, sent, _)| *sent).map(|(.., c)| c).collect();
        let mut verdicts = tester.oracle.judge_all(&admitted).into_iter();
        for (number, sent, case) in cases.into_iter().take_while(|_| !self.is_over()) {
            let fate = match sent.then(|| verdicts.next()).flatten() {
                Some(verdict) => tester.test_against(&case, verdict)?,
                None => Fate::LeftOut,
            };
            // Ctrl-C may have ended the target too.
            if interrupt::requested() {
                break;
            }
            tally.count(&case, &fate);
            self.ledger.follow_up(tester, number, case, fate)?;
        }
        Ok(())
    }
}
