//! The second rule: no agent commits uncommitted lines that are another's to commit.

use std::collections::{BTreeMap, BTreeSet};

use super::{Objections, family};
use crate::{
    base::{AgentName, FileMode, RepoPath, Result, text},
    context::Call,
    coord::tasks::TaskId,
    credit::{uncommitted, work::Carers},
    git::{Repo, Staged},
};

type Paths = BTreeSet<RepoPath>;

/// `merged_at` limits it to what was written since git merged these files.
pub(super) fn check(call: &Call, staged: &[Staged], merged_at: Option<i64>, objections: &mut Objections) -> Result<()> {
    let me = &call.agent.name;
    let mut carers = Carers::new(&call.project);
    let (mut live, mut ended): (BTreeMap<AgentName, Paths>, BTreeMap<AgentName, Paths>) = Default::default();
    let mut left_behind: BTreeMap<TaskId, Paths> = BTreeMap::new();
    let mut on_branches: BTreeMap<String, Paths> = BTreeMap::new();
    for carried in uncommitted::carried_by_commit(call, staged, merged_at)? {
        let path = &carried.path;
        // A merge of that branch is how its lines are meant to come.
        if let Some(branch) = carried.branch.filter(|_| merged_at.is_none()) {
            on_branches.entry(branch).or_default().insert(path.clone());
            continue;
        }
        if let Some(claim) = carried.left_by.and_then(|turn| turn.claim) {
            left_behind.entry(TaskId(claim.task)).or_default().insert(path.clone());
        }
        let may_be_own = carried.lineages.iter().any(|lineage| lineage.contains(me));
        for lineage in
            carried.lineages.iter().filter(|lineage| !lineage.contains(me) && !call.agent.acts_for(&lineage[0]))
        {
            if !lineage[0].is_human() {
                match carers.of(lineage, std::slice::from_ref(me))? {
                    Some(carer) => live.entry(carer).or_default().insert(path.clone()),
                    None => ended.entry(lineage[0].clone()).or_default().insert(path.clone()),
                };
            // A conflict that was resolved by hand is part of the merge.
            } else if merged_at.is_none() {
                objections.hand_edits.insert(path.clone());
                if call.agent.hooked && !may_be_own {
                    objections.surely_by_hand.entry(path.clone()).or_default().insert(carried.edit);
                }
            }
        }
    }
    if !live.is_empty() || !ended.is_empty() {
        let family = call.project.store()?.read(|tx| family(call, tx))?;
        live.retain(|agent, _| !family.contains(agent));
        ended.retain(|agent, _| !family.contains(agent));
    }

    let is_first_objection = objections.blocks.is_empty();
    for (agent, paths) in &live {
        if merged_at.is_none() {
            objections.paths.extend(paths.iter().cloned());
        }
        let paths = text::list(paths);
        objections.blocks.insert(0, format!("  {paths}: it has uncommitted lines of {agent}, who is still at work"));
    }
    for (agent, paths) in &ended {
        let paths = text::list(paths);
        objections
            .warnings
            .push(format!("this commit also takes lines that {agent}, who has ended, left uncommitted in {paths}."));
        objections.for_human.push(format!("{me} is committing lines that {agent}, who has ended, left in {paths}."));
    }
    if !live.is_empty() && merged_at.is_some() {
        let way = "Leave those lines out with `git restore --staged --patch`, or ask their author or the human to conclude this.";
        objections.blocks.push(way.into());
    } else if !live.is_empty() && is_first_objection {
        objections.blocks.push(format!("Commit only your own lines: {}. It leaves what others have staged as it is, and asks about lines that may be yours.", call.reader().commit_command()));
    }
    for (branch, paths) in on_branches {
        let (branch, commit) = (text::one_line(&branch), call.reader().commit_command());
        objections.blocks.push(format!(
            "  {}: it has lines that are on the branch {branch}. {commit} leaves them out.",
            text::list(&paths)
        ));
        objections.paths.extend(paths);
    }
    for (task, paths) in left_behind {
        objections.blocks.push(format!(
            "  {}: it has lines that {task} left unfinished. {} leaves them out, and with `--turn {task}` commits them.", text::list(&paths), call.reader().commit_command()
        ));
        objections.paths.extend(paths);
    }
    Ok(())
}

/// An agent whose every edit is reported did not write the person's lines, so it is stopped once.
pub(super) fn check_hand_edits(call: &Call, objections: &mut Objections) -> Result<()> {
    let by_hand = &objections.surely_by_hand;
    if by_hand.is_empty() || !call.is_first_time(&format!("commit of hand edits {by_hand:?}"))? {
        return Ok(());
    }
    objections.blocks.push(format!(
        "  {}: it has uncommitted lines that no agent is known to have written, probably the user's own\n\
         Commit only your own lines: {}. \
         If the user wants theirs committed too, run the same command again.",
        text::list(by_hand.keys()),
        call.reader().commit_command()
    ));
    objections.paths.extend(by_hand.keys().cloned());
    Ok(())
}

/// A new link to a place on this machine, such as another checkout's packages, is broken in every other clone.
pub(super) fn check_links(call: &Call, repo: &Repo, staged: &[Staged], objections: &mut Objections) -> Result<()> {
    let new = staged.iter().filter(|change| change.before.is_none() && !call.agent.is_human());
    let links = new.filter_map(|change| {
        Some((change.path.clone(), change.after.clone().filter(|it| it.mode == FileMode::Symlink)?))
    });
    let mut links = repo.blobs(links)?;
    links.retain(|path, link| link.content().is_some_and(|target| path.links_outside(&target)));
    let links: Paths = links.into_keys().collect();
    if !links.is_empty() && call.is_first_time(&format!("commit of links {links:?}"))? {
        let again = "If it is meant for every clone, run the same command again.";
        objections.blocks.push(format!("  {}: it is a link to a place on this machine\n{again}", text::list(&links)));
        objections.paths.extend(links);
    }
    Ok(())
}
