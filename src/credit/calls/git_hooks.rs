//! The user's git hooks, which may fix the lines that an agent is committing.

use super::tools::{End, conclude, draft_window, ending, stored_windows};
use crate::{
    base::{Result, Time},
    context::{Call, Project},
    credit::{
        evidence::{CallKey, windows::close},
        scan::ScanScope,
        uncertain,
    },
    ledger::{Cause, LedgerTx, Window},
    pattern::Pattern,
    process::Process,
};

/// `git` is the committing process.
pub fn begin_git_hooks(ledger: &LedgerTx, call: &Call, git: &Process) -> Result<()> {
    let key = CallKey::of_git_hooks(&ledger.worktree).window(None);
    if let Some(earlier) = ledger.window(&key)? {
        uncertain::drop_unproven(ledger, &earlier)?;
        close(ledger, &earlier)?;
    }
    let Some(mut window) = draft_window(ledger, call, key, Cause::GitHooks)? else { return Ok(()) };
    window.state.process = Some(git.to_string());
    ledger.save_window(&window)
}

/// Credits the committer with what the hooks have just fixed in its lines, if they were run since then.
pub fn end_git_hooks(project: &Project, since: Time) -> Result<()> {
    let repo = project.repo()?;
    let key = CallKey::of_git_hooks(&repo.worktree_id()?);
    if stored_windows(repo, &key)?.iter().all(|window| window.opened_at < since) {
        return Ok(());
    }
    let endings = |ledger: &LedgerTx| {
        Ok(Window::with_prefix(ledger.tx, key.as_str())?.into_iter().map(|window| ending(window, End::now())).collect())
    };
    ScanScope::quick(repo, &[Pattern::everything()])?.scan_for(project, endings, conclude)
}
