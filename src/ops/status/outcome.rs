//! How an agent that is not at work has left things, for as long as the person has not dealt with that.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    AgentState, AgentView, Overview,
    attention::{AttentionKind, LOSS_KEPT},
};
use crate::{
    base::{AgentName, Result, Time},
    context::Call,
    coord::{denials, messages},
    ledger,
};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    GaveUp,
    /// Work of its own was overwritten, and is not back.
    Wiped,
    /// The person has unread mail from it.
    Asked,
    /// It has uncommitted lines.
    Finished,
    /// It has none, and some that it has committed wait for review.
    Committed,
}

/// The agents that may have one, also if they have ended.
pub struct Remembered {
    wiped: BTreeSet<AgentName>,
    others: BTreeSet<AgentName>,
}

impl Remembered {
    pub fn load(call: &Call, now: Time) -> Result<Self> {
        let wiped = ledger::read(call.project.repo()?, |tx| ledger::victims(tx, now - LOSS_KEPT))?.unwrap_or_default();
        let others = call.project.store()?.read_at_once(|tx| {
            let askers =
                messages::unread_alarms_last(tx, &AgentName::human(), 100)?.into_iter().filter_map(|it| it.from);
            Ok(askers.chain(denials::latest(tx)?.into_iter().map(|(name, _)| name)).collect())
        })?;
        Ok(Self { wiped, others })
    }

    pub fn names(&self) -> impl Iterator<Item = &AgentName> {
        self.wiped.iter().chain(&self.others).filter(|name| !name.is_human())
    }

    pub fn outcome_of(&self, agent: &AgentView, overview: &Overview) -> Option<Outcome> {
        let has = |kind| {
            overview.attention.iter().any(|it| it.kind == kind && it.subject.as_deref() == Some(agent.name.as_str()))
        };
        let outcomes = [
            (has(AttentionKind::GaveUp), Outcome::GaveUp),
            (self.wiped.contains(&agent.name), Outcome::Wiped),
            (has(AttentionKind::Mail), Outcome::Asked),
            (agent.uncommitted.files > 0, Outcome::Finished),
            (agent.to_review > 0, Outcome::Committed),
        ];
        let is_at_rest = agent.state == AgentState::Idle && !agent.name.is_human();
        outcomes.into_iter().find(|(holds, _)| *holds && is_at_rest).map(|(_, outcome)| outcome)
    }
}
