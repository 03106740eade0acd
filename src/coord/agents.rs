//! Agents, and the table of them.

use std::time::Duration;

use super::activity;
use crate::{
    base::{AgentName, Code, Error, Result, Time, text},
    coord::Activity,
    process::Process,
    store::{Tx, Value, args, stored_as, table},
};

/// An agent that has been silent for this long is no longer live.
const SILENCE: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug)]
pub struct Agent {
    pub name: AgentName,
    /// Its parent, then that one's parent, and so on.
    pub ancestors: Vec<AgentName>,
    /// Nobody chose its name, so `join` may still change it.
    pub generated: bool,
    pub task: Option<String>,
    pub client: Option<String>,
    /// A client's hooks report its edits, so its reservations are not taken as evidence.
    pub hooked: bool,
    pub process: Option<Process>,
    pub joined_at: Time,
    pub seen_at: Time,
    /// It asked to be dropped after this much silence.
    pub ttl: Option<Duration>,
    /// Its turn is over, and its reservations go once its last child has stopped.
    pub stopping: bool,
    pub ended_at: Option<Time>,
    /// It may hold a task, whose lease each of its calls renews.
    pub is_worker: bool,
}

impl Agent {
    /// What stands for an agent while the store cannot say more.
    pub fn unstored(name: AgentName, now: Time) -> Agent {
        Agent {
            name,
            ancestors: Vec::new(),
            generated: false,
            task: None,
            client: None,
            hooked: false,
            process: None,
            joined_at: now,
            seen_at: now,
            ttl: None,
            stopping: false,
            ended_at: None,
            is_worker: false,
        }
    }

    pub fn is_human(&self) -> bool {
        self.name.is_human()
    }

    pub fn is_live(&self, now: Time) -> bool {
        self.is_human()
            || self.ended_at.is_none()
                && now.since(self.seen_at) < self.ttl.unwrap_or(SILENCE)
                && !self.process.as_ref().is_some_and(Process::is_dead)
    }

    /// Its ancestors from the top down, and then itself.
    pub fn lineage(&self) -> Vec<&AgentName> {
        self.ancestors.iter().rev().chain([&self.name]).collect()
    }

    /// Whether it may use what `holder` holds: its own leases, and its ancestors'.
    pub fn acts_for(&self, holder: &AgentName) -> bool {
        self.name == *holder || self.ancestors.contains(holder)
    }
}

/// Only the parent is stored. The other ancestors are looked up from it.
struct AgentRow {
    parent: Option<AgentName>,
    agent: Agent,
}

table!(AgentRow in "agents" { parent } nested { agent: Agent });
table!(Agent { name, generated, task, client, hooked, process, joined_at, seen_at, ttl, stopping, ended_at, is_worker }
    unstored { ancestors: Vec::new() });

fn select(tx: &Tx, filter: &str, args: &[Value]) -> Result<Vec<Agent>> {
    let rows: Vec<AgentRow> = tx.select(&format!("{filter} ORDER BY joined_at, name"), args)?;
    rows.into_iter().map(|row| Ok(Agent { ancestors: lineage(tx, row.parent)?, ..row.agent })).collect()
}

fn lineage(tx: &Tx, mut next: Option<AgentName>) -> Result<Vec<AgentName>> {
    let mut ancestors = Vec::new();
    while let Some(name) = next.filter(|name| !ancestors.contains(name)) {
        next = tx.value("SELECT parent FROM agents WHERE name = ?1", args![name])?.flatten();
        ancestors.push(name);
    }
    Ok(ancestors)
}

pub fn find(tx: &Tx, name: &AgentName) -> Result<Option<Agent>> {
    Ok(select(tx, "name = ?1", args![name])?.pop())
}

/// The agent, or an error that lists the live ones.
pub fn get(tx: &Tx, name: &AgentName) -> Result<Agent> {
    match find(tx, name)? {
        Some(agent) => Ok(agent),
        None => {
            let mut names: Vec<String> =
                live(tx)?.iter().filter(|agent| !agent.is_human()).map(|agent| agent.name.to_string()).collect();
            names.push(AgentName::human().to_string());
            let hint = format!("The live agents are: {}.", text::shorten(&names.join(", "), 2000));
            Err(Error::new(Code::UnknownAgent, format!("there is no agent named {name}"), hint))
        }
    }
}

/// All that are live, and those whose process has died or whose TTL has passed unnoticed.
pub fn maybe_live(tx: &Tx) -> Result<Vec<Agent>> {
    select(tx, "ended_at IS NULL AND (seen_at > ?1 OR ttl IS NOT NULL)", args![tx.now - SILENCE])
}

pub fn live(tx: &Tx) -> Result<Vec<Agent>> {
    let mut agents = maybe_live(tx)?;
    agents.retain(|agent| agent.is_live(tx.now));
    Ok(agents)
}

pub fn is_live(tx: &Tx, name: &AgentName) -> Result<bool> {
    Ok(find(tx, name)?.is_some_and(|agent| agent.is_live(tx.now)))
}

pub fn children(tx: &Tx, name: &AgentName) -> Result<Vec<Agent>> {
    select(tx, "parent = ?1", args![name])
}

/// Those that registered with a TTL and let it pass.
pub fn lapsed(tx: &Tx) -> Result<Vec<AgentName>> {
    tx.column("SELECT name FROM agents WHERE lapses_at IS NOT NULL AND lapses_at <= ?1", args![tx.now])
}

/// Adds the agent unless it is there.
pub fn enrol(tx: &Tx, name: &AgentName, parent: Option<&AgentName>, generated: bool) -> Result<()> {
    let sql = "INSERT INTO agents (name, parent, generated, joined_at, seen_at) VALUES (?1, ?2, ?3, ?4, ?4) ON CONFLICT DO NOTHING";
    if tx.count_changes(sql, args![name, parent, generated, tx.now])? > 0 && !name.is_human() {
        activity::log(tx, name, Activity::Joined, "joined")?;
    }
    Ok(())
}

/// Records that the agent is active. It brings back an agent that had ended, and keeps its ancestors
/// live.
pub fn touch(tx: &Tx, name: &AgentName, process: Option<&Process>) -> Result<Agent> {
    let agent = get(tx, name)?;
    let process = process.or(agent.process.as_ref().filter(|process| !process.is_dead()));
    let sql = "UPDATE agents SET seen_at = ?2, lapses_at = ttl + ?2, process = ?3, stopping = 0, ended_at = NULL WHERE name = ?1";
    tx.execute(sql, args![name, tx.now, process])?;
    note_seen(tx, &agent.ancestors)?;
    Ok(Agent { seen_at: tx.now, process: process.cloned(), stopping: false, ended_at: None, ..agent })
}

/// The heartbeat of those among them that have not ended.
pub fn note_seen<'n>(tx: &Tx, names: impl IntoIterator<Item = &'n AgentName>) -> Result<()> {
    for name in names {
        tx.execute(
            "UPDATE agents SET seen_at = ?2, lapses_at = ttl + ?2 WHERE name = ?1 AND ended_at IS NULL",
            args![name, tx.now],
        )?;
    }
    Ok(())
}

/// Those who are in the queue.
pub(super) fn waiting(tx: &Tx) -> Result<Vec<Agent>> {
    select(tx, "name IN (SELECT agent FROM waiters)", &[])
}

pub fn set_task(tx: &Tx, name: &AgentName, task: &str) -> Result<()> {
    tx.wake_watchers();
    tx.execute("UPDATE agents SET task = ?2 WHERE name = ?1", args![name, task])
}

pub fn set_ttl(tx: &Tx, name: &AgentName, ttl: Option<Duration>) -> Result<()> {
    tx.execute("UPDATE agents SET ttl = ?2 WHERE name = ?1", args![name, ttl])
}

pub fn set_parent(tx: &Tx, name: &AgentName, parent: &AgentName) -> Result<()> {
    tx.execute("UPDATE agents SET parent = ?2 WHERE name = ?1", args![name, parent])
}

pub fn rename(tx: &Tx, from: &AgentName, to: &AgentName) -> Result<()> {
    // A call that waits under the old name has to hear of this.
    tx.wake(from.as_str());
    tx.execute("UPDATE agents SET name = ?2, generated = 0 WHERE name = ?1", args![from, to])
}

pub fn take_session_of(tx: &Tx, name: &AgentName, other: &Agent) -> Result<()> {
    let Agent { hooked, client, task, process, ancestors, .. } = other;
    let sql = "UPDATE agents SET hooked = ?2, client = ?3, task = COALESCE(?4, task), process = ?5, parent = ?6 WHERE name = ?1";
    tx.execute(sql, args![name, hooked, client, task, process, ancestors.first()])
}

pub fn set_stopping(tx: &Tx, name: &AgentName, stopping: bool) -> Result<()> {
    tx.execute("UPDATE agents SET stopping = ?2 WHERE name = ?1", args![name, stopping])
}

/// Only sets `ended_at`. [`crate::coord::LeaseTx::end_agent`] also ends what it holds.
pub fn mark_ended(tx: &Tx, name: &AgentName) -> Result<()> {
    tx.execute("UPDATE agents SET ended_at = ?2, lapses_at = NULL, stopping = 0 WHERE name = ?1", args![name, tx.now])
}

/// Adds an agent that is known only from its edits, as one that has ended.
pub fn enrol_absent(tx: &Tx, name: &AgentName) -> Result<()> {
    let sql = "INSERT INTO agents (name, joined_at, seen_at, ended_at) VALUES (?1, ?2, ?2, ?3) ON CONFLICT DO NOTHING";
    tx.execute(sql, args![name, tx.now, (!name.is_human()).then_some(tx.now)])
}

stored_as!(Process, Text, Process::to_string, |text: String| text.parse().ok());

/// Gives all that is `from`'s to another agent that exists already, and ends `from`.
pub fn merge_into(tx: &Tx, from: &AgentName, to: &AgentName) -> Result<()> {
    for (table, column) in [
        ("leases", "agent"),
        ("waiters", "agent"),
        ("messages", "recipient"),
        ("asks", "holder"),
        ("asks", "requester"),
        ("bindings", "agent"),
        ("sessions", "agent"),
        ("agents", "parent"),
    ] {
        tx.execute(&format!("UPDATE {table} SET {column} = ?2 WHERE {column} = ?1"), args![from, to])?;
    }
    mark_ended(tx, from)
}
