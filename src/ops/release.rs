//! `release`: give reservations up, whole or in part.

use std::{ffi::OsString, fmt};

use schemars::JsonSchema;
use serde::Serialize;

use super::leasing;
use crate::{
    base::{Code, Error, LeaseId, Result, Wording, text},
    context::{Call, Operation, Reply, patterns},
    coord::{Agent, EndReason, Lease, LeaseIndex, LeaseView, Target, agents, leases, waiters, waiters::Waiter},
    pattern::Pattern,
    process::Process,
    store::Tx,
};

pub enum LeaseSelection {
    All,
    Some { ids: Vec<LeaseId>, patterns: Vec<OsString> },
}

impl LeaseSelection {
    /// Command-line words, each an id or a pattern.
    pub fn of_words(words: Vec<OsString>) -> Self {
        let id = |word: &OsString| word.to_str()?.parse::<LeaseId>().ok();
        LeaseSelection::Some {
            ids: words.iter().filter_map(id).collect(),
            patterns: words.into_iter().filter(|word| id(word).is_none()).collect(),
        }
    }
}

pub struct Release {
    pub selection: LeaseSelection,
    /// Other agents' leases too. For the human.
    pub force: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Released {
    pub released: Vec<LeaseView>,
    /// Wider reservations that gave up only the part that was named.
    pub narrowed: Vec<LeaseView>,
    pub notes: Vec<String>,
}

#[derive(Default)]
struct Chosen {
    whole: Vec<Lease>,
    parts: Vec<(Lease, Pattern)>,
    notes: Vec<String>,
}

impl Release {
    /// Releasing also withdraws a request, which would otherwise be granted to no purpose.
    fn withdraws(&self, call: &Call, waiter: &Waiter, patterns: &[Pattern]) -> bool {
        let is_named = |wanted: &Pattern| {
            matches!(self.selection, LeaseSelection::All)
                || patterns.iter().any(|pattern| pattern.covers(wanted, call.project.rules().case))
        };
        waiter.agent == call.agent.name
            && waiter.request.targets.iter().all(|target| target.pattern().is_some_and(is_named))
    }

    fn choose(&self, call: &Call, tx: &Tx, patterns: &[Pattern]) -> Result<Chosen> {
        let me = &call.agent;
        let mut withdrawn = waiters::all(tx)?;
        withdrawn.retain(|waiter| self.withdraws(call, waiter, patterns));
        let note = |waiter: &Waiter| format!("You no longer wait for {}.", text::list(&waiter.request.targets));
        let mut chosen = Chosen { notes: withdrawn.iter().map(note).collect(), ..Chosen::default() };
        let LeaseSelection::Some { ids, .. } = &self.selection else {
            chosen.whole = if self.force && me.is_human() { leases::all(tx)? } else { leases::of_agent(tx, &me.name)? };
            chosen.whole.retain(Lease::is_reservation);
            return Ok(chosen);
        };
        for &id in ids {
            match leases::find(tx, id)? {
                Some(lease) if self.may_end(me, tx, &lease)? => chosen.whole.push(lease),
                Some(lease) => return Err(not_yours(&lease)),
                None => chosen.notes.push(format!("{id} had ended already.")),
            }
        }
        let mut index = LeaseIndex::new(tx);
        for pattern in patterns {
            let overlaps = overlapping(call, tx, &mut index, pattern)?;
            let mut awaited = withdrawn.iter().flat_map(|waiter| &waiter.request.targets).filter_map(Target::pattern);
            let was_awaited = awaited.any(|wanted| pattern.covers(wanted, call.project.rules().case));
            let meant = self.meant_among(me, tx, overlaps, was_awaited)?;
            if meant.is_empty() && !was_awaited {
                chosen.notes.push(format!("Nothing was held under {pattern}."));
            }
            for Overlap { lease, is_whole } in meant {
                if is_whole {
                    chosen.whole.push(lease);
                } else {
                    chosen.parts.push((lease, pattern.clone()));
                }
            }
        }
        chosen.whole.sort_by_key(|lease| lease.id);
        chosen.whole.dedup_by_key(|lease| lease.id);
        Ok(chosen)
    }

    /// Which of the leases under a pattern the caller means. `was_awaited` says that the pattern
    /// withdraws a request of its own, and so need not mean any.
    fn meant_among(&self, me: &Agent, tx: &Tx, overlaps: Vec<Overlap>, was_awaited: bool) -> Result<Vec<Overlap>> {
        let (mut own, mut others) = (Vec::new(), Vec::new());
        for overlap in overlaps {
            if overlap.lease.agent == me.name || self.force && self.may_end(me, tx, &overlap.lease)? {
                own.push(overlap);
            } else {
                others.push(overlap);
            }
        }
        if !own.is_empty() || was_awaited {
            return Ok(own);
        }
        // A parent that holds nothing there means its child's lease.
        for Overlap { lease, .. } in &others {
            if !self.may_end(me, tx, lease)? {
                return Err(not_yours(lease));
            }
        }
        Ok(others)
    }

    fn may_end(&self, me: &Agent, tx: &Tx, lease: &Lease) -> Result<bool> {
        Ok(lease.agent == me.name
            || self.force && me.is_human()
            || agents::get(tx, &lease.agent)?.ancestors.contains(&me.name))
    }
}

/// A lease that a pattern to release reaches.
struct Overlap {
    lease: Lease,
    /// The pattern covers all of it.
    is_whole: bool,
}

fn overlapping(call: &Call, tx: &Tx, index: &mut LeaseIndex, pattern: &Pattern) -> Result<Vec<Overlap>> {
    let case = call.project.rules().case;
    let target = Target::Files(pattern.clone());
    // Another's lease that has run out, or outlived its holder, is no longer in anyone's way.
    let is_in_force = |lease: &&Lease| {
        lease.expires_at > tx.now
            && (lease.agent == call.agent.name || !lease.process.as_ref().is_some_and(Process::is_dead))
    };
    let mut overlaps = Vec::new();
    for lease in index.to(&target)?.filter(is_in_force) {
        let Some(held) = lease.target.pattern() else { continue };
        let is_whole = lease.target.is_same(&target) || pattern.covers(held, case);
        if is_whole || held.overlap(pattern, &lease.exceptions.iter().collect::<Vec<_>>(), case).is_some() {
            overlaps.push(Overlap { lease: lease.clone(), is_whole });
        }
    }
    Ok(overlaps)
}

fn not_yours(lease: &Lease) -> Error {
    let force = format!("The human can end it with `tagout release --force {}`.", lease.id);
    let hint =
        Wording::new(|to| format!("Ask for it with `tagout negotiate`{}. {force}", to.tool("negotiate_release")));
    Error::new(Code::NotYours, format!("{} is held by {}, not by you", lease.target, lease.agent), hint)
}

impl Operation for Release {
    type Reply = Released;
    const TAKES_LEASE_LOCK: bool = true;

    fn run(&mut self, call: &mut Call) -> Result<Released> {
        let patterns = match &self.selection {
            LeaseSelection::Some { ids, patterns } if ids.is_empty() && patterns.is_empty() => {
                return Err(Error::invalid(
                    "nothing was named to release",
                    Wording::with_tool(
                        "Give patterns or reservation ids, or release everything with `tagout release --all`",
                        "release_all",
                    ),
                ));
            }
            LeaseSelection::Some { patterns, .. } => patterns::resolve_all(call, patterns)?,
            LeaseSelection::All => Vec::new(),
        };
        let chosen = call.project.store()?.read_at_once(|tx| self.choose(call, tx, &patterns))?;
        let narrowing: Vec<Lease> = chosen.parts.iter().map(|(lease, _)| lease.clone()).collect();
        let me = &call.agent.name;
        let ending = |lease: &Lease| {
            if lease.agent == *me {
                EndReason::Released
            } else {
                EndReason::Taken { by: me.clone(), reason: String::new() }
            }
        };
        leasing::release(call, &chosen.whole, &narrowing, |tx| {
            tx.leave_queue(|waiter| self.withdraws(call, waiter, &patterns))?;
            for same_holder in chosen.whole.chunk_by(|a, b| a.agent == b.agent) {
                tx.end(same_holder, &ending(&same_holder[0]))?;
            }
            let mut released = chosen.whole.clone();
            let mut narrowed = Vec::new();
            for (lease, part) in &chosen.parts {
                tx.narrow(lease, part, &ending(lease))?;
                narrowed.retain(|earlier: &Lease| earlier.id != lease.id);
                match leases::find(tx, lease.id)? {
                    Some(rest) => narrowed.push(rest),
                    None if released.iter().all(|earlier| earlier.id != lease.id) => released.push(lease.clone()),
                    None => {}
                }
            }
            Ok(Released { released: tx.views(&released), narrowed: tx.views(&narrowed), notes: chosen.notes.clone() })
        })
    }
}

impl Reply for Released {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.released.is_empty() {
            writeln!(f, "Released {}.", text::list(self.released.iter().map(LeaseView::target)))?;
        } else if self.narrowed.is_empty() && self.notes.is_empty() {
            writeln!(f, "Nothing was held.")?;
        }
        for lease in &self.narrowed {
            writeln!(f, "{} still holds {lease}", lease.agent)?;
        }
        for note in &self.notes {
            writeln!(f, "{note}")?;
        }
        Ok(())
    }
}
