//! What happens at each moment of an agent's turn, whichever client reports it.
//!
//! Nothing here fails a tool call by its own fault. A step that goes wrong becomes a warning, and
//! the steps that do not depend on it still run, so an edit is recorded even with no store to ask.

mod briefing;
mod caution;
mod command;
mod edit;
mod gate;
mod life;
mod report;
mod targets;
mod uncommitted;
mod worktrees;

use std::path::PathBuf;

pub use worktrees::is_installed;

use self::{report::Report, worktrees::Worktrees};
use crate::{
    base::{Error, Result},
    clients::{Decision, Event, Moment, Session, Tool, ToolCall},
    coord::{Topic, notices},
    identity::tool_calls,
    ops::{locks, mail},
};

/// One event on its way to a decision.
struct Visit {
    session: Session,
    folder: PathBuf,
    /// The worktrees of the session's folder and its home, without repeats.
    homes: Vec<usize>,
    worktrees: Worktrees,
    report: Report,
}

pub fn handle(event: Event) -> Result<Decision> {
    let Event { session, folder, home, moment, shows_context } = event;
    if let Moment::Before(ToolCall { tool: Tool::Other, .. }) = moment {
        return Ok(Decision::default());
    }
    let mut worktrees = Worktrees::new(&session, &folder);
    let mut homes: Vec<usize> =
        [Some(&folder), home.as_ref()].into_iter().flatten().filter_map(|it| worktrees.around(it)).collect();
    homes.dedup();
    let mut visit = Visit { session, folder, homes, worktrees, report: Report::default() };
    // Context from before a call may be dropped if the user refuses the call, so mail comes after.
    let takes_mail = shows_context && !matches!(moment, Moment::Before(_));
    match moment {
        Moment::Start => life::start(&mut visit),
        Moment::Prompt(text) => life::prompt(&mut visit, &text),
        Moment::Stop => life::stop(&mut visit),
        Moment::Rest => {
            life::end_interrupted_sub_agents(&mut visit);
            life::stop(&mut visit);
        }
        Moment::End => life::end(&mut visit),
        Moment::Before(call) => visit.before(call),
        Moment::After(call) => visit.after(call, true),
        Moment::Failed(call) => visit.after(call, false),
    }
    if !shows_context {
        visit.post_notes();
    }
    let mail = if takes_mail { visit.collect_mail() } else { String::new() };
    for error in visit.worktrees.faults() {
        visit.report.attempt::<()>(Err(error));
    }
    Ok(visit.report.into_decision(mail))
}

impl Visit {
    fn before(&mut self, call: ToolCall) {
        if let Some(replaced) = &call.replaces {
            command::abandon(self, replaced);
        }
        match call.tool {
            Tool::Edit(edits) => edit::before(self, &call.id, edits),
            Tool::Command { text, folder } => command::before(self, &call.id, &text, folder),
            Tool::Tagout => self.announce_caller(&call.id),
            Tool::Other => {}
        }
    }

    fn after(&mut self, call: ToolCall, has_succeeded: bool) {
        match call.tool {
            Tool::Edit(edits) => edit::after(self, &call.id, edits, has_succeeded),
            Tool::Command { text, folder } => command::after(self, &call.id, &text, folder),
            Tool::Tagout | Tool::Other => {}
        }
    }

    /// Entering has stored where the session works. Some clients' MCP calls also need tracing.
    fn announce_caller(&mut self, id: &str) {
        for index in self.homes.clone() {
            let Some(site) = self.worktrees.enter(index) else { continue };
            self.report.caller.get_or_insert_with(|| site.call.agent.name.clone());
            if self.session.client.properties().hooks_trace_mcp_calls {
                site.online(|call| {
                    call.project
                        .store()?
                        .write(|tx| tool_calls::begin(tx, &self.session, id, tool_calls::Kind::Mcp, ""))
                });
            }
        }
    }

    /// What the model would not be shown now waits in its inbox.
    fn post_notes(&mut self) {
        let notes = std::mem::take(&mut self.report.notes);
        if let Some(site) = self.worktrees.entered().next().filter(|_| !notes.is_empty()) {
            site.online(|call| {
                let lines: Vec<&str> = notes.iter().flat_map(|note| note.lines()).collect();
                call.project.store()?.write(|tx| {
                    lines.iter().try_for_each(|line| notices::notify(tx, &call.agent.name, Topic::HeadsUp, line))
                })
            });
        }
    }

    fn collect_mail(&mut self) -> String {
        let has_entered = self.worktrees.entered().count() > 0;
        if let Some(&home) = self.homes.first().filter(|_| !has_entered) {
            self.worktrees.enter(home);
        }
        let deliveries = self.worktrees.entered().filter_map(|site| {
            site.online(|call| {
                self.report.attempt(locks::attend(call));
                mail::deliver(call)
            })
        });
        deliveries.map(|delivery| delivery.to_string()).collect()
    }
}

/// The answer of a hook that could not do its work at all.
pub fn failure(error: &Error) -> Decision {
    let mut report = Report::default();
    report.attempt::<()>(Err(error.clone()));
    report.into_decision(String::new())
}
