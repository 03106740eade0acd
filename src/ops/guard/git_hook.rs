//! What each of git's hooks does.

use std::{fs, path::PathBuf};

use super::{Verdict, recent_pass};
use crate::{
    base::{Code, Error, IoContext, Result, Time, env::Variables},
    clients,
    context::{Call, Environment, Origin, Project},
    coord::{Activity, activity, agents},
    copy,
    credit::{self, calls, commit_hooks, makers, reservations},
    git::Repo,
    ops::commit,
    settings::Mode,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GitHook {
    PreCommit,
    /// It runs after the user's own pre-commit hook, and in spite of `--no-verify`.
    PrepareCommitMsg,
    PostCommit,
    /// The only one that `git am` runs.
    PreApplypatch,
    /// Runs ahead of the pre-commit hooks that git's config names, which git runs before the hook file.
    PreConfigured,
    /// Run by the pre-commit framework or prek, which have hidden all unstaged work by then.
    InFramework,
}

/// Never fails: where the commit cannot be checked, the verdict says what follows from that.
/// `open_call` identifies the committer, which most runs have no need of.
pub fn run_hook(hook: GitHook, origin: &Origin, environment: &Environment, open_call: OpenCall) -> Verdict {
    let error = match check(hook, origin, environment, open_call) {
        Ok(verdict) => return verdict,
        Err(error) => error,
    };
    let may_be_agent = may_be_agent(origin, &environment.variables);
    // `--no-verify` is the human's way through, with a store that cannot say who that is too.
    if hook == GitHook::PostCommit || hook == GitHook::PrepareCommitMsg && !may_be_agent {
        return Verdict::Warn(format!("warning: {error}"));
    }
    let way_through = if may_be_agent { "" } else { "\nTo commit without the guard, add --no-verify." };
    Verdict::Block(format!("the commit is blocked, because it cannot be checked: {error}{way_through}"))
}

type OpenCall = fn(Project, PathBuf, Origin) -> Result<Call>;

fn check(hook: GitHook, origin: &Origin, environment: &Environment, open_call: OpenCall) -> Result<Verdict> {
    let folder = origin.folder.canonicalize().context("enter", &origin.folder)?;
    // Whoever lists the guard in a framework's config has asked for it, with or without `init`.
    let is_wanted = |repo: &Repo| repo.is_installed() || hook == GitHook::InFramework && repo.state_dir().exists();
    let Some(outermost) = Repo::discover(&folder)?.filter(is_wanted) else {
        return Ok(Verdict::Pass);
    };
    let project = Project::of(Some(outermost), &folder, environment).and_then(Project::on_copies_if_read_only)?;
    let outermost = project.repo()?;
    let repo = outermost.holder_of_folder(&folder)?;
    let index = repo.index_being_committed();
    if hook == GitHook::InFramework && !commit_hooks::begin_late(outermost, &index)? {
        return Ok(Verdict::Pass);
    }
    let have_hooks_run = hook == GitHook::PrepareCommitMsg && commit_hooks::end(outermost);
    // `tagout commit` has checked the reservations, and tidies up by itself.
    let is_ours = commit::is_ours(&index);
    if hook == GitHook::PostCommit && (is_ours || repo.is_rebasing() || project.is_on_copies()) {
        return Ok(Verdict::Pass);
    }
    let runs_other_hooks = hook == GitHook::PreConfigured || hook == GitHook::PreCommit && has_users_hook(&repo);

    if project.settings.mode == Mode::Off && !is_ours {
        return Ok(Verdict::Pass);
    }
    if have_hooks_run {
        calls::end_git_hooks(&project, Time(0))?;
    }
    if hook != GitHook::PostCommit
        && !is_ours
        && repo.prefix.is_root()
        && let Err(error) = reservations::note_merge(&project, &index)
    {
        tracing::debug!("the merge was not recorded: {}", error.message);
    }
    let open_call = || open_call(project.clone(), folder.clone(), origin.clone());
    let verdict = match hook {
        GitHook::PrepareCommitMsg if is_ours => commit::verify(&project, &repo, &index)?
            .map_or(Verdict::Pass, |why| Verdict::Block(format!("the commit is blocked: {why}"))),
        _ if is_ours => Verdict::Pass,
        GitHook::PreCommit if !runs_other_hooks => {
            let staging = repo.staging_key(&index)?;
            // Git lists what is staged while the stores are opened, which takes about as long.
            let (call, verdict) = std::thread::scope(|scope| {
                let staged = scope.spawn(|| repo.staged(&index));
                let call = credit::opening_ledger_beside(&project, open_call)?;
                let verdict = super::check_staged(&call, &repo, || staged.join().expect("asking git does not panic"))?;
                Ok::<_, Error>((call, verdict))
            })?;
            let key = recent_pass::key(&call, staging);
            if let Some(key) = key.filter(|_| !matches!(verdict, Verdict::Block(_)) && !call.agent.is_human()) {
                recent_pass::note(&repo, &key);
            }
            verdict
        }
        _ => ask_guard(hook, &open_call()?, &repo)?,
    };
    if runs_other_hooks && !matches!(verdict, Verdict::Block(_)) {
        commit::before_users_hooks(&open_call()?, &index)?;
    }
    Ok(verdict)
}

fn ask_guard(hook: GitHook, call: &Call, repo: &Repo) -> Result<Verdict> {
    match hook {
        GitHook::PostCommit => {
            let head = repo
                .head()?
                .ok_or_else(|| Error::new(Code::Git, "there is no commit", "Git runs this hook after a commit."))?;
            makers::note_commit(call, &head)?;
            let shown = repo.commits(&["--no-walk", &head])?.pop().map_or(head.clone(), |commit| commit.shown());
            call.project.store()?.write(|tx| {
                agents::enrol_absent(tx, &call.agent.name)?;
                activity::log(tx, &call.agent.name, Activity::Commit, &format!("committed {shown}"))
            })?;
            let committed = || {
                Ok(repo
                    .between(repo.parent_of(&head)?.as_deref(), &head)?
                    .into_iter()
                    .map(|change| change.path)
                    .collect())
            };
            commit::release_committed(call, committed).map(|()| Verdict::Pass)
        }
        GitHook::PreConfigured => Ok(Verdict::Pass),
        GitHook::PrepareCommitMsg if call.agent.is_human() => Ok(Verdict::Pass),
        GitHook::PrepareCommitMsg
            if recent_pass::key(call, repo.staging_key(&repo.index_being_committed())?)
                .is_some_and(|key| recent_pass::take(repo, &key)) =>
        {
            Ok(Verdict::Pass)
        }
        // Pre-commit has given the warnings, or was told not to run.
        GitHook::PrepareCommitMsg => Ok(match super::check(call, repo, &repo.index_being_committed())? {
            Verdict::Warn(_) => Verdict::Pass,
            verdict => verdict,
        }),
        GitHook::PreCommit | GitHook::PreApplypatch | GitHook::InFramework => {
            super::check(call, repo, &repo.index_being_committed())
        }
    }
}

/// Whether more runs at pre-commit than tagout. Only then can unstaged work be hidden, and only
/// then is it worth a scan of the tree to save it.
fn has_users_hook(repo: &Repo) -> bool {
    let Ok(script) = fs::read(repo.common_dir.join("hooks/pre-commit")) else { return true };
    repo.has_hooks_path || copy::is_users_hook(&script)
}

/// What can be told about the committer without a store.
fn may_be_agent(origin: &Origin, variables: &Variables) -> bool {
    origin.name.is_some()
        || variables.text("TAGOUT_AGENT").is_some_and(|name| name != "human")
        || clients::is_in_a_client(variables)
}
