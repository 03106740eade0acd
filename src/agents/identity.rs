//! Tracing a call to its agent. This happens on every call, never once per connection.

use std::{path::PathBuf, time::Duration};

use super::{Agent, AgentName, bindings, roster};
use crate::{
    base::{Result, env},
    call::Project,
    ledger,
    process::{self, Process},
    store::Tx,
};

/// Calls closer together than this share one heartbeat, and so need no write.
const HEARTBEAT: Duration = Duration::from_secs(5);

/// What a door knows about its caller.
#[derive(Clone, Debug)]
pub struct Origin {
    pub folder: PathBuf,
    /// From `--agent`, or the `agent` argument.
    pub name: Option<AgentName>,
    pub door: Door,
}

#[derive(Clone, Debug)]
pub enum Door {
    /// A command or a git hook: this process belongs to the caller.
    Shell,
    /// An MCP call on stdio: this process serves one client.
    Mcp {
        /// The name that the server was started with.
        server_name: Option<AgentName>,
    },
    /// A request from the network: nothing about this process says who sent it.
    Http,
}

impl Origin {
    /// The CLI reads paths from the current folder, MCP and HTTP from the worktree's root.
    pub fn reads_paths_from_folder(&self) -> bool {
        matches!(self.door, Door::Shell)
    }
}

/// Who calls, and the process whose death ends the leases that it takes. The first call joins.
pub fn resolve(project: &Project, origin: &Origin) -> Result<(Agent, Option<Process>)> {
    let store = project.store()?;
    let known = store.read(|tx| {
        let Some((name, process)) = trace(tx, origin)? else { return Ok(None) };
        let is_fresh = |agent: &Agent| {
            let is_as_stored = agent.ended_at.is_none()
                && !agent.stopping
                && agent.ttl.is_none()
                && (process.is_none() || process == agent.process);
            is_as_stored
                && agent.seen_at <= tx.now
                && tx.now.since(agent.seen_at) < HEARTBEAT
                && (process.is_some() || agent.is_live(tx.now))
        };
        Ok(roster::find(tx, &name)?.filter(is_fresh).map(|agent| (agent, process)))
    })?;
    if let Some(known) = known {
        return Ok(known);
    }
    // At the desk, so that an agent which lapsed loses its leases before it is brought back.
    project.at_desk(|desk| {
        let tx = desk.tx;
        let (name, process) = match trace(tx, origin)? {
            Some(traced) => traced,
            None => name_connection(project, tx)?,
        };
        roster::enrol(tx, &name, None, false)?;
        Ok((roster::touch(tx, &name, process.as_ref())?, process))
    })
}

/// Nothing, for an MCP connection that has no name yet.
fn trace(tx: &Tx, origin: &Origin) -> Result<Option<(AgentName, Option<Process>)>> {
    let inherited = || env::text("TAGOUT_AGENT").map(|name| name.parse::<AgentName>()).transpose();
    match &origin.door {
        Door::Http => Ok(Some((origin.name.clone().unwrap_or_else(AgentName::human), None))),
        Door::Shell => Ok(Some(match origin.name.clone().map_or_else(inherited, |name| Ok(Some(name)))? {
            Some(name) => (name, None),
            None => joined_shell(tx)?.unwrap_or((AgentName::human(), None)),
        })),
        Door::Mcp { server_name } => {
            let process = Process::current();
            let registered = process
                .as_ref()
                .map(|process| bindings::find(tx, &bindings::connection_key(process)))
                .transpose()?
                .flatten();
            let mut name = origin
                .name
                .clone()
                .or(registered.map(|binding| binding.agent))
                .or(server_name.clone())
                .or(inherited()?);
            if name.is_none() {
                name = joined_shell(tx)?.map(|(name, _)| name);
            }
            Ok(name.map(|name| (name, process)))
        }
    }
}

/// The nearest ancestor process that ran `tagout join`. Only a shell's death says that its agent
/// is gone: any other program may have many sessions.
fn joined_shell(tx: &Tx) -> Result<Option<(AgentName, Option<Process>)>> {
    if bindings::any_of_kind(tx, "shell")? {
        for ancestor in process::ancestors() {
            if let Some(binding) = bindings::find(tx, &bindings::shell_key(&ancestor.process))? {
                return Ok(Some((binding.agent, ancestor.is_shell().then_some(ancestor.process))));
            }
        }
    }
    Ok(None)
}

fn name_connection(project: &Project, tx: &Tx) -> Result<(AgentName, Option<Process>)> {
    let (name, process) = (enrol_unnamed(project, tx, None)?, Process::current());
    if let Some(process) = &process {
        bindings::bind(tx, &bindings::connection_key(process), &name, None)?;
    }
    Ok((name, process))
}

/// Adds an agent under a generated name. The ledger may remember names that the store does not.
pub fn enrol_unnamed(project: &Project, tx: &Tx, parent: Option<&AgentName>) -> Result<AgentName> {
    let name =
        AgentName::generate(|name| Ok(roster::find(tx, name)?.is_some() || ledger::knows_author(project, name)?))?;
    roster::enrol(tx, &name, parent, true)?;
    Ok(name)
}
