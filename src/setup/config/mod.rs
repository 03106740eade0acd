//! Putting tagout's entries into a file that is the user's, and taking them out. Text in, text out.

mod json;
mod toml;

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::{
    json::{extensions, value as json_value},
    toml::value as toml_value,
};
use super::block::Markers;
use crate::base::{Code, Error, Result};

/// The name of the MCP server in every client.
pub const SERVER: &str = "tagout";
/// Every hook command of tagout's has these words, and one that a user wrote does not.
pub const HOOK_MARK: &str = "for tagout in ";

const BOM: &str = "\u{feff}";
const SECTION: Markers =
    Markers { begin: "<!-- tagout: begin. `tagout init` rewrites this section. -->", end: "<!-- tagout: end -->" };

/// What tagout wants in one file.
#[derive(Clone)]
pub enum Content {
    Json(Entries),
    /// The fields of Codex's entry for the server.
    Toml(Value),
    /// A file that is all tagout's.
    Whole(String),
    /// A marked section of a Markdown file.
    Section(String),
}

#[derive(Clone, Default)]
pub struct Entries {
    /// Top-level keys that the format asks for, added if they are missing.
    pub required: Vec<(&'static str, Value)>,
    /// The key that holds the servers, and the fields of tagout's.
    pub server: Option<(&'static str, Value)>,
    /// Each event, with the item for its list.
    pub hooks: Vec<(&'static str, Value)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Json,
    Toml,
    Whole,
    Section,
}

/// What people put in JSON files, and only some clients read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extension {
    ByteOrderMark,
    Comment,
    TrailingComma,
}

impl Content {
    pub fn kind(&self) -> Kind {
        match self {
            Content::Json(_) => Kind::Json,
            Content::Toml(_) => Kind::Toml,
            Content::Whole(_) => Kind::Whole,
            Content::Section(_) => Kind::Section,
        }
    }

    /// The fields that tagout gives its server.
    pub fn server(&self) -> Option<&Value> {
        match self {
            Content::Json(entries) => entries.server.as_ref().map(|(_, fields)| fields),
            Content::Toml(fields) => Some(fields),
            _ => None,
        }
    }

    /// The entry named `tagout` that the file has now, whoever wrote it.
    pub fn server_in(&self, path: &Path, bytes: &[u8]) -> Result<Option<Value>> {
        let (config, key) = match self {
            Content::Json(Entries { server: Some((key, _)), .. }) => (json::value(path, bytes)?, *key),
            Content::Toml(_) => (toml::value(path, bytes)?, toml::SERVERS),
            _ => return Ok(None),
        };
        Ok(config[key].get(SERVER).cloned())
    }

    /// Whether the file has tagout's entries in some form, as a teammate's `init --shared` left them.
    pub fn is_in(&self, path: &Path, bytes: &[u8]) -> Result<bool> {
        Ok(match self {
            Content::Json(entries) if !entries.hooks.is_empty() => has_hooks(bytes),
            Content::Json(_) | Content::Toml(_) => self.server_in(path, bytes)?.is_some(),
            Content::Whole(_) => true,
            Content::Section(_) => SECTION.find(path, bytes)?.is_some(),
        })
    }

    /// Entries that are right already stay where they are: Codex ties its trust in a hook to its place.
    pub fn merge(&self, path: &Path, bytes: &[u8], with_server: bool) -> Result<Vec<u8>> {
        match self {
            Content::Json(entries) => edit(path, bytes, |text| json::merge(path, text, entries, with_server)),
            Content::Toml(fields) if with_server => edit(path, bytes, |text| toml::merge(path, text, fields)),
            Content::Toml(_) => Ok(bytes.to_vec()),
            Content::Whole(text) => Ok(text.clone().into_bytes()),
            Content::Section(body) => SECTION.put(path, narrow(path, bytes)?, bytes.len(), body),
        }
    }
}

impl Kind {
    /// The file without tagout's entries.
    pub fn strip(self, path: &Path, bytes: &[u8], with_server: bool) -> Result<Vec<u8>> {
        match self {
            Kind::Json => edit(path, bytes, |text| json::strip(path, text, with_server)),
            Kind::Toml if with_server => edit(path, bytes, |text| toml::strip(path, text)),
            Kind::Toml => Ok(bytes.to_vec()),
            Kind::Whole => Ok(Vec::new()),
            Kind::Section => SECTION.take(path, bytes),
        }
    }

    /// Whether nothing of the user's is in it.
    pub fn is_blank(self, bytes: &[u8]) -> bool {
        let text: String = String::from_utf8_lossy(bytes).split_whitespace().collect();
        let required = [r#"{"version":1}"#, r#"{"$schema":"https://opencode.ai/config.json"}"#];
        text.is_empty() || (self == Kind::Json && (text == "{}" || required.contains(&text.as_str())))
    }
}

pub fn has_hooks(bytes: &[u8]) -> bool {
    bstr::ByteSlice::contains_str(bytes, HOOK_MARK)
}

fn edit(path: &Path, bytes: &[u8], change: impl FnOnce(&str) -> Result<String>) -> Result<Vec<u8>> {
    let mark = if bytes.starts_with(BOM.as_bytes()) { BOM } else { "" };
    Ok([mark, &change(text(path, bytes)?)?].concat().into_bytes())
}

/// Without its byte order mark.
fn text<'a>(path: &Path, bytes: &'a [u8]) -> Result<&'a str> {
    let text = str::from_utf8(narrow(path, bytes)?).map_err(|cause| {
        let line = line_at(bytes, cause.valid_up_to());
        refusal(path, &format!("is not UTF-8 at line {line}"), "Save it as UTF-8")
    })?;
    Ok(text.strip_prefix(BOM).unwrap_or(text))
}

fn narrow<'a>(path: &Path, bytes: &'a [u8]) -> Result<&'a [u8]> {
    match bytes {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, ..] | [_, 0, ..] => {
            Err(refusal(path, "is saved as UTF-16", "Save it as UTF-8"))
        }
        _ if bytes.contains(&b'\r') && !bytes.contains(&b'\n') => {
            Err(refusal(path, "ends its lines with a carriage return alone", "Save it with LF or CRLF line endings"))
        }
        _ => Ok(bytes),
    }
}

fn line_at(bytes: &[u8], offset: usize) -> usize {
    bytes.iter().take(offset).filter(|&&byte| byte == b'\n').count() + 1
}

fn refusal(path: &Path, fault: &str, remedy: &str) -> Error {
    let hint = format!("Nothing was changed. {remedy} and try again.");
    Error::new(Code::InvalidSettings, format!("{} {fault}", path.display()), hint)
}
