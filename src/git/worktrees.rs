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

    pub fn has_linked_worktrees(&self) -> bool {
        self.common_dir.join("worktrees").exists()
    }

    /// Those that are on disk, the main checkout first. In a bare clone that is the default branch's.
    pub fn worktrees(&self) -> Result<Vec<Repo>> {
        if !self.has_linked_worktrees() {
            return Ok(vec![self.clone()]);
        }
        let mut found = Vec::new();
        for linked in self.linked_worktrees()?.iter().filter(|linked| linked.root.join(".git").exists()) {
            found.extend(Self::nearest(&linked.root)?);
        }
        found.sort_by(|a, b| a.root.cmp(&b.root));
        let main = if self.git_dir == self.common_dir {
            Some(self.clone())
        } else {
            Self::discover(
                self.common_dir.parent().filter(|_| self.common_dir.ends_with(".git")).unwrap_or(&self.common_dir),
            )?
        };
        if let Some(main) = main {
            found.retain(|linked| linked.root != main.root);
            found.insert(0, main);
        }
        found.retain(|worktree| worktree.common_dir == self.common_dir);
        Ok(found.into_iter().map(|worktree| worktree.with_state_in(&self.state_dir)).collect())
    }

    /// Git refuses one with a changed or untracked file. The branch goes only while it is at `tip`.
    pub fn remove_worktree(&self, worktree: &Repo, branch: &str, tip: &str) -> Result<()> {
        self.git().args(["worktree", "remove"]).arg(&worktree.root).run()?;
        if self.branch_tip(branch)?.as_deref() == Some(tip) {
            self.git().words("branch --quiet -D --").arg(branch).run()?;
        }
        Ok(())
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
