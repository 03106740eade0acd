//! A project's agents in the host's store.
//!
//! There an agent goes by an alias such as `alice@shop~1f0c9a2e`. No chosen name has a `~`, and no
//! two repositories have the same label after the `@`. The project's store lists the aliases in use, so
//! that only their agents pay for carrying heartbeats there and notices back.

use std::{collections::BTreeMap, fs, io, os::unix::ffi::OsStrExt, path::PathBuf};

use super::names::Scope;
use crate::{
    base::{
        AgentName, Error, IoContext, Result, Time,
        file::{IfExists, write_atomically},
        id,
    },
    context::{Call, Project},
    coord::{Agent, EndReason, Lease, LeaseTx, LeaseView, Outlook, Topic, agents, leases, notices, waiters},
    git::Repo,
    ops::{leasing, leasing::Acquired},
    store::{Reads, Store, Tx, args},
};

impl Scope {
    pub fn store(self, project: &Project) -> Result<Store> {
        match self {
            Scope::Project => project.store(),
            Scope::Host => project.host_store(),
        }
    }

    /// For work that needs no caller.
    pub fn with_leases<T>(self, project: &Project, work: impl FnMut(&LeaseTx) -> Result<T>) -> Result<T> {
        LeaseTx::open(&self.store(project)?, project.rules(), Outlook::default(), work)
    }

    /// The same, for work that seldom writes.
    pub fn look<T>(self, project: &Project, work: impl FnMut(&LeaseTx) -> Result<T>) -> Result<T> {
        LeaseTx::open(&self.store(project)?, project.rules(), Outlook::LOOKING, work)
    }

    /// `work` gets the caller as this scope's store knows it.
    pub fn as_caller<T>(self, call: &Call, mut work: impl FnMut(&LeaseTx, &Agent) -> Result<T>) -> Result<T> {
        let (Scope::Host, Ok(repo)) = (self, call.project.repo()) else {
            return call.with_leases(|tx| work(tx, &call.agent));
        };
        let label = RepoLabel::create(repo)?;
        let outcome = self.with_leases(&call.project, |tx| work(tx, &label.enter(tx, call)?))?;
        call.project.store()?.write(|tx| label.list(tx, &call.agent.name))?;
        Ok(outcome)
    }

    /// As [`Scope::as_caller`], for work that takes locks. Only a project's can be on files.
    pub fn acquire<T>(
        self,
        call: &Call,
        reads: Reads,
        mut work: impl FnMut(&LeaseTx, &Agent) -> Result<(T, Acquired)>,
    ) -> Result<T> {
        match self {
            Scope::Project => leasing::acquire(call, Outlook::reading(reads), |tx| work(tx, &call.agent)),
            Scope::Host => self.as_caller(call, work).map(|(reply, _)| reply),
        }
    }

    /// As [`Scope::as_caller`], for work that ends these locks.
    pub fn release<T>(
        self,
        call: &Call,
        ending: &[Lease],
        mut work: impl FnMut(&LeaseTx, &Agent) -> Result<T>,
    ) -> Result<T> {
        match self {
            Scope::Project => leasing::release(call, ending, &[], |tx| work(tx, &call.agent)),
            Scope::Host => self.as_caller(call, work),
        }
    }

    /// The scopes that can have locks. Looking does not create the host's store.
    pub fn in_use(project: &Project) -> Vec<Scope> {
        let has_host = project.settings.resources.is_some() || project.host_dir().is_ok_and(|folder| folder.exists());
        let mut scopes = Vec::new();
        if project.repo().is_ok() {
            scopes.push(Scope::Project);
        }
        if has_host {
            scopes.push(Scope::Host);
        }
        scopes
    }
}

/// What tells one repository's agents from another's.
struct RepoLabel(String);

struct HostAgent {
    alias: AgentName,
    agent: AgentName,
    visits: i64,
    has_ended: bool,
}

impl RepoLabel {
    fn file(repo: &Repo) -> PathBuf {
        repo.state_dir().join("site")
    }

    /// Nothing until an agent of this repository first comes to the host's store.
    fn find(repo: &Repo) -> Result<Option<RepoLabel>> {
        let random = match fs::read(Self::file(repo)) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read.context("read", &Self::file(repo))?,
        };
        // Two containers can have their repositories at one path, and a copy has the same file.
        let hash = blake3::hash(&[&random, repo.common_dir.as_os_str().as_bytes()].concat()).to_hex();
        let folder = repo.common_dir.ancestors().filter_map(|path| path.file_name()).find(|name| *name != ".git");
        let folder = folder.unwrap_or_default().to_string_lossy();
        let label: String = folder.chars().filter(|c| c.is_alphanumeric() || "-_.".contains(*c)).take(24).collect();
        Ok(Some(RepoLabel(format!("{label}~{}", &hash[..8]))))
    }

    fn create(repo: &Repo) -> Result<RepoLabel> {
        if let Some(label) = Self::find(repo)? {
            return Ok(label);
        }
        write_atomically(&Self::file(repo), id::random().as_bytes(), IfExists::Keep)?;
        Self::find(repo)?.ok_or_else(|| Error::io("read", &Self::file(repo), &io::ErrorKind::NotFound.into()))
    }

    fn alias(&self, agent: &AgentName) -> AgentName {
        agent.with_suffix('@', &self.0)
    }

    fn name(&self, alias: &AgentName) -> Option<AgentName> {
        alias.as_str().strip_suffix(&self.0)?.strip_suffix('@')?.parse().ok()
    }

    /// Brings the caller and its ancestors into the host's store, and marks the caller as active.
    fn enter(&self, tx: &LeaseTx, call: &Call) -> Result<Agent> {
        let mut parent = None;
        for name in call.agent.lineage() {
            let alias = self.alias(name);
            agents::enrol(tx, &alias, parent.as_ref(), false)?;
            parent = Some(alias);
        }
        let alias = self.alias(&call.agent.name);
        agents::set_ttl(tx, &alias, call.agent.ttl)?;
        agents::touch(tx, &alias, None)
    }

    fn list(&self, tx: &Tx, agent: &AgentName) -> Result<()> {
        let sql = "INSERT INTO visitors (alias, agent, site, visits) VALUES (?1, ?2, ?3, 1)
                   ON CONFLICT (alias) DO UPDATE SET visits = visitors.visits + 1";
        tx.execute(sql, args![self.alias(agent), agent, self.0])
    }

    /// The caller, its ancestors, and any that have ended.
    fn host_agents(&self, call: &Call, tx: &Tx) -> Result<Vec<HostAgent>> {
        let sql = "SELECT alias, agent, visits, ended_at, seen_at + ttl FROM visitors JOIN agents ON name = agent WHERE site = ?1";
        let mut host_agents = tx.all(sql, args![self.0], |row| {
            let alias = row.take()?;
            let agent = row.take()?;
            let visits = row.take()?;
            // An agent that lapsed here lapses in the host's store by itself. It stays listed, so
            // that it gets the notice.
            let (ended_at, lapses_at): (Option<Time>, Option<Time>) = (row.take()?, row.take()?);
            let has_ended = ended_at.is_some_and(|ended| lapses_at.is_none_or(|lapse| ended < lapse));
            Ok(HostAgent { alias, agent, visits, has_ended })
        })?;
        host_agents.retain(|listed| listed.has_ended || call.agent.acts_for(&listed.agent));
        Ok(host_agents)
    }
}

fn label_of(call: &Call) -> Result<Option<RepoLabel>> {
    call.project.repo().map_or(Ok(None), RepoLabel::find)
}

/// What `read` finds in the host's store for this repository's agents, by their names here.
pub fn by_agent_here<T>(
    call: &Call,
    read: impl FnMut(&LeaseTx) -> Result<BTreeMap<AgentName, T>>,
) -> Result<BTreeMap<AgentName, T>> {
    let Some(label) = label_of(call)? else { return Ok(BTreeMap::new()) };
    Ok(Scope::Host
        .look(&call.project, read)?
        .into_iter()
        .filter_map(|(alias, found)| Some((label.name(&alias)?, found)))
        .collect())
}

/// Another repository's agents keep their aliases.
pub fn names_here(call: &Call, aliases: &[AgentName]) -> Result<Vec<AgentName>> {
    let label = label_of(call)?;
    Ok(aliases
        .iter()
        .map(|alias| label.as_ref().and_then(|label| label.name(alias)).unwrap_or(alias.clone()))
        .collect())
}

/// Whether [`sync_host_locks`] has anything to do.
pub fn has_host_business(call: &Call, tx: &Tx) -> Result<bool> {
    label_of(call)?.map_or(Ok(false), |label| Ok(!label.host_agents(call, tx)?.is_empty()))
}

/// Runs after every operation, before the caller's mail is delivered. It takes the caller's
/// heartbeat to the host's store, brings its notices back, and ends the locks of agents that ended.
pub fn sync_host_locks(call: &Call) -> Result<()> {
    let Some(label) = label_of(call)? else { return Ok(()) };
    let host_agents = call.project.store()?.read_at_once(|tx| label.host_agents(call, tx))?;
    if host_agents.is_empty() {
        return Ok(());
    }
    let me = label.alias(&call.agent.name);
    let (notices, is_busy) = Scope::Host.with_leases(&call.project, |tx| {
        label.enter(tx, call)?;
        for listed in &host_agents {
            if listed.has_ended {
                tx.end_agent(&listed.alias, &EndReason::Stopped)?;
            } else if listed.agent == call.agent.name && listed.alias != me {
                // The agent chose a name after it had locked something under a generated one.
                agents::merge_into(tx, &listed.alias, &me)?;
            }
        }
        let notices = notices::take_for(tx, &me, &call.agent.name)?;
        // An agent that hears of a lock from the queue thereby claims it.
        if notices.iter().any(|notice| notice.topic == Topic::Granted) {
            tx.claim_handed_over(&me)?;
        }
        let is_waiting = waiters::all(tx)?.iter().any(|waiter| waiter.agent == me);
        Ok((notices, is_waiting || !leases::of_agent(tx, &me)?.is_empty()))
    })?;
    let is_over =
        |listed: &&HostAgent| listed.has_ended || listed.agent == call.agent.name && (listed.alias != me || !is_busy);
    if notices.is_empty() && !host_agents.iter().any(|listed| is_over(&listed)) {
        return Ok(());
    }
    call.project.store()?.write(|tx| {
        for notice in &notices {
            notice.send(tx)?;
        }
        // An alias that was used again since it was read has a higher count, and stays listed.
        for listed in host_agents.iter().filter(is_over) {
            tx.execute("DELETE FROM visitors WHERE alias = ?1 AND visits = ?2", args![listed.alias, listed.visits])?;
        }
        if is_busy { label.list(tx, &call.agent.name) } else { Ok(()) }
    })
}

/// What the caller holds in the host's store.
pub fn host_locks(call: &Call) -> Result<Vec<LeaseView>> {
    let Some(label) = label_of(call)? else { return Ok(Vec::new()) };
    if call.project.store()?.read_at_once(|tx| label.host_agents(call, tx))?.is_empty() {
        return Ok(Vec::new());
    }
    Scope::Host.with_leases(&call.project, |tx| Ok(tx.views(&leases::of_agent(tx, &label.alias(&call.agent.name))?)))
}

/// The caller is leaving: ends what it and its sub-agents hold in the host's store.
pub fn leave_host(call: &Call) -> Result<Vec<LeaseView>> {
    let Some(label) = label_of(call)? else { return Ok(Vec::new()) };
    let host_agents = call.project.store()?.read_at_once(|tx| label.host_agents(call, tx))?;
    if host_agents.is_empty() {
        return Ok(Vec::new());
    }
    Scope::Host.with_leases(&call.project, |tx| {
        let mut released = Vec::new();
        for listed in &host_agents {
            if listed.agent == call.agent.name {
                released.extend(tx.views(&tx.end_agent(&listed.alias, &EndReason::Released)?));
            } else if listed.has_ended {
                tx.end_agent(&listed.alias, &EndReason::Stopped)?;
            }
        }
        Ok(released)
    })
}
