//! `watch`: the status, shown again whenever it changes.

use std::{
    io,
    io::{IsTerminal, Write},
    process::ExitCode,
    time::{Duration, Instant},
};

use super::Terminal;
use crate::{
    base::{Error, Reader, Result, page::Page, text},
    ops::status::{Overview, Status},
    runner,
    runner::{Answer, Needs},
};

/// Times count down and files change without a signal.
const TICK: Duration = Duration::from_secs(2);
const LONGEST_REST: Duration = Duration::from_secs(5);
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

pub fn run(terminal: &Terminal) -> Result<ExitCode> {
    let mut call = runner::open_call(terminal.origin.clone(), Needs { lasting_stores: true, ..Needs::of::<Status>() })?;
    let signal = call.project.store()?.signal(None);
    let is_screen = io::stdout().is_terminal() && !terminal.json;
    let mut shown = None;
    loop {
        let mark = signal.mark();
        let started = Instant::now();
        let (answer, facts) = match call.run(&mut Status { page: Page::everything() }) {
            Ok(overview) => (Answer::of(&overview, Reader::Shell)?, facts(&overview)),
            // A store that is busy or out of reach comes back, and the watching goes on.
            Err(error) if error.retryable => (outage(&error), serde_json::json!(error.code)),
            Err(error) => return Err(error),
        };
        // In a busy project this keeps watching to a small share of one core.
        let rest = (started.elapsed() * 5).clamp(Duration::from_millis(50), LONGEST_REST);
        let frame = if is_screen {
            format!("{CLEAR_SCREEN}{}\nWatching. Press Ctrl-C to stop.\n", answer.text)
        } else if shown.as_ref() == Some(&facts) {
            String::new()
        } else if terminal.json {
            format!("{}\n", answer.json)
        } else {
            format!("{}\n", answer.text)
        };
        if io::stdout().write_all(frame.as_bytes()).and_then(|()| io::stdout().flush()).is_err() {
            return Ok(ExitCode::SUCCESS);
        }
        shown = Some(facts);
        std::thread::sleep(rest);
        signal.wait(mark, TICK);
    }
}

fn outage(error: &Error) -> Answer {
    let text = text::harmless(&format!("error: {error}\n"));
    Answer { json: error.to_json(), text, refused: false, mail: Default::default(), warnings: Vec::new() }
}

/// The overview without what merely counts time, so that a pipe gets only real changes.
fn facts(overview: &Overview) -> serde_json::Value {
    fn strip(value: &mut serde_json::Value) {
        match value {
            serde_json::Value::Array(items) => {
                for item in items {
                    strip(item);
                }
            }
            serde_json::Value::Object(fields) => {
                fields.retain(|key, _| key != "now" && !key.ends_with("_seconds"));
                for field in fields.values_mut() {
                    strip(field);
                }
            }
            _ => {}
        }
    }
    let mut facts = serde_json::json!(overview);
    strip(&mut facts);
    facts
}
