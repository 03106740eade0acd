//! The one model of work: what is uncommitted, who answers for it, which of it is meant, and which files result.
//!
//! A [`Baseline`] is the files as a commit has them. It gives the [`Work`] in each file, which is the file's weave
//! against that commit. A [`Selection`] chooses edits. Taking only those gives a commit, and taking them out a
//! revert, each as a [`TreeChange`]. [`Carers`] say which live agent answers for an author's lines.
//!
//! Nothing else compares a weave with a commit. This module reads the ledger and git, and never scans.

mod baseline;
mod carers;
mod conflict;
mod file;
mod landings;
pub mod lock_files;
mod needs;
mod selection;
#[cfg(test)]
mod tests;
mod tree_change;
mod without;

pub use baseline::Baseline;
pub use carers::Carers;
pub use conflict::RevertConflict;
pub use file::Work;
pub use landings::Landings;
pub use selection::{Agents, Selection};
pub use tree_change::{FilePlan, Rewriting, TreeChange};
pub use without::{Removal, SharedFile, without, without_shared};
