//! Whole files, and files as people really save them.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::support::{World, work::one_file};

fn as_agent(world: &World, agent: &str, script: &str) {
    world.sh(agent, &format!("tagout reserve .; {script}; tagout release --all")).ok();
}

#[test]
fn the_revert_is_exact_to_the_byte() {
    let cases: [(&str, &[u8], &[u8], &str); 6] = [
        ("no-newline", b"a\nb", b"a\nb\nalice", "--a"),
        ("saved-as-crlf", b"a\nb\n", b"a\r\nalice\r\nb\r\n", "-a-"),
        ("mixed", b"a\r\nb\nc\r", b"a\r\nalice\nb\nc\r", "-a--"),
        ("中文.txt", b"\xd6\xd0\xce\xc4\n", b"\xd6\xd0\xce\xc4\n\xb0\xae\xc0\xf6\n", "-a"),
        ("bom", b"\xef\xbb\xbfa\n", b"\xef\xbb\xbfa\nalice\n", "-a"),
        ("utf-16", b"\xff\xfea\0\n\0", b"\xff\xfea\0\n\0b\0\n\0", "a"),
    ];
    let world = World::guarded(&[]);
    cases.iter().for_each(|(path, base, ..)| world.write(path, base));
    world.sh("human", "git add -A; git commit -qm base").ok();
    world.run("alice", &["reserve", "."]).ok();
    cases.iter().for_each(|(path, _, edited, _)| world.write(path, edited));
    world.run("alice", &["release", "--all"]).ok();
    cases.iter().for_each(|(path, .., credit)| assert_eq!(world.blame(path), *credit, "{path}"));
    world.human(&["revert", "alice"]).ok();
    cases.iter().for_each(|(path, base, ..)| assert_eq!(fs::read(world.repo.join(path)).unwrap(), *base, "{path}"));
    world.human(&["restore"]).ok();
    cases
        .iter()
        .for_each(|(path, _, edited, _)| assert_eq!(fs::read(world.repo.join(path)).unwrap(), *edited, "{path}"));
}

#[test]
fn conversions_by_git_shift_no_credit() {
    for (prepare, checked_out) in [
        ("git config core.autocrlf true", "a\r\nkey\r\n"),
        (
            "git config filter.up.smudge 'sed s/key/KEY/'; git config filter.up.clean 'sed s/KEY/key/'; echo 'f filter=up' > .git/info/attributes",
            "a\nKEY\n",
        ),
    ] {
        let world = one_file("a|key");
        world.sh("human", &format!("{prepare}; rm f; git checkout -q f")).ok();
        assert_eq!(world.read("f"), checked_out);
        as_agent(&world, "alice", "echo alice >> f");
        assert_eq!(world.blame("f"), "--a", "{prepare}");
        world.run("alice", &["commit", "-m", "mine"]).ok();
        assert_eq!(world.committed("HEAD", "f"), "a|key|alice");
        world.sh("human", "rm f; git checkout -q f").ok();
        assert_eq!(world.blame("f"), "--a");
        world.human(&["revert", "alice"]).ok();
        assert_eq!(world.read("f"), checked_out);
    }
}

#[test]
fn created_deleted_and_renamed_files_are_undone() {
    let world = World::guarded(&[("dir/gone", "was here\n"), ("old", "one\ntwo\nthree\n"), ("empty", "")]);
    as_agent(
        &world,
        "alice",
        "mkdir -p deep/er; echo new > deep/er/new; : > blank; rm -r dir empty; mv old renamed; echo alice >> renamed",
    );
    assert_eq!(world.blame("renamed"), "---a");
    world
        .human(&["revert", "alice"])
        .ok()
        .says("rename renamed to old")
        .says("create dir/gone")
        .says("delete deep/er/new");
    assert_eq!((world.git(&["status", "--porcelain"]), world.exists("deep")), (String::new(), false));
    world.human(&["restore"]).ok();
    assert_eq!(
        (world.blame("renamed"), world.exists("old"), world.exists("blank"), world.exists("dir")),
        ("---a".into(), false, true, false)
    );
    world.human(&["revert", "alice"]).ok();
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_created_file_stays_while_it_has_others_lines() {
    let world = World::guarded(&[]);
    world.edit("alice", "new", "alice");
    world.edit("bob", "new", "alice|bob");
    world.human(&["revert", "alice"]).ok().says("new stays");
    assert_eq!(world.text("new"), "bob");
    world.human(&["revert", "bob"]).ok();
    assert!(!world.exists("new"));
}

#[test]
fn a_taken_path_is_a_conflict() {
    for (by_alice, by_bob) in
        [("rm f", "echo other > f"), ("rm f", "mkdir f; echo other > f/x"), ("mv f g", "echo other > f")]
    {
        let world = one_file("one|two");
        as_agent(&world, "alice", by_alice);
        as_agent(&world, "bob", by_bob);
        let before = world.git(&["status", "--porcelain"]);
        assert_eq!(
            world.human(&["revert", "alice", "--json"]).refused().json()["conflicts"][0]["kind"],
            "path_taken",
            "{by_alice}; {by_bob}"
        );
        assert_eq!(world.git(&["status", "--porcelain"]), before);
    }
}

#[test]
fn a_file_that_another_deleted_stays_deleted() {
    let world = one_file("one|two|three|four");
    world.edit("alice", "f", "one|three|FOUR|alice");
    as_agent(&world, "bob", "rm f");
    world.human(&["revert", "alice"]).ok();
    assert!(!world.exists("f"));
}

#[test]
fn binaries_links_and_modes_are_undone_whole_if_unchanged() {
    let world = World::guarded(&[("image", "\0one"), ("script", "run\n"), ("secret", "1\n")]);
    world.sh("human", "ln -s script link; git add link; git commit -qm link; chmod 600 secret").ok();
    as_agent(&world, "alice", "printf '\\0two' > image; ln -sfn image link; chmod +x script; echo alice >> secret");
    world.human(&["revert", "alice"]).ok();
    assert_eq!(world.git(&["status", "--porcelain"]), "");
    assert_eq!(fs::metadata(world.repo.join("secret")).unwrap().permissions().mode() & 0o777, 0o600);
    world.human(&["restore"]).ok();
    as_agent(&world, "bob", "printf '\\0three' > image");
    assert_eq!(world.human(&["revert", "alice", "--json"]).refused().json()["conflicts"][0]["kind"], "changed");
    assert_eq!(world.read("image"), "\0three");
}

#[test]
fn a_long_file_is_tracked_whole_and_a_huge_one_is_a_conflict() {
    let world = World::guarded(&[]);
    let long = "a line of a very long file\n".repeat(700_000);
    world.write("long", &long);
    world.edit_bytes("alice", "long", format!("{long}alice\n").as_bytes());
    assert_eq!(world.blame("long"), "a");
    fs::File::create(world.repo.join("huge")).unwrap().set_len(129 << 20).unwrap();
    world.run("alice", &["record", "huge"]).ok();
    world.human(&["revert", "alice"]).refused().says("(too_large) at huge");
    world.human(&["revert", "alice", "huge", "--mode", "force"]).refused();
    world.human(&["revert", "alice", "--mode", "partial1"]).ok().says("(too_large) at huge");
    assert!(world.read("long") == long && world.exists("huge"));
}

#[test]
fn no_revert_writes_through_a_link_or_into_git() {
    for target in ["../outside", ".git/inside"] {
        let world = World::guarded(&[("dir/f", "1\n"), ("g", "1\n")]);
        as_agent(&world, "alice", "rm -r dir; echo alice >> g");
        world.sh("human", &format!("mkdir {target}; ln -s {target} dir; cp g {target}/g; ln -sf {target}/g g")).ok();
        for mode in ["partial2", "force"] {
            world.human(&["revert", "alice", "--mode", mode]);
            assert_eq!(
                (world.exists(&format!("{target}/f")), world.text(&format!("{target}/g"))),
                (false, "1|alice".into()),
                "{mode}"
            );
        }
    }
}
