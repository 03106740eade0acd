//! A file that is not as the ledger has it.

use crate::{
    base::RepoPath,
    ledger::{Content, Head, Version, Window, disk::Stat, version},
};

pub struct ChangedFile {
    pub path: RepoPath,
    pub stat: Stat,
    pub content: Option<Content>,
    /// False for a version that went into a stash before any scan saw it.
    pub is_on_disk: bool,
    pub head: Option<Head>,
    /// Oldest first.
    pub windows: Vec<Window>,
}

impl ChangedFile {
    /// What shows later that the file still has this version, if it has it now.
    pub fn signature_at(&self, recorded: Option<Version>) -> Option<String> {
        if self.is_on_disk && recorded == version(&self.content) { self.stat.trusted_signature() } else { None }
    }
}
