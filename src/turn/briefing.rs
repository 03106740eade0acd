//! The few lines that an agent is told when it starts, and again when it has lost its context.

use crate::{
    base::{Result, text},
    context::Call,
    coord::{LeaseView, agents},
};

const OTHERS_SHOWN: usize = 5;

pub fn write(call: &Call) -> Result<String> {
    let me = &call.agent;
    let (agents, leases) = call.with_leases(|tx| Ok((agents::live(tx)?, tx.views(&tx.end_dead_and_list_all()?))))?;
    let held_by = |name| leases.iter().filter(move |lease| lease.agent == name);
    let family = me.ancestors.first().map(|parent| format!(", a sub-agent of {parent}")).unwrap_or_default();
    let mut lines = vec![format!("You are {}{family}. Files are reserved for you as you edit them.", me.name)];
    if held_by(me.name.clone()).next().is_some() {
        lines.push(format!("You hold {}.", text::list(held_by(me.name.clone()).map(LeaseView::target))));
    }
    let others: Vec<_> = agents.iter().filter(|agent| !agent.is_human() && !me.acts_for(&agent.name)).collect();
    for other in others.iter().take(OTHERS_SHOWN) {
        let task = other.task.as_ref().map(|task| format!(" on {}", text::quote(&text::shorten(task, 80))));
        let held = text::list(held_by(other.name.clone()).map(LeaseView::target));
        let held = if held.is_empty() { held } else { format!(", and holds {}", text::shorten(&held, 200)) };
        lines.push(format!("{} is at work here too{}{held}.", other.name, task.unwrap_or_default()));
    }
    if others.len() > OTHERS_SHOWN {
        lines.push(format!("So are {} more: see `tagout status`.", others.len() - OTHERS_SHOWN));
    }
    if !others.is_empty() {
        let advice = "Commit with `tagout commit -m TEXT` (MCP: commit_my_changes), which takes only your lines. \
                      Do not stash, reset or check out over the others' work.";
        lines.push(advice.to_owned());
    }
    Ok(lines.join("\n"))
}
