//! `log`: what happened, newest first.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    base::{
        Result,
        page::{Cut, Page},
    },
    context::{Call, Operation, Reply},
    coord::{Outlook, activity, activity::LogEntry, agents},
};

#[derive(Default)]
pub struct Log {
    pub filter: activity::Filter,
    pub page: Page,
    /// In place of the filter: all entries after the one with this id, oldest first.
    pub after: Option<i64>,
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
        let mut entries = call.with_leases_likely(Outlook::LOOKING, |tx| {
            if let Some(name) = &self.filter.agent {
                agents::get(tx, name)?;
            }
            match self.after {
                Some(after) => activity::following(tx, after, limit),
                None => activity::latest(tx, &self.filter, before, limit + 1),
            }
        })?;
        let cut = Cut::at((entries.len() > limit).then(|| entries[limit - 1].id));
        entries.truncate(limit);
        Ok(Entries { entries, cut })
    }
}

impl Reply for Entries {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.entries.is_empty() {
            return writeln!(
                f,
                "Nothing like that has happened yet. `tagout log --kind all` has the reservations too."
            );
        }
        for entry in &self.entries {
            writeln!(f, "{}  {} {}", entry.at.shown(), entry.agent, entry.text)?;
        }
        self.cut.show(f)
    }
}
