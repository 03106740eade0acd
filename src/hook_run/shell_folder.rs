//! Where a command starts. Some clients' shells stay where the last one left them, and their hooks are not told where.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::HookRun;
use crate::{
    base::{StateFile, file::real},
    git,
    shell::{self, Effects, Start},
};

#[derive(Serialize, Deserialize)]
struct Whereabouts {
    /// Where it was last known to be.
    folder: PathBuf,
    /// No `cd` has come since that could not be followed, or that may not have run.
    is_sure: bool,
}

fn remembered(hook: &HookRun) -> Option<StateFile<Whereabouts>> {
    let home = hook.homes.last().filter(|_| hook.session.client.properties().shell_keeps_folder)?;
    Some(hook.worktrees.repo(*home).passing_state(&format!("shell of {}", hook.session.key())))
}

/// `named` is where the call says that it starts.
fn start(hook: &HookRun, named: Option<&PathBuf>) -> Whereabouts {
    let known = remembered(hook).filter(|_| named.is_none()).and_then(|file| file.read());
    known.unwrap_or_else(|| Whereabouts {
        folder: real(&hook.folder.join(named.cloned().unwrap_or_default()), true),
        is_sure: true,
    })
}

pub fn read_command(hook: &HookRun, text: &str, named: Option<&PathBuf>) -> Effects {
    let Whereabouts { folder, is_sure } = start(hook, named);
    let top = folder.ancestors().find(|folder| folder.join(".git").exists());
    let read =
        |text| shell::read(text, Start { folder: &folder, home: hook.user_home.as_deref(), top, alias: git::alias });
    let likely = read(text);
    if is_sure {
        return likely;
    }
    // Git's commands are judged in the likely worktree. No relative path can be trusted, so every worktree is saved.
    let unplaced = format!("cd \"$unknown\"; {text}");
    let mut effects = Effects { git: likely.git, history: likely.history, ..read(&unplaced) };
    for &home in hook.homes.iter().filter(|_| !effects.opaque.is_empty()).collect::<Vec<_>>() {
        let repo = hook.worktrees.repo(home);
        effects.opaque.extend(repo.linked_worktrees().unwrap_or_default().into_iter().map(|worktree| worktree.root));
        effects.opaque.extend([repo.root.clone(), repo.common_dir.with_file_name("")]);
    }
    effects
}

pub fn note_end(hook: &mut HookRun, text: &str, named: Option<&PathBuf>, effects: &Effects, has_succeeded: bool) {
    let Some(file) = remembered(hook) else { return };
    let before = start(hook, named);
    let moves = Vec::from_iter(text.match_indices("cd ").chain(text.match_indices("pushd ")).map(|(at, _)| at));
    let is_plain = has_succeeded && !["||", "if ", "case ", "while "].iter().any(|sign| text.contains(sign));
    let now = match effects.ends_in.as_ref().map(|folder| real(folder, true)) {
        // A `cd` to a folder that is not there has failed.
        Some(folder) if !folder.is_dir() || folder == before.folder && moves.is_empty() => before,
        Some(folder) if is_plain || moves == [0] || folder == before.folder && before.is_sure => {
            Whereabouts { folder, is_sure: true }
        }
        _ => Whereabouts { is_sure: false, ..before },
    };
    hook.report.warn_on_error(file.write(&now));
}

/// A session that is taken up again gets a new shell.
pub fn forget(hook: &HookRun) {
    if let Some(file) = remembered(hook) {
        file.remove();
    }
}
