//! `ledger.db`, and the journal through which users' files are overwritten.
//!
//! The log of edits is the truth, and weaves are a cache built from it. This layer stores credit
//! and never decides it. It knows no lease, mail or project.

mod authors;
mod content;
pub mod disk;
mod edits;
mod heads;
pub mod journal;
mod tx;
mod weaves;
mod windows;

pub use authors::AuthorId;
pub use authors::Authors;
pub use authors::Credits;
pub use content::Content;
pub use content::Version;
pub use edits::Credit;
pub use edits::Detail;
pub use edits::Edit;
pub use edits::Evidence;
pub use edits::Undoing;
pub use heads::Head;
pub use journal::UndoId;
pub use tx::LedgerTx;
pub use tx::find_worktree;
pub use tx::read;
pub use tx::store;
pub use windows::Cause;
pub use windows::Window;
