//! `ledger.db`, and the journal through which users' files are overwritten.
//!
//! The log of edits is the truth, and weaves are a cache built from it. This layer stores credit
//! and never decides it. It knows no lease, mail or project.

mod authors;
mod branches;
mod claimants;
mod content;
pub mod disk;
mod edits;
pub mod forget;
mod heads;
pub mod journal;
pub mod kept;
mod makers;
mod packing;
pub mod prune;
mod review;
mod saved;
pub mod search;
#[cfg(test)]
mod tests;
pub mod turns;
mod tx;
pub mod views;
mod weaves;
mod windows;
pub mod worktrees;

pub use authors::{AuthorId, Authors, Credits};
pub use branches::{Branch, BranchState, Branches};
pub use claimants::{Claimant, Proof};
pub use content::{Content, Version, version};
pub use edits::{Credit, Detail, Edit, Evidence, Returning, Undoing};
pub use heads::{Head, gone_paths, version_of};
pub use journal::{RewriteKind, UndoId};
pub use makers::Made;
pub use packing::read_contents;
pub use review::ReviewCounts;
pub use saved::{SavedFile, Told, open_losses, victims};
pub use turns::{TaskClaim, Turn, TurnId, TurnKind};
pub use tx::{LedgerTx, read, store};
pub use windows::{Cause, Window};
pub use worktrees::find_worktree;
