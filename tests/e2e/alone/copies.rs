//! `try`, and the private copy that it runs in.

use std::os::unix::fs::PermissionsExt;

use super::{LINES, both_at_work, pair, tried};
use crate::{
    clients::seat::{Seat, world},
    support::{Run, World, eventually},
};

#[test]
fn it_has_head_and_only_the_chosen_work() {
    let world = both_at_work(&[("d/x.txt", "in d\n")]);
    let [alice, bob] = pair(&world);
    alice.write("hers.txt", "new\n").allowed();
    alice.sh("git mv b.txt c.txt").allowed();
    bob.prompt("Add a file");
    bob.write("e/his.txt", "new\n").allowed();
    world.append("a.txt", "by hand");
    let seen = |words: &[&str]| {
        let output =
            world.run("bob", &[&["try"], words, &["--", "sh", "-c", "grep by a.txt; ls *.txt */*.txt"]].concat());
        output.ok().stdout.trim().replace('\n', " ")
    };
    assert_eq!(seen(&[]), "by bob a.txt b.txt d/x.txt e/his.txt");
    assert_eq!(seen(&["alice"]), "by alice a.txt c.txt d/x.txt hers.txt");
    assert_eq!(seen(&["all"]), "by alice by bob by hand a.txt c.txt d/x.txt e/his.txt hers.txt");
    assert_eq!(seen(&["--last"]), "a.txt b.txt d/x.txt e/his.txt");
    assert_eq!(seen(&["--base"]), "a.txt b.txt d/x.txt");
    let output = bob.output("cd d && tagout try -- sh -c 'cat x.txt; exit 7'").exits(7);
    assert_eq!(output.says("lines of bob, without the uncommitted work of alice, human").stdout, "in d\n");
    world.run("bob", &["try", "--", "no-such-program"]).exits(127).says("cannot run");
    world.run("bob", &["try", "nobody", "--", "true"]).exits(1).says("nobody");
    world.run("bob", &["try"]).exits(2).says("tagout.commitCheck");
}

#[test]
fn work_that_cannot_stand_alone_names_the_command_that_runs_it() {
    let world = both_at_work(&[]);
    let [alice, bob] = pair(&world);
    alice.write("new.py", "def f():\n    return 1\n").allowed();
    bob.edit("new.py", "def f():\n", "def f():\n    print(1)\n").allowed();
    world.run("bob", &["try", "--", "true"]).refused().says("`tagout try alice bob -- COMMAND`");
    world.run("bob", &["try", "alice", "bob", "--", "grep", "print", "new.py"]).ok();
}

#[test]
fn whatever_a_command_does_to_the_copy_stays_there_and_is_mended() {
    let world = both_at_work(&[(".gitignore", ".env\nnode_modules/\n"), ("d/e/f.txt", "f\n")]);
    world.write(".env", "KEY=1\n");
    world.write("node_modules/p/index.js", "p\n");
    world.write("../outside/e/f.txt", "not the copy's\n");
    world.git(&["tag", "v1"]);
    let state = "cat a.txt b.txt .env d/e/f.txt node_modules/*/*; ls -A . d; git status -sb; git log --format=%s; git stash list; git tag";
    let (checkout, copy) = (world.sh("human", state).stdout, tried(&world, "bob", state));
    for damage in [
        "echo x >a.txt; echo y >>.env; touch new; git add -A; git commit -qm oops; echo z >b.txt; git stash -q",
        "rm -r d node_modules; ln -s \"$HOME/../outside\" d; mkdir node_modules; touch node_modules/extra",
        "echo hidden >>.gitignore; touch hidden; git checkout -qb other; chmod +x b.txt",
        "rm b.txt; mkdir -p b.txt/in; touch b.txt/in/x .git/index.lock; git init -q nested",
        "echo junk >.git/index; echo junk >.git/HEAD",
        "rm -rf .git",
        "rm -rf .git; ln -s \"$HOME/../outside\" .git",
        "cd ..; rm -rf repo; ln -s outside repo",
    ] {
        tried(&world, "bob", damage);
        assert_eq!(tried(&world, "bob", state), copy, "{damage}");
    }
    assert_eq!(
        (world.sh("human", state).stdout, world.read("../outside/e/f.txt")),
        (checkout, "not the copy's\n".into())
    );
    assert_eq!(world.sh("human", "ls ../outside; git tag v2").stdout + &tried(&world, "bob", "git tag"), "e\nv1\nv2\n");
    world
        .run("bob", &["try", "--", "sh", "-c", "echo x >b.txt"])
        .says("changed b.txt in the copy, and that is dropped");
}

#[test]
fn a_run_rewrites_only_what_differs_and_follows_commits() {
    let world = both_at_work(&[(".gitignore", "dist/\n*.gen\n.cache/\n")]);
    let [alice, bob] = pair(&world);
    world.write("old.gen", "tracked\n");
    world.sh("human", "git add -f old.gen; git commit -qm gen").ok();
    let inodes =
        tried(&world, "bob", "mkdir dist .cache; touch dist/out .cache/kept; ln a.txt dist/a; ls -i a.txt b.txt");
    bob.output("tagout commit -m his").ok();
    world.sh("human", "git rm -q old.gen; git commit -qm gone").ok();
    assert_eq!(tried(&world, "bob", "test -e dist/out; test ! -e old.gen; ls -i a.txt b.txt"), inodes);
    alice.output("tagout commit -m hers").ok();
    assert_eq!(tried(&world, "bob", "grep by a.txt"), "by alice\nby bob\n");
    tried(&world, "alice", "test ! -e dist");
    // Another selection of the same agent's work gets the caches, and none of the output.
    world.run("bob", &["try", "--last", "--", "sh", "-c", "test -e .cache/kept -a ! -e dist"]).ok();
}

#[test]
fn every_path_to_the_checkout_leads_to_the_copy() {
    let world = both_at_work(&[(".gitignore", "settings.env\nlink\n")]);
    let root = world.repo.display();
    world.write("settings.env", format!("FILE={root}/a.txt\n"));
    world.write("../sibling/x", "beside\n");
    world
        .sh("human", "ln -s \"$PWD/a.txt\" link; ln -s \"$PWD/a.txt\" tracked; git add tracked; git commit -qm link; ln -s repo ../current")
        .ok();
    let script =
        format!("cat link tracked {root}/a.txt $GIVEN; . ./settings.env; cat $FILE ../sibling/x ../current/a.txt");
    let output = world.tagout("bob", &["try", "--", "sh", "-ec", &script]).env("GIVEN", format!("{root}/a.txt")).run();
    assert_eq!(
        output.ok().never_says("by alice").never_says("changed").says("beside").stdout.matches("by bob").count(),
        6
    );

    world.write("go.mod", format!("replace lib => {root}/lib\n"));
    world.sh("human", "git add go.mod; git commit -qm mod").ok();
    for _ in 0..2 {
        world.run("bob", &["try", "--", "echo", "ran"]).refused().says("go.mod names the checkout").never_says("ran\n");
    }
}

#[test]
fn packages_follow_the_checkouts_and_what_another_changed_is_named() {
    let world = both_at_work(&[(".gitignore", "node_modules/\ndata/\n")]);
    let [alice, _] = pair(&world);
    world.write("node_modules/old/index.js", "old\n");
    world.write("node_modules/.cache/theirs", "");
    assert_eq!(tried(&world, "bob", "ls -A node_modules; mkdir node_modules/.cache"), "old\n");
    alice.sh("rm -r node_modules/old; mkdir node_modules/new; echo new >node_modules/new/index.js").allowed();
    world.write("data/small", "");
    std::fs::File::create(world.repo.join("data/huge")).unwrap().set_len(300 << 20).unwrap();
    let output = world.run("bob", &["try", "--", "sh", "-c", "ls -A node_modules; ls data"]).ok();
    let output = output.says("as a call of alice left them: node_modules").says("are left out: data/huge");
    assert_eq!(output.stdout, ".cache\nnew\nsmall\n");
}

#[test]
fn submodules_and_a_sparse_checkout_are_as_in_the_checkout() {
    let world = World::with_files(&[("in/a.txt", LINES), ("out/b.txt", LINES)]);
    let add = "git init -q ../dep; cd ../dep; printf '1\\n\\n2\\n' >lib.txt; git add .; git commit -qm lib; cd ../repo; \
        git -c protocol.file.allow=always submodule -q add ../dep in/dep; git commit -qm dep; git sparse-checkout init --cone; git sparse-checkout set in";
    world.sh("human", &format!("{add}; tagout init --client claude")).ok();
    let [alice, bob] = pair(&world);
    alice.edit("in/dep/lib.txt", "1", "by alice").allowed();
    bob.edit("in/dep/lib.txt", "2", "by bob").allowed();
    for _ in 0..2 {
        assert_eq!(tried(&world, "bob", "ls; cat in/dep/lib.txt; echo x >>in/dep/lib.txt"), "in\n1\n\nby bob\n");
    }
    world.sh("human", "git -C in/dep commit -qam unpinned").ok();
    assert_eq!(tried(&world, "bob", "cat in/dep/lib.txt"), "1\n\n2\n");
}

#[test]
fn it_works_before_the_first_commit() {
    let world = World::bare_start(&[]);
    world.human(&["init"]).ok();
    world.edit("alice", "hers", "1");
    world.edit("bob", "his", "1");
    assert_eq!(tried(&world, "bob", "ls"), "his\n");
}

fn is_running(world: &World, file: &str) -> bool {
    // A process that nobody has waited for is over all the same.
    world.sh("human", &format!("ps -o stat= -p $(cat {file}) | grep -qv Z")).code == 0
}

#[test]
fn a_kill_leaves_no_child_running_and_a_second_run_does_not_wait() {
    for signal in ["TERM", "KILL"] {
        let world = both_at_work(&[]);
        let script = "echo half >a.txt; echo $$ >\"$HOME/child\"; exec sleep 60";
        let mut run = world.tagout("bob", &["try", "--", "sh", "-c", script]).start();
        eventually("it runs", || world.exists("../home/child") && is_running(&world, "../home/child"));
        assert_eq!(tried(&world, "bob", "grep by a.txt"), "by bob\n");
        world.sh("human", &format!("kill -s {signal} {}", run.child().id())).ok();
        eventually("the child has ended", || !is_running(&world, "../home/child"));
        run.finish();
        assert_eq!(tried(&world, "bob", "grep by a.txt"), "by bob\n");
    }
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs script and pgrep"]
fn on_a_terminal_the_command_can_read_it_and_a_kill_ends_what_it_started() {
    for signal in ["TERM", "KILL"] {
        let world = both_at_work(&[]);
        let command = "test -t 0 || exit; echo $PPID >~/tagout; sleep 60 & echo $! >~/child; wait\n";
        world.write("../home/run", command);
        // The shell keeps the terminal open, whose end would hang up on them all.
        let script = "tagout --agent bob try -- sh ~/run; until [ -e ~/done ]; do sleep 0.05; done";
        let mut terminal = world.command("script");
        let run = terminal.args(["-qec", script, "/dev/null"]).stdin(std::process::Stdio::piped()).start();
        eventually("it runs", || world.exists("../home/child") && is_running(&world, "../home/child"));
        world.sh("human", &format!("kill -s {signal} $(cat ~/tagout)")).ok();
        eventually("the grandchild has ended", || !is_running(&world, "../home/child"));
        world.write("../home/done", "");
        run.finish();
    }
}

#[test]
fn a_full_disk_is_an_error_and_the_next_run_mends_the_copy() {
    let large = "a line of text\n".repeat(400_000);
    let world = both_at_work(&[("large.txt", &large)]);
    world.sh("bob", "trap '' XFSZ; ulimit -f 4000; tagout try -- echo ran").exits(1).never_says("ran\n");
    assert_eq!(tried(&world, "bob", "wc -l <large.txt").trim(), "400000");
}

#[test]
fn copies_are_private_bounded_and_cleared() {
    let world = both_at_work(&[]);
    let count = || world.sh("human", "ls -d ../home/.cache/tagout/copies/*/*/ | wc -l").stdout.trim().to_owned();
    let folder = tried(&world, "bob", "pwd");
    assert_eq!(world.top.join("home/.cache/tagout").metadata().unwrap().permissions().mode() & 0o777, 0o700);
    let edit = Seat::named(&world, "claude", "bob").edit(&format!("{}/a.txt", folder.trim()), "bravo", "lost");
    edit.denied(&format!("Edit {}/a.txt instead", world.repo.display()));
    for number in 0..10 {
        tried(&world, &format!("agent{number}"), "true");
    }
    assert_eq!(count(), "8");
    for erase in [&["gc"][..], &["forget", "--prompts"], &["uninstall"]] {
        tried(&world, "bob", "true");
        world.human(erase).ok();
        assert_eq!(count(), "0", "{erase:?}");
    }
}

#[test]
fn an_agent_is_taught_it_only_in_company() {
    let world = world(&[("a.txt", LINES)]);
    let alice = Seat::new(&world, "claude", "first");
    assert!(!alice.start().context.contains("tagout try"));
    let bob = Seat::named(&world, "claude", "bob");
    bob.start().tells("`tagout try -- COMMAND`");
    alice.edit("a.txt", "alpha", "broken").tells("`tagout try -- COMMAND`");
    for prompt in ["One", "Two"] {
        bob.prompt(prompt);
        bob.fails("make test", "1 failed").tells("To run it on only yours: `tagout try -- COMMAND`");
        assert!(!bob.fails("make test", "1 failed").context.contains("tagout try"));
    }
}
