//! `pull`: a landing in the other direction. The upstream comes into a checkout where agents are at work.

use std::{collections::BTreeSet, fmt, time::Duration};

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    RECHECK,
    checkout::{Checkout, Merging, Obstacle},
    note,
};
use crate::{
    base::{AgentName, Code, Error, RepoPath, Result, env, path::StoredPath, text},
    context::{Call, Operation, Reply, Wait},
    coord::{Activity, activity},
    credit::{branches, uncommitted},
    git::{Clash, ObjectId, Replayed, Repo},
    ledger::{BranchState, Branches, LedgerTx},
    pattern::Pattern,
};

/// How often to start again because an agent has committed meanwhile.
const ATTEMPTS: usize = 5;

#[derive(Default)]
pub struct Pull {
    pub dry_run: bool,
    /// Git may ask for a password.
    pub may_ask: bool,
    pub has_fetched: bool,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Pulled {
    pub pulled: bool,
    pub branch: String,
    pub upstream: String,
    /// What the branch then pointed to.
    pub commit: Option<ObjectId>,
    /// How many the upstream had that the branch lacked.
    pub commits: usize,
    /// How many of the branch's own were put on top of those.
    pub rebased: usize,
    pub files: Vec<RepoPath>,
    /// The agents' branches whose work came with it.
    pub merged: Vec<String>,
    pub conflicts: Vec<PullConflict>,
    /// Why nothing was changed.
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// A landing or another pull is under way. No caller is shown such a reply.
    #[serde(skip)]
    is_waiting: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct PullConflict {
    pub path: RepoPath,
    /// Who has uncommitted lines there. Empty where a commit conflicts.
    pub agents: BTreeSet<AgentName>,
}

impl Operation for Pull {
    type Reply = Pulled;
    const IS_SLOW: bool = true;

    fn run(&mut self, call: &mut Call) -> Result<Pulled> {
        let repo = call.project.repo()?;
        if !std::mem::replace(&mut self.has_fetched, true) {
            let known = branches::now(repo)?;
            let names = branches::unsettled(&known);
            let refs = repo.refs(&names)?;
            let pushed = names.into_iter().filter(|name| {
                refs.remote_tip(name).is_some() || known.named(name).is_some_and(|branch| branch.seen.is_some())
            });
            repo.fetch(&refs, &Vec::from_iter(pushed), self.may_ask)?;
            env::crash_point("pull-fetched");
        }
        let Some(lock) = note::try_lock(repo)? else { return Ok(Pulled { is_waiting: true, ..Pulled::default() }) };
        note::recover(&call.project)?;
        for _ in 0..ATTEMPTS {
            match self.attempt(call, repo) {
                Err(error) if error.code == Code::Changed => {}
                Ok(mut pulled) if !self.dry_run && call.project.settings.share_credit => {
                    drop(lock);
                    let remote = repo.refs(&[])?.upstream.map(|upstream| upstream.remote);
                    pulled.warnings.extend(
                        remote.iter().flat_map(|remote| crate::ops::share::if_wanted(call, remote, self.may_ask)),
                    );
                    return Ok(pulled);
                }
                outcome => return outcome,
            }
        }
        Err(Error::new(Code::Changed, "other commits kept landing first, so nothing was pulled", "Try again."))
    }

    fn wait(&self, call: &Call, reply: &Pulled) -> Result<Option<Wait>> {
        Wait::when(reply.is_waiting, call, None, Duration::MAX, RECHECK)
    }
}

impl Pull {
    fn attempt(&self, call: &Call, repo: &Repo) -> Result<Pulled> {
        if let Some(operation) = repo.in_progress()? {
            return Err(Error::new(
                Code::Conflict,
                format!("a git {operation} is in progress"),
                "Finish it, or abort it.",
            ));
        }
        let refs = repo.refs(&[])?;
        let (Some(branch), Some(from)) = (&refs.current, repo.head()?) else {
            return Err(Error::new(Code::Conflict, "HEAD is detached, or has no commit", "Check out a branch first."));
        };
        let Some((upstream, theirs)) = refs.upstream.as_ref().and_then(|it| Some((it, it.tip.as_deref()?))) else {
            let hint = "Name one with `git branch --set-upstream-to REMOTE/BRANCH`.";
            return Err(Error::new(Code::NotFound, format!("{branch} has no upstream to pull from"), hint));
        };
        let [own, commits] = repo.commits_apart(&from, theirs)?;
        let mut reply =
            Pulled { branch: branch.clone(), upstream: upstream.name().into(), commits, ..Pulled::default() };
        if commits == 0 {
            return Ok(reply);
        }
        let known = branches::now(repo)?;
        let merged = Vec::from_iter(known.all.iter().filter(|branch| branch.state == BranchState::Merged));
        let fork = if own == 0 { None } else { repo.fork_point(upstream)? };
        let mut behind = Vec::from_iter(fork.as_deref());
        let forward = Replayed { tip: theirs.to_owned(), commits: Vec::new() };
        let mut outcome = if own == 0 { Ok(forward) } else { repo.replay(&from, theirs, &behind)? };
        // A branch that started on local commits has brought those back too, as it changed them.
        if outcome.is_err() && !merged.is_empty() {
            behind.extend(merged.iter().map(|branch| branch.start.as_str()));
            outcome = repo.replay(&from, theirs, &behind)?;
        }
        let replayed = match outcome {
            Ok(replayed) => replayed,
            Err(Clash(commit, paths)) => {
                let shown = repo.commits(&["--no-walk", &commit])?.pop().map_or(commit, |commit| commit.shown());
                reply.reason = Some(format!(
                    "the local commit {shown} conflicts with {}. Make those lines here as it has them, commit that, and pull again",
                    reply.upstream
                ));
                reply.conflicts =
                    paths.into_iter().map(|path| PullConflict { path, agents: BTreeSet::new() }).collect();
                return Ok(reply);
            }
        };
        env::crash_point("pull-rebased");
        repo.fetch_large_files(&upstream.remote, theirs, self.may_ask);
        let to = &replayed.tip;
        reply.merged = merged.iter().map(|branch| branch.name.clone()).collect();
        reply.rebased = replayed.commits.len();

        let merging = merging(repo, &known)?;
        let checkout = Checkout::new(&call.project, repo, branch, [&from, to], &merging);
        reply.files = checkout.changes()?.iter().map(|change| change.path.clone()).collect();
        if let Err(obstacle) = if self.dry_run { checkout.plan(false)?.map(drop) } else { checkout.forward()? } {
            return reply.stopped_by(call, obstacle);
        }
        if self.dry_run {
            return Ok(reply);
        }
        LedgerTx::open(repo, |ledger| {
            replayed.commits.iter().try_for_each(|(old, new)| ledger.note_amended(old, new))
        })?;
        if !merged.is_empty() {
            branches::now(repo)?;
        }
        let text = format!("pulled {} from {}", text::count(commits, "commit"), reply.upstream);
        call.project.store()?.write(|tx| activity::log(tx, &call.agent.name, Activity::Pulled, &text))?;
        Ok(Pulled { pulled: true, commit: Some(replayed.tip), ..reply })
    }
}

fn merging(repo: &Repo, known: &Branches) -> Result<Merging> {
    let (mut arriving, mut sent, mut doubtful) = (BTreeSet::new(), Vec::new(), Vec::new());
    let names = branches::unsettled(known);
    let refs = if names.is_empty() { Default::default() } else { repo.refs(&names)? };
    for branch in known.all.iter().filter(|branch| branch.state != BranchState::Pulled) {
        let files = || {
            LedgerTx::open(repo, |ledger| {
                Ok(Vec::from_iter(ledger.files_on_branch(&branch.name)?.keys().map(StoredPath::from)))
            })
        };
        if branch.state == BranchState::Merged {
            arriving.extend(known.edits_on(&branch.name));
            sent.extend(files()?);
        } else if branch.seen.is_some() && refs.remote_tip(&branch.name).is_none() {
            doubtful.extend(files()?);
        }
    }
    Ok(Merging::ByLine { arriving, sent, doubtful })
}

impl Pulled {
    fn stopped_by(mut self, call: &Call, obstacle: Obstacle) -> Result<Self> {
        if obstacle.clashes.is_empty() {
            return Ok(Self { reason: Some(obstacle.why), ..self });
        }
        let shares = uncommitted::shares(&call.project, &Vec::from_iter(obstacle.clashes.iter().map(Pattern::file)))?;
        for path in obstacle.clashes {
            let mut agents =
                BTreeSet::from_iter(shares.iter().filter(|it| it.path == path).map(|it| it.agent().clone()));
            // An ignored file is in the way.
            agents.extend(agents.is_empty().then(AgentName::human));
            self.conflicts.push(PullConflict { path, agents });
        }
        let why = format!(
            "{0} changes lines that have uncommitted work here. `git diff HEAD...{0} -- FILE` shows how. Make those lines the \
             same here, or take them out with `tagout revert AGENT FILE`, and pull again",
            text::shell_word(&self.upstream)
        );
        Ok(Self { reason: Some(why), ..self })
    }
}

impl Reply for Pulled {
    fn is_refusal(&self) -> bool {
        self.reason.is_some()
    }

    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for warning in &self.warnings {
            writeln!(f, "{warning}")?;
        }
        if let Some(why) = &self.reason {
            writeln!(f, "Nothing was changed: {why}.")?;
            let row = |PullConflict { path, agents }: &PullConflict| match agents.is_empty() {
                true => path.to_string(),
                false => format!("{path} has uncommitted lines of {}", text::list(agents)),
            };
            return f.write_str(&text::rows(20, self.conflicts.iter().map(row)));
        }
        let (branch, upstream) = (text::one_line(&self.branch), text::one_line(&self.upstream));
        if self.commits == 0 {
            return writeln!(f, "{branch} has all that {upstream} has.");
        }
        let what = format!(
            "{} from {upstream}, in {}",
            text::count(self.commits, "commit"),
            text::count(self.files.len(), "file")
        );
        match &self.commit {
            Some(commit) => writeln!(f, "Pulled {what}. {branch} is now at {}.", &commit[..10])?,
            None => writeln!(f, "Would pull {what}.")?,
        }
        if self.rebased > 0 {
            writeln!(f, "On top of that: {}.", text::count(self.rebased, "local commit"))?;
        }
        if !self.merged.is_empty() {
            writeln!(f, "It has the work of {}.", text::list(&self.merged))?;
        }
        Ok(())
    }
}
