//! How each kind of setting is read. A variable can hold only text, so every kind takes text too.
//!
//! An error here completes the sentence "It takes …".

use std::time::Duration;

use serde::{Deserialize, Deserializer, de::Error};
use toml::Value;

use super::Mode;
use crate::{
    base::{limits, time},
    pattern,
    pattern::{Kind, Pattern},
};

/// Text in lower case and without surrounding spaces. Nothing for another type.
fn word(value: &Value) -> Option<String> {
    Some(value.as_str()?.trim().to_lowercase())
}

pub fn mode<'de, D: Deserializer<'de>>(from: D) -> Result<Mode, D::Error> {
    match word(&Value::deserialize(from)?).as_deref() {
        Some("enforce") => Ok(Mode::Enforce),
        Some("warn") => Ok(Mode::Warn),
        Some("off") => Ok(Mode::Off),
        _ => Err(Error::custom(r#""enforce", "warn" or "off""#)),
    }
}

pub fn flag<'de, D: Deserializer<'de>>(from: D) -> Result<bool, D::Error> {
    let value = Value::deserialize(from)?;
    if let Value::Boolean(flag) = value {
        return Ok(flag);
    }
    match word(&value).as_deref() {
        Some("true" | "1") => Ok(true),
        Some("false" | "0") => Ok(false),
        _ => Err(Error::custom("true or false")),
    }
}

pub fn duration<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
    let duration = match Value::deserialize(from)? {
        Value::Integer(seconds) => u64::try_from(seconds).ok().map(Duration::from_secs),
        other => word(&other).and_then(|text| time::parse_duration(&text).ok()),
    };
    duration.ok_or_else(|| Error::custom(r#"a duration such as "90s", "15m" or "2h""#))
}

pub fn ttl<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
    limits::check_ttl(duration(from)?).map_err(|_| Error::custom("a duration from 1s to 24h"))
}

pub fn command<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    match Value::deserialize(from)? {
        Value::String(command) => Ok(Some(command)),
        _ => Err(Error::custom("a shell command in quotes")),
    }
}

pub fn name<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    match Value::deserialize(from)?.as_str().map(str::trim) {
        Some(name) if !name.is_empty() && !name.contains(char::is_control) => Ok(Some(name.to_owned())),
        _ => Err(Error::custom("a name in quotes")),
    }
}

/// A list, or one string with colons between the globs.
pub fn globs<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Pattern>, D::Error> {
    let value = Value::deserialize(from)?;
    let texts: Option<Vec<&str>> = match &value {
        Value::Array(items) => items.iter().map(Value::as_str).collect(),
        Value::String(text) => Some(text.split(':').collect()),
        _ => None,
    };
    let Some(texts) = texts else { return Err(Error::custom(r#"a list of globs such as ["Cargo.lock"]"#)) };
    texts.into_iter().filter(|text| !text.trim().is_empty()).map(glob).collect()
}

/// A table, which a variable gives in TOML's inline form.
pub fn generators<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<(String, Vec<Pattern>)>, D::Error> {
    let wrong = || {
        Error::custom(
            r#"a table from the start of a command to the globs that it writes, such as { "make proto" = ["gen/**"] }"#,
        )
    };
    let value = match Value::deserialize(from)? {
        Value::String(text) => text.parse().map_err(|_| wrong())?,
        value => value,
    };
    let Value::Table(table) = value else { return Err(wrong()) };
    let mut generators = Vec::new();
    for (start, files) in table {
        if start.trim().is_empty() || !files.is_array() && !files.is_str() {
            return Err(wrong());
        }
        generators.push((start, globs(files).map_err(|cause| Error::custom(cause.message()))?));
    }
    Ok(generators)
}

fn glob<E: Error>(text: &str) -> Result<Pattern, E> {
    let text = text.trim().trim_start_matches("./").trim_matches('/');
    if text.split('/').any(|part| matches!(part, "" | "." | "..")) {
        return Err(E::custom("globs from the repository's root, with no empty, . or .. part"));
    }
    let kind = if pattern::has_wildcards(text.as_bytes()) { Kind::Glob } else { Kind::Tree };
    Pattern::new(kind, text).map_err(|error| E::custom(format!("valid globs, and {}", error.message)))
}
