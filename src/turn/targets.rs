//! From what a shell command says to the files that it means, by what is on the disk now.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use super::worktrees::Worktrees;
use crate::{
    base::{RepoPath, Result, file::real, limits},
    context::Call,
    coord::{LeaseIndex, Target},
    credit::{written_paths, written_paths::WrittenPath},
    git::Repo,
    pattern,
    pattern::{Kind, Pattern},
    shell::{How, Pathspec, Write},
};

/// How many entries of a folder are searched for one that another agent holds.
const SEARCHED: usize = 100_000;

/// What a command visibly writes in one worktree.
#[derive(Default)]
pub struct Written<'a> {
    /// Each with its new content, if the command shows that.
    pub files: BTreeMap<RepoPath, Option<&'a [u8]>>,
    pub folders: BTreeSet<RepoPath>,
}

/// A worktree is listed even where no file in it can be named.
pub fn written<'a>(worktrees: &mut Worktrees, writes: &'a [Write]) -> BTreeMap<usize, Written<'a>> {
    let mut found: BTreeMap<usize, Written> = BTreeMap::new();
    for write in writes {
        if let Some((index, _)) = worktrees.locate(&real(&write.place.path, written_paths::follows_link(write))) {
            found.entry(index).or_default();
        }
        for WrittenPath { path, is_folder, .. } in written_paths::of(write) {
            let Some((index, located)) = worktrees.locate(&path) else { continue };
            let written = found.entry(index).or_default();
            if is_folder {
                written.folders.insert(located);
            } else if written.files.len() < limits::PATTERNS_PER_REQUEST {
                // After a second write to the file, its content is no longer known.
                let content = if let How::Fill(content) = &write.how { Some(content.as_bytes()) } else { None };
                written.files.entry(located).and_modify(|known| *known = None).or_insert(content);
            }
        }
    }
    found
}

/// For each of the others' reservations, a file in the folder that it really covers. So
/// `rm -r build` is not in the way of `**/*.rs` unless there is such a file in `build`.
pub fn held_within(call: &Call, folder: &RepoPath) -> Result<Vec<RepoPath>> {
    let repo = call.project.repo()?;
    let rules = call.project.rules();
    let mut leases: Vec<_> = call.project.store()?.read(|tx| {
        let mut index = LeaseIndex::new(tx);
        let leases = index.to(&Target::Files(Pattern::tree(folder)))?;
        Ok(leases.filter(|lease| lease.expires_at > tx.now && !call.agent.acts_for(&lease.agent)).cloned().collect())
    })?;
    let mut held = Vec::new();
    let mut pending = vec![repo.absolute(folder)];
    for _ in 0..SEARCHED {
        if leases.is_empty() {
            break;
        }
        let Some(path) = pending.pop() else { break };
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
