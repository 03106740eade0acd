//! Comparing files with the ledger, and recording what has changed.
//!
//! Every command that needs credit scans first. It does not matter who notices a change: the credit
//! follows from the content, from the open windows and from what git has done.

mod closing;
mod listen;
mod notices;
mod scope;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

pub use listen::Findings;
use listen::record_all;
pub use scope::ScanScope;

use super::commit_hooks;
use crate::{
    base::{Code, RepoPath, Result, Time, in_parallel},
    context::Project,
    credit::{
        evidence::{ChangedFile, windows, windows::EndingCall},
        losses,
    },
    ledger::{Cause, Content, Head, LedgerTx, disk, disk::Stat, version},
    pattern::Pattern,
    settings::Mode,
};

/// Scans `scope`, and runs `then` before anyone else writes, unless the scan was long enough to give way.
pub fn scan<T>(project: &Project, scope: &[Pattern], then: impl FnOnce(&LedgerTx) -> Result<T>) -> Result<T> {
    ScanScope::quick(project.repo()?, scope)?.scan(project, then)
}

/// Scans the files whose authors have been told of a loss, so that no alarm is delivered once it is false.
pub fn look_for_lost_work(project: &Project) -> Result<()> {
    const MOST_FILES: usize = 500;
    let missing = LedgerTx::open(project.repo()?, |ledger| ledger.missing_work(None, Time(0), MOST_FILES))?;
    let paths: Vec<RepoPath> = missing.into_iter().map(|file| file.path).collect();
    let news = ScanScope::of_files(paths.clone()).scan(project, |ledger| {
        // The lines may be back without any scan having seen them return.
        let mut news = losses::settle(ledger, &paths)?;
        losses::in_removed_worktrees(ledger, &mut news).map(|()| news)
    })?;
    losses::tell(project, &news, &[]);
    Ok(())
}

impl ScanScope {
    /// As [`scan`], and afterwards tells those whose work was overwritten.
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
            let stashed = record_stashed(ledger, project, &endings)?;
            let has_adopted = self.is_wide() && losses::adopt(ledger)?;
            let mut findings = self.record_changes(ledger, project, &endings)?;
            // A scan that was killed may have left losses, and yet no changed file.
            if has_adopted {
                findings.losses.alarms.extend(losses::settle(ledger, &[])?.alarms);
            }
            findings.losses.alarms.extend(stashed.losses.alarms);
            findings.losses.returned.extend(stashed.losses.returned);
            if self.is_wide() {
                losses::in_removed_worktrees(ledger, &mut findings.losses)?;
            }
            closing::note_found(ledger, &findings.found)?;
            closing::close_finished(ledger, project, &self.patterns(), &endings)?;
            let outcome = then(ledger, &endings, &findings)?;
            Ok((findings, outcome))
        })?;
        let notices = if project.settings.mode == Mode::Off { &[] } else { &findings.notices[..] };
        losses::tell(project, &findings.losses, notices);
        Ok(outcome)
    }

    /// Each file is read right before it is recorded.
    fn record_changes(&self, ledger: &LedgerTx, project: &Project, endings: &[EndingCall]) -> Result<Findings> {
        let began = disk::stamp_now();
        let paths = self.touched_paths(ledger)?;
        // Hooks such as lint-staged hide unstaged work while they run, and then put it back.
        let may_be_hidden =
            !paths.is_empty() && endings.iter().all(|ending| matches!(ending.window.cause, Cause::Command { .. }));
        let hidden = if may_be_hidden { commit_hooks::hidden_files(ledger.repo, &paths)? } else { HashMap::new() };
        let is_hidden = |file: &ChangedFile| {
            file.head.is_some()
                && hidden
                    .get(&file.path)
                    .is_some_and(|blob| Some(Content::of_blob(blob).version) == version(&file.content))
        };
        record_all(ledger, project, &paths, endings, |path| {
            let Some(file) = self.unless_unreadable(compare(ledger, path, endings))?.flatten() else { return Ok(None) };
            // This scan knows git as it was at the start, so what git may have written since is left to the next.
            let may_be_gits = file.stat.stamp() > began
                && (ledger.repo.may_have_merged_at() > began
                    || ledger.repo.head()?.as_deref() != ledger.head_commit()?);
            Ok((!may_be_gits && !is_hidden(&file)).then_some(file))
        })
    }

    /// One file that cannot be read must not keep the rest from being recorded.
    fn unless_unreadable<T>(&self, outcome: Result<T>) -> Result<Option<T>> {
        match outcome {
            Err(error) if error.code == Code::Io && self.is_wide() => {
                tracing::debug!("{}", error.message);
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    /// The files whose metadata is not as the ledger has it. Those that are gone come first, so that a
    /// new file can be recognised as one of them renamed.
    fn touched_paths(&self, ledger: &LedgerTx) -> Result<Vec<RepoPath>> {
        let (mut gone, mut present, mut new) = (Vec::new(), Vec::new(), Vec::new());
        let (repo, paths) = (ledger.repo, Vec::from_iter(self.paths(ledger)?));
        let look = |(path, _): &(RepoPath, _)| Stat::of(repo, path).map(|stat| (stat.signature(), stat));
        // In batches, so that other writers get their turn. Threads would only slow a small one down.
        let stats = paths.chunks(4096).flat_map(|batch| match batch.len() {
            ..500 => batch.iter().map(look).collect(),
            _ => in_parallel(batch, look),
        });
        for ((path, head), stat) in paths.iter().zip(stats) {
            ledger.give_way()?;
            let Some((signature, stat)) = self.unless_unreadable(stat)? else { continue };
            let was_there = head.as_ref().is_some_and(|head| head.version.is_some());
            match head {
                Some(head) if head.signature.as_ref() == Some(&signature) || !was_there && !stat.exists() => {
                    ledger.confirm(head, Some(signature))?;
                }
                // A file that no agent has touched or could have is none of the guard's business.
                None if !self.records_unknown && ledger.windows_on(path)?.is_empty() => {}
                _ if !stat.exists() || disk::obstacle(repo, path).is_some() => {
                    // It may only have been given another letter case.
                    present.extend(repo.other_name(path).filter(|_| was_there));
                    gone.push(path.clone());
                }
                Some(head) if self.can_wait(ledger, head, stat.size())? => {}
                _ => {
                    // Ignored files are never stored. Git has vouched for those that it listed or checked out.
                    let may_be_ignored =
                        |head: &Head| self.is_wide() || repo.ignore_rules_changed_at(path) >= head.stamp;
                    if !self.dirty.contains(path) && head.as_ref().filter(|_| was_there).is_none_or(may_be_ignored) {
                        new.push(path.clone());
                    }
                    present.push(path.clone());
                }
            }
        }
        let (foreign, left_out) = (repo.foreign(&new)?, repo.left_out(&gone)?);
        gone.retain(|path| !left_out.contains(path));
        present.retain(|path| !foreign.contains(path));
        for path in &foreign {
            ledger.drop_head(path)?;
        }
        Ok([gone, present].concat())
    }
}

fn compare(ledger: &LedgerTx, path: &RepoPath, endings: &[EndingCall]) -> Result<Option<ChangedFile>> {
    let (head, stat) = (ledger.head(path)?, Stat::of(ledger.repo, path)?);
    // Another scan may have come in between.
    if head.as_ref().is_some_and(|head| head.signature == Some(stat.signature())) {
        return Ok(None);
    }
    let content = disk::read(ledger.repo, path, &stat)?;
    ledger.note_permissions(path, &stat)?;
    if let Some(head) = &head
        && head.version == version(&content)
    {
        ledger.confirm(head, stat.trusted_signature())?;
        return Ok(None);
    }
    let mut windows = windows::on(ledger, path, endings)?;
    // A file that was there all along, and ignored until now, is no window's work.
    if head.as_ref().is_none_or(|head| head.version.is_none()) {
        windows.retain(|window| !window.is_later_than(stat.stamp()));
    }
    Ok(Some(ChangedFile { path: path.clone(), stat, content, is_on_disk: true, head, windows }))
}

/// What a command wrote and then stashed is no longer on the disk, and has to be credited before it is popped.
fn record_stashed(ledger: &LedgerTx, project: &Project, endings: &[EndingCall]) -> Result<Findings> {
    let repo = ledger.repo;
    let with_git = |ending: &&EndingCall| ending.window.runs_git() && ending.window.worktree == ledger.worktree;
    let Some(EndingCall { window, .. }) = endings.iter().find(with_git) else { return Ok(Findings::default()) };
    let Some(stash) = repo.stashes()?.into_iter().next().filter(|stash| !window.state.stashes.contains(stash)) else {
        return Ok(Findings::default());
    };
    // All worktrees share the stashes, and another's would start from another commit.
    let parent = repo.parent_of(&stash)?;
    if parent != window.commit {
        return Ok(Findings::default());
    }
    let entries =
        repo.between(parent.as_deref(), &stash)?.into_iter().filter_map(|change| Some((change.path, change.after?)));
    let blobs = repo.blobs(entries)?;
    record_all(ledger, project, &Vec::from_iter(blobs.keys().cloned()), endings, |path| {
        let (content, stat) = (Content::of_blob(&blobs[path]), Stat::of(repo, path)?);
        if ledger.same_content(path, Some(content.version), stat.stamp())?.is_some()
            || window.is_later_than(stat.stamp())
        {
            return Ok(None);
        }
        let (head, windows) = (ledger.head(path)?, windows::on(ledger, path, endings)?);
        Ok(Some(ChangedFile { path: path.clone(), stat, content: Some(content), is_on_disk: false, head, windows }))
    })
}
