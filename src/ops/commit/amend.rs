//! `commit --amend`, which only ever changes the caller's own commit.

use crate::{
    base::{Code, Error, Result, Wording},
    context::Call,
    credit::makers,
    git::{CommitFacts, Repo},
    ops::shared_history,
};

/// The commit to amend, if it is the caller's.
pub fn own_latest(call: &Call, repo: &Repo, head: Option<&str>) -> Result<CommitFacts> {
    let hint = || Wording::new(|to| format!("Make a new commit: leave out {}, and give a message.", to.flag("amend")));
    let mut commits = match head {
        Some(head) => repo.commits(&["--no-walk", head])?,
        None => Vec::new(),
    };
    let lineage = makers::of(&call.project, &commits)?.pop().unwrap_or_default();
    let commit = commits.pop().ok_or_else(|| Error::new(Code::Conflict, "there is no commit to amend", hint()))?;
    if shared_history::is_callers(call, &lineage) || lineage.is_empty() && call.agent.is_human() {
        return Ok(commit);
    }
    let whose = lineage.first().map_or("is not known to be yours".to_owned(), |maker| format!("is {maker}'s"));
    Err(Error::new(
        Code::Conflict,
        format!("nothing was amended: the latest commit, {}, {whose}", commit.shown()),
        hint(),
    ))
}
