//! The transcripts in the docs are what really happens. `TAGOUT_TEST_REWRITE=1` puts today's output in them.
//!
//! A page's `console` blocks are one story. If it starts with `human$ cat FILE`, that gives a committed file.
//! `NAME$ COMMAND` is a command with its output. `NAME> Edit FILE: OLD -> NEW` is an agent's edit, with its denial if
//! there is one, and `NAME> Prompt TEXT` and `NAME> Stop` are the start and end of its turn. The repository has a
//! remote, and a teammate's clone in `../host`, where `host> Merge BRANCH` squashes a branch in.

use std::{fs, path::Path};

use regex::Regex;

use crate::{
    clients::seat::{Seat, world},
    support::World,
};

/// Each step's line, with the lines that follow it.
fn steps(block: &str) -> Vec<(&str, String)> {
    let mut steps: Vec<(&str, String)> = Vec::new();
    for line in block.lines() {
        let first = line.split(' ').next().unwrap();
        if first.len() > 1 && first.ends_with(['$', '>']) {
            steps.push((line, String::new()));
        } else {
            steps.last_mut().unwrap().1 += &format!("{line}\n");
        }
    }
    steps
}

fn output_of(world: &World, line: &str) -> String {
    let (prompt, action) = line.split_once(' ').unwrap();
    let seat = Seat::named(world, "claude", &prompt[..prompt.len() - 1]);
    let output = match action.split_once(' ').unwrap_or((action, "")) {
        _ if prompt == "human$" => world.sh("human", &format!("exec 2>&1; {action}")),
        _ if prompt.ends_with('$') => seat.output(action),
        ("Merge", branch) => {
            let squash = format!("git merge -q --squash origin/{branch} >/dev/null; git commit -qm merged");
            world.sh("human", &format!("set -e; cd ../host; git pull -q; {squash}; git push -q")).ok()
        }
        ("Edit", edit) => {
            let (path, change) = edit.split_once(": ").unwrap();
            let (old, new) = change.split_once(" -> ").unwrap();
            let denial = seat.edit(path, old, &new.replace("\\n", "\n")).denial;
            return denial.map(|denial| format!("{}\n", denial.trim_end())).unwrap_or_default();
        }
        ("Prompt", text) => {
            seat.prompt(text);
            return String::new();
        }
        _ => {
            seat.stop();
            return String::new();
        }
    };
    (output.stdout + &output.stderr)
        .replace(world.top.join("home").to_str().unwrap(), "~")
        .replace(world.top.to_str().unwrap(), "/work")
}

fn play(name: &str) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("docs/{name}.md"));
    let page = fs::read_to_string(&file).unwrap();
    let blocks = Vec::from_iter(page.split("```console\n").skip(1).map(|rest| rest.split("```").next().unwrap()));
    let first = &steps(blocks[0])[0];
    let world = world(&Vec::from_iter(first.0.strip_prefix("human$ cat ").map(|path| (path, &first.1[..]))));
    let remote = "git init -q --bare -b main ../remote; git remote add origin ../remote; git push -qu origin main";
    world.sh("human", &format!("{remote}; git clone -q ../remote ../host")).ok();

    // Commits, times and what is left of a TTL differ from run to run.
    let changing = Regex::new(r"\b[0-9a-f]{10}\b|fence \d+|\d{4}-\d\d-\d\dT[0-9:.]+Z|\b\d+[ms]\b( ?\d+s)?").unwrap();
    let mut real_page = page.clone();
    for block in blocks {
        let real =
            String::from_iter(steps(block).iter().map(|(line, _)| format!("{line}\n{}", output_of(&world, line))));
        if std::env::var_os("TAGOUT_TEST_REWRITE").is_none() {
            assert_eq!(changing.replace_all(&real, "…"), changing.replace_all(block, "…"), "it now has:\n{real}");
        } else {
            real_page = real_page.replacen(block, &real, 1);
            fs::write(&file, &real_page).unwrap();
        }
    }
}

macro_rules! pages {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            play(stringify!($name));
        }
    )*};
}

pages!(
    board clients commits credit guide install locks mail mcp reference repositories reservations revert review
    settings setup status storage team testing turns worktrees
);
