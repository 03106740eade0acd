//! A private copy: a folder outside the checkout with one tree of files, in which a command sees no line but those.
//!
//! It knows nothing of agents or credit. `slots` finds the folder, `tracked` and `ignored` fill it, and `paths` and
//! `variables` close the ways that lead from it back to the checkout.

mod files;
mod hooks;
mod ignored;
mod paths;
mod slots;
mod tracked;
mod variables;

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs::File,
    path::{Path, PathBuf},
    process::Command,
};

use bytes::Bytes;
pub use hooks::{has_commit_hooks, is_users_hook, late_hooks};
use serde::{Deserialize, Serialize};
pub use slots::{clear, original_of};

use self::{paths::Mapping, slots::Slot};
use crate::{
    base::{FileMode, IoContext, RepoPath, Result, env::Variables, progress::Progress},
    git::{Ignored, ObjectId, Repo},
    process::check::Check,
};

/// A commit, and the files that differ from it. One without content is deleted.
#[derive(Clone, Default, PartialEq)]
pub struct Snapshot {
    pub commit: Option<ObjectId>,
    /// What the copy calls its branch, if not as the checkout does.
    pub branch: Option<String>,
    pub files: BTreeMap<RepoPath, Option<(Bytes, FileMode)>>,
}

/// What the copy was last given. Nothing in it is trusted to say what the copy has now.
#[derive(Default, Serialize, Deserialize, PartialEq, Clone)]
struct Filled {
    /// Of the repository and then of each submodule, by its folder.
    commits: BTreeMap<PathBuf, tracked::CheckedOut>,
    /// The paths that came from neither of those: the snapshot's files, and the ignored ones.
    extra: Vec<Vec<u8>>,
    selection: String,
}

pub struct PrivateCopy<'a> {
    original: &'a Repo,
    /// Its own repository.
    pub repo: Repo,
    /// The checkout's ignored files. The copy has its packages and the others, and not what is too large.
    pub ignored: Ignored,
    /// What a command's environment needs. A variable with no value is removed.
    pub variables: Vec<(OsString, Option<OsString>)>,
    snapshot: Snapshot,
    mapping: Mapping,
    slot: Slot,
}

/// Which copy is wanted.
pub struct Wanted<'a> {
    /// Each owner goes back to its own, where its builds are warm.
    pub owner: &'a str,
    /// Whose work it is to have. When that changes, the plain output of earlier runs goes.
    pub selection: &'a str,
    /// Shows a line of progress.
    pub say: &'a dyn Fn(&str),
}

impl<'a> PrivateCopy<'a> {
    /// It is the caller's alone until it is dropped.
    pub fn of(original: &'a Repo, mut snapshot: Snapshot, wanted: &Wanted, variables: &Variables) -> Result<Self> {
        let slot = Slot::take(original, wanted.owner, variables)?;
        let (root, state) = (slot.root(original), slot.state::<Filled>());
        let mapping = Mapping::new(original, &root, variables)?;
        let before = state.read().unwrap_or_default();
        if !state.exists() {
            (wanted.say)("making a private copy. Later runs rewrite only what differs");
            files::remove(&root)?;
        }
        let _progress = Progress::begin("Filling the private copy", 0);
        // What a kill leaves half done is known to the next run by this, which has the paths of both.
        let mut filled = before.clone();
        filled.extra.extend(snapshot.files.keys().map(|path| path.as_bytes().to_vec()));
        filled.extra.sort();
        filled.extra.dedup();
        if filled != before || !state.exists() {
            state.write(&filled)?;
        }

        let earlier = Vec::from_iter(before.extra.iter().cloned().map(RepoPath::new));
        let hidden = Vec::from_iter(earlier.iter().filter(|path| root.join(path.as_path()).is_dir()).cloned());
        let (repo, ignored) = std::thread::scope(|scope| {
            let ignored = scope.spawn(|| original.ignored_at(&[RepoPath::default()]));
            let repo = tracked::fill(original, &root, &mut snapshot, &mut filled.commits, &hidden, &mapping, &state);
            (repo, ignored.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let (repo, mut ignored) = (repo?, ignored?);
        let committed = original.entries_in_commit(snapshot.commit.as_deref(), &ignored.other)?;
        ignored.other.retain(|path| !committed.contains_key(path) && !snapshot.files.contains_key(path));

        let mut extra = Vec::from_iter(snapshot.files.keys().chain(&ignored.packages).chain(&ignored.other).cloned());
        extra.sort();
        let gone = Vec::from_iter(earlier.into_iter().filter(|path| extra.binary_search(path).is_err()));
        let committed = original.entries_in_commit(snapshot.commit.as_deref(), &gone)?;
        for path in gone.iter().filter(|path| !committed.contains_key(path)) {
            files::remove_within(&root, path)?;
        }
        if !before.selection.is_empty() && before.selection != wanted.selection {
            ignored::drop_output(&repo, &extra)?;
        }
        filled.extra = extra.iter().map(|path| path.as_bytes().to_vec()).collect();
        filled.selection = wanted.selection.to_owned();
        if filled != before {
            state.write(&filled)?;
        }
        ignored::fill(original, &root, &ignored, &mapping)?;
        slot.link_siblings(original)?;
        let variables = variables::for_copy(original, &slot, &mapping, variables)?;
        Ok(Self { original, repo, ignored, variables, snapshot, mapping, slot })
    }

    /// `folder` is the checkout's, and the command runs in the same one of the copy.
    pub fn command(&self, check: &Check, folder: &Path) -> Result<Command> {
        let mut command = Check(check.0.iter().map(|word| self.mapping.word(word)).collect()).command();
        let folder = self.repo.root.join(folder.strip_prefix(&self.original.root).unwrap_or(Path::new("")));
        std::fs::create_dir_all(&folder).context("create", &folder)?;
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command.env("PWD", &folder).current_dir(folder);
        Ok(command)
    }

    /// For whoever has to keep the copy taken if this process dies.
    pub fn lock(&self) -> Result<File> {
        self.slot.share_lock()
    }

    /// The files of the tree that a command has changed.
    pub fn changed(&self) -> Result<Vec<RepoPath>> {
        let states = self.repo.states()?.into_iter();
        let mut changed = Vec::from_iter(states.filter(|(state, _)| state[0] != b'?').map(|(_, path)| path));
        changed.retain(|path| !self.snapshot.files.contains_key(path));
        let differing = self.snapshot.files.iter().filter(|(path, file)| self.read(path) != **file);
        changed.extend(differing.map(|(path, _)| path.clone()));
        changed.sort();
        Ok(changed)
    }

    /// Whether it is a link whose target names the copy.
    pub fn is_remapped(&self, path: &RepoPath) -> bool {
        self.repo.absolute(path).read_link().is_ok_and(|target| target.starts_with(&self.repo.root))
    }

    pub fn read(&self, path: &RepoPath) -> Option<(Bytes, FileMode)> {
        files::read(&self.repo.absolute(path))
    }
}
