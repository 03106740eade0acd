//! Credit around an edit tool's call or a shell command. A key pairs each before with its after.

mod intent;
mod lost_update;

use std::collections::BTreeSet;

pub use intent::Intent;
pub use lost_update::{LostLine, lines_lost_by_write};

use self::intent::{on_disk, set_drift_apart};
use super::{
    look,
    look::{Findings, Survey, Witness},
};
use crate::{
    base::{RepoPath, Result},
    context::Call,
    ledger,
    ledger::{Authors, Cause, Credit, Evidence, LedgerTx, Window},
    pattern::Pattern,
    store::{Tx, args},
};

const ANNOUNCED: &str = "record";

pub struct Command {
    /// What it visibly writes.
    pub writes: Vec<Pattern>,
    /// It has a git command that changes the worktree.
    pub runs_git: bool,
}

#[derive(Default)]
pub struct Captured {
    pub changed: Vec<RepoPath>,
    /// For the caller. The other party has been sent a notice.
    pub warnings: Vec<String>,
}

fn task(call: &Call) -> &str {
    call.agent.task.as_deref().unwrap_or_default()
}

/// Keys sort by agent and then by call, so that either's windows are one range.
fn window_key(call: &Call, key: &str, index: usize) -> String {
    format!("call {} {key} {index}", call.agent.name)
}

fn windows(tx: &Tx, call: &Call, key: Option<&str>) -> Result<Vec<Window>> {
    let start = format!("call {}{}", call.agent.name, key.map(|key| format!(" {key}")).unwrap_or_default());
    Window::select(tx, "key >= ?1 AND key < ?2", args![format!("{start} "), format!("{start}!")])
}

fn close(ledger: &LedgerTx, call: &Call, key: Option<&str>) -> Result<()> {
    windows(ledger.tx, call, key)?.iter().try_for_each(|window| ledger.close_window(&window.key))
}

/// Whoever looks between `record --before` and `record` books the edit as maybe the caller's,
/// which `record` then settles.
pub fn announce(ledger: &LedgerTx, call: &Call, scope: &[Pattern]) -> Result<()> {
    let Some(author) = Authors::enrol(ledger.tx, &call.agent.lineage())? else { return Ok(()) };
    scope.iter().try_for_each(|pattern| {
        let key = format!("{} {} {pattern}", window_key(call, ANNOUNCED, 0), ledger.worktree);
        ledger.open_window(&key, author, &Cause::Announced { pattern: pattern.clone() }, task(call), task(call))
    })
}

pub fn close_announced(ledger: &LedgerTx, call: &Call, scope: &[Pattern]) -> Result<()> {
    let folders: BTreeSet<RepoPath> = scope.iter().map(Pattern::folder).collect();
    for window in windows(ledger.tx, call, Some(ANNOUNCED))? {
        let own = window.cause.scope().folder();
        let is_near = |folder: &RepoPath| own.is_within(folder) || folder.is_within(&own);
        if window.worktree == ledger.worktree && (folders.contains(&own) || folders.iter().any(is_near)) {
            ledger.close_window(&window.key)?;
        }
    }
    Ok(())
}

/// Books whatever changed before the tool runs, so that it is not taken for the tool's work.
pub fn before_edit(call: &Call, key: &str, intents: &[Intent]) -> Result<()> {
    Survey::of_files(intents.iter().map(|intent| intent.path.clone())).book(
        &call.project,
        |_| Ok(Witness::Bystander),
        |ledger, _| {
            let Some(author) = Authors::enrol(ledger.tx, &call.agent.lineage())? else { return Ok(()) };
            for (index, Intent { path, change }) in intents.iter().enumerate() {
                let expected = change.outcome(&on_disk(ledger, path)?.map(|content| content.bytes).unwrap_or_default());
                let cause = Cause::Tool {
                    file: Pattern::file(path),
                    expected: expected.map(|bytes| blake3::hash(&bytes).to_string()),
                };
                ledger.open_window(&window_key(call, key, index), author, &cause, task(call), task(call))?;
            }
            Ok(())
        },
    )
}

pub fn after_edit(call: &Call, key: &str, intents: &[Intent]) -> Result<Captured> {
    let paths: Vec<RepoPath> = intents.iter().map(|intent| intent.path.clone()).collect();
    let reason = extend_leases(call, &paths).unwrap_or_else(|| task(call).to_owned());
    let witness = |ledger: &LedgerTx| {
        let credit = Credit {
            author: Authors::enrol(ledger.tx, &call.agent.lineage())?,
            evidence: Evidence::Tool,
            candidates: Vec::new(),
            reason,
            task: task(call).to_owned(),
        };
        let untouched = if let [intent] = intents { set_drift_apart(ledger, intent, &credit)? } else { None };
        Ok(Witness::Author { credit, untouched })
    };
    Survey::of_files(paths).book(&call.project, witness, |ledger, findings| {
        close(ledger, call, Some(key)).map(|()| captured(call, findings))
    })
}

/// Editing a reserved file extends its lease. Returns the reason of one that was asked for.
/// The edit is recorded whether or not the coordination store answers.
pub fn extend_leases(call: &Call, paths: &[RepoPath]) -> Option<String> {
    let leases = call
        .with_leases(|tx| tx.extend_for_edit(&call.agent, paths))
        .inspect_err(|error| tracing::debug!("{}", error.message))
        .ok()?;
    leases.into_iter().find(|lease| !lease.automatic && !lease.reason.is_empty()).map(|lease| lease.reason)
}

/// Saves every file that differs from `HEAD`, so that whatever the command wipes can come back.
pub fn before_command(call: &Call, key: &str, command: &Command) -> Result<()> {
    look::and_then(&call.project, &[Pattern::everything()], |ledger| {
        let Some(author) = Authors::enrol(ledger.tx, &call.agent.lineage())? else { return Ok(()) };
        let cause = Cause::Command { writes: command.writes.clone(), runs_git: command.runs_git };
        ledger.open_window(&window_key(call, key, 0), author, &cause, task(call), task(call))
    })
}

pub fn after_command(call: &Call, key: &str) -> Result<Captured> {
    if !call.agent.is_human() && !has_windows(call, Some(key))? {
        return Ok(Captured::default());
    }
    finish_commands(call, Some(key))
}

fn has_windows(call: &Call, key: Option<&str>) -> Result<bool> {
    Ok(ledger::read(call.project.repo()?, |tx| windows(tx, call, key))?.is_some_and(|windows| !windows.is_empty()))
}

fn finish_commands(call: &Call, key: Option<&str>) -> Result<Captured> {
    let captured = look::at(
        &call.project,
        &[Pattern::everything()],
        |_| Ok(Witness::Bystander),
        |ledger, findings| close(ledger, call, key).map(|()| captured(call, findings)),
    )?;
    if !captured.changed.is_empty() {
        extend_leases(call, &captured.changed);
    }
    Ok(captured)
}

fn captured(call: &Call, findings: &Findings) -> Captured {
    // An agent that throws away only its own work needs no telling. It is saved all the same.
    let harm = findings.harm.iter().filter(|harm| harm.victims.iter().any(|victim| *victim != call.agent.name));
    Captured {
        changed: findings.changed.iter().map(|(path, _)| path.clone()).collect(),
        warnings: harm.map(|harm| harm.warning()).collect(),
    }
}

/// A call that gets no after, such as one that the user declined. With no key, all of the agent's.
pub fn abandon(call: &Call, key: Option<&str>) -> Result<()> {
    if key.is_none() {
        if ledger::store(call.project.repo()?).exists() {
            LedgerTx::open(call.project.repo()?, |ledger| ledger.catch_up_weaves())?;
        }
    }
    if has_windows(call, key)? {
        LedgerTx::open(call.project.repo()?, |ledger| close(ledger, call, key))
    } else {
        Ok(())
    }
}
