//! Beginning and ending turns. Each boundary scans first, so that no edit lands on the wrong side of it.

use super::calls;
use crate::{
    base::{Code, LeaseId, Result, StateFile},
    context::{Call, Project},
    coord::{Lease, Target, leases},
    credit::{evidence::windows, scan::ScanScope},
    git::Repo,
    ledger,
    ledger::{AuthorId, Authors, LedgerTx, TaskClaim, Turn, TurnKind, Window, turns},
    store::Tx,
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
    if let Some(turn) = ledger::read(call.project.repo()?, |tx| turns::of_lease(tx, lease))?.flatten() {
        end(&call.project, &turn, is_failed)?;
    }
    Ok(())
}

/// The caller knows by now of any task that it has lost, so its next edits are other work.
pub fn move_on(call: &Call) -> Result<()> {
    end_lost_tasks(&call.project)?;
    for turn in
        ledger::read(call.project.repo()?, |tx| turns::failed_unawares(tx, &call.agent.name))?.unwrap_or_default()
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
    let open = ledger::read(project.repo()?, turns::of_open_tasks)?.unwrap_or_default();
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

fn end(project: &Project, turn: &Turn, is_failed: bool) -> Result<()> {
    catch_up(project, turn.author)?;
    LedgerTx::open(project.repo()?, |ledger| ledger.end_task_turn(turn.id, is_failed))
}

/// Records what the author and its sub-agents have changed under their reservations and in running commands.
fn catch_up(project: &Project, author: AuthorId) -> Result<()> {
    let read = |tx: &Tx| {
        let authors = Authors::load(tx)?;
        let family = authors.name(author).map(|name| authors.family(&name)).unwrap_or_default();
        Ok(Vec::from_iter(Window::all(tx)?.into_iter().filter(|window| family.contains(&window.author))))
    };
    for (there, windows) in windows::by_worktree(project, ledger::read(project.repo()?, read)?.unwrap_or_default())? {
        if let Some(there) = &there {
            ScanScope::of_windows(Some(there), &windows)?.scan(there, |_| Ok(()))?;
        }
    }
    Ok(())
}

/// Whether a prompt says what to do, and not only to do it.
pub fn has_substance(line: &str) -> bool {
    const EMPTY_WORDS: &str = "ahead all and continue do fine go good great hello hey hi it just keep going lgtm looks next no now ok okay \
        on please proceed right so sounds sure thank thanks that then there y yeah yep yes you";
    let lower = line.to_lowercase();
    let mut words = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.any(|word| !EMPTY_WORDS.split_whitespace().any(|empty| empty == word))
}

/// A mark that changes whenever an agent takes up a task here.
pub fn arrivals(repo: &Repo) -> StateFile<String> {
    repo.passing_state("arrivals")
}
