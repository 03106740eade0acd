//! `tagout init`.

use std::{
    fmt,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    block::HASH,
    git_hooks::{self, Hook, is_executable},
    manifest::{self, Manifest, Place},
    plan::{self, Change, PLAIN, Plan},
    worktree::Worktree,
};
use crate::{
    base::{Error, Result, env},
    call::{Project, Reply},
};

pub struct Init {
    pub shared: bool,
    pub dry_run: bool,
    /// Only give this worktree what an earlier `init` gave the others.
    pub new_worktree: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Initialized {
    pub dry_run: bool,
    pub changes: Vec<Change>,
    /// Tracked files that were left alone, and that `--shared` would change.
    pub needs_shared: Vec<Change>,
    pub notes: Vec<String>,
}

/// An `init` that is being worked out.
pub(super) struct Draft<'a> {
    pub worktrees: &'a [Worktree],
    pub manifest: Manifest,
    pub plan: Plan,
    /// Never applied.
    pub if_shared: Plan,
    pub notes: Vec<String>,
}

pub fn init(project: &Project, request: Init) -> Result<Initialized> {
    let repo = project.repo()?;
    let _lock = (!request.dry_run).then(|| manifest::lock(repo)).transpose()?;
    let worktrees = Worktree::all(repo)?;
    let mut manifest = Manifest::load(repo)?.unwrap_or_default();
    manifest.shared |= request.shared;
    let mut draft =
        Draft { worktrees: &worktrees, manifest, plan: Plan::default(), if_shared: Plan::default(), notes: Vec::new() };
    let binary = own_path()?;

    let mut folders = Vec::new();
    for (index, worktree) in worktrees.iter().enumerate().take(if request.new_worktree { 1 } else { usize::MAX }) {
        // What is meant to be committed is written once, and reaches other worktrees through git.
        let may_show = draft.manifest.shared && index == 0 && !request.new_worktree;
        let folder = worktree.hooks_folder()?;
        if !folders.contains(&folder) {
            draft.git_hooks(worktree, &folder, may_show)?;
            folders.push(folder);
        }
    }
    draft.exclude()?;

    let Draft { mut manifest, plan, if_shared, notes, .. } = draft;
    if !request.dry_run {
        if !request.new_worktree {
            project.store()?.read(|_| Ok(()))?;
            let line = [binary.as_os_str().as_bytes(), b"\n"].concat();
            plan::write(&manifest::binary_file(repo), &line, PLAIN)?;
        }
        manifest.made.extend(plan.new_folders().iter().map(|folder| Place::of(&worktrees, folder)));
        // First, so that `uninstall` can undo a run that is cut short.
        manifest.save(repo)?;
        plan.apply()?;
    }
    let (changes, needs_shared) = (plan.seen_from(&repo.root), if_shared.seen_from(&repo.root));
    Ok(Initialized { dry_run: request.dry_run, changes, needs_shared, notes })
}

impl Draft<'_> {
    fn git_hooks(&mut self, worktree: &Worktree, folder: &Path, may_show: bool) -> Result<()> {
        if folder.ancestors().any(|dir| dir.exists() && !dir.is_dir()) || folder == worktree.repo.root {
            self.notes.push("core.hooksPath turns git's hooks off, so commits are not guarded. Run `git config --unset core.hooksPath`, then `tagout init` again.".into());
            return Ok(());
        }
        self.manifest.hook_folders.insert(Place::of(self.worktrees, folder));
        let owner = self.worktrees.iter().filter(|other| other.inside(folder).is_some());
        let owner = owner.max_by_key(|owner| owner.repo.root.components().count());
        let paths = git_hooks::NAMES.map(|name| folder.join(name));
        let tracked = owner.map_or(Ok(Vec::new()), |owner| owner.tracked(&paths))?;
        for name in git_hooks::NAMES {
            let hook = Hook::read(folder, name)?;
            if tracked.contains(&hook.path) && !may_show {
                if !hook.is_wired() {
                    hook.install(&mut self.if_shared)?;
                }
                continue;
            }
            let path = hook.path.clone();
            let added = hook.install(&mut self.plan)?;
            let Some(owner) = owner else { continue };
            if may_show {
                owner.inside(&path).map(|path| self.manifest.hidden.remove(path));
            } else {
                self.manifest.hidden.extend(added.iter().filter_map(|path| owner.inside(path)).map(Path::to_owned));
            }
        }
        if owner.is_none() && !folder.starts_with(&worktree.repo.common_dir) {
            git_hooks::note_use(folder, &worktree.repo.common_dir, true, &mut self.plan)?;
        }
        Ok(())
    }

    /// Lists the hidden files in git's own ignore file, which all worktrees share and no clone gets.
    fn exclude(&mut self) -> Result<()> {
        let path = self.worktrees[0].repo.common_dir.join("info/exclude");
        let old = plan::read(&path)?;
        let text = old.as_deref().unwrap_or_default();
        let body: String = self.manifest.hidden.iter().map(|path| format!("/{}\n", literal_pattern(path))).collect();
        let new = if body.is_empty() { HASH.take(&path, text)? } else { HASH.put(&path, text, text.len(), &body)? };
        if new != text {
            self.manifest.made.extend(old.is_none().then(|| Place::of(self.worktrees, &path)));
            self.plan.replace(&path, old, Some(new), PLAIN, "keeps tagout's files out of `git status`");
        }
        Ok(())
    }
}

fn literal_pattern(path: &Path) -> String {
    let escaped = |c: char| "\\*?[ ".contains(c).then_some('\\').into_iter().chain([c]);
    path.to_string_lossy().chars().flat_map(escaped).collect()
}

pub(super) fn on_path(program: &str) -> Option<PathBuf> {
    let folders = env::path("PATH")?;
    std::env::split_paths(&folders).map(|dir| dir.join(program)).find(|path| path.is_absolute() && is_executable(path))
}

/// A package manager's link on PATH outlives the versioned file that it points to.
fn own_path() -> Result<PathBuf> {
    let own = std::env::current_exe().and_then(|path| path.canonicalize()).map_err(Error::internal)?;
    Ok(on_path("tagout").filter(|link| link.canonicalize().is_ok_and(|target| target == own)).unwrap_or(own))
}

impl Reply for Initialized {}

impl fmt::Display for Initialized {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let headline = match (self.changes.is_empty(), self.dry_run) {
            (true, _) => "Nothing to change.",
            (false, true) => "Nothing was changed. Without --dry-run, `tagout init` would:",
            (false, false) => "Set up tagout:",
        };
        writeln!(f, "{headline}")?;
        plan::list(f, &self.changes)?;
        if !self.needs_shared.is_empty() {
            writeln!(f, "Left alone, because git tracks them. `tagout init --shared` would:")?;
            plan::list(f, &self.needs_shared)?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "{note}"))
    }
}
