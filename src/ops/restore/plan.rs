//! Planning a restore. Nothing is written until the plan is applied.

use std::collections::{BTreeSet, HashSet};

use super::super::revert::RevertConflict;
use crate::{
    base::{AgentName, RepoPath, Result},
    credit::losses,
    ledger::{
        Content, Credits, Detail, LedgerTx, Returning, SavedFile, Version, disk,
        journal::{FileWrite, Rewrite},
    },
    symbols,
    weave::{ConflictKind, EditId, Merged},
};

pub struct FilePlan {
    pub path: RepoPath,
    pub before: Option<Content>,
    pub after: Option<Content>,
    /// Nothing while a conflict stands.
    pub write: Option<FileWrite>,
    pub conflicts: Vec<RevertConflict>,
    /// Whose lines go. The human stands for hand edits.
    pub losers: BTreeSet<AgentName>,
}

impl FilePlan {
    /// Whether it changes only lines that nobody has touched since, and so can share the file with others' edits.
    pub fn is_an_edit(&self) -> bool {
        self.conflicts.is_empty()
            && self.after.is_some()
            && self.before.iter().chain(&self.after).all(|it| it.version.is_text())
    }
}

/// A file as the ledger has it now.
struct Present {
    path: RepoPath,
    edit: Option<EditId>,
    version: Option<Version>,
}

struct Planner<'a> {
    ledger: &'a LedgerTx<'a>,
    credits: Credits<'a>,
    is_wipe: bool,
    force: bool,
}

/// The files have just been scanned. Those that need no change are left out.
pub fn make(ledger: &LedgerTx, entry: &Rewrite, saved: &[SavedFile], force: bool) -> Result<Vec<FilePlan>> {
    let mut planner = Planner { ledger, credits: Credits::new(ledger)?, is_wipe: entry.kind == "wipe", force };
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
                plans.extend(planner.file(file, base, &planner.present(path)?)?);
            }
        }
    }
    // Undoing a restore takes the lines away from their authors again.
    for plan in plans.iter_mut().filter(|plan| entry.kind == "restore" && plan.conflicts.is_empty()) {
        plan.losers = planner.losers(&plan.path, plan.after.as_ref(), plan.after.as_ref())?;
    }
    let going: Vec<RepoPath> = plans.iter().filter(|plan| plan.after.is_none()).map(|plan| plan.path.clone()).collect();
    let going: HashSet<&RepoPath> = going.iter().collect();
    for plan in
        plans.iter_mut().filter(|plan| plan.after.is_some() && !disk::is_cleared_by(ledger.repo, &plan.path, &going))
    {
        plan.conflicts = vec![RevertConflict::of_whole_file(
            &plan.path,
            ConflictKind::PathTaken,
            "a folder, a link or another file is in its place",
        )];
        plan.write = None;
    }
    Ok(plans)
}

impl Planner<'_> {
    fn present(&self, path: RepoPath) -> Result<Present> {
        let head = self.ledger.head(&path)?;
        Ok(Present { path, edit: head.as_ref().map(|head| head.edit), version: head.and_then(|head| head.version) })
    }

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
        let committed = ledger.repo.files_in_commit(ledger.head_commit()?, std::slice::from_ref(&file.path))?;
        let committed = committed.get(&file.path).map(Content::of_blob);
        let (Some(edit), Some(before)) = (file.edit_before, file.before) else { return Ok(file.before) };
        let base = match self.load(file.after)? {
            Some(after) if committed.as_ref().is_none_or(|committed| committed.version != after.version) => {
                if !before.is_text() || !after.version.is_text() {
                    return Ok(file.after);
                }
                let weave = ledger.weave(edit)?;
                let pending = weave.against(committed.map(|content| content.woven()).as_ref());
                let loss = pending.lost_to(&after.bytes, true);
                Some(Content::new(loss.base(&loss.edits()).into(), before.mode))
            }
            _ => committed,
        };
        base.map(|base| ledger.save(&base)).transpose()
    }

    fn renamed(&mut self, left: &SavedFile, arrival: &SavedFile) -> Result<Vec<FilePlan>> {
        let (old_place, new_place) = (self.present(arrival.path.clone())?, self.present(left.path.clone())?);
        if new_place.version.is_some() || old_place.version.is_none() {
            let plans = [self.file(left, left.after, &new_place)?, self.file(arrival, arrival.after, &old_place)?];
            return Ok(plans.into_iter().flatten().collect());
        }
        let mut plan = match self.file(left, arrival.after, &old_place)? {
            Some(plan) => plan,
            None => self.written(&old_place, self.load(old_place.version)?, Detail::default())?,
        };
        let Some(write) = &mut plan.write else { return Ok(vec![plan]) };
        (write.path, write.edit_before, write.before) = (left.path.clone(), new_place.edit, None);
        write.detail.moved_from = Some((&arrival.path).into());
        (plan.path, plan.before) = (left.path.clone(), None);
        let departure = Detail { moved_to: Some((&left.path).into()), ..Detail::default() };
        Ok(vec![plan, self.written(&old_place, None, departure)?])
    }

    fn file(&mut self, file: &SavedFile, base: Option<Version>, now: &Present) -> Result<Option<FilePlan>> {
        if now.version == file.before || base == file.before {
            return Ok(None);
        }
        let whole = Detail { same_as: file.edit_before, ..Detail::default() };
        if now.version == base || now.version.is_none() && file.after.is_none() {
            return self.written(now, self.load(file.before)?, whole).map(Some);
        }
        let merged = match (file.before, now.version) {
            (Some(saved), Some(present)) => losses::merge_saved(self.ledger, base, saved, present)?,
            _ => None,
        };
        let conflicts = match (merged, file.before.zip(now.version)) {
            (Some(merged), Some((saved, present))) if merged.conflicts.is_empty() => {
                let mode = if base.is_some_and(|base| base.mode == present.mode) { saved.mode } else { present.mode };
                let content = Content::new(merged.content.into(), mode);
                if content.version == present {
                    return Ok(None);
                }
                match self.broken_syntax(&now.path, [saved, present], &content)? {
                    Some(conflict) => vec![conflict],
                    None => {
                        let returns = file.edit_before.map(|from| Returning { from, lines: merged.returns });
                        return self.written(now, Some(content), Detail { returns, ..Detail::default() }).map(Some);
                    }
                }
            }
            (Some(merged), _) => self.conflicts(&merged, now)?,
            (None, _) => {
                let what = if now.version.is_some() { "it has changed since" } else { "it has been deleted since" };
                let agent = now.edit.map(|edit| self.credits.likely(edit)).transpose()?.flatten();
                vec![RevertConflict { agent, ..RevertConflict::of_whole_file(&now.path, ConflictKind::Changed, what) }]
            }
        };
        let mut plan = FilePlan { conflicts, ..self.written(now, self.load(file.before)?, whole)? };
        if self.force {
            plan.losers = self.losers(&now.path, plan.after.as_ref(), self.load(base)?.as_ref())?;
        } else {
            plan.write = None;
        }
        Ok(Some(plan))
    }

    fn written(&self, now: &Present, after: Option<Content>, detail: Detail) -> Result<FilePlan> {
        let write = FileWrite {
            path: now.path.clone(),
            edit_before: now.edit,
            before: now.version,
            after: after.as_ref().map(|content| content.version),
            parent: now.edit,
            detail,
        };
        let before = self.load(now.version)?;
        Ok(FilePlan {
            path: now.path.clone(),
            before,
            after,
            write: Some(write),
            conflicts: Vec::new(),
            losers: BTreeSet::new(),
        })
    }

    /// Two insertions that each parse may not together, as with two last items of a JSON list.
    fn broken_syntax(&self, path: &RepoPath, sides: [Version; 2], merged: &Content) -> Result<Option<RevertConflict>> {
        let first_error = |text: &[u8]| symbols::outline(path, text).and_then(|outline| outline.first_error);
        let Some(line) = first_error(&merged.bytes) else { return Ok(None) };
        for side in sides {
            if first_error(&self.ledger.load(side)?.bytes).is_some() {
                return Ok(None);
            }
        }
        Ok(Some(RevertConflict::of_syntax(path, &merged.bytes, line, "it would no longer parse")))
    }

    fn conflicts(&mut self, merged: &Merged, now: &Present) -> Result<Vec<RevertConflict>> {
        let weave = self.ledger.weave_of(&now.path)?;
        let blame: Vec<EditId> = weave.blame().map(|(edit, _)| edit).collect();
        let mut conflicts = Vec::new();
        for conflict in &merged.conflicts {
            // Lines that were deleted have no author to read, and the latest edit is the best guess.
            let by = if conflict.present_text.is_some() { blame.get(conflict.line).copied() } else { now.edit };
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
