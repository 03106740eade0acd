//! `status`: who is here, what they hold and wait for, and what they have not committed.

mod attention;
mod branches;
mod glance;
mod outcome;
mod render;
mod work;

use std::collections::{BTreeMap, BTreeSet, HashSet};

pub use glance::Glance;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::{
    attention::{Attention, Doubts},
    branches::BranchView,
    outcome::{Outcome, Remembered},
    work::Work,
};
use crate::{
    base::{
        AgentName, RepoPath, Result, Time,
        page::{Cut, Page},
        time,
    },
    context::{Call, Operation},
    coord::{Agent, LeaseTx, LeaseView, Message, Outlook, ThreadId, Topic, agents, asks, leases, messages, waiters},
    credit::{self, turns, uncommitted, uncommitted::Share},
    git::Repo,
    identity::session,
    ledger,
    ops::{
        board::aftermath,
        locks::host,
        worktrees::{Place, places},
    },
    pattern::Pattern,
    store::Tx,
};

const HUMAN_MAIL: usize = 20;

#[derive(Deserialize, JsonSchema)]
pub struct Status {
    #[serde(flatten)]
    pub page: Page,
}

#[derive(Serialize, JsonSchema)]
pub struct Overview {
    pub you: AgentName,
    pub now: Time,
    /// What needs the person, the most pressing first.
    pub attention: Vec<Attention>,
    /// The items past the first five of their kind.
    pub attention_omitted: usize,
    /// The live ones, and those that ended and still hold a lease or have an `outcome`.
    pub agents: Vec<AgentView>,
    /// The main checkout first.
    pub worktrees: Vec<WorktreeView>,
    /// Those that agents commit to from a checkout, until they are merged and pulled.
    pub branches: Vec<BranchView>,
    /// How many hunks wait for the person.
    pub to_review: usize,
    pub threads: Vec<ThreadView>,
    /// The human's unread mail, oldest first. Showing it here does not mark it as read.
    pub human_mail: Vec<Message>,
    /// How much there is in all.
    pub human_unread: usize,
    #[serde(skip)]
    is_set_up: bool,
    #[serde(flatten)]
    pub cut: Cut,
}

#[derive(Serialize, JsonSchema)]
pub struct AgentView {
    pub name: AgentName,
    pub parent: Option<AgentName>,
    pub client: Option<String>,
    pub task: Option<String>,
    /// Where it last worked, if that is in this clone.
    #[serde(flatten)]
    pub place: Place,
    pub live: bool,
    pub state: AgentState,
    /// How it has left things, if it is idle or has ended.
    pub outcome: Option<Outcome>,
    pub to_review: usize,
    /// The task that it has claimed, or else its latest prompt, or its own task.
    pub title: Option<String>,
    /// The latest ten that it has changed.
    pub files: Vec<RepoPath>,
    pub file_count: usize,
    /// Its client's command that takes its session up again.
    pub resume: Option<String>,
    pub last_active_at: Time,
    pub idle_seconds: u64,
    pub holds: Vec<LeaseView>,
    pub waits_for: Vec<WaitView>,
    pub unread_mail: usize,
    /// In all worktrees. The human's are all that no agent is credited with.
    pub uncommitted: Uncommitted,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AgentState {
    Working,
    Waiting,
    Idle,
}

#[derive(Serialize, JsonSchema)]
pub struct WorktreeView {
    #[serde(flatten)]
    pub place: Place,
    /// The live agents there.
    pub agents: Vec<AgentName>,
    pub uncommitted: Uncommitted,
    /// Those that the main checkout lacks.
    pub unmerged_commits: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct WaitView {
    pub targets: Vec<String>,
    pub reason: String,
    /// The holders in its way.
    pub on: Vec<AgentName>,
    #[serde(skip)]
    since: Option<Time>,
    /// The name of its first target, if that is a lock.
    #[serde(skip)]
    lock: Option<String>,
}

#[derive(Clone, Copy, Default, Serialize, JsonSchema)]
pub struct Uncommitted {
    pub files: usize,
    pub added: usize,
    pub removed: usize,
    /// Added and removed lines that may be this agent's. Its other counts leave them out, and the human's have them.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub uncertain: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

#[derive(Serialize, JsonSchema)]
pub struct ThreadView {
    pub thread_id: ThreadId,
    pub requester: AgentName,
    pub holder: AgentName,
    pub pattern: String,
    pub reason: String,
    pub urgent: bool,
    /// The holder has seen the request.
    pub delivered: bool,
    pub eta_at: Option<Time>,
    pub escalation_opens_at: Time,
}

impl Operation for Status {
    type Reply = Overview;
    const ONLY_READS: bool = true;

    fn run(&mut self, call: &mut Call) -> Result<Overview> {
        let mut work: BTreeMap<AgentName, Uncommitted> = BTreeMap::new();
        let worktrees = places::all(&call.project)?;
        aftermath::settle(call)?;
        turns::end_lost_tasks(&call.project)?;
        let (now, mut to_review) = (call.project.environment.clock.now(), BTreeMap::<AgentName, usize>::new());
        let has_edits = uncommitted::is_any_recorded(call.project.repo()?)?;
        let (mut views, mut doubts, mut branches, mut conflicted) = (Vec::new(), Doubts::new(), Vec::new(), Vec::new());
        for (index, worktree) in worktrees.iter().enumerate() {
            let look = |known| Ok((known, uncommitted::shares(&worktree.project, &[Pattern::everything()])?));
            let (known, mut shares) = match credit::branches::now(worktree.repo()).and_then(look) {
                Err(error) if worktree.repo().root != call.project.repo()?.root => {
                    tracing::warn!("{} cannot be read: {}", worktree.place, error.message);
                    continue;
                }
                shares => shares?,
            };
            if has_edits {
                let dirty = shares.iter().map(|share| share.path.clone()).collect();
                for (agent, count) in credit::review::counts(worktree.repo(), dirty, now)? {
                    *to_review.entry(agent).or_default() += count;
                }
            }
            branches.extend(branches::take_from(&mut shares, &known));
            let mut paths = BTreeSet::from_iter(shares.iter().filter(|it| it.has_markers).map(|it| it.path.clone()));
            if worktree.repo().in_progress()?.is_some() {
                paths.extend(worktree.repo().unmerged_paths()?);
            }
            conflicted.extend(paths.into_iter().map(|path| (index, path)));
            for share in shares.iter().filter(|share| share.is_uncertain && !share.agent().is_human()) {
                doubts.entry((index, share.path.clone())).or_default().insert(share.agent().clone());
            }
            views.push(WorktreeView {
                place: worktree.place.clone(),
                agents: Vec::from_iter(worktree.present.clone()),
                uncommitted: add_up(shares, &mut work),
                unmerged_commits: unmerged_commits(worktree.repo(), worktrees[0].repo())?,
            });
        }
        let (human, remembered) = (AgentName::human(), Remembered::load(call, now)?);
        let with_work = BTreeSet::from_iter(work.keys().cloned());
        // After a week, hundreds of agents that have ended may have hunks that nobody has reviewed.
        let mut most_hunks = Vec::from_iter(&to_review);
        most_hunks.sort_by_key(|(_, hunks)| std::cmp::Reverse(**hunks));
        for name in remembered.names().chain(most_hunks.iter().take(10).map(|(name, _)| *name)) {
            work.entry(name.clone()).or_default();
        }
        let reads = |tx: &Tx| {
            leases::all(tx)?;
            asks::open(tx)?;
            messages::unread_counts(tx)?;
            messages::count_unread(tx, &human)?;
            messages::unread_alarms_last(tx, &human, HUMAN_MAIL).map(drop)
        };
        let mut overview = call.with_leases_likely(Outlook::looking_at(&reads), |tx| {
            let (mut agents, cut) = self.page.of(agents(tx, &work)?)?;
            tx.prefetch(&|tx| agents.iter().try_for_each(|agent| session::resume_command(tx, &agent.name).map(drop)))?;
            for agent in &mut agents {
                agent.place = worktrees
                    .iter()
                    .find(|it| it.agents.contains(&agent.name))
                    .map(|it| it.place.clone())
                    .unwrap_or_default();
                agent.resume = session::resume_command(tx, &agent.name)?;
            }
            let mut human_mail = messages::unread_alarms_last(tx, &human, HUMAN_MAIL)?;
            let human_unread = messages::count_unread(tx, &human)?;
            if call.agent.is_human() {
                // The overview shows this mail, so it need not be attached to the reply as well.
                let is_shown = |message: &Message| message.from.is_some() || Topic::Lines.is_that_of(message);
                let new = human_mail.iter_mut().filter(|message| is_shown(message) && message.delivered_at.is_none());
                for message in new {
                    messages::mark_delivered(tx, message, true)?;
                }
            }
            Ok(Overview {
                you: call.agent.name.clone(),
                now: tx.now,
                agents,
                worktrees: Vec::new(),
                branches: Vec::new(),
                to_review: to_review.values().sum(),
                attention: Vec::new(),
                attention_omitted: 0,
                threads: threads(tx)?,
                human_mail,
                human_unread,
                is_set_up: call.project.repo()?.is_installed(),
                cut,
            })
        })?;
        (overview.worktrees, overview.branches) = (views, branches);
        let mut host_waits = host::by_agent_here(call, |tx| waits(tx, &[]))?;
        for wait in host_waits.values_mut().flatten() {
            wait.on = host::names_here(call, &wait.on)?;
            wait.lock = wait.lock.take().map(|name| format!("host:{name}"));
        }
        for agent in overview.agents.iter_mut().filter(|agent| !agent.name.is_human()) {
            let work = ledger::read(call.project.repo()?, |tx| Work::of(tx, &agent.name))?.unwrap_or_default();
            agent.waits_for.extend(host_waits.remove(&agent.name).unwrap_or_default());
            agent.to_review = to_review.get(&agent.name).copied().unwrap_or(0);
            agent.add(work);
        }
        (overview.attention, overview.attention_omitted) =
            attention::gather(call, &overview, &worktrees, doubts, &conflicted)?;
        for place in 0..overview.agents.len() {
            overview.agents[place].outcome = remembered.outcome_of(&overview.agents[place], &overview);
        }
        let is_of_note = |it: &AgentView| it.outcome.is_some() || !it.holds.is_empty() || !it.waits_for.is_empty();
        overview.agents.retain(|agent| agent.live || is_of_note(agent) || with_work.contains(&agent.name));
        Ok(overview)
    }
}

impl AgentView {
    fn add(&mut self, work: Work) {
        /// With no turn to go by, an agent that holds nothing is at work for this long after a call.
        const RECENT_SECONDS: u64 = 60;
        let holds_files = self.holds.iter().any(|lease| lease.pattern.is_some());
        let is_busy = match work.is_in_turn {
            // A client's agent may keep a lock or a reservation beyond its turn.
            Some(is_in_turn) => is_in_turn || holds_files && self.client.is_none(),
            None => {
                !self.holds.is_empty()
                    || self.parent.is_some() && self.client.is_some()
                    || self.client.is_none() && self.idle_seconds < RECENT_SECONDS
            }
        };
        self.state = match (self.live, self.waits_for.is_empty()) {
            (true, false) => AgentState::Waiting,
            (true, true) if is_busy => AgentState::Working,
            _ => AgentState::Idle,
        };
        let reason = self.holds.iter().map(|lease| lease.reason.clone()).rfind(|reason| !reason.is_empty());
        self.title = work.task_title.or(work.prompt_title).or(self.task.clone()).or(reason).or(work.latest_title);
        (self.files, self.file_count) = (work.files, work.file_count);
    }
}

/// Adds one worktree's lines to each author's sum, and returns the worktree's own.
fn add_up(shares: Vec<Share>, work: &mut BTreeMap<AgentName, Uncommitted>) -> Uncommitted {
    let (mut total, mut files, mut paths) = (Uncommitted::default(), HashSet::new(), HashSet::new());
    for share in shares {
        let sum = work.entry(share.agent().clone()).or_default();
        if share.is_uncertain {
            sum.uncertain += share.count.added + share.count.removed;
        }
        if !share.is_uncertain || share.agent().is_human() {
            sum.added += share.count.added;
            sum.removed += share.count.removed;
            total.added += share.count.added;
            total.removed += share.count.removed;
            total.files += usize::from(paths.insert(share.path.clone()));
            sum.files += usize::from(files.insert((share.agent().clone(), share.path)));
        }
    }
    total
}

fn unmerged_commits(worktree: &Repo, main: &Repo) -> Result<usize> {
    match worktree.head()?.zip(main.head()?) {
        Some((tip, other)) if tip != other => worktree.commits_ahead(&tip, &other),
        _ => Ok(0),
    }
}

fn waits(tx: &LeaseTx, listed: &[Agent]) -> Result<BTreeMap<AgentName, Vec<WaitView>>> {
    let mut waits: BTreeMap<AgentName, Vec<WaitView>> = BTreeMap::new();
    let waiting = waiters::all(tx)?;
    tx.prefetch(&|tx| waiting.iter().try_for_each(|waiter| LeaseTx::expect_to_acquire(tx, &waiter.request.targets)))?;
    for waiter in waiting {
        let agent = match listed.iter().find(|agent| agent.name == waiter.agent) {
            Some(live) => live.clone(),
            None => agents::get(tx, &waiter.agent)?,
        };
        let conflicts = tx.end_stale_and_find_conflicts(&agent, &waiter.request)?;

        let mut on: Vec<AgentName> =
            conflicts.into_iter().filter(|conflict| conflict.binds).map(|conflict| conflict.lease.agent).collect();
        on.sort();
        on.dedup();
        let targets = waiter.request.targets.iter().map(ToString::to_string).collect();
        let lock = waiter.request.targets.first().and_then(|target| Some(target.lock()?.name.clone()));
        let view = WaitView { targets, reason: waiter.request.reason, on, since: waiter.since, lock };
        waits.entry(waiter.agent).or_default().push(view);
    }
    Ok(waits)
}

fn agents(tx: &LeaseTx, work: &BTreeMap<AgentName, Uncommitted>) -> Result<Vec<AgentView>> {
    let mut holds: BTreeMap<AgentName, Vec<LeaseView>> = BTreeMap::new();
    for lease in tx.views(&tx.end_dead_and_list_all()?) {
        holds.entry(lease.agent.clone()).or_default().push(lease);
    }
    let mut listed: Vec<Agent> = agents::live(tx)?;
    let mut waits = waits(tx, &listed)?;
    listed.retain(|agent| !agent.is_human());
    for name in holds.keys().chain(waits.keys()).chain(work.keys()) {
        if listed.iter().all(|agent| agent.name != *name) {
            // The ledger may name an agent that a new store never met.
            if agents::find(tx, name)?.is_none() {
                agents::enrol_absent(tx, name)?;
            }
            listed.push(agents::get(tx, name)?);
        }
    }
    let unread = messages::unread_counts(tx)?;
    let view = |agent: Agent| AgentView {
        live: agent.is_live(tx.now),
        place: Place::default(),
        state: AgentState::Idle,
        outcome: None,
        to_review: 0,
        title: None,
        files: Vec::new(),
        file_count: 0,
        resume: None,
        idle_seconds: time::whole_seconds(tx.now.since(agent.seen_at)),
        holds: holds.remove(&agent.name).unwrap_or_default(),
        waits_for: waits.remove(&agent.name).unwrap_or_default(),
        unread_mail: unread.get(&agent.name).copied().unwrap_or(0),
        uncommitted: work.get(&agent.name).copied().unwrap_or_default(),
        last_active_at: agent.seen_at,
        parent: agent.ancestors.into_iter().next(),
        name: agent.name,
        client: agent.client,
        task: agent.task,
    };
    Ok(listed.into_iter().map(view).collect())
}

fn threads(tx: &LeaseTx) -> Result<Vec<ThreadView>> {
    let view = |ask: asks::Ask| {
        Ok(ThreadView {
            delivered: asks::is_delivered(tx, &ask)?,
            thread_id: ask.thread,
            requester: ask.requester,
            holder: ask.holder,
            pattern: ask.pattern.to_string(),
            reason: ask.reason,
            urgent: ask.urgent,
            eta_at: ask.eta_at,
            escalation_opens_at: ask.escalates_at,
        })
    };
    asks::open(tx)?.into_iter().map(view).collect()
}
