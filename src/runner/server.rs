//! Running a job inside a server, where a sleeping job must hold no thread.

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::{Answer, Job, conclude, open_call};
use crate::{
    base::{Error, Reader, Result},
    context::{Call, Origin, Sleep, Transport, WaitLoop},
    coord::{Topic, notices},
};

// The store has one writer at a time. Jobs queue here, where that costs no thread or connection,
// and each kind in a lane of its own: one signal wakes every waiter, and must not hold up the rest.
static READING: Semaphore = Semaphore::const_new(8);
static WRITING: Semaphore = Semaphore::const_new(8);
static WOKEN: Semaphore = Semaphore::const_new(2);
static SLOW: Semaphore = Semaphore::const_new(8);

/// A job in an async entry point: it moves to a blocking thread for each step, and holds none asleep.
struct AsyncJob {
    job: Job,
    call: Call,
    wait_loop: WaitLoop,
    has_waited: bool,
}

enum Progress {
    Asleep(Box<AsyncJob>, Sleep),
    Over(Option<Answer>),
}

impl AsyncJob {
    fn advance(mut self: Box<Self>, cancel: &CancellationToken) -> Result<Progress> {
        let AsyncJob { job, call, wait_loop, has_waited } = &mut *self;
        let is_abandoned = *has_waited && cancel.is_cancelled();
        let sleep = if is_abandoned { None } else { wait_loop.step_until_asleep(|| job.steps.step(call))? };
        let is_remote = matches!(call.origin.transport, Transport::Http);
        match sleep {
            Some(sleep) => {
                self.has_waited = true;
                Ok(Progress::Asleep(self, sleep))
            }
            // A remote caller has no process whose death would free a lease that it was never told of.
            None if is_abandoned || cancel.is_cancelled() && job.can_be_taken_back && (is_remote || *has_waited) => {
                job.steps.abandon(call).map(|()| Progress::Over(None))
            }
            // It has taken effect, so a caller that is still there is told. Its mail stays where it is.
            None if cancel.is_cancelled() => {
                let answer = job.steps.answer(call)?;
                if job.is_slow && !answer.refused {
                    tell_late(call, &answer)?;
                }
                Ok(Progress::Over(Some(answer)))
            }
            None => conclude(call, job).map(|answer| Progress::Over(Some(answer))),
        }
    }
}

/// A caller that gave up on a slow call would otherwise try it again.
fn tell_late(call: &Call, answer: &Answer) -> Result<()> {
    let text = format!(
        "The call that was cancelled had gone too far to stop. {}",
        answer.text.lines().next().unwrap_or_default().trim_end_matches(':')
    );
    call.project.store()?.write(|tx| notices::notify(tx, &call.agent.name, Topic::Lines, &text))
}

/// Once `cancel` fires, it gives no answer if nothing has taken effect. Poll it to its end even then: that is when it cleans up.
pub async fn perform_async(origin: Origin, job: Job, cancel: CancellationToken) -> Result<Option<Answer>> {
    run_to_its_end(origin, job, cancel).await.map_err(|error| error.worded_for(Reader::Tool))
}

async fn run_to_its_end(origin: Origin, job: Job, cancel: CancellationToken) -> Result<Option<Answer>> {
    let token = cancel.clone();
    let (lane, lane_when_woken) = if job.is_slow {
        (&SLOW, &SLOW)
    } else if job.only_reads {
        (&READING, &WOKEN)
    } else {
        (&WRITING, &WOKEN)
    };
    let mut progress = on_blocking_thread(lane, move || {
        let call = open_call(origin, job.steps.needs())?;
        Box::new(AsyncJob { job, call, wait_loop: WaitLoop::new(), has_waited: false }).advance(&token)
    })
    .await?;
    loop {
        match progress {
            Progress::Over(answer) => return Ok(answer),
            Progress::Asleep(async_job, sleep) => {
                cancel.run_until_cancelled(sleep.signal.changed(sleep.mark, sleep.most)).await;
                let token = cancel.clone();
                progress = on_blocking_thread(lane_when_woken, move || async_job.advance(&token)).await?;
            }
        }
    }
}

async fn on_blocking_thread<T: Send + 'static>(
    lane: &Semaphore,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let _permit = lane.acquire().await.map_err(Error::internal)?;
    tokio::task::spawn_blocking(work).await.map_err(Error::internal)?
}
