//! The uncommitted work of a worktree that has been removed. The ledger still has its files as last seen.

use std::collections::{BTreeSet, HashMap};

use super::{LostWork, Taker, Way};
use crate::{
    base::{AgentName, RepoPath, Result, Time},
    git::{Blob, ObjectId},
    ledger::{Cause, Content, Credits, Evidence, Head, LedgerTx, Window},
    store::args,
};

pub fn is_removed(ledger: &LedgerTx, worktree: &str) -> Result<bool> {
    ledger.tx.exists("SELECT 1 FROM worktrees WHERE id = ?1 AND is_removed = 1", args![worktree])
}

/// Each is returned only once.
pub(super) fn newly_removed(ledger: &LedgerTx) -> Result<Vec<String>> {
    let sql = "SELECT id FROM worktrees WHERE is_removed = 0 AND id NOT IN ('main', ?1)";
    let mut known: Vec<String> = ledger.tx.column(sql, args![ledger.worktree])?;
    if !known.is_empty() {
        let linked = ledger.repo.linked_worktrees()?;
        known.retain(|id| linked.iter().all(|worktree| worktree.id.as_ref() != Some(id)));
    }
    for id in &known {
        ledger.tx.execute("UPDATE worktrees SET is_removed = 1 WHERE id = ?1", args![id])?;
    }
    Ok(known)
}

pub(super) fn uncommitted_work(ledger: &LedgerTx, worktree: &str) -> Result<Vec<LostWork>> {
    let mut heads: Vec<Head> = ledger.tx.select("worktree = ?1 AND version IS NOT NULL", args![worktree])?;
    // A commit is usually the last thing that happens there, and no scan follows it.
    let last_commit = ledger.commits_made(Some(worktree), 1)?.pop().map(|made| made.object);
    let mut commits: BTreeSet<Option<ObjectId>> = heads.iter().map(|head| head.commit.clone()).collect();
    commits.insert(last_commit.clone());
    let paths: Vec<RepoPath> = heads.iter().map(|head| head.path.clone()).collect();
    let mut committed: HashMap<Option<ObjectId>, HashMap<RepoPath, Blob>> = HashMap::new();
    for commit in commits {
        let files = ledger.repo.files_in_commit(commit.as_deref(), &paths)?;
        committed.insert(commit, files);
    }
    let file_in = |commit: &Option<ObjectId>, path: &RepoPath| committed[commit].get(path).map(Content::of_blob);
    heads.retain(|head| {
        [&head.commit, &last_commit]
            .iter()
            .all(|commit| file_in(commit, &head.path).map(|it| it.version) != head.version)
    });
    let Some(since) = heads.iter().map(|head| head.stamp).min() else { return Ok(Vec::new()) };
    let paths: Vec<RepoPath> = heads.iter().map(|head| head.path.clone()).collect();
    let elsewhere = ledger.repo.versions_committed_since(Time(since / 1_000_000), &paths)?;

    let mut credits = Credits::new(ledger)?;
    let mut commands = Window::select(ledger.tx, "TRUE", &[])?;
    commands.retain(|window| matches!(window.cause, Cause::Command { .. }) && !window.is_stale(ledger.tx.now));
    let agents: BTreeSet<AgentName> =
        commands.iter().filter_map(|window| credits.authors.name(window.author)).collect();
    let taker = Taker { way: Way::WorktreeRemoved, agents, routine_for: None };

    let mut lost = Vec::new();
    for head in heads {
        let Some(before) = head.version.filter(|version| version.is_stored()) else { continue };
        let bytes = ledger.load(before)?.bytes;
        if elsewhere.get(&head.path).is_some_and(|entries| entries.iter().any(|entry| entry.holds(&bytes))) {
            continue;
        }
        let weave = ledger.weave(head.edit)?;
        let pending = |base: &Option<Content>| weave.against(base.as_ref().map(Content::woven).as_ref()).counts();
        let bases = [&head.commit, &last_commit].map(|commit| file_in(commit, &head.path));
        let base = bases
            .iter()
            .min_by_key(|base| pending(base).values().map(|(added, removed)| added + removed).sum::<usize>());
        let base = base.expect("there are two");
        let mut authors = BTreeSet::new();
        for edit in pending(base).into_keys() {
            let credit = credits.credit(edit)?;
            if credit.evidence != Evidence::Git {
                authors.extend(credits.authors.protectors(&credit));
            }
        }
        if !authors.is_empty() {
            let base = base.as_ref().map(|base| ledger.save(base)).transpose()?;
            let victims = &authors - &taker.agents;
            lost.push(LostWork {
                path: head.path,
                edit_before: head.edit,
                before,
                after: base,
                base,
                authors,
                victims,
                taker: taker.clone(),
            });
        }
    }
    Ok(lost)
}
