//! Restoring ignored files from their copies. They have no history, so a file comes back whole or not at all.

use std::{
    collections::HashSet,
    fs,
    os::unix::{ffi::OsStringExt, fs::MetadataExt},
};

use super::{Restore, Restored};
use crate::{
    base::{Code, Error, FileMode, IoContext, RepoPath, Result},
    context::Call,
    git::Repo,
    ledger::{
        Authors, LedgerTx, UndoId,
        disk::{self, Draft},
        kept,
    },
    ops::patch::FileChange,
};

/// Those that the worktree does not have as they were kept.
pub fn missing(repo: &Repo, entry: UndoId, mut files: Vec<RepoPath>) -> Vec<RepoPath> {
    files.retain(|path| !kept::are_same(&kept::copy_of(repo, entry, path), &repo.absolute(path)));
    files
}

pub fn restore(call: &Call, request: &Restore, entry: UndoId, chosen: Vec<RepoPath>) -> Result<Restored> {
    let repo = call.project.repo()?;
    if chosen.is_empty() {
        return Err(Error::new(
            Code::NotFound,
            format!("the copies of {entry} have been deleted"),
            "They cannot be brought back.",
        ));
    }
    let mut reply = Restored::nothing(entry, request.dry_run);
    let (files, mut present) = (missing(repo, entry, chosen), Vec::new());
    for path in &files {
        let refusal = |why: &str, advice: String| {
            Err(Error::new(Code::Conflict, format!("nothing was restored: {path} {why}"), advice))
        };
        let elsewhere = format!("`tagout restore {entry} --into DIR` writes the kept files elsewhere.");
        if disk::obstacle(repo, path).is_some() {
            return refusal("has something else in its place", elsewhere);
        } else if repo.absolute(path).symlink_metadata().is_ok() {
            if !request.force {
                let force = call.reader().flag("force");
                return refusal(
                    "exists here, with other content",
                    format!("{elsewhere} {force} replaces it, and keeps a copy."),
                );
            }
            present.push(path.clone());
        }
    }
    // No diff is shown, since these files may hold secrets.
    reply.changes = files.iter().map(|path| FileChange::whole(path, present.contains(path))).collect();
    reply.applied = !request.dry_run && !files.is_empty();
    if reply.applied && !present.is_empty() {
        let author = LedgerTx::open(repo, |ledger| Authors::enrol(ledger.tx, &call.agent.lineage()))?;
        reply.undo_id =
            Some(kept::keep(repo, &present, author, &format!("ignored files, kept before a restore of {entry}"))?);
    }
    for path in files.iter().filter(|_| reply.applied) {
        put_back(repo, entry, path)?;
    }
    Ok(Restored { files, ..reply })
}

fn put_back(repo: &Repo, entry: UndoId, path: &RepoPath) -> Result<()> {
    let copy = kept::copy_of(repo, entry, path);
    let bits = copy.symlink_metadata().context("read", &copy)?.mode() & 0o777;
    let (bytes, mode) = match copy.read_link() {
        Ok(target) => (target.into_os_string().into_vec(), FileMode::Symlink),
        Err(_) if bits & 0o100 == 0 => (fs::read(&copy).context("read", &copy)?, FileMode::Regular),
        Err(_) => (fs::read(&copy).context("read", &copy)?, FileMode::Executable),
    };
    Draft::write(repo, path, Some((&bytes, mode)), Some(bits), &HashSet::new(), entry.0)?.put_in_place(repo)
}
