//! A note in git-ai's format, `authorship/3.0.0`: files with their agents' ranges, a line of `---`, and then JSON.
//!
//! That format has added lines only. The field `tagout` has each file's whole change, as steps in the order of the work.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::base::RepoPath;

pub const LARGEST: usize = 4 << 20;
/// In one file of one commit. Each costs a pass over the file.
pub const MOST_STEPS: usize = 128;
/// Of a path, a key, and each fact about a session.
const LONGEST_TEXT: usize = 4096;
pub const SCHEMA: &str = "authorship/3.0.0";
const FORMAT: u32 = 1;

/// Lines are counted from 1, and a range has both of its ends.
type Ranges = Vec<[usize; 2]>;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Note {
    pub schema_version: String,
    pub base_commit_sha: String,
    /// Older versions of git-ai have their sessions here. tagout puts nothing in it.
    pub prompts: BTreeMap<String, Session>,
    pub sessions: BTreeMap<String, Session>,
    pub tagout: Option<Own>,
    /// The first section: for each file, each key with its ranges.
    #[serde(skip)]
    pub attested: BTreeMap<RepoPath, Vec<(String, Ranges)>>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Session {
    pub agent_id: AgentId,
    pub human_author: Option<String>,
    /// tagout's is `agents`: the agent's name after those of its ancestors, with spaces between.
    pub custom_attributes: Option<BTreeMap<String, String>>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AgentId {
    pub tool: String,
    pub id: String,
    pub model: String,
}

#[derive(Serialize, Deserialize)]
pub struct Own {
    format: u32,
    #[serde(default)]
    pub files: BTreeMap<String, FileSteps<By>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct By {
    /// `SESSION::TRACE`, as in the first section.
    pub key: String,
    pub turn: Option<i64>,
}

#[derive(Serialize, Deserialize)]
pub struct FileSteps<Maker> {
    /// Its name in the parent, if that was another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    pub steps: Vec<Step<Maker>>,
}

#[derive(Serialize, Deserialize)]
pub struct Step<Maker> {
    /// Nothing for lines that are no agent's.
    pub by: Option<Maker>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub added: Ranges,
    /// Ranges of the parent's file, each with how many lines of the new one come before it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub removed: Vec<[usize; 3]>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub renames: bool,
    /// The steps, counted from 0, of which it has replaced a line before that was ever committed.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub replaces: BTreeSet<usize>,
}

impl<Maker> Step<Maker> {
    pub fn new(by: Option<Maker>) -> Self {
        Step { by, added: Vec::new(), removed: Vec::new(), renames: false, replaces: BTreeSet::new() }
    }

    pub fn with<Other>(&self, by: Option<Other>) -> Step<Other> {
        Step {
            by,
            added: self.added.clone(),
            removed: self.removed.clone(),
            renames: self.renames,
            replaces: self.replaces.clone(),
        }
    }

    /// Lines are given in order, by their index.
    pub fn add(&mut self, index: usize) {
        match self.added.last_mut() {
            Some([_, last]) if *last == index => *last += 1,
            _ => self.added.push([index + 1; 2]),
        }
    }

    pub fn remove(&mut self, index: usize, at: usize) {
        match self.removed.last_mut() {
            Some([_, last, place]) if *last == index && *place == at => *last += 1,
            _ => self.removed.push([index + 1, index + 1, at]),
        }
    }
}

impl Note {
    pub fn new(commit: &str, sessions: BTreeMap<String, Session>, files: BTreeMap<String, FileSteps<By>>) -> Note {
        let tagout = Some(Own { format: FORMAT, files });
        Note { schema_version: SCHEMA.into(), base_commit_sha: commit.into(), sessions, tagout, ..Note::default() }
    }

    pub fn render(&self) -> String {
        let mut text = String::new();
        // The first section has no way to escape these.
        for (path, file) in self
            .tagout
            .iter()
            .flat_map(|own| &own.files)
            .filter(|(path, _)| !path.contains(|sign: char| sign == '"' || sign.is_control()) && *path != "---")
        {
            let mut by_key: BTreeMap<&str, Vec<[usize; 2]>> = BTreeMap::new();
            for (by, step) in file
                .steps
                .iter()
                .filter(|step| !step.added.is_empty())
                .filter_map(|step| Some((step.by.as_ref()?, step)))
            {
                by_key.entry(&by.key).or_default().extend(&step.added);
            }
            if !by_key.is_empty() {
                text += &if path.contains(char::is_whitespace) { format!("\"{path}\"\n") } else { format!("{path}\n") };
            }
            for (key, mut ranges) in by_key {
                ranges.sort_unstable();
                let shown = ranges
                    .iter()
                    .map(|[first, last]| if first == last { first.to_string() } else { format!("{first}-{last}") });
                text += &format!("  {key} {}\n", Vec::from_iter(shown).join(","));
            }
        }
        format!("{text}---\n{}\n", serde_json::json!(self))
    }

    /// The error says what is wrong with it.
    pub fn parse(bytes: &[u8], commit: &str) -> Result<Note, &'static str> {
        let (first, json) = bytes
            .strip_prefix(b"---\n")
            .map(|json| (&b""[..], json))
            .or(bytes.split_once_str("\n---\n"))
            .ok_or("is broken")?;
        let mut note: Note = serde_json::from_slice(json).map_err(|_| "is broken")?;
        if note.schema_version != SCHEMA || note.tagout.as_ref().is_some_and(|own| own.format > FORMAT) {
            return Err("has a format that this tagout does not know");
        }
        if note.texts().any(|text| text.len() > LONGEST_TEXT)
            || first.lines().any(|line| !line.starts_with(b"  ") && line.len() > LONGEST_TEXT)
        {
            return Err("has a name that is over the limit of 4 KiB");
        }
        if note.tagout.is_some() {
            return if note.base_commit_sha == commit { Ok(note) } else { Err("was written for another commit") };
        }
        let mut path = None;
        for line in first.lines() {
            let Some(entry) = line.strip_prefix(b"  ") else {
                path = Some(RepoPath::new(line.trim_with(|sign| sign == '"')));
                continue;
            };
            let range = |text: &str| {
                let (first, last) = text.split_once('-').unwrap_or((text, text));
                Some([first.parse().ok()?, last.parse().ok()?])
            };
            let (key, ranges) = entry.to_str().ok().and_then(|entry| entry.split_once(' ')).ok_or("is broken")?;
            let ranges = ranges.split(',').map(range).collect::<Option<_>>().ok_or("is broken")?;
            note.attested.entry(path.clone().ok_or("is broken")?).or_default().push((key.to_owned(), ranges));
        }
        Ok(note)
    }

    fn texts(&self) -> impl Iterator<Item = &String> {
        let of_sessions = self.sessions.values().chain(self.prompts.values()).flat_map(|session| {
            let agents = session.custom_attributes.as_ref().and_then(|all| all.get("agents"));
            [&session.agent_id.tool, &session.agent_id.model].into_iter().chain(&session.human_author).chain(agents)
        });
        of_sessions.chain(self.tagout.iter().flat_map(|own| own.files.keys()))
    }

    pub fn steps_in(&self, path: &RepoPath) -> Option<&[Step<By>]> {
        Some(&self.tagout.as_ref()?.files.get(path.as_bytes().to_str().ok()?)?.steps)
    }

    /// Nothing for a key that stands for a person.
    pub fn session(&self, key: &str) -> Option<&Session> {
        self.sessions.get(key.split("::").next()?).or(self.prompts.get(key))
    }
}
