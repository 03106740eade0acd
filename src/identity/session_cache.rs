//! Which agent each session is, in a file beside the ledger. With it, edits are still recorded
//! while the coordination store cannot be reached, and a session keeps its name in a new store.

use serde::{Deserialize, Serialize};

use crate::{
    base::{AgentName, Result, StateFile, Time, id::digest, state_file},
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

fn file(project: &Project, session: &Session) -> Result<StateFile<CachedAgent>> {
    Ok(project.repo()?.state(&format!("sessions/{}", digest(session.key()))))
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
    Some(agent(file(project, session).ok()?.read()?, session, project.environment.clock.now()))
}

/// Writes only when something has changed.
pub fn keep(project: &Project, session: &Session, agent: &Agent) -> Result<()> {
    let current =
        CachedAgent { name: agent.name.clone(), ancestors: agent.ancestors.clone(), task: agent.task.clone() };
    let file = file(project, session)?;
    if file.read().as_ref() == Some(&current) { Ok(()) } else { file.write(&current) }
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
    if let Ok(repo) = project.repo() {
        state_file::sweep(&repo.state_dir().join("sessions"), project.settings.retention);
    }
}
