//! `log`: what happened, newest first.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    base::{
        AgentName, Result, Time,
        page::{Cut, Page},
    },
    context::{Call, Operation, Reply},
    coord::{activity, activity::LogEntry, agents},
};

pub struct Log {
    pub agent: Option<AgentName>,
    pub since: Option<Time>,
    pub page: Page,
}

#[derive(Serialize, JsonSchema)]
pub struct Entries {
    /// Newest first.
    pub entries: Vec<LogEntry>,
    #[serde(flatten)]
    pub cut: Cut,
}

impl Operation for Log {
    type Reply = Entries;
    const ONLY_READS: bool = true;

    fn run(&mut self, call: &mut Call) -> Result<Entries> {
        let limit = self.page.limit()?;
        let before = self.page.position()?.unwrap_or(i64::MAX);
        let mut entries = call.with_leases(|tx| {
            if let Some(name) = &self.agent {
                agents::get(tx, name)?;
            }
            activity::latest(tx, self.agent.as_ref(), self.since.unwrap_or_default(), before, limit + 1)
        })?;
        let cut = Cut::at((entries.len() > limit).then(|| entries[limit - 1].id));
        entries.truncate(limit);
        Ok(Entries { entries, cut })
    }
}

impl Reply for Entries {}

impl fmt::Display for Entries {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.entries.is_empty() {
            return writeln!(f, "Nothing has happened yet.");
        }
        for entry in &self.entries {
            writeln!(f, "{}  {} {}", Time(entry.at.0 / 1000 * 1000), entry.agent, entry.text)?;
        }
        self.cut.fmt(f)
    }
}
