//! Gemini CLI's hooks. Its sub-agents look like their parent, and so count as it.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{
    Client, ClientRef, Decision, Event, HookInput, Moment, Properties, Session, ToolCall, ToolUse, config,
    config::{ConfigFile, HOOK_TIMEOUT_SECONDS, HookedTools, JsonEntries, JsonExtension, LaunchOptions},
    guess,
    inspect::{ClientFault, Inspection, Setting},
    payload,
    payload::{Names, required, text},
    prompts,
    prompts::CommandFormat,
};
use crate::base::{Result, env::Variables};

pub const CLIENT: ClientRef = ClientRef(&Gemini);

struct Gemini;

impl Client for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn properties(&self) -> Properties {
        Properties {
            resume_command: Some("gemini --resume"),
            marker_variable: Some("GEMINI_CLI"),
            process_ends_with_sessions: true,
            disables_git_hooks: true,
            added_argument: Some("wait_for_previous"),
            hook_files: &[SETTINGS],
            ..Properties::default()
        }
    }

    fn parse(&self, hook: &HookInput) -> Result<Option<Event>> {
        let payload = hook.payload;
        let (moment, shows_context) = match required(payload, "hook_event_name")? {
            "SessionStart" => (Moment::Start, true),
            "BeforeAgent" => (Moment::Prompt(text(payload, "prompt").unwrap_or_default().to_owned()), true),
            "BeforeTool" => (Moment::Before(call(payload)?), false),
            "AfterTool" if payload["tool_response"]["error"].is_null() => (Moment::After(call(payload)?), true),
            "AfterTool" => (Moment::Failed(call(payload)?), true),
            "AfterAgent" => (Moment::Stop, false),
            "SessionEnd" => (Moment::End, false),
            _ => return Ok(None),
        };
        Ok(Some(Event {
            session: Session::new(CLIENT, required(payload, "session_id")?, None),
            folder: payload::folder(payload, "cwd", hook.folder),
            home: hook.variables.path("GEMINI_PROJECT_DIR"),
            moment,
            shows_context,
        }))
    }

    fn answer(&self, payload: &Value, decision: &Decision) -> Value {
        let mut answer = Value::Null;
        if let Some(reason) = &decision.denial {
            answer = json!({ "decision": "deny", "reason": reason });
        } else if let Some(context) = &decision.context {
            answer["hookSpecificOutput"] =
                json!({ "hookEventName": payload["hook_event_name"], "additionalContext": context });
        }
        if let Some(warning) = &decision.warning {
            answer["systemMessage"] = json!(warning);
        }
        answer
    }

    fn title(&self) -> &'static str {
        "Gemini CLI"
    }

    fn config_files(&self, launch: &LaunchOptions) -> Vec<ConfigFile> {
        let mut files = vec![settings_file(launch)];
        files.extend(prompts::commands(".gemini/commands", &COMMAND_FORMAT));
        files.extend(prompts::skills(prompts::COMMON_SKILLS));
        files
    }

    fn user_path(&self, path: &str, home: &Path, variables: &Variables) -> PathBuf {
        config::moved(path, ("", variables.path("GEMINI_CLI_HOME")), home)
    }

    fn user_trust_steps(&self) -> &'static str {
        "Restart it. Trust each folder when it asks, or it starts no MCP server there."
    }

    fn reads_json_with(&self, extension: JsonExtension) -> bool {
        extension == JsonExtension::Comment
    }

    fn trust_steps(&self) -> &'static str {
        "Restart it at the worktree's root, and trust the folder when it asks. \
         It warns once about the new hooks, and runs them."
    }

    fn passes_on(&self, entry: &Value, variable: &str) -> bool {
        !looks_secret(variable) || entry["env"][variable].is_string()
    }

    fn diagnose(&self, inspection: &Inspection) -> Vec<ClientFault> {
        match inspection.setting(&[SETTINGS], SETTINGS, "/hooksConfig/enabled") {
            Some(Setting { value: Value::Bool(false), file }) => {
                vec![ClientFault::HooksTurnedOff { key: "hooksConfig.enabled", file }]
            }
            _ => Vec::new(),
        }
    }
}

const NAMES: Names =
    Names { path: "file_path", old: "old_string", new: "new_string", all: "allow_multiple", content: "content" };

fn call(payload: &Value) -> Result<ToolCall> {
    let (name, input) = (required(payload, "tool_name")?, &payload["tool_input"]);
    let (tool, subject) = match name {
        "replace" | "write_file" => (payload::edit(input, &NAMES), &input[NAMES.path]),
        "run_shell_command" => (payload::command(input, "dir_path"), &input["command"]),
        "read_file" => (Ok(payload::range_read(input, NAMES.path, &input["start_line"], &input["end_line"])), input),
        _ if name.starts_with("mcp_tagout_") => (Ok(ToolUse::Tagout), input),
        _ => (Ok(ToolUse::Other), input),
    };
    let tool = guess::unless_known(tool, name, input)?;

    let output = payload::output([&payload["tool_response"]["llmContent"]]);
    // The id is not from all of the input: the user may change an edit's text before it is applied.
    Ok(ToolCall {
        is_background: input["is_background"] == true,
        has_failed: Some(output.contains("\nExit Code: ")),
        output,
        ..ToolCall::new(payload::call_id(None, name, subject), tool)
    })
}

const SETTINGS: &str = ".gemini/settings.json";
const HOOKED_TOOLS: HookedTools = HookedTools { writing: "mcp_tagout_.*", reading: "read_file" };
const HOOKED_EVENTS: &[&str] = &["SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent", "SessionEnd"];
const COMMAND_FORMAT: CommandFormat = CommandFormat {
    extension: "toml",
    arguments: "{{args}}",
    render: |description, prompt| format!("description = \"{description}\"\nprompt = '''\n{prompt}'''\n"),
};

/// Gemini CLI keeps such a variable from an MCP server, unless the server's entry names it.
fn looks_secret(variable: &str) -> bool {
    "TOKEN SECRET PASSWORD PASSWD KEY AUTH CREDENTIAL CREDS PRIVATE CERT".split(' ').any(|sign| variable.contains(sign))
}

fn settings_file(launch: &LaunchOptions) -> ConfigFile {
    let command = CLIENT.hook_command(launch.binary);
    let timeout_milliseconds = HOOK_TIMEOUT_SECONDS * 1000;
    let mut server = launch.server_entry();
    for name in config::server_variables().into_iter().filter(|name| looks_secret(name)) {
        // It fills these in when it reads its settings. The file never holds a value.
        server.fields["env"][&name] = json!(format!("${{{name}:-}}"));
    }
    let hooks = HOOKED_TOOLS.groups(HOOKED_EVENTS, &command, timeout_milliseconds);
    let entries = JsonEntries { server: Some(server), hooks, ..JsonEntries::default() };
    ConfigFile::json(SETTINGS, "MCP server and hooks", entries)
}
