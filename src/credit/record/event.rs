//! What recording one file has come to.

use crate::{
    credit::{
        attribute::winner,
        evidence::{ChangedFile, FileEvidence},
    },
    git::ObjectId,
    ledger::{Cause, Claimant, Content, Credit, Edit, Evidence, Proof, Version},
    weave::EditId,
};

pub struct RecordedFile {
    pub file: ChangedFile,
    pub evidence: FileEvidence,
    /// False for a file that was only seen for the first time, or that is still being written.
    pub has_changed: bool,
    pub events: Vec<Event>,
}

pub enum Event {
    /// The file came from where `last` left it.
    Moved {
        credit: Credit,
        last: Box<Edit>,
    },
    Edited(Box<Edited>),
}

/// An edit, with what was known of how it was made.
pub struct Edited {
    pub edit: Edit,
    pub before: State,
    pub content: Option<Content>,
    /// Who may have made it, even where the lines' credit goes to earlier authors.
    pub suspected: Credit,
    /// The keys of the windows whose calls explain it.
    pub found_in: Vec<String>,
    /// Its agent named what it changes.
    pub is_named: bool,
    /// And has seen what that replaces, unlike a whole-file write that waited for approval while others wrote.
    pub is_deliberate: bool,
    /// It may come from a copy that never had the latest lines.
    pub may_be_stale: bool,
    /// Nothing but their time ties it to the calls that were open.
    pub is_guess: bool,
    /// The text of one of those calls names the file and holds a write.
    pub is_aimed: bool,
}

impl Edited {
    pub(super) fn new(
        edit: Edit,
        before: &State,
        content: &Option<Content>,
        claimants: &[Claimant],
        evidence: &FileEvidence,
    ) -> Self {
        let is_edit_call = |claimant: &Claimant| {
            claimant.proof == Proof::Described
                && evidence.window(&claimant.window).is_some_and(|window| matches!(window.cause, Cause::Edit { .. }))
        };
        let whole_writer = winner(claimants).and_then(|claimant| evidence.whole_writer(&claimant.window));
        let shown = claimants.iter().filter(|claimant| claimant.author.is_some() && claimant.proof < Proof::Reserved);
        let is_late = whole_writer.is_some_and(|window| before.edit > Some(window.state.last_edit));
        let is_named =
            matches!(edit.credit.evidence, Evidence::Tool | Evidence::Record) || claimants.iter().any(is_edit_call);
        Edited {
            before: before.clone(),
            content: content.clone(),
            suspected: edit.credit.clone(),
            found_in: shown.map(|claimant| claimant.window.clone()).collect(),
            is_named,
            is_deliberate: is_named && !is_late,
            may_be_stale: is_late || evidence.is_copy || edit.credit.author.is_none(),
            is_guess: claimants.iter().all(|claimant| claimant.proof >= Proof::Named),
            is_aimed: claimants.iter().any(|claimant| claimant.proof == Proof::Named),
            edit,
        }
    }
}

/// Where a file's history stands while it is being recorded.
#[derive(Clone, Default)]
pub struct State {
    pub edit: Option<EditId>,
    pub version: Option<Version>,
    pub stamp: i64,
    /// What was checked out then.
    pub commit: Option<ObjectId>,
}

impl State {
    pub fn after(&self, edit: &Edit) -> State {
        State { edit: Some(edit.id), version: edit.version, ..self.clone() }
    }
}
