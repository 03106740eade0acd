//! Windows: spans of time in which an agent could have changed some files.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use super::{AuthorId, LedgerTx};
use crate::{
    base::{LeaseId, RepoPath, Result, Time},
    git::ObjectId,
    pattern,
    pattern::{Case, Pattern},
    store::{Tx, args, stored_as_json, table},
    weave::EditId,
};

/// A tool call that never reported back stops being evidence after this long.
const LONGEST_CALL: Duration = Duration::from_secs(2 * 3600);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// An agent without hooks holds this exclusively.
    Reservation { lease: LeaseId, pattern: Pattern },
    /// An edit tool is at work on the file.
    Edit { file: Pattern },
    /// `record --before` said that an edit is coming.
    Announced { pattern: Pattern },
    /// A shell command is running. `runs_git` is for a git command that changes the files.
    Command { runs_git: bool },
    /// The user's git hooks are running for this agent's commit.
    GitHooks,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct WindowState {
    /// The ledger's last edit when the window opened.
    pub last_edit: EditId,
    /// The stashes of that time, if git may be run. A pop leaves no other trace in an old git.
    pub stashes: Vec<ObjectId>,
    /// The branch of that time, if git may be run.
    pub branch: Option<String>,
    /// The window does not outlive this process.
    pub process: Option<String>,
    /// The call is known to have started, and so is not waiting for approval.
    pub has_run: bool,
    /// The call has returned, and what it started goes on.
    pub is_background: bool,
    /// The files in which a scan has found the call's work.
    pub found_in: Arc<BTreeSet<String>>,
}

#[derive(Clone, Debug)]
pub struct Window {
    pub key: String,
    pub worktree: String,
    pub author: AuthorId,
    /// What was checked out when it opened. Files that the ledger does not know were as there.
    pub commit: Option<ObjectId>,
    pub opened_at: Time,
    pub cause: Cause,
    pub reason: String,
    pub task: String,
    pub state: WindowState,
}

table!(Window in "windows" { key, worktree, author, commit = "head_commit", opened_at, cause, reason, task, state });
stored_as_json!(Cause);
stored_as_json!(WindowState);

impl Cause {
    pub fn scope(&self) -> Pattern {
        match self {
            Cause::Reservation { pattern, .. } | Cause::Edit { file: pattern } | Cause::Announced { pattern } => {
                pattern.clone()
            }
            Cause::Command { .. } | Cause::GitHooks => Pattern::everything(),
        }
    }
}

fn folded(path: &RepoPath) -> RepoPath {
    pattern::fold(path, Case::Insensitive)
}

impl Window {
    pub fn all(tx: &Tx) -> Result<Vec<Window>> {
        tx.select("TRUE", &[])
    }

    pub fn with_key(tx: &Tx, key: &str) -> Result<Option<Window>> {
        Ok(tx.select("key = ?1", args![key])?.pop())
    }

    pub fn with_prefix(tx: &Tx, prefix: &str) -> Result<Vec<Window>> {
        tx.select("key >= ?1 AND key < ?2", args![prefix, format!("{prefix}{}", char::MAX)])
    }

    /// Whether a file with this stamp had last changed before the window opened.
    pub fn is_later_than(&self, stamp: i64) -> bool {
        let tick = if stamp % 1_000_000_000 == 0 { 2000 } else { 50 };
        Time::of_stamp(stamp) + Duration::from_millis(tick) < self.opened_at
    }

    pub fn runs_git(&self) -> bool {
        matches!(self.cause, Cause::Command { runs_git: true })
    }

    pub fn is_stale(&self, now: Time) -> bool {
        !matches!(self.cause, Cause::Reservation { .. }) && now.since(self.opened_at) > LONGEST_CALL
    }
}

impl LedgerTx<'_> {
    /// A window of this worktree that starts now, yet to be saved.
    pub fn draft_window(&self, key: String, author: AuthorId, cause: Cause, task: &str) -> Result<Window> {
        Ok(Window {
            key,
            worktree: self.worktree.clone(),
            author,
            commit: self.head_commit()?.map(str::to_owned),
            opened_at: self.tx.now,
            cause,
            reason: task.to_owned(),
            task: task.to_owned(),
            state: WindowState { last_edit: self.last_edit()?, ..WindowState::default() },
        })
    }

    pub fn save_window(&self, window: &Window) -> Result<()> {
        self.windows.take();
        self.tx.insert(window).with("folder", folded(&window.cause.scope().folder())).replace()
    }

    pub fn window(&self, key: &str) -> Result<Option<Window>> {
        Window::with_key(self.tx, key)
    }

    pub fn close_window(&self, key: &str) -> Result<()> {
        self.windows.take();
        self.tx.execute("DELETE FROM windows WHERE key = ?1", args![key])
    }

    /// The windows of this worktree whose scope starts at exactly this path.
    pub fn windows_at(&self, folder: &RepoPath) -> Result<Vec<Window>> {
        if let Some(known) = self.windows.borrow().get(folder) {
            return Ok(known.clone());
        }
        let windows = self.tx.select("folder = ?1 AND worktree = ?2", args![folded(folder), self.worktree])?;
        self.windows.borrow_mut().insert(folder.clone(), windows.clone());
        Ok(windows)
    }

    fn windows_above(&self, folder: &RepoPath) -> Result<Vec<Window>> {
        let mut found = Vec::new();
        for above in folder.as_path().ancestors() {
            found.extend(self.windows_at(&RepoPath::new(above.as_os_str().as_encoded_bytes()))?);
        }
        Ok(found)
    }

    /// Oldest first, without the stale ones.
    pub fn windows_on(&self, path: &RepoPath) -> Result<Vec<Window>> {
        let mut windows = self.windows_above(path)?;
        windows.retain(|window| !window.is_stale(self.tx.now) && window.cause.scope().matches(path, self.repo.case));
        windows.sort_by_key(|window| window.opened_at);
        Ok(windows)
    }

    /// Those that may cover something at or below `folder`.
    pub fn windows_near(&self, folder: &RepoPath) -> Result<Vec<Window>> {
        let below = folded(folder);
        let (from, to) = if folder.is_root() {
            (vec![0], vec![0xff; 2])
        } else {
            ([below.as_bytes(), b"/"].concat(), [below.as_bytes(), b"0"].concat())
        };
        let mut windows =
            self.tx.select("folder >= ?1 AND folder < ?2 AND worktree = ?3", args![from, to, self.worktree])?;
        windows.extend(self.windows_above(folder)?);
        Ok(windows)
    }
}
