//! Where a command starts. Some clients' shells stay where the last one left them, and their hooks are not told where.

use std::path::PathBuf;

use super::HookRun;
use crate::{
    base::{StateFile, file::real},
    git,
    shell::{self, Effects, Start},
};

/// It holds nothing after a `cd` that could not be followed, and is missing before the first command.
fn remembered(hook: &HookRun) -> Option<StateFile<Option<PathBuf>>> {
    let home = hook.homes.last().filter(|_| hook.session.client.properties().shell_keeps_folder)?;
    Some(hook.worktrees.repo(*home).passing_state(&format!("shell of {}", hook.session.key())))
}

/// `folder` is where the call says that it starts.
pub fn read_command(hook: &HookRun, text: &str, folder: Option<PathBuf>) -> Effects {
    let known = match folder {
        Some(folder) => Some(hook.folder.join(folder)),
        None => remembered(hook).and_then(|file| file.read()).unwrap_or_else(|| Some(hook.folder.clone())),
    };
    let start = real(known.as_ref().unwrap_or(&hook.folder), true);
    let top = start.ancestors().find(|folder| folder.join(".git").exists());
    let start = Start { folder: &start, home: hook.user_home.as_deref(), top, alias: git::alias };
    if known.is_some() {
        return shell::read(text, start);
    }
    // It may be in any worktree, and each is saved first if the command may write.
    let mut effects = shell::read(&format!("cd \"$unknown\"; {text}"), start);
    if let Some(&home) = hook.homes.first().filter(|_| !effects.opaque.is_empty()) {
        let linked = hook.worktrees.repo(home).linked_worktrees().unwrap_or_default();
        effects.opaque.extend(linked.into_iter().map(|worktree| worktree.root));
    }
    effects
}

pub fn note_end(hook: &mut HookRun, effects: &Effects) {
    // A `cd` to a folder that is not there has failed.
    if let Some(file) = remembered(hook).filter(|_| effects.ends_in.as_ref().is_none_or(|folder| folder.is_dir())) {
        hook.report.warn_on_error(file.write(&effects.ends_in.as_ref().map(|folder| real(folder, true))));
    }
}

/// A session that is taken up again gets a new shell.
pub fn forget(hook: &HookRun) {
    if let Some(file) = remembered(hook) {
        file.remove();
    }
}
