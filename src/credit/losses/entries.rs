//! Saving lost work as entries that `restore` can bring back.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    alarms::{Alarm, LossNews},
    lost::{LossCause, LostWork, Way},
    returns::mark_back,
    worktrees,
};
use crate::{
    base::{AgentName, RepoPath, Result, text},
    ledger::{Authors, LedgerTx, SavedFile},
    weave::EditId,
};

/// Saves the uncommitted work of the worktrees that have gone since the last time. One that was only moved comes back.
pub fn in_removed_worktrees(ledger: &LedgerTx, news: &mut LossNews) -> Result<()> {
    let (gone, back) = ledger.worktrees_gone_and_back()?;
    for worktree in gone {
        let alarms = save(ledger, &worktree, worktrees::uncommitted_work(ledger, &worktree)?)?;
        ledger.note_removal(&worktree, alarms.first().map(|alarm| alarm.id))?;
        news.alarms.extend(alarms);
    }
    for entry in back {
        news.returned.push(mark_back(ledger, entry, &ledger.saved_files(entry)?, None)?);
    }
    Ok(())
}

/// What one taker did is one entry, in which a file appears once.
pub(super) fn save(ledger: &LedgerTx, worktree: &str, lost: Vec<LostWork>) -> Result<Vec<Alarm>> {
    let mut times_seen: BTreeMap<RepoPath, usize> = BTreeMap::new();
    let mut entries: BTreeMap<(usize, LossCause), Vec<LostWork>> = BTreeMap::new();
    for work in lost {
        let times = times_seen.entry(work.path.clone()).or_default();
        entries.entry((*times, work.cause.clone())).or_default().push(work);
        *times += 1;
    }
    let mut alarms = Vec::new();
    for ((_, cause), lost) in entries {
        let authors: BTreeSet<&AgentName> = lost.iter().flat_map(|work| &work.authors).collect();
        let summary = format!("work of {} {}", text::list(authors), cause.what_happened());
        let files: Vec<SavedFile> = lost.iter().map(LostWork::as_saved).collect();
        let is_stashed = cause.way == Way::Stashed && cause.agents.is_empty();
        let id = ledger.note_wipe(worktree, &summary, cause.routine_for, is_stashed, &files)?;
        // Lines that an edit replaced come back with its revert.
        for agent in cause
            .agents
            .iter()
            .filter(|_| cause.agents.len() == 1 && !matches!(cause.way, Way::Replaced | Way::Reworded))
        {
            if let Some(author) = Authors::load(ledger.tx)?.named(agent).pop_last() {
                ledger.turn_at(author, EditId::MAX)?.map_or(Ok(()), |turn| ledger.note_turn_entry(turn, id, false))?;
            }
        }
        let mut victims: BTreeMap<AgentName, Vec<RepoPath>> = BTreeMap::new();
        for work in lost {
            for victim in work.victims {
                victims.entry(victim).or_default().push(work.path.clone());
            }
        }
        alarms.push(Alarm { id, cause, victims });
    }
    Ok(alarms)
}
