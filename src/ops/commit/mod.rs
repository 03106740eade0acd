//! `tagout commit`: exactly the caller's uncommitted lines, through real `git commit`.
//!
//! `select` and `drafter` compose the files, and `maker` takes them through the hooks and the check. For a branch that
//! is not checked out, `branch` makes the commit. Otherwise a private index is not enough. `lock` keeps other commits and the shared index in step,
//! and `verify` runs inside git's last hook.

mod amend;
mod announce;
mod branch;
mod check;
mod definitions;
mod draft;
mod drafter;
mod hooks;
mod lock;
mod maker;
mod refusals;
mod release;
mod reply;
mod select;
mod uncertain;
mod verify;
mod waiting;

use std::{ffi::OsString, path::Path, time::Duration};

pub use lock::{CommitLock, finish_interrupted};
pub use release::release_committed;
use schemars::JsonSchema;
pub use select::{chosen_turns, draft_to_run, known_agents};
use serde::Deserialize;
pub use verify::verify;
pub use waiting::Waiting;

pub use self::waiting::is_git_running;
use self::{maker::Maker, reply::Committed};
use crate::{
    base::{Error, Result, limits},
    context::{
        Call, Operation, Wait,
        argument::{Optional, Words},
        patterns,
    },
    credit::{branches, calls, commit_hooks, scan, turns},
    git::Repo,
    ledger::Branches,
    ops::revert::turn_choice::TurnChoice,
    pattern::Pattern,
};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Commit {
    /// Commit message
    pub message: String,
    /// Only these
    #[serde(with = "Words")]
    pub paths: Vec<OsString>,
    /// Agents whose lines to add
    pub with: Vec<String>,
    /// Only show it
    pub dry_run: bool,
    /// Uncertain lines are yours
    pub include_uncertain: bool,
    /// They are not yours
    pub leave_uncertain: bool,
    /// Add to your last commit
    pub amend: bool,
    /// Only turn-7, task-3 or last
    #[serde(with = "Optional")]
    pub turn: Option<TurnChoice>,
    /// Branch to use
    #[serde(with = "Optional")]
    pub branch: Option<String>,
    #[serde(skip)]
    pub onto: Option<String>,
    #[serde(skip)]
    pub push: bool,
    #[serde(skip)]
    pub force_with_lease: bool,
    /// Git may ask for a password.
    #[serde(skip)]
    pub may_ask: bool,
    #[serde(skip)]
    pub fetched: Option<Result<()>>,
    /// Only the command line gives one. Without it the `commit_check` setting counts.
    #[serde(skip)]
    pub check: Option<String>,
    #[serde(skip)]
    pub waiting: Waiting,
}

/// Whether git is committing from the private index of a `tagout commit`.
pub fn is_ours(index: &Path) -> bool {
    index.file_name().is_some_and(|name| name == lock::PRIVATE_INDEX)
}

/// Ahead of the user's own pre-commit hook: saves every dirty file, and makes other agents' edits wait.
pub fn before_users_hooks(call: &Call, index: &Path) -> Result<()> {
    let (repo, committing) = (call.project.repo()?, &call.innermost_repo()?);
    let git = commit_hooks::committing_git();
    let last_edit = scan::scan(&call.project, &[Pattern::everything()], |ledger| {
        if let Some(git) = &git {
            calls::begin_git_hooks(ledger, call, git)?;
        }
        ledger.last_edit()
    })?;
    // All that this scan found was there before the hooks ran, and so is not their work.
    if is_ours(index)
        && let Some(mut plan) = lock::PlannedCommit::load(committing)
    {
        plan.last_edit = last_edit;
        plan.save(committing)?;
    }
    git.map_or(Ok(()), |git| commit_hooks::begin(repo, &git, index))
}

impl Operation for Commit {
    type Reply = Committed;
    const IS_SLOW: bool = true;

    fn run(&mut self, call: &mut Call) -> Result<Committed> {
        limits::check_text("commit message", &self.message, limits::MESSAGE)?;
        if self.message.trim().is_empty() && !self.dry_run && !self.amend && !self.push {
            return Err(Error::invalid("the commit message is empty", "Say what the change does."));
        }
        if self.include_uncertain && self.leave_uncertain {
            return Err(Error::invalid(
                "uncertain lines cannot be both included and left",
                "Choose one. To split them, run `tagout record PATH` for those that are yours, and leave the rest.",
            ));
        }
        let scope = patterns::resolve_all(call, &self.paths)?;
        let (repo, pushes) = (&target(call, &scope)?, self.push && !self.dry_run);
        // This function runs again and again while it waits for the lock. A remote that fails stops only the push.
        if pushes && self.fetched.is_none() {
            self.fetched = Some(if repo.prefix.is_root() { self.fetch(call, repo) } else { Ok(()) });
        }
        let mut commit_lock = None;
        if !self.dry_run {
            commit_lock = self.waiting.try_lock(repo)?;
            if commit_lock.is_none() {
                return Ok(Committed { is_waiting: true, ..Committed::default() });
            }
        }
        calls::note_running(call)?;
        turns::end_lost_tasks(&call.project)?;
        let branches = if repo.prefix.is_root() { branches::now(repo)? } else { Branches::default() };
        let (branch, ending) = self.branch_name(call, repo, &branches)?;
        let wanted = select::wanted(call, self, scope.clone())?;
        let maker = Maker { request: self, call, repo, wanted, branches: &branches, branch: branch.as_deref() };
        let mut reply = match commit_lock {
            Some(lock) => maker.commit(lock)?,
            None => maker.rehearse()?,
        };
        if branch.is_none() && !self.dry_run && !branches.all.is_empty() {
            branch::choose(call, None)?;
        }
        if reply.files.is_empty() && !reply.committed {
            reply.warnings.extend(patterns::missing(call.project.repo()?, &scope));
            if call.agent.is_human() && !self.message.is_empty() {
                reply.warnings.push("To commit an agent's lines, run `tagout --agent NAME commit`.".into());
            }
        }
        reply.warnings.extend(ending);
        if pushes {
            match self.fetched.take().unwrap_or(Ok(())).and_then(|()| self.push(call, repo, branch.as_deref())) {
                Ok((remote, note)) => {
                    reply.warnings.extend(crate::ops::share::if_wanted(call, &remote, self.may_ask));
                    reply.pushed_to = Some(remote);
                    reply.warnings.extend(note);
                }
                Err(error) => reply.push_error = Some(format!("{}\n{}", error.message, error.hint.to(call.reader()))),
            }
        }
        Ok(Committed { branch, ..reply })
    }

    fn wait(&self, call: &Call, reply: &Committed) -> Result<Option<Wait>> {
        if !reply.is_waiting {
            return Ok(None);
        }
        // `Waiting` ends the wait with an error when it has lasted too long.
        Ok(Some(Wait { store: call.project.store()?, topic: None, timeout: Duration::MAX, recheck: waiting::RECHECK }))
    }
}

/// The submodule that has all of the named paths, or that the caller is in. Otherwise the repository.
fn target(call: &Call, scope: &[Pattern]) -> Result<Repo> {
    let repo = call.project.repo()?;
    let holders = scope.iter().map(|pattern| repo.holder_of(&pattern.folder())).collect::<Result<Vec<Repo>>>()?;
    match holders.split_first() {
        Some((first, rest)) if rest.iter().all(|other| other.prefix == first.prefix) => Ok(first.clone()),
        Some(_) => Ok(repo.clone()),
        None => call.innermost_repo(),
    }
}
