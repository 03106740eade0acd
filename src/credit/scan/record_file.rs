//! Turning a changed file into edits, one for each credit that its lines have.

use super::{
    ChangedFile, EndingCall, Findings,
    evidence::{FileEvidence, Gatherer},
    git_lookup::{GitChange, GitLookup},
    half_written,
    overwrites::Overwrites,
    renames::{Gone, Vanished},
    version,
};
use crate::{
    base::{Error, RepoPath, Result},
    context::Project,
    credit::{
        attribute,
        attribute::{Claim, Judgement, Odds, Step, Versions, decide},
        uncertain,
    },
    git::ObjectId,
    ledger::{Cause, Claimant, Content, Credit, Detail, Edit, Evidence, Ground, LedgerTx, Version, Window},
    weave::EditId,
};

/// A file's time can be this much earlier than the clock said when it was written, in nanoseconds.
const TICK: i64 = 10_000_000;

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
    fn after(&self, edit: &Edit) -> State {
        State { edit: Some(edit.id), version: edit.version, ..self.clone() }
    }
}

struct Recorder<'a> {
    ledger: &'a LedgerTx<'a>,
    project: &'a Project,
    gatherer: Gatherer<'a>,
    git: GitLookup<'a>,
    vanished: Vanished,
    overwrites: Overwrites,
    findings: Findings,
}

pub(super) fn record_all(
    ledger: &LedgerTx,
    project: &Project,
    mut files: Vec<ChangedFile>,
    endings: &[EndingCall],
) -> Result<Findings> {
    if files.is_empty() {
        return Ok(Findings::default());
    }
    // Deletions go first, so that a new file can be recognised as one of them renamed.
    files.sort_by_key(|file| file.content.is_some());
    let mut recorder = Recorder {
        ledger,
        project,
        gatherer: Gatherer::new(ledger, project, endings),
        git: GitLookup::new(ledger, files.iter().map(|file| file.path.clone()).collect()),
        vanished: Vanished::new(ledger.last_edit()?),
        overwrites: Overwrites::default(),
        findings: Findings::default(),
    };
    for file in files {
        recorder.record_file(file)?;
    }
    Ok(Findings { overwrite: recorder.overwrites.save(ledger)?, ..recorder.findings })
}

fn steps_between(old: &Option<Content>, new: &Option<Content>, claims: &[Claim]) -> Vec<Step> {
    let is_text = old.iter().chain(new).all(|content| content.version.is_text());
    let [old, new] = [old, new].map(|side| side.as_ref().map(|content| &content.bytes[..]));
    attribute::attribute(Versions { old, new, is_text }, claims)
}

fn whole(claimants: Vec<Claimant>) -> Step {
    Step { content: None, claimants, untouched: None }
}

fn by_git() -> Vec<Claimant> {
    vec![Claimant { window: "git".into(), author: None, ground: Ground::Git, is_firm: true }]
}

/// The weakest ground on which any of these steps would go to an agent.
fn weakest_ground(steps: &[Step]) -> Option<Ground> {
    steps.iter().filter_map(|step| step.claimants.iter().map(|claimant| claimant.ground).min()).max()
}

impl Recorder<'_> {
    fn record_file(&mut self, mut file: ChangedFile) -> Result<()> {
        let mut evidence = self.gatherer.gather(&file, None)?;
        let mut state = match &file.head {
            Some(head) => {
                State { edit: Some(head.edit), version: head.version, stamp: head.stamp, commit: head.commit.clone() }
            }
            None if evidence.is_empty() => State::default(),
            None => self.start_from_git(&file)?,
        };
        let mut old = self.load(&state, &evidence)?;
        if old.as_ref().is_some_and(|old| half_written::is_unfinished(&file, old, &evidence)) {
            return Ok(());
        }
        if state.version.is_some() && state.version != version(&file.content) {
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
                None => evidence.doubt_creation(file.stat.born()),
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
        let was_changed_meanwhile =
            |window: &Window| matches!(window.cause, Cause::Edit { .. }) && start > Some(window.state.last_edit);
        let mut has_git_written = evidence.git_ran || evidence.windows().any(was_changed_meanwhile);
        // What is nobody's anyway needs no second opinion.
        if weakest_ground(&steps).is_some() {
            let changes = self.git_changes(&file, &state, &old, &steps, &evidence)?;
            if !changes.is_empty() {
                has_git_written = true;
                steps = self.steps_with_git(&file, &mut state, old, changes, &evidence)?;
            }
        }
        for step in steps {
            state = self.record_step(&file, &state, step, &evidence, has_git_written)?;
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

    /// A file that the ledger does not know was clean when its first window opened.
    fn start_from_git(&mut self, file: &ChangedFile) -> Result<State> {
        let ledger = self.ledger;
        let state = State { commit: file.windows.first().and_then(|window| window.commit.clone()), ..State::default() };
        let content = self.git.file(state.commit.as_deref(), &file.path)?;
        if content.is_none() && file.content.is_some() {
            return Ok(state);
        }
        // What other worktrees did later than the file's last checkout cannot be in it.
        let checked_out = ledger.repo.index_written_at().min(file.stat.stamp());
        let mut edit = ledger.draft_edit(&file.path, None, self.save(&content)?, Credit::of_git(), checked_out);
        if content.is_some() {
            self.find_authors(&mut edit, &state)?;
        }
        ledger.append(&mut edit, None)?;
        Ok(state.after(&edit))
    }

    fn save(&self, content: &Option<Content>) -> Result<Option<Version>> {
        content.as_ref().map(|content| self.ledger.save(content)).transpose()
    }

    /// Returns the state after the bare rename, and the old name.
    fn record_rename(
        &mut self,
        file: &ChangedFile,
        state: &State,
        evidence: &FileEvidence,
    ) -> Result<Option<(State, RepoPath)>> {
        let (ledger, stamp) = (self.ledger, file.stat.stamp());
        let is_known = || Ok::<_, Error>(ledger.same_content(&file.path, version(&file.content), stamp)?.is_some());
        let is_back =
            file.head.is_some() && ledger.head_edit(&file.path)?.is_some_and(|edit| edit.detail.moved_to.is_some());
        // A file that git brings back has its own history, unless it had left under another name.
        if (evidence.is_empty() || evidence.git_ran) && !is_back && is_known()? {
            return Ok(None);
        }
        let Some(Gone { last, deletion, .. }) = self.vanished.source_of(ledger, &mut self.git, file, evidence)? else {
            return Ok(None);
        };

        let arrival = steps_between(&None, &file.content, &evidence.claims());
        let mut claimants = arrival.into_iter().next().map(|step| step.claimants).unwrap_or_default();
        let mut credit = uncertain::credit_for(&claimants, |key| evidence.window(key));
        match deletion {
            // One agent's deletion and another's new file are each their own work.
            Some(deletion) if deletion.credit.author.zip(credit.author).is_some_and(|(a, b)| a != b) => {
                return Ok(None);
            }
            Some(deletion)
                if deletion.credit.evidence == Evidence::Git
                    || !deletion.credit.is_nobodys() && credit.author.is_none() =>
            {
                (credit, claimants) = (deletion.credit, deletion.detail.claimants);
            }
            None if !credit.is_nobodys()
                && self.git.brought(&file.path, state, 0)?.iter().any(|change| change.from.is_none()) =>
            {
                credit = Credit::of_git()
            }
            _ => {}
        }
        let claimants = uncertain::still_open(claimants, &credit);

        let from = last.path.clone();
        let mut departure =
            ledger.draft_edit(&from, ledger.head(&from)?.map(|head| head.edit), None, credit.clone(), stamp);
        departure.detail =
            Detail { moved_to: Some((&file.path).into()), claimants: claimants.clone(), ..Detail::default() };
        ledger.append(&mut departure, Some(String::new()))?;
        let mut edit = ledger.draft_edit(&file.path, Some(last.id), last.version, credit, stamp);
        edit.detail = Detail { moved_from: Some((&from).into()), claimants, ..Detail::default() };
        let signature = self.signature(file, &edit);
        ledger.append(&mut edit, signature)?;
        self.overwrites.forgive(&from);
        Ok(Some((state.after(&edit), from)))
    }

    fn signature(&self, file: &ChangedFile, edit: &Edit) -> Option<String> {
        if edit.version == version(&file.content) { file.stat.trusted_signature() } else { None }
    }

    /// Goes back to the file as it was before a scan caught it half written.
    fn skip_passing_states(&mut self, file: &ChangedFile, state: State, evidence: &FileEvidence) -> Result<State> {
        let Some(head) = file.head.as_ref() else { return Ok(state) };
        let Some((passing, before)) =
            half_written::passing_states(self.ledger, &mut self.git, head.edit, file, evidence)?
        else {
            return Ok(state);
        };
        for mut edit in passing {
            edit.detail.claimants.clear();
            self.ledger.set_credit(&mut edit, Credit::default())?;
        }
        let mut edit = self.ledger.draft_edit(&file.path, state.edit, before.version, Credit::default(), before.stamp);
        edit.detail.same_as = Some(before.id);
        self.ledger.append(&mut edit, None)?;
        Ok(state.after(&edit))
    }

    fn git_changes(
        &mut self,
        file: &ChangedFile,
        state: &State,
        old: &Option<Content>,
        steps: &[Step],
        evidence: &FileEvidence,
    ) -> Result<Vec<GitChange>> {
        let repo = self.ledger.repo;
        // The scan that opened the first window found the file unchanged.
        let since = state.stamp.max(file.windows.first().map_or(0, |window| window.opened_at.0 * 1_000_000 - TICK));
        let mut changes = self.git.brought(&file.path, state, since)?;
        if weakest_ground(steps) <= Some(Ground::Known) || !evidence.git_ran && repo.index_written_at() < since {
            return Ok(changes);
        }

        // Back to what is committed, and git may have written it: a checkout, a reset, a stash.
        let is_commands = |step: &Step| matches!(decide(&step.claimants), Judgement::Certain(claimant) if evidence.window(&claimant.window).is_some_and(|window| !matches!(window.cause, Cause::Reservation { .. })));
        let is_after_file = if file.content.is_some() {
            repo.index_written_at() >= file.stat.stamp()
        } else {
            repo.merged_at() > since
        };
        if changes.is_empty() && (evidence.git_ran || is_after_file && !steps.iter().any(is_commands)) {
            let committed = self.git.file(state.commit.as_deref(), &file.path)?;
            if version(&committed) == version(&file.content) {
                return Ok(vec![GitChange { from: old.clone(), to: committed, odds: Odds::Likely }]);
            }
        }
        changes.extend(self.git.maybe_brought(file, old, since)?);
        Ok(changes)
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
        let mut mixed = Vec::new();
        for change in changes {
            // Git found the file clean, so exactly this version was on the disk for a while.
            if change.odds == Odds::Sure && version(&change.from) == state.version {
                *state = self.append(file, state, &change.to, whole(by_git()), evidence, true)?;
                old = change.to;
            } else {
                mixed.push(change);
            }
        }
        let mut claims = evidence.claims();
        claims.extend(mixed.iter().map(GitChange::claim));
        Ok(steps_between(&old, &file.content, &claims))
    }

    fn record_step(
        &mut self,
        file: &ChangedFile,
        state: &State,
        mut step: Step,
        evidence: &FileEvidence,
        has_git_written: bool,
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
        self.append(file, state, &content, step, evidence, has_git_written)
    }

    fn append(
        &mut self,
        file: &ChangedFile,
        state: &State,
        content: &Option<Content>,
        step: Step,
        evidence: &FileEvidence,
        has_git_written: bool,
    ) -> Result<State> {
        let (ledger, stamp) = (self.ledger, file.stat.stamp());
        let mut credit = uncertain::credit_for(&step.claimants, |key| evidence.window(key));
        if credit.is_nobodys() && evidence.git_ran && (content.is_none() || ledger.repo.index_written_at() >= stamp) {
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
        if edit.credit.author.is_none() || edit.credit.evidence == Evidence::Reservation || content.is_none() {
            edit.detail.commit_before = state.commit.clone();
        }
        let suspected = edit.credit.clone();
        let is_edit_call = |claimant: &Claimant| {
            claimant.ground == Ground::Described
                && evidence.window(&claimant.window).is_some_and(|window| matches!(window.cause, Cause::Edit { .. }))
        };
        // An agent that says what it changes has seen what it replaces.
        let is_deliberate = matches!(edit.credit.evidence, Evidence::Tool | Evidence::Record)
            || step.claimants.iter().any(is_edit_call);
        if edit.credit.is_nobodys() {
            self.find_authors(&mut edit, state)?;
        } else if !is_deliberate {
            let is_guess = step.claimants.iter().all(|claimant| claimant.ground == Ground::Possible);
            let may_undo =
                |credit: &Credit| is_guess || credit.likely().is_some() && credit.likely() == suspected.likely();
            if is_last {
                edit.detail.same_as = half_written::restored_state(ledger, &mut self.git, state.edit, file, may_undo)?;
            }
            if edit.detail.same_as.is_some() && is_guess {
                edit.credit = Credit::default();
            }
        }
        if !edit.credit.is_nobodys() && edit.detail.same_as.is_none() && has_git_written && content.is_some() {
            edit.detail.sources = self.sources(&edit, false)?;
        }
        edit.detail.claimants = uncertain::still_open(step.claimants, &edit.credit);
        let signature = self.signature(file, &edit);
        ledger.append(&mut edit, signature)?;

        if !is_deliberate {
            self.overwrites.assess(
                ledger,
                self.project,
                &mut self.git,
                file,
                state,
                content,
                &Edit { credit: suspected, ..edit.clone() },
            )?;
        }
        // So that a revert never has a long history to replay. An edit tool's hook is in a hurry, and
        // leaves that to a later edit or the end of the turn.
        if !edit.credit.is_nobodys() && (edit.credit.evidence != Evidence::Tool || ledger.is_far_behind(&file.path)?) {
            ledger.weave(edit.id)?;
        }
        Ok(state.after(&edit))
    }

    /// For an edit that is no agent's: notes where its lines may have been written before.
    fn find_authors(&self, edit: &mut Edit, state: &State) -> Result<()> {
        edit.detail.same_as = self.known(edit, state)?;
        if edit.detail.same_as.is_none() && edit.version.is_some() {
            edit.detail.sources = self.sources(edit, true)?;
        }
        Ok(())
    }

    fn sources(&self, edit: &Edit, with_reverted: bool) -> Result<Vec<EditId>> {
        let states = self.ledger.left_states(&edit.path, edit.stamp, with_reverted)?;
        Ok(states.into_iter().map(|state| state.id).filter(|id| Some(*id) != edit.parent).collect())
    }

    /// The earlier edit whose content this is.
    fn known(&self, edit: &Edit, state: &State) -> Result<Option<EditId>> {
        let Some(same) = self.ledger.same_content(&edit.path, edit.version, edit.stamp)? else { return Ok(None) };
        if edit.version.is_some() {
            return Ok(Some(same.id));
        }
        // One missing file is like another. It is the same deletion only if it deleted the same.
        let deleted = self.ledger.parent_of(&same)?.and_then(|parent| parent.version);
        let is_same = if state.edit.is_some() {
            deleted.is_none() || deleted == state.version
        } else {
            deleted.is_some() && self.ledger.repo.has_deleted(&edit.path)?
        };
        Ok(is_same.then_some(same.id))
    }
}
