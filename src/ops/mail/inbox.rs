//! `inbox`: read mail, wait for it, and see what became of one's own.

use std::{fmt, time::Duration};

use schemars::JsonSchema;
use serde::Serialize;

use super::{delivery, follow_up, send};
use crate::{
    base::{
        AgentName, Result, Time,
        page::{Cut, Page},
        text,
    },
    context::{Call, Operation, Reply, Wait},
    coord::{Message, Outlook, ThreadId, leases, messages},
    ops::{leasing, leasing::Acquired},
    store::{Tx, args},
};

/// A page ends early at this many bytes, so that a client does not cut it off unseen.
const PAGE_BYTES: usize = 64 * 1024;
/// The latest messages that get a receipt, and how many older ones do while they are undelivered.
const RECEIPTS: usize = 5;
const OPEN_RECEIPTS: usize = 50;
/// An expiry or a death makes a notice without a signal.
const RECHECK: Duration = Duration::from_secs(5);

pub struct Inbox {
    pub wait: Duration,
    /// Both sides of one thread, read or not.
    pub thread: Option<ThreadId>,
    /// With a cursor: everything after it, read or not. Without: what is unread.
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
            tx.exists(follow_up::IS_WAITING, args![name])?;
            leases::of_agent(tx, name)?;
            messages::unread(tx, name, limit + 1)?;
            receipts(tx, name).map(drop)
        };
        leasing::acquire(call, Outlook::looking_at(&reads), |tx| {
            follow_up::catch_up(call, tx)?;
            tx.merge_handover_notices(&call.agent.name)?;
            let mut messages = match (self.thread, after) {
                (Some(thread), _) => {
                    let rest = "thread = ?4 AND (recipient = ?1 OR sender = ?1) AND id > ?2 ORDER BY id LIMIT ?3";
                    messages::select(
                        tx,
                        rest,
                        args![name, after.unwrap_or(0), limit + 1, send::check_thread(tx, thread)?],
                    )?
                }
                (None, Some(after)) => messages::select(
                    tx,
                    "recipient = ?1 AND id > ?2 ORDER BY id LIMIT ?3",
                    args![name, after, limit + 1],
                )?,
                (None, None) => messages::unread(tx, name, limit + 1)?,
            };
            let sizes = messages.iter().scan(0, |total, message| {
                *total += message.body.len();
                Some(*total)
            });
            let shown = sizes.take(limit).take_while(|&total| total <= PAGE_BYTES).count().max(1);
            let cut = Cut::at((messages.len() > shown).then(|| messages[shown - 1].id));
            messages.truncate(shown);
            let sql = "SELECT id FROM messages WHERE recipient = ?1 AND read_at IS NULL AND id <= ?2";
            let mut fresh: Vec<i64> = match messages.last() {
                Some(last) => tx.column(sql, args![name, last.id])?,
                None => Vec::new(),
            };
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
        Ok(reply.waited_in_vain.then_some(Wait {
            store: call.project.store()?,
            topic: Some(call.agent.name.to_string()),
            timeout: self.wait,
            recheck: RECHECK,
        }))
    }

    fn abandon(&mut self, call: &Call, reply: &Messages) -> Result<()> {
        if reply.fresh.is_empty() {
            return Ok(());
        }
        let sql = "UPDATE messages SET delivered_at = NULL, read_at = NULL WHERE id = ?1";
        call.project.store()?.write(|tx| {
            for id in &reply.fresh {
                tx.execute(sql, args![id])?;
            }
            Ok(())
        })
    }
}

fn receipts(tx: &Tx, sender: &AgentName) -> Result<Vec<Receipt>> {
    let latest = |condition: &str, limit: usize| {
        let sql = format!(
            "SELECT id, recipient, thread, delivered_at FROM messages WHERE sender = ?1 {condition} ORDER BY id DESC LIMIT ?2"
        );
        tx.all(&sql, args![sender, limit], |row| {
            let id = row.take()?;
            let to = row.take()?;
            let thread_id = row.take()?;
            let delivered_at = row.take::<Option<Time>>()?;
            Ok(Receipt { id, to, thread_id, delivered: delivered_at.is_some(), delivered_at })
        })
    };
    let mut receipts = latest("", RECEIPTS)?;
    if let Some(oldest) = receipts.get(RECEIPTS - 1).map(|receipt| receipt.id) {
        let open = latest("AND delivered_at IS NULL", OPEN_RECEIPTS)?;
        receipts.extend(open.into_iter().filter(|receipt| receipt.id < oldest));
    }
    Ok(receipts)
}

impl Reply for Messages {
    fn is_refusal(&self) -> bool {
        self.waited_in_vain
    }
}

impl fmt::Display for Messages {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.messages.is_empty() {
            writeln!(f, "No new mail.")?;
        }
        for message in &self.messages {
            message.fmt(f)?;
        }
        if self.waited_in_vain && !self.messages.is_empty() {
            writeln!(f, "Nothing new came in this thread.")?;
        }
        self.cut.fmt(f)?;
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
