//! Putting off Ctrl-C or a TERM until this process has tidied up.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
};

use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag,
};

/// While it lives, the first signal is only noted. Dropping it then ends the process by that signal.
pub struct Interruption {
    signal: Arc<AtomicUsize>,
    ends_at_once: Arc<AtomicBool>,
}

impl Interruption {
    pub fn put_off() -> io::Result<Self> {
        let this = Self { signal: Arc::default(), ends_at_once: Arc::default() };
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_default(signal, this.ends_at_once.clone())?;
            flag::register_usize(signal, this.signal.clone(), signal as usize)?;
        }
        // A second Ctrl-C does not wait for a slow store. A second TERM does, since `timeout` sends two at once.
        flag::register(SIGINT, this.ends_at_once.clone())?;
        Ok(this)
    }

    pub fn has_come(&self) -> bool {
        self.signal.load(Ordering::SeqCst) != 0
    }
}

impl Drop for Interruption {
    fn drop(&mut self) {
        self.ends_at_once.store(true, Ordering::SeqCst);
        if self.has_come() {
            signal_hook::low_level::emulate_default_handler(self.signal.load(Ordering::SeqCst) as i32).ok();
        }
    }
}
