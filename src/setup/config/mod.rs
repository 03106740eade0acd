//! Putting tagout's entries into a file that is the user's, and taking them out. Text in, text out.

mod json;
mod toml;

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::{json::value as json_value, toml::value as toml_value};
use super::block::Markers;
use crate::{
    base::{Code, Error, Result},
    clients::{
        self, ClientRef,
        config::{ConfigContent, HOOK_MARK, JsonExtension, LaunchOptions},
    },
};

/// The name of the MCP server in every client.
pub const SERVER: &str = "tagout";

const BOM: &str = "\u{feff}";
const SECTION: Markers =
    Markers { begin: "<!-- tagout: begin. `tagout init` rewrites this section. -->", end: "<!-- tagout: end -->" };

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileKind {
    Json,
    Toml,
    Whole,
    Section,
}

/// The entry named `tagout` that the file has now, whoever wrote it.
pub fn server_in(content: &ConfigContent, path: &Path, bytes: &[u8]) -> Result<Option<Value>> {
    let Some(server) = content.server() else { return Ok(None) };
    let config = match content {
        ConfigContent::Toml(_) => toml::value(path, bytes)?,
        _ => json::value(path, bytes)?,
    };
    Ok(config[server.key].get(SERVER).cloned())
}

/// Whether the file has tagout's entries in some form, as a teammate's `init --shared` left them.
pub fn is_in(content: &ConfigContent, path: &Path, bytes: &[u8]) -> Result<bool> {
    Ok(match content {
        ConfigContent::Json(_) if content.has_hooks() => has_hooks(bytes),
        ConfigContent::Json(_) | ConfigContent::Toml(_) => server_in(content, path, bytes)?.is_some(),
        ConfigContent::Whole(_) | ConfigContent::Plugin(_) => true,
        ConfigContent::Section(_) => SECTION.find(path, bytes)?.is_some(),
    })
}

/// Entries that are right already stay where they are, because a client may tie its trust in a
/// hook to the hook's position.
pub fn merge(content: &ConfigContent, path: &Path, bytes: &[u8], with_server: bool) -> Result<Vec<u8>> {
    match content {
        ConfigContent::Json(entries) => edit(path, bytes, |text| json::merge(path, text, entries, with_server)),
        ConfigContent::Toml(server) if with_server => edit(path, bytes, |text| toml::merge(path, text, server)),
        ConfigContent::Toml(_) => Ok(bytes.to_vec()),
        ConfigContent::Whole(text) | ConfigContent::Plugin(text) => Ok(text.clone().into_bytes()),
        ConfigContent::Section(body) => SECTION.put(path, check_encoding(path, bytes)?, bytes.len(), body),
    }
}

/// Why the client would not read this file, with or without tagout's entries. Most clients do not say.
pub fn why_unreadable(client: ClientRef, content: &ConfigContent, bytes: &[u8]) -> Option<String> {
    if FileKind::of(content) != FileKind::Json {
        return None;
    }
    let fault = match json::extensions(bytes).into_iter().find(|&extension| !client.reads_json_with(extension))? {
        JsonExtension::ByteOrderMark => "a byte order mark",
        JsonExtension::Comment => "a comment",
        JsonExtension::TrailingComma => "a trailing comma",
    };
    Some(format!("has {fault}, so {} cannot read it", client.title()))
}

impl FileKind {
    pub fn of(content: &ConfigContent) -> FileKind {
        match content {
            ConfigContent::Json(_) => FileKind::Json,
            ConfigContent::Toml(_) => FileKind::Toml,
            ConfigContent::Whole(_) | ConfigContent::Plugin(_) => FileKind::Whole,
            ConfigContent::Section(_) => FileKind::Section,
        }
    }

    /// The file without tagout's entries.
    pub fn strip(self, path: &Path, bytes: &[u8], with_server: bool) -> Result<Vec<u8>> {
        match self {
            FileKind::Json => edit(path, bytes, |text| {
                let server_keys = if with_server { self.server_keys() } else { Vec::new() };
                json::strip(path, text, &server_keys)
            }),
            FileKind::Toml if with_server => edit(path, bytes, |text| toml::strip(path, text, &self.server_keys())),
            FileKind::Toml => Ok(bytes.to_vec()),
            FileKind::Whole => Ok(Vec::new()),
            FileKind::Section => SECTION.take(path, bytes),
        }
    }

    /// Whether the file is empty, or has only the keys that some client's format requires.
    pub fn is_blank(self, bytes: &[u8]) -> bool {
        let text: String = String::from_utf8_lossy(bytes).split_whitespace().collect();
        if text.is_empty() {
            return true;
        }
        if self != FileKind::Json {
            return false;
        }
        let Ok(Value::Object(keys)) = serde_json::from_str(&text) else { return false };
        let requires_these_keys = |content: ConfigContent| match content {
            ConfigContent::Json(entries) => {
                let given = [entries.required, entries.initial].concat();
                given.len() == keys.len() && given.iter().all(|(key, value)| keys.get(*key) == Some(value))
            }
            _ => false,
        };
        keys.is_empty() || contents_of_all_clients().any(requires_these_keys)
    }

    /// The keys under which some client keeps its servers in a file of this kind.
    fn server_keys(self) -> Vec<&'static str> {
        let mut keys = Vec::new();
        for content in contents_of_all_clients().filter(|content| FileKind::of(content) == self) {
            if let Some(server) = content.server()
                && !keys.contains(&server.key)
            {
                keys.push(server.key);
            }
        }
        keys
    }
}

/// The record of a file does not say which client it is for, so undoing it allows for them all.
fn contents_of_all_clients() -> impl Iterator<Item = ConfigContent> {
    let files =
        clients::ALL.into_iter().flat_map(|client| client.config_files(&LaunchOptions { binary: None, tools: &[] }));
    files.map(|file| file.content)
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
    let text = str::from_utf8(check_encoding(path, bytes)?).map_err(|cause| {
        let line = line_at(bytes, cause.valid_up_to());
        invalid_file(path, &format!("is not UTF-8 at line {line}"), "Save it as UTF-8")
    })?;
    Ok(text.strip_prefix(BOM).unwrap_or(text))
}

/// Refuses the encodings and line endings that an edit would corrupt.
fn check_encoding<'a>(path: &Path, bytes: &'a [u8]) -> Result<&'a [u8]> {
    match bytes {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, ..] | [_, 0, ..] => {
            Err(invalid_file(path, "is saved as UTF-16", "Save it as UTF-8"))
        }
        _ if bytes.contains(&b'\r') && !bytes.contains(&b'\n') => Err(invalid_file(
            path,
            "ends its lines with a carriage return alone",
            "Save it with LF or CRLF line endings",
        )),
        _ => Ok(bytes),
    }
}

fn line_at(bytes: &[u8], offset: usize) -> usize {
    bytes.iter().take(offset).filter(|&&byte| byte == b'\n').count() + 1
}

fn invalid_file(path: &Path, fault: &str, remedy: &str) -> Error {
    let hint = format!("Nothing was changed. {remedy} and try again.");
    Error::new(Code::InvalidSettings, format!("{} {fault}", path.display()), hint)
}
