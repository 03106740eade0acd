//! What git has, or may have, done to the changed files. It is asked about many of them at once,
//! and only when an answer is needed.

use std::{
    cell::OnceCell,
    collections::{BTreeSet, HashMap, hash_map},
};

use super::event::State;
use crate::{
    base::{RepoPath, Result},
    credit::{
        attribute::{Action, Likelihood},
        evidence::ChangedFile,
        work::{Baseline, Work},
    },
    git::{Entry, Move, ObjectId},
    ledger::{Cause, Content, LedgerTx, Window, version},
    weave::EditId,
};

pub struct GitLookup<'a> {
    ledger: &'a LedgerTx<'a>,
    paths: Vec<RepoPath>,
    baselines: HashMap<Option<ObjectId>, Baseline<'a>>,
    /// By the repository or submodule, and the commit that they start from.
    moves: HashMap<(RepoPath, Option<ObjectId>), Vec<Move>>,
    branch_left: OnceCell<Option<ObjectId>>,
    previous_head: OnceCell<Option<ObjectId>>,
    is_merging: OnceCell<bool>,
    merge_result: OnceCell<Option<ObjectId>>,
    stashes: OnceCell<Vec<ObjectId>>,
    staged: OnceCell<HashMap<RepoPath, Entry>>,
}

/// A change that git may have made to a file.
pub struct GitChange {
    pub from: Option<Content>,
    pub to: Option<Content>,
    pub likelihood: Likelihood,
}

impl GitChange {
    pub fn action(&self) -> Action {
        let [from, to] = [&self.from, &self.to].map(|side| side.as_ref().map(|content| content.bytes.clone()));
        Action::Git { from, to, likelihood: self.likelihood }
    }
}

fn once<T>(cell: &OnceCell<T>, ask: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(known) = cell.get() {
        return Ok(known);
    }
    let answer = ask()?;
    Ok(cell.get_or_init(|| answer))
}

impl<'a> GitLookup<'a> {
    pub fn new(ledger: &'a LedgerTx<'a>) -> Self {
        Self {
            ledger,
            paths: Vec::new(),
            baselines: HashMap::new(),
            moves: HashMap::new(),
            branch_left: OnceCell::new(),
            previous_head: OnceCell::new(),
            is_merging: OnceCell::new(),
            merge_result: OnceCell::new(),
            stashes: OnceCell::new(),
            staged: OnceCell::new(),
        }
    }

    /// The next questions are about these files.
    pub fn expect(&mut self, paths: &[RepoPath]) {
        self.paths = paths.to_vec();
        self.baselines.clear();
        self.staged.take();
    }

    pub fn baseline(&mut self, commit: Option<&str>) -> Result<&mut Baseline<'a>> {
        Ok(match self.baselines.entry(commit.map(str::to_owned)) {
            hash_map::Entry::Occupied(known) => known.into_mut(),
            hash_map::Entry::Vacant(place) => place.insert(Baseline::of_commit(self.ledger, commit, &self.paths)?),
        })
    }

    pub fn file(&mut self, commit: Option<&str>, path: &RepoPath) -> Result<Option<Content>> {
        self.baseline(commit)?.file(path)
    }

    /// The work in the file as `edit` left it, against `HEAD`.
    pub fn work(&mut self, path: &RepoPath, edit: EditId) -> Result<Work> {
        self.baseline(self.ledger.head_commit()?)?.work_at(path, edit)
    }

    /// The file as `HEAD` has it.
    pub fn committed(&mut self, path: &RepoPath) -> Result<Option<Content>> {
        self.file(self.ledger.head_commit()?, path)
    }

    pub fn moves_since(&mut self, path: &RepoPath, since: &Option<ObjectId>) -> Result<Vec<Move>> {
        let (repo, head) = self.ledger.holder_of(path)?;
        // A window knows only the outermost repository's commit.
        let is_outer = !repo.prefix.is_root() && since.as_deref() == self.ledger.head_commit()?;
        let Some(head) = head.filter(|head| Some(*head) != since.as_deref() && !is_outer) else {
            return Ok(Vec::new());
        };
        let key = (repo.prefix.clone(), since.clone());
        if !self.moves.contains_key(&key) {
            self.moves.insert(key.clone(), repo.moves(since.as_deref(), head)?);
        }
        Ok(self.moves[&key].clone())
    }

    pub fn branch_left(&self) -> Result<Option<ObjectId>> {
        once(&self.branch_left, || self.ledger.repo.branch_left()).cloned()
    }

    /// What pulls, checkouts, resets and merges have brought to the file since then, oldest first.
    pub fn brought(&mut self, file: &ChangedFile, state: &State, since: i64) -> Result<Vec<GitChange>> {
        let (repo, path) = (self.ledger.repo, &file.path);
        let mut changes = Vec::new();
        for step in self.moves_since(path, &state.commit)?.into_iter().filter(|step| !step.is_commit) {
            let likelihood = if step.is_reset { Likelihood::Likely } else { Likelihood::Sure };
            changes.push(GitChange {
                from: self.file(step.from.as_deref(), path)?,
                to: self.file(Some(&step.to), path)?,
                likelihood,
            });
        }
        if repo.may_have_merged_at() > since
            && let Some(tree) = once(&self.merge_result, || repo.merge_result())?.clone()
        {
            let to = self.file(Some(&tree), path)?;
            if version(&to) != state.version && !self.is_own_stash(file, since)? {
                // A reftable does not say which of its refs was written.
                let likelihood = if repo.merged_at() > since { Likelihood::Sure } else { Likelihood::Possible };
                changes.push(GitChange { from: self.committed(path)?, to, likelihood });
            }
        }
        changes.retain(|change| version(&change.from) != version(&change.to));
        Ok(changes)
    }

    /// Whether git's merge can only be the pop of a stash that was made within a window. That brings
    /// nothing but what was written in the window.
    fn is_own_stash(&mut self, file: &ChangedFile, since: i64) -> Result<bool> {
        let knows_stashes = |window: &&Window| {
            matches!(
                window.cause,
                Cause::Command { runs_git: true } | Cause::Reservation { .. } | Cause::Announced { .. }
            )
        };
        let is_unscanned = |window: &&Window| file.head.as_ref().is_none_or(|head| head.edit <= window.state.last_edit);
        let Some(window) = file.windows.iter().filter(knows_stashes).find(is_unscanned) else { return Ok(false) };
        if self.ledger.repo.merged_commits_at() > since {
            return Ok(false);
        }
        for stash in &window.state.stashes {
            let [from, to] = self.sides_of_stash(stash, &file.path)?;
            if version(&from) != version(&to) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The file as the commit had it that was checked out before this one.
    pub fn before_last_move(&mut self, path: &RepoPath) -> Result<Option<Content>> {
        let commit = once(&self.previous_head, || self.ledger.repo.resolve_commit("HEAD@{1}"))?.clone();
        self.file(commit.as_deref(), path)
    }

    /// Whether a merge, a rebase or the like has stopped for its conflicts to be settled.
    pub fn is_merging(&self) -> Result<bool> {
        once(&self.is_merging, || Ok(self.ledger.repo.in_progress()?.is_some())).copied()
    }

    /// The file as the latest stash has it under one of these names, if that changes it.
    pub fn stashed(&mut self, names: &[RepoPath]) -> Result<Option<Content>> {
        let Some(stash) = once(&self.stashes, || self.ledger.repo.stashes())?.first().cloned() else {
            return Ok(None);
        };
        for name in names {
            let [base, stashed] = self.sides_of_stash(&stash, name)?;
            if stashed.is_some() && version(&stashed) != version(&base) {
                return Ok(stashed);
            }
        }
        Ok(None)
    }

    fn sides_of_stash(&mut self, stash: &str, path: &RepoPath) -> Result<[Option<Content>; 2]> {
        // The third parent has the untracked files.
        let to = self.file(Some(stash), path)?.or(self.file(Some(&format!("{stash}^3")), path)?);
        Ok([self.file(Some(&format!("{stash}^")), path)?, to])
    }

    /// What a stash or `git checkout BRANCH -- FILE` may have brought. Those leave no record.
    pub fn maybe_brought(&mut self, file: &ChangedFile, old: &Option<Content>, since: i64) -> Result<Vec<GitChange>> {
        let (repo, path) = (self.ledger.repo, &file.path);
        let mut changes = Vec::new();
        let stashes: BTreeSet<&ObjectId> = file.windows.iter().flat_map(|window| &window.state.stashes).collect();
        for stash in stashes {
            let likelihood = if once(&self.stashes, || repo.stashes())?.contains(stash) {
                Likelihood::Possible
            } else {
                Likelihood::Likely
            };
            let [from, to] = self.sides_of_stash(stash, path)?;
            changes.push(GitChange { from, to, likelihood });
        }
        let staged = once(&self.staged, || repo.entries_in_index(&repo.index_file(), &self.paths))?.get(path).cloned();
        // `git add` stores an object, and a checkout only reads one.
        if let Some(entry) = staged.filter(|entry| !repo.has_stored_since(&entry.id, since.max(1))) {
            self.committed(path)?;
            let mut is_committed = false;
            for baseline in self.baselines.values_mut() {
                is_committed |= baseline.blob(path)?.is_some_and(|blob| blob.entry == entry);
            }
            let is_old = old.as_ref().is_some_and(|old| entry.holds(&old.bytes));
            if !is_committed && !is_old && repo.has_committed(path, &entry.id)? {
                let to = repo.blobs([(path.clone(), entry)])?.get(path).map(Content::of_blob);
                // While a merge has stopped, the index has the other side's file without its ever being checked out.
                let git_ran = file.windows.iter().any(Window::runs_git);
                if version(&to) == version(&file.content) || git_ran || !self.is_merging()? {
                    changes.push(GitChange { from: old.clone(), to, likelihood: Likelihood::Possible });
                }
            }
        }
        changes.retain(|change| version(&change.from) != version(&change.to) && version(&change.to) != version(old));
        Ok(changes)
    }
}
