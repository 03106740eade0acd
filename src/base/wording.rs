//! Advice names a next step, and the name of that step depends on who reads it.

use std::fmt;

use serde::Serialize;

use super::{AgentName, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reader {
    /// Someone at a command line, who has no use for a tool's name.
    Shell,
    /// A caller of MCP or HTTP, or an agent behind its client's hooks. It may have a shell too.
    Tool,
}

impl Reader {
    /// A reply is shown to a tool's caller with `{:#}`.
    pub fn of(f: &fmt::Formatter<'_>) -> Reader {
        if f.alternate() { Reader::Tool } else { Reader::Shell }
    }

    /// Follows a command, and names the tool or the argument that does the same.
    pub fn tool(self, name: &str) -> String {
        if self == Reader::Tool { format!(" (MCP: {name})") } else { String::new() }
    }

    /// `--dry-run` or `dry_run`, for `dry-run`.
    pub fn flag(self, name: &str) -> String {
        if self == Reader::Tool { name.replace('-', "_") } else { format!("--{name}") }
    }

    pub fn commit_command(self) -> String {
        format!("`tagout commit -m TEXT`{}", self.tool("commit_my_changes"))
    }

    pub fn send_command(self, recipient: &AgentName) -> String {
        format!("`tagout send {} TEXT`{}", text::shell_word(recipient.as_str()), self.tool("send_message"))
    }
}

/// A hint or a notice whose reader is not known yet. It prints as a shell gets it.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(transparent)]
pub struct Wording {
    pub for_shell: String,
    /// Nothing if it is the same.
    #[serde(skip)]
    pub for_tool: Option<String>,
}

impl Wording {
    pub fn new(words: impl Fn(Reader) -> String) -> Wording {
        let for_shell = words(Reader::Shell);
        Wording { for_tool: Some(words(Reader::Tool)).filter(|text| *text != for_shell), for_shell }
    }

    /// A sentence that ends in a command, which `tool` stands in for.
    pub fn with_tool(sentence: &str, tool: &str) -> Wording {
        Wording::new(|to| format!("{sentence}{}.", to.tool(tool)))
    }

    pub fn to(&self, reader: Reader) -> &str {
        self.for_tool.as_ref().filter(|_| reader == Reader::Tool).unwrap_or(&self.for_shell)
    }
}

impl<T: Into<String>> From<T> for Wording {
    fn from(text: T) -> Wording {
        Wording { for_shell: text.into(), for_tool: None }
    }
}

impl fmt::Display for Wording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.for_shell)
    }
}
