//! Several agents in one file. Ownership is read from the lines, and only a real clash stops a write.

mod clash;
mod news;
mod plans;
mod stale;
pub mod twins;
pub mod unseen_reads;
pub mod write_lock;

pub use news::{FileRead, note_reads, whats_new};
pub use plans::{Plan, Plans, not_tracked_by_line};
pub(super) use plans::{note_plans, objections};
