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
    let load = || ledger::read(repo, |tx| Branches::load(tx, &worktree)).map(Option::unwrap_or_default);
    let branches = load()?;
    let names = unsettled(&branches);
    if names.is_empty() {
        return Ok(branches);
    }
    let Some(head) = repo.head()? else { return Ok(branches) };
    let (refs, mut has_changed) = (repo.refs(&names)?, false);
    for known in branches.all.iter().filter(|branch| branch.state != BranchState::Pulled) {
        let Some((judged, is_whole)) = judge(repo, known, &refs, &head)? else { continue };
        has_changed = true;
        LedgerTx::open(repo, |ledger| {
            // A commit to it may have been noted meanwhile.
            if ledger.branches()?.named(&known.name) != Some(known) {
                return Ok(());
            }
            ledger.settle_noted(&known.name, refs.tip(&known.name) == Some(&known.tip))?;
            if !is_whole {
                ledger.drop_unpushed(&known.name)?;
            }
            ledger.save_branch(&judged)
        })?;
    }
    if has_changed { load() } else { Ok(branches) }
}

/// The names of those that may yet be merged. A host's tools delete a branch here when they merge it there.
pub fn unsettled(branches: &Branches) -> Vec<&str> {
    branches.all.iter().filter(|it| it.state != BranchState::Pulled).map(|it| it.name.as_str()).collect()
}

/// Nothing if none of the commits that it goes by has changed. The second is false if it was merged without its latest ones.
fn judge(repo: &Repo, known: &Branch, refs: &Refs, head: &str) -> Result<Option<(Branch, bool)>> {
    let (local, remote) = (refs.tip(&known.name), refs.remote_tip(&known.name));
    let upstream = refs.upstream.as_ref().and_then(|upstream| upstream.tip.as_deref());
    let judged = format!("{local:?} {remote:?} {:?} {head} {upstream:?}", refs.current);
    if judged == known.judged {
        return Ok(None);
    }
    let mut branch = Branch { tip: local.unwrap_or(&known.tip).clone(), judged, ..known.clone() };
    // Git drops the commits of a deleted branch in the end.
    let exists = local.is_some() || repo.resolve_commit(&branch.tip)?.is_some();
    let is_pushed = match remote.filter(|_| exists) {
        Some(remote) => repo.is_ancestor(&branch.tip, remote)?,
        None => branch.seen.as_ref() == Some(&branch.tip),
    };
    if is_pushed {
        branch.seen = Some(branch.tip.clone());
    }
    let mut is_whole = true;
    // A checkout of the branch itself has all its work, and is no merge.
    if branch.merged_in.is_none() && exists && refs.current == branch.home {
        let mut tips = Vec::from_iter(
            [remote.filter(|_| branch.seen.is_some()), Some(&branch.tip), branch.seen.as_ref()].into_iter().flatten(),
        );
        tips.dedup();
        let mut targets =
            Vec::from_iter([Some(head), upstream].into_iter().flatten().filter(|it| **it != branch.start));
        targets.dedup();
        // Unless a reviewer may have changed it, a merge shows in its own files, and those are read without git.
        if !targets.is_empty() && (remote == Some(&branch.tip) || branch.seen.is_none()) {
            let files =
                Vec::from_iter(LedgerTx::open(repo, |ledger| ledger.files_on_branch(&branch.name))?.into_keys());
            let before = repo.entries_in_commit(Some(&branch.start), &files)?;
            targets.retain(|it| {
                files.is_empty() || repo.entries_in_commit(Some(it), &files).is_ok_and(|now| now != before)
            });
        }
        'search: for target in targets {
            for &tip in &tips {
                let is_gone = remote.is_none() && branch.seen.as_ref() == Some(tip);
                if let Some(commit) = merged_in(repo, &branch.start, tip, target, is_gone)? {
                    is_whole = *tip == branch.tip || is_pushed || branch.seen.as_ref() == Some(&branch.tip);
                    branch.merged_in = Some(commit);
                    break 'search;
                }
            }
        }
    }
    branch.state = match &branch.merged_in {
        Some(commit) if refs.current == branch.home && repo.is_ancestor(commit, head)? => BranchState::Pulled,
        Some(_) => BranchState::Merged,
        None if local.is_none() => BranchState::Deleted,
        None if is_pushed => BranchState::Pushed,
        None => BranchState::Local,
    };
    Ok(Some((branch, is_whole)))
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

/// Whether most of the lines that the second version of each file adds to the first are new in the third too, or
/// stand there reworded at the same place.
fn are_mostly_there<'a>(files: impl Iterator<Item = [&'a Bytes; 3]>) -> bool {
    const MOST_COMPARED: usize = 200;
    let (mut all, mut found) = (0, 0);
    for [old, ours, theirs] in files {
        let theirs = added_by_place(old, theirs);
        let same: HashSet<&[u8]> = theirs.values().flatten().copied().collect();
        for (place, lines) in added_by_place(old, ours) {
            let others = || theirs.get(place).into_iter().flatten().take(MOST_COMPARED);
            all += lines.len();
            found += lines
                .iter()
                .filter(|line| same.contains(*line) || others().any(|other| are_alike(line, other)))
                .count();
        }
    }
    2 * found > all
}

/// The new lines, by the old one above them.
fn added_by_place<'a>(old: &[u8], new: &'a [u8]) -> HashMap<&'a [u8], Vec<&'a [u8]>> {
    let old: HashSet<&[u8]> = old.lines().collect();
    let (mut added, mut place) = (HashMap::<_, Vec<_>>::new(), &b""[..]);
    for line in new.lines().filter(|line| !words::is_trivial(line)) {
        if old.contains(line) {
            place = line;
        } else {
            added.entry(place).or_default().push(line);
        }
    }
    added
}

/// They share two thirds of the letters of their words.
fn are_alike(a: &[u8], b: &[u8]) -> bool {
    let [a, b] = [a, b].map(|line| HashSet::<&[u8]>::from_iter(words::words(line)));
    let size = |words: &HashSet<&[u8]>| words.iter().map(|word| word.len()).sum::<usize>();
    3 * size(&(&a & &b)) >= 2 * size(&a).max(size(&b))
}
