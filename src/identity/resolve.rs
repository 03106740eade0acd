//! Tracing a call to its agent. This happens on every call, never once per connection.

use std::{cmp::Reverse, path::PathBuf, time::Duration};

use super::{
    bindings, session,
    session::{HookInfo, SessionRecord},
    shared_names, tool_calls,
};
use crate::{
    base::{AgentName, Error, Result, Time},
    clients,
    clients::{McpCaller, Properties, Session},
    context::{Call, Environment, Origin, Project, Transport},
    coord::{Agent, LeaseTx, Outlook, agents, tasks},
    process::Process,
    store::Tx,
};

/// Calls closer together than this share one heartbeat, and so need no write.
const HEARTBEAT: Duration = Duration::from_secs(5);

const SURELY_LIVE: Duration = Duration::from_mins(30);

pub struct Resolved {
    pub agent: Agent,
    /// The process whose death ends the leases that it takes.
    pub process: Option<Process>,
    /// Where it works, if the entry point cannot tell.
    pub folder: Option<PathBuf>,
    pub owes_heartbeat: bool,
}

enum Caller {
    /// Someone chose this name.
    Chosen(AgentName),
    /// A shell or a connection stands for it. With the shell's process, if its death ends the agent.
    Bound(AgentName, Option<Process>),
    Session(SessionRecord),
    /// The store does not know this session, or not as it is now.
    NewSession(Session),
    NewConnection,
}

/// Who calls, and the process whose death ends the leases that it takes. The first call joins.
pub fn resolve(project: &Project, origin: &Origin) -> Result<(Agent, Option<Process>)> {
    resolve_fully(project, origin, false).map(|resolved| (resolved.agent, resolved.process))
}

/// A caller that `takes_lease_lock` anyway is left to store a plain heartbeat then.
pub fn resolve_fully(project: &Project, origin: &Origin, takes_lease_lock: bool) -> Result<Resolved> {
    let hook_info =
        matches!(origin.transport, Transport::Hook(_)).then(|| HookInfo::now(&origin.folder, &project.environment));
    let known = project.store()?.read_at_once(|tx| {
        let (name, process, folder) = match trace(project, tx, origin, hook_info.as_ref())? {
            Caller::Chosen(name) => match shared_names::known_name(project, tx, &name)? {
                Some(name) => (name, None, None),
                None => return Ok(None),
            },
            Caller::Bound(name, process) => (name, process, None),
            Caller::Session(record) => (record.agent.clone(), record.owner_process(), record.folder),
            Caller::NewSession(_) | Caller::NewConnection => return Ok(None),
        };
        Ok(agents::find(tx, &name)?.map(|agent| (settle(origin, agent, process, folder), tx.now)))
    })?;
    let mut likely_name = None;
    if let Some(((resolved, owner_process), now)) = known {
        match heartbeat(&resolved.agent, owner_process, now) {
            Heartbeat::Shared => return Ok(resolved),
            Heartbeat::Plain if takes_lease_lock => return Ok(Resolved { owes_heartbeat: true, ..resolved }),
            _ => likely_name = Some(resolved.agent.name),
        }
    }
    // In a lease transaction, so that an agent which lapsed loses its leases before it is brought back.
    let reads = |tx: &Tx| {
        if let Some(name) = &likely_name {
            agents::find(tx, name)?;
        }
        match trace(project, tx, origin, None)? {
            Caller::Chosen(name) => shared_names::known_name(project, tx, &name).map(drop),
            _ => Ok(()),
        }
    };
    LeaseTx::open(&project.store()?, project.rules(), Outlook::reading(&reads), |tx| {
        let of_session = |record: SessionRecord| (record.agent.clone(), record.owner_process(), record.folder);
        let (name, process, folder) = match trace(project, tx, origin, None)? {
            Caller::Chosen(name) => (shared_names::claim_name(project, tx, &name)?, None, None),
            Caller::Bound(name, process) => (name, process, None),
            Caller::Session(record) => of_session(record),
            Caller::NewSession(new) => of_session(session::register(project, tx, &new, hook_info.as_ref())?),
            Caller::NewConnection => (name_connection(project, tx)?, None, None),
        };
        if agents::find(tx, &name)?.is_none() {
            agents::enrol(tx, &name, None, false)?;
        }
        let (resolved, owner_process) = settle(origin, agents::get(tx, &name)?, process, folder);
        if let (Transport::Mcp { .. }, Some(server), false) =
            (&origin.transport, &resolved.process, resolved.agent.hooked)
        {
            bindings::note_client(tx, server, session::client_process(&project.environment).as_ref(), &name)?;
        }
        let agent = agents::touch(tx, &name, owner_process.as_ref())?;
        tasks::renew_for(tx, &agent)?;
        Ok(Resolved { agent, ..resolved })
    })
}

/// What a call has to store about its agent.
enum Heartbeat {
    /// Nothing: the last call was only a moment ago.
    Shared,
    /// That it was seen. That can wait for the call's own transaction.
    Plain,
    /// That it is back, or has another process.
    Revival,
}

fn heartbeat(agent: &Agent, owner_process: Option<Process>, now: Time) -> Heartbeat {
    let silence = now.since(agent.seen_at);
    let is_as_stored = agent.ended_at.is_none()
        && !agent.stopping
        && agent.seen_at <= now
        && if owner_process.is_some() { owner_process == agent.process } else { agent.is_live(now) };
    // One that is near its end could lapse before the call's transaction begins.
    if !is_as_stored || silence >= agent.ttl.map_or(SURELY_LIVE, |ttl| ttl / 2) {
        Heartbeat::Revival
    } else if silence < HEARTBEAT && agent.ttl.is_none() && !agent.is_worker {
        Heartbeat::Shared
    } else {
        Heartbeat::Plain
    }
}

/// Also gives the process whose death ends the agent. An MCP server's leases go with the server,
/// but an agent that has hooks outlives it.
fn settle(
    origin: &Origin,
    agent: Agent,
    process: Option<Process>,
    folder: Option<PathBuf>,
) -> (Resolved, Option<Process>) {
    if !matches!(origin.transport, Transport::Mcp { .. }) {
        return (Resolved { agent, process: process.clone(), folder: None, owes_heartbeat: false }, process);
    }
    let server = Process::current();
    let owner_process = if agent.hooked { None } else { server.clone() };
    (Resolved { agent, process: server, folder, owes_heartbeat: false }, owner_process)
}

/// Whether the caller is a client's session, so that a new name is a new name for that session.
pub fn is_session(tx: &Tx, call: &Call) -> Result<bool> {
    match (&call.origin.transport, &call.origin.name) {
        // A client's plugin may say whose call it is in the `agent` argument.
        (Transport::Mcp { .. }, Some(_)) => Ok(session::of_agent(tx, &call.agent.name)?.is_some()),
        _ => Ok(matches!(trace(&call.project, tx, &call.origin, None)?, Caller::Session(_))),
    }
}

pub fn named_by_variable(environment: &Environment) -> Result<Option<AgentName>> {
    environment.agent_variable().map(|name| name.parse()).transpose()
}

/// A hook's session counts as new unless it is stored as in `hook_info`.
fn trace(project: &Project, tx: &Tx, origin: &Origin, hook_info: Option<&HookInfo>) -> Result<Caller> {
    match (&origin.transport, &origin.name) {
        (Transport::Hook(session), _) => {
            let is_current = |record: &SessionRecord| hook_info.is_some_and(|hook_info| hook_info.is_stored_in(record));
            let record = session::find(tx, session.key())?.filter(is_current);
            Ok(record.map_or_else(|| Caller::NewSession(session.clone()), Caller::Session))
        }
        (_, Some(name)) => Ok(Caller::Chosen(name.clone())),
        (Transport::Http, None) => Ok(Caller::Bound(AgentName::human(), None)),
        (Transport::Shell, None) => trace_shell(project, tx),
        (Transport::Mcp { server_name, caller }, None) => {
            trace_connection(&project.environment, tx, server_name.as_ref(), caller)
        }
    }
}

fn trace_shell(project: &Project, tx: &Tx) -> Result<Caller> {
    let environment = &project.environment;
    if let Some(record) = shell_session(environment, tx)?.filter(|record| !record.is_overridden(environment)) {
        let member = if record.properties().sub_agents_share_id {
            tool_calls::runner(tx, &record.key, || project.worktree())?
        } else {
            None
        };
        return Ok(Caller::Session(member.unwrap_or(record)));
    }
    if let Some(name) = named_by_variable(environment)? {
        return Ok(Caller::Chosen(name));
    }
    if let Some((name, process)) = bindings::joined_shell(environment, tx)? {
        return Ok(Caller::Bound(name, process));
    }
    Ok(Caller::Bound(bindings::client_of_shell(environment, tx)?.unwrap_or_else(AgentName::human), None))
}

/// The session whose command this process is part of.
fn shell_session(environment: &Environment, tx: &Tx) -> Result<Option<SessionRecord>> {
    let mut found = Vec::new();
    for client in clients::ALL {
        let Properties { session_variable, marker_variable, process_ends_with_sessions, .. } = client.properties();
        if let Some(id) = session_variable.and_then(|name| environment.variables.text(name))
            && let Some(record) = session::find(tx, Session::new(client, &id, None).key())?
        {
            found.push(record);
        } else if marker_variable.and_then(|name| environment.variables.text(name)).is_none() {
            continue;
        } else if !process_ends_with_sessions {
            // A guess could commit another's lines. Git's hooks have to judge the commit all the same.
            let is_named =
                environment.agent_variable().is_some() || environment.variables.text("GIT_INDEX_FILE").is_some();
            if found.is_empty() && !is_named && tool_calls::has_rivals(tx, client)? {
                let message =
                    format!("several sessions of {} are running tagout, and this could be any", client.title());
                return Err(Error::invalid(message, "Run it again with --agent and your name."));
            }
            found.extend(tool_calls::likely_runner(tx, client)?);
        } else {
            for ancestor in environment.ancestors() {
                found.extend(session::latest_of(tx, &ancestor.process)?.filter(|record| record.client == Some(client)));
            }
        }
    }
    // A terminal that a session opened keeps its variables for good.
    let mut open = Vec::new();
    for record in found {
        let agent = agents::get(tx, &record.agent)?;
        if agent.ended_at.is_none() && !record.owner_process().is_some_and(|it| it.is_dead()) {
            open.push((record, agent.joined_at));
        }
    }
    // A client that was started from another's shell has the variables of both.
    if open.len() > 1 {
        let ancestors: Vec<Process> = environment.ancestors().map(|ancestor| ancestor.process).collect();
        let distance = |record: &SessionRecord| ancestors.iter().position(|it| Some(it) == record.process.as_ref());
        // Inside a sandbox that hides every ancestor, no client can be shown to be nearer than its owner.
        // Failing all that, the inner client is the one that started later.
        open.sort_by_key(|(record, joined_at)| {
            (distance(record).unwrap_or(usize::MAX), !record.properties().hides_ancestors, Reverse(*joined_at))
        });
    }
    Ok(open.into_iter().next().map(|(record, _)| record))
}

fn trace_connection(
    environment: &Environment,
    tx: &Tx,
    server_name: Option<&AgentName>,
    caller: &McpCaller,
) -> Result<Caller> {
    if server_name.is_none()
        && let Some(trace) = connection_session(environment, tx, caller)?
        && !matches!(&trace, Caller::Session(record) if record.is_overridden(environment))
    {
        return Ok(trace);
    }
    if let Some(process) = Process::current()
        && let Some(name) = bindings::of_connection(tx, &process)?
    {
        return Ok(Caller::Bound(name, None));
    }
    if let Some(name) = server_name {
        return Ok(Caller::Chosen(name.clone()));
    }
    if let Some(name) = named_by_variable(environment)? {
        return Ok(Caller::Chosen(name));
    }
    Ok(bindings::joined_shell(environment, tx)?.map_or(Caller::NewConnection, |(name, _)| Caller::Bound(name, None)))
}

fn connection_session(environment: &Environment, tx: &Tx, caller: &McpCaller) -> Result<Option<Caller>> {
    let known_or_new = |session: Session| {
        Ok(Some(session::find(tx, session.key())?.map_or(Caller::NewSession(session), Caller::Session)))
    };
    let mut record = match caller {
        McpCaller::Session(session) => return known_or_new(session.clone()),
        McpCaller::ToolCall { id, .. } => tool_calls::maker(tx, id)?,
        McpCaller::LatestOf(client) => {
            let is_own_process = client.properties().process_ends_with_sessions;
            let process = if is_own_process { session::client_process(environment) } else { None };
            tool_calls::latest_mcp_caller(tx, *client, process.as_ref())?
        }
        McpCaller::Unknown => None,
    };
    if record.is_none()
        && let Some(client) = session::client_process(environment)
    {
        record = session::latest_of(tx, &client)?;
    }
    if let Some(record) = record {
        return Ok(Some(Caller::Session(record)));
    }
    // The last resort, because the server keeps this id when the client starts a new session.
    if let McpCaller::ToolCall { client, .. } = caller
        && let Some(id) = client.properties().session_variable.and_then(|name| environment.variables.text(name))
    {
        return known_or_new(Session::new(*client, &id, None));
    }
    Ok(None)
}

fn name_connection(project: &Project, tx: &Tx) -> Result<AgentName> {
    let name = enrol_unnamed(project, tx, None)?;
    if let Some(process) = Process::current() {
        bindings::bind(tx, &bindings::connection_key(&process), &name)?;
    }
    Ok(name)
}

/// Adds an agent under a generated name. The ledger may remember names that the store does not.
pub fn enrol_unnamed(project: &Project, tx: &Tx, parent: Option<&AgentName>) -> Result<AgentName> {
    let name = AgentName::generate(|name| Ok(agents::find(tx, name)?.is_some() || project.knows_author(name)?))?;
    agents::enrol(tx, &name, parent, true)?;
    shared_names::note_home(project, tx, &name)?;
    Ok(name)
}
