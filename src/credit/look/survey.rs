//! Which files a look covers. A single file never costs a scan of the tree.

use std::collections::{BTreeMap, BTreeSet};

use super::evidence;
use crate::{
    base::{RepoPath, Result},
    context::Project,
    git::Repo,
    ledger::{Cause, Head, LedgerTx},
    pattern::{Case, Kind, Pattern},
};

pub struct Survey {
    files: Vec<RepoPath>,
    /// Folders and globs.
    wide: Vec<Pattern>,
    /// What git lists as changed or untracked under those.
    pub dirty: BTreeSet<RepoPath>,
    /// Whether a file that the ledger does not know gets a first entry.
    pub(super) books_unknown: bool,
}

impl Survey {
    /// Asks git here, before the ledger is locked.
    pub fn of(repo: &Repo, scope: &[Pattern]) -> Result<Survey> {
        Self::asking(repo, scope, Repo::dirty_paths)
    }

    /// For a look that has no use for `dirty` itself, which may then have clean files too.
    pub fn quick(repo: &Repo, scope: &[Pattern]) -> Result<Survey> {
        Self::asking(repo, scope, Repo::maybe_dirty_paths)
    }

    fn asking(repo: &Repo, scope: &[Pattern], ask: fn(&Repo, &[RepoPath]) -> Result<Vec<RepoPath>>) -> Result<Survey> {
        let is_file = |pattern: &&Pattern| pattern.kind() == Kind::File && !repo.absolute(&pattern.folder()).is_dir();
        let (files, wide): (Vec<&Pattern>, Vec<&Pattern>) = scope.iter().partition(is_file);
        let folders: Vec<RepoPath> =
            wide.iter().map(|pattern| pattern.folder()).collect::<BTreeSet<_>>().into_iter().collect();
        let mut dirty = if folders.is_empty() { Vec::new() } else { ask(repo, &folders)? };
        dirty.retain(|path| wide.iter().any(|pattern| pattern.matches(path, repo.case)));
        Ok(Survey {
            files: files.into_iter().map(Pattern::folder).collect(),
            wide: wide.into_iter().cloned().collect(),
            dirty: dirty.into_iter().collect(),
            books_unknown: true,
        })
    }

    pub fn of_files(files: impl IntoIterator<Item = RepoPath>) -> Survey {
        Survey { files: files.into_iter().collect(), wide: Vec::new(), dirty: BTreeSet::new(), books_unknown: true }
    }

    /// Leaves out files that the ledger does not know and no window covers.
    pub fn only_known(self) -> Survey {
        Survey { books_unknown: false, ..self }
    }

    pub(super) fn is_wide(&self) -> bool {
        !self.wide.is_empty()
    }

    pub(super) fn paths(&self, ledger: &LedgerTx) -> Result<BTreeMap<RepoPath, Option<Head>>> {
        let (repo, mut paths) = (ledger.repo, BTreeMap::new());
        let mut commits = BTreeSet::new();
        for pattern in &self.wide {
            let folder = if repo.case == Case::Sensitive { pattern.folder() } else { RepoPath::default() };
            // A file that git calls clean may have been dirty when the ledger last saw it.
            let heads = ledger.heads_within(&folder)?.into_iter().filter(|head| pattern.matches(&head.path, repo.case));
            paths.extend(heads.map(|head| (head.path.clone(), Some(head))));
            commits.extend(
                ledger
                    .windows_near(&folder)?
                    .into_iter()
                    .filter(|window| !window.is_stale(ledger.tx.now))
                    .map(|window| window.commit),
            );
        }
        // Or it was changed and committed within a window, with git's hooks off.
        let mut committed = Vec::new();
        if let Some(head) = (!commits.is_empty()).then(|| ledger.head_commit()).transpose()?.flatten() {
            for since in commits.iter().filter(|since| since.as_deref() != Some(head)) {
                for step in repo.moves(since.as_deref(), head)?.iter().filter(|step| step.is_commit) {
                    committed.extend(
                        repo.between(step.from.as_deref(), &step.to)
                            .unwrap_or_default()
                            .into_iter()
                            .map(|change| change.path),
                    );
                }
            }
        }
        committed.retain(|path| self.wide.iter().any(|pattern| pattern.matches(path, repo.case)));
        for path in self.files.iter().chain(&self.dirty).chain(&committed) {
            if !paths.contains_key(path) {
                paths.insert(path.clone(), ledger.head(path)?);
            }
        }
        Ok(paths)
    }

    /// A window whose reservation has lapsed has nothing more to say once all of it was looked at.
    pub(super) fn close_lapsed_windows(&self, ledger: &LedgerTx, project: &Project) -> Result<()> {
        let files: Vec<Pattern> = self.files.iter().map(Pattern::file).collect();
        for pattern in self.wide.iter().chain(&files) {
            let windows = if pattern.kind() == Kind::File {
                ledger.windows_at(&pattern.folder())?
            } else {
                ledger.windows_near(&pattern.folder())?
            };
            let covered = windows.into_iter().filter(|window| pattern.covers(&window.cause.scope(), ledger.repo.case));
            let (reservations, calls): (Vec<_>, Vec<_>) =
                covered.partition(|window| matches!(window.cause, Cause::Reservation { .. }));
            let lapsed = evidence::lapsed(project, reservations);
            calls
                .into_iter()
                .filter(|window| window.is_stale(ledger.tx.now))
                .chain(lapsed)
                .try_for_each(|window| ledger.close_window(&window.key))?;
        }
        Ok(())
    }
}
