//! `inbox`: read mail, wait for it, and see what became of one's own.

use std::{fmt, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{delivery, follow_up, send};
use crate::{
    base::{
        AgentName, Result, Time,
        page::{Cut, Page},
        text,
    },
    context::{
        Call, Operation, Reply, Wait,
        argument::{Optional, Patience},
    },
    coord::{Message, Outlook, ThreadId, leases, messages, news},
    ops::{leasing, leasing::Acquired},
    store::Tx,
};

/// A page ends early at this many bytes, so that a client does not cut it off unseen.
const PAGE_BYTES: usize = 64 * 1024;
/// The latest messages that get a receipt, and how many older ones do while they are undelivered.
const RECEIPTS: usize = 5;
const OPEN_RECEIPTS: usize = 50;
/// An expiry or a death makes a notice without a signal.
const RECHECK: Duration = Duration::from_secs(5);

#[derive(Deserialize, JsonSchema)]
pub struct Inbox {
    /// Wait up to 50
    #[serde(default, rename = "wait_seconds", with = "Patience")]
    pub wait: Duration,
    /// Only this thread
    #[serde(default, rename = "thread_id", with = "Optional")]
    pub thread: Option<ThreadId>,
    #[serde(flatten)]
    pub page: Page,
}

#[derive(Serialize, JsonSchema)]
pub struct Messages {
    /// Oldest first.
    pub messages: Vec<Message>,
    /// The caller's latest messages, and earlier ones that are not delivered yet. Newest first.
    pub sent: Vec<Receipt>,
    #[serde(flatten)]
    pub cut: Cut,
    #[serde(skip)]
    waited_in_vain: bool,
    /// Those that this reply took out of the unread mail.
    #[serde(skip)]
    fresh: Vec<i64>,
}

#[derive(Serialize, JsonSchema)]
pub struct Receipt {
    pub id: i64,
    pub to: AgentName,
    pub thread_id: Option<ThreadId>,
    pub delivered: bool,
    pub delivered_at: Option<Time>,
}

impl Operation for Inbox {
    type Reply = Messages;
    const CAN_BE_TAKEN_BACK: bool = true;
    /// The reply is the mail itself, and what did not fit the page belongs on the next one.
    const CARRIES_MAIL: bool = false;

    fn run(&mut self, call: &mut Call) -> Result<Messages> {
        let name = &call.agent.name;
        let limit = self.page.limit()?.min(1000);
        let after = self.page.position()?;
        delivery::bring_up_to_date(call)?;
        let reads = |tx: &Tx| {
            news::is_waiting(tx, name)?;
            leases::of_agent(tx, name)?;
            messages::unread(tx, name, limit + 1)?;
            receipts(tx, name).map(drop)
        };
        leasing::acquire(call, Outlook::looking_at(&reads), |tx| {
            follow_up::catch_up(call, tx)?;
            tx.merge_handover_notices(&call.agent.name)?;
            let thread = self.thread.map(|thread| send::check_thread(tx, thread)).transpose()?;
            let found = match (thread, after) {
                (None, None) => messages::unread(tx, name, limit + 1)?,
                _ => messages::after(tx, name, thread, after.unwrap_or(0), limit + 1)?,
            };
            let mut messages: Vec<Message> =
                found.into_iter().map(|message| message.worded_for(call.reader())).collect();
            let sizes = messages.iter().scan(0, |total, message| {
                *total += message.body.len();
                Some(*total)
            });
            let shown = sizes.take(limit).take_while(|&total| total <= PAGE_BYTES).count().max(1);
            let cut = Cut::at((messages.len() > shown).then(|| messages[shown - 1].id));
            messages.truncate(shown);
            let mut fresh = messages::unread_ids(tx, name, messages.last().map_or(0, |last| last.id))?;
            fresh.retain(|id| messages.binary_search_by_key(id, |message| message.id).is_ok());
            let claimed = delivery::hand_over(tx, name, &mut messages, |_| false)?;
            // A thread has its old messages to show, and a wait on it is for a new one.
            let has_news =
                if self.thread.is_some() { !fresh.is_empty() || cut.truncated } else { !messages.is_empty() };
            let waited_in_vain = !has_news && !self.wait.is_zero();
            let sent = receipts(tx, name)?;
            Ok((Messages { waited_in_vain, fresh, messages, sent, cut }, Acquired::HandedOver(claimed)))
        })
    }

    fn wait(&self, call: &Call, reply: &Messages) -> Result<Option<Wait>> {
        Wait::when(reply.waited_in_vain, call, Some(call.agent.name.as_str()), self.wait, RECHECK)
    }

    fn abandon(&mut self, call: &Call, reply: &Messages) -> Result<()> {
        if reply.fresh.is_empty() {
            return Ok(());
        }
        call.project.store()?.write(|tx| reply.fresh.iter().try_for_each(|&id| messages::mark_unread(tx, id)))
    }
}

fn receipts(tx: &Tx, sender: &AgentName) -> Result<Vec<Receipt>> {
    let mut sent = messages::sent_by(tx, sender, false, RECEIPTS)?;
    if let Some(oldest) = sent.get(RECEIPTS - 1).map(|message| message.id) {
        sent.extend(messages::sent_by(tx, sender, true, OPEN_RECEIPTS)?.into_iter().filter(|it| it.id < oldest));
    }
    let receipt = |Message { id, to, thread_id, delivered_at, .. }| Receipt {
        id,
        to,
        thread_id,
        delivered: delivered_at.is_some(),
        delivered_at,
    };
    Ok(sent.into_iter().map(receipt).collect())
}

impl Reply for Messages {
    fn is_refusal(&self) -> bool {
        self.waited_in_vain
    }

    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.messages.is_empty() {
            writeln!(f, "No new mail.")?;
        }
        for message in &self.messages {
            write!(f, "{message}")?;
        }
        if self.waited_in_vain && !self.messages.is_empty() {
            writeln!(f, "Nothing new came in this thread.")?;
        }
        self.cut.show(f)?;
        let receipt = |sent: &Receipt| {
            let thread = sent.thread_id.map(|thread| format!(" in {thread}")).unwrap_or_default();
            format!("to {}{thread} ({})", sent.to, if sent.delivered { "delivered" } else { "not delivered yet" })
        };
        if self.sent.is_empty() {
            Ok(())
        } else {
            writeln!(f, "You last wrote {}.", text::list(self.sent.iter().map(receipt)))
        }
    }
}
