//! The door for git's hooks and the clients' hooks.

mod git;

use std::{ffi::OsString, process::ExitCode};

use crate::agents::Origin;

/// Runs the hook of this name, if there is one.
pub fn run(name: &str, arguments: &[OsString], origin: Origin) -> Option<ExitCode> {
    git::run(name, arguments, origin)
}
