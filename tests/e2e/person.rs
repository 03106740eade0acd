//! What the person who runs the agents sees: `status`, the log and the command line.

use serde_json::json;

use crate::{clients::seat::Seat, support::World};

fn world() -> World {
    let mut world = World::guarded(&[("a.txt", "one\ntwo\nthree\n"), ("b.txt", "one\n")]);
    world.env.push(("TAGOUT_WAIT".into(), "0".into()));
    world
}

/// There is one item, of this kind. Returns its command.
fn only(world: &World, kind: &str) -> String {
    let items = world.json("human", &["status"])["attention"].clone();
    assert!(items.as_array().unwrap().len() == 1 && items[0]["kind"] == kind, "not one {kind}: {items}");
    items[0]["command"].as_str().unwrap().to_owned()
}

fn assert_calm(world: &World) {
    assert_eq!(world.json("human", &["status"])["attention"], json!([]));
}

#[test]
fn each_item_goes_once_its_command_has_run() {
    type Stage = fn(&World);
    let stages: [(&str, Stage); 6] = [
        ("mail", |world| drop(world.run("ann", &["send", "human", "which one?"]).ok())),
        ("lost", |world| {
            world.edit("ann", "a.txt", "one|two|three|by ann");
            world.git(&["checkout", "-q", "a.txt"]);
        }),
        ("hand_edits", |world| {
            world.edit("ann", "a.txt", "one|two|three|by ann");
            world.write("undo-stack.js", "by hand\n");
            world.sh("ann", "git add -A; git commit -qm new").ok();
        }),
        ("waiting", |world| {
            world.run("ann", &["reserve", "a.txt"]).ok();
            world.run("bob", &["negotiate", "a.txt"]).ok();
            assert_calm(world);
            world.advance(301);
        }),
        ("failed_task", |world| {
            drop(world.sh("ann", "tagout task push x; tagout task claim; tagout task fail lease-1").ok())
        }),
        ("uncertain", |world| {
            let ann = Seat::named(world, "claude", "ann");
            ann.prompt("Generate the code");
            ann.begin(ann.running("./generate.sh")).finish(|| world.append("a.txt", "typed meanwhile"));
            assert_calm(world);
            ann.stop();
        }),
    ];
    for (kind, stage) in stages {
        let world = world();
        stage(&world);
        let command = only(&world, kind);
        assert!(world.human(&["status"]).says(&command).stdout.starts_with("Needs you:"));
        world.sh("human", &command).ok();
        assert_calm(&world);
    }
}

#[test]
fn an_agent_that_gives_up_is_named_with_the_command_that_resumes_it() {
    let world = world();
    world.run("bob", &["reserve", "a.txt", "--reason", "rework"]).ok();
    let ann = Seat::new(&world, "claude", "session-1");
    ann.prompt("Fix the parser");
    ann.edit("a.txt", "one", "uno").denied("bob");
    ann.edit("b.txt", "one", "uno").allowed();
    let name = ann.name();
    assert_eq!(world.status_of(&name)["state"], "waiting");
    assert_calm(&world);
    ann.stop();
    assert_eq!(only(&world, "gave_up"), "claude --resume session-1");
    let agent = world.status_of(&name);
    assert_eq!(
        [&agent["state"], &agent["title"], &agent["files"]],
        [&json!("idle"), &json!("Fix the parser"), &json!(["b.txt"])]
    );
    ann.prompt("yes, go ahead");
    assert_calm(&world);

    ann.output("git commit -qam plain").ok();
    let story = world.human(&["log"]).ok().says("Fix the parser").says("denied an edit of a.txt").says("plain");
    story.never_says("took a.txt").never_says("joined");
    world.human(&["log", "--kind", "prompt,commit", &name]).ok().says("go ahead").says("plain").never_says("denied");
    world.human(&["log", "--kind", "comit"]).exits(1).says("commit");
    for arguments in [&["log", "--kind", "all"][..], &["--json", "log"]] {
        world.human(arguments).ok().says("took a.txt");
    }
}

#[test]
fn wiring_that_is_off_and_a_foretold_conflict_need_the_person_since_git_2_38() {
    let world = world();
    world.git(&["config", "core.hooksPath", "/dev/null"]);
    assert_eq!(only(&world, "wiring"), "tagout doctor");
    world
        .sh("human", "git config --unset core.hooksPath; git worktree add -q ../f; echo x > b.txt; echo y > ../f/b.txt")
        .ok();
    assert_eq!(only(&world, "conflict"), "tagout forecast");
    world.write("b.txt", "y\n");
    assert_calm(&world);
}

#[test]
fn a_loss_that_was_meant_is_dismissed_and_a_stash_is_no_loss() {
    let world = world();
    world.edit("ann", "a.txt", "one|two|three|by ann");
    world.git(&["stash", "-q"]);
    assert_calm(&world);
    world.git(&["stash", "pop", "-q"]);
    assert_calm(&world);
    world.edit("ann", "b.txt", "one|by ann");
    world.git(&["checkout", "-q", "b.txt"]);
    let command = only(&world, "lost");
    world.sh("human", &format!("{command} --dismiss")).ok();
    assert_calm(&world);
    assert_eq!(world.text("b.txt"), "one");
    world.sh("human", &command).ok();
    assert_eq!(world.text("b.txt"), "one|by ann");
}

#[test]
fn a_long_wait_frees_only_what_is_wanted_and_items_past_five_are_counted() {
    let world = world();
    world.run("ann", &["reserve", "*.txt"]).ok();
    world.run("bob", &["negotiate", "a.txt"]).ok();
    world.advance(301);
    world.sh("human", &only(&world, "waiting")).ok();
    world.run("bob", &["check", "b.txt"]).refused();
    for _ in 0..7 {
        world.run("ann", &["send", "human", "well?"]).ok();
    }
    world.human(&["status"]).ok().says("And 2 more");
}

#[test]
fn an_edit_by_the_person_answers_a_denial() {
    let world = world();
    world.run("bob", &["reserve", "a.txt"]).ok();
    let ann = Seat::named(&world, "claude", "ann");
    ann.prompt("Fix the parser");
    ann.edit("a.txt", "one", "uno").denied("bob");
    ann.stop();
    world.run("bob", &["release", "--all"]).ok();
    only(&world, "gave_up");
    world.write("a.txt", "uno\ntwo\nthree\n");
    assert_calm(&world);
}

#[test]
fn ten_agents_fit_a_screen() {
    let world = world();
    for index in 0..10 {
        let seat = Seat::new(&world, "claude", &format!("s{index}"));
        seat.prompt(&format!("Build part {index}"));
        for file in 0..2 {
            seat.write(&format!("part{index}/{file}.txt"), "line\n").allowed();
        }
    }
    assert_eq!(world.human(&["status"]).ok().stdout.lines().count(), 22);
}

#[test]
fn help_is_grouped_and_blame_takes_a_range() {
    let world = world();
    let help = world.human(&["--help"]).ok().says("Every day:\n  init").stdout;
    let other: Vec<&str> =
        help.split_once("Other:\n").unwrap().1.lines().map_while(|line| line.split_whitespace().next()).collect();
    assert_eq!(other, ["export", "gc", "forget", "mcp", "hook"]);
    world.edit("ann", "a.txt", "one|2|3|4|three");
    for (range, shown) in
        [("3,4", "ann 3 | 3\nann 4 | 4\n\n"), ("1,+2", "-   1 | one\nann 2 | 2\n\n"), ("5", "- 5 | three\n")]
    {
        let output = world.human(&["blame", "-L", range, "a.txt"]).ok().stdout;
        assert!(output.starts_with(shown), "{range}: {output}");
    }
    world.human(&["blame", "-L", "9,10", "a.txt"]).exits(1).says("only 5 lines");
    world.human(&["blame", "-L", "0,x", "a.txt"]).exits(2);
}

#[test]
fn a_hint_has_the_flag_on_the_command_line_and_the_argument_over_mcp() {
    let world = world();
    world.edit("ann", "a.txt", "one|2|three");
    world.human(&["revert", "ann", "--dry-run"]).ok().says("`--dry-run`");
    world.human(&["task", "list", "task-9"]).exits(1).says("tagout task list").never_says("MCP");
    let call = json!({ "name": "revert_agent", "arguments": { "author": "ann", "dry_run": true } });
    let text = world.mcp("boss").request("tools/call", call)["result"]["content"][0]["text"].to_string();
    assert!(text.contains("`dry_run`") && !text.contains("--expect"), "{text}");
}
