//! Scanning files, and deciding whose each change is.
//!
//! `calls`, `recording` and `reservations` open a window while an agent may be writing. `scan` finds the changed
//! files, `evidence` gathers what the windows say of each, `attribute` decides each line, and `record` stores the
//! edits and returns events. `losses` and `scan/notices.rs` listen to those. `sharing` keeps agents that edit one
//! file out of each other's lines. `work` says what is uncommitted, and which files result from taking some of it.
//!
//! This layer reads leases and never changes who holds one. It knows no
//! command, and not how a caller was identified.

mod attribute;
pub mod branches;
pub mod calls;
pub mod commit_hooks;
pub mod evidence;
pub mod failures;
pub mod history;
pub mod ignored;
pub mod leftovers;
pub mod losses;
pub mod makers;
mod owners;
pub mod phrases;
mod record;
pub mod recording;
pub mod reservations;
pub mod review;
pub mod scan;
pub mod sharing;
pub mod travel;
pub mod turns;
pub mod uncertain;
pub mod uncommitted;
pub mod work;

pub use attribute::Action;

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
