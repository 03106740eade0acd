//! The start and the end of a call, between which its window is open.
//!
//! A start scans first, so that what was there already is not taken for the call's work.

mod git_hooks;
mod running;
mod tools;

pub use git_hooks::{begin_git_hooks, end_git_hooks};
pub use running::{expect_tagout, note_running};
pub(super) use tools::draft_window;
pub use tools::{
    End, OnObjection, abandon, begin_command, begin_edit, end_command, end_edit, end_turn, extend_leases, window_of,
};
