//! Generated cases, with the oracle's answers, as `.slt` files for any engine and runner.

use std::path::Path;

use anyhow::Result;
use enumset::{EnumSet, enum_set};
use recount_engine::internals::Analyzed;
use recount_engine::internals::plan::Demand;

use super::Folder;
use crate::engines::Dialect;
use crate::generate::Profile;
use crate::judge::oracle::{Expected, Latitude, Oracle};
use crate::model::case::{Case, Storage};
use crate::model::features::Feature;
use crate::shrink::{prints_alike, with_plain_results};
use crate::slt::Writer;

/// Valid here, but not in PostgreSQL.
const UNPORTABLE: EnumSet<Feature> = enum_set!(Feature::First | Feature::LooseFullJoin);

/// Writes `count` cases, in one file for each database, and returns how many files that took.
/// It passes over the cases whose answer depends on the engine.
pub(crate) fn write(profile: Profile, seed: u64, count: u64, out: &Path) -> Result<u64> {
    let mut oracle = Oracle::new(Latitude::beyond(Dialect::COMMON))?;
    let mut folder = Folder::beside_summary(out)?;
    let (mut left, mut files) = (usize::try_from(count)?, 0);
    for index in 0.. {
        if left == 0 {
            break;
        }
        let stretch = profile.stretch(seed, index);
        let setup = stretch.setup.clone();
        let cases: Vec<Case> = stretch.cases().collect::<Result<_>>()?;
        let portable = cases.into_iter().filter_map(|case| portable(&mut oracle, case));
        let answered: Vec<_> = portable.take(left).collect();
        if answered.is_empty() {
            continue;
        }
        (left, files) = (left - answered.len(), files + 1);
        folder.add(&format!("{profile}-{seed}-{index:04}"), &setup, |stem| {
            let mut file = Writer::new();
            let version = env!("CARGO_PKG_VERSION");
            file.comment(&format!(
                "By recount {version}: recount generate --profile {profile} --seed {seed}"
            ));
            file.comment(
                "The answers are the reference interpreter's, and SQLite's unless it is skipped.",
            );
            file.blank_line();
            let beyond_sqlite = answered.iter().all(|(_, expected)| !expected.seconded);
            let around = |file: &mut Writer, sql: &String| {
                if beyond_sqlite {
                    file.skip_if("sqlite");
                }
                file.statement(sql);
            };
            setup.sql(Storage::Folder(stem)).iter().for_each(|sql| around(&mut file, sql));
            for (case, expected) in &answered {
                if !expected.seconded {
                    file.skip_if("sqlite");
                }
                expected.write(case, &mut file);
            }
            setup.teardown().iter().for_each(|sql| around(&mut file, sql));
            Ok(file.finish())
        })?;
    }
    Ok(files)
}

fn portable(oracle: &mut Oracle, case: Case) -> Option<(Case, Box<Expected>)> {
    let expected = oracle.decide(&case).filter(|_| case.features().all.is_disjoint(UNPORTABLE))?;
    let Analyzed { plan, columns, .. } = &expected.analyzed;
    if Demand::of(plan, columns).leaves_a_second_row_open(plan) {
        return None;
    }
    // A Parquet case is about the very values that it returns.
    if expected.types.iter().all(|&ty| prints_alike(ty)) || case.setup.has_files() {
        return Some((case, expected));
    }
    let plain = with_plain_results(&case, &expected.types)?;
    oracle.decide(&plain).map(|expected| (plain, expected))
}
