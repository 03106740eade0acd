//! The tracked files whose changes git has been told not to look for.

use std::fs;

use serde::{Deserialize, Serialize};

use super::{Repo, command::fields, history::changed_at};
use crate::base::{
    RepoPath, Result,
    file::{IfExists, write_atomically},
};

#[derive(Default, Serialize, Deserialize)]
pub struct SkippedFiles {
    /// The time and the length of the index that this was read from.
    index: (i64, u64),
    /// `--assume-unchanged`. A reset overwrites these.
    assumed: Vec<Vec<u8>>,
    /// `--skip-worktree`, without those that a sparse checkout leaves out.
    skipped: Vec<Vec<u8>>,
}

impl SkippedFiles {
    pub fn assumed_unchanged(self) -> Vec<RepoPath> {
        self.assumed.into_iter().map(RepoPath::new).collect()
    }

    pub fn all(self) -> Vec<RepoPath> {
        self.assumed.into_iter().chain(self.skipped).map(RepoPath::new).collect()
    }
}

impl Repo {
    /// Every command's hooks ask, so the answer is kept until the index changes.
    pub fn skipped_files(&self) -> Result<SkippedFiles> {
        let Ok(index) = fs::metadata(self.index_file()) else { return Ok(SkippedFiles::default()) };
        let index = (changed_at(&index), index.len());
        let kept = self.git_dir.join("tagout-skipped");
        let known = fs::read(&kept).ok().and_then(|bytes| postcard::from_bytes::<SkippedFiles>(&bytes).ok());
        if let Some(known) = known.filter(|known| known.index == index) {
            return Ok(known);
        }
        let mut found = SkippedFiles { index, ..SkippedFiles::default() };
        for record in fields(&self.git().args(["ls-files", "-z", "-v"]).run()?) {
            match record {
                [b'h', b' ', path @ ..] => found.assumed.push(path.to_vec()),
                [b'S' | b's', b' ', path @ ..] if self.absolute(&RepoPath::new(path)).exists() => {
                    found.skipped.push(path.to_vec())
                }
                _ => {}
            }
        }
        // Without it the next call asks git again.
        if let Ok(bytes) = postcard::to_stdvec(&found) {
            write_atomically(&kept, &bytes, IfExists::Replace).ok();
        }
        Ok(found)
    }
}
