//! `kill`: ending the processes of registered resources.

use std::{fmt, path::PathBuf, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    lock,
    names::Scope,
    processes::{Found, ProcessList, ProcessView},
    profile::Profile,
    resources::{Resource, Resources},
};
use crate::{
    base::{AgentName, Code, Error, Reader, Result, id, text},
    context::{Call, Operation, Project, Reply},
    coord::{EndReason, Lease, LeaseRequest, LockName, Outcome, Target, leases},
    process,
    process::Process,
};

/// Far longer than ending a resource's processes takes.
const HOLD: Duration = Duration::from_secs(120);
/// A process may start another while it is being ended, so the processes are listed again.
const ROUNDS: usize = 3;

pub enum KillScope {
    /// Of the resources that nobody holds.
    Orphans,
    All,
    Instance(String),
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Safety {
    #[default]
    IdleOnly,
    Force,
}

pub struct Kill {
    pub scope: KillScope,
    pub safety: Safety,
    pub dry_run: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Cleaned {
    pub name: String,
    pub ended: Vec<ProcessView>,
    /// They outlived KILL, or belong to another user.
    pub survived: Vec<ProcessView>,
    /// A stale `SingletonLock`.
    pub removed: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Skipped {
    pub name: String,
    /// Who holds it, or is next in line for it.
    pub owner: AgentName,
}

#[derive(Serialize, JsonSchema)]
pub struct Killed {
    /// Nothing was done: this is what would be.
    pub dry_run: bool,
    pub resources: Vec<Cleaned>,
    /// In use, and so left alone.
    pub skipped: Vec<Skipped>,
    #[serde(skip)]
    is_refusal: bool,
}

pub fn stale_lock(resource: &Resource) -> Option<PathBuf> {
    Profile::at(resource.profile.as_deref()?)?.stale_lock()
}

/// Its `tagout run` was killed, and only the command that it started still holds it.
fn is_orphans(lease: &Lease) -> bool {
    lease.process.as_ref().is_some_and(Process::is_outlived)
}

/// The resources that someone holds.
pub fn in_use<'a>(project: &Project, resources: &'a Resources) -> Result<Vec<&'a Resource>> {
    let mut held = Scope::Host.with_leases(project, |tx| tx.end_dead_and_select(leases::named))?;
    held.retain(|lease| !is_orphans(lease));
    let is_held = |name: &str| held.iter().filter_map(|lease| lease.target.lock()).any(|lock| lock.key() == name);
    Ok(resources.all.iter().filter(|resource| is_held(&resource.name)).collect())
}

impl Kill {
    fn chosen<'a>(&self, resources: &'a Resources) -> Result<Vec<&'a Resource>> {
        match &self.scope {
            KillScope::Orphans if self.safety == Safety::Force => {
                Err(Error::invalid("an orphan has no holder to force", "Leave force out, or name the resource."))
            }
            KillScope::Orphans | KillScope::All => Ok(resources.all.iter().collect()),
            KillScope::Instance(name) => {
                resources.find(LockName::key_of(name.trim())).map(|found| vec![found]).ok_or_else(|| {
                    let hint = match text::list(resources.all.iter().map(|resource| &resource.name)) {
                        names if names.is_empty() => {
                            "Register it under [resources] in your tagout/config.toml.".to_owned()
                        }
                        names => format!("The resources are: {names}."),
                    };
                    Error::new(Code::NotFound, format!("there is no resource named {}", text::quote(name)), hint)
                })
            }
        }
    }

    /// Holds the resource, so that nobody starts on it while its processes are being ended.
    /// Otherwise says who is in the way. A dry run holds nothing.
    fn hold(&self, call: &Call, resource: &Resource) -> Result<Result<Vec<Lease>, AgentName>> {
        let request = LeaseRequest {
            targets: vec![Target::Name(LockName { run: Some(id::random()), ..LockName::plain(&resource.name) })],
            exclusive: true,
            automatic: false,
            reason: "ending its processes".into(),
            ttl: HOLD,
            worktree: String::new(),
            process: Process::current(),
        };
        Scope::Host.as_caller(call, |tx, me| {
            let held = tx.end_dead_and_select(|tx| leases::on_lock(tx, &resource.name))?;
            // A holder may restart its own resource by naming it.
            let is_named = matches!(self.scope, KillScope::Instance(_));
            let safety = if !held.is_empty() && held.iter().all(is_orphans) { Safety::Force } else { self.safety };
            let outcome = match (safety, held.first()) {
                (Safety::IdleOnly, Some(lease)) if !is_named => return Ok(Err(lease.agent.clone())),
                (Safety::IdleOnly, _) if self.dry_run => tx.preview(me, &request)?,
                (Safety::IdleOnly, _) => tx.acquire(me, &request, None)?,
                (Safety::Force, _) if self.dry_run => return Ok(Ok(Vec::new())),
                (Safety::Force, _) => lock::seize(tx, me, &request)?,
            };
            Ok(match outcome {
                Outcome::Granted { leases, .. } => Ok(leases),
                Outcome::Blocked(blocked) => {
                    let holders = blocked.conflicts.into_iter().map(|conflict| conflict.lease.agent);
                    let mut in_the_way = holders.chain(blocked.ahead.into_iter().map(|waiter| waiter.agent));
                    Err(in_the_way.next().expect("a request is blocked by a holder or a waiter"))
                }
            })
        })
    }

    fn clean(&self, project: &Project, resources: &Resources, resource: &Resource) -> Result<Cleaned> {
        let mut found: Vec<Found> = Vec::new();
        for _ in 0..ROUNDS {
            let spared = if self.safety == Safety::Force { Vec::new() } else { in_use(project, resources)? };
            let mut new = ProcessList::take(project)?.idle_of(resource, &spared);
            new.retain(|new| found.iter().all(|known| known.process != new.process));
            if new.is_empty() {
                break;
            }
            if !self.dry_run {
                process::end_all(&new.iter().map(|found| &found.process).collect::<Vec<_>>());
            }
            found.extend(new);
        }
        let (ended, survived): (Vec<_>, Vec<_>) =
            found.iter().partition(|found| self.dry_run || found.process.is_dead());
        let profile = resource.profile.as_deref().and_then(Profile::at);
        let stale = profile.as_ref().and_then(Profile::stale_lock);
        if stale.is_some()
            && !self.dry_run
            && let Some(profile) = profile
        {
            profile.remove_lock()?;
        }
        Ok(Cleaned {
            name: resource.name.clone(),
            ended: ended.into_iter().map(Found::view).collect(),
            survived: survived.into_iter().map(Found::view).collect(),
            removed: stale.as_deref().map(lock::shown),
        })
    }
}

impl Operation for Kill {
    type Reply = Killed;
    const NEEDS_REPOSITORY: bool = false;
    const IS_SLOW: bool = true;

    /// Unlike other operations it sleeps, for the few seconds between TERM and KILL: one that was
    /// cancelled half way would leave the resource neither running nor clean.
    fn run(&mut self, call: &mut Call) -> Result<Killed> {
        let resources = Resources::for_call(call)?;
        let chosen = self.chosen(&resources)?;
        let mut reply = Killed { dry_run: self.dry_run, resources: Vec::new(), skipped: Vec::new(), is_refusal: false };
        if chosen.is_empty() {
            return Ok(reply);
        }
        let processes = ProcessList::take(&call.project)?;
        for resource in chosen {
            if processes.of(resource).is_empty() && stale_lock(resource).is_none() {
                continue;
            }
            match self.hold(call, resource)? {
                Ok(leases) => {
                    let cleaned = self.clean(&call.project, &resources, resource);
                    Scope::Host.with_leases(&call.project, |tx| tx.end(&leases, &EndReason::Released))?;
                    let cleaned = cleaned?;
                    if cleaned.is_news() {
                        reply.resources.push(cleaned);
                    }
                }
                Err(_) if matches!(self.scope, KillScope::Orphans) => {}
                Err(owner) => reply.skipped.push(Skipped { name: resource.name.clone(), owner }),
            }
        }
        if !self.dry_run {
            ProcessList::take(&call.project)?.forget_finished(&call.project, None)?;
        }
        reply.is_refusal = matches!(self.scope, KillScope::Instance(_)) && !reply.skipped.is_empty()
            || reply.resources.iter().any(|cleaned| !cleaned.survived.is_empty());
        Ok(reply)
    }
}

impl Cleaned {
    fn is_news(&self) -> bool {
        !self.ended.is_empty() || !self.survived.is_empty() || self.removed.is_some()
    }
}

impl Killed {
    pub fn is_empty(&self) -> bool {
        self.resources.is_empty() && self.skipped.is_empty()
    }
}

impl Reply for Killed {
    fn is_refusal(&self) -> bool {
        self.is_refusal
    }

    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (end, remove) = if self.dry_run { ("would end", "would remove") } else { ("ended", "removed") };
        for Cleaned { name, ended, survived, removed } in &self.resources {
            if !ended.is_empty() {
                writeln!(f, "{name}: {end} {}.", text::list(ended))?;
            }
            if !survived.is_empty() {
                writeln!(f, "{name}: could not end {}. Check which user runs them.", text::list(survived))?;
            }
            if let Some(file) = removed {
                writeln!(f, "{name}: {remove} the stale {}.", text::one_line(file))?;
            }
        }
        for Skipped { name, owner } in &self.skipped {
            let tool = Reader::of(f).tool("safety=force");
            writeln!(f, "{name}: left alone, because {owner} is using it. --force{tool} takes it away.")?;
        }
        if self.is_empty() { writeln!(f, "There is no process to end.") } else { Ok(()) }
    }
}
