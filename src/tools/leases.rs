//! Tools about file reservations.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Effect, Listing, Nothing, Set::Core, Tool, duration, wait, words};
use crate::{
    base::{LeaseId, page::Page},
    ops::{Check, LeaseSelection, MyReservations, Release, Reserve},
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReserveFiles {
    /// Files, folders or globs, from the repository root
    patterns: Vec<String>,
    /// Why; others see it
    reason: String,
    /// Default 15
    ttl_minutes: Option<f64>,
    /// Default true
    exclusive: Option<bool>,
    /// Up to 50
    wait_seconds: Option<f64>,
    /// From a wait that ran out
    wake_token: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReleaseFiles {
    /// Such as lease-7
    #[serde(default)]
    reservation_ids: Vec<LeaseId>,
    /// Files, folders or globs
    #[serde(default)]
    patterns: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CheckConflicts {
    /// Files, folders or globs
    patterns: Vec<String>,
    limit: Option<usize>,
    cursor: Option<String>,
}

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "reserve_files",
            Core,
            Effect::Sets,
            "Reserve files before you edit them, all or nothing. Asking again renews. If a wait runs out, call again with its wake_token to keep your place.",
            |args: ReserveFiles| {
                Ok(Reserve {
                    patterns: words(args.patterns),
                    reason: args.reason,
                    ttl: duration("ttl_minutes", args.ttl_minutes, 60)?,
                    shared: args.exclusive == Some(false),
                    wait: wait(args.wait_seconds)?,
                    wake_token: args.wake_token.filter(|token| !token.is_empty()),
                    request: None,
                })
            },
        ),
        Tool::new(
            "release_files",
            Core,
            Effect::Sets,
            "Release reservations by id or pattern. Naming part of a wider one gives up just that part.",
            |args: ReleaseFiles| {
                Ok(Release {
                    selection: LeaseSelection::Some { ids: args.reservation_ids, patterns: words(args.patterns) },
                    force: false,
                })
            },
        ),
        Tool::new(
            "release_all",
            Core,
            Effect::Sets,
            "Release all your file reservations. Call it when you are done.",
            |_: Nothing| Ok(Release { selection: LeaseSelection::All, force: false }),
        ),
        Tool::new("my_reservations", Core, Effect::Reads, "Your name and what you hold.", |args: Listing| {
            Ok(MyReservations { page: args.into() })
        }),
        Tool::new(
            "check_conflicts",
            Core,
            Effect::Reads,
            "See whether another agent is in the way of these patterns, without reserving.",
            |args: CheckConflicts| {
                Ok(Check { patterns: words(args.patterns), page: Page { limit: args.limit, cursor: args.cursor } })
            },
        ),
    ]
}
