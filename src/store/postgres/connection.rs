//! One connection, driven by the thread that uses it, with a deadline on every reply.

use std::{
    cell::{Cell, RefCell},
    error::Error as _,
    future::poll_fn,
    io,
    pin::pin,
    sync::Arc,
    task::Poll,
    time::{Duration, Instant},
};

use futures_util::{FutureExt, StreamExt, future::maybe_done, stream::BoxStream};
use tokio::runtime::Runtime;
use tokio_postgres::{
    AsyncMessage, Client, SimpleQueryMessage,
    error::{DbError, Severity, SqlState},
};

use super::{address::Address, statement};
use crate::{
    base::{Code, Error, Result, text, time},
    store::{Row, Value, change_signal::Slots},
};

/// A server that is silent for this long counts as unreachable.
const REPLY_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a writer queues for the project's lock.
pub const LOCK_TIMEOUT: Duration = Duration::from_secs(15);
const RETRY_DELAY: Duration = Duration::from_millis(50);

type PostgresError = tokio_postgres::Error;

/// A statement in the shared dialect, with its arguments.
pub type Statement = (String, Vec<Value>);

pub enum Request {
    /// Statements without parameters.
    Batch(String),
    /// The same, where they wait for a lock.
    Queued(String),
    Execute(Statement),
    Query(Statement),
}

/// Each kind of request fills one of these.
#[derive(Default)]
pub struct Reply {
    pub last_texts: Vec<String>,
    pub changed: u64,
    pub rows: Vec<Row>,
}

pub struct Connection {
    pub address: Arc<Address>,
    client: Client,
    /// Polling it is what moves bytes.
    messages: RefCell<BoxStream<'static, Result<AsyncMessage, PostgresError>>>,
    broken: Cell<bool>,
    /// What the notifications have said that nobody has asked for yet.
    notified: Cell<Slots>,
    runtime: DetachingRuntime,
}

impl Request {
    fn sql(&self) -> &str {
        match self {
            Request::Batch(sql) | Request::Queued(sql) | Request::Execute((sql, _)) | Request::Query((sql, _)) => sql,
        }
    }
}

/// A runtime that does not wait, when it ends, for a name lookup that hangs.
struct DetachingRuntime(Option<Runtime>);

impl DetachingRuntime {
    fn within<T>(&self, most: Duration, work: impl Future<Output = T>) -> Option<T> {
        self.0.as_ref()?.block_on(async { tokio::time::timeout(most, work).await.ok() })
    }
}

impl Drop for DetachingRuntime {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

impl Connection {
    pub fn open(address: &Arc<Address>) -> Result<Connection> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::internal)?;
        let runtime = DetachingRuntime(Some(runtime));
        let config = address.config();
        let tls = address.tls.connector()?;
        let started = Instant::now();
        let timeout = address.connect_timeout();
        let is_transient =
            |code: &SqlState| [SqlState::TOO_MANY_CONNECTIONS, SqlState::CANNOT_CONNECT_NOW].contains(code);
        let (client, mut socket) = loop {
            match runtime.within(timeout, config.connect(tls.clone())) {
                Some(Ok(connected)) => break connected,
                Some(Err(cause)) if cause.code().is_some_and(is_transient) && started.elapsed() < timeout => {
                    std::thread::sleep(RETRY_DELAY.mul_f32(1.0 + fastrand::f32()));
                }
                Some(Err(cause)) => return Err(refused(address, &cause)),
                None => return Err(timed_out(address, timeout)),
            }
        };
        let messages = RefCell::new(futures_util::stream::poll_fn(move |cx| socket.poll_message(cx)).boxed());
        Ok(Connection {
            address: address.clone(),
            client,
            messages,
            broken: Cell::new(false),
            notified: Cell::new(0),
            runtime,
        })
    }

    /// It cannot be used again, and the server undoes the transaction that it had open.
    pub fn is_broken(&self) -> bool {
        self.broken.get()
    }

    /// Statements without parameters, in one round trip. Returns the last row, as text.
    pub fn batch(&self, sql: &str) -> Result<Vec<String>> {
        Ok(self.send(&[Request::Batch(sql.to_owned())])?.remove(0).last_texts)
    }

    /// Sends them all at once, for the server to run in order. The first that fails gives the error.
    pub fn send(&self, requests: &[Request]) -> Result<Vec<Reply>> {
        tracing::trace!(statements = ?Vec::from_iter(requests.iter().map(Request::sql)), "round trip");
        let mut pending = Vec::new();
        for request in requests {
            let mut reply = Box::pin(maybe_done(self.ask(request)));
            // The first poll is what queues a request.
            reply.as_mut().now_or_never();
            pending.push(reply);
        }
        let mut replies = Vec::new();
        for (request, mut reply) in requests.iter().zip(pending) {
            // The replies before a queued request tell a long queue from a server that is gone.
            let most = if matches!(request, Request::Queued(_)) { LOCK_TIMEOUT + REPLY_TIMEOUT } else { REPLY_TIMEOUT };
            self.drive(most, reply.as_mut())?;
            replies.push(reply.as_mut().take_output().ok_or_else(|| self.give_up())??);
        }
        Ok(replies)
    }

    async fn ask(&self, request: &Request) -> Result<Reply> {
        let failed = |cause| self.error(&cause);
        let mut reply = Reply::default();
        match request {
            Request::Batch(sql) | Request::Queued(sql) => {
                reply.last_texts = last_row(self.client.simple_query(sql).await.map_err(failed)?)
            }
            Request::Execute((sql, args)) => {
                reply.changed = self
                    .client
                    .execute_typed(&statement::translate(sql, args), &statement::parameters(args))
                    .await
                    .map_err(failed)?;
            }
            Request::Query((sql, args)) => {
                let rows = self
                    .client
                    .query_typed(&statement::translate(sql, args), &statement::parameters(args))
                    .await
                    .map_err(failed)?;
                reply.rows = rows.iter().map(statement::read).collect::<Result<_>>()?;
            }
        }
        Ok(reply)
    }

    /// If the rollback fails, the connection is marked as broken.
    pub fn roll_back(&self) {
        if self.batch("ROLLBACK").is_err() {
            self.broken.set(true);
        }
    }

    /// The slots that are notified within this time, if any are.
    pub fn wait_for_notification(&self, most: Duration) -> Result<Option<Slots>> {
        self.drive(
            most,
            poll_fn(|_| match self.notified.take() {
                0 => Poll::Pending,
                slots => Poll::Ready(slots),
            }),
        )
    }

    /// Moves bytes until `work` is done. Nothing if the time ran out.
    fn drive<T>(&self, most: Duration, work: impl Future<Output = T>) -> Result<Option<T>> {
        let closed = || unreachable(&self.address, "the connection was closed");
        if self.is_broken() {
            return Err(closed());
        }
        let mut work = pin!(work);
        let mut messages = self.messages.borrow_mut();
        let step = poll_fn(|cx| {
            let ended = loop {
                match messages.poll_next_unpin(cx) {
                    Poll::Ready(Some(Ok(AsyncMessage::Notification(said)))) => {
                        self.notified.set(self.notified.get() | said.payload().parse().unwrap_or(Slots::MAX));
                    }
                    Poll::Ready(Some(Ok(_))) => {}
                    Poll::Ready(Some(Err(cause))) => break Some(unreachable(&self.address, &reason(&cause))),
                    Poll::Ready(None) => break Some(closed()),
                    Poll::Pending => break None,
                }
            };
            self.broken.set(ended.is_some());
            match (work.as_mut().poll(cx), ended) {
                (Poll::Ready(value), _) => Poll::Ready(Ok(value)),
                (Poll::Pending, Some(error)) => Poll::Ready(Err(error)),
                (Poll::Pending, None) => Poll::Pending,
            }
        });
        self.runtime.within(most, step).transpose()
    }

    fn give_up(&self) -> Error {
        self.broken.set(true);
        timed_out(&self.address, REPLY_TIMEOUT)
    }

    fn error(&self, cause: &PostgresError) -> Error {
        let is_fatal = |error: &&DbError| matches!(error.parsed_severity(), Some(Severity::Fatal | Severity::Panic));
        match cause.as_db_error() {
            Some(error) if !is_fatal(&error) => rejected(&self.address, error),
            _ => {
                self.broken.set(true);
                unreachable(&self.address, &reason(cause))
            }
        }
    }
}

fn last_row(messages: Vec<SimpleQueryMessage>) -> Vec<String> {
    let texts = |message: &SimpleQueryMessage| {
        let SimpleQueryMessage::Row(row) = message else { return None };
        Some((0..row.len()).map(|index| row.get(index).unwrap_or_default().to_owned()).collect())
    };
    messages.iter().rev().find_map(texts).unwrap_or_default()
}

fn reason(cause: &PostgresError) -> String {
    if let Some(error) = cause.as_db_error() {
        return text::one_line(error.message());
    }
    text::one_line(&cause.source().unwrap_or(cause).to_string())
}

pub fn unreachable(address: &Address, why: &str) -> Error {
    let hint = "Try again in a moment. If it lasts, check the server, the network, and the URL in TAGOUT_STORE or `git config tagout.store`.";
    Error::new(Code::StoreUnreachable, format!("cannot reach {address}: {why}"), hint)
}

fn timed_out(address: &Address, waited: Duration) -> Error {
    unreachable(address, &format!("it gave no answer in {}", time::span(waited)))
}

pub fn busy(address: &Address) -> Error {
    let message = format!("others have been writing to this project in {address} for {}", time::span(LOCK_TIMEOUT));
    Error::new(Code::StoreBusy, message, "Try again. If it stays busy, look at pg_stat_activity on the server.")
}

/// Every failure to connect has the code `StoreUnreachable`. One that only a change of settings
/// can mend is not retryable.
fn refused(address: &Address, cause: &PostgresError) -> Error {
    let error = unreachable(address, &reason(cause));
    let permanent = |hint: &str| Error { retryable: false, hint: hint.into(), ..error.clone() };
    let login = "Check the user, and the password in ~/.pgpass, PGPASSWORD or the store's URL.";
    match cause.code() {
        Some(&SqlState::TOO_MANY_CONNECTIONS) => {
            Error { hint: "Try again, and raise max_connections on the server.".into(), ..error }
        }
        Some(&SqlState::INVALID_CATALOG_NAME) => {
            permanent("Create the database, or correct its name in the store's URL.")
        }
        Some(code) if code.code().starts_with("28") => permanent(login),
        None if driver_says(cause, "password") => permanent(login),
        None if is_bad_certificate(cause) || driver_says(cause, "TLS") => {
            permanent("Check sslmode and sslrootcert in the store's URL, and the server's certificate.")
        }
        _ => error,
    }
}

fn is_bad_certificate(cause: &PostgresError) -> bool {
    let io_error = cause.source().and_then(|source| source.downcast_ref::<io::Error>());
    let tls_error = io_error.and_then(io::Error::get_ref).and_then(|inner| inner.downcast_ref::<rustls::Error>());
    matches!(tls_error, Some(rustls::Error::InvalidCertificate(_) | rustls::Error::NoCertificatesPresented))
}

/// tokio-postgres keeps its error kinds private, and reports a missing password or a server without
/// TLS only as text. A test below pins both wordings.
fn driver_says(cause: &PostgresError, word: &str) -> bool {
    cause.source().is_some_and(|source| source.to_string().contains(word))
}

/// The server refused one statement.
fn rejected(address: &Address, error: &DbError) -> Error {
    let said =
        |code: Code, hint: &str| Error::new(code, format!("{address}: {}", text::one_line(error.message())), hint);
    match *error.code() {
        SqlState::LOCK_NOT_AVAILABLE => busy(address),
        SqlState::QUERY_CANCELED | SqlState::T_R_DEADLOCK_DETECTED | SqlState::T_R_SERIALIZATION_FAILURE => {
            said(Code::StoreBusy, "Try again.")
        }
        SqlState::UNDEFINED_TABLE
        | SqlState::UNDEFINED_COLUMN
        | SqlState::DATA_CORRUPTED
        | SqlState::INDEX_CORRUPTED => said(Code::StoreDamaged, super::layout::REPAIR),
        SqlState::INSUFFICIENT_PRIVILEGE => said(
            Code::StoreReadOnly,
            "Grant the role CREATE on the database, and have every clone of a project log in as the same role.",
        ),
        SqlState::READ_ONLY_SQL_TRANSACTION | SqlState::FEATURE_NOT_SUPPORTED => {
            said(Code::StoreReadOnly, "Point the store's URL at the primary server, not at a standby.")
        }
        SqlState::DISK_FULL | SqlState::OUT_OF_MEMORY => said(Code::Io, "Free some room on the server and try again."),
        SqlState::CHARACTER_NOT_IN_REPERTOIRE | SqlState::UNTRANSLATABLE_CHARACTER => {
            said(Code::InvalidArgument, "Send text without NUL characters, to a database whose encoding is UTF8.")
        }
        SqlState::PROGRAM_LIMIT_EXCEEDED => said(Code::LimitExceeded, "Use a shorter name or key."),
        _ => Error::internal(format!("{address}: {} ({})", error.message(), error.code().code())),
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncWriteExt;
    use tokio_postgres::{Config, tls::MakeTlsConnect};

    use super::*;

    /// The error from a server that sends these bytes and then hangs up.
    async fn error_from(sslmode: &str, server_sends: &[u8]) -> Error {
        let url = format!("postgres://u@db/password_TLS?sslmode={sslmode}");
        let address = Address::parse(&url).unwrap();
        let (socket, mut server) = tokio::io::duplex(4096);
        server.write_all(server_sends).await.unwrap();
        server.shutdown().await.unwrap();
        let tls =
            MakeTlsConnect::<tokio::io::DuplexStream>::make_tls_connect(&mut address.tls.connector().unwrap(), "db")
                .unwrap();
        let cause = url.parse::<Config>().unwrap().connect_raw(socket, tls).await.err().unwrap();
        refused(&address, &cause)
    }

    #[tokio::test]
    async fn only_a_fault_in_the_settings_is_permanent() {
        let asks_for_password = b"R\0\0\0\x08\0\0\0\x03";
        let declines_tls = b"N";
        for (sslmode, server_sends, retryable, hint) in [
            ("disable", &asks_for_password[..], false, "Check the user"),
            ("require", declines_tls, false, "Check sslmode"),
            ("disable", b"", true, "Try again"),
            ("require", b"S", true, "Try again"),
        ] {
            let error = error_from(sslmode, server_sends).await;
            assert!(error.retryable == retryable && error.hint.for_shell.starts_with(hint), "{error:?}");
        }
    }
}
