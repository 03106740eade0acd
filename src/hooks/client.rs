//! `tagout hook CLIENT`. It always exits with 0: clients take other codes for a denial.

use std::{io, io::Write, panic, panic::AssertUnwindSafe, path::Path, process::ExitCode};

use serde_json::Value;

use crate::{
    base::{Error, Result, env},
    clients,
    clients::{ClientRef, Decision, Event, HookInput, payload},
    context::Environment,
    hook_run,
    hook_run::repeats,
    setup::wiring,
    tools,
};

pub fn run(client: ClientRef, folder: &Path) -> ExitCode {
    let folder = folder.canonicalize().unwrap_or_else(|_| "/".into());
    let mut payload = Value::Null;
    let decide = AssertUnwindSafe(|| {
        payload = payload::read(io::stdin().lock())?;
        assert!(env::test_control("TAGOUT_TEST_PANIC").is_none(), "a test asked for a panic");
        let is_tagout_tool = |name: &str| tools::all().iter().any(|tool| tool.name == name);
        let environment = Environment::of_process();
        let hook = HookInput { payload: &payload, folder: &folder, variables: &environment.variables, is_tagout_tool };
        let sender = clients::sender(client, &payload);
        let Some(event) = sender.parse(&hook)? else { return Ok(Decision::default()) };
        let handle = |event| handle(event, payload["model"].as_str(), &environment);
        match sender.event_key(&payload) {
            Some(key) => repeats::unless_repeated(event, (client, key), &environment, handle),
            None => handle(event),
        }
    });
    let outcome = panic::catch_unwind(decide).unwrap_or_else(|cause| {
        let message = cause.downcast_ref::<String>().map(String::as_str).or(cause.downcast_ref::<&str>().copied());
        Err(Error::internal(format!("the hook failed: {}", message.unwrap_or("it panicked"))))
    });
    let decision = outcome.unwrap_or_else(|error| {
        let is_installed =
            [payload::folder(&payload, "cwd", &folder), folder].iter().any(|it| hook_run::is_installed(it));
        if is_installed { hook_run::failure(&error) } else { Decision::default() }
    });
    let answer = clients::sender(client, &payload).answer(&payload, &decision);
    if !answer.is_null() {
        writeln!(io::stdout(), "{answer}").ok();
    }
    ExitCode::SUCCESS
}

fn handle(event: Event, model: Option<&str>, environment: &Environment) -> Result<Decision> {
    let wiring = wiring::keep_up(&event.folder, environment);
    let mut decision = hook_run::handle(event, model, environment, wiring.is_unguarded)?;
    if let Some(warning) = wiring.warning {
        decision.warning =
            Some(format!("tagout: {warning}\n{}", decision.warning.unwrap_or_default()).trim_end().to_owned());
    }
    Ok(decision)
}
