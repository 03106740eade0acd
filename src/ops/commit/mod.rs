//! `tagout commit`: exactly the caller's uncommitted lines, through real `git commit`.
//!
//! A private index is not enough. `lock` keeps other commits and the shared index in step,
//! and `verify` runs inside git's last hook.

mod amend;
mod check;
mod definitions;
mod hooks;
mod lock;
mod refusals;
mod release;
mod select;
mod uncertain;
mod verify;
mod waiting;

use std::{collections::BTreeSet, ffi::OsString, fmt, path::Path, time::Duration};

use bstr::ByteSlice;
pub use lock::{CommitLock, finish_interrupted};
pub use release::release_committed;
use schemars::JsonSchema;
pub use select::{chosen_turns, draft_to_run, known_agents};
use serde::{Deserialize, Serialize};
pub use verify::verify;
pub use waiting::Waiting;

use self::select::Draft;
pub use self::waiting::is_git_running;
use super::patch::FileChange;
use crate::{
    base::{AgentName, Code, Error, Reader, RepoPath, Result, Time, limits, text},
    context::{
        Call, Operation, Reply, Wait,
        argument::{Optional, Words},
        patterns,
    },
    coord::{Activity, Notice, Topic, activity, tasks::TaskId},
    credit::{calls, commit_hooks, makers, scan, turns},
    git::{CommitFacts, CommitMessage, Repo},
    ledger::{LedgerTx, disk},
    ops::revert::turn_choice::TurnChoice,
    pattern::Pattern,
    process::check::Check,
};

/// How often to start again because another commit landed first.
const ATTEMPTS: usize = 5;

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
    /// Only the command line gives one. Without it the `commit_check` setting counts.
    #[serde(skip)]
    pub check: Option<String>,
    #[serde(skip)]
    pub waiting: Waiting,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Committed {
    pub committed: bool,
    pub commit: Option<String>,
    /// It has taken the place of the caller's previous commit.
    pub amended: bool,
    /// Whose lines it has. `human` stands for hand edits.
    pub authors: Vec<AgentName>,
    pub files: Vec<FileChange>,
    /// Files with edits that may be the caller's, which were left.
    pub uncertain: Vec<RepoPath>,
    /// Those with lines that were asked for, and that need a commit of their own.
    pub submodules: Vec<RepoPath>,
    pub warnings: Vec<String>,
    /// Something is in the way for now. No caller is shown such a reply.
    #[serde(skip)]
    is_waiting: bool,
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
        if self.message.trim().is_empty() && !self.dry_run && !self.amend {
            return Err(Error::invalid("the commit message is empty", "Say what the change does."));
        }
        if self.include_uncertain && self.leave_uncertain {
            return Err(Error::invalid(
                "uncertain lines cannot be both included and left",
                "Choose one. To split them, run `tagout record PATH` for those that are yours, and leave the rest.",
            ));
        }
        let scope = patterns::resolve_all(call, &self.paths)?;
        let repo = &target(call, &scope)?;
        // The lock comes first, because this function runs again and again while it waits.
        let mut commit_lock = None;
        if !self.dry_run {
            commit_lock = self.waiting.try_lock(repo)?;
            if commit_lock.is_none() {
                return Ok(Committed { is_waiting: true, ..Committed::default() });
            }
        }
        calls::note_running(call)?;
        turns::end_lost_tasks(&call.project)?;
        let wanted = select::wanted(call, self, scope.clone())?;
        let uncommitted = |draft: &Draft| {
            let mut reply = Committed::of(call, draft, None, true);
            if draft.files.is_empty() {
                reply.warnings.extend(patterns::missing(call.project.repo().unwrap_or(repo), &scope));
            }
            reply
        };
        let Some(mut commit_lock) = commit_lock else {
            if self.amend {
                amend::own_latest(call, repo, repo.head()?.as_deref())?;
            }
            let draft = select::draft(call, repo, &wanted, repo.head()?)?;
            let mut reply = uncommitted(&draft);
            if !self.include_uncertain && !self.leave_uncertain && !draft.own_uncertain.is_empty() {
                let [include, leave] = ["include-uncertain", "leave-uncertain"].map(|name| call.reader().flag(name));
                reply.warnings.push(format!("The commit itself needs {include} or {leave}."));
            }
            reply.warnings.extend(definitions::missing(call, &draft)?.into_iter().map(|missing| missing.what + "."));
            return Ok(reply);
        };
        let check = self.check.as_ref().or(call.project.settings.commit_check.as_ref());
        let check = check.filter(|check| !check.trim().is_empty()).map(|check| Check::in_shell(check));
        for attempt in 0..ATTEMPTS {
            if let Some(operation) = repo.in_progress()? {
                let hint = format!(
                    "Finish it with git, or abort it. A commit of only your lines would conclude the {operation} without the rest."
                );
                return Err(Error::new(Code::Conflict, format!("a git {operation} is in progress"), hint));
            }
            let head = repo.head()?;
            let amended = self.amend.then(|| amend::own_latest(call, repo, head.as_deref())).transpose()?;
            let mut draft = select::draft(call, repo, &wanted, head)?;
            if self.amend && repo.commits(&["HEAD", "--not", "--remotes"])?.is_empty() {
                draft
                    .warnings
                    .push("The commit that this amends has been pushed, so the next push has to be forced.".into());
            }
            if !self.include_uncertain && !self.leave_uncertain {
                uncertain::refuse_any(call, &draft)?;
            }
            if draft.files.is_empty() && (!self.amend || self.message.trim().is_empty()) {
                uncertain::settle(call, &draft, self.include_uncertain)?;
                return Ok(uncommitted(&draft));
            }
            if attempt == 0 {
                refusals::if_undefined(call, &definitions::missing(call, &draft)?)?;
            }
            let trailers = trailers(call, &draft, amended.as_ref(), self.message.trim().is_empty());
            let mut message = CommitMessage { text: &self.message, trailers, amends: self.amend };
            let (mut judged, mut failure) = (None, None);
            let runs_hooks_apart = hooks::run_apart(call, repo, &draft)?;
            if runs_hooks_apart || check.is_some() {
                (commit_lock, (judged, failure)) = commit_lock.without_index(|| {
                    let judged = runs_hooks_apart.then(|| hooks::judge(call, &mut draft, &message)).transpose()?;
                    Ok((judged, check.as_ref().map(|check| check::run(call, &draft, check)).transpose()?.flatten()))
                })?;
            }
            if let Some((failure, check)) = failure.zip(check.as_ref()) {
                drop(commit_lock);
                return Err(failure.explain(call, &draft, check)?);
            }
            if repo.head()? != draft.parent {
                continue;
            }
            if let Some(judged) = &judged {
                message = CommitMessage { text: &judged.message, trailers: Vec::new(), ..message };
            }
            let started = Time::of_stamp(disk::stamp_now());
            let outcome = commit_lock.commit(call, &draft, &message, judged.is_some());
            // A hook that fixes a line and then stops the commit has still fixed it.
            if outcome.is_err() {
                repo.check_git_version()?;
                calls::end_git_hooks(&call.project, started)?;
            }
            if let Some((commit, said)) = outcome? {
                drop(commit_lock);
                let mut reply =
                    Committed { amended: self.amend, ..Committed::of(call, &draft, Some(commit.clone()), false) };
                let said = [judged.map(|judged| judged.said).unwrap_or_default(), said].concat();
                let said = anstream::adapter::strip_str(&said.to_str_lossy()).to_string();
                if !said.trim().is_empty() {
                    reply.warnings.push(format!("Git's hooks said: {}", text::shorten(said.trim(), 2000)));
                }
                // The commit is made, and nothing after it may make it look as if it failed.
                reply
                    .warnings
                    .extend(uncertain::settle(call, &draft, self.include_uncertain).err().map(|error| error.message));
                reply.warnings.extend(announce(call, &draft, &commit, self.amend).err().map(|error| error.message));
                return Ok(reply);
            }
        }
        Err(Error::new(Code::Changed, "other commits kept landing first, so nothing was committed", "Try again."))
    }

    fn wait(&self, call: &Call, reply: &Committed) -> Result<Option<Wait>> {
        if !reply.is_waiting {
            return Ok(None);
        }
        // `Waiting` ends the wait with an error when it has lasted too long.
        Ok(Some(Wait { store: call.project.store()?, topic: None, timeout: Duration::MAX, recheck: waiting::RECHECK }))
    }
}

/// They name the agents and the tasks whose lines the commit has.
fn trailers(call: &Call, draft: &Draft, amended: Option<&CommitFacts>, keeps_message: bool) -> Vec<String> {
    let mut own = BTreeSet::new();
    if call.project.settings.commit_trailer {
        own.extend(draft.authors.iter().filter(|author| !author.is_human()).map(|agent| format!("Agent: {agent}")));
        own.extend(
            draft
                .turns
                .values()
                .filter(|turn| !turn.is_failed || draft.turns.len() == 1)
                .filter_map(|turn| turn.claim)
                .map(|claim| format!("Task: {}", TaskId(claim.task))),
        );
    }
    let mut earlier = BTreeSet::new();
    if let Some(commit) = amended {
        earlier.extend(commit.agents.iter().map(|agent| format!("Agent: {agent}")));
        earlier.extend(commit.tasks.iter().map(|task| format!("Task: {task}")));
    }
    // A message that is kept has the earlier trailers already.
    Vec::from_iter(if keeps_message { &own - &earlier } else { &own | &earlier })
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

fn announce(call: &Call, draft: &Draft, commit: &str, is_amended: bool) -> Result<()> {
    let me = &call.agent.name;
    makers::note_commit(call, commit)?;
    LedgerTx::open(call.project.repo()?, |ledger| {
        if let (true, Some(old)) = (is_amended, &draft.parent) {
            ledger.note_amended(old, commit)?;
        }
        for &turn in draft.turns.keys() {
            ledger.note_turn_commit(turn, commit)?;
        }
        Ok(())
    })?;
    let short = &commit[..commit.len().min(10)];
    let paths: Vec<RepoPath> = draft.files.iter().map(|file| file.path.clone()).collect();
    call.project.store()?.write(|tx| {
        let others: BTreeSet<&AgentName> =
            draft.authors.iter().filter(|author| *author != me && !draft.family.contains(*author)).collect();
        for other in others {
            Notice::new(
                other,
                Topic::Lines,
                format!("{me} committed lines of yours along with its own, in {short}: {}.", text::list(&paths)),
            )
            .send_to_author(tx)?;
        }
        for (other, lines) in draft.along.iter().filter(|(other, _)| *other != me) {
            let text = format!(
                "{me} needed your {}, which went into its commit {short}. The rest is still yours to commit.",
                text::list(lines)
            );
            Notice::new(other, Topic::HeadsUp, text).send_to_author(tx)?;
        }
        activity::log(tx, me, Activity::Commit, &format!("committed {} in {short}", text::list(&paths)))
    })?;
    release_committed(call, || Ok(paths.clone()))
}

impl Committed {
    fn of(call: &Call, draft: &Draft, commit: Option<String>, with_diffs: bool) -> Self {
        let files = draft
            .files
            .iter()
            .map(|file| FileChange::of(&file.path, &file.path, file.before.as_ref(), file.after.as_ref(), with_diffs));
        let left_behind = draft.left_behind.iter().map(|(task, paths)| {
            format!(
                "The lines that {task} left unfinished in {} are left out. `{} {task}` commits them.",
                text::list(paths),
                call.reader().flag("turn")
            )
        });
        let along = draft
            .along
            .iter()
            .map(|(author, lines)| format!("Your lines need {author}'s {}, so that goes along.", text::list(lines)));
        Self {
            committed: commit.is_some(),
            commit,
            authors: draft.authors.iter().cloned().collect(),
            files: files.collect(),
            uncertain: draft.uncertain.iter().cloned().collect(),
            submodules: draft.submodules.iter().cloned().collect(),
            warnings: draft.warnings.iter().cloned().chain(left_behind).chain(along).collect(),
            ..Self::default()
        }
    }
}

impl Reply for Committed {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = format!("the lines of {} in {}", text::list(&self.authors), text::count(self.files.len(), "file"));
        match &self.commit {
            Some(commit) if self.amended && self.files.is_empty() => {
                writeln!(f, "Reworded your commit, which is now {}.", &commit[..10])?
            }
            Some(commit) if self.amended => {
                writeln!(f, "Added {what} to your commit, which is now {}:", &commit[..10])?
            }
            Some(commit) => writeln!(f, "Committed {what} as {}:", &commit[..commit.len().min(10)])?,
            None if self.files.is_empty() && !self.submodules.is_empty() => writeln!(f, "Nothing was committed here.")?,
            None if self.files.is_empty() => writeln!(
                f,
                "Nothing to commit: no uncommitted lines there are credited to you. `tagout status` shows whose they are."
            )?,
            None => writeln!(f, "Would commit {what}:")?,
        }
        FileChange::write_all(f, &self.files)?;
        if !self.uncertain.is_empty() {
            writeln!(f, "Uncertain lines in {} are left out.", text::list(&self.uncertain))?;
        }
        for submodule in &self.submodules {
            let word = text::path_word(submodule);
            writeln!(
                f,
                "The submodule {submodule} needs a commit of its own: `tagout commit {word} -m TEXT` from the root{}. Then record that commit in the repository around it, with `git add` and `git commit`.",
                Reader::of(f).tool("paths")
            )?;
        }
        for warning in &self.warnings {
            writeln!(f, "{warning}")?;
        }
        Ok(())
    }
}
