//! Chosen names in a shared store. Two machines that both run a `builder` run two agents: the
//! first keeps the name for as long as it is in use, and the second becomes `builder@its-host`.
//!
//! Generated names are unique in the store already, and `human` is one party everywhere.

use crate::{
    base::{AgentName, Result},
    context::Project,
    coord::{agents, leases},
    process,
    store::{Tx, args},
};

/// The agent that a caller here means by `chosen`. Nothing until [`claim_name`] has run.
pub fn known_name(project: &Project, tx: &Tx, chosen: &AgentName) -> Result<Option<AgentName>> {
    let Some(clone) = project.clone_id()? else { return Ok(Some(chosen.clone())) };
    if chosen.is_human() {
        return Ok(Some(chosen.clone()));
    }
    // The join leaves out an agent that has since been renamed.
    let sql = "SELECT agent FROM homes JOIN agents ON name = agent WHERE clone = ?1 AND (chosen = ?2 OR agent = ?2)
                   UNION ALL SELECT name FROM agents WHERE name = ?2 AND generated = 1";
    tx.value(sql, args![clone, chosen])
}

/// The same in a write transaction, which enrols the agent if it is new here.
pub fn claim_name(project: &Project, tx: &Tx, chosen: &AgentName) -> Result<AgentName> {
    if let Some(known) = known_name(project, tx, chosen)? {
        return Ok(known);
    }
    let clone = project.clone_id()?;
    let mut name = chosen.clone();
    let mut attempt = 0;
    while is_in_use(tx, &name)? {
        attempt += 1;
        name = on_this_host(chosen, attempt)?;
    }
    agents::enrol(tx, &name, None, false)?;
    let sql = "INSERT INTO homes (agent, clone, chosen, place) VALUES (?1, ?2, ?3, ?4)
        ON CONFLICT (agent) DO UPDATE SET clone = ?2, chosen = ?3, place = ?4";
    tx.execute(sql, args![name, clone, chosen, place(project)?])?;
    // What it wrote here before another clone took its name over is still its own.
    if name != *chosen {
        project.rename_author(chosen, &name)?;
    }
    Ok(name)
}

/// How a person finds this clone: `host:/path`.
pub fn place(project: &Project) -> Result<String> {
    Ok(format!("{}:{}", process::host_name(), project.repo()?.root.display()))
}

/// Stores in which clone an agent with a generated name works.
pub fn note_home(project: &Project, tx: &Tx, name: &AgentName) -> Result<()> {
    let Some(clone) = project.clone_id()? else { return Ok(()) };
    let sql = "INSERT INTO homes (agent, clone, chosen, place) VALUES (?1, ?2, ?1, ?3) ON CONFLICT DO NOTHING";
    tx.execute(sql, args![name, clone, place(project)?])
}

/// Where the agent works, if that is another clone.
pub fn other_clone(project: &Project, tx: &Tx, name: &AgentName) -> Result<Option<String>> {
    let Some(clone) = project.clone_id()? else { return Ok(None) };
    tx.value("SELECT COALESCE(place, clone) FROM homes WHERE agent = ?1 AND clone <> ?2", args![name, clone])
}

fn is_in_use(tx: &Tx, name: &AgentName) -> Result<bool> {
    Ok(tx.exists("SELECT 1 FROM homes WHERE agent = ?1", args![name])?
        && (agents::is_live(tx, name)? || !leases::of_agent(tx, name)?.is_empty()))
}

/// Cut so that it is a valid name itself, which others can write to.
fn on_this_host(chosen: &AgentName, attempt: usize) -> Result<AgentName> {
    let host: String = process::host_name().chars().take_while(|c| c.is_alphanumeric() || *c == '-').take(16).collect();
    let number = if attempt > 1 { format!("-{attempt}") } else { String::new() };
    format!("{}@{host}{number}", chosen.as_str().chars().take(40).collect::<String>()).parse()
}
