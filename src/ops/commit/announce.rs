//! Saying whose work a commit has: in its trailers, in the ledger, and to the others.

use std::collections::BTreeSet;

use super::{draft::Draft, release_committed};
use crate::{
    base::{AgentName, RepoPath, Result, text},
    context::Call,
    coord::{Activity, Notice, Topic, activity, agents, tasks::TaskId},
    credit::makers,
    git::CommitFacts,
    identity::session,
    ledger::LedgerTx,
};

/// They name the agents, their clients and the tasks whose lines the commit has.
pub fn trailers(call: &Call, draft: &Draft, amended: Option<&CommitFacts>, keeps_message: bool) -> Result<Vec<String>> {
    let mut own = BTreeSet::new();
    if call.project.settings.commit_trailer {
        for agent in draft.authors.iter().filter(|author| !author.is_human()) {
            own.insert(format!("Agent: {agent}"));
            own.extend(assistant(call, agent)?.map(|assistant| format!("Assisted-by: {assistant}")));
        }
        own.extend(
            draft
                .turns
                .values()
                .filter(|turn| !turn.is_failed || draft.turns.len() == 1)
                .filter_map(|turn| turn.claim)
                .map(|claim| format!("Task: {}", TaskId(claim.task))),
        );
    }
    let mut earlier = BTreeSet::new();
    if let Some(commit) = amended {
        earlier.extend(commit.agents.iter().map(|agent| format!("Agent: {agent}")));
        let message = call.project.repo()?.message_of(&commit.id).unwrap_or_default();
        earlier.extend(message.lines().filter(|line| line.starts_with("Assisted-by: ")).map(str::to_owned));
        earlier.extend(commit.tasks.iter().map(|task| format!("Task: {task}")));
    }
    // A message that is kept has the earlier trailers already.
    Ok(Vec::from_iter(if keeps_message { &own - &earlier } else { &own | &earlier }))
}

/// Its client and that one's model, as in `claude:opus`.
fn assistant(call: &Call, agent: &AgentName) -> Result<Option<String>> {
    let found = call.project.store()?.read_at_once(|tx| agents::find(tx, agent))?;
    let Some((client, top)) = found.and_then(|it| Some((it.client?, it.ancestors.last().cloned().unwrap_or(it.name))))
    else {
        return Ok(None);
    };
    let model = session::model_of(call.project.repo()?, &top).read().map(|model| format!(":{model}"));
    Ok(Some(text::shorten(&text::one_line(&(client + &model.unwrap_or_default())), 100)))
}

pub fn announce(call: &Call, draft: &Draft, commit: &str, is_amended: bool) -> Result<()> {
    let me = &call.agent.name;
    makers::note_commit(call, commit)?;
    LedgerTx::open(call.project.repo()?, |ledger| {
        if let (true, Some(old)) = (is_amended, &draft.parent) {
            ledger.note_amended(old, commit)?;
        }
        for &turn in draft.turns.keys() {
            ledger.note_turn_commit(turn, commit)?;
        }
        Ok(())
    })?;
    let short = &commit[..commit.len().min(10)];
    let on = draft.branch.as_ref().map(|name| format!(" on {name}")).unwrap_or_default();
    let paths: Vec<RepoPath> = draft.files.iter().map(|file| file.path.clone()).collect();
    call.project.store()?.write(|tx| {
        let others: BTreeSet<&AgentName> =
            draft.authors.iter().filter(|author| *author != me && !draft.family.contains(*author)).collect();
        for other in others {
            Notice::new(
                other,
                Topic::Lines,
                format!("{me} committed lines of yours along with its own, in {short}: {}.", text::list(&paths)),
            )
            .send_to_author(tx)?;
        }
        for (other, lines) in draft.along.iter().filter(|(other, _)| *other != me) {
            let text = format!(
                "{me} needed your {}, which went into its commit {short}. The rest is still yours to commit.",
                text::list(lines)
            );
            Notice::new(other, Topic::HeadsUp, text).send_to_author(tx)?;
        }
        activity::log(tx, me, Activity::Commit, &format!("committed {} in {short}{on}", text::list(&paths)))
    })?;
    // The files of a commit to another branch are not clean here.
    if draft.branch.is_some() { Ok(()) } else { release_committed(call, || Ok(paths.clone())) }
}
