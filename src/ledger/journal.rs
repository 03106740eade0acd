//! Overwriting users' files so that it can always be undone, and finished after a crash.
//!
//! The old and new contents and the list of files reach the disk first. Then every new file is
//! written beside its target, and only then are the targets replaced.

use std::{
    collections::{HashMap, HashSet},
    fs,
    fs::{File, TryLockError},
    io,
    io::Write,
    path::PathBuf,
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::{
    AuthorId, Content, Credit, Detail, Edit, Evidence, LedgerTx, Version, disk,
    disk::{Draft, Stat},
    packing::Unpacker,
};
use crate::{
    base::{Code, Error, IoContext, RepoPath, Result, Time, env, id::numbered_id, poll, progress::Progress, text},
    git::Repo,
    ledger,
    store::{Durability, FileLock, Tx, Writer, args, stored_as, stored_as_word, table},
    weave::EditId,
};

numbered_id!(
    /// Names something that `restore` can undo.
    UndoId,
    "undo"
);
stored_as!(UndoId, Int, |id| id.0, |n| Some(UndoId(n)));

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RewriteKind {
    Revert,
    Restore,
    /// Something else overwrote the files.
    Wipe,
    /// It brings a checkout up to its branch. That is git's work, and is not listed to be undone.
    Landing,
    /// It brings what a commit's hooks did in a private copy. That is the committer's work, and is not listed either.
    Fix,
    /// Ignored files were copied before something deleted or overwrote them.
    Kept,
}

stored_as_word!(RewriteKind);

impl RewriteKind {
    fn is_listed(self) -> bool {
        !matches!(self, RewriteKind::Landing | RewriteKind::Fix)
    }
}

const LONGEST_WAIT: Duration = Duration::from_secs(60);
const IF_STOPPED: &str = "Nothing is lost: the next tagout command writes the rest, and says how to undo it.";

/// Its row is `draft` until all of it is stored, and then `pending`, `done` or `undone`.
pub struct Rewrite {
    pub id: UndoId,
    pub worktree: String,
    pub kind: RewriteKind,
    pub author: Option<AuthorId>,
    pub summary: String,
    pub at: Time,
    undoes: Option<UndoId>,
}

table!(Rewrite in "rewrites" { id, worktree, kind, author, summary, at, undoes });

#[derive(Clone)]
pub struct FileWrite {
    pub path: RepoPath,
    pub edit_before: Option<EditId>,
    pub before: Option<Version>,
    pub after: Option<Version>,
    /// For the edit that the new version is recorded as.
    pub parent: Option<EditId>,
    pub detail: Detail,
}

table!(FileWrite in "rewritten" {
    path, edit_before, before = "version_before", after = "version_after", parent, detail,
});

/// What is to be written, and how it is listed afterwards.
pub struct WritePlan {
    pub kind: RewriteKind,
    pub author: Option<AuthorId>,
    pub summary: String,
    pub undoes: Option<UndoId>,
    pub files: Vec<FileWrite>,
    /// Those of the new versions that the ledger may not have yet.
    pub contents: Vec<Content>,
}

impl WritePlan {
    /// For an entry that tagout writes no file for.
    pub(super) fn empty(kind: RewriteKind, author: Option<AuthorId>, summary: &str) -> Self {
        Self { kind, author, summary: summary.to_owned(), undoes: None, files: Vec::new(), contents: Vec::new() }
    }
}

/// It exists while a rewrite may be pending, which spares every other call opening the ledger.
/// The process that is at work on the rewrite keeps it locked.
/// Emptying it calls the rewrite off, and can be done on a disk too full to say so in the ledger.
fn marker(repo: &Repo) -> PathBuf {
    repo.state_dir().join("rewriting")
}

pub fn is_pending(repo: &Repo) -> bool {
    marker(repo).exists()
}

fn find(tx: &Tx, id: UndoId) -> Result<Option<Rewrite>> {
    Ok(tx.select("id = ?1", args![id])?.pop())
}

fn files(tx: &Tx, id: UndoId) -> Result<Vec<FileWrite>> {
    tx.select("rewrite = ?1 ORDER BY path", args![id])
}

pub(super) fn insert(ledger: &LedgerTx, worktree: &str, plan: &WritePlan, state: &str) -> Result<UndoId> {
    let rewrite = Rewrite {
        id: UndoId(0),
        worktree: worktree.to_owned(),
        kind: plan.kind,
        author: plan.author,
        summary: plan.summary.clone(),
        at: ledger.tx.now,
        undoes: plan.undoes,
    };
    let id = ledger.tx.insert(&rewrite).with("state", state).run_for_id()?;
    for file in &plan.files {
        ledger.give_way()?;
        ledger.tx.insert(file).with("rewrite", id).run()?;
    }
    Ok(id)
}

pub fn forget(tx: &Tx, id: UndoId) -> Result<()> {
    tx.execute("DELETE FROM rewrites WHERE id = ?1", args![id])
}

#[must_use]
pub struct Applied {
    pub id: UndoId,
    /// The files that someone saved while the others were being replaced. They stay as saved.
    pub left: Vec<RepoPath>,
}

impl Applied {
    /// An error if any file was left. It is for after the others have been announced.
    pub fn check_whole(&self) -> Result<()> {
        if self.left.is_empty() {
            return Ok(());
        }
        let message = format!("every file was written but for {}, which changed just then", text::list(&self.left));
        let hint = format!("Run it again to finish, or undo it with `tagout restore {}`.", self.id);
        Err(Error::new(Code::Changed, message, hint))
    }
}

/// It refuses if any file is not at its `before`. After an error no file has changed, unless [`is_pending`].
pub fn apply(repo: &Repo, plan: &WritePlan) -> Result<Applied> {
    let is_unstored = |file: &&FileWrite| file.before.iter().chain(&file.after).any(|version| !version.is_stored());
    if let Some(file) = plan.files.iter().find(is_unstored) {
        let message = format!("{} is over 128 MiB, which tagout cannot save, so nothing was written", file.path);
        let hint = "`tagout restore ID --into DIR` writes the saved files elsewhere.";
        return Err(Error::new(Code::LimitExceeded, message, hint));
    }
    let lock = repo.state_dir().join("rewrite.lock");
    let _lock = FileLock::acquire(&lock, LONGEST_WAIT).context("lock", &lock)?.ok_or_else(still_writing)?;
    let marked = mark(repo)?;
    marked.sync_data().context("write", &marker(repo))?;
    let outcome = journal_and_replace(repo, plan, &marked);
    let unfinished = "SELECT 1 FROM rewrites WHERE state IN ('draft', 'pending')";
    if outcome.is_ok() || !ledger::store(repo).read(|tx| tx.exists(unfinished, &[]))? {
        fs::remove_file(marker(repo)).ok();
    }
    outcome
}

fn still_writing() -> Error {
    let message = "another revert, restore or landing is still writing files";
    Error::new(Code::StoreBusy, message, "Try again when it has ended.")
}

/// Opens the ledger once no rewrite is under way, for work that must not find one half done.
pub fn when_idle<T>(repo: &Repo, work: impl Fn(&LedgerTx) -> Result<T>) -> Result<T> {
    // Opening the ledger finishes what a killed process left, unless another process is doing that.
    let attempt = || LedgerTx::open(repo, |ledger| if is_pending(repo) { Ok(None) } else { work(ledger).map(Some) });
    poll::find(LONGEST_WAIT, Duration::from_millis(50), || attempt().transpose())
        .unwrap_or_else(|| Err(still_writing()))
}

/// Makes and locks the marker, inside the ledger's lock so that nobody looks at it in between.
fn mark(repo: &Repo) -> Result<File> {
    let marker = marker(repo);
    when_idle(repo, |_| {
        let mut marked = File::create(&marker).context("write", &marker)?;
        marked.lock().and_then(|()| marked.write_all(b"pending\n")).context("write", &marker)?;
        Ok(marked)
    })
}

/// The drafts are written without the ledger's lock, since syncing each one takes most of the time.
fn journal_and_replace(repo: &Repo, plan: &WritePlan, marked: &File) -> Result<Applied> {
    let (id, permissions) = LedgerTx::open(repo, |ledger| {
        let id = insert(ledger, &ledger.worktree, plan, "draft")?;
        let before: HashMap<_, _> =
            plan.files.iter().filter_map(|file| Some((file.after?.hash(), file.before?))).collect();
        for content in &plan.contents {
            ledger.give_way()?;
            ledger.save(content, before.get(&content.version.hash()).copied())?;
        }
        let permissions = |file| ledger.give_way().and_then(|_| ledger.permissions_for(file));
        Ok((id, plan.files.iter().map(permissions).collect::<Result<Vec<_>>>()?))
    })?;
    // This commit brings all earlier ones to the disk too.
    let store = ledger::store(repo);
    store
        .writer()?
        .write(Durability::Power, |tx| tx.execute("UPDATE rewrites SET state = 'pending' WHERE id = ?1", args![id]))?;
    env::crash_point("rewrite-journalled");
    match draft_and_check(repo, id, plan, &permissions) {
        Ok(drafts) => replace(repo, id, drafts),
        Err(error) => {
            marked.set_len(0).ok();
            LedgerTx::open(repo, |ledger| forget(ledger.tx, id)).ok();
            Err(error)
        }
    }
}

/// Writes the drafts, and then checks that no target has changed meanwhile.
fn draft_and_check<'p>(
    repo: &Repo,
    id: UndoId,
    plan: &'p WritePlan,
    permissions: &[Option<u32>],
) -> Result<Vec<(&'p FileWrite, Draft)>> {
    let given: HashMap<[u8; 32], &Content> =
        plan.contents.iter().map(|content| (content.version.hash(), content)).collect();
    let content = |version: Version| match given.get(&version.hash()) {
        Some(content) => Ok(Content { version, bytes: content.bytes.clone() }),
        None => ledger::store(repo).read(|tx| Unpacker::default().load(tx, version)),
    };
    let (deleted, written): (Vec<_>, Vec<_>) =
        plan.files.iter().zip(permissions).partition(|(file, _)| file.after.is_none());
    let going: HashSet<&RepoPath> = deleted.iter().map(|(file, _)| &file.path).collect();
    let (mut drafts, mut progress) = (Vec::new(), Progress::of_changes("Writing files", plan.files.len(), IF_STOPPED));
    // The draft of a deletion would itself be in the way of a file that is to replace its folder.
    for (file, permissions) in written.into_iter().chain(deleted) {
        progress.advance();
        let content = file.after.map(content).transpose()?;
        drafts.push((file, draft(repo, id, file, content, *permissions, &going)?));
    }
    // Deletions are carried out first, because one may clear the way for a file or its folder.
    drafts.rotate_right(going.len());
    env::crash_point("rewrite-drafted");
    let changed: Vec<&RepoPath> =
        plan.files.iter().filter(|file| has_changed(repo, file)).map(|file| &file.path).collect();
    if changed.is_empty() { Ok(drafts) } else { Err(nothing_written(changed)) }
}

fn nothing_written<'p>(changed: impl IntoIterator<Item = &'p RepoPath>) -> Error {
    let message = format!("{} changed just now, so nothing was written", text::list(changed));
    Error::new(Code::Changed, message, "Run it again.")
}

fn has_changed(repo: &Repo, file: &FileWrite) -> bool {
    !current(repo, &file.path).is_ok_and(|now| now == file.before)
}

pub fn current(repo: &Repo, path: &RepoPath) -> Result<Option<Version>> {
    Ok(disk::read(repo, path, &Stat::of(repo, path)?)?.map(|content| content.version))
}

fn draft(
    repo: &Repo,
    id: UndoId,
    file: &FileWrite,
    content: Option<Content>,
    permissions: Option<u32>,
    going: &HashSet<&RepoPath>,
) -> Result<Draft> {
    let content = content.as_ref().map(|content| (&content.bytes[..], content.version.mode));
    Draft::write(repo, &file.path, content, permissions, going, id.0)
}

/// Each file is replaced and recorded under the ledger's lock, so no scan takes it for anyone's edit.
/// A rename that fails after all that preparation leaves the rest as a crash would.
fn replace(repo: &Repo, id: UndoId, drafts: Vec<(&FileWrite, Draft)>) -> Result<Applied> {
    let (mut left, count) = (Vec::new(), drafts.len());
    let mut progress = Progress::of_changes("Putting files in place", count, IF_STOPPED);
    LedgerTx::open(repo, |ledger| {
        let rewrite = find(ledger.tx, id)?.ok_or_else(|| Error::internal("a rewrite has gone"))?;
        let mut done = Vec::new();
        for (index, (file, draft)) in drafts.into_iter().enumerate() {
            progress.advance();
            ledger.give_way()?;
            // Thousands of files take long enough for a person to save one of them.
            if has_changed(repo, file) {
                left.push(file.path.clone());
                ledger.tx.execute("DELETE FROM rewritten WHERE rewrite = ?1 AND path = ?2", args![id, file.path])?;
                continue;
            }
            draft.put_in_place(repo)?;
            env::crash_point(&format!("rewrite-replaced-{index}"));
            record(ledger, &rewrite, file)?;
            done.push(&file.path);
        }
        if done.is_empty() { forget(ledger.tx, id) } else { conclude(ledger, &rewrite, &done) }
    })?;
    env::crash_point("rewrite-recorded");
    if count > 0 && left.len() == count { Err(nothing_written(&left)) } else { Ok(Applied { id, left }) }
}

/// Records a file that was replaced as an edit.
fn record(ledger: &LedgerTx, rewrite: &Rewrite, file: &FileWrite) -> Result<()> {
    let credit = if rewrite.kind == RewriteKind::Landing {
        Credit::of_git()
    } else {
        Credit {
            author: rewrite.author,
            evidence: if rewrite.kind == RewriteKind::Fix { Evidence::Command } else { Evidence::Rewrite },
            reason: rewrite.summary.clone(),
            ..Credit::default()
        }
    };
    let stamp = Stat::of_any_spelling(ledger.repo, &file.path)?.stamp();
    let edit = ledger.draft_edit(&file.path, file.parent, file.after, credit, stamp);
    ledger.append(&mut Edit { detail: file.detail.clone(), ..edit }, None).map(drop)
}

/// `written` are the files that were replaced.
fn conclude(ledger: &LedgerTx, rewrite: &Rewrite, written: &[&RepoPath]) -> Result<()> {
    let id = rewrite.id;
    if let Some(undone) = rewrite.undoes.map(|id| find(ledger.tx, id)).transpose()?.flatten() {
        let paths = || written.iter().copied();
        // A wipe is closed by whoever can also withdraw its alarm.
        if undone.kind != RewriteKind::Wipe {
            ledger.mark_back(undone.id, paths())?;
        }
        if let Some(restored) = undone.undoes {
            ledger.reopen(restored, paths())?;
        }
    }
    if !rewrite.kind.is_listed() {
        return forget(ledger.tx, id);
    }
    ledger.tx.execute("UPDATE rewrites SET state = 'done' WHERE id = ?1", args![id])
}

/// Finishes what a killed process left. It touches only files that are still at their old version.
pub(super) fn finish_pending(near: &Repo, writer: &Writer) -> Result<()> {
    // A marker that cannot be locked is that of a process which is still at work.
    let Ok(marked) = File::open(marker(near)) else { return Ok(()) };
    if matches!(marked.try_lock(), Err(TryLockError::WouldBlock)) {
        return Ok(());
    }
    writer.write(Durability::Process, |tx| {
        tx.execute("DELETE FROM rewrites WHERE state = 'draft'", &[])?;
        for rewrite in tx.select::<Rewrite>("state = 'pending'", &[])? {
            match ledger::find_worktree(tx, near, &rewrite.worktree)? {
                Some(repo) => finish(&LedgerTx::new(tx, &repo, writer)?, &rewrite)?,
                None => forget(tx, rewrite.id)?,
            }
        }
        Ok(())
    })?;
    match fs::remove_file(marker(near)) {
        // Its own process was just removing it.
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome.context("remove", &marker(near)),
    }
}

fn finish(ledger: &LedgerTx, rewrite: &Rewrite) -> Result<()> {
    let repo = ledger.repo;
    let id = rewrite.id;
    let mut done = Vec::new();
    let mut due = Vec::new();
    let mut left = Vec::new();
    let mut recorded = Vec::new();
    for file in files(ledger.tx, id)? {
        Draft::discard_leftover(repo, &file.path, id.0);
        // A long rewrite records its files as it goes.
        let is_this = |edit: Edit| edit.at >= rewrite.at && edit.version == file.after && edit.parent == file.parent;
        if ledger.head_edit(&file.path)?.is_some_and(is_this) {
            recorded.push(file);
            continue;
        }
        match current(repo, &file.path)? {
            now if now == file.after => done.push(file),
            now if now == file.before => due.push(file),
            _ => left.push(file),
        }
    }
    if done.is_empty() && recorded.is_empty() && fs::metadata(marker(repo)).is_ok_and(|marker| marker.len() == 0) {
        return forget(ledger.tx, id);
    }
    // These are recorded before anyone else is let in, who would take them for hand edits.
    for file in &done {
        record(ledger, rewrite, file)?;
    }
    due.sort_by_key(|file| file.after.is_some());
    let mut progress = Progress::of_changes("Finishing an interrupted write", due.len(), IF_STOPPED);
    for file in due {
        progress.advance();
        ledger.give_way()?;
        let write = || -> Result<bool> {
            let content = file.after.map(|version| ledger.load(version)).transpose()?;
            let draft = draft(repo, id, &file, content, ledger.permissions_for(&file)?, &HashSet::new())?;
            env::crash_point(&format!("finish-before-{}", file.path));
            // Syncing the draft takes long enough for a person to save the file.
            if has_changed(repo, &file) { Ok(false) } else { draft.put_in_place(repo).map(|()| true) }
        };
        match write() {
            Ok(true) => {
                record(ledger, rewrite, &file)?;
                done.push(file);
            }
            // A full disk may have room later, so the rewrite stays pending.
            Err(error) if error.is_out_of_room() => return Err(error),
            // One file that cannot be written must not make every later call fail.
            Ok(false) | Err(_) => left.push(file),
        }
    }
    if !rewrite.kind.is_listed() {
        tracing::warn!("finished writing the files of an interrupted {}", rewrite.summary);
    } else {
        tracing::warn!("finished the interrupted {} ({id}). `tagout restore {id}` undoes it", rewrite.summary);
    }
    for file in &left {
        tracing::warn!("{} has changed since, or cannot be written, and was left as it is", file.path);
    }
    conclude(ledger, rewrite, &recorded.iter().chain(&done).map(|file| &file.path).collect::<Vec<_>>())
}
