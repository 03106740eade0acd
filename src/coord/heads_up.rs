//! A note left on a file for the next agent that reserves or edits it.

use std::{collections::BTreeMap, time::Duration};

use super::{Lease, Rules, Target, Topic, notices};
use crate::{
    base::{AgentName, RepoPath, Result, text},
    pattern::Kind,
    store::{ToValue, Tx, args, places},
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
    let targets: Vec<Target> = leases.iter().map(|lease| lease.target.clone()).collect();
    pass_on(tx, agent, &targets, |path| leases.iter().any(|lease| lease.covers(path, rules)))
}

/// The notes of others that may lie under these targets. A large revert leaves thousands, and an edit
/// must not read them all.
pub fn near(tx: &Tx, agent: &AgentName, targets: &[Target]) -> Result<Vec<(RepoPath, String)>> {
    let mut args = vec![agent.to_value()];
    let files = targets.iter().map(|target| target.pattern().filter(|pattern| pattern.kind() == Kind::File));
    let mut sql = "SELECT path, text FROM heads_ups WHERE agent <> ?1".to_owned();
    if let Some(files) = files.collect::<Option<Vec<_>>>().filter(|files| (1..=100).contains(&files.len())) {
        args.extend(files.iter().map(|file| key(&file.folder()).to_value()));
        sql += &format!(" AND key IN ({})", places(args.len()).trim_start_matches("?1, "));
    }
    tx.pairs(&sql, &args)
}

/// Gives `agent` the notes left on the files that it now reserves or edits.
pub fn pass_on(tx: &Tx, agent: &AgentName, targets: &[Target], is_reached: impl Fn(&RepoPath) -> bool) -> Result<()> {
    let mut by_text: BTreeMap<String, Vec<RepoPath>> = BTreeMap::new();
    for (path, what) in near(tx, agent, targets)? {
        if is_reached(&path) {
            tx.execute("DELETE FROM heads_ups WHERE key = ?1", args![key(&path)])?;
            by_text.entry(what).or_default().push(path);
        }
    }
    for (what, paths) in &by_text {
        notices::notify(tx, agent, Topic::HeadsUp, format!("Heads-up on {}: {what}", text::list(paths)))?;
    }
    Ok(())
}
