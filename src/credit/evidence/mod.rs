//! What the calls that were open say about a changed file. It knows nothing of how that is judged or stored.

mod actions;
mod call_text;
mod changed_file;
mod file;
mod index;
mod key;
mod tidying;
pub mod windows;
pub mod written_paths;

pub use call_text::{CallText, looks_like_script, note_script};
pub use changed_file::ChangedFile;
pub(super) use file::{FileEvidence, Gatherer};
pub use key::{CallKey, bystanders_of};
