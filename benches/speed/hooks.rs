//! What runs on every tool call and every commit.

use std::time::Duration;

use serde_json::{Value, json};

use crate::{
    support::{BIN, World},
    table::{git, in_turns, process, row},
    trees,
};

pub fn payload(world: &World, session: &str, event: &str, name: &str, input: &Value, call: usize) -> String {
    let payload = json!({
        "session_id": session, "cwd": world.repo, "hook_event_name": event,
        "tool_name": name, "tool_input": input, "tool_use_id": format!("{name}-{call}"),
    });
    payload.to_string()
}

pub fn hook(world: &World, session: &str, event: &str, name: &str, input: &Value, call: usize) -> Duration {
    process(world.command(BIN).args(["hook", "claude"]), payload(world, session, event, name, input, call).as_bytes())
}

/// Claude Code's two hooks around `tool`, which is itself not timed.
pub fn around(world: &World, session: &str, name: &str, input: &Value, call: usize, tool: impl FnOnce()) -> Duration {
    let before = hook(world, session, "PreToolUse", name, input, call);
    tool();
    before + hook(world, session, "PostToolUse", name, input, call)
}

/// Changes one line of a file from [`trees::source`].
pub fn one_edit(world: &World, path: &str, round: usize) -> Duration {
    edit_by(world, "bench", path, round)
}

pub fn edit_by(world: &World, session: &str, path: &str, round: usize) -> Duration {
    let (old, new) = (format!("let step = {round};"), format!("let step = {round} * 2;"));
    let input = json!({ "file_path": world.repo.join(path), "old_string": old, "new_string": new });
    around(world, session, "Edit", &input, round, || world.write(path, world.read(path).replacen(&old, &new, 1)))
}

pub fn edit(world: &World, files: usize) {
    let (times, base) = in_turns(200, |round| (one_edit(world, "long.rs", round), git(world, &["rev-parse", "HEAD"])));
    let work = format!("An edit's two hooks, 2,000 lines, {},000 files", files / 1000);
    row(&work, &times, "`git rev-parse HEAD`", base.median(), 5.0);
    if files < 100_000 {
        let (idle, base) = in_turns(200, |round| {
            let nothing = || hook(world, "bench", "Notification", "", &json!({}), round);
            (nothing() + nothing(), git(world, &["rev-parse", "HEAD"]))
        });
        row("Two hooks that have nothing to do", &idle, "`git rev-parse HEAD`", base.median(), 5.0);
        let (outside, idle) = in_turns(200, |round| {
            let command = json!({ "command": "ls" });
            let payload = payload(world, "bench", "PreToolUse", "Bash", &command, round).replace("/repo\"", "\"");
            let outside =
                process(world.command(BIN).args(["hook", "claude"]).current_dir(&world.top), payload.as_bytes());
            (outside, hook(world, "bench", "Notification", "", &json!({}), round))
        });
        row("A hook outside any repository", &outside, "one with nothing to do", idle.median(), 1.0);
    }
    let blame = world.json("human", &["blame", "long.rs"]);
    assert!(blame["hunks"].as_array().unwrap().iter().filter(|hunk| hunk["agent"].is_string()).count() > 200);
}

/// Each of the others makes an edit before each of the measured ones, which is then told of all three.
pub fn shared_edit(world: &World) {
    for path in ["shared.rs", "lone.rs"] {
        world.write(path, world.git(&["show", "HEAD:long.rs"]));
    }
    let (times, lone) = in_turns(60, |round| {
        for other in 1..=3 {
            edit_by(world, &format!("other {other}"), "shared.rs", other * 70 + round);
        }
        (edit_by(world, "sharer", "shared.rs", round), edit_by(world, "loner", "lone.rs", round))
    });
    row("An edit in a file that three others are editing", &times, "a lone edit", lone.median(), 1.3);
    assert_eq!(world.read("shared.rs").matches(" * 2;").count(), 4 * world.read("lone.rs").matches(" * 2;").count());
}

pub fn read(world: &World) {
    for work in ["A read's hook, for a file that tagout has not met", "The same, for one that it has"] {
        let (times, base) = in_turns(100, |round| {
            let input = json!({ "file_path": world.repo.join(trees::path(round * 7 + 1000)) });
            (hook(world, work, "PostToolUse", "Read", &input, round), git(world, &["rev-parse", "HEAD"]))
        });
        row(work, &times, "`git rev-parse HEAD`", base.median(), 3.0);
    }
}

/// Each command changes ten files that were clean, which costs more than ten that tagout knows.
pub fn shell(world: &World) {
    let mut calls = 0;
    let mut measure = |work: &str, target: f64| {
        let (times, base) = in_turns(20, |_| {
            calls += 1;
            let paths: Vec<String> = (0..10).map(|index| trees::path(index * 9000 + calls * 20)).collect();
            let change = || paths.iter().for_each(|path| trees::append(world, path, "// generated"));
            let time = around(world, "bench", "Bash", &json!({ "command": "make generate" }), calls, change);
            assert_eq!(world.blame(&paths[9]).pop(), Some('?'));
            (time, git(world, &["--no-optional-locks", "status"]))
        });
        row(work, &times, "`git status`", base.median(), target);
    };
    let server = world.mcp("watcher");
    measure("A shell command's two hooks, 100,000 files, 10 changed, while `tagout mcp` runs", 0.15);
    drop(server);
    measure("The same, with no server", 2.5);
    let (times, base) = in_turns(20, |round| {
        let time = around(world, "bench", "Bash", &json!({ "command": "cargo test" }), 1000 + round, || ());
        (time, git(world, &["--no-optional-locks", "status"]))
    });
    row("A test run's two hooks, with no server", &times, "`git status`", base.median(), 1.1);
}

pub fn guard(world: &World, files: usize) {
    let globs: Vec<String> = (0..1000).map(|index| format!("packages/p{}/src/m{index}/**/*.ts", index / 50)).collect();
    let globs: Vec<&str> = globs.iter().map(String::as_str).collect();
    world.run("other", &[&["reserve", "--ttl", "2h"], &globs[..]].concat()).ok();
    for path in (0..10).map(|index| trees::path(index * 401 + 7)) {
        world.edit_bytes("committer", &path, (world.read(&path) + "// mine\n").as_bytes());
        world.git(&["add", &path]);
    }
    let hook = |name: &str| process(world.command(BIN).args(["hook", name]).env("TAGOUT_AGENT", "committer"), b"");
    let measure = |work: &str| {
        let (times, base) = in_turns(100, |_| (hook("pre-commit"), git(world, &["diff", "--cached", "--name-only"])));
        row(work, &times, "`git diff --cached --name-only`", base.median(), 2.0);
    };
    measure(&format!("The guard, 10 staged, 1,000 globs, {},000 files", files / 1000));
    for path in (0..10).map(|index| trees::path(index * 401 + 7)) {
        world.edit_bytes("neighbour", &path, format!("// theirs\n{}", world.read(&path)).as_bytes());
    }
    measure("The same, when each also has another's lines");
    world.run("other", &["reserve", &trees::path(7)]).ok();
    world.sh("committer", "tagout hook pre-commit").exits(1);
}

/// Each of the commits changes a file of its own. The baseline's clone has the same hooks, with nothing in them.
pub fn rebase() {
    let world = trees::of_size(1_000);
    let commits =
        "for file in $(git ls-files packages | head -200); do echo // more >>$file; git commit -qam more; done";
    let onto = "git switch -qc onto main; echo >new; git add new; git commit -qm new; git switch -q work";
    world.sh("human", &format!("git switch -qc work; {commits}; git tag tip; {onto}; cp -a . ../plain")).ok();
    world.sh("human", "for hook in ../plain/.git/hooks/*; do echo '#!/bin/sh' >$hook; done").ok();
    let (times, base) = in_turns(5, |round| {
        let mut run = Duration::ZERO;
        world.sh("human", "git reset -q --hard tip; git -C ../plain reset -q --hard tip").ok();
        let hooks = around(&world, "bench", "Bash", &json!({ "command": "git rebase onto" }), round, || {
            let rebase = ["rebase", "-q", "onto"];
            run = process(world.command("git").args(rebase).env("CLAUDE_CODE_SESSION_ID", "bench"), b"");
        });
        (hooks + run, git(&world, &["-C", "../plain", "rebase", "-q", "onto"]))
    });
    row(
        "An agent's rebase of 200 commits, with its client's hooks",
        &times,
        "git's, with empty hooks",
        base.median(),
        1.5,
    );
}

pub fn beside_untracked_files() {
    let world = trees::of_size(5_000);
    (0..30_000).for_each(|index| world.write(&format!("data/{}/{index}.json", index / 100), format!("[{index}]\n")));
    let (times, base) = in_turns(20, |round| {
        let time = around(&world, "bench", "Bash", &json!({ "command": "make test" }), round, || ());
        (time, git(&world, &["--no-optional-locks", "status", "-uall"]))
    });
    row("A shell command's two hooks, beside 30,000 untracked files", &times, "`git status -uall`", base.median(), 2.0);
}
