//! `inbox`: read mail, wait for it, and see what became of one's own.

use std::{fmt, time::Duration};

use schemars::JsonSchema;
use serde::Serialize;

use super::{Message, ThreadId, delivery, message, send};
use crate::{
    agents::AgentName,
    base::{
        Result, Time,
        page::{Cut, Page},
        text,
    },
    call::{Call, Operation, Reply, Wait},
    store::args,
};

/// A page ends early at this many bytes, so that a client does not cut it off unseen.
const PAGE_BYTES: usize = 64 * 1024;
const RECEIPTS: usize = 5;
/// An expiry makes a notice without ringing.
const RECHECK: Duration = Duration::from_secs(10);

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
    /// The caller's latest messages, newest first.
    pub sent: Vec<Receipt>,
    #[serde(flatten)]
    pub cut: Cut,
    #[serde(skip)]
    waited_in_vain: bool,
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
    /// It is the mail, and what did not fit the page belongs on the next one.
    const CARRIES_MAIL: bool = false;

    fn run(&mut self, call: &mut Call) -> Result<Messages> {
        let (name, limit, after) = (&call.agent.name, self.page.limit()?.min(1000), self.page.position()?);
        let (reply, claimed) = call.at_desk(|desk| {
            let tx = desk.tx;
            let mut messages = match (self.thread, after) {
                (Some(thread), _) => {
                    let rest = "thread = ?4 AND (recipient = ?1 OR sender = ?1) AND id > ?2 ORDER BY id LIMIT ?3";
                    message::select(
                        tx,
                        rest,
                        args![name, after.unwrap_or(0), limit + 1, send::check_thread(tx, thread)?],
                    )?
                }
                (None, Some(after)) => message::select(
                    tx,
                    "recipient = ?1 AND id > ?2 ORDER BY id LIMIT ?3",
                    args![name, after, limit + 1],
                )?,
                (None, None) => message::unread(tx, name, limit + 1)?,
            };
            let sizes = messages.iter().scan(0, |total, message| {
                *total += message.body.len();
                Some(*total)
            });
            let shown = sizes.take(limit).take_while(|&total| total <= PAGE_BYTES).count().max(1);
            let cut = Cut::at((messages.len() > shown).then(|| messages[shown - 1].id));
            messages.truncate(shown);
            let claimed = delivery::hand_over(desk, name, &mut messages)?;
            let receipt = |sent: Message| Receipt {
                id: sent.id,
                to: sent.to,
                thread_id: sent.thread_id,
                delivered: sent.delivered_at.is_some(),
                delivered_at: sent.delivered_at,
            };
            let sent = message::select(tx, "sender = ?1 ORDER BY id DESC LIMIT ?2", args![name, RECEIPTS])?
                .into_iter()
                .map(receipt)
                .collect();
            Ok((Messages { waited_in_vain: messages.is_empty() && !self.wait.is_zero(), messages, sent, cut }, claimed))
        })?;
        delivery::start_credit(call, &claimed);
        Ok(reply)
    }

    fn wait(&self, call: &Call, reply: &Messages) -> Result<Option<Wait>> {
        Ok(reply.messages.is_empty().then_some(Wait {
            store: call.project.store()?,
            patience: self.wait,
            recheck: RECHECK,
        }))
    }

    fn abandon(&mut self, call: &Call, reply: &Messages) -> Result<()> {
        let sql = "UPDATE messages SET delivered_at = NULL, read_at = NULL WHERE id = ?1 AND recipient = ?2";
        call.project.store()?.write(|tx| {
            reply.messages.iter().try_for_each(|message| tx.execute(sql, args![message.id, call.agent.name]).map(drop))
        })
    }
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
        self.messages.iter().try_for_each(|message| message.fmt(f))?;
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
