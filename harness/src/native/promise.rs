//! An engine that promises the behaviour of another has to give that one's answers.

use std::sync::Arc;

use anyhow::Result;

use super::facts::Facts;
use crate::check::oracle::Verdict;
use crate::check::target::Target;
use crate::check::tester::Tester;
use crate::check::{Basis, Check, Side, vote};
use crate::engines::{EngineOptions, EngineSpec};
use crate::laws::hazards;
use crate::model::case::Case;

/// The check for a query in the engine's own SQL, if its description makes such a promise.
pub(crate) fn promised(spec: &EngineSpec) -> Option<Arc<dyn Check>> {
    Some(Arc::new(Promise(spec.dialect().promises?)))
}

/// It holds the `--engine` argument of the other.
pub(super) struct Promise(pub &'static str);

impl Check for Promise {
    fn name(&self) -> String {
        format!("the engine's answer with that of {}", self.0)
    }

    fn pose(&self, tester: &mut Tester, case: &Case) -> Result<Verdict> {
        let is_opaque = Facts::named(self.0).is_some_and(|it| it.exposes_opaque(case.query()));
        if case.is_change() || is_opaque {
            return Ok(Verdict::Inapplicable);
        }
        if let Some(reason) = hazards::why_open(&mut tester.oracle, case, false) {
            return Ok(Verdict::Open(reason));
        }
        let other = match &mut tester.promised {
            Some(other) => other,
            None => {
                let spec = EngineSpec::parse(self.0, EngineOptions::default())?.confined(&[]);
                tester.promised.insert(Target::connect(&spec)?)
            }
        };
        let reply = other.run_side(&Side::of(&case.without_settings()))?;
        Ok(Verdict::witnessed(reply, Basis::Promise(other.title()), Side::of(case)))
    }

    fn simpler(&self) -> Vec<Arc<dyn Check>> {
        vec![vote()]
    }
}
