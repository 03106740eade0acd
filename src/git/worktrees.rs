//! The worktrees that are linked to a repository.

use std::{
    ffi::OsStr,
    fs, io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use super::Repo;
use crate::base::{
    Error, IoContext, Result,
    file::{IfExists, real, write_atomically},
    id::digest,
};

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
                let id = fs::read_to_string(git_dir.join("tagout-worktree")).ok().or_else(|| self.parked_id(&git_dir));
                found.push(LinkedWorktree { id, root: real(root, true) });
            }
        }
        Ok(found)
    }

    /// Where a worktree's id waits between an `uninstall` and the next `init`. Git writes `commondir` once,
    /// so a later worktree of the same name gets another place.
    fn parking_place(&self, git_dir: &Path) -> Option<PathBuf> {
        let made = fs::metadata(git_dir.join("commondir")).ok()?;
        Some(self.state_dir().join("worktree-ids").join(digest(&format!(
            "{:?} {:?}",
            git_dir.file_name(),
            made.modified().ok()
        ))))
    }

    pub(super) fn parked_id(&self, git_dir: &Path) -> Option<String> {
        fs::read_to_string(self.parking_place(git_dir)?).ok()
    }

    /// Removes all that tagout has left among git's own files of this worktree.
    pub fn clear_own_files(&self) -> Result<()> {
        if let Some((id, place)) =
            fs::read(self.git_dir.join("tagout-worktree")).ok().zip(self.parking_place(&self.git_dir))
        {
            write_atomically(&place, &id, IfExists::Replace)?;
        }
        for entry in fs::read_dir(&self.git_dir).context("read", &self.git_dir)?.flatten() {
            let path = entry.path();
            if entry.file_name().as_bytes().starts_with(b"tagout-") {
                fs::remove_file(&path).context("remove", &path)?;
            } else if entry.file_name() == "tagout"
                && path != self.state_dir()
                && !path.join("coordination.db").exists()
                && !path.join("ledger.db").exists()
            {
                fs::remove_dir_all(&path).context("remove", &path)?;
            }
        }
        Ok(())
    }
}
