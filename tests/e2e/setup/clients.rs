//! Wiring the clients: local and shared, and in every worktree.

use std::{fs, os::unix::fs::symlink};

use serde_json::{Value, json};

use super::{ALL_CLIENTS, assert_unchanged, bare_path, json_file, second_binary, snapshot, status};
use crate::support::{BIN, Run, World, at_once};

fn world() -> World {
    World::with_files(&[("a.txt", "a\n")])
}

/// Each client that has hook commands, with its before-tool handler.
fn handlers(world: &World, claude_settings: &str) -> [(&'static str, Value); 4] {
    let hooks = |path: &str| json_file(&world.repo.join(path))["hooks"].clone();
    [
        ("claude", hooks(claude_settings)["PreToolUse"][0]["hooks"][0].clone()),
        ("codex", hooks(".codex/hooks.json")["PreToolUse"][0]["hooks"][0].clone()),
        ("gemini", hooks(".gemini/settings.json")["BeforeTool"][0]["hooks"][0].clone()),
        ("cursor", hooks(".cursor/hooks.json")["preToolUse"][0].clone()),
    ]
}

#[test]
fn all_five_are_wired_unseen_and_leave_no_trace() {
    let world = world();
    let before = snapshot(&world);
    world.human(&ALL_CLIENTS).ok().says("approve the MCP server").says("review screen").says("Reload the window");
    assert_eq!(status(&world), "");
    assert_eq!(
        json_file(&world.repo.join(".mcp.json"))["mcpServers"]["tagout"],
        json!({ "command": BIN, "args": ["mcp"] })
    );
    assert!(world.read(".opencode/plugins/tagout.js").contains(&json!(BIN).to_string()));
    assert!(world.read(".claude/skills/tagout/SKILL.md").contains("reserve_files"));
    let command: toml::Table = world.read(".gemini/commands/tagout-join.toml").parse().unwrap();
    assert!(command["prompt"].as_str().unwrap().contains("{{args}}"));
    let timeouts = handlers(&world, ".claude/settings.local.json").map(|(_, handler)| handler["timeout"].clone());
    assert_eq!(timeouts, [60, 60, 60_000, 60]);

    world.human(&ALL_CLIENTS).ok().says("Nothing to change");
    world.human(&["uninstall"]).ok();
    assert_unchanged(&world, &before);
}

#[test]
fn clients_are_found_by_their_folders_and_programs() {
    let world = world();
    let found = || {
        let reply = bare_path(&world, BIN).args(["init", "--json"]).run().ok().json();
        reply["clients"].as_array().unwrap().iter().map(|client| client["name"].to_string()).collect::<String>()
    };
    assert_eq!(found(), "");
    world.write("../home/.codex/config.toml", "");
    world.write("CLAUDE.md", "");
    world.write_script("../bare-bin/gemini", "");
    assert_eq!(found(), r#""claude""codex""gemini""#);
}

#[test]
fn tool_sets_are_remembered_and_can_be_changed() {
    let world = world();
    let args = || json_file(&world.repo.join(".mcp.json"))["mcpServers"]["tagout"]["args"].clone();
    world.sh("human", "tagout init --client claude --tools locks,board; tagout init --client codex").ok();
    assert_eq!(args(), json!(["mcp", "--tools", "locks,board"]));
    assert!(world.read(".codex/config.toml").contains(r#"args = ["mcp", "--tools", "locks,board"]"#));
    world.human(&["init", "--no-clients", "--tools", "core"]).ok();
    assert_eq!(args(), json!(["mcp"]));
    assert!(world.read(".codex/config.toml").contains(r#"args = ["mcp"]"#));
}

#[test]
fn a_hook_command_finds_the_binary_and_never_fails_without_it() {
    let world = world();
    let copy = second_binary(&world, "it's $HOME; `x`");
    bare_path(&world, &copy).args(ALL_CLIENTS).run().ok();
    let run = |handler: &Value| {
        let mut shell = bare_path(&world, "sh");
        shell.args(["-c", handler["command"].as_str().unwrap()]).env("TAGOUT_PROBE", world.top.join("probe")).run().ok()
    };
    let handlers = handlers(&world, ".claude/settings.local.json");
    for (name, handler) in &handlers {
        run(handler);
        assert_eq!(world.read("../probe").trim(), *name);
    }
    fs::remove_file(copy).unwrap();
    for (name, handler) in &handlers {
        let output = run(handler);
        assert_eq!((output.stdout.trim(), output.stderr.as_str()), (if *name == "cursor" { "{}" } else { "" }, ""));
    }
}

#[test]
fn tracked_config_is_left_alone_until_shared() {
    let world = World::with_files(&[(".mcp.json", "{}\n"), (".gitignore", "!/.codex/hooks.json\n")]);
    world.human(&["init", "--client", "claude,codex"]).ok().says("--shared");
    assert_eq!(status(&world), "");
    let reply = world.human(&["init", "--no-clients", "--json"]).ok().json();
    let left: Vec<&Value> = reply["needs_shared"].as_array().unwrap().iter().map(|change| &change["path"]).collect();
    assert_eq!(left, [".mcp.json", ".codex/hooks.json"]);

    world.human(&["init", "--no-clients", "--shared"]).ok();
    let shown = status(&world);
    assert!(shown.contains(" M .mcp.json") && shown.contains("?? .claude/settings.json"), "{shown}");
    assert!(shown.contains("?? .codex/config.toml"), "{shown}");
    assert!(!world.exists(".claude/settings.local.json"), "the hooks would run twice");
    world.human(&["uninstall"]).ok();
    assert_eq!(status(&world), "");
}

#[test]
fn a_client_with_a_second_place_for_its_server_needs_no_tracked_file() {
    let world = World::with_files(&[("opencode.json", "{}\n"), (".mcp.json", "{}\n")]);
    world.human(&["init", "--client", "claude,opencode"]).ok().says("claude mcp add tagout");
    assert_eq!(status(&world), "");
    let servers = json!({ "mcpServers": { "tagout": { "command": BIN, "args": ["mcp"] } } });
    world.write("../home/.claude.json", json!({ "projects": { world.repo.to_str().unwrap(): servers } }).to_string());
    world.human(&["doctor"]).ok().says("server in .opencode/opencode.json starts").says(".claude.json starts");
}

#[test]
fn shared_config_suits_a_teammate_with_or_without_tagout() {
    let world = world();
    world.human(&[&ALL_CLIENTS[..], &["--shared"]].concat()).ok();
    world.sh("human", "git add -A; git commit -qm wiring; git clone -q . ../mate").ok();
    world.command("git").args(["grep", "-F", BIN]).run().exits(1);
    for (_, handler) in handlers(&world, ".claude/settings.json") {
        assert_eq!(bare_path(&world, "sh").args(["-c", handler["command"].as_str().unwrap()]).run().ok().stderr, "");
    }

    world.human(&["-C", "../mate", "init"]).ok().never_says("--shared");
    assert!(!world.exists("../mate/.claude/settings.local.json"));
    world.human(&["-C", "../mate", "doctor"]).ok();
    world.human(&["-C", "../mate", "uninstall"]).ok();
    assert_eq!(world.git(&["-C", "../mate", "status", "--porcelain", "--ignored"]), "");
}

#[test]
fn every_worktree_is_covered_old_and_new() {
    let world = world();
    world.git(&["worktree", "add", "-q", "../old"]);
    world.human(&ALL_CLIENTS).ok();
    let folders = ["../new", ".claude/worktrees/agent"];
    for folder in folders {
        world.git(&["worktree", "add", "-q", "--detach", folder]);
    }
    for folder in ["../old", folders[0], folders[1]] {
        assert_eq!(world.git(&["-C", folder, "status", "--porcelain"]), "");
        world.human(&["-C", folder, "doctor"]).ok().says("hooks in .claude/settings.local.json reach tagout");
    }
    world.sh("human", "git worktree remove .claude/worktrees/agent; git worktree move ../old ../moved").ok();
    world.human(&["-C", "../new", "uninstall"]).ok();
    for folder in [".", "../new", "../moved"] {
        assert_eq!(world.git(&["-C", folder, "status", "--porcelain", "--ignored"]), "");
    }
}

#[test]
fn inits_at_once_add_each_entry_once() {
    let world = world();
    let before = snapshot(&world);
    at_once(4, |_| world.human(&ALL_CLIENTS).ok());
    assert_eq!(json_file(&world.repo.join(".codex/hooks.json"))["hooks"]["Stop"].as_array().unwrap().len(), 1);
    world.human(&["uninstall"]).ok();
    assert_unchanged(&world, &before);
}

#[test]
fn a_damaged_manifest_is_rebuilt_as_its_hint_says() {
    let world = world();
    world.human(&ALL_CLIENTS).ok();
    world.write(".git/tagout/installed.json", "{");
    world.human(&ALL_CLIENTS).exits(1).says("Delete that file");
    world.sh("human", "rm .git/tagout/installed.json; tagout init").ok();
    assert_eq!(status(&world), "");
    world.human(&["uninstall"]).ok();
    assert_eq!(world.git(&["status", "--porcelain", "--ignored"]), "");
}

#[test]
fn agents_md_keeps_one_section_among_the_users_words() {
    for text in ["# Rules\n\nBe brief.\n", "# Rules\r\nNo final newline"] {
        let world = World::with_files(&[("AGENTS.md", text)]);
        world.sh("human", "tagout init --no-clients --agents-md").ok();
        let first = world.read("AGENTS.md");
        assert!(first.starts_with(text) && first.contains("release_all"), "{first}");
        world.write("AGENTS.md", first.replace("release_all", "stale"));
        world.human(&["init", "--no-clients"]).ok();
        assert_eq!(world.read("AGENTS.md"), first);
        world.human(&["uninstall"]).ok();
        assert_eq!(world.read("AGENTS.md"), text);
    }
}

#[test]
fn a_skill_that_the_user_changed_is_kept() {
    let (world, skill) = (world(), ".claude/skills/tagout/SKILL.md");
    world.human(&["init", "--client", "claude"]).ok();
    world.write(skill, "mine\n");
    world.human(&["init", "--client", "claude"]).ok().says("changes of yours");
    world.human(&["uninstall"]).ok().says("changes of yours");
    assert_eq!(world.read(skill), "mine\n");
}

#[test]
fn the_users_link_is_followed_and_a_cloned_one_does_not_lead_out() {
    let world = world();
    world.write("../home/mine.json", "{}\n");
    world.write("../home/other.json", "{}\n");
    symlink("../home/other.json", world.repo.join(".mcp.json")).unwrap();
    world
        .sh("human", "git add -A; git commit -qm link; mkdir .gemini; ln -s ../../home/mine.json .gemini/settings.json")
        .ok();
    let before = snapshot(&world);
    world.human(&["init", "--client", "claude,gemini"]).ok().says(".mcp.json is a link");
    assert_eq!(world.read("../home/other.json"), "{}\n");
    assert!(world.read("../home/mine.json").contains("BeforeTool"));
    world.human(&["uninstall"]).ok();
    assert_unchanged(&world, &before);
}

#[test]
fn init_updates_the_like_skills_of_two_clients() {
    let world = world();
    world.human(&["init", "--client", "claude", "--client", "gemini"]).ok();
    let skills = [".claude/skills/tagout/SKILL.md", ".agents/skills/tagout/SKILL.md"];
    let (new, old) = (world.read(skills[0]), "As an earlier version wrote it.\n");
    let hash = |text: &str| blake3::hash(text.as_bytes()).to_string();
    world
        .write(".git/tagout/installed.json", world.read(".git/tagout/installed.json").replace(&hash(&new), &hash(old)));
    for skill in skills {
        world.write(skill, old);
    }
    world.human(&["init"]).ok();
    assert_eq!(skills.map(|skill| world.read(skill)), [new.clone(), new]);
}

#[test]
fn an_installation_without_the_read_hook_gains_it() {
    let world = world();
    world.human(&["init", "--client", "claude", "--client", "gemini"]).ok();
    let files = [(".claude/settings.local.json", "|Read)"), (".gemini/settings.json", "|read_file)")];
    let new = files.map(|(file, _)| json_file(&world.repo.join(file)));
    for (file, read) in files {
        world.replace(file, read, ")");
    }
    world.human(&["doctor"]).says("reads or edits may go unseen").says("tagout init");
    world.human(&["init"]).ok();
    assert_eq!(files.map(|(file, _)| json_file(&world.repo.join(file))), new);
}
