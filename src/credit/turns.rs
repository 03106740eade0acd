//! Beginning and ending turns. Each boundary scans first, so that no edit lands on the wrong side of it.

use super::{calls, scan};
use crate::{
    base::{Code, LeaseId, Result},
    context::{Call, Project},
    coord::{Lease, Target, leases},
    credit::scan::ScanScope,
    ledger,
    ledger::{AuthorId, Authors, LedgerTx, TaskClaim, Turn, TurnKind, Window, turns},
    store::{Json, Tx, args},
};

/// A client's prompt has arrived. The title is empty where prompts are not recorded.
pub fn begin_prompt(call: &Call, title: &str) -> Result<()> {
    move_on(call)?;
    LedgerTx::open(call.project.repo()?, |ledger| {
        ledger.end_prompt_turn(&call.agent.name)?;
        if let Some(author) = Authors::enrol(ledger.tx, &call.agent.lineage())? {
            ledger.begin_turn(author, TurnKind::Prompt, title, None)?;
        }
        Ok(())
    })
}

pub fn begin_task(call: &Call, title: &str, claim: TaskClaim) -> Result<()> {
    move_on(call)?;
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
    let rest = "id = (SELECT MAX(id) FROM turns WHERE claim IS NOT NULL AND claim ->> 'lease' = ?1)";
    for turn in ledger::read(call.project.repo()?, |tx| turns::select(tx, rest, args![lease.0]))?.unwrap_or_default() {
        end(&call.project, &turn, is_failed)?;
    }
    Ok(())
}

/// The caller knows by now of any task that it has lost, so its next edits are other work.
pub fn move_on(call: &Call) -> Result<()> {
    end_lost_tasks(&call.project)?;
    let rest = "is_failed = 1 AND until_edit IS NULL AND author IN (SELECT id FROM authors WHERE name = ?1)";
    for turn in
        ledger::read(call.project.repo()?, |tx| turns::select(tx, rest, args![call.agent.name]))?.unwrap_or_default()
    {
        end(&call.project, &turn, true)?;
    }
    Ok(())
}

/// Records the caller's work so far, while it is known to be alive.
pub fn checkpoint(call: &Call) -> Result<()> {
    let own = ledger::read(call.project.repo()?, |tx| Ok(Authors::load(tx)?.named(&call.agent.name)))?;
    own.into_iter().flatten().try_for_each(|author| catch_up(&call.project, author))
}

/// Ends the turns of tasks whose lease has ended some other way: by its time, a death or a cancel.
pub fn end_lost_tasks(project: &Project) -> Result<()> {
    let open = open_tasks(project)?;
    if open.is_empty() {
        return Ok(());
    }
    let read = |tx: &Tx| Ok(leases::named(tx)?.into_iter().filter(|lease| lease.is_in_force(tx.now)).collect());
    let in_force: Vec<Lease> = match project.store().and_then(|store| store.read_at_once(read)) {
        Err(error) if error.code == Code::StoreUnreachable => return Ok(()),
        outcome => outcome?,
    };
    for turn in open {
        let holds = |lease: &Lease| {
            turn.claim.is_some_and(|claim| claim.lease == lease.id.0 && lease.target == Target::Task(claim.task))
        };
        if !in_force.iter().any(holds) {
            catch_up(project, turn.author)?;
            LedgerTx::open(project.repo()?, |ledger| ledger.fail_task_turn(turn.id))?;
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
