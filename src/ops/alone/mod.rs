//! Running a command on some of the work, apart from the rest. `try`, `bisect` and every check go through here.

mod bisect;
mod search;

use std::{collections::BTreeSet, path::Path, time::Duration};

pub use bisect::Bisect;

use crate::{
    base::{AgentName, Code, Error, RepoPath, Result, StateFile},
    context::Call,
    coord::{agents, leases},
    copy::{PrivateCopy, Snapshot, Wanted},
    git::{Repo, root_of},
    identity::session,
    ledger::disk::{self, Stat},
    process::check::{self, Check, Checked},
};

/// For this long, the same agent's pass of the same command on the same tree counts.
pub const PASS_LASTS: Duration = Duration::from_mins(10);

/// The command that was given, or else the `commit_check`, with the folder that it runs in.
pub fn or_default<'c>(call: &'c Call, words: Vec<std::ffi::OsString>, verb: &str) -> Result<(Check, &'c Path)> {
    if !words.is_empty() {
        return Ok((Check(words), &call.folder));
    }
    let hint = format!(
        "Put `--` before it, as in `tagout {verb} -- COMMAND`, or set one for good with `git config tagout.commitCheck COMMAND`."
    );
    let script = call.project.settings.commit_check.as_deref().filter(|script| !script.trim().is_empty());
    let script = script.ok_or_else(|| Error::new(Code::Usage, "there is no command to run", hint))?;
    Ok((Check::in_shell(script), &call.project.repo()?.root))
}

/// `selection` says whose work it has, in any words that differ when that does.
pub fn copy_for<'c>(
    call: &'c Call,
    snapshot: Snapshot,
    owner: &str,
    selection: &str,
    say: &dyn Fn(&str),
) -> Result<PrivateCopy<'c>> {
    PrivateCopy::of(
        call.project.repo()?,
        snapshot,
        &Wanted { owner, selection, say },
        &call.project.environment.variables,
    )
}

/// The one in which the caller's own `try` runs, and whose builds are warm.
pub fn own_copy(call: &Call, snapshot: Snapshot) -> Result<PrivateCopy<'_>> {
    let name = call.agent.name.as_str();
    copy_for(call, snapshot, name, name, &|_| {})
}

/// `folder` is the checkout's.
pub fn run_in(copy: &PrivateCopy, check: &Check, folder: &Path, is_shown: bool) -> Result<Checked> {
    check::run(copy.command(check, folder)?, is_shown, Some(copy.lock()?))
}

pub fn run_in_place(check: &Check, folder: &Path) -> Result<Checked> {
    let mut command = check.command();
    command.current_dir(folder);
    check::run(command, false, None)
}

/// Runs a check on exactly this tree, and also returns the tracked files that it has changed. Where the checkout is that
/// tree and stays so, it needs no copy.
pub fn judge(call: &Call, check: &Check, snapshot: Snapshot) -> Result<(Checked, Vec<RepoPath>)> {
    let repo = call.project.repo()?;
    if others_here(call)?.is_empty()
        && let Some(before) = signatures_if_checked_out(repo, &snapshot)?
    {
        let checked = run_in_place(check, &repo.root)?;
        if signatures_if_checked_out(repo, &snapshot)? == Some(before) {
            return Ok((checked, Vec::new()));
        }
    }
    let copy = own_copy(call, snapshot)?;
    Ok((run_in(&copy, check, &repo.root, false)?, copy.changed()?))
}

/// Nothing unless the checkout has the snapshot's files and no other change.
fn signatures_if_checked_out(repo: &Repo, snapshot: &Snapshot) -> Result<Option<Vec<String>>> {
    let dirty = repo.dirty_paths(&[RepoPath::default()])?;
    if dirty.iter().any(|path| !snapshot.files.contains_key(path)) || repo.head()? != snapshot.commit {
        return Ok(None);
    }
    let mut signatures = Vec::new();
    for (path, file) in &snapshot.files {
        let stat = Stat::of(repo, path)?;
        if disk::read(repo, path, &stat)?.map(|content| (content.bytes, content.version.mode)) != *file {
            return Ok(None);
        }
        signatures.push(stat.signature());
    }
    Ok(Some(signatures))
}

/// It is written when the check has passed.
pub fn pass_of(call: &Call, check: &Check, snapshot: &Snapshot, folder: &Path) -> Result<StateFile<()>> {
    let files = snapshot
        .files
        .iter()
        .map(|(path, file)| (path, file.as_ref().map(|(bytes, mode)| (blake3::hash(bytes), mode))));
    let what =
        format!("{} {check} {} {:?} {:?}", call.agent.name, folder.display(), snapshot.commit, Vec::from_iter(files));
    Ok(call.project.repo()?.passing_state(&format!("pass of {what}")))
}

/// Whether another agent is at work in the caller's checkout, or is live and among those who have work there.
pub fn has_company(call: &Call, with_work: &BTreeSet<AgentName>) -> Result<bool> {
    let live = call.project.store()?.read_at_once(agents::live)?;
    let is_other = |agent: &&crate::coord::Agent| !agent.is_human() && agent.name != call.agent.name;
    let others = Vec::from_iter(live.iter().filter(is_other));
    Ok(others.iter().any(|other| with_work.contains(&other.name))
        || !others.is_empty() && !others_here(call)?.is_empty())
}

/// The live agents, other than the caller's family, that work in its worktree.
pub fn others_here(call: &Call) -> Result<Vec<AgentName>> {
    let (repo, me, here) = (call.project.repo()?, &call.agent, call.project.worktree()?);
    call.project.store()?.read(|tx| {
        let mut found = Vec::new();
        for agent in agents::live(tx)?
            .into_iter()
            .filter(|it| !it.is_human() && !me.acts_for(&it.name) && !it.acts_for(&me.name))
        {
            let folder = session::of_agent(tx, &agent.name)?.and_then(|session| session.folder);
            let is_here = match folder {
                Some(folder) => root_of(&folder) == Some(&repo.root),
                None => leases::of_agent(tx, &agent.name)?
                    .iter()
                    .any(|lease| lease.is_reservation() && lease.worktree == here),
            };
            if is_here {
                found.push(agent.name);
            }
        }
        Ok(found)
    })
}
