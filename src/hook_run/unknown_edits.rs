//! A tool call that looks like an edit and is not understood counts as a command that may write
//! anywhere. The user is warned once for each such tool, and `doctor` lists it while it is in use.

use std::{collections::BTreeSet, path::PathBuf, time::Duration};

use super::HookRun;
use crate::{
    base::{Error, Result, StateFile, file::real, id::digest, state_file, text},
    git::Repo,
    shell::{Effects, How, Place, Write},
};

/// A tool that has not been called for this long is gone, or is understood by now.
const REMEMBERED: Duration = Duration::from_hours(7 * 24);

pub const REMEDY: &str = "Files are saved before each call and compared after it, but a clash is not denied, \
    and its lines are uncertain. Have the agent use its client's usual edit tool, or upgrade tagout.";

fn folder(repo: &Repo) -> PathBuf {
    repo.state_dir().join("unknown-edits")
}

/// Warns of the tool if it is new, and returns what its call may do.
pub(super) fn note(hook: &mut HookRun, name: &str, paths: &[PathBuf]) -> Effects {
    let mut folders = BTreeSet::from([real(&hook.folder, true)]);
    let mut writes = Vec::new();
    for path in paths.iter().map(|path| real(&hook.folder.join(path), true)) {
        // Any other may as well name a page or a key. A new file is there by the second hook.
        if path.exists() && hook.worktrees.locate(&path).is_some() {
            folders.extend(path.parent().map(PathBuf::from));
            // A touch is denied on a reserved file, and earns no credit.
            writes.push(Write { place: Place { path, is_glob: false }, how: How::Touch, spares: Default::default() });
        }
    }
    let (name, client) = (text::quote(name), hook.session.client.title());
    let finding = format!("the tool {name}, seen by the hooks for {client}, looks like an edit and is not understood");
    if (paths.is_empty() || !writes.is_empty())
        && let Some(index) = folders.iter().find_map(|folder| hook.worktrees.around(folder))
        && hook.report.warn_on_error(remember(hook.worktrees.repo(index), &finding)) == Some(true)
    {
        hook.report.warn(Error::invalid(finding, REMEDY));
    }
    Effects { writes, opaque: Vec::from_iter(folders), has_unread_part: true, ..Effects::default() }
}

/// Returns whether the finding is new.
fn remember(repo: &Repo, finding: &str) -> Result<bool> {
    let file = StateFile::at(folder(repo).join(digest(finding)));
    let is_new = !file.exists();
    file.write(&finding.to_owned()).map(|()| is_new)
}

/// A sentence about each such tool that has been called lately.
pub fn recent(repo: &Repo) -> BTreeSet<String> {
    state_file::sweep(&folder(repo), REMEMBERED).into_iter().filter_map(|path| StateFile::at(path).read()).collect()
}
