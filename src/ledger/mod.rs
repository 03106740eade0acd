//! The ledger: who changed what, and all that is built on knowing it.
//!
//! `log` keeps the edits. `look` compares the files with it and books what changed, on the
//! evidence that `credit` and `capture` gather. The rest reads or rewrites files by it.

pub mod capture;
pub mod commit;
pub mod credit;
mod disk;
mod gc;
mod journal;
mod log;
pub mod look;
mod record;
mod report;
mod restore;
mod revert;
pub mod uncommitted;

pub use gc::{Gc, now_and_then as gc_now_and_then};
pub use journal::UndoId;
pub use log::{Book, Credits};
pub use record::Record;
pub use report::{Blame, Contributions, Diff, Export};
pub use restore::{Restorable, Restore, Salvage};
pub use revert::{Mode as RevertMode, Revert};

use crate::{
    base::{AgentName, Result},
    call::Project,
};

/// Completes a revert, restore or commit whose process was killed.
pub fn finish_interrupted(project: &Project) -> Result<()> {
    let Ok(repo) = project.repo() else { return Ok(()) };
    if journal::is_pending(repo) {
        Book::open(repo, |_| Ok(()))?;
    }
    commit::finish_interrupted(repo)
}

/// Runs `work` while the ledger is opened on another thread. Opening its two stores is a third of
/// what a hook costs.
pub fn opening_beside<T>(project: &Project, work: impl FnOnce() -> T) -> T {
    let open = || uncommitted::is_any_recorded(project.repo()?);
    std::thread::scope(|scope| {
        // Whoever uses the ledger next meets any error again.
        std::thread::Builder::new().spawn_scoped(scope, open).ok();
        work()
    })
}

pub fn knows_author(project: &Project, name: &AgentName) -> Result<bool> {
    let Ok(repo) = project.repo() else { return Ok(false) };
    Ok(log::read(repo, |tx| log::Authors::load(tx).map(|authors| !authors.named(name).is_empty()))?.unwrap_or(false))
}

/// An agent picked a name after it had begun to work under a generated one.
pub fn rename_author(project: &Project, from: &AgentName, to: &AgentName) -> Result<()> {
    if !knows_author(project, from)? {
        return Ok(());
    }
    Book::open(project.repo()?, |book| log::Authors::rename(book.tx, from, to))
}
