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
    iterator::Signals,
};

/// Some other part of this process has taken charge of the signals, for good.
pub(super) static ARE_CAUGHT: AtomicBool = AtomicBool::new(false);

/// Runs `last_words` when Ctrl-C or a TERM is about to end the process.
pub fn before_ending_by_signal(last_words: fn()) -> io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    let listen = move || {
        for signal in signals.forever().filter(|_| !ARE_CAUGHT.load(Ordering::SeqCst)) {
            last_words();
            signal_hook::low_level::emulate_default_handler(signal).ok();
        }
    };
    std::thread::Builder::new().spawn(listen).map(drop)
}

/// While it lives, the first signal is only noted. Dropping it then ends the process by that signal.
pub struct Interruption {
    signal: Arc<AtomicUsize>,
    ends_at_once: Arc<AtomicBool>,
}

impl Interruption {
    pub fn put_off() -> io::Result<Self> {
        ARE_CAUGHT.store(true, Ordering::SeqCst);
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
