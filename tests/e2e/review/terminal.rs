//! A review through a real pseudo-terminal.

use super::{pair, three_hunks, waiting};
use crate::support::BIN;

#[test]
fn each_key_decides_one_hunk_and_an_agents_text_stays_text() {
    let world = three_hunks();
    let [alice, bob] = pair(&world);
    alice.edit("b.txt", "alpha", "alpha \x1b[2J wiped").allowed();
    let mut command = world.command(BIN);
    command.arg("review").env("TERM", "xterm").stdin(std::process::Stdio::inherit());
    let mut terminal = rexpect::session::spawn_command(command, Some(120_000)).unwrap();
    let mut press = |shown: &str, keys: &str, meanwhile: &dyn Fn()| {
        let screen = terminal.exp_string("[q]uit: ").unwrap();
        assert!(screen.contains(shown) && !screen.contains("\x1b[2J"), "no {shown:?} in {screen:?}");
        meanwhile();
        let (key, words) = keys.split_at(1);
        terminal.send(key).and_then(|_| terminal.flush()).unwrap();
        if !words.is_empty() {
            terminal
                .exp_string(": ")
                .and_then(|_| terminal.send(&format!("{words}\n")))
                .and_then(|_| terminal.flush())
                .unwrap();
        }
    };
    press("\x1b[32m+first", "k", &|| {});
    press("+second", "k", &|| drop(alice.edit("a.txt", "second", "second\nunseen")));
    press("+unseen", "w\nnot needed", &|| {});
    press("\x1b[7m", "s", &|| {});
    press("+by bob", "csay more\nerror: broken\nrk", &|| {});
    terminal.exp_string("2 hunks left to review").unwrap();
    assert!(waiting(&world).starts_with("+by bob -alpha|") && !world.read("a.txt").contains("second"));
    assert!(alice.news().contains("not needed") && bob.prompt("Go on").context.contains("error: broken"));
}

#[test]
fn a_long_review_shows_each_hunk_once() {
    let world = crate::clients::seat::world(&[("a.txt", "one\n")]);
    (10..35).for_each(|number| world.write(&format!("{number}.txt"), format!("line {number}\n")));
    world.run("alice", &["record", "."]).ok();
    let mut command = world.command(BIN);
    command.arg("review").stdin(std::process::Stdio::inherit());
    let mut terminal = rexpect::session::spawn_command(command, Some(120_000)).unwrap();
    for (shown, key) in [("+line 10", "r"), ("(2/25)", "k"), ("+line 12", "q")] {
        assert!(terminal.exp_string("[q]uit: ").unwrap().contains(shown), "{shown}");
        terminal.send(key).and_then(|_| terminal.flush()).unwrap();
    }
    terminal.exp_string("23 hunks left to review").unwrap();
    assert!(!world.exists("10.txt") && world.exists("11.txt"));
}
