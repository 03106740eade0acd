//! Uncommitted work that vanishes: saving it, saying so, and taking that back when it returns.
//!
//! A scan finds each loss (`scan/lost_work.rs`). `restore` reads what is saved here.

mod alarms;
mod returns;
mod unsettled;
mod worktrees;

use std::collections::{BTreeMap, BTreeSet};

pub use alarms::{Alarm, Notice, STASHED_BY_USER, tell};
pub use returns::{Returned, mark_back, merge_saved};
use serde::{Deserialize, Serialize};
pub(super) use unsettled::{adopt, note, settle};
pub use worktrees::is_removed;

use crate::{
    base::{AgentName, RepoPath, Result, text},
    ledger::{AuthorId, Detail, LedgerTx, SavedFile, Told, UndoId, Version},
    weave::EditId,
};

/// What one change took from one file.
#[derive(Clone)]
pub struct LostWork {
    pub path: RepoPath,
    pub edit_before: EditId,
    /// Nothing where the work was to delete the file.
    pub before: Option<Version>,
    pub after: Option<Version>,
    /// `before` without the lost work.
    pub base: Option<Version>,
    /// The human stands for hand edits.
    pub authors: BTreeSet<AgentName>,
    /// Those of them who did not do it themselves, as far as can be told.
    pub victims: BTreeSet<AgentName>,
    pub taker: Taker,
}

/// Who took the work away, and how.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Taker {
    pub way: Way,
    /// Nobody, if it happened outside any agent's call.
    pub agents: BTreeSet<AgentName>,
    /// The agent that replaced the lines knowingly. `gc` drops such an entry in time.
    pub routine_for: Option<AuthorId>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Way {
    /// With an edit that named the lines, so its agent has seen them.
    Replaced,
    Overwritten,
    /// While the agents' calls ran, and perhaps not by them.
    Unknown,
    /// Lines much like them are there, so nobody is told.
    Reworded,
    /// It was committed, and the commit was taken off the branch.
    Reset,
    Stashed,
    WorktreeRemoved,
}

/// What a scan has to say about lost work.
#[derive(Default)]
pub struct LossNews {
    pub alarms: Vec<Alarm>,
    pub returned: Vec<Returned>,
}

impl LostWork {
    fn as_saved(&self) -> SavedFile {
        let mut told = self.victims.clone();
        if alarms::is_offered_to_human(&self.taker) && !told.is_empty() {
            told.insert(AgentName::human());
        }
        SavedFile {
            entry: UndoId(0),
            path: self.path.clone(),
            edit_before: Some(self.edit_before),
            before: self.before,
            after: self.after,
            detail: Detail::default(),
            base: self.base,
            told: Some(Told(told)),
            is_back: false,
        }
    }
}

/// Saves the uncommitted work of the worktrees that have gone since the last time. One that was only moved comes back.
pub(super) fn in_removed_worktrees(ledger: &LedgerTx, news: &mut LossNews) -> Result<()> {
    let (gone, back) = worktrees::changes(ledger)?;
    for worktree in gone {
        let alarms = save(ledger, &worktree, worktrees::uncommitted_work(ledger, &worktree)?)?;
        worktrees::note_removal(ledger, &worktree, alarms.first().map(|alarm| alarm.id))?;
        news.alarms.extend(alarms);
    }
    for entry in back {
        news.returned.push(mark_back(ledger, entry, &ledger.saved_files(entry)?, None)?);
    }
    Ok(())
}

/// Closes the losses in these files that are back, whether or not a scan saw them return.
pub(super) fn recheck(ledger: &LedgerTx, paths: &[RepoPath]) -> Result<LossNews> {
    let mut news = settle(ledger, paths)?;
    in_removed_worktrees(ledger, &mut news)?;
    Ok(news)
}

/// What one taker did is one entry, in which a file appears once.
fn save(ledger: &LedgerTx, worktree: &str, lost: Vec<LostWork>) -> Result<Vec<Alarm>> {
    let mut times_seen: BTreeMap<RepoPath, usize> = BTreeMap::new();
    let mut entries: BTreeMap<(usize, Taker), Vec<LostWork>> = BTreeMap::new();
    for work in lost {
        let times = times_seen.entry(work.path.clone()).or_default();
        entries.entry((*times, work.taker.clone())).or_default().push(work);
        *times += 1;
    }
    let mut alarms = Vec::new();
    for ((_, taker), lost) in entries {
        let authors: BTreeSet<&AgentName> = lost.iter().flat_map(|work| &work.authors).collect();
        let summary = format!("work of {} {}", text::list(authors), alarms::what_happened(&taker));
        let files: Vec<SavedFile> = lost.iter().map(LostWork::as_saved).collect();
        let id = ledger.note_wipe(worktree, &summary, taker.routine_for, &files)?;
        let mut victims: BTreeMap<AgentName, Vec<RepoPath>> = BTreeMap::new();
        for work in lost {
            for victim in work.victims {
                victims.entry(victim).or_default().push(work.path.clone());
            }
        }
        alarms.push(Alarm { id, taker, victims });
    }
    Ok(alarms)
}
