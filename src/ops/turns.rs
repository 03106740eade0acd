//! `turns`: the units of work, newest first.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::branch_view::OnBranch;
use crate::{
    base::{
        AgentName, RepoPath, Result, Time,
        page::{Cut, Page},
        text,
    },
    context::{Call, Operation, Reply, argument::Optional},
    coord::tasks::TaskId,
    credit::{branches, history, turns::end_lost_tasks},
    ledger::{Authors, Branches, LedgerTx, Turn, TurnId, TurnKind, Window},
    ops::{revert::subject::Subject, worktrees::Place},
};

const FILES_LISTED: usize = 100;

#[derive(Deserialize, JsonSchema)]
pub struct ListTurns {
    /// Only this agent's
    #[serde(default, rename = "author", with = "Optional")]
    pub agent: Option<AgentName>,
    #[serde(flatten)]
    pub page: Page,
}

#[derive(Serialize, JsonSchema)]
pub struct Turns {
    /// Newest first.
    pub turns: Vec<TurnView>,
    #[serde(flatten)]
    pub cut: Cut,
}

#[derive(Serialize, JsonSchema)]
pub struct TurnView {
    pub id: TurnId,
    pub agent: AgentName,
    pub kind: TurnKind,
    /// The prompt's first line, the task's name or the reservation's reason.
    pub title: String,
    pub task: Option<TaskId>,
    /// Its task failed, or was taken from its worker.
    pub failed: bool,
    /// It has been reverted in this worktree, and not restored.
    pub undone: bool,
    /// Of its latest edit, while that worktree exists.
    #[serde(flatten)]
    pub place: Place,
    #[serde(skip)]
    is_elsewhere: bool,
    pub started_at: Time,
    /// Null while it goes on.
    pub ended_at: Option<Time>,
    /// The first hundred that it changed.
    pub files: Vec<RepoPath>,
    pub file_count: usize,
    /// Those made during it, and those of `tagout commit` that have its lines.
    pub commits: Vec<String>,
    /// Those that have its lines, other than the checkout's own.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub on_branches: BTreeSet<OnBranch>,
}

impl Operation for ListTurns {
    type Reply = Turns;
    const ONLY_READS: bool = true;
    const IS_LOCAL: bool = true;

    fn run(&mut self, call: &mut Call) -> Result<Turns> {
        history::scan_open_windows(&call.project)?;
        end_lost_tasks(&call.project)?;
        branches::now(call.project.repo()?)?;
        let limit = self.page.limit()?;
        let before = self.page.position()?.unwrap_or(i64::MAX);
        LedgerTx::open(call.project.repo()?, |ledger| {
            if let Some(agent) = &self.agent {
                Subject::all_of(agent.clone()).check_known(call, &Authors::load(ledger.tx)?)?;
            }
            let mut turns = TurnViewer::new(ledger)?.latest(self.agent.as_ref(), before, limit + 1)?;
            let cut = Cut::at((turns.len() > limit).then(|| turns[limit - 1].id.0));
            turns.truncate(limit);
            Ok(Turns { turns, cut })
        })
    }
}

/// What the views of all turns have in common.
pub(super) struct TurnViewer<'a> {
    ledger: &'a LedgerTx<'a>,
    authors: Authors,
    places: BTreeMap<String, Place>,
    branches: Branches,
    undone: BTreeSet<TurnId>,
}

impl<'a> TurnViewer<'a> {
    pub fn new(ledger: &'a LedgerTx<'a>) -> Result<Self> {
        let mut places = BTreeMap::new();
        for worktree in ledger.repo.worktrees()? {
            places.insert(worktree.worktree_id()?, Place::of(&worktree)?);
        }
        let (authors, undone) = (Authors::load(ledger.tx)?, ledger.undone_turns()?.into_iter().collect());
        Ok(Self { ledger, authors, places, branches: ledger.branches()?, undone })
    }

    /// The turns numbered below `before` in which the agent or its sub-agents had a part, newest first.
    pub fn latest(&self, agent: Option<&AgentName>, before: i64, most: usize) -> Result<Vec<TurnView>> {
        let family = agent.map(|agent| self.authors.family(agent));
        self.ledger.turns_before(before, family, most)?.into_iter().map(|turn| self.view(turn)).collect()
    }

    fn view(&self, turn: Turn) -> Result<TurnView> {
        let Self { ledger, authors, places, branches, undone } = self;
        let edits = ledger.edits_of_turn(turn.id)?;
        let worktree = edits.last().map(|edit| edit.worktree.clone());
        let mut files: BTreeSet<RepoPath> = edits.iter().map(|edit| edit.path.clone()).collect();
        files.extend(ledger.files_discarded_by(turn.id)?);
        let is_its_reservation = |window: &Window| window.author == turn.author && window.opened_at == turn.started_at;
        let ended_at = match turn.kind {
            TurnKind::Prompt | TurnKind::Task => turn.ended_at,
            TurnKind::Reservation if Window::all(ledger.tx)?.iter().any(is_its_reservation) => None,
            TurnKind::Reservation | TurnKind::Edits => edits.iter().map(|edit| edit.at).max(),
        };
        Ok(TurnView {
            id: turn.id,
            agent: authors.name(turn.author).unwrap_or_else(AgentName::human),
            kind: turn.kind,
            title: turn.title,
            task: turn.claim.map(|claim| TaskId(claim.task)),
            failed: turn.is_failed,
            undone: undone.contains(&turn.id),
            place: worktree.as_ref().and_then(|id| places.get(id)).cloned().unwrap_or_default(),
            is_elsewhere: worktree.is_some_and(|id| id != ledger.worktree && places.contains_key(&id)),
            started_at: turn.started_at,
            ended_at,
            file_count: files.len(),
            files: files.into_iter().take(FILES_LISTED).collect(),
            commits: ledger.commits_of_turn(turn.id)?,
            on_branches: edits.iter().filter_map(|edit| branches.of(edit.id)).map(OnBranch::of).collect(),
        })
    }
}

impl Reply for Turns {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.turns.is_empty() {
            writeln!(f, "No turn is recorded.")?;
        }
        for turn in &self.turns {
            writeln!(f, "{turn}")?;
        }
        self.cut.show(f)
    }
}

/// `turn-7 alice "Add a helper", 2026-01-05T10:00:00Z: a.txt; in 1f0c9a2e77`
impl fmt::Display for TurnView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.id, self.agent)?;
        if let Some(task) = self.task {
            write!(f, " {task}")?;
        }
        if !self.title.is_empty() {
            write!(f, " {}", text::quote(&self.title))?;
        }
        write!(f, ", {}", self.started_at.shown())?;
        if self.is_elsewhere {
            write!(f, ", on {}", self.place)?;
        }
        if self.failed {
            write!(f, ", failed")?;
        } else if self.ended_at.is_none() {
            write!(f, ", not ended")?;
        }
        if self.undone {
            write!(f, ", undone")?;
        }
        match self.file_count {
            0 => write!(f, ": no change")?,
            count if count > self.files.len() => write!(f, ": {count} files")?,
            _ => write!(f, ": {}", text::list(&self.files))?,
        }
        if !self.commits.is_empty() {
            write!(f, "; committed {}", text::list(self.commits.iter().map(|commit| &commit[..10])))?;
        }
        if !self.on_branches.is_empty() {
            write!(f, "; on {}", text::list(&self.on_branches))?;
        }
        Ok(())
    }
}
