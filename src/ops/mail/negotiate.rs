//! Asking the holders of a file to give it up.

use std::{ffi::OsString, fmt, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    base::{AgentName, Code, Error, Reader, Result, Time, Wording, limits, text, time},
    context::{
        Call, Operation, Reply, Wait,
        argument::{Optional, Patience, Word},
        patterns,
    },
    coord::{
        Activity, Conflict, Lease, LeaseRequest, LeaseTx, LeaseView, Outcome, Outlook, Queueing, Refusal, Target,
        ThreadId, Topic, activity, agents, asks, asks::Ask, heads_up, leases, messages, notices,
    },
    ops::{leasing, leasing::Acquired, locks::Scope},
    pattern::Pattern,
    store::Tx,
};

const ESCALATION_DELAY: Duration = Duration::from_secs(10 * 60);
const URGENT_ESCALATION_DELAY: Duration = Duration::from_secs(5 * 60);
pub(super) const LONGEST_ETA: Duration = Duration::from_secs(60 * 60);

/// A requester goes on with other work and does not poll, so its place outlasts any deferral,
/// and a lease handed to it waits longer to be claimed.
pub(super) fn unattended(first: bool) -> Queueing {
    Queueing { token: None, stay: ESCALATION_DELAY + LONGEST_ETA, grace: Duration::from_secs(5 * 60), first }
}

pub(super) fn request_for(call: &Call, pattern: &Pattern, reason: &str, worktree: String) -> LeaseRequest {
    let targets = vec![Target::Files(pattern.clone())];
    LeaseRequest {
        targets,
        exclusive: true,
        automatic: false,
        reason: reason.to_owned(),
        ttl: call.project.settings.ttl,
        worktree,
        process: call.process.clone(),
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Urgency {
    Normal,
    Urgent,
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct Negotiate {
    /// File, folder or glob
    #[serde(rename = "file", with = "Word")]
    pub pattern: OsString,
    /// Why; others see it
    pub reason: String,
    /// The holder; default any
    #[serde(default, rename = "agent_name", with = "Optional")]
    pub holder: Option<AgentName>,
    /// urgent halves the deadline
    pub urgency: Option<Urgency>,
    /// Take nothing, and no place in the queue until the holder agrees.
    #[serde(skip)]
    pub only_ask: bool,
    /// Wait up to 50
    #[serde(default, rename = "wait_seconds", with = "Patience")]
    pub wait: Duration,
    /// What the first attempt found.
    #[serde(skip)]
    pub begun: Option<Begun>,
}

pub struct Begun {
    pattern: Pattern,
    thread: Option<ThreadId>,
    /// A deferral that was known already does not end this wait.
    eta_at: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NegotiationStatus {
    Pending,
    Released,
    Deferred,
    Timeout,
}

#[derive(Serialize, JsonSchema)]
pub struct Negotiation {
    pub status: NegotiationStatus,
    /// Null if nobody held the file.
    pub thread_id: Option<ThreadId>,
    /// The caller holds the file now.
    pub granted: bool,
    pub reservations: Vec<LeaseView>,
    #[serde(flatten)]
    pub refusal: Refusal,
    /// When the holder expects to be done, and what it said.
    pub eta_at: Option<Time>,
    pub eta_seconds: Option<u64>,
    pub answer: Option<String>,
    pub escalation_opens_at: Option<Time>,
    pub escalation_opens_in_seconds: Option<u64>,
    #[serde(skip)]
    pub(super) leases: Vec<Lease>,
    #[serde(skip)]
    recheck: Duration,
}

impl Negotiation {
    pub(super) fn of(tx: &LeaseTx, thread: Option<ThreadId>, outcome: Outcome) -> Result<Self> {
        let now = tx.now;
        let mut open = thread.map(|thread| asks::of_thread(tx, thread)).transpose()?.unwrap_or_default();
        open.retain(|ask| ask.outcome.is_none());
        let deferral = open.iter().filter(|ask| ask.eta_at.is_some()).max_by_key(|ask| ask.eta_at);
        let eta_at = deferral.and_then(|ask| ask.eta_at);
        let opens_at = open.iter().map(|ask| ask.escalates_at).max();
        let (leases, refusal, recheck) = match outcome {
            Outcome::Granted { leases, .. } => (leases, Refusal::default(), None),
            Outcome::Blocked(blocked) => (Vec::new(), Refusal::of(&blocked, now), Some(blocked.recheck)),
        };
        let status = match opens_at {
            None if recheck.is_none() => NegotiationStatus::Released,
            _ if eta_at.is_some_and(|eta| eta > now) => NegotiationStatus::Deferred,
            Some(opens_at) if opens_at <= now => NegotiationStatus::Timeout,
            _ => NegotiationStatus::Pending,
        };
        let seconds_to = |at: Time| time::whole_seconds(at.since(now));
        Ok(Self {
            status,
            thread_id: thread,
            granted: !leases.is_empty(),
            reservations: tx.views(&leases),
            refusal: Refusal { wake_token: None, ..refusal },
            eta_at,
            eta_seconds: eta_at.map(seconds_to),
            answer: deferral.and_then(|ask| ask.answer.clone()),
            escalation_opens_at: opens_at,
            escalation_opens_in_seconds: opens_at.map(seconds_to),
            leases,
            recheck: recheck.unwrap_or_default(),
        })
    }
}

impl Negotiate {
    /// Asks each holder that has not been asked yet, in the caller's open thread if it has one.
    fn ask(
        &self,
        call: &Call,
        tx: &LeaseTx,
        request: &LeaseRequest,
        pattern: &Pattern,
        conflicts: &[Conflict],
        known: Option<ThreadId>,
    ) -> Result<Option<ThreadId>> {
        let me = &call.agent.name;
        let mut earlier = asks::open(tx)?;
        earlier.retain(|ask| ask.requester == *me && ask.pattern.as_bytes() == pattern.as_bytes());
        let mut thread = earlier.first().map(|ask| ask.thread).or(known);
        let escalates_at =
            tx.now + if self.urgency == Some(Urgency::Urgent) { URGENT_ESCALATION_DELAY } else { ESCALATION_DELAY };
        for lease in conflicts
            .iter()
            .map(|conflict| &conflict.lease)
            .filter(|lease| self.holder.as_ref().is_none_or(|holder| *holder == lease.agent))
        {
            let ask = match earlier.iter().find(|ask| ask.lease == lease.id) {
                Some(ask)
                    if (ask.urgent || self.urgency != Some(Urgency::Urgent))
                        && (request.reason.is_empty() || ask.reason == request.reason) =>
                {
                    continue;
                }
                // More urgency brings the deadline forward, but not past a promised ETA.
                Some(ask) => Ask {
                    urgent: ask.urgent || self.urgency == Some(Urgency::Urgent),
                    reason: if request.reason.is_empty() { ask.reason.clone() } else { request.reason.clone() },
                    escalates_at: if ask.eta_at.is_some() {
                        ask.escalates_at
                    } else {
                        ask.escalates_at.min(escalates_at)
                    },
                    ..ask.clone()
                },
                None => Ask {
                    thread: match thread {
                        Some(open) => open,
                        None => *thread.insert(messages::open_thread(tx)?),
                    },
                    lease: lease.id,
                    requester: me.clone(),
                    holder: lease.agent.clone(),
                    pattern: pattern.clone(),
                    reason: request.reason.clone(),
                    worktree: request.worktree.clone(),
                    urgent: self.urgency == Some(Urgency::Urgent),
                    opened_at: tx.now,
                    escalates_at,
                    eta_at: None,
                    answer: None,
                    outcome: None,
                },
            };
            asks::save(tx, &ask)?;
            notices::notify(
                tx,
                &ask.holder,
                Topic::Negotiation(ask.thread),
                Wording::new(|to| request_text(&ask, to)),
            )?;
            activity::log(tx, me, Activity::Asked, &format!("asked {} for {pattern} in {}", ask.holder, ask.thread))?;
        }
        Ok(thread)
    }

    /// Refuses two mistakes that would look like success: asking for a lock, and asking oneself.
    fn check_is_anothers_file(&self, call: &Call, request: &LeaseRequest, pattern: &Pattern) -> Result<()> {
        let me = &call.agent.name;
        let name = self.pattern.to_string_lossy();
        let is_a_file = pattern
            .plain_path()
            .is_some_and(|path| call.project.repo().is_ok_and(|repo| repo.absolute(&path).exists()));
        let is_free = matches!(call.with_leases(|tx| tx.preview(&call.agent, request))?, Outcome::Granted { .. });
        for scope in Scope::in_use(&call.project).into_iter().filter(|_| is_free && !is_a_file) {
            if let Some(lock) = scope.store(&call.project)?.read(|tx| leases::on_lock(tx, &name))?.pop() {
                let (word, holder) = (text::shell_word(&name), lock.agent);
                let hint = Wording::new(|to| {
                    let (lock, send) = (to.tool("lock_resource"), to.tool("send_message"));
                    format!(
                        "Wait for it with `tagout lock {word} --wait 5m`{lock}, or write to its holder with `tagout send`{send}."
                    )
                });
                return Err(Error::invalid(
                    format!("{} is a lock that {holder} holds, and only files are negotiated", text::quote(&name)),
                    hint,
                ));
            }
        }
        let is_own = |lease: &Lease| {
            !lease.automatic
                && lease.exclusive
                && lease.target.pattern().is_some_and(|own| own.covers(pattern, call.project.rules().case))
                && lease.exceptions.is_empty()
        };
        // A file that the queue has handed over is claimed by asking again.

        let holds_it = |tx: &Tx| {
            Ok(leases::of_agent(tx, me)?.iter().any(|lease| is_own(lease) && !lease.unclaimed)
                && !asks::was_made(tx, me, pattern)?)
        };
        if self.holder.as_ref() == Some(me) || is_free && call.project.store()?.read(holds_it)? {
            let hint = "`agent` says who you are. To name the holder, pass `agent_name`, or leave both out. To give up your own reservation, use release_files.";
            return Err(Error::invalid(
                format!("this call is made as {me}, so {me} would be asking itself for {pattern}"),
                hint,
            ));
        }
        Ok(())
    }

    fn check_holder(&self, tx: &LeaseTx, pattern: &Pattern, conflicts: &[Conflict]) -> Result<()> {
        let Some(holder) = &self.holder else { return Ok(()) };
        agents::get(tx, holder)?;
        if conflicts.is_empty() || conflicts.iter().any(|conflict| conflict.lease.agent == *holder) {
            return Ok(());
        }
        let hint = format!(
            "It is held by {}. Leave the agent's name out to ask whoever holds it.",
            text::list(conflicts.iter().map(|conflict| &conflict.lease.agent))
        );
        Err(Error::new(Code::NotFound, format!("{holder} does not hold {pattern}"), hint))
    }
}

fn request_text(ask: &Ask, to: Reader) -> String {
    let Ask { requester, pattern, thread, .. } = ask;
    let urgently = if ask.urgent { " urgently" } else { "" };
    let why = if ask.reason.is_empty() { String::new() } else { format!(", saying {}", text::quote(&ask.reason)) };
    format!(
        "{requester}{urgently} asks you to release {pattern}{why}. Answer now: `tagout respond {thread} release` or `tagout respond {thread} defer --eta 10m`{}. You keep all else that you hold. Unanswered, {requester} may take it at {}.",
        to.tool("respond_to_release"),
        ask.escalates_at.to_the_second()
    )
}

impl Operation for Negotiate {
    type Reply = Negotiation;

    fn run(&mut self, call: &mut Call) -> Result<Negotiation> {
        limits::check_text("reason", &self.reason, limits::REASON)?;
        let pattern = match &self.begun {
            Some(begun) => begun.pattern.clone(),
            None => patterns::resolve(call, &self.pattern)?,
        };
        let request = request_for(call, &pattern, &self.reason, call.project.worktree()?);
        let me = &call.agent;
        if self.begun.is_none() {
            self.check_is_anothers_file(call, &request, &pattern)?;
        }
        let mut reply = leasing::acquire(call, Outlook::default(), |tx| {
            let outcome = if self.only_ask {
                tx.preview(me, &request)?
            } else {
                tx.acquire(me, &request, Some(&unattended(false)))?
            };
            let conflicts = if let Outcome::Blocked(blocked) = &outcome { &blocked.conflicts[..] } else { &[] };
            let known = match &self.begun {
                Some(begun) => begun.thread,
                None => {
                    self.check_holder(tx, &pattern, conflicts)?;
                    // Asking again after the answer came reports on that thread.

                    if conflicts.is_empty() { asks::unread_thread(tx, &me.name, &pattern)? } else { None }
                }
            };
            let thread = self.ask(call, tx, &request, &pattern, conflicts, known)?;
            if let Some(thread) = thread {
                notices::withdraw(tx, &me.name, Topic::Negotiation(thread))?;
            }
            let acquired = Acquired::handed_over(&outcome);
            let reply = Negotiation::of(tx, thread, outcome)?;
            if let (Some(thread), Some(0)) = (thread, reply.escalation_opens_in_seconds) {
                asks::mark_reminded(tx, thread)?;
            }
            heads_up::pass_on_for(tx, &tx.rules, &me.name, &reply.leases)?;
            Ok((reply, acquired))
        })?;
        self.begun.get_or_insert(Begun { pattern, thread: None, eta_at: reply.eta_at }).thread = reply.thread_id;
        if reply.status == NegotiationStatus::Pending && !self.wait.is_zero() {
            // The caller sees this reply only if the wait runs out.
            reply.status = NegotiationStatus::Timeout;
        }

        Ok(reply)
    }

    fn wait(&self, call: &Call, reply: &Negotiation) -> Result<Option<Wait>> {
        let is_news = reply.status == NegotiationStatus::Released
            || self.begun.as_ref().is_some_and(|begun| begun.eta_at != reply.eta_at && reply.eta_at.is_some());
        Wait::when(!is_news, call, None, self.wait, reply.recheck)
    }
}

impl Reply for Negotiation {
    /// Asking without waiting is done once the question is out.
    fn is_refusal(&self) -> bool {
        matches!(self.status, NegotiationStatus::Deferred | NegotiationStatus::Timeout)
    }

    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let span = |seconds: Option<u64>| time::span(Duration::from_secs(seconds.unwrap_or(0)));
        let thread = self.thread_id.map(|thread| format!(" ({thread})")).unwrap_or_default();
        match (self.status, self.reservations.first()) {
            (NegotiationStatus::Released, Some(lease)) if self.thread_id.is_none() => {
                return writeln!(f, "It is free: you now hold {lease}");
            }
            (NegotiationStatus::Released, Some(lease)) => {
                return writeln!(f, "Released{thread}: you now hold {lease}\nRead it again before you edit.");
            }
            (NegotiationStatus::Released, None) => {
                return writeln!(f, "Released{thread}: nobody holds it. Reserve it now.");
            }
            (NegotiationStatus::Pending, _) if self.thread_id.is_none() && self.refusal.queue_position.is_none() => {
                writeln!(f, "Pending: nobody holds it, but others wait ahead. Join the queue with negotiate_release.")?
            }
            (NegotiationStatus::Pending, _) => {
                writeln!(f, "Pending{thread}. Carry on with other work: you are told when it comes free.")?
            }
            (NegotiationStatus::Timeout, _) => {
                writeln!(f, "Timeout{thread}: it has not been released yet. You are told when it comes free.")?
            }
            (NegotiationStatus::Deferred, _) => {
                let words = self
                    .answer
                    .as_deref()
                    .map(|answer| format!(", saying {}", text::quote(answer)))
                    .unwrap_or_default();
                writeln!(
                    f,
                    "Deferred{thread}: the holder needs {} more{words}. You are told when it comes free.",
                    span(self.eta_seconds)
                )?;
            }
        }
        write!(f, "{}", self.refusal)?;
        if let Some(position) = &self.refusal.queue_position {
            writeln!(f, "You are number {position} in the queue.")?;
        }
        let (Some(thread), Some(seconds)) = (self.thread_id, self.escalation_opens_in_seconds) else { return Ok(()) };
        let when = if seconds == 0 { "Now".to_owned() } else { format!("In {}", span(Some(seconds))) };
        let tool = Reader::of(f).tool("force_release_negotiation");
        writeln!(f, "{when} you may take it over: `tagout escalate {thread}`{tool}.")
    }
}
