//! What stands for an agent, apart from a client's session: a shell that ran `join`, an MCP connection.

use std::collections::BTreeSet;

use crate::{
    base::{AgentName, Result, Time},
    context::Environment,
    coord::agents,
    process,
    process::{Process, Running},
    store::{Tx, args},
};

pub fn shell_key(process: &Process) -> String {
    format!("shell:{process}")
}

pub fn connection_key(process: &Process) -> String {
    format!("mcp:{process}")
}

pub fn of_connection(tx: &Tx, process: &Process) -> Result<Option<AgentName>> {
    find(tx, "mcp", process)
}

fn find(tx: &Tx, kind: &str, process: &Process) -> Result<Option<AgentName>> {
    let sql = "SELECT agent FROM bindings WHERE key LIKE ?1 ORDER BY bound_at DESC LIMIT 1";
    tx.value(sql, args![format!("{kind}:{}", process.under_any_host())])
}

pub fn bind(tx: &Tx, key: &str, agent: &AgentName) -> Result<()> {
    let sql = "INSERT INTO bindings (key, agent, bound_at) VALUES (?1, ?2, ?3)
               ON CONFLICT (key) DO UPDATE SET agent = ?2, bound_at = ?3";
    tx.execute(sql, args![key, agent, tx.now])
}

/// The nearest ancestor process that ran `tagout join`. Only a shell's death says that its agent
/// is gone: any other program may have many sessions.
pub fn joined_shell(environment: &Environment, tx: &Tx) -> Result<Option<(AgentName, Option<Process>)>> {
    if tx.exists("SELECT 1 FROM bindings WHERE key LIKE 'shell:%' LIMIT 1", &[])? {
        for ancestor in environment.ancestors() {
            if let Some(agent) = find(tx, "shell", &ancestor.process)? {
                return Ok(Some((agent, ancestor.is_shell().then_some(ancestor.process))));
            }
        }
    }
    Ok(None)
}

/// Notes which client an agent with no hooks calls from, so that the client's shells can be told.
pub fn note_client(tx: &Tx, server: &Process, client: Option<&Process>, agent: &AgentName) -> Result<()> {
    let sql = "INSERT INTO bindings (key, agent, bound_at, client) VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO NOTHING";
    tx.execute(sql, args![format!("client:{server} {agent}"), agent, tx.now, client])
}

/// The agent whose client runs this command. It has to be the only live agent of that client, and the
/// command must come through `sh -c` or the like: a person has an editor's terminal and its commit button.
pub fn client_of_shell(environment: &Environment, tx: &Tx) -> Result<Option<AgentName>> {
    let sql = "SELECT bindings.client, agent FROM bindings JOIN agents ON name = agent
        WHERE bindings.client IS NOT NULL AND ended_at IS NULL";
    let known: Vec<(Process, AgentName)> = tx.pairs(sql, &[])?;
    if known.is_empty() {
        return Ok(None);
    }
    let mut child: Option<Running> = None;
    for ancestor in environment.ancestors() {
        let mut live = BTreeSet::new();
        for (_, agent) in known.iter().filter(|(client, _)| *client == ancestor.process) {
            if agents::is_live(tx, agent)? {
                live.insert(agent);
            }
        }
        if let Some(&agent) = live.first() {
            let child = child.or_else(|| process::inspect(std::process::id()));
            return Ok((live.len() == 1 && child.as_ref().is_some_and(is_shell_command)).then(|| agent.clone()));
        }
        child = Some(ancestor);
    }
    Ok(None)
}

fn is_shell_command(running: &Running) -> bool {
    if running.is_shell() {
        return running
            .arguments()
            .iter()
            .skip(1)
            .any(|word| word.starts_with(b"-") && !word.starts_with(b"--") && word.ends_with(b"c"));
    }
    // A shell lets its last command take its place, and leaves that command's path in this variable.
    running.variable("_").is_some_and(|path| path.ends_with(format!("/{}", running.name).as_bytes()))
}

/// The shells that stood for `agent` stand for the human again.
pub fn free_shells(tx: &Tx, agent: &AgentName) -> Result<()> {
    tx.execute("DELETE FROM bindings WHERE agent = ?1 AND key LIKE 'shell:%'", args![agent])
}

/// Forgets all that stands for an agent and has not been used since `before`.
pub fn prune(tx: &Tx, before: Time) -> Result<()> {
    for sql in [
        "DELETE FROM bindings WHERE bound_at < ?1 AND agent IN (SELECT name FROM agents WHERE seen_at < ?1)",
        "DELETE FROM sessions WHERE seen_at < ?1 AND agent IN (SELECT name FROM agents WHERE seen_at < ?1)",
        "DELETE FROM tool_calls WHERE started_at < ?1",
        "DELETE FROM cautions WHERE given_at < ?1",
    ] {
        tx.execute(sql, args![before])?;
    }
    Ok(())
}
