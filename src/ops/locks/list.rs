//! `locks`: every lock and resource, and the state that it is in.

use std::{collections::BTreeMap, fmt, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    lock,
    names::{LockTargets, Scope},
    processes::{ProcessList, ProcessView},
    resources::Resources,
};
use crate::{
    base::{
        AgentName, Error, LeaseId, Reader, Result, Time, Wording,
        page::{Cut, Page},
        text, time,
    },
    context::{Call, Operation, Reply, argument::Optional},
    coord::{LeaseTx, LockName, Target, abandoned_locks, leases, waiters},
};

#[derive(Deserialize, JsonSchema)]
pub struct ListLocks {
    /// Only this one
    #[serde(default, with = "Optional")]
    pub name: Option<String>,
    /// Words that its name, holder or reason has
    #[serde(default, with = "Optional")]
    pub grep: Option<String>,
    #[serde(flatten)]
    pub page: Page,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Free,
    Claimed,
    /// Free to take. Its last holder let it run out.
    Expired,
    /// Free to take. Its last holder's process ended.
    DeadPid,
}

#[derive(Serialize, JsonSchema)]
pub struct LockState {
    pub name: String,
    pub scope: Scope,
    pub state: State,
    pub owner: Option<AgentName>,
    pub reason: Option<String>,
    pub lock_token: Option<LeaseId>,
    pub age_seconds: Option<u64>,
    pub expires_at: Option<Time>,
    pub expires_in_seconds: Option<u64>,
    /// In the order in which they are served.
    pub waiting: Vec<AgentName>,
    pub pool: Option<String>,
    pub port: Option<u16>,
    pub profile: Option<String>,
    /// Those that provably belong to the resource. Only when it is asked for by name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub processes: Option<Vec<ProcessView>>,
}

#[derive(Serialize, JsonSchema)]
pub struct Locks {
    pub locks: Vec<LockState>,
    #[serde(flatten)]
    pub cut: Cut,
}

impl LockState {
    fn free(name: &str, scope: Scope, resources: &Resources) -> Self {
        let resource = if scope == Scope::Host { resources.find(LockName::key_of(name)) } else { None };
        Self {
            name: resource.map_or(name, |resource| &resource.name).to_owned(),
            scope,
            state: State::Free,
            owner: None,
            reason: None,
            lock_token: None,
            age_seconds: None,
            expires_at: None,
            expires_in_seconds: None,
            waiting: Vec::new(),
            pool: resource.and_then(|resource| resource.pool.clone()),
            port: resource.and_then(|resource| resource.port),
            profile: resource.and_then(|resource| resource.profile.as_deref()).map(lock::shown),
            processes: None,
        }
    }

    pub fn is_abandoned(&self) -> bool {
        matches!(self.state, State::Expired | State::DeadPid)
    }
}

/// The locks of one store by name: those that are held or were abandoned, and the resources.
pub fn states(tx: &LeaseTx, scope: Scope, resources: &Resources) -> Result<Vec<LockState>> {
    let now = tx.now;
    let held = tx.end_dead_and_select(leases::named)?;
    let free = |name: &str| LockState::free(name, scope, resources);
    let mut found: Vec<LockState> = Vec::new();
    if scope == Scope::Host {
        found.extend(resources.all.iter().map(|resource| free(&resource.name)));
    }
    found.extend(abandoned_locks::all(tx)?.into_iter().map(|left| LockState {
        state: if left.died { State::DeadPid } else { State::Expired },
        owner: Some(left.agent),
        reason: Some(left.reason),
        age_seconds: Some(now.since(left.granted_at).as_secs()),
        ..free(&left.name)
    }));
    // Of several leases on one lock, the oldest is the one that the others were lent by.
    found.extend(held.iter().rev().filter_map(|lease| {
        Some(LockState {
            state: State::Claimed,
            owner: Some(lease.agent.clone()),
            reason: Some(lease.reason.clone()),
            lock_token: Some(lease.id),
            age_seconds: Some(now.since(lease.granted_at).as_secs()),
            expires_at: Some(lease.expires_at),
            expires_in_seconds: Some(time::whole_seconds(lease.expires_at.since(now))),
            ..free(&lease.target.lock()?.name)
        })
    }));
    let mut by_key: BTreeMap<String, LockState> = BTreeMap::new();
    for state in found {
        by_key.insert(LockName::key_of(&state.name).to_owned(), state);
    }
    for waiter in waiters::all(tx)? {
        for key in waiter.request.targets.iter().filter_map(Target::lock).flat_map(LockName::keys) {
            if let Some(state) = by_key.get_mut(key) {
                state.waiting.push(waiter.agent.clone());
            }
        }
    }
    Ok(by_key.into_values().collect())
}

fn in_detail(call: &Call, resources: &Resources, name: &str) -> Result<Vec<LockState>> {
    let LockTargets { scope, targets } = LockTargets::resolve(call, resources, &[name.to_owned()], None)?;
    let Some(lock) = targets.first().and_then(Target::lock) else {
        let hint = Wording::with_tool("See who holds it with `tagout check PATH`", "check_conflicts");
        return Err(Error::invalid(format!("{} is a file reservation", text::quote(name)), hint));
    };
    let mut locks = scope.look(&call.project, |tx| states(tx, scope, resources))?;
    locks.retain(|state| lock.overlaps(&LockName::plain(&state.name)));
    if locks.is_empty() {
        locks.push(LockState::free(&lock.name, scope, resources));
    }
    if scope == Scope::Host && lock.keys().any(|key| resources.find(key).is_some()) {
        let processes = ProcessList::take(&call.project)?;
        for state in &mut locks {
            let resource = resources.find(&state.name);
            state.processes =
                resource.map(|resource| processes.of(resource).iter().map(|found| found.view()).collect());
        }
    }
    Ok(locks)
}

impl Operation for ListLocks {
    type Reply = Locks;
    const NEEDS_REPOSITORY: bool = false;

    fn run(&mut self, call: &mut Call) -> Result<Locks> {
        let resources = Resources::for_call(call)?;
        let mut locks = Vec::new();
        match &self.name {
            Some(name) => locks = in_detail(call, &resources, name)?,
            None => {
                for scope in Scope::in_use(&call.project) {
                    locks.extend(scope.look(&call.project, |tx| states(tx, scope, &resources))?);
                }
            }
        }
        if let Some(search) = self.grep.as_deref().map(str::to_lowercase) {
            locks.retain(|lock| {
                let (owner, reason) =
                    (lock.owner.as_ref().map_or("", AgentName::as_str), lock.reason.as_deref().unwrap_or_default());
                let text = format!("{} {owner} {reason}", lock.name).to_lowercase();
                search.split_whitespace().all(|word| text.contains(word))
            });
        }
        let (locks, cut) = self.page.of(locks)?;
        Ok(Locks { locks, cut })
    }
}

/// `browser-1: claimed by alice for 2m, 13m left (lease-4): "login test"; pool browser; port 9222`
impl fmt::Display for LockState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let span = |seconds: Option<u64>| time::span(Duration::from_secs(seconds.unwrap_or_default()));
        let owner = self.owner.as_ref().map_or("", AgentName::as_str);
        let age = span(self.age_seconds);
        write!(f, "{}: ", self.name)?;
        match self.state {
            State::Free => write!(f, "free")?,
            State::Claimed => write!(f, "claimed by {owner} for {age}, {} left", span(self.expires_in_seconds))?,
            State::Expired => write!(f, "expired, taken by {owner} {age} ago")?,
            State::DeadPid => write!(f, "dead_pid, taken by {owner} {age} ago")?,
        }
        if let Some(token) = &self.lock_token {
            write!(f, " ({token})")?;
        }
        if let Some(reason) = &self.reason
            && !reason.is_empty()
        {
            write!(f, ": {}", text::quote(reason))?;
        }
        if let Some(pool) = &self.pool {
            write!(f, "; pool {pool}")?;
        }
        if let Some(port) = &self.port {
            write!(f, "; port {port}")?;
        }
        if let Some(profile) = &self.profile {
            write!(f, "; profile {}", text::one_line(profile))?;
        }
        if self.waiting.is_empty() { Ok(()) } else { write!(f, "; waiting: {}", text::list(&self.waiting)) }
    }
}

impl Reply for Locks {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.locks.is_empty() {
            writeln!(f, "No lock is held, and no resource is registered.")?;
        }
        for lock in &self.locks {
            writeln!(f, "{lock}")?;
            for process in lock.processes.iter().flatten() {
                writeln!(f, "  {process}")?;
            }
        }
        if self.locks.iter().any(LockState::is_abandoned) {
            let tool = Reader::of(f).tool("reap_locks");
            writeln!(
                f,
                "An expired or dead_pid lock is free to take. `tagout reap`{tool} clears what its holder left."
            )?;
        }
        self.cut.show(f)
    }
}
