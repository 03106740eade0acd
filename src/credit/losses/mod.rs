//! Uncommitted work that vanishes: saving it, saying so, and taking that back when it returns.
//!
//! `judge` listens to each edit that a scan records. `restore` reads what is saved here.

mod alarms;
mod entries;
mod judge;
mod lost;
mod returns;
mod unsettled;
mod whole_file;
mod worktrees;

pub use alarms::{LineNotice, LossNews, tell};
pub(super) use entries::in_removed_worktrees;
pub(super) use judge::note_lost_work;
pub use returns::{mark_back, merge_saved};
pub(super) use unsettled::{adopt, settle};
