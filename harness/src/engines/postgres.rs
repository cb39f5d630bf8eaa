//! A server that speaks PostgreSQL's protocol. Each connection works in a schema of its own.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use enumset::enum_set;
use postgres::error::SqlState;
use postgres::types::Type;
use postgres::{Client, Config, NoTls, SimpleQueryMessage};
use recount_engine::Value;
use recount_engine::internals::Doubt;

use super::answer::{parse_boolean, parse_date, parse_number};
use super::threaded::Threaded;
use super::{Answer, Dialect, Engine, Failure, FailureKind, tables};
use crate::support::interrupt;

/// Other servers speak this protocol too, so nothing is assumed of their semantics but
/// PostgreSQL's order of NaN, which the probe checks.
pub(super) const DIALECT: Dialect = Dialect {
    differs: Dialect::unknown_but(enum_set!(Doubt::NaN)),
    parquet: false,
    explain: Some("EXPLAIN"),
    settings: &[
        "SET enable_hashjoin = off",
        "SET enable_nestloop = off",
        "SET enable_hashagg = off",
        "SET enable_seqscan = off",
    ],
    ..Dialect::UNKNOWN
};

/// How long a server that was up may take to come back after a crash.
const RECOVERY_TIME: Duration = Duration::from_secs(30);
/// How long past its own `statement_timeout` the server may stay silent.
const GRACE: Duration = Duration::from_secs(5);

pub(super) struct Server {
    config: Config,
    was_up: AtomicBool,
}

impl Server {
    pub(super) fn parse(url: &str) -> Result<Arc<Self>> {
        let mut config: Config = url.parse().context("the PostgreSQL URL is malformed")?;
        if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
            config.password(password);
        }
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(Duration::from_secs(10));
        }
        Ok(Arc::new(Self { config, was_up: AtomicBool::new(false) }))
    }

    pub(super) fn connect(self: &Arc<Self>, time_limit: Duration) -> Result<Threaded> {
        let server = self.clone();
        let (opened, tokens) = mpsc::channel();
        let open = move || {
            let engine = Postgres::open(server.clone(), time_limit)?;
            _ = opened.send(engine.client.cancel_token());
            Ok(Box::new(engine) as _)
        };
        let engine = Threaded::start(Arc::new(open), time_limit + GRACE)?;
        let token = tokens.recv()?;
        Ok(engine.cancelled_by(move || _ = token.cancel_query(NoTls)))
    }

    /// The schema is the session's default, so that even `RESET ALL` cannot leave it.
    fn client(&self, schema: &str) -> Result<Client, postgres::Error> {
        let mut config = self.config.clone();
        let given = self.config.get_options().unwrap_or_default();
        config.options(&format!("{given} -c search_path={schema}"));
        let started = Instant::now();
        loop {
            let client = config.connect(NoTls);
            let was_up = self.was_up.fetch_or(client.is_ok(), Ordering::Relaxed);
            let patient = was_up && started.elapsed() < RECOVERY_TIME && !interrupt::requested();
            if client.is_ok() || !patient {
                return client;
            }
            std::thread::sleep(Duration::from_millis(200));
        }
    }
}

struct Postgres {
    server: Arc<Server>,
    client: Client,
    schema: String,
    time_limit: Duration,
    version: Option<String>,
}

impl Postgres {
    fn open(server: Arc<Server>, time_limit: Duration) -> Result<Self> {
        let schema = format!("recount_{:016x}", RandomState::new().hash_one(std::process::id()));
        let mut client = server.client(&schema)?;
        client
            .batch_execute(&format!("CREATE SCHEMA {schema}"))
            .context("recount needs the right to create a schema of its own")?;
        let mut engine = Self { server, client, schema, time_limit, version: None };
        engine.tune();
        let shown = engine.query("SHOW server_version").unwrap_or_default();
        let version = shown.rows.concat().first().map(Value::to_string);
        engine.version = version.and_then(|text| Some(text.split(' ').next()?.to_owned()));
        Ok(engine)
    }

    /// Compiling a tiny query or waiting for the disk would take most of the time. Another
    /// kind of server may lack any of these settings.
    fn tune(&mut self) {
        let milliseconds = self.time_limit.as_millis().clamp(1, i32::MAX as u128);
        let timeout = format!("SET statement_timeout = {milliseconds}");
        for setting in [&timeout, "SET jit = off", "SET synchronous_commit = off"] {
            _ = self.client.batch_execute(setting);
        }
    }

    fn query(&mut self, sql: &str) -> Result<Answer, postgres::Error> {
        let mut answer = Answer::default();
        let mut rows = Vec::new();
        for message in self.client.simple_query(sql)? {
            match message {
                SimpleQueryMessage::RowDescription(columns) => {
                    answer.names = columns.iter().map(|c| c.name().to_owned()).collect();
                    rows.clear();
                }
                SimpleQueryMessage::Row(row) => rows.push(row),
                SimpleQueryMessage::CommandComplete(count) => {
                    answer.changed = answer.names.is_empty().then_some(count);
                }
                _ => {}
            }
        }
        if rows.is_empty() {
            return Ok(answer);
        }
        // The simple protocol gives any value as text, but the client keeps no types from it.
        let described = self.client.prepare(sql).ok();
        let columns = described.as_ref().map_or(&[][..], |statement| statement.columns());
        answer.untyped = described.is_none();
        for row in rows {
            let cell = |i: usize| Ok(value(row.try_get(i)?, columns.get(i).map(|c| c.type_())));
            answer.rows.push((0..row.len()).map(cell).collect::<Result<_, _>>()?);
        }
        Ok(answer)
    }

    fn failure(&self, error: &postgres::Error) -> Failure {
        let Some(reported) = error.as_db_error() else {
            let kind = match self.client.is_closed() {
                true => FailureKind::Crash,
                false => FailureKind::Refused,
            };
            return Failure::new(kind, error);
        };
        let state = reported.code();
        if *state == SqlState::QUERY_CANCELED {
            return Failure::hang(self.time_limit);
        }
        let kind = match reported.severity() {
            "FATAL" | "PANIC" => FailureKind::Crash,
            _ if state.code().starts_with("XX") => FailureKind::Internal,
            _ => FailureKind::Refused,
        };
        Failure {
            sql_state: Some(state.code().to_owned()),
            ..Failure::new(kind, reported.message())
        }
    }

    fn drop_schema(&mut self) -> Result<(), postgres::Error> {
        self.client.batch_execute("ROLLBACK; SET statement_timeout = 0")?;
        self.client.batch_execute(&format!("DROP SCHEMA IF EXISTS {} CASCADE", self.schema))
    }
}

fn value(text: Option<&str>, ty: Option<&Type>) -> Value {
    let Some(text) = text else { return Value::Null };
    let typed = match ty {
        Some(&Type::BOOL) => parse_boolean(text),
        Some(&Type::INT2 | &Type::INT4 | &Type::INT8 | &Type::NUMERIC) => parse_number(text),
        Some(&Type::FLOAT4 | &Type::FLOAT8) => text.parse().map(Value::Double).ok(),
        Some(&Type::DATE) => parse_date(text),
        _ => None,
    };
    typed.unwrap_or_else(|| Value::Text(text.into()))
}

impl Engine for Postgres {
    fn run(&mut self, sql: &str) -> Result<Answer, Failure> {
        let outcome = self.query(&tables::for_postgres(sql));
        outcome.map_err(|error| self.failure(&error))
    }

    fn reset(&mut self) -> bool {
        let recreate = format!("CREATE SCHEMA {}", self.schema);
        let emptied = self.drop_schema().is_ok()
            && self.client.batch_execute(&recreate).is_ok()
            && self.client.batch_execute("DISCARD ALL").is_ok();
        self.tune();
        emptied
    }

    fn version(&self) -> Option<String> {
        self.version.clone()
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let dropped = self.drop_schema().or_else(|_| {
            self.client = self.server.client(&self.schema)?;
            self.drop_schema()
        });
        if let Err(error) = dropped {
            eprintln!("warning: the schema {} is left behind: {error}", self.schema);
        }
    }
}
