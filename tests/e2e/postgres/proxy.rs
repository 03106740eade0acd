//! A bad or slow network on loopback, between tagout and a scratch server. It also counts round trips.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
    time::Duration,
};

use bstr::ByteSlice;

use super::Server;

/// What happens to the next commit that stores a message.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The server never gets the commit.
    CommitLost,
    /// The server commits, and the client never hears of it.
    ReplyLost,
    /// The same, and no connection gets through afterwards.
    ReplyLostAndDown,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct RoundTrips {
    pub all: usize,
    /// From the one that asks for the project's lock to the one that commits.
    pub under_lock: usize,
}

#[derive(Default)]
struct State {
    fault: Option<Fault>,
    down: bool,
    silent: bool,
    delay: Duration,
    round_trips: RoundTrips,
}

pub struct Proxy {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Proxy {
    pub fn to(server: &Server) -> Proxy {
        let (listener, port) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.port());
        let own = format!(":{}/", listener.local_addr().unwrap().port());
        let proxy = Proxy { url: server.url.replace(&format!(":{port}/"), &own), state: Arc::default() };
        let state = proxy.state.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten().filter(|_| !state.lock().unwrap().down) {
                let (upstream, state) = (TcpStream::connect(("127.0.0.1", port)).unwrap(), state.clone());
                thread::spawn(move || relay(&client, &upstream, &state));
            }
        });
        proxy
    }

    pub fn arm(&self, fault: Fault) {
        self.state.lock().unwrap().fault = Some(fault);
    }

    pub fn has_struck(&self) -> bool {
        self.state.lock().unwrap().fault.is_none()
    }

    /// It is added to each round trip.
    pub fn set_delay(&self, delay: Duration) {
        self.state.lock().unwrap().delay = delay;
    }

    /// Those of all connections, while `work` runs.
    pub fn round_trips<T>(&self, work: impl FnOnce() -> T) -> RoundTrips {
        self.state.lock().unwrap().round_trips = RoundTrips::default();
        work();
        self.state.lock().unwrap().round_trips
    }

    /// Connections stay open, and what the client sends is dropped.
    pub fn set_silent(&self, silent: bool) {
        self.state.lock().unwrap().silent = silent;
    }
}

fn relay(client: &TcpStream, upstream: &TcpStream, state: &Mutex<State>) {
    let (is_reply_lost, was_answered) = (Mutex::new(false), Mutex::new(true));
    let pump = |mut from: &TcpStream, mut to: &TcpStream, pass: &mut dyn FnMut(&[u8]) -> Option<bool>| {
        let mut buffer = vec![0; 1 << 16];
        to.set_nodelay(true).ok();
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            match pass(&buffer[..length]) {
                Some(true) if to.write_all(&buffer[..length]).is_ok() => {}
                Some(false) => {}
                _ => break,
            }
        }
        [from, to].iter().for_each(|stream| drop(stream.shutdown(Shutdown::Both)));
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            pump(upstream, client, &mut |bytes| {
                // These bytes say that the server is ready for more.
                *was_answered.lock().unwrap() |= bytes.contains_str(b"Z\0\0\0\x05");
                (!*is_reply_lost.lock().unwrap()).then_some(true)
            })
        });
        let (mut has_message, mut has_lock) = (false, false);
        pump(client, upstream, &mut |bytes| {
            let mut state = state.lock().unwrap();
            let is_commit = bytes.contains_str("COMMIT\0");
            has_lock |= bytes.contains_str("pg_advisory_xact_lock");
            if std::mem::take(&mut *was_answered.lock().unwrap()) {
                state.round_trips.all += 1;
                state.round_trips.under_lock += usize::from(has_lock);
            }
            has_lock &= !is_commit && !bytes.contains_str("ROLLBACK\0");
            has_message |= bytes.contains_str("INSERT INTO messages");
            let fault = state.fault.take_if(|_| is_commit && has_message);
            has_message &= !is_commit;
            *is_reply_lost.lock().unwrap() |= fault.is_some();
            state.down |= fault == Some(Fault::ReplyLostAndDown);
            let (delay, is_silent) = (state.delay, state.silent);
            drop(state);
            thread::sleep(delay);
            (fault != Some(Fault::CommitLost)).then_some(!is_silent)
        });
    });
}
