//! Working out an `init`: which files change, which are hidden from `git status`, and which cannot
//! be touched without showing there.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use super::{
    block::HASH,
    config, configured_hook, git_hooks,
    git_hooks::Hook,
    installed_file::WantedFile,
    manifest::{Manifest, PortablePath},
    plan,
    plan::{FileAction, PLAIN, SetupPlan},
    worktree::{SetupWorktree, exists, resolve_links},
};
use crate::{base::Result, clients::config::LaunchOptions, setup::binary::is_executable};

pub struct InitPlanner<'a> {
    /// The one that `init` runs in comes first.
    worktrees: &'a [SetupWorktree],
    pub manifest: Manifest,
    pub plan: SetupPlan,
    /// What `--shared` would add. Never applied.
    pub if_shared: SetupPlan,
    pub notes: Vec<String>,
    /// How to do without the files in `if_shared`.
    pub workarounds: BTreeSet<String>,
    /// Leave alone the hooks that run tagout, even if they are out of date.
    pub only_mends: bool,
    /// The paths that are planned already. Several clients read one folder of skills, and two paths
    /// can be links to one file.
    seen: BTreeSet<PathBuf>,
}

impl<'a> InitPlanner<'a> {
    pub fn new(worktrees: &'a [SetupWorktree], manifest: Manifest) -> Self {
        let (plan, if_shared) = Default::default();
        InitPlanner {
            worktrees,
            manifest,
            plan,
            if_shared,
            notes: Vec::new(),
            workarounds: BTreeSet::new(),
            only_mends: false,
            seen: BTreeSet::new(),
        }
    }

    pub fn all_git_hooks(&mut self, worktree: &SetupWorktree, may_show: bool) -> Result<()> {
        for part in worktree.with_submodules()? {
            self.git_hooks(&part, may_show && part.repo.prefix.is_root())?;
        }
        if self.seen.insert(worktree.repo.common_dir.join("config")) {
            configured_hook::install(&worktree.repo, &mut self.plan)?;
        }
        Ok(())
    }

    /// The manifest is saved before the plan is applied, so that `uninstall` can undo a run that is cut short.
    pub fn save_manifest(&mut self) -> Result<()> {
        let (manifest, worktrees) = (&mut self.manifest, self.worktrees);
        manifest.made.extend(self.plan.new_folders().iter().map(|folder| PortablePath::of(worktrees, folder)));
        manifest.made.retain(|place| place.find(worktrees).is_some());
        manifest.hook_folders.retain(|place| place.find(worktrees).is_some());
        manifest.files.sort_by(|a, b| a.place.cmp(&b.place));
        manifest.save(&worktrees[0].repo)
    }

    fn git_hooks(&mut self, worktree: &SetupWorktree, may_show: bool) -> Result<()> {
        let folder = worktree.hooks_folder()?;
        if !self.seen.insert(folder.clone()) {
            return Ok(());
        }
        if worktree.turns_hooks_off(&folder) {
            self.notes.push(format!("{} Then run `tagout init` again.", git_hooks::TURNED_OFF));
            return Ok(());
        }
        let place = PortablePath::of(self.worktrees, &folder);
        let is_outside = !folder.starts_with(&worktree.repo.common_dir)
            && SetupWorktree::containing(self.worktrees, &folder).is_none();
        // Other repositories use such a folder too, so only `init` goes into a new one.
        if (self.only_mends || self.manifest.is_automatic) && is_outside && !self.manifest.hook_folders.contains(&place)
        {
            return Ok(());
        }
        self.manifest.hook_folders.insert(place);
        // A submodule's files are hidden by its own exclude file, which tagout leaves alone. Nor does it add any to a worktree unasked.
        if (!worktree.repo.prefix.is_root() || self.manifest.is_automatic)
            && worktree.relative(&folder).is_some()
            && !worktree.ignores(&folder.join("pre-commit"))?
        {
            return Ok(());
        }
        let owner = SetupWorktree::containing(self.worktrees, &folder).filter(|_| worktree.repo.prefix.is_root());
        let paths = git_hooks::NAMES.map(|name| folder.join(name));
        let showing = match owner {
            Some(owner) => owner.would_show(&paths)?,
            None => Vec::new(),
        };
        for name in git_hooks::NAMES {
            let hook = Hook::read(&folder, name)?;
            let path = hook.path.clone();
            if self.only_mends && hook.needs_no_mending() {
                continue;
            }
            // The user may be writing it, and is about to make it executable or to commit it.
            if self.only_mends
                && exists(&path)
                && (!is_executable(&path) || worktree.relative(&path).is_some() && !worktree.ignores(&path)?)
            {
                continue;
            }
            if showing.contains(&path) && !may_show {
                if !hook.has_block() {
                    hook.install(&mut self.if_shared, true)?;
                }
                continue;
            }
            if !hook.has_block() {
                git_hooks::uninstall_displaced(&folder, name, &mut self.plan)?;
            }
            let added = hook.install(&mut self.plan, may_show)?;
            let Some(owner) = owner else { continue };
            let relative = |path: &PathBuf| owner.relative(path).map(Path::to_owned);
            if may_show {
                let shown = [relative(&path), relative(&crate::git::moved_hooks_folder(&folder))];
                self.manifest.hidden_hooks.retain(|hidden| !shown.iter().flatten().any(|path| path == hidden));
            } else {
                self.manifest.hidden_hooks.extend(added.iter().filter_map(relative));
            }
        }
        if owner.is_none() && !folder.starts_with(&worktree.repo.common_dir) && !folder.starts_with(&worktree.repo.root)
        {
            git_hooks::add_user(&folder, &self.worktrees[0].repo.common_dir, &mut self.plan)?;
        }
        Ok(())
    }

    pub fn files(&mut self, worktree: &SetupWorktree, wanted: Vec<WantedFile>) -> Result<()> {
        let root = &worktree.repo.root;
        let wanted = choose_paths(worktree, wanted)?;
        let named: Vec<PathBuf> = wanted.iter().map(|wanted| wanted.file.path(root)).collect();
        let links = named.iter().flat_map(|path| worktree.links_to(path));
        let showing =
            worktree.would_show(&named.iter().map(|path| resolve_links(path)).chain(links).collect::<Vec<_>>())?;

        for (wanted, named) in wanted.into_iter().zip(named) {
            let path = resolve_links(&named);
            if !self.seen.insert(path.clone()) {
                // Two clients read this file, and each has something of its own to say about it.
                if let Some(text) = wanted.why_unreadable(&plan::read(&path)?.unwrap_or_default()) {
                    self.note(&path, &text);
                }
                if self.if_shared.changes.iter().any(|change| change.path == path) {
                    self.workarounds.extend(wanted.file.workaround);
                }
                continue;
            }
            // A link that came with a clone must not decide which of the user's files gets written.
            let leads_outside =
                worktree.relative(&path).is_none() && worktree.links_to(&named).any(|link| showing.contains(&link));
            if leads_outside || path.ancestors().any(Path::is_symlink) {
                self.note(&named, "is a link that leads nowhere or out of the repository, and was left alone.");
            } else if showing.contains(&path) && !wanted.may_show {
                self.leave_for_shared(&path, wanted)?;
            } else {
                self.write_file(worktree, &path, &wanted)?;
            }
        }
        Ok(())
    }

    /// For a file that cannot be written without showing in `git status`.
    fn leave_for_shared(&mut self, path: &Path, wanted: WantedFile) -> Result<()> {
        let place = PortablePath::of(self.worktrees, path);
        self.manifest.files.retain(|record| record.place != place || record.shared);
        let action = match plan::read(path)? {
            Some(old) if config::is_in(&wanted.file.content, path, &old)? => return Ok(()),
            Some(_) => FileAction::Update,
            None => FileAction::Create,
        };
        self.if_shared.report(path, action, &wanted.description());
        if let Some(workaround) = wanted.file.workaround {
            self.workarounds.insert(workaround);
        }
        Ok(())
    }

    fn write_file(&mut self, worktree: &SetupWorktree, path: &Path, wanted: &WantedFile) -> Result<()> {
        let (place, state) = (PortablePath::of(self.worktrees, path), worktree.repo.state_dir());
        for text in wanted.write(place, path, PLAIN, &state, &mut self.manifest, &mut self.plan)? {
            self.note(path, &text);
        }
        Ok(())
    }

    /// Takes back the local files of these worktrees that are no longer wanted, and forgets those
    /// of worktrees that are gone.
    pub fn drop_unwanted(&mut self, covered: &[SetupWorktree]) -> Result<()> {
        for record in std::mem::take(&mut self.manifest.files) {
            let Some(path) = record.place.find(self.worktrees) else { continue };
            if !record.shared
                && !self.seen.contains(&path)
                && let Some(owner) = SetupWorktree::containing(self.worktrees, &path)
                && covered.iter().any(|covered| covered.repo.root == owner.repo.root)
                && !self.may_be_for_unknown_client(owner, &path)
            {
                if !owner.tracks(&path)? {
                    record.undo(&path, &mut self.plan)?;
                }
            } else {
                self.manifest.files.push(record);
            }
        }
        Ok(())
    }

    /// A client that a newer tagout set up keeps its files. Those are the ones that no known client
    /// of this repository could have.
    fn may_be_for_unknown_client(&self, worktree: &SetupWorktree, path: &Path) -> bool {
        if self.manifest.unknown_clients().is_empty() {
            return false;
        }
        // Only local files are ever dropped, and their paths do not depend on where the binary is.
        let local = LaunchOptions { binary: Some("tagout"), tools: &[] };
        let is_this = |name: &str| resolve_links(&worktree.repo.root.join(name)) == path;
        let mut known = self.manifest.known_clients().into_iter().flat_map(|client| client.config_files(&local));
        !known.any(|file| file.paths.iter().any(|name| is_this(name)) || file.spare.is_some_and(is_this))
    }

    /// Lists the hidden files in git's own ignore file, which all worktrees share and no clone gets.
    pub fn exclude(&mut self) -> Result<()> {
        let path = self.worktrees[0].repo.common_dir.join("info/exclude");
        let old = plan::read(&path)?;
        let text = old.as_deref().unwrap_or_default();
        let files = self.manifest.files.iter().filter(|record| record.created && !record.shared);
        let mut hidden: BTreeSet<&Path> = files.filter_map(|record| record.place.in_worktree()).collect();
        hidden.extend(self.manifest.hidden_hooks.iter().map(PathBuf::as_path));
        let body: String = hidden.into_iter().map(|path| format!("/{}\n", literal_pattern(path))).collect();
        let new = if body.is_empty() { HASH.take(&path, text)? } else { HASH.put(&path, text, text.len(), &body)? };
        if new != text {
            if old.is_none() {
                self.manifest.made.insert(PortablePath::of(self.worktrees, &path));
            }
            self.plan.replace(&path, old, Some(new), PLAIN, "keeps tagout's files out of `git status`");
        }
        Ok(())
    }

    fn note(&mut self, path: &Path, text: &str) {
        self.notes.push(format!("{} {text}", plan::display_path(&self.worktrees[0].repo.root, path)));
    }
}

/// Leaves out the files that another supersedes, and uses a spare where the usual file would show.
fn choose_paths(worktree: &SetupWorktree, candidates: Vec<WantedFile>) -> Result<Vec<WantedFile>> {
    let root = &worktree.repo.root;
    let mut chosen = Vec::new();
    for mut wanted in candidates {
        if let Some(other) = wanted.file.superseded_by
            && plan::read(&root.join(other))?.is_some_and(|bytes| config::has_hooks(&bytes))
        {
            continue;
        }
        if let Some(spare) = wanted.file.spare
            && !wanted.may_show
        {
            let path = resolve_links(&wanted.file.path(root));
            if !worktree.would_show(std::slice::from_ref(&path))?.is_empty()
                && !config::is_in(&wanted.file.content, &path, &plan::read(&path)?.unwrap_or_default())?
            {
                wanted.file.paths = vec![spare.to_owned()];
            }
        }
        chosen.push(wanted);
    }
    Ok(chosen)
}

fn literal_pattern(path: &Path) -> String {
    let mut pattern = String::new();
    for c in path.to_string_lossy().chars() {
        if "\\*?[ ".contains(c) {
            pattern.push('\\');
        }
        pattern.push(c);
    }
    pattern
}
