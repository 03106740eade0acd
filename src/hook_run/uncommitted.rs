//! Keeping a git command from destroying or hiding work that is not the caller's.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{history, report::Report, targets, worktrees::WorktreeSession};
use crate::{
    base::{AgentName, RepoPath, Result, Wording, text},
    context::Call,
    coord::Objection,
    credit::{uncommitted, uncommitted::Share, work::Carers},
    git::Repo,
    pattern::Pattern,
    settings::Mode,
    shell::{Files, Git, GitAction, Pathspec},
};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Owner {
    Live(AgentName),
    Human,
    Ended(AgentName),
}

pub fn protect(session: &mut WorktreeSession, report: &mut Report, git: &Git) {
    if session.call.project.settings.mode == Mode::Off {
        return;
    }
    let Some((at_stake, is_lost)) = session.try_store(|call| at_stake(call, git)) else { return };
    let name = &git.name;
    let effect = if is_lost { "would discard or hide" } else { "would change the commit under" };
    let list = |wanted: fn(&Owner) -> bool| -> String {
        let line = |(owner, paths): (&Owner, &BTreeSet<RepoPath>)| match owner {
            Owner::Live(agent) | Owner::Ended(agent) => format!("{agent}: {}", text::list(paths)),
            Owner::Human => text::list(paths),
        };
        text::rows(10, at_stake.iter().filter(|(owner, _)| wanted(owner)).map(line))
    };
    let live = list(|owner| matches!(owner, Owner::Live(_)));
    let ended = list(|owner| matches!(owner, Owner::Ended(_)));
    if !live.is_empty() {
        let reason = format!("`git {name}` {effect} the uncommitted work of agents that are still at work");
        let me = text::shell_word(session.call.agent.name.as_str());
        let advice = Wording::new(|to| {
            let own_way = if is_lost {
                format!(
                    "Name only your own files, take back your own lines with `tagout revert {me}`{}",
                    to.tool("revert_agent")
                )
            } else if name == "pull" {
                "Run `tagout pull`, which keeps their work in place".to_owned()
            } else {
                "Commit to another branch with `tagout commit --branch NAME`, use a worktree of your own".to_owned()
            };
            format!("{own_way}, or ask them to commit with `tagout send`{}.", to.tool("send_message"))
        });
        return report.object(session, [Objection::new(reason, advice).showing(live)]);
    }
    // Git carries the rest across a switch, or refuses by itself.
    if !is_lost {
        return;
    }
    if let Some(paths) = at_stake.get(&Owner::Human) {
        let reason = format!(
            "`git {name}` {effect} uncommitted changes that no agent is known to have made, probably the user's own"
        );
        let advice = "Leave them out, or ask the user. If they are meant to go, run the command again: \
            they are saved, and `tagout restore` brings them back.";
        let objection = Objection::new(reason, advice).showing(list(|owner| *owner == Owner::Human));
        report.object(session, [objection.once(format!("git {name}\n{paths:?}"))]);
    }
    if !ended.is_empty() && !report.is_denied() {
        report.notes.push(format!(
            "This `git {name}` takes along uncommitted work of agents that have ended:\n{ended}It is saved: see `tagout restore --list`."
        ));
    }
}

/// Others' uncommitted files that the command reaches, and whether their changes go.
fn at_stake(call: &Call, git: &Git) -> Result<(BTreeMap<Owner, BTreeSet<RepoPath>>, bool)> {
    let repo = call.project.repo()?;
    let patterns = |specs: &[Pathspec]| targets::pathspecs(repo, &git.folder, specs);
    let here = repo.holder_of_folder(&git.folder)?;
    let (files, scope, is_lost) = match &git.action {
        GitAction::MayShelve { rebases } if !shelves(&here, git, *rebases)? => (Files::Tracked, Vec::new(), false),
        GitAction::MayShelve { .. } => (Files::Tracked, vec![Pattern::everything()], false),
        GitAction::Discard(files, specs) => (*files, patterns(specs), true),
        GitAction::Switch(Some(name))
            if here.current_branch()?.as_ref() == Some(name) || goes_back(call, &here, name)? =>
        {
            (Files::Tracked, Vec::new(), false)
        }
        // A name that is neither may be a remote's branch. A tracked file may have been deleted.
        GitAction::Switch(Some(name))
            if git.name == "checkout"
                && here.resolve_commit(name)?.is_none()
                && (git.folder.join(name).exists() || repo.tracks(&git.folder, name)?) =>
        {
            (Files::Tracked, patterns(&[Pathspec::Path(name.clone())]), true)
        }
        _ => (Files::All, vec![Pattern::everything()], false),
    };
    let mut shares = if scope.is_empty() { Vec::new() } else { uncommitted::shares_at_risk(&call.project, &scope)? };
    shares.retain(|share| share.path.is_within(&here.prefix));
    let submodules = here.submodules()?;
    let is_inner = |share: &Share| submodules.iter().any(|submodule| share.path.is_within(&submodule.prefix));
    if files == Files::InSubmodules {
        shares.retain(is_inner);
    } else if shares.iter().any(is_inner) && !recurses(&here, git)? {
        shares.retain(|share| !is_inner(share));
    }
    let mut found = owners(call, shares)?;
    let (listed, is_reached): (HashSet<RepoPath>, bool) = match files {
        _ if found.is_empty() => return Ok((found, is_lost)),
        Files::All | Files::InSubmodules => return Ok((found, is_lost)),
        Files::Tracked => (repo.untracked_paths()?, false),
        Files::Untracked => (repo.untracked_paths()?, true),
        Files::Staged => (here.staged_paths()?.into_iter().collect(), true),
    };
    found.retain(|_, paths| {
        paths.retain(|path| listed.contains(path) == is_reached);
        !paths.is_empty()
    });
    Ok((found, is_lost))
}

/// An agent can always take the checkout back to the branch that it took it away from.
fn goes_back(call: &Call, repo: &Repo, name: &str) -> Result<bool> {
    let Some(left) = history::branch_left(call)?.read().flatten().filter(|_| repo.prefix.is_root()) else {
        return Ok(false);
    };
    Ok(left == name || name == "-" && repo.resolve_commit("@{-1}")? == repo.branch_tip(&left)?)
}

/// Whether git is set to stash what is uncommitted for this rebase, merge or pull.
fn shelves(repo: &Repo, git: &Git, rebases: Option<bool>) -> Result<bool> {
    let is_on = |key: &str| repo.is_switched_on(key, &git.settings);
    let mut kind = git.name.as_str();
    if kind == "pull" {
        if let Some(shelves) = is_on("pull.autoStash")? {
            return Ok(shelves);
        }
        let of_branch =
            repo.current_branch()?.map(|branch| is_on(&format!("branch.{branch}.rebase"))).transpose()?.flatten();
        kind = if rebases.or(of_branch).or(is_on("pull.rebase")?) == Some(true) { "rebase" } else { "merge" };
    }
    Ok(is_on(&format!("{kind}.autoStash"))? == Some(true))
}

/// Whether the command reaches into submodules.
fn recurses(repo: &Repo, git: &Git) -> Result<bool> {
    Ok(match git.name.as_str() {
        "worktree remove" => true,
        "reset" | "checkout" | "switch" | "restore" | "read-tree" => {
            repo.is_switched_on("submodule.recurse", &git.settings)? == Some(true)
        }
        _ => false,
    })
}

fn owners(call: &Call, shares: Vec<Share>) -> Result<BTreeMap<Owner, BTreeSet<RepoPath>>> {
    let (me, mut carers) = (&call.agent.name, Carers::new(&call.project));
    let mut found: BTreeMap<Owner, BTreeSet<RepoPath>> = BTreeMap::new();
    for share in shares {
        let owner = match carers.of(&share.lineage, std::slice::from_ref(me))? {
            Some(carer) if carer == *me => continue,
            Some(carer) => Owner::Live(carer),
            None if share.agent().is_human() => Owner::Human,
            None => Owner::Ended(share.agent().clone()),
        };
        found.entry(owner).or_default().insert(share.path);
    }
    Ok(found)
}
