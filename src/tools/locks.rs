//! Tools about named locks and host resources.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Effect, Nothing,
    Set::{Core, Locks},
    Tool, duration, optional, wait,
};
use crate::{
    base::{Error, Result, page::Page},
    ops::{
        Inspect, Leave,
        locks::{Kill, KillScope, ListLocks, Lock, Reap, RenewLock, Safety, Unlock},
    },
    setup,
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LockResource {
    /// Or a pool, or host:NAME
    name: String,
    /// Default 900
    ttl_seconds: Option<f64>,
    /// Wait up to 50
    wait_seconds: Option<f64>,
    /// From a wait that ran out
    wake_token: Option<String>,
    /// Why; others see it
    #[serde(default)]
    reason: String,
    /// Take it from its holder
    #[serde(default)]
    force: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct UnlockResource {
    /// The lock's name
    name: String,
    /// From the grant
    lock_token: Option<String>,
    /// End another agent's
    #[serde(default)]
    force: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LockResources {
    /// The locks' names
    names: Vec<String>,
    /// Default 900
    ttl_seconds: Option<f64>,
    /// Wait up to 50
    wait_seconds: Option<f64>,
    /// From a wait that ran out
    wake_token: Option<String>,
    /// Why; others see it
    #[serde(default)]
    reason: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RenewArguments {
    /// The lock's name
    name: String,
    /// From the grant
    lock_token: Option<String>,
    /// Default as before
    ttl_seconds: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListArguments {
    /// Only this one
    name: Option<String>,
    limit: Option<usize>,
    cursor: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    Orphans,
    All,
    Instance,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct KillResource {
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

fn lock(args: LockResources) -> Result<Lock> {
    Ok(Lock {
        names: args.names,
        reason: args.reason,
        ttl: duration("ttl_seconds", args.ttl_seconds, 1)?,
        wait: wait(args.wait_seconds)?,
        wake_token: args.wake_token.filter(|token| !token.is_empty()),
        ..Lock::default()
    })
}

fn kill(args: KillResource) -> Result<Kill> {
    let scope = match (args.mode, args.name.filter(|name| !name.is_empty())) {
        (Mode::Instance, Some(name)) => KillScope::Instance(name),
        (Mode::Orphans, None) => KillScope::Orphans,
        (Mode::All, None) => KillScope::All,
        _ => return Err(Error::invalid("a name goes with mode=instance, and only with it", "Give both, or neither.")),
    };
    Ok(Kill { scope, safety: args.safety.unwrap_or_default(), dry_run: args.dry_run })
}

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "lock_resource",
            Core,
            Effect::Destroys,
            "Lock something that is not a file, such as npm-install. host:NAME spans repositories. Asking again renews.",
            |LockResource { name, ttl_seconds, wait_seconds, wake_token, reason, force }| {
                Ok(Lock {
                    force,
                    ..lock(LockResources { names: vec![name], ttl_seconds, wait_seconds, wake_token, reason })?
                })
            },
        ),
        Tool::new(
            "unlock_resource",
            Core,
            Effect::Destroys,
            "Release your lock. Locks outlast your turn.",
            |args: UnlockResource| {
                Ok(Unlock { names: vec![args.name], token: optional(args.lock_token)?, force: args.force })
            },
        ),
        Tool::new("lock_resources", Locks, Effect::Sets, "Take several locks, all or nothing.", lock),
        Tool::new(
            "renew_lock",
            Locks,
            Effect::Sets,
            "Extend your lock. Fails if you lost it.",
            |args: RenewArguments| {
                let ttl = duration("ttl_seconds", args.ttl_seconds, 1)?;
                Ok(RenewLock { names: vec![args.name], token: optional(args.lock_token)?, ttl })
            },
        ),
        Tool::new(
            "list_locks",
            Locks,
            Effect::Reads,
            "Locks and resources: free, claimed, expired or dead_pid. With a name, that one and its processes.",
            |ListArguments { name, limit, cursor }| {
                Ok(ListLocks { name: name.filter(|name| !name.is_empty()), page: Page { limit, cursor } })
            },
        ),
        Tool::new(
            "reap_locks",
            Locks,
            Effect::Destroys,
            "Clear expired and dead holders' locks, end the processes of resources that nobody holds, and remove stale SingletonLock files.",
            |_: Nothing| Ok(Reap { dry_run: false }),
        ),
        Tool::new(
            "doctor",
            Locks,
            Effect::Reads,
            "Check the stores, the hooks and the resources. Says when to reap.",
            |_: Nothing| Ok(Inspect(setup::diagnose)),
        ),
        Tool::new("unregister_agent", Locks, Effect::Sets, "Leave, and release all that you hold.", |_: Nothing| {
            Ok(Leave)
        }),
        Tool::new(
            "kill_resource",
            Locks,
            Effect::Destroys,
            "End registered resources' processes. The default, idle-only, spares those in use.",
            kill,
        ),
    ]
}
