//! A command's part in the branch and the stash that agents share.

use std::{collections::HashSet, path::Path};

use super::{HookRun, worktrees::WorktreeSession};
use crate::{
    base::{RepoPath, Result, StateFile, file::real, text},
    context::Call,
    coord::{Activity, Objection, Topic, activity, notices},
    credit::{calls, uncommitted},
    git::Repo,
    ops::{alone::others_here, shared_history},
    pattern::Pattern,
    settings::Mode,
    shell::{Effects, HistoryAction},
};

/// What the earlier steps of a command will have done by the time that a later one runs.
#[derive(Default)]
struct Progress {
    /// Nothing can be said of where `HEAD` is then.
    has_left_head: bool,
    has_merged: bool,
    commits: usize,
    /// The places in the stash list, as it is now, that are gone by then.
    dropped: Vec<usize>,
    own_stashes: usize,
}

/// Judges each step by the state that it will start from. After `git commit &&`, an amend is of that commit.
pub fn before(hook: &mut HookRun, effects: &Effects) {
    let mut progress = Progress::default();
    for step in effects.history.iter().filter(|step| step.folder.is_dir()) {
        let Some(session) = hook.worktrees.around(&step.folder).and_then(|index| hook.worktrees.enter(index)) else {
            continue;
        };
        if session.call.project.settings.mode == Mode::Off || hook.report.is_denied() {
            continue;
        }
        let objection = session.try_store(|call| {
            let repo = call.project.repo()?.holder_of_folder(&step.folder)?;
            if let HistoryAction::Push(revision) = &step.action {
                hook.report.notes.extend(shared_history::about_push(call, &repo, revision)?);
            }
            if let HistoryAction::ResetSubmodules { paths, only_if_set_to } = &step.action {
                return against_resetting_submodules(call, &repo, &step.folder, paths, *only_if_set_to);
            }
            progress.judge(call, &repo, &step.action, !effects.writes.is_empty())
        });
        hook.report.object(session, objection.flatten());
    }
}

impl Progress {
    fn judge(&mut self, call: &Call, repo: &Repo, action: &HistoryAction, writes: bool) -> Result<Option<Objection>> {
        match action {
            HistoryAction::Commit => self.commits += 1,
            HistoryAction::Amend if !self.has_left_head && self.commits == 0 => {
                return shared_history::against_amend(call, repo);
            }
            HistoryAction::Reset { revision, branch } if branch.is_none() || *branch == repo.current_branch()? => {
                return self.reset(call, repo, revision.as_deref());
            }
            HistoryAction::Switch(Some(name)) => {
                let stays = if name == "-" {
                    false
                } else {
                    repo.resolve_commit(name)?.map_or(repo.root.join(name).exists(), |commit| {
                        repo.head().is_ok_and(|head| head == Some(commit))
                    })
                };
                self.has_left_head |= !stays;
            }
            HistoryAction::NewBranch if repo.prefix.is_root() => return against_new_branch(call),
            HistoryAction::Advance | HistoryAction::Pull => (self.has_left_head, self.has_merged) = (true, true),
            // After a merge in the same command, its commits may well be on another branch.
            HistoryAction::DeleteBranch(name) if !self.has_merged => {
                return shared_history::against_deleting_branch(call, repo, name.as_deref());
            }
            // With nothing to put away it makes no entry, and a pop after it takes someone else's.
            HistoryAction::Stash { takes_untracked } => {
                self.own_stashes += usize::from(writes || has_changes(repo, *takes_untracked)?)
            }
            HistoryAction::DropStash(None) => return shared_history::against_dropping_stash(call, repo, None),
            HistoryAction::DropStash(Some(place)) if *place < self.own_stashes => self.own_stashes -= 1,
            HistoryAction::DropStash(Some(place)) => {
                let now = (0..).filter(|place| !self.dropped.contains(place)).nth(place.min(&1000) - self.own_stashes);
                self.dropped.extend(now);
                return shared_history::against_dropping_stash(call, repo, now);
            }
            _ => {}
        }
        Ok(None)
    }

    fn reset(&mut self, call: &Call, repo: &Repo, revision: Option<&str>) -> Result<Option<Objection>> {
        let Some(mut revision) = revision.filter(|_| !self.has_left_head).map(str::to_owned) else {
            self.has_left_head = true;
            return Ok(None);
        };
        if let Some(steps) = steps_back(&revision) {
            let beyond_own = steps.saturating_sub(self.commits);
            self.commits = self.commits.saturating_sub(steps);
            revision = format!("HEAD~{beyond_own}");
        }
        self.has_left_head =
            repo.resolve_commit(&revision)?.is_some_and(|target| repo.head().is_ok_and(|head| head != Some(target)));
        shared_history::against_reset(call, repo, &revision)
    }
}

fn against_new_branch(call: &Call) -> Result<Option<Objection>> {
    let others = uncommitted::others_with_work(call)?;
    let reason = format!(
        "A new branch moves everyone in this checkout, so the commits of {} would go there too",
        text::list(&others)
    );
    let advice = "Put your lines on a branch with `tagout commit --branch NAME --push -m TEXT`, which leaves the checkout \
        as it is. If everyone is meant to move, run the command again.";
    Ok((!others.is_empty()).then(|| Objection::new(reason, advice).once("new branch".into())))
}

/// What to tell an agent whose command has failed, if that had a pull.
pub fn after_failure(call: &Call, effects: &Effects) -> Result<Option<String>> {
    let has_pull = effects.history.iter().any(|step| step.action == HistoryAction::Pull);
    let is_in_the_way = has_pull && !uncommitted::shares(&call.project, &[Pattern::everything()])?.is_empty();
    Ok(is_in_the_way
        .then(|| "If uncommitted work is in git's way: `tagout pull` merges the upstream into it by line.".into()))
}

/// The branch that the agent last took this checkout away from.
pub fn branch_left(call: &Call) -> Result<StateFile<Option<String>>> {
    let repo = call.project.repo()?;
    Ok(repo.passing_state(&format!("branch that {} left in {}", call.agent.name, repo.root.display())))
}

fn against_resetting_submodules(
    call: &Call,
    repo: &Repo,
    folder: &Path,
    paths: &[String],
    only_if_set_to: bool,
) -> Result<Option<Objection>> {
    let submodules = repo.all_submodules()?;
    if submodules.is_empty() || only_if_set_to && repo.is_switched_on("submodule.recurse", &[])? != Some(true) {
        return Ok(None);
    }
    for submodule in submodules {
        let is_named =
            paths.is_empty() || paths.iter().any(|path| submodule.root.starts_with(real(&folder.join(path), true)));
        if is_named
            && let Some(pinned) = repo.pinned_commit(&submodule)?
            && let Some(objection) = shared_history::against_reset(call, &submodule, &pinned)?
        {
            let reason = format!("In the submodule {}: {}", submodule.prefix, objection.reason);
            return Ok(Some(Objection { reason, ..objection }));
        }
    }
    Ok(None)
}

/// For `HEAD`, `HEAD~3` and `HEAD^^`.
fn steps_back(revision: &str) -> Option<usize> {
    let rest = revision.strip_prefix("HEAD").or(revision.strip_prefix('@'))?;
    if rest.chars().all(|sign| matches!(sign, '^' | '~')) {
        Some(rest.len())
    } else {
        rest.strip_prefix('~')?.parse().ok()
    }
}

/// Tells other agents that the command has checked out another branch under them, or dropped their commits.
pub fn after(session: &mut WorktreeSession, id: &str, effects: &Effects) {
    let key = session.call_key(id);
    let has = |wanted: fn(&HistoryAction) -> bool| effects.history.iter().any(|step| wanted(&step.action));
    let switches = has(|action| matches!(action, HistoryAction::Switch(_)));
    let rewrites = has(|action| matches!(action, HistoryAction::Reset { .. } | HistoryAction::Amend));
    if !switches && !rewrites || session.call.project.settings.mode == Mode::Off {
        return;
    }
    session.try_store(|call| {
        let repo = call.project.repo()?;
        let Some(start) = calls::window_of(repo, &key)? else { return Ok(()) };
        match (start.commit, repo.current_branch()?) {
            (_, now) if switches && now != start.state.branch => tell_of_switch(call, [start.state.branch, now]),
            (Some(commit), _) if rewrites => shared_history::tell_of_dropped(call, repo, &commit),
            _ => Ok(()),
        }
    });
}

fn tell_of_switch(call: &Call, branches: [Option<String>; 2]) -> Result<()> {
    // Having gone back, it has no way that is always open to the other branch.
    let left = branch_left(call)?;
    left.write(&branches[0].clone().filter(|_| left.read().flatten() != branches[1]))?;
    let [before, now] =
        branches.map(|branch| branch.map_or("a detached HEAD".to_owned(), |name| text::one_line(&name)));
    let (me, others) = (&call.agent.name, others_here(call)?);
    call.project.store()?.write(|tx| {
        for other in &others {
            let text = format!("{me} switched this checkout from {before} to {now}. Your commits now go there. Check that you want that.");
            notices::notify(tx, other, Topic::HeadsUp, &text)?;
        }
        if others.is_empty() { Ok(()) } else { activity::log(tx, me, Activity::Switched, &format!("switched from {before} to {now}")) }
    })
}

fn has_changes(repo: &Repo, with_untracked: bool) -> Result<bool> {
    let untracked = if with_untracked { HashSet::new() } else { repo.untracked_paths()? };
    Ok(repo.dirty_paths(&[RepoPath::default()])?.iter().any(|path| !untracked.contains(path)))
}
