//! Files as commits and indexes have them.

use std::{collections::HashMap, ffi::OsString, path::Path};

use bstr::ByteSlice;
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{
    ObjectId, Repo,
    command::{PATHS_PER_COMMAND, fields, nul_separated},
};
use crate::base::{Error, FileMode, RepoPath, Result};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub id: ObjectId,
    pub mode: FileMode,
}

#[derive(Clone)]
pub struct Blob {
    pub entry: Entry,
    /// As a checkout would write it.
    pub content: Bytes,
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
fn entries(output: &[u8], id_column: usize) -> impl Iterator<Item = (RepoPath, Entry)> {
    fields(output).filter_map(move |record| {
        let (facts, path) = record.split_once_str("\t")?;
        let facts: Vec<&[u8]> = facts.fields().collect();
        Some((RepoPath::new(path), Entry::parse(facts.first()?, facts.get(id_column)?)?))
    })
}

impl Repo {
    pub fn entries_in_commit(&self, commit: Option<&str>, paths: &[RepoPath]) -> Result<HashMap<RepoPath, Entry>> {
        let mut found = HashMap::new();
        for (commit, paths) in
            commit.into_iter().flat_map(|commit| paths.chunks(PATHS_PER_COMMAND).map(move |paths| (commit, paths)))
        {
            match self.git().args(["ls-tree", "-z", "--full-tree", commit]).paths(paths).run() {
                Ok(output) => found.extend(entries(&output, 2)),
                // A commit that was rewritten and then collected by git has no files to list.
                Err(_) if self.git().args(["cat-file", "-e", commit]).answer()?.is_none() => break,
                Err(error) => return Err(error),
            }
        }
        Ok(found)
    }

    pub fn entries_in_index(&self, index: &Path, paths: &[RepoPath]) -> Result<HashMap<RepoPath, Entry>> {
        let mut found = HashMap::new();
        for paths in paths.chunks(PATHS_PER_COMMAND) {
            found.extend(entries(
                &self.git().env("GIT_INDEX_FILE", index).args(["ls-files", "-z", "--stage"]).paths(paths).run()?,
                1,
            ));
        }
        Ok(found)
    }

    pub fn files_in_commit(&self, commit: Option<&str>, paths: &[RepoPath]) -> Result<HashMap<RepoPath, Blob>> {
        self.blobs(self.entries_in_commit(commit, paths)?)
    }

    /// One git process reads them all. Only a file that a checkout would convert costs another.
    pub fn blobs(&self, entries: impl IntoIterator<Item = (RepoPath, Entry)>) -> Result<HashMap<RepoPath, Blob>> {
        let entries: Vec<(RepoPath, Entry)> = entries.into_iter().collect();
        if entries.is_empty() {
            return Ok(HashMap::new());
        }
        let ids: String = entries.iter().map(|(_, entry)| format!("{}\n", entry.id)).collect();
        // The index is slow to read in a large repository, and the worktree has the same attributes.
        let query = self.git().env("GIT_INDEX_FILE", self.git_dir.join("tagout-no-index"));
        let query = query.args(["check-attr", "-z", "--stdin", "filter", "ident", "working-tree-encoding"]);
        let query = query.input(nul_separated(entries.iter().map(|(path, _)| path)));
        let (batch, attributes) = self.git().args(["cat-file", "--batch"]).input(ids).run_beside(query)?;
        let mut batch = Bytes::from(batch);
        let attributes: Vec<&[u8]> = fields(&attributes).collect();
        let mut filtered = attributes
            .chunks(9)
            .map(|facts| facts.chunks(3).any(|fact| !matches!(fact, [_, _, b"unspecified" | b"unset"])));
        let mut blobs = HashMap::new();
        for (path, entry) in entries {
            let mut content = next_object(&mut batch).ok_or_else(|| {
                Error::new(
                    crate::base::Code::Git,
                    format!("git cannot read the object {} of {path}", entry.id),
                    "Run `git fsck`.",
                )
            })?;
            let may_gain_crlf = || {
                !content.contains(&b'\r')
                    && std::fs::read(self.absolute(&path)).map_or(true, |now| now.contains(&b'\r'))
            };
            if (filtered.next() == Some(true) || may_gain_crlf()) && entry.mode != FileMode::Symlink {
                let mut at = OsString::from("--path=");
                at.push(path.as_path());
                content = self.git().args(["cat-file", "--filters"]).arg(at).arg(&entry.id).run()?.into();
            }
            let mode =
                if entry.mode == FileMode::Executable && !self.trusts_modes { FileMode::Regular } else { entry.mode };
            blobs.insert(path, Blob { entry, content, mode });
        }
        Ok(blobs)
    }

    /// Stores a file as `git add` would, through its filters.
    pub fn store_blob(&self, path: &RepoPath, content: &[u8], mode: FileMode) -> Result<Entry> {
        let mut how = OsString::from(if mode == FileMode::Symlink { "--no-filters" } else { "--path=" });
        if mode != FileMode::Symlink {
            how.push(path.as_path());
        }
        Ok(Entry { id: self.git().args(["hash-object", "-w", "--stdin"]).arg(how).input(content).line()?, mode })
    }
}

fn next_object(batch: &mut Bytes) -> Option<Bytes> {
    let header = batch.split_to(batch.find_byte(b'\n')? + 1);
    let size: usize = header.fields().nth(2)?.to_str().ok()?.parse().ok().filter(|size| *size < batch.len())?;
    Some(batch.split_to(size + 1).slice(..size))
}
