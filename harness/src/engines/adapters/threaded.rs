//! Runs an engine on a thread of its own, so that its panics and hangs are survived.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::engines::{Answer, Engine, Failure};
use crate::support::interrupt;

/// Makes a connection to an empty database.
pub type Factory = Arc<dyn Fn() -> Result<Box<dyn Engine>> + Send + Sync>;

type Job = Box<dyn FnOnce(&mut dyn Engine) + Send>;

/// As much as a main thread usually has, which is what an engine is tested with.
const STACK_SIZE: usize = 8 << 20;
/// How often a wait looks for Ctrl-C.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

pub struct Threaded {
    jobs: Option<Sender<Job>>,
    /// Disconnects once the thread has dropped its engine.
    alive: Receiver<Result<Option<String>>>,
    version: Option<String>,
    time_limit: Duration,
    cancel: Option<Box<dyn Fn()>>,
}

impl Threaded {
    pub fn start(factory: Factory, time_limit: Duration) -> Result<Self> {
        let (jobs, queue) = mpsc::channel::<Job>();
        let (started, alive) = mpsc::channel();
        let serve = move || match factory() {
            Ok(mut engine) => {
                _ = started.send(Ok(engine.version()));
                queue.into_iter().for_each(|job| job(&mut *engine));
            }
            Err(error) => _ = started.send(Err(error)),
        };
        let builder = thread::Builder::new().name("engine".into());
        builder.stack_size(STACK_SIZE).spawn(serve)?;
        let version = alive.recv().context("it panicked while connecting")??;
        Ok(Self { jobs: Some(jobs), alive, version, time_limit, cancel: None })
    }

    /// Sets the way to stop a running statement on Ctrl-C.
    pub fn cancelled_by(mut self, cancel: impl Fn() + 'static) -> Self {
        self.cancel = Some(Box::new(cancel));
        self
    }

    fn call<T: Send + 'static>(
        &mut self,
        job: impl FnOnce(&mut dyn Engine) -> T + Send + 'static,
    ) -> Result<T, Failure> {
        let (reply, outcome) = mpsc::sync_channel(1);
        if let Some(jobs) = &self.jobs {
            _ = jobs.send(Box::new(move |engine| {
                let outcome = catch_unwind(AssertUnwindSafe(|| job(engine)));
                _ = reply.send(outcome.map_err(|panic| Failure::from_panic(&*panic)));
            }));
        } else {
            drop(reply);
        }
        match self.wait_for(&outcome) {
            Ok(outcome) => outcome,
            Err(RecvTimeoutError::Disconnected) => Err(Failure::crash("its thread is gone")),
            Err(RecvTimeoutError::Timeout) => {
                // A thread cannot be killed, so this one is left to itself.
                self.jobs = None;
                Err(Failure::hang(self.time_limit))
            }
        }
    }

    fn wait_for<T>(&mut self, outcome: &Receiver<T>) -> Result<T, RecvTimeoutError> {
        let started = Instant::now();
        loop {
            match outcome.recv_timeout(POLL_INTERVAL.min(self.time_limit)) {
                Err(RecvTimeoutError::Timeout) if started.elapsed() < self.time_limit => {}
                done => return done,
            }
            if let Some(cancel) = self.cancel.take_if(|_| interrupt::requested()) {
                cancel();
            }
        }
    }
}

impl Engine for Threaded {
    fn run(&mut self, sql: &str) -> Result<Answer, Failure> {
        let sql = sql.to_owned();
        self.call(move |engine| engine.run(&sql))?
    }

    fn run_with(&mut self, sql: &str, parameters: &[i64]) -> Result<Answer, Failure> {
        let (sql, parameters) = (sql.to_owned(), parameters.to_vec());
        self.call(move |engine| engine.run_with(&sql, &parameters))?
    }

    fn reset(&mut self) -> bool {
        self.call(|engine| engine.reset()).unwrap_or(false)
    }

    fn confine(&mut self) -> Result<(), Failure> {
        self.call(|engine| engine.confine())?
    }

    fn set_base_dir(&mut self, dir: &Path) {
        let dir = dir.to_owned();
        // Jobs run in order, so there is no need to wait, and no time limit to overrun.
        if let Some(jobs) = &self.jobs {
            _ = jobs.send(Box::new(move |engine| engine.set_base_dir(&dir)));
        }
    }

    fn switches(&mut self) -> Vec<String> {
        self.call(|engine| engine.switches()).unwrap_or_default()
    }

    fn switch_off(&mut self, names: &[String]) -> Result<(), Failure> {
        let names = names.to_vec();
        self.call(move |engine| engine.switch_off(&names))?
    }

    fn version(&self) -> Option<String> {
        self.version.clone()
    }
}

impl Drop for Threaded {
    /// Lets the engine clean up after itself before the process can end.
    fn drop(&mut self) {
        if self.jobs.take().is_some() {
            _ = self.alive.recv_timeout(self.time_limit);
        }
    }
}
