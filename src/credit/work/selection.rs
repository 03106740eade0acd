//! Which edits are meant.

use std::collections::BTreeSet;

use crate::{
    base::{AgentName, RepoPath, Result, Time},
    ledger::{AuthorId, Authors, Credit, Credits, Edit, Evidence, LedgerTx, TurnId},
    pattern::{Case, Pattern},
    weave::{EditId, Hunk},
};

/// The default is all that is certain, of everyone.
#[derive(Clone, Default)]
pub struct Selection {
    pub agents: Agents,
    /// Any turn, if there are none.
    pub turns: BTreeSet<TurnId>,
    pub except_turns: BTreeSet<TurnId>,
    /// By when the file was written.
    pub since: Option<Time>,
    pub until: Option<Time>,
    /// Any file, if there are none.
    pub paths: Vec<Pattern>,
    /// Of their edits, only these. With nothing, all.
    pub hunks: Option<BTreeSet<Hunk>>,
    /// Also the edits that only may be by those agents.
    pub include_uncertain: bool,
}

/// `human` stands for hand edits.
#[derive(Clone, Default)]
pub enum Agents {
    #[default]
    All,
    /// Each with its sub-agents.
    Families(BTreeSet<AgentName>),
    Only(AgentName),
}

impl Agents {
    /// `lineage` is an author and then its ancestors.
    fn has(&self, lineage: &[AgentName]) -> bool {
        match self {
            Agents::All => true,
            Agents::Families(names) => lineage.iter().any(|name| names.contains(name)),
            Agents::Only(name) => lineage.first() == Some(name),
        }
    }

    /// Those of them who made an edit, or may have.
    pub fn among(&self, authors: &Authors, credit: &Credit) -> Vec<AgentName> {
        let lineages = authors.lineages(credit).into_iter();
        lineages.filter(|lineage| self.has(lineage)).filter_map(|lineage| lineage.into_iter().next()).collect()
    }

    pub fn authors(&self, authors: &Authors) -> BTreeSet<AuthorId> {
        authors.ids().filter(|id| self.has(&authors.lineage(*id))).collect()
    }
}

impl Selection {
    pub fn covers(&self, path: &RepoPath, case: Case) -> bool {
        self.paths.is_empty() || self.paths.iter().any(|pattern| pattern.matches(path, case))
    }

    /// Whether the edit's turn and time are meant, whoever made it. What a file had when it was first seen is no edit.
    pub fn spans(&self, edit: Option<&Edit>) -> bool {
        let (turn, at) = (edit.and_then(|edit| edit.turn), edit.map(Edit::stamp_time));
        (self.turns.is_empty() || turn.is_some_and(|turn| self.turns.contains(&turn)))
            && turn.is_none_or(|turn| !self.except_turns.contains(&turn))
            && self.hunks.as_ref().is_none_or(|hunks| {
                edit.is_some_and(|edit| hunks.range((edit.id, 0)..=(edit.id, u32::MAX)).next().is_some())
            })
            && self.since.is_none_or(|since| at >= Some(since))
            && self.until.is_none_or(|until| at <= Some(until))
    }

    /// Whether the edit would be meant if its credit were certain.
    pub fn may_have(&self, authors: &Authors, edit: Option<&Edit>) -> bool {
        let nobody = Credit::default();
        self.spans(edit) && !self.agents.among(authors, edit.map_or(&nobody, |edit| &edit.credit)).is_empty()
    }

    pub fn has(&self, authors: &Authors, edit: Option<&Edit>) -> bool {
        self.may_have(authors, edit) && (self.include_uncertain || edit.is_none_or(|edit| !edit.credit.is_uncertain()))
    }

    /// Those of `edits` that are meant.
    pub fn among(&self, credits: &mut Credits, edits: impl IntoIterator<Item = EditId>) -> Result<BTreeSet<EditId>> {
        let mut chosen = BTreeSet::new();
        for id in edits {
            let edit = credits.edit(id)?.cloned();
            if self.has(&credits.authors, edit.as_ref()) {
                chosen.insert(id);
            }
        }
        Ok(chosen)
    }

    /// The agents' own edits in any worktree, oldest first: also those that only may be theirs, and none of their reverts.
    pub fn history(&self, ledger: &LedgerTx) -> Result<Vec<Edit>> {
        let authors = Authors::load(ledger.tx)?;
        let mut edits = ledger.edits_maybe_by(&self.agents.authors(&authors))?;
        edits.retain(|edit| edit.credit.evidence != Evidence::Rewrite && self.may_have(&authors, Some(edit)));
        Ok(edits)
    }
}
