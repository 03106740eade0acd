//! A `git status` of a large tree that does not list every folder again.
//!
//! Half of a status is the search for untracked files. Git can skip the folders that have not
//! changed, by a cache that it keeps in the index. The user's index is not ours to write, so
//! the cache lives in a copy, which is made anew whenever the user's index changes.

use std::{
    fs,
    fs::File,
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use super::Repo;
use crate::base::{RepoPath, Result};

const SETTINGS: [&str; 7] = [
    // `tar` and `rsync` put back a folder's time of modification, so only its other times show a new file.
    "core.trustctime=true",
    "core.checkStat=default",
    "core.untrackedCache=true",
    "status.showUntrackedFiles=all",
    "core.splitIndex=false",
    "index.skipHash=true",
    // Writing the copy would run the user's `post-index-change` hook.
    "core.hooksPath=/dev/null",
];
/// A file's clock lags the system's a little, and git may compare whole seconds.
const CLOCK_MARGIN: Duration = Duration::from_secs(1);
/// A run's own folder that is this old was left by a crash.
const LONGEST_RUN: Duration = Duration::from_secs(3600);

impl Repo {
    /// As [`Repo::own_dirty_paths`].
    pub(super) fn cached_dirty_paths(&self, folders: &[RepoPath]) -> Result<Vec<RepoPath>> {
        // Git uses the cache only for the whole tree.
        // People switch it off where a folder's time does not follow its files.
        if folders.iter().any(RepoPath::is_root)
            && self.is_large_and_local()
            && matches!(self.is_switched_on("core.untrackedCache", &[]), Ok(None | Some(true)))
        {
            match self.status_on_copy() {
                Ok(dirty) => return Ok(dirty),
                Err(error) => tracing::debug!("scanning without the cache: {error}"),
            }
        }
        self.own_dirty_paths(folders)
    }

    fn status_on_copy(&self) -> io::Result<Vec<RepoPath>> {
        let folder = self.git_dir.join("tagout/status");
        fs::create_dir_all(&folder)?;
        // Each run has a name of its own for the copy, so that none waits for another's lock.
        let run = tempfile::Builder::new().prefix("run-").tempdir_in(&folder)?;
        let own = run.path().join("index");
        let kept = self.take_copy(&folder, &own)?;
        let (before, started) = (File::open(&own)?, SystemTime::now() - CLOCK_MARGIN);
        let git = self.git().env("GIT_INDEX_FILE", &own).env("GIT_OPTIONAL_LOCKS", "1");
        let git = git.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        let dirty = self.status(git, &[]).map_err(|error| {
            fs::remove_file(&kept).ok();
            io::Error::other(error.message)
        })?;
        let after = File::options().write(true).open(&own)?;
        if after.metadata()?.ino() != before.metadata()?.ino() {
            // Git trusts what it knows of a folder if that is older than the index. A file that was
            // added while git was still at work would so be missed for good.
            after.set_modified(started)?;
            fs::rename(&own, &kept)?;
        }
        Ok(dirty)
    }

    /// Puts the copy of the user's present index at `own`, and returns where it is kept between runs.
    #[expect(clippy::disallowed_methods, reason = "the cache is used only on local disks")]
    fn take_copy(&self, folder: &Path, own: &Path) -> io::Result<PathBuf> {
        let mut index = File::open(self.index_file())?;
        let found = index.metadata()?;
        let kept =
            folder.join(format!("index-{}-{}-{}-{}", found.ino(), found.len(), found.ctime(), found.ctime_nsec()));
        if fs::hard_link(&kept, own).is_ok() {
            return Ok(kept);
        }
        remove_outdated(folder)?;

        let mut copy = File::create_new(own)?;
        io::copy(&mut index, &mut copy)?;
        copy.set_modified(found.modified()?)?;
        // Another run may have been quicker, and its copy is as good.
        fs::hard_link(own, &kept).ok();
        Ok(kept)
    }
}

fn remove_outdated(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)?.flatten() {
        let Ok(found) = entry.metadata() else { continue };
        if !found.is_dir() {
            fs::remove_file(entry.path()).ok();
        } else if found.modified()?.elapsed().is_ok_and(|age| age > LONGEST_RUN) {
            fs::remove_dir_all(entry.path()).ok();
        }
    }
    Ok(())
}
