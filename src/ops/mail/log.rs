//! Everyone's mail, for a person who watches. Looking marks nothing as read.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    base::{
        Result,
        page::{Cut, Page},
    },
    context::{Call, Operation, Reply},
    coord::{Message, messages},
};

#[derive(Deserialize, JsonSchema)]
pub struct MailLog {
    /// Words that a message has to have
    #[serde(default, rename = "grep")]
    pub search: String,
    #[serde(flatten)]
    pub page: Page,
}

#[derive(Serialize, JsonSchema)]
pub struct AllMail {
    /// Newest first. Of tagout's own notices, only those to the human.
    pub messages: Vec<Message>,
    #[serde(flatten)]
    pub cut: Cut,
}

impl Operation for MailLog {
    type Reply = AllMail;

    fn run(&mut self, call: &mut Call) -> Result<AllMail> {
        let limit = self.page.limit()?.min(1000);
        let before = self.page.position()?.unwrap_or(i64::MAX);
        let mut messages = call.project.store()?.read(|tx| messages::search(tx, &self.search, before, limit + 1))?;
        let cut = Cut::at((messages.len() > limit).then(|| messages[limit - 1].id));
        messages.truncate(limit);
        Ok(AllMail { messages, cut })
    }
}

impl Reply for AllMail {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for message in &self.messages {
            write!(f, "{message}")?;
        }
        self.cut.show(f)
    }
}
