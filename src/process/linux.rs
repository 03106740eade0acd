//! Processes from `/proc`. Its start times count ticks since boot, so setting the clock cannot
//! make a live holder look dead, as it would with a start time in seconds since 1970.

use std::fs;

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
