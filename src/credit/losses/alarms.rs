//! Telling people and agents what has happened to their lines.

use std::collections::{BTreeMap, BTreeSet};

use super::{LossNews, Returned, Taker, Way};
use crate::{
    base::{AgentName, RepoPath, Result, text},
    context::Project,
    coord::{Topic, activity, agents, notices},
    ledger::UndoId,
    store::Tx,
};

/// One saved entry, and who is to hear of it.
pub struct Alarm {
    pub id: UndoId,
    pub taker: Taker,
    pub victims: BTreeMap<AgentName, Vec<RepoPath>>,
}

/// Any other news about an agent's lines.
#[derive(Clone)]
pub struct Notice {
    pub to: AgentName,
    pub text: String,
    /// It shows what the agent has lost in this file, so no alarm has to.
    pub shows_loss_in: Option<RepoPath>,
}

impl Notice {
    pub fn new(to: AgentName, text: String) -> Self {
        Self { to, text, shows_loss_in: None }
    }
}

pub const STASHED_BY_USER: &str = "was put in git's stash by the user";

/// The end of a sentence about some work.
pub(super) fn what_happened(taker: &Taker) -> String {
    let agents = text::list(&taker.agents);
    match taker.way {
        Way::WorktreeRemoved if taker.agents.is_empty() => "went with a worktree that was removed".to_owned(),
        Way::WorktreeRemoved => format!("went with a worktree that was removed during a call of {agents}"),
        Way::Stashed if taker.agents.is_empty() => STASHED_BY_USER.to_owned(),
        Way::Stashed => format!("was put in git's stash during a call of {agents}"),
        Way::Reworded => "was reworded, or gave way to like lines".to_owned(),
        Way::Reset => "went with a commit that was reset away".to_owned(),
        _ if taker.agents.is_empty() => "was wiped by the user, or by a tool outside any agent's call".to_owned(),
        Way::Unknown => format!("was wiped during a call of {agents}"),
        Way::Replaced => format!("was replaced by {agents}"),
        Way::Overwritten => format!("was wiped by {agents}"),
    }
}

/// What the person threw away, or may have, is theirs to bring back. So is the work of a removed worktree, whose agents
/// have mostly ended.
pub(super) fn is_offered_to_human(taker: &Taker) -> bool {
    matches!(taker.way, Way::WorktreeRemoved | Way::Unknown) || taker.agents.is_empty() && taker.way != Way::Stashed
}

/// Every notice of a loss has this, by which it is found if it has to be withdrawn.
fn mark(id: UndoId) -> String {
    format!("({id})")
}

impl Alarm {
    fn offer(&self, to: &AgentName) -> String {
        let tool = if to.is_human() { "" } else { " (MCP: restore_files)" };
        let id = self.id;
        format!(
            "It is saved {}: `tagout restore {id}`{tool} brings it back, and keeps what was written since.",
            mark(id)
        )
    }

    fn paths(&self) -> String {
        text::list(self.victims.values().flatten().collect::<BTreeSet<_>>())
    }

    /// For an agent whose call has just ended, if that call may have done it unawares.
    pub fn warning_for(&self, agent: &AgentName) -> Option<String> {
        let (whose, paths) = (text::list(self.victims.keys()), self.paths());
        if self.victims.keys().all(|victim| victim == agent) || !self.taker.agents.contains(agent) {
            return None;
        }
        match self.taker.way {
            Way::Replaced | Way::Reworded | Way::Reset => None,
            Way::Stashed => Some(format!(
                "Uncommitted work of {whose} in {paths} was stashed during your call. If your call did that, pop it soon."
            )),
            Way::Overwritten => {
                Some(format!("Your call wiped uncommitted work of {whose} in {paths}. {}", self.offer(agent)))
            }
            Way::Unknown | Way::WorktreeRemoved => Some(format!(
                "Uncommitted work of {whose} in {paths} was wiped during your call. {} Do that only if your call did it by mistake.",
                self.offer(agent)
            )),
        }
    }

    /// `others` are the notices that go out with it.
    fn raise(&self, tx: &Tx, others: &mut [Notice]) -> Result<()> {
        let (id, happened) = (self.id, what_happened(&self.taker));
        for (victim, paths) in &self.victims {
            agents::enrol_absent(tx, victim)?;
            activity::log(
                tx,
                victim,
                "wiped",
                &format!("had work in {} that {happened}, saved as {id}", text::list(paths)),
            )?;
            let mut unshown: BTreeSet<&RepoPath> = paths.iter().collect();
            for notice in others.iter_mut().filter(|notice| notice.to == *victim) {
                if let Some(path) = notice.shows_loss_in.take_if(|path| paths.contains(path)) {
                    notice.text += &format!(" {}", self.offer(victim));
                    unshown.remove(&path);
                }
            }
            if unshown.is_empty() {
                continue;
            }
            let way_on = match self.taker.way {
                Way::Stashed => format!("It returns when the stash is popped {}.", mark(id)),
                Way::WorktreeRemoved => self.offer(victim),
                _ if self.taker.agents.is_empty() => format!("Do not put it back unless the user asks {}.", mark(id)),
                Way::Unknown if !victim.is_human() => {
                    format!("{} Ask first if the user may have meant it.", self.offer(victim))
                }
                _ => self.offer(victim),
            };
            let text = format!("Your work in {} {happened}. {way_on}", text::list(unshown));
            notices::notify(tx, victim, Topic::Lines, &text)?;
        }
        let human = AgentName::human();
        if is_offered_to_human(&self.taker) && !self.victims.is_empty() && !self.victims.contains_key(&human) {
            let whose = text::list(self.victims.keys());
            let text = format!("The work of {whose} in {} {happened}. {}", self.paths(), self.offer(&human));
            agents::enrol_absent(tx, &human)?;
            notices::notify(tx, &human, Topic::Lines, &text)?;
        }
        Ok(())
    }
}

impl Returned {
    /// An alarm that is still unread is taken back without a word.
    fn withdraw(&self, tx: &Tx) -> Result<()> {
        for (agent, paths) in &self.to_tell {
            let was_unread = notices::withdraw_lines_with(tx, agent, Topic::Lines, &mark(self.id))?;
            if !was_unread && !agent.is_human() && self.by.as_ref() != Some(agent) {
                let text =
                    format!("Your work in {} is back. Nothing is left to do about {}.", text::list(paths), self.id);
                notices::notify(tx, agent, Topic::Lines, &text)?;
            }
        }
        Ok(())
    }
}

/// The work is saved whether or not anyone can be told.
pub fn tell(project: &Project, news: &LossNews, others: &[Notice]) {
    if news.alarms.is_empty() && news.returned.is_empty() && others.is_empty() {
        return;
    }
    let send = |tx: &Tx| {
        let mut others = others.to_vec();
        for returned in &news.returned {
            returned.withdraw(tx)?;
        }
        for alarm in &news.alarms {
            alarm.raise(tx, &mut others)?;
        }
        for Notice { to, text, .. } in &others {
            agents::enrol_absent(tx, to)?;
            notices::notify(tx, to, Topic::Lines, text)?;
        }
        Ok(())
    };
    if let Err(error) = project.store().and_then(|store| store.write(send)) {
        tracing::warn!(
            "nobody could be told of changes to their lines: {}. `tagout restore --list` has any that were lost",
            error.message
        );
    }
}
