//! The statements that cannot leave a private schema, for an engine that nothing else confines.

use std::collections::HashSet;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::schemas::named_in;
use super::tokens::{Family, Kind, Token, statements};
use crate::engines::Failure;

// The patterns see a statement's outline: its tokens in capitals, each followed by a space, with
// a lone `'` for a text. A space in a pattern is written `\s`.

/// How an allowed statement begins. None of these runs SQL that is given as text.
const ANYWHERE: &str = r"
    (SELECT|WITH|VALUES|TABLE|\(|INSERT|REPLACE|UPDATE|DELETE|MERGE|TRUNCATE|EXPLAIN|ANALYZE|SHOW
      |SET|USE|COMMIT|END|ROLLBACK|ABORT|SAVEPOINT|RELEASE|START\sTRANSACTION|ALTER\sTABLE
      |REFRESH\sMATERIALIZED|COMMENT\sON\s(TABLE|COLUMN|VIEW))\s
    |BEGIN\s($|(WORK|TRANSACTION|ISOLATION|READ|DEFERRED|IMMEDIATE|EXCLUSIVE)\s)
    |(CREATE|DROP)\s(OR\sREPLACE\s)?((TEMP|TEMPORARY|UNLOGGED|UNIQUE|MATERIALIZED|RECURSIVE)\s)*
      (TABLE|VIEW|INDEX|TYPE|DOMAIN|SEQUENCE)\s
    |(CREATE|DROP)\sSCHEMA\s";
const ON_POSTGRES: &str = r"RESET\s";
const ON_MYSQL: &str = r"(CREATE|DROP)\sDATABASE\s|ALTER\sDATABASE\sCHARACTER\sSET\sUTF8MB4\s$";
const ON_EMBEDDED: &str = r"(FROM|PIVOT|UNPIVOT|DESCRIBE|SUMMARIZE|RESET|PRAGMA|OPTIMIZE)\s
    |(CREATE|DROP)\s(OR\sREPLACE\s)?(TEMP(ORARY)?\s)?(MACRO|DATABASE)\s";

/// The clauses by which even those reach further.
const NOWHERE: &str = r"^(COMMIT|ROLLBACK)\sPREPARED\s|\b(OUTFILE|DUMPFILE|TABLESPACE)\s";
const NOT_ON_POSTGRES: &str = r"\bU\s&\s
    |^SET\s((SESSION|LOCAL)\s)?(ROLE|AUTHORIZATION|SESSION_AUTHORIZATION|SESSION\sAUTHORIZATION
      |NAMES|\w*_LIBRAR\w+|DEFAULT_TABLESPACE|ALLOW_\w+)\s";
const NOT_ON_MYSQL: &str = r"/\*\s|\b(LOAD_FILE|SYS_EXEC|SYS_EVAL|\w+_REPLICATION_\w+|KEYRING_\w+
      |ASYNCHRONOUS_\w+|SPIDER_\w+)\s\(\s|\b(DATA|INDEX)\sDIRECTORY\s
    |^(CREATE|ALTER)\s.*\b(CONNECTION\s(=\s)?'|FEDERATED|CONNECT|SPIDER|SPHINX|S3)\s
    |^SET\s(.*\s)?(GLOBAL|PERSIST|PERSIST_ONLY|PASSWORD|ROLE|STATEMENT|RESOURCE|AUTHORIZATION
      |GBK|GB18030|BIG5|SJIS|CP932|CHARACTER_SET_CLIENT|NAMES\s')\s";
const NOT_ON_EMBEDDED: &str = r"\b(COPY|EXPORT|ATTACH|INSTALL|LOAD|LOCATION|DIRECTORY)\s(\w+\s)?'\s
    |^EXPLAIN\s(.*\s)?(COPY|EXPORT|ATTACH|INSTALL|LOAD|CREATE)\s
    |\b(OPTIONS|TBLPROPERTIES|DBPROPERTIES|EXECUTABLE|\w*REFLECT|JAVA_METHOD|ENABLE_\w+|DISK)\s\(\s
    |\bINTO\s(TABLE\s)?FUNCTION\s|\bUSING\s'\s|^CREATE\s.*\bAS\s\w+\s\(\s'\s
    |\b(ENGINE\s(=\s)?)(FILE|URL|S3|HDFS|SQLITE|MYSQL|POSTGRESQL|MONGODB|REDIS|[JO]DBC|EMBEDDEDROCKSDB
      |DISTRIBUTED|(AZURE|ICEBERG|DELTA|KAFKA|MATERIALIZED|FILE)\w*)\s\(\s
    |^(SET|PRAGMA)\s[^=(']*(PATH|DIR|_OUTPUT\s|LOGGING|IMPORT|FS\s\.)";

pub struct AllowList {
    family: Family,
    /// Why nothing better confines the engine, and what would.
    why: &'static str,
    /// The prefix of every schema that may be named. An embedded engine has only its own.
    private: String,
    /// The schemas, functions and tables that belong to someone else, in lower case.
    pub schemas: HashSet<String>,
    pub functions: HashSet<String>,
    pub read_only: HashSet<String>,
}

impl AllowList {
    pub fn new(family: Family, private: &str, why: &'static str) -> Self {
        let (schemas, functions, read_only) = Default::default();
        Self { family, why, private: private.to_owned(), schemas, functions, read_only }
    }

    /// A script can change how quotes are read, so the statements have to pass in each reading.
    pub fn admit(&self, sql: &str) -> Result<(), Failure> {
        let objection = self.family.readings().find_map(|reading| {
            statements(&reading.tokens(sql)).find_map(|statement| self.objection_to(statement))
        });
        let Some(what) = objection else { return Ok(()) };
        let (what, why) = (what.trim(), self.why);
        Err(Failure::refused(format!("not sent, since `{what}` could reach your own data: {why}")))
    }

    fn objection_to(&self, statement: &[Token]) -> Option<String> {
        let outline: String = statement.iter().map(outlined).collect();
        let (allowed, forbidden) = patterns(self.family);
        if !allowed.is_match(&outline) {
            return Some(outline.split(' ').take(2).join(" "));
        }
        if let Some(clause) = forbidden.find(&outline) {
            return Some(clause.as_str().to_owned());
        }
        let is_private = |&at: &usize| statement[at].name().starts_with(&self.private);
        if let Some(at) = named_in(statement).into_iter().find(|at| !is_private(at)) {
            return Some(statement[at].text.to_owned());
        }
        let changes = |token: &Token| {
            ["INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE", "ALTER"].iter().any(|w| token.is(w))
        };
        let only_reads = statement[0].is("SELECT") || statement[0].is("WITH");
        let only_reads = only_reads && !statement.iter().any(changes);
        // Such a table may be read into another, but not be the first that a change names.
        let source = statement.iter().position(|token| token.is("SELECT"));
        let may_be_target = |at: usize| statement[0].is("WITH") || source.is_none_or(|s| at < s);
        let is_foreign = |&(at, token): &(usize, &Token)| {
            let name = token.name();
            let is_catalog = self.family == Family::Postgres
                && (name.starts_with("pg_") && !["pg_catalog", "pg_typeof"].contains(&&*name)
                    || name == "information_schema");
            self.schemas.contains(&name) && statement.get(at + 1).is_some_and(|next| next.is("."))
                || self.functions.contains(&name)
                || !only_reads && is_catalog
                || self.read_only.contains(&name)
                    && may_be_target(at)
                    && statement.iter().any(changes)
        };
        let mut names = statement.iter().enumerate().filter(|(_, token)| token.is_name());
        names.find(is_foreign).map(|(_, token)| token.text.to_owned())
    }
}

fn outlined(token: &Token) -> String {
    match token.kind {
        Kind::Text => "' ".to_owned(),
        Kind::QuotedName => token.name().replace(|c: char| !c.is_alphanumeric(), "_") + " ",
        Kind::Word | Kind::Mark => format!("{} ", token.text),
    }
    .to_uppercase()
}

/// What a statement has to begin with, and what it may not hold.
fn patterns(family: Family) -> &'static (Regex, Regex) {
    static PATTERNS: LazyLock<[(Regex, Regex); 3]> = LazyLock::new(|| {
        let pattern = |text: String| Regex::new(&text).expect("the pattern is valid");
        [(ON_POSTGRES, NOT_ON_POSTGRES), (ON_MYSQL, NOT_ON_MYSQL), (ON_EMBEDDED, NOT_ON_EMBEDDED)]
            .map(|(allowed, forbidden)| {
                (
                    pattern(format!("(?x-u)^({ANYWHERE}|{allowed})")),
                    pattern(format!("(?x){NOWHERE}|{forbidden}")),
                )
            })
    });
    &PATTERNS[family as usize]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(family: Family, allowed: &[&str], refused: &[&str]) {
        let private = if family == Family::Embedded { "" } else { "p" };
        let mut list = AllowList::new(family, private, "");
        list.schemas.insert("own".into());
        list.functions.insert("set_config".into());
        list.read_only.insert("files".into());
        allowed.iter().for_each(|sql| assert_eq!(list.admit(sql), Ok(()), "{sql}"));
        refused.iter().for_each(|sql| assert!(list.admit(sql).is_err(), "{sql}"));
    }

    #[test]
    fn nothing_leaves_a_private_schema_of_postgres() {
        let allowed = [
            "SELECT t.own, 'own.t; COPY', $a$;DO$a$, E'\\'' FROM t -- own.t",
            "BEGIN; CREATE TYPE mood AS ENUM ('a'); DELETE FROM p_raw.t; COMMIT",
            "SET search_path = p_raw, p; SET enable_sort = off; SELECT name FROM pg_settings",
        ];
        let refused = [
            "DELETE FROM \"own\" /* a /* b */ */ . t",
            "SELECT 1; DO $$ BEGIN END $$",
            "SELECT '\\''; DROP TABLE own.t; --'",
            "SET LOCAL \"search_path\" TO p, own",
            "SELECT pg_catalog.set_config('search_path', 'own', false)",
            "WITH x AS (UPDATE pg_settings SET setting = 'own') SELECT 1",
            "DROP TABLE U&\"\\006Fwn\".t",
            "ALTER TABLE t SET SCHEMA own",
            "DROP SCHEMA IF EXISTS p_a, own CASCADE",
            "DROP DATABASE p",
            "SET ROLE other",
            "COPY t TO 'a.csv'",
            "CREATE FUNCTION f() RETURNS void LANGUAGE sql AS 'DELETE FROM own.t'",
        ];
        check(Family::Postgres, &allowed, &refused);
    }

    #[test]
    fn nothing_leaves_a_private_database_of_mysql() {
        let allowed = ["USE `p_a`; CREATE TABLE t (password TEXT) ENGINE = InnoDB # own.t"];
        let refused = [
            "SELECT 1 --1 INTO OUTFILE 'a'",
            "DELETE FROM `OWN`.t",
            "SELECT 1 /*!50000 FROM own.t */",
            "USE own",
            "SET @a = 1, @@global.max_connections = 1",
            "SET STATEMENT a = 1 FOR DROP USER ann",
            "BEGIN NOT ATOMIC DROP USER ann; END",
            "PREPARE s FROM 'DROP TABLE own.t'",
            "RESET MASTER",
        ];
        check(Family::MySql, &allowed, &refused);
    }

    #[test]
    fn an_embedded_engine_is_sent_nothing_that_writes_a_file() {
        let allowed = [
            "CREATE SCHEMA raw; CREATE MACRO f(a) AS a + 1; FROM read_csv('a.csv') SELECT location",
            "INSERT INTO t SELECT * FROM files; PRAGMA temp_store = FILE",
        ];
        let refused = [
            "COPY t TO \"a.csv\"",
            "EXPLAIN ANALYZE COPY t TO a",
            "ATTACH 'a.db'",
            "INSERT INTO files VALUES (1)",
            "INSERT INTO FUNCTION file('a.csv') SELECT 1",
            "INSERT OVERWRITE DIRECTORY 'a' USING csv SELECT 1",
            "CREATE TABLE t (a INT) USING csv LOCATION 'a'",
            "CREATE TABLE t (a Int8) ENGINE = File(CSV, 'a.csv')",
            "SET profiling_output = 'a.json'",
        ];
        check(Family::Embedded, &allowed, &refused);
    }
}
