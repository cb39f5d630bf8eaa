//! Cases from a user's `.sql` script or `.slt` file.

mod builder;
mod steps;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use recount_engine::internals;

use crate::model::case::Case;
use crate::support::files;
pub(crate) use builder::Builder;
use steps::{Role, Step};

pub(crate) struct Script {
    steps: Vec<Step>,
    /// From where a relative Parquet `LOCATION` is taken.
    folder: PathBuf,
}

impl Script {
    /// `labels` decide `skipif` and `onlyif`.
    pub fn read(path: &Path, labels: &[String]) -> Result<Self> {
        let steps = steps::read(path, labels)?;
        ensure!(
            steps.iter().any(|step| matches!(step.role, Role::Query | Role::Change)),
            "{} has no query",
            path.display()
        );
        Ok(Self { steps, folder: std::path::absolute(files::folder_of(path))? })
    }

    /// Fails on the first statement that cannot be parsed.
    pub fn check(&self) -> Result<()> {
        self.for_each_step(|step| match step.role {
            Role::Setting => Ok(()),
            _ => internals::parse(&step.sql).map(drop).with_context(|| step.place.clone()),
        })
    }

    /// Calls `visit` with each query's place and case: the query, and those of the statements
    /// before it that can bear on it.
    pub fn for_each_case(&self, mut visit: impl FnMut(&str, Case) -> Result<()>) -> Result<()> {
        let mut builder = Builder::for_steps(self.steps.len());
        self.for_each_step(|Step { sql, place, role }| match role {
            Role::Query => visit(place, builder.case(sql).with_context(|| place.clone())?),
            Role::Change => {
                visit(place, builder.case(sql).with_context(|| place.clone())?)?;
                builder.add(sql, &self.folder).with_context(|| place.clone())
            }
            Role::Statement => builder.add(sql, &self.folder).with_context(|| place.clone()),
            Role::Setting => {
                builder.add_setting(sql);
                Ok(())
            }
        })
    }

    fn for_each_step(&self, visit: impl FnMut(&Step) -> Result<()>) -> Result<()> {
        let longest = self.steps.iter().map(|step| step.sql.as_str()).max_by_key(|sql| sql.len());
        internals::with_stack_for(longest.unwrap_or_default(), || {
            self.steps.iter().try_for_each(visit)
        })
    }
}
