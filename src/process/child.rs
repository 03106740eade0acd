//! A command that this process starts and stands in for: it gets the signals, and gives the exit code.

use std::{
    fs::File,
    io,
    os::unix::process::ExitStatusExt,
    process::{Command, ExitStatus},
    sync::{
        atomic::Ordering,
        mpsc,
        mpsc::{Receiver, RecvTimeoutError},
    },
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process_group};
use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM},
    iterator::Signals,
};

use super::{
    Process,
    interruption::ARE_CAUGHT,
    leash::{self, Leash},
};

pub struct Child {
    /// Nothing if it ended at once.
    pub process: Option<Process>,
    pid: u32,
    leash: Option<Leash>,
    exit: Receiver<io::Result<ExitStatus>>,
}

/// Who gets the signals that this process passes on.
#[derive(Clone, Copy)]
enum Reach {
    Command,
    Descendants,
    Group,
}

impl Child {
    /// From here on a signal ends the command, and this process lives to clean up after it.
    pub fn start(command: &mut Command) -> io::Result<Child> {
        Self::spawn(command, Reach::Command)
    }

    /// The same for a command that must not outlive this process. `lock` stays held for as long as it may run.
    pub fn start_on_a_leash(command: &mut Command, lock: File) -> io::Result<Child> {
        let is_group = leash::set_apart(command);
        let mut child = Self::spawn(command, if is_group { Reach::Group } else { Reach::Descendants })?;
        child.leash = Leash::on(child.pid, is_group, Some(lock)).ok();
        Ok(child)
    }

    fn spawn(command: &mut Command, reach: Reach) -> io::Result<Child> {
        let mut signals = Signals::new([SIGTERM])?;
        ARE_CAUGHT.store(true, Ordering::SeqCst);
        let mut child = command.spawn()?;
        // These are caught only after the spawn, so that the command still ignores the signals that
        // `nohup` or a shell's `&` ignores.
        for signal in [SIGHUP, SIGINT, SIGQUIT] {
            signals.add_signal(signal).ok();
        }
        let process = super::inspect(child.id()).map(|running| running.process);
        let (recipient, pid) = (process.clone(), child.id());
        std::thread::spawn(move || {
            // A terminal already sends Ctrl-C and Ctrl-\ to the command, and many take a second one as "quit now".
            let has_terminal = File::open("/dev/tty").is_ok();
            for number in signals.forever() {
                if has_terminal && matches!(number, SIGINT | SIGQUIT) {
                    continue;
                }
                if let Some(process) = &recipient
                    && let Some(signal) = Signal::from_named_raw(number)
                {
                    match (reach, Pid::from_raw(pid as i32)) {
                        (Reach::Group, Some(group)) => drop(kill_process_group(group, signal)),
                        (Reach::Descendants, _) => super::family(pid).iter().for_each(|it| _ = it.signal(signal)),
                        _ => _ = process.signal(signal),
                    }
                }
            }
        });
        let (sender, exit) = mpsc::channel();
        std::thread::spawn(move || sender.send(child.wait()).ok());
        Ok(Child { process, pid, leash: None, exit })
    }

    /// Its exit code as a shell gives it, if it ends within `most`.
    pub fn wait(&self, most: Duration) -> Option<u8> {
        match self.exit.recv_timeout(most) {
            Ok(Ok(status)) => Some(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8),
            Err(RecvTimeoutError::Timeout) => None,
            Ok(Err(_)) | Err(RecvTimeoutError::Disconnected) => Some(1),
        }
    }
}
