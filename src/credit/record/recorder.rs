//! Turning a changed file into edits, one for each credit that its lines have.

use super::{
    event::{Edited, Event, RecordedFile, State},
    git_lookup::{GitChange, GitLookup},
    half_written,
    origins::{Origins, weakest_proof},
    renames::Vanished,
};
use crate::{
    base::Result,
    context::Project,
    credit::{
        attribute::{Action, Claim, Likelihood, Step, only_respaces, steps_between, winner},
        evidence::{ChangedFile, FileEvidence, Gatherer, bystanders_of, windows::EndingCall},
        uncertain,
        work::Landings,
    },
    ledger::{AuthorId, Cause, Claimant, Content, Credit, Evidence, LedgerTx, Proof, Window, version},
};

pub struct Recorder<'a> {
    ledger: &'a LedgerTx<'a>,
    gatherer: Gatherer<'a>,
    origins: Origins<'a>,
    vanished: Vanished,
    /// Those of the file that is being recorded.
    events: Vec<Event>,
}

fn by_git() -> Vec<Claimant> {
    vec![Claimant { window: "git".into(), author: None, proof: Proof::Git, is_firm: true }]
}

fn whole(claimants: Vec<Claimant>) -> Step {
    Step { content: None, claimants, untouched: None }
}

impl<'a> Recorder<'a> {
    pub fn new(ledger: &'a LedgerTx<'a>, project: &'a Project, endings: &'a [EndingCall]) -> Result<Self> {
        Ok(Recorder {
            ledger,
            gatherer: Gatherer::new(ledger, project, endings),
            origins: Origins { ledger, git: GitLookup::new(ledger), landings: Landings::new(ledger) },
            vanished: Vanished::new(ledger.last_edit()?),
            events: Vec::new(),
        })
    }

    /// Those who listen ask git about the same files, and share its answers.
    pub fn git(&mut self) -> &mut GitLookup<'a> {
        &mut self.origins.git
    }

    pub fn record(&mut self, mut file: ChangedFile) -> Result<RecordedFile> {
        let mut evidence = self.gatherer.gather(&file, None)?;
        let has_changed = self.record_change(&mut file, &mut evidence)?;
        Ok(RecordedFile { file, evidence, has_changed, events: std::mem::take(&mut self.events) })
    }

    fn record_change(&mut self, file: &mut ChangedFile, evidence: &mut FileEvidence) -> Result<bool> {
        let (ledger, git) = (self.ledger, &mut self.origins.git);
        let mut state = match &file.head {
            Some(head) => {
                State { edit: Some(head.edit), version: head.version, stamp: head.stamp, commit: head.commit.clone() }
            }
            None if evidence.is_empty() || self.vanished.came_with_submodule(ledger, git, file, evidence)? => {
                State::default()
            }
            None => self.origins.start_from_git(file)?,
        };
        let mut old = self.load(&state, evidence)?;
        if state.version.is_some()
            && state.version != version(&file.content)
            && file.is_on_disk
            // A client runs its formatter beside the second hook of an edit.
            && !(evidence.is_written() && file.windows.iter().all(|it| !matches!(it.cause, Cause::Edit { .. })))
        {
            if !evidence.is_written()
                && old.as_ref().is_some_and(|old| half_written::is_unfinished(file, old, evidence))
            {
                return Ok(false);
            }
            half_written::await_refill(ledger.repo, file)?;
        }
        if state.edit.is_some() && state.version == version(&file.content) {
            return Ok(false);
        }
        let has_changed = state.edit.is_some() || !evidence.is_empty();

        let start = state.edit;
        if state.version.is_none() && file.content.is_some() {
            match self.vanished.record_rename(ledger, &mut self.origins.git, file, &state, evidence)? {
                Some((renamed, from, moved)) => {
                    state = renamed;
                    self.events.push(moved);
                    *evidence = self.gatherer.gather(file, Some(&from))?;
                }
                None => evidence.doubt_creation(file),
            }
        }
        if state.edit == start {
            state = self.skip_passing_states(file, state, evidence)?;
        }
        if state.edit != start {
            if state.version == version(&file.content) {
                return Ok(has_changed);
            }
            old = self.load(&state, evidence)?;
        }

        let mut steps = if evidence.is_empty() {
            vec![whole(Vec::new())]
        } else {
            steps_between(&old, &file.content, &evidence.claims())
        };
        let is_spelled_out = |step: &Step| winner(&step.claimants).is_some_and(|it| it.proof < Proof::Generated);
        if state.edit == start && !steps.iter().all(is_spelled_out) && self.gatherer.add_tidying(file, evidence)? {
            old = state.version.map(|version| ledger.load(version)).transpose()?;
            let tidied = steps_between(&old, &file.content, &evidence.claims());
            if tidied.iter().flat_map(|step| &step.claimants).any(|claimant| claimant.proof == Proof::Tidied) {
                steps = tidied;
            }
        }
        // Lines that were taken away during a call, as by a stash, may have come back before it wrote.
        // A copy may be a backup.
        let was_changed_meanwhile =
            |window: &Window| matches!(window.cause, Cause::Edit { .. }) && start > Some(window.state.last_edit);
        let mut may_be_old = evidence.git_ran || evidence.is_copy || evidence.windows().any(was_changed_meanwhile);
        // What is nobody's anyway needs no second opinion.
        if weakest_proof(&steps).is_some() {
            let changes = self.origins.git_changes(file, &state, &old, &steps, evidence)?;
            if !changes.is_empty() {
                may_be_old = true;
                steps = self.steps_with_git(file, &mut state, old, changes, evidence)?;
            }
        }
        for step in steps {
            state = self.record_step(file, &state, step, evidence, may_be_old)?;
        }
        Ok(has_changed)
    }

    /// What git brought is never the work of the agent that ran git.
    fn steps_with_git(
        &mut self,
        file: &ChangedFile,
        state: &mut State,
        mut old: Option<Content>,
        changes: Vec<GitChange>,
        evidence: &FileEvidence,
    ) -> Result<Vec<Step>> {
        if changes.iter().any(|change| version(&change.to) == version(&file.content)) {
            return Ok(vec![whole(by_git())]);
        }
        let mut actions: Vec<Action> = Vec::new();
        for change in changes {
            // Git found the file clean, so exactly this version was on the disk for a while.
            if change.likelihood == Likelihood::Sure && version(&change.from) == state.version {
                *state = self.append(file, state, &change.to, whole(by_git()), evidence, true)?;
                old = change.to;
            } else {
                actions.push(change.action());
            }
        }
        let mut claims = evidence.claims();
        claims.extend(actions.iter().map(|action| Claim {
            window: "git",
            author: None,
            has_run: true,
            is_found: false,
            action,
        }));
        Ok(steps_between(&old, &file.content, &claims))
    }

    /// A change that nobody claims is recorded without reading what it changed.
    fn load(&self, state: &State, evidence: &FileEvidence) -> Result<Option<Content>> {
        match state.version {
            Some(version) if !evidence.is_empty() => self.ledger.load(version).map(Some),
            _ => Ok(None),
        }
    }

    /// Goes back to the file as it was before a scan caught it half written.
    fn skip_passing_states(&mut self, file: &ChangedFile, state: State, evidence: &FileEvidence) -> Result<State> {
        let Some(head) = file.head.as_ref() else { return Ok(state) };
        let Some((passing, before)) =
            half_written::passing_states(self.ledger, &mut self.origins.git, head.edit, file, evidence)?
        else {
            return Ok(state);
        };
        let writers: Vec<AuthorId> = evidence.windows().map(|window| window.author).collect();
        for mut edit in passing {
            edit.detail.told = writers.clone();
            edit.detail.claimants.clear();
            self.ledger.set_credit(&mut edit, Credit::default())?;
        }
        let mut edit = self.ledger.draft_edit(&file.path, state.edit, before.version, Credit::default(), before.stamp);
        edit.detail.same_as = Some(before.id);
        edit.detail.told = writers;
        self.ledger.append(&mut edit, None)?;
        Ok(state.after(&edit))
    }

    fn record_step(
        &mut self,
        file: &ChangedFile,
        state: &State,
        mut step: Step,
        evidence: &FileEvidence,
        may_be_old: bool,
    ) -> Result<State> {
        let content = match (step.content.take(), &file.content) {
            (Some(bytes), Some(new)) => {
                let mode = match state.version {
                    Some(old) if !evidence.may_change_mode() => old.mode,
                    _ => new.version.mode,
                };
                Some(Content::new(bytes.into(), mode))
            }
            _ => file.content.clone(),
        };
        self.append(file, state, &content, step, evidence, may_be_old)
    }

    /// `may_be_old` says that the lines may have been written before, and only have come back now.
    fn append(
        &mut self,
        file: &ChangedFile,
        state: &State,
        content: &Option<Content>,
        step: Step,
        evidence: &FileEvidence,
        may_be_old: bool,
    ) -> Result<State> {
        let (ledger, stamp, claimants) = (self.ledger, file.stat.stamp(), step.claimants);
        let mut credit = uncertain::credit_for(&claimants, |key| evidence.window(key));
        if credit.is_nobodys()
            && evidence.git_ran
            && (content.is_none() || ledger.holder_of(&file.path)?.0.index_written_at() >= stamp)
        {
            credit = Credit::of_git();
        }
        let mut edit =
            ledger.draft_edit(&file.path, state.edit, ledger.save_any(content, state.version)?, credit, stamp);
        edit.turn = winner(&claimants).and_then(|claimant| evidence.turn_of(&claimant.window));
        edit.detail.untouched = step.untouched;
        if let Some((old, new)) = state.version.zip(content.as_ref())
            && edit.credit.is_uncertain()
            && old.is_text()
            && old.mode == new.version.mode
        {
            edit.detail.is_spacing = only_respaces(&ledger.load(old)?.bytes, &new.bytes);
        }
        edit.detail.commit_before = state.commit.clone();
        let mut edited = Edited::new(edit, state, content, &claimants, evidence);

        self.find_origin(file, &mut edited, may_be_old)?;
        let edit = &mut edited.edit;
        if edit.credit.evidence == Evidence::Git {
            let with_git = file.windows.iter().filter(|window| window.runs_git());
            edit.detail.told = with_git.map(|window| window.author).collect();
        }
        if edit.credit.is_nobodys() && stamp <= ledger.repo.carrying_since() && self.git().is_merging()? {
            edit.detail.merged_onto = ledger.head_commit()?.map(str::to_owned);
        }
        edit.detail.claimants = uncertain::still_open(claimants, &edit.credit);
        ledger.append(edit, file.signature_at(edit.version))?;
        self.origins.note_repeats(edit)?;

        // A hook's change may be a bystander's work, but the bystander did nothing to make it.
        edited.suspected.candidates.retain(|candidate| bystanders_of(edit).all(|it| it != *candidate));
        if edited.suspected.is_uncertain() && edited.suspected.candidates.is_empty() {
            edited.suspected = Credit::default();
        }
        let state = state.after(edit);
        self.events.push(Event::Edited(Box::new(edited)));
        Ok(state)
    }

    /// Notes the earlier state, if any, whose lines the edit only brings back. Those keep their authors.
    fn find_origin(&mut self, file: &ChangedFile, edited: &mut Edited, may_be_old: bool) -> Result<()> {
        let Edited { edit, before, suspected, is_named, is_guess, .. } = edited;
        if edit.credit.is_nobodys() {
            return self.origins.find_authors(edit, before);
        }
        if !*is_named && edit.version == version(&file.content) {
            // Lines that an agent has reverted and writes again are new work, whoever wrote them first.
            let is_own = |credit: &Credit| {
                credit.likely().is_some()
                    && credit.likely() == suspected.likely()
                    && credit.evidence != Evidence::Rewrite
            };
            let may_undo = |credit: &Credit| *is_guess || is_own(credit) || credit.evidence == Evidence::Git;
            edit.detail.same_as = half_written::restored_state(self.ledger, self.git(), before.edit, file, may_undo)?;
        }
        if edit.detail.same_as.is_some() && *is_guess {
            edit.credit = Credit::default();
        } else if edit.detail.same_as.is_none() && may_be_old && edit.version.is_some() {
            edit.detail.sources = self.origins.sources(edit)?;
        }
        Ok(())
    }
}
