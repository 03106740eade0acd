//! Comparing files with the ledger, and recording what has changed.
//!
//! Every command that needs credit scans first. It does not matter who notices a change: the credit
//! follows from the content, from the open windows and from what git has done.

mod evidence;
mod facts;
mod git_lookup;
mod half_written;
mod lost_work;
mod record_file;
mod renames;
mod scope;
mod windows;
mod with_git;

use std::collections::{BTreeSet, HashMap};

pub use scope::ScanScope;
pub use windows::{EndingCall, by_worktree, is_over};

use super::commit_hooks;
use crate::{
    base::{Code, RepoPath, Result, Time},
    context::Project,
    credit::losses::{self, LossNews, Notice},
    ledger::{Cause, Content, Head, LedgerTx, Version, Window, disk, disk::Stat},
    pattern::Pattern,
    settings::Mode,
};

#[derive(Default)]
pub struct Findings {
    /// The files that had changed. One that was only seen for the first time is not among them.
    pub changed: Vec<RepoPath>,
    /// By each window's key, the files in which its call's work was found.
    pub found: HashMap<String, BTreeSet<String>>,
    pub losses: LossNews,
    /// For agents whose lines another has changed or moved, and for that other.
    pub notices: Vec<Notice>,
}

/// A file that is not as the ledger has it.
struct ChangedFile {
    path: RepoPath,
    stat: Stat,
    content: Option<Content>,
    /// False for a version that went into a stash before any scan saw it.
    is_on_disk: bool,
    head: Option<Head>,
    /// Oldest first.
    windows: Vec<Window>,
}

fn version(content: &Option<Content>) -> Option<Version> {
    content.as_ref().map(|content| content.version)
}

/// Scans `scope`, and runs `then` in the same transaction.
pub fn scan<T>(project: &Project, scope: &[Pattern], then: impl FnOnce(&LedgerTx) -> Result<T>) -> Result<T> {
    ScanScope::quick(project.repo()?, scope)?.scan(project, then)
}

/// Scans the files whose authors have been told of a loss, so that no alarm is delivered once it is false.
pub fn look_for_lost_work(project: &Project) -> Result<()> {
    const MOST_FILES: usize = 500;
    let missing = LedgerTx::open(project.repo()?, |ledger| ledger.missing_work(None, Time(0), MOST_FILES))?;
    let paths: Vec<RepoPath> = missing.into_iter().map(|file| file.path).collect();
    let news = ScanScope::of_files(paths.clone()).scan(project, |ledger| losses::recheck(ledger, &paths))?;
    losses::tell(project, &news, &[]);
    Ok(())
}

impl ScanScope {
    /// Runs `then` in the same transaction, and afterwards tells those whose work was overwritten.
    pub fn scan<T>(&self, project: &Project, then: impl FnOnce(&LedgerTx) -> Result<T>) -> Result<T> {
        self.scan_for(project, |_| Ok(Vec::new()), |ledger, _, _| then(ledger))
    }

    /// The same, for one who knows how some calls have ended.
    pub fn scan_for<T>(
        &self,
        project: &Project,
        endings: impl FnOnce(&LedgerTx) -> Result<Vec<EndingCall>>,
        then: impl FnOnce(&LedgerTx, &[EndingCall], &Findings) -> Result<T>,
    ) -> Result<T> {
        let (findings, outcome) = LedgerTx::open(project.repo()?, |ledger| {
            let endings = endings(ledger)?;
            let stashed =
                record_file::record_all(ledger, project, with_git::stashed_files(ledger, &endings)?, &endings)?;
            let mut findings =
                record_file::record_all(ledger, project, self.changed_files(ledger, &endings)?, &endings)?;
            findings.losses.alarms.extend(stashed.losses.alarms);
            findings.losses.returned.extend(stashed.losses.returned);
            if self.is_wide() {
                losses::in_removed_worktrees(ledger, &mut findings.losses)?;
            }
            windows::note_found(ledger, &findings)?;
            windows::close_finished(ledger, project, self, &endings)?;
            let outcome = then(ledger, &endings, &findings)?;
            Ok((findings, outcome))
        })?;
        let notices = if project.settings.mode == Mode::Off { &[] } else { &findings.notices[..] };
        losses::tell(project, &findings.losses, notices);
        Ok(outcome)
    }

    fn changed_files(&self, ledger: &LedgerTx, endings: &[EndingCall]) -> Result<Vec<ChangedFile>> {
        let mut files = Vec::new();
        for (path, head) in self.paths(ledger)? {
            match self.compare(ledger, path, head, endings) {
                Ok(file) => files.extend(file),
                // One file that cannot be read must not keep the rest from being recorded.
                Err(error) if error.code == Code::Io && self.is_wide() => tracing::debug!("{}", error.message),
                Err(error) => return Err(error),
            }
        }
        if files.is_empty() {
            return Ok(files);
        }

        // Ignored files are never stored. Git has vouched for those that it listed or checked out.
        let is_new = |file: &&ChangedFile| {
            file.content.is_some()
                && file.head.as_ref().is_none_or(|head| head.version.is_none())
                && !self.dirty.contains(&file.path)
        };
        let foreign =
            ledger.repo.foreign(&files.iter().filter(is_new).map(|file| file.path.clone()).collect::<Vec<_>>())?;
        files.retain(|file| !foreign.contains(&file.path));

        let missing: Vec<RepoPath> =
            files.iter().filter(|file| file.content.is_none()).map(|file| file.path.clone()).collect();
        let left_out = ledger.repo.left_out(&missing)?;
        files.retain(|file| !left_out.contains(&file.path));
        // Hooks such as lint-staged hide unstaged work while they run, and then put it back.
        if endings.iter().all(|ending| matches!(ending.window.cause, Cause::Command { .. })) {
            let hidden = commit_hooks::hidden_files(
                ledger.repo,
                &files.iter().map(|file| file.path.clone()).collect::<Vec<_>>(),
            )?;
            let is_hidden = |file: &ChangedFile| {
                hidden
                    .get(&file.path)
                    .is_some_and(|blob| Some(Content::of_blob(blob).version) == version(&file.content))
            };
            files.retain(|file| file.head.is_none() || !is_hidden(file));
        }
        Ok(files)
    }

    fn compare(
        &self,
        ledger: &LedgerTx,
        path: RepoPath,
        head: Option<Head>,
        endings: &[EndingCall],
    ) -> Result<Option<ChangedFile>> {
        let stat = Stat::of(ledger.repo, &path)?;
        if let Some(head) = &head
            && head.signature == Some(stat.signature())
        {
            ledger.confirm(head, head.signature.clone())?;
            return Ok(None);
        }
        // A file that no agent has touched or could have is none of the guard's business.
        if head.is_none() && !self.records_unknown && ledger.windows_on(&path)?.is_empty() {
            return Ok(None);
        }
        let content = disk::read(ledger.repo, &path, &stat)?;
        ledger.note_permissions(&path, &stat)?;
        if let Some(head) = &head
            && head.version == version(&content)
        {
            ledger.confirm(head, stat.trusted_signature())?;
            return Ok(None);
        }
        let mut windows = windows::on(ledger, &path, endings)?;
        // A file that was there all along, and ignored until now, is no window's work.
        if head.as_ref().is_none_or(|head| head.version.is_none()) {
            windows.retain(|window| !window.is_later_than(stat.stamp()));
        }
        Ok(Some(ChangedFile { path, stat, content, is_on_disk: true, head, windows }))
    }
}
