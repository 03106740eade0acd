//! Planning a restore. Nothing is written until the plan is applied.

use std::collections::{BTreeSet, HashSet};

use crate::{
    base::{AgentName, RepoPath, Result},
    credit::{
        losses,
        work::{Baseline, FilePlan, RevertConflict, TreeChange},
    },
    ledger::{Content, Credits, Detail, LedgerTx, Returning, RewriteKind, SavedFile, Version, journal::Rewrite},
    weave::{ConflictKind, EditId, Merged},
};

struct Planner<'a> {
    ledger: &'a LedgerTx<'a>,
    credits: Credits<'a>,
    is_wipe: bool,
    /// The files that are not to be merged.
    whole: &'a [RevertConflict],
}

/// The files have just been scanned. Those that need no change are left out. One that has a conflict, or is named
/// in `known`, is planned as it was saved, which is what forcing writes.
pub fn make(ledger: &LedgerTx, entry: &Rewrite, saved: &[SavedFile], known: &[RevertConflict]) -> Result<TreeChange> {
    let mut planner =
        Planner { ledger, credits: Credits::new(ledger)?, is_wipe: entry.kind == RewriteKind::Wipe, whole: known };
    let mut plans = Vec::new();
    // A revert that undid a rename has an entry for each name. The one that it wrote has what was edited since.
    let arrival = |file: &SavedFile| {
        let to = RepoPath::from(file.detail.moved_to.as_ref()?);
        saved.iter().find(|other| other.path == to && other.detail.moved_from.is_some())
    };
    for file in saved.iter().filter(|file| file.detail.moved_from.is_none()) {
        match arrival(file) {
            Some(arrival) => plans.extend(planner.renamed(file, arrival)?),
            None => {
                let path = if planner.is_wipe || file.after.is_some() {
                    ledger.present_name(&file.path)?
                } else {
                    file.path.clone()
                };
                let base = planner.base(file)?;
                plans.extend(planner.file(file, base, &path)?);
            }
        }
    }
    // Undoing a restore takes the lines away from their authors again.
    for plan in plans.iter_mut().filter(|plan| entry.kind == RewriteKind::Restore && plan.conflicts.is_empty()) {
        plan.losers = planner.losers(&plan.path, plan.after.as_ref(), plan.after.as_ref())?;
    }
    let mut change = TreeChange { files: plans };
    change.check_places(ledger.repo)?;
    Ok(change)
}

impl Planner<'_> {
    fn load(&self, version: Option<Version>) -> Result<Option<Content>> {
        version.map(|version| self.ledger.load(version)).transpose()
    }

    /// The version from which the saved one differs by just what is to come back.
    fn base(&self, file: &SavedFile) -> Result<Option<Version>> {
        let ledger = self.ledger;
        if !self.is_wipe {
            return Ok(file.after);
        }
        if file.told.is_some() {
            return Ok(file.base);
        }
        // Format 1 kept no base, so the work is taken to be whatever of the saved file is still not committed.
        let (Some(edit), Some(before)) = (file.edit_before, file.before) else { return Ok(file.before) };
        let work = Baseline::head(ledger, &[])?.work_at(&file.path, edit)?;
        let base = match self.load(file.after)? {
            Some(after) if work.base.as_ref().is_none_or(|committed| committed.version != after.version) => {
                if !before.is_text() || !after.version.is_text() {
                    return Ok(file.after);
                }
                let loss = work.lost_to(&after.bytes, true);
                Some(Content::new(loss.base(&loss.edits()).into(), before.mode))
            }
            _ => work.base.clone(),
        };
        base.map(|base| ledger.save(&base, None)).transpose()
    }

    fn renamed(&mut self, left: &SavedFile, arrival: &SavedFile) -> Result<Vec<FilePlan>> {
        let (here, there) = (self.ledger.head(&arrival.path)?, self.ledger.head(&left.path)?);
        if there.as_ref().is_some_and(|head| head.version.is_some()) || here.is_none_or(|head| head.version.is_none()) {
            let plans = [self.file(left, left.after, &left.path)?, self.file(arrival, arrival.after, &arrival.path)?];
            return Ok(plans.into_iter().flatten().collect());
        }
        let plan = match self.file(left, arrival.after, &arrival.path)? {
            Some(plan) => plan,
            None => {
                // Only the name comes back, and it is the work of whoever gave it first.
                let mut plan = FilePlan::of_head(self.ledger, &arrival.path, None)?;
                plan.after = plan.before.clone();
                if plan.after.as_ref().map(|content| content.version) == left.before {
                    plan.detail.same_as = left.edit_before;
                } else {
                    plan.detail.returns = left.edit_before.map(|from| Returning { from, lines: Vec::new() });
                }
                plan
            }
        };
        Ok(vec![FilePlan { moves_to: Some((left.path.clone(), there.map(|head| head.edit))), ..plan }])
    }

    fn file(&mut self, file: &SavedFile, base: Option<Version>, path: &RepoPath) -> Result<Option<FilePlan>> {
        let now = self.ledger.head(path)?.and_then(|head| head.version);
        if now == file.before || base == file.before {
            return Ok(None);
        }
        let mut plan = FilePlan::of_head(self.ledger, path, self.load(file.before)?)?;
        plan.made_from.extend(file.before);
        plan.detail.same_as = file.edit_before;
        if now == base || now.is_none() && file.after.is_none() {
            return Ok(Some(plan));
        }
        plan.conflicts = self.whole.iter().filter(|conflict| conflict.path == *path).cloned().collect();
        let merged = match file.before.zip(now) {
            Some((saved, present)) => {
                losses::merge_saved(self.ledger, base, saved, present)?.map(|merged| (merged, saved, present))
            }
            None => None,
        };
        match merged {
            Some(_) if !plan.conflicts.is_empty() => {}
            Some((merged, saved, present)) if merged.conflicts.is_empty() => {
                let mode = if base.is_some_and(|base| base.mode == present.mode) { saved.mode } else { present.mode };
                let returns = file.edit_before.map(|from| Returning { from, lines: merged.returns });
                plan.after = Some(Content::new(merged.content.into(), mode));
                plan.detail = Detail { returns, ..Detail::default() };
                return Ok(Some(plan).filter(FilePlan::changes_something));
            }
            Some((merged, ..)) => plan.conflicts = self.conflicts(&merged, &plan)?,
            None => {
                let what = if now.is_some() { "it has changed since" } else { "it has been deleted since" };
                let agent = plan.head.map(|edit| self.credits.likely(edit)).transpose()?.flatten();
                plan.conflicts =
                    vec![RevertConflict { agent, ..RevertConflict::of_whole_file(path, ConflictKind::Changed, what) }];
            }
        }
        plan.losers = self.losers(path, plan.after.as_ref(), self.load(base)?.as_ref())?;
        Ok(Some(plan))
    }

    fn conflicts(&mut self, merged: &Merged, now: &FilePlan) -> Result<Vec<RevertConflict>> {
        let weave = self.ledger.weave_of(&now.path)?;
        let blame: Vec<EditId> = weave.blame().map(|(edit, _)| edit).collect();
        let mut conflicts = Vec::new();
        for conflict in &merged.conflicts {
            // Lines that were deleted have no author to read, and the latest edit is the best guess.
            let by = if conflict.present_text.is_some() { blame.get(conflict.line).copied() } else { now.head };
            let shown = |text: &Option<Vec<u8>>| text.as_deref().map_or("(deleted)".to_owned(), RevertConflict::shown);
            conflicts.push(RevertConflict {
                path: now.path.clone(),
                line: conflict.line + 1,
                kind: conflict.kind,
                agent: by.map(|edit| self.credits.likely(edit)).transpose()?.flatten(),
                reverted_text: shown(&conflict.saved_text),
                other_text: shown(&conflict.present_text),
            });
        }
        Ok(conflicts)
    }

    /// The authors of the lines that the file has gained since `base`, and that `saved` lacks.
    fn losers(
        &mut self,
        path: &RepoPath,
        saved: Option<&Content>,
        base: Option<&Content>,
    ) -> Result<BTreeSet<AgentName>> {
        let weave = self.ledger.weave_of(path)?;
        let gained = weave.dropped_by(&base.map(Content::woven).unwrap_or_default());
        let gained: HashSet<(EditId, &[u8])> = gained.into_iter().collect();
        let mut losers = BTreeSet::new();
        for line in weave.dropped_by(&saved.map(Content::woven).unwrap_or_default()) {
            if gained.contains(&line) {
                losers.insert(self.credits.likely(line.0)?.unwrap_or_else(AgentName::human));
            }
        }
        Ok(losers)
    }
}
