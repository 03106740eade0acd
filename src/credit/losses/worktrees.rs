//! The uncommitted work of a worktree that has been removed. The ledger still has its files as last seen.

use std::collections::{BTreeSet, HashMap};

use super::{LostWork, Taker, Way};
use crate::{
    base::{AgentName, RepoPath, Result, Time},
    git::{Blob, Entry, ObjectId},
    ledger::{Cause, Content, Credits, Evidence, Head, LedgerTx, UndoId, Version, Window},
    store::args,
    weave::EditId,
};

pub fn is_removed(ledger: &LedgerTx, worktree: &str) -> Result<bool> {
    ledger.tx.exists("SELECT 1 FROM worktrees WHERE id = ?1 AND is_removed = 1", args![worktree])
}

/// The worktrees that have gone, and the entries of those that have turned up again. Each is returned only once.
pub(super) fn changes(ledger: &LedgerTx) -> Result<(Vec<String>, Vec<UndoId>)> {
    let sql = "SELECT id, is_removed, removal FROM worktrees WHERE id <> 'main'";
    let known: Vec<(String, bool, Option<UndoId>)> =
        ledger.tx.all(sql, &[], |row| Ok((row.take()?, row.take()?, row.take()?)))?;
    let linked = if known.is_empty() { Vec::new() } else { ledger.repo.linked_worktrees()? };
    let (mut gone, mut back) = (Vec::new(), Vec::new());
    for (id, is_removed, removal) in known {
        let is_there = id == ledger.worktree || linked.iter().any(|worktree| worktree.id.as_ref() == Some(&id));
        if is_there && (is_removed || removal.is_some()) {
            ledger.tx.execute("UPDATE worktrees SET is_removed = 0, removal = NULL WHERE id = ?1", args![id])?;
            back.extend(removal);
        } else if !is_there && !is_removed {
            gone.push(id);
        }
    }
    Ok((gone, back))
}

pub(super) fn note_removal(ledger: &LedgerTx, worktree: &str, entry: Option<UndoId>) -> Result<()> {
    ledger.tx.execute("UPDATE worktrees SET is_removed = 1, removal = ?2 WHERE id = ?1", args![worktree, entry])
}

pub(super) fn uncommitted_work(ledger: &LedgerTx, worktree: &str) -> Result<Vec<LostWork>> {
    let mut heads: Vec<Head> = ledger.tx.select("worktree = ?1", args![worktree])?;
    // A commit is usually the last thing that happens there, and no scan follows it.
    let last_commit = ledger.commits_made(Some(worktree), 1)?.pop().map(|made| made.object);
    let mut commits: BTreeSet<Option<ObjectId>> = heads.iter().map(|head| head.commit.clone()).collect();
    commits.extend(last_commit.clone().map(Some));
    let commits_of = |head: &Head| [head.commit.clone(), last_commit.clone().or(head.commit.clone())];
    let paths: Vec<RepoPath> = heads.iter().map(|head| head.path.clone()).collect();
    let mut committed: HashMap<Option<ObjectId>, HashMap<RepoPath, Blob>> = HashMap::new();
    for commit in commits {
        let files = ledger.repo.files_in_commit(commit.as_deref(), &paths)?;
        committed.insert(commit, files);
    }
    let file_in = |commit: &Option<ObjectId>, path: &RepoPath| committed[commit].get(path).map(Content::of_blob);
    heads.retain(|head| {
        commits_of(head).iter().all(|commit| file_in(commit, &head.path).map(|it| it.version) != head.version)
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
        let Some(last) = credits.edit(head.edit)?.cloned().filter(|_| head.version.is_none_or(Version::is_stored))
        else {
            continue;
        };
        let bytes = head.version.map(|version| ledger.load(version)).transpose()?.map(|content| content.bytes);
        let is_this = |entry: &Option<Entry>| match (entry, &bytes) {
            (Some(entry), Some(bytes)) => entry.holds(bytes),
            (entry, bytes) => entry.is_none() && bytes.is_none(),
        };
        if elsewhere.get(&head.path).is_some_and(|entries| entries.iter().any(is_this)) {
            continue;
        }
        let weave = ledger.weave(head.edit)?;
        let pending = |base: &Option<Content>| weave.against(base.as_ref().map(Content::woven).as_ref()).counts();
        let names = weave.names(&head.path);
        let bases = commits_of(&head)
            .map(|commit| names.iter().find_map(|name| Some((file_in(&commit, name)?, name == &head.path))));
        let size = |base: &Option<(Content, bool)>| {
            pending(&base.clone().map(|(base, _)| base)).values().map(|(added, removed)| added + removed).sum::<usize>()
        };
        let (base, has_same_name) = bases.into_iter().min_by_key(size).flatten().unzip();
        let mut edits: Vec<EditId> = if bytes.is_some() { pending(&base).into_keys().collect() } else { vec![last.id] };
        edits.extend(weave.renames().map(|(edit, _)| *edit).filter(|_| has_same_name == Some(false)));
        let mut authors = BTreeSet::new();
        for edit in edits {
            let credit = credits.credit(edit)?;
            if credit.evidence != Evidence::Git {
                authors.extend(credits.authors.protectors(&credit));
            }
        }
        if !authors.is_empty() {
            let base = base.as_ref().map(|base| ledger.save(base)).transpose()?;
            // No other worktree has a renamed file under its new name.
            let after = base.filter(|_| has_same_name == Some(true));
            let victims = &authors - &taker.agents;
            lost.push(LostWork {
                path: head.path,
                edit_before: head.edit,
                before: head.version,
                after,
                base,
                authors,
                victims,
                taker: taker.clone(),
            });
        }
    }
    Ok(lost)
}
