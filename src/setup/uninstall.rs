//! `tagout uninstall`.

use std::{collections::BTreeSet, fmt, path::PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    binary,
    block::HASH,
    git_hooks, manifest,
    manifest::Manifest,
    plan,
    plan::{Change, PLAIN, Plan},
    worktree::{Worktree, real},
};
use crate::{
    base::{Result, text::count},
    context::Reply,
    git::Repo,
};

#[derive(Serialize, JsonSchema)]
pub struct Uninstalled {
    pub dry_run: bool,
    pub changes: Vec<Change>,
    /// The folder of the stores, which are kept.
    pub stores: Option<String>,
    pub notes: Vec<String>,
}

/// Takes a repository rather than a project, so that broken settings cannot stand in its way.
pub fn uninstall(repo: &Repo, dry_run: bool) -> Result<Uninstalled> {
    let has_state = repo.state_dir().exists();
    let _lock = (has_state && !dry_run).then(|| manifest::lock(repo)).transpose()?;
    let worktrees = Worktree::all(repo)?;
    let manifest = Manifest::load(repo)?.unwrap_or_default();
    let (mut plan, mut notes) = (Plan::default(), Vec::new());

    let mut folders: BTreeSet<PathBuf> =
        manifest.hook_folders.iter().filter_map(|place| place.find(&worktrees)).collect();
    folders.insert(repo.common_dir.join("hooks"));
    for folder in folders.iter().map(|folder| real(folder)).collect::<BTreeSet<_>>() {
        if !folder.is_dir() {
            continue;
        }
        match git_hooks::note_use(&folder, &repo.common_dir, false, &mut plan)? {
            0 => {
                // A teammate's committed hook is not this `init`'s to take out.
                let paths = git_hooks::NAMES.map(|name| folder.join(name));
                let mut kept = Vec::new();
                for worktree in worktrees.iter().filter(|_| !manifest.shared) {
                    kept.extend(worktree.tracked(&paths)?);
                }
                git_hooks::uninstall(&folder, &kept, &mut plan)?
            }
            others => notes.push(format!(
                "The hooks in {} stay for {}. They no longer act here.",
                folder.display(),
                count(others, "other project")
            )),
        }
    }

    for record in &manifest.files {
        let Some(path) = record.place.find(&worktrees) else { continue };
        // A pull can replace a hidden file with a teammate's.
        let owner = Worktree::holding(&worktrees, &path).filter(|_| !record.shared && record.created);
        let is_replaced = !owner.map_or(Ok(Vec::new()), |owner| owner.tracked(std::slice::from_ref(&path)))?.is_empty();
        if !is_replaced && !record.undo(&path, &mut plan)? {
            notes.push(format!("{} has changes of yours, and stays.", plan::shown(&repo.root, &path)));
        }
    }

    let made: BTreeSet<PathBuf> = manifest.made.iter().filter_map(|place| place.find(&worktrees)).collect();
    let exclude = repo.common_dir.join("info/exclude");
    if let Some(old) = plan::read(&exclude)? {
        let rest = Some(HASH.take(&exclude, &old)?).filter(|rest| !(rest.is_empty() && made.contains(&exclude)));
        plan.replace(&exclude, Some(old), rest, PLAIN, "tagout's ignore rules");
    }
    made.iter().rev().filter(|path| !path.is_symlink()).for_each(|folder| plan.tidy(folder));
    for path in [binary::record_file(repo), manifest::file(&repo.common_dir)] {
        plan.replace(&path, plan::read(&path)?, None, PLAIN, "init's record");
    }

    if !dry_run {
        plan.apply()?;
    }
    let stores = has_state.then(|| repo.state_dir().to_string_lossy().into_owned());
    Ok(Uninstalled { dry_run, changes: plan.seen_from(&repo.root), stores, notes })
}

impl Reply for Uninstalled {}

impl fmt::Display for Uninstalled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let headline = match (self.changes.is_empty(), self.dry_run) {
            (true, _) => "Nothing to remove: tagout is not set up here.",
            (false, true) => "Nothing was changed. Without --dry-run, `tagout uninstall` would:",
            (false, false) => "Took tagout out:",
        };
        writeln!(f, "{headline}")?;
        plan::list(f, &self.changes)?;
        self.notes.iter().try_for_each(|note| writeln!(f, "{note}"))?;
        self.stores.iter().try_for_each(|folder| {
            writeln!(
                f,
                "The stores, with the record of who wrote what, stay in {folder}. Delete that folder to drop them."
            )
        })
    }
}
