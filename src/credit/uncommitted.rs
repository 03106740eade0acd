//! Whose lines a worktree has that `HEAD` does not, and whose a commit would take. Each scans first.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::{
    branches, calls, reservations,
    scan::ScanScope,
    turns,
    work::{Baseline, Carers},
};
use crate::{
    base::{AgentName, RepoPath, Result},
    context::{Call, Project},
    git::{Blob, Entry, ObjectId, Repo, Staged},
    ledger::{self, AuthorId, Authors, Credit, Credits, Edit, Evidence, LedgerTx, Turn},
    pattern::{Kind, Pattern},
    weave::{BASE, Count, EditId},
};

/// One author's uncommitted lines in one file.
pub struct Share {
    /// The author, and then its ancestors. The human stands for hand edits.
    pub lineage: Vec<AgentName>,
    /// Uncertain lines have a share for each candidate, and one for the human.
    pub is_uncertain: bool,
    pub path: RepoPath,
    pub count: Count,
    /// The one that they have been committed to, as it was last seen.
    pub branch: Option<String>,
    /// Some are conflict markers that git has left.
    pub has_markers: bool,
}

impl Share {
    pub fn agent(&self) -> &AgentName {
        &self.lineage[0]
    }
}

/// An edit whose uncommitted work a commit has.
pub struct Carried {
    pub path: RepoPath,
    pub edit: EditId,
    /// Each who made it or may have, with its ancestors after it. Also the human, if it may be a hand edit.
    pub lineages: Vec<Vec<AgentName>>,
    /// The failed attempt at a task that left it behind, if that was the committer's.
    pub left_by: Option<Turn>,
    /// The one that it has been committed to.
    pub branch: Option<String>,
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
/// What git has checked out is left out, since git can bring it again, and so is mere spacing.
pub fn shares_at_risk(project: &Project, scope: &[Pattern]) -> Result<Vec<Share>> {
    let repo = project.repo()?;
    let mut files = dirty_files(project, scope)?.exact_within(scope.iter().map(Pattern::folder));
    let overlooked = repo.skipped_files()?.assumed_unchanged().into_iter();
    files.dirty.extend(overlooked.filter(|path| scope.iter().any(|pattern| pattern.matches(path, repo.case))));
    shares_in(project, &files, false)
}

fn shares_in(project: &Project, files: &ScanScope, with_gits: bool) -> Result<Vec<Share>> {
    let paths: Vec<RepoPath> = files.dirty.iter().cloned().collect();
    files.scan(project, |ledger| {
        let mut credits = Credits::new(ledger)?;
        let (branches, mut marked) = (ledger.branches()?, HashSet::new());
        let mut sums: BTreeMap<(RepoPath, Vec<AgentName>, bool, Option<String>), Count> = BTreeMap::new();
        Baseline::head(ledger, &paths)?.for_each_work(&paths, |_, work| {
            if let Some(edit) = work.conflict_marker() {
                let credit = credits.credit(edit)?;
                marked.extend((credit.is_nobodys() || credit.is_uncertain()).then(|| work.path.clone()));
            }
            let lines = work.by_edit().into_iter().map(|(edit, count)| (&work.path, edit, count));
            // Putting the old name back undoes half of a rename.
            let departures = work.renames().filter_map(|edit| Some((work.old_name()?, edit, Count::default())));
            for (path, edit, count) in lines.chain(departures).filter(|(path, ..)| files.dirty.contains(*path)) {
                let credit = credits.credit(edit)?;
                if !with_gits && (credit.evidence == Evidence::Git || credits.is_mere_spacing(edit)?) {
                    continue;
                }
                for lineage in protectors(&credits.authors, &credit) {
                    let branch = branches.holding(edit).map(|branch| branch.name.clone());
                    let sum = sums.entry((path.clone(), lineage, credit.is_uncertain(), branch)).or_default();
                    sum.added += count.added;
                    sum.removed += count.removed;
                }
            }
            Ok(())
        })?;
        let share = |((path, lineage, is_uncertain, branch), count)| Share {
            has_markers: marked.contains(&path),
            lineage,
            is_uncertain,
            path,
            count,
            branch,
        };
        Ok(sums.into_iter().map(share).collect())
    })
}

/// What is uncertain has the protection of a hand edit, and of each candidate's work.
fn protectors(authors: &Authors, credit: &Credit) -> Vec<Vec<AgentName>> {
    let mut lineages = authors.lineages(credit);
    lineages.retain(|lineage| !lineage.is_empty());
    lineages.extend(credit.is_uncertain().then(|| vec![AgentName::human()]));
    lineages
}

pub fn is_any_recorded(repo: &Repo) -> Result<bool> {
    Ok(ledger::read(repo, ledger::Authors::exist)?.unwrap_or(false))
}

/// Records the files that the caller is about to commit, and says what uncommitted work the commit has. That may
/// leave out the caller's own, and is nothing for the human, who is free to commit anything.
/// Edits to files that last changed before `since` are left out, and so is what git wrote.
pub fn carried_by_commit(call: &Call, staged: &[Staged], since: Option<i64>) -> Result<Vec<Carried>> {
    let repo = call.project.repo()?;
    if !is_any_recorded(repo)? {
        return Ok(Vec::new());
    }
    // A submodule's pointer is a file on neither side.
    let staged: Vec<&Staged> =
        staged.iter().filter(|change| change.before.is_some() || change.after.is_some()).collect();
    let files = ScanScope::of_files(staged.iter().map(|change| change.path.clone()));
    // An added file may be a deleted one renamed, and is then worth a first scan.
    let files = if staged.iter().any(|change| change.after.is_none()) { files } else { files.only_known() };
    calls::note_running(call)?;

    let has_tasks = !call.agent.is_human() && ledger::read(repo, ledger::turns::has_tasks)? == Some(true);
    if has_tasks {
        turns::end_lost_tasks(&call.project)?;
    }
    let branches = if call.agent.is_human() { Default::default() } else { branches::now(repo)? };
    files.scan(&call.project, |ledger| {
        if call.agent.is_human() {
            return Ok(Vec::new());
        }
        let mut credits = Credits::new(ledger)?;
        let failed =
            if has_tasks { ledger.turns_left_behind(&credits.authors.family(&call.agent.name))? } else { Vec::new() };
        let is_all_its_own = failed.is_empty() && !branches.all.iter().any(|branch| branch.holds_lines());
        let own = if is_all_its_own { credits.authors.named(&call.agent.name) } else { BTreeSet::new() };
        let mut carried = Vec::new();
        for (path, id) in staged_edits(ledger, &staged, &own, call.agent.hooked)? {
            let Some(edit) = credits.edit(id)?.cloned() else {
                let lineages = vec![vec![AgentName::human()]];
                carried.extend(since.is_none().then_some(Carried {
                    path,
                    edit: id,
                    lineages,
                    left_by: None,
                    branch: None,
                }));
                continue;
            };
            let is_work = edit.credit.evidence != Evidence::Git && !credits.is_mere_spacing(id)?;
            if is_work && since.is_none_or(|since| edit.stamp > since) {
                reservations::contest(ledger, call, edit.clone())?;
                let left_by = failed.iter().find(|turn| edit.turn == Some(turn.id)).cloned();
                let (lineages, branch) = (protectors(&credits.authors, &edit.credit), branches.holding(id));
                carried.push(Carried { path, edit: id, lineages, left_by, branch: branch.map(|it| it.name.clone()) });
            }
        }
        Ok(carried)
    })
}

/// The edits whose work is staged, each with its file. Files that only `own` have changed are left out.
/// Unless all of the committer's edits are reported, a change that was never seen being made may well be its own.
fn staged_edits(
    ledger: &LedgerTx,
    staged: &[&Staged],
    own: &BTreeSet<AuthorId>,
    are_edits_reported: bool,
) -> Result<Vec<(RepoPath, EditId)>> {
    let deletions = staged.iter().filter(|change| change.after.is_none());
    let deleted: HashSet<&ObjectId> = deletions.filter_map(|change| Some(&change.before.as_ref()?.id)).collect();
    let is_only_seen = |head: &Edit| {
        head.parent.is_none()
            && head.credit.is_nobodys()
            && head.detail.sources.is_empty()
            && head.detail.same_as.is_none()
    };
    let (mut found, mut paths) = (Vec::new(), Vec::new());
    for change in staged {
        match ledger.head_edit(&change.path)?.filter(|head| are_edits_reported || !is_only_seen(head)) {
            Some(head) if is_plainly_own(ledger, own, change, &head)? => {}
            Some(_) => paths.push(change.path.clone()),
            // No agent is known to have made this new file, and it is no old one under a new name.
            None if change.before.is_none() && change.after.as_ref().is_some_and(|new| !deleted.contains(&new.id)) => {
                found.push((change.path.clone(), BASE))
            }
            None => {}
        }
    }
    if paths.is_empty() {
        return Ok(found);
    }
    let in_index = staged_files(ledger.repo, staged.iter().copied())?;
    Baseline::head(ledger, &paths)?.for_each_work(&paths, |_, work| {
        let names = work.weave.names(&work.path);
        let names: Vec<&RepoPath> = names.iter().filter(|name| in_index.contains_key(*name)).collect();
        for edit in work.carried_by(&in_index) {
            found.extend(names.iter().map(|name| ((*name).clone(), edit)));
        }
        Ok(())
    })?;
    Ok(found)
}

/// What the index has for these files, with nothing for one that it deletes.
pub fn staged_files<'s>(
    repo: &Repo,
    staged: impl Iterator<Item = &'s Staged> + Clone,
) -> Result<HashMap<RepoPath, Option<Blob>>> {
    let mut blobs =
        repo.blobs(staged.clone().filter_map(|change| Some((change.path.clone(), change.after.clone()?))))?;
    Ok(staged.map(|change| (change.path.clone(), blobs.remove(&change.path))).collect())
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

/// The other live agents that answer for uncommitted lines in the caller's worktree.
pub fn others_with_work(call: &Call) -> Result<BTreeSet<AgentName>> {
    let (me, mut carers, mut others) = (&call.agent.name, Carers::new(&call.project), BTreeSet::new());
    for share in shares(&call.project, &[Pattern::everything()])? {
        others.extend(carers.of(&share.lineage, std::slice::from_ref(me))?.filter(|carer| carer != me));
    }
    Ok(others)
}
