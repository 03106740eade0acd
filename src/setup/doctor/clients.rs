//! Proving that a client's config reaches tagout.
//!
//! Config can come with a clone, so a command is run only if it is, to the letter, one that `init`
//! writes. Any other is reported.

use std::{path::Path, process::Command};

use serde_json::Value;

use super::{CheckStatus, DoctorFindings, RUN_INIT, probe};
use crate::{
    base::{Result, env::Variables, text::count},
    clients::{
        ClientRef,
        config::{ConfigContent, ConfigFile, LaunchOptions, WORKSPACE, server_variables},
        inspect::{ClientFault, Inspection, Setting},
    },
    git::Repo,
    setup::{
        binary, config, global,
        manifest::Manifest,
        plan,
        plan::display_path,
        worktree::{SetupWorktree, resolve_links},
    },
};

/// One of the forms that a file can have: local, meant to be committed, or the user's own.
struct FileVariant<'a> {
    binary: Option<&'a str>,
    file: ConfigFile,
}

/// The manifests that have a client.
pub struct Wiring<'a> {
    pub repo: Option<&'a Repo>,
    pub local: Option<&'a Manifest>,
    pub global: Option<&'a Manifest>,
}

/// For each file that the client needs, the forms in which it may be there. The one that `init` writes comes first.
fn variants<'a>(
    client: ClientRef,
    wiring: &Wiring<'a>,
    recorded: Option<&'a str>,
    variables: &Variables,
) -> Result<Vec<Vec<FileVariant<'a>>>> {
    let mut all: Vec<Vec<FileVariant>> = Vec::new();
    let mut add = |binary, files: Vec<ConfigFile>, only_hooks: bool| {
        all.resize_with(files.len(), Vec::new);
        for (variants, file) in all.iter_mut().zip(files).filter(|(_, file)| !only_hooks || file.content.has_hooks()) {
            variants.push(FileVariant { binary, file });
        }
    };
    let first_binary = |manifest: &'a Manifest| manifest.binary_of_init.as_deref().and_then(Path::to_str);
    if let Some(manifest) = wiring.local {
        let files = |binary| client.config_files(&LaunchOptions { binary, tools: &manifest.tools });
        if let Some(approved) = first_binary(manifest).filter(|_| client.properties().approves_hook_text) {
            add(Some(approved), files(Some(approved)), true);
        }
        for binary in if manifest.shared { [None, recorded] } else { [recorded, None] } {
            add(binary, files(binary), false);
        }
    }
    if let Some(manifest) = wiring.global {
        let launch = LaunchOptions { binary: first_binary(manifest), tools: &manifest.tools };
        add(launch.binary, client.user_files(&launch, &global::home(variables)?, variables), false);
    }
    Ok(all)
}

pub fn check(client: ClientRef, wiring: &Wiring, variables: &Variables, findings: &mut DoctorFindings) -> Result<()> {
    let root = &wiring.repo.map_or_else(|| global::home(variables), |repo| Ok(repo.root.clone()))?;
    let inspection = Inspection {
        root,
        main_root: wiring.repo.and_then(|repo| repo.common_dir.parent()).unwrap_or(root),
        is_global: wiring.global.is_some(),
        variables,
        read_json: |path| config::json_value(path, &plan::read(path).ok()??).ok(),
        read_toml: |path| config::toml_value(path, &plan::read(path).ok()??).ok(),
    };
    let recorded = wiring.repo.and_then(binary::recorded);
    let globally = format!("Run `tagout init --global --client {}`", client.name());
    for variants in variants(client, wiring, recorded.as_deref().and_then(Path::to_str), variables)? {
        let path = variants[0].file.path(root);
        let remedy = &match wiring.repo.zip(wiring.local) {
            Some((repo, manifest)) if !manifest.shared && SetupWorktree::of(repo).tracks(&resolve_links(&path))? => {
                format!("{globally}, since git tracks that file. Or run `tagout init --shared`, and commit the change.")
            }
            Some(_) => RUN_INIT.to_owned(),
            None => format!("{globally}."),
        };
        let content = &variants[0].file.content;
        if let Some(bytes) = plan::read(&path)?
            && let Some(objection) = config::why_unreadable(client, content, &bytes)
        {
            let status = if content.has_hooks() { CheckStatus::Problem } else { CheckStatus::Warning };
            findings.add(
                status,
                format!("{} {objection}", display_path(root, &path)),
                Some("Remove that from the file."),
            );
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
fn server_entry(client: ClientRef, inspection: &Inspection, variants: &[FileVariant]) -> Result<Option<Setting>> {
    if let Some(entry) = client.user_server(inspection) {
        return Ok(Some(entry));
    }
    let root = inspection.root;
    for FileVariant { file, .. } in variants {
        for path in file.spare.map(|spare| root.join(spare)).into_iter().chain([file.path(root)]) {
            if let Some(value) = config::server_in(&file.content, &path, &plan::read(&path)?.unwrap_or_default())? {
                return Ok(Some(Setting { value, file: display_path(root, &path) }));
            }
        }
    }
    Ok(None)
}

/// Without the server an agent lacks the tools, and the hooks guard it all the same.
fn server(
    client: ClientRef,
    inspection: &Inspection,
    variants: &[FileVariant],
    remedy: &str,
    findings: &mut DoctorFindings,
) -> Result<()> {
    let root = inspection.root;
    let Some(Setting { value: entry, file: name }) = server_entry(client, inspection, variants)? else {
        findings.warning(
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
    let words = words.strip_suffix(&["-C", WORKSPACE]).unwrap_or(&words);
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
                Err(why) => findings.warning(
                    format!("the MCP server in {name}, `{program}`, {why}"),
                    missing_binary_remedy(program, remedy),
                ),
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
                missing_binary_remedy(binary.unwrap_or("tagout"), remedy),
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

fn missing_binary_remedy<'a>(program: &str, remedy: &'a str) -> &'a str {
    if program == "tagout" { "Put tagout on PATH." } else { remedy }
}
