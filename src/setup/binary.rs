//! Where the tagout binary is, as hooks and clients will look for it.

use std::{
    ffi::OsStr,
    fs,
    os::unix::{ffi::OsStrExt, fs::PermissionsExt},
    path::{Path, PathBuf},
};

use super::plan;
use crate::{
    base::{Error, Result, env},
    git::Repo,
};

pub fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

pub fn on_path(program: &str) -> Option<PathBuf> {
    let folders = env::path("PATH")?;
    std::env::split_paths(&folders).map(|dir| dir.join(program)).find(|path| path.is_absolute() && is_executable(path))
}

/// A package manager's link on PATH outlives the versioned file that it points to.
pub fn own_path() -> Result<PathBuf> {
    let own = std::env::current_exe().and_then(|path| path.canonicalize()).map_err(Error::internal)?;
    Ok(on_path("tagout").filter(|link| link.canonicalize().is_ok_and(|target| target == own)).unwrap_or(own))
}

/// Holds the path in a form that a shell script can read without starting a program.
pub fn record_file(repo: &Repo) -> PathBuf {
    repo.state_dir().join("binary")
}

pub fn record(repo: &Repo, binary: &Path) -> Result<()> {
    plan::write(&record_file(repo), &[binary.as_os_str().as_bytes(), b"\n"].concat(), plan::PLAIN)
}

pub fn recorded(repo: &Repo) -> Option<PathBuf> {
    Some(OsStr::from_bytes(fs::read(record_file(repo)).ok()?.strip_suffix(b"\n")?).into())
}
