//! `gc`: dropping old history. Uncommitted work, and work that was wiped unawares, is never dropped.

use std::{collections::BTreeSet, fmt, fs, time::Duration};

use schemars::JsonSchema;
use serde::Serialize;

use super::forget;
use crate::{
    base::{RepoPath, Result, Time, progress::Progress, text},
    context::{Call, Operation, Project, Reply},
    coord::old_mail,
    copy,
    credit::{scan, scan::ScanScope, work::Baseline},
    git::{Repo, Trial},
    identity::bindings,
    ledger,
    ledger::{LedgerTx, prune},
    pattern::Pattern,
    store::{Compacting, Tx},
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
        collect(&call.project, self.older_than.unwrap_or(call.project.settings.retention), Compacting::Whole)
    }
}

/// Runs once a day, and hourly while the ledger is large. Called where a pause is least in the way.
pub fn now_and_then(project: &Project) {
    let Ok(repo) = project.repo() else { return };
    let note = repo.state("gc-ran");
    let now = project.environment.clock.now();
    let last = note.read().map(Time);
    let is_large = || fs::metadata(repo.state_dir().join("ledger.db")).is_ok_and(|file| file.len() > LARGE);
    let is_due = |last: Time| last > now + HOUR || now.since(last) > 24 * HOUR || now.since(last) > HOUR && is_large();
    if last.is_none_or(is_due) && note.write(&now.0).is_ok() && last.is_some() {
        let collected = collect(project, project.settings.retention, Compacting::Quick);
        if let Err(error) = collected {
            tracing::warn!("gc failed: {}", error.message);
        }
    }
}

fn collect(project: &Project, mut retention: Duration, compacting: Compacting) -> Result<Pruned> {
    project.store()?.write(|tx| {
        old_mail::prune(tx, tx.now - retention)?;
        // A session that is still at work must stay who it is, however short the retention.
        bindings::prune(tx, tx.now - retention.max(7 * 24 * HOUR))
    })?;
    let repo = project.repo()?;
    // A call that is still running needs its text.
    repo.sweep_passing_state(retention.clamp(2 * HOUR, 7 * 24 * HOUR));
    Trial::forget_all(repo);
    // The daily run leaves the copies that are warm.
    let idle = if matches!(compacting, Compacting::Whole) { Duration::ZERO } else { retention.min(7 * 24 * HOUR) };
    copy::clear(repo, idle, &project.environment.variables)?;
    let worktrees = |tx: &Tx| {
        ledger::worktrees::all(tx)?
            .iter()
            .filter_map(|(id, _)| ledger::find_worktree(tx, repo, id).transpose())
            .collect::<Result<Vec<Repo>>>()
    };
    let Some(worktrees) = ledger::read(repo, worktrees)? else {
        return project.store()?.compact(compacting).map(|()| Pruned::default());
    };
    forget::prompts_before(project, project.environment.clock.now() - retention)?;
    // The work of a removed worktree has to be listed before its history can go.
    scan::look_for_lost_work(project)?;
    let mut kept = BTreeSet::new();
    for worktree in worktrees {
        kept.extend(uncommitted_edits(&Project::open(&worktree.root, &project.environment)?)?);
    }
    let pruned = LedgerTx::open(repo, |ledger| {
        let _progress = Progress::begin("Dropping old history", 0);
        let mut pruned = Pruned::default();
        loop {
            let (edits, contents) = prune::older_than(ledger, ledger.tx.now - retention, &kept)?;
            pruned = Pruned {
                edits: pruned.edits + edits,
                contents: pruned.contents + contents,
                bytes: prune::size(ledger)?,
            };
            retention /= 2;
            if pruned.bytes <= LARGE || retention < HOUR {
                return Ok(pruned);
            }
        }
    })?;
    forget::compact(project, compacting).map(|()| pruned)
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

impl Reply for Pruned {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "Dropped {} and {}. The saved versions that remain take {} KiB.",
            text::count(self.edits, "edit"),
            text::count(self.contents, "saved version"),
            self.bytes.div_ceil(1024)
        )
    }
}
