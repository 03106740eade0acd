//! What an entry point gets back from an operation.

use serde_json::Value;

use crate::{
    base::{Error, Result, text},
    context::Reply,
    ops::mail::Delivery,
};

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
        Answer::with_text(reply, &reply.to_string())
    }

    fn with_text(reply: &impl Reply, text: &str) -> Result<Answer> {
        let json = serde_json::to_value(reply).map_err(Error::internal)?;
        let text = text::harmless(text);
        Ok(Answer { json, text, refused: reply.is_refusal(), mail: Delivery::default(), warnings: Vec::new() })
    }

    pub fn for_tool(reply: &impl Reply) -> Result<Answer> {
        Answer::with_text(reply, &format!("{reply:#}"))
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
