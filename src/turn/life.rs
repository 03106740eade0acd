//! A session's start, its prompts, the end of each turn, and its own end.

use std::time::Duration;

use super::{Visit, briefing};
use crate::{
    base::text,
    context::Operation,
    coord::{Desk, Ending, agents, leases},
    credit::capture,
    identity::{recall, session, tool_calls},
    ops,
    ops::{Stop, leasing, locks},
};

const QUIET: Duration = Duration::from_secs(60);
const TASK_BYTES: usize = 200;
/// Blocks that clients put ahead of the user's words, or send in place of any.
const INJECTED: [&str; 5] =
    ["hook_context", "system-reminder", "task-notification", "ide_opened_file", "ide_selection"];

pub fn start(visit: &mut Visit) {
    let Some(site) = visit.homes.first().and_then(|&home| visit.worktrees.enter(home)) else { return };
    visit.report.notes.extend(site.online(|call| briefing::write(call)));
    if visit.session.parent().is_none() {
        recall::sweep(&site.call.project);
    }
}

pub fn prompt(visit: &mut Visit, prompt: &str) {
    let Some(site) = visit.homes.first().and_then(|&home| visit.worktrees.enter(home)) else { return };
    let Some(task) = first_line(prompt).filter(|_| site.call.project.settings.record_prompts) else { return };
    site.online(|call| call.project.store()?.write(|tx| agents::set_task(tx, &call.agent.name, &task)));
    site.call.agent.task = Some(task);
    visit.report.attempt(recall::keep(&site.call.project, &visit.session, &site.call.agent));
}

fn first_line(prompt: &str) -> Option<String> {
    let mut rest = prompt.trim_start();
    while let Some(after) = INJECTED.iter().find_map(|tag| {
        rest.strip_prefix(&format!("<{tag}>"))?.split_once(&format!("</{tag}>")).map(|(_, after)| after)
    }) {
        rest = after.trim_start();
    }
    let line = rest.split(['\n', '\r']).next()?.trim();
    (!line.is_empty()).then(|| text::one_line(&text::shorten(line, TASK_BYTES)))
}

/// The session's worktrees, in which it has an agent that has not ended. Clients also report the
/// stop of helpers that never started, and those must not become agents now.
fn present(visit: &mut Visit) -> Vec<usize> {
    let mut homes = visit.homes.clone();
    homes.retain(|&home| {
        let project = visit.worktrees.project(home);
        let is_present = project.store().and_then(|store| {
            store.read(|tx| match session::find(tx, visit.session.key())? {
                Some(record) => Ok(agents::get(tx, &record.agent)?.ended_at.is_none()),
                None => Ok(false),
            })
        });
        visit.report.attempt(is_present).unwrap_or_else(|| recall::read(project, &visit.session).is_some())
    });
    // Worktrees of one repository share its stores.
    homes.dedup_by_key(|home| visit.worktrees.repo(*home).common_dir.clone());
    homes
}

pub fn stop(visit: &mut Visit) {
    for home in present(visit) {
        let Some(site) = visit.worktrees.enter(home) else { continue };
        ops::gc::now_and_then(&site.call.project);
        visit.report.attempt(capture::abandon(&site.call, None));
        site.online(|call| {
            call.project.store()?.write(|tx| tool_calls::end_all(tx, &visit.session))?;
            let stopped = Stop.run(call)?;
            if !stopped.deferred && !call.agent.ancestors.is_empty() {
                locks::leave_host(call)?;
            }
            Ok(())
        });
    }
}

/// A sub-agent that the user interrupts reports no stop, and would hold up its parent for an hour.
pub fn end_interrupted_sub_agents(visit: &mut Visit) {
    for home in present(visit) {
        let Some(site) = visit.worktrees.enter(home) else { continue };
        site.online(|call| {
            call.at_desk(|desk| {
                let mut children = agents::children(desk.tx, &call.agent.name)?;
                children.retain(|child| child.ended_at.is_none() && desk.tx.now.since(child.seen_at) > QUIET);
                children.iter().try_for_each(|child| desk.dismiss(&child.name, &Ending::Stopped).map(drop))
            })
        });
    }
}

pub fn end(visit: &mut Visit) {
    for home in present(visit) {
        let Some(site) = visit.worktrees.enter(home) else { continue };
        site.online(|call| {
            let name = &call.agent.name;
            let held = call.project.store()?.read(|tx| leases::of_agent(tx, name))?;
            let end = |desk: &Desk| {
                tool_calls::end_all(desk.tx, &visit.session)?;
                desk.dismiss(name, &Ending::Stopped)
            };
            // The session is over even if its last edits cannot be recorded.
            if visit.report.attempt(leasing::release(call, &held, &[], end)).is_none() {
                call.at_desk(end)?;
            }
            locks::leave_host(call)
        });
        ops::gc::now_and_then(&site.call.project);
        visit.report.attempt(capture::abandon(&site.call, None));
    }
}

#[cfg(test)]
mod tests {
    use super::first_line;

    #[test]
    fn the_task_is_the_first_line_of_the_users_own_words() {
        for (prompt, task) in [
            ("\n  Fix auth \r\nDetails", Some("Fix auth")),
            ("<hook_context>a\nb</hook_context>\n\nFix auth", Some("Fix auth")),
            ("<task-notification>done</task-notification>", None),
            ("<div> is broken", Some("<div> is broken")),
            ("a\0b\x1b", Some("a\\u{0}b\\u{1b}")),
            ("", None),
        ] {
            assert_eq!(first_line(prompt).as_deref(), task, "{prompt:?}");
        }
    }
}
