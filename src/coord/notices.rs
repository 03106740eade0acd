//! Notices from tagout itself. Unread ones on one topic merge, so that they stay few.

use super::{ThreadId, messages};
use crate::{
    base::{AgentName, Result},
    store::{Tx, args},
};

/// A merged notice keeps its latest lines.
const MOST_LINES: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    /// The queue handed the agent a lease.
    Granted,
    /// A lease ended other than by its release.
    Lost,
    /// A file was reverted before the agent came to it.
    HeadsUp,
    /// Someone else reverted, overwrote or committed the agent's lines.
    Lines,
    /// The latest notice in a negotiation, which replaces the one before.
    Negotiation(ThreadId),
}

impl Topic {
    pub fn name(self) -> &'static str {
        match self {
            Topic::Granted => "granted",
            Topic::Lost => "lost",
            Topic::HeadsUp => "heads_up",
            Topic::Lines => "lines",
            Topic::Negotiation(_) => "negotiation",
        }
    }

    fn thread(self) -> Option<ThreadId> {
        if let Topic::Negotiation(thread) = self { Some(thread) } else { None }
    }
}

const PENDING: &str =
    "recipient = ?1 AND read_at IS NULL AND sender IS NULL AND topic = ?2 AND COALESCE(thread, 0) = ?3";

/// `text` is one line. Another agent's words go into it only through `text::quote`.
pub fn notify(tx: &Tx, agent: &AgentName, topic: Topic, text: &str) -> Result<()> {
    let earlier = take(tx, agent, topic)?;
    // A negotiation's notice replaces the earlier one. Others add to it.
    let kept = if topic.thread().is_some() { &[] } else { &earlier[..] };
    let lines: Vec<&str> =
        kept.iter().flat_map(|body| body.lines()).filter(|line| *line != text).chain([text]).collect();
    let body = lines[lines.len().saturating_sub(MOST_LINES)..].join("\n");
    messages::insert(tx, None, agent, topic.thread(), topic.name(), &body).map(drop)
}

/// Removes the unread notices on a topic, and returns their text.
pub fn take(tx: &Tx, agent: &AgentName, topic: Topic) -> Result<Vec<String>> {
    let key = args![agent, topic.name(), topic.thread().map_or(0, |thread| thread.0)];
    tx.column(&format!("DELETE FROM messages WHERE {PENDING} RETURNING body"), key)
}

/// Drops an unread notice that no longer holds, or that a reply makes redundant.
pub fn withdraw(tx: &Tx, agent: &AgentName, topic: Topic) -> Result<()> {
    take(tx, agent, topic).map(drop)
}

/// Drops the unread lines on a topic that have `mark` in them, and returns whether there were any.
pub fn withdraw_lines_with(tx: &Tx, agent: &AgentName, topic: Topic, mark: &str) -> Result<bool> {
    let key = args![agent, topic.name(), 0_i64];
    let unread: Vec<String> = tx.column(&format!("SELECT body FROM messages WHERE {PENDING}"), key)?;
    if unread.iter().all(|body| !body.contains(mark)) {
        return Ok(false);
    }
    withdraw(tx, agent, topic)?;
    for line in unread.iter().flat_map(|body| body.lines()).filter(|line| !line.contains(mark)) {
        notify(tx, agent, topic, line)?;
    }
    Ok(true)
}
