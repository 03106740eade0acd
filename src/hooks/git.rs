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
};

pub fn named(name: &str) -> Option<GitHook> {
    match name {
        "pre-commit" => Some(GitHook::PreCommit),
        "prepare-commit-msg" => Some(GitHook::PrepareCommitMsg),
        "post-commit" => Some(GitHook::PostCommit),
        "pre-applypatch" => Some(GitHook::PreApplypatch),
        _ => None,
    }
}

pub fn run(hook: GitHook, origin: &Origin) -> ExitCode {
    let (message, exit) = match guard::run_hook(hook, origin, &Environment::of_process(), runner::open_call_in) {
        Verdict::Pass => return ExitCode::SUCCESS,
        Verdict::Warn(message) => (message, ExitCode::SUCCESS),
        Verdict::Block(message) => (message, ExitCode::FAILURE),
    };
    writeln!(std::io::stderr(), "tagout: {}", text::harmless(&message)).ok();
    exit
}
