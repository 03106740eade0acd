//! The table of leases.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Lease, LockName, Rules, Target, tasks};
use crate::{
    base::{AgentName, LeaseId, RepoPath, Result},
    pattern::Pattern,
    process::Process,
    store::{ToValue, Tx, Value, args, places, stored_as_json, table},
};

table!(Lease in "leases" {
    id, agent, target, exceptions, exclusive, automatic, unclaimed, reason, worktree, process, ttl, granted_at,
    touched_at, expires_at,
});
stored_as_json!(Target);

fn select(tx: &Tx, filter: &str, args: &[Value]) -> Result<Vec<Lease>> {
    let mut leases: Vec<Lease> = tx.select(filter, args)?;
    // Here rather than in SQL, where it would tempt the planner away from the filter's index.
    leases.sort_by_key(|lease| lease.id);
    Ok(leases)
}

pub fn all(tx: &Tx) -> Result<Vec<Lease>> {
    select(tx, "TRUE", &[])
}

pub fn find(tx: &Tx, id: LeaseId) -> Result<Option<Lease>> {
    Ok(select(tx, "id = ?1", args![id])?.pop())
}

pub fn of_agent(tx: &Tx, agent: &AgentName) -> Result<Vec<Lease>> {
    select(tx, "agent = ?1", args![agent])
}

/// The leases on one lock. There are several only while its holder's runs or sub-agents use it.
pub fn on_lock(tx: &Tx, name: &str) -> Result<Vec<Lease>> {
    select(tx, "anchor = ?1", args![Target::Name(LockName::plain(name)).anchor()])
}

/// The leases on locks and tasks.
pub fn named(tx: &Tx) -> Result<Vec<Lease>> {
    select(tx, "anchor >= ?1 AND anchor < ?2", args![vec![0_u8], vec![1_u8]])
}

pub fn of_process(tx: &Tx, process: &Process) -> Result<Vec<Lease>> {
    select(tx, "process = ?1", args![process])
}

pub fn expired(tx: &Tx) -> Result<Vec<Lease>> {
    select(tx, "expires_at <= ?1", args![tx.now])
}

/// Gives the lease its id.
pub(super) fn insert(tx: &Tx, lease: &mut Lease) -> Result<()> {
    wake_workers(tx, lease);
    lease.id = tx.insert(lease).with("anchor", lease.target.anchor()).run_for_id()?;
    Ok(())
}

/// Stores all that can change about a lease.
pub(super) fn update(tx: &Tx, lease: &Lease) -> Result<()> {
    let sql =
        "UPDATE leases SET exceptions = ?2, exclusive = ?3, automatic = ?4, unclaimed = ?5, reason = ?6, worktree = ?7,
               process = ?8, ttl = ?9, touched_at = ?10, expires_at = ?11 WHERE id = ?1";
    let values = args![
        lease.id,
        lease.exceptions,
        lease.exclusive,
        lease.automatic,
        lease.unclaimed,
        lease.reason,
        lease.worktree,
        lease.process,
        lease.ttl,
        lease.touched_at,
        lease.expires_at
    ];
    tx.execute(sql, values)
}

pub(super) fn retarget(tx: &Tx, lease: &mut Lease, target: &Target) -> Result<()> {
    lease.target = target.clone();
    tx.execute("UPDATE leases SET target = ?2, anchor = ?3 WHERE id = ?1", args![lease.id, target, target.anchor()])
}

/// Returns those that were still there.
pub(super) fn delete<'l>(tx: &Tx, leases: &'l [Lease]) -> Result<Vec<&'l Lease>> {
    let mut present = stored_among(tx, leases)?;
    let deleted: Vec<&Lease> = leases.iter().filter(|lease| present.remove(&lease.id)).collect();
    for lease in &deleted {
        wake_workers(tx, lease);
        tx.execute("DELETE FROM leases WHERE id = ?1", args![lease.id])?;
    }
    Ok(deleted)
}

pub(super) fn stored_among(tx: &Tx, leases: &[Lease]) -> Result<HashSet<LeaseId>> {
    let mut present = HashSet::new();
    for some in leases.chunks(500) {
        let ids: Vec<Value> = some.iter().map(|lease| lease.id.to_value()).collect();
        present
            .extend(tx.column::<LeaseId>(&format!("SELECT id FROM leases WHERE id IN ({})", places(ids.len())), &ids)?);
    }
    Ok(present)
}

/// An idle worker sleeps until the next task's lease runs out.
pub(super) fn wake_workers(tx: &Tx, lease: &Lease) {
    if matches!(lease.target, Target::Task(_)) {
        tx.wake(tasks::TOPIC);
    }
}

/// Looks up the few leases that a target could overlap, by their anchors. Each range of anchors is read
/// once and cached, so later changes to the table are not seen.
pub struct LeaseIndex<'a> {
    tx: &'a Tx<'a>,
    read: HashMap<Key, Vec<Lease>>,
    /// What the latest query found. The last of all reads the whole table.
    latest: BTreeMap<(Vec<u8>, LeaseId), Lease>,
    queries: usize,
}

/// Past this many queries, reading the whole table once is cheaper, above all over a network.
const MOST_QUERIES: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum AnchorRange {
    At,
    Below,
}

type Key = (Vec<u8>, AnchorRange);

fn range((anchor, kind): &Key) -> (Vec<u8>, Vec<u8>) {
    match kind {
        AnchorRange::At => (anchor.clone(), [anchor, &b"\0"[..]].concat()),
        // No anchor is as long as this upper bound.
        AnchorRange::Below if anchor.is_empty() => (vec![1], vec![0xff; 1024]),
        AnchorRange::Below => ([anchor, &b"/"[..]].concat(), [anchor, &b"0"[..]].concat()),
    }
}

impl<'a> LeaseIndex<'a> {
    pub fn new(tx: &'a Tx<'a>) -> Self {
        Self { tx, read: HashMap::new(), latest: BTreeMap::new(), queries: 0 }
    }

    pub fn to(&mut self, target: &Target) -> Result<impl Iterator<Item = &Lease> + use<'_, 'a>> {
        let anchor = target.anchor();
        let mut keys = vec![(anchor.clone(), AnchorRange::At)];
        if target.pattern().is_some() {
            let folders = anchor.iter().enumerate().filter(|(_, byte)| **byte == b'/').map(|(end, _)| end);
            keys.extend(folders.map(|end| (anchor[..end].to_vec(), AnchorRange::At)));
            if !anchor.is_empty() {
                keys.push((Vec::new(), AnchorRange::At));
            }
            keys.push((anchor, AnchorRange::Below));
        }
        let missing: Vec<Key> = keys.iter().filter(|key| !self.read.contains_key(key)).cloned().collect();
        if !missing.is_empty() {
            self.fetch(missing)?;
        }
        let read = &self.read;
        Ok(keys.into_iter().flat_map(move |key| &read[&key]))
    }

    fn fetch(&mut self, keys: Vec<Key>) -> Result<()> {
        let ranges: Vec<(Vec<u8>, Vec<u8>)> = keys.iter().map(range).collect();
        if self.queries <= MOST_QUERIES {
            let (mut filters, mut bounds) = (Vec::new(), Vec::new());
            if self.queries == MOST_QUERIES {
                filters.push("TRUE".to_owned());
            } else {
                for (from, to) in &ranges {
                    bounds.extend([from.to_value(), to.to_value()]);
                    filters.push(format!("anchor >= ?{} AND anchor < ?{}", bounds.len() - 1, bounds.len()));
                }
            }
            let leases = select(self.tx, &filters.join(" OR "), &bounds)?;
            self.latest = leases.into_iter().map(|lease| ((lease.target.anchor(), lease.id), lease)).collect();
            self.queries += 1;
        }
        for (key, (from, to)) in keys.into_iter().zip(ranges) {
            let found = self.latest.range((from, LeaseId(i64::MIN))..(to, LeaseId(i64::MIN)));
            let mut leases: Vec<Lease> = found.map(|(_, lease)| lease.clone()).collect();
            leases.sort_by_key(|lease| lease.id);
            self.read.insert(key, leases);
        }
        Ok(())
    }

    /// The leases in force on one path. It skips expired leases and those of dead holders without
    /// ending them, so it works in a read transaction.
    pub fn holding(&mut self, path: &RepoPath, rules: &Rules) -> Result<Vec<Lease>> {
        let now = self.tx.now;
        let holds = |lease: &&Lease| lease.covers(path, rules) && lease.is_in_force(now);
        Ok(self.to(&Target::Files(Pattern::file(path)))?.filter(holds).cloned().collect())
    }
}

/// Makes what one process holds last as long as another.
pub fn pass_to(tx: &Tx, from: &Process, to: &Process) -> Result<()> {
    tx.execute("UPDATE leases SET process = ?2 WHERE process = ?1", args![from, to])
}

pub fn exist(tx: &Tx) -> Result<bool> {
    tx.exists("SELECT 1 FROM leases LIMIT 1", &[])
}
