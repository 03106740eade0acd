//! Agents in one checkout share a branch, and all worktrees share the stash. These are the objections to
//! what one of them would do to another's commits and stash entries.

use crate::{
    base::{AgentName, Result, Wording, text},
    context::Call,
    coord::{Objection, Topic, notices},
    credit::{makers, work::Carers},
    git::{CommitFacts, Repo},
};

const SHOWN: usize = 5;

/// Whether the first of `lineage` is the caller, one of its sub-agents or one that it works for.
pub fn is_callers(call: &Call, lineage: &[AgentName]) -> bool {
    lineage.contains(&call.agent.name) || lineage.first().is_some_and(|maker| call.agent.acts_for(maker))
}

/// Those that another live agent answers for.
fn of_others(call: &Call, commits: Vec<CommitFacts>) -> Result<Vec<(CommitFacts, AgentName)>> {
    let makers = makers::of(&call.project, &commits)?;
    let mut carers = Carers::new(&call.project);
    let mut found = Vec::new();
    for (commit, lineage) in commits.into_iter().zip(makers).filter(|(_, lineage)| !is_callers(call, lineage)) {
        let carer = carers.of(&lineage, &[])?.filter(|carer| !call.agent.acts_for(carer));
        found.extend(carer.map(|carer| (commit, carer)));
    }
    Ok(found)
}

fn listed(commits: &[(CommitFacts, AgentName)]) -> String {
    text::rows(SHOWN, commits.iter().map(|(commit, maker)| format!("{} by {maker}", commit.shown())))
}

pub fn against_amend(call: &Call, repo: &Repo) -> Result<Option<Objection>> {
    let others = of_others(call, repo.commits(&["--no-walk", "HEAD"])?)?;
    let Some((commit, maker)) = others.first() else { return Ok(None) };
    let reason = format!("The latest commit is not yours: it is {} by {maker}, who is still at work", commit.shown());
    let again = "If you do mean to amend that one, run the command again.";
    let advice = Wording::new(|to| format!("Make a new commit instead: {}. {again}", to.commit_command()));
    Ok(Some(Objection::new(reason, advice).once(format!("amend {}", commit.id))))
}

pub fn against_reset(call: &Call, repo: &Repo, revision: &str) -> Result<Option<Objection>> {
    let Some(target) = repo.resolve_commit(revision)? else { return Ok(None) };
    let others = of_others(call, repo.commits(&[&format!("{target}..HEAD")])?)?;
    let Some((newest, _)) = others.first() else { return Ok(None) };
    let reason = "It takes commits of agents that are still at work off the branch".to_owned();
    let advice = Wording::new(|to| {
        let revert =
            format!("`tagout revert {}`{}", text::shell_word(call.agent.name.as_str()), to.tool("revert_agent"));
        format!(
            "To undo a commit of your own, use `git revert`, or {revert}. If those are meant to go, run the command again."
        )
    });
    Ok(Some(Objection::new(reason, advice).showing(listed(&others)).once(format!("reset {target} {}", newest.id))))
}

/// Without a name, any branch may be meant.
pub fn against_deleting_branch(call: &Call, repo: &Repo, name: Option<&str>) -> Result<Option<Objection>> {
    let only_there = match name {
        Some(name) => {
            let (branch, others) = (format!("refs/heads/{name}"), format!("--exclude={name}"));
            repo.commits(&[&branch, "--not", &others, "--branches", "--remotes", "--tags"])?
        }
        None => repo.commits(&["--branches", "--not", "HEAD", "--remotes", "--tags"])?,
    };
    let others = of_others(call, only_there)?;
    let Some((newest, _)) = others.first() else { return Ok(None) };
    let branch = name.map_or("may delete a branch".to_owned(), |name| format!("deletes {}", text::one_line(name)));
    let reason = format!("It {branch}, the only place with these commits of agents that are still at work");
    let objection =
        Objection::new(reason, "Leave it until they have landed. If they are meant to go, run the command again.");
    Ok(Some(objection.showing(listed(&others)).once(format!("branch {}", newest.id))))
}

/// `entry` is its place in the list. Nothing stands for all of them.
pub fn against_dropping_stash(call: &Call, repo: &Repo, entry: Option<usize>) -> Result<Option<Objection>> {
    let stashes = repo.commits(&["--walk-reflogs", "refs/stash"])?;
    let makers = makers::of(&call.project, &stashes)?;
    let way = match makers.iter().position(|lineage| is_callers(call, lineage)) {
        Some(own) => format!("Your latest entry is `stash@{{{own}}}`: name that one."),
        None => "You have no entry of your own.".to_owned(),
    };
    let chosen = stashes.into_iter().enumerate().filter(|(place, _)| entry.is_none_or(|entry| entry == *place));
    let others = of_others(call, chosen.map(|(_, stash)| stash).collect())?;
    let Some((newest, _)) = others.first() else { return Ok(None) };
    let reason = "All worktrees share git's stash, and this takes what an agent that is still at work has put there";
    let objection = Objection::new(reason.into(), format!("{way} If you do mean theirs, run the command again."));
    Ok(Some(objection.showing(listed(&others)).once(format!("stash {}", newest.id))))
}

/// What to tell an agent that pushes `revision`.
pub fn about_push(call: &Call, repo: &Repo, revision: &str) -> Result<Option<String>> {
    let Some(tip) = repo.resolve_commit(revision)? else { return Ok(None) };
    let others = of_others(call, repo.commits(&[&tip, "--not", "--remotes"])?)?;
    Ok((!others.is_empty())
        .then(|| format!("This push also publishes commits of agents that are still at work:\n{}", listed(&others))))
}

/// Tells the makers of the commits that the branch had at `before`, and has no longer.
pub fn tell_of_dropped(call: &Call, repo: &Repo, before: &str) -> Result<()> {
    let dropped = of_others(call, repo.commits(&[&format!("HEAD..{before}")])?)?;
    if dropped.is_empty() {
        return Ok(());
    }
    call.project.store()?.write(|tx| {
        for (commit, maker) in &dropped {
            let text = format!(
                "{} amended or reset away your commit {}. Check that its work is still on the branch.",
                call.agent.name,
                commit.shown()
            );
            notices::notify(tx, maker, Topic::Lines, &text)?;
        }
        Ok(())
    })
}
