//! `revert`: take one agent's work out, and put back what it replaced.

mod checked;
mod conflict;
mod dangling;
mod syntax;

pub mod plan;
mod reply;
pub mod subject;
pub mod turn_choice;

use std::{collections::BTreeSet, ffi::OsString};

pub use checked::CheckedRevert;
pub use conflict::RevertConflict;
pub use reply::Reverted;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::{plan::FilePlan, subject::Subject};
use super::{hold, hold::Purpose, patch::FileChange};
use crate::{
    base::{AgentName, Code, Error, RepoPath, Result, Time, text},
    context::{Call, Operation, patterns},
    coord::{Topic, activity, agents, heads_up, notices},
    credit::scan,
    identity::shared_names,
    ledger::{
        Authors, Content, LedgerTx, journal,
        journal::{UndoId, WritePlan},
    },
    ops::revert::turn_choice::TurnChoice,
    weave::{ConflictKind, Strategy},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum RevertMode {
    #[default]
    Abort,
    Partial1,
    Partial2,
    Force,
}

pub struct Revert {
    /// It may be left out where a turn is given.
    pub author: Option<AgentName>,
    pub turn: Option<TurnChoice>,
    pub paths: Vec<OsString>,
    pub mode: RevertMode,
    pub since: Option<Time>,
    pub until: Option<Time>,
    /// Leave the author's sub-agents out.
    pub only: bool,
    pub dry_run: bool,
    pub expect: Option<String>,
    pub include_uncertain: bool,
}

impl RevertMode {
    fn takes(self, file: &FilePlan, is_any_conflict: bool) -> bool {
        file.changes_something()
            && match self {
                RevertMode::Abort => !is_any_conflict,
                RevertMode::Partial1 => file.conflicts.is_empty(),
                RevertMode::Partial2 => file.conflicts.iter().all(|conflict| conflict.kind != ConflictKind::Syntax),
                RevertMode::Force => true,
            }
    }
}

/// The same files, changed in the same way, give the same id.
fn plan_id(files: &[&FilePlan]) -> String {
    let mut hasher = blake3::Hasher::new();
    for write in files.iter().flat_map(|file| file.writes()) {
        for part in [
            write.path.as_bytes().to_vec(),
            write.before.map(|version| version.to_bytes()).unwrap_or_default(),
            write.after.map(|version| version.to_bytes()).unwrap_or_default(),
        ] {
            hasher.update(&part.len().to_le_bytes()).update(&part);
        }
    }
    format!("plan-{}", &hasher.finalize().to_hex()[..12])
}

impl Operation for Revert {
    type Reply = Reverted;

    fn run(&mut self, call: &mut Call) -> Result<Reverted> {
        self.run_checked(call, |_, _| Ok(()))
    }
}

impl Revert {
    /// `check` runs once the files are written, and before anyone is told. It may undo the revert.
    fn run_checked(&self, call: &mut Call, check: impl FnOnce(&Call, &mut Reverted) -> Result<()>) -> Result<Reverted> {
        let subject = Subject {
            only: self.only,
            since: self.since,
            until: self.until,
            include_uncertain: self.include_uncertain,
            ..Subject::of(call, self.author.clone(), self.turn)?
        };
        let scope = patterns::resolve_all(call, &self.paths)?;
        let strategy = if self.mode == RevertMode::Force { Strategy::Force } else { Strategy::Skip };
        let mut plan = plan::make(call.project.repo()?, &subject, subject.scan(call)?, &scope, strategy)?;
        let outlines = syntax::check(&mut plan.files);
        let conflicts: Vec<RevertConflict> = plan.files.iter().flat_map(|file| file.conflicts.clone()).collect();
        let (files, skipped): (Vec<&FilePlan>, Vec<&FilePlan>) =
            plan.files.iter().partition(|file| self.mode.takes(file, !conflicts.is_empty()));
        let taken = plan.files.iter().zip(&outlines).filter(|(file, _)| self.mode.takes(file, !conflicts.is_empty()));
        let outlines: Vec<_> = taken.map(|(_, outlines)| outlines).collect();
        let plan_id = plan_id(&files);
        if let Some(expected) = self.expect.as_ref().filter(|expected| **expected != plan_id) {
            let message = format!("the plan is now {plan_id}, not {}, so nothing was changed", text::quote(expected));
            return Err(Error::new(
                Code::Changed,
                message,
                "The files or the arguments differ from the dry run's. Do the dry run again.",
            ));
        }
        let mut reply = Reverted {
            applied: false,
            dry_run: self.dry_run,
            author: subject.agent.clone(),
            turns: subject.turns.iter().map(|turn| turn.id).collect(),
            label: subject.label(),
            mode: self.mode,
            plan_id,
            revert_id: None,
            files: files
                .iter()
                .map(|file| {
                    FileChange::of(
                        file.path(),
                        file.final_path(),
                        file.before.as_ref(),
                        file.after.as_ref(),
                        self.dry_run,
                    )
                })
                .collect(),
            skipped: skipped.iter().map(|file| file.path().clone()).collect(),
            options: if conflicts.is_empty() || self.mode == RevertMode::Force {
                Vec::new()
            } else {
                reply::options(&plan.files)
            },
            conflicts,
            held: Vec::new(),
            warnings: plan
                .warnings
                .iter()
                .cloned()
                .chain(dangling::warnings(call.project.repo()?, &files, &outlines)?)
                .collect(),
            uncertain: plan.uncertain.clone(),
            verify: reply::VERIFY,
            check_passed: None,
        };
        if plan.files.is_empty()
            && let Some(clone) =
                call.project.store()?.read(|tx| shared_names::other_clone(&call.project, tx, &subject.agent))?
        {
            reply.warnings.push(format!(
                "{} works in another clone, {clone}, whose ledger has its edits. Run the revert there.",
                subject.agent
            ));
        }
        for (place, _) in subject.plans_elsewhere(call)? {
            reply.warnings.push(format!(
                "The worktree {place} has such lines, which this leaves. To take them out: `{}`.",
                subject.command_in(&place, "revert")
            ));
        }
        let losers: BTreeSet<&AgentName> = files.iter().flat_map(|file| &file.losers).collect();
        if !losers.is_empty() {
            reply.warnings.push(format!("Forcing also removes lines of {}, who will be told.", text::list(&losers)));
        }
        let paths = |files: &mut dyn Iterator<Item = &FilePlan>| {
            files.flat_map(|file| file.writes()).map(|write| write.path).collect::<Vec<RepoPath>>()
        };
        let purpose = if subject.agent == call.agent.name { Purpose::Sharing } else { Purpose::Anything };
        if self.dry_run || files.is_empty() {
            reply.held = hold::in_the_way(call, &paths(&mut plan.files.iter()), purpose)?;
            return Ok(reply);
        }
        let mut written = paths(&mut files.iter().copied());
        let summary = format!("revert of {}", subject.label());
        // A held file refuses the whole revert, even one that this mode would leave.
        reply.held = hold::in_the_way(call, &paths(&mut skipped.iter().copied()), purpose)?;
        let outcome = if reply.held.is_empty() {
            hold::during(call, &written, &summary, purpose, || apply(call, &summary, &files))?
        } else {
            Err(reply.held.clone())
        };
        match outcome {
            Ok(applied) => {
                let id = applied.id;
                written.retain(|path| !applied.left.contains(path));
                (reply.applied, reply.revert_id) = (true, Some(id));
                let checked = check(call, &mut reply);
                if reply.applied
                    && let Err(error) = announce(call, &subject, id, &written, &files)
                {
                    reply.warnings.push(format!("The other agents could not be told: {}", error.message));
                }
                checked?;
                if reply.applied {
                    applied.check_whole()?;
                }
            }
            Err(held) => reply.held = held,
        }
        Ok(reply)
    }
}

fn apply(call: &Call, summary: &str, files: &[&FilePlan]) -> Result<journal::Applied> {
    let repo = call.project.repo()?;
    let author = LedgerTx::open(repo, |ledger| Authors::enrol(ledger.tx, &call.agent.lineage()))?;
    let has_bytes = |content: &Content| content.is_shown() || !content.bytes.is_empty();
    let contents = files.iter().filter_map(|file| file.after.clone()).filter(has_bytes).collect();
    journal::apply(
        repo,
        &WritePlan {
            kind: "revert",
            author,
            summary: summary.to_owned(),
            undoes: None,
            files: files.iter().flat_map(|file| file.writes()).collect(),
            contents,
        },
    )
}

fn announce(call: &Call, subject: &Subject, id: UndoId, written: &[RepoPath], files: &[&FilePlan]) -> Result<()> {
    // Lines that the reverted work had wiped are back, so their authors' alarms are withdrawn.
    scan::look_for_lost_work(&call.project)?;
    let me = &call.agent.name;
    let author = &subject.agent;
    let heads_up =
        format!("{me} reverted {author}'s work there ({id}). Read it again, and check that what remains still fits.");
    call.in_batches(written, |some| call.project.store()?.write(|tx| heads_up::leave(tx, me, some, &heads_up)))?;
    call.project.store()?.write(|tx| {
            let tell = |agent: &AgentName, text: String| {
                if agent == me {
                    return Ok(());
                }
                agents::enrol_absent(tx, agent)?;
                notices::notify(tx, agent, Topic::Lines, &text)
            };
            tell(author, format!("{me} reverted your work in {} ({id}). Read those files again before you edit.", text::list(written)))?;
            for loser in files.iter().flat_map(|file| &file.losers).collect::<BTreeSet<_>>() {
                let lost_in = text::list(files.iter().filter(|file| file.losers.contains(loser)).map(|file| file.path()));
                tell(loser, format!("{me} forced a revert of {author}, which also removed lines of yours in {lost_in}. `tagout restore {id}` undoes it."))?;
            }

            activity::log(tx, me, "reverted", &format!("reverted {} in {} ({id})", subject.label(), text::list(written)))
        })
}
