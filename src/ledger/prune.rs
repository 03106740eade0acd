//! Dropping old history. Work that was wiped unawares is never dropped.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use super::LedgerTx;
use crate::{
    base::{RepoPath, Result, Time},
    store::{Json, args},
    weave::EditId,
};

const HOUR: Duration = Duration::from_secs(3600);

/// What the stored versions take.
pub fn size(ledger: &LedgerTx) -> Result<u64> {
    Ok(ledger.tx.count("SELECT COALESCE(SUM(length(data)), 0) FROM contents", &[])? as u64)
}

/// Drops what is older than `before`, but for the edits in `kept`. Returns how many edits and versions went.
pub fn older_than(ledger: &LedgerTx, before: Time, kept: &BTreeSet<EditId>) -> Result<(usize, usize)> {
    let tx = ledger.tx;
    let was_no_loss = "NOT EXISTS (SELECT 1 FROM rewritten WHERE rewrite = rewrites.id AND told IS NOT '[]')";
    let has_come_back = "NOT EXISTS (SELECT 1 FROM rewritten WHERE rewrite = rewrites.id AND version_before IS NOT NULL
                         AND NOT EXISTS (SELECT 1 FROM edits WHERE edits.path = rewritten.path AND version = version_before AND id > edit_before))";
    tx.execute(&format!("DELETE FROM rewrites WHERE at < ?1 AND state NOT IN ('draft', 'pending') AND (kind <> 'wipe' OR state = 'undone' OR author IS NOT NULL OR {was_no_loss} OR {has_come_back})"), args![before])?;
    tx.execute(
        "DELETE FROM windows WHERE opened_at < ?1 AND worktree <> ?2",
        args![before.min(tx.now - 7 * 24 * HOUR), ledger.worktree],
    )?;

    tx.execute("DELETE FROM views WHERE at < ?1", args![before.min(tx.now - 24 * HOUR)])?;
    tx.execute("UPDATE views SET own = '[]' WHERE at < ?1 AND own <> '[]'", args![before])?;
    tx.execute("DELETE FROM makers WHERE at < ?1", args![before.min(tx.now - 30 * 24 * HOUR)])?;

    // Wiped or stashed work that comes back must come back with its authors.
    let mut kept = kept.clone();
    let wiped = "SELECT edit_before FROM rewritten JOIN rewrites ON rewrite = id WHERE kind = 'wipe' AND edit_before IS NOT NULL";
    for edit in tx.column(wiped, &[])? {
        kept.extend(ledger.weave(edit)?.edits());
    }

    // A file's history is cut at one place: before its first edit that is recent or uncommitted.
    let all = ledger.edits("TRUE ORDER BY id", &[])?;
    let mut has_started: BTreeSet<RepoPath> = BTreeSet::new();
    let mut survivors: BTreeSet<EditId> = BTreeSet::new();
    for edit in &all {
        let is_continued = has_started.contains(&edit.path)
            || edit.detail.moved_from.as_ref().is_some_and(|from| has_started.contains(&from.into()));
        if is_continued || edit.at >= before || kept.contains(&edit.id) {
            has_started.insert(edit.path.clone());
            survivors.insert(edit.id);
        }
    }
    // What a survivor starts from stays, as the state in which the file was first seen.
    let starts = all.iter().filter(|edit| survivors.contains(&edit.id)).flat_map(|edit| {
        edit.parent
            .into_iter()
            .chain(edit.detail.same_as)
            .chain(edit.detail.returns.as_ref().map(|returning| returning.from))
    });
    let roots: BTreeSet<EditId> =
        starts.chain(tx.column("SELECT edit_before FROM rewritten WHERE edit_before IS NOT NULL", &[])?).collect();
    let mut lost: BTreeMap<i64, (usize, Time)> = BTreeMap::new();
    let (mut paths, mut edits) = (BTreeSet::new(), 0);
    for edit in all.iter().filter(|edit| !survivors.contains(&edit.id)) {
        if let Some(author) = edit.credit.author {
            let (count, until) = lost.entry(author).or_default();
            (*count, *until) = (*count + 1, edit.at.max(*until));
        }
        if !roots.contains(&edit.id) {
            edits += tx.count_changes("DELETE FROM edits WHERE id = ?1", args![edit.id])? as usize;
        } else if edit.parent.is_some() || !edit.credit.is_nobodys() {
            let sql = "UPDATE edits SET parent = NULL, author = NULL, evidence = 'none', candidates = '[]', reason = '', task = '', turn = NULL, detail = '{}' WHERE id = ?1";
            edits += tx.count_changes(sql, args![edit.id])? as usize;
        } else {
            continue;
        }
        paths.insert(&edit.path);
    }
    for (author, (count, until)) in lost {
        tx.execute(
            "UPDATE authors SET pruned_edits = pruned_edits + ?2, pruned_until = ?3 WHERE id = ?1",
            args![author, count, until],
        )?;
    }
    // An agent's latest prompt may still get edits.
    let is_over =
        "id NOT IN (SELECT MAX(id) FROM turns GROUP BY author, kind) AND (kind <> 'task' OR ended_at IS NOT NULL)";
    let is_empty = "NOT EXISTS (SELECT 1 FROM edits WHERE turn = turns.id)";
    tx.execute(&format!("DELETE FROM turns WHERE started_at < ?1 AND {is_over} AND {is_empty}"), args![before])?;
    let unchanged: Vec<EditId> = all.iter().filter(|edit| !paths.contains(&edit.path)).map(|edit| edit.id).collect();
    tx.execute("DELETE FROM weaves WHERE edit NOT IN (SELECT value FROM json_each(?1))", args![Json(unchanged)])?;
    tx.execute("DELETE FROM heads WHERE edit NOT IN (SELECT id FROM edits)", &[])?;
    ledger.drop_ended_branches()?;
    ledger.drop_kept(before.max(tx.now - super::kept::WEEK))?;
    Ok((edits, ledger.drop_unused_contents()?))
}
