//! A coding client's sessions, and which agent each one is.

use std::{
    ffi::OsString,
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
};

use super::{AgentName, bindings, identity, recall, roster};
use crate::{
    base::{Result, env},
    call::Project,
    ledger,
    process::{self, Process},
    store::{Tx, Value, args, stored_as},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Client {
    Claude,
    Codex,
    Cursor,
    Gemini,
    OpenCode,
}

stored_as!(Client, Text, |client| client.name().to_owned(), |name: String| Client::named(&name));

impl Client {
    pub fn named(name: &str) -> Option<Client> {
        use Client::*;
        [Claude, Codex, Cursor, Gemini, OpenCode].into_iter().find(|client| client.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Client::Claude => "claude",
            Client::Codex => "codex",
            Client::Cursor => "cursor",
            Client::Gemini => "gemini",
            Client::OpenCode => "opencode",
        }
    }

    /// The process that runs its hooks lives as long as its sessions and no longer. Codex's is a
    /// daemon that terminals share, and nothing is known of Cursor's.
    pub fn process_counts(self) -> bool {
        matches!(self, Client::Claude | Client::Gemini | Client::OpenCode)
    }
}

/// A conversation, or a sub-agent in one.
#[derive(Clone, Debug, PartialEq)]
pub struct Session {
    pub client: Client,
    key: String,
    parent: Option<String>,
}

impl Session {
    pub fn new(client: Client, id: &str, parent_id: Option<&str>) -> Self {
        let key = |id| format!("{}:{}", client.name(), digest(id));
        Self { client, key: key(id), parent: parent_id.filter(|parent| *parent != id).map(key) }
    }

    pub fn key(&self) -> &str {
        &self.key
    }

    pub fn parent(&self) -> Option<Session> {
        self.parent.clone().map(|key| Session { client: self.client, key, parent: None })
    }
}

/// Fit for a key or a file's name, whatever a client sent.
pub fn digest(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..32].to_owned()
}

/// What is stored about a session.
pub struct Record {
    pub key: String,
    pub agent: AgentName,
    pub client: Client,
    /// The client's, as its hooks saw it.
    pub process: Option<Process>,
    /// `TAGOUT_AGENT` as the client had it, and so as its shells have it unless they set their own.
    pub inherited: Option<String>,
    /// Where it last worked.
    pub folder: Option<PathBuf>,
}

impl Record {
    /// This process has a `TAGOUT_AGENT` that it did not merely inherit from the client.
    pub fn is_overridden(&self) -> bool {
        env::text("TAGOUT_AGENT").is_some_and(|name| self.inherited.as_ref() != Some(&name))
    }

    /// The process whose death ends the session.
    pub fn lifeline(&self) -> Option<Process> {
        self.process.clone().filter(|_| self.client.process_counts())
    }
}

/// `rest` is the statement from its condition on.
pub fn select(tx: &Tx, rest: &str, args: &[Value]) -> Result<Vec<Record>> {
    let sql = format!("SELECT key, agent, client, process, inherited, folder FROM sessions WHERE {rest}");
    tx.all(&sql, args, |row| {
        Ok(Record {
            key: row.take()?,
            agent: row.take()?,
            client: row.take()?,
            process: row.take()?,
            inherited: row.take()?,
            folder: row.take::<Option<Vec<u8>>>()?.map(|bytes| OsString::from_vec(bytes).into()),
        })
    })
}

pub fn find(tx: &Tx, key: &str) -> Result<Option<Record>> {
    Ok(select(tx, "key = ?1", args![key])?.pop())
}

/// The session that a client's process is running now. `/clear` starts another in the same one.
pub fn latest_of(tx: &Tx, process: &Process) -> Result<Option<Record>> {
    let rest = "process = ?1 AND key = family ORDER BY seen_at DESC LIMIT 1";
    Ok(select(tx, rest, args![process])?.pop().filter(|record| record.client.process_counts()))
}

pub fn of_agent(tx: &Tx, agent: &AgentName) -> Result<Option<Record>> {
    Ok(select(tx, "agent = ?1", args![agent])?.pop())
}

/// Whether a live session goes by this name.
pub fn is_in_use(tx: &Tx, name: &AgentName) -> Result<bool> {
    Ok(of_agent(tx, name)?.is_some() && roster::is_live(tx, name)?)
}

/// The name passes to another session. The earlier one gets a new name if it is ever resumed.
pub fn unbind(tx: &Tx, name: &AgentName) -> Result<()> {
    tx.execute("DELETE FROM sessions WHERE agent = ?1", args![name]).map(drop)
}

/// The client that started this hook or MCP server.
pub fn client_process() -> Option<Process> {
    let stated = env::text("CLAUDE_PID").and_then(|pid| pid.parse::<u32>().ok());
    let is_wrapper = |name: &str| matches!(name, "env" | "timeout" | "nice" | "time");
    let mut ancestors = process::ancestors();
    let client = ancestors.find(|it| Some(it.process.pid) == stated || !it.is_shell() && !is_wrapper(&it.name));
    client.map(|client| client.process)
}

/// What a hook knows of its session. An MCP server knows none of it.
#[derive(Clone, PartialEq)]
pub struct Sighting {
    pub process: Option<Process>,
    pub inherited: Option<String>,
    pub folder: Option<PathBuf>,
}

impl Sighting {
    pub fn now(folder: &Path) -> Self {
        Self { process: client_process(), inherited: env::text("TAGOUT_AGENT"), folder: Some(folder.to_owned()) }
    }

    pub fn is_stored_in(&self, record: &Record) -> bool {
        (&self.process, &self.inherited, &self.folder) == (&record.process, &record.inherited, &record.folder)
    }
}

/// Gives the session an agent unless it has one, and stores what a hook saw.
pub fn register(project: &Project, tx: &Tx, session: &Session, sighting: Option<&Sighting>) -> Result<Record> {
    let name = match find(tx, &session.key)? {
        Some(record) => record.agent,
        None => enrol(project, tx, session, sighting)?,
    };
    if let Some(Sighting { process, inherited, folder }) = sighting {
        let sql = "UPDATE sessions SET process = ?2, inherited = ?3, folder = ?4, seen_at = ?5 WHERE key = ?1";
        let folder = folder.as_ref().map(|folder| folder.as_os_str().as_bytes());
        tx.execute(sql, args![session.key, process, inherited, folder, tx.now])?;
        let lifeline = process.as_ref().filter(|_| session.client.process_counts());
        tx.execute("UPDATE agents SET hooked = 1, process = ?2 WHERE name = ?1", args![name, lifeline])?;
    }
    Ok(find(tx, &session.key)?.expect("this transaction found or stored it"))
}

fn enrol(project: &Project, tx: &Tx, session: &Session, sighting: Option<&Sighting>) -> Result<AgentName> {
    let parent = match session.parent() {
        Some(parent) => Some(match find(tx, &parent.key)? {
            Some(record) => record.agent,
            None => enrol(project, tx, &parent, sighting)?,
        }),
        None => None,
    };
    let name = name(project, tx, session, parent.as_ref())?;
    unbind(tx, &name)?;
    // Until it is given a task of its own, a sub-agent works on its parent's.
    let task = parent.as_ref().map(|parent| roster::get(tx, parent)).transpose()?.and_then(|parent| parent.task);
    let sql = "UPDATE agents SET client = ?2, parent = ?3, task = COALESCE(?4, task), hooked = ?5, ended_at = NULL, seen_at = ?6 WHERE name = ?1";
    tx.execute(sql, args![name, session.client, parent, task, sighting.is_some(), tx.now])?;
    let sql = "INSERT INTO sessions (key, agent, client, family, process, inherited, seen_at) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)";
    let (family, process) = (session.parent.as_ref().unwrap_or(&session.key), sighting.map(|seen| &seen.process));
    tx.execute(sql, args![session.key, name, session.client, family, process, env::text("TAGOUT_AGENT"), tx.now])?;
    Ok(name)
}

/// Adds the agent under the name that it had before the store was lost, or that its user chose,
/// or that follows from its parent's, or else a generated one.
fn name(project: &Project, tx: &Tx, session: &Session, parent: Option<&AgentName>) -> Result<AgentName> {
    let recalled = recall::read(project, session).map(|agent| agent.name);
    let chosen = if parent.is_none() && recalled.is_none() { chosen_name(project, tx, session.client)? } else { None };
    let is_known = |name: &AgentName| Ok(roster::find(tx, name)?.is_some() || ledger::knows_author(project, name)?);
    let (name, generated) = match (recalled.or(chosen), parent) {
        (Some(name), _) if !is_in_use(tx, &name)? => (name, false),
        (_, Some(parent)) => (numbered(parent, '.', roster::children(tx, parent)?.len() + 1, is_known)?, true),
        (Some(name), None) => (numbered(&name, '-', 2, is_known)?, false),
        (None, None) => return identity::enrol_unnamed(project, tx, None),
    };
    roster::enrol(tx, &name, parent, generated)?;
    Ok(name)
}

/// By `TAGOUT_AGENT`, or by `tagout join` in the terminal that started the client.
fn chosen_name(project: &Project, tx: &Tx, client: Client) -> Result<Option<AgentName>> {
    let name = match identity::named_by_variable()? {
        None if client.process_counts() => bindings::joined_shell(tx)?.map(|(name, _)| name),
        name => name.map(|name| project.claim_name(tx, &name)).transpose()?,
    };
    Ok(name.filter(|name| !name.is_human()))
}

fn numbered(
    stem: &AgentName,
    separator: char,
    mut number: usize,
    is_known: impl Fn(&AgentName) -> Result<bool>,
) -> Result<AgentName> {
    loop {
        // The suffix may make it too long to be a name.
        match stem.with_suffix(separator, number).as_str().parse() {
            Ok(name) if is_known(&name)? => number += 1,
            Ok(name) => return Ok(name),
            Err(_) => return AgentName::generate(&is_known),
        }
    }
}
