//! What a lease is, and when one stands in a request's way.

use std::{borrow::Cow, fmt, time::Duration};

use serde::{Deserialize, Serialize};

use super::{Agent, LockName};
use crate::{
    base::{AgentName, LeaseId, RepoPath, Time, text},
    coord::Activity,
    pattern,
    pattern::{Case, Kind, Pattern},
    process::Process,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    Files(Pattern),
    Name(LockName),
    /// A task on the board, by its number.
    Task(i64),
}

#[derive(Clone, Debug)]
pub struct Lease {
    pub id: LeaseId,
    pub agent: AgentName,
    pub target: Target,
    /// The parts of its pattern that the holder gave up.
    pub exceptions: Vec<Pattern>,
    pub exclusive: bool,
    /// An edit hook took it. It binds only agents in its own worktree, and unless it is exclusive, not their edits.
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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeaseRequest {
    pub targets: Vec<Target>,
    pub exclusive: bool,
    pub automatic: bool,
    pub reason: String,
    pub ttl: Duration,
    pub worktree: String,
    #[serde(skip)]
    pub process: Option<Process>,
}

/// A lease that overlaps a request.
#[derive(Clone, Debug)]
pub struct Conflict {
    pub lease: Lease,
    /// A path that both cover. Locks have none.
    pub example: Option<RepoPath>,
    /// False for an automatic reservation that is only a warning to this requester.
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
            _ => None,
        }
    }

    pub fn lock(&self) -> Option<&LockName> {
        match self {
            Target::Name(lock) => Some(lock),
            _ => None,
        }
    }

    /// The run of a command that a lock is held for.
    pub fn run(&self) -> Option<&str> {
        self.lock()?.run.as_deref()
    }

    /// What a lease for this target may be on: a pool's members, or else the target itself.
    pub(super) fn choices(&self) -> Cow<'_, [Target]> {
        match self.lock().filter(|lock| lock.is_pool()) {
            Some(pool) => pool.members().map(Target::Name).collect(),
            None => Cow::Borrowed(std::slice::from_ref(self)),
        }
    }

    /// The index key: two targets can overlap only if one's anchor is at or below the other's.
    /// It ignores case whatever the repository does, and no path starts with a NUL.
    pub(super) fn anchor(&self) -> Vec<u8> {
        const LONGEST: usize = 512;
        let mut anchor = match self {
            Target::Files(pattern) => pattern::fold(&pattern.folder(), Case::Insensitive).as_bytes().to_vec(),
            Target::Name(lock) => return [b"\0", &blake3::hash(lock.key().as_bytes()).as_bytes()[..12]].concat(),
            Target::Task(number) => return [&[0][..], &number.to_be_bytes()].concat(),
        };
        // PostgreSQL cannot index a key as long as a path may be.
        if anchor.len() > LONGEST {
            anchor.truncate(anchor[..=LONGEST].iter().rposition(|&byte| byte == b'/').unwrap_or(0));
        }
        anchor
    }

    /// Whether `held`, on the same path, was for a file, and this target is for a folder.
    pub(super) fn outgrows(&self, held: &Target) -> bool {
        let kind = |target: &Target| target.pattern().map(Pattern::kind);
        (kind(held), kind(self)) == (Some(Kind::File), Some(Kind::Tree))
    }

    /// Whether both were asked for with the same text. A path's kind may have changed since, by its
    /// being created.
    pub fn is_same(&self, other: &Target) -> bool {
        match (self, other) {
            (Target::Files(own), Target::Files(other)) => own.as_bytes() == other.as_bytes(),
            (Target::Name(own), Target::Name(other)) => own.key() == other.key() && own.run == other.run,
            _ => self == other,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Target::Files(pattern) => pattern.fmt(f),
            Target::Name(lock) => write!(f, "lock {}", text::one_line(&lock.name)),
            Target::Task(number) => write!(f, "task-{number}"),
        }
    }
}

impl Lease {
    pub fn covers(&self, path: &RepoPath, rules: &Rules) -> bool {
        let matches = |pattern: &Pattern| pattern.matches(path, rules.case);
        self.target.pattern().is_some_and(matches) && !self.exceptions.iter().chain(rules.exempt).any(matches)
    }

    /// It tells without ending the lease, so it works in a read transaction.
    pub fn is_in_force(&self, now: Time) -> bool {
        self.expires_at > now && !self.process.as_ref().is_some_and(Process::is_dead)
    }

    pub fn is_reservation(&self) -> bool {
        self.target.pattern().is_some()
    }

    /// Whether `agent` may count this lease as its own when it makes this request.
    pub(super) fn serves(&self, agent: &Agent, request: &LeaseRequest) -> bool {
        agent.acts_for(&self.agent) && !request.is_rival_of(self.target.run())
    }

    /// The conflict between this lease and one target of `agent`'s request, if there is one.
    pub(super) fn against(
        &self,
        agent: &Agent,
        request: &LeaseRequest,
        target: &Target,
        rules: &Rules,
    ) -> Option<Conflict> {
        let may_share = may_share((self.exclusive, self.automatic), request);
        // An edit in another worktree is still worth a warning.
        if self.serves(agent, request) || may_share && (!self.automatic || self.worktree == request.worktree) {
            return None;
        }
        let example = rules.overlap(&self.target, target, &self.exceptions)?;
        let binds = !self.automatic || self.worktree == request.worktree && !agent.is_human();
        Some(Conflict { lease: self.clone(), example, binds })
    }
}

/// Edits share a file with other edits, and shared reservations with one another, but not the one with the other.
fn may_share((exclusive, automatic): (bool, bool), request: &LeaseRequest) -> bool {
    !exclusive && !request.exclusive && automatic == request.automatic
}

impl Rules<'_> {
    /// `Some` if the two overlap, with a path that shows it where they are patterns.
    fn overlap(&self, a: &Target, b: &Target, exceptions: &[Pattern]) -> Option<Option<RepoPath>> {
        match (a, b) {
            (Target::Files(a), Target::Files(b)) => {
                a.overlap(b, &exceptions.iter().chain(self.exempt).collect::<Vec<_>>(), self.case).map(Some)
            }
            (Target::Name(a), Target::Name(b)) => a.overlaps(b).then_some(None),
            _ => (a == b).then_some(None),
        }
    }

    /// Whether a lease on `held` could be in the way of the request, on any terms.
    pub(super) fn reaches(&self, request: &LeaseRequest, held: &Target) -> bool {
        request.targets.iter().any(|target| self.overlap(held, target, &[]).is_some())
    }

    /// Whether granting `earlier` would put a lease in the way of `later`.
    pub(super) fn compete(&self, earlier: &LeaseRequest, later: &LeaseRequest) -> bool {
        !may_share((earlier.exclusive, earlier.automatic), later)
            && (!earlier.automatic || earlier.worktree == later.worktree)
            && earlier.targets.iter().any(|a| later.targets.iter().any(|b| self.overlap(a, b, &[]).is_some()))
    }
}

impl LeaseRequest {
    /// The run of a command that it is made for. Its locks all name the same one.
    pub(super) fn run(&self) -> Option<&str> {
        self.targets.iter().find_map(Target::run)
    }

    /// Two runs exclude each other even as one agent, unless this one was started by the other.
    pub(super) fn is_rival_of(&self, run: Option<&str>) -> bool {
        run.is_some_and(|other| self.run().is_some_and(|own| !own.starts_with(other)))
    }

    pub(super) fn has_same_targets(&self, other: &LeaseRequest) -> bool {
        self.targets.len() == other.targets.len()
            && (self.targets == other.targets
                || self.targets.iter().all(|own| other.targets.iter().any(|target| target.is_same(own))))
    }
}

/// Why a lease ended.
#[derive(Clone, Debug)]
pub enum EndReason {
    Released,
    Expired,
    Stopped,
    Committed,
    Died,
    Lapsed,
    /// An automatic reservation that was left alone while another agent wanted the file.
    Yielded,
    /// Someone else ended it.
    Taken {
        by: AgentName,
        reason: String,
    },
}

impl EndReason {
    /// The log's word for it, and a clause that gives the cause.
    pub fn describe(&self) -> (Activity, String) {
        match self {
            EndReason::Released => (Activity::Released, "it was released".into()),
            EndReason::Expired => (Activity::Expired, "it expired".into()),
            EndReason::Stopped => (Activity::Stopped, "the turn ended".into()),
            EndReason::Committed => (Activity::Committed, "the work was committed".into()),
            EndReason::Died => (Activity::Died, "the holder's process ended".into()),
            EndReason::Lapsed => (Activity::Lapsed, "the holder was silent past its TTL".into()),
            EndReason::Yielded => (Activity::Yielded, "it was left alone while another agent needed it".into()),
            EndReason::Taken { by, reason } if reason.is_empty() => (Activity::Taken, format!("{by} took it away")),
            EndReason::Taken { by, reason } => {
                (Activity::Taken, format!("{by} took it away, saying {}", text::quote(reason)))
            }
        }
    }

    /// Whether the holder gets a notice. It never asked for its automatic reservations, so it is told
    /// only of those that it is made to give up.
    pub(super) fn is_news_to_holder(&self, lease: &Lease) -> bool {
        match self {
            EndReason::Released => false,
            EndReason::Yielded | EndReason::Taken { .. } => true,
            _ => !lease.automatic,
        }
    }
}
