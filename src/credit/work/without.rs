//! The files without some edits' work, committed or not.

use std::{
    collections::{BTreeSet, HashSet},
    rc::Rc,
};

use bstr::ByteSlice;
use bytes::Bytes;

use super::{
    conflict::RevertConflict,
    landings::Landings,
    selection::Selection,
    tree_change::{FilePlan, IN_ITS_PLACE, TreeChange},
};
use crate::{
    base::{AgentName, Error, RepoPath, Result, progress::Progress, text},
    ledger::{
        Content, Credits, LedgerTx, Undoing, Version,
        disk::{self, Stat},
    },
    weave::{self, ConflictKind, EditId, Hunk, Rules, Strategy, Weave},
};

/// The revert has no number until it is written.
const REVERT: EditId = EditId::MAX;
/// How many of the versions from before the chosen edits a result is compared with.
const MOST_EARLIER: usize = 8;

#[derive(Default)]
pub struct Removal {
    /// The files that change, or have a conflict.
    pub change: TreeChange,
    pub warnings: Vec<String>,
    /// Files with edits that only may be meant, and were left.
    pub uncertain: Vec<RepoPath>,
}

struct Planner<'a> {
    ledger: &'a LedgerTx<'a>,
    credits: Credits<'a>,
    /// Nothing for weaves that are not the ledger's, whose revert is stored as a plain change.
    landings: Option<Landings<'a>>,
    strategy: Strategy,
    hunks: Option<&'a BTreeSet<Hunk>>,
    warnings: Vec<String>,
    /// Where the files that are planned so far will be.
    filled: HashSet<RepoPath>,
}

/// `paths` are the files that those edits changed, just scanned. It appends no edit and sends no mail.
pub fn without(
    ledger: &LedgerTx,
    selection: &Selection,
    paths: &BTreeSet<RepoPath>,
    strategy: Strategy,
) -> Result<Removal> {
    let repo = ledger.repo;
    let credits = Credits::new(ledger)?;
    let (mut chosen, mut left_out) = (BTreeSet::new(), BTreeSet::new());
    for edit in selection.history(ledger)? {
        if selection.has(&credits.authors, Some(&edit)) {
            chosen.insert(edit.id)
        } else {
            left_out.insert(edit.id)
        };
    }
    let landings = Some(Landings::new(ledger));
    let mut planner = Planner {
        ledger,
        credits,
        landings,
        strategy,
        hunks: selection.hunks.as_ref(),
        warnings: Vec::new(),
        filled: HashSet::new(),
    };

    let mut paths: Vec<&RepoPath> = paths.iter().filter(|path| selection.covers(path, repo.case)).collect();
    let missing: Vec<RepoPath> = paths.iter().filter(|path| !repo.absolute(path).exists()).copied().cloned().collect();
    let outside = repo.left_out(&missing)?;
    if !outside.is_empty() {
        let outside = text::list(paths.extract_if(.., |path| outside.contains(*path)).collect::<Vec<_>>());
        planner.warnings.push(format!(
            "The sparse checkout leaves out {outside}, so any work there stays. `git sparse-checkout add` brings it in."
        ));
    }
    let (mut removal, mut progress) =
        (Removal::default(), Progress::begin("Planning the revert of files", paths.len()));
    for path in paths {
        progress.advance();
        ledger.give_way()?;
        let weave = ledger.weave_of(path)?;
        let marks = weave.edits();
        if !marks.is_disjoint(&left_out) {
            removal.uncertain.push(path.clone());
        }
        if !marks.is_disjoint(&chosen) {
            let file = planner.file(path, &weave, marks.intersection(&chosen).copied().collect())?;
            planner.add(file, &mut removal.change);
        }
    }
    removal.change.check_places(repo)?;
    Ok(Removal { warnings: planner.warnings, ..removal })
}

/// A file as other clones' credit has it.
pub struct SharedFile {
    pub path: RepoPath,
    pub weave: Weave,
    /// Each edit that has replaced a line which no commit has had, with the edit that wrote it.
    pub replaced: Vec<[EditId; 2]>,
}

/// The same for weaves that were made from other clones' credit. `credits` knows their edits.
pub fn without_shared<'a>(
    ledger: &'a LedgerTx<'a>,
    credits: Credits<'a>,
    selection: &Selection,
    files: &[SharedFile],
    strategy: Strategy,
) -> Result<Removal> {
    let (warnings, filled, mut change): (_, _, TreeChange) = Default::default();
    let mut planner = Planner { ledger, credits, landings: None, strategy, hunks: None, warnings, filled };
    for SharedFile { path, weave, replaced } in files {
        let mut edits = selection.among(&mut planner.credits, weave.edits().into_iter().chain(replaced.concat()))?;
        let conflicts = planner.lines_that_cannot_return(path, weave, replaced, &mut edits)?;
        let mut file = planner.file(path, weave, edits.into_iter().collect())?;
        file.conflicts.extend(conflicts);
        planner.add(file, &mut change);
    }
    change.check_places(ledger.repo)?;
    Ok(Removal { change, warnings: planner.warnings, uncertain: Vec::new() })
}

impl Planner<'_> {
    fn add(&mut self, file: FilePlan, change: &mut TreeChange) {
        if file.changes_something() || !file.conflicts.is_empty() {
            self.filled.extend(file.after.as_ref().map(|_| file.final_path().clone()));
            change.files.push(file);
        }
    }

    /// Only the author's clone has a line that was replaced before it was committed, so taking out what replaced it would
    /// lose it here. Unless that is forced, such an edit is no longer among the `chosen`.
    fn lines_that_cannot_return(
        &mut self,
        path: &RepoPath,
        weave: &Weave,
        replaced: &[[EditId; 2]],
        chosen: &mut BTreeSet<EditId>,
    ) -> Result<Vec<RevertConflict>> {
        let (mut conflicts, mut stuck) = (Vec::new(), BTreeSet::new());
        for &[later, first] in replaced.iter().filter(|[later, first]| chosen.contains(later) != chosen.contains(first))
        {
            let Some((line, (_, text))) = (1..).zip(weave.blame()).find(|(_, (edit, _))| *edit == later) else {
                continue;
            };
            if chosen.contains(&first) {
                let who = self.credits.likely(later)?.map_or("a hand edit".to_owned(), |agent| agent.to_string());
                self.warnings.push(format!(
                    "{path}:{line}: {who} rewrote part of this work before it was committed, and that stands."
                ));
            } else if stuck.insert(later) {
                conflicts.push(RevertConflict {
                    path: path.clone(),
                    line,
                    kind: ConflictKind::Rewritten,
                    agent: self.credits.likely(first)?,
                    reverted_text: RevertConflict::shown(text),
                    other_text:
                        "(a line that was replaced here before the commit. Only the author's clone can bring it back)"
                            .into(),
                });
            }
        }
        chosen.retain(|edit| self.strategy == Strategy::Force || !stuck.contains(edit));
        Ok(conflicts)
    }

    fn file(&mut self, path: &RepoPath, weave: &Weave, edits: Vec<EditId>) -> Result<FilePlan> {
        let ledger = self.ledger;
        let chosen = |edit: EditId| edits.binary_search(&edit).is_ok();
        let mut spared = self.hunks.map(|wanted| Vec::from_iter(&weave.hunks() - wanted)).unwrap_or_default();
        spared.retain(|(edit, _)| chosen(*edit));
        let mut undone = weave.undo_by(Rules::LATEST, &chosen, &spared, self.strategy, REVERT);
        let is_whole = |id: EditId| chosen(id) && spared.iter().all(|(edit, _)| *edit != id);
        let after = undone.weave.render().map(|woven| ledger.unweave(woven, undone.weave.mode(), None)).transpose()?;
        let mut plan = FilePlan::of_head(ledger, path, after)?;
        plan.made_from = self.versions_before(&edits)?;

        for conflict in &undone.conflicts {
            plan.conflicts.push(RevertConflict {
                path: path.clone(),
                line: conflict.line,
                kind: conflict.kind,
                agent: self.credits.likely(conflict.by)?,
                reverted_text: RevertConflict::shown(&conflict.reverted_text),
                other_text: RevertConflict::shown(&conflict.other_text),
            });
        }
        for &(line, edit) in &undone.superseded {
            // Notes do not tell a revert from a hand edit.
            let nobody = if self.landings.is_some() { "a hand edit" } else { "a later change" };
            let who = self.credits.likely(edit)?.map_or(nobody.to_owned(), |agent| agent.to_string());
            self.warnings
                .push(format!("{path}:{line}: {who} has rewritten or deleted part of this work, and that stands."));
        }
        for &edit in &undone.forced {
            plan.losers.insert(self.credits.likely(edit)?.unwrap_or_else(AgentName::human));
        }
        if weave.exists()
            && undone.weave.exists()
            && weave.created_by().is_some_and(is_whole)
            && plan.conflicts.is_empty()
        {
            self.warnings.push(format!("{path} stays, because it has others' lines."));
        }

        let names = undone.weave.names(path);
        let old_name = undone.weave.undo_renames(&is_whole).filter(|to| to != path);
        self.settle_place(&mut plan, old_name)?;
        plan.conflicts.extend(returning_markers(&plan));
        let mut known = Vec::new();
        for &edit in &edits {
            known.extend(self.credits.edit(edit)?.cloned());
        }
        if let Some(landings) = &mut self.landings {
            let resumes = landings.resumed(REVERT, &known, &names, &Rc::new(undone.weave))?;
            plan.detail.undoes = Some(Undoing { edits, spared, strategy: self.strategy, resumes });
        }

        // A plan for many large files could not hold them all.
        for content in plan.before.iter_mut().chain(&mut plan.after) {
            if !content.is_shown() && ledger.has_content(content.version)? {
                *content = Content { version: content.version, bytes: Bytes::new() };
            }
        }
        Ok(plan)
    }

    /// The file as it was before each run of these edits.
    fn versions_before(&mut self, edits: &[EditId]) -> Result<Vec<Version>> {
        let mut versions = Vec::new();
        for &edit in edits {
            let parent = self.credits.edit(edit)?.and_then(|edit| edit.parent);
            if let Some(parent) = parent.filter(|parent| edits.binary_search(parent).is_err()) {
                versions.extend(self.credits.edit(parent)?.and_then(|parent| parent.version));
            }
            if versions.len() == MOST_EARLIER {
                break;
            }
        }
        Ok(versions)
    }

    /// Moves the file back to its old name, and leaves it alone where it cannot be written or deleted.
    fn settle_place(&self, plan: &mut FilePlan, old_name: Option<RepoPath>) -> Result<()> {
        let (ledger, path) = (self.ledger, &plan.path.clone());
        let conflict = |kind: ConflictKind, other: &str| RevertConflict::of_whole_file(path, kind, other);
        let is_taken = |at: &RepoPath| {
            Ok::<_, Error>(
                Stat::of(ledger.repo, at)?.exists()
                    || disk::obstacle(ledger.repo, at).is_some_and(|it| it != path.as_path())
                    || self.filled.contains(at),
            )
        };
        match old_name.filter(|_| plan.after.is_some() && plan.before.is_some()) {
            Some(to) if is_taken(&to)? => {
                plan.conflicts.push(conflict(ConflictKind::PathTaken, &format!("{to} exists again")))
            }
            Some(to) => plan.moves_to = Some((to.clone(), ledger.head(&to)?.map(|head| head.edit))),
            None => {}
        }
        let is_unstored = plan.before.iter().chain(&plan.after).any(|content| !content.version.is_stored());
        let obstacle = if is_unstored && plan.changes_something() {
            conflict(ConflictKind::TooLarge, "one of its versions is over 128 MiB, or could not be had from git")
        } else if plan.before.is_some() && plan.after.is_none() && ledger.repo.has_other_spelling(path)? {
            conflict(ConflictKind::PathTaken, "git has this file under another letter case")
        } else if plan.before.is_none() && plan.after.is_some() && self.filled.contains(path) {
            conflict(ConflictKind::PathTaken, IN_ITS_PLACE)
        } else {
            return Ok(());
        };
        plan.conflicts.push(obstacle);
        (plan.after, plan.moves_to) = (plan.before.clone(), None);
        Ok(())
    }
}

/// Taking out the edit that settled a merge would bring its conflict back.
fn returning_markers(plan: &FilePlan) -> Option<RevertConflict> {
    fn markers(text: &[u8]) -> Vec<usize> {
        let opens_conflict = |line: &[u8]| line.starts_with(b"<") && weave::is_conflict_marker(line);
        (1..).zip(text.lines()).filter(|(_, line)| opens_conflict(line)).map(|(number, _)| number).collect()
    }
    let (before, after) = plan.texts();
    let found = markers(after?);
    let why = "git's conflict markers would return, since this work settled a merge";
    (found.len() > markers(before.unwrap_or_default()).len())
        .then(|| RevertConflict::of_syntax(plan.final_path(), after.unwrap_or_default(), found[0], why))
}
