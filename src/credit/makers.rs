//! Who made a commit or a stash entry.

use super::evidence::windows;
use crate::{
    base::{AgentName, Result},
    context::{Call, Project},
    git::{CommitFacts, ObjectId},
    ledger::{Authors, Cause, LedgerTx, Made, Window},
};

/// How many of the latest commits are searched for one that a rebase has since given another id.
const MOST_REWRITTEN: usize = 200;

pub fn note_commit(call: &Call, commit: &str) -> Result<()> {
    LedgerTx::open(call.project.repo()?, |ledger| {
        let author = Authors::enrol(ledger.tx, &call.agent.lineage())?;
        ledger.note_maker(&Made { object: commit.to_owned(), is_stash: false, author })
    })
}

/// Git has no hook for a stash, and some clients turn off those for a commit.
pub(super) fn note_made_during(ledger: &LedgerTx, window: &Window, knows_stashes: bool) -> Result<()> {
    let repo = ledger.repo;
    let note =
        |object: ObjectId, is_stash: bool| ledger.note_maker(&Made { object, is_stash, author: Some(window.author) });
    let head = ledger.head_commit()?;
    if let Some(head) = head.filter(|head| window.commit.as_deref() != Some(head))
        && ledger.made(head)?.is_none()
    {
        for step in repo.moves(window.commit.as_deref(), head)?.into_iter().filter(|step| step.is_commit) {
            note(step.to, false)?;
        }
    }
    for stash in repo.stashes()?.into_iter().take_while(|stash| knows_stashes && !window.state.stashes.contains(stash))
    {
        // Another worktree's stash would start from another commit, or name another branch.
        let start = repo.parent_of(&stash)?;
        let subject = repo.commits(&["--no-walk", &stash])?.pop().map(|stash| stash.subject).unwrap_or_default();
        let branches = [window.state.branch.clone(), repo.current_branch()?];
        let names_branch =
            |branch: &Option<String>| subject.contains(&format!("n {}: ", branch.as_deref().unwrap_or("(no branch)")));
        if (start == window.commit || start.as_deref() == head) && branches.iter().any(names_branch) {
            note(stash, true)?;
        }
    }
    for submodule in repo.submodules()?.into_iter().filter(|_| knows_stashes) {
        let Some(stash) = submodule.stashes()?.into_iter().next() else { continue };
        let made_at =
            submodule.commits(&["--no-walk", &stash])?.pop().and_then(|stash| stash.authored_at.parse::<i64>().ok());
        if made_at >= Some(window.opened_at.0 / 1000) {
            note(stash, true)?;
        }
    }
    Ok(())
}

/// For each, its maker and then that one's ancestors. Empty where nothing is known, and `human` for the person.
pub fn of(project: &Project, commits: &[CommitFacts]) -> Result<Vec<Vec<AgentName>>> {
    if commits.is_empty() {
        return Ok(Vec::new());
    }
    LedgerTx::open(project.repo()?, |ledger| {
        let authors = Authors::load(ledger.tx)?;
        let mut earlier: Option<Vec<CommitFacts>> = None;
        let mut in_hooks = Window::all(ledger.tx)?;
        in_hooks.retain(|window| matches!(window.cause, Cause::GitHooks) && !windows::is_over(window, ledger.tx.now));
        let mut makers = Vec::new();
        for commit in commits {
            let mut made = ledger.made(&commit.id)?;
            if made.is_none() {
                made = made_by_running_hooks(ledger, &in_hooks, commit)?;
            }
            if made.is_none() {
                if earlier.is_none() {
                    earlier = Some(noted_commits(ledger)?);
                }
                let is_same = |other: &&CommitFacts| {
                    (&other.authored_at, &other.subject) == (&commit.authored_at, &commit.subject)
                };
                made = earlier.iter().flatten().find(is_same).map(|same| ledger.made(&same.id)).transpose()?.flatten();
            }
            let by_trailer = || commit.agents.first()?.parse().ok().and_then(|name| authors.named(&name).pop_first());
            makers.push(match made.map_or_else(|| by_trailer().map(Some), |made| Some(made.author)) {
                Some(Some(author)) => authors.lineage(author),
                Some(None) => vec![AgentName::human()],
                None => Vec::new(),
            });
        }
        Ok(makers)
    })
}

/// lint-staged has its backup on the stash while a commit's hooks run, and nothing has noted that yet.
fn made_by_running_hooks(ledger: &LedgerTx, in_hooks: &[Window], commit: &CommitFacts) -> Result<Option<Made>> {
    for window in in_hooks {
        if commit.authored_at.parse().is_ok_and(|at: i64| at >= window.opened_at.0 / 1000)
            && ledger.repo.parent_of(&commit.id)? == window.commit
            && ledger.repo.stashes()?.contains(&commit.id)
        {
            return Ok(Some(Made { object: commit.id.clone(), is_stash: true, author: Some(window.author) }));
        }
    }
    Ok(None)
}

fn noted_commits(ledger: &LedgerTx) -> Result<Vec<CommitFacts>> {
    let noted = ledger.commits_made(None, MOST_REWRITTEN)?;
    if noted.is_empty() {
        return Ok(Vec::new());
    }
    let revisions: Vec<&str> = ["--no-walk"].into_iter().chain(noted.iter().map(|made| made.object.as_str())).collect();
    ledger.repo.commits(&revisions)
}
