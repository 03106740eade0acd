//! What an agent that never polls would miss: its holder died or went idle, or its deadline came.
//! None of these sends a signal, so each of the agent's own calls looks for them.

use super::negotiate;
use crate::{
    base::Result,
    context::Call,
    coord::{LeaseTx, ThreadId, Topic, asks, notices, waiters},
    store::{Tx, args},
};

/// Has a row if the agent `?1` is in a queue or has asked for a release.
pub(super) const IS_WAITING: &str =
    "SELECT 1 FROM waiters WHERE agent = ?1 UNION ALL SELECT 1 FROM asks WHERE requester = ?1 AND outcome IS NULL";

pub(super) fn catch_up(call: &Call, tx: &LeaseTx) -> Result<()> {
    let me = &call.agent;
    if !tx.exists(IS_WAITING, args![me.name])? {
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
    let sql = "SELECT thread FROM asks WHERE requester = ?1 AND outcome IS NULL
               GROUP BY thread HAVING MAX(escalates_at) <= ?2 AND MIN(reminded) = 0";
    for thread in tx.column::<ThreadId>(sql, args![call.agent.name, tx.now])? {
        mark_reminded(tx, thread)?;
        let Some(ask) = asks::of_thread(tx, thread)?.into_iter().find(|ask| ask.outcome.is_none()) else { continue };
        let text = format!(
            "{} still holds {} ({thread}), and the deadline has passed. Keep waiting, or take it over: `tagout escalate {thread}` (MCP: force_release_negotiation).",
            ask.holder, ask.pattern
        );
        notices::notify(tx, &call.agent.name, Topic::Negotiation(thread), &text)?;
    }
    Ok(())
}

pub(super) fn mark_reminded(tx: &Tx, thread: ThreadId) -> Result<()> {
    tx.execute("UPDATE asks SET reminded = 1 WHERE thread = ?1 AND reminded = 0", args![thread])
}
