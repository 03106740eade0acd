//! What the open windows have to say about one changed file, as claims for `attribute`.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, HashMap, HashSet},
    rc::Rc,
};

use bstr::ByteSlice;

use super::{
    actions,
    call_text::CallText,
    changed_file::ChangedFile,
    index::ActionIndex,
    key,
    tidying::{self, Tidying},
    windows,
    windows::EndingCall,
};
use crate::{
    base::{LeaseId, RepoPath, Result},
    context::Project,
    credit::attribute::{Action, Aim, Claim, ScriptText},
    git::Blob,
    ledger::{AuthorId, Cause, Credit, Credits, LedgerTx, TurnId, Window},
};

/// A call's text, read once for a whole scan.
struct ReadCall {
    text: Rc<CallText>,
    index: ActionIndex,
    script: OnceCell<Option<Rc<ScriptText>>>,
}

/// What one window says about the file.
struct Report {
    window: Window,
    has_run: bool,
    /// Its call is still to report.
    is_pending: bool,
    /// This scan is its call's report.
    is_ending: bool,
    actions: Vec<Action>,
    call: Option<Rc<ReadCall>>,
    /// What the call's text may do to it without naming it as a target: its script and its stray expressions.
    indirect: Vec<Action>,
}

pub struct FileEvidence {
    path: String,
    reports: Vec<Report>,
    tidying: Vec<Tidying>,
    /// A git command that changes files was running.
    pub git_ran: bool,
    /// A command copies or moves another file here.
    pub is_copy: bool,
}

pub struct Gatherer<'a> {
    ledger: &'a LedgerTx<'a>,
    project: &'a Project,
    endings: &'a [EndingCall],
    calls: HashMap<String, Rc<ReadCall>>,
    is_over: HashMap<String, bool>,
}

impl<'a> Gatherer<'a> {
    pub fn new(ledger: &'a LedgerTx<'a>, project: &'a Project, endings: &'a [EndingCall]) -> Self {
        Self { ledger, project, endings, calls: HashMap::new(), is_over: HashMap::new() }
    }

    /// `old_name` is for what changed in the file besides its rename.
    pub fn gather(&mut self, file: &ChangedFile, old_name: Option<&RepoPath>) -> Result<FileEvidence> {
        let git_ran = file.windows.iter().any(Window::runs_git);
        let mut reports = Vec::new();
        let mut is_copy = false;
        for window in &file.windows {
            let ending = self.endings.iter().find(|ending| ending.window.key == window.key);
            let is_over = ending.is_none()
                && *self
                    .is_over
                    .entry(window.key.clone())
                    .or_insert_with(|| windows::is_over(window, self.ledger.tx.now));
            let span = ending.map(|ending| match &ending.text {
                Some(text) if text.spells_out_edits() => ending.span.without_start(),
                _ => ending.span,
            });
            // A file that is gone has no time of its own.
            let is_outside = file.stat.exists() && span.is_some_and(|span| span.leaves_out(file.stat.stamp()));
            let mut report = Report {
                window: window.clone(),
                has_run: window.state.has_run && !is_over && !is_outside,
                is_pending: ending.is_none() && !is_over && !window.state.has_run,
                is_ending: ending.is_some_and(|ending| !ending.stays_open),
                actions: Vec::new(),
                call: None,
                indirect: Vec::new(),
            };
            match &window.cause {
                Cause::Reservation { lease, .. } => {
                    report.has_run = true;
                    report.is_pending = false;
                    report.actions.extend(self.reservation(file, window, *lease, git_ran)?);
                }
                Cause::Announced { .. } => report.actions = vec![Action::Overwrite, Action::Remove],
                Cause::GitHooks => {
                    let mut lines = self.uncommitted_lines(file, window)?;
                    report
                        .actions
                        .push(Action::GitHooks { own_lines: lines.remove(&window.author).unwrap_or_default() });
                    reports
                        .extend(lines.into_iter().map(|(author, lines)| Report::of_bystander(window, author, lines)));
                }
                Cause::Edit { .. } | Cause::Command { .. } => {
                    let call = self.call(window, ending);
                    report.actions = actions::of_call(self.ledger.repo, &call.text, &call.index, file, old_name);
                    is_copy |= call
                        .index
                        .on(&call.text, [&file.path])
                        .iter()
                        .any(|(_, action)| matches!(action, Action::Copy(_)));

                    // What is left running can go on appending, and has made its other writes.
                    if window.state.is_background && window.state.found_in.contains(&file.path.to_string()) {
                        let has_output = report
                            .actions
                            .iter()
                            .any(|action| matches!(action, Action::Overwrite | Action::Append(None)));
                        report.actions = vec![Action::MayWrite];
                        if has_output {
                            report.actions.push(Action::Append(None));
                        }
                    }
                    report
                        .indirect
                        .extend(call.text.unplaced.iter().flat_map(|stray| Action::parts_of(stray, Aim::Unnamed)));
                    let is_formatted = report.actions.iter().any(|action| matches!(action, Action::Formatter { .. }));
                    report.indirect.extend(self.of_script(&call, file, is_formatted));
                    for action in &report.actions {
                        if let Action::Expression(expression) = action {
                            report.indirect.extend(Action::parts_of(expression, Aim::Named));
                            report.indirect.push(Action::Names);
                        }
                    }
                    report.call = Some(call);
                }
            }
            if !report.actions.is_empty() {
                reports.push(report);
            }
        }
        Ok(FileEvidence { path: file.path.to_string(), reports, tidying: Vec::new(), git_ran, is_copy })
    }

    fn call(&mut self, window: &Window, ending: Option<&EndingCall>) -> Rc<ReadCall> {
        let key = key::call_of(window);
        let read = || {
            let text = ending
                .and_then(|ending| ending.text.clone())
                .unwrap_or_else(|| Rc::new(CallText::load(self.ledger.repo, key)));
            Rc::new(ReadCall { index: ActionIndex::of(&text, self.ledger.repo.case), text, script: OnceCell::new() })
        };
        self.calls.entry(key.to_owned()).or_insert_with(read).clone()
    }

    fn of_script(&self, call: &ReadCall, file: &ChangedFile, is_formatted: bool) -> Vec<Action> {
        let is_the_script =
            call.text.script_files.iter().any(|script| script.matches(&file.path, self.ledger.repo.case));
        let script = call.script.get_or_init(|| ScriptText::read(&call.text.script, &call.text.code).map(Rc::new));
        script
            .iter()
            .filter(|_| !is_the_script)
            .flat_map(|script| Action::of_script(script, &file.path, is_formatted))
            .collect()
    }

    /// Adds the claims of the agents whose lines a formatter may have gone over. Returns whether there are any.
    pub fn add_tidying(&self, file: &ChangedFile, evidence: &mut FileEvidence) -> Result<bool> {
        let formats = |action: &Action| matches!(action, Action::Formatter { .. } | Action::GitHooks { .. });
        let formatting = evidence.reports.iter().filter(|report| report.actions.iter().any(formats));
        let formatters = Vec::from_iter(formatting.map(|report| report.window.author));
        evidence.tidying = tidying::claims(self.ledger, self.project, file, &formatters)?;
        Ok(!evidence.tidying.is_empty())
    }

    fn reservation(
        &self,
        file: &ChangedFile,
        window: &Window,
        lease: LeaseId,
        git_ran: bool,
    ) -> Result<Option<Action>> {
        if windows::holders(self.project, &file.path).iter().any(|held| held.id == lease) {
            // Git can write a file in ways that leave no trace, as `git restore --source` does.
            if git_ran {
                return Ok(Some(Action::MayWrite));
            }
            let is_contested = |credit: &Credit| credit.candidates.iter().any(|candidate| *candidate != window.author);
            let contested = if self.ledger.has_uncertain_edit(&file.path)? {
                self.lines(file, is_contested)?
            } else {
                HashSet::new()
            };
            return Ok(Some(Action::Reservation { contested }));
        }
        // A part that was given up, or is exempt, was not under the reservation at all.
        Ok(windows::lapsed(self.project, &[window]).first().map(|_| Action::MayWrite))
    }

    fn uncommitted_lines(&self, file: &ChangedFile, window: &Window) -> Result<BTreeMap<AuthorId, HashSet<Vec<u8>>>> {
        let mut credits = Credits::new(self.ledger)?;
        let mut lines: BTreeMap<AuthorId, HashSet<Vec<u8>>> = BTreeMap::new();
        for (edit, text) in self.ledger.weave_of(&file.path)?.blame() {
            let Some(edit) = credits.edit(edit)? else { continue };
            // A hook may reword again what it reworded at an earlier try.
            for author in edit.credit.author.into_iter().chain(key::bystanders_of(edit)) {
                lines.entry(author).or_default().insert(text.to_vec());
            }
        }
        if !lines.is_empty() {
            let committed =
                self.ledger.repo.files_in_commit(window.commit.as_deref(), std::slice::from_ref(&file.path))?;
            let committed = committed.get(&file.path).and_then(Blob::content).unwrap_or_default();
            let committed: HashSet<&[u8]> = committed.lines().collect();
            for own in lines.values_mut() {
                own.retain(|line| !committed.contains(&line[..]));
            }
        }
        lines.retain(|_, own| !own.is_empty());
        Ok(lines)
    }

    /// The lines that the file had with such a credit.
    fn lines(&self, file: &ChangedFile, is_wanted: impl Fn(&Credit) -> bool) -> Result<HashSet<Vec<u8>>> {
        let mut credits = Credits::new(self.ledger)?;
        let mut lines = HashSet::new();
        for (edit, text) in self.ledger.weave_of(&file.path)?.blame() {
            if credits.edit(edit)?.is_some_and(|edit| is_wanted(&edit.credit)) {
                lines.insert(text.to_vec());
            }
        }
        Ok(lines)
    }
}

impl FileEvidence {
    pub fn is_empty(&self) -> bool {
        self.reports.is_empty()
    }

    pub fn windows(&self) -> impl Iterator<Item = &Window> {
        self.reports.iter().map(|report| &report.window)
    }

    pub fn window(&self, key: &str) -> Option<Window> {
        self.windows().chain(self.tidying.iter().map(|it| &it.window)).find(|window| window.key == key).cloned()
    }

    /// The turn whose lines were tidied under this claim.
    pub fn turn_of(&self, key: &str) -> Option<TurnId> {
        self.tidying.iter().find(|it| it.window.key == key)?.turn
    }

    /// Whether a script that names the file has this line in its text.
    pub fn is_quoted(&self, line: &[u8]) -> bool {
        self.reports.iter().filter_map(Report::script).any(|script| script.quotes(line))
    }

    pub fn claims(&self) -> Vec<Claim<'_>> {
        let mut claims = Vec::new();
        for Report { window, has_run, actions, indirect, .. } in &self.reports {
            let (author, is_found) = (Some(window.author), window.state.found_in.contains(&self.path));
            for action in actions.iter().chain(indirect) {
                claims.push(Claim { window: &window.key, author, has_run: *has_run, is_found, action });
            }
        }
        for Tidying { window, action, .. } in &self.tidying {
            claims.push(Claim {
                window: &window.key,
                author: Some(window.author),
                has_run: true,
                is_found: false,
                action,
            });
        }
        claims
    }

    /// A file that existed before a window, as an ignored one does, is not that window's creation.
    pub fn doubt_creation(&mut self, file: &ChangedFile) {
        for report in &mut self.reports {
            if file.head.is_none() && report.call.as_ref().is_some_and(|call| call.index.existing.contains(&file.path))
            {
                report.actions = vec![Action::MayWrite];
                report.indirect.retain(|action| !matches!(action, Action::Words { .. }));
            } else if report.window.is_later_than(file.stat.born()) {
                for action in &mut report.actions {
                    if matches!(
                        action,
                        Action::Overwrite | Action::Append(None) | Action::Generator | Action::Reservation { .. }
                    ) {
                        *action = Action::MayWrite;
                    }
                }
            }
        }
    }

    /// Whether a call that is still to report says that it writes this file.
    pub fn is_awaiting_write(&self) -> bool {
        self.reports.iter().any(|report| report.is_pending && (report.script().is_some() || report.writes()))
    }

    /// Whether a call that writes this file is known to be done with it.
    pub fn is_written(&self) -> bool {
        self.reports.iter().any(|report| report.is_ending && report.has_run && report.writes())
    }

    /// Whether a command that is still to report has the file open for its output.
    pub fn is_awaiting_output(&self) -> bool {
        let is_command = |report: &&Report| report.is_pending && matches!(report.window.cause, Cause::Command { .. });
        self.reports
            .iter()
            .filter(is_command)
            .flat_map(|report| &report.actions)
            .any(|action| matches!(action, Action::Overwrite))
    }

    /// The window with this key, if its call spells out all of the file.
    pub fn whole_writer(&self, key: &str) -> Option<&Window> {
        let is_whole = |action: &Action| action.whole_content().is_some();
        self.reports
            .iter()
            .find(|report| report.window.key == key && report.actions.iter().any(is_whole))
            .map(|report| &report.window)
    }

    pub fn may_change_mode(&self) -> bool {
        self.reports.iter().flat_map(|report| &report.actions).any(|action| matches!(action, Action::Touch))
    }
}

impl Report {
    /// What the hooks of another's commit make of an agent's uncommitted lines may still be that agent's work.
    fn of_bystander(hooks: &Window, author: AuthorId, lines: HashSet<Vec<u8>>) -> Self {
        let key = key::bystanders_key(hooks);
        Report {
            window: Window { key, author, reason: String::new(), task: String::new(), ..hooks.clone() },
            has_run: true,
            is_pending: false,
            is_ending: false,
            actions: vec![Action::AnothersGitHooks { own_lines: lines }],
            call: None,
            indirect: Vec::new(),
        }
    }

    fn script(&self) -> Option<&ScriptText> {
        self.indirect
            .iter()
            .find_map(|action| if let Action::Script { script, .. } = action { Some(&**script) } else { None })
    }

    fn writes(&self) -> bool {
        self.actions.iter().any(|action| {
            !matches!(
                action,
                Action::MayWrite
                    | Action::MayCreate
                    | Action::Touch
                    | Action::Remove
                    | Action::GitHooks { .. }
                    | Action::AnothersGitHooks { .. }
            )
        })
    }
}
