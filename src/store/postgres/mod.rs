//! A project's coordination store in PostgreSQL: one schema, and one advisory lock for its writers.
//!
//! Only a listener sets anything for its session, and no statement is named, so a connection carries no state from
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
    collections::HashMap,
    panic::Location,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use self::{
    address::Address,
    connection::{Connection, Statement},
    layout::{Layout, Opening},
    listener::Listener,
    pool::Pool,
    session::{Answers, BatchingSession, Rehearsal, without_repeats},
};
use super::{
    Access, Backend, Registry, Tx,
    change_signal::{Bell, BellKind},
};
use crate::base::{Code, Error, Result, Time, id};

/// How many connections a transaction may lose before it gives up.
const ATTEMPTS: usize = 3;
/// How long to keep asking what became of a commit whose reply was lost.
const COMMIT_CHECK_TIMEOUT: Duration = Duration::from_secs(10);
const MOST_SNAPSHOTS: usize = 5;
const LONGEST_HABIT: usize = 12;
const RETRY_DELAY: Duration = Duration::from_millis(100);

pub struct Postgres {
    address: Arc<Address>,
    layout: Layout,
    pool: Pool,
    /// One for each kind of bell.
    listeners: [Listener; 2],
    /// What each place in the code asked the last time. A server traces its caller with the same queries
    /// on every call, and so can send them all at once.
    habits: Mutex<HashMap<&'static Location<'static>, Vec<Statement>>>,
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
            listeners: Default::default(),
            habits: Mutex::default(),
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
        let mut run = |opening: Opening, queries: &[Statement], work: &mut dyn FnMut(&Tx) -> Result<()>| {
            let (now, answers) = self.layout.begin(&connection, opening, queries)?;
            let session = BatchingSession::on(&connection, answers);
            let tx = Tx::new(&session, now);
            work(&tx)?;
            if opening == Opening::Read || connection.is_broken() {
                return connection.batch("COMMIT").map(drop);
            }
            session.send([self.layout.commit(receipt.insert(id::random()), tx.wakeups.get())]).map(drop)
        };
        let outcome = match access {
            Access::Write(reads) => run(Opening::Write, &Rehearsal::of(reads), work),
            Access::Read(reads) => run(Opening::Read, &Rehearsal::of(reads), work),
            Access::ReadAtOnce(place) => match self.read_from_snapshots(&connection, place, work) {
                Ok(Some(outcome)) => return Ok(Attempt::Over(outcome)),
                Ok(None) => run(Opening::Read, &[], work),
                Err(error) => Err(error),
            },
        };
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

    /// Runs `work` on a snapshot of all that it has asked so far, until it asks nothing more. Nothing if it
    /// goes on asking.
    fn read_from_snapshots(
        &self,
        connection: &Connection,
        place: &'static Location<'static>,
        work: &mut dyn FnMut(&Tx) -> Result<()>,
    ) -> Result<Option<Result<()>>> {
        let habits = || self.habits.lock().unwrap_or_else(PoisonError::into_inner);
        let mut queries = habits().remove(place).unwrap_or_default();
        let (mut now, mut answers) = (Time(0), Answers::new());
        for round in 0..=MOST_SNAPSHOTS {
            if round > 0 {
                let time;
                (time, answers) = self.layout.begin(connection, Opening::Snapshot, &queries)?;
                // The time stays the first one, or a query that depends on it would be new in every round.
                now = if round == 1 { time } else { now };
            }
            let rehearsal = Rehearsal::knowing(&answers);
            let outcome = work(&Tx::new(&rehearsal, now));
            let asked = rehearsal.into_asked();
            if round > 0 && asked.iter().all(|query| answers.contains_key(query)) {
                habits().insert(place, asked.into_iter().take(LONGEST_HABIT).collect());
                return Ok(Some(outcome));
            }
            queries = without_repeats([queries, asked].concat());
        }
        Ok(None)
    }

    /// Whether the commit went through. Its transaction held the project's lock, so whoever gets
    /// that lock next sees its end. A transaction id would not do: a crash can reuse one.
    fn did_commit(&self, receipt: &str) -> Result<bool> {
        let look = |connection: &Connection| {
            let found = self.layout.has_receipt(connection, receipt);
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
            Access::Write(_) => Some(self.pool.write_permit()?),
            _ => None,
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

    fn bell(&self, kind: BellKind) -> Arc<Bell> {
        self.listeners[kind as usize].bell(&self.address, self.layout.listen(kind))
    }
}
