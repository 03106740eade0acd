//! The wiring outlives the place that the binary was in.

use std::fs;

use super::{bare_path, json_file, second_binary};
use crate::support::{Run, World};

const INIT: [&str; 3] = ["init", "--client", "claude,codex,pi"];

fn server(world: &World, worktree: &str) -> String {
    let config = json_file(&world.top.join(worktree).join(".mcp.json"));
    config["mcpServers"]["tagout"]["command"].as_str().unwrap().to_owned()
}

#[test]
fn init_from_a_cache_leaves_wiring_that_outlives_it() {
    for (folder, shared) in [("home/.npm/_npx/1/node_modules/x", false), ("venv/bin", false), ("home/.cache/uv", true)]
    {
        let world = World::with_files(&[("a.txt", "one\n")]);
        world.write("../venv/pyvenv.cfg", "");
        let cached = second_binary(&world, folder);
        let kept = world.top.join("home/.local/share/tagout/bin/tagout");
        bare_path(&world, &cached).args(INIT).arg("--dry-run").run().ok();
        assert!(!kept.exists());
        bare_path(&world, &cached)
            .args(INIT)
            .args(shared.then_some("--shared"))
            .run()
            .ok()
            .says("add that folder to PATH");
        fs::remove_file(cached).unwrap();

        let doctor = bare_path(&world, kept.to_str().unwrap()).arg("doctor").run();
        assert_eq!(doctor.stdout.matches("reach tagout").count(), 3, "{}", doctor.stdout);
        assert!(!doctor.stdout.contains("not reach"), "{}", doctor.stdout);
        // Only a shared entry for the MCP server needs PATH.
        assert_eq!(doctor.ok().stdout.contains("does not start"), shared);
    }
}

#[test]
fn the_kept_copy_is_upgraded_by_any_command_and_never_downgraded() {
    let world = World::with_files(&[]);
    let cached = second_binary(&world, "home/.cache/uv");
    bare_path(&world, &cached).args(INIT).run().ok();
    let (kept, version) = ("../home/.local/share/tagout/bin/tagout", "../home/.local/share/tagout/bin/version");
    world.write(kept, "another version");
    world.write(version, "999.0.0");
    bare_path(&world, &cached).args(INIT).run().ok();
    assert_eq!(world.read(kept), "another version");

    world.write(version, "0.0.1");
    bare_path(&world, &cached).arg("whoami").run().ok();
    world.command(world.repo.join(kept).to_str().unwrap()).arg("doctor").run().ok();
}

#[test]
fn the_wiring_of_every_worktree_follows_a_binary_that_has_moved() {
    let world = World::with_files(&[("a.txt", "one\n")]);
    let old = second_binary(&world, "v1");
    bare_path(&world, &old).args(INIT).run().ok();
    world.git(&["worktree", "add", "-q", "../linked"]);
    let approved = world.read(".codex/hooks.json");
    world.write(".pi/mcp.json", format!("{{ broken {old}"));
    fs::remove_file(world.repo.join(".git/hooks/pre-commit")).unwrap();
    fs::rename(world.top.join("v1"), world.top.join("v2")).unwrap();
    let new = old.replace("/v1/", "/v2/");

    // A container has the repository, and a tagout of its own.
    bare_path(&world, &new).env("HOME", &world.top).args(["reserve", "a.txt"]).run().ok();
    assert_eq!(server(&world, "repo"), old);

    bare_path(&world, &new).arg("status").run().ok();
    assert_eq!([server(&world, "repo"), server(&world, "linked")], [&*new, &*new]);
    for file in [".claude/settings.local.json", ".pi/extensions/tagout.js", ".codex/config.toml", ".git/tagout/binary"]
    {
        assert!(world.read(file).contains(&new), "{file}");
    }
    assert_eq!(world.read(".codex/hooks.json"), approved);
    assert_eq!(super::status(&world), "");
    assert!(world.exists(".git/hooks/pre-commit"));
    world.human(&["doctor"]).says(".codex/hooks.json reach tagout").says("pi cannot read it");
}
