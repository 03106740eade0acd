//! A conflict, as a revert, a restore and a commit report it.

use std::fmt;

use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    base::{AgentName, RepoPath, text},
    weave::{self, ConflictKind},
};

const SHOWN: usize = 30;
const WHOLE_FILE: &str = "(the whole file)";

#[derive(Clone, Serialize, JsonSchema)]
pub struct RevertConflict {
    pub path: RepoPath,
    pub line: usize,
    pub kind: ConflictKind,
    /// Whose work is in the way. Null for hand edits.
    pub agent: Option<AgentName>,
    pub reverted_text: String,
    pub other_text: String,
}

impl RevertConflict {
    pub fn of_whole_file(path: &RepoPath, kind: ConflictKind, other: &str) -> Self {
        Self {
            path: path.clone(),
            line: 1,
            kind,
            agent: None,
            reverted_text: WHOLE_FILE.into(),
            other_text: other.into(),
        }
    }

    /// `line` is the first of `text` that is in error, from 1.
    pub fn of_syntax(path: &RepoPath, text: &[u8], line: usize, why: &str) -> Self {
        let reverted_text = Self::shown(text.lines().nth(line - 1).unwrap_or_default());
        Self { line, reverted_text, ..Self::of_whole_file(path, ConflictKind::Syntax, why) }
    }

    /// A line of a weave, as a conflict's text.
    pub fn shown(line: &[u8]) -> String {
        if line.first() == Some(&weave::OPAQUE) {
            WHOLE_FILE.to_owned()
        } else {
            text::shorten(&line.to_str_lossy(), 1000)
        }
    }

    /// `side` names whose text `reverted_text` is.
    pub fn write_all(f: &mut impl fmt::Write, side: &str, conflicts: &[Self]) -> fmt::Result {
        for Self { path, line, kind, agent, reverted_text, other_text } in conflicts.iter().take(SHOWN) {
            let (own, others) = (text::one_line(reverted_text.trim()), text::one_line(other_text.trim()));
            writeln!(f, "Conflict ({}) at {path}:{line}", text::word(kind))?;
            match (kind, agent) {
                (ConflictKind::Syntax, _) => writeln!(f, "  {others}: {own}")?,
                (ConflictKind::TooLarge, _) => writeln!(f, "  {others}")?,
                (_, Some(agent)) => writeln!(f, "  {side}: {own}\n  {agent}: {others}")?,
                (_, None) => writeln!(f, "  {side}: {own}\n  hand edit: {others}")?,
            }
        }
        f.write_str(&text::last_row(conflicts.len().saturating_sub(SHOWN)))
    }
}
