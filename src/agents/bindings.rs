//! What stands for an agent: a shell that ran `join`, an MCP connection, a client's session.

use std::{
    ffi::OsString,
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
};

use super::AgentName;
use crate::{
    base::Result,
    process::Process,
    store::{Tx, args},
};

pub struct Binding {
    pub agent: AgentName,
    /// Where the agent was working.
    pub folder: Option<PathBuf>,
}

pub fn shell_key(process: &Process) -> String {
    format!("shell:{process}")
}

pub fn connection_key(process: &Process) -> String {
    format!("mcp:{process}")
}

pub fn find(tx: &Tx, key: &str) -> Result<Option<Binding>> {
    tx.first("SELECT agent, folder FROM bindings WHERE key = ?1", args![key], |row| {
        Ok(Binding {
            agent: row.take()?,
            folder: row.take::<Option<Vec<u8>>>()?.map(|bytes| OsString::from_vec(bytes).into()),
        })
    })
}

/// Whether any key starts with `kind` and a colon.
pub fn any_of_kind(tx: &Tx, kind: &str) -> Result<bool> {
    tx.exists(
        "SELECT 1 FROM bindings WHERE key >= ?1 AND key < ?2 LIMIT 1",
        args![format!("{kind}:"), format!("{kind};")],
    )
}

pub fn bind(tx: &Tx, key: &str, agent: &AgentName, folder: Option<&Path>) -> Result<()> {
    let sql = "INSERT INTO bindings (key, agent, folder, bound_at) VALUES (?1, ?2, ?3, ?4)
               ON CONFLICT (key) DO UPDATE SET agent = ?2, folder = ?3, bound_at = ?4";
    tx.execute(sql, args![key, agent, folder.map(|folder| folder.as_os_str().as_bytes()), tx.now]).map(drop)
}

/// The shells that stood for `agent` stand for the human again.
pub fn free_shells(tx: &Tx, agent: &AgentName) -> Result<()> {
    tx.execute("DELETE FROM bindings WHERE agent = ?1 AND key >= 'shell:' AND key < 'shell;'", args![agent]).map(drop)
}

pub fn transfer(tx: &Tx, from: &AgentName, to: &AgentName) -> Result<()> {
    tx.execute("UPDATE bindings SET agent = ?2 WHERE agent = ?1", args![from, to]).map(drop)
}
