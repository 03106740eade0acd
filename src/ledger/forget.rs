//! Erasing what the ledger has of some files, or of prompts.

use std::{collections::BTreeSet, fs};

use super::{LedgerTx, kept, prune};
use crate::{
    base::{IoContext, RepoPath, Result, Time},
    store::{Json, args},
};

const BY_PATH: [&str; 6] = ["edits", "heads", "views", "rewritten", "unsettled_losses", "private_files"];

/// In every worktree, and under each name that they have had. Returns those names.
pub fn files(ledger: &LedgerTx, is_meant: impl Fn(&RepoPath) -> bool) -> Result<BTreeSet<RepoPath>> {
    let tx = ledger.tx;
    let known = tx.column(
        "SELECT path FROM edits UNION SELECT path FROM rewritten UNION SELECT path FROM unsettled_losses",
        &[],
    )?;
    let mut paths: BTreeSet<RepoPath> = known.into_iter().filter(&is_meant).collect();
    let renames = ledger.edits("detail ->> 'moved_from' IS NOT NULL", &[])?;
    let renames = Vec::from_iter(
        renames.iter().filter_map(|edit| Some([edit.detail.moved_from.as_ref()?.into(), edit.path.clone()])),
    );
    let mut count = 0;
    while count != paths.len() {
        count = paths.len();
        for names in &renames {
            if names.iter().any(|name| paths.contains(name)) {
                paths.extend(names.clone());
            }
        }
    }
    for path in &paths {
        tx.execute("DELETE FROM weaves WHERE edit IN (SELECT id FROM edits WHERE path = ?1)", args![path])?;
        for table in BY_PATH {
            tx.execute(&format!("DELETE FROM {table} WHERE path = ?1"), args![path])?;
        }
    }
    tx.execute("DELETE FROM rewrites WHERE kind <> 'kept' AND id NOT IN (SELECT rewrite FROM rewritten)", &[])?;
    prune::unused_contents(ledger)?;

    for entry in ledger.kept_entries()? {
        for path in kept::files(ledger.repo, entry) {
            if is_meant(&path) || paths.contains(&path) {
                let copy = kept::copy_of(ledger.repo, entry, &path);
                fs::remove_file(&copy).context("remove", &copy)?;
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
