//! What has become of the branches that agents commit to: pushed, merged in whichever way, or deleted.

use std::collections::{HashMap, HashSet};

use bstr::ByteSlice;
use bytes::Bytes;

use crate::{
    base::{RepoPath, Result},
    git::{Entry, ObjectId, Refs, Repo, Staged},
    ledger::{self, Branch, BranchState, Branches, Content, LedgerTx},
    weave::{self, words},
};

/// As of the last fetch. Git is asked only if some branch's fate is open.
pub fn now(repo: &Repo) -> Result<Branches> {
    let worktree = repo.worktree_id()?;
    let mut branches = ledger::read(repo, |tx| Branches::load(tx, &worktree))?.unwrap_or_default();
    let names = unsettled(&branches);
    if names.is_empty() {
        return Ok(branches);
    }
    let Some(head) = repo.head()? else { return Ok(branches) };
    let refs = repo.refs(&names)?;
    for branch in branches.all.iter_mut().filter(|branch| branch.state != BranchState::Pulled) {
        let judged = judge(repo, branch, &refs, &head)?;
        if judged != *branch {
            LedgerTx::open(repo, |ledger| {
                // A commit to it may have been noted meanwhile.
                let is_as_read = ledger.branches()?.named(&branch.name) == Some(branch);
                if is_as_read { ledger.save_branch(&judged) } else { Ok(()) }
            })?;
            *branch = judged;
        }
    }
    Ok(branches)
}

/// The names of those that may yet be merged. A host's tools delete a branch here when they merge it there.
pub fn unsettled(branches: &Branches) -> Vec<&str> {
    branches.all.iter().filter(|it| it.state != BranchState::Pulled).map(|it| it.name.as_str()).collect()
}

fn judge(repo: &Repo, known: &Branch, refs: &Refs, head: &str) -> Result<Branch> {
    let (local, remote) = (refs.tip(&known.name), refs.remote_tip(&known.name));
    let upstream = refs.upstream.as_ref().and_then(|upstream| upstream.tip.as_deref());
    let judged = format!("{local:?} {remote:?} {head} {upstream:?}");
    let mut branch = Branch { tip: local.unwrap_or(&known.tip).clone(), judged, ..known.clone() };
    if branch.judged == known.judged {
        return Ok(branch);
    }
    let is_pushed = match remote {
        Some(remote) => repo.is_ancestor(&branch.tip, remote)?,
        None => branch.seen.as_ref() == Some(&branch.tip),
    };
    // Git drops the commits of a deleted branch in the end.
    if branch.merged_in.is_none() && (local.is_some() || repo.resolve_commit(&branch.tip)?.is_some()) {
        let is_gone = remote.is_none() && branch.seen.is_some();
        let reviewed =
            remote.filter(|remote| **remote != branch.tip && (is_pushed || branch.seen.as_ref() == Some(&branch.tip)));
        let targets = [Some(head), upstream.filter(|upstream| *upstream != head)];
        for target in targets.into_iter().flatten().filter(|target| **target != branch.start) {
            for tip in reviewed.into_iter().chain([&branch.tip]) {
                if branch.merged_in.is_none() {
                    branch.merged_in = merged_in(repo, &branch.start, tip, target, is_gone)?;
                }
            }
        }
    }
    branch.state = match &branch.merged_in {
        Some(commit) if repo.is_ancestor(commit, head)? => BranchState::Pulled,
        Some(_) => BranchState::Merged,
        None if local.is_none() => BranchState::Deleted,
        None if is_pushed => BranchState::Pushed,
        None => BranchState::Local,
    };
    Ok(branch)
}

/// The first commit of `target` that has the branch's work. A squash or a rebase shows only in the files. If the
/// branch `is_gone` from its remote, a reviewer's commits may have gone with it unseen, and likeness is enough.
fn merged_in(repo: &Repo, start: &str, tip: &str, target: &str, is_gone: bool) -> Result<Option<ObjectId>> {
    let Some(fork) = repo.merge_base(tip, target)?.filter(|fork| fork != target || fork == tip) else {
        return Ok(None);
    };
    if fork == tip {
        return Ok((tip != start).then_some(fork));
    }
    // It may start on another branch, or have had the upstream merged in since.
    let base = if repo.is_ancestor(&fork, start)? { start } else { &fork };
    let changes = repo.between(Some(base), tip)?;
    let paths = Vec::from_iter(changes.iter().map(|change| change.path.clone()));
    let commits = if paths.is_empty() { Vec::new() } else { repo.commits_changing(&paths, target, tip)? };
    if commits.is_empty() {
        return Ok(None);
    }
    let side = |entry: fn(&Staged) -> &Option<Entry>| {
        texts(repo, changes.iter().filter_map(|change| Some((change.path.clone(), entry(change).clone()?))))
    };
    let (old, new, empty) = (side(|change| &change.before)?, side(|change| &change.after)?, Bytes::new());
    for commit in commits {
        let entries = repo.entries_in_commit(Some(&commit), &paths)?;
        let theirs = texts(repo, entries.clone())?;
        let versions = |path: &RepoPath| [&old, &new, &theirs].map(|texts| texts.get(path).unwrap_or(&empty));
        let has = |change: &Staged| {
            let [old, new, theirs] = versions(&change.path);
            let adds_nothing = |both: weave::Merged| both.conflicts.is_empty() && both.content == *theirs;
            entries.get(&change.path) == change.after.as_ref()
                || old != new && adds_nothing(weave::merge(old, new, theirs))
        };
        if changes.iter().all(has) || is_gone && are_mostly_there(paths.iter().map(versions)) {
            return Ok(Some(commit));
        }
    }
    Ok(None)
}

fn texts(repo: &Repo, entries: impl IntoIterator<Item = (RepoPath, Entry)>) -> Result<HashMap<RepoPath, Bytes>> {
    let contents = repo.blobs(entries)?.into_iter().map(|(path, blob)| (path, Content::of_blob(&blob)));
    Ok(contents.filter(|(_, it)| it.version.is_text()).map(|(path, it)| (path, it.bytes)).collect())
}

/// Whether most of the lines that the second version of each file adds to the first are new in the third too, or reworded.
fn are_mostly_there<'a>(files: impl Iterator<Item = [&'a Bytes; 3]>) -> bool {
    const MOST_COMPARED: usize = 500;
    let (mut all, mut found) = (0, 0);
    for [old, ours, theirs] in files {
        let old: HashSet<&[u8]> = old.lines().collect();
        let added = |text: &'a Bytes| text.lines().filter(|line| !old.contains(line) && !words::is_trivial(line));
        let same: HashSet<&[u8]> = added(theirs).collect();
        let others =
            Vec::from_iter(added(theirs).take(MOST_COMPARED).map(|line| HashSet::<_>::from_iter(words::words(line))));
        for line in added(ours) {
            let own: HashSet<_> = words::words(line).collect();
            let is_like = |other: &HashSet<_>| 2 * own.intersection(other).count() >= own.len().max(other.len());
            all += 1;
            found += usize::from(same.contains(line) || others.iter().any(is_like));
        }
    }
    2 * found > all
}
