//! Real formatters on agents' lines.

use crate::support::{Run, World, work::python_tool};

#[test]
fn rustfmt_keeps_the_authors() {
    let base = "use std::fmt;\n\nfn base() {\n    let limit = 1;\n}\n";
    let world = World::guarded(&[("a.rs", base)]);
    let alice = "use std::fmt;|use std::cell::Cell;||fn base() {|let limit=compute(1,2);|}|fn alice(first_long_argument:Cell<u8>,second_long_argument:Cell<u8>,third_long_argument:Cell<u8>)->u8{match first_long_argument.get(){0=>{1},_=>2}}";
    world.edit("alice", "a.rs", alice);
    world.edit("bob", "a.rs", &format!("{alice}|fn bob(|)->u8|{{|7|}}"));
    // Through rustup, which needs the real home folder.
    std::process::Command::new("rustfmt").args(["--config-path", "/dev/null"]).arg(world.repo.join("a.rs")).run().ok();
    assert_eq!(world.blame("a.rs"), "a---a-aaaaaaaaaabbb", "{}", world.human(&["blame", "a.rs"]).stdout);
    world.human(&["revert", "alice"]).ok();
    assert_eq!(world.read("a.rs"), format!("{base}fn bob() -> u8 {{\n    7\n}}\n"));
}

#[test]
#[ignore = "needs ruff"]
fn ruff_keeps_the_authors_and_an_agents_formatting_can_be_reverted() {
    let world = World::guarded(&[("a.py", "x = 1\n")]);
    let alice = "x = 1|def alice(a,b = 'two'):|  return some_function_with_a_long_name(a, b) and another_function_with_a_long_name(b, a) and a|z={'k':1}";
    world.edit("alice", "a.py", alice);
    world.edit("bob", "a.py", &format!("{alice}|y=[ 1,2 ]"));
    let unformatted = world.read("a.py");
    world
        .sh(
            "carol",
            &format!(
                "tagout reserve a.py; {} format -q --no-cache a.py; tagout release a.py",
                python_tool("ruff").display()
            ),
        )
        .ok();
    assert_eq!(world.blame("a.py"), "-aaaaaaaaaaab", "{}", world.human(&["blame", "a.py"]).stdout);
    world.human(&["revert", "alice"]).ok();
    assert_eq!(world.read("a.py"), "x = 1\ny = [1, 2]\n");
    world.human(&["restore"]).ok();
    world.human(&["revert", "carol"]).ok();
    assert_eq!(world.read("a.py"), unformatted);
}
