//! An operation with its type erased, so that one function can run any.

use super::Answer;
use crate::{
    base::Result,
    context::{Call, Operation, Wait},
};

/// An operation of any type, with its latest reply.
pub struct Job {
    pub(super) steps: Box<dyn Steps>,
    pub(super) carries_mail: bool,
    pub(super) only_reads: bool,
    pub(super) is_slow: bool,
    pub(super) can_be_taken_back: bool,
}

impl Job {
    /// For a caller that may not be the agent whose name it runs under.
    pub fn without_mail(self) -> Job {
        Job { carries_mail: false, ..self }
    }

    /// It changes nothing, so a server need not make it queue behind the jobs that do.
    pub fn only_reading(self) -> Job {
        Job { only_reads: true, ..self }
    }
}

impl<O: Operation> From<O> for Job {
    fn from(operation: O) -> Job {
        Job {
            steps: Box::new(OperationSteps { operation, reply: None }),
            carries_mail: O::CARRIES_MAIL,
            only_reads: false,
            is_slow: O::IS_SLOW,
            can_be_taken_back: O::CAN_BE_TAKEN_BACK,
        }
    }
}

/// What has to be there for a call to go ahead.
#[derive(Clone, Copy)]
pub struct Needs {
    pub repository: bool,
    /// Stores that outlast it.
    pub lasting_stores: bool,
    pub coordination: bool,
    pub lease_lock: bool,
    pub writable_stores: bool,
}

impl Needs {
    pub fn of<O: Operation>() -> Self {
        Self {
            repository: O::NEEDS_REPOSITORY,
            lasting_stores: !O::ONLY_READS,
            coordination: !O::IS_LOCAL,
            lease_lock: O::TAKES_LEASE_LOCK,
            writable_stores: !O::WORKS_IN_A_SANDBOX,
        }
    }
}

pub(super) trait Steps: Send {
    fn needs(&self) -> Needs;
    fn step(&mut self, call: &mut Call) -> Result<Option<Wait>>;
    fn answer(&self, call: &Call) -> Result<Answer>;
    fn abandon(&mut self, call: &Call) -> Result<()>;
}

struct OperationSteps<O: Operation> {
    operation: O,
    reply: Option<O::Reply>,
}

impl<O: Operation> Steps for OperationSteps<O> {
    fn needs(&self) -> Needs {
        Needs::of::<O>()
    }

    fn step(&mut self, call: &mut Call) -> Result<Option<Wait>> {
        let outcome = self.operation.run(call);
        // Asking a store that has just failed would only double the wait.
        if outcome.as_ref().is_err_and(|error| !error.retryable) {
            call.pay_heartbeat()?;
        }
        let reply = self.reply.insert(outcome?);
        self.operation.wait(call, reply)
    }

    fn answer(&self, call: &Call) -> Result<Answer> {
        let reply = self.reply.as_ref().expect("a job is answered after a step");
        Answer::of(reply, call.reader())
    }

    fn abandon(&mut self, call: &Call) -> Result<()> {
        let Some(reply) = &self.reply else { return Ok(()) };
        self.operation.abandon(call, reply)
    }
}
