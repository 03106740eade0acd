//! Where copies are kept, who has which, and when they go.

use std::{
    collections::HashSet,
    fs::{self, File},
    os::unix::{
        ffi::OsStrExt,
        fs::{DirBuilderExt, MetadataExt},
    },
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use serde::{Serialize, de::DeserializeOwned};

use super::files;
use crate::{
    base::{Code, Error, FileMode, IoContext, Result, StateFile, env::Variables, id::digest},
    git::Repo,
    store::FileLock,
};

/// A repository keeps this many that are not in use.
const MOST: usize = 8;
const LONGEST_IDLE: Duration = Duration::from_hours(7 * 24);
const MOST_SIBLINGS: usize = 2000;

/// One copy's folder. The tree is `in/NAME`, under the checkout's own name, which some builds go by.
pub struct Slot {
    pub folder: PathBuf,
    lock: FileLock,
}

/// The user's cache, and the temporary folder for a sandbox that keeps that read-only.
fn homes(variables: &Variables) -> impl Iterator<Item = PathBuf> {
    let cache = variables.xdg("XDG_CACHE_HOME", ".cache").map(|cache| cache.join("tagout"));
    let temporary = variables.path("TMPDIR").unwrap_or("/tmp".into());
    cache.into_iter().chain([temporary.join(format!("tagout-{}", rustix::process::getuid().as_raw()))])
}

/// Another user may have made a folder of that name in the temporary one.
fn is_own(home: &Path) -> bool {
    home.metadata().is_ok_and(|found| found.uid() == rustix::process::getuid().as_raw())
}

fn short(text: &str) -> String {
    digest(text)[..10].to_owned()
}

fn folder_of(repo: &Repo, home: &Path) -> PathBuf {
    home.join("copies").join(short(&repo.common_dir.to_string_lossy()))
}

fn try_lock(slot: &Path) -> std::io::Result<Option<FileLock>> {
    FileLock::acquire(&slot.with_extension("lock"), Duration::ZERO)
}

/// Removes the copies in one repository's folder that are not in use, but for the `kept` latest of those that were
/// used within `age`. The locks stay, since another process may have opened one.
fn evict(folder: &Path, kept: usize, age: Duration) -> Result<()> {
    let slots = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).filter(|it| it.is_dir());
    let idle = |slot: &Path| slot.with_extension("lock").metadata().and_then(|it| it.modified()).ok()?.elapsed().ok();
    let mut slots = Vec::from_iter(slots.map(|slot| (idle(&slot).unwrap_or_default(), slot)));
    slots.sort();
    for (place, (idle, slot)) in slots.into_iter().enumerate() {
        if (place >= kept || idle >= age)
            && let Ok(Some(_lock)) = try_lock(&slot)
        {
            // Without its state, what a kill leaves of it is not taken for a copy.
            files::remove(&slot.join("state"))?;
            files::remove(&slot)?;
        }
    }
    Ok(())
}

/// Removes the repository's copies that have been idle for `age`, and any repository's after a week.
pub fn clear(repo: &Repo, age: Duration, variables: &Variables) -> Result<()> {
    for home in homes(variables).filter(|home| is_own(home)) {
        evict(&folder_of(repo, &home), MOST, age)?;
        for other in fs::read_dir(home.join("copies")).into_iter().flatten().flatten() {
            evict(&other.path(), MOST, LONGEST_IDLE)?;
        }
    }
    Ok(())
}

/// The checkout's file for a file of a copy.
pub fn original_of(path: &Path) -> Option<PathBuf> {
    let is_slots = |root: &&Path| root.parent().is_some_and(|parent| parent.ends_with("in"));
    let of = |root: &Path| {
        Some(root.parent()?.with_file_name("checkout").read_link().ok()?.join(path.strip_prefix(root).ok()?))
    };
    path.ancestors().filter(is_slots).find_map(of)
}

impl Slot {
    /// It never waits. An owner whose copy is in use gets a second one.
    pub fn take(repo: &Repo, owner: &str, variables: &Variables) -> Result<Slot> {
        let name = short(&format!("{} {owner}", repo.root.display()));
        let mut failure = None;
        // Tools search upwards, and test runners downwards, so a copy cannot lie in the checkout.
        for home in homes(variables).filter(|home| !home.starts_with(&repo.root)) {
            match Self::take_in(&home, &folder_of(repo, &home), &name) {
                Ok(slot) => {
                    files::write(&slot.folder.join("checkout"), repo.root.as_os_str().as_bytes(), FileMode::Symlink)?;
                    return Ok(slot);
                }
                Err(error) => failure = failure.or(Some(error.message)),
            }
        }
        let why = failure.unwrap_or("the cache lies inside the checkout".into());
        let hint = "Set XDG_CACHE_HOME or TMPDIR to a writable folder outside the checkout.";
        Err(Error::new(Code::Io, format!("there is no place for a private copy: {why}"), hint))
    }

    fn take_in(home: &Path, folder: &Path, name: &str) -> Result<Slot> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(folder).context("create", folder)?;
        if !is_own(home) {
            return Err(Error::io("use", home, &std::io::ErrorKind::PermissionDenied.into()));
        }
        let folder = folder.canonicalize().context("find", folder)?;
        for slot in (1..).map(|number| folder.join(format!("{name}-{number}"))) {
            let Some(lock) = try_lock(&slot).context("write in", &folder)? else { continue };
            lock.share().and_then(|file| file.set_modified(SystemTime::now())).context("write in", &folder)?;
            if !slot.exists() {
                evict(&folder, MOST - 1, LONGEST_IDLE)?;
            }
            files::make_folder(&slot).and_then(|()| files::make_folder(&slot.join("in")))?;
            return Ok(Slot { folder: slot, lock });
        }
        unreachable!("the numbers have no end")
    }

    pub fn root(&self, repo: &Repo) -> PathBuf {
        self.folder.join("in").join(repo.root.file_name().unwrap_or("root".as_ref()))
    }

    pub fn state<T: Serialize + DeserializeOwned>(&self) -> StateFile<T> {
        StateFile::packed(self.folder.join("state"))
    }

    pub fn share_lock(&self) -> Result<File> {
        self.lock.share().context("share the lock of", &self.folder)
    }

    /// So that a path such as `../library` leads where it does from the checkout.
    pub fn link_siblings(&self, repo: &Repo) -> Result<()> {
        let (inside, own) = (self.folder.join("in"), self.root(repo));
        let names = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
        let parent = repo.root.parent().unwrap_or(&repo.root);
        let siblings: HashSet<_> = names(parent).filter(|name| name != ".git").take(MOST_SIBLINGS).collect();
        let present: HashSet<_> = names(&inside).collect();
        for name in present.symmetric_difference(&siblings).filter(|name| Some(name.as_os_str()) != own.file_name()) {
            if siblings.contains(name) {
                // It may itself be a link into the checkout.
                let real = parent.join(name).canonicalize().unwrap_or_default();
                let target = real.strip_prefix(&repo.root).map_or(parent.join(name), |inner| own.join(inner));
                files::write(&inside.join(name), target.as_os_str().as_bytes(), FileMode::Symlink)?;
            } else {
                files::remove(&inside.join(name))?;
            }
        }
        Ok(())
    }
}
