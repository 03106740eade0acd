//! Files as commits and indexes have them.

use std::{cell::OnceCell, collections::HashMap, ffi::OsString, path::Path, rc::Rc};

use bstr::ByteSlice;
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{
    ObjectId, Repo,
    command::{PATHS_PER_COMMAND, fields},
    conversion::Conversion,
    objects::Objects,
};
use crate::base::{FileMode, RepoPath, Result, limits};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub id: ObjectId,
    pub mode: FileMode,
}

/// A file in git. Its content is read only when it is asked for, so a list of them costs little memory.
#[derive(Clone)]
pub struct Blob {
    pub entry: Entry,
    /// As it would count on disk.
    pub mode: FileMode,
    path: RepoPath,
    conversion: Conversion,
    source: Rc<Source>,
}

/// What the blobs of one repository share.
struct Source {
    objects: Objects,
    checks_out_crlf: OnceCell<bool>,
}

impl Blob {
    /// As a checkout would write it. Nothing if it is over the limit, that would take a download, or a filter fails.
    pub fn content(&self) -> Option<Bytes> {
        self.read().inspect_err(|error| tracing::debug!("{}", error.message)).ok()?
    }

    fn read(&self) -> Result<Option<Bytes>> {
        let repo = &self.source.objects.repo;
        let Some(stored) = self.source.objects.blob(&self.entry.id)? else { return Ok(None) };
        let on_disk = || {
            let file = repo.absolute(&self.path);
            file.metadata().ok().filter(|file| file.is_file() && file.len() <= limits::FILE_WHOLE as u64)?;
            std::fs::read(file).ok()
        };
        let is_converted = match self.conversion {
            _ if self.entry.mode == FileMode::Symlink => false,
            Conversion::Lfs if stored.starts_with(b"version https://") => {
                // A checkout without the object leaves the pointer in the file.
                return Ok(if on_disk().is_some_and(|now| now == stored) {
                    Some(stored)
                } else {
                    repo.lfs_object(&stored)
                });
            }
            Conversion::Lfs | Conversion::Filter => true,
            // Git may have turned its LF into CRLF, unless the file shows that it does not.
            _ if stored.contains(&b'\r') || on_disk().is_some_and(|now| !now.contains(&b'\r')) => false,
            Conversion::ToCrLf => true,
            Conversion::None => *self.source.checks_out_crlf.get_or_init(|| repo.checks_out_crlf().unwrap_or(true)),
        };
        if !is_converted {
            return Ok(Some(stored));
        }
        Ok(Some(
            repo.git()
                .args(["cat-file", "--filters"])
                .arg(repo.path_option(&self.path))
                .arg(&self.entry.id)
                .run()?
                .into(),
        ))
    }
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

/// Reads `ls-files --stage`.
fn entries<'a>(repo: &'a Repo, output: &'a [u8]) -> impl Iterator<Item = (RepoPath, Entry)> + 'a {
    fields(output).filter_map(move |record| {
        let (facts, path) = record.split_once_str("\t")?;
        let facts: Vec<&[u8]> = facts.fields().collect();
        Some((repo.prefix.join(path), Entry::parse(facts.first()?, facts.get(1)?)?))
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
            let is_id = commit.len() >= 40 && commit.bytes().all(|byte| byte.is_ascii_hexdigit());
            let Some(commit) = (if is_id { Some(commit) } else { repo.resolve_commit(&commit)? }) else { continue };
            let objects = Objects::open(&repo, &commit)?;
            let Some(root) = objects.root_of(&commit)? else { continue };
            for path in paths {
                if let Some(entry) = objects.entry(root, &path.below(&repo.prefix))? {
                    found.insert(path, entry);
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
                    repo.git().env("GIT_INDEX_FILE", &index).words("ls-files -z --stage").paths(paths).run()?;
                found.extend(entries(&repo, &listing));
            }
        }
        Ok(found)
    }

    pub fn files_in_commit(&self, commit: Option<&str>, paths: &[RepoPath]) -> Result<HashMap<RepoPath, Blob>> {
        self.blobs(self.entries_in_commit(commit, paths)?)
    }

    pub fn blobs(&self, entries: impl IntoIterator<Item = (RepoPath, Entry)>) -> Result<HashMap<RepoPath, Blob>> {
        let mut blobs = HashMap::new();
        for (repo, entries) in self.split(entries, |(path, _)| path)? {
            blobs.extend(repo.own_blobs(entries)?);
        }
        Ok(blobs)
    }

    /// Of this repository alone.
    fn own_blobs(&self, entries: Vec<(RepoPath, Entry)>) -> Result<Vec<(RepoPath, Blob)>> {
        let Some((_, first)) = entries.first() else { return Ok(Vec::new()) };
        let source = Rc::new(Source { objects: Objects::open(self, &first.id)?, checks_out_crlf: OnceCell::new() });
        let conversions = self.conversions(&entries.iter().map(|(path, _)| path).collect::<Vec<_>>())?;
        let mut blobs = Vec::new();
        for ((path, entry), conversion) in entries.into_iter().zip(conversions) {
            let mode =
                if entry.mode == FileMode::Executable && !self.trusts_modes { FileMode::Regular } else { entry.mode };
            blobs.push((path.clone(), Blob { entry, mode, path, conversion, source: source.clone() }));
        }
        Ok(blobs)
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
        let storage = self.git().words("config --get lfs.storage").answer().ok()?.unwrap_or("lfs".into());
        let file = self.common_dir.join(storage).join("objects").join(&id[..2]).join(&id[2..4]).join(id);
        let is_small = file.metadata().is_ok_and(|file| file.len() <= limits::FILE_WHOLE as u64);
        std::fs::read(Some(file).filter(|_| is_small)?).ok().map(Bytes::from)
    }

    /// Stores a file as `git add` would, through its filters.
    pub fn store_blob(&self, path: &RepoPath, content: &[u8], mode: FileMode) -> Result<Entry> {
        let is_literal = mode == FileMode::Symlink || content.contains_str("\r\n") && self.keeps_crlf(path)?;
        let how = if is_literal { "--no-filters".into() } else { self.path_option(path) };
        Ok(Entry { id: self.git().words("hash-object -w --stdin").arg(how).input(content).line()?, mode })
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
