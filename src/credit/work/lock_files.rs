//! A lock file follows from its manifests, so it goes with those and not with whoever ran the build.

use std::collections::BTreeMap;

use crate::base::RepoPath;

const PAIRS: [(&str, &str); 6] = [
    ("Cargo.toml", "Cargo.lock"),
    ("package.json", "package-lock.json pnpm-lock.yaml yarn.lock bun.lock"),
    ("pyproject.toml", "uv.lock poetry.lock pdm.lock"),
    ("go.mod", "go.sum"),
    ("Gemfile", "Gemfile.lock"),
    ("composer.json", "composer.lock"),
];

/// How much of the uncommitted work in a file, or in some files, is chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Taken {
    Nothing,
    Part,
    All,
}

pub fn is_manifest(path: &RepoPath) -> bool {
    PAIRS.iter().any(|(manifest, _)| path.as_path().ends_with(manifest))
}

/// The name of its manifests, if it is a lock file.
pub fn manifest_name(path: &RepoPath) -> Option<&'static str> {
    PAIRS.iter().find(|(_, locks)| locks.split(' ').any(|lock| path.as_path().ends_with(lock))).map(|(name, _)| *name)
}

/// Of the manifests that have changed at or below the lock file's folder. Nothing if there is none.
pub fn of_manifests(lock: &RepoPath, manifests: &BTreeMap<RepoPath, Taken>) -> Option<Taken> {
    let (name, folder) = (manifest_name(lock)?, lock.as_path().parent()?);
    let own = manifests.iter().filter(|(path, _)| path.as_path().ends_with(name) && path.as_path().starts_with(folder));
    own.map(|(_, taken)| *taken).reduce(|a, b| if a == b { a } else { Taken::Part })
}
