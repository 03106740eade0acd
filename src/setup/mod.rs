//! Wiring tagout into a repository, taking it out again, and proving that the wiring fires.
//!
//! `init` and `uninstall` first work out every change as a [`plan::Plan`], so that a file they
//! cannot read stops them before anything is written, and `--dry-run` shows what a real run does.

mod binary;
mod block;
mod config;
pub mod doctor;
mod draft;
mod git_hooks;
mod init;
mod manifest;
mod plan;
mod record;
mod uninstall;
mod worktree;

pub use doctor::{diagnose, repair};
pub use init::{Init, init};
pub use uninstall::uninstall;
