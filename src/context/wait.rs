//! Running an operation again until its wait is over. The sleep is outside every transaction.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use super::{Call, Operation, Wait};
use crate::{base::Result, store::Bell};

/// Keeps a deadline that has just passed from turning into a busy loop.
const SHORTEST_SLEEP: Duration = Duration::from_millis(5);

pub struct Vigil {
    started: Instant,
    /// With its mark from before the latest step.
    bell: Option<(Arc<Bell>, u64)>,
}

pub struct Sleep {
    pub bell: Arc<Bell>,
    pub mark: u64,
    pub most: Duration,
}

impl Vigil {
    pub fn new() -> Self {
        Self { started: Instant::now(), bell: None }
    }

    /// Runs `step` and says how long to sleep before the next one, unless it was the last.
    pub fn attempt(&mut self, mut step: impl FnMut() -> Result<Option<Wait>>) -> Result<Option<Sleep>> {
        loop {
            if let Some((bell, mark)) = &mut self.bell {
                *mark = bell.mark();
            }
            let Some(wait) = step()? else { return Ok(None) };
            let left = wait.patience.saturating_sub(self.started.elapsed());
            match &self.bell {
                _ if left.is_zero() => return Ok(None),
                Some((bell, mark)) => {
                    return Ok(Some(Sleep {
                        bell: bell.clone(),
                        mark: *mark,
                        most: left.min(wait.recheck.max(SHORTEST_SLEEP)),
                    }));
                }
                // Only a call that waits pays for listening. It then looks once more, in case
                // the ring came before the listening began.
                None => self.bell = Some((wait.store.bell(), 0)),
            }
        }
    }

    pub fn see_through(mut step: impl FnMut() -> Result<Option<Wait>>) -> Result<()> {
        let mut vigil = Self::new();
        while let Some(sleep) = vigil.attempt(&mut step)? {
            sleep.bell.wait(sleep.mark, sleep.most);
        }
        Ok(())
    }
}

impl Call {
    /// Runs an operation to its last reply, sleeping in between. No operation calls this.
    pub fn run<O: Operation>(&mut self, operation: &mut O) -> Result<O::Reply> {
        let mut last = None;
        Vigil::see_through(|| {
            let reply = last.insert(operation.run(self)?);
            operation.wait(self, reply)
        })?;
        Ok(last.expect("the loop takes at least one step"))
    }
}
