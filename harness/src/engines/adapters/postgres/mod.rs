//! A server that speaks PostgreSQL's protocol. Each connection works in a schema of its own.

mod client;
mod scratch;
mod server;
mod values;

use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use recount_engine::split_statements;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Error, SimpleQueryMessage};

use self::client::Client;
use self::scratch::Scratch;
pub use self::server::Server;
use self::values::value;
use super::server::{Fence, launch, private_name};
use crate::engines::answer::{MOST_BYTES, MOST_VALUES, past_the_limit};
use crate::engines::confinement::{AllowList, Family, Schemas, without_database};
use crate::engines::description::{Launcher, Preset};
use crate::engines::{Answer, Engine, EngineSpec, Failure, FailureKind, Snapshot};

/// The functions with an effect, but for those whose effect is harmless.
const FUNCTIONS_WITH_EFFECTS: &str = "SELECT proname FROM pg_proc WHERE provolatile = 'v'
    AND pronamespace = 'pg_catalog'::regnamespace AND prorettype <> 'tsm_handler'::regtype
    AND proname !~ '^(random|gen_random|uuidv|setseed|clock_timestamp|timeofday|pg_sleep|array_s)'";
const OTHER_SCHEMAS: &str = "SELECT lower(nspname) FROM pg_namespace
    WHERE nspname NOT IN ('pg_catalog', 'information_schema')";
const NO_SCRATCH: &str = "any SQL can be sent if the account has CREATEDB and CREATEROLE, and a new \
    role may log in with a password";

impl Server {
    fn launch(&self, spec: &EngineSpec, is_confined: bool) -> Result<Box<dyn Engine>> {
        let server = self.clone();
        launch(spec, move |preset, time_limit| {
            let engine = Postgres::open(server.clone(), preset, time_limit, is_confined)?;
            let cancel = engine.client.canceller();
            Ok((engine, cancel))
        })
    }
}

impl Launcher for Server {
    fn start(&self, spec: &EngineSpec) -> Result<Box<dyn Engine>> {
        self.launch(spec, false)
    }

    fn start_confined(&self, spec: &EngineSpec, _: &Path) -> Result<Box<dyn Engine>> {
        self.launch(spec, true)
    }

    fn snapshot(&self) -> Option<Result<Box<dyn Snapshot>>> {
        Some(self.connect(None).map(|client| Box::new(client) as _))
    }

    fn shown(&self) -> &str {
        &self.shown
    }
}

struct Postgres {
    server: Server,
    preset: Preset,
    client: Client,
    schema: String,
    /// If it is confined, it has one of these two.
    scratch: Option<Scratch>,
    fence: Option<Fence>,
    /// Until `--init` is over.
    is_trusted: bool,
    time_limit: Duration,
    version: Option<String>,
}

impl Postgres {
    fn open(
        server: Server,
        preset: Preset,
        time_limit: Duration,
        is_confined: bool,
    ) -> Result<Self> {
        let mut schema = private_name();
        let own_client = server.client(&schema)?;
        let (scratch, client) = match is_confined.then(|| Scratch::create(&server)) {
            Some(Ok((scratch, client))) => {
                schema = "public".to_owned();
                (Some(scratch), client)
            }
            _ => {
                own_client
                    .batch_execute(&format!("CREATE SCHEMA {schema}"))
                    .context("recount needs the right to create a schema of its own")?;
                (None, own_client)
            }
        };
        let (fence, is_trusted, version) = (None, true, None);
        let mut engine = Self {
            server,
            preset,
            client,
            schema,
            scratch,
            fence,
            is_trusted,
            time_limit,
            version,
        };
        engine.confirm_schema()?;
        if is_confined && engine.scratch.is_none() {
            engine.fence = Some(engine.fence()?);
        }
        engine.tune();
        let shown = engine.client.texts("SHOW server_version").unwrap_or_default().pop();
        engine.version = shown.and_then(|text| Some(text.split(' ').next()?.to_owned()));
        Ok(engine)
    }

    fn fence(&self) -> Result<Fence> {
        let mut list = AllowList::new(Family::Postgres, &self.schema, NO_SCRATCH);
        list.functions.extend(self.client.texts(FUNCTIONS_WITH_EFFECTS)?);
        let schemas = Schemas::new(Family::Postgres, &self.schema, Some("public"));
        Ok(Fence { schemas, allow_list: Some(list) })
    }

    /// A pooler may drop the option that names the schema, or set it only until a `RESET`. A
    /// finding would then drop the user's own table `r`.
    fn confirm_schema(&mut self) -> Result<()> {
        for _ in 0..2 {
            let current = self.client.texts("SELECT current_schema()")?;
            ensure!(
                current == [self.schema.as_str()],
                "recount's private schema is not in effect, so your own tables would be at risk; \
                 if this is a pooler such as PgBouncer, connect to the server itself"
            );
            _ = self.client.batch_execute("RESET search_path");
        }
        Ok(())
    }

    fn tune(&mut self) {
        let milliseconds = self.time_limit.as_millis().clamp(1, i32::MAX as u128);
        let mut settings = vec![format!("SET statement_timeout = {milliseconds}")];
        settings.extend(self.preset.all().map(Preset::statement));
        // Another kind of server may lack any of them.
        if self.client.batch_execute(&settings.join("; ")).is_err() {
            settings.iter().for_each(|setting| _ = self.client.batch_execute(setting));
        }
    }

    fn query(&self, sql: &str) -> Result<Answer, Failure> {
        let mut answer = Answer::default();
        let (mut rows, mut statements, mut last_query) = (Vec::new(), 0, 0);
        let (mut values, mut bytes) = (0, 0);
        let ending = self.client.simple_query(sql, |message| {
            match message {
                SimpleQueryMessage::RowDescription(columns) => {
                    answer.names = columns.iter().map(|c| c.name().to_owned()).collect();
                    last_query = statements + 1;
                    rows.clear();
                }
                SimpleQueryMessage::Row(row) => {
                    let cells = (0..row.len()).filter_map(|i| row.try_get(i).ok()?);
                    bytes += cells.map(str::len).sum::<usize>();
                    values += row.len().max(1);
                    rows.push(row);
                }
                SimpleQueryMessage::CommandComplete(count) => {
                    answer.changed = answer.names.is_empty().then_some(count);
                    statements += 1;
                }
                _ => {}
            }
            match values > MOST_VALUES || bytes > MOST_BYTES {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            }
        });
        if ending.map_err(|error| self.failure(&error))?.is_break() {
            return Err(Failure::refused(format!("the answer is {}", past_the_limit())));
        }
        if answer.names.is_empty() && rows.is_empty() {
            return Ok(answer);
        }
        // The simple protocol gives any value as text, but the client keeps no types from it.
        // A failure to prepare would end a transaction, so only what has just run is prepared.
        let last = match statements {
            1 => Some(sql.to_owned()),
            _ if last_query != statements => None,
            _ => split_statements(sql)
                .ok()
                .filter(|all| all.len() == statements)
                .and_then(|mut all| Some(all.pop()?.sql)),
        };
        let described = last.and_then(|sql| self.client.prepare(&sql).ok());
        let columns = described.as_ref().map_or(&[][..], |statement| statement.columns());
        answer.untyped = described.is_none();
        answer.types = columns.iter().map(|column| column.type_().name().to_owned()).collect();
        for (number, row) in rows.iter().enumerate() {
            let mut values = Vec::new();
            for at in 0..row.len() {
                let text = row.try_get(at).map_err(|error| self.failure(&error))?;
                values.push(match (text, columns.get(at)) {
                    (Some(text), Some(column)) => {
                        let value = value(text, column.type_());
                        answer.keep_text((number, at), &value, text);
                        value
                    }
                    (text, _) => text.into(),
                });
            }
            answer.rows.push(values);
        }
        Ok(answer)
    }

    fn failure(&self, error: &Error) -> Failure {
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

    /// Drops all that the connection has made, with its schema.
    fn drop_schemas(&mut self) -> Result<(), Error> {
        self.client.batch_execute("ROLLBACK; RESET ALL; SET statement_timeout = 0")?;
        let mut schemas = vec![self.schema.clone()];
        if self.scratch.is_some() {
            self.client.batch_execute("DROP OWNED BY SESSION_USER CASCADE")?;
        } else if self.fence.as_ref().is_some_and(|fence| fence.schemas.are_any()) {
            schemas.extend(self.client.texts(&format!(
                "SELECT quote_ident(nspname) FROM pg_namespace WHERE strpos(nspname, '{}_') = 1",
                self.schema
            ))?);
        }
        self.client.batch_execute(&format!("DROP SCHEMA IF EXISTS {} CASCADE", schemas.join(", ")))
    }

    /// A statement of `--init` gets the user's own rights, if it needs them.
    fn run_trusted(&self, sql: &str) -> Result<Answer, Failure> {
        let denied = Some(SqlState::INSUFFICIENT_PRIVILEGE.code());
        match (self.query(sql), &self.scratch) {
            (Err(failure), Some(scratch)) if failure.sql_state.as_deref() == denied => {
                let raised = scratch.as_superuser(|| self.query(sql)).map_err(Failure::crash)?;
                raised.unwrap_or(Err(failure))
            }
            (outcome, _) => outcome,
        }
    }
}

impl Engine for Postgres {
    fn run(&mut self, sql: &str) -> Result<Answer, Failure> {
        if self.is_trusted {
            return self.run_trusted(sql);
        }
        let sql = without_database(sql, self.server.database(), || match &self.fence {
            Some(fence) => fence.schemas.names(),
            None => {
                self.client.texts("SELECT lower(nspname) FROM pg_namespace").unwrap_or_default()
            }
        });
        let Some(fence) = &mut self.fence else { return self.query(&sql) };
        let sql = fence.admit(&sql)?;
        self.query(&sql)
            .map_err(|failure| self.fence.iter().fold(failure, |f, own| own.reworded(f)))
    }

    fn confine(&mut self) -> Result<(), Failure> {
        self.is_trusted = false;
        if let Some(list) = self.fence.as_mut().and_then(|fence| fence.allow_list.as_mut()) {
            let others = self.client.texts(OTHER_SCHEMAS).map_err(Failure::refused)?;
            let others = others.into_iter().filter(|name| !name.starts_with(&self.schema));
            list.schemas = others.collect();
        }
        Ok(())
    }

    fn reset(&mut self) -> bool {
        let recreate = format!("CREATE SCHEMA {}", self.schema);
        let emptied = self.drop_schemas().is_ok()
            && self.client.batch_execute(&recreate).is_ok()
            && self.client.batch_execute("DISCARD ALL").is_ok();
        self.tune();
        self.is_trusted = true;
        self.fence.iter_mut().for_each(|fence| fence.schemas.clear());
        emptied
    }

    fn version(&self) -> Option<String> {
        self.version.clone()
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        if self.scratch.is_some() {
            return;
        }
        let dropped = self.drop_schemas().or_else(|_| {
            self.client = self.server.client(&self.schema)?;
            anyhow::Ok(self.drop_schemas()?)
        });
        if let Err(error) = dropped {
            eprintln!("warning: the schema {} is left behind: {error}", self.schema);
        }
    }
}
