//! The uncommitted work of a worktree that has been removed. The ledger still has its files as last seen.

use std::{
    collections::{BTreeSet, HashMap},
    rc::Rc,
};

use super::lost::{LossCause, LostWork, Way};
use crate::{
    base::{AgentName, RepoPath, Result, Time},
    credit::work::{Baseline, Work},
    git::{Entry, ObjectId},
    ledger::{Cause, Credits, Evidence, Head, LedgerTx, Version, Window},
    weave::EditId,
};

pub(super) fn uncommitted_work(ledger: &LedgerTx, worktree: &str) -> Result<Vec<LostWork>> {
    let heads = ledger.heads_of(worktree)?;
    // A commit is usually the last thing that happens there, and no scan follows it.
    let last_commit = ledger.commits_made(Some(worktree), 1)?.pop().map(|made| made.object);
    let commits_of = |head: &Head| [head.commit.clone(), last_commit.clone().or(head.commit.clone())];
    let paths: Vec<RepoPath> = heads.iter().map(|head| head.path.clone()).collect();
    let mut baselines: HashMap<Option<ObjectId>, Baseline> = HashMap::new();
    for commit in heads.iter().flat_map(commits_of).collect::<BTreeSet<_>>() {
        baselines.insert(commit.clone(), Baseline::of_commit(ledger, commit.as_deref(), &paths)?);
    }
    let mut changed = Vec::new();
    for head in heads {
        let mut is_committed = false;
        for (_, baseline) in baselines.iter_mut().filter(|(commit, _)| commits_of(&head).contains(commit)) {
            is_committed |= baseline.file(&head.path)?.map(|file| file.version) == head.version;
        }
        changed.extend((!is_committed).then_some(head));
    }
    let heads = changed;
    let Some(since) = heads.iter().map(|head| head.stamp).min() else { return Ok(Vec::new()) };
    let paths: Vec<RepoPath> = heads.iter().map(|head| head.path.clone()).collect();
    let elsewhere = ledger.repo.versions_committed_since(Time(since / 1_000_000), &paths)?;

    let mut credits = Credits::new(ledger)?;
    let mut commands = Window::all(ledger.tx)?;
    commands.retain(|window| matches!(window.cause, Cause::Command { .. }) && !window.is_stale(ledger.tx.now));
    let agents: BTreeSet<AgentName> =
        commands.iter().filter_map(|window| credits.authors.name(window.author)).collect();
    let cause = LossCause { way: Way::WorktreeRemoved, agents, routine_for: None };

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
        let weave = Rc::new(ledger.weave(head.edit)?);
        let mut works = Vec::new();
        for commit in commits_of(&head) {
            let baseline = baselines.get_mut(&commit).expect("each head's commits were looked up");
            works.push(baseline.work_of(&head.path, weave.clone())?);
        }
        let size = |work: &Work| work.by_line().values().map(|count| count.added + count.removed).sum::<usize>();
        let Some(work) = works.into_iter().min_by_key(size) else { continue };
        let edits: Vec<EditId> = if bytes.is_some() { work.by_edit().into_keys().collect() } else { vec![last.id] };
        let mut authors = BTreeSet::new();
        for edit in edits {
            let credit = credits.credit(edit)?;
            if credit.evidence != Evidence::Git {
                authors.extend(credits.authors.protectors(&credit));
            }
        }
        if !authors.is_empty() {
            let base = work.base.as_ref().map(|base| ledger.save(base, None)).transpose()?;
            // No other worktree has a renamed file under its new name.
            let after = base.filter(|_| work.renames().next().is_none());
            let victims = &authors - &cause.agents;
            lost.push(LostWork {
                path: head.path,
                edit_before: head.edit,
                before: head.version,
                after,
                base,
                authors,
                victims,
                cause: cause.clone(),
            });
        }
    }
    Ok(lost)
}
