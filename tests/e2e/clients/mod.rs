//! The coding clients' hooks, driven with the payloads that those clients really send.

mod borrowed;
mod commands;
mod credit;
mod crowd;
mod day;
mod editors;
mod edits;
mod exact;
mod faults;
mod formatters;
mod history;
mod identity;
mod large_jobs;
mod losses;
mod plugin;
mod scripts;
pub mod seat;
mod sharing;
#[path = "../../../src/credit/work/tests/source.rs"]
mod source;
mod stale;
mod told;
mod turns;
mod uncertain;
mod unfinished;
#[cfg(target_os = "linux")]
mod watching;
