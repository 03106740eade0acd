//! `blame`: who wrote each line of a file.

use std::{ffi::OsString, fmt, path::Path};

use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    base::{
        AgentName, Code, Error, RepoPath, Result, Time,
        page::{Cut, Page},
        text,
    },
    context::{Call, Operation, Reply},
    credit::scan,
    ledger::Credits,
    pattern::Pattern,
    weave,
    weave::EditId,
};

pub struct Blame {
    pub path: OsString,
    pub with_text: bool,
    pub page: Page,
}

#[derive(Serialize, JsonSchema)]
pub struct Blamed {
    pub path: RepoPath,
    pub hunks: Vec<Hunk>,
    #[serde(flatten)]
    pub cut: Cut,
}

#[derive(Serialize, JsonSchema)]
pub struct Hunk {
    /// From 1.
    pub start: usize,
    pub lines: usize,
    /// Null for nobody, and where several agents may have written it.
    pub agent: Option<AgentName>,
    pub certain: bool,
    /// Who may have written an uncertain hunk.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<AgentName>,
    pub reason: Option<String>,
    pub at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<Vec<String>>,
}

/// Runs of lines with one credit. All that is nobody's counts as one.
pub(super) fn hunks(credits: &mut Credits, weave: &weave::Weave, with_text: bool) -> Result<Vec<Hunk>> {
    let mut hunks: Vec<Hunk> = Vec::new();
    let mut last: Option<EditId> = None;
    for (index, (id, line)) in weave.blame().enumerate() {
        let edit = credits.edit(id)?.filter(|edit| !edit.credit.is_nobodys());
        let id = edit.map_or(weave::BASE, |edit| edit.id);
        if last.replace(id) != Some(id) {
            let (credit, at) = edit.map(|edit| (edit.credit.clone(), edit.at)).unzip();
            let credit = credit.unwrap_or_default();
            hunks.push(Hunk {
                start: index + 1,
                lines: 0,
                agent: credits.likely(id)?,
                certain: !credit.is_uncertain(),
                candidates: credit.candidates.iter().filter_map(|&author| credits.authors.name(author)).collect(),
                reason: Some(credit.reason).filter(|reason| !reason.is_empty()),
                at,
                text: with_text.then(Vec::new),
            });
        }
        let hunk = hunks.last_mut().expect("the first line starts a hunk");
        hunk.lines += 1;
        let shown = || {
            if line.first() == Some(&weave::OPAQUE) {
                "(the whole file, which is not tracked by line)".into()
            } else {
                line.to_str_lossy().into_owned()
            }
        };
        if let Some(text) = &mut hunk.text {
            text.push(shown());
        }
    }
    Ok(hunks)
}

impl Operation for Blame {
    type Reply = Blamed;
    const ONLY_READS: bool = true;
    const IS_LOCAL: bool = true;

    fn run(&mut self, call: &mut Call) -> Result<Blamed> {
        let repo = call.project.repo()?;
        let path = repo.locate(&call.folder, Path::new(&self.path))?;
        let missing = |why: &str, hint: &str| {
            Error::new(Code::NotFound, format!("{} {why}", text::quote(&self.path.to_string_lossy())), hint)
        };
        match repo.absolute(&path).symlink_metadata() {
            Ok(found) if found.is_dir() => {
                return Err(missing("is a folder", "Name one file. `tagout contributions` lists each agent's files."));
            }
            Ok(_) => {}
            Err(_) => {
                return Err(missing(
                    "does not exist",
                    "Check the path. `tagout contributions` lists each agent's files.",
                ));
            }
        }
        let hunks = scan::scan(&call.project, &[Pattern::file(&path)], |ledger| {
            let head = ledger.head(&path)?.filter(|head| head.version.is_some());
            head.map(|head| hunks(&mut Credits::new(ledger)?, &ledger.weave(head.edit)?, self.with_text)).transpose()
        })?;
        let (hunks, cut) = self.page.of(hunks.ok_or_else(|| {
            missing(
                "is not a file that git would track",
                "tagout never stores ignored files, so it has no credit for them.",
            )
        })?)?;
        Ok(Blamed { path, hunks, cut })
    }
}

impl Reply for Blamed {}

impl Hunk {
    fn label(&self) -> String {
        match &self.agent {
            _ if !self.certain => {
                format!("{}?", self.candidates.iter().map(AgentName::as_str).collect::<Vec<_>>().join("|"))
            }
            Some(agent) => agent.to_string(),
            None => "-".into(),
        }
    }
}

impl fmt::Display for Blamed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.hunks.iter().map(|hunk| hunk.label().chars().count()).max().unwrap_or(0);
        let digits = self.hunks.last().map_or(1, |last| (last.start + last.lines - 1).to_string().len());
        let why =
            |hunk: &Hunk| hunk.reason.as_deref().map(|reason| format!(": {}", text::quote(reason))).unwrap_or_default();
        let mut legend: Vec<String> = Vec::new();
        for hunk in &self.hunks {
            let Some(lines) = &hunk.text else {
                writeln!(
                    f,
                    "{}-{} {}{}",
                    hunk.start,
                    hunk.start + hunk.lines - 1,
                    if hunk.at.is_some() { hunk.label() } else { "nobody".into() },
                    why(hunk)
                )?;
                continue;
            };
            for (number, line) in (hunk.start..).zip(lines) {
                writeln!(f, "{:width$} {number:>digits$} | {line}", hunk.label())?;
            }
            let entry = format!("{}{}", hunk.label(), why(hunk));
            if hunk.reason.is_some() && !legend.contains(&entry) {
                legend.push(entry);
            }
        }
        if self.hunks.is_empty() {
            writeln!(f, "{} is empty.", self.path)?;
        }
        if !legend.is_empty() {
            writeln!(f, "\n{}", legend.join("\n"))?;
        }
        self.cut.fmt(f)
    }
}
