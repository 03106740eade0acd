//! The seam between operations and the database.
//!
//! Operations write their SQL once, in the dialect that SQLite and PostgreSQL share: `?1` for
//! parameters, and columns that are `BIGINT`, `TEXT` or `BYTEA`. The seam owns the schema, the
//! time, wake-ups, and a write transaction that runs alone among a project's writers.

mod change_signal;
mod file_lock;
mod lock_order;
mod postgres;
mod schema;
mod search;
mod shared_folder;
mod sqlite;
mod table;
mod value;

use std::{
    cell::Cell,
    collections::BTreeMap,
    path::Path,
    sync::{Arc, Mutex, PoisonError},
};

pub use change_signal::ChangeSignal;
pub use file_lock::FileLock;
pub use lock_order::LedgerHeld;
pub use schema::{COORDINATION, LEDGER};
pub use search::has_words;
pub use sqlite::{Durability, Sqlite};
pub(crate) use table::table;
pub use table::{Columns, Table};
pub use value::{FromValue, Json, Row, ToValue, Value};
pub(crate) use value::{args, stored_as, stored_as_json};

use crate::base::{Clock, Error, Result, Time};

/// An open transaction of some database.
trait Session {
    fn execute(&self, sql: &str, args: &[Value]) -> Result<u64>;
    fn query(&self, sql: &str, args: &[Value]) -> Result<Vec<Row>>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Read,
    Write,
}

trait Backend: Send + Sync {
    /// Commits if `work` succeeds, and then sends a signal if it asked for that.
    /// It may run `work` again after an attempt that changed nothing.
    fn transact(&self, access: Access, work: &mut dyn FnMut(&Tx) -> Result<()>) -> Result<()>;

    /// Starts listening, the first time.
    fn signal(&self) -> Arc<ChangeSignal>;
}

pub struct Tx<'a> {
    session: &'a dyn Session,
    /// The store's time, fixed for the transaction.
    pub now: Time,
    has_notified: Cell<bool>,
}

impl<'a> Tx<'a> {
    fn new(session: &'a dyn Session, now: Time) -> Self {
        Self { session, now, has_notified: Cell::new(false) }
    }

    /// Returns how many rows changed.
    pub fn execute(&self, sql: &str, args: &[Value]) -> Result<u64> {
        self.session.execute(sql, args)
    }

    pub fn all<T>(&self, sql: &str, args: &[Value], read: impl FnMut(&mut Row) -> Result<T>) -> Result<Vec<T>> {
        self.session.query(sql, args)?.iter_mut().map(read).collect()
    }

    pub fn first<T>(&self, sql: &str, args: &[Value], read: impl FnOnce(&mut Row) -> Result<T>) -> Result<Option<T>> {
        self.session.query(sql, args)?.first_mut().map(read).transpose()
    }

    /// The first column of every row.
    pub fn column<T: FromValue>(&self, sql: &str, args: &[Value]) -> Result<Vec<T>> {
        self.all(sql, args, Row::take)
    }

    /// The first column of the first row, if there is a row.
    pub fn value<T: FromValue>(&self, sql: &str, args: &[Value]) -> Result<Option<T>> {
        self.first(sql, args, Row::take)
    }

    /// The value of a statement that always has one: a count, or an insert's `RETURNING id`.
    pub fn one<T: FromValue>(&self, sql: &str, args: &[Value]) -> Result<T> {
        self.value(sql, args)?.ok_or_else(|| Error::internal(format!("no row came back from: {sql}")))
    }

    pub fn exists(&self, sql: &str, args: &[Value]) -> Result<bool> {
        Ok(!self.session.query(sql, args)?.is_empty())
    }

    /// Wakes everyone who waits on this store, once the transaction has committed.
    pub fn notify(&self) {
        self.has_notified.set(true);
    }
}

/// A coordination store: agents, leases, mail and the board.
#[derive(Clone)]
pub struct Store {
    backend: Arc<dyn Backend>,
    clock: Clock,
}

impl Store {
    /// The SQLite store in `folder`, which is created on first use.
    pub fn in_folder(folder: &Path, clock: &Clock) -> Store {
        Store { backend: Sqlite::at(folder, &COORDINATION), clock: clock.clone() }
    }

    /// A project's store in the PostgreSQL database at `url`, and where that is in words that
    /// leave the password out. Nothing connects before the first transaction.
    pub fn in_postgres(url: &str, project: &str, clock: &Clock) -> Result<(Store, String)> {
        let backend = postgres::Postgres::at(url, project)?;
        let place = backend.describe();
        Ok((Store { backend, clock: clock.clone() }, place))
    }

    pub fn read<T>(&self, work: impl FnMut(&Tx) -> Result<T>) -> Result<T> {
        self.transact(Access::Read, work)
    }

    /// Nothing else writes to the store while `work` runs. An error undoes all that it did.
    pub fn write<T>(&self, work: impl FnMut(&Tx) -> Result<T>) -> Result<T> {
        lock_order::before_coordination_write();
        self.transact(Access::Write, work)
    }

    pub fn signal(&self) -> Arc<ChangeSignal> {
        self.backend.signal()
    }

    fn transact<T>(&self, access: Access, mut work: impl FnMut(&Tx) -> Result<T>) -> Result<T> {
        let mut outcome = None;
        self.backend.transact(access, &mut |real| {
            let tx = Tx::new(real.session, self.clock.in_place_of(real.now));
            outcome = Some(work(&tx)?);
            real.has_notified.set(tx.has_notified.get());
            Ok(())
        })?;
        Ok(outcome.expect("a transaction that commits has run its work"))
    }
}

/// Keeps one value per key for the life of the process, so that a server reuses its connections.
struct Registry<K, V>(Mutex<BTreeMap<K, Arc<V>>>);

impl<K: Ord, V> Registry<K, V> {
    const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    fn get(&self, key: K, make: impl FnOnce() -> V) -> Arc<V> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_insert_with(|| Arc::new(make())).clone()
    }
}
