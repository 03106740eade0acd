//! The worktrees that are linked to a repository.

use std::{
    ffi::OsStr,
    fs, io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use super::Repo;
use crate::base::{Error, Result, file::real};

pub struct LinkedWorktree {
    /// Nothing until tagout has run there.
    pub id: Option<String>,
    pub root: PathBuf,
}

impl Repo {
    /// All but the main one. One whose folder is missing counts only while it is locked, as on a drive that is away.
    pub fn linked_worktrees(&self) -> Result<Vec<LinkedWorktree>> {
        let folder = self.common_dir.join("worktrees");
        let entries = match fs::read_dir(&folder) {
            Ok(entries) => entries,
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            Err(cause) => return Err(Error::io("read", &folder, &cause)),
        };
        let mut found = Vec::new();
        for git_dir in entries.flatten().map(|entry| entry.path()) {
            let Ok(link) = fs::read(git_dir.join("gitdir")) else { continue };
            let link = git_dir.join(Path::new(OsStr::from_bytes(link.trim_ascii_end())));
            if let Some(root) = link.parent().filter(|_| link.exists() || git_dir.join("locked").exists()) {
                let id = fs::read_to_string(git_dir.join("tagout-worktree")).ok();
                found.push(LinkedWorktree { id, root: real(root, true) });
            }
        }
        Ok(found)
    }
}
