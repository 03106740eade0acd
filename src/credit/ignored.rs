//! Ignored files that are about to be deleted or overwritten. No scan records those, so they are copied beforehand.

use crate::{
    base::{Error, RepoPath, Result},
    coord::Agent,
    git::{Ignored, Repo},
    ledger::{Authors, LedgerTx, UndoId, disk::Stat, kept},
};

/// What an agent's own calls seem to have made is kept too, up to this size. Time alone may be wrong about that.
const SMALL: u64 = 1 << 20;

/// The files that no tool can make again.
#[derive(Default)]
pub struct AtStake {
    /// Those that the agent's own calls did not make.
    pub others: Vec<RepoPath>,
    pub too_large: Vec<RepoPath>,
    /// Those that have no copy yet.
    to_keep: Vec<RepoPath>,
}

impl AtStake {
    /// At or below these places of the worktree.
    pub fn at(repo: &Repo, places: &[RepoPath], agent: &Agent) -> Result<Self> {
        let Ignored { mut other, too_large, .. } = repo.ignored_at(places)?;
        if places.iter().any(RepoPath::is_root) {
            // Git does not list a change that it was told to overlook, either.
            other.extend(repo.skipped_files()?.all().into_iter().filter(|path| repo.absolute(path).is_file()));
        }
        // A worktree mostly starts with copies of the main checkout's.
        if !other.is_empty()
            && let Some(main) = repo.worktrees()?.first().filter(|main| main.root != repo.root)
        {
            other.retain(|path| !kept::are_same(&repo.absolute(path), &main.absolute(path)));
        }
        Self::sort(repo, &other, &too_large, agent)
    }

    fn sort(repo: &Repo, files: &[RepoPath], too_large: &[RepoPath], agent: &Agent) -> Result<Self> {
        let mut at_stake = AtStake::default();
        if files.is_empty() && too_large.is_empty() {
            return Ok(at_stake);
        }
        let (mut copies, wired) = (Vec::new(), repo.wired_files());
        LedgerTx::open(repo, |ledger| {
            let family = Authors::load(ledger.tx)?.family(&agent.name);
            let entries = ledger.kept_entries()?;
            let is_in_own_call = |stamp| {
                family.iter().try_fold(false, |is_found, &author| {
                    Ok::<_, Error>(is_found || ledger.was_in_a_call(author, stamp)?)
                })
            };
            for (path, fits) in files.iter().map(|path| (path, true)).chain(too_large.iter().map(|path| (path, false)))
            {
                ledger.give_way()?;
                let stat = Stat::with_folders(repo, path)?;
                let copy = entries
                    .iter()
                    .map(|&entry| kept::copy_of(repo, entry, path))
                    .find(|it| it.symlink_metadata().is_ok());
                // Once the user's version is kept, what the agent has written over it is the agent's.
                let is_own = wired.contains(path)
                    || is_in_own_call(stat.stamp())? && (copy.is_some() || is_in_own_call(stat.born())?);
                if !is_own {
                    if fits { &mut at_stake.others } else { &mut at_stake.too_large }.push(path.clone());
                }
                if fits && (!is_own || stat.size() <= SMALL) {
                    copies.push((path.clone(), copy));
                }
            }
            Ok(())
        })?;
        copies.retain(|(path, copy)| !copy.as_ref().is_some_and(|copy| kept::are_same(copy, &repo.absolute(path))));
        at_stake.to_keep = copies.into_iter().map(|(path, _)| path).collect();
        at_stake.others.sort();
        Ok(at_stake)
    }

    /// For an edit, of which an agent makes many: only the version that it found is kept.
    pub fn only_others(mut self) -> Self {
        self.to_keep.retain(|path| self.others.binary_search(path).is_ok());
        self
    }

    /// `event` completes "kept before". Returns nothing if there was no new copy to make.
    pub fn keep(&self, repo: &Repo, agent: &Agent, event: &str) -> Result<Option<UndoId>> {
        if self.to_keep.is_empty() {
            return Ok(None);
        }
        let author = LedgerTx::open(repo, |ledger| Authors::enrol(ledger.tx, &agent.lineage()))?;
        kept::keep(repo, &self.to_keep, author, &format!("ignored files, kept before {event}")).map(Some)
    }
}
