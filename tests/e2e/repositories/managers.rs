//! The real hook managers, and git-lfs.

use super::{FILES, assert_guarded, pair, put_on_path};
use crate::support::{World, work::tool_folder};

fn with_tools(folder: &str, files: &[(&str, &str)]) -> World {
    let mut world = World::with_files(&[FILES, files].concat());
    put_on_path(&mut world, &tool_folder(folder));
    world
}

const NODE: &str = "managers/node_modules/.bin";

#[test]
#[ignore = "needs husky"]
fn the_guard_outlasts_huskys_install() {
    let package = r#"{"scripts": {"prepare": "husky"}}"#;
    let world = with_tools(
        NODE,
        &[("package.json", package), (".husky/pre-commit", "touch ../ran\n"), (".gitignore", "package-lock.json\n")],
    );
    let install = "npm install --offline --no-audit --no-fund";
    world.human(&["init"]).ok();
    let [alice, bob] = pair(&world);
    // The first install also points git at another folder of hooks.
    for _ in 0..2 {
        bob.sh(install).allowed();
        assert_guarded(&world);
    }
    alice.sh("echo unfinished >> a.txt").allowed();
    bob.sh(&format!("{install} && git commit -qam sweep")).denied("alice");
    alice.sh("git commit -qam done").allowed();
    assert!(world.exists("../ran") && world.git(&["status", "--porcelain"]).is_empty());
}

#[test]
#[ignore = "needs lefthook"]
fn the_guard_outlasts_lefthooks_rewriting_after_a_change_to_its_config() {
    let config = |name: &str| format!("pre-commit:\n  commands:\n    {name}:\n      run: touch ../{name}\n");
    let world = with_tools(NODE, &[("lefthook.yml", &config("first"))]);
    world.sh("human", "lefthook install; tagout init").ok();
    for name in ["second", "third"] {
        world.write("lefthook.yml", config(name));
        world.sh("human", "touch -t 209901010000 lefthook.yml; git commit -qam config").ok();
        assert!(world.exists(&format!("../{name}")));
        assert_guarded(&world);
        world.human(&["doctor"]).ok();
    }
}

#[test]
#[ignore = "needs pre-commit and prek"]
fn the_guard_runs_and_doctor_is_content_after_the_install_of_pre_commit_or_prek() {
    let config = "repos:\n- repo: local\n  hooks:\n  - {id: mark, name: mark, language: system, entry: touch ../ran, always_run: true, pass_filenames: false}\n";
    for manager in ["pre-commit", "prek"] {
        let world = with_tools("python/bin", &[(".pre-commit-config.yaml", config)]);
        world.sh("human", &format!("tagout init; {manager} install -t pre-commit; tagout doctor")).ok();
        assert_guarded(&world);

        world.sh("human", &format!("{manager} install --overwrite -t pre-commit -t post-checkout")).ok();
        assert_guarded(&world);
        world.sh("human", "git checkout -qb other; git commit -q --allow-empty -m x; tagout doctor").ok();
        assert!(world.exists("../ran"), "{manager}");
    }
}

#[test]
#[ignore = "needs pre-commit and prek"]
fn pre_commit_and_prek_run_the_guard_from_tagouts_repository_and_lose_no_hidden_work() {
    for (manager, init) in [("pre-commit", ":"), ("prek", ":"), ("pre-commit", "tagout init"), ("prek", "tagout init")]
    {
        let world = with_tools("python/bin", &[]);
        let source = format!("'{}'", env!("CARGO_MANIFEST_DIR"));
        let publish = format!(
            "git init -q ../source; cp -R {source}/.pre-commit-hooks.yaml {source}/hooks ../source; cd ../source
             git add -A; git commit -qm hooks; git tag v1"
        );
        world.sh("human", &publish).ok();
        let config = format!("repos:\n- {{repo: {}/source, rev: v1, hooks: [{{id: tagout}}]}}\n", world.top.display());
        world.write(".pre-commit-config.yaml", config);
        world.sh("human", &format!("git add -A; git commit -qm config; {init}; {manager} install -t pre-commit")).ok();

        world.sh("alice", "tagout reserve a.txt; echo alice >> a.txt; tagout record a.txt").ok();
        world.sh("bob", "git commit -am sweep").exits(1).says("alice");
        world.sh("bob", "echo bob > new.txt; git add new.txt; git commit -m mine").ok();
        world.sh("bob", "tagout reserve new.txt; echo more >> new.txt; tagout commit -m more").ok();
        world.sh("human", &format!("{manager} run --all-files")).ok();
        world.human(&["restore", "--list"]).ok().says("nothing to restore");
        world.sh("human", "tagout release --force --all; tagout revert alice").ok();
        assert_eq!(world.read("a.txt"), FILES[0].1, "{manager} after {init}");
    }
}

#[test]
#[ignore = "needs git-lfs"]
fn git_lfs_installs_before_or_after_init() {
    for steps in ["git lfs install; tagout init", "tagout init; git lfs install"] {
        let world = World::with_files(FILES);
        world.sh("human", steps).ok();
        pair(&world)[0].news();
        world.sh("human", "git lfs install; git lfs update; tagout doctor").ok();
        for hook in ["post-commit", "post-checkout"] {
            let text = world.read(&format!(".git/hooks/{hook}"));
            assert!(text.contains(&format!("git lfs {hook}")) && text.contains(">>> tagout"), "{steps}: {text}");
        }
        world.sh("alice", "tagout reserve a.txt; echo x >> a.txt; git commit -qam x").ok();
        assert_eq!(world.held_by("alice"), [""; 0], "post-commit did not run");
        world.human(&["uninstall"]).ok();
        assert_eq!(world.read(".git/hooks/post-commit").lines().count(), 3);
    }
}

#[test]
#[ignore = "needs git-lfs"]
fn git_lfs_does_not_overwrite_commands_that_were_added_to_tagouts_hook() {
    let world = World::guarded(FILES);
    world.append(".git/hooks/post-commit", "touch ../mine");
    pair(&world)[0].news();
    world.sh("human", "git lfs install || :; git commit -q --allow-empty -m x").ok();
    assert!(world.exists("../mine"));
}

#[test]
#[ignore = "needs git-lfs"]
fn an_lfs_object_that_is_not_here_is_not_fetched_and_stops_only_its_own_revert() {
    let world = World::with_files(FILES);
    world.sh("human", r"git lfs install; git lfs track '*.bin'; printf '\0one' > one.bin; printf '\0two' > two.bin; touch -t 202001010000 *.bin; git add -A; git commit -qm lfs; tagout init").ok();
    // Any download would run this.
    world.sh("human", r#"git config lfs.standalonetransferagent spy; git config lfs.customtransfer.spy.path touch; git config lfs.customtransfer.spy.args ../fetched
        rm "$(grep -rl two .git/lfs/objects)""#).ok();
    let [alice, _] = pair(&world);
    // Neither file has been seen, so each one's old version has to come from git.
    alice.sh(r"tagout run --lock file:one.bin --lock file:two.bin -- sh -c 'for n in $(echo one two); do printf new > $n.bin; done'; echo alice >> a.txt").allowed();
    world.human(&["status"]).ok().says("a.txt");
    alice.stop();
    world.human(&["revert", "alice"]).exits(3).says("two.bin").says("could not be had from git");
    world.human(&["revert", "alice", "--mode", "partial1"]).ok();
    assert_eq!(["one.bin", "two.bin", "a.txt"].map(|path| world.read(path)), ["\0one", "new", FILES[0].1]);
    assert!(!world.exists("../fetched"));
}
