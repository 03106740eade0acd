//! Whose lines a worktree has that `HEAD` does not.

use std::collections::{BTreeMap, BTreeSet};

use super::look::{Survey, Witness};
use crate::{
    base::{AgentName, RepoPath, Result},
    context::{Call, Project},
    git::{Blob, Entry, Repo, Staged},
    ledger,
    ledger::{AuthorId, Authors, Content, Credits, Edit, Evidence, LedgerTx},
    pattern::{Kind, Pattern},
    weave::EditId,
};

/// One author's uncommitted lines in one file.
pub struct Share {
    /// Nothing for hand edits. An uncertain edit counts for its candidate, if it has only one.
    pub agent: Option<AgentName>,
    pub path: RepoPath,
    pub added: usize,
    pub removed: usize,
}

/// Only git knows whether a single file is dirty, so each is asked for as a folder would be.
pub fn survey(project: &Project, scope: &[Pattern]) -> Result<Survey> {
    let widened = scope
        .iter()
        .map(|pattern| if pattern.kind() == Kind::File { Pattern::tree(&pattern.folder()) } else { pattern.clone() });
    Survey::of(project.repo()?, &widened.collect::<Vec<_>>())
}

/// Looking at the files also saves them.
pub fn shares(project: &Project, scope: &[Pattern]) -> Result<Vec<Share>> {
    let (repo, survey) = (project.repo()?, survey(project, scope)?);
    let paths: Vec<RepoPath> = survey.dirty.iter().cloned().collect();
    let committed = repo.files_in_commit(repo.head()?.as_deref(), &paths)?;
    survey.book(
        project,
        |_| Ok(Witness::Bystander),
        |ledger, _| {
            let (mut credits, mut shares) = (Credits::new(ledger)?, Vec::new());
            for path in &paths {
                let Some(head) = ledger.head(path)? else { continue };
                let committed = committed.get(path).map(|blob| Content::of_blob(blob).woven());
                let mut sums: BTreeMap<Option<AgentName>, (usize, usize)> = BTreeMap::new();
                let departure =
                    ledger.edit(head.edit)?.filter(|edit| edit.detail.moved_to.is_some()).map(|edit| edit.id);
                for (edit, (added, removed)) in ledger.weave(head.edit)?.against(committed.as_ref()).counts() {
                    let sum = sums.entry(credits.likely(departure.unwrap_or(edit))?).or_default();
                    *sum = (sum.0 + added, sum.1 + removed);
                }
                shares.extend(sums.into_iter().map(|(agent, (added, removed))| Share {
                    agent,
                    path: path.clone(),
                    added,
                    removed,
                }));
            }
            Ok(shares)
        },
    )
}

pub fn is_any_recorded(repo: &Repo) -> Result<bool> {
    Ok(ledger::read(repo, |tx| tx.exists("SELECT 1 FROM authors LIMIT 1", &[]))?.unwrap_or(false))
}

/// Books the files that the caller is about to commit, and says whose uncommitted lines other than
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
    let survey = Survey::of_files(staged.iter().map(|change| change.path.clone()));
    // An added file may be a deleted one renamed, and is then worth a first look.
    let survey = if staged.iter().any(|change| change.after.is_none()) { survey } else { survey.only_known() };
    survey.book(
        &call.project,
        |ledger| Ok(Witness::Committer(Authors::enrol(ledger.tx, &call.agent.lineage())?)),
        |ledger, _| {
            let (mut credits, mut carried): (_, BTreeMap<AgentName, BTreeSet<RepoPath>>) =
                (Credits::new(ledger)?, BTreeMap::new());
            let (own, mut known) = (credits.authors.named(&call.agent.name), Vec::new());
            for change in staged.iter().filter(|_| !call.agent.is_human()) {
                let head = ledger.head(&change.path)?.map(|head| ledger.edit(head.edit)).transpose()?.flatten();
                let Some(head) = head.filter(|head| head.detail.moved_to.is_none()) else { continue };
                let is_only_seen = head.parent.is_none()
                    && head.credit.is_nobodys()
                    && head.detail.sources.is_empty()
                    && head.detail.same_as.is_none();
                if !is_only_seen && !is_plainly_own(ledger, &own, change, &head)? {
                    known.push((change, ledger.weave(head.id)?));
                }
            }
            let committed =
                repo.blobs(known.iter().filter_map(|(change, _)| Some((change.path.clone(), change.before.clone()?))))?;
            let in_index =
                repo.blobs(known.iter().filter_map(|(change, _)| Some((change.path.clone(), change.after.clone()?))))?;
            for (Staged { path, .. }, weave) in known {
                // A renamed file is compared with what it was under its old name.
                let old_name = weave.renames().filter(|_| !committed.contains_key(path)).find_map(|(edit, from)| {
                    Some((*edit, staged.iter().find(|change| change.path == *from && change.after.is_none())?))
                });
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
                    for maker in other_makers(&mut credits, id, &call.agent.name)? {
                        carried.entry(maker).or_default().insert(path.clone());
                    }
                }
            }
            Ok(carried)
        },
    )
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

/// What may be the committer's own is no ground to stop it, and git's work is no hand edit.
fn other_makers(credits: &mut Credits, id: EditId, committer: &AgentName) -> Result<Vec<AgentName>> {
    let credit = credits.edit(id)?.map(|edit| edit.credit.clone()).unwrap_or_default();
    let makers = credits.authors.makers(&credit);
    Ok(if makers.contains(committer) || credit.evidence == Evidence::Git { Vec::new() } else { makers })
}
