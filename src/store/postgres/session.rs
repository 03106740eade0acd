//! The statements of one transaction.

use std::{cell::RefCell, collections::HashMap};

use super::connection::Connection;
use crate::{
    base::Result,
    store::{Row, Session, Value},
};

type Query = (String, Vec<Value>);

/// Each statement costs a round trip while the project's other writers wait, and operations ask
/// the same thing more than once. Only the transaction itself can change the answer, so it is kept
/// until the transaction does.
pub struct CachingSession<'a> {
    connection: &'a Connection,
    answers: RefCell<HashMap<Query, Vec<Row>>>,
}

impl<'a> CachingSession<'a> {
    pub fn on(connection: &'a Connection) -> Self {
        Self { connection, answers: RefCell::default() }
    }
}

impl Session for CachingSession<'_> {
    fn execute(&self, sql: &str, args: &[Value]) -> Result<u64> {
        let changed = self.connection.execute(sql, args)?;
        if changed > 0 {
            self.answers.borrow_mut().clear();
        }
        Ok(changed)
    }

    fn query(&self, sql: &str, args: &[Value]) -> Result<Vec<Row>> {
        let mut answers = self.answers.borrow_mut();
        if !sql.starts_with("SELECT ") {
            answers.clear();
            return self.connection.query(sql, args);
        }
        let query = (sql.to_owned(), args.to_vec());
        if let Some(rows) = answers.get(&query) {
            return Ok(rows.clone());
        }
        let rows = self.connection.query(sql, args)?;
        answers.insert(query, rows.clone());
        Ok(rows)
    }
}
