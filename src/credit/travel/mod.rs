//! Credit that travels between clones, as git notes on pushed commits.
//!
//! [`write`] works a note out from the ledger. [`read`] replays noted commits into weaves, which blame and revert then
//! use as they do the ledger's. Those weaves are never stored, so a note cannot change local credit.

mod made_here;
mod note;
pub mod read;
mod replay;
pub mod write;

pub use note::LARGEST;
