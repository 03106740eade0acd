//! Landing one branch: the refusals, the rebase, the check and the fast-forward.

use super::{
    Land, Landing, LandingStatus,
    checkout::{Checkout, Merging},
    note::{self, Step},
    undo,
};
use crate::{
    base::{AgentName, Code, Error, IoContext, RepoPath, Result, env, text},
    context::Call,
    coord::leases,
    credit::scan::ScanScope,
    ledger::{self, disk::Stat, turns},
    ops::{
        alone,
        worktrees::{forecast, places::Worktree},
    },
    process::check::Check,
    store::{FileLock, Tx},
};

/// How often to start again because the target moved meanwhile.
const ATTEMPTS: usize = 3;

/// Why a branch did not land.
pub struct Stop(pub LandingStatus, pub String);

pub struct Lander<'a> {
    pub land: &'a Land,
    pub call: &'a Call,
    pub lock: &'a FileLock,
    pub source: &'a Worktree,
    pub into: &'a str,
    /// The worktree that has that branch checked out.
    pub target: Option<&'a Worktree>,
}

fn refused<T>(why: String) -> Result<Result<T, Stop>> {
    Ok(Err(Stop(LandingStatus::Refused, why)))
}

impl Lander<'_> {
    /// Fills in `landing`, unless the branch has to stop.
    pub fn run(&self, landing: &mut Landing) -> Result<Result<(), Stop>> {
        let branch = match self.check_ready()? {
            Ok(branch) => branch,
            Err(stop) => return Ok(Err(stop)),
        };
        for _ in 0..ATTEMPTS {
            match self.attempt(branch, landing) {
                Err(error) if error.code == Code::Changed => self.say("the target has moved, so it starts again"),
                outcome => return outcome,
            }
        }
        refused(format!("other commits kept reaching {} first. Try again", self.into))
    }

    fn say(&self, step: &str) {
        if let Some(progress) = &self.land.progress {
            progress(&format!("{}: {step}", self.source.place.name()));
        }
    }

    fn check_ready(&self) -> Result<Result<&str, Stop>> {
        for worktree in [Some(self.source), self.target].into_iter().flatten() {
            if let Some(operation) = worktree.repo().in_progress()? {
                return refused(format!("a git {operation} is under way in {}. Finish or abort it", worktree.place));
            }
        }
        let Some(branch) = self.source.place.branch.as_deref() else {
            return refused("its HEAD is detached. Give it a branch with `git switch -c NAME`".into());
        };
        if branch == self.into {
            return refused("it is the target itself. Name another branch, or run this in its worktree".into());
        }
        let busy = self.in_mid_turn()?;
        if !busy.is_empty() {
            return refused(format!(
                "{} is in the middle of a turn there. Wait for it to end, or ask it to land",
                text::list(busy)
            ));
        }
        let dirty = self.source.repo().dirty_paths(&[RepoPath::default()])?;
        if !dirty.is_empty() {
            return refused(format!("it has uncommitted changes in {}. Commit them first", text::list(dirty)));
        }
        Ok(Ok(branch))
    }

    /// The others who are answering a prompt, working on a task or holding files there.
    fn in_mid_turn(&self) -> Result<Vec<&AgentName>> {
        let (project, mut busy) = (&self.source.project, Vec::new());
        let here = project.worktree()?;
        for name in self.source.present.iter().filter(|name| !self.call.agent.acts_for(name)) {
            let has_turn = ledger::read(project.repo()?, |tx| turns::is_in_one(tx, name))? == Some(true);
            let holds_files = |tx: &Tx| {
                Ok(leases::of_agent(tx, name)?
                    .iter()
                    .any(|lease| lease.is_reservation() && lease.worktree == here && lease.is_in_force(tx.now)))
            };
            if has_turn || project.store()?.read(holds_files)? {
                busy.push(name);
            }
        }
        Ok(busy)
    }

    fn attempt(&self, branch: &str, landing: &mut Landing) -> Result<Result<(), Stop>> {
        let (repo, into) = (self.source.repo(), self.into);
        let Some((from, mut tip)) = repo.branch_tip(into)?.zip(repo.head()?) else {
            return refused("it has no commit yet".into());
        };
        let Some(base) = repo.merge_base(&from, &tip)? else {
            return refused(format!("it has no commit in common with {into}"));
        };
        landing.commits = repo.commits_ahead(&tip, &from)?;
        if landing.commits == 0 {
            landing.status = LandingStatus::UpToDate;
            return Ok(Ok(()));
        }
        if self.land.dry_run {
            landing.conflicts = forecast::against_branch(&self.source.project, into, &from, true)?;
            landing.status = LandingStatus::WouldLand;
            if let Some(target) = self.target.filter(|_| base == from)
                && let Err(obstacle) = self.checkout(target, &from, &tip).plan(false)?
            {
                return Ok(Err(Stop(LandingStatus::Conflict, obstacle.why)));
            }
            return Ok(if landing.conflicts.is_empty() {
                Ok(())
            } else {
                Err(Stop(LandingStatus::Conflict, format!("it would conflict with {into}")))
            });
        }
        let before_rebase = self.changed_files(&base, &tip)?;
        self.record_files(before_rebase.clone())?;
        if base != from {
            if let Err(stop) = self.rebase(&base, &from, &tip, landing)? {
                return Ok(Err(stop));
            }
            tip = repo.head()?.unwrap_or(tip);
            landing.commits = repo.commits_ahead(&tip, &from)?;
        }
        // With their earlier names, in case the target has renamed them.
        self.record_files([before_rebase, self.changed_files(&from, &tip)?].concat())?;
        // Known now, this spares a long check.
        if let Some(target) = self.target.filter(|_| self.land.check.is_some())
            && let Err(obstacle) = self.checkout(target, &from, &tip).plan(false)?
        {
            return Ok(Err(Stop(LandingStatus::Conflict, obstacle.why)));
        }
        if let Some(check) = &self.land.check
            && let Some(output) = self.failure_of(check)?
        {
            return Ok(Err(Stop(
                LandingStatus::CheckFailed,
                format!("{} failed on top of {into}. The end of its output:\n{output}", text::quote(check)),
            )));
        }
        let landed = if self.land.squash && landing.commits > 1 { repo.squash(&from, &tip)? } else { tip.clone() };
        self.say(&format!("moving {into}"));
        match self.target {
            Some(target) => {
                if let Err(obstacle) = self.checkout(target, &from, &landed).forward()? {
                    return Ok(Err(Stop(LandingStatus::Conflict, obstacle.why)));
                }
            }
            None => repo.move_branch(into, &from, &landed).map_err(|error| Error { code: Code::Changed, ..error })?,
        }
        // A commit that was made there meanwhile keeps the branch where it is.
        if landed != tip && repo.move_branch(branch, &tip, &landed).is_ok() {
            landing.commits = 1;
        }
        (landing.status, landing.commit) = (LandingStatus::Landed, Some(landed));
        Ok(Ok(()))
    }

    fn checkout<'c>(&'c self, target: &'c Worktree, from: &'c str, to: &'c str) -> Checkout<'c> {
        Checkout::new(&target.project, self.source.repo(), self.into, [from, to], &Merging::AsGit)
    }

    /// Brings the ledger up to date with the branch's files, from which the target takes their credit.
    fn record_files(&self, paths: Vec<RepoPath>) -> Result<()> {
        ScanScope::of_files(paths).scan(&self.source.project, |_| Ok(()))
    }

    fn changed_files(&self, from: &str, to: &str) -> Result<Vec<RepoPath>> {
        let changes = self.source.repo().between(Some(from), to)?.into_iter();
        Ok(changes
            .filter(|change| change.before.is_some() || change.after.is_some())
            .map(|change| change.path)
            .collect())
    }

    fn rebase(&self, base: &str, onto: &str, tip: &str, landing: &mut Landing) -> Result<Result<(), Stop>> {
        let (repo, into) = (self.source.repo(), self.into);
        // Git overwrites an ignored file without a word.
        let added = repo
            .between(Some(base), onto)?
            .into_iter()
            .filter(|change| change.before.is_none())
            .map(|change| change.path);
        let present = added.filter(|path| Stat::of_any_spelling(repo, path).is_ok_and(|stat| stat.exists()));
        let mut in_the_way: Vec<RepoPath> = present.map(|path| repo.other_name(&path).unwrap_or(path)).collect();
        let tracked = repo.entries_in_commit(Some(tip), &in_the_way)?;
        in_the_way.retain(|path| !tracked.contains_key(path));
        if !in_the_way.is_empty() {
            return refused(format!(
                "{into} now tracks {}, which would overwrite what is ignored there. Move that aside",
                text::list(in_the_way)
            ));
        }
        // A rebase would drop what a merge commit changes itself. For one commit only the net change counts.
        let merges = self.land.squash || repo.has_merges(tip, onto)?;
        self.say(&if merges { format!("merging {into} into it") } else { format!("rebasing onto {into}") });
        Step::Rebasing { worktree: self.source.id.clone(), onto: Some(onto.to_owned()) }.begin(repo)?;
        let lock = self.lock.share().context("share the lock of", &repo.state_dir())?;
        let stopped = if merges { repo.merge_in(onto, into, lock)? } else { repo.rebase(onto, lock)? };
        env::crash_point("land-rebased");
        if stopped.is_some() {
            undo::rebase(repo, Some(onto), true)?;
        }
        note::clear(repo)?;
        match stopped {
            None => Ok(Ok(())),
            Some(stopped) if stopped.conflicts.is_empty() => {
                refused(format!("git could not rebase it: {}", text::shorten(&stopped.said, 1000)))
            }
            Some(stopped) => {
                // An older git cannot show the lines, and the files are named all the same.
                let found = forecast::against_branch(&self.source.project, into, onto, false);
                let verb = if merges { "merge" } else { "rebase" };
                let mut advice =
                    format!("Run `git {verb} {}` there, resolve that, and land again", text::shell_word(into));
                if found.as_ref().is_ok_and(Vec::is_empty) {
                    advice += ". Only a commit on the way conflicts, so it also lands squashed";
                }
                landing.conflicts = found.unwrap_or_default();
                Ok(Err(Stop(
                    LandingStatus::Conflict,
                    format!("it conflicts with {into} in {}. {advice}", text::list(stopped.conflicts)),
                )))
            }
        }
    }

    /// The end of the check's output, if it fails.
    fn failure_of(&self, check: &str) -> Result<Option<String>> {
        self.say(&format!("running {}", text::quote(check)));
        // The worktree is clean, and so is the tree to check.
        let checked = alone::run_in_place(&Check::in_shell(check), &self.source.repo().root)?;
        env::crash_point("land-checked");
        Ok((!checked.status.success()).then(|| checked.to_string()))
    }
}
