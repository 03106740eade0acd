//! The entry point for git's hooks and the clients' hooks.

mod client;

mod git;

use std::process::ExitCode;

use crate::{base::env, clients, context::Origin};

/// Runs the hook of this name, if there is one.
pub fn run(name: &str, origin: &Origin) -> Option<ExitCode> {
    let client = clients::named(name);
    let git_hook = git::named(name);
    if client.is_none() && git_hook.is_none() {
        return None;
    }
    // `tagout doctor` sets this to see that the wiring reaches here.
    if let Some(file) = env::path("TAGOUT_PROBE") {
        std::fs::write(file, name).ok();
        return Some(ExitCode::SUCCESS);
    }
    match client {
        Some(client) => Some(client::run(client, &origin.folder)),
        None => Some(git::run(git_hook?, origin)),
    }
}
