//! Which agent each session is, in a file beside the ledger. With it, edits are still recorded
//! while the coordination store cannot be reached, and a session keeps its name in a new store.

use std::{fs, path::PathBuf, time::SystemTime};

use serde::{Deserialize, Serialize};

use crate::{
    base::{
        AgentName, Error, Result, Time,
        file::{IfExists, write_atomically},
        id::digest,
    },
    clients::Session,
    context::Project,
    coord::Agent,
    identity,
};

#[derive(Serialize, Deserialize, PartialEq)]
struct CachedAgent {
    name: AgentName,
    ancestors: Vec<AgentName>,
    task: Option<String>,
}

fn folder(project: &Project) -> Result<PathBuf> {
    Ok(project.repo()?.state_dir().join("sessions"))
}

fn cached(project: &Project, session: &Session) -> Option<CachedAgent> {
    serde_json::from_slice(&fs::read(folder(project).ok()?.join(digest(session.key()))).ok()?).ok()
}

fn agent(CachedAgent { name, ancestors, task }: CachedAgent, session: &Session, now: Time) -> Agent {
    Agent {
        ancestors,
        task,
        client: Some(session.client.name().to_owned()),
        hooked: true,
        ..Agent::unstored(name, now)
    }
}

pub fn read(project: &Project, session: &Session) -> Option<Agent> {
    cached(project, session).map(|cached| agent(cached, session, project.environment.clock.now()))
}

/// Writes only when something has changed.
pub fn keep(project: &Project, session: &Session, agent: &Agent) -> Result<()> {
    let current =
        CachedAgent { name: agent.name.clone(), ancestors: agent.ancestors.clone(), task: agent.task.clone() };
    if cached(project, session).as_ref() == Some(&current) {
        return Ok(());
    }
    let bytes = serde_json::to_vec(&current).map_err(Error::internal)?;
    write_atomically(&folder(project)?.join(digest(session.key())), &bytes, IfExists::Replace)
}

/// The session's agent without the store. A new session is named here, and keeps that name later.
pub fn or_invent(project: &Project, session: &Session) -> Result<Agent> {
    if let Some(agent) = read(project, session) {
        return Ok(agent);
    }
    let parent = session.parent().map(|parent| or_invent(project, &parent)).transpose()?;
    let chosen = identity::named_by_variable(&project.environment)
        .ok()
        .flatten()
        .filter(|name| parent.is_none() && !name.is_human());
    let name = match chosen {
        Some(name) => name,
        None => AgentName::generate(|name| project.knows_author(name))?,
    };
    let (ancestors, task) = match parent {
        Some(parent) => ([vec![parent.name], parent.ancestors].concat(), parent.task),
        None => (Vec::new(), None),
    };
    let agent = agent(CachedAgent { name, ancestors, task }, session, project.environment.clock.now());
    keep(project, session, &agent)?;
    Ok(agent)
}

/// Removes the cache files that have not changed within the `retention` setting.
pub fn sweep(project: &Project) {
    let is_old = |at: SystemTime| at.elapsed().is_ok_and(|age| age > project.settings.retention);
    for entry in folder(project).into_iter().flat_map(fs::read_dir).flatten().flatten() {
        if entry.metadata().and_then(|file| file.modified()).is_ok_and(is_old) {
            fs::remove_file(entry.path()).ok();
        }
    }
}
