//! A server that speaks MySQL's protocol. Each connection works in a database of its own.

mod account;
mod server;
mod tunnel;

use std::path::Path;
use std::sync::LazyLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use itertools::Itertools;
use mysql::consts::ColumnType;
use mysql::prelude::Queryable;
use mysql::{Column, Conn, Error};
use recount_engine::{Type, Value};
use regex::Regex;

use self::account::Account;
pub use self::server::Server;
use self::server::words_of;
use super::server::{Fence, launch, private_name};
use crate::engines::answer::Rows;
use crate::engines::confinement::{AllowList, Family, Schemas};
use crate::engines::description::{Launcher, Preset};
use crate::engines::parsing::typed_or_text;
use crate::engines::{Answer, Engine, EngineSpec, Failure, FailureKind, Snapshot};

const NO_ACCOUNT: &str = "any SQL can be sent if the account has CREATE USER and GRANT OPTION, and \
    no database is open to everyone";

/// Text compares by its bytes, and trailing spaces count. Each server reads only its own comment.
const BYTEWISE: &str =
    "utf8mb4 /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */";

/// The number of the character set `binary`.
const BINARY: u16 = 63;
/// The decimals of a float that is shown with as many as it needs.
const NOT_FIXED: u8 = 31;
/// ER_INTERNAL_ERROR, and the errors for a corrupt table or index.
const FAULTS: [u16; 5] = [1815, 1032, 1034, 1194, 1712];
/// ER_GET_ERRNO, and those of its causes that mean a key or a row is not as the server expects.
const STORAGE_ERROR: u16 = 1030;
const STORAGE_FAULTS: [&str; 5] = ["120", "124", "126", "127", "134"];
/// ER_QUERY_INTERRUPTED.
const INTERRUPTED: u16 = 1317;

impl Server {
    fn launch(&self, spec: &EngineSpec, is_confined: bool) -> Result<Box<dyn Engine>> {
        let server = self.clone();
        launch(spec, move |preset, time_limit| {
            let engine = MySql::open(server.clone(), preset, time_limit, is_confined)?;
            let (server, id) = (server.clone(), engine.connection.connection_id());
            Ok((engine, move || server.stop_statement_of(id)))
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
        Some(self.connect().and_then(|mut connection| {
            let chosen = self.database.iter().try_for_each(|name| connection.select_db(name));
            chosen.map_err(|error| anyhow!(words_of(&error)))?;
            Ok(Box::new(connection) as _)
        }))
    }

    fn shown(&self) -> &str {
        &self.shown
    }
}

struct MySql {
    server: Server,
    connection: Conn,
    database: String,
    /// If it is confined, it has a fence, and an account of its own where one can be had.
    fence: Option<Fence>,
    account: Option<Account>,
    /// Until `--init` is over.
    is_trusted: bool,
    preset: Preset,
    time_limit: Duration,
    version: Option<String>,
}

impl MySql {
    fn open(
        server: Server,
        preset: Preset,
        time_limit: Duration,
        is_confined: bool,
    ) -> Result<Self> {
        let mut connection = server.connect()?;
        let version = connection.query_first("SELECT VERSION()").unwrap_or_default();
        refuse_if_stuck(&mut connection)?;
        let database = private_name();
        create(&mut connection, &database)
            .map_err(|error| anyhow!(words_of(&error)))
            .context("recount needs the right to create databases of its own, named recount_…")?;
        let (account, server, connection) =
            match is_confined.then(|| Account::create(&server, &database)) {
                Some(Ok((account, server, connection))) => (Some(account), server, connection),
                _ => (None, server, connection),
            };
        let fence = is_confined.then(|| Fence {
            schemas: Schemas::new(Family::MySql, &database, server.database.as_deref()),
            allow_list: None,
        });
        let is_trusted = true;
        let mut engine = Self {
            server,
            connection,
            database,
            fence,
            account,
            is_trusted,
            preset,
            time_limit,
            version,
        };
        engine.enter()?;
        Ok(engine)
    }

    fn enter(&mut self) -> Result<()> {
        self.connection.select_db(&self.database)?;
        let current: Option<Option<String>> = self.connection.query_first("SELECT DATABASE()")?;
        ensure!(
            current.flatten().as_ref() == Some(&self.database),
            "recount's private database is not in effect, so your own tables would be at risk"
        );
        let preset = self.preset.all().map(|(name, value)| format!("{name} = {value}")).join(", ");
        Ok(self.connection.query_drop(format!("SET NAMES {BYTEWISE}, {preset}"))?)
    }

    /// The answer of the last statement that gives one.
    fn query(&mut self, sql: &str) -> Result<Result<Answer, Failure>, Error> {
        let mut answer = Answer::default();
        let mut results = self.connection.query_iter(sql)?;
        while let Some(set) = results.iter() {
            let columns = set.columns().as_ref().to_vec();
            let changed = columns.is_empty().then(|| set.affected_rows());
            let mut rows = Rows::default();
            for row in set {
                let cells = row?.unwrap().into_iter().zip(&columns);
                if let Err(failure) = rows.push(cells.map(|(cell, of)| value(cell, of)).collect()) {
                    return Ok(Err(failure));
                }
            }
            let names = columns.iter().map(|column| column.name_str().into_owned()).collect_vec();
            let types = columns.iter().map(type_name).collect();
            answer = Answer { names, types, changed, ..rows.into() };
        }
        Ok(Ok(answer))
    }

    fn drop_database(&mut self) -> Result<()> {
        // This ends any transaction or lock, and undoes the session's settings.
        if self.connection.reset().is_err() {
            self.connection = self.server.connect()?;
        }
        let mut databases = vec![self.database.clone()];
        if self.fence.as_ref().is_some_and(|fence| fence.schemas.are_any()) {
            databases = self.connection.query("SHOW DATABASES")?;
        }
        for name in databases.iter().filter(|name| name.starts_with(&self.database)) {
            let name = name.replace('`', "``");
            self.connection.query_drop(format!("DROP DATABASE IF EXISTS `{name}`"))?;
        }
        Ok(())
    }

    /// A statement of `--init` that our account may not run is run by the user's.
    fn run_trusted(&mut self, sql: &str) -> Result<Answer, Failure> {
        match (self.send(sql), &self.account) {
            (Err(denial), Some(account)) if denial.message.contains(" denied") => {
                let mut owner = account.owner.connect().map_err(Failure::refused)?;
                let done = owner.select_db(&self.database).and_then(|()| owner.query_drop(sql));
                done.map(|()| Answer::default()).map_err(|error| failure(&error))
            }
            (outcome, _) => outcome,
        }
    }

    fn send(&mut self, sql: &str) -> Result<Answer, Failure> {
        let is_mariadb = self.version.as_ref().is_some_and(|version| version.contains("MariaDB"));
        if is_mariadb && would_never_end_on_mariadb(sql) {
            return Err(Failure::refused(
                "not sent: MariaDB cannot be stopped on a frame that starts so far ahead",
            ));
        }
        let (server, id, limit) =
            (self.server.clone(), self.connection.connection_id(), self.time_limit);
        let (running, ended) = mpsc::channel::<()>();
        let watch = std::thread::spawn(move || {
            let is_overdue = ended.recv_timeout(limit) == Err(RecvTimeoutError::Timeout);
            is_overdue.then(|| server.stop_statement_of(id))
        });
        let outcome = self.query(sql);
        drop(running);
        // A statement that was stopped may still end well, as `SLEEP` does.
        match (outcome, watch.join()) {
            (_, Ok(Some(()))) => Err(Failure::hang(limit)),
            (Ok(outcome), _) => outcome,
            (Err(error), _) => Err(failure(&error)),
        }
    }
}

/// Each statement that a server will not stop may take a processor until it is restarted.
fn refuse_if_stuck(connection: &mut Conn) -> Result<()> {
    let count = "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE COMMAND = 'Killed' \
                 AND DB LIKE 'recount|_%' ESCAPE '|' AND INFO IS NOT NULL AND TIME > 5";
    let stuck: u64 = connection.query_first(count).unwrap_or_default().unwrap_or_default();
    ensure!(stuck < 2, "it still runs {stuck} statements that it was told to stop; restart it");
    Ok(())
}

/// MariaDB 10.11 counts up to the offset at which a frame starts, and heeds no `KILL` meanwhile.
fn would_never_end_on_mariadb(sql: &str) -> bool {
    static FAR_FRAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)\bROWS\s+BETWEEN\s+[0-9]{10,}\s+FOLLOWING").expect("the pattern is valid")
    });
    FAR_FRAME.is_match(sql)
}

fn create(connection: &mut Conn, database: &str) -> Result<(), Error> {
    connection.query_drop(format!("CREATE DATABASE {database} CHARACTER SET {BYTEWISE}"))
}

impl Engine for MySql {
    fn run(&mut self, sql: &str) -> Result<Answer, Failure> {
        let Some(fence) = self.fence.as_mut().filter(|_| !self.is_trusted) else {
            return self.run_trusted(sql);
        };
        let sql = fence.admit(sql)?;
        self.send(&sql).map_err(|failure| self.fence.iter().fold(failure, |f, own| own.reworded(f)))
    }

    /// Even a new account may have rights on other databases, as on MariaDB's `test`.
    fn confine(&mut self) -> Result<(), Failure> {
        let seen: Vec<String> = self.connection.query("SHOW DATABASES").map_err(|e| failure(&e))?;
        let mut list = AllowList::new(Family::MySql, &self.database, NO_ACCOUNT);
        let others = seen.iter().map(|name| name.to_lowercase());
        list.schemas.extend(others.filter(|name| !name.starts_with(&self.database)));
        list.schemas.remove("information_schema");
        let is_needed =
            self.account.is_none() || list.schemas.iter().any(|name| name != "performance_schema");
        if let Some(fence) = &mut self.fence {
            fence.schemas.clear();
            fence.allow_list = is_needed.then_some(list);
        }
        self.is_trusted = false;
        Ok(())
    }

    fn reset(&mut self) -> bool {
        self.is_trusted = true;
        let id = self.connection.connection_id();
        self.drop_database().is_ok()
            && self.connection.connection_id() == id
            && create(&mut self.connection, &self.database).is_ok()
            && self.enter().is_ok()
    }

    fn switches(&mut self) -> Vec<String> {
        let listed = self.connection.query_first("SELECT @@optimizer_switch");
        let listed: String = listed.unwrap_or_default().unwrap_or_default();
        listed.split(',').filter_map(|flag| flag.strip_suffix("=on")).map(String::from).collect()
    }

    fn version(&self) -> Option<String> {
        self.version.clone()
    }
}

impl Drop for MySql {
    fn drop(&mut self) {
        if let Err(error) = self.drop_database() {
            eprintln!("warning: the database {} is left behind: {error}", self.database);
        }
    }
}

fn failure(error: &Error) -> Failure {
    let Error::MySqlError(reported) = error else {
        return Failure::crash(words_of(error));
    };
    let kind = match reported.code {
        code if FAULTS.contains(&code) => FailureKind::Internal,
        STORAGE_ERROR if reported.message.split(' ').any(|word| STORAGE_FAULTS.contains(&word)) => {
            FailureKind::Internal
        }
        INTERRUPTED => FailureKind::Refused,
        // The class of a lost connection, and that of a killed one.
        _ if reported.state.starts_with("08") || reported.state == "70100" => FailureKind::Crash,
        _ => FailureKind::Refused,
    };
    Failure { sql_state: Some(reported.state.clone()), ..Failure::new(kind, &reported.message) }
}

fn value(cell: mysql::Value, column: &Column) -> Value {
    use ColumnType::*;
    let mysql::Value::Bytes(bytes) = cell else { return Value::Null };
    let ty = match column.column_type() {
        // It is cut to that many decimals, as MariaDB's CUME_DIST is, and compares as a quotient.
        MYSQL_TYPE_DOUBLE if (6..NOT_FIXED).contains(&column.decimals()) => Type::Integer,
        MYSQL_TYPE_FLOAT | MYSQL_TYPE_DOUBLE => Type::Double,
        MYSQL_TYPE_DATE | MYSQL_TYPE_NEWDATE => Type::Date,
        MYSQL_TYPE_TIME => Type::Time,
        MYSQL_TYPE_DATETIME | MYSQL_TYPE_TIMESTAMP => Type::Timestamp,
        MYSQL_TYPE_JSON => Type::Text,
        ty if ty.is_numeric_type() => Type::Integer,
        _ if column.character_set() == BINARY => return Value::Binary(bytes.into()),
        _ => Type::Text,
    };
    typed_or_text(&String::from_utf8_lossy(&bytes), &ty)
}

/// As the protocol has it, and `mysql --column-type-info` shows it.
fn type_name(column: &Column) -> String {
    format!("{:?}", column.column_type()).replace("MYSQL_TYPE_", "")
}
