//! `tagout uninstall`.

use std::{collections::BTreeSet, fmt, path::PathBuf, time::Duration};

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    binary,
    block::HASH,
    configured_hook, everywhere, git_hooks, global, manifest,
    manifest::Manifest,
    plan,
    plan::{PLAIN, PlannedChange, SetupPlan},
    repositories,
    worktree::{SetupWorktree, resolve_links},
};
use crate::{
    base::{IoContext, Result, env::Variables, text::count},
    context::Reply,
    copy,
    git::Repo,
    ops::commit,
};

#[derive(Serialize, JsonSchema)]
pub struct Uninstalled {
    pub dry_run: bool,
    pub changes: Vec<PlannedChange>,
    /// The folder of the stores, which are kept.
    pub stores: Option<String>,
    pub notes: Vec<String>,
}

/// Takes a repository rather than a project, so that broken settings cannot stand in its way.
pub fn uninstall(repo: &Repo, dry_run: bool, purges: bool) -> Result<Uninstalled> {
    let mut reply = take_out(repo, dry_run)?;
    if purges && let Some(folder) = reply.stores.take() {
        std::fs::remove_dir_all(repo.state_dir()).context("remove", &repo.state_dir())?;
        reply.notes.push(format!("Erased the stores in {folder}."));
    }
    // Where nothing else of tagout's is left, the mark is too only if it is needed now.
    let is_global = global::is_installed(&Variables::of_process());
    if !dry_run && (is_global || reply.stores.is_some()) {
        plan::write(&everywhere::opt_out_file(repo), b"", PLAIN)?;
        reply.notes.push("Even with `tagout init --global`, it stays out of here until you run `tagout init`.".into());
    }
    Ok(reply)
}

pub(super) fn take_out(repo: &Repo, dry_run: bool) -> Result<Uninstalled> {
    let has_state = repo.state_dir().exists();
    let _lock = if has_state && !dry_run { Some(manifest::lock(repo)?) } else { None };
    let worktrees = SetupWorktree::all(repo)?;
    let manifest = Manifest::load(repo)?.unwrap_or_default();
    let (mut plan, mut notes) = (SetupPlan::default(), Vec::new());

    let mut folders: BTreeSet<PathBuf> =
        manifest.hook_folders.iter().filter_map(|place| place.find(&worktrees)).collect();
    folders.insert(repo.common_dir.join("hooks"));
    // A submodule's git folder may have moved since.
    folders.extend(repo.submodules_to_cover()?.iter().map(|submodule| submodule.common_dir.join("hooks")));
    for folder in folders.iter().map(|folder| resolve_links(folder)).collect::<BTreeSet<_>>() {
        if !folder.is_dir() {
            continue;
        }
        let others = git_hooks::remove_user(&folder, &repo.common_dir, &mut plan)?;
        if others > 0 {
            let others = count(others, "other project");
            notes.push(format!("The hooks in {} stay for {others}. They no longer act here.", folder.display()));
            continue;
        }
        // After a local `init`, a tracked hook is one that a teammate committed, and so it stays.
        let mut kept = Vec::new();
        if !manifest.shared {
            let paths = git_hooks::NAMES.map(|name| folder.join(name));
            for worktree in &worktrees {
                kept.extend(worktree.tracked(&paths)?);
            }
        }
        git_hooks::uninstall(&folder, &kept, &mut plan)?;
    }

    configured_hook::uninstall(repo, &mut plan)?;
    for record in &manifest.files {
        let Some(path) = record.place.find(&worktrees) else { continue };
        // A pull can replace a hidden file with a teammate's.
        if !record.shared
            && record.created
            && let Some(owner) = SetupWorktree::containing(&worktrees, &path)
            && owner.tracks(&path)?
        {
            continue;
        }
        if !record.undo(&path, &mut plan)? {
            notes.push(format!("{} has changes of yours, and stays.", plan::display_path(&repo.root, &path)));
        }
    }

    let made: BTreeSet<PathBuf> = manifest.made.iter().filter_map(|place| place.find(&worktrees)).collect();
    let exclude = repo.common_dir.join("info/exclude");
    if let Some(old) = plan::read(&exclude)? {
        let rest = HASH.take(&exclude, &old)?;
        let rest = if rest.is_empty() && made.contains(&exclude) { None } else { Some(rest) };
        plan.replace(&exclude, Some(old), rest, PLAIN, "tagout's ignore rules");
    }
    for folder in made.iter().rev().filter(|path| !path.is_symlink()) {
        plan.clean_up(folder);
    }
    for path in [binary::record_file(repo), manifest::file(&repo.common_dir)] {
        plan.replace(&path, plan::read(&path)?, None, PLAIN, "init's record");
    }

    if !dry_run {
        plan.apply()?;
        repositories::remove(repo, &Variables::of_process());
        copy::clear(repo, Duration::ZERO, &Variables::of_process())?;
        for worktree in &worktrees {
            for part in worktree.with_submodules()? {
                // A commit that was killed needs its files to be finished.
                commit::finish_interrupted(&part.repo)?;
                part.repo.clear_own_files()?;
            }
        }
    }
    let stores = if has_state { Some(repo.state_dir().to_string_lossy().into_owned()) } else { None };
    Ok(Uninstalled { dry_run, changes: plan.changes_relative_to(&repo.root), stores, notes })
}

impl Reply for Uninstalled {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let headline = match (self.changes.is_empty(), self.dry_run) {
            (true, _) => "Nothing to remove: tagout is not set up here.",
            (false, true) => "Nothing was changed. Without --dry-run, `tagout uninstall` would:",
            (false, false) => "Took tagout out:",
        };
        writeln!(f, "{headline}")?;
        plan::write_changes(f, &self.changes)?;
        for note in &self.notes {
            writeln!(f, "{note}")?;
        }
        if let Some(folder) = &self.stores {
            writeln!(f, "The stores, with the record of who wrote what, stay in {folder}. `--purge` erases them.")?;
        }
        Ok(())
    }
}
