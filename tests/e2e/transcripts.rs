//! The story at the top of a page of the docs is what really happens.
//!
//! It starts with `human$ cat FILE`, which gives the committed file. Then `NAME> Edit FILE: OLD -> NEW` is an agent's
//! edit, `NAME> Prompt TEXT` and `NAME> Stop` the start and end of its turn, and `NAME$ COMMAND` a command with its output.

use crate::clients::seat::{Seat, world};

/// Each step's line, with the lines that follow it.
fn steps(story: &str) -> Vec<(&str, String)> {
    let mut steps: Vec<(&str, String)> = Vec::new();
    for line in story.lines() {
        let first = line.split(' ').next().unwrap();
        if first.len() > 1 && first.ends_with(['$', '>']) {
            steps.push((line, String::new()));
        } else {
            steps.last_mut().unwrap().1 += &format!("{line}\n");
        }
    }
    steps
}

fn without_commit_ids(text: &str) -> String {
    let is_id = |word: &str| word.len() == 10 && word.chars().all(|letter| letter.is_ascii_hexdigit());
    Vec::from_iter(text.split([' ', ':']).filter(|word| !is_id(word))).join(" ")
}

fn play(page: &str) {
    let story = page.split("```console\n").nth(1).unwrap().split("```").next().unwrap();
    let steps = steps(story);
    let world = world(&[(steps[0].0.strip_prefix("human$ cat ").unwrap(), &steps[0].1)]);
    for (line, expected) in steps {
        let (prompt, action) = line.split_once(' ').unwrap();
        let seat = Seat::named(&world, "claude", &prompt[..prompt.len() - 1]);
        let output = match action.strip_prefix("Edit ") {
            _ if prompt == "human$" => world.sh("human", action),
            _ if prompt.ends_with('$') => seat.output(action),
            Some(edit) => {
                let (path, change) = edit.split_once(": ").unwrap();
                let (old, new) = change.split_once(" -> ").unwrap();
                seat.edit(path, old, &new.replace("\\n", "\n")).allowed();
                continue;
            }
            None => {
                match action.strip_prefix("Prompt ") {
                    Some(text) => drop(seat.prompt(text)),
                    None => seat.stop(),
                }
                continue;
            }
        };
        assert_eq!(without_commit_ids(&(output.stdout + &output.stderr)), without_commit_ids(&expected), "{line}");
    }
}

#[test]
fn committing() {
    play(include_str!("../../docs/commits.md"));
}

#[test]
fn reverting() {
    play(include_str!("../../docs/revert.md"));
}

#[test]
fn reviewing() {
    play(include_str!("../../docs/review.md"));
}

#[test]
fn testing() {
    play(include_str!("../../docs/testing.md"));
}

#[test]
fn erasing() {
    play(include_str!("../../docs/storage.md"));
}
