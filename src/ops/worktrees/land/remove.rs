//! `land --remove`: taking a worktree away, unless it has anything that is nowhere else.

use crate::{
    base::{RepoPath, Result, text},
    context::Call,
    credit::ignored::AtStake,
    ops::worktrees::places::{self, Worktree},
};

/// Returns a note on what was kept of it, or else why it has to stay.
pub fn if_unused(
    call: &Call,
    source: &Worktree,
    worktrees: &[Worktree],
    into: &str,
) -> Result<Result<Option<String>, String>> {
    let (repo, main) = (source.repo(), worktrees[0].repo());
    let Some((branch, tip)) = source.place.branch.as_ref().zip(repo.head()?) else {
        return Ok(Err("it has no branch".into()));
    };
    // An agent or a worktree may have come while the check ran.
    for there in places::all(&call.project)? {
        if there.id == source.id && !there.present.is_empty() {
            return Ok(Err(format!("it is in use by {}", text::list(there.present))));
        }
        if there.id != source.id && there.repo().root.starts_with(&repo.root) {
            return Ok(Err(format!("the worktree {} is inside it", there.place)));
        }
    }
    if repo.root == call.project.repo()?.root || repo.root == main.root {
        return Ok(Err("it is the main checkout, or the one that this runs in".into()));
    }
    if !repo.dirty_paths(&[RepoPath::default()])?.is_empty()
        || repo.commits_ahead(&tip, &format!("refs/heads/{into}"))? > 0
    {
        return Ok(Err("it has work that has not landed".into()));
    }
    let at_stake = AtStake::at(repo, &[RepoPath::default()], &call.agent, true)?;
    if !at_stake.too_large.is_empty() {
        return Ok(Err(format!(
            "it has ignored files or repositories that are too large to keep: {}",
            text::list(&at_stake.too_large)
        )));
    }
    let entry = at_stake.keep(repo, &call.agent, &format!("the removal of {}", source.place.name()))?;
    call.project.repo()?.remove_worktree(repo, branch, &tip)?;
    let files = text::list(&at_stake.others);
    let how = entry.map_or("--list` shows".to_owned(), |entry| format!("{entry}` brings back"));
    Ok(Ok((!files.is_empty()).then(|| format!("`tagout restore {how} its ignored files, for a week: {files}."))))
}
