//! Tools for agents that each have a worktree.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Effect, Nothing, Set::Worktrees, Tool};
use crate::ops::worktrees::{Forecast, Land};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LandBranch {
    /// Default the main checkout's branch
    into: Option<String>,
    /// As one commit
    #[serde(default)]
    squash: bool,
    /// Only show it
    #[serde(default)]
    dry_run: bool,
}

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "forecast_conflicts",
            Worktrees,
            Effect::Reads,
            "Which worktrees would conflict, with both sides' lines, and an order to land in.",
            |_: Nothing| Ok(Forecast { names: Vec::new() }),
        ),
        Tool::new(
            "land_branch",
            Worktrees,
            Effect::RunsHooks,
            "Rebase your worktree's commits onto the main branch and fast-forward that. It never pushes.",
            |LandBranch { into, squash, dry_run }| {
                Ok(Land { into: into.filter(|into| !into.is_empty()), squash, dry_run, ..Land::default() })
            },
        ),
    ]
}
