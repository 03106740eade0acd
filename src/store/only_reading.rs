//! A session that refuses every write, and remembers that it was asked for one.

use std::cell::Cell;

use super::{Reads, Row, Session, Value};
use crate::base::{Error, Result};

pub struct OnlyReading<'a> {
    inner: &'a dyn Session,
    was_asked_to_write: Cell<bool>,
}

impl<'a> OnlyReading<'a> {
    pub fn on(inner: &'a dyn Session) -> Self {
        Self { inner, was_asked_to_write: Cell::new(false) }
    }

    pub fn was_asked_to_write(&self) -> bool {
        self.was_asked_to_write.get()
    }

    fn refuse<T>(&self) -> Result<T> {
        self.was_asked_to_write.set(true);
        Err(Error::internal("a write was tried without the lock"))
    }
}

impl Session for OnlyReading<'_> {
    fn execute(&self, _: &str, _: &[Value]) -> Result<u64> {
        self.refuse()
    }

    fn query(&self, sql: &str, args: &[Value]) -> Result<Vec<Row>> {
        if sql.starts_with("SELECT ") { self.inner.query(sql, args) } else { self.refuse() }
    }

    fn prefetch(&self, reads: Reads) -> Result<()> {
        self.inner.prefetch(reads)
    }
}
