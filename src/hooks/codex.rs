//! Codex's hooks.

use std::path::Path;

use serde_json::Value;

use super::{claude, client::Adapter, payload};
use crate::{
    agents::{
        Client,
        turn::{Event, Tool},
    },
    base::Result,
};

pub const ADAPTER: Adapter = Adapter { event, answer: claude::answer };

fn event(payload: &Value, here: &Path) -> Result<Option<Event>> {
    if payload["tool_target_is_remote"] == true {
        return Ok(None);
    }
    claude::event(Client::Codex, payload, here, tool)
}

fn tool(name: &str, input: &Value) -> Result<Tool> {
    match name {
        "apply_patch" => Ok(payload::patch(payload::required(input, "command")?)),
        "Bash" => payload::command(input, "workdir"),
        _ if name.starts_with(claude::OWN_TOOLS) => Ok(Tool::Tagout),
        _ => Ok(Tool::Other),
    }
}
