//! A path inside a worktree, as git spells it.

use std::{ffi::OsStr, fmt, os::unix::ffi::OsStrExt, path::Path};

use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::Serialize;

use super::text;

/// Bytes relative to the worktree's root, joined by single slashes, with no `.` or `..`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, JsonSchema)]
#[schemars(with = "String", inline)]
pub struct RepoPath(Vec<u8>);

impl RepoPath {
    /// For bytes that are normal already: from git, the store or `Repo::locate`.
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        Self(bytes.into())
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn as_path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.0))
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether this is `folder` itself or lies below it.
    pub fn is_within(&self, folder: &RepoPath) -> bool {
        folder.is_root() || matches!(self.0.strip_prefix(folder.as_bytes()), Some([] | [b'/', ..]))
    }

    /// Its path from `folder`, which it is within.
    pub fn below(&self, folder: &RepoPath) -> RepoPath {
        let rest = self.0.strip_prefix(folder.as_bytes()).unwrap_or(&self.0);
        Self::new(rest.strip_prefix(b"/").unwrap_or(rest))
    }

    pub fn join(&self, rest: &[u8]) -> RepoPath {
        if self.is_root() { Self::new(rest) } else { Self::new([&self.0, &b"/"[..], rest].concat()) }
    }

    /// Whether a link here with this target leads out of the worktree, or has this machine's path in it.
    pub fn links_outside(&self, target: &[u8]) -> bool {
        let mut depth = self.0.split_str("/").count() as i64 - 1;
        let climbs_out = |part: &[u8]| {
            depth += if part == b".." { -1 } else { i64::from(!matches!(part, b"" | b".")) };
            depth < 0
        };
        target.starts_with(b"/") || target.split_str("/").any(climbs_out)
    }

    /// Whether writing here stays inside the worktree and outside git's own files.
    pub fn is_safe(&self) -> bool {
        let safe = |part: &[u8]| !matches!(part, b"" | b"." | b"..") && !part.eq_ignore_ascii_case(b".git");
        self.0.split_str("/").all(safe)
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&text::one_line(&self.0.to_str_lossy()))
    }
}

impl Serialize for RepoPath {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&self.0.to_str_lossy())
    }
}

/// Stored JSON holds bytes as a string, and as an array only when they are not UTF-8.
pub mod text_or_bytes {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Stored {
        Text(String),
        Bytes(Vec<u8>),
    }

    pub fn serialize<S: Serializer>(bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
        match std::str::from_utf8(bytes) {
            Ok(text) => text.serialize(to),
            Err(_) => bytes.serialize(to),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u8>, D::Error> {
        Ok(match Stored::deserialize(from)? {
            Stored::Text(text) => text.into_bytes(),
            Stored::Bytes(bytes) => bytes,
        })
    }
}

/// A path in stored JSON, where no byte may be lost.
#[derive(Clone, Debug, Serialize, serde::Deserialize)]
pub struct StoredPath(#[serde(with = "text_or_bytes")] Vec<u8>);

impl From<&RepoPath> for StoredPath {
    fn from(path: &RepoPath) -> Self {
        Self(path.0.clone())
    }
}

impl From<&StoredPath> for RepoPath {
    fn from(path: &StoredPath) -> Self {
        Self(path.0.clone())
    }
}
