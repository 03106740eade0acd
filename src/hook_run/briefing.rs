//! The few lines that an agent is told when it starts, and again when it has lost its context.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    base::{AgentName, Result, StateFile, text},
    context::Call,
    coord::{LeaseView, Outlook, agents},
    credit::{phrases::with_task, turns},
    ops::{alone::others_here, worktrees::places},
    settings::Mode,
};

const OTHERS_SHOWN: usize = 5;

fn advice(call: &Call) -> Result<String> {
    let test = "Their unfinished lines can break your build, so run builds and tests as `tagout try -- COMMAND`, \
        which uses a private copy of HEAD with only your lines. ";
    Ok(format!(
        "{}Commit with {}, which takes only your lines. Do not stash, reset or check out over the others' work.",
        if others_here(call)?.is_empty() { "" } else { test },
        call.reader().commit_command()
    ))
}

/// The others that an agent has been told of.
#[derive(Default, Serialize, Deserialize)]
struct Known {
    /// For each, whether it had a task then.
    agents: BTreeMap<AgentName, bool>,
    /// The mark of [`turns::arrivals`] at that time. While that stays, the store need not be asked.
    arrivals: Option<String>,
}

fn known(call: &Call) -> Result<StateFile<Known>> {
    Ok(call.project.repo()?.passing_state(&format!("company {}", call.agent.joined_at.0)))
}

/// A session that is resumed gets a new briefing.
pub fn forget(call: &Call) -> Result<()> {
    known(call)?.remove();
    Ok(())
}

pub fn was_given(call: &Call) -> bool {
    known(call).is_ok_and(|file| file.exists())
}

/// Names, once, each agent that has joined since the briefing, with its task.
pub fn company(call: &Call) -> Result<Option<String>> {
    let (me, file) = (&call.agent, known(call)?);
    let Some(mut known) = file.read() else { return Ok(None) };
    let (was_alone, arrivals) = (known.agents.is_empty(), turns::arrivals(call.project.repo()?).read());
    if !was_alone && known.arrivals == arrivals {
        return Ok(None);
    }
    let mut new = call.project.store()?.read_at_once(agents::live)?;
    new.retain(|other| !other.is_human() && !me.acts_for(&other.name) && !other.acts_for(&me.name));
    new.retain(|other| other.task.is_some() && known.agents.get(&other.name) != Some(&true) || was_alone);
    if new.is_empty() && was_alone {
        return Ok(None);
    }
    known.agents.extend(new.iter().map(|other| (other.name.clone(), other.task.is_some())));
    file.write(&Known { arrivals, ..known })?;
    let names = text::list(new.iter().map(|other| with_task(&other.name, other.task.as_deref().unwrap_or_default())));
    Ok(match was_alone {
        true => Some(format!("You now share this repository with {names}. {}", advice(call)?)),
        false => (!new.is_empty()).then(|| format!("Now at work too: {names}.")),
    })
}

pub fn write(call: &Call) -> Result<String> {
    let me = &call.agent;
    let (repo, worktrees) = (call.project.repo()?, places::all(&call.project)?);
    let arrivals = turns::arrivals(repo).read();
    let (agents, leases) = call
        .with_leases_likely(Outlook::LOOKING, |tx| Ok((agents::live(tx)?, tx.views(&tx.end_dead_and_list_all()?))))?;
    let held_by = |name| leases.iter().filter(move |lease| lease.agent == name);
    let family = me.ancestors.first().map(|parent| format!(", a sub-agent of {parent}")).unwrap_or_default();
    let promise = match call.project.settings.mode {
        Mode::Enforce => {
            "Just edit: agents can share a file, and tagout stops only an edit that would undo another's work."
        }
        Mode::Warn => {
            "Agents can share a file. tagout stops nothing here, and only warns of an edit that undoes another's work."
        }
        Mode::Off => "tagout only records edits here. It neither stops nor warns of one that undoes another's work.",
    };
    let mut lines = vec![format!("You are {}{family}. {promise}", me.name)];
    if held_by(me.name.clone()).next().is_some() {
        lines.push(format!("You hold {}.", text::list(held_by(me.name.clone()).map(LeaseView::target))));
    }
    let others: Vec<_> = agents.iter().filter(|agent| !agent.is_human() && !me.acts_for(&agent.name)).collect();
    for other in others.iter().take(OTHERS_SHOWN) {
        let task = other.task.as_ref().map(|task| format!(" on {}", text::quote(&text::shorten(task, 80))));
        let held = text::list(held_by(other.name.clone()).map(LeaseView::target));
        let held = if held.is_empty() { held } else { format!(", and holds {}", text::shorten(&held, 200)) };
        let there = worktrees.iter().find(|it| it.agents.contains(&other.name) && it.repo().root != repo.root);
        let place = there.map_or("here too".to_owned(), |there| format!("in the worktree {}", there.place));
        lines.push(format!("{} is at work {place}{}{held}.", other.name, task.unwrap_or_default()));
    }
    if others.len() > OTHERS_SHOWN {
        lines.push(format!("So are {} more: see `tagout status`.", others.len() - OTHERS_SHOWN));
    }
    if let [main, linked @ ..] = &worktrees[..]
        && linked.iter().any(|it| it.repo().root == repo.root)
    {
        lines.push(format!("When your work is committed and is to go on {}, run `tagout land`. `tagout forecast` shows what would conflict.", main.place.name()));
    }
    let told = others.iter().map(|other| (other.name.clone(), other.task.is_some()));
    known(call)?.write(&Known { agents: told.collect(), arrivals })?;
    if !others.is_empty() {
        lines.push(advice(call)?);
    }
    Ok(lines.join("\n"))
}
