//! `revert`: take one agent's work out, and put back what it replaced.

mod checked;
mod dangling;
mod outlines;
mod parts;
mod reply;
pub mod shared;
pub mod subject;
pub mod turn_choice;
mod undo;

use std::ffi::OsString;

pub use checked::CheckedRevert;
pub use parts::Parts;
pub use reply::Reverted;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use undo::{Redo, Undo};

use self::{subject::Subject, turn_choice::TurnChoice};
use super::{
    hold::{self, Purpose},
    patch::FileChange,
    rewrite::{self, Announcement},
};
use crate::{
    base::{AgentName, Code, Error, LeaseId, RepoPath, Result, Time, text},
    context::{
        Call, Operation, Reply,
        argument::{Moment, Optional, Words},
        patterns,
    },
    coord::Activity,
    credit::{
        scan,
        work::{Agents, FilePlan, Removal, Rewriting, Selection, TreeChange},
    },
    identity::shared_names,
    ledger::{LedgerTx, RewriteKind, UndoId},
    process::check::Check,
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

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Revert {
    /// Whose; optional with a turn id
    #[serde(with = "Optional")]
    pub author: Option<AgentName>,
    /// turn-7, task-3 or last
    #[serde(with = "Optional")]
    pub turn: Option<TurnChoice>,
    /// Only these
    #[serde(with = "Words")]
    pub paths: Vec<OsString>,
    /// What to do on a conflict
    pub mode: RevertMode,
    /// Such as 2h
    #[serde(with = "Moment")]
    pub since: Option<Time>,
    /// Such as 1h
    #[serde(with = "Moment")]
    pub until: Option<Time>,
    /// Leave the author's sub-agents out.
    #[serde(skip)]
    pub only: bool,
    /// Only show it
    pub dry_run: bool,
    /// A dry run's plan_id
    #[serde(with = "Optional")]
    pub expect: Option<String>,
    /// Also lines that may be its
    pub include_uncertain: bool,
    /// Reservations that the person has seen, and goes past.
    #[schemars(skip)]
    pub despite: Vec<LeaseId>,
    #[serde(skip)]
    pub parts: Parts,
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
fn plan_id(files: &[FilePlan]) -> String {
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
        self.run_checked(call, None)
    }
}

impl Revert {
    fn subject(&self, call: &Call) -> Result<Subject> {
        let mut subject = self.parts.subject(call, self.author.clone(), self.turn)?;
        subject.selection = Selection {
            since: self.since,
            until: self.until,
            paths: patterns::resolve_all(call, &self.paths)?,
            include_uncertain: self.include_uncertain,
            ..subject.selection
        };
        if self.only {
            subject.selection.agents = Agents::Only(subject.agent.clone());
        }
        self.parts.narrow(call, &mut subject.selection).map(|()| subject)
    }

    fn run_checked(&self, call: &mut Call, check: Option<&Check>) -> Result<Reverted> {
        let last_entry = |call: &Call| LedgerTx::open(call.project.repo()?, |ledger| ledger.last_revert());
        let (subject, before) = (self.subject(call)?, last_entry(call)?);
        let mut reply = match self.attempt(call, &subject, check) {
            // The person's revert has waited out an agent's edit, so it is planned again.
            Err(error)
                if error.code == Code::Changed
                    && call.agent.is_human()
                    && self.expect.is_none()
                    && last_entry(call)? == before =>
            {
                self.attempt(call, &subject, check)?
            }
            outcome => outcome?,
        };
        let Selection { paths, since, until, hunks, .. } = &subject.selection;
        let is_whole = paths.is_empty() && since.is_none() && until.is_none() && hunks.is_none();
        if is_whole
            && !subject.is_shared
            && !reply.is_refusal()
            && (reply.conflicts.is_empty() || self.mode == RevertMode::Force)
        {
            undo::finish_turns(call, &subject, &mut reply)?;
        }
        Ok(reply)
    }

    fn attempt(&self, call: &Call, subject: &Subject, check: Option<&Check>) -> Result<Reverted> {
        let repo = call.project.repo()?;
        let strategy = if self.mode == RevertMode::Force { Strategy::Force } else { Strategy::Skip };
        let Removal { change: mut all, mut warnings, uncertain } = subject.plan(call, strategy)?;
        all.check_syntax(repo)?;
        let (conflicts, all_paths) = (all.conflicts(), all.paths());
        let options = if conflicts.is_empty() || self.mode == RevertMode::Force {
            Vec::new()
        } else {
            reply::options(&all.files)
        };
        let (taken, skipped) = all.files.into_iter().partition(|file| self.mode.takes(file, !conflicts.is_empty()));
        let (change, skipped) = (TreeChange { files: taken }, TreeChange { files: skipped });
        let plan_id = plan_id(&change.files);
        if let Some(expected) = self.expect.as_ref().filter(|expected| **expected != plan_id) {
            let message = format!("the plan is now {plan_id}, not {}, so nothing was changed", text::quote(expected));
            let hint = "The files or the arguments differ from the dry run's. Do the dry run again.";
            return Err(Error::new(Code::Changed, message, hint));
        }
        warnings.extend(dangling::warnings(repo, &change.files)?);
        warnings.extend(work_elsewhere(call, subject, all_paths.is_empty())?);
        if !change.losers().is_empty() {
            warnings.push(format!("Forcing also removes lines of {}, who will be told.", text::list(change.losers())));
        }
        let shown = |file: &FilePlan| {
            FileChange::of(&file.path, file.final_path(), file.before.as_ref(), file.after.as_ref(), self.dry_run)
        };
        let mut reply = Reverted {
            applied: false,
            dry_run: self.dry_run,
            author: subject.agent.clone(),
            turns: subject.turns.iter().map(|turn| turn.id).collect(),
            label: subject.label(),
            mode: self.mode,
            plan_id,
            revert_id: None,
            files: change.files.iter().map(shown).collect(),
            skipped: skipped.files.iter().map(|file| file.path.clone()).collect(),
            options,
            conflicts,
            held: Vec::new(),
            warnings,
            uncertain,
            verify: reply::VERIFY,
            check_passed: None,
            brought_back: Vec::new(),
        };
        let purpose = if subject.agent == call.agent.name { Purpose::Sharing } else { Purpose::Anything };
        // A held file refuses the whole revert, even one that this mode would leave.
        let only_looks = self.dry_run || change.files.is_empty();
        reply.held =
            hold::in_the_way(call, &if only_looks { all_paths } else { skipped.paths() }, purpose, &self.despite)?;
        if let Some(check) = check.filter(|_| !change.files.is_empty() && (self.dry_run || reply.held.is_empty())) {
            reply.check_passed = Some(checked::passes(call, check, &change)?);
        }
        if only_looks || reply.is_refusal() {
            return Ok(reply);
        }
        let rewriting =
            Rewriting { kind: RewriteKind::Revert, summary: format!("revert of {}", subject.label()), undoes: None };
        let applied = match rewrite::apply(call, &change, &rewriting, purpose, &self.despite)? {
            Ok(applied) => applied,
            Err(held) => return Ok(Reverted { held, ..reply }),
        };
        (reply.applied, reply.revert_id) = (true, Some(applied.id));
        let mut written = change.paths();
        written.retain(|path| !applied.left.contains(path));
        if let Err(error) = announce(call, subject, applied.id, &written, &change, self.parts.notice.as_deref()) {
            reply.warnings.push(format!("The other agents could not be told: {}", error.message));
        }
        applied.check_whole().map(|()| reply)
    }
}

/// Warnings about the subject's work in other worktrees, and in another clone if it has none here.
fn work_elsewhere(call: &Call, subject: &Subject, has_none_here: bool) -> Result<Vec<String>> {
    let (mut warnings, agent) = (Vec::new(), &subject.agent);
    if has_none_here
        && let Some(clone) = call.project.store()?.read(|tx| shared_names::other_clone(&call.project, tx, agent))?
    {
        warnings.push(format!(
            "{agent} works in another clone, {clone}, whose ledger has its edits. Run the revert there."
        ));
    }
    for (place, _) in subject.plans_elsewhere(call)? {
        let command = subject.command_in(&place, "revert");
        warnings
            .push(format!("The worktree {place} has such lines, which this leaves. To take them out: `{command}`."));
    }
    Ok(warnings)
}

fn announce(
    call: &Call,
    subject: &Subject,
    id: UndoId,
    written: &[RepoPath],
    change: &TreeChange,
    notice: Option<&str>,
) -> Result<()> {
    // Lines that the reverted work had wiped are back, so their authors' alarms are withdrawn.
    scan::look_for_lost_work(&call.project)?;
    let (me, agents, paths) = (&call.agent.name, subject.agents(), text::list(written));
    let author = text::list(&agents);
    let work = if agents.len() > 1 { format!("work of {author}") } else { "your work".to_owned() };
    let usual = format!("{me} reverted {work} in {paths} ({id}). Read those files again before you edit.");
    let news = Announcement {
        id,
        written,
        heads_up: format!(
            "{me} reverted {author}'s work there ({id}). Read it again, and check that what remains still fits."
        ),
        action: format!("{me} forced a revert of {author}, which also"),
        notices: agents
            .into_iter()
            .filter(|_| !subject.is_shared)
            .map(|agent| (agent, notice.unwrap_or(&usual).to_owned()))
            .collect(),
        log: (Activity::Reverted, format!("reverted {} in {paths} ({id})", subject.label())),
    };
    rewrite::announce(call, change, news)
}
