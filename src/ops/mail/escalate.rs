//! `escalate`: the requester takes the file once the thread's deadline has passed.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{negotiate, negotiate::Negotiation};
use crate::{
    base::{Code, Error, Result, Wording, limits, time},
    context::{Call, Operation},
    coord::{Activity, EndReason, Outlook, ThreadId, Topic, activity, asks, asks::Ask, heads_up, notices},
    credit::reservations,
    ops::{leasing, leasing::Acquired},
    store::Tx,
};

#[derive(Deserialize, JsonSchema)]
pub struct Escalate {
    /// Of your request
    #[serde(rename = "thread_id")]
    pub thread: ThreadId,
    /// Why; others see it
    pub reason: String,
}

impl Escalate {
    /// The thread's first ask, and those that are still open.
    fn due_asks(&self, call: &Call, tx: &Tx) -> Result<(Ask, Vec<Ask>)> {
        let thread = self.thread;
        let mut asks = asks::of_thread(tx, self.thread)?;
        let first = asks[0].clone();
        if first.requester != call.agent.name {
            return Err(Error::new(
                Code::NotYours,
                format!("only {}, who opened {thread}, can escalate it", first.requester),
                Wording::with_tool("Open your own with `tagout negotiate`", "negotiate_release"),
            ));
        }
        asks.retain(|ask| ask.outcome.is_none());
        match asks.iter().map(|ask| ask.escalates_at).max() {
            None => Err(Error::new(
                Code::Changed,
                format!("{thread} is settled: the lease that it asked for has ended"),
                "Reserve the file. If someone else holds it now, negotiate with them.",
            )),
            Some(at) if at > tx.now => Err(Error::new(
                Code::TooEarly,
                format!("escalation of {thread} opens in {}, at {at}", time::span(at.since(tx.now))),
                "Carry on with other work until then. You are told if it comes free sooner.",
            )),
            Some(_) => Ok((first, asks)),
        }
    }
}

impl Operation for Escalate {
    type Reply = Negotiation;

    fn run(&mut self, call: &mut Call) -> Result<Negotiation> {
        limits::check_text("reason", &self.reason, limits::REASON)?;
        // Record the holder's edits first, so that they remain its own.
        let held = call.with_leases(|tx| asks::leases_of(tx, &self.due_asks(call, tx)?.1))?;
        reservations::catch_up(&call.project, &held)?;
        let me = &call.agent;
        leasing::acquire(call, Outlook::default(), |tx| {
            let (first, open) = self.due_asks(call, tx)?;
            let request = negotiate::request_for(call, &first.pattern, &first.reason, call.project.worktree()?);
            let ending = EndReason::Taken {
                by: me.name.clone(),
                reason: if self.reason.is_empty() { first.reason.clone() } else { self.reason.clone() },
            };
            let leases = asks::leases_of(tx, &open)?;
            for lease in &leases {
                tx.narrow(lease, &first.pattern, &ending)?;
            }
            activity::log(
                tx,
                &me.name,
                Activity::Escalated,
                &format!("escalated {} and took {}", self.thread, first.pattern),
            )?;
            notices::withdraw(tx, &me.name, Topic::Negotiation(self.thread))?;
            let outcome = tx.acquire_first(me, &request, &negotiate::unattended(true))?;
            let acquired = Acquired::handed_over(&outcome);
            let reply = Negotiation::of(tx, Some(self.thread), outcome)?;
            heads_up::pass_on_for(tx, &tx.rules, &me.name, &reply.leases)?;
            Ok((reply, acquired))
        })
    }
}
