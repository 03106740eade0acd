//! What a commit answers.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::draft::Draft;
use crate::{
    base::{AgentName, Reader, RepoPath, text},
    context::{Call, Reply},
    ops::patch::FileChange,
};

#[derive(Default, Serialize, JsonSchema)]
pub struct Committed {
    pub committed: bool,
    pub commit: Option<String>,
    /// The one that it went to, unless that is the checkout's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// The remote.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub pushed_to: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub push_error: Option<String>,
    /// It has taken the place of the caller's previous commit.
    pub amended: bool,
    /// Whose lines it has. `human` stands for hand edits.
    pub authors: Vec<AgentName>,
    pub files: Vec<FileChange>,
    /// Files with edits that may be the caller's, which were left.
    pub uncertain: Vec<RepoPath>,
    /// Those with lines that were asked for, and that need a commit of their own.
    pub submodules: Vec<RepoPath>,
    pub warnings: Vec<String>,
    /// Something is in the way for now. No caller is shown such a reply.
    #[serde(skip)]
    pub(super) is_waiting: bool,
}

impl Committed {
    pub(super) fn of(call: &Call, draft: &Draft, commit: Option<String>, with_diffs: bool) -> Self {
        let files = draft
            .files
            .iter()
            .map(|file| FileChange::of(&file.path, &file.path, file.before.as_ref(), file.after.as_ref(), with_diffs));
        let left_behind = draft.left_behind.iter().map(|(task, paths)| {
            format!(
                "The lines that {task} left unfinished in {} are left out. `{} {task}` commits them.",
                text::list(paths),
                call.reader().flag("turn")
            )
        });
        let along = draft
            .along
            .iter()
            .map(|(author, lines)| format!("Your lines need {author}'s {}, so that goes along.", text::list(lines)));
        let elsewhere =
            draft.other_branches.iter().filter(|name| Some(*name) != draft.branch.as_ref() && draft.files.is_empty());
        let elsewhere =
            elsewhere.map(|name| format!("Lines that are on the branch {} are left out.", text::one_line(name)));
        Self {
            committed: commit.is_some(),
            commit,
            authors: draft.authors.iter().cloned().collect(),
            files: files.collect(),
            uncertain: draft.uncertain.iter().cloned().collect(),
            submodules: draft.submodules.iter().cloned().collect(),
            warnings: draft.warnings.iter().cloned().chain(left_behind).chain(along).chain(elsewhere).collect(),
            ..Self::default()
        }
    }
}

impl Reply for Committed {
    fn is_refusal(&self) -> bool {
        self.push_error.is_some()
    }

    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let on = self.branch.as_ref().map(|name| format!(" on {}", text::one_line(name))).unwrap_or_default();
        let was_pushing = self.pushed_to.is_some() || self.push_error.is_some();
        let what = format!("the lines of {} in {}", text::list(&self.authors), text::count(self.files.len(), "file"));
        match &self.commit {
            Some(commit) if self.amended && self.files.is_empty() => {
                writeln!(f, "Reworded your commit{on}, which is now {}.", &commit[..10])?
            }
            Some(commit) if self.amended => {
                writeln!(f, "Added {what} to your commit{on}, which is now {}:", &commit[..10])?
            }
            Some(commit) => writeln!(f, "Committed {what}{on} as {}:", &commit[..commit.len().min(10)])?,
            None if self.files.is_empty() && !self.submodules.is_empty() => writeln!(f, "Nothing was committed here.")?,
            None if self.files.is_empty() && (was_pushing || self.branch.is_some()) => {
                writeln!(f, "Nothing new to commit{on}.")?
            }
            None if self.files.is_empty() => writeln!(
                f,
                "Nothing to commit: no uncommitted lines there are credited to you. `tagout status` shows whose they are."
            )?,
            None => writeln!(f, "Would commit {what}{on}:")?,
        }
        FileChange::write_all(f, &self.files)?;
        if !self.uncertain.is_empty() {
            writeln!(f, "Uncertain lines in {} are left out.", text::list(&self.uncertain))?;
        }
        for submodule in &self.submodules {
            let word = text::path_word(submodule);
            writeln!(
                f,
                "The submodule {submodule} needs a commit of its own: `tagout commit {word} -m TEXT` from the root{}. Then record that commit in the repository around it, with `git add` and `git commit`.",
                Reader::of(f).tool("paths")
            )?;
        }
        for warning in &self.warnings {
            writeln!(f, "{warning}")?;
        }
        match (&self.pushed_to, &self.push_error) {
            (Some(remote), _) => writeln!(f, "Pushed to {}.", text::one_line(remote)),
            (_, Some(error)) => writeln!(f, "It is not pushed: {error}"),
            _ => Ok(()),
        }
    }
}
