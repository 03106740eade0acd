//! Tools for mail and negotiation.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Effect, Set::Core, Tool, duration, optional, wait};
use crate::{
    base::page::Page,
    coord::ThreadId,
    ops::{
        mail,
        mail::{Escalate, Inbox, Negotiate, Respond, Response},
    },
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SendMessage {
    /// An agent, "human" or "all"
    to: String,
    /// The text
    body: String,
    /// To reply
    thread_id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct FetchInbox {
    /// Wait up to 50
    wait_seconds: Option<f64>,
    /// Only this thread
    thread_id: Option<String>,
    limit: Option<usize>,
    cursor: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RequestRelease {
    /// File, folder or glob
    pattern: String,
    /// Why; others see it
    reason: String,
    /// The holder; default any
    agent_name: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NegotiateRelease {
    /// File, folder or glob
    file: String,
    /// Why; others see it
    reason: String,
    /// The holder; default any
    agent_name: Option<String>,
    /// urgent halves the deadline
    urgency: Option<Urgency>,
    /// Wait up to 50
    wait_seconds: Option<f64>,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Urgency {
    Normal,
    Urgent,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RespondToRelease {
    /// From the request
    thread_id: ThreadId,
    /// Your answer
    action: Action,
    /// For defer, up to 60
    eta_minutes: Option<f64>,
    /// Why; others see it
    #[serde(default)]
    reason: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Release,
    Defer,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ForceRelease {
    /// Of your request
    thread_id: ThreadId,
    /// Why; others see it
    reason: String,
}

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new("send_message", Core, Effect::Adds, "Send mail.", |args: SendMessage| {
            Ok(mail::SendMail { to: args.to, body: args.body, thread: optional(args.thread_id)? })
        }),
        Tool::new(
            "fetch_inbox",
            Core,
            Effect::Adds,
            "Read or wait for unread mail, and see whether yours was delivered. New mail also rides on every reply.",
            |args: FetchInbox| {
                Ok(Inbox {
                    wait: wait(args.wait_seconds)?,
                    thread: optional(args.thread_id)?,
                    page: Page { limit: args.limit, cursor: args.cursor },
                })
            },
        ),
        Tool::new(
            "request_release",
            Core,
            Effect::Sets,
            "Only ask the holder to let go, and take nothing. To get the file yourself, use negotiate_release.",
            |args: RequestRelease| {
                Ok(Negotiate {
                    pattern: args.pattern.into(),
                    reason: args.reason,
                    holder: optional(args.agent_name)?,
                    only_ask: true,
                    ..Negotiate::default()
                })
            },
        ),
        Tool::new(
            "negotiate_release",
            Core,
            Effect::Sets,
            "When you need a held file: ask its holder and join its queue. You are told when it is yours.",
            |args: NegotiateRelease| {
                let holder = optional(args.agent_name)?;
                let urgent = args.urgency == Some(Urgency::Urgent);
                let wait = wait(args.wait_seconds)?;
                Ok(Negotiate {
                    pattern: args.file.into(),
                    reason: args.reason,
                    holder,
                    urgent,
                    wait,
                    ..Negotiate::default()
                })
            },
        ),
        Tool::new(
            "respond_to_release",
            Core,
            Effect::Sets,
            "Answer a request for a file you hold: release just that part, or defer.",
            |args: RespondToRelease| {
                let response = match args.action {
                    Action::Release => Response::Release,
                    Action::Defer => Response::Defer(duration("eta_minutes", args.eta_minutes, 60)?),
                };
                Ok(Respond { thread: args.thread_id, response, reason: args.reason })
            },
        ),
        Tool::new(
            "force_release_negotiation",
            Core,
            Effect::Destroys,
            "Take the file you asked for, once the thread's deadline has passed. The holder is told.",
            |args: ForceRelease| Ok(Escalate { thread: args.thread_id, reason: args.reason }),
        ),
    ]
}
