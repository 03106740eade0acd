//! Wiring tagout into a repository, taking it out again, and proving that the wiring fires.
//!
//! `init` and `uninstall` first work out every change as a [`plan::Plan`], so that a file they
//! cannot read stops them before anything is written, and `--dry-run` shows what a real run does.

mod block;
mod git_hooks;
mod init;
mod manifest;
mod plan;
mod uninstall;
mod worktree;

pub use init::{Init, init};
pub use uninstall::uninstall;
