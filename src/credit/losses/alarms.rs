//! Telling people and agents what has happened to their lines.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    lost::{LossCause, Way},
    returns::Returned,
};
use crate::{
    base::{AgentName, Reader, RepoPath, Result, Wording, text},
    context::Project,
    coord::{Activity, Notice, Subject, Topic, activity, agents, notices},
    ledger::UndoId,
    store::Tx,
};

/// One saved entry, and who is to hear of it.
pub struct Alarm {
    pub id: UndoId,
    pub cause: LossCause,
    pub victims: BTreeMap<AgentName, Vec<RepoPath>>,
}

/// What a scan has to say about lost work.
#[derive(Default)]
pub struct LossNews {
    pub alarms: Vec<Alarm>,
    pub returned: Vec<Returned>,
}

/// Any other news about an agent's lines.
#[derive(Clone)]
pub struct LineNotice {
    pub notice: Notice,
    /// It shows what the agent has lost in this file, so no alarm has to.
    pub shows_loss_in: Option<RepoPath>,
}

impl LineNotice {
    pub fn new(to: &AgentName, text: impl Into<Wording>) -> Self {
        Self { notice: Notice::new(to, Topic::Lines, text), shows_loss_in: None }
    }
}

impl Alarm {
    fn offer(&self, to: Reader) -> String {
        let (id, tool) = (self.id, to.tool("restore_files"));
        format!("It is saved ({id}): `tagout restore {id}`{tool} brings it back, and keeps what was written since.")
    }

    fn send(&self, tx: &Tx, to: &AgentName, words: impl Fn(Reader) -> String) -> Result<()> {
        Notice::new(to, Topic::Lines, Wording::new(words)).about(Subject::Loss(self.id.0)).send_to_author(tx)
    }

    fn paths(&self) -> String {
        text::list(self.victims.values().flatten().collect::<BTreeSet<_>>())
    }

    /// For an agent whose call has just ended, if that call may have done it unawares.
    pub fn warning_for(&self, agent: &AgentName, to: Reader) -> Option<String> {
        let (whose, paths) = (text::list(self.victims.keys()), self.paths());
        if self.victims.keys().all(|victim| victim == agent) || !self.cause.agents.contains(agent) {
            return None;
        }
        match self.cause.way {
            Way::Replaced | Way::Reworded | Way::Reset => None,
            Way::Stashed => Some(format!(
                "Uncommitted work of {whose} in {paths} was stashed during your call. If your call did that, pop it soon."
            )),
            Way::Overwritten => {
                Some(format!("Your call wiped uncommitted work of {whose} in {paths}. {}", self.offer(to)))
            }
            Way::Unknown | Way::WorktreeRemoved => Some(format!(
                "Uncommitted work of {whose} in {paths} was wiped during your call. {} Do that only if your call did it by mistake.",
                self.offer(to)
            )),
        }
    }

    /// `others` are the notices that go out with it.
    fn raise(&self, tx: &Tx, others: &mut [LineNotice]) -> Result<()> {
        let (id, happened) = (self.id, self.cause.what_happened());
        for (victim, paths) in &self.victims {
            agents::enrol_absent(tx, victim)?;
            activity::log(
                tx,
                victim,
                Activity::Wiped,
                &format!("had work in {} that {happened}, saved as {id}", text::list(paths)),
            )?;
            let mut unshown: BTreeSet<&RepoPath> = paths.iter().collect();
            for LineNotice { notice, shows_loss_in } in others.iter_mut().filter(|it| it.notice.to == *victim) {
                if let Some(path) = shows_loss_in.take_if(|path| paths.contains(path)) {
                    notice.text = Wording::new(|to| format!("{} {}", notice.text.to(to), self.offer(to)));
                    notice.subject = Some(Subject::Loss(id.0));
                    unshown.remove(&path);
                }
            }
            if unshown.is_empty() {
                continue;
            }
            let way_on = |to| match self.cause.way {
                Way::Stashed => format!("It returns when the stash is popped ({id})."),
                Way::WorktreeRemoved => self.offer(to),
                _ if self.cause.agents.is_empty() => format!("Do not put it back unless the user asks ({id})."),
                Way::Unknown if !victim.is_human() => {
                    format!("{} Ask first if the user may have meant it.", self.offer(to))
                }
                _ => self.offer(to),
            };
            self.send(tx, victim, |to| format!("Your work in {} {happened}. {}", text::list(&unshown), way_on(to)))?;
        }
        let human = AgentName::human();
        if self.cause.is_offered_to_human() && !self.victims.is_empty() && !self.victims.contains_key(&human) {
            let whose = text::list(self.victims.keys());
            self.send(tx, &human, |to| {
                format!("The work of {whose} in {} {happened}. {}", self.paths(), self.offer(to))
            })?;
        }
        Ok(())
    }
}

impl Returned {
    /// An alarm that is still unread is taken back without a word.
    fn withdraw(&self, tx: &Tx) -> Result<()> {
        for (agent, paths) in &self.to_tell {
            let was_unread = notices::withdraw_about(tx, &[agent], &Subject::Loss(self.id.0))?;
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
pub fn tell(project: &Project, news: &LossNews, others: &[LineNotice]) {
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
        others.iter().try_for_each(|other| other.notice.send_to_author(tx))
    };
    if let Err(error) = project.store().and_then(|store| store.write(send)) {
        tracing::warn!(
            "nobody could be told of changes to their lines: {}. `tagout restore --list` has any that were lost",
            error.message
        );
    }
}
