//! Looking at leases without taking any: `check` and the caller's own list.

use std::{ffi::OsString, fmt};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    base::{
        AgentName, Result,
        page::{Cut, Page},
    },
    context::{Call, Operation, Reply, argument::Words, patterns},
    coord::{ConflictView, LeaseRequest, LeaseTx, LeaseView, Outcome, Outlook, Refusal, Target, leases},
    ops::{
        locks::{self, Scope},
        worktrees,
    },
    store::Tx,
};

#[derive(Deserialize, JsonSchema)]
pub struct Check {
    /// Files, folders or globs
    #[serde(with = "Words")]
    pub patterns: Vec<OsString>,
    #[serde(flatten)]
    pub page: Page,
}

#[derive(Serialize, JsonSchema)]
pub struct Checked {
    /// An exclusive reservation of the patterns would be granted now.
    pub free: bool,
    #[serde(flatten)]
    pub refusal: Refusal,
    #[serde(flatten)]
    pub cut: Cut,
    pub notes: Vec<String>,
}

impl Operation for Check {
    type Reply = Checked;
    const ONLY_READS: bool = true;

    fn run(&mut self, call: &mut Call) -> Result<Checked> {
        let patterns = patterns::resolve_some(call, &self.patterns)?;
        let mut notes: Vec<String> =
            patterns.iter().filter_map(|pattern| patterns::narrow_glob_note(call, pattern)).collect();
        notes.extend(worktrees::changed_elsewhere(&call.project, &patterns)?);
        let targets = patterns.into_iter().map(Target::Files).collect();
        let request = LeaseRequest {
            targets,
            exclusive: true,
            automatic: false,
            reason: String::new(),
            ttl: call.project.settings.ttl,
            worktree: call.project.worktree()?,
            process: None,
        };
        let reads = |tx: &Tx| LeaseTx::expect_to_acquire(tx, &request.targets);
        let (outcome, now) = call
            .with_leases_likely(Outlook::looking_at(&reads), |tx| Ok((tx.preview(&call.agent, &request)?, tx.now)))?;
        let (free, refusal) =
            match outcome {
                Outcome::Blocked(blocked) => (false, Refusal::of(&blocked, now)),
                Outcome::Granted { warnings, .. } => {
                    notes.extend(warnings.iter().map(|warning| {
                        format!("Note that {}. That does not stop you.", ConflictView::of(warning, now))
                    }));
                    (true, Refusal::default())
                }
            };
        let (conflicts, cut) = self.page.of(refusal.conflicts)?;
        Ok(Checked { free, refusal: Refusal { conflicts, ..refusal }, cut, notes })
    }
}

impl Reply for Checked {
    fn is_refusal(&self) -> bool {
        !self.free
    }

    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", if self.free { "Free: no other agent is in the way." } else { "Not free:" })?;
        write!(f, "{}", self.refusal)?;
        self.cut.show(f)?;
        for note in &self.notes {
            writeln!(f, "{note}")?;
        }
        Ok(())
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct MyReservations {
    #[serde(flatten)]
    pub page: Page,
}

#[derive(Serialize, JsonSchema)]
pub struct Held {
    pub agent: AgentName,
    pub reservations: Vec<OwnLease>,
    #[serde(flatten)]
    pub cut: Cut,
}

#[derive(Serialize, JsonSchema)]
pub struct OwnLease {
    #[serde(flatten)]
    pub lease: LeaseView,
    pub scope: Scope,
}

impl Operation for MyReservations {
    type Reply = Held;

    fn run(&mut self, call: &mut Call) -> Result<Held> {
        let agent = call.agent.name.clone();
        let in_project =
            call.with_leases_likely(Outlook::LOOKING, |tx| Ok(tx.views(&leases::of_agent(tx, &agent)?)))?;
        let mut own: Vec<OwnLease> =
            in_project.into_iter().map(|lease| OwnLease { lease, scope: Scope::Project }).collect();
        own.extend(locks::host_locks(call)?.into_iter().map(|lease| OwnLease { lease, scope: Scope::Host }));
        let (reservations, cut) = self.page.of(own)?;
        Ok(Held { agent, reservations, cut })
    }
}

impl Reply for Held {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "You are {} and hold{}", self.agent, if self.reservations.is_empty() { " nothing." } else { ":" })?;
        for OwnLease { lease, scope } in &self.reservations {
            writeln!(f, "  {lease}{}", if *scope == Scope::Host { " (host-wide)" } else { "" })?;
        }
        self.cut.show(f)
    }
}
