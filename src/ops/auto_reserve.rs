//! The automatic reservation that an edit hook takes, or else the reason why not.

use std::{fmt, time::Duration};

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    base::{RepoPath, Result, text},
    context::{Call, Operation, Reply, Wait},
    coord::{Blocked, Claim, ConflictView, Desk, Nearby, Outcome, Queueing, Refusal, Target, heads_up},
    pattern::Pattern,
    settings::Mode,
};

/// It yields long before that to an agent that needs the file.
const TTL: Duration = Duration::from_secs(300);

const RECHECK: Duration = Duration::from_secs(1);

/// A client lets the tool run when its hook times out, so the wait must end well before that.
const LONGEST_WAIT: Duration = Duration::from_secs(25);

pub struct Take {
    pub paths: Vec<RepoPath>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Taken {
    pub objection: Option<String>,
    pub notes: Vec<String>,
    #[serde(skip)]
    pub recheck: Duration,
}

impl Operation for Take {
    type Reply = Taken;

    fn run(&mut self, call: &mut Call) -> Result<Taken> {
        let (settings, worktree) = (&call.project.settings, call.project.worktree()?);
        let queueing = (settings.mode == Mode::Enforce).then(|| Queueing::attended(None));
        call.at_desk(|desk| {
            let claim = Claim {
                targets: Vec::new(),
                exclusive: true,
                automatic: true,
                reason: call.agent.task.clone().unwrap_or_default(),
                ttl: TTL.min(settings.ttl),
                worktree: worktree.clone(),
                process: call.process.clone(),
            };
            let mut taken = Taken::default();
            match (settings.mode != Mode::Off)
                .then(|| self.acquire(call, desk, &claim, queueing.as_ref()))
                .transpose()?
            {
                Some(Outcome::Blocked(blocked)) => {
                    let refusal = Refusal { wake_token: None, ..Refusal::of(&blocked, desk.tx.now) };
                    (taken.objection, taken.recheck) = (Some(self.objection(&refusal)), blocked.recheck);
                    return Ok(taken);
                }
                Some(Outcome::Granted { new, warnings, .. }) if !new.is_empty() => {
                    taken.notes.extend(warnings.iter().take(5).map(|warning| {
                        let held = ConflictView::of(warning, desk.tx.now);
                        format!("In another worktree, {held}. Expect to merge with its changes.")
                    }));
                }
                _ => {}
            }
            heads_up::pass_on(desk.tx, &call.agent.name, |path| self.paths.contains(path))?;
            Ok(taken)
        })
    }

    fn wait(&self, call: &Call, taken: &Taken) -> Result<Option<Wait>> {
        let settings = &call.project.settings;
        let waits = taken.objection.is_some() && settings.mode == Mode::Enforce;
        let patience = settings.wait.min(LONGEST_WAIT);
        Ok(waits.then_some(Wait { store: call.project.store()?, patience, recheck: taken.recheck }))
    }
}

impl Take {
    /// A reservation that the agent asked for serves in place of an automatic one, unless a
    /// sub-agent is at work on the file under it. `terms` has no targets.
    fn acquire(&self, call: &Call, desk: &Desk, terms: &Claim, queueing: Option<&Queueing>) -> Result<Outcome> {
        let (mut nearby, mut reserved, mut wanted) = (Nearby::new(desk.tx), terms.clone(), terms.clone());
        for path in &self.paths {
            if !desk.rules.exempt.iter().any(|exempt| exempt.matches(path, desk.rules.case)) {
                let leases = nearby.holding(path, &desk.rules)?;
                let is_own = leases.iter().any(|lease| lease.agent == call.agent.name && !lease.automatic);
                if is_own { &mut reserved } else { &mut wanted }.targets.push(Target::Files(Pattern::file(path)));
            }
        }
        let mut conflicts = desk.conflicts(&call.agent, &reserved)?;
        conflicts.retain(|conflict| conflict.binds && conflict.lease.exclusive);
        if !conflicts.is_empty() {
            return Ok(Outcome::Blocked(Blocked { conflicts, ahead: Vec::new(), token: None, recheck: RECHECK }));
        }
        if wanted.targets.is_empty() {
            return Ok(Outcome::Granted { leases: Vec::new(), new: Vec::new(), warnings: Vec::new() });
        }
        desk.acquire(&call.agent, &wanted, queueing)
    }

    fn objection(&self, refusal: &Refusal) -> String {
        let held = refusal.conflicts.iter().find_map(|conflict| conflict.example_path.as_ref());
        let path = held.unwrap_or(&self.paths[0]).to_string();
        let place = match refusal.queue_position {
            Some(position) => format!("You are number {position} in the queue for the next minute. "),
            None => String::new(),
        };
        let word = text::shell_word(&path);
        format!(
            "{path} is not free:\n{refusal}{place}Do not write it another way. Work on something else and try again, \
             wait with `tagout reserve {word} --wait 5m` (MCP: reserve_files), or ask for it with \
             `tagout negotiate {word} --reason WHY` (MCP: negotiate_release). Read it again before you edit it."
        )
    }
}

impl Reply for Taken {}

impl fmt::Display for Taken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.objection.iter().chain(&self.notes).try_for_each(|text| writeln!(f, "{text}"))
    }
}
