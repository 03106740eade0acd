//! The start and the end of an edit tool's call and of a shell command.

use std::{collections::BTreeMap, rc::Rc, time::Duration};

use crate::{
    base::{RepoPath, Result, Time},
    clients::EditStep,
    context::{Call, Project},
    coord::{LeaseTx, Objection, Outlook, Target},
    credit::{
        evidence::{
            CallKey, CallText,
            windows::{self, EndingCall, close},
        },
        makers,
        scan::{Findings, ScanScope},
        sharing,
        sharing::{Plan, Plans},
        uncertain,
        uncertain::Span,
    },
    git::Repo,
    ledger,
    ledger::{Authors, Cause, LedgerTx, Window, disk},
    pattern::Pattern,
    process::Process,
    store::Tx,
};

/// How a call ended.
#[derive(Clone, Copy, Default)]
pub struct End {
    /// False for one that was declined, was interrupted or has failed to apply, or that never reported.
    pub has_run: bool,
    pub duration: Option<Duration>,
    /// When its end became known, as a file's stamp. Recording its work may take long after that.
    pub at: Option<i64>,
    pub is_background: bool,
}

/// What the caller is to be told after its call.
pub type Notes = Vec<String>;

pub fn draft_window(ledger: &LedgerTx, call: &Call, key: String, cause: Cause) -> Result<Option<Window>> {
    // The human's edits are nobody's, so it needs no window.
    let Some(author) = Authors::enrol(ledger.tx, &call.agent.lineage())? else { return Ok(None) };
    ledger.draft_window(key, author, cause, call.agent.task.as_deref().unwrap_or_default()).map(Some)
}

fn open(
    ledger: &LedgerTx,
    call: &Call,
    key: &CallKey,
    text: &CallText,
    process: Option<&Process>,
    causes: Vec<(String, Cause)>,
) -> Result<()> {
    // A client that gives calls no id repeats a key when it tries a failed call again.
    for window in Window::with_prefix(ledger.tx, key.as_str())? {
        uncertain::drop_unproven(ledger, &window)?;
        close(ledger, &window)?;
    }
    for (window_key, cause) in causes {
        let Some(mut window) = draft_window(ledger, call, window_key, cause)? else { return Ok(()) };
        window.state.process = process.map(Process::to_string);
        if text.runs_git {
            window.state.stashes = ledger.repo.stashes()?;
            window.state.branch = ledger.repo.current_branch()?;
        }
        ledger.save_window(&window)?;
    }
    CallText::file(ledger.repo, key.as_str()).write(text)
}

fn edit_causes(key: &CallKey, files: &BTreeMap<RepoPath, Vec<EditStep>>) -> Vec<(String, Cause)> {
    files.keys().map(|path| (key.window(Some(path)), Cause::Edit { file: Pattern::file(path) })).collect()
}

/// What to do about the objections to a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnObjection {
    /// Return them, and leave the call unopened.
    Stop,
    /// They have been dealt with, and are not looked for.
    GoOn,
}

/// Runs `open` unless there are objections to the call's plans.
fn admit(
    ledger: &LedgerTx,
    call: &Call,
    (plans, is_command): (&Plans, bool),
    on_objection: OnObjection,
    open: impl FnOnce() -> Result<()>,
) -> Result<Vec<Objection>> {
    let Some(author) = Authors::enrol(ledger.tx, &call.agent.lineage())? else { return Ok(Vec::new()) };
    if on_objection == OnObjection::Stop {
        let objections = sharing::objections(ledger, call, author, plans, is_command)?;
        if !objections.is_empty() {
            return Ok(objections);
        }
    }
    sharing::note_plans(ledger, author, plans)?;
    open().map(|()| Vec::new())
}

pub fn begin_edit(
    call: &Call,
    key: &CallKey,
    files: &BTreeMap<RepoPath, Vec<EditStep>>,
    on_objection: OnObjection,
) -> Result<Vec<Objection>> {
    let plans: Plans = files.iter().map(|(path, steps)| (path.clone(), Plan::of_edit(steps))).collect();
    ScanScope::of_files(files.keys().cloned()).scan(&call.project, |ledger| {
        admit(ledger, call, (&plans, false), on_objection, || {
            open(ledger, call, key, &CallText::of_edit(files), call.process.as_ref(), edit_causes(key, files))
        })
    })
}

/// `files` is taken from the second hook, because the user may have changed the edit before approving it.
pub fn end_edit(call: &Call, key: &CallKey, files: &BTreeMap<RepoPath, Vec<EditStep>>, end: End) -> Result<Notes> {
    let paths: Vec<RepoPath> = files.keys().cloned().collect();
    let reason = if end.has_run { extend_leases(call, &paths) } else { None };
    let text = Rc::new(CallText::of_edit(files));
    let endings = |ledger: &LedgerTx| {
        let mut endings = Vec::new();
        for (window_key, cause) in edit_causes(key, files) {
            let window = match ledger.window(&window_key)? {
                Some(window) => Some(window),
                // The first hook did not get through, so nothing says since when the call could write.
                None => {
                    draft_window(ledger, call, window_key, cause)?.map(|window| Window { opened_at: Time(0), ..window })
                }
            };
            let Some(mut window) = window else { continue };
            if let Some(reason) = &reason {
                window.reason = reason.clone();
            }
            endings.push(EndingCall { text: Some(text.clone()), ..ending(window, end) });
        }
        Ok(endings)
    };
    ScanScope::of_files(paths).scan_for(&call.project, endings, |ledger, endings, findings| {
        conclude(ledger, endings, findings)?;
        notes(ledger, call, endings, findings)
    })
}

/// Editing a reserved file extends its lease. Returns the reason of one that was asked for.
/// The edit is recorded whether or not the coordination store answers.
pub fn extend_leases(call: &Call, paths: &[RepoPath]) -> Option<String> {
    let mut leases = Vec::new();
    let outcome = call.in_batches(paths, |paths| {
        let targets: Vec<Target> = paths.iter().map(|path| Target::Files(Pattern::file(path))).collect();
        let reads = |tx: &Tx| LeaseTx::expect_to_acquire(tx, &targets);
        leases
            .extend(call.with_leases_likely(Outlook::looking_at(&reads), |tx| tx.extend_for_edit(&call.agent, paths))?);
        Ok(())
    });
    outcome.inspect_err(|error| tracing::debug!("{}", error.message)).ok()?;
    leases.into_iter().find(|lease| !lease.automatic && !lease.reason.is_empty()).map(|lease| lease.reason)
}

/// Saves every file that differs from `HEAD`, so that whatever the command wipes can come back.
/// The call is over, at the latest, when `process` is.
pub fn begin_command(
    call: &Call,
    key: &CallKey,
    text: &CallText,
    process: Option<&Process>,
    plans: &Plans,
    on_objection: OnObjection,
) -> Result<Vec<Objection>> {
    let cause = Cause::Command { runs_git: text.runs_git };
    // Git does not list a file that is unchanged, but only a scan sees its permissions before it is deleted.
    let repo = call.project.repo()?;
    let scope = ScanScope::quick(repo, &[Pattern::everything()])?;
    let deleted = plans.iter().filter(|(_, plan)| matches!(plan, Plan::Delete)).map(|(path, _)| path.clone());
    let deleted = deleted.filter(|path| repo.absolute(path).is_file());
    scope.with_files(deleted).exact_within(plans.keys().cloned()).scan(&call.project, |ledger| {
        admit(ledger, call, (plans, true), on_objection, || {
            open(ledger, call, key, text, process, vec![(key.window(None), cause)])
        })
    })
}

/// `named` are the files that it visibly writes. Also returns the files that changed.
pub fn end_command(call: &Call, key: &CallKey, named: Vec<RepoPath>, mut end: End) -> Result<(Notes, Vec<RepoPath>)> {
    let repo = call.project.repo()?;
    if !call.agent.is_human() && stored_windows(repo, key)?.is_empty() {
        return Ok(Default::default());
    }
    let text = Rc::new(CallText::load(repo, key.as_str()));
    end.is_background |= text.detaches;

    let endings = |ledger: &LedgerTx| {
        let own = Window::with_prefix(ledger.tx, key.as_str())?;
        // A commit that the user's hooks stopped never gets as far as tagout's last hook.
        let mut hooks = Window::with_prefix(ledger.tx, CallKey::of_git_hooks(&ledger.worktree).as_str())?;
        hooks.retain(|hooks| {
            windows::is_over(hooks, ledger.tx.now)
                && own.iter().any(|own| own.author == hooks.author && own.opened_at <= hooks.opened_at)
        });
        let own = own.into_iter().map(|window| EndingCall { text: Some(text.clone()), ..ending(window, end) });
        Ok(own.chain(hooks.into_iter().map(|window| ending(window, End::now()))).collect())
    };
    let (notes, changed) = ScanScope::quick(repo, &[Pattern::everything()])?.exact_within(named).scan_for(
        &call.project,
        endings,
        |ledger, endings, findings| {
            conclude(ledger, endings, findings)?;
            // A file that a script wrote is one that its agent has edited.
            for EndingCall { window, .. } in endings {
                for edit in ledger.edits_by_after(window.author, window.state.last_edit, 200)? {
                    ledger.note_seen(window.author, &edit.path, window.state.last_edit, false)?;
                }
                if window.worktree == ledger.worktree
                    && (text.runs_git || text.commits)
                    && matches!(window.cause, Cause::Command { .. })
                {
                    makers::note_made_during(ledger, window, text.runs_git)?;
                }
            }
            Ok((notes(ledger, call, endings, findings)?, findings.changed.clone()))
        },
    )?;
    if !changed.is_empty() {
        extend_leases(call, &changed);
    }
    Ok((notes, changed))
}

/// How the worktree stood when a command began.
pub fn window_of(repo: &Repo, key: &CallKey) -> Result<Option<Window>> {
    Ok(stored_windows(repo, key)?.pop())
}

/// Ends calls whose second hook will not come. Each keeps only what its content shows.
pub fn abandon(project: &Project, key: &CallKey) -> Result<()> {
    for (there, windows) in windows::by_worktree(project, stored_windows(project.repo()?, key)?)? {
        let scope = ScanScope::of_windows(there.as_ref(), &windows)?;
        let endings = |ledger: &LedgerTx| {
            let mut endings = Vec::new();
            for window in &windows {
                endings.extend(ledger.window(&window.key)?.map(|window| ending(window, End::default())));
            }
            Ok(endings)
        };
        scope.scan_for(there.as_ref().unwrap_or(project), endings, conclude)?;
    }
    Ok(())
}

/// Stops watching the files of the agent's turn, and builds the weaves that its edit hooks left for later.
pub fn end_turn(call: &Call) -> Result<()> {
    let repo = call.project.repo()?;
    if !ledger::store(repo).exists() {
        return Ok(());
    }
    LedgerTx::open(repo, |ledger| {
        ledger.stop_watching(&call.agent.name)?;
        ledger.end_prompt_turn(&call.agent.name)?;
        ledger.catch_up_weaves()
    })
}

impl End {
    /// A call that has run, and has ended just now.
    pub fn now() -> End {
        End { has_run: true, duration: None, at: Some(disk::stamp_now()), is_background: false }
    }

    fn span(&self) -> Span {
        let started = || Some(self.at?.saturating_sub(self.duration?.as_nanos().try_into().ok()?));
        Span { started: started(), ended: self.at.filter(|_| !self.is_background) }
    }
}

pub(super) fn stored_windows(repo: &Repo, key: &CallKey) -> Result<Vec<Window>> {
    Ok(ledger::read(repo, |tx| Window::with_prefix(tx, key.as_str()))?.unwrap_or_default())
}

pub(super) fn ending(mut window: Window, end: End) -> EndingCall {
    window.state.has_run |= end.has_run;
    EndingCall { span: end.span(), stays_open: end.is_background && end.has_run, ..EndingCall::of(window) }
}

/// Settles what other scans saw while these calls were open, and closes their windows.
pub(super) fn conclude(ledger: &LedgerTx, endings: &[EndingCall], findings: &Findings) -> Result<()> {
    for EndingCall { window, span, stays_open, .. } in endings {
        // An edit is made once. If it has only now been found, what looked like it earlier was not it.
        let is_found_now = matches!(window.cause, Cause::Edit { .. }) && findings.found.contains_key(&window.key);
        if window.state.has_run && !is_found_now {
            uncertain::confirm(ledger, window, *span)?;
        } else {
            uncertain::drop_unproven(ledger, window)?;
        }
        if window.state.has_run && window.opened_at > Time(0) {
            // The call had been over for a moment when its second hook began, and so also started that much earlier.
            const MOMENT: i64 = 2_000_000_000;
            let started = span.started.map_or(0, |started| started - MOMENT).max(window.opened_at.0 * 1_000_000);
            ledger.note_call(window.author, started, span.ended.unwrap_or_else(disk::stamp_now))?;
        }
        match ledger.window(&window.key)? {
            Some(mut stored) if *stays_open => {
                stored.state.has_run = true;
                stored.state.is_background = true;
                ledger.save_window(&stored)?;
            }
            _ => close(ledger, window)?,
        }
    }
    Ok(())
}

fn notes(ledger: &LedgerTx, call: &Call, endings: &[EndingCall], findings: &Findings) -> Result<Notes> {
    let mut notes = Notes::new();
    notes.extend(findings.losses.alarms.iter().filter_map(|alarm| alarm.warning_for(&call.agent.name, call.reader())));
    if let Some(ending) = endings.first() {
        notes.extend(uncertain::question(ledger, &ending.window)?);
    }
    Ok(notes)
}
