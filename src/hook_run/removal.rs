//! Keeping a command from deleting a whole worktree that someone is using.

use std::path::PathBuf;

use super::{HookRun, history, uncommitted};
use crate::{
    base::{Wording, file::real, text},
    coord::Objection,
    credit::evidence::written_paths,
    settings::Mode,
    shell::{Effects, Files, Git, GitAction, How, Pathspec},
};

pub fn protect_worktrees(hook: &mut HookRun, effects: &Effects) {
    let removed = effects
        .writes
        .iter()
        .filter(|write| write.how == How::Remove)
        .flat_map(|write| written_paths::expand(&write.place));
    let mut folders: Vec<PathBuf> =
        removed.map(|path| real(&path, false)).filter(|path| path.is_dir() && !path.is_symlink()).collect();
    let by_git = effects.git.iter().filter(|git| git.name == "worktree");
    folders.extend(by_git.map(|git| real(&git.folder, true)));
    let Some(&home) = hook.homes.first().filter(|_| !folders.is_empty()) else { return };
    let linked = hook.report.warn_on_error(hook.worktrees.repo(home).linked_worktrees()).unwrap_or_default();
    for root in linked
        .into_iter()
        .map(|worktree| worktree.root)
        .filter(|root| folders.iter().any(|folder| root.starts_with(folder)))
    {
        let Some(session) = hook.worktrees.around(&root).and_then(|index| hook.worktrees.enter(index)) else {
            continue;
        };
        if session.call.project.settings.mode == Mode::Off {
            continue;
        }
        let others = session.try_store(|call| history::others_here(call)).unwrap_or_default();
        if !others.is_empty() {
            let reason =
                format!("It removes the worktree {}, which is in use by {}", root.display(), text::list(&others));
            let advice =
                Wording::with_tool("Leave it until that work has ended, or ask with `tagout send`", "send_message");
            hook.report.object(session, [Objection::new(reason, advice)]);
        }
        if !hook.report.is_denied() {
            let action = GitAction::Discard(Files::All, vec![Pathspec::Everything]);
            uncommitted::protect(
                session,
                &mut hook.report,
                &Git { folder: root, name: "worktree remove".into(), action, settings: Vec::new() },
            );
        }
    }
}
