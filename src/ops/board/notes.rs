//! Notes: text under a key, with an optional expiry and compare-and-swap.

use std::{fmt, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{PAYLOAD, checked_name};
use crate::{
    base::{
        AgentName, Result, Time, limits,
        page::{Cut, Page},
        text,
        text::{PREVIEW, preview},
    },
    context::{
        Call, Operation, Reply,
        argument::{Payload, Seconds},
    },
    store::{Tx, args, table},
};

#[derive(Default, Serialize, JsonSchema)]
pub struct Note {
    pub key: String,
    pub found: bool,
    /// Empty if there is no such note.
    pub value: String,
    /// The value is only the start.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
    pub set_by: Option<AgentName>,
    pub set_at: Option<Time>,
    pub expires_at: Option<Time>,
}

table!(Note in "notes" { key, value, set_by = "agent", set_at, expires_at } unstored { found: true, cut: false });

fn find(tx: &Tx, key: &str) -> Result<Note> {
    let found = tx.select("key = ?1 AND (expires_at IS NULL OR expires_at > ?2)", args![key, tx.now])?.pop();
    Ok(found.unwrap_or_else(|| Note { key: key.to_owned(), ..Note::default() }))
}

#[derive(Deserialize, JsonSchema)]
pub struct GetNote {
    /// The note's key
    pub key: String,
}

impl Operation for GetNote {
    type Reply = Note;

    fn run(&mut self, call: &mut Call) -> Result<Note> {
        let key = checked_name("note key", &self.key)?;
        call.project.store()?.read(|tx| find(tx, key))
    }
}

impl Reply for Note {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.found { writeln!(f, "{}", self.value) } else { writeln!(f, "There is no note {}.", self.key) }
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct SetNote {
    /// The note's key
    pub key: String,
    /// Any text
    #[serde(with = "Payload")]
    pub value: String,
    /// Set it only if this is its value now. No note counts as the empty string.
    #[serde(skip)]
    pub expected: Option<String>,
    /// Drop it after this long
    #[serde(default, rename = "ttl_seconds", with = "Seconds")]
    pub ttl: Option<Duration>,
}

#[derive(Serialize, JsonSchema)]
pub struct NoteSet {
    pub key: String,
    pub updated: bool,
    pub expires_at: Option<Time>,
    /// If it was not the one expected.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current_value: Option<String>,
}

impl Operation for SetNote {
    type Reply = NoteSet;

    fn run(&mut self, call: &mut Call) -> Result<NoteSet> {
        let key = checked_name("note key", &self.key)?;
        limits::check_text("note", &self.value, PAYLOAD)?;
        if let Some(ttl) = self.ttl {
            limits::check_ttl(ttl)?;
        }
        call.project.store()?.write(|tx| {
            if let Some(expected) = &self.expected {
                let Note { key, value, expires_at, .. } = find(tx, key)?;
                if value != *expected {
                    return Ok(NoteSet { key, updated: false, expires_at, current_value: Some(value) });
                }
            }
            let expires_at = self.ttl.map(|ttl| tx.now + ttl);
            tx.execute("DELETE FROM notes WHERE expires_at IS NOT NULL AND expires_at <= ?1", args![tx.now])?;
            let sql = "INSERT INTO notes (key, agent, set_at, expires_at, value) VALUES (?1, ?2, ?3, ?4, ?5)
                       ON CONFLICT (key) DO UPDATE SET agent = ?2, set_at = ?3, expires_at = ?4, value = ?5";
            tx.execute(sql, args![key, call.agent.name, tx.now, expires_at, self.value])?;
            Ok(NoteSet { key: key.to_owned(), updated: true, expires_at, current_value: None })
        })
    }
}

impl Reply for NoteSet {
    fn is_refusal(&self) -> bool {
        !self.updated
    }

    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.current_value.as_deref(), self.expires_at) {
            (Some(""), _) => writeln!(f, "Refused: the note {} is empty or absent.", self.key),
            (Some(value), _) => writeln!(f, "Refused: the note {} has another value:\n{value}", self.key),
            (None, Some(at)) => writeln!(f, "Set the note {} until {at}.", self.key),
            (None, None) => writeln!(f, "Set the note {}.", self.key),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct DeleteNote {
    /// The note's key
    pub key: String,
}

#[derive(Serialize, JsonSchema)]
pub struct NoteDeleted {
    pub key: String,
    /// False if there was none.
    pub deleted: bool,
}

impl Operation for DeleteNote {
    type Reply = NoteDeleted;

    fn run(&mut self, call: &mut Call) -> Result<NoteDeleted> {
        let key = checked_name("note key", &self.key)?;
        let sql = "DELETE FROM notes WHERE key = ?1 AND (expires_at IS NULL OR expires_at > ?2)";
        let deleted = call.project.store()?.write(|tx| tx.count_changes(sql, args![key, tx.now]))? > 0;
        Ok(NoteDeleted { key: key.to_owned(), deleted })
    }
}

impl Reply for NoteDeleted {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} {}.", if self.deleted { "Deleted the note" } else { "There was no note" }, self.key)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ListNotes {
    #[serde(flatten)]
    pub page: Page,
}

#[derive(Serialize, JsonSchema)]
pub struct Notes {
    pub notes: Vec<Note>,
    #[serde(flatten)]
    pub cut: Cut,
}

impl Operation for ListNotes {
    type Reply = Notes;

    fn run(&mut self, call: &mut Call) -> Result<Notes> {
        let limit = self.page.limit()?;
        let start = self.page.position()?.unwrap_or(0);
        let rest = "expires_at IS NULL OR expires_at > ?1 ORDER BY key LIMIT ?2 OFFSET ?3";
        let store = call.project.store()?;
        let mut notes: Vec<Note> =
            store.read(|tx| tx.select_shortened(&["value"], PREVIEW + 1, rest, args![tx.now, limit + 1, start]))?;
        let cut = Cut::at((notes.len() > limit).then(|| start + limit as i64));
        notes.truncate(limit);
        for note in &mut notes {
            note.cut = preview(&mut note.value);
        }
        Ok(Notes { notes, cut })
    }
}

impl Reply for Notes {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.notes.is_empty() {
            writeln!(f, "There are no notes.")?;
        }
        for note in &self.notes {
            writeln!(f, "{} = {}{}", note.key, text::one_line(&note.value), if note.cut { "…" } else { "" })?;
        }
        self.cut.show(f)
    }
}
