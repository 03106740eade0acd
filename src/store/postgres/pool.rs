//! A process's few connections to one project.

use std::{
    ops::Deref,
    sync::{
        Arc, Condvar, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use super::{
    address::Address,
    connection::{self, Connection, QUEUE},
};
use crate::base::{Error, Result};

const CONNECTIONS: usize = 4;
/// A burst's extra connections are closed once they have been idle for this long.
const IDLE: Duration = Duration::from_secs(30);
/// After an attempt to connect that took this long to fail, the next ones fail at once for as
/// long. One call makes several transactions, and must not wait for a dead server in each.
const RESPITE: Duration = Duration::from_secs(2);

pub struct Pool {
    address: Arc<Address>,
    connections: Gate,
    /// Writers take turns anyway. Queueing here leaves the other connections to readers.
    writers: Gate,
    /// The one that was used last is at the end.
    idle: Mutex<Vec<(Connection, Instant)>>,
    outage: Mutex<Option<(Error, Instant)>>,
}

/// Goes back to the pool when it is dropped, by when its transaction must be over.
pub struct Borrowed<'a> {
    pool: &'a Pool,
    connection: Option<Connection>,
    _pass: Pass<'a>,
}

impl Pool {
    pub fn new(address: Arc<Address>) -> Pool {
        Pool {
            address,
            connections: Gate::new(CONNECTIONS),
            writers: Gate::new(1),
            idle: Mutex::default(),
            outage: Mutex::default(),
        }
    }

    pub fn turn_to_write(&self) -> Result<Pass<'_>> {
        self.writers.enter().ok_or_else(|| connection::busy(&self.address))
    }

    pub fn take(&self) -> Result<Borrowed<'_>> {
        let pass = self.connections.enter().ok_or_else(|| connection::busy(&self.address))?;
        let reused = {
            let mut idle = locked(&self.idle);
            let last = idle.pop();
            idle.retain(|(_, since)| since.elapsed() < IDLE);
            last
        };
        let connection = match reused {
            Some((connection, _)) => connection,
            None => self.connect()?,
        };
        Ok(Borrowed { pool: self, connection: Some(connection), _pass: pass })
    }

    fn connect(&self) -> Result<Connection> {
        if let Some((error, _)) = locked(&self.outage).as_ref().filter(|(_, since)| since.elapsed() < RESPITE) {
            return Err(error.clone());
        }
        let started = Instant::now();
        let outcome = Connection::open(&self.address);
        if let Err(error) = &outcome {
            *locked(&self.outage) = (started.elapsed() >= RESPITE).then(|| (error.clone(), Instant::now()));
        }
        outcome
    }
}

impl Deref for Borrowed<'_> {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.connection.as_ref().expect("it is taken only on drop")
    }
}

impl Drop for Borrowed<'_> {
    fn drop(&mut self) {
        match self.connection.take() {
            // What broke one, such as a restart, has broken the others too.
            Some(connection) if connection.is_broken() => locked(&self.pool.idle).clear(),
            Some(connection) if !std::thread::panicking() => locked(&self.pool.idle).push((connection, Instant::now())),
            _ => {}
        }
    }
}

/// Lets a fixed number of threads in, in the order in which they came.
struct Gate {
    places: usize,
    /// Those at its front are inside.
    line: Mutex<Vec<u64>>,
    tickets: AtomicU64,
    moved: Condvar,
}

pub struct Pass<'a> {
    gate: &'a Gate,
    ticket: u64,
}

impl Gate {
    fn new(places: usize) -> Gate {
        Gate { places, line: Mutex::default(), tickets: AtomicU64::new(0), moved: Condvar::new() }
    }

    fn enter(&self) -> Option<Pass<'_>> {
        let pass = Pass { gate: self, ticket: self.tickets.fetch_add(1, Ordering::Relaxed) };
        let is_outside = |line: &mut Vec<u64>| line.iter().take(self.places).all(|inside| *inside != pass.ticket);
        let mut line = locked(&self.line);
        line.push(pass.ticket);
        let (line, waited) =
            self.moved.wait_timeout_while(line, QUEUE, is_outside).unwrap_or_else(PoisonError::into_inner);
        drop(line);
        (!waited.timed_out()).then_some(pass)
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        locked(&self.gate.line).retain(|ticket| *ticket != self.ticket);
        self.gate.moved.notify_all();
    }
}

pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
