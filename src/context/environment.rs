//! What a call learns from outside the stores and the files. A test supplies its own.

use crate::{
    base::{Clock, env::Variables},
    process,
    process::Running,
};

#[derive(Clone)]
pub struct Environment {
    pub variables: Variables,
    /// The coordination store goes by it. The ledger's times are compared with those of files,
    /// and so are always real.
    pub clock: Clock,
    /// The processes above this one, nearest first. Without them, the system is asked.
    pub ancestors: Option<Vec<Running>>,
}

impl Environment {
    pub fn of_process() -> Self {
        Self { variables: Variables::of_process(), clock: Clock::default(), ancestors: None }
    }

    pub fn ancestors(&self) -> Box<dyn Iterator<Item = Running> + '_> {
        match &self.ancestors {
            Some(given) => Box::new(given.iter().cloned()),
            None => Box::new(process::ancestors()),
        }
    }

    /// `TAGOUT_AGENT`, unchecked.
    pub fn agent_variable(&self) -> Option<String> {
        self.variables.text("TAGOUT_AGENT")
    }
}
