//! Before and after an edit tool.

use std::collections::BTreeMap;

use super::{Visit, caution, gate, worktrees::real};
use crate::{
    base::RepoPath,
    clients::{Change, FileEdit},
    credit::{capture, capture::Intent},
};

/// An edit tool writes through a link, so the file meant is the one at its end.
fn by_worktree(visit: &mut Visit, edits: Vec<FileEdit>) -> BTreeMap<usize, Vec<Intent>> {
    let mut found: BTreeMap<usize, Vec<Intent>> = BTreeMap::new();
    for FileEdit { path, change } in edits {
        let path = real(&visit.folder.join(path), true);
        if let Some((index, path)) = visit.worktrees.locate(&path).filter(|_| !path.is_dir()) {
            found.entry(index).or_default().push(Intent { path, change });
        }
    }
    found
}

pub fn before(visit: &mut Visit, id: &str, edits: Vec<FileEdit>) {
    let found = by_worktree(visit, edits);
    for (&index, intents) in &found {
        let Some(site) = visit.worktrees.enter_to_record(index) else { continue };
        let mut paths: Vec<RepoPath> = intents.iter().map(|intent| intent.path.clone()).collect();
        paths.sort();
        paths.dedup();
        gate::pass(site, &mut visit.report, &paths);
        let whole = intents.iter().filter_map(|intent| match &intent.change {
            Change::Write(content) => Some((&intent.path, content.as_slice())),
            _ => None,
        });
        caution::check_lost_updates(site, &mut visit.report, &whole.collect::<Vec<_>>());
        if visit.report.is_denied() {
            return;
        }
    }
    for (&index, intents) in &found {
        if let Some(site) = visit.worktrees.enter(index) {
            visit.report.attempt(capture::before_edit(&site.call, &site.key(&visit.session, id), intents));
        }
    }
}

pub fn after(visit: &mut Visit, id: &str, edits: Vec<FileEdit>, has_succeeded: bool) {
    for (index, intents) in by_worktree(visit, edits) {
        let Some(site) = visit.worktrees.enter_to_record(index) else { continue };
        let key = site.key(&visit.session, id);
        if !has_succeeded {
            visit.report.attempt(capture::abandon(&site.call, Some(&key)));
        } else if let Some(captured) = visit.report.attempt(capture::after_edit(&site.call, &key, &intents)) {
            visit.report.notes.extend(captured.warnings);
        }
    }
}
