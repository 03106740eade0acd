//! The second rule: no agent commits another live agent's uncommitted lines.

use std::collections::{BTreeMap, BTreeSet};

use super::{Objections, family};
use crate::{
    base::{AgentName, RepoPath, Result, text},
    context::Call,
    coord::{agents, tasks::TaskId},
    credit::{leftovers, uncommitted},
    git::Staged,
};

/// `merged_at` limits it to what was written since git merged these files.
pub(super) fn check(call: &Call, staged: &[Staged], merged_at: Option<i64>, objections: &mut Objections) -> Result<()> {
    let mut carried: BTreeMap<AgentName, BTreeSet<RepoPath>> = uncommitted::carried_by_commit(call, staged, merged_at)?;
    // A conflict that was resolved by hand needs no warning.
    carried.retain(|agent, _| merged_at.is_none() || !agent.is_human());
    if carried.is_empty() {
        return Ok(());
    }
    let live: BTreeSet<AgentName> = call.project.store()?.read(|tx| {
        let family = family(call, tx)?;
        carried.retain(|agent, _| !family.contains(agent));
        let mut live = BTreeSet::new();
        for agent in carried.keys() {
            if !agent.is_human() && agents::is_live(tx, agent)? {
                live.insert(agent.clone());
            }
        }
        Ok(live)
    })?;
    let is_first_objection = objections.blocks.is_empty();
    for (agent, paths) in &carried {
        if live.contains(agent) && merged_at.is_none() {
            objections.paths.extend(paths.iter().cloned());
        }
        if agent.is_human() {
            objections.hand_edits.extend(paths.iter().cloned());
        }
        let paths = text::list(paths);
        if live.contains(agent) {
            objections
                .blocks
                .insert(0, format!("  {paths}: it has uncommitted lines of {agent}, who is still at work"));
        } else if agent.is_human() {
            objections.warnings.push(format!(
                "this commit also takes hand edits, or other lines that are credited to nobody, in {paths}."
            ));
        } else {
            objections.warnings.push(format!(
                "this commit also takes lines that {agent}, who has ended, left uncommitted in {paths}."
            ));
        }
    }
    if !live.is_empty() && merged_at.is_some() {
        let way = "Leave those lines out with `git restore --staged --patch`, or ask their author or the human to conclude this.";
        objections.blocks.push(way.into());
    } else if !live.is_empty() && is_first_objection {
        objections.blocks.push("Commit only your own lines: `tagout commit -m TEXT` (MCP: commit_my_changes). It leaves what others have staged as it is, and asks about lines that may be yours.".into());
    }
    Ok(())
}

/// Nor does it commit what a task that failed has left unfinished.
pub(super) fn check_failed_tasks(call: &Call, staged: &[Staged], objections: &mut Objections) -> Result<()> {
    for (task, paths) in leftovers::in_commit(call, staged)? {
        let (task, shown) = (TaskId(task), text::list(&paths));
        objections.blocks.push(format!(
            "  {shown}: it has lines that {task} left unfinished. `tagout commit -m TEXT` leaves them out, and with `--turn {task}` commits them (MCP: commit_my_changes)."
        ));
        objections.paths.extend(paths);
    }
    Ok(())
}
