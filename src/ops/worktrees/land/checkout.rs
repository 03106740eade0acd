//! Bringing the target's checkout up to the commit that has landed, with its uncommitted work kept.

use std::collections::HashMap;

use super::note::{self, Step};
use crate::{
    base::{Code, Error, RepoPath, Result, env, id, text},
    context::Project,
    credit::{calls::CallKey, scan::ScanScope, sharing::turns},
    git::{Blob, Entry, Repo, ScratchIndex, Staged},
    ledger::{
        Content, Detail,
        disk::{self, Stat},
        journal::{self, FileWrite, WritePlan},
    },
    ops::commit::{CommitLock, Waiting},
};

/// Why the work cannot go into the checkout.
pub type Obstacle = String;

/// It keeps commits out, and with them any change of the index.
pub fn lock(repo: &Repo) -> Result<CommitLock<'_>> {
    Waiting::default().until_locked(repo)
}

/// Moves the branch that is checked out, and then the files and the index.
pub fn forward(project: &Project, from: &str, to: &str) -> Result<Result<(), Obstacle>> {
    let repo = project.repo()?;
    let lock = lock(repo)?;
    if repo.head()?.as_deref() != Some(from) {
        return Err(Error::new(Code::Changed, "the target has moved", "Try again."));
    }
    if let Err(obstacle) = plan(project, from, to)? {
        return Ok(Err(obstacle));
    }
    Step::Forwarding { worktree: repo.worktree_id()?, from: from.to_owned(), to: to.to_owned() }.begin(repo)?;
    env::crash_point("land-noted");
    repo.move_head(from, to, "tagout land")?;
    env::crash_point("land-moved");
    let outcome = follow(project, from, to, &lock)?;
    env::crash_point("land-followed");
    note::clear(repo).map(|()| outcome)
}

/// `HEAD` is at `to` already. If the files cannot follow, it goes back. Doing this twice changes nothing more.
pub fn follow(project: &Project, from: &str, to: &str, lock: &CommitLock) -> Result<Result<(), Obstacle>> {
    let repo = project.repo()?;
    let paths: Vec<RepoPath> = repo.between(Some(from), to)?.into_iter().map(|change| change.path).collect();
    let key = CallKey::of_run(&id::random());
    let write = || {
        turns::take(repo, &key, &paths, turns::Holder::Edit)?;
        match plan(project, from, to)? {
            Ok((index, files)) => journal::apply(repo, &files).map(|_| Ok(index)),
            Err(obstacle) => Ok(Err(obstacle)),
        }
    };
    let written: Result<Result<ScratchIndex, Obstacle>> = write();
    turns::give_back(repo, &key, &paths);
    match written {
        Ok(Ok(index)) => {
            env::crash_point("land-written");
            index.replace_shared(lock.index_lock()).map(Ok)
        }
        // Some files are written, and the next call writes the rest.
        Err(error) if journal::is_pending(repo) => Err(error),
        Ok(Err(obstacle)) | Err(Error { message: obstacle, .. }) => {
            repo.move_head(to, from, "tagout land: undone").map(|()| Err(obstacle))
        }
    }
}

/// The next index, and the files to write. It changes neither.
pub fn plan<'p>(project: &'p Project, from: &str, to: &str) -> Result<Result<(ScratchIndex<'p>, WritePlan), Obstacle>> {
    let repo = project.repo()?;
    let index = ScratchIndex::copy_of_shared(repo, "tagout-landing-index")?;
    if let Err(error) = index.carry_over(from, to) {
        return Ok(Err(format!("it changes a file that is staged in {}: {}", repo.root.display(), error.message)));
    }
    let mut changes = repo.between(Some(from), to)?;
    let missing: Vec<RepoPath> =
        changes.iter().map(|change| change.path.clone()).filter(|path| !repo.absolute(path).exists()).collect();
    let outside = repo.left_out(&missing)?;
    changes.retain(|change| (change.before.is_some() || change.after.is_some()) && !outside.contains(&change.path));
    let blobs = |side: fn(&Staged) -> &Option<Entry>| {
        repo.blobs(changes.iter().filter_map(|change| Some((change.path.clone(), side(change).clone()?))))
    };
    let (old, new) = (blobs(|change| &change.before)?, blobs(|change| &change.after)?);
    let content = |blobs: &HashMap<RepoPath, Blob>, path: &RepoPath| blobs.get(path).map(Content::of_blob);
    let version = |content: &Option<Content>| content.as_ref().map(|content| content.version);

    let (mut files, mut clashes) = (Vec::new(), Vec::new());
    for Staged { path, .. } in &changes {
        let (old, new, present) =
            (content(&old, path), content(&new, path), disk::read(repo, path, &Stat::of(repo, path)?)?);
        if version(&present) == version(&old) {
            files.push((path, present, new));
        } else if version(&present) != version(&new) {
            match merged(repo, &old, &present, &new)? {
                Some(merged) => files.push((path, present, Some(merged))),
                None => clashes.push(path),
            }
        }
    }
    if !clashes.is_empty() {
        return Ok(Err(format!(
            "it conflicts with uncommitted work in {}: {}",
            repo.root.display(),
            text::list(clashes)
        )));
    }
    let mut plan = WritePlan {
        kind: journal::LANDING,
        author: None,
        summary: "landing".into(),
        undoes: None,
        files: Vec::new(),
        contents: Vec::new(),
    };
    ScanScope::of_files(files.iter().map(|(path, ..)| (*path).clone())).scan(project, |ledger| {
        for (path, present, next) in files.into_iter().filter(|(_, present, next)| version(present) != version(next)) {
            let head = ledger.head(path)?.map(|head| head.edit);
            // The lines keep their authors from the worktrees in which they were written.
            let states = ledger.left_states(path, i64::MAX, true)?;
            let detail = Detail {
                sources: states.iter().map(|state| state.id).filter(|id| Some(*id) != head).collect(),
                ..Detail::default()
            };
            plan.files.push(FileWrite {
                path: path.clone(),
                edit_before: head,
                before: version(&present),
                after: version(&next),
                parent: head,
                detail,
            });
            plan.contents.extend(present.into_iter().chain(next));
        }
        Ok(())
    })?;
    Ok(Ok((index, plan)))
}

fn merged(
    repo: &Repo,
    old: &Option<Content>,
    present: &Option<Content>,
    new: &Option<Content>,
) -> Result<Option<Content>> {
    let (Some(old), Some(present), Some(new)) = (old, present, new) else { return Ok(None) };
    if ![old, present, new].iter().all(|content| content.version.is_text()) {
        return Ok(None);
    }
    let mode = if new.version.mode == old.version.mode { present.version.mode } else { new.version.mode };
    Ok(repo.merge_texts(&old.bytes, &present.bytes, &new.bytes)?.map(|bytes| Content::new(bytes.into(), mode)))
}
