//! Processes on systems without `/proc`.

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

pub fn namespace() -> String {
    String::new()
}

/// The name, parent and start time of a process that has not ended.
pub fn describe(pid: u32) -> Option<(String, u32, u64)> {
    let pid = Pid::from_u32(pid);
    let mut system = System::new();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, ProcessRefreshKind::nothing());
    let process = system.process(pid).filter(|process| process.status() != ProcessStatus::Zombie)?;
    Some((process.name().to_string_lossy().into_owned(), process.parent().map_or(0, Pid::as_u32), process.start_time()))
}
