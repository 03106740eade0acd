//! Bringing the target's checkout up to the commit that has landed, with its uncommitted work kept.

use std::{
    cell::OnceCell,
    collections::{BTreeSet, HashMap},
};

use serde::{Deserialize, Serialize};

use super::note::{self, Step};
use crate::{
    base::{Code, Error, RepoPath, Result, env, id, path::StoredPath, text},
    context::Project,
    credit::{
        evidence::CallKey,
        scan::ScanScope,
        sharing::write_lock,
        work::{Baseline, FilePlan, Rewriting, TreeChange},
    },
    git::{Entry, Repo, ScratchIndex, Staged},
    ledger::{
        Content, RewriteKind,
        disk::{self, Stat},
        journal, version,
    },
    ops::commit::{CommitLock, Waiting},
    symbols,
    weave::{self, EditId},
};

/// Why the work cannot go into the checkout.
pub struct Obstacle {
    pub why: String,
    /// The files whose uncommitted work is the reason.
    pub clashes: Vec<RepoPath>,
}

fn obstacle<T>(why: String) -> Result<T, Obstacle> {
    Err(Obstacle { why, clashes: Vec::new() })
}

/// How a change is put together with the uncommitted work in the same file.
#[derive(Clone, Default, Serialize, Deserialize)]
pub enum Merging {
    #[default]
    AsGit,
    /// Changes that only touch are no conflict.
    ByLine {
        /// Edits that went out on a branch. The change has them as they were merged, so they are no longer the checkout's own.
        arriving: BTreeSet<EditId>,
        /// Their files, which the change itself may leave as they were.
        sent: Vec<StoredPath>,
        /// Files in which a line beside an uncommitted one may be a reviewer's version of it. Git merges those.
        doubtful: Vec<StoredPath>,
    },
}

pub struct Checkout<'a> {
    project: &'a Project,
    /// It has the new files checked out, and so the attributes by which they are converted.
    source: &'a Repo,
    branch: &'a str,
    from: &'a str,
    to: &'a str,
    merging: &'a Merging,
    changes: OnceCell<Vec<Staged>>,
}

impl<'a> Checkout<'a> {
    pub fn new(
        project: &'a Project,
        source: &'a Repo,
        branch: &'a str,
        [from, to]: [&'a str; 2],
        merging: &'a Merging,
    ) -> Self {
        Self { project, source, branch, from, to, merging, changes: OnceCell::new() }
    }

    /// Moves the branch, and then the files and the index.
    pub fn forward(&self) -> Result<Result<(), Obstacle>> {
        let repo = self.project.repo()?;
        // The lock keeps commits and checkouts out.
        let lock = Waiting::default().until_locked(repo)?;
        if repo.current_branch()?.as_deref() != Some(self.branch) {
            return Ok(obstacle(format!(
                "{} has switched to another branch meanwhile. Try again",
                repo.root.display()
            )));
        }
        if repo.head()?.as_deref() != Some(self.from) {
            return Err(Error::new(Code::Changed, "the target has moved", "Try again."));
        }
        if let Err(obstacle) = self.plan(false)? {
            return Ok(Err(obstacle));
        }
        self.note(false)?;
        env::crash_point("land-noted");
        repo.move_head(self.from, self.to, "tagout land")?;
        env::crash_point("land-moved");
        let outcome = self.follow(&lock, false)?;
        env::crash_point("land-followed");
        note::clear(repo).map(|()| outcome)
    }

    /// Finishes a [`Checkout::forward`] that was killed, if it got as far as moving the branch.
    pub fn resume(&self, is_writing: bool) -> Result<Result<(), Obstacle>> {
        let repo = self.project.repo()?;
        if repo.head()?.as_deref() != Some(self.to) || repo.current_branch()?.as_deref() != Some(self.branch) {
            return Ok(Ok(()));
        }
        self.follow(&Waiting::default().until_locked(repo)?, is_writing)
    }

    fn note(&self, is_writing: bool) -> Result<()> {
        let repo = self.project.repo()?;
        let [branch, from, to] = [self.branch, self.from, self.to].map(str::to_owned);
        Step::Forwarding {
            worktree: repo.worktree_id()?,
            source: self.source.worktree_id()?,
            branch,
            from,
            to,
            is_writing,
            merging: self.merging.clone(),
        }
        .begin(repo)
    }

    /// The branch has moved already. If the files cannot follow, it goes back. Doing this twice changes nothing more.
    fn follow(&self, lock: &CommitLock, is_writing: bool) -> Result<Result<(), Obstacle>> {
        let repo = self.project.repo()?;
        let paths: Vec<RepoPath> = self.changes()?.iter().map(|change| change.path.clone()).collect();
        let key = CallKey::of_run(&id::random());
        let landing = Rewriting { kind: RewriteKind::Landing, summary: "landing".into(), undoes: None };
        let mut has_written = false;
        let mut write = || {
            write_lock::take(repo, &key, &paths, write_lock::Holder::Edit)?;
            // A file that someone saves meanwhile is left out of one round, and merged in the next.
            loop {
                let (index, files) = match self.plan(is_writing || has_written)? {
                    Ok(plan) => plan,
                    Err(obstacle) => return Ok(Err(obstacle)),
                };
                self.note(true)?;
                if files.write(repo, None, &landing)?.left.is_empty() {
                    return Ok(Ok(index));
                }
                has_written = true;
            }
        };
        let written: Result<Result<ScratchIndex, Obstacle>> = write();
        write_lock::give_back(repo, &key, &paths);
        match written {
            Ok(Ok(index)) => {
                env::crash_point("land-written");
                index.replace_shared(lock.index_lock()).map(Ok)
            }
            // Some files are written, and the next call writes the rest.
            Err(error) if has_written || journal::is_pending(repo) => Err(error),
            Ok(Err(found)) => self.go_back().map(|()| Err(found)),
            Err(error) => self.go_back().map(|()| obstacle(error.message)),
        }
    }

    pub fn changes(&self) -> Result<&[Staged]> {
        if let Some(known) = self.changes.get() {
            return Ok(known);
        }
        let repo = self.project.repo()?;
        let mut changes = repo.between(Some(self.from), self.to)?;
        changes.retain(|change| change.before.is_some() || change.after.is_some());
        if let Merging::ByLine { sent, .. } = self.merging {
            let changed = BTreeSet::from_iter(changes.iter().map(|change| change.path.clone()));
            let others = Vec::from_iter(&sent.iter().map(RepoPath::from).collect() - &changed);
            let entries = repo.entries_in_commit(Some(self.to), &others)?;
            let entry = |path: &RepoPath| entries.get(path).cloned();
            changes.extend(others.into_iter().map(|path| Staged { before: entry(&path), after: entry(&path), path }));
        }
        Ok(self.changes.get_or_init(|| changes))
    }

    fn go_back(&self) -> Result<()> {
        self.project.repo()?.move_head(self.to, self.from, "tagout land: undone")
    }

    /// The next index, and the files to write. It changes neither. With `is_written`, a file that
    /// conflicts was edited after it got the change, and is left.
    pub fn plan(&self, is_written: bool) -> Result<Result<(ScratchIndex<'a>, TreeChange), Obstacle>> {
        let repo = self.project.repo()?;
        let changes = self.changes()?;
        let paths: Vec<RepoPath> = changes.iter().map(|change| change.path.clone()).collect();
        let outside =
            repo.left_out(&Vec::from_iter(paths.iter().filter(|path| !repo.absolute(path).exists()).cloned()))?;
        let entries = |side: fn(&Staged) -> &Option<Entry>| {
            Vec::from_iter(changes.iter().filter_map(|change| Some((change.path.clone(), side(change).clone()?))))
        };
        let (old, new) =
            (repo.blobs(entries(|change| &change.before))?, self.source.blobs(entries(|change| &change.after))?);
        let (in_index, sent) = (repo.entries_in_index(&repo.index_file(), &paths)?, self.as_sent(&paths)?);

        let (mut files, mut staged, mut clashes): (Vec<FilePlan>, Vec<_>, Vec<_>) = Default::default();
        for Staged { path, before, after } in changes.iter().filter(|change| !outside.contains(&change.path)) {
            let (old, new) = (old.get(path).map(Content::of_blob), new.get(path).map(Content::of_blob));
            let present = disk::read(repo, path, &Stat::of(repo, path)?)?;
            if [&old, &new, &present].into_iter().flatten().any(|content| !content.version.is_stored()) {
                return Ok(obstacle(format!(
                    "{path} is over 128 MiB, or git's filter cannot supply it. Merge this branch with git"
                )));
            }
            if let Some(entry) = in_index.get(path).filter(|entry| ![before, after].contains(&&Some((*entry).clone())))
            {
                let own = repo.blobs([(path.clone(), entry.clone())])?.get(path).map(Content::of_blob);
                match self.merged(path, &old, &own, &new)? {
                    Some(both) => staged.push((path, after, repo.store_blob(path, &both.bytes, both.version.mode)?)),
                    None => clashes.push(path),
                }
            }
            if version(&present) == version(&old) {
                files.push(FilePlan::new(path, present, new));
            } else if version(&present) != version(&new) && (before != after || sent.contains_key(path)) {
                let old = sent.get(path).unwrap_or(&old);
                if version(&present) == version(old) {
                    files.push(FilePlan::new(path, present, new));
                    continue;
                }
                match self.merged(path, old, &present, &new)? {
                    Some(both) => files.push(FilePlan::new(path, present, Some(both))),
                    None if is_written => {}
                    None => clashes.push(path),
                }
            }
        }
        clashes.dedup();
        let index = ScratchIndex::copy_of_shared(repo, "tagout-landing-index")?;
        index.set(staged.iter().map(|(path, after, _)| (*path, after.as_ref())))?;
        if !clashes.is_empty() || index.carry_over(self.from, self.to).is_err() {
            let what = if clashes.is_empty() { "what is staged".to_owned() } else { text::list(&clashes) };
            let why =
                format!("it conflicts with uncommitted work in {}: {what}. Commit that first", repo.root.display());
            return Ok(Err(Obstacle { why, clashes: clashes.into_iter().cloned().collect() }));
        }
        index.set(staged.iter().map(|(path, _, both)| (*path, Some(both))))?;
        Ok(Ok((index, self.with_history(files)?)))
    }

    /// These files with the arriving edits, and no other uncommitted work.
    fn as_sent(&self, paths: &[RepoPath]) -> Result<HashMap<RepoPath, Option<Content>>> {
        let arriving = match self.merging {
            Merging::ByLine { arriving, .. } if !arriving.is_empty() => arriving,
            _ => return Ok(HashMap::new()),
        };
        ScanScope::of_files(paths.iter().cloned()).only_known().scan(self.project, |ledger| {
            let mut sent = HashMap::new();
            Baseline::of_commit(ledger, Some(self.from), paths)?.for_each_work(paths, |_, work| {
                let along = work.needed_by(arriving).into_keys().collect();
                if let Ok(Some(plan)) = work.only_with(ledger, arriving, &along)? {
                    sent.entry(plan.path.clone()).or_default();
                    sent.insert(plan.final_path().clone(), plan.after);
                }
                Ok(())
            })?;
            Ok(sent)
        })
    }

    /// Adds what the ledger is to record with each file.
    fn with_history(&self, mut files: Vec<FilePlan>) -> Result<TreeChange> {
        files.retain(FilePlan::changes_something);
        ScanScope::of_files(files.iter().map(|file| file.path.clone())).scan(self.project, |ledger| {
            for file in &mut files {
                file.head = ledger.head(&file.path)?.map(|head| head.edit);
                // The lines keep their authors from the worktrees in which they were written.
                let states = ledger.left_states(&file.path, i64::MAX, true)?;
                file.detail.sources = states.iter().map(|state| state.id).filter(|id| Some(*id) != file.head).collect();
            }
            Ok(())
        })?;
        Ok(TreeChange { files })
    }

    /// Nothing if the two changes clash, or each is sound and the two together are not.
    fn merged(
        &self,
        path: &RepoPath,
        old: &Option<Content>,
        present: &Option<Content>,
        new: &Option<Content>,
    ) -> Result<Option<Content>> {
        let (Some(old), Some(present), Some(new)) = (old, present, new) else { return Ok(None) };
        if ![old, present, new].iter().all(|content| content.version.is_text()) {
            return Ok(None);
        }
        let mode = if new.version.mode == old.version.mode { present.version.mode } else { new.version.mode };
        let mut both = self.project.repo()?.merge_texts(&old.bytes, &present.bytes, &new.bytes)?;
        if let (None, Merging::ByLine { doubtful, .. }) = (&both, self.merging)
            && doubtful.iter().all(|other| RepoPath::from(other) != *path)
        {
            let by_line = weave::merge(&old.bytes, &new.bytes, &present.bytes);
            both = by_line.conflicts.is_empty().then_some(by_line.content);
        }
        let both = both.filter(|both| symbols::damage(path, both, &[&present.bytes, &new.bytes]).is_none());
        Ok(both.map(|bytes| Content::new(bytes.into(), mode)))
    }
}
