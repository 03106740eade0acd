//! The routes that run an operation. The router and the OpenAPI document are both made from these.

use std::{fmt, sync::LazyLock};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    base::{LeaseId, Result, page::Page},
    context::{Project, Reply},
    coord::activity,
    ops::{
        Blame, Diff, Inspect, LeaseSelection, ListTurns, Log, Release, Restorable, Settle, mail::MailLog,
        status::Status,
    },
    tools,
    tools::{Effect, Listing, Nothing, Set::Core, Tool, optional},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Get,
    Post,
}

pub struct Route {
    pub method: Method,
    pub path: String,
    pub tool: &'static Tool,
}

const SHORT: [(&str, &str); 6] = [
    ("lock", "reserve_files"),
    ("unlock", "release_files"),
    ("revert", "revert_agent"),
    ("restore", "restore_files"),
    ("contributions", "list_contributions"),
    ("agents", "list_agents"),
];

pub fn all() -> &'static [Route] {
    static OWN: LazyLock<Vec<Tool>> = LazyLock::new(own);
    static ROUTES: LazyLock<Vec<Route>> = LazyLock::new(|| {
        let at_top = |name: &str, tool: &'static Tool| {
            let method = if tool.effect == Effect::Reads { Method::Get } else { Method::Post };
            Route { method, path: format!("/{name}"), tool }
        };
        let named = |name| tools::find(name, &[]).expect("a short route names a core tool");
        let short = SHORT.iter().map(|(path, name)| at_top(path, named(name)));
        let own = OWN.iter().map(|tool| at_top(tool.name, tool));
        let by_name =
            tools::all().iter().map(|tool| Route { method: Method::Post, path: format!("/api/{}", tool.name), tool });
        short.chain(own).chain(by_name).collect()
    });
    &ROUTES
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Activity {
    /// Only these kinds, separated by commas
    kind: Option<String>,
    /// Leave out the routine of reservations
    #[serde(default)]
    story: bool,
    /// Words that an entry has to have
    grep: Option<String>,
    /// Only what this agent did
    author: Option<String>,
    /// How long ago, such as 2h, or a time
    since: Option<String>,
    limit: Option<usize>,
    cursor: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ForceUnlock {
    #[serde(default)]
    reservation_ids: Vec<LeaseId>,
    #[serde(default)]
    patterns: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct BlameFile {
    path: String,
    limit: Option<usize>,
    cursor: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct TurnsOf {
    /// Only this agent's
    author: Option<String>,
    limit: Option<usize>,
    cursor: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DiffOf {
    /// Whose work
    author: Option<String>,
    /// A turn's or a task's id, or last
    turn: Option<String>,
    /// How long ago, such as 2h, or a time
    since: Option<String>,
    /// The same
    until: Option<String>,
    /// Also the edits that may be the agent's
    #[serde(default)]
    include_uncertain: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct MessagesWith {
    /// Words that a message has to have
    grep: Option<String>,
    limit: Option<usize>,
    cursor: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SettleFile {
    path: String,
    /// The agent that wrote the lines. Without one they are hand edits
    author: Option<String>,
    /// Only edits up to this time, such as the latest `at` that `blame` showed
    until: Option<String>,
}

/// For a list that is whole unless the caller limits it.
fn whole(page: Page) -> Page {
    Page { limit: page.limit.or(Page::everything().limit), ..page }
}

/// What a person who watches needs, and an agent's tool list has no room for.
fn own() -> Vec<Tool> {
    vec![
        Tool::new(
            "status",
            Core,
            Effect::Reads,
            "Every agent with what it holds and waits for, open negotiations, and the human's unread mail.",
            |args: Listing| Ok(Status { page: whole(args.into()) }),
        ),
        Tool::new("activity", Core, Effect::Reads, "What happened, newest first.", |args: Activity| {
            let kinds = args.kind.iter().flat_map(|kinds| kinds.split_terminator(',')).map(str::to_owned).collect();
            let (only_story, search) = (args.story, args.grep.unwrap_or_default());
            Ok(Log {
                filter: activity::Filter {
                    agent: optional(args.author)?,
                    since: tools::moment(args.since)?,
                    kinds,
                    only_story,
                    search,
                },
                after: None,
                page: Page { limit: args.limit, cursor: args.cursor },
            })
        }),
        Tool::new(
            "messages",
            Core,
            Effect::Reads,
            "Everyone's mail, newest first. Listing it marks nothing as read.",
            |args: MessagesWith| {
                Ok(MailLog {
                    search: args.grep.unwrap_or_default(),
                    page: Page { limit: args.limit, cursor: args.cursor },
                })
            },
        ),
        Tool::new("blame", Core, Effect::Reads, "A file's text, in hunks by author.", |args: BlameFile| {
            let page = whole(Page { limit: args.limit, cursor: args.cursor });
            Ok(Blame { path: args.path.into(), with_text: true, lines: None, page })
        }),
        Tool::new(
            "turns",
            Core,
            Effect::Reads,
            "Prompts, tasks and reservations with their files and commits, newest first.",
            |args: TurnsOf| {
                Ok(ListTurns { agent: optional(args.author)?, page: Page { limit: args.limit, cursor: args.cursor } })
            },
        ),
        Tool::new("diff", Core, Effect::Reads, "The work of one agent or one turn, as a patch.", |args: DiffOf| {
            Ok(Diff {
                agent: optional(args.author)?,
                turn: optional(args.turn)?,
                since: tools::moment(args.since)?,
                until: tools::moment(args.until)?,
                include_uncertain: args.include_uncertain,
            })
        }),
        Tool::new(
            "restorable",
            Core,
            Effect::Reads,
            "The reverts and the wiped work that can be restored, newest first.",
            |args: Listing| Ok(Restorable { page: args.into() }),
        ),
        Tool::new("repository", Core, Effect::Reads, "Which repository this server works in.", |_: Nothing| {
            Ok(Inspect(locate))
        }),
        Tool::new(
            "settle",
            Core,
            Effect::Sets,
            "Say whose a file's uncertain lines are. Only the human may.",
            |args: SettleFile| {
                Ok(Settle { path: args.path.into(), author: optional(args.author)?, until: tools::moment(args.until)? })
            },
        ),
        Tool::new(
            "force-unlock",
            Core,
            Effect::Destroys,
            "End other agents' reservations. Only the human may, and each holder is told.",
            |args: ForceUnlock| {
                let patterns = args.patterns.into_iter().map(Into::into).collect();
                Ok(Release { selection: LeaseSelection::Some { ids: args.reservation_ids, patterns }, force: true })
            },
        ),
    ]
}

#[derive(Serialize, JsonSchema)]
struct Location {
    /// The worktree that paths are read from.
    root: String,
}

fn locate(project: &Project) -> Result<Location> {
    Ok(Location { root: project.repo()?.root.display().to_string() })
}

impl Reply for Location {}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.root)
    }
}
