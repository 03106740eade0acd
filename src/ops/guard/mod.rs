//! The commit guard. It blocks a path that another agent holds, and it blocks an agent from
//! committing uncommitted lines that are not its own, or undoing another's commit unawares.

mod command;
mod git_hook;
mod history;
mod lines;
mod recent_pass;
mod reservations;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

pub use command::check_command;
pub use git_hook::{GitHook, run_hook};

use crate::{
    base::{AgentName, RepoPath, Result, text},
    context::Call,
    coord::{Activity, Notice, Topic, activity, agents, leases},
    credit::uncommitted,
    git::{Carried, Repo, Staged},
    settings::Mode,
    store::Tx,
    weave::EditId,
};

/// Already follows the `mode` setting.
pub enum Verdict {
    Pass,
    Warn(String),
    Block(String),
}

#[derive(Default)]
struct Objections {
    /// Each ends with the way forward.
    blocks: Vec<String>,
    warnings: Vec<String>,
    /// What the person is told if the commit goes ahead.
    for_human: Vec<String>,
    /// The staged paths that stop the commit.
    paths: BTreeSet<RepoPath>,
    /// Those with lines that may be the human's.
    hand_edits: BTreeSet<RepoPath>,
    /// Those of them that cannot be the committer's, with the edits.
    surely_by_hand: BTreeMap<RepoPath, BTreeSet<EditId>>,
}

/// Where a commit cannot be traced to one member of a family, the family counts as one.
fn family(call: &Call, tx: &Tx) -> Result<BTreeSet<AgentName>> {
    let mut family: Vec<AgentName> = vec![call.agent.name.clone()];
    let mut next = 0;
    while let Some(member) = family.get(next).cloned() {
        family.extend(agents::children(tx, &member)?.into_iter().map(|child| child.name));
        next += 1;
    }
    Ok(family.into_iter().chain(call.agent.ancestors.iter().cloned()).collect())
}

/// Checks what committing `index` would really change in `repo`, which may be a submodule.
pub fn check(call: &Call, repo: &Repo, index: &Path) -> Result<Verdict> {
    check_staged(call, repo, || repo.staged(index))
}

fn check_staged(call: &Call, repo: &Repo, staged: impl FnOnce() -> Result<Vec<Staged>>) -> Result<Verdict> {
    if call.project.settings.mode == Mode::Off {
        return Ok(Verdict::Pass);
    }
    let is_anything_held = call.project.store()?.read_at_once(leases::exist)?;
    if !is_anything_held && !uncommitted::is_any_recorded(repo)? {
        return Ok(Verdict::Pass);
    }
    let mut staged = staged()?;
    let mut mixed = Vec::new();
    if repo.may_be_carrying() {
        // What a merge, a rebase or a revert only brings along is nobody's change.
        let carried = repo.carried(&staged.iter().map(|change| (&change.path, &change.before)).collect())?;
        let is_mixed = |change: &&Staged| matches!(carried.get(&change.path), Some(Carried::Mixture));
        mixed.extend(staged.iter().filter(is_mixed).cloned());
        let is_carried = |change: &Staged| match carried.get(&change.path) {
            Some(Carried::Version(version)) => *version == change.after,
            Some(Carried::Mixture) => true,
            None => false,
        };
        staged.retain(|change| !is_carried(change));
    }
    let mut objections = Objections::default();
    reservations::check(call, &staged, &mut objections)?;
    lines::check(call, &staged, None, &mut objections)?;
    if !mixed.is_empty() {
        // But what was written into those files since is someone's.
        lines::check(call, &mixed, Some(repo.carrying_since()), &mut objections)?;
    }
    // An objection that is made once must not be spent on a commit that is blocked anyway.
    if objections.blocks.is_empty() {
        lines::check_hand_edits(call, &mut objections)?;
        lines::check_links(call, repo, &staged, &mut objections)?;
        history::check(call, repo, &staged, &mut objections)?;
    }
    let Objections { mut blocks, mut warnings, mut for_human, paths, hand_edits, .. } = objections;
    if !hand_edits.is_empty() {
        let paths = text::list(&hand_edits);
        warnings.push(format!(
            "this commit also takes hand edits, or other lines that are credited to nobody, in {paths}."
        ));
        let me = &call.agent.name;
        for_human
            .push(format!("{me} is committing hand edits, or other lines that are credited to nobody, in {paths}."));
    }
    if !paths.is_empty() {
        blocks.push(unstaging_advice(repo, &paths));
    }
    if (blocks.is_empty() || call.project.settings.mode != Mode::Enforce) && !for_human.is_empty() {
        let notice = for_human.join(" ");
        call.project.store()?.write(|tx| Notice::new(&AgentName::human(), Topic::Lines, &notice).send_to_author(tx))?;
    }
    Ok(match (blocks.is_empty(), call.project.settings.mode) {
        (true, _) if warnings.is_empty() => Verdict::Pass,
        (true, _) => Verdict::Warn(warnings.join("\n")),
        (false, Mode::Enforce) => {
            let paths = text::list(staged.iter().chain(&mixed).map(|change| &change.path));
            call.project.store()?.write(|tx| {
                activity::log(tx, &call.agent.name, Activity::Blocked, &format!("was stopped from committing {paths}"))
            })?;
            Verdict::Block(format!("the commit is blocked.\n{}", blocks.join("\n")))
        }
        (false, _) => Verdict::Warn(format!(
            "this commit would be blocked if mode were \"enforce\".\n{}",
            [blocks, warnings].concat().join("\n")
        )),
    })
}

/// What stays staged would block the next agent's commit too.
fn unstaging_advice(repo: &Repo, paths: &BTreeSet<RepoPath>) -> String {
    const MOST_NAMED: usize = 30;
    let words: Vec<String> =
        paths.iter().map(|path| text::shell_word(&format!(":/{}", path.below(&repo.prefix)))).collect();
    let words = if words.len() > MOST_NAMED { ":/".to_owned() } else { words.join(" ") };
    let git = if repo.prefix.is_root() {
        "git".to_owned()
    } else {
        format!("git -C {}", text::path_word(repo.root.display()))
    };
    format!(
        "To leave those files out, here and in others' commits: `{git} restore --staged {words}`. That changes no file."
    )
}
