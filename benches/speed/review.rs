//! A review on a terminal.

use crate::{
    hooks::one_edit,
    support::BIN,
    table::{Times, git, in_turns, row, timed},
    trees,
};

pub fn all() {
    let world = trees::of_size(5_000);
    for index in 0..200 {
        world.write(&trees::path(index), world.read(&trees::path(index)).replace("input + step", "input * step"));
    }
    world.run("alice", &["record", "packages"]).ok();
    assert_eq!(world.json("human", &["review"])["total"], 2000);
    // Git reads a file again and again while it is no older than the index.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    let open = || {
        let mut command = world.command(BIN);
        command.arg("review").stdin(std::process::Stdio::inherit());
        rexpect::session::spawn_command(command, Some(60_000)).unwrap()
    };
    // The library's own way of waiting sleeps for a tenth of a second at a time.
    let wait_for_prompt = |terminal: &mut rexpect::session::PtySession| {
        let mut screen = String::new();
        while !screen.ends_with("[q]uit: ") {
            match terminal.try_read() {
                Some(letter) => screen.push(letter),
                None => std::thread::sleep(std::time::Duration::from_micros(200)),
            }
        }
    };
    let (times, base) = in_turns(10, |_| {
        let mut terminal = None;
        (timed(|| wait_for_prompt(terminal.insert(open()))), git(&world, &["diff", "HEAD"]))
    });
    row("The first of 2,000 hunks in 200 files, on a terminal", &times, "`git diff HEAD`", base.median(), 3.0);

    let mut terminal = open();
    wait_for_prompt(&mut terminal);
    let edits = Times((0..30).map(|round| one_edit(&world, "long.rs", round)).collect());
    for (key, work) in [("k", "The key that keeps one"), ("r", "The key that rejects one")] {
        let mut press = |_| {
            timed(|| {
                terminal.send(key).and_then(|_| terminal.flush()).unwrap();
                wait_for_prompt(&mut terminal);
            })
        };
        row(work, &Times((0..30).map(&mut press).collect()), "a lone edit", edits.median(), 1.0);
    }
}
