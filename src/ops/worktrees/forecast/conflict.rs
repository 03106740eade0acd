//! What two sides conflict in, and whose lines those are.

use std::fmt;

use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::side::{Changes, Mention, Side};
use crate::{
    base::{AgentName, RepoPath, Result, path::StoredPath, text},
    credit::scan::ScanScope,
    git::Trial,
    ledger::Credits,
    ops::worktrees::Place,
    symbols::{self, Reach},
    weave::EditId,
};

const LINES_SHOWN: usize = 5;
/// Later conflicts in a file come without their authors.
pub const HUNKS_SHOWN: usize = 5;
/// Files past this many are named without their lines.
const FILES_READ: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ForecastKind {
    Lines,
    Deleted,
    Added,
    Name,
    /// Two new files take one number.
    Number,
    /// Both define one name.
    Defined,
}

#[derive(Serialize, JsonSchema)]
pub struct ForecastConflict {
    pub path: RepoPath,
    /// In the first side's file where that has the lines. For a name, the line that uses it.
    pub line: usize,
    pub kind: ForecastKind,
    /// What the first side removes and the second starts to use, or what both take.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub sides: [SideView; 2],
}

#[derive(Serialize, JsonSchema)]
pub struct SideView {
    #[serde(flatten)]
    pub place: Place,
    /// Null if no agent is known to have written the lines.
    pub agent: Option<AgentName>,
    pub task: Option<String>,
    /// The first few. None where it has deleted them.
    pub lines: Vec<String>,
    /// How many lines follow those.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub more_lines: Option<usize>,
    /// It has deleted or moved the file.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub deleted: bool,
}

/// A conflict without its authors, which can change while the files do not.
#[derive(Serialize, Deserialize)]
pub struct Found {
    pub path: StoredPath,
    line: usize,
    kind: ForecastKind,
    lines: [Vec<String>; 2],
    /// How many each side has in all.
    counts: [usize; 2],
    deleted: [bool; 2],
}

/// What git's own merge of the two would stop at.
pub fn in_merge(trial: &Trial, sides: [&Side; 2]) -> Result<Vec<Found>> {
    trial.remembered(&format!("conflicts {} {}", sides[0].key, sides[1].key), || {
        let (first, second) = (sides[0].commit(trial)?, sides[1].commit(trial)?);
        let merged = trial.merge(&first, &second)?;
        let mut found = Vec::new();
        for (index, (path, stages)) in merged.conflicts.iter().enumerate() {
            let kind = match stages {
                [true, true, true] => ForecastKind::Lines,
                [true, ..] => ForecastKind::Deleted,
                [false, ..] => ForecastKind::Added,
            };
            let text =
                if index < FILES_READ { trial.read(&merged.tree, path)?.unwrap_or_default() } else { Vec::new() };
            let mut hunks = marked_hunks(&text, &first, &second);
            if hunks.is_empty() {
                hunks.push((1, Default::default()));
            }
            found.extend(hunks.into_iter().map(|(line, lines)| Found {
                counts: lines.each_ref().map(Vec::len),
                path: path.into(),
                line,
                kind,
                lines: lines.map(|lines| lines.into_iter().take(LINES_SHOWN).collect()),
                deleted: [1, 2].map(|side| kind == ForecastKind::Deleted && !stages[side]),
            }));
        }
        Ok(found)
    })
}

/// Each conflict's line and its two sides. The markers have the commits' ids, so no text of the user's passes for one.
fn marked_hunks(text: &[u8], first: &str, second: &str) -> Vec<(usize, [Vec<String>; 2])> {
    let mut hunks: Vec<(usize, [Vec<String>; 2])> = Vec::new();
    let (mut side, mut number) = (None, 1);
    for line in text.lines() {
        if line.starts_with(b"<") && line.contains_str(first) {
            hunks.push((number, Default::default()));
            side = Some(0);
        } else if side == Some(0) && line.len() >= 7 && line.iter().all(|byte| *byte == b'=') {
            side = Some(1);
        } else if side.is_some() && line.starts_with(b">") && line.contains_str(second) {
            side = None;
        } else {
            number += usize::from(side != Some(1));
            if let Some((side, (_, lines))) = side.zip(hunks.last_mut()) {
                lines[side].push(text::shorten(&line.to_str_lossy(), 200));
            }
        }
    }
    hunks
}

pub fn all_explained(found: Vec<Found>, sides: [&Side; 2]) -> Result<Vec<ForecastConflict>> {
    let mut conflicts: Vec<ForecastConflict> = Vec::new();
    for Found { path, line, kind, lines, counts, deleted } in found {
        let path = RepoPath::from(&path);
        let is_shown = conflicts.iter().nth_back(HUNKS_SHOWN - 1).is_none_or(|earlier| earlier.path != path);
        let view = |side: usize| -> Result<_> {
            let own = lines[side].clone();
            let (view, line) = if is_shown {
                SideView::of(sides[side], &path, own)?
            } else {
                (SideView::bare(sides[side], own), None)
            };
            let more_lines = Some(counts[side] - lines[side].len()).filter(|count| *count > 0);
            Ok((SideView { deleted: deleted[side], more_lines, ..view }, line))
        };
        let ((first, own_line), (second, _)) = (view(0)?, view(1)?);
        conflicts.push(ForecastConflict {
            path,
            line: own_line.unwrap_or(line),
            kind,
            name: None,
            sides: [first, second],
        });
    }
    Ok(conflicts)
}

/// The names whose only definition the first side removes, and that the second starts to use.
pub fn in_names(trial: &Trial, sides: [&Side; 2], changes: [&Changes; 2]) -> Result<Vec<ForecastConflict>> {
    let mut found = Vec::new();
    for (name, definition) in changes[0].removed.iter().filter(|(name, _)| !changes[1].removed.contains_key(*name)) {
        let Some(usage) = changes[1].used.get(name).filter(|usage| is_same_language(usage, definition)) else {
            continue;
        };
        let question = format!("defines {name} {} {}", sides[0].key, sides[1].key);
        if !trial.remembered(&question, || is_defined_after_merge(trial, sides, name))? {
            let path = RepoPath::from(&usage.path);
            let (remover, _) = SideView::of(sides[0], &(&definition.path).into(), Vec::new())?;
            let (user, _) = SideView::of(sides[1], &path, vec![usage.text.clone()])?;
            found.push(ForecastConflict {
                path,
                line: usage.line,
                kind: ForecastKind::Name,
                name: Some(name.clone()),
                sides: [remover, user],
            });
        }
    }
    Ok(found)
}

fn is_same_language(a: &Mention, b: &Mention) -> bool {
    let language = |mention: &Mention| {
        let extension =
            RepoPath::from(&mention.path).as_path().extension().unwrap_or_default().to_string_lossy().into_owned();
        if extension.contains("js") || extension.contains("ts") { "js".to_owned() } else { extension }
    };
    language(a) == language(b)
}

fn is_defined_after_merge(trial: &Trial, sides: [&Side; 2], name: &str) -> Result<bool> {
    let tree = trial.merge(&sides[0].commit(trial)?, &sides[1].commit(trial)?)?.tree;
    let files: Vec<RepoPath> = trial.files_with_word(&tree, name)?.into_iter().filter(symbols::is_code).collect();
    // A name that so many files still have comes from somewhere else.
    if files.len() > FILES_READ {
        return Ok(true);
    }
    for path in files {
        let outline = trial.read(&tree, &path)?.and_then(|text| symbols::outline(&path, &text));
        if outline
            .is_some_and(|outline| outline.definitions.get(name).is_some_and(|(_, reach)| *reach == Reach::Project))
        {
            return Ok(true);
        }
    }
    Ok(false)
}

impl SideView {
    fn bare(side: &Side, lines: Vec<String>) -> SideView {
        SideView { place: side.place.clone(), agent: None, task: None, lines, more_lines: None, deleted: false }
    }

    /// Also gives the number of the first of the lines in that side's file.
    pub(super) fn of(side: &Side, path: &RepoPath, lines: Vec<String>) -> Result<(SideView, Option<usize>)> {
        let mut view = SideView::bare(side, lines);
        let Some(project) = side.project.as_ref().filter(|_| !path.is_root()) else { return Ok((view, None)) };
        let line = ScanScope::of_files([path.clone()]).scan(project, |ledger| {
            let weave = ledger.weave_of(path)?;
            let blame: Vec<_> = weave.blame().collect();
            let texts: Vec<String> = blame.iter().map(|(_, line)| text::shorten(&line.to_str_lossy(), 200)).collect();
            let start = texts.windows(view.lines.len().max(1)).position(|run| run == view.lines);
            let mut credits = Credits::new(ledger)?;
            let edits: Vec<EditId> = match start {
                Some(start) => blame[start..start + view.lines.len()].iter().map(|(edit, _)| *edit).collect(),
                // A deletion has no line to show whose it is.
                None => ledger.edits_since(path, 0, 20)?.iter().rev().map(|edit| edit.id).collect(),
            };
            for edit in edits {
                if let Some(agent) = credits.likely(edit)? {
                    let credit = credits.credit(edit)?;
                    let title = credits.turn(edit)?.filter(|turn| turn.claim.is_some()).map(|turn| turn.title);
                    view.task = [title.unwrap_or_default(), credit.task, credit.reason]
                        .into_iter()
                        .find(|text| !text.is_empty());
                    view.agent = Some(agent);
                    break;
                }
            }
            Ok(start.map(|start| start + 1))
        })?;
        Ok((view, line))
    }
}

/// `feature-one (/work/one), alice ("Add a helper")`, and its lines below that.
impl fmt::Display for SideView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "  {}", self.place)?;
        if let Some(agent) = &self.agent {
            write!(f, ", {agent}")?;
        }
        if let Some(task) = &self.task {
            write!(f, " ({})", text::quote(&text::shorten(task, 80)))?;
        }
        for line in &self.lines {
            write!(f, "\n    | {}", text::one_line(line))?;
        }
        if let Some(count) = self.more_lines {
            write!(f, "\n    and {}", text::count(count, "more line"))?;
        }
        Ok(())
    }
}

impl ForecastConflict {
    pub fn headline(&self) -> String {
        let [first, second] = [0, 1].map(|side| self.sides[side].place.name());
        let what = match (self.kind, &self.name) {
            (ForecastKind::Number, Some(number)) => {
                format!("{first} and {second} each add a file with the number {number}")
            }
            (ForecastKind::Defined, Some(name)) => format!("{first} and {second} both define `{name}`"),
            (_, Some(name)) => format!("{first} removes `{name}`, and {second} starts to use it"),
            (ForecastKind::Deleted, _) if self.sides[0].deleted != self.sides[1].deleted => {
                let (deleter, other) = if self.sides[0].deleted { (first, second) } else { (second, first) };
                format!("{deleter} deletes or moves it, and {other} changes it")
            }
            (ForecastKind::Deleted, _) => {
                format!("of {first} and {second}, one deletes or moves it and the other changes it")
            }
            (ForecastKind::Added, _) => format!("{first} and {second} put different things there"),
            _ => format!("{first} and {second} change the same lines"),
        };
        format!("{}:{}: {what}", self.path, self.line)
    }
}

impl fmt::Display for ForecastConflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}\n{}", self.headline(), self.sides[0], self.sides[1])
    }
}
