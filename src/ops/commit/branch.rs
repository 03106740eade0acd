//! Commits to a branch that is not checked out: which branch, what they go on, and pushing it.

use super::{Commit, draft::Draft, lock};
use crate::{
    base::{AgentName, Code, Error, Result, Wording, env, text},
    context::Call,
    credit::branches,
    git::{Clash, CommitMessage, Lease, ObjectId, Refs, Repo},
    ledger::{self, Branch, BranchState, Branches, LedgerTx, TurnId, turns},
    ops::shared_history,
};

/// The branch that the first of these agents to have one last committed to, and the turn in which it did.
pub fn chosen<'b>(
    repo: &Repo,
    branches: &'b Branches,
    lineage: &[&AgentName],
) -> Result<Option<(&'b Branch, Option<TurnId>)>> {
    for agent in lineage.iter().filter(|_| !branches.all.is_empty()) {
        if let Some((name, turn)) = LedgerTx::open(repo, |ledger| ledger.chosen_branch(agent))? {
            return Ok(branches.named(&name).map(|branch| (branch, turn)));
        }
    }
    Ok(None)
}

/// A sub-agent works in its parent's turn.
fn present_turn(call: &Call) -> Result<Option<TurnId>> {
    let top = call.agent.ancestors.last().unwrap_or(&call.agent.name);
    Ok(ledger::read(call.project.repo()?, |tx| turns::latest_of(tx, top))?.and_then(|turns| Some(turns.first()?.id)))
}

/// From here on the caller's commits go to this branch, or else to the checkout's own.
pub fn choose(call: &Call, name: Option<&str>) -> Result<()> {
    let turn = present_turn(call)?;
    LedgerTx::open(call.project.repo()?, |ledger| ledger.choose_branch(&call.agent.name, name, turn))
}

impl Commit {
    /// Nothing for the checkout's own. The second is what to say if the caller's branch has ended.
    pub(super) fn branch_name(
        &self,
        call: &Call,
        repo: &Repo,
        branches: &Branches,
    ) -> Result<(Option<String>, Option<String>)> {
        match &self.branch {
            Some(name) if repo.current_branch()?.as_ref() == Some(name) => return Ok((None, None)),
            Some(_) if !repo.prefix.is_root() => {
                return Err(Error::invalid("a submodule's commit goes to its own HEAD", "Switch its branch with git."));
            }
            Some(name) => return repo.check_branch_name(name).map(|()| (Some(name.clone()), None)),
            None if self.onto.is_some() => {
                return Err(Error::invalid("--onto is for a new branch", "Add --branch NAME."));
            }
            None => {}
        }
        let current = || repo.current_branch().unwrap_or_default();
        let own = chosen(repo, branches, &call.agent.lineage())?;
        let Some((own, turn)) = own.filter(|(own, _)| Some(&own.name) != current().as_ref()) else {
            return Ok((None, None));
        };
        let name = text::shell_word(&own.name);
        if !own.is_open() {
            let fate = if own.state == BranchState::Deleted { "deleted" } else { "merged" };
            // A push would go to the main branch, past any review. And that branch may still lack the earlier lines.
            if self.push || own.state == BranchState::Merged {
                let first = if own.state == BranchState::Merged { "Run `tagout pull`. " } else { "" };
                let here = text::shell_word(&current().unwrap_or_default());
                let hint = Wording::new(|to| {
                    format!("{first}Name a new branch with `{} NAME`, or name {here}.", to.flag("branch"))
                });
                return Err(Error::new(
                    Code::Conflict,
                    format!("nothing was committed: your branch {name} has been {fate}"),
                    hint,
                ));
            }
            return Ok((
                None,
                Some(format!("{name} has been {fate}, so your commits go to the checkout's branch again.")),
            ));
        }
        let now = present_turn(call)?;
        let adds_a_commit = !self.dry_run && !self.message.trim().is_empty();
        if now != turn && adds_a_commit && call.is_first_time(&format!("commit to {name} in {now:?}"))? {
            let here = text::shell_word(&current().unwrap_or_default());
            let hint = Wording::new(|to| {
                let flag = to.flag("branch");
                format!("If this is more of that work, add `{flag} {name}`. Otherwise name a new branch, or {here}.")
            });
            let message = format!("nothing was committed: your commits go to {name}, and this is a new turn");
            return Err(Error::new(Code::Conflict, message, hint));
        }
        Ok((Some(own.name.clone()), None))
    }

    /// Ahead of a push, so that the commit goes on top of what a reviewer has pushed.
    pub(super) fn fetch(&self, call: &Call, repo: &Repo) -> Result<()> {
        let known = branches::now(repo)?;
        let own = chosen(repo, &known, &call.agent.lineage())?.map(|(own, _)| &own.name);
        match self
            .branch
            .as_ref()
            .or(own)
            .filter(|name| repo.current_branch().is_ok_and(|it| it.as_ref() != Some(name)))
        {
            Some(name) => {
                repo.check_branch_name(name).and_then(|()| repo.fetch(&repo.refs(&[name])?, &[name], self.may_ask))
            }
            None => Ok(()),
        }
    }

    /// Returns the remote, and what else to say.
    pub(super) fn push(&self, call: &Call, repo: &Repo, branch: Option<&str>) -> Result<(String, Option<String>)> {
        let refs = repo.refs(branch.as_slice())?;
        let Some((name, tip)) = branch.or(refs.current.as_deref()).and_then(|name| Some((name, refs.tip(name)?)))
        else {
            return Err(Error::new(Code::NotFound, "there is no branch with a commit to push", "Commit to one first."));
        };
        let known = branch.map(|_| branches::now(repo)).transpose()?.and_then(|all| all.named(name).cloned());
        let seen = known.as_ref().and_then(|known| known.seen.as_deref());
        let lease = self.force_with_lease.then(|| seen.map_or(Lease::Reflog, Lease::Commit));
        let (remote, note) = (refs.remote_of(name), shared_history::about_push(call, repo, tip)?);
        repo.push(remote, name, lease, self.may_ask).map_err(|error| {
            let hint = match (error.message.contains("[rejected]"), branch) {
                (true, None) => "Run `tagout pull`, and then `tagout commit --push`.",
                (true, Some(_)) => "Run `tagout commit --push` again. After an amend, or for a branch that you have started anew, add `--force-with-lease`.",
                (false, _) => "Once that is mended, run `tagout commit --push`.",
            };
            Error::new(Code::Git, error.message, hint)
        })?;
        if let Some(known) = known {
            let pushed = Branch { seen: Some(tip.clone()), state: BranchState::Pushed, judged: String::new(), ..known };
            LedgerTx::open(repo, |ledger| ledger.save_branch(&pushed))?;
        }
        Ok((remote.to_owned(), note))
    }
}

/// A branch that is about to get a commit.
pub struct Destination {
    /// With what the commit goes on as its tip.
    pub branch: Branch,
    /// What git has for it now.
    pub present: Option<ObjectId>,
    pub warning: Option<String>,
    is_new: bool,
}

impl Destination {
    pub fn find(repo: &Repo, branches: &Branches, name: &str, onto: Option<&str>) -> Result<Self> {
        let (refs, known, word) = (repo.refs(&[name])?, branches.named(name), text::shell_word(name));
        let present = refs.tip(name).cloned();
        let refusal = |why: String, hint: &str| {
            Err(Error::new(Code::Conflict, format!("nothing was committed: {word} {why}"), hint))
        };
        for other in repo.worktrees()? {
            if other.current_branch()?.or(other.branch_being_rebased()).as_deref() == Some(name) {
                return refusal(format!("is checked out in {}", other.root.display()), "Name another branch.");
            }
        }
        if refs.is_remotes(name) {
            return refusal("is a remote's branch".into(), "Leave the remote's name out.");
        }
        if known
            .is_some_and(|it| it.state == BranchState::Merged || it.state == BranchState::Pulled && present.is_some())
        {
            return refusal("has been merged".into(), "Name a new branch.");
        }
        let mut warning = None;
        let mut seen = known.and_then(|known| known.seen.clone());
        // What is left on the remote of an earlier branch of this name is not taken up again.
        let remote = refs.remote_tip(name).filter(|_| present.is_some() || known.is_none());
        let tip = match (&present, remote) {
            (None, None) => start_of_new(repo, &refs, onto)?,
            _ if onto.is_some() => return refusal("exists already".into(), "Leave out --onto, or name a new branch."),
            (Some(own), Some(theirs)) if seen.as_ref() != Some(theirs) && !repo.is_ancestor(theirs, own)? => {
                let has_seen = |tip: &str| seen.as_ref().map_or(Ok(true), |seen| repo.is_ancestor(seen, tip));
                if !has_seen(theirs)? {
                    warning = Some(format!(
                        "Someone has rewritten {word} on its remote. Check that it still has your earlier work."
                    ));
                }
                // After an amend it is the reviewer's commits that go on top.
                let (moved, onto) = if has_seen(own)? || warning.is_some() { (own, theirs) } else { (theirs, own) };
                match repo.replay(moved, onto, seen.as_deref().as_slice())? {
                    Ok(replayed) => replayed.tip,
                    Err(Clash(_, paths)) => {
                        let why =
                            format!("has commits that conflict with what was pushed to it, in {}", text::list(paths));
                        return refusal(
                            why,
                            &format!(
                                "Resolve that apart: `git worktree add DIR {word}`, and `git pull --rebase` there."
                            ),
                        );
                    }
                }
            }
            (Some(tip), _) | (None, Some(tip)) => tip.clone(),
        };
        seen = remote.cloned().or(seen);
        let going_on = known.filter(|known| known.is_open());
        let branch = Branch {
            worktree: repo.worktree_id()?,
            name: name.to_owned(),
            state: BranchState::Local,
            home: refs.current.clone(),
            start: going_on.map_or(tip.clone(), |known| known.start.clone()),
            tip,
            seen,
            merged_in: None,
            judged: String::new(),
        };
        Ok(Self { branch, present, warning, is_new: going_on.is_none() })
    }

    /// Nothing if the branch has moved meanwhile.
    pub fn commit(&self, call: &Call, draft: &Draft, message: &CommitMessage) -> Result<Option<ObjectId>> {
        let (repo, mut entries) = (call.project.repo()?, Vec::new());
        for file in &draft.files {
            entries.push((file.path.clone(), lock::store(repo, &file.path, file.after.as_ref())?));
        }
        let commit = repo.commit_apart(&self.branch.tip, &entries, message)?;
        Ok(self.move_to(call, &commit, draft)?.then_some(commit))
    }

    /// Returns false if the branch has moved meanwhile.
    pub fn move_to(&self, call: &Call, tip: &str, draft: &Draft) -> Result<bool> {
        let (repo, name) = (call.project.repo()?, &self.branch.name);
        // It is noted first, so that after a kill the next call can tell whether the branch has these edits.
        let note = |ledger: &LedgerTx| {
            ledger.save_branch(&Branch { tip: tip.to_owned(), ..self.branch.clone() })?;
            ledger.note_on_branch(name, &draft.edits)
        };
        LedgerTx::open(repo, |ledger| {
            if self.is_new { ledger.drop_branch(name) } else { Ok(()) }.and_then(|()| note(ledger))
        })?;
        env::crash_point("branch-noted");
        if let Err(error) = repo.move_branch(name, self.present.as_deref().unwrap_or_default(), tip) {
            return if repo.branch_tip(name)? == self.present { Err(error) } else { Ok(false) };
        }
        env::crash_point("branch-moved");
        LedgerTx::open(repo, |ledger| note(ledger).and_then(|()| ledger.settle_noted(name, true)))?;
        choose(call, Some(name)).map(|()| true)
    }
}

/// Where `HEAD` left its upstream, so that the branch carries nobody's unpushed commits.
fn start_of_new(repo: &Repo, refs: &Refs, onto: Option<&str>) -> Result<ObjectId> {
    let revision = onto.unwrap_or("HEAD");
    let Some(start) = repo.resolve_commit(revision)? else {
        let message = format!("{} names no commit for the branch to start on", text::quote(revision));
        return Err(Error::new(Code::NotFound, message, "Give --onto a commit or a branch, or make a first commit."));
    };
    match refs
        .upstream
        .as_ref()
        .and_then(|upstream| upstream.tip.as_ref())
        .filter(|tip| onto.is_none() && **tip != start)
    {
        Some(upstream) => Ok(repo.merge_base(&start, upstream)?.unwrap_or(start)),
        None => Ok(start),
    }
}
