//! `join`, `whoami` and `leave`.

use std::{fmt, time::Duration};

use schemars::JsonSchema;
use serde::Serialize;

use super::{AgentName, Door, activity, bindings, identity, roster};
use crate::{
    base::{Error, Result, Time, limits, text},
    call::{Call, Operation, Reply},
    leases::{self, Desk, Ending, LeaseView},
    ledger, locks,
    process::{self, Process},
    store::args,
};

#[derive(Serialize, JsonSchema)]
pub struct Identity {
    pub agent: AgentName,
    pub parent: Option<AgentName>,
    pub task: Option<String>,
    pub joined_at: Time,
}

impl Reply for Identity {}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.agent)
    }
}

pub struct WhoAmI;

impl Operation for WhoAmI {
    type Reply = Identity;
    const NEEDS_REPOSITORY: bool = false;

    fn run(&mut self, call: &mut Call) -> Result<Identity> {
        let agent = call.agent.clone();
        Ok(Identity {
            agent: agent.name,
            parent: agent.ancestors.into_iter().next(),
            task: agent.task,
            joined_at: agent.joined_at,
        })
    }
}

pub struct Join {
    pub name: Option<AgentName>,
    pub task: Option<String>,
    pub ttl: Option<Duration>,
}

#[derive(Serialize, JsonSchema)]
pub struct Joined {
    #[serde(flatten)]
    pub identity: Identity,
    pub ttl_seconds: Option<u64>,
    pub notes: Vec<String>,
}

impl Reply for Joined {}

impl fmt::Display for Joined {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "You are {}.", self.identity.agent)?;
        self.notes.iter().try_for_each(|note| writeln!(f, "{note}"))
    }
}

impl Operation for Join {
    type Reply = Joined;
    const NEEDS_REPOSITORY: bool = false;

    fn run(&mut self, call: &mut Call) -> Result<Joined> {
        self.task.iter().try_for_each(|task| limits::check_text("task", task, limits::REASON))?;
        self.ttl.map(limits::check_ttl).transpose()?;
        if self.name.as_ref().is_some_and(AgentName::is_human) {
            return Err(Error::invalid(
                "an agent cannot join as human",
                "Choose another name. `tagout leave` makes a shell the human's again.",
            ));
        }
        let before = call.agent.name.clone();
        let (agent, renamed) = call.at_desk(|desk| {
            let tx = desk.tx;
            let (name, renamed) = self.settle_name(call, desk)?;
            let process = bind(call, desk, &name)?;
            if let Some(task) = &self.task {
                roster::set_task(tx, &name, task)?;
            }
            if let Some(ttl) = self.ttl {
                tx.execute("UPDATE agents SET ttl = ?2 WHERE name = ?1", args![name, ttl])?;
            }
            Ok((roster::touch(tx, &name, process.as_ref())?, renamed))
        })?;
        if renamed {
            ledger::rename_author(&call.project, &before, &agent.name)?;
        }
        call.agent = agent;
        // A variable outranks a shell's name, and would silently undo this.
        let now = identity::resolve(&call.project, &super::Origin { name: None, ..call.origin.clone() })?.0.name;
        let is_outranked = matches!(call.origin.door, Door::Shell) && now != call.agent.name;
        let notes =
            is_outranked.then(|| format!("TAGOUT_AGENT is set, so later commands here still run as {now}. Unset it."));
        Ok(Joined {
            identity: WhoAmI.run(call)?,
            ttl_seconds: call.agent.ttl.map(|ttl| ttl.as_secs()),
            notes: notes.into_iter().collect(),
        })
    }
}

impl Join {
    /// The first call joined already, so this only picks the name: what the agent did under a
    /// generated one comes along. Also says whether that happened.
    fn settle_name(&self, call: &Call, desk: &Desk) -> Result<(AgentName, bool)> {
        let (tx, current) = (desk.tx, &call.agent);
        let Some(name) = self.name.clone().filter(|name| *name != current.name) else {
            let name = if current.is_human() {
                identity::enrol_unnamed(&call.project, tx, None)?
            } else {
                current.name.clone()
            };
            return Ok((name, false));
        };
        if !current.generated {
            roster::enrol(tx, &name, None, false)?;
            return Ok((name, false));
        }
        if roster::find(tx, &name)?.is_none() {
            tx.execute("UPDATE agents SET name = ?2, generated = 0 WHERE name = ?1", args![current.name, name])?;
        } else {
            for (table, column) in [
                ("leases", "agent"),
                ("waiters", "agent"),
                ("messages", "recipient"),
                ("asks", "holder"),
                ("asks", "requester"),
            ] {
                tx.execute(
                    &format!("UPDATE {table} SET {column} = ?2 WHERE {column} = ?1"),
                    args![current.name, name],
                )?;
            }
            tx.execute(
                "UPDATE agents SET hooked = ?2, client = ?3 WHERE name = ?1",
                args![name, current.hooked, current.client],
            )?;
            bindings::transfer(tx, &current.name, &name)?;
            roster::mark_ended(tx, &current.name)?;
        }
        activity::log(tx, &name, "renamed", &format!("was {} until now", current.name))?;
        Ok((name, true))
    }
}

/// Makes the caller's shell or connection stand for `name`.
fn bind(call: &Call, desk: &Desk, name: &AgentName) -> Result<Option<Process>> {
    let (key, process) = match call.origin.door {
        Door::Shell => match process::ancestors().next() {
            Some(parent) => (Some(bindings::shell_key(&parent.process)), parent.is_shell().then_some(parent.process)),
            None => (None, None),
        },
        // With an `agent` argument it is one of several on this connection, and names only itself.
        Door::Mcp { .. } => (
            call.process.as_ref().filter(|_| call.origin.name.is_none()).map(bindings::connection_key),
            call.process.clone(),
        ),
        Door::Http => (None, None),
    };
    key.iter().try_for_each(|key| bindings::bind(desk.tx, key, name, None))?;
    Ok(process)
}

pub struct Leave;

#[derive(Serialize, JsonSchema)]
pub struct Left {
    pub agent: AgentName,
    pub released: Vec<LeaseView>,
}

impl Reply for Left {}

impl fmt::Display for Left {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} left and released {}. Its edits stay.", self.agent, text::count(self.released.len(), "lease"))
    }
}

impl Operation for Leave {
    type Reply = Left;
    const NEEDS_REPOSITORY: bool = false;

    fn run(&mut self, call: &mut Call) -> Result<Left> {
        let name = &call.agent.name;
        let held = call.project.store()?.read(|tx| leases::table::of_agent(tx, name))?;
        ledger::credit::close(&call.project, &held)?;
        let mut released = call.at_desk(|desk| {
            bindings::free_shells(desk.tx, name)?;
            Ok(desk.views(&desk.dismiss(name, &Ending::Released)?))
        })?;
        released.extend(locks::leave_host(call)?);
        Ok(Left { agent: name.clone(), released })
    }
}
