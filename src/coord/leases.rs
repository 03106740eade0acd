//! The table of leases.

use std::collections::{BTreeMap, HashMap};

use super::{Lease, LockName, Rules, Target};
use crate::{
    base::{AgentName, LeaseId, RepoPath, Result},
    pattern::Pattern,
    process::Process,
    store::{Tx, Value, args, stored_as_json, table},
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
    tx.execute(sql, values).map(drop)
}

pub(super) fn retarget(tx: &Tx, lease: &mut Lease, target: &Target) -> Result<()> {
    lease.target = target.clone();
    tx.execute("UPDATE leases SET target = ?2, anchor = ?3 WHERE id = ?1", args![lease.id, target, target.anchor()])
        .map(drop)
}

pub(super) fn delete(tx: &Tx, id: LeaseId) -> Result<bool> {
    Ok(tx.execute("DELETE FROM leases WHERE id = ?1", args![id])? > 0)
}

/// Looks up the few leases that a target could overlap, by their anchors. Each range of anchors is read
/// once and cached, so later changes to the table are not seen.
pub struct LeaseIndex<'a> {
    tx: &'a Tx<'a>,
    read: HashMap<(Vec<u8>, AnchorRange), Vec<Lease>>,
    whole: Option<BTreeMap<(Vec<u8>, LeaseId), Lease>>,
}

/// Past this many queries, reading the whole table once is cheaper, above all over a network.
const MOST_QUERIES: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum AnchorRange {
    At,
    Below,
}

impl<'a> LeaseIndex<'a> {
    pub fn new(tx: &'a Tx<'a>) -> Self {
        Self { tx, read: HashMap::new(), whole: None }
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
        for key in &keys {
            if !self.read.contains_key(key) {
                let leases = self.fetch(&key.0, key.1)?;
                self.read.insert(key.clone(), leases);
            }
        }
        let read = &self.read;
        Ok(keys.into_iter().flat_map(move |key| &read[&key]))
    }

    fn fetch(&mut self, anchor: &[u8], range_kind: AnchorRange) -> Result<Vec<Lease>> {
        let (from, to) = match range_kind {
            AnchorRange::At => (anchor.to_vec(), [anchor, b"\0"].concat()),
            // No anchor is as long as this upper bound.
            AnchorRange::Below if anchor.is_empty() => (vec![1], vec![0xff; 1024]),
            AnchorRange::Below => ([anchor, b"/"].concat(), [anchor, b"0"].concat()),
        };
        if self.read.len() < MOST_QUERIES {
            return select(self.tx, "anchor >= ?1 AND anchor < ?2", args![from, to]);
        }
        if self.whole.is_none() {
            let by_anchor = all(self.tx)?.into_iter().map(|lease| ((lease.target.anchor(), lease.id), lease));
            self.whole = Some(by_anchor.collect());
        }
        let range = (from, LeaseId(i64::MIN))..(to, LeaseId(i64::MIN));
        let mut leases: Vec<Lease> =
            self.whole.iter().flat_map(|whole| whole.range(range.clone())).map(|(_, lease)| lease.clone()).collect();
        leases.sort_by_key(|lease| lease.id);
        Ok(leases)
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
    tx.execute("UPDATE leases SET process = ?2 WHERE process = ?1", args![from, to]).map(drop)
}
