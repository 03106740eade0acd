//! The watched folders, and the paths that were touched in them.

use std::{
    collections::{BTreeSet, HashMap},
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher, event::ModifyKind};

use super::{MOST_TOUCHED, Mark, TouchedSince};
use crate::{
    base::{Error, RepoPath, Result},
    git::{Repo, changed_at},
};

/// A scan this often catches what no event tells, such as a change to the user's own ignore file.
const LONGEST_EPOCH: Duration = Duration::from_secs(300);
const MOST_REMEMBERED: usize = 20 * MOST_TOUCHED;

pub struct Tree {
    repo: Repo,
    watched: BTreeSet<PathBuf>,
    /// Ignored folders and nested repositories.
    skipped: BTreeSet<PathBuf>,
    /// Folders that may have appeared. They are looked into at the next question.
    unseen: BTreeSet<PathBuf>,
    /// With the serial of the latest event on each.
    touched: HashMap<PathBuf, u64>,
    mark: Mark,
    /// When the epoch began, and how git stood then. Nothing once the epoch is in doubt.
    epoch: Option<(Instant, String)>,
    most_folders: usize,
}

impl Tree {
    pub fn new(repo: Repo) -> Self {
        // The user's editor needs watches too.
        let allowed = fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").ok();
        Self {
            watched: BTreeSet::new(),
            skipped: BTreeSet::new(),
            unseen: BTreeSet::from([repo.root.clone()]),
            touched: HashMap::new(),
            mark: Mark::default(),
            epoch: None,
            most_folders: allowed.and_then(|text| text.trim().parse().ok()).unwrap_or(8192) / 2,
            repo,
        }
    }

    /// Events were lost, perhaps those of new folders too.
    pub fn start_over(&mut self) {
        *self = Self::new(self.repo.clone());
    }

    pub fn note(&mut self, event: Event) {
        let is_rename = matches!(event.kind, EventKind::Modify(ModifyKind::Name(_)));
        for path in event.paths {
            let changes_rules = path.file_name().is_some_and(|name| name == ".git" || name == ".gitignore");
            let was_watched = (is_rename || event.kind.is_remove()) && self.forget(&path);
            // A folder that is renamed takes its files along, and they get no events.
            if changes_rules || was_watched && is_rename || self.touched.len() > MOST_REMEMBERED {
                self.epoch = None;
                self.touched.clear();
            }
            if (is_rename || event.kind.is_create()) && is_folder(&path) && !path.ends_with(".git") {
                self.unseen.insert(path.clone());
            }
            self.touch(path);
        }
    }

    fn touch(&mut self, path: PathBuf) {
        if self.epoch.is_some() && path != self.repo.root {
            self.mark.serial += 1;
            self.touched.insert(path, self.mark.serial);
        }
    }

    /// Says whether it was a watched folder.
    fn forget(&mut self, folder: &Path) -> bool {
        let was_watched = self.watched.contains(folder);
        for folders in [&mut self.watched, &mut self.skipped, &mut self.unseen] {
            let within = folders.range(folder.to_owned()..).take_while(|path| path.starts_with(folder));
            for path in within.cloned().collect::<Vec<_>>() {
                folders.remove(&path);
            }
        }
        was_watched
    }

    pub fn answer(&mut self, since: Mark, watcher: &mut RecommendedWatcher) -> Result<TouchedSince> {
        let state = self.git_state()?;
        if self.epoch.as_ref().is_none_or(|(began, then)| *then != state || began.elapsed() > LONGEST_EPOCH) {
            self.epoch = None;
            self.touched.clear();
            self.unseen.append(&mut self.skipped);
            self.explore(watcher)?;
            self.mark = Mark { epoch: fastrand::u64(1..), serial: 0 };
            self.epoch = Some((Instant::now(), state));
        }
        self.explore(watcher)?;
        let later = self.touched.iter().filter(|(_, serial)| **serial > since.serial);
        let touched: Vec<Vec<u8>> = later.map(|(path, _)| self.inside(path).as_bytes().to_vec()).collect();
        let is_known = since.epoch == self.mark.epoch && touched.len() <= MOST_TOUCHED;
        Ok(TouchedSince { mark: self.mark, touched: is_known.then_some(touched) })
    }

    /// What can make a file dirty, or no longer ignored, without touching it.
    fn git_state(&self) -> Result<String> {
        let (own, common) = (&self.repo.git_dir, &self.repo.common_dir);
        let files = [own.join("index"), own.join("HEAD"), common.join("info/exclude"), common.join("config")];
        let times = files.map(|file| fs::metadata(file).ok().map(|file| (changed_at(&file), file.len())));
        Ok(format!("{:?} {times:?}", self.repo.head()?))
    }

    /// Each folder is watched first and listed second, so no file slips in between.
    fn explore(&mut self, watcher: &mut RecommendedWatcher) -> Result<()> {
        while !self.unseen.is_empty() {
            let mut level = std::mem::take(&mut self.unseen);
            level.retain(|folder| !self.watched.contains(folder) && is_folder(folder));
            let inner = level.iter().filter(|folder| **folder != self.repo.root);
            let foreign = self.repo.foreign(&inner.map(|folder| self.inside(folder)).collect::<Vec<_>>())?;
            for folder in level {
                if foreign.contains(&self.inside(&folder)) || folder != self.repo.root && folder.join(".git").exists() {
                    self.skipped.insert(folder);
                } else if let Err(cause) = self.enter(&folder, watcher)
                    && is_folder(&folder)
                {
                    return Err(Error::internal(format!("cannot watch {}: {cause}", folder.display())));
                }
            }
        }
        Ok(())
    }

    fn enter(&mut self, folder: &Path, watcher: &mut RecommendedWatcher) -> notify::Result<()> {
        if self.watched.len() >= self.most_folders {
            return Err(notify::Error::new(notify::ErrorKind::MaxFilesWatch));
        }
        watcher.watch(folder, RecursiveMode::NonRecursive)?;
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if entry.file_name() == ".git" {
                continue;
            }
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                self.unseen.insert(entry.path());
            } else {
                self.touch(entry.path());
            }
        }
        self.watched.insert(folder.to_owned());
        Ok(())
    }

    fn inside(&self, path: &Path) -> RepoPath {
        RepoPath::new(path.strip_prefix(&self.repo.root).unwrap_or(path).as_os_str().as_bytes())
    }
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}
