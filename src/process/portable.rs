//! Processes on systems without `/proc`.

use std::{ffi::OsString, path::PathBuf};

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

/// The boot's time moves when macOS corrects its clock, and this does not.
#[cfg(target_os = "macos")]
pub fn namespace() -> String {
    use sysctl::Sysctl;
    sysctl::Ctl::new("kern.bootsessionuuid").and_then(|it| it.value_string()).unwrap_or_default()
}

#[cfg(not(target_os = "macos"))]
pub fn namespace() -> String {
    System::boot_time().map_or_else(|_| String::new(), |time| time.to_string())
}

/// The name, parent and start time of a process that has not ended.
pub fn describe(pid: u32) -> Option<(String, u32, u64)> {
    read(pid, ProcessRefreshKind::nothing(), |process| {
        if process.status() == ProcessStatus::Zombie {
            return None;
        }
        let name = process.name().to_string_lossy().into_owned();
        let parent = process.parent().map_or(0, Pid::as_u32);
        Some((name, parent, process.start_time()))
    })?
}

pub fn pids() -> Vec<u32> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, ProcessRefreshKind::nothing());
    system.processes().keys().map(|pid| pid.as_u32()).collect()
}

pub fn arguments(pid: u32) -> Vec<Vec<u8>> {
    let wanted = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
    read(pid, wanted, |process| bytes(process.cmd())).unwrap_or_default()
}

pub fn environment(pid: u32) -> Vec<Vec<u8>> {
    let wanted = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
    read(pid, wanted, |process| bytes(process.environ())).unwrap_or_default()
}

pub fn folder(pid: u32) -> Option<PathBuf> {
    let wanted = ProcessRefreshKind::nothing().with_cwd(UpdateKind::Always);
    read(pid, wanted, |process| process.cwd().map(PathBuf::from))?
}

pub fn open_files(_pid: u32) -> Option<Vec<PathBuf>> {
    None
}

fn read<T>(pid: u32, wanted: ProcessRefreshKind, take: impl FnOnce(&sysinfo::Process) -> T) -> Option<T> {
    let pid = Pid::from_u32(pid);
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, wanted);
    system.process(pid).map(take)
}

fn bytes(texts: &[OsString]) -> Vec<Vec<u8>> {
    texts.iter().map(|text| text.as_encoded_bytes().to_vec()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_describes_this_process() {
        let own = std::process::id();
        assert_eq!(describe(own).unwrap().1, std::os::unix::process::parent_id());
        assert!(pids().contains(&own) && describe(u32::MAX / 2).is_none());
        assert_eq!(arguments(own), bytes(&std::env::args_os().collect::<Vec<_>>()));
        assert!(environment(own).iter().any(|entry| entry.starts_with(b"PATH=")));
        assert_eq!(folder(own), std::env::current_dir().ok());
        assert!(!namespace().is_empty() && open_files(own).is_none());
    }
}
