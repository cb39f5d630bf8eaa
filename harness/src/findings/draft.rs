//! Describes a shrunk case for a maintainer, as an entry of the summary.

use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;

use crate::check::compare::{self, Rows};
use crate::check::target::as_sent;
use crate::check::tester::Failing;
use crate::check::{Basis, Side, Standing, is_vote};
use crate::engines::EngineSpec;
use crate::model::case::{DATABASE_FILE, Setup, Storage};
use crate::summary::{ClientScript, Finding, Kind, Summary, Switches};
use crate::triage::{Inquiry, Triaged};

/// These begin the comments in which a finding's file states its cause, and that its own records
/// judge it.
pub(super) const CAUSE_PREFIX: &str = "Cause, for --known: ";
pub(super) const CHECK_PREFIX: &str = "Check: it compares ";

/// A finding whose file has no name yet.
pub(crate) struct Draft {
    pub finding: Finding,
    failing: Rc<Failing>,
    /// What the engine was asked.
    side: Side,
    /// What the failure needs of the engine's standard mode.
    needed_settings: Vec<String>,
    spec: EngineSpec,
}

impl Draft {
    pub fn new(inquiry: &mut Inquiry, triaged: Triaged, rank: (u64, u64)) -> Result<Self> {
        let Triaged { failing, cause, mutant } = triaged;
        let Failing { case, expected, reply } = &*failing;
        let side = expected.asked.clone().unwrap_or_else(|| Side::of(case));
        let print = |rows: &Rows| {
            let rows = match expected.ordered {
                true => rows.iter().map(Vec::as_slice).collect(),
                false => compare::sorted(rows),
            };
            rows.into_iter().map(|row| expected.printed(row)).collect()
        };
        let can_ask = failing.kind() != Kind::Hang && !inquiry.tester.must_stop();
        let blamed = inquiry.blame(&failing);
        let switches = match cause.needs() {
            _ if can_ask => inquiry.switches_of(&failing)?,
            Some(needs) => needs.switches.clone(),
            None => Switches::None,
        };
        let mutant = match mutant {
            None if can_ask => inquiry.mutants.explaining(&mut inquiry.tester, &failing)?,
            mutant => mutant,
        };
        let spec = inquiry.tester.target.spec().clone();
        let how = inquiry.tester.target.how_to_switch_off(switches.cure());
        let mut remarks = remarks(&failing, &spec);
        remarks.extend(mutant.map(|m| format!("It behaves as if {} ({}).", m.symptom, m.engine())));
        remarks.extend(
            blamed.map(|rule| format!("The rule {rule} is the first to change the answer.")),
        );
        let other = inquiry.tester.other.as_ref().map(|other| other.title());
        remarks.extend(other.zip(expected.other_build).and_then(
            |(other, standing)| match standing {
                _ if matches!(expected.basis, Basis::Build(_)) => None,
                Standing::Right => Some(format!("It is new: {other} passes it.")),
                _ => Some(format!("It is new: {other} refuses it.")),
            },
        ));
        let voters = ["reference"].into_iter().chain(expected.seconded.then_some("sqlite"));
        let finding = Finding {
            id: case.id(&serde_json::to_string(&cause)?),
            kind: failing.kind(),
            query: as_sent(&spec, &side.setup, &side.query).into_owned(),
            expected: (expected.rows.as_ref().map(print))
                .or(matches!(expected.basis, Basis::None).then(Vec::new)),
            got: reply.as_ref().ok().map(|answer| print(&answer.rows)),
            message: reply.as_ref().err().map(|failure| failure.message.clone()),
            diagnosis: (!remarks.is_empty()).then(|| remarks.join(" ")),
            ordered: expected.ordered,
            plan: if can_ask { inquiry.tester.target.explain(&side) } else { None },
            fails_unoptimized: if can_ask { inquiry.fails_unoptimized(&failing)? } else { None },
            rule: switches.rule(),
            rule_evidence: switches.evidence(&how).filter(|_| blamed.is_none()),
            voters: voters
                .filter(|_| matches!(expected.basis, Basis::Vote))
                .map(String::from)
                .collect(),
            settings: side.setup.settings.clone(),
            standard_mode: spec.standard_mode().to_vec(),
            cause,
            rank,
            ..Finding::default()
        };
        let needed_settings = match can_ask {
            true => inquiry.needed_settings(&failing)?,
            false => finding.standard_mode.clone(),
        };
        Ok(Self { finding, failing, side, needed_settings, spec })
    }

    pub fn setup(&self) -> Arc<Setup> {
        self.side.setup.clone()
    }

    /// Completes the finding as the file `STEM.slt`, whose text it returns.
    pub fn file_as(&mut self, stem: &str, run: &Summary) -> Result<String> {
        let Self { finding, failing, side, needed_settings, spec } = self;
        let setup = &side.setup;
        finding.file = format!("{stem}.slt");
        finding.folder = setup.has_files().then(|| stem.to_owned());
        let statements = setup.script(Storage::Folder(stem)).into_iter().map(|(sql, _)| sql);
        let sent = statements
            .chain(side.before.clone())
            .map(|sql| as_sent(spec, setup, &sql).replace(DATABASE_FILE, &format!("'{stem}.db'")));
        finding.setup = spec.init().iter().chain(&setup.settings).cloned().chain(sent).collect();
        let own = &finding.setup[finding.standard_mode.len()..];
        let script = [&needed_settings[..], own, std::slice::from_ref(&finding.query)].concat();
        finding.client = (spec.client_script(&script))
            .map(|(name, statements)| ClientScript { name: name.to_owned(), statements });

        let mut comment = header(finding, failing, spec, run)?;
        if setup.has_files() && setup.tables.iter().all(|it| it.unlisted_rows() == 0) {
            finding.rows_in_files = setup.sql(Storage::Memory);
            let rows = finding.rows_in_files.join(";\n");
            comment += &format!("\n\nThe Parquet files hold these rows:\n{rows};");
        }
        comment.extend(finding.plan.iter().map(|plan| format!("\n\nThe engine's plan:\n{plan}")));
        Ok(super::file::write(&comment, failing, spec, stem))
    }
}

/// What a reader has to know of the expected answer.
fn remarks(Failing { expected, reply, .. }: &Failing, spec: &EngineSpec) -> Vec<String> {
    let mut remarks = Vec::from_iter(match &expected.basis {
        Basis::Vote => None,
        Basis::None => Some("The right answer is not known.".to_owned()),
        Basis::Build(other) => Some(format!("\"Expected\" is the answer of {other}.")),
        Basis::Promise(other) => {
            Some(format!("\"Expected\" is the answer of {other}, whose behaviour it promises."))
        }
        Basis::Law(Side { setup, before, query, .. }) => {
            let other =
                before.iter().chain([query]).map(|sql| as_sent(spec, setup, sql)).join("; ");
            Some(format!(
                "This shows a contradiction, and not which side is right. It compares {}: \
                 \"Expected\" is the engine's own answer to {other}",
                expected.check.name()
            ))
        }
    });
    if let Some((before, now)) = reply.as_ref().ok().and_then(|answer| expected.retyped(answer)) {
        remarks.push(format!("A column's type was {before}, and is now {now}."));
    }
    if expected.is_count && expected.rows.is_some() && reply.is_ok() {
        remarks.push("It changes other rows than it should, or miscounts them.".to_owned());
    }
    if expected.follows_a_violation {
        remarks
            .push("The last statement before the query fails, and must change nothing.".to_owned());
    }
    remarks
}

fn header(
    finding: &Finding,
    failing: &Failing,
    spec: &EngineSpec,
    run: &Summary,
) -> Result<String> {
    let Summary { engine, version, recount, profile, seed, .. } = run;
    let arguments = spec.arguments();
    let command = |words: &[&str], flags: &[&[String]]| {
        let flags = flags.iter().copied().flatten().map(String::as_str);
        shlex::try_join(words.iter().copied().chain(flags))
    };
    let mut lines =
        vec![format!("{engine} {version}: {}, found by recount {recount}.", finding.kind)];
    lines.extend(finding.verdict());
    lines.extend(finding.known_as.iter().map(|file| format!("It is the known bug of {file}.")));
    let preset = Some(spec.preset()).filter(|settings| !settings.is_empty());
    lines.extend(preset.map(|settings| format!("The engine was set to {}.", settings.join(", "))));
    let number = finding.rank.1;
    if spec.is_linked() {
        let focus = run.focus.iter().map(|word| format!(", focus {word}")).collect::<String>();
        lines
            .push(format!("\nShrunk from case {number} of profile {profile}{focus}, seed {seed}."));
    } else {
        // The file has the statements of `--init` itself.
        let (init, flags): (Vec<_>, Vec<_>) =
            arguments.chunks(2).partition(|flag| flag[0] == "--init");
        lines.push(format!("\nReplay: {}", command(&["recount", "run", &finding.file], &flags)?));
        let against = run.against.iter().map(|other| &other.arguments[..]).collect();
        let focus: Vec<_> =
            run.focus.iter().map(|word| ["--focus".to_owned(), word.clone()]).collect();
        let focus = focus.iter().map(|flag| &flag[..]).collect();
        let fuzz = command(&["recount", "fuzz"], &[flags, init, against, focus].concat())?;
        let again =
            format!("Find again: {fuzz} --profile {profile} --seed {seed} --cases {}", number + 1);
        lines.extend((!["script", "from"].contains(&profile.as_str())).then_some(again));
    }
    let expected = &failing.expected;
    if !is_vote(&expected.check) {
        lines.push(format!("{CHECK_PREFIX}{}.", expected.check.name()));
    }
    lines.push(format!("{CAUSE_PREFIX}{}", serde_json::to_string(&finding.cause)?));
    Ok(lines.join("\n"))
}
