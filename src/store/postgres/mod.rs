//! A project's coordination store in PostgreSQL: one schema, and one advisory lock for its writers.
//!
//! Nothing is set for a session and no statement is named, so a connection carries no state from
//! one transaction to the next.

mod address;
mod connection;
mod layout;
mod listener;
mod password;
mod pool;
mod session;
mod statement;
mod tls;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use self::{
    address::Address, connection::Connection, layout::Layout, listener::Listener, pool::Pool, session::CachingSession,
};
use super::{Access, Backend, ChangeSignal, Registry, Tx};
use crate::base::{Code, Error, Result, id};

/// How many connections a transaction may lose before it gives up.
const ATTEMPTS: usize = 3;
/// How long to keep asking what became of a commit whose reply was lost.
const COMMIT_CHECK_TIMEOUT: Duration = Duration::from_secs(10);
const RETRY_DELAY: Duration = Duration::from_millis(100);

pub struct Postgres {
    address: Arc<Address>,
    layout: Layout,
    pool: Pool,
    listener: Listener,
}

enum Attempt {
    Over(Result<()>),
    /// The connection broke, and nothing was changed.
    Lost(Error),
    /// The connection broke during the commit, which left this receipt if it went through.
    InDoubt(String),
}

impl Postgres {
    pub fn at(url: &str, project: &str) -> Result<Arc<Postgres>> {
        static OPEN: Registry<(String, String), Postgres> = Registry::new();
        let address = Arc::new(Address::parse(url)?);
        Ok(OPEN.get((url.to_owned(), project.to_owned()), || Postgres {
            layout: Layout::of(project),
            pool: Pool::new(address.clone()),
            listener: Listener::default(),
            address,
        }))
    }

    /// Says where the store is, without the password.
    pub fn describe(&self) -> String {
        format!("schema {} of {}", self.layout.schema, self.address)
    }

    fn attempt(&self, access: Access, work: &mut dyn FnMut(&Tx) -> Result<()>) -> Result<Attempt> {
        let connection = self.pool.take()?;
        let mut receipt = None;
        let outcome = self.layout.begin(&connection, access).and_then(|now| {
            let session = CachingSession::on(&connection);
            let tx = Tx::new(&session, now);
            work(&tx)?;
            if access == Access::Read || connection.is_broken() {
                return connection.batch("COMMIT").map(drop);
            }
            self.layout.commit(&connection, receipt.insert(id::random()), tx.has_notified.get())
        });
        Ok(match (outcome, receipt) {
            (Ok(()), _) => Attempt::Over(Ok(())),
            (Err(_), Some(receipt)) if connection.is_broken() => Attempt::InDoubt(receipt),
            (Err(error), None) if connection.is_broken() => Attempt::Lost(error),
            (Err(error), _) => {
                connection.roll_back();
                Attempt::Over(Err(error))
            }
        })
    }

    /// Whether the commit went through. Its transaction held the project's lock, so whoever gets
    /// that lock next sees its end. A transaction id would not do: a crash can reuse one.
    fn did_commit(&self, receipt: &str) -> Result<bool> {
        let look = |connection: &Connection| {
            let found =
                self.layout.begin(connection, Access::Write).and_then(|_| self.layout.has_receipt(connection, receipt));
            connection.roll_back();
            found
        };
        let started = Instant::now();
        loop {
            match self.pool.take().and_then(|connection| look(&connection)) {
                Ok(found) => return Ok(found),
                Err(error) if error.retryable && started.elapsed() < COMMIT_CHECK_TIMEOUT => {
                    std::thread::sleep(RETRY_DELAY)
                }
                Err(error) => {
                    let message = format!("this call may or may not have taken effect: {}", error.message);
                    let hint = "Once the database is back, look at `tagout log` before you repeat the call.";
                    return Err(Error { retryable: false, ..Error::new(Code::StoreUnreachable, message, hint) });
                }
            }
        }
    }
}

impl Backend for Postgres {
    fn transact(&self, access: Access, work: &mut dyn FnMut(&Tx) -> Result<()>) -> Result<()> {
        let _permit = match access {
            Access::Write => Some(self.pool.write_permit()?),
            Access::Read => None,
        };
        let mut last = None;
        for _ in 0..ATTEMPTS {
            match self.attempt(access, work)? {
                Attempt::Over(outcome) => return outcome,
                Attempt::InDoubt(receipt) if self.did_commit(&receipt)? => return Ok(()),
                Attempt::InDoubt(_) => {}
                Attempt::Lost(error) => last = Some(error),
            }
        }
        Err(last.unwrap_or_else(|| connection::unreachable(&self.address, "the connection keeps breaking")))
    }

    fn signal(&self) -> Arc<ChangeSignal> {
        self.listener.signal(&self.address, &self.layout.schema)
    }
}
