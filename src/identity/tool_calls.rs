//! Tool calls under way. A hook notes whose each one is, for the MCP server or the shell command
//! that the call is about to reach and that the client tells less.

use std::time::Duration;

use super::{session, session::SessionRecord};
use crate::{
    base::{Result, id::digest},
    clients::{ClientRef, Session},
    process::Process,
    store::{Tx, args},
};

/// A call that the user refuses gets no after-hook, so records go by age and number too.
const KEPT: Duration = Duration::from_secs(3600);
const KEPT_PER_SESSION: i64 = 32;
/// How long after its hook a call without an id is still taken to be the one that arrives.
const PROMPTLY: Duration = Duration::from_secs(120);

#[derive(Clone, Copy)]
pub enum CallKind {
    Mcp,
    /// A shell command that may run anything.
    Command,
    /// One that visibly runs tagout, or git's hooks.
    CommandToTagout,
}

impl CallKind {
    fn name(self) -> &'static str {
        match self {
            CallKind::Mcp => "mcp",
            CallKind::Command => "command",
            CallKind::CommandToTagout => "tagout",
        }
    }
}

pub fn begin(tx: &Tx, session: &Session, id: &str, kind: CallKind, worktree: &str) -> Result<()> {
    let sql = "DELETE FROM tool_calls WHERE started_at < ?1 OR session = ?2 AND key NOT IN
               (SELECT key FROM tool_calls WHERE session = ?2 ORDER BY started_at DESC LIMIT ?3)";
    tx.execute(sql, args![tx.now - KEPT, session.key(), KEPT_PER_SESSION - 1])?;
    let sql = "INSERT INTO tool_calls (key, session, kind, worktree, started_at) VALUES (?1, ?2, ?3, ?4, ?5)
               ON CONFLICT (key) DO UPDATE SET session = ?2, kind = ?3, worktree = ?4, started_at = ?5";
    tx.execute(sql, args![digest(id), session.key(), kind.name(), worktree, tx.now])
}

pub fn end(tx: &Tx, id: &str) -> Result<()> {
    tx.execute("DELETE FROM tool_calls WHERE key = ?1", args![digest(id)])
}

pub fn end_all(tx: &Tx, session: &Session) -> Result<()> {
    tx.execute("DELETE FROM tool_calls WHERE session = ?1", args![session.key()])
}

pub fn maker(tx: &Tx, id: &str) -> Result<Option<SessionRecord>> {
    Ok(session::select(tx, "key = (SELECT session FROM tool_calls WHERE key = ?1)", args![digest(id)])?.pop())
}

/// For a client that sends no id with an MCP call. With `process`, only that process's sessions count.
pub fn latest_mcp_caller(tx: &Tx, client: ClientRef, process: Option<&Process>) -> Result<Option<SessionRecord>> {
    let rest = "key = (SELECT c.session FROM tool_calls c JOIN sessions s ON s.key = c.session
                WHERE c.kind = ?1 AND s.client = ?2 AND c.started_at > ?3 AND (?4 = '' OR s.process = ?4)
                ORDER BY c.started_at DESC LIMIT 1)";
    let process = process.map(Process::to_string).unwrap_or_default();
    Ok(session::select(tx, rest, args![CallKind::Mcp.name(), client.name(), tx.now - PROMPTLY, process])?.pop())
}

/// For a client whose commands are not told their session: the one that has most likely started this process.
pub fn likely_runner(tx: &Tx, client: ClientRef) -> Result<Option<SessionRecord>> {
    let rest = "key = (SELECT s.key FROM sessions s LEFT JOIN tool_calls c ON c.session = s.key AND c.kind <> ?2
                JOIN agents a ON a.name = s.agent WHERE s.client = ?1
                ORDER BY CASE WHEN c.kind = ?3 THEN 0 WHEN c.kind IS NOT NULL THEN 1 ELSE 2 END,
                COALESCE(c.started_at, a.seen_at) DESC LIMIT 1)";
    Ok(session::select(tx, rest, args![client.name(), CallKind::Mcp.name(), CallKind::CommandToTagout.name()])?.pop())
}

/// Whether several of the client's sessions have a command under way that runs tagout.
pub fn has_rivals(tx: &Tx, client: ClientRef) -> Result<bool> {
    let sql = "SELECT COUNT(DISTINCT c.session) FROM tool_calls c JOIN sessions s ON s.key = c.session
               WHERE s.client = ?1 AND c.kind = ?2 AND c.started_at > ?3";
    Ok(tx.count(sql, args![client.name(), CallKind::CommandToTagout.name(), tx.now - KEPT])? > 1)
}

/// The one member of a family whose shell command this process can be part of. Nothing where
/// it could be several, or none.
pub fn runner(tx: &Tx, family: &str, worktree: impl FnOnce() -> Result<String>) -> Result<Option<SessionRecord>> {
    let sql = "SELECT c.session, c.kind, c.worktree FROM tool_calls c JOIN sessions s ON s.key = c.session
               WHERE s.family = ?1 AND c.kind <> ?2 AND c.started_at > ?3";
    let mut calls: Vec<(String, String, String)> =
        tx.all(sql, args![family, CallKind::Mcp.name(), tx.now - KEPT], |row| {
            Ok((row.take()?, row.take()?, row.take()?))
        })?;
    if calls.iter().all(|(session, ..)| session == family) {
        return Ok(None);
    }
    let here = worktree()?;
    if calls.iter().any(|(.., worktree)| *worktree == here) {
        calls.retain(|(.., worktree)| *worktree == here);
    }
    if calls.iter().any(|(_, kind, _)| kind == CallKind::CommandToTagout.name()) {
        calls.retain(|(_, kind, _)| kind == CallKind::CommandToTagout.name());
    }
    match calls.split_first() {
        Some(((first, ..), rest)) if rest.iter().all(|(session, ..)| session == first) => session::find(tx, first),
        _ => Ok(None),
    }
}
