//! Knowing which files have changed without scanning the tree, while a server watches it.
//!
//! The watcher only says which paths were touched since a [`Mark`]. Whoever asks keeps the result
//! of the last scan, and adds those paths to it. Any doubt means a scan.
//!
//! A question is a file in a folder that the watcher watches along with the tree. The kernel
//! reports all of that through one queue, so by the time the watcher sees a question it has seen
//! every change made before it. The watcher writes its answer into the file and unlinks it.

mod tree;
mod watcher;

use std::{
    collections::BTreeSet,
    fs,
    fs::{File, TryLockError},
    io::Read,
    os::unix::fs::MetadataExt,
    path::PathBuf,
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};
pub use watcher::watch_in_background;

use super::Repo;
use crate::base::{RepoPath, Result, StateFile};

/// How long an answer may take. The watcher may be suspended along with its client.
const ANSWER_TIMEOUT: Duration = Duration::from_millis(250);
/// With more touched files than this, a scan is the quicker way to tell which of them changed.
const MOST_TOUCHED: usize = 500;

/// A point in the watcher's stream of events. Marks of different epochs cannot be compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Mark {
    epoch: u64,
    serial: u64,
}

#[derive(Serialize, Deserialize)]
struct TouchedSince {
    mark: Mark,
    /// Nothing if the watcher cannot vouch for all the time since the mark in the question.
    touched: Option<Vec<Vec<u8>>>,
}

/// Every file that was dirty at `mark`, and perhaps some that were not.
#[derive(Default, Serialize, Deserialize)]
struct LastScan {
    mark: Mark,
    dirty: BTreeSet<Vec<u8>>,
}

struct WatchFiles {
    /// Held by the process that watches.
    lock: PathBuf,
    questions: PathBuf,
    last_scan: PathBuf,
}

impl WatchFiles {
    fn of(repo: &Repo) -> Self {
        let folder = repo.git_dir.join("tagout/watch");
        Self { lock: folder.join("lock"), questions: folder.join("questions"), last_scan: folder.join("memo") }
    }

    fn is_watched(&self) -> bool {
        File::open(&self.lock).is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    fn ask(&self, since: Mark) -> Option<TouchedSince> {
        let question = self.questions.join(format!("{}-{}-{}", since.epoch, since.serial, fastrand::u64(..)));
        let mut file = File::options().read(true).write(true).create_new(true).open(&question).ok()?;
        let started = Instant::now();
        while file.metadata().ok()?.nlink() > 0 {
            if started.elapsed() > ANSWER_TIMEOUT {
                fs::remove_file(&question).ok();
                return None;
            }
            std::thread::sleep((started.elapsed() / 4).max(Duration::from_micros(50)));
        }
        let mut answer = Vec::new();
        file.read_to_end(&mut answer).ok()?;
        postcard::from_bytes(&answer).ok()
    }

    fn load_last_scan(&self) -> LastScan {
        StateFile::packed(self.last_scan.clone()).read().unwrap_or_default()
    }

    /// Each scan is valid for its own mark, so it is harmless if this write fails or another replaces it.
    fn save_last_scan(&self, last_scan: &LastScan) -> Option<()> {
        StateFile::packed(self.last_scan.clone()).write(last_scan).ok()
    }
}

impl Mark {
    fn in_question(name: &str) -> Option<Mark> {
        let mut numbers = name.split('-').map(|number| number.parse().ok());
        Some(Mark { epoch: numbers.next()??, serial: numbers.next()?? })
    }
}

impl Repo {
    /// All of [`Repo::dirty_paths`], and perhaps other files that git does not ignore.
    pub fn maybe_dirty_paths(&self, folders: &[RepoPath]) -> Result<Vec<RepoPath>> {
        self.dirty_in_each(folders, Repo::watched_dirty_paths)
    }

    /// The watcher does not look into submodules.
    fn watched_dirty_paths(&self, folders: &[RepoPath]) -> Result<Vec<RepoPath>> {
        let files = WatchFiles::of(self);
        if !files.is_watched() {
            return self.cached_dirty_paths(folders);
        }
        let last_scan = files.load_last_scan();
        let Some(TouchedSince { mark, touched }) = files.ask(last_scan.mark) else {
            return self.cached_dirty_paths(folders);
        };
        let dirty = match touched {
            Some(touched) => {
                let newly_touched =
                    touched.into_iter().filter(|path| !last_scan.dirty.contains(path)).map(RepoPath::new).collect();
                let mut dirty = self.without_ignored(newly_touched)?;
                dirty.extend(last_scan.dirty.into_iter().map(RepoPath::new));
                dirty
            }
            None if folders.iter().any(RepoPath::is_root) => self.cached_dirty_paths(folders)?,
            None => return self.own_dirty_paths(folders),
        };
        if mark != last_scan.mark {
            let dirty = dirty.iter().map(|path| path.as_bytes().to_vec()).collect();
            files.save_last_scan(&LastScan { mark, dirty });
        }
        Ok(dirty)
    }

    /// Leaves out what is ignored, and temporary files that came and went.
    fn without_ignored(&self, touched: Vec<RepoPath>) -> Result<Vec<RepoPath>> {
        let (mut present, gone): (Vec<RepoPath>, Vec<RepoPath>) = touched
            .into_iter()
            .partition(|path| self.absolute(path).symlink_metadata().is_ok_and(|found| !found.is_dir()));
        let foreign = self.foreign(&present)?;
        present.retain(|path| !foreign.contains(path));
        present.extend(self.entries_in_commit(self.head()?.as_deref(), &gone)?.into_keys());
        Ok(present)
    }
}
