//! `lock`: take named locks, all or nothing, now or after a wait.

use std::{fmt, path::Path, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    names::{LockTargets, Scope},
    processes::{Found, ProcessList},
    resources::Resources,
};
use crate::{
    base::{Code, Error, LeaseId, Reader, Result, Wording, limits, text},
    context::{
        Call, Operation, Reply, Wait,
        argument::{Optional, Patience, Seconds},
    },
    coord::{
        Activity, Agent, Blocked, EndReason, Lease, LeaseRequest, LeaseTx, LeaseView, LockName, Outcome, Queueing,
        Refusal, Target, abandoned_locks, activity, fence, heads_up, leases,
    },
    ops::leasing::Acquired,
    pattern::Pattern,
    store::Tx,
};

pub const DEFAULT_TTL: Duration = Duration::from_secs(900);

#[derive(Default, Deserialize, JsonSchema)]
pub struct Lock {
    /// The locks' names
    pub names: Vec<String>,
    /// Default 900
    #[serde(default, rename = "ttl_seconds", with = "Seconds")]
    pub ttl: Option<Duration>,
    /// Wait up to 50
    #[serde(default, rename = "wait_seconds", with = "Patience")]
    pub wait: Duration,
    /// From a wait that ran out
    #[serde(default, with = "Optional")]
    pub wake_token: Option<String>,
    /// Why; others see it
    #[serde(default)]
    pub reason: String,
    /// Take them from their holders, who are told.
    #[serde(skip)]
    pub force: bool,
    /// What the names meant when the request arrived.
    #[serde(skip)]
    pub resolved: Option<ResolvedLocks>,
}

#[derive(Clone)]
pub struct ResolvedLocks {
    pub scope: Scope,
    pub request: LeaseRequest,
    pub resources: Resources,
}

#[derive(Serialize, JsonSchema)]
pub struct HeldLock {
    #[serde(flatten)]
    pub lease: LeaseView,
    pub lock_token: LeaseId,
    /// Higher than that of every earlier holder.
    pub fence: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Locked {
    pub granted: bool,
    pub scope: Scope,
    pub locks: Vec<HeldLock>,
    #[serde(flatten)]
    pub refusal: Refusal,
    /// Free members of the pool that a held resource is in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub alternatives: Vec<String>,
    /// Someone waits, so a renewal was cut short at the maximum hold.
    pub capped: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(skip)]
    recheck: Duration,
    #[serde(skip)]
    pub leases: Vec<Lease>,
    /// Those that the caller did not hold before.
    #[serde(skip)]
    pub new: Vec<Lease>,
}

impl ResolvedLocks {
    pub fn of(call: &mut Call, lock: &Lock, run: Option<&str>) -> Result<ResolvedLocks> {
        limits::check_text("reason", &lock.reason, limits::REASON)?;
        let resources = Resources::for_call(call)?;
        let LockTargets { scope, targets } = LockTargets::resolve(call, &resources, &lock.names, run)?;
        let rules = call.project.rules();
        let is_exempt = |file: &&Pattern| rules.exempt.iter().any(|exempt| exempt.covers(file, rules.case));
        if let Some(file) = targets.iter().filter_map(Target::pattern).find(is_exempt) {
            return Err(Error::invalid(
                format!("{file} is exempt in the settings, so locking it would keep nobody out"),
                "Lock a plain name, without `file:`.",
            ));
        }
        let request = LeaseRequest {
            targets,
            exclusive: true,
            automatic: false,
            reason: lock.reason.clone(),
            ttl: limits::check_ttl(lock.ttl.unwrap_or(DEFAULT_TTL))?,
            worktree: call.project.worktree()?,
            process: call.process.clone(),
        };
        Ok(ResolvedLocks { scope, request, resources })
    }

    fn refused(&self, tx: &LeaseTx, blocked: &Blocked) -> Result<Locked> {
        let mut alternatives = Vec::new();
        for lock in self.request.targets.iter().filter_map(Target::lock) {
            let Some(pool) = self.resources.find(&lock.name).and_then(|resource| resource.pool.as_ref()) else {
                continue;
            };
            for member in self.resources.members(pool) {
                let is_asked = self.request.targets.iter().filter_map(Target::lock).any(|asked| asked.name == member);
                if !is_asked
                    && !alternatives.contains(&member)
                    && tx.end_dead_and_select(|tx| leases::on_lock(tx, &member))?.is_empty()
                {
                    alternatives.push(member);
                }
            }
        }
        Ok(Locked {
            granted: false,
            refusal: Refusal::of(blocked, tx.now),
            alternatives,
            recheck: blocked.recheck,
            ..Locked::granted(tx, self.scope, &self.resources, Vec::new())?
        })
    }
}

impl Locked {
    pub fn granted(tx: &LeaseTx, scope: Scope, resources: &Resources, leases: Vec<Lease>) -> Result<Locked> {
        let held = |lease: &Lease| {
            let resource = lease.target.lock().and_then(|lock| resources.find(&lock.name));
            Ok(HeldLock {
                lease: LeaseView::of(lease, tx.now),
                lock_token: lease.id,
                fence: fence::of(tx, lease)?,
                port: resource.and_then(|resource| resource.port),
                profile: resource.and_then(|resource| resource.profile.as_deref()).map(shown),
            })
        };
        Ok(Locked {
            granted: true,
            scope,
            locks: leases.iter().map(held).collect::<Result<_>>()?,
            refusal: Refusal::default(),
            alternatives: Vec::new(),
            capped: leases.iter().any(|lease| lease.expires_at < tx.now + lease.ttl),
            notes: Vec::new(),
            recheck: Duration::ZERO,
            leases,
            new: Vec::new(),
        })
    }
}

pub fn shown(folder: &Path) -> String {
    folder.display().to_string()
}

impl Operation for Lock {
    type Reply = Locked;
    const CAN_BE_TAKEN_BACK: bool = true;
    const NEEDS_REPOSITORY: bool = false;

    fn run(&mut self, call: &mut Call) -> Result<Locked> {
        let is_first_try = self.resolved.is_none();
        let resolved = match self.resolved.take() {
            Some(resolved) => resolved,
            None => ResolvedLocks::of(call, self, None)?,
        };
        let resolved = &*self.resolved.insert(resolved);
        let ResolvedLocks { scope, request, resources } = resolved;
        let queueing =
            (!self.wait.is_zero() || self.wake_token.is_some()).then(|| Queueing::attended(self.wake_token.clone()));
        let reads = |tx: &Tx| {
            fence::highest(tx).ok();
            LeaseTx::expect_to_acquire(tx, &request.targets)
        };
        let mut reply = scope.acquire(call, &reads, |tx, agent| {
            let outcome =
                if self.force { seize(tx, agent, request)? } else { tx.acquire(agent, request, queueing.as_ref())? };
            let acquired = Acquired::of(&outcome);
            let (leases, new) = match outcome {
                Outcome::Blocked(blocked) => return Ok((resolved.refused(tx, &blocked)?, acquired)),
                Outcome::Granted { leases, new, .. } => (leases, new),
            };
            if leases.iter().any(Lease::is_reservation) {
                heads_up::pass_on_for(tx, &tx.rules, &agent.name, &leases)?;
            }
            let new = leases.iter().filter(|lease| new.contains(&lease.id)).cloned().collect();
            Ok((Locked { new, ..Locked::granted(tx, *scope, resources, leases)? }, acquired))
        })?;
        // The host's store has a log of its own, which this repository's does not show.
        if *scope == Scope::Host && is_first_try && !reply.granted && queueing.is_some() && call.project.repo().is_ok()
        {
            let text = format!("is waiting for {}", text::list(&request.targets));
            call.project.store()?.write(|tx| activity::log(tx, &call.agent.name, Activity::Waiting, &text))?;
        }
        for lock in reply.new.iter().filter_map(|lease| lease.target.lock()) {
            reply.notes.extend(note_on(call, resources, &lock.name)?);
        }
        if call.agent.ttl.is_some() {
            reply.recheck = reply.recheck.min(call.with_leases(|tx| tx.keep_present(&call.agent))?);
        }

        Ok(reply)
    }

    fn wait(&self, call: &Call, reply: &Locked) -> Result<Option<Wait>> {
        let store = reply.scope.store(&call.project)?;
        // The host's store knows the agent under another name.
        let topic = (reply.scope == Scope::Project).then(|| call.agent.name.to_string());
        Ok((!reply.granted).then_some(Wait { store, topic, timeout: self.wait, recheck: reply.recheck }))
    }

    fn abandon(&mut self, call: &Call, reply: &Locked) -> Result<()> {
        let Some(ResolvedLocks { scope, request, .. }) = &self.resolved else { return Ok(()) };
        scope.as_caller(call, |tx, agent| {
            tx.end(&reply.new, &EndReason::Released)?;
            tx.retract(&agent.name, request)
        })
    }
}

/// What the new holder of a lock would not expect.
fn note_on(call: &Call, resources: &Resources, name: &str) -> Result<Option<String>> {
    let Some(resource) = resources.find(name) else {
        let letters = |name: &str| LockName::key_of(name).to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let mut registered = resources.all.iter().flat_map(|resource| resource.pool.iter().chain([&resource.name]));
        let likely = registered.find(|known| letters(known) == letters(name));
        return Ok(likely.map(|known| {
            format!(
                "{} is not a registered resource, so this lock keeps nobody from {known}. Did you mean that?",
                text::quote(name)
            )
        }));
    };
    // A release leaves the resource as its holder meant to, and needs no look at every process.

    if !call.project.host_store()?.read(|tx| abandoned_locks::exists(tx, name))? {
        return Ok(None);
    }
    let left = ProcessList::take(&call.project)?.of(resource);
    let kill = format!("`tagout kill instance {} --force` ends that", text::shell_word(name));
    let (left, tool) = (text::list(left.iter().map(Found::view)), call.reader().tool("kill_resource"));
    Ok((!left.is_empty())
        .then(|| format!("The last holder of {name} never released it, and left {left} running. {kill}{tool}.")))
}

pub fn reservations(leases: &[Lease]) -> Vec<Lease> {
    leases.iter().filter(|lease| lease.is_reservation()).cloned().collect()
}

/// Takes a request's targets from their holders, ahead of whoever waits.
pub fn seize(tx: &LeaseTx, agent: &Agent, request: &LeaseRequest) -> Result<Outcome> {
    if let Some(pool) = request.targets.iter().filter_map(Target::lock).find(|lock| lock.is_pool()) {
        let hint = format!("Name the member to take: {}.", text::list(&pool.members));
        return Err(Error::invalid(format!("{} is a pool, which cannot be taken by force", pool.name), hint));
    }
    let ending = EndReason::Taken { by: agent.name.clone(), reason: request.reason.clone() };
    for target in &request.targets {
        let alone = LeaseRequest { targets: vec![target.clone()], ..request.clone() };
        for lease in tx
            .end_stale_and_find_conflicts(agent, &alone)?
            .into_iter()
            .filter(|found| found.binds)
            .map(|found| found.lease)
        {
            match target.pattern() {
                Some(part) if agent.is_human() => tx.narrow(&lease, part, &ending)?,
                Some(_) => return Err(only_the_human(&lease)),
                None => tx.end(&[lease], &ending)?,
            }
        }
    }
    tx.acquire_first(agent, request, &Queueing { first: true, ..Queueing::attended(None) })
}

pub fn only_the_human(lease: &Lease) -> Error {
    let message = format!("{} holds {}, and only the human can take files by force", lease.agent, lease.target);
    Error::new(Code::NotYours, message, Wording::with_tool("Ask for it with `tagout negotiate`", "negotiate_release"))
}

impl Reply for Locked {
    fn is_refusal(&self) -> bool {
        !self.granted
    }

    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for lock in &self.locks {
            write!(f, "You hold {}; fence {}", lock.lease, lock.fence)?;
            if let Some(port) = &lock.port {
                write!(f, "; port {port}")?;
            }
            if let Some(profile) = &lock.profile {
                write!(f, "; profile {}", text::one_line(profile))?;
            }
            writeln!(f)?;
        }
        for note in &self.notes {
            writeln!(f, "{note}")?;
        }
        if self.capped {
            writeln!(f, "Another agent is waiting, so renewals stop at the maximum hold. Finish and unlock.")?;
        }
        if self.granted {
            return Ok(());
        }
        write!(f, "Refused: nothing was locked.\n{}", self.refusal)?;
        if !self.alternatives.is_empty() {
            writeln!(f, "Free in the same pool: {}.", text::list(&self.alternatives))?;
        }
        writeln!(f, "Work on something else, or wait with `--wait 5m`{}.", Reader::of(f).tool("wait_seconds"))
    }
}
