//! A long job on a real pseudo-terminal.

use std::process::Command;

use rexpect::session::PtySession;

use crate::support::{BIN, World};

/// A revert of two files, which stops after the first until the file `go` is there.
fn slow_revert() -> (World, PtySession) {
    let world = World::guarded(&[("a.txt", "one\n"), ("b.txt", "one\n")]);
    let mut command = world.command(BIN);
    command.args(["revert", "alice"]);
    let terminal = start(&world, command);
    (world, terminal)
}

fn start(world: &World, mut command: Command) -> PtySession {
    world.edit("alice", "a.txt", "one|two");
    world.edit("alice", "b.txt", "one|two");
    command.env("TERM", "xterm").stdin(std::process::Stdio::inherit());
    command.env(
        "TAGOUT_TEST_MEANWHILE",
        "rewrite-replaced-0 trap '' INT; until [ -e ../go ] || [ ! -e ../home ]; do sleep 0.05; done",
    );
    let mut terminal = rexpect::session::spawn_command(command, Some(120_000)).unwrap();
    terminal.exp_string("Putting files in place: 1 of 2 (").unwrap();
    terminal
}

#[test]
fn it_shows_how_far_it_is_and_takes_that_line_back() {
    let (world, mut terminal) = slow_revert();
    world.write("../go", "");
    let rest = terminal.exp_eof().unwrap();
    assert!(rest.rsplit("\x1b[2K").next().unwrap().starts_with("Reverted"), "{rest:?}");
}

#[test]
fn an_interruption_says_what_is_done_and_the_next_command_finishes() {
    let (world, mut terminal) = slow_revert();
    terminal.send_control('c').unwrap();
    terminal.exp_string("interrupted. Putting files in place: 1 of 2. Nothing is lost").unwrap();
    world.write("../go", "");
    terminal.exp_eof().unwrap();
    world.human(&["status"]).ok().says("finished the interrupted");
    assert_eq!([world.text("a.txt"), world.text("b.txt")], ["one", "one"]);
}

#[test]
fn in_the_background_of_a_script_it_goes_on_ignoring_ctrl_c() {
    let world = World::guarded(&[("a.txt", "one\n"), ("b.txt", "one\n")]);
    let mut script = world.command("sh");
    script.args(["-c", r#"trap '' INT; "$0" revert alice & wait"#, BIN]);
    let mut terminal = start(&world, script);
    terminal.send_control('c').unwrap();
    world.write("../go", "");
    terminal.exp_string("Reverted").unwrap();
}
