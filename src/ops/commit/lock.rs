//! One `tagout commit` at a time in a worktree, from planning to the update of the shared index.
//!
//! Git's `index.lock` is held throughout. Otherwise a plain commit could be made from the shared
//! index after this one has landed and before that index has its lines, and would undo it.

use std::{
    collections::{BTreeSet, HashMap},
    fs,
    path::PathBuf,
    time::Duration,
};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::{Waiting, draft::Draft};
use crate::{
    base::{Code, Error, IoContext, RepoPath, Result, env, path::StoredPath},
    context::Call,
    copy,
    credit::commit_hooks,
    git::{CommitMessage, Entry, IndexLock, ObjectId, Repo, ScratchIndex},
    ledger::Content,
    store::FileLock,
    weave::EditId,
};

pub const PRIVATE_INDEX: &str = "tagout-index";
/// What a commit is meant to be. The last hook checks it, and after a crash it is the journal.
#[derive(Serialize, Deserialize)]
pub struct PlannedCommit {
    pub parent: Option<ObjectId>,
    /// The commit takes the place of `parent`.
    #[serde(default)]
    amends: bool,
    pub entries: Vec<(StoredPath, Option<Entry>)>,
    pub edits: BTreeSet<EditId>,
    pub last_edit: EditId,
    /// The last hook refused it.
    #[serde(default)]
    pub is_blocked: bool,
    /// For files with someone's staged work: that work and this commit's together.
    staged: Vec<(StoredPath, Entry)>,
}

impl PlannedCommit {
    fn file(repo: &Repo) -> PathBuf {
        repo.git_dir.join("tagout-commit")
    }

    pub fn save(&self, repo: &Repo) -> Result<()> {
        let file = Self::file(repo);
        fs::write(&file, serde_json::to_vec(self).map_err(Error::internal)?).context("write", &file)
    }

    /// What git is to make the new commit's parent.
    fn onto(&self, repo: &Repo) -> Result<Option<ObjectId>> {
        match &self.parent {
            Some(amended) if self.amends => repo.parent_of(amended),
            parent => Ok(parent.clone()),
        }
    }

    pub fn load(repo: &Repo) -> Option<PlannedCommit> {
        serde_json::from_slice(&fs::read(Self::file(repo)).ok()?).ok()
    }
}

pub struct CommitLock<'a> {
    repo: &'a Repo,
    /// Declared first, so that it is released before the next commit starts.
    index_lock: IndexLock,
    file_lock: FileLock,
}

/// What keeps a commit from starting now.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    OtherCommit,
    /// A plain `git commit` is running the user's hooks, and would fail if this one landed first.
    UsersHooks,
    IndexLock,
}

fn try_lock(repo: &Repo) -> Result<Option<FileLock>> {
    let path = repo.git_dir.join("tagout-commit-turn");
    FileLock::acquire(&path, Duration::ZERO).context("lock", &path)
}

/// Cleans up after a `tagout commit` that was killed, once the git that it started has ended too.
pub fn finish_interrupted(repo: &Repo) -> Result<()> {
    if !IndexLock::may_be_left(repo) {
        return Ok(());
    }
    // A sandbox may keep this process from writing here. One that can will do it.
    let Ok(Some(_lock)) = try_lock(repo) else { return Ok(()) };
    recover(repo)
}

fn recover(repo: &Repo) -> Result<()> {
    if let Some(lock) = IndexLock::left_behind(repo) {
        if let (Some(plan), Some(head)) = (PlannedCommit::load(repo), repo.head()?)
            && plan.parent.as_ref() != Some(&head)
            && repo.parent_of(&head)? == plan.onto(repo)?
        {
            update_shared_index(repo, &plan, &head, &lock)?;
        }
        fs::remove_file(PlannedCommit::file(repo)).ok();
    }
    Ok(())
}

impl<'a> CommitLock<'a> {
    /// Never waits. `place` keeps this commit ahead of the others while git is in its way.
    pub fn try_take(
        repo: &'a Repo,
        place: &mut Option<FileLock>,
        passes_hooks: bool,
    ) -> Result<Result<Self, Obstacle>> {
        if place.is_none() {
            *place = try_lock(repo)?;
            if place.is_none() {
                return Ok(Err(Obstacle::OtherCommit));
            }
            recover(repo)?;
        }
        if !passes_hooks && commit_hooks::are_running(repo) {
            return Ok(Err(Obstacle::UsersHooks));
        }
        let Some(index_lock) = IndexLock::try_acquire(repo)? else { return Ok(Err(Obstacle::IndexLock)) };
        env::crash_point("commit-locked");
        Ok(Ok(Self { repo, index_lock, file_lock: place.take().expect("it was taken above") }))
    }

    pub fn index_lock(&self) -> &IndexLock {
        &self.index_lock
    }

    /// Keeps this commit's turn while `work` runs, and lets git have the index for that long.
    pub fn without_index<T>(self, work: impl FnOnce() -> Result<T>) -> Result<(Self, T)> {
        drop(self.index_lock);
        let outcome = work()?;
        Ok((Waiting::in_place(self.file_lock).until_locked(self.repo)?, outcome))
    }

    /// The new commit and what the hooks printed, or nothing if another commit landed first. One that `is_judged` has
    /// been through the hooks that come before a commit.
    pub fn commit(
        &self,
        call: &Call,
        draft: &Draft,
        message: &CommitMessage,
        is_judged: bool,
    ) -> Result<Option<(ObjectId, Vec<u8>)>> {
        let repo = self.repo;
        let plan = self.write_plan(draft, message.amends)?;
        let index = ScratchIndex::copy_of_shared(repo, PRIVATE_INDEX)?;
        index.reset_to(plan.parent.as_deref())?;
        let entries: Vec<(RepoPath, Option<&Entry>)> =
            plan.entries.iter().map(|(path, entry)| (path.into(), entry.as_ref())).collect();
        index.set(entries.iter().map(|(path, entry)| (path, *entry)))?;
        env::crash_point("commit-planned");

        let lock = self.file_lock.share().context("share the lock of", &repo.git_dir)?;
        let late_hooks = is_judged.then(|| copy::late_hooks(repo)).transpose()?;
        let output = index.commit(message, &call.agent.name, lock, late_hooks.as_ref().map(|folder| folder.path()))?;
        env::crash_point("commit-made");
        let head = repo.head()?;
        let said = [output.stdout, output.stderr].concat();
        let outcome = match head {
            _ if !output.status.success() && head != plan.parent => Ok(None),
            Some(head) if output.status.success() => {
                self.conclude(&plan, head).map(|commit| commit.map(|commit| (commit, said)))
            }
            _ => Err(failure(&said.to_str_lossy(), PlannedCommit::load(repo).is_some_and(|plan| plan.is_blocked))),
        };
        fs::remove_file(PlannedCommit::file(repo)).ok();
        outcome
    }

    fn write_plan(&self, draft: &Draft, amends: bool) -> Result<PlannedCommit> {
        let store = |path: &RepoPath, content| store(self.repo, path, content);
        let mut plan = PlannedCommit {
            parent: draft.parent.clone(),
            amends,
            entries: Vec::new(),
            edits: draft.edits.clone(),
            last_edit: draft.last_edit,
            is_blocked: false,
            staged: Vec::new(),
        };
        for file in &draft.files {
            plan.entries.push(((&file.path).into(), store(&file.path, file.after.as_ref())?));
            plan.staged.extend(store(&file.path, file.staged.as_ref())?.map(|entry| ((&file.path).into(), entry)));
        }
        plan.save(self.repo)?;
        Ok(plan)
    }

    fn conclude(&self, plan: &PlannedCommit, head: ObjectId) -> Result<Option<ObjectId>> {
        let repo = self.repo;
        // Where git's hooks are off nothing has checked the parent, and this commit would undo
        // the one that slipped in. It is taken back, unless it is no longer the latest.
        let onto = plan.onto(repo)?;
        if let Some(parent) = repo.parent_of(&head)?.filter(|parent| Some(parent) != onto.as_ref()) {
            let planned: HashMap<RepoPath, &Option<Entry>> =
                plan.entries.iter().map(|(path, entry)| (path.into(), entry)).collect();
            let is_ours = repo
                .between(Some(&parent), &head)?
                .iter()
                .any(|change| planned.get(&change.path) == Some(&&change.after));
            if is_ours || plan.amends && plan.entries.is_empty() {
                // An amend has replaced the commit that slipped in.
                let replaced = if plan.amends { repo.resolve_commit("HEAD@{1}")? } else { None };
                repo.move_head(&head, &replaced.unwrap_or(parent), "tagout commit: start again")?;
                return Ok(None);
            }
        }
        update_shared_index(repo, plan, &head, &self.index_lock)?;
        env::crash_point("commit-indexed");
        Ok(Some(head))
    }
}

pub(super) fn store(repo: &Repo, path: &RepoPath, content: Option<&Content>) -> Result<Option<Entry>> {
    content.map(|content| repo.store_blob(path, &content.bytes, content.version.mode)).transpose()
}

/// A hook that fails says why at its end.
pub(super) fn failure(said: &str, is_refusal: bool) -> Error {
    let said = anstream::adapter::strip_str(said.trim()).to_string();
    let message = format!(
        "git commit failed, and nothing was committed:\n{}",
        &said[said.ceil_char_boundary(said.len().saturating_sub(8000))..]
    );
    Error::new(if is_refusal { Code::Conflict } else { Code::Git }, message, "Fix what it reports, then commit again.")
}

/// Gives the shared index what was committed, and leaves what anyone has staged.
fn update_shared_index(repo: &Repo, plan: &PlannedCommit, commit: &str, lock: &IndexLock) -> Result<()> {
    let changes = repo.between(plan.parent.as_deref(), commit)?;
    let now = repo
        .entries_in_index(&repo.index_file(), &changes.iter().map(|change| change.path.clone()).collect::<Vec<_>>())?;
    let staged: HashMap<RepoPath, &Entry> = plan.staged.iter().map(|(path, entry)| (path.into(), entry)).collect();
    let index = ScratchIndex::copy_of_shared(repo, "tagout-next-index")?;
    index.set(changes.iter().map(|change| {
        let has_staged_work =
            now.get(&change.path) != change.before.as_ref() && now.get(&change.path) != change.after.as_ref();
        match staged.get(&change.path) {
            Some(&merged) if has_staged_work => (&change.path, Some(merged)),
            _ => (&change.path, change.after.as_ref()),
        }
    }))?;
    index.replace_shared(lock)
}
