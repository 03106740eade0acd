//! Scanning files, and deciding whose each change is.
//!
//! `calls`, `recording` and `reservations` open a window while an agent may be writing. `scan` compares
//! the files with the ledger, and `attribute` decides each changed line from those windows' evidence.
//! `sharing` reads the result, to keep agents that edit one file out of each other's lines.
//! `work` says what of it is uncommitted, and which files result from taking or leaving some of that.
//! `losses` keeps what is overwritten all the same.
//!
//! This layer reads leases and never changes who holds one. It knows no
//! command, and not how a caller was identified.

mod attribute;
pub mod calls;
pub mod commit_hooks;
pub mod history;
pub mod leftovers;
pub mod losses;
pub mod makers;
pub mod recording;
pub mod reservations;
pub mod scan;
pub mod sharing;
pub mod turns;
pub mod uncertain;
pub mod uncommitted;
pub mod work;
pub mod written_paths;

use crate::context::Project;

/// Runs `work` while the ledger is opened on another thread. Opening its two stores is a third of
/// what a hook costs.
pub fn opening_ledger_beside<T>(project: &Project, work: impl FnOnce() -> T) -> T {
    let open = || uncommitted::is_any_recorded(project.repo()?);
    std::thread::scope(|scope| {
        // Whoever uses the ledger next meets any error again.
        std::thread::Builder::new().spawn_scoped(scope, open).ok();
        work()
    })
}
