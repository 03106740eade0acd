//! What a lease is, and when one stands in a claim's way.

use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    agents::{Agent, AgentName},
    base::{RepoPath, Time, id::numbered_id, text},
    pattern::{self, Case, Pattern},
    process::Process,
    store::stored_as,
};

numbered_id!(
    /// Names a lease, and is its token.
    LeaseId,
    "lease"
);
stored_as!(LeaseId, Int, |id| id.0, |n| Some(LeaseId(n)));

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    Files(Pattern),
    Name(String),
}

#[derive(Clone, Debug)]
pub struct Lease {
    pub id: LeaseId,
    pub agent: AgentName,
    pub target: Target,
    /// The parts of its pattern that the holder gave up.
    pub exceptions: Vec<Pattern>,
    pub exclusive: bool,
    /// An edit hook took it. It binds only agents in its own worktree.
    pub automatic: bool,
    /// The queue handed it over, and it ends early unless its holder comes back.
    pub unclaimed: bool,
    pub reason: String,
    pub worktree: String,
    pub process: Option<Process>,
    pub ttl: Duration,
    pub granted_at: Time,
    pub touched_at: Time,
    pub expires_at: Time,
}

/// A request for leases: all of them or none.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claim {
    pub targets: Vec<Target>,
    pub exclusive: bool,
    pub automatic: bool,
    pub reason: String,
    pub ttl: Duration,
    pub worktree: String,
    #[serde(skip)]
    pub process: Option<Process>,
}

/// A lease that overlaps a claim.
#[derive(Clone, Debug)]
pub struct Conflict {
    pub lease: Lease,
    /// A path that both cover. Locks have none.
    pub example: Option<RepoPath>,
    /// False for an automatic reservation that is only a warning to this claimant.
    pub binds: bool,
}

#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub case: Case,
    pub exempt: &'a [Pattern],
    pub max_hold: Duration,
}

impl Target {
    pub fn pattern(&self) -> Option<&Pattern> {
        match self {
            Target::Files(pattern) => Some(pattern),
            Target::Name(_) => None,
        }
    }

    /// The index key: two targets can overlap only if one's anchor is at or below the other's.
    /// It ignores case whatever the repository does, and no path starts with a NUL.
    pub(super) fn anchor(&self) -> Vec<u8> {
        const LONGEST: usize = 512;
        let mut anchor = match self {
            Target::Files(pattern) => pattern::fold(&pattern.folder(), Case::Insensitive).as_bytes().to_vec(),
            Target::Name(name) => return [b"\0", &blake3::hash(name.as_bytes()).as_bytes()[..12]].concat(),
        };
        // PostgreSQL cannot index a key as long as a path may be.
        if anchor.len() > LONGEST {
            anchor.truncate(anchor[..=LONGEST].iter().rposition(|&byte| byte == b'/').unwrap_or(0));
        }
        anchor
    }

    /// Asked for in the same words. A path's kind may have changed since, by its being created.
    pub fn is_same(&self, other: &Target) -> bool {
        match (self, other) {
            (Target::Files(own), Target::Files(other)) => own.as_bytes() == other.as_bytes(),
            _ => self == other,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Target::Files(pattern) => pattern.fmt(f),
            Target::Name(name) => write!(f, "lock {}", text::one_line(name)),
        }
    }
}

impl Lease {
    pub fn covers(&self, path: &RepoPath, rules: &Rules) -> bool {
        let matches = |pattern: &Pattern| pattern.matches(path, rules.case);
        self.target.pattern().is_some_and(matches) && !self.exceptions.iter().chain(rules.exempt).any(matches)
    }

    pub fn is_reservation(&self) -> bool {
        self.target.pattern().is_some()
    }

    /// How this lease stands to `agent`'s claim on one of its targets.
    pub(super) fn against(&self, agent: &Agent, claim: &Claim, target: &Target, rules: &Rules) -> Option<Conflict> {
        if agent.acts_for(&self.agent) || !(self.exclusive || claim.exclusive) {
            return None;
        }
        let example = rules.overlap(&self.target, target, &self.exceptions)?;
        let binds = !self.automatic || self.worktree == claim.worktree && !agent.is_human();
        Some(Conflict { lease: self.clone(), example, binds })
    }
}

impl Rules<'_> {
    /// `Some` if the two overlap, with a path that shows it where they are patterns.
    fn overlap(&self, a: &Target, b: &Target, exceptions: &[Pattern]) -> Option<Option<RepoPath>> {
        match (a, b) {
            (Target::Files(a), Target::Files(b)) => {
                a.overlap(b, &exceptions.iter().chain(self.exempt).collect::<Vec<_>>(), self.case).map(Some)
            }
            _ => (a == b).then_some(None),
        }
    }

    /// Whether granting `earlier` would put a lease in the way of `later`.
    pub(super) fn compete(&self, earlier: &Claim, later: &Claim) -> bool {
        (earlier.exclusive || later.exclusive)
            && (!earlier.automatic || earlier.worktree == later.worktree)
            && earlier.targets.iter().any(|a| later.targets.iter().any(|b| self.overlap(a, b, &[]).is_some()))
    }
}

impl Claim {
    pub(super) fn has_same_targets(&self, other: &Claim) -> bool {
        self.targets.len() == other.targets.len()
            && (self.targets == other.targets
                || self.targets.iter().all(|own| other.targets.iter().any(|target| target.is_same(own))))
    }
}
