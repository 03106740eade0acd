//! Which of the agents' hunks wait for the person's review.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    time::Duration,
};

use super::work::{Baseline, Work};
use crate::{
    base::{AgentName, RepoPath, Result, Time, progress::Progress},
    git::{ObjectId, Repo},
    ledger::{self, BranchState, Branches, Credits, Evidence, LedgerTx, ReviewCounts},
    weave::{BASE, Block, EditId, Group},
};

const WEEK: Duration = Duration::from_hours(7 * 24);

/// A review covers what this commit lacks: the uncommitted work, and the last week's commits that are not pushed.
pub struct Basis {
    pub commit: Option<ObjectId>,
    head: Option<ObjectId>,
}

/// Uncertain edits can be settled also once they have been kept or pushed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Waiting,
    AlsoUncertain,
}

impl Basis {
    pub fn of(repo: &Repo, now: Time) -> Result<Self> {
        let head = repo.head()?;
        Ok(Self {
            commit: head.as_deref().map(|head| repo.before_unpushed(head, now - WEEK)).transpose()?.flatten(),
            head,
        })
    }

    /// Nothing if that is this commit itself.
    pub fn head<'a>(&self, ledger: &'a LedgerTx<'a>, paths: &[RepoPath]) -> Result<Option<Baseline<'a>>> {
        (self.head != self.commit).then(|| Baseline::of_commit(ledger, self.head.as_deref(), paths)).transpose()
    }

    /// Those that the commits since have changed. One that the ledger has never seen has no hunk, and is left out.
    pub fn committed_files(&self, repo: &Repo) -> Result<Vec<RepoPath>> {
        let Some(head) = self.head.as_ref().filter(|_| self.head != self.commit) else { return Ok(Vec::new()) };
        let known = BTreeSet::from_iter(ledger::read(repo, ledger::search::all_paths)?.unwrap_or_default());
        let changes = repo.between(self.commit.as_deref(), head)?.into_iter().filter(|it| known.contains(&it.path));
        Ok(changes.filter(|it| it.before.is_some() || it.after.is_some()).map(|it| it.path).collect())
    }
}

/// The latest edit that has a part in it, which says whose it is.
pub fn edit_of(block: &Block) -> EditId {
    block.hunks.last().map_or(0, |(edit, _)| *edit)
}

/// `work` is against the basis. That alone misses the removal of a line that is newer than the basis.
fn lacked(work: &Work, head: &mut Option<Baseline>) -> Result<BTreeSet<EditId>> {
    let mut lacked = work.edits();
    if work.base.is_none() {
        lacked.extend(work.weave.edits().range(work.weave.created_by().unwrap_or(BASE)..));
    } else if let Some(head) = head {
        lacked.extend(head.work_of(&work.path, work.weave.clone())?.edits());
    }
    Ok(lacked)
}

pub fn blocks(
    ledger: &LedgerTx,
    credits: &mut Credits,
    branches: &Branches,
    work: &Work,
    head: &mut Option<Baseline>,
    wanted: Wanted,
) -> Result<Vec<Block>> {
    let (lacked, mut groups) = (lacked(work, head)?, HashMap::new());
    let all = if wanted == Wanted::Waiting { lacked.clone() } else { work.weave.edits() };
    for &id in &all {
        let Some(edit) =
            credits.edit(id)?.filter(|it| !it.credit.is_nobodys() && it.credit.evidence != Evidence::Rewrite)
        else {
            continue;
        };
        // An uncertain edit is settled as a whole, so it is shown as one.
        let is_whole = edit.credit.is_uncertain();
        let is_pushed =
            !lacked.contains(&id) || branches.of(id).is_some_and(|branch| branch.state != BranchState::Local);
        let is_forced = is_whole && wanted == Wanted::AlsoUncertain;
        if is_forced || !is_pushed {
            let author = edit.credit.author.filter(|_| !is_whole).unwrap_or(-id);
            groups.insert(id, (Group { author, turn: edit.turn.map(|turn| turn.0), is_whole }, is_forced));
        }
    }
    if groups.is_empty() {
        return Ok(Vec::new());
    }
    let kept = ledger.kept_hunks(&groups.keys().copied().collect())?;
    Ok(work.weave.blocks(&|hunk| {
        groups.get(&hunk.0).filter(|(_, is_forced)| *is_forced || !kept.contains(&hunk)).map(|it| it.0)
    }))
}

/// How many wait, by agent. `dirty` have just been scanned. A file is looked at again only when it has changed.
pub fn counts(repo: &Repo, dirty: BTreeSet<RepoPath>, now: Time) -> Result<BTreeMap<AgentName, usize>> {
    let basis = Basis::of(repo, now)?;
    let paths = Vec::from_iter(&dirty | &basis.committed_files(repo)?.into_iter().collect());
    let entries = repo.entries_in_commit(basis.commit.as_deref(), &paths)?;
    let newer = repo.entries_in_commit(basis.head.as_deref().filter(|_| basis.head != basis.commit), &paths)?;
    LedgerTx::open(repo, |ledger| {
        let (branches, mut credits, mut sums) = (ledger.branches()?, Credits::new(ledger)?, BTreeMap::new());
        let pushed = branches.all.iter().filter(|it| it.state != BranchState::Local).map(|it| &it.tip[..8]);
        let (pushed, mut baseline) =
            (String::from_iter(pushed), Baseline::of_commit(ledger, basis.commit.as_deref(), &[])?);
        let mut at_head = basis.head(ledger, &[])?;
        let mut progress = Progress::begin("Counting hunks in files", paths.len());
        for path in &paths {
            progress.advance();
            ledger.give_way()?;
            let Some(head) = ledger.head(path)? else { continue };
            let [old, new] = [&entries, &newer].map(|entries| entries.get(path).map_or("", |entry| &entry.id));
            let key = format!("{old} {new} {pushed}");
            let counts = match ledger.review_counts(path, head.edit, &key)? {
                Some(known) => known,
                None => {
                    let mut counts = ReviewCounts::default();
                    // A renamed file counts under its new name.
                    let work = baseline.work(path)?.filter(|work| work.path == *path);
                    for block in work
                        .map(|work| blocks(ledger, &mut credits, &branches, &work, &mut at_head, Wanted::Waiting))
                        .transpose()?
                        .unwrap_or_default()
                    {
                        let credit = credits.credit(edit_of(&block))?;
                        *counts
                            .0
                            .entry(credits.authors.makers(&credit).pop().unwrap_or_else(AgentName::human))
                            .or_default() += 1;
                    }
                    ledger.save_review_counts(path, head.edit, &key, &counts).map(|()| counts)?
                }
            };
            counts.0.into_iter().for_each(|(agent, count)| *sums.entry(agent).or_default() += count);
        }
        Ok(sums)
    })
}
