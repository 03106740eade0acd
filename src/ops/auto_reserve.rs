//! The automatic reservation that an edit hook takes, or else the reason why not.

use std::{collections::HashSet, fmt, time::Duration};

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    base::{Reader, RepoPath, Result, Wording, text},
    context::{Call, Operation, Reply, Wait},
    coord::{
        Blocked, Conflict, ConflictView, Lease, LeaseIndex, LeaseRequest, LeaseTx, Objection, Outcome, Outlook,
        Queueing, Refusal, Target, heads_up,
    },
    pattern::Pattern,
    settings::Mode,
    store::Tx,
};

/// An idle automatic reservation yields much sooner to an agent that needs the file.
const TTL: Duration = Duration::from_secs(300);

const RECHECK: Duration = Duration::from_secs(1);

/// A client lets the tool run when its hook times out, so the wait must end well before that.
const LONGEST_WAIT: Duration = Duration::from_secs(25);

pub struct AutoReserve {
    pub paths: Vec<RepoPath>,
    /// For files that are not tracked by line, which two agents cannot edit apart.
    pub exclusive: bool,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct AutoReserved {
    #[serde(skip)]
    pub objection: Option<Objection>,
    pub notes: Vec<String>,
    #[serde(skip)]
    pub recheck: Duration,
    /// The reservations that the agent did not have before.
    #[serde(skip)]
    pub new: Vec<Lease>,
}

impl Operation for AutoReserve {
    type Reply = AutoReserved;

    fn run(&mut self, call: &mut Call) -> Result<AutoReserved> {
        let settings = &call.project.settings;
        let worktree = call.project.worktree()?;
        let queueing = (settings.mode == Mode::Enforce).then(|| Queueing::attended(None));
        let targets: Vec<Target> = self.paths.iter().map(|path| Target::Files(Pattern::file(path))).collect();
        let reads = |tx: &Tx| {
            heads_up::near(tx, &call.agent.name, &targets)?;
            LeaseTx::expect_to_acquire(tx, &targets)
        };
        call.with_leases_likely(Outlook::reading(&reads), |tx| {
            let request = LeaseRequest {
                targets: Vec::new(),
                exclusive: self.exclusive,
                automatic: true,
                reason: call.agent.task.clone().unwrap_or_default(),
                ttl: TTL.min(settings.ttl),
                worktree: worktree.clone(),
                process: call.process.clone(),
            };
            let mut reply = AutoReserved::default();
            if settings.mode != Mode::Off {
                match self.acquire(call, tx, &request, queueing.as_ref())? {
                    Outcome::Blocked(blocked) => {
                        let refusal = Refusal { wake_token: None, ..Refusal::of(&blocked, tx.now) };
                        (reply.objection, reply.recheck) = (Some(self.objection(&refusal)), blocked.recheck);
                        return Ok(reply);
                    }
                    Outcome::Granted { leases, new, warnings } if !new.is_empty() => {
                        reply.new = leases.into_iter().filter(|lease| new.contains(&lease.id)).collect();
                        // Within a clone the edit is compared with the other worktree's file, once it is made.
                        let is_in_other_clone = |warning: &&Conflict| {
                            warning.lease.worktree.split_once('/').map(|(clone, _)| clone)
                                != worktree.split_once('/').map(|(clone, _)| clone)
                        };
                        reply.notes.extend(warnings.iter().filter(is_in_other_clone).take(5).map(|warning| {
                            let held = ConflictView::of(warning, tx.now);
                            format!("In another clone, {held}. Expect to merge with its changes.")
                        }));
                    }
                    Outcome::Granted { .. } => {}
                }
            }
            let paths: HashSet<&RepoPath> = self.paths.iter().collect();
            heads_up::pass_on(tx, &call.agent.name, &targets, |path| paths.contains(path))?;
            Ok(reply)
        })
    }

    fn wait(&self, call: &Call, reply: &AutoReserved) -> Result<Option<Wait>> {
        let settings = &call.project.settings;
        let waits = reply.objection.is_some() && settings.mode == Mode::Enforce;
        let timeout = settings.wait.min(LONGEST_WAIT);
        Wait::when(waits, call, Some(call.agent.name.as_str()), timeout, reply.recheck)
    }
}

impl AutoReserve {
    /// A reservation that the agent asked for serves in place of an automatic one, unless a
    /// sub-agent is at work on the file under it. `terms` has no targets.
    fn acquire(&self, call: &Call, tx: &LeaseTx, terms: &LeaseRequest, queueing: Option<&Queueing>) -> Result<Outcome> {
        let mut index = LeaseIndex::new(tx);
        let mut reserved = terms.clone();
        let mut wanted = terms.clone();
        for path in &self.paths {
            if !tx.rules.exempt.iter().any(|exempt| exempt.matches(path, tx.rules.case)) {
                let leases = index.holding(path, &tx.rules)?;
                let is_own = leases.iter().any(|lease| lease.agent == call.agent.name && !lease.automatic);
                let target = Target::Files(Pattern::file(path));
                if is_own {
                    reserved.targets.push(target);
                } else {
                    wanted.targets.push(target);
                }
            }
        }
        let mut conflicts = tx.end_stale_and_find_conflicts(&call.agent, &reserved)?;
        conflicts.retain(|conflict| conflict.binds && conflict.lease.exclusive);
        if !conflicts.is_empty() {
            return Ok(Outcome::Blocked(Blocked { conflicts, ahead: Vec::new(), token: None, recheck: RECHECK }));
        }
        if wanted.targets.is_empty() {
            return Ok(Outcome::Granted { leases: Vec::new(), new: Vec::new(), warnings: Vec::new() });
        }
        tx.acquire(&call.agent, &wanted, queueing)
    }

    fn objection(&self, refusal: &Refusal) -> Objection {
        let held = refusal.conflicts.iter().find_map(|conflict| conflict.example_path.as_ref());
        let path = held.unwrap_or(&self.paths[0]).to_string();
        let place = match refusal.queue_position {
            Some(position) => format!("You are number {position} in the queue for the next minute. "),
            None => String::new(),
        };
        let word = text::path_word(&path);
        let advice = Wording::new(|to| {
            format!(
                "{place}Do not write it another way. Work on something else and try again, \
                 wait with `tagout reserve {word} --wait 5m`{}, or ask for it with \
                 `tagout negotiate {word} --reason WHY`{}. Read it again before you edit it.",
                to.tool("reserve_files"),
                to.tool("negotiate_release")
            )
        });
        Objection::new(format!("{path} is not free"), advice).showing(refusal.to_string())
    }
}

impl Reply for AutoReserved {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let objection = self.objection.as_ref().map(|objection| objection.to(Reader::of(f)));
        for text in objection.iter().chain(&self.notes) {
            writeln!(f, "{text}")?;
        }
        Ok(())
    }
}
