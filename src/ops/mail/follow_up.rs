//! What an agent that never polls would miss: its holder died or went idle, or its deadline came.
//! None of these sends a signal, so each of the agent's own calls looks for them.

use super::negotiate;
use crate::{
    base::{Result, Wording},
    context::Call,
    coord::{LeaseTx, Topic, asks, news, notices, waiters},
    store::Tx,
};

pub(super) fn catch_up(call: &Call, tx: &LeaseTx) -> Result<()> {
    let me = &call.agent;
    if !news::is_waiting(tx, &me.name)? {
        return Ok(());
    }
    let queued = waiters::all(tx)?.into_iter().filter(|waiter| waiter.agent == me.name).map(|waiter| waiter.request);
    let asked = asks::open_of(tx, &me.name)?;
    let asked = asked.into_iter().map(|ask| negotiate::request_for(call, &ask.pattern, "", ask.worktree));
    // Only the side effect is wanted: dead and idle holders lose their leases, and the queue moves.
    for request in queued.chain(asked) {
        tx.end_stale_and_find_conflicts(me, &request)?;
    }
    tx.serve_queue()?;
    remind(call, tx)
}

/// Says once that escalation has opened. Whether to escalate stays the requester's choice.
fn remind(call: &Call, tx: &Tx) -> Result<()> {
    for thread in asks::past_deadline(tx, &call.agent.name)? {
        asks::mark_reminded(tx, thread)?;
        let Some(ask) = asks::of_thread(tx, thread)?.into_iter().find(|ask| ask.outcome.is_none()) else { continue };
        let text = format!(
            "{} still holds {} ({thread}), and the deadline has passed. Keep waiting, or take it over: `tagout escalate {thread}`",
            ask.holder, ask.pattern
        );
        notices::notify(
            tx,
            &call.agent.name,
            Topic::Negotiation(thread),
            Wording::with_tool(&text, "force_release_negotiation"),
        )?;
    }
    Ok(())
}
