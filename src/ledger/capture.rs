//! Credit around an edit tool's call or a shell command. A key pairs each before with its after.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use bytes::Bytes;

use super::{
    Credits,
    disk::{self, Stat},
    log::{self, Authors, Book, Cause, Content, Credit, Evidence, Window},
    look::{self, Findings, Survey, Witness},
};
use crate::{
    agents::AgentName,
    base::{RepoPath, Result},
    call::Call,
    pattern::Pattern,
    store::args,
};

const ANNOUNCED: &str = "record";

pub struct Intent {
    pub path: RepoPath,
    pub change: Change,
}

pub enum Change {
    Replace { old: Vec<u8>, new: Vec<u8>, all: bool },
    Write(Vec<u8>),
    Unknown,
}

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

pub struct LostLine {
    pub agent: Option<AgentName>,
    pub text: String,
}

impl Change {
    /// What the tool will make of `before`, where that can be told.
    fn outcome(&self, before: &[u8]) -> Option<Vec<u8>> {
        match self {
            Change::Write(content) => Some(content.clone()),
            Change::Replace { old, new, all } if !old.is_empty() && before.contains_str(old) => {
                Some(if *all { before.replace(old, new) } else { before.replacen(old, new, 1) })
            }
            _ => None,
        }
    }

    /// How many lines at each end of `before` the tool's own old and new text leave alone.
    fn untouched(&self, before: &[u8]) -> Option<(usize, usize)> {
        let Change::Replace { old, new, all: false } = self else { return None };
        let found = before.find(old).filter(|_| !old.is_empty())?;
        // Text that the tool repeats only to find the place is context, and settles which brace is new.
        let (start, end) = match () {
            () if new.starts_with(old) || old.starts_with(new) => (found + old.len().min(new.len()), found + old.len()),
            () if new.ends_with(old) || old.ends_with(new) => (found, found + old.len().saturating_sub(new.len())),
            () => (found, found + old.len()),
        };
        let is_appended_line = start == end && before.get(start) == Some(&b'\n') && new.get(old.len()) == Some(&b'\n');
        let (start, end) = if is_appended_line { (start + 1, end + 1) } else { (start, end) };
        let splits_line = end > 0 && before[end - 1] != b'\n'
            || !new.ends_with(b"\n") && end == found + old.len() && !is_appended_line;
        Some((
            before[..start].find_iter("\n").count(),
            before[end..].lines().count().saturating_sub(usize::from(splits_line)),
        ))
    }
}

fn task(call: &Call) -> &str {
    call.agent.task.as_deref().unwrap_or_default()
}

/// Keys sort by agent and then by call, so that either's windows are one range.
fn window_key(call: &Call, key: &str, index: usize) -> String {
    format!("call {} {key} {index}", call.agent.name)
}

fn windows(tx: &crate::store::Tx, call: &Call, key: Option<&str>) -> Result<Vec<Window>> {
    let start = format!("call {}{}", call.agent.name, key.map(|key| format!(" {key}")).unwrap_or_default());
    Window::select(tx, "key >= ?1 AND key < ?2", args![format!("{start} "), format!("{start}!")])
}

fn close(book: &Book, call: &Call, key: Option<&str>) -> Result<()> {
    windows(book.tx, call, key)?.iter().try_for_each(|window| book.close_window(&window.key))
}

/// Whoever looks between `record --before` and `record` books the edit as maybe the caller's,
/// which `record` then settles.
pub(super) fn announce(book: &Book, call: &Call, scope: &[Pattern]) -> Result<()> {
    let Some(author) = Authors::enrol(book.tx, &call.agent)? else { return Ok(()) };
    scope.iter().try_for_each(|pattern| {
        let key = format!("{} {} {pattern}", window_key(call, ANNOUNCED, 0), book.worktree);
        book.open_window(&key, author, &Cause::Announced { pattern: pattern.clone() }, task(call), task(call))
    })
}

pub(super) fn close_announced(book: &Book, call: &Call, scope: &[Pattern]) -> Result<()> {
    let folders: BTreeSet<RepoPath> = scope.iter().map(Pattern::folder).collect();
    for window in windows(book.tx, call, Some(ANNOUNCED))? {
        let own = window.cause.scope().folder();
        let is_near = |folder: &RepoPath| own.is_within(folder) || folder.is_within(&own);
        if window.worktree == book.worktree && (folders.contains(&own) || folders.iter().any(is_near)) {
            book.close_window(&window.key)?;
        }
    }
    Ok(())
}

fn on_disk(book: &Book, path: &RepoPath) -> Result<Option<Content>> {
    disk::read(book.repo, path, &Stat::of(book.repo, path)?)
}

/// Books whatever changed before the tool runs, so that it is not taken for the tool's work.
pub fn before_edit(call: &Call, key: &str, intents: &[Intent]) -> Result<()> {
    Survey::of_files(intents.iter().map(|intent| intent.path.clone())).book(
        &call.project,
        |_| Ok(Witness::Bystander),
        |book, _| {
            let Some(author) = Authors::enrol(book.tx, &call.agent)? else { return Ok(()) };
            for (index, Intent { path, change }) in intents.iter().enumerate() {
                let expected = change.outcome(&on_disk(book, path)?.map(|content| content.bytes).unwrap_or_default());
                let cause = Cause::Tool {
                    file: Pattern::file(path),
                    expected: expected.map(|bytes| blake3::hash(&bytes).to_string()),
                };
                book.open_window(&window_key(call, key, index), author, &cause, task(call), task(call))?;
            }
            Ok(())
        },
    )
}

pub fn after_edit(call: &Call, key: &str, intents: &[Intent]) -> Result<Captured> {
    let paths: Vec<RepoPath> = intents.iter().map(|intent| intent.path.clone()).collect();
    let reason = extend_leases(call, &paths).unwrap_or_else(|| task(call).to_owned());
    let witness = |book: &Book| {
        let credit = Credit {
            author: Authors::enrol(book.tx, &call.agent)?,
            evidence: Evidence::Tool,
            candidates: Vec::new(),
            reason,
            task: task(call).to_owned(),
        };
        let untouched = if let [intent] = intents { set_drift_apart(book, intent, &credit)? } else { None };
        Ok(Witness::Author { credit, untouched })
    };
    Survey::of_files(paths)
        .book(&call.project, witness, |book, findings| close(book, call, Some(key)).map(|()| captured(call, findings)))
}

/// A permission prompt can stand between the two hooks for minutes. Where the tool's own text
/// shows that the file was changed by hand meanwhile, that is booked first, to nobody. Where it only
/// shows that more has changed than the tool meant to, the rest is booked as uncertain.
/// Returns the lines that the tool left alone.
fn set_drift_apart(book: &Book, Intent { path, change }: &Intent, credit: &Credit) -> Result<Option<(usize, usize)>> {
    let Change::Replace { old, new, all } = change else { return Ok(None) };
    let (Some(head), Some(now)) = (book.head(path)?, on_disk(book, path)?) else { return Ok(None) };
    let Some(version) = head.version.filter(|version| *version != now.version && version.is_text()) else {
        return Ok(None);
    };
    let before = book.load(version)?.bytes;
    let expected = change.outcome(&before);
    if expected.as_ref().is_some_and(|expected| expected.lines().eq(now.bytes.lines())) {
        return Ok(change.untouched(&before));
    }
    let append = |parent, bytes: Bytes, credit| {
        let version = book.save(&Content::new(bytes, now.version.mode))?;
        book.append(&mut book.draft_edit(path, Some(parent), Some(version), credit, disk::stamp_now()), None)
    };
    if !all && !new.is_empty() && now.bytes.find_iter(new).count() == 1 {
        let between = Bytes::from(now.bytes.replacen(new, old, 1));
        if between != before {
            append(head.edit, between.clone(), Credit::default())?;
        }
        return Ok(change.untouched(&between));
    }
    let Some(expected) = expected else { return Ok(None) };
    // Otherwise the ledger has moved on since the first hook, and may have the tool's work already.
    let hash = Some(blake3::hash(&expected).to_string());
    let is_foreseen = |window: &Window| matches!(&window.cause, Cause::Tool { expected, .. } if *expected == hash);
    if book.windows_on(path)?.iter().any(is_foreseen) {
        let own = append(head.edit, expected.into(), credit.clone())?;
        append(own, now.bytes.clone(), credit.clone().doubted(None))?;
    }
    Ok(None)
}

/// Editing a reserved file extends its lease. Returns the reason of one that was asked for.
/// The edit is recorded whether or not the coordination store answers.
pub(super) fn extend_leases(call: &Call, paths: &[RepoPath]) -> Option<String> {
    let leases = call
        .at_desk(|desk| desk.extend_for_edit(&call.agent, paths))
        .inspect_err(|error| tracing::debug!("{}", error.message))
        .ok()?;
    leases.into_iter().find(|lease| !lease.automatic && !lease.reason.is_empty()).map(|lease| lease.reason)
}

/// Saves every file that differs from `HEAD`, so that whatever the command wipes can come back.
pub fn before_command(call: &Call, key: &str, command: &Command) -> Result<()> {
    look::and_then(&call.project, &[Pattern::everything()], |book| {
        let Some(author) = Authors::enrol(book.tx, &call.agent)? else { return Ok(()) };
        let cause = Cause::Command { writes: command.writes.clone(), runs_git: command.runs_git };
        book.open_window(&window_key(call, key, 0), author, &cause, task(call), task(call))
    })
}

pub fn after_command(call: &Call, key: &str) -> Result<Captured> {
    if !call.agent.is_human() && !has_windows(call, Some(key))? {
        return Ok(Captured::default());
    }
    finish_commands(call, Some(key))
}

fn has_windows(call: &Call, key: Option<&str>) -> Result<bool> {
    Ok(log::read(call.project.repo()?, |tx| windows(tx, call, key))?.is_some_and(|windows| !windows.is_empty()))
}

fn finish_commands(call: &Call, key: Option<&str>) -> Result<Captured> {
    let captured = look::at(
        &call.project,
        &[Pattern::everything()],
        |_| Ok(Witness::Bystander),
        |book, findings| close(book, call, key).map(|()| captured(call, findings)),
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
        super::gc::now_and_then(&call.project);
    }
    if has_windows(call, key)? { Book::open(call.project.repo()?, |book| close(book, call, key)) } else { Ok(()) }
}

/// The lines that writing `content` would drop, of those that others have added since the caller
/// last wrote the file, or began.
pub fn lines_lost_by_write(call: &Call, path: &RepoPath, content: &[u8]) -> Result<Vec<LostLine>> {
    Survey::of_files([path.clone()]).book(
        &call.project,
        |_| Ok(Witness::Bystander),
        |book, _| {
            let mut credits = Credits::new(book)?;
            let own = credits.authors.named(&call.agent.name);
            let edits = book.edits("path = ?1 AND worktree = ?2 ORDER BY id DESC", args![path, book.worktree])?;
            let is_seen = |edit: &&log::Edit| {
                edit.credit.likely().is_some_and(|author| own.contains(&author))
                    || edit.stamp_time() < call.agent.joined_at
            };
            // What the file had then is what the agent can have read.
            let Some(seen) = edits
                .iter()
                .find(is_seen)
                .or(edits.last().filter(|first| first.credit.is_nobodys()))
                .map(|edit| edit.id)
                .or((!edits.is_empty()).then_some(0))
            else {
                return Ok(Vec::new());
            };
            let (then, now) = (book.weave(seen)?, book.weave_of(path)?);
            let had: std::collections::HashSet<_> = then.blame().map(|(edit, _)| edit).collect();
            let mut lost = Vec::new();
            for (edit, text) in now
                .dropped_by(&Bytes::copy_from_slice(content))
                .into_iter()
                .filter(|(edit, text)| !had.contains(edit) && text.first() != Some(&crate::weave::OPAQUE))
            {
                let agent = credits.likely(edit)?;
                lost.extend(
                    (agent.as_ref() != Some(&call.agent.name))
                        .then(|| LostLine { agent, text: text.to_str_lossy().into_owned() }),
                );
            }
            Ok(lost)
        },
    )
}
