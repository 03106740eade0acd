//! Leases as replies show them.

use std::{fmt, time::Duration};

use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Blocked, Conflict, Lease, Target};
use crate::base::{AgentName, LeaseId, RepoPath, Time, text, time};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct LeaseView {
    pub id: LeaseId,
    pub agent: AgentName,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The parts of the pattern that the holder gave up.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub except: Vec<String>,
    pub exclusive: bool,
    pub automatic: bool,
    pub reason: String,
    pub granted_at: Time,
    pub expires_at: Time,
    pub expires_in_seconds: u64,
    #[serde(skip)]
    target: String,
}

impl LeaseView {
    pub fn of(lease: &Lease, now: Time) -> Self {
        let (pattern, name) = match &lease.target {
            Target::Files(pattern) => (Some(pattern.as_bytes().to_str_lossy().into_owned()), None),
            Target::Name(lock) => (None, Some(lock.name.clone())),
            task @ Target::Task(_) => (None, Some(task.to_string())),
        };
        Self {
            id: lease.id,
            agent: lease.agent.clone(),
            pattern,
            name,
            except: lease.exceptions.iter().map(ToString::to_string).collect(),
            exclusive: lease.exclusive,
            automatic: lease.automatic,
            reason: lease.reason.clone(),
            granted_at: lease.granted_at,
            expires_at: lease.expires_at,
            expires_in_seconds: time::whole_seconds(lease.expires_at.since(now)),
            target: lease.target.to_string(),
        }
    }

    pub fn target(&self) -> String {
        self.target.clone()
    }
}

/// `src/** (lease-3, 14m left): "split the parser"`
impl fmt::Display for LeaseView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.target())?;
        if !self.except.is_empty() {
            write!(f, " except {}", text::list(&self.except))?;
        }
        let kind = if self.automatic {
            "automatic, "
        } else if self.exclusive {
            ""
        } else {
            "shared, "
        };
        write!(f, " ({}, {kind}{} left)", self.id, time::span(Duration::from_secs(self.expires_in_seconds)))?;
        if self.reason.is_empty() { Ok(()) } else { write!(f, ": {}", text::quote(&self.reason)) }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ConflictView {
    #[serde(flatten)]
    pub lease: LeaseView,
    /// A path that this lease and the request both cover.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub example_path: Option<RepoPath>,
}

impl ConflictView {
    pub fn of(conflict: &Conflict, now: Time) -> Self {
        Self { lease: LeaseView::of(&conflict.lease, now), example_path: conflict.example.clone() }
    }
}

impl fmt::Display for ConflictView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} holds {}", self.lease.agent, self.lease)?;
        match &self.example_path {
            Some(path) if path.to_string() != self.lease.target() => write!(f, ", which covers {path}"),
            _ => Ok(()),
        }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct WaiterView {
    pub agent: AgentName,
    pub waits_for: Vec<String>,
}

/// What is in a request's way. It is empty for one that was granted.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Refusal {
    pub conflicts: Vec<ConflictView>,
    /// Earlier waiters that will be served first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub queued_ahead: Vec<WaiterView>,
    /// From 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue_position: Option<usize>,
    /// Send it with the same request within a minute to keep the place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wake_token: Option<String>,
}

impl Refusal {
    pub fn of(blocked: &Blocked, now: Time) -> Self {
        let waiter = |waiter: &super::waiters::Waiter| WaiterView {
            agent: waiter.agent.clone(),
            waits_for: waiter.request.targets.iter().map(ToString::to_string).collect(),
        };
        Self {
            conflicts: blocked.conflicts.iter().map(|conflict| ConflictView::of(conflict, now)).collect(),
            queued_ahead: blocked.ahead.iter().map(waiter).collect(),
            queue_position: blocked.token.as_ref().map(|_| blocked.ahead.len() + 1),
            wake_token: blocked.token.clone(),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::rows(10, &self.conflicts))?;
        if !self.queued_ahead.is_empty() {
            let ahead = self
                .queued_ahead
                .iter()
                .map(|waiter| format!("{} (for {})", waiter.agent, text::list(&waiter.waits_for)));
            writeln!(f, "  Waiting ahead of you: {}", text::list(ahead))?;
        }
        match (self.queue_position, &self.wake_token) {
            (Some(position), Some(token)) => writeln!(
                f,
                "You are number {position} in the queue. Ask again within a minute, with wake token {token}, to keep the place."
            ),
            _ => Ok(()),
        }
    }
}
