//! Turning a changed file into edits, one for each credit that its lines have.

use super::{
    ChangedFile, EndingCall, Findings,
    evidence::{FileEvidence, Gatherer},
    git_lookup::GitLookup,
    half_written,
    lost_work::Overwrite,
    renames::Vanished,
    version,
};
use crate::{
    base::{RepoPath, Result, env},
    context::Project,
    credit::{
        attribute,
        attribute::{Claim, Judgement, Step, Versions, decide},
        calls, losses, sharing,
        sharing::Owners,
        uncertain,
        work::Landings,
    },
    git::ObjectId,
    ledger::{AuthorId, Cause, Claimant, Content, Credit, Edit, Evidence, Ground, LedgerTx, Version, Window},
    weave::EditId,
};

const FILES_PER_LOOKUP: usize = 200;

/// Where a file's history stands while it is being recorded.
#[derive(Clone, Default)]
pub(super) struct State {
    pub edit: Option<EditId>,
    pub version: Option<Version>,
    pub stamp: i64,
    /// What was checked out then.
    pub commit: Option<ObjectId>,
}

impl State {
    pub fn after(&self, edit: &Edit) -> State {
        State { edit: Some(edit.id), version: edit.version, ..self.clone() }
    }
}

pub(super) struct Recorder<'a> {
    pub ledger: &'a LedgerTx<'a>,
    pub project: &'a Project,
    gatherer: Gatherer<'a>,
    pub git: GitLookup<'a>,
    pub vanished: Vanished,
    pub landings: Landings<'a>,
    pub owners: Owners<'a>,
    pub findings: Findings,
}

/// `read` gives the file at a path, if it has changed.
pub(super) fn record_all(
    ledger: &LedgerTx,
    project: &Project,
    paths: &[RepoPath],
    endings: &[EndingCall],
    read: impl Fn(&RepoPath) -> Result<Option<ChangedFile>>,
) -> Result<Findings> {
    if paths.is_empty() {
        return Ok(Findings::default());
    }
    let mut recorder = Recorder {
        ledger,
        project,
        gatherer: Gatherer::new(ledger, project, endings),
        git: GitLookup::new(ledger),
        vanished: Vanished::new(ledger.last_edit()?),
        landings: Landings::new(ledger),
        owners: Owners::new(ledger, project),
        findings: Findings::default(),
    };
    let mut has_recorded = false;
    for some in paths.chunks(FILES_PER_LOOKUP) {
        recorder.git.turn_to(some);
        for path in some {
            env::crash_point(&format!("scan-before-{path}"));
            if ledger.give_way()? {
                recorder.owners.forget_credits();
            }
            if let Some(file) = read(path)? {
                recorder.record_file(file)?;
                has_recorded = true;
            }
        }
    }
    env::crash_point("scan-recorded");
    if has_recorded {
        recorder.findings.losses = losses::settle(ledger, &recorder.findings.changed)?;
    }
    Ok(recorder.findings)
}

pub(super) fn steps_between(old: &Option<Content>, new: &Option<Content>, claims: &[Claim]) -> Vec<Step> {
    let is_text = old.iter().chain(new).all(|content| content.version.is_text());
    let [old, new] = [old, new].map(|side| side.as_ref().map(|content| &content.bytes[..]));
    attribute::attribute(Versions { old, new, is_text }, claims)
}

pub(super) fn whole(claimants: Vec<Claimant>) -> Step {
    Step { content: None, claimants, untouched: None }
}

/// The weakest ground on which any of these steps would go to an agent.
pub(super) fn weakest_ground(steps: &[Step]) -> Option<Ground> {
    steps.iter().filter_map(|step| step.claimants.iter().map(|claimant| claimant.ground).min()).max()
}

impl Recorder<'_> {
    fn record_file(&mut self, mut file: ChangedFile) -> Result<()> {
        let mut evidence = self.gatherer.gather(&file, None)?;
        let mut state = match &file.head {
            Some(head) => {
                State { edit: Some(head.edit), version: head.version, stamp: head.stamp, commit: head.commit.clone() }
            }
            None if evidence.is_empty() || self.came_with_submodule(&file, &evidence)? => State::default(),
            None => self.start_from_git(&file)?,
        };
        let mut old = self.load(&state, &evidence)?;
        if state.version.is_some()
            && state.version != version(&file.content)
            && file.is_on_disk
            && !evidence.is_written()
        {
            if old.as_ref().is_some_and(|old| half_written::is_unfinished(&file, old, &evidence)) {
                return Ok(());
            }
            half_written::await_refill(self.ledger.repo, &mut file)?;
        }
        if state.edit.is_some() && state.version == version(&file.content) {
            return Ok(());
        }
        if state.edit.is_some() || !evidence.is_empty() {
            self.findings.changed.push(file.path.clone());
        }

        let start = state.edit;
        if state.version.is_none() && file.content.is_some() {
            match self.record_rename(&file, &state, &evidence)? {
                Some((renamed, from)) => {
                    state = renamed;
                    evidence = self.gatherer.gather(&file, Some(&from))?;
                }
                None => evidence.doubt_creation(&file),
            }
        }
        if state.edit == start {
            state = self.skip_passing_states(&file, state, &evidence)?;
        }
        if state.edit != start {
            if state.version == version(&file.content) {
                return Ok(());
            }
            old = self.load(&state, &evidence)?;
        }

        let mut steps = if evidence.is_empty() {
            vec![whole(Vec::new())]
        } else {
            steps_between(&old, &file.content, &evidence.claims())
        };
        // Lines that were taken away during a call, as by a stash, may have come back before it wrote.
        // A copy may be a backup.
        let was_changed_meanwhile =
            |window: &Window| matches!(window.cause, Cause::Edit { .. }) && start > Some(window.state.last_edit);
        let mut may_be_old = evidence.git_ran || evidence.is_copy || evidence.windows().any(was_changed_meanwhile);
        // What is nobody's anyway needs no second opinion.
        if weakest_ground(&steps).is_some() {
            let changes = self.git_changes(&file, &state, &old, &steps, &evidence)?;
            if !changes.is_empty() {
                may_be_old = true;
                steps = self.steps_with_git(&file, &mut state, old, changes, &evidence)?;
            }
        }
        for step in steps {
            state = self.record_step(&file, &state, step, &evidence, may_be_old)?;
        }
        Ok(())
    }

    /// A change that nobody claims is recorded without reading what it changed.
    fn load(&self, state: &State, evidence: &FileEvidence) -> Result<Option<Content>> {
        match state.version {
            Some(version) if !evidence.is_empty() => self.ledger.load(version).map(Some),
            _ => Ok(None),
        }
    }

    pub(super) fn save(&self, content: &Option<Content>) -> Result<Option<Version>> {
        content.as_ref().map(|content| self.ledger.save(content)).transpose()
    }

    pub(super) fn signature(&self, file: &ChangedFile, edit: &Edit) -> Option<String> {
        if file.is_on_disk && edit.version == version(&file.content) { file.stat.trusted_signature() } else { None }
    }

    /// Goes back to the file as it was before a scan caught it half written.
    fn skip_passing_states(&mut self, file: &ChangedFile, state: State, evidence: &FileEvidence) -> Result<State> {
        let Some(head) = file.head.as_ref() else { return Ok(state) };
        let Some((passing, before)) =
            half_written::passing_states(self.ledger, &mut self.git, head.edit, file, evidence)?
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

    pub(super) fn append(
        &mut self,
        file: &ChangedFile,
        state: &State,
        content: &Option<Content>,
        step: Step,
        evidence: &FileEvidence,
        may_be_old: bool,
    ) -> Result<State> {
        let (ledger, stamp) = (self.ledger, file.stat.stamp());
        let mut credit = uncertain::credit_for(&step.claimants, |key| evidence.window(key));
        if credit.is_nobodys()
            && evidence.git_ran
            && (content.is_none() || ledger.holder_of(&file.path)?.0.index_written_at() >= stamp)
        {
            credit = Credit::of_git();
        }
        for claimant in
            step.claimants.iter().filter(|claimant| claimant.author.is_some() && claimant.ground < Ground::Reserved)
        {
            self.findings.found.entry(claimant.window.clone()).or_default().insert(file.path.to_string());
        }
        let is_last = version(content) == version(&file.content);
        let mut edit = ledger.draft_edit(&file.path, state.edit, self.save(content)?, credit, stamp);
        edit.detail.untouched = step.untouched;
        edit.detail.commit_before = state.commit.clone();
        let mut suspected = edit.credit.clone();
        let is_edit_call = |claimant: &Claimant| {
            claimant.ground == Ground::Described
                && evidence.window(&claimant.window).is_some_and(|window| matches!(window.cause, Cause::Edit { .. }))
        };
        // An agent that says what it changes has seen what it replaces.
        let is_deliberate = matches!(edit.credit.evidence, Evidence::Tool | Evidence::Record)
            || step.claimants.iter().any(is_edit_call);
        let is_guess = step.claimants.iter().all(|claimant| claimant.ground == Ground::Possible);
        if edit.credit.is_nobodys() {
            self.find_authors(&mut edit, state)?;
        } else if !is_deliberate {
            // Lines that an agent has reverted and writes again are new work, whoever wrote them first.
            let is_own = |credit: &Credit| {
                credit.likely().is_some()
                    && credit.likely() == suspected.likely()
                    && credit.evidence != Evidence::Rewrite
            };
            let may_undo = |credit: &Credit| is_guess || is_own(credit) || credit.evidence == Evidence::Git;
            if is_last {
                edit.detail.same_as = half_written::restored_state(ledger, &mut self.git, state.edit, file, may_undo)?;
            }
            if edit.detail.same_as.is_some() && is_guess {
                edit.credit = Credit::default();
            }
        }
        if !edit.credit.is_nobodys() && edit.detail.same_as.is_none() && may_be_old && content.is_some() {
            edit.detail.sources = self.sources(&edit)?;
        }
        // A whole-file write that waited for approval drops what others wrote after its first hook had checked it.
        let is_late = match decide(&step.claimants) {
            Judgement::Certain(claimant) => {
                evidence.whole_writer(&claimant.window).is_some_and(|window| state.edit > Some(window.state.last_edit))
            }
            _ => false,
        };
        if edit.credit.evidence == Evidence::Git {
            let with_git = file.windows.iter().filter(|window| window.runs_git());
            edit.detail.told = with_git.map(|window| window.author).collect();
        }
        if edit.credit.is_nobodys() && stamp <= ledger.repo.carrying_since() && self.git.is_merging()? {
            edit.detail.merged_onto = ledger.head_commit()?.map(str::to_owned);
        }
        edit.detail.claimants = uncertain::still_open(step.claimants, &edit.credit);
        if let (Some(old), Some(new)) = (state.version, content)
            && old.is_text()
            && new.version.is_text()
        {
            self.findings.notices.extend(sharing::tell_of_touches(&mut self.owners, &mut edit, old, &new.bytes)?);
        }
        let signature = self.signature(file, &edit);
        ledger.append(&mut edit, signature)?;
        self.note_repeats(&mut edit)?;

        // A hook's change may be a bystander's work, but the bystander did nothing to make it.
        let bystanders: Vec<_> = calls::bystanders_of(&edit).collect();
        suspected.candidates.retain(|candidate| !bystanders.contains(candidate));
        if suspected.is_uncertain() && suspected.candidates.is_empty() {
            suspected = Credit::default();
        }
        if !is_deliberate {
            self.note_trespass(&file.path, &suspected)?;
        }
        let suspected = &Edit { credit: suspected, ..edit.clone() };
        let is_deliberate = is_deliberate && !is_late;
        let may_be_stale = is_late || evidence.is_copy || suspected.credit.author.is_none();
        self.note_lost_work(&Overwrite {
            file,
            before: state,
            content,
            edit: suspected,
            evidence,
            is_deliberate,
            may_be_stale,
            is_guess,
        })?;
        // So that a revert never has a long history to replay. An edit tool's hook is in a hurry, and
        // leaves that to a later edit or the end of the turn.
        if !edit.credit.is_nobodys() && (edit.credit.evidence != Evidence::Tool || ledger.is_far_behind(&file.path)?) {
            ledger.weave(edit.id)?;
        }
        Ok(state.after(&edit))
    }
}
