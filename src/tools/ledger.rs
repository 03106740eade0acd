//! Tools about credit: who wrote what, and reverting or committing one agent's lines.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Effect, Set::Core, Tool, moment, optional, words};
use crate::{
    base::page::Page,
    ops::{Contributions, Record, Restore, Revert, RevertMode, SavedChoice, commit::Commit},
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListContributions {
    /// Only this agent's
    author: Option<String>,
    /// Such as 2h
    since: Option<String>,
    /// In a task, reason or path
    grep: Option<String>,
    /// Give this file's blame
    path: Option<String>,
    limit: Option<usize>,
    cursor: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RevertAgent {
    /// Whose; optional with a turn id
    author: Option<String>,
    /// turn-7, task-3 or last
    turn: Option<String>,
    /// Only these
    #[serde(default)]
    paths: Vec<String>,
    /// What to do on a conflict
    #[serde(default)]
    mode: RevertMode,
    /// Such as 2h
    since: Option<String>,
    /// Such as 1h
    until: Option<String>,
    /// Only show it
    #[serde(default)]
    dry_run: bool,
    /// A dry run's plan_id
    expect: Option<String>,
    /// Also lines that may be its
    #[serde(default)]
    include_uncertain: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RestoreFiles {
    /// Such as undo-7
    id: Option<String>,
    /// Only these
    #[serde(default)]
    paths: Vec<String>,
    /// Only show it
    #[serde(default)]
    dry_run: bool,
    /// On a conflict, the whole file
    #[serde(default)]
    force: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CommitMyChanges {
    /// Commit message
    #[serde(default)]
    message: String,
    /// Only these
    #[serde(default)]
    paths: Vec<String>,
    /// Agents whose lines to add
    #[serde(default)]
    with: Vec<String>,
    /// Only show it
    #[serde(default)]
    dry_run: bool,
    /// Uncertain lines are yours
    #[serde(default)]
    include_uncertain: bool,
    /// They are not yours
    #[serde(default)]
    leave_uncertain: bool,
    /// Add to your last commit
    #[serde(default)]
    amend: bool,
    /// Only turn-7, task-3 or last
    turn: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RecordChanges {
    /// Files, folders or globs
    paths: Vec<String>,
    /// Call so ahead of the edit
    #[serde(default)]
    before: bool,
}

fn given(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "list_contributions",
            Core,
            Effect::Reads,
            "Each agent's work: task, files and turns.",
            |args: ListContributions| {
                let page = Page { limit: args.limit, cursor: args.cursor };
                Ok(Contributions {
                    author: optional(args.author)?,
                    since: moment(args.since)?,
                    grep: given(args.grep),
                    path: given(args.path).map(Into::into),
                    page,
                })
            },
        ),
        Tool::new(
            "record_changes",
            Core,
            Effect::Sets,
            "Credit yourself with what you changed in files that you had not reserved.",
            |args: RecordChanges| Ok(Record { paths: words(args.paths), before: args.before, reason: None }),
        ),
        Tool::new(
            "revert_agent",
            Core,
            Effect::Destroys,
            "Take out one agent's lines and put back what it replaced. On a conflict, abort changes nothing, partial1 reverts clean files, partial2 clean hunks too, force also removes others' lines.",
            |args: RevertAgent| {
                let RevertAgent { mode, dry_run, include_uncertain, .. } = args;
                let (since, until, expect) = (moment(args.since)?, moment(args.until)?, given(args.expect));
                Ok(Revert {
                    author: optional(args.author)?,
                    turn: optional(args.turn)?,
                    paths: words(args.paths),
                    mode,
                    since,
                    until,
                    only: false,
                    dry_run,
                    expect,
                    include_uncertain,
                })
            },
        ),
        Tool::new(
            "restore_files",
            Core,
            Effect::Destroys,
            "Undo a revert (your latest by default), or merge wiped work back by its id.",
            |args: RestoreFiles| {
                let choice = SavedChoice { id: optional(args.id)?, paths: words(args.paths) };
                Ok(Restore { choice, dry_run: args.dry_run, force: args.force })
            },
        ),
        Tool::new(
            "commit_my_changes",
            Core,
            Effect::RunsHooks,
            "Commit your uncommitted lines and no one else's.",
            |args: CommitMyChanges| {
                Ok(Commit {
                    message: args.message,
                    paths: words(args.paths),
                    with: args.with,
                    dry_run: args.dry_run,
                    include_uncertain: args.include_uncertain,
                    leave_uncertain: args.leave_uncertain,
                    amend: args.amend,
                    turn: optional(args.turn)?,
                    ..Commit::default()
                })
            },
        ),
    ]
}
