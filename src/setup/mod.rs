//! Setting tagout up in a repository, taking it out again, and checking that git and the clients reach it.
//! What each client needs comes from `clients/`, and nothing here names one.
//!
//! `init` and `uninstall` first work out every change as a [`plan::SetupPlan`], so that a file they
//! cannot read stops them before anything is written, and `--dry-run` shows what a real run does.

pub mod binary;
mod block;
mod config;
mod configured_hook;
pub mod doctor;
pub mod everywhere;
mod git_hooks;
pub mod global;
mod init;
mod installed_file;
mod manifest;
mod moved_binary;
mod plan;
mod planner;
pub mod repositories;
mod uninstall;
pub mod wiring;
mod worktree;

pub use doctor::{diagnose, repair};
pub use init::{Init, init};
pub use uninstall::uninstall;
