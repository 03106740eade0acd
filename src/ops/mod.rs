//! The commands, by topic. They are the only implementations of `Operation`.
//!
//! An operation parses no argument, never prints, and never sleeps.

pub mod alone;
mod auto_reserve;
mod blame;
pub mod board;
mod branch_view;
mod check;
pub mod commit;
mod contributions;
mod diff;
mod export;
mod forget;
pub mod gc;
pub mod guard;
mod inspect;
mod join;
mod leave;
pub mod locks;
mod log;
pub mod mail;
mod record;
mod release;
mod renew;
mod reserve;
mod restore;
mod revert;
mod settle;
mod share;
pub mod shared_history;
pub mod status;
mod stop;
#[cfg(test)]
mod tests;
mod turns;
mod whoami;
pub mod worktrees;

// What several commands share.
mod hold;
pub mod leasing;
mod other_clones;
mod patch;
pub mod review;
mod rewrite;

pub use auto_reserve::{AutoReserve, AutoReserved};
pub use blame::Blame;
pub use check::{Check, MyReservations};
pub use contributions::Contributions;
pub use diff::Diff;
pub use export::{Export, ExportNote};
pub use forget::Forget;
pub use gc::Gc;
pub use inspect::Inspect;
pub use join::Join;
pub use leave::Leave;
pub use log::Log;
pub use record::Record;
pub use release::{LeaseSelection, Release};
pub use renew::Renew;
pub use reserve::Reserve;
pub use restore::{Dismiss, Restorable, Restore, Salvage, SavedChoice};
pub use revert::{CheckedRevert, Parts, Redo, Revert, RevertMode, Undo, turn_choice::TurnChoice};
pub use settle::Settle;
pub use share::Share;
pub use stop::Stop;
pub use turns::ListTurns;
pub use whoami::WhoAmI;

use crate::{
    base::Result,
    context::Project,
    ledger::{LedgerTx, journal},
};

/// Completes a revert, restore or commit whose process was killed.
pub fn finish_interrupted(project: &Project) -> Result<()> {
    let Ok(repo) = project.repo() else { return Ok(()) };
    if journal::is_pending(repo) {
        // Opening the ledger for writing finishes what is pending.
        LedgerTx::open(repo, |_| Ok(()))?;
    }
    worktrees::finish_interrupted(project)?;
    for submodule in repo.submodules()? {
        commit::finish_interrupted(&submodule)?;
    }
    commit::finish_interrupted(repo)
}
