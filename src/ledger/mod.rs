//! `ledger.db`, and the journal through which users' files are overwritten.
//!
//! The log of edits is the truth, and weaves are a cache built from it. This layer stores credit
//! and never decides it. It knows no lease, mail or project.

mod authors;
mod claimants;
mod content;
pub mod disk;
mod edits;
mod heads;
pub mod journal;
mod makers;
mod saved;
pub mod turns;
mod tx;
pub mod views;
mod weaves;
mod windows;

pub use authors::{AuthorId, Authors, Credits};
pub use claimants::{Claimant, Ground};
pub use content::{Content, Version, read_contents};
pub use edits::{Credit, Detail, Edit, Evidence, Returning, Undoing};
pub use heads::{Head, version_of};
pub use journal::UndoId;
pub use makers::Made;
pub use saved::{SavedFile, Told};
pub use turns::{TaskClaim, Turn, TurnId, TurnKind};
pub use tx::{LedgerTx, find_worktree, read, store};
pub use windows::{Cause, Window};
