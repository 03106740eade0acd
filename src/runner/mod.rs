//! What every entry point does with a request: find the project and the agent, run one operation,
//! wait if it asks to, and add the agent's mail to the reply.
//!
//! `tagout run` is here too, because it waits for a child process and an operation may not.
//! This layer parses no argument and prints nothing.

mod answer;
mod job;
mod run_command;
mod server;
mod try_command;

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

pub use answer::Answer;
pub use job::{Job, Needs};
pub use run_command::{Ran, Run};
pub use server::perform_async;
pub use try_command::Try;

use crate::{
    base::{AgentName, Code, Error, IoContext, Reader, Result},
    context::{Call, Environment, Origin, Project, WaitLoop, outage},
    coord::{Agent, news},
    credit::recording,
    identity, ops,
    ops::{locks, mail, mail::Delivery},
    process::Interruption,
};

pub fn perform(origin: Origin, mut job: Job) -> Result<Answer> {
    let mut call = open_call(origin, job.steps.needs())?;
    if job.can_be_taken_back {
        wait_unless_interrupted(&mut call, &mut job)?;
    } else {
        WaitLoop::run(|| job.steps.step(&mut call))?;
    }
    conclude(&call, &job)
}

/// A command that is stopped while it waits leaves its queue, or those behind it would wait for nobody.
fn wait_unless_interrupted(call: &mut Call, job: &mut Job) -> Result<()> {
    let interruption = Interruption::put_off().map_err(Error::internal)?;
    let outcome = wait_until(&interruption, call, job);
    // The same Ctrl-C may have ended a git process, and so failed the step.
    if interruption.has_come() { job.steps.abandon(call) } else { outcome }
}

fn wait_until(interruption: &Interruption, call: &mut Call, job: &mut Job) -> Result<()> {
    const GLANCE: Duration = Duration::from_millis(100);
    let mut wait_loop = WaitLoop::new();
    while !interruption.has_come()
        && let Some(sleep) = wait_loop.step_until_asleep(|| job.steps.step(call))?
    {
        let until = Instant::now() + sleep.most;
        while !interruption.has_come() && sleep.signal.mark() == sleep.mark && Instant::now() < until {
            sleep.signal.wait(sleep.mark, GLANCE.min(until.saturating_duration_since(Instant::now())));
        }
    }
    Ok(())
}

pub fn open_call(origin: Origin, needs: Needs) -> Result<Call> {
    let folder = origin.folder.canonicalize().context("enter", &origin.folder)?;
    let mut project = Project::open(&folder, &Environment::of_process())?;
    if needs.repository {
        project.repo()?;
    }
    // A server's first call gives its client a name, which has to last.
    if !needs.lasting_stores && origin.reads_paths_from_folder() {
        project = project.leaving_no_trace()?;
    }
    if !needs.writable_stores {
        project = project.on_copies_if_read_only()?;
    }
    if needs.coordination {
        return identify(project, folder, origin, needs.lease_lock);
    }
    let started = Instant::now();
    match open_call_in(project.clone().minding_outages(), folder.clone(), origin.clone()) {
        Err(error) if error.code == Code::StoreUnreachable => {
            outage::note(&project, &error, started);
            let name = origin
                .name
                .clone()
                .or(identity::named_by_variable(&project.environment)?)
                .unwrap_or_else(AgentName::human);
            let agent = Agent::unstored(name, project.environment.clock.now());
            Ok(Call {
                project: project.without_store(error),
                agent,
                folder,
                process: None,
                origin,
                owes_heartbeat: false.into(),
            })
        }
        outcome => outcome,
    }
}

pub fn open_call_in(project: Project, folder: PathBuf, origin: Origin) -> Result<Call> {
    identify(project, folder, origin, false)
}

fn identify(mut project: Project, folder: PathBuf, origin: Origin, takes_lease_lock: bool) -> Result<Call> {
    ops::finish_interrupted(&project)?;
    let identity::Resolved { agent, process, folder: works_in, owes_heartbeat } =
        identity::resolve_fully(&project, &origin, takes_lease_lock)?;
    if let Some(other) = works_in.and_then(|folder| other_worktree(&project, &folder)) {
        project = other;
        ops::finish_interrupted(&project)?;
    }
    let folder = match project.repo() {
        Ok(repo) if !origin.reads_paths_from_folder() => repo.root.clone(),
        _ => folder,
    };
    let call = Call { project, agent, folder, process, origin, owes_heartbeat: owes_heartbeat.into() };
    recording::note_call(&call);
    Ok(call)
}

/// A sub-agent may work in another worktree than the MCP server that it shares with its parent.
fn other_worktree(project: &Project, folder: &Path) -> Option<Project> {
    let own = project.repo().ok().filter(|own| own.root != folder)?;
    let other = Project::open(folder, &project.environment).ok()?;
    other.repo().is_ok_and(|repo| repo.common_dir == own.common_dir && repo.root != own.root).then_some(other)
}

fn conclude(call: &Call, job: &Job) -> Result<Answer> {
    let mut answer = job.steps.answer(call)?;
    answer.warnings = call.project.settings.warnings.clone();
    // The operation is done, and must not be reported as failed because its mail was.
    match collect_mail(call, job) {
        Ok(mail) => answer.mail = mail,
        Err(error) => tracing::warn!("mail was not delivered: {}", error.message),
    }
    Ok(answer)
}

fn collect_mail(call: &Call, job: &Job) -> Result<Delivery> {
    // Whoever types `--agent` with the name of a client's session is not that session, which gets its mail by its hooks.
    let is_stand_in = call.agent.hooked && call.origin.name.is_some() && call.reader() == Reader::Shell;
    let carries_mail = job.carries_mail && !is_stand_in;
    let (has_host_locks, has_mail) = call.project.store()?.read_at_once(|tx| {
        Ok((locks::has_host_business(call, tx)?, carries_mail && news::may_have_any(tx, &call.agent.name)?))
    })?;
    if has_host_locks {
        locks::sync_host_locks(call)?;
    }
    if carries_mail && (has_mail || has_host_locks) { mail::deliver(call) } else { Ok(Delivery::default()) }
}
