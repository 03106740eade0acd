//! Keeping a command from deleting a whole worktree that someone is using.

use std::path::PathBuf;

use super::{HookRun, uncommitted};
use crate::{
    base::{Wording, file::real, text},
    coord::Objection,
    credit::evidence::written_paths,
    ops::alone,
    settings::Mode,
    shell::{Clean, Effects, Files, Git, GitAction, How, Pathspec, Sweep},
};

/// Returns what the command's `git clean` would remove beyond untracked files, and the worktrees that go.
pub fn protect_worktrees(hook: &mut HookRun, effects: &Effects) -> Vec<PathBuf> {
    let removed = effects.writes.iter().filter(|write| write.how == How::Remove);
    // With each, whether git will refuse if there is uncommitted work.
    let mut folders =
        Vec::from_iter(removed.flat_map(|write| written_paths::expand(&write.place)).map(|it| (it, false)));
    let (mut swept, mut has_unnamed) = (Vec::new(), false);
    for sweep in &effects.sweeps {
        match sweep {
            Sweep::Find { .. } => {}
            Sweep::Worktree { name: None, .. } => has_unnamed = true,
            Sweep::Worktree { name: Some(name), folder, is_forced } => {
                folders.push((worktree_named(hook, folder.join(name), name), !is_forced))
            }
            Sweep::Clean(clean) => {
                let mut paths = cleaned(hook, clean, effects);
                if clean.takes_repositories {
                    folders.extend(paths.iter().map(|path| (path.clone(), false)));
                }
                paths.retain(|path| !path.join(".git").exists());
                swept.extend(paths);
            }
        }
    }
    folders.retain(|(path, _)| path.is_dir() && !path.is_symlink());
    let Some(&home) = hook.homes.first().filter(|_| has_unnamed || !folders.is_empty()) else { return swept };
    for worktree in hook.report.warn_on_error(hook.worktrees.repo(home).linked_worktrees()).unwrap_or_default() {
        let root = worktree.root;
        let named = folders.iter().find(|(folder, _)| root.starts_with(real(folder, false)));
        if named.is_none() && !has_unnamed {
            continue;
        }
        let Some(session) = hook.worktrees.around(&root).and_then(|index| hook.worktrees.enter(index)) else {
            continue;
        };
        if session.call.project.settings.mode == Mode::Off {
            continue;
        }
        let others = session.try_store(|call| alone::others_here(call)).unwrap_or_default();
        if !others.is_empty() {
            let which = format!("the worktree {}, which is in use by {}", root.display(), text::list(&others));
            let objection = if named.is_some() {
                let advice = "Leave it until that work has ended, or ask with `tagout send`";
                Objection::new(format!("It removes {which}"), Wording::with_tool(advice, "send_message"))
            } else {
                let advice = "Name each worktree that is to go. If that one is not among them, run the command again.";
                Objection::new(format!("It may remove {which}"), advice).once("unnamed worktree".into())
            };
            hook.report.object(session, [objection]);
        }
        let Some(&(_, is_refused_if_dirty)) = named else { continue };
        if !hook.report.is_denied() && !is_refused_if_dirty {
            let action = GitAction::Discard(Files::All, vec![Pathspec::Everything]);
            let git = Git { folder: root.clone(), name: "worktree remove".into(), action, settings: Vec::new() };
            uncommitted::protect(session, &mut hook.report, &git);
        }
        swept.push(root);
    }
    swept
}

/// Git also takes the end of a worktree's path for its name.
fn worktree_named(hook: &HookRun, path: PathBuf, name: &str) -> PathBuf {
    let linked = hook.homes.first().and_then(|&home| hook.worktrees.repo(home).linked_worktrees().ok());
    let mut roots = linked.into_iter().flatten().map(|worktree| worktree.root).filter(|root| root.ends_with(name));
    roots.next().filter(|_| roots.next().is_none()).unwrap_or(path)
}

/// Nothing for a plain `git clean`, which reaches neither ignored files nor repositories.
fn cleaned(hook: &mut HookRun, clean: &Clean, effects: &Effects) -> Vec<PathBuf> {
    // What is ignored now need not be by the time that it runs.
    let changes_rules = effects.writes.iter().any(|write| {
        !matches!(write.how, How::Append(_) | How::Touch)
            && [".gitignore", "info/exclude"].iter().any(|name| write.place.path.ends_with(name))
    });
    let rules: &[&str] = match (clean.takes_ignored || changes_rules, clean.takes_only_ignored) {
        (_, true) => &["--ignored", "--exclude-standard"],
        // A folder that has only what `-e` spares is not reached.
        (true, false) => &["--no-empty-directory"],
        (false, false)
            if clean.takes_repositories || clean.arguments.iter().any(|it| it.starts_with("--exclude=!")) =>
        {
            &["--exclude-standard"]
        }
        (false, false) => return Vec::new(),
    };
    let Some(index) = hook.worktrees.around(&clean.folder).filter(|_| clean.folder.is_dir()) else { return Vec::new() };
    let arguments = Vec::from_iter(rules.iter().map(|rule| rule.to_string()).chain(clean.arguments.clone()));
    // Git itself will refuse a path that it cannot list.
    let mut paths = hook.worktrees.repo(index).untracked_in(&clean.folder, &arguments).unwrap_or_default();
    paths.retain(|path| clean.takes_folders || !path.is_dir() || path.is_symlink());
    paths
}
