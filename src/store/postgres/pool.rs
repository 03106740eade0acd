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
    connection,
    connection::{Connection, LOCK_TIMEOUT},
};
use crate::base::{Error, Result};

const CONNECTIONS: usize = 4;
/// A burst's extra connections are closed once they have been idle for this long.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
/// After an attempt to connect that took this long to fail, the next ones fail at once for as
/// long. One call makes several transactions, and must not wait for a dead server in each.
const FAIL_FAST_PERIOD: Duration = Duration::from_secs(2);

pub struct Pool {
    address: Arc<Address>,
    connections: FairSemaphore,
    /// Only one writes at a time anyway. Queueing here leaves the other connections to readers.
    writers: FairSemaphore,
    /// The one that was used last is at the end.
    idle: Mutex<Vec<(Connection, Instant)>>,
    outage: Mutex<Option<(Error, Instant)>>,
}

/// Goes back to the pool when it is dropped, by when its transaction must be over.
pub struct Borrowed<'a> {
    pool: &'a Pool,
    connection: Option<Connection>,
    _permit: Permit<'a>,
}

impl Pool {
    pub fn new(address: Arc<Address>) -> Pool {
        Pool {
            address,
            connections: FairSemaphore::new(CONNECTIONS),
            writers: FairSemaphore::new(1),
            idle: Mutex::default(),
            outage: Mutex::default(),
        }
    }

    pub fn write_permit(&self) -> Result<Permit<'_>> {
        self.writers.acquire().ok_or_else(|| connection::busy(&self.address))
    }

    pub fn take(&self) -> Result<Borrowed<'_>> {
        let permit = self.connections.acquire().ok_or_else(|| connection::busy(&self.address))?;
        let reused = {
            let mut idle = locked(&self.idle);
            let last = idle.pop();
            idle.retain(|(_, since)| since.elapsed() < IDLE_TIMEOUT);
            last
        };
        let connection = match reused {
            Some((connection, _)) => connection,
            None => self.connect()?,
        };
        Ok(Borrowed { pool: self, connection: Some(connection), _permit: permit })
    }

    fn connect(&self) -> Result<Connection> {
        if let Some((error, since)) = locked(&self.outage).as_ref()
            && since.elapsed() < FAIL_FAST_PERIOD
        {
            return Err(error.clone());
        }
        let started = Instant::now();
        let outcome = Connection::open(&self.address);
        if let Err(error) = &outcome {
            *locked(&self.outage) = (started.elapsed() >= FAIL_FAST_PERIOD).then(|| (error.clone(), Instant::now()));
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
struct FairSemaphore {
    permits: usize,
    /// The first `permits` tickets hold a permit, and the others wait.
    queue: Mutex<Vec<u64>>,
    tickets: AtomicU64,
    moved: Condvar,
}

pub struct Permit<'a> {
    semaphore: &'a FairSemaphore,
    ticket: u64,
}

impl FairSemaphore {
    fn new(permits: usize) -> FairSemaphore {
        FairSemaphore { permits, queue: Mutex::default(), tickets: AtomicU64::new(0), moved: Condvar::new() }
    }

    fn acquire(&self) -> Option<Permit<'_>> {
        let permit = Permit { semaphore: self, ticket: self.tickets.fetch_add(1, Ordering::Relaxed) };
        let is_outside = |queue: &mut Vec<u64>| queue.iter().take(self.permits).all(|inside| *inside != permit.ticket);
        let mut queue = locked(&self.queue);
        queue.push(permit.ticket);
        let (queue, waited) =
            self.moved.wait_timeout_while(queue, LOCK_TIMEOUT, is_outside).unwrap_or_else(PoisonError::into_inner);
        drop(queue);
        (!waited.timed_out()).then_some(permit)
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        locked(&self.semaphore.queue).retain(|ticket| *ticket != self.ticket);
        self.semaphore.moved.notify_all();
    }
}

pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
