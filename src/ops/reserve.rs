//! `reserve`: take file reservations, all or nothing, now or after a wait.

use std::{ffi::OsString, fmt, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{leasing, leasing::Acquired};
use crate::{
    base::{Reader, Result, limits, text},
    context::{
        Call, Operation, Reply, Wait,
        argument::{Minutes, Opposite, Optional, Patience, Words},
        patterns,
    },
    coord::{
        ConflictView, EndReason, Lease, LeaseRequest, LeaseTx, LeaseView, Outcome, Outlook, Queueing, Refusal, Target,
        heads_up,
    },
    store::Tx,
};

#[derive(Default, Deserialize, JsonSchema)]
pub struct Reserve {
    /// Files, folders or globs, from the repository root
    #[serde(with = "Words")]
    pub patterns: Vec<OsString>,
    /// Why; others see it
    pub reason: String,
    /// Default 15
    #[serde(default, rename = "ttl_minutes", with = "Minutes")]
    pub ttl: Option<Duration>,
    /// Default true
    #[serde(default, rename = "exclusive", with = "Opposite")]
    pub shared: bool,
    /// Up to 50
    #[serde(default, rename = "wait_seconds", with = "Patience")]
    pub wait: Duration,
    /// From a wait that ran out
    #[serde(default, with = "Optional")]
    pub wake_token: Option<String>,
    /// What the patterns meant when the request arrived.
    #[serde(skip)]
    pub request: Option<LeaseRequest>,
}

#[derive(Serialize, JsonSchema)]
pub struct Reserved {
    pub granted: bool,
    pub reservations: Vec<LeaseView>,
    #[serde(flatten)]
    pub refusal: Refusal,
    pub notes: Vec<String>,
    #[serde(skip)]
    recheck: Duration,
    #[serde(skip)]
    new: Vec<Lease>,
}

impl Reserve {
    fn request(&self, call: &Call) -> Result<LeaseRequest> {
        limits::check_text("reason", &self.reason, limits::REASON)?;
        Ok(LeaseRequest {
            ttl: limits::check_ttl(self.ttl.unwrap_or(call.project.settings.ttl))?,
            targets: patterns::resolve_some(call, &self.patterns)?.into_iter().map(Target::Files).collect(),
            exclusive: !self.shared,
            automatic: false,
            reason: self.reason.clone(),
            worktree: call.project.worktree()?,
            process: call.process.clone(),
        })
    }
}

impl Operation for Reserve {
    type Reply = Reserved;
    const CAN_BE_TAKEN_BACK: bool = true;
    const TAKES_LEASE_LOCK: bool = true;

    fn run(&mut self, call: &mut Call) -> Result<Reserved> {
        // A waiter that looks again mostly finds all as it was.
        let seldom_writes = self.request.is_some();
        let request = match self.request.take() {
            Some(request) => request,
            None => self.request(call)?,
        };
        let request = &*self.request.insert(request);
        let queueing =
            (!self.wait.is_zero() || self.wake_token.is_some()).then(|| Queueing::attended(self.wake_token.clone()));
        let reads = |tx: &Tx| {
            heads_up::near(tx, &call.agent.name, &request.targets)?;
            LeaseTx::expect_to_acquire(tx, &request.targets)
        };
        let (outcome, now, heartbeat) = leasing::acquire(call, Outlook { seldom_writes, reads: Some(&reads) }, |tx| {
            let outcome = tx.acquire(&call.agent, request, queueing.as_ref())?;
            if let Outcome::Granted { leases, .. } = &outcome {
                heads_up::pass_on(tx, &call.agent.name, &request.targets, |path| {
                    leases.iter().any(|lease| lease.covers(path, &tx.rules))
                })?;
            }
            let acquired = Acquired::of(&outcome);
            Ok(((outcome, tx.now, tx.keep_present(&call.agent)?), acquired))
        })?;
        let mut reply = Reserved {
            granted: false,
            reservations: Vec::new(),
            refusal: Refusal::default(),
            notes: notes(call, request),
            recheck: Duration::ZERO,
            new: Vec::new(),
        };
        match outcome {
            Outcome::Blocked(blocked) => {
                (reply.refusal, reply.recheck) = (Refusal::of(&blocked, now), blocked.recheck.min(heartbeat))
            }
            Outcome::Granted { leases, new, warnings } => {
                reply.granted = true;
                reply.reservations = leases.iter().map(|lease| LeaseView::of(lease, now)).collect();
                reply.notes.extend(
                    warnings.iter().map(|warning| {
                        format!("Note that {}. That does not stop you.", ConflictView::of(warning, now))
                    }),
                );
                if leases.iter().any(|lease| lease.expires_at < now + lease.ttl) {
                    reply.notes.push(
                        "Another agent is waiting, so renewals stop at the maximum hold. Finish and release.".into(),
                    );
                }
                let new: std::collections::HashSet<_> = new.into_iter().collect();
                reply.new = leases.iter().filter(|lease| new.contains(&lease.id)).cloned().collect();
            }
        }
        Ok(reply)
    }

    fn wait(&self, call: &Call, reply: &Reserved) -> Result<Option<Wait>> {
        Wait::when(!reply.granted, call, Some(call.agent.name.as_str()), self.wait, reply.recheck)
    }

    fn abandon(&mut self, call: &Call, reply: &Reserved) -> Result<()> {
        let Some(request) = &self.request else { return Ok(()) };
        call.with_leases(|tx| {
            tx.end(&reply.new, &EndReason::Released)?;
            tx.retract(&call.agent.name, request)
        })
    }
}

fn notes(call: &Call, request: &LeaseRequest) -> Vec<String> {
    let rules = call.project.rules();
    let patterns = || request.targets.iter().filter_map(Target::pattern);
    let exempt = patterns().filter(|pattern| rules.exempt.iter().any(|exempt| exempt.covers(pattern, rules.case)));
    let exempt =
        exempt.map(|pattern| format!("{pattern} is exempt in the settings, so reserving it keeps nobody out."));
    patterns().filter_map(|pattern| patterns::narrow_glob_note(call, pattern)).chain(exempt).collect()
}

impl Reply for Reserved {
    fn is_refusal(&self) -> bool {
        !self.granted
    }

    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 20;
        if self.granted {
            for lease in self.reservations.iter().take(SHOWN) {
                writeln!(f, "Reserved {lease}")?;
            }
            f.write_str(&text::last_row(self.reservations.len().saturating_sub(SHOWN)))?;
        } else {
            write!(f, "Refused: nothing was reserved.\n{}", self.refusal)?;
            let path = self.refusal.conflicts.iter().find_map(|conflict| conflict.example_path.as_ref());
            let to = Reader::of(f);
            write!(f, "Work on something else, or wait with `--wait 5m`{}", to.tool("wait_seconds"))?;
            if path.is_some() {
                write!(
                    f,
                    ", or ask for it with `tagout negotiate PATTERN --reason WHY`{}",
                    to.tool("negotiate_release")
                )?;
            }
            writeln!(f, ".")?;
        }
        for note in &self.notes {
            writeln!(f, "{}", text::one_line(note))?;
        }
        Ok(())
    }
}
