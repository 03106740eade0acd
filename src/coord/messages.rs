//! The table of messages, and how one is shown.

use std::{collections::BTreeMap, fmt};

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    base::{AgentName, Result, Time, id::numbered_id, text},
    store::{Tx, Value, args, stored_as, table},
};

/// The topic of what an agent wrote.
pub const MAIL: &str = "message";

numbered_id!(ThreadId, "thread");
stored_as!(ThreadId, Int, |id| id.0, |n| Some(ThreadId(n)));

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Message {
    pub id: i64,
    /// Null for a notice from tagout itself.
    pub from: Option<AgentName>,
    pub to: AgentName,
    pub thread_id: Option<ThreadId>,
    /// `message` for an agent's mail. For a notice, what it is about.
    pub kind: String,
    pub body: String,
    pub sent_at: Time,
    /// When it reached the recipient. Null until then.
    pub delivered_at: Option<Time>,
    /// The body is only the start. The inbox has all of it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
}

table!(Message in "messages" {
    id, from = "sender", to = "recipient", thread_id = "thread", kind = "topic", body, sent_at, delivered_at,
} unstored { cut: false });

/// `rest` is the statement from its condition on.
pub fn select(tx: &Tx, rest: &str, args: &[Value]) -> Result<Vec<Message>> {
    tx.select(rest, args)
}

pub fn unread(tx: &Tx, agent: &AgentName, limit: usize) -> Result<Vec<Message>> {
    select(tx, "recipient = ?1 AND read_at IS NULL ORDER BY id LIMIT ?2", args![agent, limit])
}

pub fn count_unread(tx: &Tx, agent: &AgentName) -> Result<usize> {
    tx.count("SELECT COUNT(*) FROM messages WHERE recipient = ?1 AND read_at IS NULL", args![agent])
}

/// How many unread messages each agent has. Agents with none are left out.
pub fn unread_counts(tx: &Tx) -> Result<BTreeMap<AgentName, usize>> {
    let sql = "SELECT recipient, COUNT(*) FROM messages WHERE read_at IS NULL GROUP BY recipient";
    Ok(tx.all(sql, &[], |row| Ok((row.take()?, row.take()?)))?.into_iter().collect())
}

pub fn insert(
    tx: &Tx,
    from: Option<&AgentName>,
    to: &AgentName,
    thread: Option<ThreadId>,
    topic: &str,
    body: &str,
) -> Result<i64> {
    tx.wake(to.as_str());
    tx.insert_numbered(
        "messages",
        "sender, recipient, thread, topic, body, sent_at",
        args![from, to, thread, topic, body, tx.now],
    )
}

/// A message that was only `glimpsed`, such as one cut short, counts as delivered and stays unread.
pub fn mark_delivered(tx: &Tx, message: &mut Message, glimpsed: bool) -> Result<()> {
    let at = *message.delivered_at.get_or_insert(tx.now);
    let sql = "UPDATE messages SET delivered_at = ?2, read_at = COALESCE(read_at, ?3) WHERE id = ?1";
    tx.execute(sql, args![message.id, at, (!glimpsed).then_some(tx.now)])
}

pub fn open_thread(tx: &Tx) -> Result<ThreadId> {
    tx.insert_numbered("threads", "opened_at", args![tx.now])
}

/// Every line of an agent's words is marked as a quotation, so none can pass for tagout's own.
impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let body = text::harmless(&self.body.replace("\r\n", "\n"));
        match &self.from {
            None => {
                for line in body.lines() {
                    writeln!(f, "tagout: {line}")?;
                }
            }
            Some(from) => {
                writeln!(
                    f,
                    "Mail from {from}{}:",
                    self.thread_id.map(|thread| format!(" in {thread}")).unwrap_or_default()
                )?;
                for line in body.lines() {
                    writeln!(f, "> {line}")?;
                }
            }
        }
        if self.cut { writeln!(f, "(Cut short. `tagout inbox` or fetch_inbox has the rest.)") } else { Ok(()) }
    }
}
