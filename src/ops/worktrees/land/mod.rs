//! `land`: put branches on the target one at a time, each rebased and checked.

mod branch;
mod checkout;
mod note;
mod pull;
mod remove;
mod undo;

use std::{fmt, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::branch::{Lander, Stop};
pub use self::{note::finish_interrupted, pull::Pull};
use super::{
    Place,
    forecast::ForecastConflict,
    places::{self, Worktree},
};
use crate::{
    base::{Code, Error, Result, Wording, text},
    context::{Call, Operation, Reply, Wait, argument::Optional},
    coord::{Activity, Notice, Topic, activity},
    git::Repo,
};

/// The other landing sends no signal when it ends.
const RECHECK: Duration = Duration::from_millis(50);

pub type Progress = Box<dyn Fn(&str) + Send>;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Land {
    /// Agents or branches. The caller's worktree without any.
    #[serde(skip)]
    pub names: Vec<String>,
    /// Default the main checkout's branch
    #[serde(with = "Optional")]
    pub into: Option<String>,
    #[serde(skip)]
    pub check: Option<String>,
    /// Only the command line runs a check. Elsewhere one that is configured refuses the landing.
    #[serde(skip)]
    pub may_run_check: bool,
    /// As one commit
    pub squash: bool,
    #[serde(skip)]
    pub remove: bool,
    /// Only show it
    pub dry_run: bool,
    #[serde(skip)]
    pub progress: Option<Progress>,
    #[serde(skip)]
    pub has_waited: bool,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Landed {
    pub into: String,
    pub landings: Vec<Landing>,
    /// Another landing is under way. No caller is shown such a reply.
    #[serde(skip)]
    is_waiting: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Landing {
    #[serde(flatten)]
    pub place: Place,
    pub status: LandingStatus,
    /// Why it did not land.
    pub reason: Option<String>,
    /// What the target then pointed to.
    pub commit: Option<String>,
    pub commits: usize,
    pub conflicts: Vec<ForecastConflict>,
    /// Its worktree and its branch have been taken away.
    pub removed: bool,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LandingStatus {
    Landed,
    WouldLand,
    UpToDate,
    Conflict,
    CheckFailed,
    Refused,
}

impl Operation for Land {
    type Reply = Landed;
    const IS_SLOW: bool = true;

    fn run(&mut self, call: &mut Call) -> Result<Landed> {
        self.check = self.check.take().or(call.project.settings.land_check.clone());
        if self.check.as_ref().is_some_and(|check| !check.trim().is_empty()) && !self.may_run_check && !self.dry_run {
            return Err(Error::invalid(
                "a branch has to pass the land_check here, and this tool runs no command",
                "Run `tagout land` in your shell.",
            ));
        }
        let repo = call.project.repo()?;
        let Some(lock) = note::try_lock(repo)? else {
            if let (Some(progress), false) = (&self.progress, std::mem::replace(&mut self.has_waited, true)) {
                progress("waiting for another landing");
            }
            return Ok(Landed { is_waiting: true, ..Landed::default() });
        };
        note::recover(&call.project)?;
        let worktrees = places::all(&call.project)?;
        let into = self.target_branch(repo, &worktrees)?;
        let target = worktrees.iter().find(|worktree| worktree.place.branch.as_ref() == Some(&into));
        if target.is_none()
            && let Some(busy) =
                worktrees.iter().find(|worktree| worktree.repo().branch_being_rebased().as_ref() == Some(&into))
        {
            return Err(Error::new(
                Code::Conflict,
                format!("a git rebase of {into} is under way in {}", busy.place),
                "Finish or abort it.",
            ));
        }
        let mut landings = Vec::new();
        for source in self.sources(repo, &worktrees)? {
            let mut landing = Landing {
                place: source.place.clone(),
                status: LandingStatus::Refused,
                reason: None,
                commit: None,
                commits: 0,
                conflicts: Vec::new(),
                removed: false,
                notes: Vec::new(),
            };
            // An error must not hide that earlier branches have landed.
            let outcome = Lander { land: self, call, lock: &lock, source, into: &into, target }.run(&mut landing);
            if let Err(Stop(status, why)) =
                outcome.unwrap_or_else(|error| Err(Stop(LandingStatus::Refused, error.message)))
            {
                (landing.status, landing.reason) = (status, Some(why));
                note::recover(&call.project)?;
            }
            if !self.dry_run {
                landing.notes.extend(announce(call, source, &into, &landing).err().map(|error| error.message));
            }
            if self.remove && !self.dry_run && landing.reason.is_none() {
                match remove::if_unused(call, source, &worktrees, &into).unwrap_or_else(|error| Err(error.message)) {
                    Ok(note) => {
                        landing.removed = true;
                        landing.notes.extend(note);
                    }
                    Err(why) => landing.notes.push(format!("Its worktree stays: {why}.")),
                }
            }
            landings.push(landing);
        }
        Ok(Landed { into, landings, is_waiting: false })
    }

    fn wait(&self, call: &Call, reply: &Landed) -> Result<Option<Wait>> {
        Wait::when(reply.is_waiting, call, None, Duration::MAX, RECHECK)
    }
}

impl Land {
    fn target_branch(&self, repo: &Repo, worktrees: &[Worktree]) -> Result<String> {
        let main = &worktrees[0];
        let Some(into) = self.into.clone().or(main.place.branch.clone()).or(main.repo().branch_being_rebased()) else {
            return Err(Error::new(
                Code::Conflict,
                format!("HEAD is detached in the main checkout, {}", main.place),
                Wording::new(|to| format!("Name the branch to land on, with {}.", to.flag("into"))),
            ));
        };
        if repo.branch_tip(&into)?.is_none() {
            return Err(Error::new(
                Code::NotFound,
                format!("there is no branch {}", text::quote(&into)),
                "`git branch` lists them.",
            ));
        }
        Ok(into)
    }

    /// Every name is looked up before anything lands.
    fn sources<'w>(&self, repo: &Repo, worktrees: &'w [Worktree]) -> Result<Vec<&'w Worktree>> {
        if self.names.is_empty() {
            return Ok(worktrees.iter().filter(|worktree| worktree.repo().root == repo.root).collect());
        }
        let mut sources: Vec<&Worktree> = Vec::new();
        for name in &self.names {
            let is_rebased = |worktree: &&Worktree| worktree.repo().branch_being_rebased().as_ref() == Some(name);
            match places::named(worktrees, name).or_else(|| worktrees.iter().find(is_rebased)) {
                Some(source) if sources.iter().any(|earlier| earlier.id == source.id) => {}
                Some(source) => sources.push(source),
                None if repo.branch_tip(name)?.is_none() => return Err(places::unknown(name)),
                None => {
                    let hint =
                        format!("It is rebased and checked in one: `git worktree add DIR {}`.", text::shell_word(name));
                    return Err(Error::new(
                        Code::NotFound,
                        format!("no worktree has the branch {}", text::quote(name)),
                        hint,
                    ));
                }
            }
        }
        Ok(sources)
    }
}

/// A refusal is the caller's to deal with. A conflict or a failed check is for the branch's agents.
fn announce(call: &Call, source: &Worktree, into: &str, landing: &Landing) -> Result<()> {
    let (me, branch) = (&call.agent.name, source.place.name());
    let (kind, text) = match (landing.status, &landing.reason) {
        (LandingStatus::Landed, _) => (Activity::Landed, format!("landed {branch} on {into}")),
        (LandingStatus::Conflict | LandingStatus::CheckFailed, Some(why)) => {
            (Activity::NotLanded, format!("could not land {branch}: {why}"))
        }
        _ => return Ok(()),
    };
    let details: String = landing.conflicts.iter().take(3).map(|conflict| format!("\n{conflict}")).collect();
    let advice = if landing.reason.is_none() {
        ". Its files may have changed with that, so read them again before you edit."
    } else {
        ""
    };
    call.project.store()?.write(|tx| {
        for agent in source
            .agents
            .iter()
            .filter(|agent| *agent != me && (landing.reason.is_some() || source.present.contains(agent)))
        {
            Notice::new(agent, Topic::Landing, format!("{me} {text}{advice}{details}")).send_to_author(tx)?;
        }
        activity::log(tx, me, kind, text.lines().next().unwrap_or_default())
    })
}

impl Reply for Landed {
    fn is_refusal(&self) -> bool {
        self.landings.iter().any(|landing| landing.reason.is_some())
    }

    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let into = text::one_line(&self.into);
        for landing in &self.landings {
            let (name, commits) = (landing.place.name(), text::count(landing.commits, "commit"));
            match (&landing.reason, &landing.commit) {
                (Some(why), _) => writeln!(f, "{name} did not land: {why}")?,
                (_, Some(commit)) => {
                    writeln!(f, "Landed {commits} of {name} on {into}, which is now at {}.", &commit[..10])?
                }
                _ if landing.status == LandingStatus::WouldLand => {
                    writeln!(f, "Would land {commits} of {name} on {into}.")?
                }
                _ => writeln!(f, "{name} has nothing that {into} lacks.")?,
            }
            for conflict in landing.conflicts.iter().take(10) {
                writeln!(f, "{conflict}")?;
            }
            if landing.removed {
                writeln!(f, "Removed its worktree and its branch.")?;
            }
            for note in &landing.notes {
                writeln!(f, "{note}")?;
            }
        }
        Ok(())
    }
}
