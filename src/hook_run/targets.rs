//! From what a shell command says to the files that it means, by what is on the disk now.

use std::{
    collections::{BTreeMap, HashSet},
    fs,
    path::{Path, PathBuf},
};

use super::worktrees::Worktrees;
use crate::{
    base::{RepoPath, Result, file::real, id::digest, limits},
    clients::EditStep,
    context::Call,
    coord::{LeaseIndex, Target},
    credit::{
        evidence::{written_paths, written_paths::WrittenPath},
        sharing::{Plan, Plans},
    },
    git::Repo,
    pattern,
    pattern::{Kind, Pattern},
    shell::{How, Pathspec, Write},
};

/// How many entries of a folder are searched for one that another agent holds.
const SEARCHED: usize = 100_000;

/// What a command visibly writes in one worktree.
#[derive(Default)]
pub struct Written {
    pub files: BTreeMap<RepoPath, Plan>,
    /// Those that it deletes have a plan too.
    pub folders: BTreeMap<RepoPath, Option<Plan>>,
}

impl Written {
    pub fn into_plans(self) -> Plans {
        self.files.into_iter().chain(self.folders.into_iter().filter_map(|(path, plan)| Some((path, plan?)))).collect()
    }
}

/// A worktree is listed even where no file in it can be named.
pub fn written(worktrees: &mut Worktrees, command: &str, writes: &[Write]) -> BTreeMap<usize, Written> {
    let mut found: BTreeMap<usize, Written> = BTreeMap::new();
    // What has been put somewhere in a worktree, so that removing it is only the end of a move.
    let mut kept: HashSet<PathBuf> = HashSet::new();
    let removed: HashSet<PathBuf> =
        writes.iter().filter(|write| write.how == How::Remove).map(|write| real(&write.place.path, false)).collect();
    let source_of = |write: &Write| match &write.how {
        How::Receive(Some(source)) => written_paths::expand(source),
        _ => Vec::new(),
    };
    let moved: HashSet<PathBuf> = writes.iter().flat_map(source_of).map(|source| real(&source, false)).collect();
    let command = digest(command);
    let replace = || Plan::Replace(command.clone());
    for write in writes {
        if let Some((index, _)) = worktrees.locate(&real(&write.place.path, written_paths::follows_link(write))) {
            found.entry(index).or_default();
        }
        for WrittenPath { path, is_folder, source } in written_paths::of(write) {
            let Some((index, located)) = worktrees.locate(&path) else { continue };
            if !removed.contains(&path) {
                kept.extend(source.as_ref().map(|source| real(source, false)));
            }
            let plan = match &write.how {
                How::Remove if !kept.contains(&path) => {
                    if moved.contains(&path) {
                        Plan::MoveAway
                    } else {
                        Plan::Delete
                    }
                }
                // The file has been moved, and what is written in its place is a new one.
                _ if kept.contains(&path) && removed.contains(&path) => Plan::Other,
                How::Fill(content) => Plan::Whole(content.clone().into()),
                How::Patch(hunks) => Plan::of_edit(&EditStep::of_patch(hunks.clone())),
                How::Receive(_) if !is_folder => {
                    source.and_then(|source| copied(&source, writes)).map_or_else(replace, Plan::Whole)
                }
                How::Overwrite => replace(),
                _ => Plan::Other,
            };
            let written = found.entry(index).or_default();
            if is_folder {
                written
                    .folders
                    .insert(located, Some(plan).filter(|plan| matches!(plan, Plan::Delete | Plan::MoveAway)));
            } else if written.files.len() < limits::PATTERNS_PER_REQUEST {
                let plan = match (written.files.remove(&located), plan) {
                    (Some(Plan::Whole(_)), _) if write.how == How::Append(None) => replace(),
                    (Some(Plan::Whole(mut content)), Plan::Other) => {
                        if let How::Append(Some(text)) = &write.how {
                            content.extend(text.bytes());
                        }
                        Plan::Whole(content)
                    }
                    (Some(Plan::Delete | Plan::MoveAway), Plan::Other) => replace(),
                    (Some(earlier), Plan::Other) => earlier,
                    (_, plan) => plan,
                };
                written.files.insert(located, plan);
            }
        }
    }
    found
}

/// What a copy will be given, unless the command makes or changes its source first.
fn copied(source: &Path, writes: &[Write]) -> Option<Vec<u8>> {
    const LARGEST: u64 = 1 << 20;
    let is_changed = writes.iter().any(|write| write.place.path == source && write.how != How::Remove);
    let is_small = source.metadata().is_ok_and(|file| file.is_file() && file.len() <= LARGEST);
    if is_changed || !is_small { None } else { fs::read(source).ok() }
}

/// For each of the others' reservations, a file in the folder that it really covers. So
/// `rm -r build` is not in the way of `**/*.rs` unless there is such a file in `build`.
pub fn held_within(call: &Call, folder: &RepoPath) -> Result<Vec<RepoPath>> {
    let repo = call.project.repo()?;
    let rules = call.project.rules();
    let mut leases: Vec<_> = call.project.store()?.read_at_once(|tx| {
        let mut index = LeaseIndex::new(tx);
        let leases = index.to(&Target::Files(Pattern::tree(folder)))?;
        Ok(leases
            .filter(|lease| {
                lease.expires_at > tx.now && !call.agent.acts_for(&lease.agent) && (lease.exclusive || !lease.automatic)
            })
            .cloned()
            .collect())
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
