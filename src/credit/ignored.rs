//! Ignored files that are about to be deleted or overwritten. No scan records those, so they are copied beforehand.

use crate::{
    base::{Error, RepoPath, Result},
    coord::Agent,
    git::{Ignored, Repo, changed_at},
    ledger::{Authors, LedgerTx, UndoId, disk::Stat, kept},
};

/// What an agent's own calls seem to have made is kept too, since time alone may be wrong about that. Past this size
/// only its first version is.
const SMALL: u64 = 1 << 20;

/// The files that no tool can make again.
#[derive(Default)]
pub struct AtStake {
    /// Those that the agent's own calls did not make.
    pub others: Vec<RepoPath>,
    pub too_large: Vec<RepoPath>,
    /// Those that have no copy yet.
    to_keep: Vec<RepoPath>,
    is_doomed: bool,
}

impl AtStake {
    /// At or below these places. Unless they are `doomed` they are edited, which an agent does often, so only the
    /// version that it found is kept.
    pub fn at(repo: &Repo, places: &[RepoPath], agent: &Agent, is_doomed: bool) -> Result<Self> {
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
        Self::sort(repo, &other, &too_large, agent, is_doomed)
    }

    fn sort(repo: &Repo, files: &[RepoPath], too_large: &[RepoPath], agent: &Agent, is_doomed: bool) -> Result<Self> {
        let mut at_stake = AtStake { is_doomed, ..AtStake::default() };
        if files.is_empty() && too_large.is_empty() {
            return Ok(at_stake);
        }
        let (mut copies, wired) = (Vec::new(), repo.wired_files());
        LedgerTx::open(repo, |ledger| {
            let family = Authors::load(ledger.tx)?.family(&agent.name);
            let entries = ledger.kept_entries()?;
            let is_in_own_call =
                |stamp| Ok::<_, Error>(ledger.callers_at(stamp)?.iter().any(|caller| family.contains(caller)));
            for (path, fits) in files.iter().map(|path| (path, true)).chain(too_large.iter().map(|path| (path, false)))
            {
                ledger.give_way()?;
                let stat = Stat::with_folders(repo, path)?;
                let copy = entries
                    .iter()
                    .map(|&entry| kept::copy_of(repo, entry, path))
                    .find(|it| it.symlink_metadata().is_ok());
                // An edit does not make the user's file the agent's, though it may give it a new time of birth.
                let is_made_anew = ledger.is_let_go(path)?.map_or_else(|| is_in_own_call(stat.born()), Ok)?;
                let is_own = wired.contains(path) || is_made_anew && is_in_own_call(stat.stamp())?;
                if !is_own {
                    if fits { &mut at_stake.others } else { &mut at_stake.too_large }.push(path.clone());
                }
                // A copy that is younger than the file's last change has that change, unless it is another worktree's.
                let is_copied = !repo.has_linked_worktrees()
                    && copy
                        .as_ref()
                        .and_then(|copy| copy.symlink_metadata().ok())
                        .is_some_and(|copy| changed_at(&copy) > stat.stamp());
                if fits
                    && !is_copied
                    && (copy.is_none()
                        || !is_in_own_call(stat.stamp())?
                        || is_doomed && (!is_own || stat.size() <= SMALL))
                {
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

    /// `event` completes "kept before". Returns nothing if there was no new copy to make.
    pub fn keep(&self, repo: &Repo, agent: &Agent, event: &str) -> Result<Option<UndoId>> {
        if self.to_keep.is_empty() && self.others.is_empty() {
            return Ok(None);
        }
        let author = LedgerTx::open(repo, |ledger| {
            self.others.iter().try_for_each(|path| ledger.note_found(path, self.is_doomed))?;
            Authors::enrol(ledger.tx, &agent.lineage())
        })?;
        if self.to_keep.is_empty() {
            return Ok(None);
        }
        kept::keep(repo, &self.to_keep, author, &format!("ignored files, kept before {event}")).map(Some)
    }
}
