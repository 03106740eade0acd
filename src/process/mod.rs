//! Other processes: who they are, whether they still run, and who started them.

#[cfg(target_os = "linux")]
#[path = "linux.rs"]
mod system;
#[cfg(not(target_os = "linux"))]
#[path = "portable.rs"]
mod system;

// So that Linux builds and tests what the other systems run.
#[cfg(all(test, target_os = "linux"))]
mod portable;

pub mod check;
pub mod child;
mod interruption;
mod leash;
mod signal;

use std::{fmt, path::PathBuf, str::FromStr, sync::OnceLock};

pub use interruption::{Interruption, before_ending_by_signal};
pub use signal::end_all;

/// One process for all time: a pid is reused, but not with the same start time.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Process {
    pub pid: u32,
    started: u64,
    /// The host, boot and pid namespace in which the pid means something.
    place: String,
    /// A child that this one waits for, by pid and start time. What it holds lasts until both have ended.
    heir: Option<(u32, u64)>,
}

/// A running process as the system describes it.
#[derive(Clone)]
pub struct Running {
    pub process: Process,
    pub name: String,
    pub parent: u32,
}

fn here() -> &'static str {
    static PLACE: OnceLock<String> = OnceLock::new();
    PLACE.get_or_init(|| format!("{}/{}", host_name(), system::namespace()))
}

/// What tells this run of this machine from any other.
pub fn boot() -> String {
    system::namespace().split('/').next().unwrap_or_default().to_owned()
}

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

pub fn inspect(pid: u32) -> Option<Running> {
    let (name, parent, started) = system::describe(pid)?;
    Some(Running { process: Process { pid, started, place: here().to_owned(), heir: None }, name, parent })
}

/// Every process that this machine can see.
pub fn all() -> Vec<Running> {
    system::pids().into_iter().filter_map(inspect).collect()
}

/// A process and all its descendants.
fn family(pid: u32) -> Vec<Process> {
    let (all, mut found, mut parents) = (all(), Vec::from_iter(inspect(pid).map(|it| it.process)), vec![pid]);
    while let Some(parent) = parents.pop() {
        for child in all.iter().filter(|it| it.parent == parent) {
            parents.push(child.process.pid);
            found.push(child.process.clone());
        }
    }
    found
}

/// This process's parent, then its parent, and so on.
pub fn ancestors() -> impl Iterator<Item = Running> {
    let parent = inspect(std::os::unix::process::parent_id());
    std::iter::successors(parent, |child| inspect(child.parent)).take(64)
}

impl Process {
    pub fn current() -> Option<Process> {
        static CURRENT: OnceLock<Option<Process>> = OnceLock::new();
        CURRENT.get_or_init(|| inspect(std::process::id()).map(|running| running.process)).clone()
    }

    /// Whether this machine can see the process at all.
    pub fn is_local(&self) -> bool {
        self.place_without_host() == here().split_once('/').map(|(_, rest)| rest)
    }

    /// A host's name changes with the network on a Mac, so only the boot and the namespace count.
    fn place_without_host(&self) -> Option<&str> {
        self.place.split_once('/').map(|(_, rest)| rest)
    }

    /// An SQL `LIKE` pattern for this process as it is stored, under any name of its host.
    pub fn under_any_host(&self) -> String {
        format!("{}:{}:%/{}", self.pid, self.started, self.place_without_host().unwrap_or_default())
    }

    /// Known to have ended. A process on another host or in another namespace never is.
    pub fn is_dead(&self) -> bool {
        self.is_local() && !is_running(self.pid, self.started) && !self.has_running_heir()
    }

    pub fn with_heir(self, child: &Process) -> Process {
        Process { heir: Some((child.pid, child.started)), ..self }
    }

    /// It has ended, and its heir has not.
    pub fn is_outlived(&self) -> bool {
        self.is_local() && self.has_running_heir() && !is_running(self.pid, self.started)
    }

    fn has_running_heir(&self) -> bool {
        self.heir.is_some_and(|(pid, started)| is_running(pid, started))
    }
}

fn is_running(pid: u32, started: u64) -> bool {
    let now = if pid == std::process::id() { Process::current() } else { inspect(pid).map(|it| it.process) };
    now.is_some_and(|now| now.started == started)
}

impl Running {
    /// Its arguments with spaces between, which is also how a browser rewrites its own.
    pub fn command_line(&self) -> Vec<u8> {
        self.arguments().join(&b' ')
    }

    pub fn arguments(&self) -> Vec<Vec<u8>> {
        system::arguments(self.process.pid)
    }

    /// A variable that it was started with.
    pub fn variable(&self, name: &str) -> Option<Vec<u8>> {
        let value = |entry: &Vec<u8>| Some(entry.strip_prefix(name.as_bytes())?.strip_prefix(b"=")?.to_vec());
        system::environment(self.process.pid).iter().find_map(value)
    }

    pub fn folder(&self) -> Option<PathBuf> {
        system::folder(self.process.pid)
    }

    /// Nothing where the system does not say.
    pub fn open_files(&self) -> Option<Vec<PathBuf>> {
        system::open_files(self.process.pid)
    }

    pub fn is_shell(&self) -> bool {
        matches!(
            self.name.trim_start_matches('-'),
            "sh" | "bash" | "dash" | "zsh" | "fish" | "ksh" | "ash" | "tcsh" | "nu" | "pwsh"
        )
    }
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.pid, self.started, self.place)?;
        self.heir.map_or(Ok(()), |(pid, started)| write!(f, " then {pid}:{started}"))
    }
}

impl FromStr for Process {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (text, heir) = text.split_once(" then ").unwrap_or((text, ""));
        let heir = heir.split_once(':').and_then(|(pid, started)| pid.parse().ok().zip(started.parse().ok()));
        let mut parts = text.splitn(3, ':');
        let (Some(pid), Some(started), Some(place)) = (parts.next(), parts.next(), parts.next()) else {
            return Err(());
        };
        let (Ok(pid), Ok(started)) = (pid.parse(), started.parse()) else { return Err(()) };
        Ok(Self { pid, started, place: place.to_owned(), heir })
    }
}
