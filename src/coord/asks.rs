//! The table behind negotiation: one ask for each lease that a thread wants released.

use super::{EndReason, Lease, Message, Notice, Rules, Subject, Target, ThreadId, Topic, leases, notices, waiters};
use crate::{
    base::{AgentName, Code, Error, LeaseId, Result, Time, text},
    pattern::Pattern,
    store::{Tx, Value, args, table},
};

const QUEUED: &str = " It goes to the queue, which you are in.";

/// It is pinned to one lease: a later lease on the same file was never asked for.
#[derive(Clone, Debug)]
pub struct Ask {
    pub thread: ThreadId,
    pub lease: LeaseId,
    pub requester: AgentName,
    pub holder: AgentName,
    pub pattern: Pattern,
    pub reason: String,
    /// The requester's worktree.
    pub worktree: String,
    pub urgent: bool,
    pub opened_at: Time,
    pub escalates_at: Time,
    /// From the holder's latest deferral, with its words.
    pub eta_at: Option<Time>,
    pub answer: Option<String>,
    /// How it was settled. Nothing while it is open.
    pub outcome: Option<String>,
}

table!(Ask in "asks" {
    thread, lease, requester, holder, pattern, reason, worktree, urgent, opened_at, escalates_at, eta_at, answer,
    outcome,
});

fn select(tx: &Tx, filter: &str, args: &[Value]) -> Result<Vec<Ask>> {
    let mut asks: Vec<Ask> = tx.select(filter, args)?;
    asks.sort_by_key(|ask| (ask.thread, ask.lease));
    Ok(asks)
}

pub fn open(tx: &Tx) -> Result<Vec<Ask>> {
    select(tx, "outcome IS NULL", &[])
}

pub fn open_of(tx: &Tx, requester: &AgentName) -> Result<Vec<Ask>> {
    select(tx, "requester = ?1 AND outcome IS NULL", args![requester])
}

/// An error, rather than an empty list, for a thread that is no negotiation.
pub fn of_thread(tx: &Tx, thread: ThreadId) -> Result<Vec<Ask>> {
    let asks = select(tx, "thread = ?1", args![thread])?;
    if asks.is_empty() {
        return Err(Error::new(
            Code::NotFound,
            format!("{thread} is not a negotiation"),
            "`tagout status` and list_agents show the open ones.",
        ));
    }
    Ok(asks)
}

pub fn save(tx: &Tx, ask: &Ask) -> Result<()> {
    tx.wake_watchers();
    tx.insert(ask).run_with(
        "ON CONFLICT (thread, lease) DO UPDATE SET urgent = excluded.urgent, reason = excluded.reason,
             escalates_at = excluded.escalates_at,
         eta_at = excluded.eta_at, answer = excluded.answer, outcome = excluded.outcome,
         reminded = CASE WHEN asks.escalates_at < excluded.escalates_at THEN 0 ELSE asks.reminded END",
    )
}

/// Settles the asks on a lease that has ended, or of which only `rest` is left.
pub fn settle(tx: &Tx, rules: &Rules, lease: LeaseId, rest: Option<&Lease>, ending: &EndReason) -> Result<()> {
    for ask in open(tx)?.into_iter().filter(|ask| ask.lease == lease) {
        let is_still_held = |rest: &Lease| {
            rest.target.pattern()?.overlap(&ask.pattern, &rest.exceptions.iter().collect::<Vec<_>>(), rules.case)
        };
        if rest.and_then(is_still_held).is_some() {
            continue;
        }
        let (outcome, why) = ending.describe();
        close(tx, &ask, &text::word(outcome))?;
        let is_queued = waiters::all(tx)?.iter().any(|waiter| {
            waiter.agent == ask.requester
                && waiter.request.targets.iter().any(|target| target.pattern() == Some(&ask.pattern))
        });
        let next = if is_queued { QUEUED } else { " Reserve it now if you still need it." };
        let answer = format!("{} no longer holds {} ({}): {why}.", ask.holder, ask.pattern, ask.thread);
        let notice = Notice::new(&ask.requester, Topic::Negotiation(ask.thread), format!("{answer}{next}"));
        notice.about(Subject::Answer(answer)).send(tx)?;
    }
    Ok(())
}

/// Withdraws the unread notices that the holders of these files have let go, and returns what they said.
pub fn take_answers(tx: &Tx, requester: &AgentName, targets: &[Target]) -> Result<String> {
    if targets.is_empty() {
        return Ok(String::new());
    }
    let mut answers = String::new();
    let unread = "requester = ?1 AND outcome IS NOT NULL AND thread IN (SELECT thread FROM messages WHERE recipient = ?1 AND read_at IS NULL AND sender IS NULL)";
    for ask in select(tx, unread, args![requester])? {
        if targets.iter().any(|target| target.pattern() == Some(&ask.pattern)) {
            let rest = "recipient = ?1 AND thread = ?2 AND read_at IS NULL AND sender IS NULL";
            for notice in tx.select::<Message>(rest, args![requester, ask.thread])? {
                let answer = if let Some(Subject::Answer(answer)) = notice.subject { answer } else { notice.body };
                answers += &format!(" {answer}");
            }
            notices::withdraw(tx, requester, Topic::Negotiation(ask.thread))?;
        }
    }
    Ok(answers)
}

/// Closes the open asks of a requester that has gone, so that nobody has to answer them.
pub fn withdraw(tx: &Tx, requester: &AgentName) -> Result<()> {
    for ask in &open_of(tx, requester)? {
        close(tx, ask, "withdrawn")?;
    }
    Ok(())
}

fn close(tx: &Tx, ask: &Ask, outcome: &str) -> Result<()> {
    save(tx, &Ask { outcome: Some(outcome.to_owned()), ..ask.clone() })?;
    if tx.exists(
        "SELECT 1 FROM asks WHERE thread = ?1 AND holder = ?2 AND outcome IS NULL",
        args![ask.thread, ask.holder],
    )? {
        return Ok(());
    }
    notices::withdraw(tx, &ask.holder, Topic::Negotiation(ask.thread))
}

/// Whether the holder has seen the request.
pub fn is_delivered(tx: &Tx, ask: &Ask) -> Result<bool> {
    let sql = "SELECT 1 FROM messages WHERE recipient = ?1 AND read_at IS NULL AND sender IS NULL AND thread = ?2";
    Ok(!tx.exists(sql, args![ask.holder, ask.thread])?)
}

/// The leases that the open ones among these ask for.
pub fn leases_of(tx: &Tx, asks: &[Ask]) -> Result<Vec<Lease>> {
    asks.iter().filter(|ask| ask.outcome.is_none()).filter_map(|ask| leases::find(tx, ask.lease).transpose()).collect()
}

pub fn mark_reminded(tx: &Tx, thread: ThreadId) -> Result<()> {
    tx.execute("UPDATE asks SET reminded = 1 WHERE thread = ?1 AND reminded = 0", args![thread])
}

/// The requester's threads in which escalation has opened, and of which it has not been reminded.
pub fn past_deadline(tx: &Tx, requester: &AgentName) -> Result<Vec<ThreadId>> {
    let sql = "SELECT thread FROM asks WHERE requester = ?1 AND outcome IS NULL
        GROUP BY thread HAVING MAX(escalates_at) <= ?2 AND MIN(reminded) = 0";
    tx.column(sql, args![requester, tx.now])
}

pub fn was_made(tx: &Tx, requester: &AgentName, pattern: &Pattern) -> Result<bool> {
    tx.exists("SELECT 1 FROM asks WHERE requester = ?1 AND pattern = ?2", args![requester, pattern])
}

/// A thread in which the requester asked for this, and has yet to read the answer.
pub fn unread_thread(tx: &Tx, requester: &AgentName, pattern: &Pattern) -> Result<Option<ThreadId>> {
    let sql = "SELECT thread FROM messages WHERE recipient = ?1 AND read_at IS NULL
        AND thread IN (SELECT thread FROM asks WHERE requester = ?1 AND pattern = ?2)";
    tx.value(sql, args![requester, pattern])
}
