//! Config files as people keep and save them.

use serde_json::{Value, json};

use super::{ALL_CLIENTS, assert_unchanged, json_file, snapshot};
use crate::support::World;

const FILES: [(&str, &str); 7] = [
    (".claude/settings.local.json", include_str!("../../../fixtures/config/claude-settings.json")),
    (".mcp.json", include_str!("../../../fixtures/config/claude-mcp.json")),
    (".codex/config.toml", include_str!("../../../fixtures/config/codex-config.toml")),
    (".codex/hooks.json", include_str!("../../../fixtures/config/codex-hooks.json")),
    (".gemini/settings.json", include_str!("../../../fixtures/config/gemini-settings.json")),
    ("opencode.jsonc", include_str!("../../../fixtures/config/opencode.jsonc")),
    (".cursor/hooks.json", include_str!("../../../fixtures/config/cursor-hooks.json")),
];

const SAVES: [fn(&str) -> String; 6] = [
    |text| text.to_owned(),
    |text| text.replace('\n', "\r\n"),
    |text| format!("\u{feff}{text}"),
    |text| text.trim_end().to_owned(),
    |_| String::new(),
    |_| "\u{feff} \r\n".to_owned(),
];

fn world_with(save: fn(&str) -> String) -> World {
    let world = World::with_files(&[]);
    FILES.iter().for_each(|(path, text)| world.write(path, save(text)));
    world
}

fn settings(world: &World, path: &str) -> Value {
    if !path.ends_with(".toml") {
        return json_file(&world.repo.join(path));
    }
    json!(world.read(path).trim_start_matches('\u{feff}').parse::<toml::Table>().unwrap())
}

#[test]
fn entries_are_added_around_what_is_there_and_taken_out_to_the_byte() {
    for save in SAVES {
        let world = world_with(save);
        let before = snapshot(&world);
        world.human(&ALL_CLIENTS).ok();
        for (path, text) in FILES {
            let (old, new) = (save(text), world.read(path));
            let mut rest = new.chars();
            let kept = old.chars().filter(|c| !c.is_whitespace()).all(|c| rest.any(|next| next == c));
            assert!(kept, "{path} lost or moved something:\n{new}");
            assert!(settings(&world, path).to_string().contains("tagout"), "{path}");
            if old.contains("\r\n") {
                assert!(!new.replace("\r\n", "").contains('\n'), "{path} has mixed line endings");
            }
        }
        // Codex and Gemini CLI stumble over the mark, with or without tagout.
        world.human(&["doctor"]).exits(i32::from(save("").starts_with('\u{feff}')));
        world.human(&ALL_CLIENTS).ok().says("Nothing to change");
        world.human(&["uninstall"]).ok();
        assert_unchanged(&world, &before);
    }
}

#[test]
fn what_the_user_changes_after_init_survives_uninstall() {
    let edit = |text: &str| text.replace("docs-server", "wiki").replace("prettier", "biome").replace("Dracula", "Ayu");
    for inits_again in [false, true] {
        let (world, expected) = (world_with(SAVES[0]), World::with_files(&[]));
        world.human(&ALL_CLIENTS).ok();
        for (path, text) in FILES {
            world.write(path, edit(&world.read(path)) + "\n");
            expected.write(path, edit(text));
        }
        if inits_again {
            world.human(&ALL_CLIENTS).ok();
        }
        world.human(&["uninstall"]).ok();
        for (path, _) in FILES {
            assert_eq!(settings(&world, path), settings(&expected, path), "{path}");
        }
        assert_eq!(world.read(".codex/config.toml"), expected.read(".codex/config.toml") + "\n");
        for comment in ["// Easier on the eyes.", "/* Servers go here. */", "// none yet"] {
            assert!(world.read(".gemini/settings.json").contains(comment), "{comment}");
        }
        assert!(world.read("opencode.jsonc").contains("// company policy"));
    }
}

#[test]
fn settings_that_a_client_adds_to_tagouts_file_survive() {
    let (world, path) = (World::with_files(&[]), ".claude/settings.local.json");
    world.human(&["init", "--client", "claude,codex"]).ok();
    let mut config = settings(&world, path);
    config["permissions"] = json!({ "allow": ["Bash(ls)"] });
    config["hooks"]["Stop"][0]["hooks"]
        .as_array_mut()
        .unwrap()
        .push(json!({ "type": "command", "command": "say done" }));
    world.write(path, config.to_string());
    world.write(
        ".codex/config.toml",
        world.read(".codex/config.toml") + "\n[mcp_servers.tagout.env]\nA = 'b'\n\n# Mine\n[tui]\nx = 1\n",
    );

    world.human(&["uninstall"]).ok();
    let hooks = json!({ "Stop": [{ "hooks": [{ "type": "command", "command": "say done" }] }] });
    assert_eq!(settings(&world, path), json!({ "hooks": hooks, "permissions": config["permissions"] }));
    assert_eq!(world.read(".codex/config.toml").trim_start(), "# Mine\n[tui]\nx = 1\n");
}

#[test]
fn a_file_that_its_client_cannot_read_is_pointed_out() {
    let cases = [
        (".mcp.json", "{ /* none */ }", "a comment, so Claude Code cannot read it"),
        (".codex/hooks.json", "\u{feff}{}", "a byte order mark, so Codex cannot read it"),
        (".gemini/settings.json", r#"{"a": [1,]}"#, "a trailing comma, so Gemini CLI cannot read it"),
    ];
    for (path, text, objection) in cases {
        let world = World::with_files(&[]);
        world.write(path, text);
        world.human(&ALL_CLIENTS).ok().says(objection);
        // An agent that only lacks the MCP tools is guarded all the same.
        world.human(&["doctor"]).exits(i32::from(path != ".mcp.json")).says(objection);
    }
}

#[test]
fn a_server_that_the_user_named_tagout_is_theirs() {
    let (world, text) = (World::with_files(&[]), r#"{"mcpServers": {"tagout": {"command": "my-wrapper"}}}"#);
    world.write(".mcp.json", text);
    world.human(&["init", "--client", "claude"]).ok().says("of your own");
    assert_eq!(world.read(".mcp.json"), text);
    world.human(&["doctor"]).ok().says("was not started");
    world.human(&["uninstall"]).ok();
    assert_eq!(world.read(".mcp.json"), text);
}

#[test]
fn a_file_that_cannot_be_merged_is_refused_by_cause_and_nothing_changes() {
    let cases: [(&str, &[u8], &str); 10] = [
        (".mcp.json", b"{\n\"a\": 1\n\"b\": 2}", "not valid JSON at line"),
        (".mcp.json", b"<<<<<<< HEAD\n{}", "not valid JSON at line 1"),
        (".mcp.json", b"[]", "not an object"),
        (".mcp.json", b"\xff\xfe{\0}\0", "UTF-16"),
        (".mcp.json", b"{\n\"a\": \"caf\xe9\"}", "not UTF-8 at line 2"),
        (".mcp.json", br#"{"mcpServers": {}, "mcpServers": {}}"#, "twice"),
        (".cursor/hooks.json", br#"{"hooks": {"stop": {}}}"#, "not a list"),
        (".codex/config.toml", b"a = 1\nb = \n", "not valid TOML at line 2"),
        (".codex/config.toml", b"mcp_servers = { a = { command = 'a' } }\n", "[mcp_servers.NAME]"),
        (".git/hooks/pre-commit", b"#!/bin/sh\n# >>> tagout >>>\nmake\n", "with no `# <<< tagout <<<`"),
    ];
    for (path, bytes, cause) in cases {
        let world = World::with_files(&[]);
        world.write(path, bytes);
        let before = snapshot(&world);
        world.human(&ALL_CLIENTS).exits(1).says(path).says(cause).says("hint:");
        assert_unchanged(&world, &before);
        assert!(!world.exists(".git/tagout"));
    }
}

#[test]
fn an_edited_entry_of_tagouts_is_copied_before_it_is_rewritten() {
    let (world, file) = (crate::support::World::with_files(&[]), ".claude/settings.local.json");
    world.human(&["init", "--client", "claude"]).ok();
    let edited = world.read(file).replacen("\"command\": \"", "\"command\": \"my-log; ", 1);
    assert!(edited.contains("my-log"));
    world.write(file, &edited);
    world.human(&["init"]).ok().says(".git/tagout/replaced/");
    assert_eq!(world.sh("human", "cat .git/tagout/replaced/*").ok().stdout, edited);
}
