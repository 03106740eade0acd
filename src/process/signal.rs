//! Ending processes. A signal goes to a pid only while it still has the start time on record.

use std::time::Duration;

use rustix::process::{Pid, Signal};

use super::Process;
use crate::base::poll;

/// How long a process has to end by itself after TERM, and the system to end it after KILL.
const GRACE: Duration = Duration::from_secs(3);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

impl Process {
    /// Returns whether it was sent.
    pub(super) fn signal(&self, signal: Signal) -> bool {
        let Some(pid) = i32::try_from(self.pid).ok().and_then(Pid::from_raw) else { return false };
        // Opened before the check, the handle cannot come to mean a process that reuses the pid.
        #[cfg(target_os = "linux")]
        let handle = rustix::process::pidfd_open(pid, rustix::process::PidfdFlags::empty());
        if !self.is_local() || self.is_dead() {
            return false;
        }
        #[cfg(target_os = "linux")]
        if let Ok(handle) = handle {
            return rustix::process::pidfd_send_signal(handle, signal).is_ok();
        }
        rustix::process::kill_process(pid, signal).is_ok()
    }
}

/// TERM, and then KILL for those that remain. Returns once they are gone, or after a few seconds.
pub fn end_all(processes: &[&Process]) {
    for signal in [Signal::TERM, Signal::KILL] {
        let mut signalled = Vec::new();
        for process in processes {
            if process.signal(signal) {
                signalled.push(process);
            }
        }
        poll::until(GRACE, POLL_INTERVAL, || signalled.iter().all(|process| process.is_dead()));
    }
}
