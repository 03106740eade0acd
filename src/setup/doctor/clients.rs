//! Proving that a client's config reaches tagout.
//!
//! Config can come with a clone, so a command is run only if it is, to the letter, one that `init`
//! writes. Any other is reported.

use std::{path::Path, process::Command};

use serde_json::Value;

use super::{Findings, RUN_INIT, probe};
use crate::{
    base::{Result, env, text::count},
    setup::{
        binary,
        clients::{
            CLAUDE_LOCAL_SETTINGS, CLAUDE_SHARED_SETTINGS, Client, File, Launch, OPENCODE_PLUGIN, OPENCODE_SPARE,
        },
        config,
        config::Content,
        manifest::Manifest,
        plan,
        plan::shown,
        worktree::{Worktree, real},
    },
};

/// One of the two forms that a file can have: local, or meant to be committed.
struct Form<'a> {
    binary: Option<&'a str>,
    file: File,
}

pub fn check(client: Client, worktree: &Worktree, manifest: &Manifest, findings: &mut Findings) -> Result<()> {
    let root = &worktree.repo.root;
    let recorded = binary::recorded(&worktree.repo);
    let mut binaries = [recorded.as_deref().and_then(Path::to_str), None];
    if manifest.shared {
        binaries.reverse();
    }
    let [first, second] = binaries.map(|binary| {
        client.files(&Launch { binary, tools: &manifest.tools }).into_iter().map(move |file| Form { binary, file })
    });
    for forms in first.zip(second).map(<[Form; 2]>::from) {
        let path = forms[0].file.path(root);
        let remedy = if !manifest.shared && !worktree.tracked(&[real(&path)])?.is_empty() {
            "Git tracks that file: run `tagout init --shared`, and commit the change."
        } else {
            RUN_INIT
        };
        let content = &forms[0].file.content;
        if let Some(objection) = plan::read(&path)?.and_then(|bytes| client.objection(&forms[0].file, &bytes)) {
            findings.problem(format!("{} {objection}", shown(root, &path)), "Remove that from the file.");
            continue;
        }
        if content.server().is_some() {
            server(client, root, &forms, remedy, findings)?;
        }
        if matches!(content, Content::Json(entries) if !entries.hooks.is_empty()) || path.ends_with(OPENCODE_PLUGIN) {
            hooks(client, root, &forms, remedy, findings)?;
        }
    }
    match client {
        Client::Claude => claude_switch(root, findings),
        Client::Codex => codex_trust(worktree, findings),
        Client::Gemini => gemini_switch(root, findings),
        _ => {}
    }
    Ok(())
}

/// The entry named `tagout` that the client would use, with the file that has it.
fn server_entry(client: Client, root: &Path, file: &File) -> Result<Option<(Value, String)>> {
    // Where `claude mcp add` puts it.
    let pointer =
        format!("/projects/{}/mcpServers/tagout", root.to_string_lossy().replace('~', "~0").replace('/', "~1"));
    if let Some(found) = (client == Client::Claude).then(|| setting(root, &[], ".claude.json", &pointer)).flatten() {
        return Ok(Some(found));
    }
    let spare = (client == Client::Opencode).then(|| root.join(OPENCODE_SPARE));
    for path in spare.into_iter().chain([file.path(root)]) {
        if let Some(entry) = file.content.server_in(&path, &plan::read(&path)?.unwrap_or_default())? {
            return Ok(Some((entry, shown(root, &path))));
        }
    }
    Ok(None)
}

fn server(client: Client, root: &Path, forms: &[Form], remedy: &str, findings: &mut Findings) -> Result<()> {
    let Some((entry, name)) = server_entry(client, root, &forms[0].file)? else {
        findings
            .problem(format!("{} has no MCP server named \"tagout\"", shown(root, &forms[0].file.path(root))), remedy);
        return Ok(());
    };
    let words = [&entry["command"], &entry["args"]].into_iter().flat_map(|value| match value {
        Value::Array(words) => words.iter().collect(),
        word => vec![word],
    });
    let words: Vec<&str> = words.filter_map(Value::as_str).collect();
    let is_tagout = |program: &str| forms.iter().any(|form| form.binary.unwrap_or("tagout") == program);
    match words[..] {
        [program, "mcp"] | [program, "mcp", "--tools", _] if is_tagout(program) => {
            match probe::mcp_tools(Command::new(program).args(&words[1..]).current_dir(root)) {
                Ok(tools) => findings.ok(format!("the MCP server in {name} starts and lists {}", count(tools, "tool"))),
                Err(why) => {
                    findings.problem(format!("the MCP server in {name}, `{program}`, {why}"), lost_binary(program))
                }
            }
        }
        _ => findings.warning(
            format!("the MCP server in {name} is not the one that `init` writes, so it was not started"),
            "To use tagout's own, delete that entry and run `tagout init`.",
        ),
    }
    Ok(())
}

fn hooks(client: Client, root: &Path, forms: &[Form], remedy: &str, findings: &mut Findings) -> Result<()> {
    for Form { binary, file } in forms {
        let (path, name) = (file.path(root), shown(root, &file.path(root)));
        let Some(bytes) = plan::read(&path)? else { continue };
        let mut command = Command::new("sh");
        match &file.content {
            Content::Json(entries) => {
                let config = config::json_value(&path, &bytes)?;
                let has = |(event, item): &(&str, Value)| {
                    config["hooks"][event].as_array().is_some_and(|items| items.contains(item))
                };
                if !entries.hooks.iter().all(has) {
                    continue;
                }
            }
            // The plugin looks for the binary as the other clients' command does.
            Content::Whole(plugin) if plugin.as_bytes() == bytes => {}
            _ => continue,
        }
        if probe::command_fires(client.name(), command.args(["-c", &client.hook_command(*binary)]).current_dir(root))? {
            findings.ok(format!("the hooks in {name} reach tagout"));
        } else {
            findings.problem(
                format!("the hooks in {name} run, but do not reach tagout"),
                lost_binary(binary.unwrap_or("tagout")),
            );
        }
        return Ok(());
    }
    let name = shown(root, &forms[0].file.path(root));
    findings.problem(format!("tagout's hooks in {name} are missing, changed or out of date"), remedy);
    Ok(())
}

fn lost_binary(program: &str) -> &'static str {
    if program == "tagout" { "Put tagout on PATH." } else { "Run `tagout init` to record where the binary is now." }
}

/// The value that wins among these JSON settings, strongest first, with the file that sets it.
fn setting(root: &Path, files: &[&str], user_file: &str, pointer: &str) -> Option<(Value, String)> {
    let paths = files.iter().map(|file| root.join(file)).chain(env::path("HOME").map(|home| home.join(user_file)));
    paths.into_iter().find_map(|path| {
        let config = config::json_value(&path, &plan::read(&path).ok()??).ok()?;
        Some((config.pointer(pointer)?.clone(), shown(root, &path)))
    })
}

fn claude_switch(root: &Path, findings: &mut Findings) {
    let files = [CLAUDE_LOCAL_SETTINGS, CLAUDE_SHARED_SETTINGS];
    if let Some((Value::Bool(true), file)) = setting(root, &files, CLAUDE_SHARED_SETTINGS, "/disableAllHooks") {
        findings.problem(format!("`disableAllHooks` in {file} turns the hooks off"), "Remove that setting.");
    }
}

fn gemini_switch(root: &Path, findings: &mut Findings) {
    let file = ".gemini/settings.json";
    if let Some((Value::Bool(false), file)) = setting(root, &[file], file, "/hooksConfig/enabled") {
        findings.problem(format!("`hooksConfig.enabled` in {file} turns the hooks off"), "Remove that setting.");
    }
}

/// Codex skips hooks that its user has not approved, and in `codex exec` it does not say so.
fn codex_trust(worktree: &Worktree, findings: &mut Findings) {
    let home = env::path("CODEX_HOME").or_else(|| Some(env::path("HOME")?.join(".codex")));
    let config = home
        .map(|home| home.join("config.toml"))
        .and_then(|path| config::toml_value(&path, &plan::read(&path).ok()??).ok());
    let config = config.unwrap_or_default();
    // A linked worktree has the trust of the main one.
    let roots = [Some(worktree.repo.root.as_path()), worktree.repo.common_dir.parent()];
    let roots = || roots.iter().flatten().map(|root| root.to_string_lossy());
    let is_approved = |key: &String| roots().any(|root| key.starts_with(&format!("{root}/.codex/hooks.json:")));
    if !roots().any(|root| config["projects"][&*root]["trust_level"] == "trusted") {
        findings.warning(
            "it does not trust this project yet, so it loads neither",
            "Start `codex` here, trust the project, and approve tagout's hooks.",
        );
    } else if !config["hooks"]["state"].as_object().is_some_and(|state| state.keys().any(is_approved)) {
        findings.warning(
            "it has no approval for these hooks yet, so it skips them",
            "Start `codex` here, and approve them on its review screen.",
        );
    }
}
