//! What the adapters of servers have in common.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::threaded::Threaded;
use crate::engines::confinement::{AllowList, Schemas};
use crate::engines::description::Preset;
use crate::engines::{Engine, EngineSpec, Failure};
use crate::support::interrupt;

/// How long past its own time limit a server may stay silent.
pub const GRACE: Duration = Duration::from_secs(5);
pub const CONNECT_TIME: Duration = Duration::from_secs(10);
/// How long a server that was up may take to come back after a crash.
const RECOVERY_TIME: Duration = Duration::from_secs(30);

/// Has `open` connect on a thread of its own. It also gives the way to stop a running statement.
pub fn launch<E: Engine + 'static, C: Fn() + Send + 'static>(
    spec: &EngineSpec,
    open: impl Fn(Preset, Duration) -> Result<(E, C)> + Send + Sync + 'static,
) -> Result<Box<dyn Engine>> {
    let (preset, time_limit) = (spec.description().preset, spec.time_limit());
    let (opened, cancellers) = mpsc::channel();
    let open = move || {
        let (engine, cancel) = open(preset, time_limit)?;
        _ = opened.send(cancel);
        Ok(Box::new(engine) as _)
    };
    let engine = Threaded::start(Arc::new(open), time_limit + GRACE)?;
    Ok(Box::new(engine.cancelled_by(cancellers.recv()?)))
}

/// A name for one connection's own schema or database.
pub fn private_name() -> String {
    format!("recount_{:016x}", RandomState::new().hash_one(std::process::id()))
}

/// A password for a scratch account, of the kind that any server's policy accepts.
pub fn new_password() -> String {
    let random = || RandomState::new().hash_one(0);
    format!("Aa1-{:016x}{:016x}", random(), random())
}

/// Keeps a script to its own schemas, on a server that has others.
pub struct Fence {
    pub schemas: Schemas,
    /// `None` if the account can reach no others.
    pub allow_list: Option<AllowList>,
}

impl Fence {
    /// The statement as it may be sent.
    pub fn admit(&mut self, sql: &str) -> Result<String, Failure> {
        let sql = self.schemas.made_private(sql);
        self.allow_list.iter().try_for_each(|list| list.admit(&sql))?;
        Ok(sql)
    }

    pub fn reworded(&self, failure: Failure) -> Failure {
        Failure { message: self.schemas.as_named(&failure.message), ..failure }
    }
}

/// Whether a server took the last connection, and so is worth waiting for.
#[derive(Clone, Default)]
pub struct WasUp(Arc<AtomicBool>);

impl WasUp {
    pub fn connect<T, E>(&self, attempt: impl Fn() -> Result<T, E>) -> Result<T, E> {
        let (started, was_up) = (Instant::now(), self.0.load(Ordering::Relaxed));
        loop {
            let outcome = attempt();
            let patient = was_up && started.elapsed() < RECOVERY_TIME && !interrupt::requested();
            if outcome.is_ok() || !patient {
                self.0.store(outcome.is_ok(), Ordering::Relaxed);
                return outcome;
            }
            std::thread::sleep(Duration::from_millis(200));
        }
    }
}
