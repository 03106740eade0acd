//! Files as commits and indexes have them.

use std::{collections::HashMap, ffi::OsString, path::Path};

use bstr::ByteSlice;
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{
    ObjectId, Repo,
    command::{Git, PATHS_PER_COMMAND, fields},
};
use crate::base::{FileMode, RepoPath, Result, limits};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub id: ObjectId,
    pub mode: FileMode,
}

#[derive(Clone)]
pub struct Blob {
    pub entry: Entry,
    /// As a checkout would write it. Nothing if that would take a download, or a filter fails.
    pub content: Option<Bytes>,
    /// As it would count on disk.
    pub mode: FileMode,
}

impl Entry {
    /// Whether the blob has exactly these bytes.
    pub fn holds(&self, content: &[u8]) -> bool {
        let hash = |kind| gix_object::compute_hash(kind, gix_object::Kind::Blob, content).ok();
        gix_hash::Kind::from_hex_len(self.id.len()).and_then(hash).is_some_and(|id| id == self.id)
    }

    /// Nothing for a missing file, a folder or a submodule.
    pub(super) fn parse(mode: &[u8], id: &[u8]) -> Option<Entry> {
        let mode = match mode {
            b"100644" => FileMode::Regular,
            b"100755" => FileMode::Executable,
            b"120000" => FileMode::Symlink,
            _ => return None,
        };
        Some(Entry { id: id.to_str_lossy().into_owned(), mode })
    }
}

/// Reads `ls-tree` or `ls-files --stage`, which differ in the column that has the id.
fn entries<'a>(repo: &'a Repo, output: &'a [u8], id_column: usize) -> impl Iterator<Item = (RepoPath, Entry)> + 'a {
    fields(output).filter_map(move |record| {
        let (facts, path) = record.split_once_str("\t")?;
        let facts: Vec<&[u8]> = facts.fields().collect();
        Some((repo.prefix.join(path), Entry::parse(facts.first()?, facts.get(id_column)?)?))
    })
}

impl Repo {
    pub fn entries_in_commit(&self, commit: Option<&str>, paths: &[RepoPath]) -> Result<HashMap<RepoPath, Entry>> {
        let mut found = HashMap::new();
        for (repo, paths) in self.split(paths.iter().cloned(), |path| path)? {
            let commit = match commit {
                Some(commit) if repo.prefix != self.prefix => self.commit_in(&repo, commit)?,
                None if repo.prefix != self.prefix && self.head()?.is_none() => repo.head()?,
                commit => commit.map(str::to_owned),
            };
            let Some(commit) = commit else { continue };
            // A submodule itself is no file.
            let paths: Vec<RepoPath> = paths.into_iter().filter(|path| *path != repo.prefix).collect();
            for paths in paths.chunks(PATHS_PER_COMMAND) {
                match repo.git().args(["ls-tree", "-z", "--full-tree", &commit]).paths(paths).run() {
                    Ok(output) => found.extend(entries(&repo, &output, 2)),
                    // A commit that was rewritten and then collected by git has no files to list.
                    Err(_) if repo.resolve_commit(&commit)?.is_none() => break,
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(found)
    }

    /// `index` is this repository's. A submodule's files are looked up in its own.
    pub fn entries_in_index(&self, index: &Path, paths: &[RepoPath]) -> Result<HashMap<RepoPath, Entry>> {
        let mut found = HashMap::new();
        for (repo, paths) in self.split(paths.iter().cloned(), |path| path)? {
            let index = if repo.prefix == self.prefix { index.to_owned() } else { repo.index_file() };
            let paths: Vec<RepoPath> = paths.into_iter().filter(|path| *path != repo.prefix).collect();
            for paths in paths.chunks(PATHS_PER_COMMAND) {
                let listing =
                    repo.git().env("GIT_INDEX_FILE", &index).args(["ls-files", "-z", "--stage"]).paths(paths).run()?;
                found.extend(entries(&repo, &listing, 1));
            }
        }
        Ok(found)
    }

    pub fn files_in_commit(&self, commit: Option<&str>, paths: &[RepoPath]) -> Result<HashMap<RepoPath, Blob>> {
        self.blobs(self.entries_in_commit(commit, paths)?)
    }

    /// One git process reads them all. Only a file that a checkout would convert costs another.
    pub fn blobs(&self, entries: impl IntoIterator<Item = (RepoPath, Entry)>) -> Result<HashMap<RepoPath, Blob>> {
        let mut blobs = HashMap::new();
        for (repo, entries) in self.split(entries, |(path, _)| path)? {
            blobs.extend(repo.own_blobs(entries)?);
        }
        Ok(blobs)
    }

    /// Callers hold the ledger's lock, so nothing is downloaded.
    fn own_blobs(&self, entries: Vec<(RepoPath, Entry)>) -> Result<Vec<(RepoPath, Blob)>> {
        let ids: String = entries.iter().map(|(_, entry)| format!("{}\n", entry.id)).collect();
        let query =
            self.attributes(entries.iter().map(|(path, _)| path), &["filter", "ident", "working-tree-encoding"]);
        let read = self.git().env("GIT_NO_LAZY_FETCH", "1").args(["cat-file", "--batch"]).input(ids);
        let (batch, attributes) = read.run_beside(query)?;
        let mut batch = Bytes::from(batch);
        let attributes: Vec<&[u8]> = fields(&attributes).skip(2).step_by(3).collect();

        let mut blobs = Vec::new();
        for ((path, entry), attributes) in entries.into_iter().zip(attributes.chunks(3)) {
            let on_disk =
                || Some(self.absolute(&path)).filter(|file| file.is_file()).and_then(|file| std::fs::read(file).ok());
            let is_filtered = attributes.iter().any(|value| !matches!(*value, b"unspecified" | b"unset"));
            let content = match next_object(&mut batch) {
                None => None,
                Some(stored) if entry.mode == FileMode::Symlink => Some(stored),
                Some(pointer) if attributes[0] == b"lfs" && pointer.starts_with(b"version https://") => {
                    // A checkout without the object leaves the pointer in the file.
                    if on_disk().is_some_and(|now| now == pointer) { Some(pointer) } else { self.lfs_object(&pointer) }
                }
                // Git may have turned its LF into CRLF, unless the file shows that it does not.
                Some(stored)
                    if is_filtered || !stored.contains(&b'\r') && on_disk().is_none_or(|now| now.contains(&b'\r')) =>
                {
                    let convert =
                        self.git().args(["cat-file", "--filters"]).arg(self.path_option(&path)).arg(&entry.id);
                    convert.run().inspect_err(|error| tracing::debug!("{}", error.message)).ok().map(Bytes::from)
                }
                stored => stored,
            };
            let mode =
                if entry.mode == FileMode::Executable && !self.trusts_modes { FileMode::Regular } else { entry.mode };
            blobs.push((path, Blob { entry, content, mode }));
        }
        Ok(blobs)
    }

    fn attributes<'a>(&self, paths: impl IntoIterator<Item = &'a RepoPath>, names: &[&str]) -> Git {
        // The index is slow to read in a large repository, and the worktree has the same attributes.
        let query = self.git().env("GIT_INDEX_FILE", self.git_dir.join("tagout-no-index"));
        query.args(["check-attr", "-z", "--stdin"]).args(names).input(self.as_input(paths))
    }

    fn path_option(&self, path: &RepoPath) -> OsString {
        let mut option = OsString::from("--path=");
        option.push(path.below(&self.prefix).as_path());
        option
    }

    /// What an LFS pointer stands for, if this clone has it.
    fn lfs_object(&self, pointer: &[u8]) -> Option<Bytes> {
        let id = pointer.lines().find_map(|line| line.strip_prefix(b"oid sha256:"))?.to_str().ok()?;
        if id.len() != 64 || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return None;
        }
        let storage = self.git().args(["config", "--get", "lfs.storage"]).answer().ok()?.unwrap_or("lfs".into());
        let file = self.common_dir.join(storage).join("objects").join(&id[..2]).join(&id[2..4]).join(id);
        let is_small = file.metadata().is_ok_and(|file| file.len() <= limits::FILE_WHOLE as u64);
        std::fs::read(Some(file).filter(|_| is_small)?).ok().map(Bytes::from)
    }

    /// Stores a file as `git add` would, through its filters.
    pub fn store_blob(&self, path: &RepoPath, content: &[u8], mode: FileMode) -> Result<Entry> {
        let is_literal = mode == FileMode::Symlink || content.contains_str("\r\n") && self.keeps_crlf(path)?;
        let how = if is_literal { "--no-filters".into() } else { self.path_option(path) };
        Ok(Entry { id: self.git().args(["hash-object", "-w", "--stdin"]).arg(how).input(content).line()?, mode })
    }

    /// `git add` leaves the endings alone if the index has CRLF already and no attribute insists.
    /// `hash-object` does not look at the index, and would convert every line.
    fn keeps_crlf(&self, path: &RepoPath) -> Result<bool> {
        let listing = self.git().args(["ls-files", "--eol"]).paths([path]).run()?;
        let facts = listing.split_str("\t").next().unwrap_or_default();
        let is_automatic = facts.contains_str("attr/text=auto") || facts.trim_end().ends_with(b"attr/");
        if !is_automatic || !facts.starts_with(b"i/crlf") && !facts.starts_with(b"i/mixed") {
            return Ok(false);
        }
        let filters = self.attributes([path], &["filter", "working-tree-encoding"]).run()?;
        Ok(fields(&filters).skip(2).step_by(3).all(|value| matches!(value, b"unspecified" | b"unset")))
    }
}

/// Nothing for one that git reports as missing.
fn next_object(batch: &mut Bytes) -> Option<Bytes> {
    let header = batch.split_to(batch.find_byte(b'\n')? + 1);
    let size: usize = header.fields().nth(2)?.to_str().ok()?.parse().ok().filter(|size| *size < batch.len())?;
    Some(batch.split_to(size + 1).slice(..size))
}
