//! The list of this user's repositories in which an agent has worked. Each is a small file, so that adding one needs no lock.

use std::{
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use crate::{
    base::{StateFile, env::Variables},
    git::Repo,
};

fn folder(variables: &Variables) -> Option<PathBuf> {
    Some(super::global::folder(variables).ok()?.join("repositories"))
}

fn entry(common_dir: &Path, variables: &Variables) -> Option<StateFile<PathBuf>> {
    Some(StateFile::at(folder(variables)?.join(&blake3::hash(common_dir.as_os_str().as_bytes()).to_hex()[..32])))
}

/// A sandbox may forbid it. Then a later session does it.
pub fn add(repo: &Repo, variables: &Variables) {
    let main = repo.common_dir.parent().filter(|_| repo.common_dir.ends_with(".git")).unwrap_or(&repo.root);
    if let Some(entry) =
        entry(&repo.common_dir, variables).filter(|entry| !entry.read().is_some_and(|root| root.exists()))
    {
        entry.write(&main.to_owned()).ok();
    }
}

pub fn remove(repo: &Repo, variables: &Variables) {
    if let Some(entry) = entry(&repo.common_dir, variables) {
        entry.remove();
    }
}

/// By path, and the paths of those that have gone or moved, or are on a disk that is not mounted.
pub fn all(variables: &Variables) -> (Vec<Repo>, Vec<PathBuf>) {
    let files = folder(variables).and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
    let (roots, gone): (Vec<_>, Vec<_>) =
        files.filter_map(|file| StateFile::<PathBuf>::at(file.path()).read()).partition(|root| root.exists());
    let mut repos =
        Vec::from_iter(roots.iter().filter_map(|root| Repo::discover(root).ok()?).filter(Repo::is_installed));
    repos.sort_by(|a, b| a.root.cmp(&b.root));
    repos.dedup_by(|a, b| a.common_dir == b.common_dir);
    (repos, gone)
}
