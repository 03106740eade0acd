//! `blame`: who wrote each line of a file.

use std::{ffi::OsString, fmt, ops::RangeInclusive, path::Path};

use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::Serialize;

use super::branch_view::OnBranch;
use crate::{
    base::{
        AgentName, Code, Error, RepoPath, Result, Time,
        page::{Cut, Page},
        text,
    },
    context::{Call, Operation, Project, Reply},
    credit::{branches, scan, travel::read::Reader},
    ledger,
    ledger::{Branches, Credits, TurnId, Version},
    pattern::Pattern,
    weave,
    weave::EditId,
};

pub struct Blame {
    pub path: OsString,
    /// The folder of another worktree, or `latest` for the one in which an agent last edited the file.
    pub worktree: Option<String>,
    pub with_text: bool,
    /// Only these, counted from 1.
    pub lines: Option<RangeInclusive<usize>>,
    pub page: Page,
}

#[derive(Serialize, JsonSchema)]
pub struct Blamed {
    /// Only if one was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worktree: Option<String>,
    pub path: RepoPath,
    pub hunks: Vec<Hunk>,
    /// About shared credit that could not be used.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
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
    pub turn: Option<TurnId>,
    pub turn_title: Option<String>,
    /// The one that it was committed to, if that was not the checkout's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_branch: Option<OnBranch>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<Vec<String>>,
}

/// Runs of lines with one credit. All that is nobody's counts as one.
pub(super) fn hunks<'a>(
    credits: &mut Credits,
    branches: &Branches,
    lines: impl Iterator<Item = (EditId, &'a [u8])>,
    with_text: bool,
) -> Result<Vec<Hunk>> {
    let mut hunks: Vec<Hunk> = Vec::new();
    let mut last: Option<EditId> = None;
    for (index, (id, line)) in lines.enumerate() {
        let edit = credits.edit(id)?.filter(|edit| !edit.credit.is_nobodys());
        let id = edit.map_or(weave::BASE, |edit| edit.id);
        if last.replace(id) != Some(id) {
            let (credit, at) = edit.map(|edit| (edit.credit.clone(), edit.at)).unzip();
            let credit = credit.unwrap_or_default();
            let turn = credits.turn(id)?;
            hunks.push(Hunk {
                start: index + 1,
                lines: 0,
                agent: credits.likely(id)?,
                certain: !credit.is_uncertain(),
                candidates: credit.candidates.iter().filter_map(|&author| credits.authors.name(author)).collect(),
                reason: Some(credit.reason).filter(|reason| !reason.is_empty()),
                at,
                turn: turn.as_ref().map(|turn| turn.id),
                turn_title: turn.map(|turn| turn.title).filter(|title| !title.is_empty()),
                on_branch: branches.of(id).map(OnBranch::of),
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
        let path = call.project.repo()?.locate(&call.folder, Path::new(&self.path))?;
        let project = &self.project(call, &path)?;
        let repo = project.repo()?;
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
        let branches = branches::now(repo)?;
        let mut warnings = Vec::new();
        let hunks = scan::scan(project, &[Pattern::file(&path)], |ledger| {
            let head = ledger.head(&path)?.filter(|head| head.version.is_some());
            let Some(head) = head else { return Ok(None) };
            let (weave, mut credits) = (ledger.weave(head.edit)?, Credits::new(ledger)?);
            let mut lines = Vec::from_iter(weave.blame());
            if let Some(mut reader) = Reader::open(ledger)? {
                let shared = reader.weave(&path)?;
                (credits, warnings) = (reader.credits, reader.warnings.into_iter().take(10).collect());
                // What this clone has seen itself comes first.
                for (line, (edit, _)) in lines.iter_mut().zip(shared.iter().flat_map(|shared| shared.blame())) {
                    line.0 = if credits.credit(line.0)?.is_nobodys() { edit } else { line.0 };
                }
            }
            let hunks = hunks(&mut credits, &branches, lines.into_iter(), self.with_text)?;
            Ok(Some((hunks, head.version.is_some_and(Version::is_text))))
        })?;
        let (hunks, is_by_line) = hunks.ok_or_else(|| {
            missing(
                "is not a file that git would track",
                "tagout never stores ignored files, so it has no credit for them.",
            )
        })?;
        let (hunks, cut) = self.page.of(match &self.lines {
            Some(lines) if is_by_line => within(hunks, lines)?,
            _ => hunks,
        })?;
        Ok(Blamed {
            worktree: self.worktree.as_ref().map(|_| repo.root.display().to_string()),
            path,
            hunks,
            warnings,
            cut,
        })
    }
}

impl Blame {
    fn project(&self, call: &Call, path: &RepoPath) -> Result<Project> {
        let Some(wanted) = &self.worktree else { return Ok(call.project.clone()) };
        let latest = ledger::read(call.project.repo()?, |tx| ledger::search::latest_worktree_of(tx, path))?.flatten();
        for there in call.project.worktrees()? {
            let repo = there.repo()?;
            let is_latest = wanted == "latest" && latest == Some(repo.worktree_id()?) && repo.absolute(path).exists();
            if is_latest || repo.root == Path::new(wanted) {
                return Ok(there);
            }
        }
        let unknown = || {
            Error::new(
                Code::NotFound,
                format!("{} is no worktree", text::quote(wanted)),
                "`git worktree list` shows them.",
            )
        };
        (wanted == "latest").then(|| call.project.clone()).ok_or_else(unknown)
    }
}

fn within(mut hunks: Vec<Hunk>, lines: &RangeInclusive<usize>) -> Result<Vec<Hunk>> {
    let length = hunks.last().map_or(0, |last| last.start + last.lines - 1);
    if *lines.start() > length {
        return Err(Error::invalid(
            format!("the file has only {}", text::count(length, "line")),
            "Give a line that it has.",
        ));
    }
    hunks.retain(|hunk| hunk.start <= *lines.end() && hunk.start + hunk.lines > *lines.start());
    for hunk in &mut hunks {
        let (first, last) = (hunk.start.max(*lines.start()), (hunk.start + hunk.lines - 1).min(*lines.end()));
        hunk.text = hunk.text.take().map(|text| text[first - hunk.start..=last - hunk.start].to_vec());
        (hunk.start, hunk.lines) = (first, last + 1 - first);
    }
    Ok(hunks)
}

impl Hunk {
    /// The turn with its title, and the reason where that says more.
    fn why(&self) -> String {
        let mut why = self.turn.map(|turn| format!(" {turn}")).unwrap_or_default();
        let texts =
            [self.turn_title.as_ref(), self.reason.as_ref().filter(|reason| Some(*reason) != self.turn_title.as_ref())];
        for (words, joint) in texts.into_iter().flatten().zip([": ", ", for "]) {
            why += &format!("{joint}{}", text::quote(words));
        }
        why + &self.on_branch.as_ref().map(|branch| format!(", on {branch}")).unwrap_or_default()
    }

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

impl Reply for Blamed {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.hunks.iter().map(|hunk| hunk.label().chars().count()).max().unwrap_or(0);
        let digits = self.hunks.last().map_or(1, |last| (last.start + last.lines - 1).to_string().len());

        let mut legend: Vec<(String, Vec<String>)> = Vec::new();
        for hunk in &self.hunks {
            let Some(lines) = &hunk.text else {
                writeln!(
                    f,
                    "{}-{} {}{}",
                    hunk.start,
                    hunk.start + hunk.lines - 1,
                    if hunk.at.is_some() { hunk.label() } else { "nobody".into() },
                    hunk.why()
                )?;
                continue;
            };
            for (number, line) in (hunk.start..).zip(lines) {
                writeln!(f, "{:width$} {number:>digits$} | {line}", hunk.label())?;
            }
            let entry = format!("{}{}", hunk.label(), hunk.why());
            let lines = if hunk.lines == 1 {
                hunk.start.to_string()
            } else {
                format!("{}-{}", hunk.start, hunk.start + hunk.lines - 1)
            };
            match legend.iter_mut().find(|(known, _)| *known == entry) {
                Some((_, known)) => known.push(lines),
                None if hunk.at.is_some() => legend.push((entry, vec![lines])),
                None => {}
            }
        }
        if self.hunks.is_empty() {
            writeln!(f, "{} is empty.", self.path)?;
        }
        if !legend.is_empty() {
            writeln!(f)?;
        }
        for (entry, lines) in legend {
            writeln!(f, "{entry} (at {})", lines.join(", "))?;
        }
        for warning in &self.warnings {
            writeln!(f, "{warning}")?;
        }
        self.cut.show(f)
    }
}
