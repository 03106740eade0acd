//! `init --global`, and the repositories that agents' sessions then set up.

use serde_json::json;

use super::*;
use crate::{
    clients::seat::{Seat, authors},
    support::{Run, at_once},
};

const GLOBAL: [&str; 4] = ["init", "--global", "--client", "claude"];
const SETTINGS: &str = "../home/.claude/settings.json";

fn world() -> World {
    let world = World::with_files(&[("a.txt", "one\ntwo\n"), (".mcp.json", "{}\n")]);
    world.write(SETTINGS, "{\r\n\t\"model\": \"opus\"\r\n}");
    world
}

/// Without tagout's own folders.
fn users_files(world: &World) -> BTreeMap<PathBuf, String> {
    snapshot(world).into_iter().filter(|(path, _)| !path.starts_with("home/.local")).collect()
}

#[test]
fn the_first_sessions_set_a_repository_up_and_uninstall_gives_everything_back() {
    let world = world().on_sqlite();
    let before = users_files(&world);
    let all = [&ALL_CLIENTS[..], &["--global"]].concat();
    world.human(&[&all[..], &["--dry-run"]].concat()).ok().says("Nothing was changed");
    assert_eq!(users_files(&world), before);
    world.human(&all).ok().says("first agent session");
    world.human(&all).ok().says("Nothing to change");
    world.human(&["status"]).ok().says("not set up here");
    world.human(&["doctor"]).ok().says("first agent session").says("VS Code: the hooks");
    assert!(!world.exists(".git/tagout"));

    at_once(4, |number| Seat::named(&world, "claude", &format!("agent{number}")).start().tells("You are"));
    Seat::named(&world, "claude", "alice").edit("a.txt", "one", "first").allowed();
    assert_eq!(authors(&world, "a.txt"), "alice -");
    world.sh("bob", "git commit -am everything").exits(1).says("alice");
    world.git(&["worktree", "add", "-q", "../linked"]);
    assert_eq!(world.git(&["-C", "../linked", "status", "--porcelain", "--ignored"]), "");
    world.git(&["worktree", "remove", "../linked"]);
    assert_eq!(world.git(&["status", "--porcelain", "--ignored"]).trim(), "M a.txt");
    world.human(&["doctor"]).ok().says("No problem found");

    world.git(&["checkout", "-q", "a.txt"]);
    world.human(&["uninstall", "--global"]).ok().says("go too");
    assert_eq!(users_files(&world), before);
    Seat::named(&world, "claude", "carol").start().silent();
}

#[test]
fn it_stays_out_where_it_is_not_wanted() {
    for (script, why) in [
        ("tagout init && tagout uninstall", "`tagout uninstall` was run"),
        ("tagout uninstall --purge", "`tagout uninstall` was run"),
        ("true", "holds your home folder"),
        ("true", "git does not trust it"),
    ] {
        let mut world = world();
        if why.contains("home") {
            world.env.push(("HOME".into(), world.repo.display().to_string()));
        }
        world.human(&GLOBAL).ok();
        world.sh("human", script).ok();
        if why.contains("trust") {
            // Only root could give the repository to another user.
            world.write_script("../bin/git", "#!/bin/sh\necho 'fatal: detected dubious ownership' >&2; exit 128\n");
            world.env.push(("PATH".into(), world.top.join("bin").display().to_string()));
        }
        let alice = Seat::named(&world, "claude", "alice");
        alice.start().silent();
        alice.edit("a.txt", "one", "first").silent();
        let reply = alice.server().request("tools/call", json!({ "name": "my_reservations", "arguments": {} }));
        assert!(reply.to_string().contains(why), "{reply}");
        world.human(&["doctor"]).exits(1).says(why);
        assert!(!world.exists(".git/hooks/pre-commit") && !world.exists(".git/tagout/ledger.db"));
    }
}

#[test]
fn an_edit_from_outside_sets_a_repository_up_unless_its_settings_are_broken() {
    let world = world();
    world.human(&GLOBAL).ok();
    world.write(".tagout.toml", "mode = 7\n");
    Seat::named(&world, "codex", "bob").start().warns("mode");
    world.write(".tagout.toml", "");
    let alice = Seat { cwd: world.top.clone(), ..Seat::named(&world, "codex", "alice") };
    alice.edit("repo/a.txt", "one", "first").allowed();
    assert_eq!(authors(&world, "a.txt"), "alice -");
}

#[test]
fn settings_that_move_into_dotfiles_or_to_another_machine_are_followed() {
    let world = World::with_files(&[]);
    world.human(&GLOBAL).ok();
    world.sh("human", "cd ~; mv .claude/settings.json moved.json; ln -s ../moved.json .claude/settings.json").ok();
    world.human(&["uninstall", "--global"]).ok();
    assert!(world.repo.join(SETTINGS).is_symlink() && !world.read(SETTINGS).contains("tagout"));

    let start = Seat::named(&world, "claude", "alice").payload(["SessionStart.compact"; 5]);
    world.write("../payload", start.to_string());
    world.sh("human", "TAGOUT_HOOK=user tagout hook claude <../payload").ok().says("not set up on this machine");
}

#[test]
fn init_lets_it_back_in() {
    let world = world();
    world.human(&GLOBAL).ok();
    world.sh("human", "tagout uninstall && tagout init --no-clients").ok();
    assert!(!world.exists(".git/tagout-off"));
    Seat::named(&world, "claude", "alice").start().tells("You are alice");
    world.human(&["uninstall", "--global"]).ok().says("keeps what its own");
    assert!(world.exists(".git/hooks/pre-commit"));
}

#[test]
fn a_hooks_folder_in_the_worktree_gets_no_file_unasked() {
    let world = World::with_files(&[("hooks/readme", "ours\n")]);
    world.git(&["config", "core.hooksPath", "hooks"]);
    world.human(&GLOBAL).ok();
    let (alice, bob) = (Seat::named(&world, "claude", "alice"), Seat::named(&world, "claude", "bob"));
    alice.write("a.txt", "half done\n").allowed();
    assert!(!world.exists("hooks/pre-commit"));
    bob.sh("git add -A && git commit -m everything").denied("alice");
    world.human(&["status"]).says("cannot put its guard");
}

#[test]
fn an_event_that_reaches_the_users_hook_and_the_repositorys_is_handled_once() {
    let world = world();
    world.human(&GLOBAL).ok();
    Seat::named(&world, "codex", "ann").edit("a.txt", "one", "ann was here").allowed();
    let [before, _] = Seat::named(&world, "claude", "bob").editing("a.txt", "ann was here", "bob");
    world.write("../payload", before.to_string());
    let settings: serde_json::Value = serde_json::from_str(&world.read(SETTINGS)).unwrap();
    let users = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
    for is_denied in [true, false] {
        assert_eq!(world.sh("bob", &format!("{users} <../payload")).ok().stdout.contains("deny"), is_denied);
        assert_eq!(world.sh("bob", "tagout hook claude <../payload").ok().stdout, "");
    }
}

#[test]
fn the_users_config_may_be_broken_read_only_or_a_link() {
    let world = world();
    world.write("../home/.claude.json", "{ broken");
    let before = users_files(&world);
    world.human(&GLOBAL).exits(1).says(".claude.json is not valid JSON at line 1");
    assert_eq!(users_files(&world), before);

    let script = "cd ~ && rm .claude.json && mkdir dotfiles && mv .claude/settings.json dotfiles && \
        chmod 444 dotfiles/settings.json && ln -s ../dotfiles/settings.json .claude";
    world.sh("human", script).ok();
    symlink(".claude.json", world.top.join("home/.claude.json")).unwrap();
    let before = users_files(&world);
    world.human(&GLOBAL).ok().says("leads nowhere");
    assert!(world.repo.join(SETTINGS).is_symlink() && world.read(SETTINGS).contains("hook claude"));
    assert!(world.repo.join(SETTINGS).metadata().unwrap().permissions().readonly());
    world.human(&["uninstall", "--global"]).ok();
    assert_eq!(users_files(&world), before);
}

#[test]
fn status_shows_every_repository_and_fits_a_prompt() {
    let world = world().on_sqlite();
    world.human(&GLOBAL).ok();
    assert_eq!(world.human(&["status", "--line"]).ok().stdout, "");
    world.sh("human", "git clone -q . ../other && git clone -q . ../quiet && git clone -q . ../gone").ok();
    for (name, folder) in [("alice", "repo"), ("bob", "other"), ("carol", "quiet"), ("dave", "gone")] {
        let seat = Seat { cwd: world.top.join(folder), ..Seat::named(&world, "codex", name) };
        seat.start().allowed();
        if name == "bob" {
            seat.sh("tagout send human 'which port?'").allowed();
        }
        if name != "alice" {
            seat.end();
        }
    }
    fs::remove_dir_all(world.top.join("gone")).unwrap();
    assert_eq!(world.human(&["status", "--line"]).ok().stdout, "1 agent\n");
    assert_eq!(world.human(&["-C", "../other", "status", "--line"]).ok().stdout, "1 for you\n");
    assert_eq!(world.json("human", &["-C", "../other", "status", "--line"]), json!({ "agents": 0, "attention": 1 }));

    let all =
        |json: &[&str]| world.command(BIN).current_dir(&world.top).args(["status", "--all"]).args(json).run().ok();
    all(&[]).says("which port?").says("alice").never_says("quiet").never_says("gone");
    let listed = all(&["--json"]).json();
    let paths = Vec::from_iter(listed["repositories"].as_array().unwrap().iter().map(|it| it["path"].clone()));
    assert_eq!(paths, [json!(world.top.join("other")), json!(world.repo)]);
}
