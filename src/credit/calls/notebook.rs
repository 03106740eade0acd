//! Small files about calls, beside the ledger.
//!
//! A call's text can hold a secret, or the content of a file that git ignores. So it stays out of
//! the database, in a file that only its owner can read and that goes when the call ends.

use std::{fs, fs::File, io, io::Write, os::unix::fs::OpenOptionsExt, path::PathBuf, time::Duration};

use crate::{
    base::{IoContext, Result, id::digest},
    git::Repo,
};

const KEPT: Duration = Duration::from_hours(7 * 24);

fn folder(repo: &Repo) -> PathBuf {
    repo.state_dir().join("calls")
}

pub fn file(repo: &Repo, name: &str) -> PathBuf {
    folder(repo).join(digest(name))
}

/// Makes the file if it is missing.
pub fn open(repo: &Repo, name: &str) -> io::Result<File> {
    let open =
        || File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(file(repo, name));
    open().or_else(|_| fs::create_dir_all(folder(repo)).and_then(|()| open()))
}

pub fn write(repo: &Repo, name: &str, bytes: &[u8]) -> Result<()> {
    remove(repo, name);
    open(repo, name).and_then(|mut file| file.write_all(bytes)).context("write", &folder(repo))
}

pub fn read(repo: &Repo, name: &str) -> Option<Vec<u8>> {
    fs::read(file(repo, name)).ok()
}

pub fn remove(repo: &Repo, name: &str) {
    fs::remove_file(file(repo, name)).ok();
}

/// Removes those that nobody has come back for.
pub fn sweep(repo: &Repo) {
    for entry in fs::read_dir(folder(repo)).into_iter().flatten().flatten() {
        let written_at = entry.metadata().and_then(|file| file.modified());
        if written_at.is_ok_and(|at| at.elapsed().is_ok_and(|age| age > KEPT)) {
            fs::remove_file(entry.path()).ok();
        }
    }
}
