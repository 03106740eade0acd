//! A commit that is yet to be made.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::{
    base::{AgentName, RepoPath, Time},
    coord::tasks::TaskId,
    copy::Snapshot,
    git::ObjectId,
    ledger::{Branches, Content, Turn, TurnId},
    weave::EditId,
};

/// What a commit goes on.
pub struct Basis<'a> {
    pub parent: Option<ObjectId>,
    /// If that is not the checkout's own.
    pub branch: Option<&'a str>,
    /// The commit takes no line that one of these has.
    pub branches: &'a Branches,
}

#[derive(Default)]
pub struct Draft {
    pub parent: Option<ObjectId>,
    pub branch: Option<String>,
    /// Those that have lines which were asked for.
    pub other_branches: BTreeSet<String>,
    pub is_in_a_submodule: bool,
    /// By path. A rename is two files.
    pub files: Vec<File>,
    pub authors: BTreeSet<AgentName>,
    /// The caller and its sub-agents.
    pub family: BTreeSet<AgentName>,
    /// The files in which uncertain edits of those asked for are left out.
    pub uncertain: BTreeSet<RepoPath>,
    /// Those with wanted lines, which this commit cannot have.
    pub submodules: BTreeSet<RepoPath>,
    pub warnings: Vec<String>,
    /// The turns whose lines it has.
    pub turns: BTreeMap<TurnId, Turn>,
    /// What failed tasks left, and is left out.
    pub left_behind: BTreeMap<TaskId, BTreeSet<RepoPath>>,
    /// The uncommitted edits for which the caller's family is a candidate, chosen or not.
    pub own_uncertain: BTreeSet<EditId>,
    /// The edits that are in the commit. Any later than `last_edit` is the hooks' own doing.
    pub edits: BTreeSet<EditId>,
    pub last_edit: EditId,
    /// When the latest of each file's chosen work was done.
    pub written_at: HashMap<RepoPath, Time>,
    /// Those who have uncommitted work in these files that it does not have.
    pub left_out: BTreeSet<AgentName>,
    /// Others' lines that it needs and so takes, by their author. Each is in words.
    pub along: BTreeMap<AgentName, Vec<String>>,
}

impl Draft {
    pub fn snapshot(&self) -> Snapshot {
        let file = |file: &File| {
            (file.path.clone(), file.after.as_ref().map(|after| (after.bytes.clone(), after.version.mode)))
        };
        Snapshot {
            commit: self.parent.clone(),
            branch: self.branch.clone(),
            files: self.files.iter().map(file).collect(),
        }
    }
}

pub struct File {
    pub path: RepoPath,
    pub before: Option<Content>,
    pub after: Option<Content>,
    /// What the shared index is to have, where someone has staged work in this file.
    pub staged: Option<Content>,
}
