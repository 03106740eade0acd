//! `forecast`: which worktrees would conflict if each committed what it has and they were merged.

mod conflict;
mod doubles;
mod on_edit;
mod side;

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use self::side::{Changes, Side};
pub use self::{conflict::ForecastConflict, on_edit::tell_of_conflicts};
use super::places;
use crate::{
    base::{Code, Error, RepoPath, Result, in_parallel, text},
    context::{Call, Operation, Project, Reply},
    git::{ObjectId, Repo, Trial},
    ops::worktrees::Place,
    pattern::Pattern,
};

pub struct Forecast {
    /// Agents or branches. With one, its conflicts with anyone. With more, those among them and with the main branch.
    pub names: Vec<String>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Forecasted {
    pub conflicts: Vec<ForecastConflict>,
    /// The branches that have work, those with the fewest conflicts first.
    pub order: Vec<String>,
    /// The worktrees that were left out, and why.
    pub warnings: Vec<String>,
    /// Their folders.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
}

/// A side with the commit at which it left the main branch, and what it has done since.
struct Branch {
    side: Side,
    base: ObjectId,
    changes: Changes,
}

impl Operation for Forecast {
    type Reply = Forecasted;
    const ONLY_READS: bool = true;
    const IS_SLOW: bool = true;

    fn run(&mut self, call: &mut Call) -> Result<Forecasted> {
        let (repo, worktrees) = (call.project.repo()?, places::all(&call.project)?);
        let trial = Trial::of(repo)?;
        trial.check_git_version()?;
        let mut reply = Forecasted::default();
        let mut sides = Vec::new();
        for (worktree, side) in worktrees.iter().zip(in_parallel(&worktrees, |worktree| whole(&worktree.project))) {
            match side? {
                Ok(side) => sides.push(side),
                Err(why)
                    if worktree.id == worktrees[0].id
                        || self.names.iter().any(|name| is_named(&worktrees, name, &worktree.place)) =>
                {
                    return Err(Error::new(
                        Code::Conflict,
                        format!("there is no forecast for {}: {why}", worktree.place),
                        "Try again when that is over.",
                    ));
                }
                Err(why) => {
                    reply.warnings.push(format!("{} is left out: {why}.", worktree.place));
                    reply.left_out.extend(worktree.place.worktree.clone());
                }
            }
        }
        for name in self.names.iter().filter(|name| places::named(&worktrees, name).is_none()) {
            sides.push(Side::of_branch(name, repo.branch_tip(name)?.ok_or_else(|| places::unknown(name))?));
        }
        let is_asked = |side: &Side| {
            self.names.is_empty() || self.names.iter().any(|name| is_named(&worktrees, name, &side.place))
        };
        let main = sides.remove(0);
        let mut branches = Vec::new();
        for side in sides.into_iter().filter(|side| self.names.len() < 2 || is_asked(side)) {
            let why = format!("{} has no commit in common with {}", side.place, main.place.name());
            match trial.merge_base(&main.head, &side.head)? {
                Some(base) => branches.push(Branch { changes: side.changes_since(repo, &trial, &base)?, side, base }),
                None if self.names.is_empty() || !is_asked(&side) => {
                    reply.warnings.push(format!("{why}, and is left out."));
                    reply.left_out.extend(side.place.worktree.clone());
                }
                None => {
                    return Err(Error::new(
                        Code::Conflict,
                        why,
                        "Git does not merge unrelated histories. Name another branch.",
                    ));
                }
            }
        }
        branches.retain(|branch| branch.changes.paths().next().is_some());
        for (index, branch) in branches.iter().enumerate() {
            if is_asked(&branch.side) || is_asked(&main) {
                let on_main = main.changes_since(repo, &trial, &branch.base)?;
                reply.conflicts.extend(between(&trial, [&main, &branch.side], [&on_main, &branch.changes])?);
            }
            for other in branches[index + 1..].iter().filter(|other| is_asked(&other.side) || is_asked(&branch.side)) {
                reply.conflicts.extend(between(
                    &trial,
                    [&branch.side, &other.side],
                    [&branch.changes, &other.changes],
                )?);
            }
        }
        let mut order: Vec<&Place> =
            branches.iter().filter(|branch| is_asked(&branch.side)).map(|branch| &branch.side.place).collect();
        order.sort_by_cached_key(|place| {
            let has =
                |conflict: &ForecastConflict, place: &Place| conflict.sides.iter().any(|side| side.place == *place);
            let own = || reply.conflicts.iter().filter(|conflict| has(conflict, place));
            (own().any(|conflict| has(conflict, &main.place)), own().count())
        });
        reply.order = order.iter().map(|place| place.name()).collect();
        Ok(reply)
    }
}

fn is_named(worktrees: &[places::Worktree], name: &str, place: &Place) -> bool {
    places::named(worktrees, name).map_or(place.branch.as_deref() == Some(name), |worktree| worktree.place == *place)
}

/// The worktree with all that it has not committed, or why that says nothing now.
fn whole(project: &Project) -> Result<Result<Side, String>> {
    let repo = project.repo()?;
    if let Some(operation) = repo.in_progress()? {
        return Ok(Err(format!("a git {operation} is under way")));
    }
    Ok(Side::of_worktree(project, repo.own_dirty_paths(&[RepoPath::default()])?)?
        .ok_or("it has no commit yet".to_owned()))
}

fn between(trial: &Trial, sides: [&Side; 2], changes: [&Changes; 2]) -> Result<Vec<ForecastConflict>> {
    let mut conflicts = Vec::new();
    if changes[0].may_clash_with(changes[1]) {
        conflicts.extend(conflict::all_explained(conflict::in_merge(trial, sides)?, sides)?);
    }
    conflicts.extend(doubles::of_numbers(sides, changes)?);
    conflicts.extend(doubles::of_names(trial, sides, changes, &conflicts)?);
    conflicts.extend(conflict::in_names(trial, sides, changes)?);
    conflicts.extend(conflict::in_names(trial, [sides[1], sides[0]], [changes[1], changes[0]])?);
    Ok(conflicts)
}

/// What git would stop at if the worktree's commits were merged into a branch.
pub(super) fn against_branch(
    project: &Project,
    branch: &str,
    tip: &str,
    with_uncommitted: bool,
) -> Result<Vec<ForecastConflict>> {
    let trial = Trial::of(project.repo()?)?;
    let Some(own) = Side::of_worktree(project, Vec::new())? else { return Ok(Vec::new()) };
    let there = project
        .worktrees()?
        .into_iter()
        .find(|it| it.repo().and_then(Repo::current_branch).is_ok_and(|name| name.as_deref() == Some(branch)));
    let checkout = there.as_ref().filter(|_| with_uncommitted).map(whole).transpose()?.and_then(Result::ok);
    let target = checkout.unwrap_or(Side { project: there, ..Side::of_branch(branch, tip.to_owned()) });
    conflict::all_explained(conflict::in_merge(&trial, [&own, &target])?, [&own, &target])
}

/// A line for each other worktree that has unmerged or uncommitted changes to these files.
pub fn changed_elsewhere(project: &Project, patterns: &[Pattern]) -> Result<Vec<String>> {
    let repo = project.repo()?;
    let Some(own_head) = repo.head()?.filter(|_| repo.has_linked_worktrees()) else { return Ok(Vec::new()) };
    let trial = Trial::of(repo)?;
    let mut notes = Vec::new();
    for worktree in places::all(project)?.iter().filter(|worktree| worktree.repo().root != repo.root) {
        let Ok(side) = whole(&worktree.project)? else { continue };
        let Some(base) = trial.merge_base(&own_head, &side.head)? else { continue };
        let changes = side.changes_since(repo, &trial, &base)?;
        let paths: Vec<RepoPath> =
            changes.paths().filter(|path| patterns.iter().any(|pattern| pattern.matches(path, repo.case))).collect();
        if !paths.is_empty() {
            let agents = if worktree.present.is_empty() {
                String::new()
            } else {
                format!(", where {} works,", text::list(&worktree.present))
            };
            notes.push(format!(
                "{}{agents} has changes to {} that this worktree lacks. That does not stop you.",
                worktree.place,
                text::list(paths)
            ));
        }
    }
    Ok(notes)
}

impl Reply for Forecasted {
    fn is_refusal(&self) -> bool {
        !self.conflicts.is_empty()
    }

    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 20;
        if self.conflicts.is_empty() {
            writeln!(f, "No conflict is foreseen.")?;
        }
        let is_same_file = |a: &ForecastConflict, b: &ForecastConflict| {
            a.path == b.path && a.sides[0].place == b.sides[0].place && a.sides[1].place == b.sides[1].place
        };
        let (mut shown, mut left_out) = (0, 0);
        for in_file in self.conflicts.chunk_by(is_same_file) {
            if shown >= SHOWN {
                left_out += in_file.len();
                continue;
            }
            for conflict in in_file.iter().take(conflict::HUNKS_SHOWN) {
                writeln!(f, "{conflict}")?;
                shown += 1;
            }
            if in_file.len() > conflict::HUNKS_SHOWN {
                writeln!(
                    f,
                    "and {} more in {}, of {} in all.",
                    in_file.len() - conflict::HUNKS_SHOWN,
                    in_file[0].path,
                    in_file.len()
                )?;
            }
        }
        if left_out > 0 {
            writeln!(f, "and {left_out} more. Name an agent or a branch to see only its own.")?;
        }
        if !self.order.is_empty() {
            writeln!(f, "Land in this order: {}.", self.order.join(", "))?;
        }
        for warning in &self.warnings {
            writeln!(f, "{warning}")?;
        }
        Ok(())
    }
}
