//! Before and after an edit tool.

use std::collections::BTreeMap;

use super::{HookRun, deny_once, reserve};
use crate::{
    base::{RepoPath, file::real},
    clients::{EditStep, FileEdit},
    credit::{capture, capture::Intent},
};

/// An edit tool writes through a link, so the file meant is the one at its end.
fn by_worktree(hook: &mut HookRun, edits: Vec<FileEdit>) -> BTreeMap<usize, Vec<Intent>> {
    let mut found: BTreeMap<usize, Vec<Intent>> = BTreeMap::new();
    for FileEdit { path, change } in edits {
        let real_path = real(&hook.folder.join(path), true);
        if let Some((index, path)) = hook.worktrees.locate(&real_path)
            && !real_path.is_dir()
        {
            found.entry(index).or_default().push(Intent { path, change });
        }
    }
    found
}

pub fn before(hook: &mut HookRun, id: &str, edits: Vec<FileEdit>) {
    let found = by_worktree(hook, edits);
    for (&index, intents) in &found {
        let Some(session) = hook.worktrees.enter_to_record(index) else { continue };
        let mut paths: Vec<RepoPath> = intents.iter().map(|intent| intent.path.clone()).collect();
        paths.sort();
        paths.dedup();
        reserve::before_write(session, &mut hook.report, &paths);
        let whole = intents.iter().filter_map(|intent| match &intent.change {
            EditStep::Write(content) => Some((&intent.path, content.as_slice())),
            _ => None,
        });
        deny_once::check_lost_updates(session, &mut hook.report, &whole.collect::<Vec<_>>());
        if hook.report.is_denied() {
            return;
        }
    }
    for (&index, intents) in &found {
        if let Some(session) = hook.worktrees.enter(index) {
            hook.report.warn_on_error(capture::before_edit(&session.call, &session.call_key(id), intents));
        }
    }
}

pub fn after(hook: &mut HookRun, id: &str, edits: Vec<FileEdit>, has_succeeded: bool) {
    for (index, intents) in by_worktree(hook, edits) {
        let Some(session) = hook.worktrees.enter_to_record(index) else { continue };
        let key = session.call_key(id);
        if !has_succeeded {
            hook.report.warn_on_error(capture::abandon(&session.call, Some(&key)));
        } else if let Some(captured) = hook.report.warn_on_error(capture::after_edit(&session.call, &key, &intents)) {
            hook.report.notes.extend(captured.warnings);
        }
    }
}
