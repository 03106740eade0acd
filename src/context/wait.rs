//! Running an operation again until its wait is over. The sleep is outside every transaction.

use std::time::{Duration, Instant};

use super::{Call, Operation, Wait};
use crate::{base::Result, store::ChangeSignal};

/// Keeps a deadline that has just passed from turning into a busy loop.
const SHORTEST_SLEEP: Duration = Duration::from_millis(5);

pub struct WaitLoop {
    started: Instant,
    /// With its mark from before the latest step.
    signal: Option<(ChangeSignal, u64)>,
}

pub struct Sleep {
    pub signal: ChangeSignal,
    pub mark: u64,
    pub most: Duration,
}

impl WaitLoop {
    pub fn new() -> Self {
        Self { started: Instant::now(), signal: None }
    }

    /// Runs `step` and says how long to sleep before the next one, unless it was the last.
    pub fn step_until_asleep(&mut self, mut step: impl FnMut() -> Result<Option<Wait>>) -> Result<Option<Sleep>> {
        loop {
            if let Some((signal, mark)) = &mut self.signal {
                *mark = signal.mark();
            }
            let Some(wait) = step()? else { return Ok(None) };
            let left = wait.timeout.saturating_sub(self.started.elapsed());
            match &self.signal {
                _ if left.is_zero() => return Ok(None),
                Some((signal, mark)) => {
                    return Ok(Some(Sleep {
                        signal: signal.clone(),
                        mark: *mark,
                        most: left.min(wait.recheck.max(SHORTEST_SLEEP)),
                    }));
                }
                // Only a call that waits pays for listening. It then looks once more, in case
                // the signal came before the listening began.
                None => self.signal = Some((wait.store.signal(wait.topic.as_deref()), 0)),
            }
        }
    }

    pub fn run(mut step: impl FnMut() -> Result<Option<Wait>>) -> Result<()> {
        let mut wait_loop = Self::new();
        while let Some(sleep) = wait_loop.step_until_asleep(&mut step)? {
            sleep.signal.wait(sleep.mark, sleep.most);
        }
        Ok(())
    }
}

impl Call {
    /// Runs an operation to its last reply, sleeping in between. No operation calls this.
    pub fn run<O: Operation>(&mut self, operation: &mut O) -> Result<O::Reply> {
        let mut last = None;
        WaitLoop::run(|| {
            let reply = last.insert(operation.run(self)?);
            operation.wait(self, reply)
        })?;
        Ok(last.expect("the loop takes at least one step"))
    }
}
