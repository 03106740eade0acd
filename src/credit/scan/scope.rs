//! Which files a scan covers. A single file never costs a scan of the tree.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use crate::{
    base::{RepoPath, Result},
    context::Project,
    git::Repo,
    ledger,
    ledger::{Cause, Edit, Head, LedgerTx, Version, Window, disk::Draft},
    pattern::{Case, Kind, Pattern},
};

pub struct ScanScope {
    files: Vec<RepoPath>,
    /// Folders and globs.
    wide: Vec<Pattern>,
    /// What git lists as changed or untracked under those.
    pub dirty: BTreeSet<RepoPath>,
    /// Whether a file that the ledger does not know gets a first entry.
    pub(super) records_unknown: bool,
    /// Where even a large file that keeps changing is recorded as it is now.
    exact: Vec<RepoPath>,
}

impl ScanScope {
    /// Asks git here, before the ledger is locked.
    pub fn of(repo: &Repo, scope: &[Pattern]) -> Result<ScanScope> {
        Self::asking(repo, scope, Repo::dirty_paths)
    }

    /// For a scan that has no use for `dirty` itself, which may then have clean files too.
    pub fn quick(repo: &Repo, scope: &[Pattern]) -> Result<ScanScope> {
        Self::asking(repo, scope, Repo::maybe_dirty_paths)
    }

    fn asking(
        repo: &Repo,
        scope: &[Pattern],
        ask: fn(&Repo, &[RepoPath]) -> Result<Vec<RepoPath>>,
    ) -> Result<ScanScope> {
        let is_file = |pattern: &&Pattern| pattern.kind() == Kind::File && !repo.absolute(&pattern.folder()).is_dir();
        let (files, wide): (Vec<&Pattern>, Vec<&Pattern>) = scope.iter().partition(is_file);
        let folders: Vec<RepoPath> =
            wide.iter().map(|pattern| pattern.folder()).collect::<BTreeSet<_>>().into_iter().collect();
        let mut dirty = if folders.is_empty() { Vec::new() } else { ask(repo, &folders)? };
        // Git does not notice a rename that only changes the letter case.
        if repo.case == Case::Insensitive && !folders.is_empty() {
            let gone = ledger::read(repo, |tx| ledger::gone_paths(tx, repo))?.unwrap_or_default();
            let names = gone.into_iter().chain(dirty.clone()).filter_map(|path| Some([repo.other_name(&path)?, path]));
            let names = Vec::from_iter(names);
            let tracked = repo.entries_in_commit(
                repo.head()?.as_deref(),
                &Vec::from_iter(names.iter().map(|[_, old]| old.clone())),
            )?;
            dirty.extend(names.into_iter().filter(|[_, old]| tracked.contains_key(old)).flatten());
        }
        dirty.retain(|path| !Draft::is_at(path) && wide.iter().any(|pattern| pattern.matches(path, repo.case)));
        let mut skipped = if folders.is_empty() { Vec::new() } else { repo.skipped_files()?.all() };
        skipped.retain(|path| wide.iter().any(|pattern| pattern.matches(path, repo.case)));
        Ok(ScanScope {
            files: files.into_iter().map(Pattern::folder).chain(skipped).collect(),
            wide: wide.into_iter().cloned().collect(),
            dirty: dirty.into_iter().collect(),
            ..Self::of_files([])
        })
    }

    pub fn of_files(files: impl IntoIterator<Item = RepoPath>) -> ScanScope {
        ScanScope {
            files: files.into_iter().collect(),
            wide: Vec::new(),
            dirty: BTreeSet::new(),
            records_unknown: true,
            exact: Vec::new(),
        }
    }

    pub fn with_files(mut self, files: impl IntoIterator<Item = RepoPath>) -> ScanScope {
        self.files.extend(files);
        self
    }

    pub fn exact_within(self, places: impl IntoIterator<Item = RepoPath>) -> ScanScope {
        ScanScope { exact: places.into_iter().collect(), ..self }
    }

    /// Whether a change can wait. A large untracked file that no agent is known to write, such as a server's log, is
    /// stored at most once an hour, unless it is about to be overwritten or committed.
    pub(super) fn can_wait(&self, ledger: &LedgerTx, head: &Head, size: u64) -> Result<bool> {
        const LARGE: u64 = 1 << 20;
        let path = &head.path;
        let is_log = path.as_path().extension().is_some_and(|it| it == "log" || it == "out");
        if size <= if is_log { LARGE / 64 } else { LARGE }
            || !self.dirty.contains(path)
            || self.files.contains(path)
            || self.exact.iter().any(|it| path.is_within(it))
        {
            return Ok(false);
        }
        let is_recent =
            |edit: Edit| edit.credit.author.is_none() && ledger.tx.now.since(edit.at) < Duration::from_hours(1);
        Ok(head.version.is_some_and(Version::is_stored)
            && ledger.edit(head.edit)?.is_some_and(is_recent)
            && ledger
                .windows_on(path)?
                .iter()
                .all(|window| matches!(window.cause, Cause::Command { .. } | Cause::GitHooks))
            && ledger.repo.entries_in_commit(ledger.head_commit()?, std::slice::from_ref(path))?.is_empty())
    }

    /// What these windows cover. Nothing for a worktree that is gone.
    pub fn of_windows(project: Option<&Project>, windows: &[Window]) -> Result<ScanScope> {
        match project {
            Some(project) => {
                Self::quick(project.repo()?, &windows.iter().map(|window| window.cause.scope()).collect::<Vec<_>>())
            }
            None => Ok(Self::of_files([])),
        }
    }

    pub(super) fn patterns(&self) -> Vec<Pattern> {
        self.wide.iter().cloned().chain(self.files.iter().map(Pattern::file)).collect()
    }

    /// Leaves out files that the ledger does not know and no window covers.
    pub fn only_known(self) -> ScanScope {
        ScanScope { records_unknown: false, ..self }
    }

    pub(super) fn is_wide(&self) -> bool {
        !self.wide.is_empty()
    }

    pub fn paths(&self, ledger: &LedgerTx) -> Result<BTreeMap<RepoPath, Option<Head>>> {
        let (repo, mut paths) = (ledger.repo, BTreeMap::new());
        let mut commits = BTreeSet::new();
        let mut by_folder: BTreeMap<RepoPath, Vec<&Pattern>> = BTreeMap::new();
        for pattern in &self.wide {
            let folder = if repo.case == Case::Sensitive { pattern.folder() } else { RepoPath::default() };
            by_folder.entry(folder).or_default().push(pattern);
        }
        for (folder, patterns) in by_folder {
            // A file that git calls clean may have been dirty when the ledger last saw it.
            let is_in_scope = |head: &Head| patterns.iter().any(|pattern| pattern.matches(&head.path, repo.case));
            let heads = ledger.heads_within(&folder)?.into_iter().filter(is_in_scope);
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
}
