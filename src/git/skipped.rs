//! The tracked files whose changes git has been told not to look for.

use std::{collections::HashSet, fs};

use serde::{Deserialize, Serialize};

use super::{
    Repo,
    command::{PATHS_PER_COMMAND, fields},
    history::changed_at,
};
use crate::base::{RepoPath, Result, StateFile};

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
    pub fn skipped_files(&self) -> Result<SkippedFiles> {
        let mut all = SkippedFiles::default();
        for part in self.in_each(|repo| Ok(vec![repo.own_skipped_files()?]))? {
            all.assumed.extend(part.assumed);
            all.skipped.extend(part.skipped);
        }
        Ok(all)
    }

    /// Those of these missing files that a sparse checkout leaves out, and that are therefore not deleted.
    pub fn left_out(&self, missing: &[RepoPath]) -> Result<HashSet<RepoPath>> {
        let mut found = HashSet::new();
        for (repo, paths) in self.split(missing.iter().cloned(), |path| path)? {
            for paths in paths.chunks(PATHS_PER_COMMAND).filter(|_| repo.git_dir.join("info/sparse-checkout").exists())
            {
                let listing = repo.git().words("ls-files -z -t").paths(paths).run()?;
                found.extend(
                    fields(&listing).filter_map(|record| record.strip_prefix(b"S ")).map(|path| repo.prefix.join(path)),
                );
            }
        }
        Ok(found)
    }

    /// Every command's hooks ask, so the answer is kept until the index changes.
    fn own_skipped_files(&self) -> Result<SkippedFiles> {
        let Ok(index) = fs::metadata(self.index_file()) else { return Ok(SkippedFiles::default()) };
        let index = (changed_at(&index), index.len());
        let kept = StateFile::<SkippedFiles>::packed(self.git_dir.join("tagout-skipped"));
        if let Some(known) = kept.read().filter(|known| known.index == index) {
            return Ok(known);
        }
        let mut found = SkippedFiles { index, ..SkippedFiles::default() };
        for record in fields(&self.git().words("ls-files -z -v").run()?) {
            let path = || self.prefix.join(&record[2..]);
            match record[0] {
                b'h' => found.assumed.push(path().as_bytes().to_vec()),
                b'S' | b's' if self.absolute(&path()).exists() => found.skipped.push(path().as_bytes().to_vec()),
                _ => {}
            }
        }
        // Without it the next call asks git again.
        if self.is_installed() {
            kept.write(&found).ok();
        }
        Ok(found)
    }
}
