//! `tagout hook CLIENT`. It always exits with 0: clients take other codes for a denial.

use std::{
    io::{self, Write},
    panic::{self, AssertUnwindSafe},
    path::Path,
    process::ExitCode,
};

use serde_json::Value;

use super::{claude, codex, cursor, gemini, opencode, payload};
use crate::{
    agents::{
        Client,
        turn::{self, Decision, Event},
    },
    base::{Error, Result, env},
};

/// One client's dialect.
pub struct Adapter {
    /// Nothing for an event that tagout has no use for. The path is this process's folder.
    pub event: fn(&Value, &Path) -> Result<Option<Event>>,
    /// It never approves a call, which would skip the prompt that the user's settings ask for.
    pub answer: fn(&Value, &Decision) -> Value,
}

fn adapter(client: Client, payload: &Value) -> Adapter {
    match client {
        // Cursor also runs the hooks in Claude Code's settings.
        Client::Claude if payload["cursor_version"].is_string() => cursor::ADAPTER,
        Client::Claude => claude::ADAPTER,
        Client::Codex => codex::ADAPTER,
        Client::Cursor => cursor::ADAPTER,
        Client::Gemini => gemini::ADAPTER,
        Client::OpenCode => opencode::ADAPTER,
    }
}

pub fn run(client: Client, folder: &Path) -> ExitCode {
    let folder = folder.canonicalize().unwrap_or_else(|_| "/".into());
    let mut payload = Value::Null;
    let decide = AssertUnwindSafe(|| {
        payload = payload::read(io::stdin().lock())?;
        assert!(env::test_control("TAGOUT_TEST_PANIC").is_none(), "a test asked for a panic");
        (adapter(client, &payload).event)(&payload, &folder)?.map_or_else(|| Ok(Decision::default()), turn::handle)
    });
    let outcome = panic::catch_unwind(decide).unwrap_or_else(|cause| {
        let message = cause.downcast_ref::<String>().map(String::as_str).or(cause.downcast_ref::<&str>().copied());
        Err(Error::internal(format!("the hook failed: {}", message.unwrap_or("it panicked"))))
    });
    let decision = outcome.unwrap_or_else(|error| {
        let is_installed = [payload::folder(&payload, "cwd", &folder), folder].iter().any(|it| turn::is_installed(it));
        if is_installed { Decision::failed(&error) } else { Decision::default() }
    });
    let answer = (adapter(client, &payload).answer)(&payload, &decision);
    if !answer.is_null() {
        writeln!(io::stdout(), "{answer}").ok();
    }
    ExitCode::SUCCESS
}
