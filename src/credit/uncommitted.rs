//! Whose lines a worktree has that `HEAD` does not.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{calls, reservations, scan::ScanScope};
use crate::{
    base::{AgentName, RepoPath, Result},
    context::{Call, Project},
    git::{Blob, Entry, ObjectId, Repo, Staged},
    ledger,
    ledger::{AuthorId, Content, Credits, Edit, Evidence, LedgerTx},
    pattern::{Kind, Pattern},
    weave::EditId,
};

/// One author's uncommitted lines in one file.
pub struct Share {
    /// The human stands for hand edits.
    pub agent: AgentName,
    /// Uncertain lines have a share for each candidate, and one for the human.
    pub is_uncertain: bool,
    pub path: RepoPath,
    pub added: usize,
    pub removed: usize,
}

/// Only git knows whether a single file is dirty, so each is asked for as a folder would be.
pub fn dirty_files(project: &Project, scope: &[Pattern]) -> Result<ScanScope> {
    let widened = scope
        .iter()
        .map(|pattern| if pattern.kind() == Kind::File { Pattern::tree(&pattern.folder()) } else { pattern.clone() });
    ScanScope::of(project.repo()?, &widened.collect::<Vec<_>>())
}

/// Scanning the files also saves them.
pub fn shares(project: &Project, scope: &[Pattern]) -> Result<Vec<Share>> {
    shares_in(project, &dirty_files(project, scope)?, true)
}

/// The same, with the changes that git has been told to overlook, and overwrites all the same.
/// What a merge has brought is left out, since git can bring it again.
pub fn shares_at_risk(project: &Project, scope: &[Pattern]) -> Result<Vec<Share>> {
    let (repo, mut files) = (project.repo()?, dirty_files(project, scope)?);
    let overlooked = repo.skipped_files()?.assumed_unchanged().into_iter();
    files.dirty.extend(overlooked.filter(|path| scope.iter().any(|pattern| pattern.matches(path, repo.case))));
    shares_in(project, &files, false)
}

fn shares_in(project: &Project, files: &ScanScope, with_gits: bool) -> Result<Vec<Share>> {
    let repo = project.repo()?;
    let paths: Vec<RepoPath> = files.dirty.iter().cloned().collect();
    let is_merging = !with_gits && repo.in_progress()?.is_some();
    let committed = repo.files_in_commit(repo.head()?.as_deref(), &paths)?;
    files.scan(project, |ledger| {
        let (mut credits, mut shares) = (Credits::new(ledger)?, Vec::new());
        for path in &paths {
            ledger.give_way()?;
            let Some(head) = ledger.head(path)? else { continue };
            let merged = if is_merging { ledger.merged_version(path, ledger.head_commit()?)? } else { None };
            let committed = merged.or(committed.get(path).map(Content::of_blob)).map(|content| content.woven());
            let mut sums: BTreeMap<(AgentName, bool), (usize, usize)> = BTreeMap::new();
            let departure = ledger.edit(head.edit)?.filter(|edit| edit.detail.moved_to.is_some()).map(|edit| edit.id);
            for (edit, (added, removed)) in ledger.weave(head.edit)?.against(committed.as_ref()).counts() {
                let credit = credits.credit(departure.unwrap_or(edit))?;
                if credit.evidence == Evidence::Git && !with_gits {
                    continue;
                }
                for agent in credits.authors.protectors(&credit) {
                    let sum = sums.entry((agent, credit.is_uncertain())).or_default();
                    *sum = (sum.0 + added, sum.1 + removed);
                }
            }
            shares.extend(sums.into_iter().map(|((agent, is_uncertain), (added, removed))| Share {
                agent,
                is_uncertain,
                path: path.clone(),
                added,
                removed,
            }));
        }
        Ok(shares)
    })
}

pub fn is_any_recorded(repo: &Repo) -> Result<bool> {
    Ok(ledger::read(repo, |tx| tx.exists("SELECT 1 FROM authors LIMIT 1", &[]))?.unwrap_or(false))
}

/// Records the files that the caller is about to commit, and says whose uncommitted lines other than
/// its own the commit has. The human stands for hand edits, and is itself free to commit anything.
/// Edits to files that last changed before `since` are left out.
pub fn carried_by_commit(
    call: &Call,
    staged: &[Staged],
    since: Option<i64>,
) -> Result<BTreeMap<AgentName, BTreeSet<RepoPath>>> {
    let repo = call.project.repo()?;
    if !is_any_recorded(repo)? {
        return Ok(BTreeMap::new());
    }
    // A submodule's pointer is a file on neither side.
    let staged: Vec<&Staged> =
        staged.iter().filter(|change| change.before.is_some() || change.after.is_some()).collect();
    let files = ScanScope::of_files(staged.iter().map(|change| change.path.clone()));
    // An added file may be a deleted one renamed, and is then worth a first scan.
    let files = if staged.iter().any(|change| change.after.is_none()) { files } else { files.only_known() };
    calls::note_running(call)?;
    files.scan(&call.project, |ledger| {
        let mut carried: BTreeMap<AgentName, BTreeSet<RepoPath>> = BTreeMap::new();
        if call.agent.is_human() {
            return Ok(carried);
        }
        let deleted: HashSet<&ObjectId> = staged
            .iter()
            .filter(|change| change.after.is_none())
            .filter_map(|change| Some(&change.before.as_ref()?.id))
            .collect();
        let mut credits = Credits::new(ledger)?;
        let (own, mut known) = (credits.authors.named(&call.agent.name), Vec::new());
        for &change in &staged {
            let head = ledger.head(&change.path)?.map(|head| ledger.edit(head.edit)).transpose()?.flatten();
            let is_only_seen = |head: &Edit| {
                head.parent.is_none()
                    && head.credit.is_nobodys()
                    && head.detail.sources.is_empty()
                    && head.detail.same_as.is_none()
            };
            if head.as_ref().is_none_or(is_only_seen) {
                // No agent is known to have made this new file, and it is no old one under a new name.
                if change.before.is_none()
                    && since.is_none()
                    && !change.after.as_ref().is_some_and(|entry| deleted.contains(&entry.id))
                {
                    carried.entry(AgentName::human()).or_default().insert(change.path.clone());
                }
                continue;
            }
            let Some(head) = head.filter(|head| head.detail.moved_to.is_none()) else { continue };
            if !is_plainly_own(ledger, &own, change, &head)? {
                known.push((change, ledger.weave(head.id)?));
            }
        }
        let committed =
            repo.blobs(known.iter().filter_map(|(change, _)| Some((change.path.clone(), change.before.clone()?))))?;
        let in_index =
            repo.blobs(known.iter().filter_map(|(change, _)| Some((change.path.clone(), change.after.clone()?))))?;
        for (Staged { path, .. }, weave) in known {
            // A renamed file is compared with what it was under its old name.
            let deleted = |from: &RepoPath| staged.iter().find(|change| change.path == *from && change.after.is_none());
            let old_name = if committed.contains_key(path) {
                None
            } else {
                weave.renames().find_map(|(edit, from)| Some((*edit, deleted(from)?)))
            };
            let renamed = repo
                .blobs(old_name.and_then(|(_, change)| Some((change.path.clone(), change.before.clone()?))))?
                .into_values()
                .next();
            let woven = |blob: Option<&Blob>| blob.map(|blob| Content::of_blob(blob).woven());
            for id in weave
                .against(woven(committed.get(path).or(renamed.as_ref())).as_ref())
                .carried_by(woven(in_index.get(path)).as_ref())
                .into_iter()
                .chain(old_name.map(|(rename, _)| rename))
            {
                if since.is_some() && credits.edit(id)?.map(|edit| edit.stamp) <= since {
                    continue;
                }
                if let Some(edit) = credits.edit(id)? {
                    reservations::contest(ledger, call, edit.clone())?;
                }
                for maker in other_makers(&mut credits, id, &call.agent.name)? {
                    carried.entry(maker).or_default().insert(path.clone());
                }
            }
        }
        Ok(carried)
    })
}

/// Whether only the committer's own edits lead from what is committed to what is staged. That is the
/// usual case, and it needs no blob from git.
fn is_plainly_own(ledger: &LedgerTx, own: &BTreeSet<AuthorId>, change: &Staged, head: &Edit) -> Result<bool> {
    const MOST_HASHED: usize = 8;
    let is = |edit: &Edit, entry: &Option<Entry>| match (edit.version, entry) {
        (Some(version), Some(entry)) => ledger.load(version).map(|content| entry.holds(&content.bytes)),
        (version, entry) => Ok(version.is_none() && entry.is_none()),
    };
    let is_own = |edit: &Edit| {
        let Edit { credit, detail, .. } = edit;
        credit.author.is_some_and(|author| own.contains(&author))
            && credit.evidence != Evidence::Rewrite
            && detail.sources.is_empty()
            && detail.moved_from.is_none()
    };
    if !is(head, &change.after)? {
        return Ok(false);
    }
    let (mut earlier, mut edit) = (Vec::new(), head.clone());
    while is_own(&edit) {
        let Some(parent) = edit.parent.map(|parent| ledger.edit(parent)).transpose()?.flatten() else {
            return Ok(edit.parent.is_none() && change.before.is_none());
        };
        earlier.push(std::mem::replace(&mut edit, parent));
    }
    for edit in [&edit].into_iter().chain(earlier.iter().take(MOST_HASHED)) {
        if is(edit, &change.before)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Git's work is no hand edit.
fn other_makers(credits: &mut Credits, id: EditId, committer: &AgentName) -> Result<Vec<AgentName>> {
    let credit = credits.credit(id)?;
    let mut makers = credits.authors.protectors(&credit);
    makers.retain(|maker| maker != committer && credit.evidence != Evidence::Git);
    Ok(makers)
}
