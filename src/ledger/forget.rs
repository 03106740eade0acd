//! Erasing what the ledger has of some files, or of prompts.

use std::{
    collections::{BTreeSet, HashMap},
    fs,
};

use super::{Edit, LedgerTx, kept};
use crate::{
    base::{IoContext, RepoPath, Result, Time},
    store::{Json, args},
    weave::EditId,
};

/// The edits of these files, and of the same files under earlier and later names. A name that another file has had
/// too keeps that one's edits.
fn lineage(edits: &[Edit], is_meant: impl Fn(&RepoPath) -> bool) -> BTreeSet<EditId> {
    let exists: BTreeSet<EditId> = edits.iter().filter(|edit| edit.version.is_some()).map(|edit| edit.id).collect();
    let mut neighbours: HashMap<EditId, Vec<EditId>> = HashMap::new();
    for edit in edits {
        for earlier in [edit.parent, edit.detail.same_as].into_iter().flatten().filter(|it| exists.contains(it)) {
            neighbours.entry(edit.id).or_default().push(earlier);
            neighbours.entry(earlier).or_default().push(edit.id);
        }
    }
    let mut pending = Vec::from_iter(edits.iter().filter(|edit| is_meant(&edit.path)).map(|edit| edit.id));
    let mut found = BTreeSet::new();
    while let Some(edit) = pending.pop() {
        found.insert(edit);
        pending.extend(neighbours.remove(&edit).unwrap_or_default());
    }
    found
}

/// In every worktree, and under each name that they have had. Returns those names.
pub fn files(ledger: &LedgerTx, is_meant: impl Fn(&RepoPath) -> bool) -> Result<BTreeSet<RepoPath>> {
    let tx = ledger.tx;
    let all = ledger.edits("TRUE", &[])?;
    let edits = lineage(&all, &is_meant);
    let mut paths = BTreeSet::from_iter(all.into_iter().filter(|edit| edits.contains(&edit.id)).map(|edit| edit.path));
    paths.extend(tx.column("SELECT path FROM rewritten", &[])?.into_iter().filter(&is_meant));
    for path in &paths {
        tx.execute("DELETE FROM weaves WHERE edit IN (SELECT id FROM edits WHERE path = ?1)", args![path])?;
        tx.execute("DELETE FROM views WHERE path = ?1", args![path])?;
        if is_meant(path) {
            tx.execute("DELETE FROM rewritten WHERE path = ?1", args![path])?;
        }
    }
    for sql in [
        "DELETE FROM rewritten WHERE edit_before",
        "DELETE FROM unsettled_losses WHERE edit_before",
        "DELETE FROM heads WHERE edit",
        "DELETE FROM edits WHERE id",
        "UPDATE edits SET parent = NULL WHERE parent",
    ] {
        tx.execute(&format!("{sql} IN (SELECT value FROM json_each(?1))"), args![Json(&edits)])?;
    }
    tx.execute("DELETE FROM rewrites WHERE kind <> 'kept' AND id NOT IN (SELECT rewrite FROM rewritten)", &[])?;
    ledger.drop_unused_contents()?;

    ledger.drop_kept(Time(0))?;
    for entry in ledger.kept_entries()? {
        for path in kept::files(ledger.repo, entry) {
            if is_meant(&path) {
                let copy = kept::copy_of(ledger.repo, entry, &path);
                for file in [kept::label_of(&copy), copy].iter().rev().filter(|file| file.symlink_metadata().is_ok()) {
                    fs::remove_file(file).context("remove", file)?;
                }
                paths.insert(path);
            }
        }
    }
    Ok(paths)
}

/// The first lines of the prompts that were given before this time, and not again since.
pub fn old_prompts(ledger: &LedgerTx, before: Time) -> Result<Vec<String>> {
    let sql =
        "SELECT title FROM turns WHERE kind = 'prompt' AND title <> '' GROUP BY title HAVING MAX(started_at) < ?1";
    ledger.tx.column(sql, args![before])
}

/// An edit and a window have a copy of their agent's task, which is mostly its first prompt.
pub fn prompts(ledger: &LedgerTx, prompts: &[String]) -> Result<()> {
    let places =
        [("turns", "title"), ("edits", "task"), ("edits", "reason"), ("windows", "task"), ("windows", "reason")];
    for (table, column) in places {
        let sql = format!("UPDATE {table} SET {column} = '' WHERE {column} IN (SELECT value FROM json_each(?1))");
        ledger.tx.execute(&sql, args![Json(prompts)])?;
    }
    Ok(())
}
