//! Two counts for a prompt or a status bar. They come from the stores alone, so what only a scan finds is left out.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    attention::{self, LOSS_KEPT},
    work::Work,
};
use crate::{
    base::{AgentName, Result, text},
    context::{Project, Reply},
    coord::{agents, denials, messages, tasks},
    credit, ledger,
};

#[derive(Default, Serialize, JsonSchema)]
pub struct Glance {
    /// The live ones.
    pub agents: usize,
    /// How many things need the person.
    pub attention: usize,
}

impl Glance {
    /// It joins nobody, and makes no store.
    pub fn at(project: &Project) -> Result<Glance> {
        let Some(repo) = project.repo().ok().filter(|repo| repo.state_dir().exists()) else {
            return Ok(Glance::default());
        };
        let read = || {
            project.store()?.read_at_once(|tx| {
                let unread = messages::unread_alarms_last(tx, &AgentName::human(), 100)?;
                Ok((agents::live(tx)?, unread, denials::latest(tx)?, tasks::latest_failed(tx)?, tx.now))
            })
        };
        let (live, unread, denied, failed, now) = credit::opening_ledger_beside(project, read)?;
        let losses = ledger::read(repo, |tx| ledger::open_losses(tx, now - LOSS_KEPT))?.unwrap_or_default();
        let mut count =
            usize::from(repo.wiring_fault().is_some()) + losses.chunk_by(|a, b| a.0 == b.0).count() + failed.len();
        count +=
            unread.iter().filter(|message| message.from.is_some() || attention::is_about_hand_edits(message)).count();
        for (name, denial) in denied {
            let is_in_turn =
                ledger::read(repo, |tx| Work::of(tx, &name))?.is_some_and(|work| work.is_in_turn == Some(true));
            let is_working = is_in_turn && live.iter().any(|agent| agent.name == name);
            count += usize::from(!is_working && attention::still_matters(project, &name, &denial, now)?);
        }
        Ok(Glance { agents: live.iter().filter(|agent| !agent.is_human()).count(), attention: count })
    }
}

impl Reply for Glance {
    /// With nothing to say it takes no room.
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let agents = (self.agents > 0).then(|| text::count(self.agents, "agent"));
        let attention = (self.attention > 0).then(|| format!("{} for you", self.attention));
        let parts = Vec::from_iter(agents.into_iter().chain(attention));
        if parts.is_empty() { Ok(()) } else { writeln!(f, "{}", parts.join(", ")) }
    }
}
