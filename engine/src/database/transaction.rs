//! BEGIN, COMMIT and ROLLBACK. A database has one user, so a transaction only has to be undoable.

use sqlparser::ast::Statement;

use super::Database;
use crate::bind::unsupported;
use crate::error::{Error, Result};

impl Database {
    pub(super) fn transact(&mut self, statement: &Statement) -> Result<()> {
        let outside = || Error::invalid("no transaction is open");
        match statement {
            Statement::StartTransaction { modes, modifier: None, statements, .. }
                if modes.is_empty() && statements.is_empty() =>
            {
                if self.committed.is_some() {
                    return Err(Error::invalid("a transaction is already open"));
                }
                self.committed = Some(self.catalog.clone());
            }
            Statement::Commit { chain: false, modifier: None, .. } => {
                self.committed.take().ok_or_else(outside)?;
            }
            Statement::Rollback { chain: false, savepoint: None } => {
                self.catalog = self.committed.take().ok_or_else(outside)?;
            }
            other => return Err(unsupported("the statement", other)),
        }
        Ok(())
    }
}
