//! How far a long job has come. The job only counts. Whether that is shown is up to the entry point.

use std::sync::{Mutex, MutexGuard, PoisonError};

pub struct Job {
    /// Such as "Recording changed files".
    pub what: &'static str,
    /// What an interruption leaves, in a sentence.
    pub if_stopped: &'static str,
    pub done: usize,
    /// 0 where it is not known.
    pub total: usize,
}

pub struct Jobs {
    /// The outermost job. Those within it are its steps.
    pub current: Option<Job>,
    /// Takes what has been shown of it off the screen, before anything else is printed.
    pub hide: Option<fn()>,
}

pub fn jobs() -> MutexGuard<'static, Jobs> {
    static JOBS: Mutex<Jobs> = Mutex::new(Jobs { current: None, hide: None });
    JOBS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The job lasts until this is dropped.
pub struct Progress {
    is_outermost: bool,
}

impl Progress {
    /// For a job that writes none of the user's files.
    pub fn begin(what: &'static str, total: usize) -> Self {
        Self::of_changes(what, total, "That step changes none of your files. Run the command again.")
    }

    pub fn of_changes(what: &'static str, total: usize, if_stopped: &'static str) -> Self {
        let current = &mut jobs().current;
        let is_outermost = current.is_none();
        current.get_or_insert(Job { what, if_stopped, done: 0, total });
        Self { is_outermost }
    }

    pub fn advance(&mut self) {
        if self.is_outermost
            && let Some(job) = &mut jobs().current
        {
            job.done += 1;
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_outermost {
            let mut jobs = jobs();
            jobs.current = None;
            if let Some(hide) = jobs.hide.take() {
                hide();
            }
        }
    }
}
