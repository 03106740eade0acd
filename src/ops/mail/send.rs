//! `send`: mail to one agent, to the human, or to all.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    base::{AgentName, Code, Error, Result, limits, text},
    context::{Call, Operation, Reply, argument::Optional},
    coord::{Activity, Agent, ThreadId, activity, agents, messages},
    store::Tx,
};

#[derive(Deserialize, JsonSchema)]
pub struct SendMail {
    /// An agent, "human" or "all"
    pub to: String,
    /// The text
    pub body: String,
    /// To reply
    #[serde(default, rename = "thread_id", with = "Optional")]
    pub thread: Option<ThreadId>,
}

#[derive(Serialize, JsonSchema)]
pub struct Sent {
    pub thread_id: ThreadId,
    pub recipients: Vec<Recipient>,
}

#[derive(Serialize, JsonSchema)]
pub struct Recipient {
    pub agent: AgentName,
    pub message_id: i64,
    /// One that is not gets the message if it comes back.
    pub live: bool,
}

impl SendMail {
    fn recipients(&self, tx: &Tx, sender: &AgentName) -> Result<Vec<Agent>> {
        if self.to.trim().eq_ignore_ascii_case("all") {
            return Ok(agents::live(tx)?
                .into_iter()
                .filter(|agent| agent.name != *sender && !agent.is_human())
                .collect());
        }
        let to = self.to.trim().trim_start_matches('@');
        let name = if to.eq_ignore_ascii_case("human") { Some(AgentName::human()) } else { to.parse().ok() };
        if name.as_ref().is_some_and(AgentName::is_human) {
            agents::enrol(tx, &AgentName::human(), None, false)?;
        }
        if let Some(name) = name
            && let Some(agent) = agents::find(tx, &name)?
        {
            return Ok(vec![agent]);
        }
        let live = agents::live(tx)?.into_iter().filter(|agent| !agent.is_human());
        let names: String = live.map(|agent| format!("{}, ", agent.name)).collect();
        let hint = format!("Write to one of: {}human, all.", text::shorten(&names, 2000));
        Err(Error::new(Code::UnknownAgent, format!("there is no agent named {}", text::quote(to)), hint))
    }
}

pub(super) fn check_thread(tx: &Tx, thread: ThreadId) -> Result<ThreadId> {
    if messages::has_thread(tx, thread)? {
        return Ok(thread);
    }
    Err(Error::new(
        Code::NotFound,
        format!("there is no {thread}"),
        "Use the thread id from the message you are answering, or leave it out.",
    ))
}

impl Operation for SendMail {
    type Reply = Sent;

    fn run(&mut self, call: &mut Call) -> Result<Sent> {
        limits::check_text("message", &self.body, limits::MESSAGE)?;
        if self.body.trim().is_empty() {
            return Err(Error::invalid("the message is empty", "Say what you need, and from whom."));
        }
        let sender = &call.agent.name;
        let reads = |tx: &Tx| {
            tx.expect_insert("threads");
            tx.expect_insert("messages");
            self.recipients(tx, sender).map(drop)
        };
        call.project.store()?.write_expecting(&reads, |tx| {
            let thread_id = self.thread.map_or_else(|| messages::open_thread(tx), |thread| check_thread(tx, thread))?;
            if sender.is_human() {
                messages::mark_answered(tx, sender, thread_id)?;
            }
            let mut recipients = Vec::new();
            for agent in self.recipients(tx, sender)? {
                let message_id = messages::send(tx, sender, &agent.name, Some(thread_id), &self.body)?;
                recipients.push(Recipient { live: agent.is_live(tx.now), agent: agent.name, message_id });
            }
            activity::log(tx, sender, Activity::Mail, &format!("wrote to {} in {thread_id}", self.to.trim()))?;
            Ok(Sent { thread_id, recipients })
        })
    }
}

impl Reply for Sent {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.recipients.is_empty() {
            return writeln!(f, "No other agent is live, so nobody got the message.");
        }
        let names = text::list(self.recipients.iter().map(|recipient| &recipient.agent));
        writeln!(f, "Sent to {names} in {}. Your inbox shows when it has been delivered.", self.thread_id)?;
        let absent = self.recipients.iter().filter(|recipient| !recipient.live);
        for recipient in absent {
            writeln!(f, "{} is not live, and gets it only if it comes back.", recipient.agent)?;
        }
        Ok(())
    }
}
