//! A database that the target keeps in a file.

use super::{Setup, Storage};

/// Stands in a statement for a file that lasts as long as the database.
pub(crate) const DATABASE_FILE: &str = "'__TEST_DIR__/recount.db'";

/// An engine's own statements, in which `{file}` is the file. One with `{table}` is for each table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct FileStatements {
    /// These come before the tables are created.
    pub open: &'static [&'static str],
    /// These write all to the file, and have it read from there.
    pub reopen: &'static [&'static str],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct DatabaseFile {
    pub statements: FileStatements,
    /// How many of the set-up's statements come before it is reopened, if it has so many.
    pub reopened_after: usize,
}

impl Setup {
    /// The statements that build the target's database, each with whether it is for the target alone.
    pub fn script(&self, storage: Storage) -> Vec<(String, bool)> {
        let mut script: Vec<_> = self.sql(storage).into_iter().map(|sql| (sql, false)).collect();
        if let Some(DatabaseFile { statements, reopened_after }) = self.file {
            let at = script.len() - self.statements.len().saturating_sub(reopened_after);
            script.splice(at..at, statements.reopen.iter().flat_map(|sql| self.filled_in(sql)));
            script.splice(..0, statements.open.iter().flat_map(|sql| self.filled_in(sql)));
        }
        script
    }

    fn filled_in(&self, sql: &str) -> Vec<(String, bool)> {
        let sql = sql.replace("{file}", DATABASE_FILE);
        match sql.contains("{table}") {
            true => self.tables.iter().map(|it| (sql.replace("{table}", &it.name), true)).collect(),
            false => vec![(sql, true)],
        }
    }
}
