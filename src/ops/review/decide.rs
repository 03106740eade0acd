//! The person's decision about hunks. An id names just the lines that were shown, so nothing else is covered.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{HunkView, Review, edit_in, in_files};
use crate::{
    base::{AgentName, Code, Error, Result, limits, text},
    context::{Call, Operation, Project, Reply, argument::Optional},
    credit::{
        review::{Basis, Wanted},
        scan::ScanScope,
        uncertain,
    },
    identity::session,
    ledger::{self, Authors, LedgerTx, UndoId},
    ops::{Parts, Revert, mail::SendMail},
};

/// How many of a hunk's lines go to its agent.
const LINES_SENT: usize = 30;

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    #[default]
    Keep,
    Reject,
    Comment,
    /// Say who wrote uncertain lines.
    Settle,
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct Decide {
    pub decision: Decision,
    /// As a review has shown them
    pub ids: Vec<String>,
    /// The comment, or why they are rejected
    #[serde(default)]
    pub message: String,
    /// For a settlement. Without one they are hand edits
    #[serde(default, with = "Optional")]
    pub author: Option<AgentName>,
    /// In place of ids: all that this shows.
    #[serde(skip)]
    pub all_of: Option<Review>,
}

#[derive(Serialize, JsonSchema)]
pub struct Decided {
    pub decision: Decision,
    pub hunks: usize,
    /// What `restore` takes to bring rejected hunks back.
    pub revert_ids: Vec<UndoId>,
    /// Why some could not be rejected.
    pub refusal: Option<String>,
    pub notes: Vec<String>,
}

impl Decide {
    fn find(&self, call: &Call) -> Result<Vec<(Project, Vec<HunkView>)>> {
        let (mut missing, mut found) = (BTreeSet::from_iter(&self.ids), Vec::new());
        for there in call.project.worktrees()? {
            if missing.is_empty() {
                break;
            }
            let repo = there.repo()?;
            let paths = LedgerTx::open(repo, |ledger| {
                let mut paths = BTreeSet::new();
                for edit in missing.iter().filter_map(|id| ledger.edit(edit_in(id)?).transpose()) {
                    paths.insert(ledger.present_name(&edit?.path)?);
                }
                Ok(Vec::from_iter(paths))
            })?;
            let basis = Basis::of(repo, call.project.environment.clock.now())?;
            let mut views =
                in_files(call, &there, &basis, ScanScope::of_files(paths.clone()), &paths, Wanted::AlsoUncertain)?;
            views.retain(|view| missing.remove(&view.id));
            found.push((there, views));
        }
        if missing.is_empty() {
            return Ok(found);
        }
        let message =
            format!("nothing was decided: {} has changed since it was shown, or is gone", text::list(missing));
        Err(Error::new(Code::Changed, message, "Review it again."))
    }

    /// The hunks' places and lines, for their agent.
    fn quoted(views: &[&HunkView]) -> String {
        let quote = |view: &&HunkView| {
            let lines =
                view.patch.lines().filter(|line| line.starts_with(['+', '-'])).map(|line| text::shorten(line, 200));
            format!("{}:{}\n{}", view.path, view.line, text::rows(LINES_SENT, Vec::from_iter(lines)))
        };
        let more = text::last_row(views.len().saturating_sub(5));
        String::from_iter(views.iter().take(5).map(quote).chain([more])).trim_end().to_owned()
    }

    fn reject(&self, call: &Call, there: &Project, views: &[HunkView], reply: &mut Decided) -> Result<()> {
        let mut by_agent: BTreeMap<&AgentName, Vec<&HunkView>> = BTreeMap::new();
        for view in views {
            by_agent.entry(&view.candidates[0]).or_default().push(view);
        }
        for (agent, views) in by_agent {
            let why = if self.message.trim().is_empty() {
                String::new()
            } else {
                format!(", because {}", self.message.trim())
            };
            let notice = format!(
                "The user rejected this change of yours{why}. It is taken out. Do not put it back.\n{}",
                Self::quoted(&views)
            );
            let hunks = Some(views.iter().flat_map(|view| view.hunks.clone()).collect());
            let parts = Parts { hunks, notice: Some(notice), ..Parts::default() };
            let reverted = Revert { author: Some(agent.clone()), include_uncertain: true, parts, ..Revert::default() }
                .run(&mut call.in_project(there)?)?;
            if !reverted.applied {
                let why = match (reverted.held.first(), reverted.conflicts.first()) {
                    (Some(lease), _) => format!("{lease}. Wait, or end that with `tagout release --force`"),
                    (_, Some(conflict)) => format!(
                        "it cannot be taken out alone, at {}:{} ({}). A later change builds on it, by an agent or by hand. Take that out first, or comment",
                        conflict.path,
                        conflict.line,
                        text::word(conflict.kind)
                    ),
                    _ => "later work has replaced it".to_owned(),
                };
                reply.refusal = Some(format!("{} of {agent} stayed: {why}.", text::count(views.len(), "hunk")));
                reply.hunks -= views.len();
            }
            reply.revert_ids.extend(reverted.revert_id);
            reply.notes.extend(reverted.warnings.into_iter().filter(|_| reverted.applied));
        }
        Ok(())
    }

    fn comment(&self, call: &mut Call, view: &HunkView, reply: &mut Decided) -> Result<()> {
        // A sub-agent that has stopped takes no mail, so it goes to the agent that answers for it.
        let live = call.project.store()?.read_at_once(crate::coord::agents::live)?;
        let is_live = |name: &&AgentName| live.iter().any(|agent| agent.name == **name);
        let own = view.family.iter().find(is_live).or(view.family.last()).filter(|_| view.certain);
        for agent in own.map_or(view.candidates.clone(), |own| vec![own.clone()]) {
            let body = format!("{}\n{}", self.message.trim(), Self::quoted(&[view]));
            SendMail { to: agent.to_string(), body, thread: None }.run(call)?;
            let is_in_turn =
                ledger::read(call.project.repo()?, |tx| ledger::turns::is_in_one(tx, &agent))? == Some(true);
            let resume = call.project.store()?.read_at_once(|tx| session::resume_command(tx, &agent))?;
            reply.notes.push(match resume {
                _ if is_in_turn && is_live(&&agent) => format!("{agent} gets it with its next call."),
                Some(command) => {
                    format!("{agent} has stopped, and gets it with its next prompt. To resume it: `{command}`.")
                }
                None if is_live(&&agent) => format!("{agent} gets it with its next call."),
                None => format!("{agent} has stopped, and gets it only if it comes back."),
            });
        }
        Ok(())
    }

    fn settle(&self, ledger: &LedgerTx, view: &HunkView) -> Result<()> {
        let authors = Authors::load(ledger.tx)?;
        let edit = view.hunks.last().map(|(edit, _)| ledger.edit(*edit)).transpose()?.flatten();
        let Some(mut edit) = edit.filter(|edit| edit.credit.is_uncertain()) else {
            return Err(Error::invalid(format!("{} is not uncertain", view.id), "Keep it, or reject it."));
        };
        let author = edit.credit.candidates.iter().copied().find(|id| authors.name(*id) == self.author);
        if author.is_none() && self.author.is_some() {
            return Err(Error::invalid(
                "that agent cannot have written it",
                format!("Choose from {}.", text::list(&view.candidates)),
            ));
        }
        uncertain::settle(ledger, &mut edit, author, "")
    }
}

impl Operation for Decide {
    type Reply = Decided;

    fn run(&mut self, call: &mut Call) -> Result<Decided> {
        if !call.agent.is_human() {
            return Err(Error::new(
                Code::NotYours,
                "only the person decides in a review",
                "`tagout revert` takes back your own lines.",
            ));
        }
        limits::check_text("message", &self.message, limits::MESSAGE / 2)?;
        if self.decision == Decision::Comment && self.message.trim().is_empty() {
            return Err(Error::invalid("the comment is empty", "Say what the agent should do."));
        }
        let found = match &self.all_of {
            Some(review) => vec![(call.project.clone(), review.all(call)?)],
            None => self.find(call)?,
        };
        let hunks = found.iter().map(|(_, views)| views.len()).sum();
        let mut reply =
            Decided { decision: self.decision, hunks, revert_ids: Vec::new(), refusal: None, notes: Vec::new() };
        for (there, views) in &found {
            match self.decision {
                Decision::Reject => self.reject(call, there, views, &mut reply)?,
                Decision::Comment => views.iter().try_for_each(|view| self.comment(call, view, &mut reply))?,
                Decision::Keep | Decision::Settle => LedgerTx::open(there.repo()?, |ledger| {
                    for view in views {
                        if self.decision == Decision::Keep {
                            ledger.keep_hunks(&view.hunks)
                        } else {
                            self.settle(ledger, view)
                        }?;
                        ledger.drop_review_counts(&view.path)?;
                    }
                    Ok(())
                })?,
            }
        }
        Ok(reply)
    }
}

impl Reply for Decided {
    fn is_refusal(&self) -> bool {
        self.refusal.is_some()
    }

    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hunks = text::count(self.hunks, "hunk");
        match self.decision {
            Decision::Keep => writeln!(f, "Kept {hunks}.")?,
            Decision::Settle => writeln!(f, "Settled {hunks}.")?,
            Decision::Reject if self.hunks > 0 => {
                let restores = self.revert_ids.iter().map(|id| format!("`tagout restore {id}`"));
                writeln!(f, "Rejected {hunks}. To undo this: {}.", text::list(restores))?
            }
            Decision::Reject | Decision::Comment => {}
        }
        self.refusal.iter().chain(&self.notes).try_for_each(|line| writeln!(f, "{line}"))
    }
}
