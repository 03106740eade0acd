//! From what a shell command says to the files that it means, by what is on the disk now.

use std::collections::BTreeMap;
use std::collections::BTreeSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::path::PathBuf;

use super::worktrees::Worktrees;
use super::worktrees::real;
use crate::base::RepoPath;
use crate::base::Result;
use crate::base::limits;
use crate::context::Call;
use crate::coord::LeaseIndex;
use crate::coord::Target;
use crate::git::Repo;
use crate::pattern;
use crate::pattern::Case;
use crate::pattern::Kind;
use crate::pattern::Pattern;
use crate::shell::How;
use crate::shell::Pathspec;
use crate::shell::Place;
use crate::shell::Write;

/// How many entries of a folder are searched for one that another agent holds.
const SEARCHED: usize = 100_000;

/// What a command visibly writes in one worktree.
#[derive(Default)]
pub struct Written<'a> {
    /// Each with its new content, if the command shows that.
    pub files: BTreeMap<RepoPath, Option<&'a [u8]>>,
    pub folders: BTreeSet<RepoPath>,
}

impl Written<'_> {
    pub fn patterns(&self) -> Vec<Pattern> {
        self.files.keys().map(Pattern::file).chain(self.folders.iter().map(Pattern::tree)).collect()
    }
}

/// A worktree is listed even where no file in it can be named.
pub fn written<'a>(worktrees: &mut Worktrees, writes: &'a [Write]) -> BTreeMap<usize, Written<'a>> {
    let mut found: BTreeMap<usize, Written> = BTreeMap::new();
    for Write { place, how } in writes {
        // `rm link/` and `rm link/.` mean the folder.
        let follows = *how != How::Remove || ends_with(&place.path, "/") || ends_with(&place.path, "/.");
        if let Some((index, _)) = worktrees.locate(&real(&place.path, follows)) {
            found.entry(index).or_default();
        }
        let entries = expand(place).into_iter().flat_map(|path| match how {
            How::Receive(source) => received(&path, source.as_ref()),
            How::Remove if path.symlink_metadata().is_err() => Vec::new(),
            _ => vec![(path, false)],
        });
        for (path, is_folder) in entries {
            let path = real(&path, follows);
            let Some((index, located)) = worktrees.locate(&path) else { continue };
            let written = found.entry(index).or_default();
            if is_folder || path.symlink_metadata().is_ok_and(|entry| entry.is_dir()) {
                written.folders.insert(located);
            } else if written.files.len() < limits::PATTERNS_PER_REQUEST {
                // After a second write to the file, its content is no longer known.
                let content = if let How::Fill(content) = how { Some(content.as_slice()) } else { None };
                written.files.entry(located).and_modify(|known| *known = None).or_insert(content);
            }
        }
    }
    found
}

fn ends_with(path: &Path, text: &str) -> bool {
    path.as_os_str().as_bytes().ends_with(text.as_bytes())
}

/// Where each source lands, and whether it is a folder.
fn received(target: &Path, source: Option<&Place>) -> Vec<(PathBuf, bool)> {
    let sources = source.map(expand).unwrap_or_default();
    if !target.is_dir() && !ends_with(target, "/") {
        return vec![(target.to_owned(), sources.iter().any(|source| source.is_dir()))];
    }
    let inside = |source: &PathBuf| match source.file_name().filter(|_| !ends_with(source, "/.")) {
        Some(name) => (target.join(name), source.is_dir()),
        None => (target.to_owned(), true),
    };
    sources.iter().map(inside).collect()
}

/// Only what exists: `rm *.log` is not in the way of a reservation of `a*`.
fn expand(place: &Place) -> Vec<PathBuf> {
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
        paths = paths.iter().flat_map(step).take(limits::PATTERNS_PER_REQUEST).collect();
    }
    paths.retain(|path| path.symlink_metadata().is_ok());
    // With no match the shell passes the word on, as for a new `app/[id]/page.tsx`.
    if paths.is_empty() && !place.path.as_os_str().as_bytes().iter().any(|byte| b"*?".contains(byte)) {
        paths.push(place.path.clone());
    }
    paths
}

/// For each of the others' reservations, a file in the folder that it really covers. So
/// `rm -r build` is not in the way of `**/*.rs` unless there is such a file in `build`.
pub fn held_within(call: &Call, folder: &RepoPath) -> Result<Vec<RepoPath>> {
    let (repo, rules) = (call.project.repo()?, call.project.rules());
    let mut leases: Vec<_> = call.project.store()?.read(|tx| {
        let mut index = LeaseIndex::new(tx);
        let leases = index.to(&Target::Files(Pattern::tree(folder)))?;
        Ok(leases.filter(|lease| lease.expires_at > tx.now && !call.agent.acts_for(&lease.agent)).cloned().collect())
    })?;
    let (mut held, mut pending, mut searched) = (Vec::new(), vec![repo.absolute(folder)], 0);
    while let Some(path) = pending.pop().filter(|_| !leases.is_empty() && searched < SEARCHED) {
        searched += 1;
        let Ok(located) = repo.locate(&repo.root, &path) else { continue };
        if path.is_dir() && !path.is_symlink() {
            pending.extend(fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path()));
        } else if leases.extract_if(.., |lease| lease.covers(&located, &rules)).count() > 0 {
            held.push(located);
        }
    }
    Ok(held)
}

/// The files that a git command in `folder` names.
pub fn pathspecs(repo: &Repo, folder: &Path, specs: &[Pathspec]) -> Vec<Pattern> {
    let one = |spec: &Pathspec| {
        let Pathspec::Path(text) = spec else { return Some(Pattern::everything()) };
        let locate = |text: &str| repo.locate(&repo.root, &real(&folder.join(text), false)).ok();
        let Some(wildcard) = text.find(['*', '?']) else { return locate(text).map(|path| Pattern::tree(&path)) };
        let (start, rest) = text.split_at(text[..wildcard].rfind('/').map_or(0, |slash| slash + 1));
        let start = locate(start)?;
        let slash: &[u8] = if start.is_root() { b"" } else { b"/" };
        // Git's `*` reaches into folders. A pattern that ends in one may name folders too.
        let anywhere: &[u8] = if rest.starts_with('*') { b"**/" } else { b"" };
        let below: &[u8] = if rest.ends_with('*') { b"{,/**}" } else { b"" };
        let glob = [&pattern::escape(start.as_bytes()), slash, anywhere, rest.as_bytes(), below].concat();
        Some(Pattern::new(Kind::Glob, glob).unwrap_or_else(|_| Pattern::tree(&start)))
    };
    specs.iter().filter_map(one).collect()
}
