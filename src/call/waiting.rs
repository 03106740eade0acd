//! Running a job to its answer. The sleeping happens here, outside every transaction.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::{Answer, Call, Job, Operation, Wait};
use crate::{
    agents::{Door, Origin},
    base::{Error, Result},
    locks, mail,
    store::Bell,
};

/// Keeps a deadline that has just passed from turning into a busy loop.
const SHORTEST_SLEEP: Duration = Duration::from_millis(5);

// The store has one writer at a time. Jobs queue here, where that costs no thread or connection,
// and each kind in a lane of its own: one ring wakes every waiter, and must not hold up the rest.
static READING: Semaphore = Semaphore::const_new(8);
static WRITING: Semaphore = Semaphore::const_new(8);
static WOKEN: Semaphore = Semaphore::const_new(2);

struct Vigil {
    started: Instant,
    /// With its mark from before the latest step.
    bell: Option<(Arc<Bell>, u64)>,
}

struct Sleep {
    bell: Arc<Bell>,
    mark: u64,
    most: Duration,
}

impl Vigil {
    fn new() -> Self {
        Self { started: Instant::now(), bell: None }
    }

    /// Runs `step` and says how long to sleep before the next one, unless it was the last.
    fn attempt(&mut self, mut step: impl FnMut() -> Result<Option<Wait>>) -> Result<Option<Sleep>> {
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

    fn see_through(mut step: impl FnMut() -> Result<Option<Wait>>) -> Result<()> {
        let mut vigil = Self::new();
        while let Some(sleep) = vigil.attempt(&mut step)? {
            sleep.bell.wait(sleep.mark, sleep.most);
        }
        Ok(())
    }
}

impl Call {
    /// Runs an operation to its last reply, for a door that goes on to use the reply itself.
    pub fn run<O: Operation>(&mut self, operation: &mut O) -> Result<O::Reply> {
        let mut last = None;
        Vigil::see_through(|| {
            let reply = last.insert(operation.run(self)?);
            operation.wait(self, reply)
        })?;
        Ok(last.expect("a vigil takes at least one step"))
    }

    fn conclude(&self, job: &Job) -> Result<Answer> {
        let mut answer = job.steps.answer()?;
        answer.warnings = self.project.settings.warnings.clone();
        // The operation is done, and must not be reported as failed because its mail was.
        let mail = locks::attend(self)
            .and_then(|()| if job.carries_mail { mail::deliver(self) } else { Ok(Default::default()) });
        match mail {
            Ok(mail) => answer.mail = mail,
            Err(error) => tracing::warn!("mail was not delivered: {}", error.message),
        }
        Ok(answer)
    }
}

pub fn perform(origin: Origin, mut job: Job) -> Result<Answer> {
    let mut call = Call::open(origin, job.steps.needs_repository())?;
    Vigil::see_through(|| job.steps.step(&mut call))?;
    call.conclude(&job)
}

/// A job in an async door: it moves to a blocking thread for each step, and holds none asleep.
struct Errand {
    job: Job,
    call: Call,
    vigil: Vigil,
    has_waited: bool,
}

enum Progress {
    Asleep(Box<Errand>, Sleep),
    Over(Option<Answer>),
}

impl Errand {
    fn advance(mut self: Box<Self>, cancel: &CancellationToken) -> Result<Progress> {
        let Errand { job, call, vigil, has_waited } = &mut *self;
        let is_abandoned = || *has_waited && cancel.is_cancelled();
        let sleep = if is_abandoned() { None } else { vigil.attempt(|| job.steps.step(call))? };
        let is_remote = matches!(call.origin.door, Door::Http);
        match sleep {
            Some(sleep) => {
                self.has_waited = true;
                Ok(Progress::Asleep(self, sleep))
            }
            // No process's death would ever free what a remote caller was granted unawares.
            None if is_abandoned() || is_remote && cancel.is_cancelled() => {
                job.steps.abandon(call).map(|()| Progress::Over(None))
            }
            None if cancel.is_cancelled() => Ok(Progress::Over(None)),
            None => call.conclude(job).map(|answer| Progress::Over(Some(answer))),
        }
    }
}

/// Gives no answer once `cancel` fires. Poll it to its end even then: that is when it cleans up.
pub async fn perform_async(origin: Origin, job: Job, cancel: CancellationToken) -> Result<Option<Answer>> {
    let token = cancel.clone();
    let lane = if job.only_reads { &READING } else { &WRITING };
    let mut progress = on_blocking_thread(lane, move || {
        let call = Call::open(origin, job.steps.needs_repository())?;
        Box::new(Errand { job, call, vigil: Vigil::new(), has_waited: false }).advance(&token)
    })
    .await?;
    loop {
        match progress {
            Progress::Over(answer) => return Ok(answer),
            Progress::Asleep(errand, sleep) => {
                cancel.run_until_cancelled(sleep.bell.rung(sleep.mark, sleep.most)).await;
                let token = cancel.clone();
                progress = on_blocking_thread(&WOKEN, move || errand.advance(&token)).await?;
            }
        }
    }
}

async fn on_blocking_thread<T: Send + 'static>(
    lane: &Semaphore,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let _turn = lane.acquire().await.map_err(Error::internal)?;
    tokio::task::spawn_blocking(work).await.map_err(Error::internal)?
}
