//! A note left on a file for the next agent that reserves or edits it.

use std::{collections::BTreeMap, time::Duration};

use super::{Lease, Rules, Topic, notices};
use crate::{
    base::{AgentName, RepoPath, Result, text},
    store::{Tx, args},
};

const KEPT: Duration = Duration::from_secs(7 * 24 * 3600);

/// `what` follows the paths in the notice. It is never passed on to its author.
pub fn leave(tx: &Tx, author: &AgentName, paths: &[RepoPath], what: &str) -> Result<()> {
    tx.execute("DELETE FROM heads_ups WHERE left_at < ?1", args![tx.now - KEPT])?;
    let sql = "INSERT INTO heads_ups (key, agent, text, left_at, path) VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (key) DO UPDATE SET agent = ?2, text = ?3, left_at = ?4";
    for path in paths {
        tx.execute(sql, args![key(path), author, what, tx.now, path])?;
    }
    Ok(())
}

fn key(path: &RepoPath) -> Vec<u8> {
    blake3::hash(path.as_bytes()).as_bytes().to_vec()
}

/// Passes on the notes on the files under leases that have just become the agent's.
pub fn pass_on_for(tx: &Tx, rules: &Rules, agent: &AgentName, leases: &[Lease]) -> Result<()> {
    if leases.is_empty() {
        return Ok(());
    }
    pass_on(tx, agent, |path| leases.iter().any(|lease| lease.covers(path, rules)))
}

/// Gives `agent` the notes left on the files that it now reserves or edits.
pub fn pass_on(tx: &Tx, agent: &AgentName, is_reached: impl Fn(&RepoPath) -> bool) -> Result<()> {
    let mut by_text: BTreeMap<String, Vec<RepoPath>> = BTreeMap::new();
    for (path, what) in tx
        .all("SELECT path, text FROM heads_ups WHERE agent <> ?1", args![agent], |row| Ok((row.take()?, row.take()?)))?
    {
        if is_reached(&path) {
            tx.execute("DELETE FROM heads_ups WHERE key = ?1", args![key(&path)])?;
            by_text.entry(what).or_default().push(path);
        }
    }
    for (what, paths) in &by_text {
        notices::notify(tx, agent, Topic::HeadsUp, &format!("Heads-up on {}: {what}", text::list(paths)))?;
    }
    Ok(())
}
