//! The routes that run an operation. The router and the OpenAPI document are both made from these.

use std::{fmt, sync::LazyLock};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    base::{AgentName, LeaseId, Result, Time, page::Page},
    context::{
        Project, Reply,
        argument::{Moment, Optional},
    },
    coord::activity,
    ops::{
        Blame, Diff, Dismiss, Inspect, LeaseSelection, ListTurns, Log, Release, Restorable, Settle,
        mail::MailLog,
        review::{Decide, Review},
        status::Status,
    },
    tools,
    tools::{Effect::*, Nothing, Set::Core, Tool},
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
            let method = if tool.effect == Reads { Method::Get } else { Method::Post };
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
struct Activity {
    /// Only these kinds, separated by commas
    kind: Option<String>,
    /// Leave out the routine of reservations
    #[serde(default)]
    story: bool,
    /// Words that an entry has to have
    grep: Option<String>,
    /// Only what this agent did
    #[serde(default, with = "Optional")]
    author: Option<AgentName>,
    /// How long ago, such as 2h, or a time
    #[serde(default, with = "Moment")]
    since: Option<Time>,
    #[serde(flatten)]
    page: Page,
}

#[derive(Deserialize, JsonSchema)]
struct ForceUnlock {
    #[serde(default)]
    reservation_ids: Vec<LeaseId>,
    #[serde(default)]
    patterns: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
struct BlameFile {
    path: String,
    /// The folder of another worktree, or `latest` for the one in which an agent last edited the file
    worktree: Option<String>,
    #[serde(flatten)]
    page: Page,
}

/// For a list that is whole unless the caller limits it.
fn whole(page: Page) -> Page {
    Page { limit: page.limit.or(Page::everything().limit), ..page }
}

/// What a person who watches needs, and an agent's tool list has no room for.
#[rustfmt::skip]
fn own() -> Vec<Tool> {
    vec![
        Tool::new("status", Core, Reads, |Status { page }| Ok(Status { page: whole(page) }),
            "Every agent with what it holds and waits for, open negotiations, and the human's unread mail."),
        Tool::new("activity", Core, Reads, activity, "What happened, newest first."),
        Tool::of::<MailLog>("messages", Core, Reads,
            "Everyone's mail, newest first. Listing it marks nothing as read."),
        Tool::new("blame", Core, Reads, blame, "A file's text, in hunks by author."),
        Tool::of::<ListTurns>("turns", Core, Reads,
            "Prompts, tasks and reservations with their files and commits, newest first."),
        Tool::of::<Diff>("diff", Core, Reads, "The work of one agent or one turn, as a patch."),
        Tool::of::<Restorable>("restorable", Core, Reads,
            "The reverts and the wiped work that can be restored, newest first."),
        Tool::new("repository", Core, Reads, |_: Nothing| Ok(Inspect(locate)),
            "Which repository this server works in."),
        Tool::of::<Settle>("settle", Core, Sets, "Say whose a file's uncertain lines are. Only the human may."),
        Tool::of::<Review>("review", Core, Reads, "The agents' hunks that the human has not yet kept."),
        Tool::of::<Decide>("decide", Core, Destroys, "Keep, reject, comment on or settle hunks. Only the human may."),
        Tool::new("dismiss", Core, Sets, |choice| Ok(Dismiss { choice }), "Say that a loss was meant. It can still be restored."),
        Tool::new("force-unlock", Core, Destroys, force_unlock,
            "End other agents' reservations. Only the human may, and each holder is told."),
    ]
}

fn activity(Activity { kind, story, grep, author, since, page }: Activity) -> Result<Log> {
    let kinds = kind.iter().flat_map(|kinds| kinds.split_terminator(',')).map(str::to_owned).collect();
    let filter = activity::Filter { agent: author, since, kinds, only_story: story, search: grep.unwrap_or_default() };
    Ok(Log { filter, after: None, page })
}

fn blame(BlameFile { path, worktree, page }: BlameFile) -> Result<Blame> {
    Ok(Blame { path: path.into(), worktree, with_text: true, lines: None, page: whole(page) })
}

fn force_unlock(ForceUnlock { reservation_ids: ids, patterns }: ForceUnlock) -> Result<Release> {
    let patterns = patterns.into_iter().map(Into::into).collect();
    Ok(Release { selection: LeaseSelection::Some { ids, patterns }, force: true })
}

#[derive(Serialize, JsonSchema)]
struct Location {
    /// The worktree that paths are read from.
    root: String,
}

fn locate(project: &Project) -> Result<Location> {
    Ok(Location { root: project.repo()?.root.display().to_string() })
}

impl Reply for Location {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.root)
    }
}
