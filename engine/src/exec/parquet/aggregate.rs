//! COUNT, MIN and MAX over a Parquet table: from the footers where they prove them, and from a
//! scan of the other row groups.

use std::collections::{BTreeMap, HashMap};

use arrow::array::new_null_array;
use itertools::Itertools;

use super::answer::{Answer, Question};
use super::proof::Known;
use super::report::{Report, Shortfalls};
use super::scan::{self, Scanning, Untested};
use super::{Input, columns_of};
use crate::error::Result;
use crate::exec::aggregate::Aggregation;
use crate::exec::scalar::Scalar;
use crate::exec::sieve::Sieves;
use crate::exec::stream::{Held, Rows, Stream, computed, through};
use crate::exec::{Node, Operator, Run, list};
use crate::functions::aggregate::{SUM, Statistic};
use crate::plan::{AggregateCall, Column, Expr, Names, Selection, Tree};
use crate::storage::parquet::{RowGroupId, Trust};
use crate::types::Value;
use crate::types::arrays::Batch;

/// Without `keys` there is no GROUP BY, and one row even from none.
pub fn node(
    selection: &Selection,
    keys: Option<&[Column]>,
    calls: &[AggregateCall],
    trust: Trust,
) -> Node {
    let question = |call: &AggregateCall| {
        let mut question = Question::count(selection.conditions);
        question.function = call.function.statistic.expect("only such calls are marked");
        question.conditions.extend(call.filter.map(|filter| selection.source_of(filter)));
        if let Some(argument) = call.arguments.first() {
            question.argument = selection.source_of(*argument);
        }
        question
    };
    let (one_row, keys) = (keys.is_none(), keys.unwrap_or(&[]));
    let read = keys.iter().copied().chain(calls.iter().flat_map(AggregateCall::inputs)).unique();
    let operator = FooterAggregate {
        input: Input::new(selection),
        trust,
        sources: read.map(|column| (column, selection.source_of(column))).collect(),
        keys: keys.to_vec(),
        one_row,
        calls: calls.to_vec(),
        questions: calls.iter().map(question).collect(),
        matching: Question::count(selection.conditions),
        report: Report::default(),
    };
    Node::new(operator.columns(), operator)
}

struct FooterAggregate {
    input: Input,
    trust: Trust,
    /// The keys and then the calls' inputs, each in terms of the table's columns.
    sources: Vec<(Column, Expr)>,
    keys: Vec<Column>,
    one_row: bool,
    calls: Vec<AggregateCall>,
    /// One for each call.
    questions: Vec<Question>,
    /// How many rows pass the filter.
    matching: Question,
    report: Report,
}

/// What a footer says about a row group in which some row may pass the filter.
struct Decision {
    /// The keys of all its rows, unless it takes a scan to tell which groups it adds to.
    keys: Option<Vec<Value>>,
    answers: Vec<Answer>,
    untested: Untested,
    shortfalls: Shortfalls,
}

/// The results that the footers prove for each value of the keys, in order of first appearance.
#[derive(Default)]
struct Proved {
    rows: Vec<Vec<Value>>,
    by_keys: HashMap<Vec<Value>, usize>,
}

impl Operator for FooterAggregate {
    fn open<'a>(&'a self, run: &'a Run, _: &Sieves) -> Result<Rows<'a>> {
        let exprs = self.sources.iter().map(|(_, expr)| expr).chain(&self.input.conditions);
        let decided =
            self.input.survey(&columns_of(exprs), self.trust, |known| self.decide(known))?;
        let proved = self.add_up(decided.iter().filter_map(|(_, decision)| decision.as_ref()));
        let scans = self.plan_scans(decided, &proved);
        let types = self.columns().into_iter().map(|column| column.ty);
        let mut parts = vec![Batch::from_rows(types, &proved.rows)];
        parts.retain(|part| part.rows > 0);
        for (open, groups) in scans {
            parts.push(self.scan(&open, groups, run)?);
        }
        if parts.len() <= 1 {
            return computed(Batch::concat(parts, &self.columns())?, run);
        }
        let mut held = Held::default();
        parts.into_iter().try_for_each(|part| held.keep(part, run))?;
        computed(self.merging()?.run(&held, run)?, run)
    }

    fn tree(&self, names: &Names) -> Tree {
        let keys = list(&self.keys, |key| names.show_column(*key));
        let calls = list(&self.calls, |call| names.show_call(call));
        let computed = self.sources.iter().filter(|(own, expr)| expr.as_column() != Some(*own));
        let computed = computed.map(|(column, expr)| {
            format!(" with {} AS {}", names.show_expr(expr), names.show_column(*column))
        });
        let (name, filter) = (&self.input.name, self.input.show_filter(names));
        let label =
            format!("FooterAggregate {name} keys={keys} {calls}{}{filter}", computed.format(""));
        Tree { label, children: self.report.lines(&self.input, names) }
    }
}

impl FooterAggregate {
    fn columns(&self) -> Vec<Column> {
        self.keys.iter().copied().chain(self.calls.iter().map(|call| call.output)).collect()
    }

    fn decide(&self, known: &Known) -> Option<Decision> {
        let (untested, shortfalls) = scan::untested(&self.input.conditions, known)?;
        let keys = match self.matching.ask(known) {
            Answer::Proved(Value::Integer(0)) => return None,
            Answer::Within(_) | Answer::Open if !self.one_row => None,
            _ => {
                let keys = self.sources[..self.keys.len()].iter();
                keys.map(|(_, key)| known.facts(key)?.only_value(known.rows)).collect()
            }
        };
        let mut decision = Decision { keys, answers: Vec::new(), untested, shortfalls };
        for question in &self.questions {
            let answer = if decision.keys.is_some() { question.ask(known) } else { Answer::Open };
            if !matches!(answer, Answer::Proved(_)) {
                let (argument, function) = (question.argument.columns(), question.function);
                decision.shortfalls.extend(known.shortfalls(&argument, Some(function)));
            }
            decision.answers.push(answer);
        }
        Some(decision)
    }

    fn add_up<'d>(&self, decisions: impl Iterator<Item = &'d Decision>) -> Proved {
        let mut proved = Proved::default();
        let mut add = |keys: &Vec<Value>, answers: &[Answer]| {
            let at = *proved.by_keys.entry(keys.clone()).or_insert(proved.rows.len());
            if at == proved.rows.len() {
                let nothing = self.questions.iter().map(Question::nothing);
                proved.rows.push(keys.iter().cloned().chain(nothing).collect());
            }
            let totals = &mut proved.rows[at][keys.len()..];
            for (question, answer, total) in itertools::izip!(&self.questions, answers, totals) {
                if let Answer::Proved(value) = answer {
                    *total = question.merge(total.clone(), value.clone());
                }
            }
        };
        if self.one_row {
            add(&Vec::new(), &[]);
        }
        decisions.for_each(|one| one.keys.iter().for_each(|keys| add(keys, &one.answers)));
        proved
    }

    /// The row groups to scan, by the positions of the calls that they are scanned for.
    fn plan_scans(
        &self,
        decided: Vec<(RowGroupId, Option<Decision>)>,
        proved: &Proved,
    ) -> BTreeMap<Vec<usize>, Vec<(RowGroupId, Untested)>> {
        let mut scans = BTreeMap::<_, Vec<_>>::new();
        self.report.add(|tally| {
            for (group, decision) in decided {
                let Some(Decision { keys, answers, untested, shortfalls }) = decision else {
                    tally.skipped += 1;
                    continue;
                };
                let totals =
                    keys.as_ref().map(|keys| &proved.rows[proved.by_keys[keys]][keys.len()..]);
                let is_open = |&at: &usize| match (&answers[at], totals) {
                    (Answer::Proved(_), _) => false,
                    // Another row group is proved to reach at least as far as this one can.
                    (Answer::Within(limit), Some(totals)) => {
                        self.questions[at].merge(totals[at].clone(), limit.clone()) != totals[at]
                    }
                    _ => true,
                };
                let open = (0..answers.len()).filter(is_open).collect_vec();
                let all_beaten =
                    || answers.iter().all(|answer| matches!(answer, Answer::Within(_)));
                if keys.is_none() || !open.is_empty() {
                    tally.distrust(shortfalls);
                    scans.entry(open).or_default().push((group, untested));
                } else if !answers.is_empty() && all_beaten() {
                    tally.skipped += 1;
                } else {
                    tally.answered += 1;
                }
            }
        });
        scans
    }

    /// Aggregates those row groups for the `open` calls. The other calls' results are NULL.
    fn scan(
        &self,
        open: &[usize],
        groups: Vec<(RowGroupId, Untested)>,
        run: &Run,
    ) -> Result<Batch> {
        let calls = open.iter().map(|at| self.calls[*at].clone()).collect_vec();
        let is_read = |column: &Column| {
            self.keys.contains(column) || calls.iter().any(|call| call.inputs().contains(column))
        };
        let (layout, exprs): (Vec<Column>, Vec<&Expr>) =
            self.sources.iter().filter(|(own, _)| is_read(own)).map(|(own, e)| (*own, e)).unzip();
        let (_, scanned) = self.input.among(&columns_of(exprs.iter().copied()));
        let scalars = Scalar::compile_all(exprs, &scanned)?;
        let rows = Scanning::new(&self.input, groups, &[], &scanned, &self.report)?;
        let size = rows.size();
        let rows =
            through(Box::new(rows), size, |batch: Batch| Scalar::evaluate_all(&scalars, &batch));
        let mut result = Aggregation::new(&self.keys, &calls, &layout)?.run(&*rows, run)?;
        for (at, call) in self.calls.iter().enumerate().filter(|(at, _)| !open.contains(at)) {
            let nulls = new_null_array(&call.output.ty.arrow(), result.rows);
            result.arrays.insert(self.keys.len() + at, nulls);
        }
        Ok(result)
    }

    /// Combines the results for parts of the table.
    fn merging(&self) -> Result<Aggregation> {
        let merge = |&AggregateCall { function, output, .. }| {
            let counts = function.statistic == Some(Statistic::Count);
            AggregateCall::new(if counts { &SUM } else { function }, output, output)
        };
        Aggregation::new(&self.keys, &self.calls.iter().map(merge).collect_vec(), &self.columns())
    }
}
