//! An operation is a request type that runs to a reply type. Every door shares both.

use std::{fmt::Display, time::Duration};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::Call;
use crate::{
    base::{Error, Result, text},
    mail::Delivery,
    store::Store,
};

pub trait Operation: Send + 'static {
    type Reply: Reply;

    const NEEDS_REPOSITORY: bool = true;
    /// False where the agent does not see the reply, so that its mail would be lost.
    const CARRIES_MAIL: bool = true;

    /// Never sleeps. It runs again whenever the store rings, for as long as it asks to wait.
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

/// `Display` is what a person or a model reads. Some clients show nothing else, so it has every
/// id and token that the next step needs.
pub trait Reply: Serialize + JsonSchema + Display + Send + 'static {
    /// Exit code 3, and HTTP status 409.
    fn is_refusal(&self) -> bool {
        false
    }
}

pub struct Wait {
    /// The store whose bell to listen for.
    pub store: Store,
    /// How long the caller is willing to wait, from the start of the call.
    pub patience: Duration,
    /// When to look again even though nothing rang: the next expiry, say.
    pub recheck: Duration,
}

/// A reply in both of its forms.
pub struct Answer {
    pub json: Value,
    pub text: String,
    pub refused: bool,
    pub mail: Delivery,
    /// About the settings.
    pub warnings: Vec<String>,
}

impl Answer {
    pub fn of(reply: &impl Reply) -> Result<Answer> {
        let json = serde_json::to_value(reply).map_err(Error::internal)?;
        let text = text::harmless(&reply.to_string());
        Ok(Answer { json, text, refused: reply.is_refusal(), mail: Delivery::default(), warnings: Vec::new() })
    }

    /// The reply's fields, and beside them the mail that rides along.
    pub fn into_json(self) -> Value {
        let mut json = self.json;
        if let (Some(fields), Ok(Value::Object(mail))) = (json.as_object_mut(), serde_json::to_value(self.mail)) {
            fields.extend(mail);
        }
        json
    }
}

/// An operation of any type, with its latest reply.
pub struct Job {
    pub(super) steps: Box<dyn Steps>,
    pub(super) carries_mail: bool,
    pub(super) only_reads: bool,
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
        Job { steps: Box::new(Running { operation, reply: None }), carries_mail: O::CARRIES_MAIL, only_reads: false }
    }
}

pub(super) trait Steps: Send {
    fn needs_repository(&self) -> bool;
    fn step(&mut self, call: &mut Call) -> Result<Option<Wait>>;
    fn answer(&self) -> Result<Answer>;
    fn abandon(&mut self, call: &Call) -> Result<()>;
}

struct Running<O: Operation> {
    operation: O,
    reply: Option<O::Reply>,
}

impl<O: Operation> Steps for Running<O> {
    fn needs_repository(&self) -> bool {
        O::NEEDS_REPOSITORY
    }

    fn step(&mut self, call: &mut Call) -> Result<Option<Wait>> {
        let reply = self.reply.insert(self.operation.run(call)?);
        self.operation.wait(call, reply)
    }

    fn answer(&self) -> Result<Answer> {
        Answer::of(self.reply.as_ref().expect("a job is answered after a step"))
    }

    fn abandon(&mut self, call: &Call) -> Result<()> {
        self.reply.as_ref().map_or(Ok(()), |reply| self.operation.abandon(call, reply))
    }
}
