//! `tagout hook CLIENT`. It always exits with 0: clients take other codes for a denial.

use std::{io, io::Write, panic, panic::AssertUnwindSafe, path::Path, process::ExitCode};

use serde_json::Value;

use crate::{
    base::{Error, Result, env, env::Variables},
    clients,
    clients::{ClientRef, Decision, Event, HookInput, Moment, ToolUse, config::SCOPE_VARIABLE, payload},
    context::Environment,
    hook_run,
    hook_run::{delegates, repeats},
    setup::{everywhere, global, repositories, wiring},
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
        let scope = environment.variables.text(SCOPE_VARIABLE).filter(|scope| scope == "user").unwrap_or_default();
        handle(event, format!("{client:?} {scope}"), payload["model"].as_str(), &environment)
    });
    let outcome = panic::catch_unwind(decide).unwrap_or_else(|cause| {
        let message = cause.downcast_ref::<String>().map(String::as_str).or(cause.downcast_ref::<&str>().copied());
        Err(Error::internal(format!("the hook failed: {}", message.unwrap_or("it panicked"))))
    });
    let decision = outcome.unwrap_or_else(|error| {
        let is_installed = [payload::folder(&payload, "cwd", &folder), folder]
            .iter()
            .any(|it| hook_run::is_installed(it) || everywhere::is_due(it, &Variables::of_process()));
        if is_installed { hook_run::failure(&error) } else { Decision::default() }
    });
    let answer = clients::sender(client, &payload).answer(&payload, &decision);
    if !answer.is_null() {
        writeln!(io::stdout(), "{answer}").ok();
    }
    ExitCode::SUCCESS
}

/// `hook` tells this hook from others that may get the same event.
fn handle(event: Event, hook: String, model: Option<&str>, environment: &Environment) -> Result<Decision> {
    let mut repo = match (everywhere::cover(&event.folder, environment)?, &event.home) {
        (None, Some(home)) => everywhere::cover(home, environment)?,
        (repo, _) => repo,
    };
    // A session may edit a file of another repository, or be started in a folder that has several.
    if let Moment::Before(call) | Moment::After(call) = &event.moment
        && let ToolUse::Edit(edits) = &call.tool
    {
        for file in edits.iter().map(|edit| event.folder.join(&edit.path)) {
            if let Some(folder) = file.ancestors().skip(1).find(|folder| folder.is_dir())
                && repo.as_ref().is_none_or(|own| !folder.starts_with(&own.root))
            {
                repo = repo.or(everywhere::cover(folder, environment)?);
            }
        }
    }
    let Some(repo) = repo else {
        // Dotfiles bring the user's hooks to another machine, and not the record of them.
        if hook.ends_with("user")
            && matches!(event.moment, Moment::Start)
            && !global::is_installed(&environment.variables)
        {
            let warning = "tagout: its hooks are in your settings, but it is not set up on this machine. Run `tagout init --global`.";
            return Ok(Decision { warning: Some(warning.into()), ..Decision::default() });
        }
        return hook_run::handle(event, model, environment, false);
    };
    if matches!(event.moment, Moment::Start | Moment::Prompt(_)) {
        repositories::add(&repo, &environment.variables);
    }
    repeats::unless_repeated(event, hook, (&repo, environment.clock.now()), |mut event| {
        if event.session.client.properties().hides_parents {
            // In a sandbox that keeps this from being written, a sub-agent counts as an agent of its own.
            delegates::place(&mut event, &repo).ok();
        }
        handle_once(event, model, environment)
    })
}

fn handle_once(event: Event, model: Option<&str>, environment: &Environment) -> Result<Decision> {
    let wiring = wiring::keep_up(&event.folder, environment);
    let mut decision = hook_run::handle(event, model, environment, wiring.is_unguarded)?;
    if let Some(warning) = wiring.warning {
        decision.warning =
            Some(format!("tagout: {warning}\n{}", decision.warning.unwrap_or_default()).trim_end().to_owned());
    }
    Ok(decision)
}
