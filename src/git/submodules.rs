//! Submodules, which count as part of the repository around them.
//!
//! Every path is one of the outermost repository, in a submodule's `Repo` too. A question about files is
//! split among the repositories that hold them, so the layers above see one tree.

use std::{
    fs,
    path::{Path, PathBuf},
};

use bstr::ByteSlice;

use super::{Entry, ObjectId, Repo};
use crate::base::{
    FileMode, RepoPath, Result,
    file::{IfExists, write_atomically},
};

/// In a submodule's git folder: its parent's `init` has covered it.
const COVERED: &str = "tagout-covered";

/// The paths that a worktree's `.gitmodules` lists.
fn listed(root: &Path) -> Vec<RepoPath> {
    let Ok(text) = fs::read(root.join(".gitmodules")) else { return Vec::new() };
    // During a merge the file may have conflict markers, and the submodules of both sides count.
    let lines = text.lines_with_terminator().filter(|line| !matches!(line.first(), Some(b'<' | b'=' | b'>' | b'|')));
    let text = lines.collect::<Vec<_>>().concat();
    let Ok(file) =
        gix_config::File::from_bytes_no_includes(&text, gix_config::file::Metadata::api(), Default::default())
    else {
        return Vec::new();
    };
    let sections = file.sections_by_name("submodule").into_iter().flatten();
    let paths = sections.filter_map(|section| Some(RepoPath::new(section.value("path")?.to_vec())));
    paths.filter(RepoPath::is_safe).collect()
}

/// The folder of the repository that has the one at `root` as a submodule.
fn parent_of(root: &Path) -> Option<&Path> {
    let parent = root.ancestors().skip(1).find(|folder| folder.join(".git").exists())?;
    listed(parent).iter().any(|path| parent.join(path.as_path()) == root).then_some(parent)
}

/// `root`, or that of the repository which has it as a submodule, however deep.
pub fn outermost_root(root: &Path) -> &Path {
    parent_of(root).map_or(root, outermost_root)
}

/// The root of the worktree that covers `path`. For a submodule that is its parent's, once `init` has run there.
pub fn root_of(path: &Path) -> Option<&Path> {
    let nearest = path.ancestors().find(|folder| folder.join(".git").exists())?;
    let mut root = nearest;
    while let Some(parent) = parent_of(root) {
        if Repo::nearest(root).ok()??.has_own_setup() {
            break;
        }
        root = parent;
    }
    Some(if root == nearest || Repo::nearest(root).ok()??.is_installed() { root } else { nearest })
}

impl Repo {
    /// A submodule in which tagout was used by itself keeps its own stores.
    pub fn has_own_setup(&self) -> bool {
        let has = |name: &str| self.common_dir.join("tagout").join(name).exists();
        // A store may also come from a moment in which the parent's commit did not list the submodule.
        has("installed.json") || (has("ledger.db") || has("coordination.db")) && !self.git_dir.join(COVERED).exists()
    }

    pub fn note_covered(&self) -> Result<()> {
        write_atomically(&self.git_dir.join(COVERED), b"", IfExists::Keep)
    }

    /// Checked out or not.
    pub fn submodule_folders(&self) -> Vec<PathBuf> {
        listed(&self.root).iter().map(|path| self.root.join(path.as_path())).collect()
    }

    /// The commit that the index has for a submodule directly in this repository.
    pub fn pinned_commit(&self, submodule: &Repo) -> Result<Option<ObjectId>> {
        self.pinned_in("", submodule)
    }

    pub fn pinned_in(&self, commit: &str, submodule: &Repo) -> Result<Option<ObjectId>> {
        let mut link = std::ffi::OsString::from(format!("{commit}:"));
        link.push(submodule.prefix.below(&self.prefix).as_path());
        self.git().words("rev-parse --quiet --verify").arg(link).answer()
    }

    /// Whether `commit` is that of a submodule, which may have left this path, and has the file with this content.
    pub fn some_submodule_has(&self, commit: &str, path: &RepoPath, content: &[u8]) -> Result<bool> {
        let name = path.as_bytes();
        let names = name.find_iter("/").map(|slash| [commit.as_bytes(), b":", &name[slash + 1..], b"\n"].concat());
        let question = names.collect::<Vec<_>>().concat();
        let mut folders = vec![self.git_dir.join("modules")];
        while let Some(folder) = folders.pop() {
            if !folder.join("HEAD").is_file() {
                folders.extend(fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path()));
                continue;
            }
            let ask = self
                .git()
                .env("GIT_OBJECT_DIRECTORY", folder.join("objects"))
                .args(["cat-file", "--batch-check=%(objectname)"]);
            let holds =
                |id: &[u8]| Entry { id: id.to_str_lossy().into_owned(), mode: FileMode::Regular }.holds(content);
            if ask.input(question.clone()).run()?.lines().any(holds) {
                return Ok(true);
            }
            folders.push(folder.join("modules"));
        }
        Ok(false)
    }

    /// Those that are checked out, whether or not they are covered from here.
    pub fn all_submodules(&self) -> Result<Vec<Repo>> {
        let mut found = Vec::new();
        for path in listed(&self.root) {
            let root = self.root.join(path.as_path());
            if root.join(".git").exists()
                && let Some(repo) = Repo::nearest(&root)?.filter(|repo| repo.root == root)
            {
                found.push(Repo {
                    prefix: self.prefix.join(path.as_bytes()),
                    state_dir: self.state_dir.clone(),
                    ..repo
                });
            }
        }
        Ok(found)
    }

    /// The covered submodules at any depth, each before those inside it.
    pub fn submodules(&self) -> Result<Vec<Repo>> {
        if self.root.join(".gitmodules").exists() && self.is_installed() {
            self.submodules_to_cover()
        } else {
            Ok(Vec::new())
        }
    }

    /// The same, before `init` has run too.
    pub fn submodules_to_cover(&self) -> Result<Vec<Repo>> {
        let mut found = Vec::new();
        for submodule in self.all_submodules()?.into_iter().filter(|submodule| !submodule.has_own_setup()) {
            let inner = submodule.submodules_to_cover()?;
            found.push(submodule);
            found.extend(inner);
        }
        Ok(found)
    }

    /// The innermost repository that has this file or folder.
    pub fn holder_of(&self, path: &RepoPath) -> Result<Repo> {
        Ok(self.split([path.clone()], |path| path)?.pop().map_or_else(|| self.clone(), |(repo, _)| repo))
    }

    /// The same, for the absolute path of a folder.
    pub fn holder_of_folder(&self, folder: &Path) -> Result<Repo> {
        self.locate(&self.root, folder).map_or_else(|_| Ok(self.clone()), |path| self.holder_of(&path))
    }

    /// Groups items by the repository that holds their path.
    pub(super) fn split<T>(
        &self,
        items: impl IntoIterator<Item = T>,
        path: impl Fn(&T) -> &RepoPath,
    ) -> Result<Vec<(Repo, Vec<T>)>> {
        let items: Vec<T> = items.into_iter().collect();
        let listed: Vec<RepoPath> = listed(&self.root).iter().map(|inner| self.prefix.join(inner.as_bytes())).collect();
        let reaches_in = items.iter().any(|item| listed.iter().any(|folder| path(item).is_within(folder)));
        let inner = if reaches_in { self.submodules()? } else { Vec::new() };
        let mut parts: Vec<(Repo, Vec<T>)> =
            [self.clone()].into_iter().chain(inner).map(|repo| (repo, Vec::new())).collect();
        for item in items {
            let holder = parts.iter().rposition(|(repo, _)| path(&item).is_within(&repo.prefix)).unwrap_or(0);
            parts[holder].1.push(item);
        }
        parts.retain(|(_, items)| !items.is_empty());
        Ok(parts)
    }

    /// What `ask` finds here and in each submodule.
    pub(super) fn in_each<T>(&self, ask: impl Fn(&Repo) -> Result<Vec<T>>) -> Result<Vec<T>> {
        let mut found = ask(self)?;
        for submodule in self.submodules()? {
            found.extend(ask(&submodule)?);
        }
        Ok(found)
    }

    /// The commit of `submodule` that goes with `commit`, which is its own or this repository's.
    /// What is checked out there counts as committed even before this repository points to it.
    pub(super) fn commit_in(&self, submodule: &Repo, commit: &str) -> Result<Option<ObjectId>> {
        let head = submodule.head()?;
        if head.as_deref() == Some(commit) || self.head()?.as_deref() == Some(commit) {
            return Ok(head);
        }
        if let Some(own) = submodule.resolve_commit(commit)? {
            return Ok(Some(own));
        }
        let mut link = std::ffi::OsString::from(format!("{commit}:"));
        link.push(submodule.prefix.below(&self.prefix).as_path());
        Ok(self.git().words("rev-parse --quiet --verify").arg(link).answer()?.or(head))
    }
}
