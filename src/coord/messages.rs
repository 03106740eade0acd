//! The table of messages, and how one is shown.

use std::{collections::BTreeMap, fmt};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    base::{AgentName, Reader, Result, Time, id::numbered_id, text},
    store::{Tx, args, has_words, stored_as, stored_as_json, table},
};

/// The topic of what an agent wrote.
const MAIL: &str = "message";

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
    #[serde(skip)]
    pub subject: Option<Subject>,
    #[serde(skip)]
    pub(super) tool_body: Option<String>,
}

/// What a notice is about, where a rule has to know.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// Work that was wiped, and is saved under this number.
    Loss(i64),
    /// The revert or restore with this number.
    Rewrite(i64),
    Task(i64),
    Wiring,
    /// A holder has let go of what was asked for. This is the sentence that says so, without the advice.
    Answer(String),
}

stored_as_json!(Subject);

table!(Message in "messages" {
    id, from = "sender", to = "recipient", thread_id = "thread", kind = "topic", body, sent_at, delivered_at, subject,
    tool_body,
} unstored { cut: false });

pub fn unread(tx: &Tx, agent: &AgentName, limit: usize) -> Result<Vec<Message>> {
    tx.select("recipient = ?1 AND read_at IS NULL ORDER BY id LIMIT ?2", args![agent, limit])
}

/// For a short list, from which many alarms must not crowd out the mail.
pub fn unread_alarms_last(tx: &Tx, agent: &AgentName, limit: usize) -> Result<Vec<Message>> {
    tx.select("recipient = ?1 AND read_at IS NULL ORDER BY subject IS NOT NULL, id LIMIT ?2", args![agent, limit])
}

pub fn count_unread(tx: &Tx, agent: &AgentName) -> Result<usize> {
    tx.count("SELECT COUNT(*) FROM messages WHERE recipient = ?1 AND read_at IS NULL", args![agent])
}

/// How many unread messages each agent has. Agents with none are left out.
pub fn unread_counts(tx: &Tx) -> Result<BTreeMap<AgentName, usize>> {
    let sql = "SELECT recipient, COUNT(*) FROM messages WHERE read_at IS NULL GROUP BY recipient";
    Ok(tx.pairs(sql, &[])?.into_iter().collect())
}

pub fn send(tx: &Tx, from: &AgentName, to: &AgentName, thread: Option<ThreadId>, body: &str) -> Result<i64> {
    tx.wake(to.as_str());
    let columns = "sender, recipient, thread, topic, body, sent_at";
    tx.insert_numbered("messages", columns, args![from, to, thread, MAIL, body, tx.now])
}

/// Has a row for each message that has not reached the agent `?1`.
pub const UNDELIVERED: &str =
    "SELECT 1 FROM messages WHERE recipient = ?1 AND read_at IS NULL AND delivered_at IS NULL";

/// A flood of mail, or of notices about lines, must not hide a lost lease.
pub fn undelivered(tx: &Tx, agent: &AgentName, limit: usize) -> Result<Vec<Message>> {
    let rest = "recipient = ?1 AND read_at IS NULL AND delivered_at IS NULL
        ORDER BY sender IS NOT NULL, topic = 'lines', id LIMIT ?2";
    tx.select(rest, args![agent, limit])
}

pub fn count_undelivered(tx: &Tx, agent: &AgentName) -> Result<usize> {
    tx.count(&format!("SELECT COUNT(*) FROM ({UNDELIVERED}) AS waiting"), args![agent])
}

/// What the agent has received, read or not, and with a thread also what it has sent there.
pub fn after(tx: &Tx, agent: &AgentName, thread: Option<ThreadId>, id: i64, limit: usize) -> Result<Vec<Message>> {
    let in_thread = "thread = ?4 AND (recipient = ?1 OR sender = ?1) AND id > ?2 ORDER BY id LIMIT ?3";
    match thread {
        Some(thread) => tx.select(in_thread, args![agent, id, limit, thread]),
        None => tx.select("recipient = ?1 AND id > ?2 ORDER BY id LIMIT ?3", args![agent, id, limit]),
    }
}

/// Newest first. With `only_open`, those that have not been delivered.
pub fn sent_by(tx: &Tx, sender: &AgentName, only_open: bool, limit: usize) -> Result<Vec<Message>> {
    let rest = "sender = ?1 AND (?2 = 0 OR delivered_at IS NULL) ORDER BY id DESC LIMIT ?3";
    tx.select_shortened(&["body"], 1, rest, args![sender, only_open, limit])
}

/// Everyone's mail and the human's notices that have these words, newest first.
pub fn search(tx: &Tx, words: &str, before: i64, limit: usize) -> Result<Vec<Message>> {
    let mut args = args![AgentName::human(), before, limit].to_vec();
    let has_words = has_words(&["sender", "recipient", "body", "'thread-' || thread"], words, &mut args);
    tx.select(
        &format!("(sender IS NOT NULL OR recipient = ?1) AND id < ?2 AND {has_words} ORDER BY id DESC LIMIT ?3"),
        &args,
    )
}

pub fn unread_ids(tx: &Tx, agent: &AgentName, last: i64) -> Result<Vec<i64>> {
    tx.column("SELECT id FROM messages WHERE recipient = ?1 AND read_at IS NULL AND id <= ?2", args![agent, last])
}

pub fn mark_unread(tx: &Tx, id: i64) -> Result<()> {
    tx.execute("UPDATE messages SET delivered_at = NULL, read_at = NULL WHERE id = ?1", args![id])
}

pub fn has_thread(tx: &Tx, thread: ThreadId) -> Result<bool> {
    tx.exists("SELECT 1 FROM threads WHERE id = ?1", args![thread])
}

pub fn has_human_written(tx: &Tx, to: &AgentName, since: Time) -> Result<bool> {
    let sql = "SELECT 1 FROM messages WHERE recipient = ?1 AND sender = 'human' AND sent_at >= ?2 AND delivered_at IS NOT NULL";
    tx.exists(sql, args![to, since])
}

/// Whoever answers in a thread has read what it has been shown there.
pub fn mark_answered(tx: &Tx, reader: &AgentName, thread: ThreadId) -> Result<()> {
    let sql = "UPDATE messages SET read_at = ?3 WHERE recipient = ?1 AND thread = ?2 AND read_at IS NULL AND delivered_at IS NOT NULL";
    tx.execute(sql, args![reader, thread, tx.now])
}

impl Message {
    /// A notice is worded on its way out, when its reader is known.
    pub fn worded_for(mut self, reader: Reader) -> Self {
        self.body = self.tool_body.take().filter(|_| reader == Reader::Tool).unwrap_or(self.body);
        self
    }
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
