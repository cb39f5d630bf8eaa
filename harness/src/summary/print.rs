//! A summary and its findings as text.

use std::fmt;

use itertools::Itertools;

use super::{Cause, Counts, Finding, Needs, Summary};

const MOST_ROWS_SHOWN: usize = 12;
const MOST_REFUSALS_SHOWN: usize = 5;

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // What is new comes last, where a log is read.
        for finding in self.findings.iter().sorted_by_key(|finding| !finding.known) {
            write!(f, "{finding}")?;
        }
        for file in self.fixed_files() {
            writeln!(f, "{file}: known, and now passes")?;
        }
        let Self { engine, version, profile, seed, counts, seconds, .. } = self;
        write!(f, "{engine} {version}")?;
        self.against
            .iter()
            .try_for_each(|it| write!(f, " against {} {}", it.engine, it.version))?;
        write!(f, ", profile {profile}, seed {seed}")?;
        if !self.goals.is_empty() {
            write!(f, ", cases with {}", self.goals.join(" or "))?;
        }
        if self.shard.count > 1 {
            write!(f, ", shard {}", self.shard)?;
        }
        let cut_short = if self.interrupted { ", interrupted" } else { "" };
        writeln!(f, ": {} cases in {seconds:.1} s{cut_short}", counts.generated)?;
        write!(f, "{counts}")?;
        for (index, refusal) in
            self.refusals.commonest_first().take(MOST_REFUSALS_SHOWN).enumerate()
        {
            if index == 0 {
                writeln!(f, "The commonest refusals:")?;
            }
            let message = refusal.message.split_whitespace().join(" ");
            writeln!(f, "{:>9} {}", refusal.count, console::truncate_str(&message, 160, "…"))?;
        }
        self.catalog.iter().try_for_each(|catalog| writeln!(f, "{catalog}"))?;
        self.time_spent.iter().try_for_each(|time| writeln!(f, "{time}"))?;
        if self.compared_almost_nothing() {
            writeln!(
                f,
                "Almost nothing could be compared, so this run shows nothing to be right."
            )?;
        }
        if !self.queries.is_empty() {
            let verdicts = self.queries.iter().map(|query| query.verdict).sorted();
            let counts = verdicts
                .dedup_with_count()
                .map(|(count, word)| format!("{count} {}", word.to_string().to_lowercase()));
            writeln!(f, "Verdicts: {}.", counts.format(", "))?;
        }
        let new = self.new_findings().count();
        match (new, self.findings.len() - new) {
            (0, 0) => write!(f, "No findings."),
            (1, 0) => write!(f, "1 new finding."),
            (_, 0) => write!(f, "{new} new findings."),
            (_, known) => write!(f, "Findings: {new} new, {known} known."),
        }
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let percent = |part: u64| (100 * u128::from(part)) / u128::from(self.cases.max(1));
        writeln!(
            f,
            "{:>9} compared: {}% correlated, {}% with no rows due, {}% with SQLite's vote",
            self.cases,
            percent(self.correlated),
            percent(self.empty),
            percent(self.sqlite_votes),
        )?;
        let others = [
            (self.old, "of those are old failures, which both builds have"),
            (self.fixed, "of those are fixed: only the other build fails them"),
            (self.errors, "met with a crash, a hang or an internal error"),
            (self.unsupported, "refused by the engine"),
            (
                self.skipped,
                "left out: the engine lacks a feature, or the oracle would take too long",
            ),
            (self.ambiguous, "ambiguous: SQL allows more than one answer"),
            (self.disputed, "disputed: recount's oracles disagree, see disputed/"),
            (self.unconfirmed, "failed or timed out, without confirmation"),
            (
                self.unexamined,
                "of the failures looked like repeats, and were not examined in the time",
            ),
            (self.failed_starts, "of the engine's starts failed, and the run went on"),
        ];
        let mut others = others.into_iter().filter(|(count, _)| *count > 0);
        others.try_for_each(|(count, fate)| writeln!(f, "{count:>9} {fate}"))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status = if self.known { "known " } else { "" };
        let Self { file, kind, first_case, duplicates, .. } = self;
        write!(f, "{file}: {status}{kind} (case {first_case} and {duplicates} more)")?;
        self.known_as.iter().try_for_each(|known| write!(f, ", as in {known}"))?;
        writeln!(f)?;
        if self.known {
            return Ok(());
        }
        writeln!(f, "  Query:    {};", self.query)?;
        let mut verdict = self.verdict().into_iter();
        verdict.by_ref().take(2).try_for_each(|line| writeln!(f, "  {line}"))?;
        for (at, statement) in self.setup.iter().skip(self.standard_mode.len()).enumerate() {
            writeln!(f, "  {:9} {statement};", if at == 0 { "After:" } else { "" })?;
        }
        verdict.try_for_each(|line| writeln!(f, "  {line}"))?;
        writeln!(f)
    }
}

impl Finding {
    /// What was due, what came, and what is known of the reason.
    pub fn verdict(&self) -> Vec<String> {
        // Long answers are shown from where they part.
        let pairs = self.expected.iter().flatten().zip(self.got.iter().flatten());
        let alike = pairs.take_while(|(expected, got)| expected == got).count();
        let rows = |all: &[Vec<String>]| match alike {
            ..MOST_ROWS_SHOWN => rows(all),
            _ => format!("after {alike} rows that are right, {}", rows(&all[alike..])),
        };
        let expected = self.expected.as_deref().map_or("an error".to_owned(), rows);
        let got = self.got.as_deref().map(rows).or(self.message.clone()).unwrap_or_default();
        let is_retyped = self.got.is_some() && self.got == self.expected;
        let got = if is_retyped { "the same, in another type".to_owned() } else { got };
        let mut lines = vec![format!("Expected: {expected}"), format!("Got:      {got}")];
        lines.extend(self.reasons());
        lines
    }

    /// What the experiments showed.
    pub fn reasons(&self) -> Vec<String> {
        let mut lines = Vec::from_iter(self.diagnosis.clone());
        lines.extend(self.rule_evidence.iter().flat_map(|text| text.lines()).map(String::from));
        lines.extend(self.cause.needs().and_then(Needs::describe));
        if let Cause::Unfinished(_) = self.cause {
            lines.push("The run ended before it was shrunk in full.".to_owned());
        }
        if !self.settings.is_empty() {
            lines.push(format!("It takes a setting: {}", self.settings.join("; ")));
        }
        lines.extend(self.fails_unoptimized.map(|fails| match fails {
            true => "It also fails with the optimizer off.".to_owned(),
            false => "It does not fail with the optimizer off.".to_owned(),
        }));
        lines.extend(self.left_of_the_users.clone());
        lines
    }

    /// Who gave the expected answer.
    pub fn vote(&self) -> Option<String> {
        Some(match self.voters.len() {
            0 => return None,
            1 => "The expected answer is that of recount's reference interpreter. SQLite had no vote.",
            _ => "SQLite and recount's reference interpreter both give the expected answer.",
        }.to_owned())
    }
}

fn rows(rows: &[Vec<String>]) -> String {
    let shown =
        rows.iter().take(MOST_ROWS_SHOWN).map(|row| format!("({})", row.join(", "))).join(" ");
    match rows.len() {
        0 => "no rows".to_owned(),
        count if count > MOST_ROWS_SHOWN => format!("{shown} … ({count} rows)"),
        _ => shown,
    }
}
