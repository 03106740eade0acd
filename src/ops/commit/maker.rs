//! The steps of one commit: drafting it, having it judged, and making it. If another lands first, they start again.

use bstr::ByteSlice;

use super::{
    Commit, CommitLock, Committed, amend, announce,
    branch::Destination,
    check, definitions,
    draft::{Basis, Draft},
    hooks, refusals, select, uncertain,
};
use crate::{
    base::{Code, Error, Result, Time, text},
    context::Call,
    credit::{calls, work::Selection},
    git::{CommitFacts, CommitMessage, ObjectId, Repo},
    ledger::{Branches, disk},
    process::check::Check,
};

/// How often to start again because another commit landed first.
const ATTEMPTS: usize = 5;

pub struct Maker<'a> {
    pub request: &'a Commit,
    pub call: &'a Call,
    /// The repository or submodule that gets the commit.
    pub repo: &'a Repo,
    pub wanted: Selection,
    pub branches: &'a Branches,
    /// If that is not the checkout's own.
    pub branch: Option<&'a str>,
}

impl Maker<'_> {
    fn destination(&self) -> Result<Option<Destination>> {
        self.branch
            .map(|name| Destination::find(self.repo, self.branches, name, self.request.onto.as_deref()))
            .transpose()
    }

    /// With the commit that it is to amend.
    fn draft(&self, destination: Option<&Destination>) -> Result<(Draft, Option<CommitFacts>)> {
        let Self { request, call, repo, .. } = *self;
        let parent = match destination {
            Some(destination) => Some(destination.branch.tip.clone()),
            None => repo.head()?,
        };
        // A new branch starts on a commit that is not its own.
        let latest = parent.as_deref().filter(|_| destination.is_none_or(|it| it.present.is_some()));
        let amended = request.amend.then(|| amend::own_latest(call, repo, latest)).transpose()?;
        if request.message.trim().is_empty() && !request.amend && !request.dry_run {
            return Ok((Draft::default(), None));
        }
        let mut draft =
            select::draft(call, repo, &self.wanted, &Basis { parent, branch: self.branch, branches: self.branches })?;
        draft.warnings.extend(destination.and_then(|destination| destination.warning.clone()));
        if let Some(amended) = amended.as_ref().filter(|_| !request.force_with_lease)
            && repo.commits(&[&amended.id, "--not", "--remotes"])?.is_empty()
        {
            draft
                .warnings
                .push("The commit that this amends has been pushed, so the next push has to be forced.".into());
        }
        Ok((draft, amended))
    }

    pub fn rehearse(&self) -> Result<Committed> {
        let Self { request, call, .. } = *self;
        let (draft, _) = self.draft(self.destination()?.as_ref())?;
        let mut reply = Committed::of(call, &draft, None, true);
        if !request.include_uncertain && !request.leave_uncertain && !draft.own_uncertain.is_empty() {
            let [include, leave] = ["include-uncertain", "leave-uncertain"].map(|name| call.reader().flag(name));
            reply.warnings.push(format!("The commit itself needs {include} or {leave}."));
        }
        reply
            .warnings
            .extend(definitions::missing(call, &draft, self.branches)?.into_iter().map(|missing| missing.what + "."));
        Ok(reply)
    }

    pub fn commit(&self, mut lock: CommitLock) -> Result<Committed> {
        let Self { request, call, repo, .. } = *self;
        let check = request.check.as_ref().or(call.project.settings.commit_check.as_ref());
        let check = check.filter(|check| !check.trim().is_empty()).map(|check| Check::in_shell(check));
        let keeps_message = request.message.trim().is_empty();
        for attempt in 0..ATTEMPTS {
            if let Some(operation) = repo.in_progress()? {
                let hint = format!(
                    "Finish it with git, or abort it. A commit of only your lines would conclude the {operation} without the rest."
                );
                return Err(Error::new(Code::Conflict, format!("a git {operation} is in progress"), hint));
            }
            let destination = self.destination()?;
            let (mut draft, amended) = self.draft(destination.as_ref())?;
            if !request.include_uncertain && !request.leave_uncertain {
                uncertain::refuse_any(call, &draft)?;
            }
            if draft.files.is_empty() && (!request.amend || keeps_message) {
                uncertain::settle(call, &draft, request.include_uncertain)?;
                // It still takes in what a reviewer has pushed.
                if let Some(destination) = destination.filter(|it| it.present.is_some()) {
                    destination.move_to(call, &destination.branch.tip, &draft)?;
                }
                return Ok(Committed::of(call, &draft, None, true));
            }
            if attempt == 0 {
                refusals::if_undefined(call, &definitions::missing(call, &draft, self.branches)?)?;
            }
            let trailers = announce::trailers(call, &draft, amended.as_ref(), keeps_message)?;
            let mut message = CommitMessage { text: &request.message, trailers, amends: request.amend };
            let (mut judged, mut failure) = (None, None);
            let runs_hooks_apart = hooks::run_apart(call, repo, &draft)?;
            if runs_hooks_apart || check.is_some() {
                (lock, (judged, failure)) = lock.without_index(|| {
                    let judged = runs_hooks_apart.then(|| hooks::judge(call, &mut draft, &message)).transpose()?;
                    Ok((judged, check.as_ref().map(|check| check::run(call, &draft, check)).transpose()?.flatten()))
                })?;
            }
            if let Some((failure, check)) = failure.zip(check.as_ref()) {
                drop(lock);
                return Err(failure.explain(call, &draft, check)?);
            }
            if let Some(judged) = &judged {
                message = CommitMessage { text: &judged.message, trailers: Vec::new(), ..message };
            }
            let made = match &destination {
                Some(destination) => destination.commit(call, &draft, &message)?.map(|commit| (commit, Vec::new())),
                None => self.commit_to_head(&lock, &draft, &message, judged.is_some())?,
            };
            if let Some((commit, said)) = made {
                drop(lock);
                return Ok(self.conclude(
                    &draft,
                    commit,
                    &[judged.map(|judged| judged.said).unwrap_or_default(), said].concat(),
                ));
            }
        }
        Err(Error::new(Code::Changed, "other commits kept landing first, so nothing was committed", "Try again."))
    }

    /// With what the hooks printed. Nothing if another commit landed first.
    fn commit_to_head(
        &self,
        lock: &CommitLock,
        draft: &Draft,
        message: &CommitMessage,
        is_judged: bool,
    ) -> Result<Option<(ObjectId, Vec<u8>)>> {
        if self.repo.head()? != draft.parent {
            return Ok(None);
        }
        let started = Time::of_stamp(disk::stamp_now());
        let outcome = lock.commit(self.call, draft, message, is_judged);
        // A hook that fixes a line and then stops the commit has still fixed it.
        if outcome.is_err() {
            self.repo.check_git_version()?;
            calls::end_git_hooks(&self.call.project, started)?;
        }
        outcome
    }

    /// The commit is made, and nothing after it may make it look as if it failed.
    fn conclude(&self, draft: &Draft, commit: ObjectId, said: &[u8]) -> Committed {
        let Self { request, call, .. } = *self;
        let mut reply = Committed { amended: request.amend, ..Committed::of(call, draft, Some(commit.clone()), false) };
        let said = anstream::adapter::strip_str(&said.to_str_lossy()).to_string();
        if !said.trim().is_empty() {
            reply.warnings.push(format!("Git's hooks said: {}", text::shorten(said.trim(), 2000)));
        }
        let outcomes = [
            uncertain::settle(call, draft, request.include_uncertain),
            announce::announce(call, draft, &commit, request.amend),
        ];
        reply.warnings.extend(outcomes.into_iter().filter_map(|outcome| Some(outcome.err()?.message)));
        reply
    }
}
