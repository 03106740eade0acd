//! The only code that knows git.
//!
//! Finding a repository, and reading `HEAD` and objects, happen in this process, because hooks need
//! them on every call. Everything else asks the `git` program, which is right about every index format
//! and filter that the user's git supports.

mod blobs;
mod branches;
mod changes;
mod command;
mod commits;
mod config;
mod conversion;
mod history;
mod ignored;
mod index;
mod names;
mod notes;
mod objects;
mod paths;
mod remotes;
mod replay;
mod repo;
#[cfg(test)]
pub mod scratch;
mod setup;
mod skipped;
mod spelling;
mod stand_in;
mod status_cache;
mod submodules;
mod tree_size;
mod trial;
mod watch;
mod worktrees;

pub use blobs::{Blob, Entry};
pub use changes::Staged;
use command::Git;
pub use command::INHERITED;
pub use commits::{CommitChanges, CommitFacts};
pub use config::alias;
pub use history::{Carried, Move, changed_at};
pub use ignored::{Ignored, is_cache};
pub use index::{CommitMessage, IndexLock, ScratchIndex};
pub use notes::{FileDiff, Logged, Notes};
pub use remotes::{Lease, Refs};
pub use replay::{Clash, Replayed};
pub use repo::Repo;
pub use submodules::{outermost_root, root_of};
pub use trial::Trial;
pub use watch::watch_in_background;

/// The hexadecimal name of a git object.
pub type ObjectId = String;
pub use setup::moved_hooks_folder;
