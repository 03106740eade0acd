//! Before and after an edit tool.

use std::{collections::BTreeMap, path::PathBuf};

use super::{HookRun, admit, ignored};
use crate::{
    base::{RepoPath, Result, file::real},
    clients::{EditStep, FileEdit},
    copy,
    credit::{
        calls,
        calls::End,
        evidence::CallKey,
        sharing::{twins, unseen_reads, write_lock, write_lock::Holder},
    },
    git::Repo,
    ledger::{
        self,
        disk::{self, Stat},
    },
    ops::worktrees::tell_of_conflicts,
};

/// An edit tool writes through a link, so the file meant is the one at its end.
fn by_worktree(hook: &mut HookRun, edits: Vec<FileEdit>) -> BTreeMap<usize, BTreeMap<RepoPath, Vec<EditStep>>> {
    let mut found: BTreeMap<usize, BTreeMap<RepoPath, Vec<EditStep>>> = BTreeMap::new();
    for FileEdit { path, change } in edits {
        let real_path = real(&hook.folder.join(path), true);
        if let Some((index, path)) = hook.worktrees.locate(&real_path)
            && !real_path.is_dir()
        {
            found.entry(index).or_default().entry(path).or_default().push(change);
        }
    }
    found
}

pub fn before(hook: &mut HookRun, id: &str, edits: Vec<FileEdit>) {
    if let Some(original) = edits.iter().find_map(|edit| copy::original_of(&real(&hook.folder.join(&edit.path), true)))
    {
        let why = "That file is in a private copy, where the next `tagout try` would throw the edit away.";
        return hook.report.deny(format!("tagout denied this. {why} Edit {} instead.", original.display()), why.into());
    }
    let written: Vec<PathBuf> = edits
        .iter()
        .filter(|edit| matches!(edit.change, EditStep::Write(_)))
        .map(|edit| hook.folder.join(&edit.path))
        .collect();
    let found = by_worktree(hook, edits);
    for (&index, files) in &found {
        let Some(session) = hook.worktrees.enter_to_record(index) else { continue };
        admit::reserve(session, &mut hook.report, &files.keys().cloned().collect::<Vec<_>>());
        if hook.report.is_denied() {
            return;
        }
    }
    for (&index, files) in &found {
        let Some(session) = hook.worktrees.enter(index) else { continue };
        let (key, paths) = (session.call_key(id), files.keys().cloned().collect::<Vec<_>>());
        for path in paths.iter().filter(|_| hook.session.client.properties().reads_before_edits) {
            hook.report.warn_on_error(unseen_reads::take_back(&session.call, id, path));
        }
        admit::begin(session, &mut hook.report, &key, (&paths, Holder::Edit), |call, on_objection| {
            calls::begin_edit(call, &key, files, on_objection)
        });
        if hook.report.is_denied() {
            return;
        }
        hook.report.warn_on_error(ignored::before_edit(&session.call, &paths));
    }
    hook.note_scripts(&written);
}

/// Whether the file is as the call's first hook found it.
fn is_unwritten(repo: &Repo, path: &RepoPath) -> Result<bool> {
    let known = ledger::read(repo, |tx| ledger::version_of(tx, repo, path))?.flatten();
    Ok(known == ledger::version(&disk::read(repo, path, &Stat::of(repo, path)?)?))
}

pub fn after(hook: &mut HookRun, id: &str, edits: Vec<FileEdit>, end: End) {
    for (index, files) in by_worktree(hook, edits) {
        // The tool has written, so the next call need not wait for the rest of this hook.
        let repo = hook.worktrees.repo(index);
        write_lock::give_back(
            repo,
            &CallKey::of(&hook.session, id, &repo.root),
            &files.keys().cloned().collect::<Vec<_>>(),
        );
        // The call stays open, and the next scan finds its text.
        let properties = hook.session.client.properties();
        if properties.writes_late && files.keys().any(|path| is_unwritten(repo, path).unwrap_or(false)) {
            continue;
        }
        let Some(session) = hook.worktrees.enter_to_record(index) else { continue };
        let notes = hook.report.warn_on_error(calls::end_edit(&session.call, &session.call_key(id), &files, end));
        hook.report.notes.extend(notes.into_iter().flatten());
        let paths = Vec::from_iter(files.keys().cloned());
        for path in paths.iter().filter(|_| properties.reads_before_edits) {
            hook.report.warn_on_error(unseen_reads::take_back(&session.call, id, path));
        }
        hook.report.notes.extend(session.try_store(|call| tell_of_conflicts(call, &paths)).into_iter().flatten());
        if end.has_run {
            for (path, _) in files.iter().filter(|(_, steps)| twins::may_add_one(steps)).take(3) {
                let twin = session.try_store(|call| twins::of_latest_edit(call, path)).flatten();
                hook.report.notes.extend(twin.filter(|note| session.is_first_time(note)));
            }
            hook.note_straying(index, &paths);
        }
    }
}
