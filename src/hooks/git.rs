//! Git's hooks.

use std::{io::Write, process::ExitCode};

use crate::{
    base::text,
    context::{Environment, Origin},
    ops::{
        guard,
        guard::{GitHook, Verdict},
    },
    runner,
    setup::wiring,
};

pub fn named(name: &str) -> Option<GitHook> {
    match name {
        "pre-commit" => Some(GitHook::PreCommit),
        "prepare-commit-msg" => Some(GitHook::PrepareCommitMsg),
        "post-commit" => Some(GitHook::PostCommit),
        "pre-applypatch" => Some(GitHook::PreApplypatch),
        "pre-configured-hooks" => Some(GitHook::PreConfigured),
        "pre-commit-framework" => Some(GitHook::InFramework),
        _ => None,
    }
}

pub fn run(hook: GitHook, origin: &Origin) -> ExitCode {
    // Lefthook rewrites the hooks in the middle of a commit.
    if hook == GitHook::PostCommit {
        wiring::keep_up(&origin.folder, &Environment::of_process());
    }
    let (message, exit) = match guard::run_hook(hook, origin, &Environment::of_process(), runner::open_call_in) {
        Verdict::Pass => return ExitCode::SUCCESS,
        Verdict::Warn(message) => (message, ExitCode::SUCCESS),
        Verdict::Block(message) => (message, ExitCode::FAILURE),
    };
    writeln!(std::io::stderr(), "tagout: {}", text::harmless(&message)).ok();
    exit
}
