//! `gc`: dropping old history. Uncommitted work, and work that was wiped unawares, is never dropped.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt, fs,
    time::Duration,
};

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    base::{RepoPath, Result, Time, text},
    context::{Call, Operation, Project, Reply},
    coord::old_mail,
    credit::{calls::notebook, scan, scan::ScanScope, work::Baseline},
    git::{Repo, Trial},
    identity::bindings,
    ledger,
    ledger::LedgerTx,
    pattern::Pattern,
    store::{Json, Tx, args},
    weave::{BASE, EditId},
};

const HOUR: Duration = Duration::from_secs(3600);
/// Past this the ledger keeps less than the `retention` setting asks for.
const LARGE: u64 = 512 << 20;

pub struct Gc {
    /// The `retention` setting without one.
    pub older_than: Option<Duration>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Pruned {
    pub edits: usize,
    pub contents: usize,
    /// What the ledger's contents take now.
    pub bytes: u64,
}

impl Operation for Gc {
    type Reply = Pruned;

    fn run(&mut self, call: &mut Call) -> Result<Pruned> {
        collect(&call.project, self.older_than.unwrap_or(call.project.settings.retention))
    }
}

/// Runs once a day, and hourly while the ledger is large. Called where a pause is least in the way.
pub fn now_and_then(project: &Project) {
    let Ok(repo) = project.repo() else { return };
    let note = repo.state_dir().join("gc-ran");
    let now = project.environment.clock.now();
    let last = fs::read_to_string(&note).ok().and_then(|text| text.parse().ok()).map(Time);
    let is_large = || fs::metadata(repo.state_dir().join("ledger.db")).is_ok_and(|file| file.len() > LARGE);
    let is_due = |last: Time| last > now + HOUR || now.since(last) > 24 * HOUR || now.since(last) > HOUR && is_large();
    if last.is_none_or(is_due) && fs::write(&note, now.0.to_string()).is_ok() && last.is_some() {
        let collected = collect(project, project.settings.retention);
        if let Err(error) = collected {
            tracing::warn!("gc failed: {}", error.message);
        }
    }
}

fn collect(project: &Project, mut retention: Duration) -> Result<Pruned> {
    project.store()?.write(|tx| {
        old_mail::prune(tx, tx.now - retention)?;
        // A session that is still at work must stay who it is, however short the retention.
        bindings::prune(tx, tx.now - retention.max(7 * 24 * HOUR))
    })?;
    let repo = project.repo()?;
    notebook::sweep(repo);
    Trial::forget_all(repo);
    let worktrees = |tx: &Tx| {
        tx.column::<String>("SELECT id FROM worktrees", &[])?
            .iter()
            .filter_map(|id| ledger::find_worktree(tx, repo, id).transpose())
            .collect::<Result<Vec<Repo>>>()
    };
    let Some(worktrees) = ledger::read(repo, worktrees)? else { return Ok(Pruned::default()) };
    // The work of a removed worktree has to be listed before its history can go.
    scan::look_for_lost_work(project)?;
    let mut kept = BTreeSet::new();
    for worktree in worktrees {
        kept.extend(uncommitted_edits(&Project::open(&worktree.root, &project.environment)?)?);
    }
    LedgerTx::open(repo, |ledger| {
        let mut pruned = Pruned::default();
        loop {
            prune(ledger, ledger.tx.now - retention, &kept, &mut pruned)?;
            pruned.bytes = ledger.tx.one::<i64>("SELECT COALESCE(SUM(length(data)), 0) FROM contents", &[])? as u64;
            retention /= 2;
            if pruned.bytes <= LARGE || retention < HOUR {
                return ledger.tx.exists("PRAGMA incremental_vacuum", &[]).map(|_| pruned);
            }
        }
    })
}

/// The edits whose work a worktree has and its `HEAD` does not.
fn uncommitted_edits(project: &Project) -> Result<BTreeSet<EditId>> {
    let files = ScanScope::of(project.repo()?, &[Pattern::everything()])?.only_known();
    let paths: Vec<RepoPath> = files.dirty.iter().cloned().collect();
    files.scan(project, |ledger| {
        let mut edits = BTreeSet::new();
        for path in &paths {
            edits.extend(ledger.head(path)?.map(|head| head.edit));
        }
        Baseline::head(ledger, &paths)?.for_each_work(&paths, |_, work| {
            edits.extend(work.edits());
            // A rename is two edits, and the weave has only the arrival.
            for name in work.old_name().map(|_| work.weave.names(&work.path)).unwrap_or_default() {
                edits.extend(ledger.last_move_from(&name)?.map(|(departure, _)| departure));
            }
            // A line that has come back is another edit's to commit, and keeps its author.
            edits.extend(work.authors_of_added_lines());
            Ok(())
        })?;
        edits.remove(&BASE);
        Ok(edits)
    })
}

fn prune(ledger: &LedgerTx, before: Time, kept: &BTreeSet<EditId>, pruned: &mut Pruned) -> Result<()> {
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
    let mut paths = BTreeSet::new();
    for edit in all.iter().filter(|edit| !survivors.contains(&edit.id)) {
        if let Some(author) = edit.credit.author {
            let (count, until) = lost.entry(author).or_default();
            (*count, *until) = (*count + 1, edit.at.max(*until));
        }
        if !roots.contains(&edit.id) {
            pruned.edits += tx.count_changes("DELETE FROM edits WHERE id = ?1", args![edit.id])? as usize;
        } else if edit.parent.is_some() || !edit.credit.is_nobodys() {
            let sql = "UPDATE edits SET parent = NULL, author = NULL, evidence = 'none', candidates = '[]', reason = '', task = '', turn = NULL, detail = '{}' WHERE id = ?1";
            pruned.edits += tx.count_changes(sql, args![edit.id])? as usize;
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
    let used =
        "SELECT version FROM edits UNION SELECT version_before FROM rewritten UNION SELECT version_after FROM rewritten
         UNION SELECT version_base FROM rewritten UNION SELECT version_before FROM unsettled_losses
         UNION SELECT version_base FROM unsettled_losses";
    pruned.contents += tx.count_changes(
        &format!(
            "DELETE FROM contents WHERE hash NOT IN (SELECT substr(version, 2) FROM ({used}) WHERE version IS NOT NULL)"
        ),
        &[],
    )? as usize;
    Ok(())
}

impl Reply for Pruned {}

impl fmt::Display for Pruned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "Dropped {} and {}. The saved versions that remain take {} KiB.",
            text::count(self.edits, "edit"),
            text::count(self.contents, "saved version"),
            self.bytes.div_ceil(1024)
        )
    }
}
