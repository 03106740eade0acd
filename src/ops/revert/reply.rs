//! What a revert reports.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::RevertMode;
use crate::{
    base::{AgentName, Reader, RepoPath, text},
    context::Reply,
    coord::ConflictView,
    credit::work::{FilePlan, RevertConflict},
    ledger::{TurnId, UndoId},
    ops::patch::FileChange,
};

pub const VERIFY: &str = "Build and run the tests: lines that remain may rely on what was taken out.";
const SHOWN: usize = 30;

#[derive(Serialize, JsonSchema)]
pub struct Reverted {
    pub applied: bool,
    pub dry_run: bool,
    pub author: AgentName,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub turns: Vec<TurnId>,
    /// The author, and the turn if one was chosen.
    #[serde(skip)]
    pub label: String,
    pub mode: RevertMode,
    /// Pass it as `expect` to apply exactly this.
    pub plan_id: String,
    /// Pass it to restore to undo the revert.
    pub revert_id: Option<UndoId>,
    /// What this mode changes.
    pub files: Vec<FileChange>,
    /// Files with the author's work that this mode leaves as they are.
    pub skipped: Vec<RepoPath>,
    pub conflicts: Vec<RevertConflict>,
    /// Other agents' leases on the files. Any of them refuses the revert.
    pub held: Vec<ConflictView>,
    pub warnings: Vec<String>,
    /// Files with edits that may be the author's, which were left.
    pub uncertain: Vec<RepoPath>,
    /// What each mode would do about the conflicts.
    pub options: Vec<Choice>,
    pub verify: &'static str,
    /// With `--check`. After a failed check nothing has been changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check_passed: Option<bool>,
    /// The files with work that its turns threw away, and that is restored.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(skip)]
    pub brought_back: Vec<RepoPath>,
}

#[derive(Serialize, JsonSchema)]
pub struct Choice {
    pub mode: RevertMode,
    pub effect: String,
}

pub fn options(files: &[FilePlan]) -> Vec<Choice> {
    let count = |mode: RevertMode| text::count(files.iter().filter(|file| mode.takes(file, true)).count(), "file");
    let effects = [
        (RevertMode::Abort, "change nothing".to_owned()),
        (RevertMode::Partial1, format!("revert only the files without a conflict ({})", count(RevertMode::Partial1))),
        (RevertMode::Partial2, format!("also revert the clean hunks of the others ({})", count(RevertMode::Partial2))),
        (
            RevertMode::Force,
            "also take each conflict back to its text before this agent, removing others' lines there".to_owned(),
        ),
    ];
    effects.into_iter().map(|(mode, effect)| Choice { mode, effect }).collect()
}

impl Reply for Reverted {
    fn is_refusal(&self) -> bool {
        !self.held.is_empty() || self.check_passed == Some(false) || self.files.is_empty() && !self.conflicts.is_empty()
    }

    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.brought_back.is_empty() {
            let verb = if self.dry_run { "Would bring" } else { "Brought" };
            writeln!(f, "{verb} back what {} threw away in {}.", self.label, text::list(&self.brought_back))?;
            if self.files.is_empty() {
                return self.warnings.iter().try_for_each(|warning| writeln!(f, "{warning}"));
            }
        }
        let (author, work) = (&self.author, &self.label);
        let files = text::count(self.files.len(), "file");
        match self.revert_id {
            Some(_) => writeln!(f, "Reverted {work} in {files}:")?,
            None if self.check_passed == Some(false) => {
                writeln!(f, "Nothing was changed: the check fails after this revert of {work}:")?
            }
            None if self.check_passed == Some(true) && self.held.is_empty() => {
                writeln!(f, "The check passes. Would revert {work} in {files}:")?
            }
            None if !self.held.is_empty() => writeln!(
                f,
                "Refused, and nothing was changed: files that this revert would change are held, and may be in use."
            )?,
            None if self.is_refusal() => writeln!(
                f,
                "Nothing was changed: reverting {work} has {}.",
                text::count(self.conflicts.len(), "conflict")
            )?,
            // There may be work all the same, and a warning then says why it stays.
            None if self.files.is_empty() && !self.warnings.is_empty() => writeln!(f, "Nothing to revert.")?,
            None if self.files.is_empty() && !self.turns.is_empty() => {
                writeln!(f, "Nothing to revert: this worktree has no such lines of {work}.")?
            }
            None if self.files.is_empty() => {
                writeln!(f, "Nothing to revert: this worktree has no such work of {author}.")?
            }
            None => writeln!(f, "Would revert {work} in {files}:")?,
        }
        if self.held.is_empty() || self.dry_run {
            FileChange::write_all(f, &self.files)?;
        }
        if !self.held.is_empty() {
            for held in self.held.iter().take(SHOWN) {
                writeln!(f, "  {held}")?;
            }
            writeln!(
                f,
                "Wait for the holder's turn to end, or ask with `tagout negotiate`. The human can stop the holder, then run `tagout release --force ID`."
            )?;
        }
        RevertConflict::write_all(f, author.as_str(), &self.conflicts)?;
        if self.applied && !self.skipped.is_empty() {
            writeln!(f, "Left as they were: {}.", text::list(&self.skipped))?;
        }
        let options = self
            .options
            .iter()
            .filter(|choice| !self.applied && choice.mode != self.mode && choice.mode != RevertMode::Abort);
        let to = Reader::of(f);
        for choice in options {
            writeln!(f, "{} {}: {}", to.flag("mode"), text::word(choice.mode), choice.effect)?;
        }
        for warning in self.warnings.iter().take(SHOWN) {
            writeln!(f, "Warning: {warning}")?;
        }
        if !self.uncertain.is_empty() {
            write!(f, "Edits in {} may be {author}'s, and were left. ", text::list(&self.uncertain))?;
            writeln!(f, "{} takes them too.", to.flag("include-uncertain"))?;
        }
        match self.revert_id {
            Some(id) => {
                writeln!(f, "{}\nTo undo this: `tagout restore {id}`{}.", self.verify, to.tool("restore_files"))
            }
            None if self.check_passed == Some(false) => {
                writeln!(
                    f,
                    "Other work may need these lines. Revert less, or leave out the check and mend what breaks."
                )
            }
            None if self.dry_run && !self.files.is_empty() && self.held.is_empty() => {
                let (expect, dry_run) = (to.flag("expect"), to.flag("dry-run"));
                writeln!(
                    f,
                    "To apply exactly this, run it again with `{expect} {}` in place of `{dry_run}`.",
                    self.plan_id
                )
            }
            None => Ok(()),
        }
    }
}
