//! A browser's profile folder: which process runs on it, and whether its lock file is stale.

use std::{
    ffi::OsStr,
    fs, io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use bstr::ByteSlice;

use crate::{
    base::{Error, Result},
    process,
    process::Running,
};

/// A link to `HOST-PID`. Chromium will not start on a profile while it takes this to be in force.
const LOCK: &str = "SingletonLock";
const BESIDE_LOCK: [&str; 2] = ["SingletonSocket", "SingletonCookie"];
/// Chromium's and Firefox's.
const OPTIONS: [&str; 4] = ["-user-data-dir=", "-user-data-dir ", "-profile=", "-profile "];

pub struct Profile {
    folder: PathBuf,
    /// The process on this host that the lock file names.
    locked_by: Option<u32>,
}

impl Profile {
    /// Nothing if the folder does not exist.
    pub fn at(folder: &Path) -> Option<Profile> {
        let folder = folder.canonicalize().ok()?;
        let pid = |link: PathBuf| {
            let (host, pid) = link.to_str()?.rsplit_once('-')?;
            if host == process::host_name() { pid.parse().ok() } else { None }
        };
        Some(Profile { locked_by: fs::read_link(folder.join(LOCK)).ok().and_then(pid), folder })
    }

    /// Any one sign can mislead: a `grep` has the option among its arguments, a backup has the
    /// files open, and a pid is reused. So it takes two.
    pub fn is_used_by(&self, running: &Running) -> bool {
        match (self.locked_by == Some(running.process.pid), self.is_named_by(running)) {
            (true, true) => true,
            (false, false) => false,
            _ => self.is_open_in(running) == Some(true),
        }
    }

    fn is_named_by(&self, running: &Running) -> bool {
        let line = running.command_line();
        let values = OPTIONS.iter().flat_map(|option| line.find_iter(option).map(|at| &line[at + option.len()..]));
        // The path may hold spaces, so it may end at any of them.
        let mut paths = values.flat_map(|rest| rest.find_iter(" ").chain([rest.len()]).map(move |end| &rest[..end]));
        paths.any(|path| {
            let path = running.folder().unwrap_or_default().join(OsStr::from_bytes(path));
            path.is_absolute() && path.canonicalize().is_ok_and(|path| path == self.folder)
        })
    }

    fn is_open_in(&self, running: &Running) -> Option<bool> {
        Some(running.open_files()?.iter().any(|file| file.starts_with(&self.folder)))
    }

    /// The lock file, if its process has ended or its pid has gone to something else.
    /// One that another host wrote is never known to be stale.
    pub fn stale_lock(&self) -> Option<PathBuf> {
        let is_other = |running: Running| !self.is_named_by(&running) && self.is_open_in(&running) == Some(false);
        process::inspect(self.locked_by?).is_none_or(is_other).then(|| self.folder.join(LOCK))
    }

    pub fn remove_lock(&self) -> Result<()> {
        for file in
            BESIDE_LOCK.iter().chain([&LOCK]).map(|name| self.folder.join(name)).filter(|file| file.is_symlink())
        {
            match fs::remove_file(&file) {
                Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                    return Err(Error::io("remove", &file, &cause));
                }
                _ => {}
            }
        }
        Ok(())
    }
}
