//! The overview as text.

use std::{fmt, time::Duration};

use super::{AgentView, Overview, ThreadView, WorktreeView};
use crate::base::{Time, text, time};

const LEASES_SHOWN: usize = 10;

impl fmt::Display for Overview {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.agents.is_empty() {
            writeln!(f, "No agent is at work here.")?;
        }
        for agent in &self.agents {
            write_agent(f, agent, agent.name == self.you, self.worktrees.len() > 1)?;
        }
        self.cut.fmt(f)?;
        if self.worktrees.len() > 1 {
            writeln!(f, "\nWorktrees:")?;
            for worktree in &self.worktrees {
                write_worktree(f, worktree)?;
            }
        }
        if !self.threads.is_empty() {
            writeln!(f, "\nOpen negotiations:")?;
            for thread in &self.threads {
                write_thread(f, thread, self.now)?;
            }
        }
        if !self.human_mail.is_empty() {
            writeln!(f, "\nUnread mail for the human, who reads it with `tagout inbox`:")?;
        }
        for message in &self.human_mail {
            writeln!(
                f,
                "  {}: {}",
                message.from.as_ref().map_or("tagout", |from| from.as_str()),
                text::quote(&message.body)
            )?;
        }
        match self.human_unread.saturating_sub(self.human_mail.len()) {
            0 => Ok(()),
            more => writeln!(f, "  and {more} more"),
        }
    }
}

fn write_agent(f: &mut fmt::Formatter<'_>, agent: &AgentView, is_you: bool, with_place: bool) -> fmt::Result {
    let mut facts = Vec::new();
    if is_you {
        facts.push("you".to_owned());
    }
    facts.extend(agent.client.as_deref().map(text::one_line));
    facts.extend(agent.parent.as_ref().map(|parent| format!("sub-agent of {parent}")));
    if with_place && agent.place.worktree.is_some() {
        facts.push(format!("on {}", agent.place.name()));
    }
    if !agent.name.is_human() {
        facts.push(if agent.live {
            format!("active {} ago", time::span(Duration::from_secs(agent.idle_seconds)))
        } else {
            "ended".into()
        });
    }
    if agent.unread_mail > 0 {
        facts.push(format!("{} unread", agent.unread_mail));
    }
    let facts = if facts.is_empty() { String::new() } else { format!(" ({})", facts.join(", ")) };
    let task = agent.task.as_deref().map(|task| format!(": {}", text::quote(task))).unwrap_or_default();
    writeln!(f, "{}{facts}{task}", agent.name)?;
    for lease in agent.holds.iter().take(LEASES_SHOWN) {
        writeln!(f, "  holds {lease}")?;
    }
    if agent.holds.len() > LEASES_SHOWN {
        writeln!(f, "  and {} more", agent.holds.len() - LEASES_SHOWN)?;
    }
    for wait in &agent.waits_for {
        let on = if wait.on.is_empty() {
            "behind an earlier waiter".to_owned()
        } else {
            format!("held by {}", text::list(&wait.on))
        };
        writeln!(f, "  waits for {}, {on}", text::list(&wait.targets))?;
    }
    let work = agent.uncommitted;
    if work.files > 0 {
        writeln!(f, "  uncommitted: +{} -{} in {}", work.added, work.removed, text::count(work.files, "file"))?;
    }
    if work.uncertain > 0 {
        let whose = if agent.name.is_human() { "of those may be an agent's" } else { "more may be its own" };
        writeln!(f, "  uncertain: {} {whose}", text::count(work.uncertain, "changed line"))?;
    }
    Ok(())
}

fn write_worktree(f: &mut fmt::Formatter<'_>, worktree: &WorktreeView) -> fmt::Result {
    let mut facts = Vec::new();
    if !worktree.agents.is_empty() {
        facts.push(text::list(&worktree.agents));
    }
    let work = worktree.uncommitted;
    if work.files > 0 {
        facts.push(format!("+{} -{} uncommitted in {}", work.added, work.removed, text::count(work.files, "file")));
    }
    if worktree.unmerged_commits > 0 {
        facts.push(text::count(worktree.unmerged_commits, "unmerged commit"));
    }
    writeln!(f, "  {}: {}", worktree.place, if facts.is_empty() { "nothing new".to_owned() } else { facts.join("; ") })
}

fn write_thread(f: &mut fmt::Formatter<'_>, thread: &ThreadView, now: Time) -> fmt::Result {
    let ThreadView { thread_id, requester, holder, pattern, .. } = thread;
    let mut facts = Vec::new();
    if thread.urgent {
        facts.push("urgent".to_owned());
    }
    facts.push(match thread.eta_at {
        Some(eta) if eta > now => format!("deferred for {}", time::span(eta.since(now))),
        Some(_) => "past its ETA".into(),
        None if thread.delivered => "seen, not answered".into(),
        None => "not seen yet".into(),
    });
    facts.push(if thread.escalation_opens_at > now {
        format!("escalation in {}", time::span(thread.escalation_opens_at.since(now)))
    } else {
        "escalation open".into()
    });
    writeln!(
        f,
        "  {thread_id}: {requester} asks {holder} for {pattern} ({}): {}",
        facts.join(", "),
        text::quote(&thread.reason)
    )
}
