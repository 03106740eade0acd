//! A coding client's sessions, and which agent each one is.

use std::path::{Path, PathBuf};

use super::{bindings, session_cache, shared_names};
use crate::{
    base::{AgentName, Result, StateFile},
    clients,
    clients::{ClientRef, Properties, Session},
    context::{Environment, Project},
    coord::agents,
    git::Repo,
    identity,
    process::Process,
    store::{Columns, Row, ToValue, Tx, Value, args, table},
};

/// What is stored about a session.
pub struct SessionRecord {
    pub key: String,
    pub agent: AgentName,
    /// A newer tagout may have stored one that this does not know.
    pub client: Option<ClientRef>,
    /// The client's process, as its hooks saw it.
    pub process: Option<Process>,
    /// `TAGOUT_AGENT` as the client had it, and so as its shells have it unless they set their own.
    pub inherited: Option<String>,
    /// Where it last worked.
    pub folder: Option<PathBuf>,
}

table!(SessionRecord in "sessions" { key, agent, process, inherited, folder } nested { client: Option<ClientRef> });

/// Not a plain column, where a name that this binary does not know would be an error.
impl Columns for Option<ClientRef> {
    fn names(names: &mut Vec<&'static str>) {
        names.push("client");
    }

    fn values(&self, values: &mut Vec<Value>) {
        values.push(self.map(|client| client.name()).to_value());
    }

    fn read(row: &mut Row) -> Result<Self> {
        Ok(clients::named(&row.take::<String>()?))
    }
}

impl SessionRecord {
    /// This process has a `TAGOUT_AGENT` that it did not merely inherit from the client.
    pub fn is_overridden(&self, environment: &Environment) -> bool {
        environment.agent_variable().is_some_and(|name| self.inherited.as_ref() != Some(&name))
    }

    /// The process whose death ends the session.
    pub fn owner_process(&self) -> Option<Process> {
        if self.properties().process_ends_with_sessions { self.process.clone() } else { None }
    }

    pub fn properties(&self) -> Properties {
        self.client.map(|client| client.properties()).unwrap_or_default()
    }
}

/// `rest` is the statement from its condition on.
pub fn select(tx: &Tx, rest: &str, args: &[Value]) -> Result<Vec<SessionRecord>> {
    tx.select(rest, args)
}

pub fn find(tx: &Tx, key: &str) -> Result<Option<SessionRecord>> {
    Ok(select(tx, "key = ?1", args![key])?.pop())
}

/// The session that a client's process is running now. `/clear` starts another in the same one.
pub fn latest_of(tx: &Tx, process: &Process) -> Result<Option<SessionRecord>> {
    let rest = "process = ?1 AND key = family ORDER BY seen_at DESC LIMIT 1";
    Ok(select(tx, rest, args![process])?.pop().filter(|record| record.properties().process_ends_with_sessions))
}

pub fn of_agent(tx: &Tx, agent: &AgentName) -> Result<Option<SessionRecord>> {
    Ok(select(tx, "agent = ?1", args![agent])?.pop())
}

/// Notes that a prompt has given the session a task, and returns whether it is the first to.
pub fn note_task(tx: &Tx, key: &str) -> Result<bool> {
    Ok(tx.count_changes("UPDATE sessions SET has_task = 1 WHERE key = ?1 AND has_task = 0", args![key])? > 0)
}

pub fn resume_command(tx: &Tx, agent: &AgentName) -> Result<Option<String>> {
    tx.value("SELECT resume FROM sessions WHERE agent = ?1 AND resume IS NOT NULL", args![agent])
}

/// Whether a live session goes by this name.
pub fn is_in_use(tx: &Tx, name: &AgentName) -> Result<bool> {
    Ok(of_agent(tx, name)?.is_some() && agents::is_live(tx, name)?)
}

/// The name passes to another session. The earlier one gets a new name if it is ever resumed.
pub fn unbind(tx: &Tx, name: &AgentName) -> Result<()> {
    tx.execute("DELETE FROM sessions WHERE agent = ?1", args![name])
}

/// The client that started this hook or MCP server.
pub fn client_process(environment: &Environment) -> Option<Process> {
    let stated: Vec<u32> = clients::ALL
        .iter()
        .filter_map(|client| environment.variables.text(client.properties().pid_variable?)?.parse().ok())
        .collect();
    let is_wrapper = |name: &str| matches!(name, "env" | "timeout" | "nice" | "time");
    let mut ancestors = environment.ancestors();
    let client = ancestors.find(|it| stated.contains(&it.process.pid) || !it.is_shell() && !is_wrapper(&it.name));
    client.map(|client| client.process)
}

/// What a hook knows of its session. An MCP server knows none of it.
#[derive(Clone, PartialEq)]
pub struct HookInfo {
    pub process: Option<Process>,
    pub inherited: Option<String>,
    pub folder: Option<PathBuf>,
}

impl HookInfo {
    pub fn now(folder: &Path, environment: &Environment) -> Self {
        Self {
            process: client_process(environment),
            inherited: environment.agent_variable(),
            folder: Some(folder.to_owned()),
        }
    }

    pub fn is_stored_in(&self, record: &SessionRecord) -> bool {
        (&self.process, &self.inherited, &self.folder) == (&record.process, &record.inherited, &record.folder)
    }
}

/// Gives the session an agent unless it has one, and stores what a hook saw.
pub fn register(project: &Project, tx: &Tx, session: &Session, hook_info: Option<&HookInfo>) -> Result<SessionRecord> {
    let name = match find(tx, session.key())? {
        Some(record) => record.agent,
        None => enrol(project, tx, session, hook_info)?,
    };
    if let Some(HookInfo { process, inherited, folder }) = hook_info {
        let sql =
            "UPDATE sessions SET process = ?2, inherited = ?3, folder = ?4, seen_at = ?5, resume = ?6 WHERE key = ?1";
        tx.execute(sql, args![session.key(), process, inherited, folder, tx.now, session.resume_command()])?;
        let owner_process =
            if session.client.properties().process_ends_with_sessions { process.as_ref() } else { None };
        tx.execute("UPDATE agents SET hooked = 1, process = ?2 WHERE name = ?1", args![name, owner_process])?;
    }
    Ok(find(tx, session.key())?.expect("this transaction found or stored it"))
}

fn enrol(project: &Project, tx: &Tx, session: &Session, hook_info: Option<&HookInfo>) -> Result<AgentName> {
    let parent = match session.parent() {
        Some(parent) => Some(match find(tx, parent.key())? {
            Some(record) => record.agent,
            None => enrol(project, tx, &parent, hook_info)?,
        }),
        None => None,
    };
    let name = name(project, tx, session, parent.as_ref())?;
    unbind(tx, &name)?;
    // Until it is given a task of its own, a sub-agent works on its parent's.
    let task = parent.as_ref().map(|parent| agents::get(tx, parent)).transpose()?.and_then(|parent| parent.task);
    let sql = "UPDATE agents SET client = ?2, parent = ?3, task = COALESCE(?4, task), hooked = ?5, ended_at = NULL, seen_at = ?6 WHERE name = ?1";
    tx.execute(sql, args![name, session.client.name(), parent, task, hook_info.is_some(), tx.now])?;
    let record = SessionRecord {
        key: session.key().to_owned(),
        agent: name,
        client: Some(session.client),
        process: hook_info.and_then(|info| info.process.clone()),
        inherited: project.environment.agent_variable(),
        folder: None,
    };
    tx.insert(&record).with("family", session.family_key()).with("seen_at", tx.now).run()?;
    Ok(record.agent)
}

/// Adds the agent under the name that it had before the store was lost, or that its user chose,
/// or that follows from its parent's, or else a generated one.
fn name(project: &Project, tx: &Tx, session: &Session, parent: Option<&AgentName>) -> Result<AgentName> {
    let cached = session_cache::read(project, session).map(|agent| agent.name);
    let chosen = if parent.is_none() && cached.is_none() { chosen_name(project, tx, session.client)? } else { None };
    let is_known = |name: &AgentName| Ok(agents::find(tx, name)?.is_some() || project.knows_author(name)?);
    let (name, generated) = match (cached.or(chosen), parent) {
        (Some(name), _) if !is_in_use(tx, &name)? => (name, false),
        (_, Some(parent)) => (numbered(parent, '.', agents::children(tx, parent)?.len() + 1, is_known)?, true),
        (Some(name), None) => (numbered(&name, '-', 2, is_known)?, false),
        (None, None) => return identity::enrol_unnamed(project, tx, None),
    };
    agents::enrol(tx, &name, parent, generated)?;
    Ok(name)
}

/// By `TAGOUT_AGENT`, or by `tagout join` in the terminal that started the client.
fn chosen_name(project: &Project, tx: &Tx, client: ClientRef) -> Result<Option<AgentName>> {
    let name = match identity::named_by_variable(&project.environment)? {
        None if client.properties().process_ends_with_sessions => {
            bindings::joined_shell(&project.environment, tx)?.map(|(name, _)| name)
        }
        name => name.map(|name| shared_names::claim_name(project, tx, &name)).transpose()?,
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

/// The model that the agent's client last said it runs.
pub fn model_of(repo: &Repo, agent: &AgentName) -> StateFile<String> {
    repo.passing_state(&format!("model of {agent}"))
}
