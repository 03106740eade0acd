//! A client's sessions, and what an MCP call says about the one that makes it.

use serde_json::{Map, Value};

use super::ClientRef;
use crate::base::{id::digest, text};

/// A conversation, or a sub-agent in one.
#[derive(Clone, Debug, PartialEq)]
pub struct Session {
    pub client: ClientRef,
    key: String,
    parent: Option<String>,
    /// As the client knows it. A sub-agent cannot be resumed, and has none.
    id: Option<String>,
}

impl Session {
    pub fn new(client: ClientRef, id: &str, parent_id: Option<&str>) -> Self {
        let key = |id| format!("{}:{}", client.name(), digest(id));
        let parent = parent_id.filter(|parent| *parent != id).map(key);
        Self { client, key: key(id), id: parent.is_none().then(|| id.to_owned()), parent }
    }

    /// The sub-agent with this key, of the session with that one.
    pub fn child(client: ClientRef, key: &str, parent: &str) -> Self {
        Self { client, key: key.to_owned(), parent: Some(parent.to_owned()), id: None }
    }

    pub fn resume_command(&self) -> Option<String> {
        let id =
            self.id.as_ref().filter(|id| id.len() <= 200 && !id.starts_with('-') && !id.contains(char::is_control))?;
        Some(format!("{} {}", self.client.properties().resume_command?, text::shell_word(id)))
    }

    pub fn key(&self) -> &str {
        &self.key
    }

    /// The key of the conversation that it belongs to.
    pub fn family_key(&self) -> &str {
        self.parent.as_ref().unwrap_or(&self.key)
    }

    pub fn parent(&self) -> Option<Session> {
        self.parent.clone().map(|key| Session { client: self.client, key, parent: None, id: None })
    }
}

/// What an MCP call carries beside its arguments.
pub struct McpRequest<'a> {
    pub meta: &'a Map<String, Value>,
    /// What the client calls itself, in lower case.
    pub client_name: &'a str,
}

impl McpRequest<'_> {
    pub fn meta_text(&self, key: &str) -> Option<&str> {
        self.meta.get(key)?.as_str().filter(|text| !text.is_empty())
    }
}

#[derive(Clone, Debug)]
pub enum McpCaller {
    Session(Session),
    /// A hook has seen a call with this id, if there are hooks.
    ToolCall {
        client: ClientRef,
        id: String,
    },
    /// The client sends no id, so this is the latest MCP call that its hooks saw.
    LatestOf(ClientRef),
    Unknown,
}
