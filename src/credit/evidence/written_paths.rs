//! From what a shell command visibly writes to the paths that it means, by what is on the disk now.

use std::{
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use crate::{
    base::{RepoPath, file::real},
    pattern,
    pattern::{Case, Kind, Pattern},
    shell::{How, Place, Write},
};

/// About as many as fit on a command line.
const MOST_MATCHES: usize = 100_000;

pub struct WrittenPath {
    /// Absolute, and with no link among its folders.
    pub path: PathBuf,
    pub is_folder: bool,
    /// What is copied or moved there.
    pub source: Option<PathBuf>,
}

pub fn of(write: &Write) -> Vec<WrittenPath> {
    let mut entries = Vec::new();
    for path in expand(&write.place) {
        match &write.how {
            How::Receive(source) => entries.extend(received(&path, source.as_ref())),
            How::Remove if path.symlink_metadata().is_err() => {}
            _ => entries.push(WrittenPath { path, is_folder: false, source: None }),
        }
    }
    for entry in &mut entries {
        entry.path = real(&entry.path, follows_link(write));
        entry.is_folder |= entry.path.symlink_metadata().is_ok_and(|found| found.is_dir());
    }
    entries
}

/// `rm link` removes the link, but `rm link/` and `rm link/.` mean the folder.
pub fn follows_link(write: &Write) -> bool {
    write.how != How::Remove || ends_with(&write.place.path, "/") || ends_with(&write.place.path, "/.")
}

fn ends_with(path: &Path, text: &str) -> bool {
    path.as_os_str().as_bytes().ends_with(text.as_bytes())
}

/// Where each source lands.
fn received(target: &Path, source: Option<&Place>) -> Vec<WrittenPath> {
    let sources = source.map(expand).unwrap_or_default();
    if !target.is_dir() && !ends_with(target, "/") {
        let is_folder = sources.iter().any(|source| source.is_dir());
        return vec![WrittenPath { path: target.to_owned(), is_folder, source: sources.last().cloned() }];
    }
    let inside = |source: PathBuf| match source.file_name() {
        Some(name) if !ends_with(&source, "/.") => {
            WrittenPath { path: target.join(name), is_folder: source.is_dir(), source: Some(source) }
        }
        _ => WrittenPath { path: target.to_owned(), is_folder: true, source: Some(source) },
    };
    sources.into_iter().map(inside).collect()
}

/// Only what exists: `rm *.log` is not in the way of a reservation of `a*`.
pub fn expand(place: &Place) -> Vec<PathBuf> {
    if !place.is_glob || place.path.symlink_metadata().is_ok() {
        return vec![place.path.clone()];
    }
    let mut paths = vec![PathBuf::new()];
    for part in &place.path {
        let glob = pattern::has_wildcards(part.as_bytes()).then(|| Pattern::new(Kind::Glob, part.as_bytes()).ok());
        let step = |folder: &PathBuf| match &glob {
            Some(Some(glob)) if !folder.join(part).exists() => {
                let names = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
                let is_shown = |name: &[u8]| !name.starts_with(b".") || part.as_bytes().starts_with(b".");
                let matches = |name: &[u8]| is_shown(name) && glob.matches(&RepoPath::new(name), Case::Sensitive);
                names.filter(|name| matches(name.as_bytes())).map(|name| folder.join(name)).collect()
            }
            _ => vec![folder.join(part)],
        };
        paths = paths.iter().flat_map(step).take(MOST_MATCHES).collect();
    }
    paths.retain(|path| path.symlink_metadata().is_ok());
    // With no match the shell passes the word on, as for a new `app/[id]/page.tsx`.
    if paths.is_empty() && !place.path.as_os_str().as_bytes().iter().any(|byte| b"*?".contains(byte)) {
        paths.push(place.path.clone());
    }
    paths
}
