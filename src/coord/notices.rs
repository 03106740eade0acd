//! Notices from tagout itself. Rules go by a notice's topic and subject, and never by its words.

use super::{Message, Subject, ThreadId, agents, messages};
use crate::{
    base::{AgentName, Result, Wording},
    store::{Tx, args},
};

/// An agent that is away keeps this many unread notices of one topic. Those with a subject are counted apart, so
/// routine never pushes one of them out.
const MOST_ROUTINE: usize = 10;
const MOST_WITH_SUBJECT: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    /// The queue handed the agent a lease.
    Granted,
    /// A lease ended other than by its release.
    Lost,
    /// Something has changed that the agent should know before it goes on.
    HeadsUp,
    /// Someone else reverted, overwrote or committed the agent's lines.
    Lines,
    /// An attempt at a task that the agent pushed has gone wrong.
    Task,
    /// Someone else has landed the agent's branch, or has tried to.
    Landing,
    /// The latest notice in a negotiation, which replaces the one before.
    Negotiation(ThreadId),
}

impl Topic {
    pub(super) fn name(self) -> &'static str {
        match self {
            Topic::Granted => "granted",
            Topic::Lost => "lost",
            Topic::HeadsUp => "heads_up",
            Topic::Lines => "lines",
            Topic::Task => "task",
            Topic::Landing => "landing",
            Topic::Negotiation(_) => "negotiation",
        }
    }

    fn thread(self) -> Option<ThreadId> {
        if let Topic::Negotiation(thread) = self { Some(thread) } else { None }
    }

    pub fn is_that_of(self, message: &Message) -> bool {
        message.from.is_none() && message.kind == self.name()
    }
}

#[derive(Clone)]
pub struct Notice {
    pub to: AgentName,
    pub topic: Topic,
    pub subject: Option<Subject>,
    /// Another agent's words go into it only through `text::quote`.
    pub text: Wording,
}

const UNREAD: &str =
    "recipient = ?1 AND read_at IS NULL AND sender IS NULL AND topic = ?2 AND COALESCE(thread, 0) = ?3";

impl Notice {
    pub fn new(to: &AgentName, topic: Topic, text: impl Into<Wording>) -> Self {
        Self { to: to.clone(), topic, subject: None, text: text.into() }
    }

    pub fn about(self, subject: Subject) -> Self {
        Self { subject: Some(subject), ..self }
    }

    /// For a recipient that the ledger names, and that this store may never have met.
    pub fn send_to_author(&self, tx: &Tx) -> Result<()> {
        agents::enrol_absent(tx, &self.to)?;
        self.send(tx)
    }

    pub fn send(&self, tx: &Tx) -> Result<()> {
        let Notice { to, topic, subject, text } = self;
        let (like, most) = match (topic, subject) {
            (Topic::Negotiation(_), _) => (UNREAD.to_owned(), 1),
            (_, None) => (format!("{UNREAD} AND subject IS NULL"), MOST_ROUTINE),
            (_, Some(_)) => (format!("{UNREAD} AND subject IS NOT NULL"), MOST_WITH_SUBJECT),
        };
        let kept = format!("SELECT id FROM messages WHERE {like} AND body <> ?4 ORDER BY id DESC LIMIT ?5");
        let thread = topic.thread().map_or(0, |thread| thread.0);
        let sql = format!("DELETE FROM messages WHERE {like} AND id NOT IN ({kept})");
        tx.execute(&sql, args![to, topic.name(), thread, text.for_shell, most - 1])?;
        // The person reads a notice in a terminal or the dashboard, whichever way it gets there.
        let for_tool = text.for_tool.as_ref().filter(|_| !to.is_human());
        tx.wake(to.as_str());
        let sql = "INSERT INTO messages (recipient, thread, topic, subject, body, tool_body, sent_at)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)";
        tx.execute(sql, args![to, topic.thread(), topic.name(), subject, text.for_shell, for_tool, tx.now])
    }
}

/// Sends a notice that has no subject.
pub fn notify(tx: &Tx, agent: &AgentName, topic: Topic, text: impl Into<Wording>) -> Result<()> {
    Notice::new(agent, topic, text).send(tx)
}

/// Drops the unread notices on a topic that no longer hold, or that a reply makes redundant.
pub fn withdraw(tx: &Tx, agent: &AgentName, topic: Topic) -> Result<()> {
    let key = args![agent, topic.name(), topic.thread().map_or(0, |thread| thread.0)];
    tx.execute(&format!("DELETE FROM messages WHERE {UNREAD}"), key)
}

/// The same by their subject. Returns whether there were any.
pub fn withdraw_about(tx: &Tx, agents: &[&AgentName], subject: &Subject) -> Result<bool> {
    let sql = "SELECT id, recipient FROM messages WHERE read_at IS NULL AND subject = ?1";
    let mut unread: Vec<(i64, AgentName)> = tx.pairs(sql, args![subject])?;
    // Each clone that shares the store numbers its own reverts and losses.
    unread.retain(|(_, recipient)| agents.contains(&recipient));
    for (id, _) in &unread {
        tx.execute("DELETE FROM messages WHERE id = ?1", args![id])?;
    }
    Ok(!unread.is_empty())
}

pub fn unread_subjects(tx: &Tx, agent: &AgentName) -> Result<Vec<Subject>> {
    tx.column(
        "SELECT subject FROM messages WHERE recipient = ?1 AND read_at IS NULL AND subject IS NOT NULL",
        args![agent],
    )
}

/// Removes an agent's unread notices about leases, and returns them as notices for another.
pub fn take_for(tx: &Tx, agent: &AgentName, other: &AgentName) -> Result<Vec<Notice>> {
    let mut taken = Vec::new();
    for message in messages::unread(tx, agent, usize::MAX)? {
        let topic = if Topic::Granted.is_that_of(&message) { Topic::Granted } else { Topic::Lost };
        tx.execute("DELETE FROM messages WHERE id = ?1", args![message.id])?;
        taken.push(Notice::new(other, topic, Wording { for_shell: message.body, for_tool: message.tool_body }));
    }
    Ok(taken)
}
