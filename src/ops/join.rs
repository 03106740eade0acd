//! `join`: pick a name, a task and a TTL.

use std::{fmt, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{WhoAmI, whoami::Identity};
use crate::{
    base::{AgentName, Code, Error, Result, id, limits},
    context::{
        Call, Operation, Origin, Reply, Transport,
        argument::{Optional, Seconds},
    },
    coord::{Activity, Agent, LeaseTx, activity, agents},
    credit::turns,
    identity,
    identity::{bindings, session, shared_names},
    ledger::{Authors, LedgerTx},
    process::Process,
    store::Tx,
};

#[derive(Deserialize, JsonSchema)]
pub struct Join {
    /// Yours from now on
    #[serde(default, with = "Optional")]
    pub name: Option<AgentName>,
    /// What you work on
    pub task: Option<String>,
    /// Silence that ends your leases
    #[serde(default, rename = "ttl_seconds", with = "Seconds")]
    pub ttl: Option<Duration>,
    /// The agent that started you
    #[serde(default, with = "Optional")]
    pub parent: Option<AgentName>,
}

#[derive(Serialize, JsonSchema)]
pub struct Joined {
    #[serde(flatten)]
    pub identity: Identity,
    pub ttl_seconds: Option<u64>,
    pub notes: Vec<String>,
}

impl Reply for Joined {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "You are {}.", self.identity.agent)?;
        for note in &self.notes {
            writeln!(f, "{note}")?;
        }
        Ok(())
    }
}

impl Operation for Join {
    type Reply = Joined;
    const NEEDS_REPOSITORY: bool = false;

    fn run(&mut self, call: &mut Call) -> Result<Joined> {
        if let Some(task) = &self.task {
            limits::check_text("task", task, limits::REASON)?;
        }
        if let Some(ttl) = self.ttl {
            limits::check_ttl(ttl)?;
        }
        if self.name.as_ref().is_some_and(AgentName::is_human) {
            return Err(Error::invalid(
                "an agent cannot join as human",
                "Choose another name. `tagout leave` makes a shell the human's again.",
            ));
        }
        let before = call.agent.name.clone();
        let (agent, renamed) = call.with_leases(|tx| {
            let is_session = identity::is_session(tx, call)?;
            let (name, renamed) = self.settle_name(call, tx, is_session)?;
            // A client's shell lasts for one command, and its connection serves its sub-agents too.
            let process = if is_session { None } else { bind(call, tx, &name)? };
            if let Some(task) = &self.task {
                agents::set_task(tx, &name, task)?;
            }
            if let Some(parent) = &self.parent {
                adopt(call, tx, &name, parent)?;
            }
            if let Some(ttl) = self.ttl {
                agents::set_ttl(tx, &name, Some(ttl))?;
            }
            Ok((agents::touch(tx, &name, process.as_ref())?, renamed))
        })?;
        if renamed {
            call.project.rename_author(&before, &agent.name)?;
        }
        if self.parent.is_some()
            && let Ok(repo) = call.project.repo()
        {
            LedgerTx::open(repo, |ledger| Authors::adopt(ledger.tx, &agent.lineage()))?;
        }
        if let Some(repo) = call.project.repo().ok().filter(|_| self.task.is_some()) {
            turns::arrivals(repo).write(&id::random())?;
        }
        call.agent = agent;
        let notes = overridden_note(call)?;
        Ok(Joined {
            identity: WhoAmI.run(call)?,
            ttl_seconds: call.agent.ttl.map(|ttl| ttl.as_secs()),
            notes: notes.into_iter().collect(),
        })
    }
}

impl Join {
    /// The first call joined already, so this only picks the name: what the agent did under a
    /// generated one, or as the same session, comes along. Also says whether that happened.
    fn settle_name(&self, call: &Call, tx: &LeaseTx, is_session: bool) -> Result<(AgentName, bool)> {
        let current = &call.agent;
        let Some(name) = self.name.clone().filter(|name| *name != current.name) else {
            let name = if current.is_human() {
                identity::enrol_unnamed(&call.project, tx, None)?
            } else {
                current.name.clone()
            };
            return Ok((name, false));
        };
        if !current.generated && !is_session {
            let name = shared_names::claim_name(&call.project, tx, &name)?;
            agents::enrol(tx, &name, None, false)?;
            return Ok((name, false));
        }
        let is_free = agents::find(tx, &name)?.is_none();
        if is_free {
            agents::rename(tx, &current.name, &name)?;
        }
        let name = shared_names::claim_name(&call.project, tx, &name)?;
        if name == current.name {
            return Ok((name, false));
        }
        if !is_free {
            merge(tx, current, &name, is_session)?;
        }
        activity::log(tx, &name, Activity::Renamed, &format!("was {} until now", current.name))?;
        Ok((name, true))
    }
}

fn adopt(call: &Call, tx: &Tx, name: &AgentName, parent: &AgentName) -> Result<()> {
    let parent = agents::get(tx, &shared_names::known_name(&call.project, tx, parent)?.unwrap_or(parent.clone()))?;
    if parent.is_human() || parent.acts_for(name) {
        let hint = "Name the agent that started you, and pass a name of your own.";
        return Err(Error::invalid(format!("{} cannot be the parent of {name}", parent.name), hint));
    }
    if let Some(known) = agents::get(tx, name)?.ancestors.first().filter(|known| **known != parent.name)
        && agents::is_live(tx, known)?
    {
        return Err(Error::new(
            Code::Conflict,
            format!("{name} is a sub-agent of {known} already"),
            "Choose another name.",
        ));
    }
    agents::set_parent(tx, name, &parent.name)
}

/// A variable outranks a shell's name, and would silently undo the join.
fn overridden_note(call: &Call) -> Result<Option<String>> {
    if !matches!(call.origin.transport, Transport::Shell) {
        return Ok(None);
    }
    let (Agent { name, .. }, _) = identity::resolve(&call.project, &Origin { name: None, ..call.origin.clone() })?;
    if name == call.agent.name {
        return Ok(None);
    }
    Ok(Some(match call.project.environment.agent_variable() {
        Some(_) => format!("TAGOUT_AGENT is set, so later commands here still run as {name}. Unset it."),
        None => format!("Later commands here still run as {name}. To rename that agent, leave out --agent."),
    }))
}

/// `current` goes on under a name that was used before.
fn merge(tx: &Tx, current: &Agent, name: &AgentName, is_session: bool) -> Result<()> {
    // Two sessions under one name would no longer be kept apart.
    if current.ancestors.contains(name) || is_session && session::is_in_use(tx, name)? {
        let message = format!("another session is at work as {name}");
        return Err(Error::new(Code::Conflict, message, format!("Choose another name, or stay {}.", current.name)));
    }
    if is_session {
        session::unbind(tx, name)?;
    }
    agents::merge_into(tx, &current.name, name)?;
    agents::take_session_of(tx, name, current)
}

/// Makes the caller's shell or connection stand for `name`.
fn bind(call: &Call, tx: &LeaseTx, name: &AgentName) -> Result<Option<Process>> {
    let (key, process) = match call.origin.transport {
        Transport::Shell => match call.project.environment.ancestors().next() {
            Some(parent) => (Some(bindings::shell_key(&parent.process)), parent.is_shell().then_some(parent.process)),
            None => (None, None),
        },
        // With an `agent` argument it is one of several on this connection, and names only itself.
        Transport::Mcp { .. } if call.origin.name.is_some() => (None, call.process.clone()),
        Transport::Mcp { .. } => (call.process.as_ref().map(bindings::connection_key), call.process.clone()),
        Transport::Hook(_) | Transport::Http => (None, None),
    };
    if let Some(key) = &key {
        bindings::bind(tx, key, name)?;
    }
    Ok(process)
}
