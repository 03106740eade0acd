//! The names of calls in the ledger, which all worktrees share.

use std::path::Path;

use crate::{
    base::{RepoPath, id::digest},
    clients::Session,
    ledger::{AuthorId, Edit, Window},
};

/// It pairs a call's start with its end. It goes by the session, because an agent can change its name.
///
/// Keys sort by conversation, then session, then call, so the windows of each are one range.
pub struct CallKey(String);

impl CallKey {
    pub fn of(session: &Session, id: &str, worktree: &Path) -> Self {
        Self(format!("{}{} ", Self::of_session(session).0, digest(&format!("{id}\n{}", worktree.display()))))
    }

    pub fn of_run(run: &str) -> Self {
        Self(format!("call run {} 0 ", digest(run)))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_of_same_session(&self, other: &str) -> bool {
        let session = |key: &str| key.trim_end().rsplit_once(' ').map(|(session, _)| session.to_owned());
        session(&self.0) == session(other)
    }

    /// Stands for all calls of a session.
    pub fn of_session(session: &Session) -> Self {
        Self(format!("{}{} ", Self::of_family(session).0, session.key()))
    }

    /// Stands for all calls of a conversation and of its sub-agents.
    pub fn of_family(session: &Session) -> Self {
        Self(format!("call {} ", session.family_key()))
    }

    /// Git's lock on the index lets a worktree make one commit at a time.
    pub fn of_git_hooks(worktree: &str) -> Self {
        Self(format!("call hooks {worktree} "))
    }

    /// A call has a window for each file that it edits, or one for all.
    pub fn window(&self, file: Option<&RepoPath>) -> String {
        format!("{}{}", self.0, file.map(|path| digest(&path.to_string())).unwrap_or_default())
    }
}

/// The key of the call that a window belongs to.
pub fn call_of(window: &Window) -> &str {
    window.key.trim_end_matches(|c| c != ' ')
}

const BYSTANDERS: &str = "bystanders";

/// The name under which agents other than the committer claim what the hooks did to their lines.
pub fn bystanders_key(hooks: &Window) -> String {
    format!("{}{BYSTANDERS}", hooks.key)
}

/// The agents whose uncommitted lines a hook has reworded in this edit.
pub fn bystanders_of(edit: &Edit) -> impl Iterator<Item = AuthorId> {
    let claimants = edit.detail.claimants.iter();
    claimants.filter(|claimant| claimant.window.ends_with(BYSTANDERS)).filter_map(|claimant| claimant.author)
}
