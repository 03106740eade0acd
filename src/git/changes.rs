//! What differs between the worktree, the index and commits.

use std::{
    collections::{BTreeSet, HashSet},
    os::unix::fs::FileExt,
    path::Path,
};

use bstr::ByteSlice;

use super::{
    Entry, Git, Repo,
    command::{PATHS_PER_COMMAND, fields},
};
use crate::{
    base::{RepoPath, Result},
    pattern::Case,
};

/// One path of a diff. A rename is two of them.
#[derive(Clone, Debug)]
pub struct Staged {
    pub path: RepoPath,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

impl Staged {
    /// Reads the two fields that git prints for a change with [`RAW`].
    pub(super) fn parse(prefix: &RepoPath, facts: &[u8], path: &[u8]) -> Option<Staged> {
        let [old_mode, new_mode, old_id, new_id, _] = facts.strip_prefix(b":")?.fields().collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(Staged {
            path: prefix.join(path),
            before: Entry::parse(old_mode, old_id),
            after: Entry::parse(new_mode, new_id),
        })
    }
}

pub(super) fn raw_diff(prefix: &RepoPath, output: &[u8]) -> Vec<Staged> {
    let records: Vec<&[u8]> = fields(output).collect();
    records.as_chunks().0.iter().filter_map(|[facts, path]| Staged::parse(prefix, facts, path)).collect()
}

pub(super) const RAW: [&str; 5] = ["--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=none"];

impl Repo {
    /// The files at or below `folders` that differ from `HEAD` or the index, or are untracked.
    pub fn dirty_paths(&self, folders: &[RepoPath]) -> Result<Vec<RepoPath>> {
        self.dirty_in_each(folders, Repo::own_dirty_paths)
    }

    /// `ask_top` asks this repository, and git asks each submodule.
    pub(super) fn dirty_in_each(
        &self,
        folders: &[RepoPath],
        ask_top: fn(&Repo, &[RepoPath]) -> Result<Vec<RepoPath>>,
    ) -> Result<Vec<RepoPath>> {
        let mut paths = self.in_each(|repo| {
            let near = |folder: &&RepoPath| folder.is_within(&repo.prefix) || repo.prefix.is_within(folder);
            let near: Vec<RepoPath> = folders.iter().filter(near).cloned().collect();
            match near[..] {
                [] => Ok(Vec::new()),
                _ if repo.prefix == self.prefix => ask_top(repo, &near),
                _ => repo.own_dirty_paths(&near),
            }
        })?;
        paths.sort();
        paths.dedup();
        Ok(paths)
    }

    /// Of this repository alone, without its submodules.
    pub fn own_dirty_paths(&self, folders: &[RepoPath]) -> Result<Vec<RepoPath>> {
        let is_narrow = folders.len() <= PATHS_PER_COMMAND
            && !folders.iter().any(|folder| self.prefix.is_within(folder))
            && self.case == Case::Sensitive;
        self.status(self.git(), if is_narrow { folders } else { &[] })
    }

    /// With no folders, of the whole tree.
    pub(super) fn status(&self, git: Git, folders: &[RepoPath]) -> Result<Vec<RepoPath>> {
        let status = git.words("status --porcelain -z --untracked-files=all --no-renames --ignore-submodules=all");
        let output = status.paths(folders).run()?;
        // A nested repository is listed as a folder.
        let paths = fields(&output).filter_map(|record| record.get(3..)).filter(|path| !path.ends_with(b"/"));
        Ok(paths.map(|path| self.prefix.join(path)).collect())
    }

    /// The paths that a git command prints with `-z`.
    fn listed(&self, output: &[u8]) -> Vec<RepoPath> {
        fields(output).map(|path| self.prefix.join(path)).collect()
    }

    /// The files that are staged, or have a conflict.
    pub fn staged_paths(&self) -> Result<Vec<RepoPath>> {
        Ok(self.listed(&self.git().words("diff --cached --no-relative --no-renames --name-only -z").run()?))
    }

    /// The files that git neither tracks nor ignores.
    pub fn untracked_paths(&self) -> Result<HashSet<RepoPath>> {
        let untracked =
            |repo: &Repo| Ok(repo.listed(&repo.git().words("ls-files -z --others --exclude-standard").run()?));
        Ok(self.in_each(untracked)?.into_iter().collect())
    }

    /// What committing `index` would change.
    pub fn staged(&self, index: &Path) -> Result<Vec<Staged>> {
        let output = self.git().env("GIT_INDEX_FILE", index).words("diff --cached --no-relative").args(RAW).run()?;
        Ok(raw_diff(&self.prefix, &output))
    }

    /// `HEAD`, and the checksum that ends the index. Nothing where git is set to leave that out.
    pub fn staging_key(&self, index: &Path) -> Result<Option<String>> {
        let mut checksum = [0; 20];
        let read = |file: std::fs::File| file.read_exact_at(&mut checksum, file.metadata()?.len().saturating_sub(20));
        let is_known = std::fs::File::open(index).and_then(read).is_ok() && checksum != [0; 20];
        Ok(self.head()?.filter(|_| is_known).map(|head| format!("{head} {checksum:x?}")))
    }

    /// With no `from`, all that `to` has.
    pub fn between(&self, from: Option<&str>, to: &str) -> Result<Vec<Staged>> {
        let from =
            from.map_or_else(|| self.git().words("hash-object -t tree --stdin").line(), |from| Ok(from.to_owned()))?;
        Ok(raw_diff(&self.prefix, &self.git().args(["diff-tree", "-r"]).args(RAW).args([&from, to]).run()?))
    }

    /// Those of `paths` that git would not take: ignored with nothing tracked at or below them, or in
    /// a nested repository.
    pub fn foreign(&self, paths: &[RepoPath]) -> Result<HashSet<RepoPath>> {
        let mut found = HashSet::new();
        for (repo, mut paths) in self.split(paths.iter().cloned(), |path| path)? {
            paths.retain(|path| *path != repo.prefix);
            found.extend(repo.own_foreign(&paths)?);
        }
        Ok(found)
    }

    fn own_foreign(&self, paths: &[RepoPath]) -> Result<HashSet<RepoPath>> {
        let is_nested = |path: &RepoPath| {
            path.below(&self.prefix)
                .as_path()
                .ancestors()
                .skip(1)
                .any(|folder| folder != Path::new("") && self.root.join(folder).join(".git").exists())
        };
        let (nested, mut own): (Vec<RepoPath>, Vec<RepoPath>) = paths.iter().cloned().partition(is_nested);
        if let [only] = &own[..]
            && self.is_plainly_tracked(&only.below(&self.prefix))
        {
            own.clear();
        }
        if own.is_empty() {
            return Ok(nested.into_iter().collect());
        }
        // The index is slow to read in a large repository, and matters only for a match.
        let rooted: Vec<u8> =
            own.iter().flat_map(|path| [b"./", path.below(&self.prefix).as_bytes(), b"\0"].concat()).collect();
        let output = self.git().words("check-ignore --no-index -z --stdin").input(rooted).search()?;
        let ignored: Vec<RepoPath> =
            fields(&output).map(|path| self.prefix.join(path.strip_prefix(b"./").unwrap_or(path))).collect();
        let tracked = self.entries_in_index(&self.index_file(), &ignored)?;
        let kept: HashSet<&Path> = tracked.keys().flat_map(|path| path.as_path().ancestors()).collect();
        Ok(ignored.into_iter().filter(|path| !kept.contains(path.as_path())).chain(nested).collect())
    }

    /// Whether the index has an entry for this file in the usual form. Starting git would double the
    /// time of a read's hook. A no proves nothing: the index may be compressed, split or too large.
    pub(super) fn is_plainly_tracked(&self, path: &RepoPath) -> bool {
        const LARGEST: u64 = 4 << 20;
        const FILE_MODES: [u32; 2] = [0o100644, 0o100755];
        let Ok(length) = u16::try_from(path.as_bytes().len()) else { return false };
        if !self.index_file().metadata().is_ok_and(|index| index.len() <= LARGEST) {
            return false;
        }
        let index = std::fs::read(self.index_file()).unwrap_or_default();
        // An entry ends with its mode, three more numbers, the object's id, the name's length and the name.
        let ending = [&length.to_be_bytes(), path.as_bytes(), b"\0"].concat();
        let has_mode = |before: &[u8]| {
            [20, 32].iter().any(|id| {
                let mode = before.len().checked_sub(16 + id).and_then(|at| before[at..].first_chunk());
                mode.is_some_and(|mode| FILE_MODES.contains(&u32::from_be_bytes(*mode)))
            })
        };
        index.find_iter(&ending).any(|at| has_mode(&index[..at]))
    }

    /// Every file that git tracks or would take. Some may be missing from the worktree.
    pub fn all_paths(&self) -> Result<BTreeSet<RepoPath>> {
        let list = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
        Ok(self.in_each(|repo| Ok(repo.listed(&repo.git().args(list).run()?)))?.into_iter().collect())
    }
}
