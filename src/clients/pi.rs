//! The events that `hooks/plugins/pi.js` passes on: each one's own fields, with `cwd` and `sessionId`.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{
    Client, ClientRef, Decision, Event, HookInput, Moment, Properties, Session, ToolCall, ToolUse, claude,
    config::{self, ConfigFile, JsonEntries, JsonExtension, LaunchOptions},
    guess, payload,
    payload::{Names, required, text},
    plugin, prompts,
};
use crate::base::{Result, env::Variables};

pub const CLIENT: ClientRef = ClientRef(&Pi);

struct Pi;

impl Client for Pi {
    fn name(&self) -> &'static str {
        "pi"
    }

    fn properties(&self) -> Properties {
        Properties {
            resume_command: Some("pi --session"),
            session_variable: Some("PI_SESSION_ID"),
            process_ends_with_sessions: true,
            ..Properties::default()
        }
    }

    fn parse(&self, hook: &HookInput) -> Result<Option<Event>> {
        let payload = hook.payload;
        // The result of a call that a script made goes to the script.
        let is_models_call = payload["parentToolCallId"].is_null();
        let (moment, shows_context) = match required(payload, "type")? {
            "session_start" | "session_compact" => (Moment::Start, false),
            "before_agent_start" => (Moment::Prompt(text(payload, "prompt").unwrap_or_default().to_owned()), true),
            "tool_call" => (Moment::Before(call(hook)?), false),
            "tool_result" if payload["error"].is_null() => (Moment::After(call(hook)?), is_models_call),
            "tool_result" => (Moment::Failed(call(hook)?), is_models_call),
            "agent_settled" => (Moment::Stop, false),
            // After `/reload` the same session goes on.
            "session_shutdown" if payload["reason"] != "reload" => (Moment::End, false),
            _ => return Ok(None),
        };
        Ok(Some(Event {
            session: Session::new(CLIENT, required(payload, "sessionId")?, None),
            folder: payload::folder(payload, "cwd", hook.folder),
            home: None,
            moment,
            shows_context,
        }))
    }

    fn answer(&self, _: &Value, decision: &Decision) -> Value {
        plugin::answer(decision)
    }

    fn title(&self) -> &'static str {
        "pi"
    }

    fn config_files(&self, launch: &LaunchOptions) -> Vec<ConfigFile> {
        let mut server = launch.server_entry();
        // Otherwise the model has to search for the tools, and call them from a script.
        server.fields["exposure"] = json!("direct");
        let mut files = vec![
            ConfigFile::json(
                ".pi/mcp.json",
                "MCP server",
                JsonEntries { server: Some(server), ..JsonEntries::default() },
            ),
            plugin::file(".pi/extensions/tagout.js", include_str!("../../hooks/plugins/pi.js"), launch),
        ];
        files.extend(prompts::commands(".pi/prompts", &prompts::MARKDOWN_WITH_FRONT_MATTER));
        files.extend(prompts::skills(prompts::COMMON_SKILLS));
        files
    }

    fn user_path(&self, path: &str, home: &Path, variables: &Variables) -> PathBuf {
        let folder = variables.path("PI_CODING_AGENT_DIR").unwrap_or_else(|| home.join(".pi/agent"));
        config::moved(path, (".pi/", Some(folder)), home)
    }

    fn reads_json_with(&self, extension: JsonExtension) -> bool {
        extension == JsonExtension::ByteOrderMark
    }

    fn trust_steps(&self) -> &'static str {
        "Restart it at the worktree's root, and trust the project when it asks. Until then `pi -p` needs --approve."
    }
}

const NAMES: Names = Names { path: "path", old: "oldText", new: "newText", all: "replaceAll", content: "content" };

fn call(hook: &HookInput) -> Result<ToolCall> {
    let (name, mut input) = (required(hook.payload, "toolName")?, hook.payload["input"].clone());
    if let Some(path) = text(&input, NAMES.path) {
        input[NAMES.path] = json!(as_pi_reads_it(path, hook));
    }
    let known = match name {
        "edit" | "write" => payload::edit(&input, &NAMES),
        "bash" => payload::command(&input, "cwd"),
        "read" => Ok(payload::file_read(&input, NAMES.path, input["offset"].as_u64(), input["limit"].as_u64())),
        _ if name.starts_with(claude::OWN_TOOLS) => Ok(ToolUse::Tagout),
        _ => Ok(ToolUse::Other),
    };
    let id = payload::call_id(text(hook.payload, "toolCallId"), name, &input);
    let output = payload::output([&hook.payload["error"], &hook.payload["output"]]);
    Ok(ToolCall {
        output,
        has_failed: Some(hook.payload["error"].is_string()),
        ..ToolCall::new(id, guess::unless_known(known, name, &input)?)
    })
}

/// Its tools drop the `@` with which a prompt mentions a file, and know `~` and file URLs.
fn as_pi_reads_it(path: &str, hook: &HookInput) -> String {
    let path = path.strip_prefix('@').unwrap_or(path);
    if let Some(url_path) = path.strip_prefix("file://") {
        return percent_encoding::percent_decode_str(url_path).decode_utf8_lossy().into_owned();
    }
    match path.strip_prefix("~/").zip(hook.variables.text("HOME")) {
        Some((rest, home)) => format!("{home}/{rest}"),
        None => path.to_owned(),
    }
}
