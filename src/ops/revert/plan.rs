//! Planning a revert. The plan is a value: nothing is written until it is applied.

use std::collections::{BTreeSet, HashSet};

use bytes::Bytes;

use super::{RevertConflict, subject::Subject};
use crate::{
    base::{AgentName, Error, RepoPath, Result, text},
    context::patterns,
    git::Repo,
    ledger::{Content, Credits, Detail, Head, LedgerTx, Undoing, disk, disk::Stat, journal::FileWrite},
    pattern::Pattern,
    weave,
    weave::{ConflictKind, EditId, Strategy},
};

pub struct Plan {
    pub files: Vec<FilePlan>,
    pub warnings: Vec<String>,
    /// Files with uncertain edits that were left out.
    pub uncertain: Vec<RepoPath>,
}

pub struct FilePlan {
    head: Head,
    /// Where the file goes, if a rename is undone.
    pub moves_to: Option<(RepoPath, Option<EditId>)>,
    /// Both are without their bytes if the ledger has those, and they are not [shown](Content::is_shown).
    pub before: Option<Content>,
    pub after: Option<Content>,
    undoing: Undoing,
    pub conflicts: Vec<RevertConflict>,
    /// The other agents whose lines forcing removes. The human stands for hand edits.
    pub losers: BTreeSet<AgentName>,
}

impl FilePlan {
    pub fn path(&self) -> &RepoPath {
        &self.head.path
    }

    pub fn final_path(&self) -> &RepoPath {
        self.moves_to.as_ref().map_or(self.path(), |(to, _)| to)
    }

    pub fn changes_something(&self) -> bool {
        let version = |content: &Option<Content>| content.as_ref().map(|content| content.version);
        self.moves_to.is_some() || version(&self.before) != version(&self.after)
    }

    /// A rename is two writes.
    pub fn writes(&self) -> Vec<FileWrite> {
        let head = &self.head;
        let after = self.after.as_ref().map(|content| content.version);
        let detail = Detail { undoes: Some(self.undoing.clone()), ..Detail::default() };
        let here = FileWrite {
            path: head.path.clone(),
            edit_before: Some(head.edit),
            before: head.version,
            after,
            parent: Some(head.edit),
            detail,
        };
        let Some((to, edit_before)) = self.moves_to.clone() else { return vec![here] };
        let left = FileWrite {
            after: None,
            detail: Detail { moved_to: Some((&to).into()), ..Detail::default() },
            ..here.clone()
        };
        let detail = Detail { moved_from: Some((&head.path).into()), ..here.detail };
        vec![FileWrite { path: to, edit_before, before: None, detail, ..here }, left]
    }
}

struct Planner<'a> {
    ledger: &'a LedgerTx<'a>,
    credits: Credits<'a>,
    chosen: BTreeSet<EditId>,
    strategy: Strategy,
    warnings: Vec<String>,
    /// Where the files that are planned so far will be.
    filled: HashSet<RepoPath>,
}

/// `paths` come from [`Subject::scan`]. Planning itself appends no edit and sends no mail.
pub fn make(
    repo: &Repo,
    subject: &Subject,
    mut paths: BTreeSet<RepoPath>,
    scope: &[Pattern],
    strategy: Strategy,
) -> Result<Plan> {
    paths.retain(|path| scope.is_empty() || scope.iter().any(|pattern| pattern.matches(path, repo.case)));
    LedgerTx::open(repo, |ledger| {
        let credits = Credits::new(ledger)?;
        let (chosen, left_out): (Vec<_>, Vec<_>) = subject
            .edits(ledger)?
            .into_iter()
            .partition(|edit| subject.include_uncertain || !edit.credit.is_uncertain());
        let pruned = subject
            .authors(&credits.authors)
            .into_iter()
            .filter_map(|author| credits.authors.get(author)?.pruned)
            .filter(|(_, until)| subject.since.is_none_or(|since| since <= *until));
        let warnings = pruned
            .map(|(count, until)| {
                format!(
                    "This is incomplete: gc has dropped {} of {} up to {until}, whose lines stay.",
                    text::count(count, "edit"),
                    subject.agent
                )
            })
            .collect();
        let mut planner = Planner {
            ledger,
            credits,
            chosen: chosen.iter().map(|edit| edit.id).collect(),
            strategy,
            warnings,
            filled: HashSet::new(),
        };
        let (mut files, mut uncertain) = (Vec::new(), Vec::new());
        let missing: Vec<RepoPath> = paths.iter().filter(|path| !repo.absolute(path).exists()).cloned().collect();
        let outside = repo.left_out(&missing)?;
        if !outside.is_empty() {
            let outside = text::list(paths.extract_if(.., |path| outside.contains(path)).collect::<Vec<_>>());
            planner.warnings.push(format!("The sparse checkout leaves out {outside}, so any work there stays. `git sparse-checkout add` brings it in."));
        }
        let left_out: HashSet<EditId> = left_out.iter().map(|edit| edit.id).collect();
        for path in paths {
            ledger.give_way()?;
            let Some(head) = ledger.head(&path)? else { continue };
            let weave = ledger.weave(head.edit)?;
            let marks = weave.edits();
            if marks.iter().any(|edit| left_out.contains(edit)) {
                uncertain.push(path);
            }
            let edits: Vec<EditId> = marks.intersection(&planner.chosen).copied().collect();
            if !edits.is_empty() {
                let file = planner.file(head, &weave, edits)?;
                if file.changes_something() || !file.conflicts.is_empty() {
                    planner.filled.extend(file.after.as_ref().map(|_| file.final_path().clone()));
                    files.push(file);
                }
            }
        }
        keep_out_of_taken_places(repo, &mut files)?;
        if files.is_empty() {
            planner.warnings.extend(patterns::missing(ledger.repo, scope));
        }
        Ok(Plan { files, warnings: planner.warnings, uncertain })
    })
}

const IN_ITS_PLACE: &str = "a folder, a link or another file is in its place";

/// A deleted file can come back only where nothing is, or only what this revert deletes.
fn keep_out_of_taken_places(repo: &Repo, files: &mut [FilePlan]) -> Result<()> {
    let deleted = files.iter().filter(|file| file.after.is_none() && file.conflicts.is_empty());
    let going: Vec<RepoPath> = deleted.map(|file| file.path().clone()).collect();
    let going: HashSet<&RepoPath> = going.iter().collect();
    for file in files.iter_mut().filter(|file| file.before.is_none() && file.after.is_some()) {
        if Stat::of(repo, file.path())?.exists() || !disk::is_cleared_by(repo, file.path(), &going) {
            file.conflicts.push(RevertConflict::of_whole_file(file.path(), ConflictKind::PathTaken, IN_ITS_PLACE));
            file.after = None;
        }
    }
    Ok(())
}

impl Planner<'_> {
    fn file(&mut self, head: Head, weave: &weave::Weave, edits: Vec<EditId>) -> Result<FilePlan> {
        let ledger = self.ledger;
        let path = head.path.clone();
        let chosen = |edit: EditId| edits.binary_search(&edit).is_ok();
        let mut undone = weave.undo(&chosen, self.strategy, EditId::MAX);
        let before = head.version.map(|version| ledger.load(version)).transpose()?;
        let mut after =
            undone.weave.render().map(|woven| ledger.unweave(woven, undone.weave.mode(), None)).transpose()?;

        let mut conflicts = Vec::new();
        for conflict in &undone.conflicts {
            let agent = self.credits.likely(conflict.by)?;
            conflicts.push(RevertConflict {
                path: path.clone(),
                line: conflict.line,
                kind: conflict.kind,
                agent,
                reverted_text: RevertConflict::shown(&conflict.reverted_text),
                other_text: RevertConflict::shown(&conflict.other_text),
            });
        }
        for &(line, edit) in &undone.superseded {
            let who = self.credits.likely(edit)?.map_or("a hand edit".to_owned(), |agent| agent.to_string());
            self.warnings
                .push(format!("{path}:{line}: {who} has rewritten or deleted part of this work, and that stands."));
        }

        let mut losers = BTreeSet::new();
        for &edit in &undone.forced {
            losers.insert(self.credits.likely(edit)?.unwrap_or_else(AgentName::human));
        }
        if weave.exists() && undone.weave.exists() && weave.created_by().is_some_and(chosen) && conflicts.is_empty() {
            self.warnings.push(format!("{path} stays, because it has others' lines."));
        }

        let whole_file = |kind: ConflictKind, other: &str| RevertConflict::of_whole_file(&path, kind, other);
        let taken = |at: &RepoPath| {
            Ok::<_, Error>(
                Stat::of(ledger.repo, at)?.exists()
                    || disk::obstacle(ledger.repo, at).is_some()
                    || self.filled.contains(at),
            )
        };
        let mut moves_to = None;
        match undone.weave.undo_renames(&chosen).filter(|to| *to != path && after.is_some() && before.is_some()) {
            Some(to) if taken(&to)? => {
                conflicts.push(whole_file(ConflictKind::PathTaken, &format!("{to} exists again")))
            }
            Some(to) => moves_to = Some((to.clone(), ledger.head(&to)?.map(|head| head.edit))),
            None => {}
        }
        if before.iter().chain(&after).any(|content| !content.version.is_stored()) {
            self.warnings.push(format!(
                "{path} is not revertible: one of its versions is over 128 MiB, or could not be had from git."
            ));
            (after, moves_to) = (before.clone(), None);
        } else if before.is_some() && after.is_none() && ledger.repo.has_other_spelling(&path)? {
            conflicts.push(whole_file(ConflictKind::PathTaken, "git has this file under another letter case"));
            after = before.clone();
        } else if before.is_none() && after.is_some() && self.filled.contains(&path) {
            conflicts.push(whole_file(ConflictKind::PathTaken, IN_ITS_PLACE));
            after = None;
        }
        // A plan for many large files could not hold them all.
        let light = |content: Content| {
            let is_needed = content.is_shown() || !ledger.has_content(content.version)?;
            Ok::<_, Error>(if is_needed { content } else { Content { bytes: Bytes::new(), ..content } })
        };
        Ok(FilePlan {
            head,
            moves_to,
            before: before.map(light).transpose()?,
            after: after.map(light).transpose()?,
            undoing: Undoing { edits, strategy: self.strategy },
            conflicts,
            losers,
        })
    }
}
