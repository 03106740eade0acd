//! Losses that a scan has found, and not yet made an entry of.
//!
//! A long scan commits as it goes, and may be killed. What it has found by then waits in the ledger, so
//! that the next wide scan lists it with the rest as one loss, and tells its authors.

use std::{collections::BTreeSet, time::Duration};

use super::{
    alarms::LossNews,
    entries::save,
    lost::{LossCause, LostWork},
    returns,
};
use crate::{
    base::{AgentName, RepoPath, Result, Time},
    ledger::LedgerTx,
    process::Process,
    store::{args, stored_as_json, table},
};

/// For a process whose death cannot be seen from here, as one on another machine.
const LONGEST_SCAN: Duration = Duration::from_mins(10);

struct Unsettled {
    id: i64,
    worktree: String,
    finder: Option<Process>,
    at: Time,
    work: LostWork,
}

table!(Unsettled in "unsettled_losses" { id, worktree, finder, at } nested { work: LostWork });
table!(LostWork {
    path, edit_before, before = "version_before", after = "version_after", base = "version_base", authors, victims,
    cause = "taker"
});
stored_as_json!(LossCause, BTreeSet<AgentName>);

pub fn note(ledger: &LedgerTx, work: LostWork) -> Result<()> {
    let row =
        Unsettled { id: 0, worktree: ledger.worktree.clone(), finder: Process::current(), at: ledger.tx.now, work };
    ledger.tx.insert(&row).run_for_id::<i64>().map(drop)
}

/// Ends a scan that changed `changed`: closes the earlier losses that are back, and saves the new ones.
pub fn settle(ledger: &LedgerTx, changed: &[RepoPath]) -> Result<LossNews> {
    let mut finder = returns::Finder::new(ledger);
    let mut judged = Vec::new();
    let own = "worktree = ?1 AND finder IS ?2 ORDER BY id";
    for row in ledger.tx.select::<Unsettled>(own, args![ledger.worktree, Process::current()])? {
        ledger.give_way()?;
        // A file that looked deleted may have turned out to be renamed.
        let is_renamed = ledger.head_edit(&row.work.path)?.is_some_and(|edit| edit.detail.moved_to.is_some());
        let is_lost = !is_renamed && !finder.is_back(&row.work.as_saved())?;
        judged.push((row, is_lost));
    }
    let returned = finder.close_those_back_in(changed)?;
    let mut still_lost = Vec::new();
    for (row, is_lost) in judged {
        // Another scan may have settled it meanwhile.
        if ledger.tx.count_changes("DELETE FROM unsettled_losses WHERE id = ?1", args![row.id])? > 0 && is_lost {
            still_lost.push(row.work);
        }
    }
    Ok(LossNews { alarms: save(ledger, &ledger.worktree, still_lost)?, returned })
}

/// Takes over what killed scans have left, and returns whether there was any.
pub fn adopt(ledger: &LedgerTx) -> Result<bool> {
    let sql = "SELECT finder, MAX(at) FROM unsettled_losses WHERE worktree = ?1 GROUP BY finder";
    let finders: Vec<(Option<Process>, Time)> =
        ledger.tx.all(sql, args![ledger.worktree], |row| Ok((row.take()?, row.take()?)))?;
    let mut has_adopted = false;
    for (finder, at) in finders {
        if finder.as_ref().is_none_or(Process::is_dead) || ledger.tx.now.since(at) > LONGEST_SCAN {
            let sql = "UPDATE unsettled_losses SET finder = ?3, at = ?4 WHERE worktree = ?1 AND finder IS ?2";
            ledger.tx.execute(sql, args![ledger.worktree, finder, Process::current(), ledger.tx.now])?;
            has_adopted = true;
        }
    }
    Ok(has_adopted)
}
