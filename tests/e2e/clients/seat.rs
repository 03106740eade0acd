//! A stand-in for one session of a client: it runs the hooks, and the tool unless that is denied.

use std::{
    fs,
    io::{Read, Write},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::atomic::{AtomicUsize, Ordering},
};

use serde_json::{Value, json};

use crate::support::{BIN, Mcp, Output, Run, Started, World};

pub const CLIENTS: [&str; 8] = ["claude", "codex", "gemini", "opencode", "cursor", "copilot", "qwen", "pi"];

/// Hooks do not wait for a held file here, unless a test sets that again.
pub fn world(files: &[(&str, &str)]) -> World {
    let mut world = World::guarded(files);
    world.env.push(("TAGOUT_WAIT".into(), "0".into()));
    world
}

pub fn fixtures(client: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/payloads").join(client)
}

pub fn fixture(world: &World, client: &str, name: &str) -> Value {
    let text = fs::read_to_string(fixtures(client).join(format!("{name}.json"))).unwrap();
    serde_json::from_str(&text.replace("/repo", world.repo.to_str().unwrap()).replace("coord", "tagout")).unwrap()
}

pub fn feed(command: &mut Command, input: &[u8]) -> Started {
    let mut started = command.stdin(Stdio::piped()).start();
    started.child().stdin.take().unwrap().write_all(input).unwrap();
    started
}

/// A hook's answer, in the client's own format.
#[derive(Debug, Default)]
pub struct Answer {
    pub denial: Option<String>,
    pub context: String,
    pub warning: String,
    pub json: Value,
}

impl Answer {
    #[track_caller]
    pub fn of(client: &str, output: Output) -> Answer {
        let output = output.ok();
        let json = if output.stdout.is_empty() && client != "cursor" { Value::Null } else { output.json() };
        let specific = &json["hookSpecificOutput"];
        let (verdict, reason, context, warning) = match client {
            "gemini" => (&json["decision"], &json["reason"], &specific["additionalContext"], &json["systemMessage"]),
            "cursor" => {
                (&json["permission"], &json["agent_message"], &json["additional_context"], &json["user_message"])
            }
            "opencode" | "pi" => {
                (&json!(json["deny"].as_str().map(|_| "deny")), &json["deny"], &json["context"], &json["warning"])
            }
            _ => (
                &specific["permissionDecision"],
                &specific["permissionDecisionReason"],
                &specific["additionalContext"],
                &json["systemMessage"],
            ),
        };
        assert!(verdict.is_null() || verdict == "deny", "a hook granted a permission: {json}");
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let denial = (verdict == "deny").then(|| text(reason));
        Answer { denial, context: text(context), warning: text(warning), json: json.clone() }
    }

    #[track_caller]
    pub fn denied(self, because: &str) -> Self {
        assert!(
            self.denial.as_ref().is_some_and(|reason| reason.contains(because)),
            "not denied for {because:?}: {self:#?}"
        );
        self
    }

    #[track_caller]
    pub fn allowed(self) -> Self {
        assert!(self.denial.is_none() && self.warning.is_empty(), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn silent(self) {
        assert_eq!(self.allowed().context, "");
    }

    #[track_caller]
    pub fn tells(self, text: &str) -> Self {
        assert!(self.context.contains(text), "no {text:?} in {self:#?}");
        self.allowed()
    }

    #[track_caller]
    pub fn warns(self, text: &str) {
        assert!(self.denial.is_none() && self.warning.contains(text), "no warning of {text:?} in {self:#?}");
    }
}

#[derive(Clone)]
pub struct Seat<'w> {
    pub world: &'w World,
    pub client: &'static str,
    pub id: String,
    pub parent: Option<String>,
    pub cwd: PathBuf,
    /// `TAGOUT_AGENT` as the client was started with it.
    pub inherited: String,
}

/// A tool call between its two hooks.
pub struct Pending<'s> {
    seat: &'s Seat<'s>,
    after: Value,
    pub answer: Answer,
}

impl Pending<'_> {
    /// Runs the tool and the second hook, unless the first denied it.
    pub fn finish(self, tool: impl FnOnce()) -> Answer {
        if self.answer.denial.is_some() {
            return self.answer;
        }
        tool();
        let after = self.seat.send(&self.after);
        Answer { context: self.answer.context + &after.context, warning: self.answer.warning + &after.warning, ..after }
    }
}

impl<'w> Seat<'w> {
    /// A session that nobody named, and that has sent nothing yet.
    pub fn new(world: &'w World, client: &'static str, id: &str) -> Self {
        Seat { world, client, id: id.into(), parent: None, cwd: world.repo.clone(), inherited: String::new() }
    }

    pub fn named(world: &'w World, client: &'static str, name: &str) -> Self {
        Seat { inherited: name.into(), ..Seat::new(world, client, &format!("session of {name}")) }
    }

    pub fn sub_agent(&self, id: &str) -> Self {
        Seat { id: id.into(), parent: Some(self.id.clone()), ..self.clone() }
    }

    /// The fixture of this client, made this session's. There is a name for each of the first five of
    /// [`CLIENTS`], and those of the others follow from Claude Code's.
    pub fn payload(&self, names: [&str; 5]) -> Value {
        let name = match names.get(CLIENTS.iter().position(|client| *client == self.client).unwrap()) {
            Some(name) => name.to_string(),
            None => names[0].split('.').map(|word| own_word(self.client, word)).collect::<Vec<_>>().join("."),
        };
        let mut payload = fixture(self.world, self.client, &name);
        payload["cwd"] = json!(self.cwd);
        match (self.client, &self.parent) {
            ("opencode", parent) => {
                let input = &mut payload["input"];
                let about = if input["properties"].is_object() { &mut input["properties"] } else { input };
                about["sessionID"] = json!(self.id);
                payload["parentID"] = json!(parent);
            }
            ("cursor", parent) => {
                // The parent reports a sub-agent's start and stop, under the id of the call.
                let reporter = parent.as_ref().filter(|_| name.starts_with("subagent"));
                payload["conversation_id"] = json!(reporter.unwrap_or(&self.id));
                payload["subagent_id"] = json!(reporter.map(|_| format!("call for {}", self.id)));
            }
            ("pi", _) => payload["sessionId"] = json!(self.id),
            (_, Some(parent)) => (payload["session_id"], payload["agent_id"]) = (json!(parent), json!(self.id)),
            (_, None) => payload["session_id"] = json!(self.id),
        }
        payload
    }

    pub fn hook(&self) -> Command {
        let mut command = self.world.command(BIN);
        command.args(["hook", self.client]).env("TAGOUT_AGENT", &self.inherited);
        command.envs((self.client == "claude").then_some(("CLAUDE_PROJECT_DIR", &self.world.repo)));
        command
    }

    #[track_caller]
    pub fn send(&self, payload: &Value) -> Answer {
        Answer::of(self.client, feed(&mut self.hook(), payload.to_string().as_bytes()).finish())
    }

    pub fn start(&self) -> Answer {
        self.send(&self.payload(match self.parent {
            None => ["SessionStart", "SessionStart", "SessionStart", "event.session.created", "sessionStart"],
            Some(_) => ["SubagentStart", "SubagentStart", "", "event.session.created", "subagentStart"],
        }))
    }

    pub fn prompt(&self, text: &str) -> Answer {
        let mut payload =
            self.payload(["UserPromptSubmit", "UserPromptSubmit", "BeforeAgent", "chat.message", "beforeSubmitPrompt"]);
        match self.client {
            "opencode" => payload["output"] = json!({ "parts": [{ "type": "text", "text": text }] }),
            "qwen" => (payload["prompt"], payload["submitted_prompt"]) = (json!(text), json!(text)),
            _ => payload["prompt"] = json!(text),
        }
        self.send(&payload)
    }

    pub fn stop(&self) {
        self.send(&self.payload(match self.parent {
            None => ["Stop", "Stop", "AfterAgent", "event.session.idle", "stop"],
            Some(_) => ["SubagentStop", "SubagentStop", "", "event.session.idle", "subagentStop"],
        }))
        .silent();
    }

    pub fn end(&self) {
        // Qwen Code was not seen to report the end of a headless session, so there is no capture of that.
        let mut payload = self.payload([
            if self.client == "qwen" { "Stop" } else { "SessionEnd" },
            "SessionEnd",
            "SessionEnd",
            "dispose",
            "sessionEnd",
        ]);
        if self.client == "qwen" {
            payload["hook_event_name"] = json!("SessionEnd");
        }
        self.send(&payload).silent();
    }

    /// The payloads before and after a tool call, with these arguments laid over the captured ones.
    pub fn call(&self, tools: [&str; 5], arguments: Value) -> [Value; 2] {
        static CALLS: AtomicUsize = AtomicUsize::new(0);
        let id = json!(format!("call_{}", CALLS.fetch_add(1, Ordering::Relaxed)));
        let events = [
            ["PreToolUse", "PreToolUse", "BeforeTool", "tool.execute.before", "preToolUse"],
            ["PostToolUse", "PostToolUse", "AfterTool", "tool.execute.after", "postToolUse"],
        ];
        events.map(|events| {
            let names: [String; 5] = std::array::from_fn(|index| format!("{}.{}", events[index], tools[index]));
            let mut payload = self.payload(names.each_ref().map(String::as_str));
            match self.client {
                "opencode" => payload["input"]["callID"] = id.clone(),
                "pi" => payload["toolCallId"] = id.clone(),
                "gemini" | "copilot" => {}
                _ => payload["tool_use_id"] = id.clone(),
            }
            let input = match self.client {
                "opencode" if payload["input"]["args"].is_object() => &mut payload["input"]["args"],
                "opencode" => &mut payload["output"]["args"],
                "pi" => &mut payload["input"],
                _ => &mut payload["tool_input"],
            };
            input.as_object_mut().unwrap().extend(arguments.as_object().unwrap().clone());
            payload
        })
    }

    pub fn begin(&self, [before, after]: [Value; 2]) -> Pending<'_> {
        Pending { seat: self, after, answer: self.send(&before) }
    }

    /// Sends a call's first hook from a client process of its own, which lives until it is dropped.
    pub fn begin_in_own_process(&self, [before, _]: &[Value; 2]) -> Started {
        let mut client = self.world.command("sh");
        client.args(["-c", r#"CLAUDE_PID=$$ "$0" hook "$1" && exec sleep 600 >&- 2>&-"#, BIN, self.client]);
        let mut client = feed(client.env("TAGOUT_AGENT", &self.inherited), before.to_string().as_bytes());
        let mut answer = String::new();
        client.child().stdout.take().unwrap().read_to_string(&mut answer).unwrap();
        assert!(!answer.contains("deny"), "{answer}");
        client
    }

    pub fn writing(&self, path: &str, content: &str) -> [Value; 2] {
        let arguments = match self.client {
            "codex" => patch(&format!("*** Add File: {path}\n{}", marked('+', content))),
            "opencode" => json!({ "filePath": self.cwd.join(path), "content": content }),
            "gemini" => json!({ "file_path": path, "content": content }),
            "copilot" => json!({ "path": self.cwd.join(path), "file_text": content }),
            "pi" => json!({ "path": format!("@{path}"), "content": content }),
            _ => json!({ "file_path": self.cwd.join(path), "content": content }),
        };
        self.call(["Write", "apply_patch", "write_file", "write", "Write"], arguments)
    }

    pub fn write(&self, path: &str, content: &str) -> Answer {
        self.begin(self.writing(path, content)).finish(|| self.put(path, content))
    }

    fn put(&self, path: &str, content: &str) {
        self.world.write(self.cwd.join(path).to_str().unwrap(), content);
    }

    /// Replaces whole lines, given without their last line break.
    pub fn edit(&self, path: &str, old: &str, new: &str) -> Answer {
        let edited = fs::read_to_string(self.cwd.join(path)).unwrap().replacen(old, new, 1);
        self.begin(self.editing(path, old, new)).finish(|| self.put(path, &edited))
    }

    pub fn editing(&self, path: &str, old: &str, new: &str) -> [Value; 2] {
        let edited = fs::read_to_string(self.cwd.join(path)).unwrap().replacen(old, new, 1);
        let arguments = match self.client {
            "codex" => patch(&format!("*** Update File: {path}\n@@\n{}{}", marked('-', old), marked('+', new))),
            "opencode" => json!({ "filePath": self.cwd.join(path), "oldString": old, "newString": new }),
            "cursor" => json!({ "file_path": self.cwd.join(path), "content": edited }),
            "copilot" => json!({ "path": self.cwd.join(path), "old_str": old, "new_str": new }),
            "pi" => json!({ "path": path, "edits": [{ "oldText": old, "newText": new }] }),
            _ => json!({ "file_path": self.cwd.join(path), "old_string": old, "new_string": new }),
        };
        self.call(["Edit", "apply_patch", "replace", "edit", "Write"], arguments)
    }

    /// Reads the whole file, as this client does.
    pub fn read(&self, path: &str) -> String {
        let full = self.cwd.join(path);
        let mut payload = self.payload([
            "PostToolUse.Read",
            "PostToolUse.Bash",
            "AfterTool.read_file",
            "tool.execute.after.read",
            "postToolUse.Read",
        ]);
        match self.client {
            "codex" => return self.output(&format!("sed -n '1,200p' {path}")).stdout,
            "opencode" => payload["input"]["args"]["filePath"] = json!(full),
            "copilot" => payload["tool_input"] = json!({ "path": full, "view_range": [1, -1] }),
            "pi" => payload["input"]["path"] = json!(path),
            _ => payload["tool_input"]["file_path"] = json!(full),
        }
        self.send(&payload).allowed();
        fs::read_to_string(full).unwrap()
    }

    /// What it is told around its next, unrelated, command.
    pub fn news(&self) -> String {
        self.sh("ls").allowed().context
    }

    pub fn running(&self, command: &str) -> [Value; 2] {
        self.call(["Bash", "Bash", "run_shell_command", "bash", "Shell"], json!({ "command": command }))
    }

    /// A command with the variables that this client gives one, and no hooks around it.
    pub fn execute(&self, script: &str) -> Output {
        let mut shell = self.world.command("bash");
        shell.args(["-c", script]).current_dir(&self.cwd).env("TAGOUT_AGENT", &self.inherited);
        match self.client {
            "claude" => shell.env("CLAUDE_CODE_SESSION_ID", self.parent.as_ref().unwrap_or(&self.id)),
            "codex" => shell.env("CODEX_THREAD_ID", &self.id),
            "opencode" => shell.env("TAGOUT_OPENCODE_SESSION", &self.id),
            "cursor" => shell.env("CURSOR_CONVERSATION_ID", &self.id),
            "copilot" => shell.env("COPILOT_AGENT_SESSION_ID", &self.id),
            "qwen" => shell.env("QWEN_CODE_SESSION_ID", &self.id),
            "pi" => shell.env("PI_SESSION_ID", &self.id),
            _ => shell.envs([
                ("GEMINI_CLI", "1"),
                ("GIT_CONFIG_COUNT", "1"),
                ("GIT_CONFIG_KEY_0", "core.hooksPath"),
                ("GIT_CONFIG_VALUE_0", ""),
            ]),
        };
        shell.run()
    }

    /// The hooks' answers. The command must succeed if it runs.
    #[track_caller]
    pub fn sh(&self, script: &str) -> Answer {
        self.begin(self.running(script)).finish(|| drop(self.execute(script).ok()))
    }

    /// The hooks' answers to a command of Claude Code's that has failed with this output.
    pub fn fails(&self, command: &str, output: &str) -> Answer {
        let [before, mut after] = self.running(command);
        (after["hook_event_name"], after["error"]) = (json!("PostToolUseFailure"), json!(output));
        self.begin([before, after]).finish(|| {})
    }

    /// What a command that the hooks allow did.
    #[track_caller]
    pub fn output(&self, script: &str) -> Output {
        let mut output = None;
        self.begin(self.running(script)).finish(|| output = Some(self.execute(script))).allowed();
        output.unwrap()
    }

    #[track_caller]
    pub fn name(&self) -> String {
        self.output("tagout whoami").ok().stdout.trim().to_owned()
    }

    /// The MCP server as this client starts it.
    pub fn server(&self) -> Mcp {
        let mut command = self.world.command(BIN);
        command.arg("mcp").env("TAGOUT_AGENT", if self.client == "codex" { "" } else { &self.inherited });
        Mcp::start(command.envs((self.client == "claude").then_some(("CLAUDE_CODE_SESSION_ID", &self.id))))
    }

    /// Calls one of tagout's tools, after the hook and with what this client sends along.
    pub fn tool(&self, server: &mut Mcp, name: &str, mut arguments: Value) -> Value {
        let tools = ["mcp__coord__whoami", "mcp__coord__whoami", "mcp_coord_whoami", "coord_whoami", ""];
        let [before, _] = self.call(tools, json!({}));
        let answer = self.send(&before).allowed();
        let mut request = fixture(self.world, self.client, "mcp.tools-call")["params"].take();
        match self.client {
            "claude" => request["_meta"]["claudecode/toolUseId"] = before["tool_use_id"].clone(),
            "codex" => {
                request["_meta"]["threadId"] = json!(self.id);
                request["_meta"]["sessionId"] = json!(self.parent.as_ref().unwrap_or(&self.id));
            }
            "opencode" => arguments["agent"] = answer.json["agent"].clone(),
            _ => {}
        }
        (request["name"], request["arguments"]) = (json!(name), arguments);
        let id = server.send("tools/call", request);
        server.finish(id)
    }
}

/// What a client calls an event or a tool of Claude Code's.
fn own_word<'a>(client: &str, word: &'a str) -> &'a str {
    match (client, word) {
        ("qwen" | "pi", "Edit") => "edit",
        ("qwen", "Write") => "write_file",
        ("qwen", "Read") => "read_file",
        ("qwen", "Bash") => "run_shell_command",
        ("pi", "Write") => "write",
        ("pi", "Read") => "read",
        ("pi", "Bash") => "bash",
        ("pi", "SessionStart") => "session_start",
        ("pi", "UserPromptSubmit") => "before_agent_start",
        ("pi", "PreToolUse") => "tool_call",
        ("pi", "PostToolUse") => "tool_result",
        ("pi", "Stop") => "agent_settled",
        ("pi", "SessionEnd") => "session_shutdown",
        _ => word,
    }
}

/// An inline Python script, as models write them, that replaces text in a file.
pub fn script(path: &str, old: &str, new: &str) -> String {
    format!(
        "python3 - <<'PY'\np = {path:?}\ns = open(p).read()\nopen(p, 'w').write(s.replace({old:?}, {new:?}, 1))\nPY"
    )
}

pub fn patch(body: &str) -> Value {
    json!({ "command": format!("*** Begin Patch\n{body}*** End Patch\n") })
}

fn marked(mark: char, text: &str) -> String {
    text.lines().map(|line| format!("{mark}{line}\n")).collect()
}

/// Each line's author: `-` for nobody, with a `?` where the credit is uncertain.
#[track_caller]
pub fn authors(world: &World, path: &str) -> String {
    let blame = world.human(&["blame", path, "--json"]).ok().json();
    let lines = blame["hunks"].as_array().unwrap().iter().flat_map(|hunk| {
        let doubt = if hunk["agent"].is_string() && hunk["certain"] == false { "?" } else { "" };
        vec![format!("{}{doubt}", hunk["agent"].as_str().unwrap_or("-")); hunk["lines"].as_u64().unwrap() as usize]
    });
    lines.collect::<Vec<_>>().join(" ")
}
