//! The tools whose arguments have another shape than their request, which some other tool or command takes whole.

use std::{ffi::OsString, time::Duration};

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    base::{AgentName, Error, LeaseId, Result},
    context::argument::{AnyPayload, Minutes, Optional, Patience, Payload, Seconds, Word, Words},
    coord::ThreadId,
    ops::{
        LeaseSelection, Release,
        board::{Finish, SetNote, TaskOutcome},
        locks::{Kill, KillScope, Lock, Safety},
        mail::{Negotiate, Respond, Response},
    },
};

#[derive(Deserialize, JsonSchema)]
pub struct ReleaseFiles {
    /// Such as lease-7
    #[serde(default)]
    reservation_ids: Vec<LeaseId>,
    /// Files, folders or globs
    #[serde(default, with = "Words")]
    patterns: Vec<OsString>,
}

pub fn release_files(ReleaseFiles { reservation_ids: ids, patterns }: ReleaseFiles) -> Result<Release> {
    Ok(Release { selection: LeaseSelection::Some { ids, patterns }, force: false })
}

#[derive(Deserialize, JsonSchema)]
pub struct RequestRelease {
    /// File, folder or glob
    #[serde(with = "Word")]
    pattern: OsString,
    /// Why; others see it
    reason: String,
    /// The holder; default any
    #[serde(default, with = "Optional")]
    agent_name: Option<AgentName>,
}

pub fn request_release(RequestRelease { pattern, reason, agent_name }: RequestRelease) -> Result<Negotiate> {
    Ok(Negotiate { pattern, reason, holder: agent_name, only_ask: true, ..Negotiate::default() })
}

#[derive(Deserialize, JsonSchema)]
pub struct RespondToRelease {
    /// From the request
    thread_id: ThreadId,
    /// Your answer
    action: Action,
    /// For defer, up to 60
    #[serde(default, with = "Minutes")]
    eta_minutes: Option<Duration>,
    /// Why; others see it
    #[serde(default)]
    reason: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Release,
    Defer,
}

pub fn respond_to_release(args: RespondToRelease) -> Result<Respond> {
    let response = match args.action {
        Action::Release => Response::Release,
        Action::Defer => Response::Defer(args.eta_minutes),
    };
    Ok(Respond { thread: args.thread_id, response, reason: args.reason })
}

#[derive(Deserialize, JsonSchema)]
pub struct LockResource {
    /// Or a pool, or host:NAME
    name: String,
    /// Default 900
    #[serde(default, with = "Seconds")]
    ttl_seconds: Option<Duration>,
    /// Wait up to 50
    #[serde(default, with = "Patience")]
    wait_seconds: Duration,
    /// From a wait that ran out
    #[serde(default, with = "Optional")]
    wake_token: Option<String>,
    /// Why; others see it
    #[serde(default)]
    reason: String,
    /// Take it from its holder
    #[serde(default)]
    force: bool,
}

pub fn lock_resource(args: LockResource) -> Result<Lock> {
    let LockResource { name, ttl_seconds: ttl, wait_seconds: wait, wake_token, reason, force } = args;
    Ok(Lock { names: vec![name], ttl, wait, wake_token, reason, force, resolved: None })
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    Orphans,
    All,
    Instance,
}

#[derive(Deserialize, JsonSchema)]
pub struct KillResource {
    /// Which resources
    mode: Mode,
    /// For mode=instance
    name: Option<String>,
    /// force also ends those in use
    safety: Option<Safety>,
    /// Only show it
    #[serde(default)]
    dry_run: bool,
}

pub fn kill_resource(args: KillResource) -> Result<Kill> {
    let scope = match (args.mode, args.name.filter(|name| !name.is_empty())) {
        (Mode::Instance, Some(name)) => KillScope::Instance(name),
        (Mode::Orphans, None) => KillScope::Orphans,
        (Mode::All, None) => KillScope::All,
        _ => return Err(Error::invalid("a name goes with mode=instance, and only with it", "Give both, or neither.")),
    };
    Ok(Kill { scope, safety: args.safety.unwrap_or_default(), dry_run: args.dry_run })
}

#[derive(Deserialize, JsonSchema)]
pub struct SetNoteIf {
    /// The note's key
    key: String,
    /// Its value now
    #[serde(with = "Payload")]
    expected_value: String,
    /// Any text
    #[serde(with = "Payload")]
    new_value: String,
    /// Drop it after this long
    #[serde(default, with = "Seconds")]
    ttl_seconds: Option<Duration>,
}

pub fn set_note_if(args: SetNoteIf) -> Result<SetNote> {
    Ok(SetNote { key: args.key, value: args.new_value, expected: Some(args.expected_value), ttl: args.ttl_seconds })
}

#[derive(Deserialize, JsonSchema)]
pub struct FailTask {
    /// From claim_next_task
    lease_token: LeaseId,
    /// What went wrong
    #[serde(default, with = "AnyPayload")]
    error: Option<String>,
    /// Another go, after 1 to 20 s
    #[serde(default)]
    requeue: bool,
}

pub fn fail_task(args: FailTask) -> Result<Finish> {
    let outcome = if args.requeue { TaskOutcome::Requeue } else { TaskOutcome::Failed };
    Ok(Finish { token: args.lease_token, outcome, result: None, error: args.error })
}
