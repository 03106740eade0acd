//! The overview as text.

use std::{fmt, time::Duration};

use super::{AgentState, AgentView, BranchView, Outcome, Overview, ThreadView, WorktreeView};
use crate::{
    base::{Time, text, time},
    context::Reply,
};

const LEASES_SHOWN: usize = 3;
const FILES_SHOWN: usize = 3;

impl Reply for Overview {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.attention.is_empty() {
            writeln!(f, "Needs you:")?;
            for item in &self.attention {
                writeln!(f, "  {}\n    $ {}", item.text, text::one_line(&item.command))?;
            }
            if self.attention_omitted > 0 {
                writeln!(f, "  And {} more, which show as these go.", self.attention_omitted)?;
            }
            writeln!(f)?;
        }
        if self.agents.is_empty() {
            writeln!(f, "No agent is at work here.")?;
        }
        if !self.is_set_up && self.you.is_human() && self.agents.iter().all(|agent| agent.name.is_human()) {
            writeln!(
                f,
                "tagout is not set up here yet. After `tagout init --global`, the first agent session does that. Otherwise run `tagout init`."
            )?;
        }
        for agent in &self.agents {
            write_agent(f, agent, agent.name == self.you, self.worktrees.len() > 1)?;
        }
        self.cut.show(f)?;
        if self.to_review > 0 && self.you.is_human() {
            writeln!(f, "\nTo review: {}. Run `tagout review`.", text::count(self.to_review, "hunk"))?;
        }
        if self.worktrees.len() > 1 {
            writeln!(f, "\nWorktrees:")?;
            for worktree in &self.worktrees {
                write_worktree(f, worktree)?;
            }
        }
        if !self.branches.is_empty() {
            writeln!(f, "\nBranches:")?;
            for BranchView { branch, agents, paths, lines } in &self.branches {
                let what =
                    format!("+{} -{} of {} in {}", lines.added, lines.removed, text::list(agents), text::list(paths));
                writeln!(
                    f,
                    "  {branch}: {}",
                    if paths.is_empty() { "none of its lines are in the checkout" } else { &what }
                )?;
            }
        }
        if !self.threads.is_empty() {
            writeln!(f, "\nOpen negotiations:")?;
            for thread in &self.threads {
                write_thread(f, thread, self.now)?;
            }
        }
        if self.human_unread > 0 {
            let who = if self.you.is_human() { "You have" } else { "The human has" };
            writeln!(f, "\n{who} {}: `tagout inbox`.", text::count(self.human_unread, "unread message"))?;
        }
        Ok(())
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
        facts.insert(
            0,
            match agent.state {
                _ if !agent.live => "ended".into(),
                AgentState::Working => "working".into(),
                AgentState::Waiting => "waiting".into(),
                AgentState::Idle => format!("idle for {}", time::span(Duration::from_secs(agent.idle_seconds))),
            },
        );
    }
    facts.extend(agent.outcome.map(|outcome| match outcome {
        Outcome::GaveUp => "gave up".to_owned(),
        Outcome::Wiped => "its work was wiped".to_owned(),
        Outcome::Asked => "wrote to you".to_owned(),
        Outcome::Finished => "finished".to_owned(),
        Outcome::Committed => "committed".to_owned(),
    }));
    if agent.unread_mail > 0 {
        facts.push(format!("{} unread", agent.unread_mail));
    }
    let facts = if facts.is_empty() { String::new() } else { format!(" ({})", facts.join(", ")) };
    let task = agent
        .title
        .as_deref()
        .map(|title| format!(": {}", text::quote(&text::shorten(title, 100))))
        .unwrap_or_default();
    writeln!(f, "{}{facts}{task}", agent.name)?;
    // The files that it is editing are among those that it has changed.
    let holds = agent.holds.iter().filter(|lease| !lease.automatic);
    f.write_str(&text::rows(LEASES_SHOWN, holds.map(|lease| format!("holds {lease}"))))?;
    for wait in &agent.waits_for {
        let on = if wait.on.is_empty() {
            "behind an earlier waiter".to_owned()
        } else {
            format!("held by {}", text::list(&wait.on))
        };
        writeln!(f, "  waits for {}, {on}", text::list(&wait.targets))?;
    }
    let (work, mut parts) = (agent.uncommitted, Vec::new());
    if agent.file_count > 0 {
        let more = text::and_more(agent.file_count.saturating_sub(FILES_SHOWN));
        parts.push(format!("changed {}{more}", text::list(agent.files.iter().take(FILES_SHOWN))));
    }
    if work.files > 0 {
        parts.push(format!("uncommitted: +{} -{} in {}", work.added, work.removed, text::count(work.files, "file")));
    }
    if work.uncertain > 0 {
        let whose = if agent.name.is_human() { "of those may be an agent's" } else { "more may be its own" };
        parts.push(format!("uncertain: {} {whose}", text::count(work.uncertain, "changed line")));
    }
    parts.extend(
        agent.resume.as_ref().filter(|_| agent.state == AgentState::Idle).map(|command| format!("resume: {command}")),
    );
    if parts.is_empty() { Ok(()) } else { writeln!(f, "  {}", parts.join("; ")) }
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
