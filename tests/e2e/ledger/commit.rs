//! `tagout commit`.

use serde_json::json;

use crate::support::{World, at_once, work::one_file};

#[test]
fn it_takes_the_callers_lines_from_a_shared_hunk() {
    let world = one_file("a|old|z");
    world.edit("alice", "f", "a|alice|z");
    world.edit("bob", "f", "a|alice|bob|z");
    world.write("f", "a\nalice\nbob\nhand\nz\n");
    world.run("bob", &["commit", "--dry-run"]).ok().says("\n+bob\n").never_says("+alice");
    world.mcp("bob").call("commit_my_changes", json!({ "message": "Bob's" }));
    assert_eq!(
        (world.committed("HEAD", "f"), world.git(&["log", "-1", "--format=%B"])),
        ("a|old|bob|z".into(), "Bob's\n\nAgent: bob\n\n".into())
    );
    world.run("bob", &["commit", "-m", "again"]).ok().says("Nothing to commit");
    world.human(&["commit", "-m", "By hand"]).ok();
    assert_eq!(
        (world.committed("HEAD", "f"), world.git(&["log", "-1", "--format=%B"])),
        ("a|old|bob|hand|z".into(), "By hand\n\n".into())
    );
    world.sh("alice", "TAGOUT_COMMIT_TRAILER=false tagout commit -m Last").ok();
    assert_eq!(
        (world.git(&["status", "--porcelain"]), world.git(&["log", "-1", "--format=%B"])),
        (String::new(), "Last\n\n".into())
    );
    assert_eq!(world.blame("f"), "-ab--");
}

#[test]
fn new_deleted_renamed_and_whole_files_leave_no_phantom_change() {
    let world = World::guarded(&[("gone", "1\n"), ("old", "one\ntwo\n"), ("run", "1\n"), ("theirs", "1\n")]);
    world.edit("bob", "theirs", "1|bob");
    world.sh("alice", "tagout reserve .; echo n > new; : > empty; rm gone; mv old moved; chmod +x run; printf '\\0' > image; ln -s run link; tagout commit -m all").ok();
    assert_eq!(
        (world.git(&["status", "--porcelain"]), world.git(&["diff", "--cached"])),
        (" M theirs\n".into(), String::new())
    );
    assert_eq!(
        world.sh("human", "git ls-tree HEAD | awk '{ print $1, $4 }'").stdout,
        "100644 empty\n100644 image\n120000 link\n100644 moved\n100644 new\n100755 run\n100644 theirs\n"
    );
}

#[test]
fn anothers_staged_lines_in_the_same_file_stay_staged() {
    let world = one_file("a|b|c");
    world.edit("alice", "f", "staged|a|b|c");
    world.git(&["add", "f"]);
    world.edit("alice", "f", "staged|a|unstaged|b|c");
    world.edit("bob", "f", "staged|a|unstaged|b|c|bob");
    world.run("bob", &["commit", "-m", "x"]).ok();
    assert_eq!(
        [world.committed("HEAD", "f"), world.committed("", "f"), world.text("f")],
        ["a|b|c|bob", "staged|a|b|c|bob", "staged|a|unstaged|b|c|bob"]
    );
}

#[test]
fn eight_at_once_make_eight_commits_each_with_its_own_lines() {
    let world = one_file("top|end");
    let name = |index: usize| format!("agent{index}");
    for index in 0..8 {
        world.edit(&name(index), "f", &format!("top|{}|end", (0..=index).map(name).collect::<Vec<_>>().join("|")));
        world.edit(&name(index), &name(index), &name(index));
    }
    at_once(8, |index| world.run(&name(index), &["commit", "-m", &name(index)]).ok());
    for back in 0..8 {
        let commit = format!("HEAD~{back}");
        let author = world.git(&["log", "-1", "--format=%s", &commit]).trim().to_owned();
        let patch = world.git(&["show", "--format=", "-U0", &commit]);
        let changed: Vec<&str> = patch
            .lines()
            .filter(|line| line.starts_with(['+', '-']) && !line.starts_with("+++") && !line.starts_with("---"))
            .collect();
        assert_eq!(changed, [format!("+{author}"), format!("+{author}")]);
    }
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

#[test]
fn lines_that_rest_on_each_other_need_with() {
    let world = one_file("x = 1|p|q|y = 1");
    world.edit("alice", "f", "x = 2|p|q|y = 1");
    world.edit("bob", "f", "x = 3|p|q|y = 2");
    world.edit("alice", "f", "x = 3|p|q|y = 3");
    world
        .run("bob", &["commit", "-m", "x"])
        .refused()
        .says("f:1 rests on uncommitted lines of alice")
        .says("--with alice");
    world.run("alice", &["commit", "-m", "x"]).refused().says("--with bob");
    world.run("bob", &["commit", "-m", "both", "--with", "alice"]).ok();
    assert_eq!(
        (world.git(&["status", "--porcelain"]), world.git(&["log", "-1", "--format=%B"])),
        (String::new(), "both\n\nAgent: alice\nAgent: bob\n\n".into())
    );
    world.run("alice", &["whoami"]).says("bob committed lines of yours");
}

#[test]
fn only_lines_from_before_anothers_reservation_pass() {
    let world = one_file("1");
    world.edit("bob", "f", "1|before");
    world.advance(5);
    world.sh("alice", "tagout reserve f; echo alice >> f").ok();
    world.run("bob", &["commit", "-m", "x"]).ok();
    assert_eq!(world.committed("HEAD", "f"), "1|before");
    world.advance(5);
    world.edit("bob", "f", "after|1|before|alice");
    world.run("bob", &["commit", "-m", "x"]).refused().says("alice holds f");
}

#[test]
fn it_refuses_during_a_merge() {
    let world = one_file("1");
    world.sh("human", "git switch -qc side; echo s > s; git add s; git commit -qm side; git switch -q main; git merge -q --no-ff --no-commit side").ok();
    world.edit("alice", "f", "1|alice");
    world.run("alice", &["commit", "-m", "x"]).refused().says("merge is in progress");
    assert!(world.exists(".git/MERGE_HEAD") && !world.exists(".git/index.lock"));
}

#[test]
fn uncertain_edits_are_committed_only_on_request() {
    let world = one_file("1");
    world.sh("alice", "tagout reserve f --ttl 1m; echo maybe >> f").ok();
    world.advance(61);
    assert_eq!(world.json("alice", &["commit", "--dry-run"])["uncertain"], json!(["f"]));
    world.run("alice", &["commit", "-m", "x"]).refused().says("f: +1 -0").says("+ maybe");
    world.human(&["commit", "-m", "x"]).ok().says("Nothing to commit");
    world.run("alice", &["commit", "-m", "x", "--include-uncertain"]).ok();
    assert_eq!((world.committed("HEAD", "f"), world.blame("f")), ("1|maybe".into(), "-a".into()));
}

#[test]
fn whoever_reverts_committed_work_commits_the_revert() {
    let world = one_file("1");
    for (agent, text) in [("carol", "1|x = 1"), ("alice", "1|x = 2")] {
        world.edit(agent, "f", text);
        world.run(agent, &["commit", "-m", "x"]).ok();
    }
    world.sh("bob", "tagout revert alice; tagout commit -m 'Revert alice'").ok();
    assert_eq!((world.committed("HEAD", "f"), world.blame("f")), ("1|x = 1".into(), "-c".into()));
}

#[test]
fn staged_work_that_cannot_be_kept_refuses_the_commit() {
    let world = one_file("1|2|3");
    world.sh("human", "printf '1\\nstaged\\n3\\n' > f; git add f; git show HEAD:f > f").ok();
    world.edit("alice", "f", "1|alice|3");
    world.run("alice", &["commit", "-m", "work"]).refused().says("staged changes");
    assert_eq!(world.committed("", "f"), "1|staged|3");
}

#[test]
fn a_rename_is_its_authors_and_needs_both_names() {
    let world = one_file("one|two");
    world.run("alice", &["reserve", "f", "--shared"]).ok();
    world.sh("bob", "tagout record --before f g; git mv f g; tagout record f g").ok();
    world.sh("alice", "git commit -m sweep").exits(1).says("bob");
    world.sh("alice", "git mv g f; tagout release f; tagout status; tagout reserve f").ok();
    world
        .sh("bob", "sleep 0.02; git mv f g; tagout record f g; tagout commit -m moved")
        .refused()
        .says("alice holds f");
}

#[test]
fn modes_that_git_does_not_trust_are_not_committed() {
    let world = World::guarded(&[("plain", "1\n"), ("script", "1\n")]);
    let setup =
        "chmod +x script; git commit -qam mode; git config core.fileMode false; chmod +x plain; chmod -x script";
    world.sh("human", setup).ok();
    world.sh("alice", "echo 2 | tee -a plain script; tagout record .; tagout commit -m work").ok();
    assert_eq!(world.git(&["show", "--format=", "--summary", "--numstat"]), "1\t0\tplain\n1\t0\tscript\n");
}

#[test]
fn a_hook_cannot_stage_work_that_was_never_looked_at() {
    for (author, reserves, leaves) in [("bob", "tagout reserve b;", "tagout leave"), ("human", "", "")] {
        let world = World::with_files(&[("a", "1\n"), ("b", "1\n")]);
        world.write_script(".git/hooks/pre-commit", "#!/bin/sh\ngit add -u\n");
        world.human(&["init"]).ok();
        world.sh(author, &format!("{reserves} echo other >> b; {leaves}")).ok();
        world.edit("alice", "a", "1|alice");
        world.run("alice", &["commit", "-m", "work", "a"]).refused().says(&format!("lines of {author} in b"));
    }
}

#[test]
fn a_mistyped_path_is_named() {
    let world = one_file("1");
    world.edit("alice", "f", "1|alice");
    world.run("alice", &["commit", "-m", "work", "ff"]).ok().says("ff does not exist");
    world.run("alice", &["revert", "alice", "ff"]).exits(1).says("ff matches no file");
}
