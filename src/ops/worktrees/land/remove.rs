//! `land --remove`: taking a worktree away, unless it has anything that is nowhere else.

use std::fs;

use crate::{
    base::{IoContext, RepoPath, Result, text},
    context::Call,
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
    // Git lists neither an ignored file, such as `.env`, nor a change that it was told to overlook.
    let mut unlisted = [repo.loose_ignored_files()?, repo.skipped_files()?.all()].concat();
    unlisted.retain(|path| {
        repo.absolute(path).is_file() && fs::read(repo.absolute(path)).ok() != fs::read(main.absolute(path)).ok()
    });
    let folder = repo.state_dir().join("removed").join(&source.id);
    for path in &unlisted {
        let copy = folder.join(path.as_path());
        fs::create_dir_all(copy.parent().unwrap_or(&folder))
            .and_then(|()| fs::copy(repo.absolute(path), &copy))
            .context("write", &copy)?;
    }
    call.project.repo()?.remove_worktree(repo, branch, &tip)?;
    Ok(Ok((!unlisted.is_empty())
        .then(|| format!("What git did not list is kept in {}: {}.", folder.display(), text::list(&unlisted)))))
}
