//! A line on the terminal for a command that takes long, and a word on what is left if it is interrupted.

use std::{
    io::{self, IsTerminal},
    thread,
    time::{Duration, Instant},
};

use console::Term;

use super::terminal;
use crate::{
    base::progress::{self, Job},
    process,
};

const DELAY: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);

pub fn show_on_terminal() {
    if !io::stderr().is_terminal() {
        return;
    }
    let started = Instant::now();
    let show = move || {
        thread::sleep(DELAY);
        // What a script starts with `&` has no terminal to read from, and has to go on ignoring Ctrl-C.
        if io::stdin().is_terminal() {
            process::before_ending_by_signal(say_what_is_left).ok();
        }
        loop {
            draw(started.elapsed());
            thread::sleep(TICK);
        }
    };
    thread::Builder::new().spawn(show).ok();
}

fn headline(job: &Job) -> String {
    if job.total < 2 { job.what.to_owned() } else { format!("{}: {} of {}", job.what, job.done, job.total) }
}

fn hide() {
    Term::stderr().clear_line().ok();
}

fn draw(elapsed: Duration) {
    let mut jobs = progress::jobs();
    let Some(job) = &jobs.current else { return };
    let line = format!("{} ({} s)", headline(job), elapsed.as_secs());
    hide();
    // A line that wraps could not be taken back.
    terminal::err(&*console::truncate_str(&line, usize::from(Term::stderr().size().1).saturating_sub(1), ""));
    jobs.hide = Some(hide);
}

fn say_what_is_left() {
    if let Some(job) = progress::jobs().current.take() {
        hide();
        terminal::say(&format!("interrupted. {}. {}", headline(&job), job.if_stopped));
    }
}
