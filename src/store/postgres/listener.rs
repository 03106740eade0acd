//! Wake-ups by LISTEN, on a connection that lasts only while something in this process waits.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use super::{address::Address, connection::Connection, pool::locked};
use crate::{
    base::Result,
    store::change_signal::{Bell, Slots},
};

/// How often to ask whether anyone still waits, and whether the server is still there.
const CHECK_INTERVAL: Duration = Duration::from_secs(5);
const RECONNECT_DELAY: Duration = Duration::from_millis(500);

#[derive(Clone, Default)]
pub struct Listener(Arc<Mutex<Option<Arc<Bell>>>>);

impl Listener {
    /// Returns at once. Waiters are woken when the listening begins, for any change that came before.
    pub fn bell(&self, address: &Arc<Address>, statement: String) -> Arc<Bell> {
        let start = || {
            let listener = self.clone();
            let address = address.clone();
            std::thread::spawn(move || {
                while let Err(error) = listener.listen(&address, &statement) {
                    tracing::debug!("not listening for wake-ups: {}", error.message);
                    std::thread::sleep(RECONNECT_DELAY);
                    if listener.stop_if_unused() {
                        break;
                    }
                }
            });
            Bell::new()
        };
        locked(&self.0).get_or_insert_with(start).clone()
    }

    /// Returns `Ok` once nobody waits.
    fn listen(&self, address: &Arc<Address>, statement: &str) -> Result<()> {
        let connection = Connection::open(address)?;
        connection.batch(statement)?;
        self.ring(Slots::MAX);
        loop {
            let started = Instant::now();
            while started.elapsed() < CHECK_INTERVAL
                && let Some(slots) = connection.wait_for_notification(CHECK_INTERVAL)?
            {
                self.ring(slots);
            }
            if self.stop_if_unused() {
                return Ok(());
            }
            connection.batch("SELECT 1")?;
        }
    }

    fn ring(&self, slots: Slots) {
        if let Some(bell) = locked(&self.0).as_ref() {
            bell.ring(slots);
        }
    }

    /// Gives the bell up if nobody else has it. The next waiter then starts a new listener.
    fn stop_if_unused(&self) -> bool {
        locked(&self.0).take_if(|bell| Arc::strong_count(bell) == 1).is_some()
    }
}
