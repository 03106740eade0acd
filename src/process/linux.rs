//! Processes from `/proc`. Its start times count ticks since boot, so setting the clock cannot
//! make a live holder look dead, as it would with a start time in seconds since 1970.

use std::{fs, path::PathBuf};

pub fn namespace() -> String {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let pids = fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    let number: String = pids.to_string_lossy().chars().filter(char::is_ascii_digit).collect();
    format!("{}/{number}", boot.get(..8).unwrap_or_default())
}

/// The name, parent and start time of a process that has not ended.
pub fn describe(pid: u32) -> Option<(String, u32, u64)> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The name is in parentheses and may itself hold spaces and parentheses.
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
    let fields: Vec<&str> = rest.split(' ').collect();
    if matches!(*fields.first()?, "Z" | "X") {
        return None;
    }
    Some((name.to_owned(), fields.get(1)?.parse().ok()?, fields.get(19)?.parse().ok()?))
}

pub fn pids() -> Vec<u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

pub fn arguments(pid: u32) -> Vec<Vec<u8>> {
    strings(pid, "cmdline")
}

pub fn environment(pid: u32) -> Vec<Vec<u8>> {
    strings(pid, "environ")
}

fn strings(pid: u32, file: &str) -> Vec<Vec<u8>> {
    let bytes = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
    bytes.split(|&byte| byte == 0).filter(|text| !text.is_empty()).map(<[u8]>::to_vec).collect()
}

pub fn folder(pid: u32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/cwd")).ok()
}

pub fn open_files(pid: u32) -> Option<Vec<PathBuf>> {
    let entries = fs::read_dir(format!("/proc/{pid}/fd")).ok()?;
    Some(entries.flatten().filter_map(|entry| fs::read_link(entry.path()).ok()).collect())
}
