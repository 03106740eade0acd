//! The seam between operations and the database.
//!
//! Operations write their SQL once, in the dialect that SQLite and PostgreSQL share: `?1` for
//! parameters, and columns that are `BIGINT`, `TEXT` or `BYTEA`. The seam owns the schema, the
//! time, wake-ups, and a write transaction that runs alone among a project's writers.

mod change_signal;
mod file_lock;
mod lock_order;
mod only_reading;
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
    panic::Location,
    path::Path,
    sync::{Arc, Mutex, PoisonError},
};

pub use change_signal::ChangeSignal;
use change_signal::{Bell, BellKind, Wakeups};
pub use file_lock::FileLock;
pub use lock_order::LedgerHeld;
use only_reading::OnlyReading;
pub use schema::{COORDINATION, LEDGER};
pub use search::has_words;
pub use sqlite::{Compacting, Durability, Sqlite, Writer};
pub(crate) use table::table;
pub use table::{Columns, Table, places};
pub use value::{FromValue, Json, Row, ToValue, Value};
pub(crate) use value::{args, stored_as, stored_as_json, stored_as_word};

use crate::base::{Clock, Error, Result, Time};

/// An open transaction of some database.
trait Session {
    fn execute(&self, sql: &str, args: &[Value]) -> Result<u64>;
    fn query(&self, sql: &str, args: &[Value]) -> Result<Vec<Row>>;

    /// The statement may run as late as the commit, though before any query that it could affect.
    fn execute_in_time(&self, sql: &str, args: &[Value]) -> Result<()> {
        self.execute(sql, args).map(drop)
    }

    /// Returns the new row's id. `columns` and `places` are the two lists of an `INSERT`.
    fn insert_numbered(&self, table: &str, columns: &str, places: &str, args: &[Value]) -> Result<i64> {
        let rows = self.query(&format!("INSERT INTO {table} ({columns}) VALUES ({places}) RETURNING id"), args)?;
        rows.into_iter().next().ok_or_else(|| Error::internal("an insert gave no id"))?.take()
    }

    fn prefetch(&self, _reads: Reads) -> Result<()> {
        Ok(())
    }

    fn expect_insert(&self, _table: &str) {}
}

/// Makes the queries that a transaction is about to make, so that a store across a network can fetch
/// them all in one round trip. Each of them finds nothing, and the outcome is thrown away. SQLite does
/// not run it. A query that it misses, or that depends on the time, only costs a round trip of its own.
pub type Reads<'a> = &'a dyn Fn(&Tx) -> Result<()>;

#[derive(Clone, Copy)]
enum Access<'a> {
    Read(Reads<'a>),
    /// For work that may be tried on incomplete answers, to learn what it asks. With the place in the code that it comes from.
    ReadAtOnce(&'static Location<'static>),
    Write(Reads<'a>),
}

trait Backend: Send + Sync {
    /// Commits if `work` succeeds, and then sends a signal if it asked for that.
    /// It may run `work` again after an attempt that changed nothing.
    fn transact(&self, access: Access, work: &mut dyn FnMut(&Tx) -> Result<()>) -> Result<()>;

    /// Starts listening, the first time.
    fn bell(&self, kind: BellKind) -> Arc<Bell>;

    /// Lets in the writers that are waiting, where they would not be next anyway.
    fn give_way(&self) {}

    /// Takes deleted rows off the disk, where that is not a server's business.
    fn compact(&self, _how: Compacting) -> Result<()> {
        Ok(())
    }
}

pub struct Tx<'a> {
    session: &'a dyn Session,
    /// The store's time, fixed for the transaction.
    pub now: Time,
    wakeups: Cell<Wakeups>,
}

impl<'a> Tx<'a> {
    fn new(session: &'a dyn Session, now: Time) -> Self {
        Self { session, now, wakeups: Cell::default() }
    }

    /// Its error may come from a later statement, or from the commit.
    pub fn execute(&self, sql: &str, args: &[Value]) -> Result<()> {
        self.session.execute_in_time(sql, args)
    }

    /// Executes it at once, and returns how many rows changed.
    pub fn count_changes(&self, sql: &str, args: &[Value]) -> Result<u64> {
        self.session.execute(sql, args)
    }

    pub fn prefetch(&self, reads: Reads) -> Result<()> {
        self.session.prefetch(reads)
    }

    /// Returns the new row's id. `columns` is the list of an `INSERT`.
    pub fn insert_numbered<Id: FromValue>(&self, table: &str, columns: &str, args: &[Value]) -> Result<Id> {
        let id = self.session.insert_numbered(table, columns, &places(args.len()), args)?;
        Row::new(vec![Value::Int(id)]).take()
    }

    /// For [`Reads`]: the transaction will need the id of a new row of this table.
    pub fn expect_insert(&self, table: &str) {
        self.session.expect_insert(table);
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

    pub fn pairs<A: FromValue, B: FromValue>(&self, sql: &str, args: &[Value]) -> Result<Vec<(A, B)>> {
        self.all(sql, args, |row| Ok((row.take()?, row.take()?)))
    }

    /// The first column of the first row, if there is a row.
    pub fn value<T: FromValue>(&self, sql: &str, args: &[Value]) -> Result<Option<T>> {
        self.first(sql, args, Row::take)
    }

    /// The value of a `SELECT COUNT`. Unlike [`Tx::one`] it lets [`Reads`] go on, where it finds no row.
    pub fn count(&self, sql: &str, args: &[Value]) -> Result<usize> {
        Ok(self.value(sql, args)?.unwrap_or(0))
    }

    /// The value of a statement that always has one.
    pub fn one<T: FromValue>(&self, sql: &str, args: &[Value]) -> Result<T> {
        self.value(sql, args)?.ok_or_else(|| Error::internal(format!("no row came back from: {sql}")))
    }

    pub fn exists(&self, sql: &str, args: &[Value]) -> Result<bool> {
        Ok(!self.session.query(sql, args)?.is_empty())
    }

    /// Wakes those who watch for any change, once the transaction has committed.
    pub fn wake_watchers(&self) {
        self.wakeups.set(Wakeups { is_any_change: true, ..self.wakeups.get() });
    }

    /// Wakes those who wait on this topic too.
    pub fn wake(&self, topic: &str) {
        self.wakeups.set(self.wakeups.get().with(topic));
    }

    #[cfg(test)]
    pub fn wakes(&self, topic: &str) -> bool {
        let wakeups = self.wakeups.get();
        wakeups.with(topic).topics == wakeups.topics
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
        self.transact(Access::Read(&|_| Ok(())), work)
    }

    /// A read that takes a round trip for each level of queries that depend on others' answers. `work` is
    /// first run with some queries finding nothing, so it must have no effect but its result.
    #[track_caller]
    pub fn read_at_once<T>(&self, work: impl Fn(&Tx) -> Result<T>) -> Result<T> {
        self.transact(Access::ReadAtOnce(Location::caller()), work)
    }

    /// Nothing else writes to the store while `work` runs. An error undoes all that it did.
    pub fn write<T>(&self, work: impl FnMut(&Tx) -> Result<T>) -> Result<T> {
        self.write_expecting(&|_| Ok(()), work)
    }

    pub fn write_expecting<T>(&self, reads: Reads, work: impl FnMut(&Tx) -> Result<T>) -> Result<T> {
        lock_order::before_coordination_write();
        self.transact(Access::Write(reads), work)
    }

    /// For work that seldom writes. It runs without the writers' lock, and again with it if it does write.
    pub fn write_if_needed<T>(&self, reads: Reads, mut work: impl FnMut(&Tx) -> Result<T>) -> Result<T> {
        let outcome = self.transact(Access::Read(reads), |tx| {
            let session = OnlyReading::on(tx.session);
            let outcome = work(&Tx::new(&session, tx.now));
            if session.was_asked_to_write() { Ok(None) } else { outcome.map(Some) }
        })?;
        outcome.map_or_else(|| self.write_expecting(reads, work), Ok)
    }

    pub fn compact(&self, how: Compacting) -> Result<()> {
        self.backend.compact(how)
    }

    /// Between the transactions of a long job.
    pub fn give_way(&self) {
        self.backend.give_way();
    }

    /// With no topic, the signal is for every change.
    pub fn signal(&self, topic: Option<&str>) -> ChangeSignal {
        ChangeSignal::of(self.backend.bell(if topic.is_some() { BellKind::Topics } else { BellKind::AnyChange }), topic)
    }

    fn transact<T>(&self, access: Access, mut work: impl FnMut(&Tx) -> Result<T>) -> Result<T> {
        let mut outcome = None;
        self.backend.transact(access, &mut |real| {
            let tx = Tx::new(real.session, self.clock.in_place_of(real.now));
            outcome = Some(work(&tx)?);
            real.wakeups.set(tx.wakeups.get());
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
