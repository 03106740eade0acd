//! A worktree as setup sees it: where git looks for hooks, and which files `git status` would show.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::{base::Result, git::Repo};

pub struct SetupWorktree {
    pub repo: Repo,
}

impl SetupWorktree {
    pub fn of(repo: &Repo) -> SetupWorktree {
        SetupWorktree { repo: repo.clone() }
    }

    /// This one first, then the repository's others that are on disk.
    pub fn all(repo: &Repo) -> Result<Vec<SetupWorktree>> {
        let mut all = vec![SetupWorktree::of(repo)];
        if !repo.common_dir.join("worktrees").exists() {
            return Ok(all);
        }
        for root in repo.worktree_roots()?.iter().filter(|root| root.exists()) {
            let Ok(Some(other)) = Repo::discover(root) else { continue };
            if other.common_dir == repo.common_dir && all.iter().all(|known| known.repo.root != other.root) {
                all.push(SetupWorktree::of(&other));
            }
        }
        Ok(all)
    }

    /// This one, and then the submodules that it covers. Each has hooks of its own.
    pub fn with_submodules(&self) -> Result<Vec<SetupWorktree>> {
        let submodules = self.repo.submodules_to_cover()?;
        Ok([&self.repo].into_iter().chain(&submodules).map(SetupWorktree::of).collect())
    }

    /// Git's name for a linked worktree, and empty for the main one. It survives a move.
    pub fn name(&self) -> String {
        let within = self.repo.git_dir.strip_prefix(&self.repo.common_dir).unwrap_or(&self.repo.git_dir);
        within.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Where git looks for hooks. It need not exist.
    pub fn hooks_folder(&self) -> Result<PathBuf> {
        Ok(resolve_links(&self.repo.configured_hooks_folder()?))
    }

    /// `core.hooksPath` is empty, or is something like `/dev/null`.
    pub fn turns_hooks_off(&self, folder: &Path) -> bool {
        folder == self.repo.root || folder.ancestors().any(|dir| dir.exists() && !dir.is_dir())
    }

    /// The innermost of these worktrees that contains `path`.
    pub fn containing<'a>(worktrees: &'a [SetupWorktree], path: &Path) -> Option<&'a SetupWorktree> {
        let holders = worktrees.iter().filter(|worktree| worktree.relative(path).is_some());
        holders.max_by_key(|worktree| worktree.repo.root.components().count())
    }

    /// The symbolic links on the way from the root to `path`.
    pub fn links_to(&self, path: &Path) -> impl Iterator<Item = PathBuf> {
        let steps = path.ancestors().take_while(|step| *step != self.repo.root);
        steps
            .filter(|step| step.is_symlink())
            .filter_map(|link| Some(resolve_links(link.parent()?).join(link.file_name()?)))
    }

    /// Those of these files that cannot be written without `git status` changing: tracked ones, and
    /// new ones that a `!` rule in `.gitignore` names, since that outranks git's exclude file.
    pub fn would_show(&self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let mut showing = self.tracked(paths)?;
        // A submodule has ignore rules of its own, which tagout leaves alone.
        let is_in_submodule = |path: &&PathBuf| {
            self.relative(path).is_some()
                && path
                    .ancestors()
                    .take_while(|folder| *folder != self.repo.root)
                    .any(|folder| folder.join(".git").exists())
        };
        showing.extend(paths.iter().filter(is_in_submodule).cloned());
        let new: Vec<&Path> = paths
            .iter()
            .filter(|path| !exists(path) && !is_in_submodule(path))
            .filter_map(|path| self.relative(path))
            .collect();
        showing.extend(self.repo.unignored_among(&new)?);
        Ok(showing)
    }

    /// Its path from the root, if it is one that `git status` could show.
    pub fn relative<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        if path.starts_with(&self.repo.common_dir) {
            return None;
        }
        path.strip_prefix(&self.repo.root).ok()
    }

    pub fn ignores(&self, path: &Path) -> Result<bool> {
        let Some(path) = self.relative(path) else { return Ok(false) };
        Ok(!self.repo.foreign(&[self.repo.prefix.join(path.as_os_str().as_encoded_bytes())])?.is_empty())
    }

    pub fn tracks(&self, path: &Path) -> Result<bool> {
        Ok(!self.tracked(&[path.to_owned()])?.is_empty())
    }

    /// Those of these files that git tracks.
    pub fn tracked(&self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let relative: Vec<&Path> = paths.iter().filter_map(|path| self.relative(path)).collect();
        self.repo.tracked_among(&relative)
    }
}

/// Resolves the symbolic links in as much of the path as exists.
pub fn resolve_links(path: &Path) -> PathBuf {
    match (path.canonicalize(), path.parent(), path.file_name()) {
        (Ok(resolved), ..) => resolved,
        (_, Some(parent), Some(name)) => resolve_links(parent).join(name),
        _ => path.to_owned(),
    }
}

pub fn exists(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok()
}
