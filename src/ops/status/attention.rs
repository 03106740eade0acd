//! What needs the person. Nothing here is stored: each item is worked out again, and so goes once it is dealt with.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use schemars::JsonSchema;
use serde::Serialize;

use super::{AgentState, Overview};
use crate::{
    base::{AgentName, RepoPath, Result, Time, text, time},
    context::{Call, Operation, Project},
    coord::{Message, Topic, activity, denials, denials::Denial, messages, tasks, tasks::Task},
    credit::scan,
    ledger::{self},
    ops::worktrees::{Forecast, places::Worktree},
    store::Tx,
};

/// A denial that nobody has acted on for this long no longer matters.
const DENIAL_KEPT: Duration = Duration::from_secs(24 * 3600);
/// It outlasts a weekend, and then the loss was most likely meant.
pub const LOSS_KEPT: Duration = Duration::from_secs(7 * 24 * 3600);
const LONG_WAIT: Duration = Duration::from_secs(5 * 60);
const MOST_OF_A_KIND: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AttentionKind {
    Wiring,
    Lost,
    Markers,
    HandEdits,
    Mail,
    GaveUp,
    Waiting,
    FailedTask,
    Conflict,
    Uncertain,
}

#[derive(Serialize, JsonSchema)]
pub struct Attention {
    pub kind: AttentionKind,
    pub text: String,
    /// What deals with it, or shows it in full.
    pub command: String,
    /// The id, agent or path that it is about.
    pub subject: Option<String>,
}

/// By worktree and file, the agents that may have written lines in it.
pub type Doubts = BTreeMap<(usize, RepoPath), BTreeSet<AgentName>>;

struct Gatherer<'a> {
    call: &'a Call,
    overview: &'a Overview,
    worktrees: &'a [Worktree],
    items: Vec<Attention>,
    omitted: usize,
}

/// The most pressing first, and how many more there are.
pub fn gather(
    call: &mut Call,
    overview: &Overview,
    worktrees: &[Worktree],
    doubts: Doubts,
    conflicted: &[(usize, RepoPath)],
) -> Result<(Vec<Attention>, usize)> {
    // An older git, or a main checkout in mid-merge, has no forecast.
    let forecast = if worktrees.len() > 1 {
        Forecast { names: Vec::new() }.run(call).unwrap_or_default()
    } else {
        Default::default()
    };
    let mut gatherer = Gatherer { call, overview, worktrees, items: Vec::new(), omitted: 0 };
    // Worktrees that share their hooks have one fault.
    let (own, mut faults) = (call.project.repo()?.wiring_fault(), BTreeSet::new());
    let others = worktrees.iter().map(|there| (there.repo().wiring_fault(), Some(there)));
    for (fault, there) in [(own, None)].into_iter().chain(others) {
        if let Some(fault) = fault.filter(|fault| faults.insert(fault.clone())) {
            gatherer.add(AttentionKind::Wiring, fault, format!("{} doctor", gatherer.tagout_in(there)), None);
        }
    }
    gatherer.losses()?;
    for (index, path) in conflicted {
        let git = gatherer.tagout_in(worktrees.get(*index)).replacen("tagout", "git", 1);
        let text = format!("Git has left a conflict in {path}, which no agent can build on. Resolve it");
        let command = format!("{git} diff -- {}", text::path_word(format!(":/{path}")));
        gatherer.add(AttentionKind::Markers, text, command, Some(path.to_string()));
    }
    let (unread, denied, failed) = call.project.store()?.read_at_once(|tx| {
        let failed = tasks::latest_failed(tx)?;
        Ok((messages::unread_alarms_last(tx, &AgentName::human(), 100)?, denials::latest(tx)?, failed))
    })?;
    gatherer.mail(&unread);
    gatherer.denials(denied)?;
    gatherer.long_waits()?;
    gatherer.failed_tasks(failed);
    for conflict in &forecast.conflicts {
        gatherer.add(
            AttentionKind::Conflict,
            conflict.headline(),
            "tagout forecast".into(),
            Some(conflict.path.to_string()),
        );
    }
    gatherer.doubts(doubts);
    Ok((gatherer.items, gatherer.omitted))
}

/// Losses and the wiring have items of their own.
pub fn is_about_hand_edits(message: &Message) -> bool {
    Topic::Lines.is_that_of(message) && message.subject.is_none()
}

/// Whether an agent's latest denial is recent, and nothing has come of it.
pub fn still_matters(project: &Project, name: &AgentName, denial: &Denial, now: Time) -> Result<bool> {
    let (at, path) = (Time(denial.at), denial.path.as_ref().map(|path| RepoPath::new(path.as_bytes())));
    // The person may have made the edit in its place.
    let has_edited = |tx: &Tx| ledger::search::has_edited(tx, name, path.as_ref(), at);
    let is_answered = |tx: &Tx| {
        Ok(messages::has_human_written(tx, name, at)? || path.is_none() && activity::has_committed(tx, name, at)?)
    };
    Ok(now.since(at) <= DENIAL_KEPT
        && ledger::read(project.repo()?, has_edited)? != Some(true)
        && !project.store()?.read_at_once(is_answered)?)
}

impl Gatherer<'_> {
    fn add(&mut self, kind: AttentionKind, text: String, command: String, subject: Option<String>) {
        if self.items.iter().filter(|item| item.kind == kind).count() < MOST_OF_A_KIND {
            self.items.push(Attention { kind, text: text::one_line(&text), command, subject });
        } else {
            self.omitted += 1;
        }
    }

    /// `tagout`, with the folder to run in if that is not the caller's worktree.
    fn tagout_in(&self, worktree: Option<&Worktree>) -> String {
        match worktree.filter(|it| self.call.project.repo().is_ok_and(|own| own.root != it.repo().root)) {
            Some(there) => format!("tagout -C {}", text::path_word(there.repo().root.display())),
            None => "tagout".to_owned(),
        }
    }

    fn is_working(&self, name: &AgentName) -> bool {
        self.overview.agents.iter().any(|agent| agent.name == *name && agent.state != AgentState::Idle)
    }

    fn losses(&mut self) -> Result<()> {
        let read = |tx: &Tx| ledger::open_losses(tx, tx.now - LOSS_KEPT);
        let repo = self.call.project.repo()?;
        let mut rows = ledger::read(repo, read)?.unwrap_or_default();
        if !rows.is_empty() {
            for there in self.worktrees.iter().filter(|there| rows.iter().any(|(_, id, ..)| *id == there.id)) {
                scan::look_for_lost_work(&there.project)?;
            }
            rows = ledger::read(repo, read)?.unwrap_or_default();
        }
        for entry in rows.chunk_by(|a, b| a.0 == b.0) {
            let (id, worktree, summary, _) = &entry[0];

            let tagout = self.tagout_in(self.worktrees.iter().find(|there| there.id == *worktree));
            let text = format!(
                "Not restored: {summary}, in {}. If that was meant, add --dismiss.",
                text::list(entry.iter().map(|(.., path)| path))
            );
            let subject = (tagout == "tagout").then(|| id.to_string());
            self.add(AttentionKind::Lost, text, format!("{tagout} restore {id}"), subject);
        }
        Ok(())
    }

    fn mail(&mut self, unread: &[Message]) {
        for message in unread.iter().filter(|message| is_about_hand_edits(message)) {
            self.add(AttentionKind::HandEdits, text::shorten(&message.body, 200), "tagout inbox".into(), None);
        }
        for message in unread {
            if let Some(from) = &message.from {
                let text = format!(
                    "{from} wrote to you: {}",
                    text::quote(&text::shorten(&message.body.replace('\n', " "), 120))
                );
                self.add(AttentionKind::Mail, text, "tagout inbox".into(), Some(from.to_string()));
            }
        }
    }

    /// An agent gave up if its turn is over, and it never made the edit that it was denied.
    fn denials(&mut self, latest: Vec<(AgentName, Denial)>) -> Result<()> {
        let store = self.call.project.store()?;
        for (name, denial) in latest {
            let at = Time(denial.at);
            if self.is_working(&name) || !still_matters(&self.call.project, &name, &denial, self.overview.now)? {
                continue;
            }
            let what = denial.path.map_or("a command".to_owned(), |path| format!("its edit of {path}"));
            let resume = store.read_at_once(|tx| crate::identity::session::resume_command(tx, &name))?;
            let command = resume.unwrap_or_else(|| format!("tagout send {name} TEXT"));
            self.add(
                AttentionKind::GaveUp,
                format!(
                    "{name} stopped after {what} was denied {} ago, with {}",
                    time::span(self.overview.now.since(at)),
                    text::quote(&denial.why)
                ),
                command,
                Some(name.to_string()),
            );
        }
        Ok(())
    }

    fn long_waits(&mut self) -> Result<()> {
        let overview = self.overview;
        for (agent, wait) in overview.agents.iter().filter_map(|agent| Some((agent, agent.waits_for.first()?))) {
            let waited = overview.now.since(wait.since.unwrap_or(overview.now));
            if waited >= LONG_WAIT && !wait.on.is_empty() {
                let text = format!(
                    "{} has waited {} for {}, held by {}",
                    agent.name,
                    time::span(waited),
                    text::list(&wait.targets),
                    text::list(&wait.on)
                );
                let command = match &wait.lock {
                    Some(lock) => format!("tagout unlock {} --force", text::shell_word(lock)),
                    None => {
                        let root = &self.call.project.repo()?.root;
                        let there = if self.call.folder == *root {
                            String::new()
                        } else {
                            format!(" -C {}", text::path_word(root.display()))
                        };
                        let patterns: Vec<String> = wait.targets.iter().map(text::path_word).collect();
                        format!("tagout{there} release --force {}", patterns.join(" "))
                    }
                };
                self.add(AttentionKind::Waiting, text, command, Some(agent.name.to_string()));
            }
        }
        Ok(())
    }

    fn failed_tasks(&mut self, failed: Vec<Task>) {
        for task in failed {
            let why = task.error.as_ref().map(|error| format!(": {}", text::quote(error))).unwrap_or_default();
            let text = format!("{} {} has failed{why}", task.id, text::quote(&task.name));
            self.add(
                AttentionKind::FailedTask,
                text,
                format!("tagout task retry {}", task.id),
                Some(task.id.to_string()),
            );
        }
    }

    /// An agent that is still at work is asked itself.
    fn doubts(&mut self, doubts: Doubts) {
        for ((worktree, path), candidates) in doubts {
            if !candidates.iter().any(|name| self.is_working(name)) {
                let tagout = self.tagout_in(self.worktrees.get(worktree));
                let text = format!(
                    "Lines in {path} may be yours, or the work of {}. If they are yours, record them",
                    text::list(&candidates)
                );
                let subject = (tagout == "tagout").then(|| path.to_string());
                let file = if subject.is_some() {
                    self.worktrees[worktree].repo().absolute(&path)
                } else {
                    path.as_path().to_owned()
                };
                let file = file.strip_prefix(&self.call.folder).unwrap_or(&file);
                self.add(
                    AttentionKind::Uncertain,
                    text,
                    format!("{tagout} record {}", text::path_word(file.display())),
                    subject,
                );
            }
        }
    }
}
