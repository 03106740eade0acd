//! Scanning files, and deciding whose each change is.
//!
//! `look` compares the files with the ledger and books what changed, on the evidence that `capture`
//! and `reservations` gather. This layer reads leases and never changes who holds one. It knows no
//! command, and not how a caller was identified.

pub mod capture;
pub mod commit_hooks;
pub mod history;
pub mod look;
pub mod reservations;
pub mod uncommitted;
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
