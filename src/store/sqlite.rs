//! A store in an SQLite file.

use std::{
    cell::{Cell, RefCell},
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, OnceLock, PoisonError},
    time::{Duration, Instant},
};

use rusqlite::{
    Connection, ErrorCode, OpenFlags,
    config::DbConfig,
    types::{Assign, ValueRef},
};

use super::{
    Access, Backend, FileLock, Registry, Row, Session, Tx, Value, change_signal,
    change_signal::{Bell, BellKind, Wakeups},
    file_lock::QueuedLock,
    schema::Schema,
    shared_folder,
};
use crate::base::{Code, Error, Result, Time, file::create_private_folder, poll};

pub(super) const REPAIR: &str = "Run `tagout doctor --repair` to set the damaged store aside and start a new one.";
const SERIAL: &str = "INTEGER PRIMARY KEY AUTOINCREMENT";
const PAGE_SIZE: u64 = 4096;
/// How long a writer queues before it reports the store as busy.
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);
const MODE_CHANGE_WAIT: Duration = Duration::from_secs(3);
/// A long job holds the lock for this long while another process waits. That is about one hook's time.
const FAIR_HOLD: Duration = Duration::from_millis(8);
/// And for this long otherwise, so that a process which comes then does not wait for a large commit.
const LONGEST_HOLD: Duration = Duration::from_millis(50);
/// The first process to open a store reads its whole log, so one that runs for a moment keeps
/// the log this short. A server's open connection spares everyone that read.
const SHORT_LOG: u64 = 512 * 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// Survives a killed process.
    Process,
    /// Survives a power cut. For what must be safe before a user's file is overwritten.
    Power,
}

#[derive(Clone, Copy)]
pub enum Compacting {
    /// Rewrites the file, which takes seconds for a large one. Nothing is left even of rows that an older tagout deleted.
    Whole,
    /// Cuts off the free pages. Within a page, a row is overwritten as it is deleted.
    Quick,
}

pub struct Sqlite {
    file: PathBuf,
    schema: &'static Schema,
    idle: Mutex<Vec<OpenConnection>>,
    bells: [OnceLock<Arc<Bell>>; 2],
}

struct OpenConnection {
    connection: Connection,
    /// A different inode means that the file was replaced under a running server.
    inode: u64,
    writes: u64,
}

/// The right to write, held across several transactions.
pub struct Writer<'a> {
    store: &'a Sqlite,
    lock: RefCell<Option<FileLock>>,
    taken_at: Cell<Instant>,
}

impl Sqlite {
    pub fn at(folder: &Path, schema: &'static Schema) -> Arc<Sqlite> {
        static OPEN: Registry<PathBuf, Sqlite> = Registry::new();
        let file = folder.join(schema.name).with_extension("db");
        OPEN.get(file.clone(), || Sqlite { file, schema, idle: Mutex::default(), bells: Default::default() })
    }

    /// Whether it has been made. Using one that has gone since is an error.
    pub fn exists(&self) -> bool {
        self.file.exists() || self.has_left_traces()
    }

    /// The files that make up the store, and that show that there was one.
    pub fn files(&self) -> [PathBuf; 4] {
        let [db, log, memory] = ["db", "db-wal", "db-shm"].map(|extension| self.file.with_extension(extension));
        [self.mark(), log, memory, db]
    }

    /// Its name is unlike the others', so that it outlasts `rm ledger.*`.
    fn mark(&self) -> PathBuf {
        self.file.with_file_name(format!("has-{}", self.schema.name))
    }

    fn leave_mark(&self) -> Result<()> {
        if self.schema.is_irreplaceable {
            fs::write(self.mark(), "").map_err(|cause| self.io_error(&cause))?;
        }
        Ok(())
    }

    fn has_left_traces(&self) -> bool {
        self.schema.is_irreplaceable && self.files().iter().any(|file| file.exists())
    }

    pub fn read<T>(&self, work: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        self.with_connection(|open| self.run(open, "BEGIN", work))
    }

    pub fn writer(&self) -> Result<Writer<'_>> {
        // Opening may create or migrate the store, which takes the lock itself.
        self.with_connection(|_| Ok(()))?;
        Ok(Writer { store: self, lock: RefCell::new(Some(self.lock()?)), taken_at: Cell::new(Instant::now()) })
    }

    /// The file and its log both keep the bytes of deleted rows until then.
    pub fn compact(&self, how: Compacting) -> Result<()> {
        let _writer = self.writer()?;
        let is_busy = self.with_connection(|OpenConnection { connection, .. }| {
            let copied = match how {
                // The copy may be large, so it is made on the disk.
                Compacting::Whole => connection.execute_batch("PRAGMA temp_store = FILE; VACUUM;"),
                Compacting::Quick => connection.pragma_query(None, "incremental_vacuum", |_| Ok(())),
            };
            connection.execute_batch("PRAGMA temp_store = MEMORY").and(copied).map_err(|cause| self.error(cause))?;
            connection
                .query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))
                .map_err(|cause| self.error(cause))
        })?;
        if is_busy { Err(self.busy()) } else { Ok(()) }
    }

    fn lock_file(&self) -> QueuedLock {
        QueuedLock(self.file.with_extension("lock"))
    }

    fn lock(&self) -> Result<FileLock> {
        let lock = self.lock_file().acquire(BUSY_TIMEOUT).map_err(|cause| self.io_error(&cause))?;
        lock.ok_or_else(|| self.busy())
    }

    fn with_connection<T>(&self, work: impl FnOnce(&mut OpenConnection) -> Result<T>) -> Result<T> {
        let file = match fs::metadata(&self.file) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => self.create()?,
            found => found.map_err(|cause| self.io_error(&cause))?,
        };
        // SQLite would take an emptied file for a new store. A real one never has fewer pages.
        if file.len() < PAGE_SIZE * 8 {
            return Err(self.damaged("it was cut short"));
        }
        let reused =
            self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop().filter(|open| open.inode == file.ino());
        let mut open = match reused {
            Some(open) => open,
            None => OpenConnection { connection: self.open()?, inode: file.ino(), writes: 0 },
        };
        let outcome = work(&mut open);
        self.idle.lock().unwrap_or_else(PoisonError::into_inner).push(open);
        outcome
    }

    /// The file is renamed into place once it is complete, so one without a format version is damaged.
    fn create(&self) -> Result<fs::Metadata> {
        let io = |cause| self.io_error(&cause);
        let folder = self.folder();
        create_private_folder(folder).map_err(io)?;
        let _lock = self.lock()?;
        if !self.file.exists() {
            if self.has_left_traces() {
                let hint = "Put it back, or run `tagout doctor --repair` to start a new one.";
                return Err(Error::new(
                    Code::StoreDamaged,
                    format!("the store {} is missing", self.file.display()),
                    hint,
                ));
            }
            for leftover in ["db-wal", "db-shm", "db-journal", "new"] {
                fs::remove_file(self.file.with_extension(leftover)).ok();
            }
            let draft = self.file.with_extension("new");
            let mode = if shared_folder::is_shared(folder) { "DELETE" } else { "WAL" };
            let tables = self.schema.upgrade(0, SERIAL);
            let version = self.schema.version();
            let sql = format!(
                "PRAGMA page_size = {PAGE_SIZE}; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
                 BEGIN; {tables} PRAGMA user_version = {version}; COMMIT; PRAGMA journal_mode = {mode};"
            );
            Connection::open(&draft).and_then(|new| new.execute_batch(&sql)).map_err(|cause| self.error(cause))?;
            fs::File::open(&draft)
                .and_then(|file| file.sync_all())
                .and_then(|()| fs::rename(&draft, &self.file))
                .map_err(io)?;
            self.leave_mark()?;
        }
        fs::metadata(&self.file).map_err(io)
    }

    fn connect(&self) -> rusqlite::Result<Connection> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&self.file, flags)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        // Otherwise a statement with `LIKE ?` or `LIMIT ?` is compiled again each time that it runs.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        Ok(connection)
    }

    /// The mode is stored in the file, so a machine to which the folder is local then keeps to it too.
    fn connect_without_log(&self) -> Result<Connection> {
        // Only a connection that is alone can change the mode, so processes that start together have to
        // close theirs and come back at different times.
        let pause = Duration::from_millis(fastrand::u64(5..50));
        let connected = poll::find(MODE_CHANGE_WAIT, pause, || {
            let connected = self.connect().and_then(|connection| {
                connection.execute_batch("PRAGMA journal_mode = DELETE")?;
                Ok(connection)
            });
            match connected {
                Err(cause) if cause.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => None,
                connected => Some(connected.map_err(|cause| self.error(cause))),
            }
        });
        connected.unwrap_or_else(|| {
            let file = self.file.display();
            Err(Error::new(
                Code::StoreBusy,
                format!("{file} is on a shared folder, and is open elsewhere in a mode that is not safe there"),
                "Stop the agents and servers that use this repository, on every machine, and try again.",
            ))
        })
    }

    fn open(&self) -> Result<Connection> {
        let sql = |cause| self.error(cause);
        let is_shared = shared_folder::is_shared(&self.file);
        let connection = if is_shared { self.connect_without_log()? } else { self.connect().map_err(sql)? };
        connection.set_prepared_statement_cache_capacity(128);
        if self.version(&connection)? < self.schema.version() {
            let _lock = self.lock()?;
            let steps = self.schema.upgrade(self.version(&connection)?, SERIAL);
            let version = self.schema.version();
            connection
                .execute_batch(&format!("BEGIN IMMEDIATE; {steps} PRAGMA user_version = {version}; COMMIT;"))
                .map_err(sql)?;
            self.leave_mark()?;
        }
        connection
            .execute_batch("PRAGMA synchronous = NORMAL; PRAGMA checkpoint_fullfsync = ON; PRAGMA foreign_keys = ON; PRAGMA secure_delete = FAST; PRAGMA temp_store = MEMORY;")
            .map_err(sql)?;
        if is_shared {
            // Without the write-ahead log, anything less can damage the store in a power cut.
            connection.execute_batch("PRAGMA synchronous = FULL").map_err(sql)?;
        }
        Ok(connection)
    }

    fn version(&self, connection: &Connection) -> Result<usize> {
        let read = || connection.prepare_cached("PRAGMA user_version")?.query_row([], |row| row.get(0));
        let version: i64 = read().map_err(|cause| self.error(cause))?;
        match usize::try_from(version) {
            Ok(0) | Err(_) => Err(self.damaged("it has no format version")),
            Ok(newer) if newer > self.schema.version() => {
                let message = format!(
                    "{} has format {newer}, and this tagout reads up to format {}",
                    self.file.display(),
                    self.schema.version()
                );
                Err(Error::new(Code::StoreTooNew, message, "Upgrade tagout. The store was left untouched."))
            }
            Ok(version) => Ok(version),
        }
    }

    fn run<T>(&self, open: &OpenConnection, begin: &str, work: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        let session = SqliteSession { store: self, connection: &open.connection };
        session.execute(begin, &[])?;
        let tx = Tx::new(&session, Time::now());
        // A newer tagout may have migrated the store under a running server.
        let outcome = self.version(&open.connection).and_then(|_| work(&tx));
        let outcome = outcome.and_then(|value| session.execute("COMMIT", &[]).map(|_| value));
        match &outcome {
            Ok(_) => self.ring(tx.wakeups.get()),
            // SQLite rolls back by itself after some errors, and then this one has nothing to do.
            Err(_) => {
                session.execute("ROLLBACK", &[]).ok();
            }
        }
        outcome
    }

    fn folder(&self) -> &Path {
        self.file.parent().expect("the file was joined onto a folder")
    }

    fn ring(&self, wakeups: Wakeups) {
        for (kind, slots) in [(BellKind::Topics, wakeups.topics), (BellKind::AnyChange, wakeups.is_any_change.into())] {
            if slots != 0 {
                change_signal::ring_file(&kind.file(self.folder()), slots);
            }
        }
    }

    fn shorten_log(&self, open: &OpenConnection) {
        let is_server = open.writes > 16;
        if !is_server && fs::metadata(self.file.with_extension("db-wal")).is_ok_and(|log| log.len() > SHORT_LOG) {
            // A reader in the way is no failure: the next writer tries again.
            open.connection.busy_timeout(Duration::ZERO).ok();
            open.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").ok();
            open.connection.busy_timeout(BUSY_TIMEOUT).ok();
        }
    }

    fn error(&self, cause: rusqlite::Error) -> Error {
        match cause.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => self.damaged(&cause.to_string()),
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => self.busy(),
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
                self.io_error(&io::ErrorKind::PermissionDenied.into())
            }
            Some(ErrorCode::DiskFull) => self.io_error(&io::ErrorKind::StorageFull.into()),
            Some(ErrorCode::SystemIoFailure) => Error::new(
                Code::Io,
                format!("cannot use {}: {cause}", self.file.display()),
                "Check that the disk has room, then try again.",
            ),
            _ if is_missing_table(&cause) => self.damaged(&cause.to_string()),
            _ => Error::internal(cause),
        }
    }

    fn io_error(&self, cause: &io::Error) -> Error {
        if !matches!(cause.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem) {
            return Error::io("use", &self.file, cause);
        }
        let hint =
            "In a sandbox, call tagout's MCP tools instead: they run outside it. Otherwise make the folder writable.";
        Error::new(Code::StoreReadOnly, format!("the store {} is read-only here", self.file.display()), hint)
    }

    fn damaged(&self, why: &str) -> Error {
        Error::new(Code::StoreDamaged, format!("the store {} is damaged: {why}", self.file.display()), REPAIR)
    }

    fn busy(&self) -> Error {
        let hint = "Try again. If it stays busy, look for a tagout process that is suspended.";
        Error::new(
            Code::StoreBusy,
            format!("another process has been writing to {} for 10s", self.file.display()),
            hint,
        )
    }
}

impl Writer<'_> {
    /// Whether it has held the lock for as long as others should have to wait.
    pub fn should_give_way(&self) -> bool {
        let held = self.taken_at.get().elapsed();
        held > LONGEST_HOLD || held > FAIR_HOLD && self.store.lock_file().has_waiters()
    }

    /// Commits what `tx` has done, lets in the writers that wait, and goes on in a new transaction.
    /// `first` runs before that, with the lock held again.
    pub fn give_way(&self, tx: &Tx, first: impl FnOnce() -> Result<()>) -> Result<()> {
        tx.execute("COMMIT", &[])?;
        self.lock.take();
        self.store.give_way();
        self.lock.replace(Some(self.store.lock()?));
        self.taken_at.set(Instant::now());
        first()?;
        tx.execute("BEGIN IMMEDIATE", &[])
    }

    pub fn write<T>(&self, durability: Durability, work: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        let store = self.store;
        store.with_connection(|open| {
            let set = |sql| if durability == Durability::Power { open.connection.execute_batch(sql) } else { Ok(()) };
            set("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;").map_err(|cause| store.error(cause))?;
            let outcome = store.run(open, "BEGIN IMMEDIATE", work);
            set("PRAGMA synchronous = NORMAL; PRAGMA fullfsync = OFF;").ok();
            open.writes += 1;
            store.shorten_log(open);
            outcome
        })
    }
}

impl Backend for Sqlite {
    fn transact(&self, access: Access, work: &mut dyn FnMut(&Tx) -> Result<()>) -> Result<()> {
        match access {
            Access::Read(_) | Access::ReadAtOnce(_) => self.read(work),
            Access::Write(_) => self.writer()?.write(Durability::Process, work),
        }
    }

    fn bell(&self, kind: BellKind) -> Arc<Bell> {
        self.bells[kind as usize].get_or_init(|| Bell::on_file(&kind.file(self.folder()))).clone()
    }

    fn give_way(&self) {
        self.lock_file().let_waiters_in();
    }

    fn compact(&self, how: Compacting) -> Result<()> {
        Sqlite::compact(self, how)
    }
}

struct SqliteSession<'a> {
    store: &'a Sqlite,
    connection: &'a Connection,
}

impl Session for SqliteSession<'_> {
    fn execute(&self, sql: &str, args: &[Value]) -> Result<u64> {
        let run = || self.connection.prepare_cached(sql)?.execute(rusqlite::params_from_iter(args));
        run().map(|rows| rows as u64).map_err(|cause| self.store.error(cause))
    }

    fn query(&self, sql: &str, args: &[Value]) -> Result<Vec<Row>> {
        let run = || {
            let mut statement = self.connection.prepare_cached(sql)?;
            let width = statement.column_count();
            let read = |row: &rusqlite::Row| {
                (0..width).map(|column| row.get_ref(column).map(owned)).collect::<Result<_, _>>().map(Row::new)
            };
            statement.query_map(rusqlite::params_from_iter(args), read)?.collect::<Result<_, _>>()
        };
        run().map_err(|cause| self.store.error(cause))
    }
}

/// SQLite has no code for this, only the general `SQLITE_ERROR` and a message.
fn is_missing_table(cause: &rusqlite::Error) -> bool {
    match cause {
        rusqlite::Error::SqliteFailure(_, Some(message)) | rusqlite::Error::SqlInputError { msg: message, .. } => {
            message.starts_with("no such table")
        }
        _ => false,
    }
}

fn owned(value: ValueRef) -> Value {
    match value {
        ValueRef::Null | ValueRef::Real(_) => Value::Null,
        ValueRef::Integer(number) => Value::Int(number),
        ValueRef::Text(text) => Value::Text(String::from_utf8_lossy(text).into_owned()),
        ValueRef::Blob(bytes) => Value::Bytes(bytes.to_vec()),
    }
}

impl rusqlite::ToSql for Value {
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        match self {
            Value::Null => parameter.assign_null(),
            Value::Int(number) => parameter.assign_int(*number),
            Value::Text(text) => parameter.assign_transient_text(text),
            Value::Bytes(bytes) => parameter.assign_transient_blob(bytes),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_table_is_told_from_other_errors() {
        let connection = Connection::open_in_memory().unwrap();
        assert!(is_missing_table(&connection.prepare("SELECT 1 FROM leases").unwrap_err()));
        assert!(!is_missing_table(&connection.prepare("SELECT 'no such table' FROM FROM").unwrap_err()));
    }
}
