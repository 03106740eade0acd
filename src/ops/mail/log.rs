//! Everyone's mail, for a person who watches. Looking marks nothing as read.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    base::{
        AgentName, Result,
        page::{Cut, Page},
    },
    context::{Call, Operation, Reply},
    coord::{Message, messages},
    store::{args, has_words},
};

pub struct MailLog {
    /// Words that a message has to have.
    pub search: String,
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
        let mut args = args![AgentName::human(), before, limit + 1].to_vec();
        let has_words = has_words(&["sender", "recipient", "body", "'thread-' || thread"], &self.search, &mut args);
        let rest =
            format!("(sender IS NOT NULL OR recipient = ?1) AND id < ?2 AND {has_words} ORDER BY id DESC LIMIT ?3");
        let mut messages = call.project.store()?.read(|tx| messages::select(tx, &rest, &args))?;
        let cut = Cut::at((messages.len() > limit).then(|| messages[limit - 1].id));
        messages.truncate(limit);
        Ok(AllMail { messages, cut })
    }
}

impl Reply for AllMail {}

impl fmt::Display for AllMail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for message in &self.messages {
            message.fmt(f)?;
        }
        self.cut.fmt(f)
    }
}
