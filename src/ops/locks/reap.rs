//! `reap`: clearing away what the holders of locks left behind, and reporting it to `doctor`.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    kill::{Kill, KillScope, Killed, Safety, in_use, stale_lock},
    list,
    list::LockState,
    names::Scope,
    processes::{Found, ProcessList},
    resources::Resources,
};
use crate::{
    base::{Result, text},
    context::{Call, Operation, Project, Reply},
    coord::abandoned_locks,
};

pub struct Reap {
    pub dry_run: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Reaped {
    /// The locks that had expired, or whose holder had died.
    pub cleared: Vec<LockState>,
    #[serde(flatten)]
    pub killed: Killed,
}

impl Operation for Reap {
    type Reply = Reaped;
    const NEEDS_REPOSITORY: bool = false;
    const IS_SLOW: bool = true;

    fn run(&mut self, call: &mut Call) -> Result<Reaped> {
        let resources = Resources::for_call(call)?;
        // An orphan that is ended leaves its other locks abandoned, so this comes first.
        let killed = Kill { scope: KillScope::Orphans, safety: Safety::IdleOnly, dry_run: self.dry_run }.run(call)?;
        let mut cleared = Vec::new();
        for scope in Scope::in_use(&call.project) {
            let states = scope.with_leases(&call.project, |tx| {
                let states = list::states(tx, scope, &resources)?;
                if !self.dry_run {
                    abandoned_locks::clear(tx)?;
                }
                Ok(states)
            })?;
            cleared.extend(states.into_iter().filter(LockState::is_abandoned));
        }

        Ok(Reaped { cleared, killed })
    }
}

impl Reply for Reaped {
    fn is_refusal(&self) -> bool {
        self.killed.is_refusal()
    }

    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let clear = if self.killed.dry_run { "Would clear" } else { "Cleared" };
        for lock in &self.cleared {
            writeln!(f, "{clear} {lock}")?;
        }
        match (self.cleared.is_empty(), self.killed.is_empty()) {
            (true, true) => writeln!(f, "There is nothing to reap."),
            (false, true) => Ok(()),
            _ => self.killed.show(f),
        }
    }
}

/// For `tagout doctor`: what is wrong with locks and resources, each a sentence with its remedy.
pub fn problems(project: &Project) -> Result<Vec<String>> {
    const REMEDY: &str = "Run `tagout reap`.";
    let resources = match Resources::of(project) {
        Ok(resources) => resources,
        Err(error) => return Ok(vec![format!("{}. {}", error.message, error.hint)]),
    };
    let processes = if resources.all.is_empty() { None } else { Some(ProcessList::take(project)?) };
    let busy = if processes.is_some() { in_use(project, &resources)? } else { Vec::new() };
    let mut problems = Vec::new();
    for scope in Scope::in_use(project) {
        for lock in scope.with_leases(project, |tx| list::states(tx, scope, &resources))? {
            let name = &lock.name;
            if lock.is_abandoned()
                && let Some(owner) = &lock.owner
            {
                let how = if lock.state == list::State::DeadPid { "died holding it" } else { "let it expire" };
                problems.push(format!("The lock {name} was never released: {owner} {how}. {REMEDY}"));
            }
            if scope != Scope::Host || busy.iter().any(|resource| resource.name == *name) {
                continue;
            }
            let (Some(resource), Some(processes)) = (resources.find(name), &processes) else { continue };
            let orphans = text::list(processes.idle_of(resource, &busy).iter().map(Found::view));
            if !orphans.is_empty() {
                problems.push(format!("No agent is using {name}, and it has orphaned processes: {orphans}. {REMEDY}"));
            }
            problems
                .extend(stale_lock(resource).map(|file| format!("{name} has a stale {}. {REMEDY}", file.display())));
        }
    }
    Ok(problems)
}
