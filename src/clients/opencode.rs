//! The events that `hooks/plugins/opencode.js` passes on: a handler's name and arguments, with `cwd`
//! and the session's `parentID` beside them.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{
    Client, ClientRef, Decision, Event, HookInput, Moment, Properties, Session, ToolCall, ToolUse,
    config::{self, ConfigFile, JsonEntries, LaunchOptions, ServerEntry},
    guess, inspect,
    inspect::Sign,
    payload,
    payload::{Names, required, text},
    plugin, prompts,
};
use crate::base::{Result, env::Variables};

pub const CLIENT: ClientRef = ClientRef(&OpenCode);

struct OpenCode;

impl Client for OpenCode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn properties(&self) -> Properties {
        Properties {
            resume_command: Some("opencode --session"),
            session_variable: Some("TAGOUT_OPENCODE_SESSION"),
            process_ends_with_sessions: true,
            ..Properties::default()
        }
    }

    fn parse(&self, hook: &HookInput) -> Result<Option<Event>> {
        let payload = hook.payload;
        let (input, output) = (&payload["input"], &payload["output"]);
        let moment = match required(payload, "hook")? {
            "event.session.created" | "event.session.compacted" => Moment::Start,
            "chat.message" => Moment::Prompt(text(&output["parts"][0], "text").unwrap_or_default().to_owned()),
            "tool.execute.before" => Moment::Before(call(input, &output["args"])?),
            "tool.execute.after" => {
                let has_failed = Some(output["metadata"]["exit"].as_i64().is_some_and(|code| code != 0));
                Moment::After(ToolCall {
                    has_failed,
                    output: payload::output([&output["output"]]),
                    ..call(input, &input["args"])?
                })
            }
            "event.session.idle" => Moment::Stop,
            "dispose" if input["sessionID"].is_string() => Moment::End,
            _ => return Ok(None),
        };
        let about = input.get("properties").unwrap_or(input);
        let parent = text(payload, "parentID").or(text(&about["info"], "parentID"));
        Ok(Some(Event {
            session: Session::new(CLIENT, required(about, "sessionID")?, parent),
            folder: payload::folder(payload, "cwd", hook.folder),
            home: None,
            shows_context: matches!(moment, Moment::After(_)),
            moment,
        }))
    }

    fn answer(&self, _: &Value, decision: &Decision) -> Value {
        plugin::answer(decision)
    }

    fn title(&self) -> &'static str {
        "OpenCode"
    }

    fn detect(&self, root: &Path, variables: &Variables) -> Vec<Sign> {
        let mut signs = inspect::usual_signs(self.name(), root, variables);
        signs.extend(SETTINGS.map(|name| Sign::Path(root.join(name))));
        if let Some(config) = variables.xdg("XDG_CONFIG_HOME", ".config") {
            signs.push(Sign::Path(config.join("opencode")));
        }
        signs
    }

    fn config_files(&self, launch: &LaunchOptions) -> Vec<ConfigFile> {
        let source = include_str!("../../hooks/plugins/opencode.js");
        let mut files = vec![server_file(launch), plugin::file(".opencode/plugins/tagout.js", source, launch)];
        files.extend(prompts::commands(".opencode/commands", &prompts::MARKDOWN_WITH_FRONT_MATTER));
        files.extend(prompts::skills(prompts::COMMON_SKILLS));
        files
    }

    fn user_path(&self, path: &str, home: &Path, variables: &Variables) -> PathBuf {
        let folder = variables.xdg("XDG_CONFIG_HOME", ".config").map(|folder| folder.join("opencode"));
        config::moved(path, (if SETTINGS.contains(&path) { "" } else { ".opencode/" }, folder), home)
    }

    fn trust_steps(&self) -> &'static str {
        "Restart it. It loads the plugin and the server without asking."
    }
}

const NAMES: Names =
    Names { path: "filePath", old: "oldString", new: "newString", all: "replaceAll", content: "content" };

fn call(input: &Value, arguments: &Value) -> Result<ToolCall> {
    let name = required(input, "tool")?;
    Ok(ToolCall::new(
        payload::call_id(text(input, "callID"), name, arguments),
        guess::unless_known(tool(name, arguments), name, arguments)?,
    ))
}

fn tool(name: &str, arguments: &Value) -> Result<ToolUse> {
    Ok(match name {
        "edit" | "multiedit" | "write" => payload::edit(arguments, &NAMES)?,
        "apply_patch" | "patch" => payload::patch(required(arguments, "patchText")?),
        "bash" => payload::command(arguments, "workdir")?,
        "read" => payload::file_read(arguments, NAMES.path, arguments["offset"].as_u64(), arguments["limit"].as_u64()),
        _ if name.starts_with("tagout_") => ToolUse::Tagout,
        _ => ToolUse::Other,
    })
}

const SETTINGS: [&str; 2] = ["opencode.json", "opencode.jsonc"];

fn server_file(launch: &LaunchOptions) -> ConfigFile {
    let command = [vec![launch.program().to_owned()], launch.server_arguments()].concat();
    let entries = JsonEntries {
        // OpenCode would add this key itself, and so change a file that is tagout's.
        required: vec![("$schema", "https://opencode.ai/config.json".into())],
        server: Some(ServerEntry { key: "mcp", fields: json!({ "type": "local", "command": command }) }),
        ..JsonEntries::default()
    };
    ConfigFile {
        paths: SETTINGS.map(String::from).into(),
        spare: Some(".opencode/opencode.json"),
        ..ConfigFile::json(SETTINGS[0], "MCP server", entries)
    }
}
