//! The coding clients' hooks, driven with the payloads that those clients really send.

mod commands;
mod edits;
mod faults;
mod identity;
mod plugin;
mod seat;
mod turns;
#[cfg(target_os = "linux")]
mod watching;
