//! What happens at each moment of an agent's turn, whichever client reports it.
//!
//! Nothing here fails a tool call by its own fault. A step that goes wrong becomes a warning, and
//! the steps that do not depend on it still run, so an edit is recorded even with no store to ask.

mod admit;
mod briefing;
mod command;
pub mod delegates;
mod edit;
mod history;
mod ignored;
mod lifecycle;
mod removal;
pub mod repeats;
mod report;
mod shell_folder;
mod targets;
mod uncommitted;
pub mod unknown_edits;
mod worktrees;

use std::{collections::BTreeMap, ops::RangeInclusive, path::PathBuf};

pub use worktrees::is_installed;

use self::{report::Report, worktrees::Worktrees};
use crate::{
    base::{Error, RepoPath, Result, file::real, text},
    clients::{Decision, Event, Moment, Session, ToolCall, ToolUse},
    context::Environment,
    coord::{
        Activity, Topic, activity,
        denials::{self, Denial},
        notices,
    },
    credit::{
        calls::End,
        evidence, failures, sharing,
        sharing::{FileRead, unseen_reads},
    },
    identity::tool_calls,
    ops::{locks, mail},
    settings::Mode,
};

/// One event on its way to a decision.
struct HookRun {
    session: Session,
    folder: PathBuf,
    /// What `~` means in a command.
    user_home: Option<PathBuf>,
    /// The worktrees of the session's folder and its home, without repeats.
    homes: Vec<usize>,
    worktrees: Worktrees,
    report: Report,
    /// Git's hooks may not run the guard.
    is_unguarded: bool,
}

/// `model` is what the client says it runs.
pub fn handle(event: Event, model: Option<&str>, environment: &Environment, is_unguarded: bool) -> Result<Decision> {
    let Event { session, folder, home, moment, shows_context } = event;
    if let Moment::Before(ToolCall { tool: ToolUse::Other | ToolUse::Read { .. }, .. }) = moment {
        return Ok(Decision::default());
    }
    let mut worktrees = Worktrees::new(&session, &folder, environment);
    let mut homes: Vec<usize> =
        [Some(&folder), home.as_ref()].into_iter().flatten().filter_map(|it| worktrees.around(it)).collect();
    homes.dedup();
    let mut hook = HookRun {
        session,
        folder,
        user_home: environment.variables.path("HOME"),
        homes,
        worktrees,
        report: Report::default(),
        is_unguarded,
    };
    // Context from before a call may be dropped if the user refuses the call, so mail comes after.
    let takes_mail = shows_context && !matches!(moment, Moment::Before(_));
    if let Some(model) = model.filter(|_| matches!(moment, Moment::Start | Moment::Prompt(_))) {
        lifecycle::note_model(&mut hook, model);
    }
    match moment {
        Moment::Start => lifecycle::start(&mut hook),
        Moment::Prompt(text) => lifecycle::prompt(&mut hook, &text),
        Moment::Stop => lifecycle::stop(&mut hook),
        Moment::Rest => {
            lifecycle::end_interrupted_sub_agents(&mut hook);
            lifecycle::stop(&mut hook);
        }
        Moment::End => {
            shell_folder::forget(&hook);
            lifecycle::end(&mut hook)
        }
        Moment::Declined(id) => command::abandon(&mut hook, &id),
        Moment::Delegates(_) | Moment::DelegateStops(_) => {}
        Moment::Before(call) => hook.before(call),
        Moment::After(call) => hook.after(call, true),
        Moment::Failed(call) => hook.after(call, false),
    }
    if !shows_context {
        hook.post_notes();
    }
    let mail = if takes_mail { hook.collect_mail() } else { String::new() };
    for error in hook.worktrees.faults() {
        hook.report.warn(error);
    }
    Ok(hook.report.into_decision(mail))
}

impl HookRun {
    fn before(&mut self, call: ToolCall) {
        if let Some(replaced) = &call.replaces {
            command::abandon(self, replaced);
        }
        let file = if let ToolUse::Edit(edits) = &call.tool {
            edits.first().map(|edit| self.folder.join(&edit.path))
        } else {
            None
        };
        match call.tool {
            ToolUse::Edit(edits) => edit::before(self, &call.id, edits),
            ToolUse::Command { text, folder } => {
                command::before(self, &call.id, &text, shell_folder::read_command(self, &text, folder.as_ref()))
            }
            ToolUse::UnknownEdit { name, paths } => {
                let effects = unknown_edits::note(self, &name, &paths);
                command::before(self, &call.id, "", effects);
            }
            ToolUse::Tagout => self.announce_caller(&call.id),
            ToolUse::Read { .. } | ToolUse::Other => {}
        }
        if self.report.is_denied() {
            for session in self.worktrees.entered() {
                admit::release_unused(session);
            }
            self.note_denial(file);
        }
    }

    /// For the log, and for `status` if the agent then gives up.
    fn note_denial(&mut self, file: Option<PathBuf>) {
        let path = file.and_then(|file| self.worktrees.locate(&real(&file, true))).map(|(_, path)| path.to_string());
        let why = self.report.why_denied.clone();
        let Some(session) = self.worktrees.entered().next() else { return };
        session.try_store(|call| {
            call.project.store()?.write(|tx| {
                let what = path.as_ref().map_or("a command".to_owned(), |path| format!("an edit of {path}"));
                activity::log(tx, &call.agent.name, Activity::Denied, &format!("was denied {what}: {why}"))?;
                denials::keep_latest(
                    tx,
                    &call.agent.name,
                    &Denial { at: tx.now.0, path: path.clone(), why: why.clone() },
                )
            })
        });
    }

    fn after(&mut self, call: ToolCall, has_succeeded: bool) {
        let end = End { duration: call.duration, is_background: call.is_background, ..End::now() };
        match call.tool {
            ToolUse::Edit(edits) => edit::after(self, &call.id, edits, End { has_run: has_succeeded, ..end }),
            // A command that fails has run all the same.
            ToolUse::Command { text, folder } => {
                let effects = shell_folder::read_command(self, &text, folder.as_ref());
                // A command in the background gets a shell of its own.
                if !call.is_background {
                    shell_folder::note_end(
                        self,
                        &text,
                        folder.as_ref(),
                        &effects,
                        has_succeeded && call.has_failed == Some(false),
                    );
                }
                let failure = failures::is_failure(&text, call.has_failed, &call.output).then_some(call.output);
                command::after(self, &call.id, &text, effects, end, has_succeeded, failure);
            }
            ToolUse::UnknownEdit { name, paths } => {
                let effects = unknown_edits::note(self, &name, &paths);
                command::after(self, &call.id, "", effects, end, has_succeeded, None);
            }
            ToolUse::Read { path, lines } if has_succeeded => {
                // Agents read far more often than they write, so this hook does the least that it can.
                if let Some(&home) = self.homes.first() {
                    self.worktrees.enter_ledger(home);
                }
                let path = self.folder.join(path);
                if self.session.client.properties().reads_before_edits
                    && let Some((index, path)) = self.worktrees.locate(&real(&path, true))
                    && let Some(session) = self.worktrees.enter_ledger(index)
                {
                    self.report.warn_on_error(unseen_reads::expect(&session.call, &call.id, &path));
                }
                self.note_reads(vec![(path, Some(lines))]);
            }
            ToolUse::Read { .. } | ToolUse::Tagout | ToolUse::Other => {}
        }
    }

    fn note_reads(&mut self, reads: Vec<(PathBuf, Option<RangeInclusive<usize>>)>) {
        let mut by_worktree: BTreeMap<usize, Vec<FileRead>> = BTreeMap::new();
        for (path, lines) in reads {
            if let Some((index, path)) = self.worktrees.locate(&real(&path, true))
                && self.worktrees.project(index).settings.mode != Mode::Off
            {
                by_worktree.entry(index).or_default().push(FileRead { path, lines });
            }
        }
        for (index, reads) in by_worktree {
            if let Some(session) = self.worktrees.enter_to_record(index) {
                self.report.warn_on_error(sharing::note_reads(&session.call, reads));
            }
        }
    }

    /// A script that the agent writes, wherever that is, shows its work when the agent runs it later.
    fn note_scripts(&mut self, paths: &[PathBuf]) {
        for path in paths.iter().filter(|path| evidence::looks_like_script(path)) {
            if let Some(session) = self.homes.first().and_then(|&home| self.worktrees.enter(home)) {
                self.report.warn_on_error(evidence::note_script(&session.call, path));
            }
        }
    }

    /// A model that works in a worktree of its own often spells a path from the main checkout's root.
    fn note_straying(&mut self, index: usize, paths: &[RepoPath]) {
        let Some((&home, path)) = self.homes.first().zip(paths.first()) else { return };
        let (own, there) = (self.worktrees.repo(home), self.worktrees.repo(index));
        if own.git_dir == own.common_dir || there.git_dir != own.common_dir {
            return;
        }
        let note = format!(
            "You changed {} in the main checkout, and not in your worktree {}. If that was a slip, take it back \
             there and make it here.",
            text::list(paths),
            own.root.display()
        );
        let is_on = self.worktrees.project(index).settings.mode != Mode::Off;
        if is_on
            && self.worktrees.enter(index).is_some_and(|session| session.is_first_time(&format!("strayed to {path}")))
        {
            self.report.notes.push(note);
        }
    }

    /// Entering a worktree stores where the session works. For some clients the call is stored too, so
    /// that the MCP server can tell who made it.
    fn announce_caller(&mut self, id: &str) {
        for index in self.homes.clone() {
            let Some(session) = self.worktrees.enter(index) else { continue };
            self.report.caller.get_or_insert_with(|| session.call.agent.name.clone());
            if self.session.client.properties().hooks_trace_mcp_calls {
                session.try_store(|call| {
                    call.project
                        .store()?
                        .write(|tx| tool_calls::begin(tx, &self.session, id, tool_calls::CallKind::Mcp, ""))
                });
            }
        }
    }

    /// What the model would not be shown now waits in its inbox.
    fn post_notes(&mut self) {
        let notes = std::mem::take(&mut self.report.notes);
        if !notes.is_empty()
            && let Some(session) = self.worktrees.entered().next()
        {
            session.try_store(|call| {
                call.project.store()?.write(|tx| {
                    for note in &notes {
                        notices::notify(tx, &call.agent.name, Topic::HeadsUp, note)?;
                    }
                    Ok(())
                })
            });
        }
    }

    fn collect_mail(&mut self) -> String {
        let has_entered = self.worktrees.entered().count() > 0;
        if !has_entered && let Some(&home) = self.homes.first() {
            self.worktrees.enter_to_record(home);
        }
        for session in self.worktrees.entered().filter(|session| session.call.project.settings.mode != Mode::Off) {
            let news = self.report.warn_on_error(sharing::whats_new(&session.call));
            self.report.notes.extend(news.flatten());
            self.report.notes.extend(session.try_store(|call| briefing::company(call)).flatten());
        }
        let deliveries = self.worktrees.entered().filter_map(|session| {
            session.try_store(|call| {
                self.report.warn_on_error(locks::sync_host_locks(call));
                mail::deliver(call)
            })
        });
        deliveries.map(|delivery| delivery.to_string()).collect()
    }
}

/// The answer of a hook that could not do its work at all.
pub fn failure(error: &Error) -> Decision {
    let mut report = Report::default();
    report.warn(error.clone());
    report.into_decision(String::new())
}
