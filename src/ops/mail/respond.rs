//! `respond`: the holder releases what was asked for, or defers.

use std::{fmt, time::Duration};

use schemars::JsonSchema;
use serde::Serialize;

use super::{negotiate, negotiate::LONGEST_ETA};
use crate::{
    base::{AgentName, Code, Error, Result, Time, limits, text, time},
    context::{Call, Operation, Reply},
    coord::{
        Activity, EndReason, Lease, LeaseRequest, LeaseTx, LeaseView, ThreadId, Topic, activity, agents, asks,
        asks::Ask, leases, messages, notices,
    },
    ops::leasing,
    pattern::Pattern,
    store::Tx,
};

#[derive(Clone, Copy)]
pub enum Response {
    Release,
    Defer(Option<Duration>),
}

pub struct Respond {
    pub thread: ThreadId,
    pub response: Response,
    pub reason: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Responded {
    pub thread_id: ThreadId,
    /// `released` or `deferred`.
    pub status: &'static str,
    pub requester: AgentName,
    pub pattern: String,
    pub eta_at: Option<Time>,
    pub escalation_opens_at: Option<Time>,
    /// What is left of the leases that were asked for.
    pub kept: Vec<LeaseView>,
}

impl Respond {
    /// The caller's asks in the thread, settled ones too.
    fn own_asks(&self, call: &Call, tx: &Tx) -> Result<Vec<Ask>> {
        let (own, others): (Vec<Ask>, Vec<Ask>) =
            asks::of_thread(tx, self.thread)?.into_iter().partition(|ask| ask.holder == call.agent.name);
        if own.is_empty() {
            let message = format!(
                "{} asks {}, and only the holder can respond",
                self.thread,
                text::list(others.iter().map(|ask| &ask.holder))
            );
            return Err(Error::new(
                Code::NotYours,
                message,
                "To add a word to the thread, send a message with its id.",
            ));
        }
        Ok(own)
    }

    fn release(&self, call: &Call, tx: &LeaseTx, open: &[Ask]) -> Result<()> {
        let Some(ask) = open.first() else { return Ok(()) };
        // One that only asked gets its place now, so that nobody can slip in before it looks.
        let requester = agents::get(tx, &ask.requester)?;
        if requester.is_live(tx.now) {
            let request = LeaseRequest {
                process: requester.process.clone(),
                ..negotiate::request_for(call, &ask.pattern, &ask.reason, ask.worktree.clone())
            };
            match tx.acquire(&requester, &request, Some(&negotiate::unattended(false))) {
                Err(error) if error.code != Code::Deadlock => return Err(error),
                _ => {}
            }
        }
        // Not only what was asked for: a lease that it took on the file since would be in the way too.
        let overlaps = |lease: &&Lease| {
            let gone: Vec<&Pattern> = lease.exceptions.iter().collect();
            lease.target.pattern().and_then(|held| held.overlap(&ask.pattern, &gone, tx.rules.case)).is_some()
        };
        let held = leases::of_agent(tx, &ask.holder)?;
        for lease in held.iter().filter(overlaps) {
            tx.narrow(lease, &ask.pattern, &EndReason::Released)?;
        }
        if !self.reason.trim().is_empty() {
            messages::send(tx, &ask.holder, &ask.requester, Some(self.thread), &self.reason)?;
        }
        Ok(())
    }

    fn defer(&self, tx: &LeaseTx, open: &mut [Ask], eta: Duration) -> Result<()> {
        for ask in open.iter_mut() {
            // Only the first deferral moves the deadline, or a holder could put it off for ever.
            if ask.eta_at.is_none() {
                ask.escalates_at = ask.escalates_at.max(tx.now + eta);
            }
            (ask.eta_at, ask.answer) =
                (Some(tx.now + eta), Some(self.reason.clone()).filter(|reason| !reason.is_empty()));
            asks::save(tx, ask)?;
        }
        let Some(Ask { holder, requester, pattern, thread, answer, escalates_at, .. }) = open.first() else {
            return Ok(());
        };
        let words = answer.as_deref().map(|answer| format!(", saying {}", text::quote(answer))).unwrap_or_default();
        let text = format!(
            "{holder} needs {pattern} for {} more ({thread}){words}. You are told when it comes free. Escalation opens at {}.",
            time::span(eta),
            escalates_at.to_the_second()
        );
        notices::notify(tx, requester, Topic::Negotiation(*thread), &text)?;
        notices::withdraw(tx, holder, Topic::Negotiation(*thread))?;
        activity::log(
            tx,
            holder,
            Activity::Deferred,
            &format!("deferred {requester}'s request for {pattern} by {}", time::span(eta)),
        )
    }
}

fn check_eta(eta: Option<Duration>) -> Result<Duration> {
    match eta.unwrap_or(Duration::from_secs(10 * 60)) {
        eta if eta.is_zero() => {
            Err(Error::invalid("an ETA of zero defers nothing", "Give an ETA of up to 60 minutes, or release."))
        }
        eta if eta > LONGEST_ETA => Err(Error::new(
            Code::LimitExceeded,
            format!("an ETA of {} is over the limit of 60 minutes", time::span(eta)),
            "Give a shorter one, or release now and reserve again later.",
        )),
        eta => Ok(eta),
    }
}

impl Operation for Respond {
    type Reply = Responded;

    fn run(&mut self, call: &mut Call) -> Result<Responded> {
        limits::check_text("reason", &self.reason, limits::REASON)?;
        let eta = if let Response::Defer(eta) = self.response { Some(check_eta(eta)?) } else { None };
        let held = call.project.store()?.read(|tx| {
            self.own_asks(call, tx)?;
            leases::of_agent(tx, &call.agent.name)
        })?;
        leasing::release(call, &[], &held, |tx| {
            let own = self.own_asks(call, tx)?;
            let mut open: Vec<Ask> = own.iter().filter(|ask| ask.outcome.is_none()).cloned().collect();
            // Saying release twice is no mistake: the first reply may have been lost.
            let is_repeat = eta.is_none() && own.iter().any(|ask| ask.outcome.as_deref() == Some("released"));
            match eta {
                _ if open.is_empty() && !is_repeat => {
                    let message =
                        format!("{} is settled ({})", self.thread, own[0].outcome.as_deref().unwrap_or_default());
                    return Err(Error::new(
                        Code::Changed,
                        message,
                        "Check what you still hold with my_reservations or `tagout status`.",
                    ));
                }
                Some(eta) => self.defer(tx, &mut open, eta)?,
                None => self.release(call, tx, &open)?,
            }
            let kept = asks::leases_of(tx, &open)?;
            Ok(Responded {
                thread_id: self.thread,
                status: if eta.is_some() { "deferred" } else { "released" },
                requester: own[0].requester.clone(),
                pattern: own[0].pattern.to_string(),
                eta_at: eta.map(|eta| tx.now + eta),
                escalation_opens_at: eta.and(open.iter().map(|ask| ask.escalates_at).max()),
                kept: tx.views(&kept),
            })
        })
    }
}

impl Reply for Responded {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { requester, pattern, .. } = self;
        match self.escalation_opens_at {
            Some(at) => writeln!(
                f,
                "Deferred. Release {pattern} when you are done: {requester} may take it at {}.",
                at.to_the_second()
            )?,
            None => writeln!(f, "Released {pattern} for {requester}. Do not edit it any more.")?,
        }
        for lease in &self.kept {
            writeln!(f, "You still hold {lease}")?;
        }
        Ok(())
    }
}
