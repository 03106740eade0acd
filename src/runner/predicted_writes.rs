//! What the command of a run visibly writes.

use std::ffi::OsStr;

use crate::{
    base::text,
    context::Call,
    credit::{capture::Command, written_paths},
    git::Repo,
    pattern::Pattern,
    shell,
    shell::{Git, GitAction, Start},
};

pub fn of<'a>(call: &Call, repo: &Repo, words: impl Iterator<Item = &'a OsStr>) -> Command {
    let script: Vec<String> = words.map(|word| text::shell_word(&word.to_string_lossy())).collect();
    let home = call.project.environment.variables.path("HOME");
    let effects =
        shell::read(&script.join(" "), Start { folder: &call.folder, home: home.as_deref(), top: Some(&repo.root) });
    // A place outside the worktree is nothing to credit.
    let paths = effects
        .writes
        .iter()
        .flat_map(written_paths::of)
        .filter_map(|written| repo.locate(&repo.root, &written.path).ok());
    let changes_tree = |git: &Git| !matches!(git.action, GitAction::Stage(_) | GitAction::Commit { .. });
    Command { writes: paths.map(|path| Pattern::tree(&path)).collect(), runs_git: effects.git.iter().any(changes_tree) }
}
