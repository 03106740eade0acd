//! Real projects with their real tools. In each, a line of Alice's that would change Bob's result must not.

use super::pair;
use crate::{
    clients::seat::world,
    support::{World, work::tool_folder},
};

fn project(files: &[(&str, &str)]) -> World {
    let ignore = ".venv/\nnode_modules/\ntarget/\n__pycache__/\n*.egg-info/\nbuild/\n*lock*\n";
    let mut world = world(&[files, &[(".gitignore", ignore)]].concat());
    let tools = ["go/bin", "projects/node_modules/.bin", "build/bin", "python/bin"]
        .map(|it| tool_folder(it).display().to_string());
    let path = world.sh("human", "printf %s \"$PATH\"").stdout;
    let rustup = std::env::var("RUSTUP_HOME").unwrap_or(format!("{}/.rustup", std::env::var("HOME").unwrap()));
    let wheels = tool_folder("wheels").display().to_string();
    // The folders of tools come last, so that none of their interpreters is taken for the system's.
    for (name, value) in [
        ("PATH", format!("{path}:{}", tools.join(":"))),
        ("RUSTUP_HOME", rustup),
        ("PIP_FIND_LINKS", wheels.clone()),
        ("PIP_NO_INDEX", "1".into()),
        ("UV_FIND_LINKS", wheels),
        ("UV_OFFLINE", "1".into()),
        ("npm_config_offline", "true".into()),
        ("npm_config_update_notifier", "false".into()),
    ] {
        world.env.push((name.into(), value));
    }
    world
}

/// `source` has `A = 0` and `B = 0`, and `run` prints `got A B`. `prepare` comes first in each shell.
#[track_caller]
fn assert_apart(world: &World, source: &str, prepare: &str, run: &str) {
    let [alice, bob] = pair(world);
    alice.edit(source, "A = 0", "A = 1").allowed();
    bob.edit(source, "B = 0", "B = 2").allowed();
    // Python would take the checkout's bytecode for fresh after an edit of the same size in the same second.
    let in_checkout = || world.sh("human", &format!("{prepare} PYTHONDONTWRITEBYTECODE=1 {run}")).ok();
    in_checkout().says("got 1 2");
    for (agent, expected) in [("bob", "got 0 2"), ("alice", "got 1 0"), ("bob", "got 0 2")] {
        world.sh(agent, &format!("{prepare} tagout try -- {run}")).ok().says(expected);
    }
    bob.edit(source, "B = 2", "B = 3").allowed();
    world.sh("bob", &format!("{prepare} tagout try -- {run}")).ok().says("got 0 3");
    in_checkout().says("got 1 3");
}

#[test]
#[ignore = "needs pip and uv"]
fn python_with_an_editable_install() {
    let manifest = "[project]\nname = 'lib'\nversion = '1'\n[project.scripts]\nshow = 'lib:show'\n\
        [build-system]\nrequires = ['setuptools']\nbuild-backend = 'setuptools.build_meta'\n";
    let code = "A = 0\n\n\nB = 0\n\n\ndef show():\n    print('got', A, B)\n";
    let pip = |folder: &str| {
        format!(
            "python3 -m venv --without-pip {folder}; {}/pip --python {folder} install -qe .",
            tool_folder("python/bin").display()
        )
    };
    // Setuptools installs a path file for the first layout, and a finder of its own for the second.
    for (source, install, prepare, run) in [
        ("src/lib/__init__.py", pip(".venv"), ". .venv/bin/activate;", "show"),
        ("lib/__init__.py", pip(".venv"), "", ".venv/bin/show"),
        ("src/lib/__init__.py", pip("../env"), ". ../env/bin/activate;", "show"),
        ("lib/__init__.py", pip("../env"), "", "../env/bin/show"),
        ("src/lib/__init__.py", "uv sync -q".into(), "", "uv run show"),
        ("src/lib/__init__.py", "true".into(), "export UV_PROJECT_ENVIRONMENT=$HOME/env;", "uv run show"),
    ] {
        let world = project(&[("pyproject.toml", manifest), (source, code)]);
        world.sh("human", &install).ok();
        assert_apart(&world, source, prepare, run);
        pair(&world)[0].write(&source.replace("__init__", "hers"), "").allowed();
        let python = run.replace("show", "python -P -c 'import lib.hers'");
        world.sh("bob", &format!("{prepare} tagout try -- {python}")).exits(1).says("No module named 'lib.hers'");
    }
}

#[test]
#[ignore = "needs npm and pnpm"]
fn a_node_workspace() {
    for (manager, version) in [("npm", "*"), ("pnpm", "workspace:*")] {
        let top = format!(
            r#"{{"name": "top", "workspaces": ["p/*"], "dependencies": {{"lib": "{version}"}}, "scripts": {{"test": "show"}}}}"#
        );
        let world = project(&[
            ("package.json", &top),
            ("pnpm-workspace.yaml", "packages: ['p/*']\n"),
            ("p/lib/package.json", r#"{"name": "lib", "version": "1.0.0", "bin": {"show": "show.js"}}"#),
            ("p/lib/index.js", "exports.A = 0;\n\n\nexports.B = 0;\n"),
            ("p/lib/show.js", "#!/usr/bin/env node\nconst lib = require('lib');\nconsole.log('got', lib.A, lib.B);\n"),
        ]);
        world.sh("human", &format!("{manager} install; git commit -qam modes --allow-empty")).ok();
        assert_apart(&world, "p/lib/index.js", "", &format!("{manager} test"));
    }
}

#[test]
#[ignore = "needs cargo"]
fn cargo_also_with_a_shared_folder_of_builds() {
    let main = "fn main() {\n    let A = 0;\n\n    let B = 0;\n    println!(\"got {A} {B}\");\n}\n";
    let in_config = "mkdir -p ~/.cargo; echo \"build.target-dir = '$HOME/builds'\" >~/.cargo/config.toml;";
    for prepare in ["", "export CARGO_TARGET_DIR=$HOME/builds;", in_config] {
        let world = project(&[("Cargo.toml", "[package]\nname = 'app'\nedition = '2021'\n"), ("src/main.rs", main)]);
        assert_apart(&world, "src/main.rs", prepare, "cargo run --offline");
        world.sh("bob", &format!("{prepare} tagout try -- cargo run --offline")).ok().never_says("Compiling");
    }
}

#[test]
#[ignore = "needs Go"]
fn go() {
    let main = "package main\n\nconst A = 0\n\nconst B = 0\n\nfunc main() {\n\tprintln(\"got\", A, B)\n}\n";
    let world = project(&[("go.mod", "module app\n\ngo 1.22\n"), ("main.go", main)]);
    assert_apart(&world, "main.go", "export CGO_ENABLED=0;", "go run .");
}

/// Alice has a line that does not parse, in the file that Bob commits and that the hook formats.
#[track_caller]
fn assert_hooks_judge_bob_alone(world: &World, tries: usize) {
    let [alice, bob] = pair(world);
    alice.edit("a.py", "A = 0", "A = = 1").allowed();
    bob.edit("a.py", "B = 0", "B  =  2").allowed();
    for _ in 1..tries {
        bob.output("tagout commit -m his").exits(1).says("fixes to a.py");
    }
    bob.output("tagout commit -m his").ok();
    assert_eq!(
        (world.committed("HEAD", "a.py"), world.text("a.py")),
        ("A = 0|||B = 2".into(), "A = = 1|||B = 2".into())
    );
    assert_eq!(world.git(&["stash", "list"]), "");
    alice.output("tagout commit -m hers").exits(1).says("a.py");
}

#[test]
#[ignore = "needs husky and lint-staged"]
fn husky_with_lint_staged() {
    let manifest = r#"{"lint-staged": {"*.py": "ruff format --no-cache"}}"#;
    let world =
        project(&[("package.json", manifest), (".husky/pre-commit", "lint-staged\n"), ("a.py", "A = 0\n\n\nB = 0\n")]);
    world.sh("human", "husky; tagout init").ok();
    assert_hooks_judge_bob_alone(&world, 1);
}

#[test]
#[ignore = "needs pre-commit"]
fn the_pre_commit_framework() {
    let config = "repos:\n- repo: local\n  hooks:\n  - {id: f, name: f, language: system, entry: ruff format --no-cache, files: py$}\n";
    let world = project(&[(".pre-commit-config.yaml", config), ("a.py", "A = 0\n\n\nB = 0\n")]);
    world.sh("human", "pre-commit install; tagout init").ok();
    assert_hooks_judge_bob_alone(&world, 2);
}
