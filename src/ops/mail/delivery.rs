//! Mail that rides along on an agent's next reply, so that an agent need never poll.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::follow_up;
use crate::{
    base::{AgentName, Result, text},
    context::Call,
    coord::{Lease, LeaseTx, Message, Outlook, Subject, Topic, heads_up, messages, news, notices},
    credit::{scan, turns},
    ops::{board::aftermath, leasing, leasing::Acquired},
};

/// Bytes of mail on one reply. Most readers are models, with little room to spare.
const BUDGET: usize = 4000;
/// What a message costs apart from its body.
const HEADING: usize = 60;

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Delivery {
    /// From tagout itself.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<Message>,
    /// From other agents.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mail: Vec<Message>,
    /// How many more wait in the inbox.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub more_mail: Option<usize>,
}

/// Takes the caller's new mail out of the store. Call it only where the agent will see it.
pub fn deliver(call: &Call) -> Result<Delivery> {
    let name = &call.agent.name;
    if !call.project.store()?.read_at_once(|tx| news::may_have_any(tx, name))? {
        return Ok(Delivery::default());
    }
    bring_up_to_date(call)?;
    leasing::acquire(call, Outlook::LOOKING, |tx| {
        follow_up::catch_up(call, tx)?;
        tx.merge_handover_notices(&call.agent.name)?;
        let waiting = messages::undelivered(tx, name, BUDGET / HEADING)?;
        let mut taken = within_budget(waiting.into_iter().map(|message| message.worded_for(call.reader())));
        // A script or a git hook also runs as the human, whose mail stays unread until the inbox shows it.
        let is_glimpse = |message: &Message| {
            message.cut || name.is_human() && (message.from.is_some() || Topic::Lines.is_that_of(message))
        };
        let claimed = hand_over(tx, name, &mut taken, is_glimpse)?;
        let (notices, mail) = taken.into_iter().partition(|message| message.from.is_none());
        let more_mail = Some(messages::count_undelivered(tx, name)?).filter(|&more| more > 0);
        Ok((Delivery { notices, mail, more_mail }, Acquired::HandedOver(claimed)))
    })
}

/// A worker may have died, and lines that were lost may have come back, while nothing looked.
pub(super) fn bring_up_to_date(call: &Call) -> Result<()> {
    let (has_lost, is_expecting, misses_lines) = call.project.store()?.read_at_once(|tx| {
        let name = &call.agent.name;
        let misses_lines = notices::unread_subjects(tx, name)?.iter().any(|it| matches!(it, Subject::Loss(_)));
        Ok((news::has_lost_a_lease(tx, name)?, news::is_expecting_a_task(tx, name)?, misses_lines))
    })?;
    // It is about to hear that it has lost a lease, which may be a task's.
    if has_lost && let Err(error) = turns::move_on(call) {
        tracing::debug!("{}", error.message);
    }
    if is_expecting {
        aftermath::settle(call)?;
    }
    if misses_lines && let Err(error) = scan::look_for_lost_work(&call.project) {
        tracing::debug!("{}", error.message);
    }
    Ok(())
}

fn within_budget(waiting: impl Iterator<Item = Message>) -> Vec<Message> {
    let mut taken = Vec::new();
    let mut left = BUDGET;
    for mut message in waiting {
        // Measured as shown, where each line has a mark and a control character is spelled out.
        let cost = |message: &Message| HEADING + message.to_string().len();
        if cost(&message) > left && !taken.is_empty() {
            break;
        }
        while cost(&message) > left {
            (message.body, message.cut) = (text::shorten(&message.body, message.body.len() / 2), true);
        }
        left -= cost(&message);
        taken.push(message);
    }
    taken
}

/// Marks messages as delivered. An agent that learns of a lease from the queue thereby claims it.
pub(super) fn hand_over(
    tx: &LeaseTx,
    agent: &AgentName,
    messages: &mut [Message],
    is_glimpse: impl Fn(&Message) -> bool,
) -> Result<Vec<Lease>> {
    let is_grant = |message: &Message| Topic::Granted.is_that_of(message) && message.delivered_at.is_none();
    let tells_of_grant = messages.iter().any(is_grant);
    for message in messages.iter_mut().filter(|message| message.to == *agent) {
        let glimpsed = is_glimpse(message);
        messages::mark_delivered(tx, message, glimpsed)?;
    }
    let claimed = if tells_of_grant { tx.claim_handed_over(agent)? } else { Vec::new() };
    heads_up::pass_on_for(tx, &tx.rules, agent, &claimed)?;
    Ok(claimed)
}

impl fmt::Display for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for message in self.notices.iter().chain(&self.mail) {
            message.fmt(f)?;
        }
        if let Some(more) = self.more_mail {
            writeln!(f, "{more} more unread: run `tagout inbox` or call fetch_inbox.")?;
        }
        Ok(())
    }
}
