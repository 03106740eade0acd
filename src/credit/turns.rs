//! Beginning and ending turns. Each boundary scans first, so that no edit lands on the wrong side of it.

use std::collections::{BTreeMap, BTreeSet};

use super::{calls, history, scan};
use crate::{
    base::{Code, Error, LeaseId, RepoPath, Result},
    context::{Call, Project},
    coord::{Lease, Target, leases},
    credit::scan::ScanScope,
    git::{Entry, Staged},
    ledger,
    ledger::{AuthorId, Authors, Content, Edit, LedgerTx, TaskClaim, Turn, TurnKind, Window, turns},
    store::{Json, Tx, args},
    weave::EditId,
};

/// A client's prompt has arrived. The title is empty where prompts are not recorded.
pub fn begin_prompt(call: &Call, title: &str) -> Result<()> {
    end_lost_tasks(&call.project)?;
    LedgerTx::open(call.project.repo()?, |ledger| {
        ledger.end_prompt_turn(&call.agent.name)?;
        if let Some(author) = Authors::enrol(ledger.tx, &call.agent.lineage())? {
            ledger.begin_turn(author, TurnKind::Prompt, title, None)?;
        }
        Ok(())
    })
}

pub fn begin_task(call: &Call, title: &str, claim: TaskClaim) -> Result<()> {
    end_lost_tasks(&call.project)?;
    let repo = call.project.repo()?;
    let Some(author) = LedgerTx::open(repo, |ledger| Authors::enrol(ledger.tx, &call.agent.lineage()))? else {
        return Ok(());
    };
    calls::note_running(call)?;
    catch_up(&call.project, author)?;
    LedgerTx::open(repo, |ledger| ledger.begin_turn(author, TurnKind::Task, title, Some(claim))).map(drop)
}

/// Call it while the lease is in force, or another process takes the task for lost.
pub fn end_task(call: &Call, lease: LeaseId, is_failed: bool) -> Result<()> {
    calls::note_running(call)?;
    for turn in open_tasks(&call.project)? {
        if turn.claim.is_some_and(|claim| claim.lease == lease.0) {
            end(&call.project, &turn, is_failed)?;
        }
    }
    Ok(())
}

/// Ends the turns of tasks whose lease has ended some other way: by its time, a death or a cancel.
pub fn end_lost_tasks(project: &Project) -> Result<()> {
    let open = open_tasks(project)?;
    if open.is_empty() {
        return Ok(());
    }
    let read = |tx: &Tx| Ok(leases::named(tx)?.into_iter().filter(|lease| lease.is_in_force(tx.now)).collect());
    let in_force: Vec<Lease> = match project.store().and_then(|store| store.read(read)) {
        Err(error) if error.code == Code::StoreUnreachable => return Ok(()),
        outcome => outcome?,
    };
    for turn in open {
        let holds = |lease: &Lease| {
            turn.claim.is_some_and(|claim| claim.lease == lease.id.0 && lease.target == Target::Task(claim.task))
        };
        if !in_force.iter().any(holds) {
            end(project, &turn, true)?;
        }
    }
    Ok(())
}

fn open_tasks(project: &Project) -> Result<Vec<Turn>> {
    let read = |tx: &Tx| turns::select(tx, "kind = 'task' AND ended_at IS NULL", &[]);
    Ok(ledger::read(project.repo()?, read)?.unwrap_or_default())
}

fn end(project: &Project, turn: &Turn, is_failed: bool) -> Result<()> {
    catch_up(project, turn.author)?;
    LedgerTx::open(project.repo()?, |ledger| ledger.end_task_turn(turn.id, is_failed))
}

/// Records what the author and its sub-agents have changed under their reservations and in running commands.
fn catch_up(project: &Project, author: AuthorId) -> Result<()> {
    let read = |tx: &Tx| {
        let authors = Authors::load(tx)?;
        let family = authors.name(author).map(|name| authors.family(&name)).unwrap_or_default();
        Window::select(tx, "author IN (SELECT value FROM json_each(?1))", args![Json(&family)])
    };
    for (there, windows) in scan::by_worktree(project, ledger::read(project.repo()?, read)?.unwrap_or_default())? {
        if let Some(there) = &there {
            ScanScope::of_windows(Some(there), &windows)?.scan(there, |_| Ok(()))?;
        }
    }
    Ok(())
}

/// The files in which failed attempts at a task have uncommitted lines. Nothing if this clone saw no attempt.
pub fn left_by_task(project: &Project, task: i64) -> Result<Option<Vec<RepoPath>>> {
    let repo = project.repo()?;
    let read = |tx: &Tx| {
        let turns = turns::of_task(tx, task)?;
        let failed: Vec<i64> = turns.iter().filter(|turn| turn.is_failed).map(|turn| turn.id.0).collect();
        let edits: Vec<Edit> =
            tx.select("turn IN (SELECT value FROM json_each(?1)) ORDER BY id", args![Json(&failed)])?;
        let mut worktrees = Vec::new();
        for id in edits.iter().map(|edit| &edit.worktree).collect::<BTreeSet<_>>() {
            worktrees.extend(ledger::find_worktree(tx, repo, id)?);
        }
        Ok((!failed.is_empty()).then_some((edits, worktrees)))
    };
    let Some((edits, worktrees)) = ledger::read(repo, read)?.flatten() else { return Ok(None) };
    let mut left = BTreeSet::new();
    for worktree in worktrees {
        left.extend(with_uncommitted_lines(&Project::open(&worktree.root, &project.environment)?, &edits)?);
    }
    Ok(Some(left.into_iter().collect()))
}

fn with_uncommitted_lines(project: &Project, edits: &[Edit]) -> Result<Vec<RepoPath>> {
    let repo = project.repo()?;
    let paths = Vec::from_iter(history::scan_files_of(project, edits)?);
    let committed = repo.files_in_commit(repo.head()?.as_deref(), &paths)?;
    let ids: BTreeSet<EditId> = edits.iter().map(|edit| edit.id).collect();
    LedgerTx::open(repo, |ledger| {
        let mut found = Vec::new();
        for path in paths {
            let committed = committed.get(&path).map(|blob| Content::of_blob(blob).woven());
            if ledger.weave_of(&path)?.against(committed.as_ref()).counts().keys().any(|edit| ids.contains(edit)) {
                found.push(path);
            }
        }
        Ok(found)
    })
}

/// By task: the staged files with lines that the caller left behind in a failed attempt at it.
pub fn left_in_commit(call: &Call, staged: &[Staged]) -> Result<BTreeMap<i64, BTreeSet<RepoPath>>> {
    let repo = call.project.repo()?;
    let mut found: BTreeMap<i64, BTreeSet<RepoPath>> = BTreeMap::new();
    let has_tasks = |tx: &Tx| tx.exists("SELECT 1 FROM turns WHERE claim IS NOT NULL LIMIT 1", &[]);
    if call.agent.is_human() || ledger::read(repo, has_tasks)? != Some(true) {
        return Ok(found);
    }
    end_lost_tasks(&call.project)?;
    LedgerTx::open(repo, |ledger| {
        let family = Authors::load(ledger.tx)?.family(&call.agent.name);
        for turn in ledger.turns_left_behind(&family)?.iter().filter(|turn| family.contains(&turn.author)) {
            let edits = ledger.edits("turn = ?1", args![turn.id])?;
            for change in staged.iter().filter(|change| edits.iter().any(|edit| edit.path == change.path)) {
                let woven = |entry: &Option<Entry>| {
                    let blobs = repo.blobs(entry.clone().map(|entry| (change.path.clone(), entry)))?;
                    Ok::<_, Error>(blobs.values().next().map(|blob| Content::of_blob(blob).woven()))
                };
                let weave = ledger.weave_of(&change.path)?;
                let carried = weave.against(woven(&change.before)?.as_ref()).carried_by(woven(&change.after)?.as_ref());
                if let Some(claim) = turn.claim.filter(|_| edits.iter().any(|edit| carried.contains(&edit.id))) {
                    found.entry(claim.task).or_default().insert(change.path.clone());
                }
            }
        }
        Ok(found)
    })
}
