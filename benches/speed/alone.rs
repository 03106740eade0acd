//! Commands in a private copy.

use std::time::Duration;

use crate::{
    hooks::edit_by,
    support::{BIN, Run, World, work::tool_folder},
    table::{Times, git, in_turns, row, timed},
    trees,
};

/// As the agent whose edits the benchmark makes.
pub fn tagout(world: &World, args: &[&str]) -> Duration {
    timed(|| world.command(BIN).args(args).env("CLAUDE_CODE_SESSION_ID", "bench").run().ok())
}

pub fn shell(world: &World, script: &str) -> Duration {
    timed(|| world.sh("human", script).ok())
}

/// Another agent has uncommitted lines in the same file.
pub fn warm(world: &World, files: usize) {
    world.write("tried.rs", trees::source("tried", 2000));
    world.sh("human", "git add tried.rs; git commit -qm tried tried.rs").ok();
    edit_by(world, "other", "tried.rs", 399);
    tagout(world, &["try", "--", "true"]);
    // Git reads a file again and again while it is no older than the index.
    std::thread::sleep(Duration::from_millis(1100));
    let (times, status) = in_turns(20, |round| {
        edit_by(world, "bench", "tried.rs", round);
        let changed = (round + 1).to_string();
        let took = tagout(world, &["try", "--", "true"]);
        tagout(world, &["try", "--", "sh", "-c", r#"test $(grep -c ' \* 2;' tried.rs) = $0"#, &changed]);
        (took, git(world, &["--no-optional-locks", "status"]))
    });
    let export = |round| shell(world, &format!("mkdir ../out{round}; git archive HEAD | tar x -C ../out{round}"));
    let work = format!("A warm `try -- true` after one more edit, {},000 files", files / 1000);
    row(&work, &times, "`git status`", status.median(), 3.0);
    row("The same", &times, "`git archive HEAD \\| tar x`", Times((0..3).map(export).collect()).median(), 0.33);
}

/// Each run has one edit to compile. Go is the one that `scripts/test projects` installs.
pub fn test_runs() {
    let go_function =
        |index| format!("func f{index}(input int) int {{\n\t// let step = {index};\n\treturn input\n}}\n\n");
    let go_test = "package app\n\nimport \"testing\"\n\nfunc TestOne(t *testing.T) { f1(1) }\n";
    let go_source = format!("package app\n\n{}", String::from_iter((0..400).map(go_function)));
    let rust_source = trees::source("f", 2000) + "#[test]\nfn one() {\n    f_1(1);\n}\n";
    let manifest = "[package]\nname = 'app'\nedition = '2021'\n";
    let cargo = [("src/lib.rs", &*rust_source), ("Cargo.toml", manifest), (".gitignore", "target\nCargo.lock\n")];
    let go = [("app.go", &*go_source), ("go.mod", "module app\n\ngo 1.22\n"), ("app_test.go", go_test)];
    for (command, files) in [("cargo test --offline", cargo), ("go test ./...", go)] {
        let mut world = World::guarded(&files);
        let path = format!("{}:{}", world.sh("human", "printf %s \"$PATH\"").stdout, tool_folder("go/bin").display());
        let rustup = std::env::var("RUSTUP_HOME").unwrap_or(format!("{}/.rustup", std::env::var("HOME").unwrap()));
        world.env.extend([("PATH".into(), path), ("RUSTUP_HOME".into(), rustup), ("CGO_ENABLED".into(), "0".into())]);
        let (times, base) = in_turns(15, |round| {
            edit_by(&world, "bench", files[0].0, round);
            (tagout(&world, &["try", "--", "sh", "-c", command]), shell(&world, command))
        });
        row(&format!("`{command}` in a warm copy, after one edit"), &times, "in the checkout", base.median(), 1.2);
    }
}

pub fn first_copy() {
    let world = World::guarded(&[(".gitignore", "node_modules\n"), ("index.js", "")]);
    for index in 0..25_000 {
        world.write(&format!("node_modules/p{}/d{}/f{index}.js", index / 25, index / 10), "module.exports = 1;\n");
    }
    let (times, base) = in_turns(3, |round| {
        let took = tagout(&world, &["--agent", &format!("agent{round}"), "try", "--", "true"]);
        (took, shell(&world, &format!("cp -al node_modules ../linked{round}")))
    });
    row("The first copy, with 25,000 package files", &times, "`cp -al` of them", base.median(), 2.0);
}

pub fn bisect() {
    let world = World::guarded(&[("a.rs", &trees::source("f", 200))]);
    for turn in 0..32 {
        edit_by(&world, &format!("agent {turn}"), "a.rs", turn);
    }
    let runs = (0..32).map(|culprit| {
        let check = format!("! grep -qF 'step = {culprit} * 2' a.rs");
        let reply = world.human(&["--json", "bisect", "--", "sh", "-c", &check]).ok().json();
        assert_eq!(reply["culprits"].as_array().unwrap().len(), 1, "{reply}");
        reply["runs"].as_u64().unwrap()
    });
    println!("\n`bisect` over 32 turns takes at most {} runs. The target is 10.\n", runs.max().unwrap());
}
