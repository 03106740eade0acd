//! Remembering that the shared store did not answer. Each hook is a process of its own, and would wait for it anew.

use std::time::{Duration, Instant};

use super::Project;
use crate::{
    base::{Code, Error, StateFile, Time},
    git::Repo,
};

/// A server that refuses at once costs nothing, and is asked every time.
const LONG_WAIT: Duration = Duration::from_secs(1);
const PAUSE: Duration = Duration::from_secs(30);

/// The time of the failure, and its message.
fn file(repo: &Repo) -> StateFile<(i64, String)> {
    repo.state("outage")
}

/// `error` ended a wait that began at `started`.
pub fn note(project: &Project, error: &Error, started: Instant) {
    if let Ok(repo) = project.repo()
        && error.code == Code::StoreUnreachable
        && started.elapsed() >= LONG_WAIT
        && current(project).is_none()
    {
        file(repo).write(&(project.environment.clock.now().0, error.message.clone())).ok();
    }
}

pub(super) fn current(project: &Project) -> Option<Error> {
    let (at, message) = file(project.repo().ok()?).read()?;
    let (at, now) = (Time(at), project.environment.clock.now());
    let hint = format!("It is asked again {} s after that failure.", PAUSE.as_secs());
    (at <= now && now.since(at) < PAUSE).then(|| Error::new(Code::StoreUnreachable, message, hint))
}
