//! An operation is a request type that runs to a reply type. Every entry point shares both.

use std::{fmt, time::Duration};

use schemars::JsonSchema;
use serde::Serialize;

use super::Call;
use crate::{base::Result, store::Store};

pub trait Operation: Send + 'static {
    type Reply: Reply;

    const NEEDS_REPOSITORY: bool = true;
    /// False where the agent does not see the reply, so that its mail would be lost.
    const CARRIES_MAIL: bool = true;

    /// It waits on another program, such as the user's git hooks, so a server keeps it apart.
    const IS_SLOW: bool = false;
    /// It only reads, and so makes no store where there is none.
    const ONLY_READS: bool = false;
    /// It needs only the ledger, and so works while a shared store is out of reach.
    const IS_LOCAL: bool = false;

    /// It works on copies of the stores where a sandbox keeps those read-only.
    const WORKS_IN_A_SANDBOX: bool = false;

    /// It always opens a lease transaction, which can carry the heartbeat.
    const TAKES_LEASE_LOCK: bool = false;
    /// `abandon` undoes all that it did.
    const CAN_BE_TAKEN_BACK: bool = false;

    /// Never sleeps. It runs again whenever the store signals a change, for as long as it asks to wait.
    fn run(&mut self, call: &mut Call) -> Result<Self::Reply>;

    /// Whether a better reply than this one may come.
    fn wait(&self, _call: &Call, _reply: &Self::Reply) -> Result<Option<Wait>> {
        Ok(None)
    }

    /// The caller went away without this reply: give back what it would have been told it has.
    fn abandon(&mut self, _call: &Call, _reply: &Self::Reply) -> Result<()> {
        Ok(())
    }
}

pub trait Reply: Serialize + JsonSchema + Send + 'static {
    /// What a person or a model reads, as `Reader::of(f)` says. Some clients show nothing else, so it has every id
    /// and token that the next step needs.
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result;

    /// Exit code 3, and HTTP status 409.
    fn is_refusal(&self) -> bool {
        false
    }
}

pub struct Wait {
    /// The store whose change signal to listen for.
    pub store: Store,
    /// What wakes it. With none, any change does.
    pub topic: Option<String>,
    /// How long the caller is willing to wait, from the start of the call.
    pub timeout: Duration,
    /// When to look again even though nothing was signalled: the next expiry, say.
    pub recheck: Duration,
}

impl Wait {
    /// On the project's store, if there is anything to wait for.
    pub fn when(
        is_due: bool,
        call: &Call,
        topic: Option<&str>,
        timeout: Duration,
        recheck: Duration,
    ) -> Result<Option<Wait>> {
        Ok(is_due.then_some(Wait { store: call.project.store()?, topic: topic.map(str::to_owned), timeout, recheck }))
    }
}
