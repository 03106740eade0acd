//! Tools about credit: who wrote what, and reverting or committing one agent's lines.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Effect, Set::Core, Tool, optional, words};
use crate::{
    base::{Result, Time, page::Page},
    ops::{Contributions, Restore, Revert, RevertMode, SavedChoice, commit::Commit},
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListContributions {
    author: Option<String>,
    /// Such as 2h
    since: Option<String>,
    grep: Option<String>,
    path: Option<String>,
    limit: Option<usize>,
    cursor: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RevertAgent {
    author: String,
    #[serde(default)]
    paths: Vec<String>,
    #[serde(default)]
    mode: RevertMode,
    since: Option<String>,
    until: Option<String>,
    #[serde(default)]
    dry_run: bool,
    /// A dry run's plan_id
    expect: Option<String>,
    #[serde(default)]
    include_uncertain: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RestoreFiles {
    id: Option<String>,
    #[serde(default)]
    paths: Vec<String>,
    #[serde(default)]
    dry_run: bool,
    #[serde(default)]
    force: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CommitMyChanges {
    #[serde(default)]
    message: String,
    #[serde(default)]
    paths: Vec<String>,
    #[serde(default)]
    with: Vec<String>,
    #[serde(default)]
    dry_run: bool,
    #[serde(default)]
    include_uncertain: bool,
    #[serde(default)]
    leave_uncertain: bool,
    #[serde(default)]
    amend: bool,
}

fn given(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}

fn moment(text: Option<String>) -> Result<Option<Time>> {
    given(text).map(|text| Time::parse(&text, Time::now())).transpose()
}

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "list_contributions",
            Core,
            Effect::Reads,
            "Each agent's work: task, times and files. With path: who wrote each line of that file.",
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
            "revert_agent",
            Core,
            Effect::Destroys,
            "Take out one agent's lines and put back what it replaced. On a conflict, abort changes nothing, partial1 reverts clean files, partial2 clean hunks too, force also removes others' lines.",
            |args: RevertAgent| {
                let RevertAgent { mode, dry_run, include_uncertain, .. } = args;
                let (since, until, expect) = (moment(args.since)?, moment(args.until)?, given(args.expect));
                Ok(Revert {
                    author: args.author.parse()?,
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
            "Commit your uncommitted lines and no one else's. with: agents whose lines to add.",
            |args: CommitMyChanges| {
                Ok(Commit {
                    message: args.message,
                    paths: words(args.paths),
                    with: args.with,
                    dry_run: args.dry_run,
                    include_uncertain: args.include_uncertain,
                    leave_uncertain: args.leave_uncertain,
                    amend: args.amend,
                    ..Commit::default()
                })
            },
        ),
    ]
}
