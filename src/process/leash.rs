//! Ending a command and all that it has started when this process ends, even by a kill that it cannot catch.

use std::{
    fs::File,
    io,
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
};

use rustix::process::{Pid, Signal, kill_process_group};

/// A shell that waits on a pipe. The pipe closes when this process dies, and the shell then ends the command.
pub struct Leash {
    watcher: Child,
    group: Option<Pid>,
}

/// Gives the command a process group of its own, unless there is a terminal, which would stop such a group when it is
/// used. Returns whether it has.
pub fn set_apart(command: &mut Command) -> bool {
    let is_group = File::open("/dev/tty").is_err();
    if is_group {
        command.process_group(0);
    }
    is_group
}

impl Leash {
    /// With `is_group` the process leads a group of its own, all of which is ended. Otherwise it is ended with its
    /// descendants. The watcher keeps `lock` held.
    pub fn on(pid: u32, is_group: bool, lock: Option<File>) -> io::Result<Leash> {
        const SCRIPT: &str = r#"
            family() { echo "$1"; for child in $(pgrep -P "$1"); do family "$child"; done; }
            read -r _; all=$(family "$0"); kill -s TERM -- $all; sleep 1; kill -s KILL -- $all"#;
        let target = if is_group { format!("-{pid}") } else { pid.to_string() };
        let mut shell = Command::new("/bin/sh");
        shell
            .args(["-c", SCRIPT, &target])
            .current_dir("/")
            .process_group(0)
            .stdin(Stdio::piped())
            .stderr(Stdio::null());
        let watcher = shell.stdout(lock.map_or_else(Stdio::null, Stdio::from)).spawn()?;
        Ok(Leash { watcher, group: Pid::from_raw(pid as i32).filter(|_| is_group) })
    }
}

impl Drop for Leash {
    /// The command has ended. What it has left running would go on writing where the next one runs.
    fn drop(&mut self) {
        if let Some(group) = self.group {
            kill_process_group(group, Signal::KILL).ok();
        }
        self.watcher.kill().and_then(|()| self.watcher.wait()).ok();
    }
}
