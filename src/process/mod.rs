//! Other processes: who they are, whether they still run, and who started them.

#[cfg(target_os = "linux")]
#[path = "linux.rs"]
mod system;
#[cfg(not(target_os = "linux"))]
#[path = "portable.rs"]
mod system;

use std::{fmt, str::FromStr, sync::OnceLock};

/// One process for all time: a pid is reused, but not with the same start time.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Process {
    pub pid: u32,
    started: u64,
    /// The host, boot and pid namespace in which the pid means something.
    place: String,
}

/// A running process as the system describes it.
pub struct Running {
    pub process: Process,
    pub name: String,
    parent: u32,
}

fn here() -> &'static str {
    static PLACE: OnceLock<String> = OnceLock::new();
    PLACE.get_or_init(|| format!("{}/{}", host_name(), system::namespace()))
}

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

pub fn inspect(pid: u32) -> Option<Running> {
    let (name, parent, started) = system::describe(pid)?;
    Some(Running { process: Process { pid, started, place: here().to_owned() }, name, parent })
}

/// This process's parent, then its parent, and so on.
pub fn ancestors() -> impl Iterator<Item = Running> {
    let parent = inspect(std::os::unix::process::parent_id());
    std::iter::successors(parent, |child| inspect(child.parent)).take(64)
}

impl Process {
    pub fn current() -> Option<Process> {
        inspect(std::process::id()).map(|running| running.process)
    }

    /// Whether this machine can see the process at all.
    pub fn is_local(&self) -> bool {
        self.place == here()
    }

    /// Known to have ended. A process on another host or in another namespace never is.
    pub fn is_dead(&self) -> bool {
        self.is_local() && inspect(self.pid).is_none_or(|running| running.process.started != self.started)
    }
}

impl Running {
    pub fn is_shell(&self) -> bool {
        matches!(
            self.name.trim_start_matches('-'),
            "sh" | "bash" | "dash" | "zsh" | "fish" | "ksh" | "ash" | "tcsh" | "nu" | "pwsh"
        )
    }
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.pid, self.started, self.place)
    }
}

impl FromStr for Process {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let mut parts = text.splitn(3, ':');
        let mut parse = || {
            Some(Self {
                pid: parts.next()?.parse().ok()?,
                started: parts.next()?.parse().ok()?,
                place: parts.next()?.to_owned(),
            })
        };
        parse().ok_or(())
    }
}
