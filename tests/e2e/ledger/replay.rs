//! Real edits: successive published versions of crates, one agent for each step. Where git's
//! three-way revert of a step is clean, tagout gives the same bytes or names a conflict.

use std::{collections::BTreeMap, fs};

use crate::support::{World, at_once};

#[test]
#[ignore = "scripts/steps/25-replay fetches the crates and runs it"]
fn reverting_a_release_agrees_with_git_or_names_a_conflict() {
    // A line for each crate, with the folders of its versions in order.
    let list = std::env::var("TAGOUT_TEST_REPLAY").unwrap();
    let crates: Vec<Vec<&str>> = list.lines().map(|line| line.split('\t').collect()).collect();
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    let mut different = Vec::new();
    for (outcomes, diffs) in at_once(crates.len(), |index| replay(&crates[index])) {
        for outcome in outcomes {
            *counts.entry(outcome).or_default() += 1;
        }
        different.extend(diffs);
    }
    counts.iter().for_each(|(outcome, files)| println!("{files:5} files: {outcome}"));
    assert!(different.is_empty(), "{}", different.join("\n"));
    assert!(counts["both are clean, with the same bytes"] > 50);
}

/// The outcome of reverting each file of each version, and a diff for each where git's bytes differ.
fn replay(versions: &[&str]) -> (Vec<&'static str>, Vec<String>) {
    let (mut outcomes, mut different) = (Vec::new(), Vec::new());
    let world = World::guarded(&[]);
    for (step, folder) in versions.iter().enumerate() {
        let copy = format!(
            "rm -rf src; cp -R '{folder}/src' src; git add -A; git commit -q --allow-empty -m v{step}; git tag v{step}"
        );
        let (agent, script) = if step == 0 {
            ("human".to_owned(), copy)
        } else {
            (format!("v{step}"), format!("tagout reserve src; {copy}; tagout leave"))
        };
        world.sh(&agent, &script).ok();
    }
    for (step, version) in versions.iter().enumerate().skip(1) {
        let (agent, parent) = (format!("v{step}"), format!("v{}", step - 1));
        let reply = world.json("human", &["revert", &agent, "--mode", "partial1"]);
        for path in world.git(&["diff", "--name-only", "--no-renames", "--diff-filter=M", &parent, &agent]).lines() {
            let merge = format!(
                "git show HEAD:{path} > ../ours; git show {agent}:{path} > ../base; git show {parent}:{path} > ../theirs; git merge-file ../ours ../base ../theirs"
            );
            let is_git_clean = world.sh("human", &merge).code == 0;
            let has_conflict = reply["conflicts"].as_array().unwrap().iter().any(|conflict| conflict["path"] == path);
            let outcome = match (is_git_clean, has_conflict) {
                (true, true) => "git is clean, tagout names a conflict",
                (true, false) if fs::read(world.repo.join(path)).ok() == fs::read(world.top.join("ours")).ok() => {
                    "both are clean, with the same bytes"
                }
                (true, false) => {
                    different.push(format!(
                        "{} {path}\n{}",
                        version,
                        world.sh("human", &format!("diff ../ours {path}")).stdout
                    ));
                    "both are clean, with other bytes"
                }
                (false, true) => "both conflict",
                (false, false) => "git conflicts, tagout is clean",
            };
            outcomes.push(outcome);
        }
        if reply["applied"] == true {
            world.human(&["restore"]).ok();
        }
        assert_eq!(world.git(&["status", "--porcelain"]), "");
    }
    (outcomes, different)
}
