//! Git's hooks.

use std::{ffi::OsString, fs, io::Write, process::ExitCode};

use bstr::ByteSlice;

use crate::{
    agents::Origin,
    base::{Code, Error, IoContext, Result, env::Variables, text},
    call::{Call, Project},
    clients,
    git::Repo,
    guard,
    guard::Verdict,
    ledger::{commit, credit},
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Hook {
    PreCommit,
    /// It runs after the user's own pre-commit hook, and in spite of `--no-verify`.
    PrepareCommitMsg,
    PostCommit,
    /// The only one that `git am` runs.
    PreApplypatch,
}

pub fn run(name: &str, _arguments: &[OsString], origin: Origin) -> Option<ExitCode> {
    let hook = match name {
        "pre-commit" => Hook::PreCommit,
        "prepare-commit-msg" => Hook::PrepareCommitMsg,
        "post-commit" => Hook::PostCommit,
        "pre-applypatch" => Hook::PreApplypatch,
        _ => return None,
    };
    let say = |text: &str| drop(writeln!(std::io::stderr(), "tagout: {}", text::harmless(text)));
    let is_blocked = match check(hook, &origin) {
        Ok(Verdict::Pass) => false,
        Ok(Verdict::Warn(text)) => (say(&text), false).1,
        Ok(Verdict::Block(text)) => (say(&text), true).1,
        Err(error) => {
            // `--no-verify` is the human's way through, with a store that cannot say who that is too.
            let is_excused = hook == Hook::PostCommit || hook == Hook::PrepareCommitMsg && !may_be_agent(&origin);
            let way_through = if is_excused || may_be_agent(&origin) {
                ""
            } else {
                "\nTo commit without the guard, add --no-verify."
            };
            say(&format!(
                "{}{error}{way_through}",
                if is_excused { "warning: " } else { "the commit is blocked, because it cannot be checked: " }
            ));
            !is_excused
        }
    };
    Some(ExitCode::from(u8::from(is_blocked)))
}

fn check(hook: Hook, origin: &Origin) -> Result<Verdict> {
    let folder = origin.folder.canonicalize().context("enter", &origin.folder)?;
    let Some(repo) = Repo::discover(&folder)?.filter(Repo::is_installed) else {
        return Ok(Verdict::Pass);
    };
    let index = repo.index_being_committed();
    if hook == Hook::PrepareCommitMsg {
        commit::hooks_are_done(&repo);
    }
    // `tagout commit` has checked the reservations, and tidies up by itself.
    let is_ours = commit::is_ours(&index);
    if hook == Hook::PostCommit && (is_ours || repo.is_rebasing()) {
        return Ok(Verdict::Pass);
    }
    let runs_other_hooks = hook == Hook::PreCommit && has_users_hook(&repo);
    let project = Project::of(Some(repo), &folder)?;
    if hook != Hook::PostCommit
        && !is_ours
        && let Err(error) = credit::note_merge(&project, &index)
    {
        tracing::debug!("the merge was not booked: {}", error.message);
    }
    let verdict = match hook {
        Hook::PrepareCommitMsg if is_ours => commit::verify(&project, &index)?
            .map_or(Verdict::Pass, |why| Verdict::Block(format!("the commit is blocked: {why}"))),
        _ if is_ours => Verdict::Pass,
        _ => ask_guard(hook, &Call::within(project.clone(), folder, origin.clone())?)?,
    };
    if runs_other_hooks && !matches!(verdict, Verdict::Block(_)) {
        commit::hooks_begin(&project, &index)?;
    }
    Ok(verdict)
}

fn ask_guard(hook: Hook, call: &Call) -> Result<Verdict> {
    let repo = call.project.repo()?;
    match hook {
        Hook::PostCommit => {
            let committed = || {
                let head = repo
                    .head()?
                    .ok_or_else(|| Error::new(Code::Git, "there is no commit", "Git runs this hook after a commit."))?;
                Ok(repo
                    .between(repo.parent_of(&head)?.as_deref(), &head)?
                    .into_iter()
                    .map(|change| change.path)
                    .collect())
            };
            guard::release_committed(call, committed).map(|()| Verdict::Pass)
        }
        Hook::PrepareCommitMsg if call.agent.is_human() => Ok(Verdict::Pass),
        // Pre-commit has given the warnings, or was told not to run.
        Hook::PrepareCommitMsg => Ok(match guard::check(call, &repo.index_being_committed())? {
            Verdict::Warn(_) => Verdict::Pass,
            verdict => verdict,
        }),
        Hook::PreCommit | Hook::PreApplypatch => guard::check(call, &repo.index_being_committed()),
    }
}

/// Whether more runs at pre-commit than tagout. Only then can unstaged work be hidden, and only
/// then is it worth a scan of the tree to save it.
fn has_users_hook(repo: &Repo) -> bool {
    let Ok(script) = fs::read(repo.common_dir.join("hooks/pre-commit")) else { return true };
    repo.has_hooks_path
        || script.lines().any(|line| {
            !line.trim().is_empty()
                && !line.starts_with(b"#")
                && !line.contains_str("tagout_")
                && !line.contains_str("TAGOUT_")
        })
}

/// What can be told about the committer without a store.
fn may_be_agent(origin: &Origin) -> bool {
    let variables = Variables::of_process();
    origin.name.is_some()
        || variables.text("TAGOUT_AGENT").is_some_and(|name| name != "human")
        || clients::is_in_a_client(&variables)
}
