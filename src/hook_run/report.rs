//! Gathering what the steps of one hook have to say.

use super::worktrees::WorktreeSession;
use crate::{
    base::{AgentName, Error, Reader, Result, text},
    clients::Decision,
    coord::Objection,
    settings::Mode,
};

/// Clients cut a hook's context at about 10,000 characters, and mail may take 4,000 of them.
const BUDGET: usize = 5000;

#[derive(Default)]
pub struct Report {
    denial: Option<String>,
    /// In one line, and without the advice.
    pub why_denied: String,
    pub notes: Vec<String>,
    pub caller: Option<AgentName>,
    faults: Vec<Error>,
}

impl Report {
    /// Shows the error as a warning, unless one with the same code is shown already.
    pub fn warn(&mut self, error: Error) {
        if self.faults.iter().all(|fault| fault.code != error.code) {
            self.faults.push(error);
        }
    }

    /// An error becomes a warning.
    pub fn warn_on_error<T>(&mut self, outcome: Result<T>) -> Option<T> {
        match outcome {
            Ok(value) => Some(value),
            Err(error) => {
                self.warn(error);
                None
            }
        }
    }

    /// Something is in the way of the call. The `mode` setting says what follows from that.
    pub fn object(&mut self, session: &mut WorktreeSession, objections: impl IntoIterator<Item = Objection>) {
        let mut standing = Vec::from_iter(objections);
        standing.retain(|objection| objection.once.as_ref().is_none_or(|subject| session.is_first_time(subject)));
        let Some(first) = standing.first() else { return };
        let text = standing.iter().map(|objection| objection.to(Reader::Tool)).collect::<Vec<_>>().join("\n");
        match session.call.project.settings.mode {
            // One denial says all that is in the way, since each objection that is made once is now spent.
            Mode::Enforce if self.is_denied() => {
                self.denial = self.denial.take().map(|first| format!("{first}\n{text}"))
            }
            Mode::Enforce => self.deny(format!("tagout denied this. {text}"), first.summary()),
            Mode::Warn => self.notes.push(format!("Allowed only because the mode is warn. {text}")),
            Mode::Off => {}
        }
    }

    pub fn deny(&mut self, text: String, why: String) {
        if self.denial.is_none() {
            (self.denial, self.why_denied) = (Some(text), why);
        }
    }

    pub fn is_denied(&self) -> bool {
        self.denial.is_some()
    }

    pub fn into_decision(self, mail: String) -> Decision {
        let shown = |text: &str| text::shorten(text::harmless(text).trim_end(), BUDGET);
        let notes: String = self.notes.iter().map(|note| format!("tagout: {}\n", note.trim_end())).collect();
        let context = format!("{}\n{mail}", shown(&notes)).trim().to_owned();
        let faults: String = self
            .faults
            .iter()
            .map(|fault| format!("tagout is not protecting this step: {}. {}\n", fault.message, fault.hint))
            .collect();
        Decision {
            denial: self.denial.as_deref().map(shown),
            context: Some(context).filter(|text| !text.is_empty()),
            warning: Some(shown(&faults)).filter(|text| !text.is_empty()),
            caller: self.caller,
        }
    }
}
