//! What an entry point gets back from an operation.

use serde_json::Value;

use crate::{
    base::{Error, Reader, Result, text},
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
    pub fn of(reply: &impl Reply, reader: Reader) -> Result<Answer> {
        let json = serde_json::to_value(reply).map_err(Error::internal)?;
        let shown = std::fmt::from_fn(|f| reply.show(f));
        let text = text::harmless(&if reader == Reader::Tool { format!("{shown:#}") } else { shown.to_string() });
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
