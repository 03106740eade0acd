//! Proving that a client's config reaches tagout.
//!
//! Config can come with a clone, so a command is run only if it is, to the letter, one that `init`
//! writes. Any other is reported.

use std::{path::Path, process::Command};

use serde_json::Value;

use super::{DoctorFindings, RUN_INIT, probe};
use crate::{
    base::{Result, env::Variables, text::count},
    clients::{
        ClientRef,
        config::{ConfigContent, ConfigFile, LaunchOptions, server_variables},
        inspect::{ClientFault, Inspection, Setting},
    },
    setup::{
        binary, config,
        manifest::Manifest,
        plan,
        plan::display_path,
        worktree::{SetupWorktree, resolve_links},
    },
};

/// One of the two forms that a file can have: local, or meant to be committed.
struct FileVariant<'a> {
    binary: Option<&'a str>,
    file: ConfigFile,
}

pub fn check(
    client: ClientRef,
    worktree: &SetupWorktree,
    manifest: &Manifest,
    variables: &Variables,
    findings: &mut DoctorFindings,
) -> Result<()> {
    let root = &worktree.repo.root;
    let inspection = Inspection {
        repo: &worktree.repo,
        variables,
        read_json: |path| config::json_value(path, &plan::read(path).ok()??).ok(),
        read_toml: |path| config::toml_value(path, &plan::read(path).ok()??).ok(),
    };
    let recorded = binary::recorded(&worktree.repo);
    let mut binaries = [recorded.as_deref().and_then(Path::to_str), None];
    if manifest.shared {
        binaries.reverse();
    }
    let files = |binary| {
        client
            .config_files(&LaunchOptions { binary, tools: &manifest.tools })
            .into_iter()
            .map(move |file| FileVariant { binary, file })
    };
    let approved =
        manifest.binary_of_init.as_deref().and_then(Path::to_str).filter(|_| client.properties().approves_hook_text);
    for ((first, second), as_approved) in files(binaries[0]).zip(files(binaries[1])).zip(files(approved)) {
        let is_as_approved = approved.is_some() && first.file.content.has_hooks();
        let variants = [if is_as_approved { as_approved } else { first }, second];
        let path = variants[0].file.path(root);
        let remedy = if !manifest.shared && worktree.tracks(&resolve_links(&path))? {
            "Git tracks that file: run `tagout init --shared`, and commit the change."
        } else {
            RUN_INIT
        };
        let content = &variants[0].file.content;
        if let Some(bytes) = plan::read(&path)?
            && let Some(objection) = config::why_unreadable(client, content, &bytes)
        {
            findings.problem(format!("{} {objection}", display_path(root, &path)), "Remove that from the file.");
            continue;
        }
        if content.server().is_some() {
            server(client, &inspection, &variants, remedy, findings)?;
        }
        if content.has_hooks() {
            hooks(client, root, &variants, remedy, findings)?;
        }
    }
    for fault in client.diagnose(&inspection) {
        match fault {
            ClientFault::HooksTurnedOff { key, file } => {
                findings.problem(format!("`{key}` in {file} turns the hooks off"), "Remove that setting.");
            }
            ClientFault::NotTrusted { detail, remedy } => findings.warning(detail, remedy),
        }
    }
    Ok(())
}

/// The entry named `tagout` that the client would use.
fn server_entry(client: ClientRef, inspection: &Inspection, file: &ConfigFile) -> Result<Option<Setting>> {
    if let Some(entry) = client.user_server(inspection) {
        return Ok(Some(entry));
    }
    let root = &inspection.repo.root;
    let spare = file.spare.map(|spare| root.join(spare));
    for path in spare.into_iter().chain([file.path(root)]) {
        if let Some(value) = config::server_in(&file.content, &path, &plan::read(&path)?.unwrap_or_default())? {
            return Ok(Some(Setting { value, file: display_path(root, &path) }));
        }
    }
    Ok(None)
}

fn server(
    client: ClientRef,
    inspection: &Inspection,
    variants: &[FileVariant],
    remedy: &str,
    findings: &mut DoctorFindings,
) -> Result<()> {
    let root = &inspection.repo.root;
    let Some(Setting { value: entry, file: name }) = server_entry(client, inspection, &variants[0].file)? else {
        findings.problem(
            format!("{} has no MCP server named \"tagout\"", display_path(root, &variants[0].file.path(root))),
            remedy,
        );
        return Ok(());
    };
    let words = [&entry["command"], &entry["args"]].into_iter().flat_map(|value| match value {
        Value::Array(words) => words.iter().collect(),
        word => vec![word],
    });
    let words: Vec<&str> = words.filter_map(Value::as_str).collect();
    let is_tagout = |program: &str| variants.iter().any(|variant| variant.binary.unwrap_or("tagout") == program);
    match words[..] {
        [program, "mcp"] | [program, "mcp", "--tools", _] if is_tagout(program) => {
            let mut server = Command::new(program);
            for variable in inspection.variables.names().filter(|variable| !client.passes_on(&entry, variable)) {
                server.env_remove(variable);
            }
            let mut lost = server_variables();
            lost.retain(|variable| {
                inspection.variables.text(variable).is_some() && !client.passes_on(&entry, variable)
            });
            if !lost.is_empty() {
                findings.problem(format!("the MCP server in {name} does not get {}", lost.join(", ")), remedy);
            }
            match probe::mcp_tools(server.args(&words[1..]).current_dir(root)) {
                Ok(tools) => findings.ok(format!("the MCP server in {name} starts and lists {}", count(tools, "tool"))),
                Err(why) => findings
                    .problem(format!("the MCP server in {name}, `{program}`, {why}"), missing_binary_remedy(program)),
            }
        }
        _ => findings.warning(
            format!("the MCP server in {name} is not the one that `init` writes, so it was not started"),
            "To use tagout's own, delete that entry and run `tagout init`.",
        ),
    }
    Ok(())
}

fn hooks(
    client: ClientRef,
    root: &Path,
    variants: &[FileVariant],
    remedy: &str,
    findings: &mut DoctorFindings,
) -> Result<()> {
    for FileVariant { binary, file } in variants {
        let (path, name) = (file.path(root), display_path(root, &file.path(root)));
        let Some(bytes) = plan::read(&path)? else { continue };
        let mut command = Command::new("sh");
        match &file.content {
            ConfigContent::Json(entries) => {
                let config = config::json_value(&path, &bytes)?;
                let has = |(event, item): &(&str, Value)| {
                    config["hooks"][event].as_array().is_some_and(|items| items.contains(item))
                };
                if !entries.hooks.iter().all(has) {
                    continue;
                }
            }
            // A plugin looks for the binary as the hook command does, so that command stands in for it.
            ConfigContent::Plugin(plugin) if plugin.as_bytes() == bytes => {}
            _ => continue,
        }
        if probe::command_fires(client.name(), command.args(["-c", &client.hook_command(*binary)]).current_dir(root))? {
            findings.ok(format!("the hooks in {name} reach tagout"));
        } else {
            findings.problem(
                format!("the hooks in {name} run, but do not reach tagout"),
                missing_binary_remedy(binary.unwrap_or("tagout")),
            );
        }
        return Ok(());
    }
    let name = display_path(root, &variants[0].file.path(root));
    findings.problem(
        format!("tagout's hooks in {name} are missing, changed or out of date, so reads or edits may go unseen"),
        remedy,
    );
    Ok(())
}

fn missing_binary_remedy(program: &str) -> &'static str {
    if program == "tagout" { "Put tagout on PATH." } else { "Run `tagout init` to record where the binary is now." }
}
