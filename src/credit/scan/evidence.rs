//! What the open windows have to say about one changed file, as claims for `attribute`.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, HashMap, HashSet},
    rc::Rc,
};

use bstr::ByteSlice;

use super::{ChangedFile, EndingCall, deed_index::DeedIndex, facts, facts::Fact, windows};
use crate::{
    base::{LeaseId, RepoPath, Result},
    clients::EditStep,
    context::Project,
    credit::{
        attribute::{Claim, ScriptText, Sign},
        calls,
        calls::{CallText, Deed},
    },
    git::Blob,
    ledger::{AuthorId, Cause, Credit, Credits, LedgerTx, Window},
    store::args,
};

/// A call's text, read once for a whole scan.
struct ReadCall {
    text: Rc<CallText>,
    deeds: DeedIndex,
    script: OnceCell<Option<ScriptText>>,
}

struct Testimony {
    window: Window,
    has_run: bool,
    /// Its call is still to report.
    is_pending: bool,
    /// This scan is its call's report.
    is_ending: bool,
    facts: Vec<Fact>,
    call: Option<Rc<ReadCall>>,
    has_script: bool,
}

pub(super) struct FileEvidence {
    path: String,
    testimonies: Vec<Testimony>,
    /// A git command that changes files was running.
    pub git_ran: bool,
    /// A command copies or moves another file here.
    pub is_copy: bool,
}

pub(super) struct Gatherer<'a> {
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
        let mut testimonies = Vec::new();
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
            let mut testimony = Testimony {
                window: window.clone(),
                has_run: window.state.has_run && !is_over && !is_outside,
                is_pending: ending.is_none() && !is_over && !window.state.has_run,
                is_ending: ending.is_some_and(|ending| !ending.stays_open),
                facts: Vec::new(),
                call: None,
                has_script: false,
            };
            match &window.cause {
                Cause::Reservation { lease, .. } => {
                    testimony.has_run = true;
                    testimony.is_pending = false;
                    testimony.facts.extend(self.reservation(file, window, *lease, git_ran)?);
                }
                Cause::Announced { .. } => testimony.facts = vec![Fact::Overwrite, Fact::Remove],
                Cause::GitHooks => {
                    let mut lines = self.uncommitted_lines(file, window)?;
                    testimony.facts.push(Fact::GitHooks(lines.remove(&window.author).unwrap_or_default()));
                    testimonies.extend(
                        lines.into_iter().map(|(author, lines)| Testimony::of_bystander(window, author, lines)),
                    );
                }
                Cause::Edit { .. } | Cause::Command { .. } => {
                    let call = self.call(window, ending);
                    testimony.facts = facts::of_call(self.ledger.repo, &call.text, &call.deeds, file, old_name);
                    is_copy |=
                        call.deeds.on(&call.text, [&file.path]).iter().any(|(_, deed)| matches!(deed, Deed::Copy(_)));
                    testimony.has_script = self.has_script(&call, file);
                    testimony.call = Some(call);
                    // What is left running can go on appending, and has made its other writes.
                    if window.state.is_background && window.state.found_in.contains(&file.path.to_string()) {
                        let has_output =
                            testimony.facts.iter().any(|fact| matches!(fact, Fact::Overwrite | Fact::Append(None)));
                        testimony.facts = vec![Fact::MayWrite];
                        if has_output {
                            testimony.facts.push(Fact::Append(None));
                        }
                    }
                }
            }
            if !testimony.facts.is_empty() {
                testimonies.push(testimony);
            }
        }
        Ok(FileEvidence { path: file.path.to_string(), testimonies, git_ran, is_copy })
    }

    fn call(&mut self, window: &Window, ending: Option<&EndingCall>) -> Rc<ReadCall> {
        let key = calls::call_of(window);
        let read = || {
            let text = ending
                .and_then(|ending| ending.text.clone())
                .unwrap_or_else(|| Rc::new(CallText::load(self.ledger.repo, key)));
            Rc::new(ReadCall { deeds: DeedIndex::of(&text, self.ledger.repo.case), text, script: OnceCell::new() })
        };
        self.calls.entry(key.to_owned()).or_insert_with(read).clone()
    }

    fn has_script(&self, call: &ReadCall, file: &ChangedFile) -> bool {
        let is_the_script =
            call.text.script_files.iter().any(|script| script.matches(&file.path, self.ledger.repo.case));
        !is_the_script
            && call
                .script
                .get_or_init(|| ScriptText::read(&call.text.script))
                .as_ref()
                .is_some_and(|script| script.names(&file.path))
    }

    fn reservation(&self, file: &ChangedFile, window: &Window, lease: LeaseId, git_ran: bool) -> Result<Option<Fact>> {
        if windows::holders(self.project, &file.path).iter().any(|held| held.id == lease) {
            // Git can write a file in ways that leave no trace, as `git restore --source` does.
            if git_ran {
                return Ok(Some(Fact::MayWrite));
            }
            let is_contested = |credit: &Credit| credit.candidates.iter().any(|candidate| *candidate != window.author);
            let has_any =
                !self.ledger.edits("path = ?1 AND evidence = 'uncertain' LIMIT 1", args![file.path])?.is_empty();
            return Ok(Some(Fact::Reservation(if has_any { self.lines(file, is_contested)? } else { HashSet::new() })));
        }
        // A part that was given up, or is exempt, was not under the reservation at all.
        Ok(windows::lapsed(self.project, &[window]).first().map(|_| Fact::MayWrite))
    }

    fn uncommitted_lines(&self, file: &ChangedFile, window: &Window) -> Result<BTreeMap<AuthorId, HashSet<Vec<u8>>>> {
        let mut credits = Credits::new(self.ledger)?;
        let mut lines: BTreeMap<AuthorId, HashSet<Vec<u8>>> = BTreeMap::new();
        for (edit, text) in self.ledger.weave_of(&file.path)?.blame() {
            let Some(edit) = credits.edit(edit)? else { continue };
            // A hook may reword again what it reworded at an earlier try.
            for author in edit.credit.author.into_iter().chain(calls::bystanders_of(edit)) {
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
        self.testimonies.is_empty()
    }

    pub fn windows(&self) -> impl Iterator<Item = &Window> {
        self.testimonies.iter().map(|testimony| &testimony.window)
    }

    pub fn window(&self, key: &str) -> Option<Window> {
        self.windows().find(|window| window.key == key).cloned()
    }

    /// Whether a script that names the file has this line in its text.
    pub fn is_quoted(&self, line: &[u8]) -> bool {
        let calls = self.testimonies.iter().filter(|it| it.has_script).filter_map(|it| it.call.as_ref());
        calls.filter_map(|call| call.script.get()?.as_ref()).any(|script| script.quotes(line))
    }

    pub fn claims(&self) -> Vec<Claim<'_>> {
        let mut claims = Vec::new();
        for Testimony { window, has_run, facts, call, has_script, .. } in &self.testimonies {
            let is_found = window.state.found_in.contains(&self.path);
            let mut signs: Vec<Sign> = facts.iter().map(|fact| fact.sign(is_found)).collect();
            if let Some(call) = call {
                signs.extend(
                    call.text.unplaced.iter().map(|expression| Sign::Expression { expression, names_file: false }),
                );
                if *has_script {
                    let is_formatted = facts.iter().any(|fact| matches!(fact, Fact::Formatter { .. }));
                    let script = call.script.get().and_then(Option::as_ref);
                    signs.extend(script.map(if is_formatted { Sign::FormattedScript } else { Sign::Script }));
                }
            }
            claims.extend(signs.into_iter().map(|sign| Claim {
                window: &window.key,
                author: Some(window.author),
                has_run: *has_run,
                sign,
            }));
        }
        claims
    }

    /// A file that existed before a window, as an ignored one does, is not that window's creation.
    pub fn doubt_creation(&mut self, file: &ChangedFile) {
        for testimony in &mut self.testimonies {
            if file.head.is_none()
                && testimony.call.as_ref().is_some_and(|call| call.deeds.existing.contains(&file.path))
            {
                testimony.facts = vec![Fact::MayWrite];
            } else if testimony.window.is_later_than(file.stat.born()) {
                for fact in &mut testimony.facts {
                    if matches!(fact, Fact::Overwrite | Fact::Append(None) | Fact::Generator | Fact::Reservation(_)) {
                        *fact = Fact::MayWrite;
                    }
                }
            }
        }
    }

    /// Whether a call that is still to report says that it writes this file.
    pub fn is_awaiting_write(&self) -> bool {
        self.testimonies.iter().any(|testimony| testimony.is_pending && (testimony.has_script || testimony.writes()))
    }

    /// Whether a call that writes this file is known to be done with it.
    pub fn is_written(&self) -> bool {
        self.testimonies.iter().any(|testimony| testimony.is_ending && testimony.has_run && testimony.writes())
    }

    /// Whether a command that is still to report has the file open for its output.
    pub fn is_awaiting_output(&self) -> bool {
        let is_command =
            |testimony: &&Testimony| testimony.is_pending && matches!(testimony.window.cause, Cause::Command { .. });
        self.testimonies
            .iter()
            .filter(is_command)
            .flat_map(|testimony| &testimony.facts)
            .any(|fact| matches!(fact, Fact::Overwrite))
    }

    /// The window with this key, if its call spells out all of the file.
    pub fn whole_writer(&self, key: &str) -> Option<&Window> {
        let is_whole = |fact: &Fact| {
            matches!(fact, Fact::Content(_))
                || matches!(fact, Fact::Edit(steps) if matches!(steps.last(), Some(EditStep::Write(_))))
        };
        self.testimonies
            .iter()
            .find(|testimony| testimony.window.key == key && testimony.facts.iter().any(is_whole))
            .map(|testimony| &testimony.window)
    }

    pub fn may_change_mode(&self) -> bool {
        self.testimonies.iter().flat_map(|testimony| &testimony.facts).any(|fact| matches!(fact, Fact::Touch))
    }
}

impl Testimony {
    /// What the hooks of another's commit make of an agent's uncommitted lines may still be that agent's work.
    fn of_bystander(hooks: &Window, author: AuthorId, lines: HashSet<Vec<u8>>) -> Self {
        let key = calls::bystanders_key(hooks);
        Testimony {
            window: Window { key, author, reason: String::new(), task: String::new(), ..hooks.clone() },
            has_run: true,
            is_pending: false,
            is_ending: false,
            facts: vec![Fact::AnothersGitHooks(lines)],
            call: None,
            has_script: false,
        }
    }

    fn writes(&self) -> bool {
        self.facts.iter().any(|fact| {
            !matches!(
                fact,
                Fact::MayWrite
                    | Fact::MayCreate
                    | Fact::Touch
                    | Fact::Remove
                    | Fact::GitHooks(_)
                    | Fact::AnothersGitHooks(_)
            )
        })
    }
}
