//! What stands for an agent, apart from a client's session: a shell that ran `join`, an MCP connection.

use crate::{
    base::{AgentName, Result, Time},
    context::Environment,
    process::Process,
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
    tx.execute(sql, args![key, agent, tx.now]).map(drop)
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

/// The shells that stood for `agent` stand for the human again.
pub fn free_shells(tx: &Tx, agent: &AgentName) -> Result<()> {
    tx.execute("DELETE FROM bindings WHERE agent = ?1 AND key LIKE 'shell:%'", args![agent]).map(drop)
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
