//! Tracing callers, with made-up variables and process trees.

use std::time::Duration;

use tempfile::TempDir;

use super::*;
use crate::{
    base::{Clock, env::Variables},
    clients,
    clients::Session,
    context::{Environment, Origin, Project, Transport},
    coord::Agent,
    process::Running,
};

struct Machine {
    folder: TempDir,
    clock: Clock,
}

impl Machine {
    fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), clock: Clock::stopped() }
    }

    /// `variables` is `NAME=VALUE ...`, and `ancestors` is `PROGRAM:PID ...`, nearest first.
    fn project(&self, variables: &str, ancestors: &str) -> Project {
        let given = variables.split_whitespace().map(|pair| pair.split_once('=').unwrap());
        let variables = Variables::new(given.chain([("TAGOUT_HOST_DIR", self.folder.path().to_str().unwrap())]));
        let running = |text: &str| {
            let (name, pid) = text.split_once(':').unwrap();
            Running { process: format!("{pid}:1:another-host").parse().unwrap(), name: name.into(), parent: 0 }
        };
        let ancestors = Some(ancestors.split_whitespace().map(running).collect());
        Project::of(None, self.folder.path(), &Environment { variables, clock: self.clock.clone(), ancestors }).unwrap()
    }

    fn who(&self, transport: Transport, variables: &str, ancestors: &str) -> Agent {
        let origin = Origin { folder: self.folder.path().into(), name: None, transport };
        resolve(&self.project(variables, ancestors), &origin).unwrap().0
    }
}

fn hook(client: &str, id: &str, parent: Option<&str>) -> Transport {
    Transport::Hook(Session::new(clients::named(client).unwrap(), id, parent))
}

#[test]
fn a_shell_is_traced_to_its_agent() {
    let machine = Machine::new();
    for (client, name, ancestors) in
        [("claude", "ann", "claude:10"), ("codex", "bob", "codex:20"), ("gemini", "cat", "node:30")]
    {
        machine.who(hook(client, "1", None), &format!("TAGOUT_AGENT={name}"), ancestors);
    }
    for (variables, ancestors, agent) in [
        ("", "bash:1", "human"),
        ("TAGOUT_AGENT=dan", "bash:1", "dan"),
        ("CLAUDE_CODE_SESSION_ID=1", "bash:11 claude:10", "ann"),
        ("CLAUDE_CODE_SESSION_ID=unknown", "bash:11 claude:10", "human"),
        ("CLAUDE_CODE_SESSION_ID=1 TAGOUT_AGENT=dan", "bash:11 claude:10", "dan"),
        ("GEMINI_CLI=1", "bash:31 node:30", "cat"),
        ("GEMINI_CLI=1", "bash:41 node:40", "human"),
        // One client was started from the other's shell, and the nearer one runs the command.
        ("CLAUDE_CODE_SESSION_ID=1 CODEX_THREAD_ID=1", "bash:11 claude:10 bash:21 codex:20", "ann"),
        ("CLAUDE_CODE_SESSION_ID=1 CODEX_THREAD_ID=1", "bash:21 codex:20 bash:11 claude:10", "bob"),
        ("CLAUDE_CODE_SESSION_ID=1 CODEX_THREAD_ID=1", "", "bob"),
    ] {
        assert_eq!(
            machine.who(Transport::Shell, variables, ancestors).name.as_str(),
            agent,
            "{variables} under {ancestors}"
        );
    }
}

#[test]
fn each_session_gets_a_name_of_its_own() {
    let machine = Machine::new();
    for (id, parent, wait, agent) in [
        ("1", None, 0, "ann"),
        ("1", None, 0, "ann"),
        ("2", None, 0, "ann-2"),
        ("child", Some("1"), 0, "ann.1"),
        ("3", None, 3599, "ann-3"),
        // After an hour of silence the name is free again.
        ("4", None, 1, "ann"),
    ] {
        machine.clock.advance(Duration::from_secs(wait));
        assert_eq!(
            machine.who(hook("claude", id, parent), "TAGOUT_AGENT=ann", "claude:10").name.as_str(),
            agent,
            "{id}"
        );
    }
}

#[test]
fn a_session_of_a_client_that_this_version_does_not_know_is_no_error() {
    let machine = Machine::new();
    machine.who(hook("claude", "1", None), "TAGOUT_AGENT=ann", "claude:10");
    let store = machine.project("", "").store().unwrap();
    store.write(|tx| tx.execute("UPDATE sessions SET client = 'newer'", &[])).unwrap();
    assert_eq!(machine.who(Transport::Shell, "CLAUDE_CODE_SESSION_ID=1", "").name.as_str(), "ann");
}
