//! A session's start, its prompts, the end of each turn, and its own end.

use std::time::Duration;

use super::{HookRun, briefing, report::Report};
use crate::{
    base::{id, secrets, text},
    context::{Call, Operation},
    coord::{Activity, EndReason, LeaseTx, activity, agents, denials, leases},
    credit::{calls, evidence::CallKey, reservations, turns},
    identity::{session, session_cache, tool_calls},
    ops,
    ops::{Stop, locks},
};

const QUIET: Duration = Duration::from_secs(60);
const TASK_BYTES: usize = 200;
/// Blocks that clients put ahead of the user's words, or send in place of any.
const INJECTED: [&str; 5] =
    ["hook_context", "system-reminder", "task-notification", "ide_opened_file", "ide_selection"];

pub fn start(hook: &mut HookRun) {
    let Some(session) = hook.homes.first().and_then(|&home| hook.worktrees.enter(home)) else { return };
    hook.report.notes.extend(session.try_store(|call| briefing::write(call)));
    if hook.session.parent().is_none() {
        session_cache::sweep(&session.call.project);
    }
}

pub fn note_model(hook: &mut HookRun, model: &str) {
    let Some(session) = hook.homes.first().and_then(|&home| hook.worktrees.enter(home)) else { return };
    let note = |call: &Call| session::model_of(call.project.repo()?, &call.agent.name).write(&text::shorten(model, 80));
    hook.report.warn_on_error(note(&session.call));
}

pub fn prompt(hook: &mut HookRun, prompt: &str) {
    let Some(session) = hook.homes.first().and_then(|&home| hook.worktrees.enter(home)) else { return };
    if hook.session.client.properties().may_skip_start && !briefing::was_given(&session.call) {
        hook.report.notes.extend(session.try_store(|call| briefing::write(call)));
    }
    // A client also sends prompts of its own, while the agent's calls go on.
    let Some(line) = first_line(prompt) else { return };
    hook.report.warn_on_error(calls::abandon(&session.call.project, &CallKey::of_session(&hook.session)));
    let title = if session.call.project.settings.record_prompts { line } else { String::new() };
    hook.report.warn_on_error(turns::begin_prompt(&session.call, &title));
    session.try_store(|call| {
        call.project.store()?.write(|tx| {
            denials::forget_latest(tx, &call.agent.name)?;
            let asked =
                if title.is_empty() { "got a prompt".to_owned() } else { format!("was asked {}", text::quote(&title)) };
            activity::log(tx, &call.agent.name, Activity::Prompt, &asked)
        })
    });
    if !turns::has_substance(&title) {
        return;
    }
    let set_task = |call: &mut Call| {
        call.project.store()?.write(|tx| {
            let is_first = session::note_task(tx, hook.session.key())?;
            if is_first {
                agents::set_task(tx, &call.agent.name, &title)?;
            }
            Ok(is_first)
        })
    };
    if session.try_store(set_task).unwrap_or(session.call.agent.task.is_none()) {
        session.call.agent.task = Some(title);
        hook.report
            .warn_on_error(session.call.project.repo().and_then(|repo| turns::arrivals(repo).write(&id::random())));
        hook.report.warn_on_error(session_cache::keep(&session.call.project, &hook.session, &session.call.agent));
    }
}

fn first_line(prompt: &str) -> Option<String> {
    let mut rest = prompt.trim_start();
    while let Some(after) = INJECTED.iter().find_map(|tag| {
        rest.strip_prefix(&format!("<{tag}>"))?.split_once(&format!("</{tag}>")).map(|(_, after)| after)
    }) {
        rest = after.trim_start();
    }
    let line = rest.split(['\n', '\r']).next()?.trim();
    // A key that is cut short would no longer look like one.
    let line = secrets::redacted(&text::shorten(line, 20 * TASK_BYTES));
    (!line.is_empty()).then(|| text::one_line(&text::shorten(&line, TASK_BYTES)))
}

/// The session's worktrees, in which it has an agent that has not ended. Clients also report the
/// stop of sub-agents that never started, and those must not become agents now.
fn present(hook: &mut HookRun) -> Vec<usize> {
    let mut homes = hook.homes.clone();
    homes.retain(|&home| {
        let project = hook.worktrees.project(home);
        let is_present = project.store().and_then(|store| {
            store.read_at_once(|tx| match session::find(tx, hook.session.key())? {
                Some(record) => Ok(agents::get(tx, &record.agent)?.ended_at.is_none()),
                None => Ok(false),
            })
        });
        hook.report.warn_on_error(is_present).unwrap_or_else(|| session_cache::read(project, &hook.session).is_some())
    });
    // Worktrees of one repository share its stores.
    homes.dedup_by_key(|home| hook.worktrees.repo(*home).common_dir.clone());
    homes
}

fn end_calls(call: &Call, key: &CallKey, report: &mut Report) {
    report.warn_on_error(calls::abandon(&call.project, key));
    report.warn_on_error(calls::end_turn(call));
}

pub fn stop(hook: &mut HookRun) {
    for home in present(hook) {
        let Some(session) = hook.worktrees.enter(home) else { continue };
        ops::gc::now_and_then(&session.call.project);
        end_calls(&session.call, &CallKey::of_session(&hook.session), &mut hook.report);
        session.try_store(|call| {
            call.project.store()?.write(|tx| tool_calls::end_all(tx, &hook.session))?;
            let stopped = Stop.run(call)?;
            if !stopped.deferred && !call.agent.ancestors.is_empty() {
                locks::leave_host(call)?;
            }
            Ok(())
        });
    }
}

/// A sub-agent that the user interrupts reports no stop, and would hold up its parent for an hour.
pub fn end_interrupted_sub_agents(hook: &mut HookRun) {
    for home in present(hook) {
        let Some(session) = hook.worktrees.enter(home) else { continue };
        hook.report.warn_on_error(calls::abandon(&session.call.project, &CallKey::of_family(&hook.session)));
        session.try_store(|call| {
            call.with_leases(|tx| {
                let mut children = agents::children(tx, &call.agent.name)?;
                children.retain(|child| child.ended_at.is_none() && tx.now.since(child.seen_at) > QUIET);
                for child in &children {
                    tx.end_agent(&child.name, &EndReason::Stopped)?;
                }
                Ok(())
            })
        });
    }
}

pub fn end(hook: &mut HookRun) {
    for home in present(hook) {
        let Some(session) = hook.worktrees.enter(home) else { continue };
        session.try_store(|call| {
            let name = &call.agent.name;
            let held = call.project.store()?.read_at_once(|tx| leases::of_agent(tx, name))?;
            let end = |tx: &LeaseTx| {
                tool_calls::end_all(tx, &hook.session)?;
                tx.end_agent(name, &EndReason::Stopped)
            };
            // The session is over even if its last edits cannot be recorded.
            hook.report.warn_on_error(reservations::close(&call.project, &held));
            call.with_leases(end)?;
            briefing::forget(call)?;
            locks::leave_host(call)
        });
        ops::gc::now_and_then(&session.call.project);
        let key = if hook.session.parent().is_none() {
            CallKey::of_family(&hook.session)
        } else {
            CallKey::of_session(&hook.session)
        };
        end_calls(&session.call, &key, &mut hook.report);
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
