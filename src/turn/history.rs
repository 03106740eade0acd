//! A command's part in the branch and the stash that agents share.

use super::{HookRun, admit, worktrees::WorktreeSession};
use crate::{
    base::{AgentName, RepoPath, Result, text},
    context::Call,
    coord::{Topic, activity, agents, leases, notices},
    credit::{calls, sharing::Objection},
    git::root_of,
    identity::session,
    ops::shared_history,
    settings::Mode,
    shell::{Effects, HistoryAction},
};

/// Only the steps that start from what is there now can be judged. After `git commit &&`, an amend is of that commit.
pub fn before(hook: &mut HookRun, effects: &Effects) {
    let (mut has_moved_head, mut has_changed_stash) = (false, false);
    for step in effects.history.iter().filter(|step| step.folder.is_dir()) {
        let Some(session) = hook.worktrees.around(&step.folder).and_then(|index| hook.worktrees.enter(index)) else {
            continue;
        };
        if session.call.project.settings.mode == Mode::Off || hook.report.is_denied() {
            continue;
        }
        let Some(repo) = &session.try_store(|call| call.project.repo()?.holder_of_folder(&step.folder)) else {
            continue;
        };
        let objection = session.try_store(|call| match &step.action {
            HistoryAction::Amend if !has_moved_head => shared_history::against_amend(call, repo),
            HistoryAction::Reset { revision, branch }
                if !has_moved_head && (branch.is_none() || *branch == repo.current_branch()?) =>
            {
                shared_history::against_reset(call, repo, revision)
            }
            HistoryAction::DropStash(entry) if !has_changed_stash => {
                shared_history::against_dropping_stash(call, repo, *entry)
            }
            _ => Ok(None),
        });
        if let Some(Objection { text, once }) = objection.flatten()
            && admit::is_first_time(session, &once.unwrap_or_default())
        {
            hook.report.object(&session.call, Some(text));
        }
        match &step.action {
            HistoryAction::Push(revision) => hook
                .report
                .notes
                .extend(session.try_store(|call| shared_history::about_push(call, repo, revision)).flatten()),
            // With nothing to put away it makes no entry, and a pop after it takes someone else's.
            HistoryAction::Stash => {
                has_changed_stash |= !effects.writes.is_empty()
                    || repo.dirty_paths(&[RepoPath::default()]).map(|dirty| !dirty.is_empty()).ok() != Some(false)
            }
            HistoryAction::DropStash(_) => has_changed_stash = true,
            _ => has_moved_head = true,
        }
    }
}

/// Tells the other agents in a worktree that the command has checked out another branch under them.
pub fn tell_of_switch(session: &mut WorktreeSession, id: &str, effects: &Effects) {
    let key = session.call_key(id);
    if effects.history.iter().all(|step| step.action != HistoryAction::Switch)
        || session.call.project.settings.mode == Mode::Off
    {
        return;
    }
    session.try_store(|call| {
        let (repo, me) = (call.project.repo()?, &call.agent.name);
        let now = repo.current_branch()?;
        let Some(before) = calls::branch_at_start(repo, &key)?.filter(|before| *before != now) else { return Ok(()) };
        let [before, now] = [before, now].map(|branch| branch.map_or("a detached HEAD".to_owned(), |name| text::one_line(&name)));
        let others = others_here(call)?;
        call.project.store()?.write(|tx| {
            for other in &others {
                let text = format!("{me} switched this checkout from {before} to {now}. Your commits now go there. Check that you want that.");
                notices::notify(tx, other, Topic::HeadsUp, &text)?;
            }
            if others.is_empty() { Ok(()) } else { activity::log(tx, me, "switched", &format!("switched from {before} to {now}")) }
        })
    });
}

/// The live agents, other than the caller's family, that work in its worktree.
pub fn others_here(call: &Call) -> Result<Vec<AgentName>> {
    let (repo, me, here) = (call.project.repo()?, &call.agent, call.project.worktree()?);
    call.project.store()?.read(|tx| {
        let mut found = Vec::new();
        for agent in agents::live(tx)?
            .into_iter()
            .filter(|it| !it.is_human() && !me.acts_for(&it.name) && !it.acts_for(&me.name))
        {
            let folder = session::of_agent(tx, &agent.name)?.and_then(|session| session.folder);
            let is_here = match folder {
                Some(folder) => root_of(&folder) == Some(&repo.root),
                None => leases::of_agent(tx, &agent.name)?
                    .iter()
                    .any(|lease| lease.is_reservation() && lease.worktree == here),
            };
            if is_here {
                found.push(agent.name);
            }
        }
        Ok(found)
    })
}
