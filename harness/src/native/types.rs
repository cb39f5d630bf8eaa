//! The types that get stand-ins: those of the dialect's file, and any others that the engine lists.

use std::sync::{Arc, OnceLock};

use anyhow::Result;
use itertools::Itertools;

use super::facts::{Facts, OwnType};
use super::stand_ins::Ladder;
use crate::check::target::Target;

/// A type without values of its own gets those of these that it takes.
#[rustfmt::skip]
const ANY_VALUES: [&str; 22] = [
    "'0'", "'1'", "'2'", "'-1'", "'1.5'", "'127'", "'255'", "'32767'", "'-32768'", "'65535'",
    "'4294967295'", "''", "'a'", "'1970-01-02'", "'2020-02-29'", "'2020-02-29 12:30:00'",
    "'2020-02-29 12:30:00.001'", "'2038-01-19 03:14:08'", "'00:00:00'", "'12:30:00.000000001'",
    "'192.0.2.1'", "'203.0.113.0'",
];

pub(super) struct KnownType {
    pub own: &'static OwnType,
    /// Once the engine has confirmed it.
    pub ladder: OnceLock<Ladder>,
}

pub(super) fn read(facts: &'static Facts, target: &mut Target) -> Result<Vec<KnownType>> {
    let reply = facts.listed_types.map(|sql| target.run_on(&Arc::default(), sql)).transpose()?;
    let names = reply.and_then(Result::ok).unwrap_or_default().rows.concat();
    let is_new = |name: &String| !facts.types.iter().any(|ty| ty.name().eq_ignore_ascii_case(name));
    let listed = names.iter().map(ToString::to_string).filter(is_new).sorted().dedup();
    let listed = listed.map(|name| OwnType::with_values(name.leak(), &ANY_VALUES));
    let all = facts.types.iter().chain(&*listed.collect_vec().leak());
    Ok(all.map(|own| KnownType { own, ladder: OnceLock::new() }).collect())
}
