//! Which worktree each agent works in.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    path::PathBuf,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    base::{AgentName, Code, Error, Result, file::real, text},
    context::Project,
    coord::{EndReason, Lease, agents, leases},
    git,
    git::Repo,
    identity::session,
    ledger,
    ledger::Edit,
    store::Tx,
};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Place {
    /// The worktree's folder.
    pub worktree: Option<String>,
    /// Null while `HEAD` is detached.
    pub branch: Option<String>,
}

impl Place {
    pub fn of(repo: &Repo) -> Result<Place> {
        Ok(Place { worktree: Some(repo.root.display().to_string()), branch: repo.current_branch()? })
    }

    /// The branch, or else the folder.
    pub fn name(&self) -> String {
        text::one_line(self.branch.as_ref().or(self.worktree.as_ref()).map_or("", String::as_str))
    }
}

/// `feature-one (/work/one)`
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name())?;
        match &self.worktree {
            Some(folder) if self.branch.is_some() => write!(f, " ({})", text::one_line(folder)),
            _ => Ok(()),
        }
    }
}

pub struct Worktree {
    pub project: Project,
    /// As the ledger knows it.
    pub id: String,
    pub place: Place,
    /// The agents whose latest work was here, live or not.
    pub agents: BTreeSet<AgentName>,
    /// The live ones among them, and those whose session or reservation is here.
    pub present: BTreeSet<AgentName>,
}

impl Worktree {
    pub fn repo(&self) -> &Repo {
        self.project.repo().expect("it was opened from a repository")
    }
}

/// Every worktree, the main checkout first. It ends the agents of those that have been removed.
pub fn all(project: &Project) -> Result<Vec<Worktree>> {
    let mut worktrees = Vec::new();
    for project in project.worktrees()? {
        let (id, place) = (project.repo()?.worktree_id()?, Place::of(project.repo()?)?);
        worktrees.push(Worktree { project, id, place, agents: BTreeSet::new(), present: BTreeSet::new() });
    }
    let LedgerFacts { latest, mut roots } = ledger::read(project.repo()?, LedgerFacts::read)?.unwrap_or_default();
    // A worktree that git still lists has moved, and its agents go on.
    roots.retain(|(id, root)| !root.exists() && !worktrees.iter().any(|worktree| worktree.id == *id));
    let whereabouts = project.store()?.read_at_once(|tx| {
        let mut found = BTreeMap::new();
        for agent in agents::live(tx)?.into_iter().filter(|agent| !agent.is_human()) {
            let folder = session::of_agent(tx, &agent.name)?.and_then(|session| session.folder);
            let reserved_in =
                leases::of_agent(tx, &agent.name)?.into_iter().rfind(Lease::is_reservation).map(|lease| lease.worktree);
            found.insert(agent.name, (folder, reserved_in));
        }
        Ok(found)
    })?;
    let clone = project.clone_id()?.map(|clone| format!("{clone}/")).unwrap_or_default();
    let mut homes = latest;
    let mut stranded = Vec::new();
    for (name, (folder, reserved_in)) in whereabouts {
        let reserved_in = reserved_in.and_then(|id| id.strip_prefix(&clone).map(str::to_owned));
        let is_gone = |(id, root): &(String, PathBuf)| {
            folder.as_ref().map_or(reserved_in.as_ref() == Some(id), |folder| folder.starts_with(root))
        };
        if roots.iter().any(is_gone) {
            stranded.push(name);
            continue;
        }
        let root =
            folder.map(|folder| real(&folder, true)).and_then(|folder| git::root_of(&folder).map(ToOwned::to_owned));
        let in_session = worktrees.iter().find(|it| Some(&it.repo().root) == root.as_ref()).map(|it| it.id.clone());
        let worked_in = homes.get(&name).filter(|id| worktrees.iter().any(|it| it.id == **id)).cloned();
        let signs: Vec<String> = [worked_in, reserved_in, in_session].into_iter().flatten().collect();
        for worktree in worktrees.iter_mut().filter(|worktree| signs.contains(&worktree.id)) {
            worktree.present.insert(name.clone());
        }
        homes.extend(signs.into_iter().next().map(|id| (name, id)));
    }
    for worktree in &mut worktrees {
        worktree.agents.extend(homes.iter().filter(|(_, id)| **id == worktree.id).map(|(name, _)| name.clone()));
    }
    for name in stranded {
        project.with_leases(|tx| tx.end_agent(&name, &EndReason::Stopped))?;
    }
    Ok(worktrees)
}

#[derive(Default)]
struct LedgerFacts {
    /// The worktree of each agent's latest edit.
    latest: BTreeMap<AgentName, String>,
    roots: Vec<(String, PathBuf)>,
}

impl LedgerFacts {
    fn read(tx: &Tx) -> Result<Self> {
        Ok(Self { latest: ledger::search::latest_worktrees(tx)?, roots: ledger::worktrees::all(tx)? })
    }
}

/// The worktree that has this branch checked out, or else the one in which this agent works.
pub fn named<'w>(worktrees: &'w [Worktree], name: &str) -> Option<&'w Worktree> {
    let has_branch = worktrees.iter().find(|worktree| worktree.place.branch.as_deref() == Some(name));
    has_branch.or_else(|| worktrees.iter().find(|worktree| worktree.agents.iter().any(|agent| agent.as_str() == name)))
}

pub fn unknown(name: &str) -> Error {
    let message = format!("{} is no branch, and no agent with a worktree here", text::quote(name));
    Error::new(Code::NotFound, message, "`tagout status` lists the worktrees with their agents.")
}

/// The worktrees other than the caller's in which these edits were made, the latest first.
pub fn others_of(project: &Project, edits: &[Edit]) -> Result<Vec<Project>> {
    let own = project.repo()?.worktree_id()?;
    let mut found = Vec::new();
    if edits.iter().any(|edit| edit.worktree != own) {
        for there in project.worktrees()? {
            let id = there.repo()?.worktree_id()?;
            found.extend(edits.iter().rposition(|edit| edit.worktree == id && id != own).map(|last| (last, there)));
        }
    }
    found.sort_by_key(|(last, _)| std::cmp::Reverse(*last));
    Ok(found.into_iter().map(|(_, there)| there).collect())
}
