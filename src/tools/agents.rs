//! Tools about agents.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Effect, Listing, Set::Core, Tool, duration, optional};
use crate::ops::{Join, status::Status};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Register {
    /// Yours from now on
    name: Option<String>,
    /// What you work on
    task: Option<String>,
    /// Silence that ends your leases
    ttl_seconds: Option<f64>,
    /// The agent that started you
    parent: Option<String>,
}

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "register_agent",
            Core,
            Effect::Sets,
            "Pick your name and say what you work on. Optional: your first call joins.",
            |args: Register| {
                Ok(Join {
                    name: optional(args.name)?,
                    task: args.task,
                    parent: optional(args.parent)?,
                    ttl: duration("ttl_seconds", args.ttl_seconds, 1)?,
                })
            },
        ),
        Tool::new(
            "list_agents",
            Core,
            Effect::Reads,
            "Who is at work here: tasks, what each holds and waits for, and open negotiations.",
            |args: Listing| Ok(Status { page: args.into() }),
        ),
    ]
}
