//! The door for git's hooks and the clients' hooks.

mod client;

mod git;

use std::{ffi::OsString, process::ExitCode};

use crate::{agents::Origin, base::env, clients};

const GIT_HOOKS: [&str; 4] = ["pre-commit", "prepare-commit-msg", "post-commit", "pre-applypatch"];

/// Runs the hook of this name, if there is one.
pub fn run(name: &str, arguments: &[OsString], origin: Origin) -> Option<ExitCode> {
    let client = clients::named(name);
    // `tagout doctor` sets this to see that the wiring reaches here.
    if let Some(file) = env::path("TAGOUT_PROBE").filter(|_| client.is_some() || GIT_HOOKS.contains(&name)) {
        std::fs::write(file, name).ok();
        return Some(ExitCode::SUCCESS);
    }
    match client {
        Some(client) => Some(client::run(client, &origin.folder)),
        None => git::run(name, arguments, origin),
    }
}
