//! The files as a commit has them, and which of them a file in the worktree is.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    rc::Rc,
};

use super::file::{Rename, Work};
use crate::{
    base::{RepoPath, Result, progress::Progress},
    git::{Blob, ObjectId},
    ledger::{Content, LedgerTx},
    weave::{EditId, Weave},
};

pub struct Baseline<'a> {
    ledger: &'a LedgerTx<'a>,
    commit: Option<ObjectId>,
    /// Nothing for a path that the commit lacks.
    files: HashMap<RepoPath, Option<Blob>>,
    /// The files that a merge has written, while it has stopped. What it wrote is nobody's work.
    merged: HashSet<RepoPath>,
}

impl<'a> Baseline<'a> {
    /// What is checked out: `HEAD`, each submodule's own, and what a merge that has stopped has brought.
    /// `paths` are looked up at once, which is cheaper than one by one.
    pub fn head(ledger: &'a LedgerTx<'a>, paths: &[RepoPath]) -> Result<Self> {
        let mut baseline = Self::of_commit(ledger, ledger.head_commit()?, paths)?;
        if !paths.is_empty() && ledger.repo.in_progress()?.is_some() {
            baseline.merged = ledger.repo.staged_paths()?.into_iter().collect();
        }
        Ok(baseline)
    }

    /// With no commit, it has no file.
    pub fn of_commit(ledger: &'a LedgerTx<'a>, commit: Option<&str>, paths: &[RepoPath]) -> Result<Self> {
        let commit = commit.map(str::to_owned);
        let mut baseline = Self { ledger, commit, files: HashMap::new(), merged: HashSet::new() };
        baseline.look_up(paths)?;
        Ok(baseline)
    }

    fn look_up(&mut self, paths: &[RepoPath]) -> Result<()> {
        let mut found = self.ledger.repo.files_in_commit(self.commit.as_deref(), paths)?;
        for path in paths {
            self.files.entry(path.clone()).or_insert_with(|| found.remove(path));
        }
        Ok(())
    }

    /// The commit's file of this name.
    pub fn blob(&mut self, path: &RepoPath) -> Result<Option<&Blob>> {
        if !self.files.contains_key(path) {
            self.look_up(std::slice::from_ref(path))?;
        }
        Ok(self.files[path].as_ref())
    }

    /// The file of this name.
    pub fn file(&mut self, path: &RepoPath) -> Result<Option<Content>> {
        if self.merged.contains(path)
            && let Some(merged) = self.ledger.merged_version(path, self.commit.as_deref())?
        {
            return Ok(Some(merged));
        }
        Ok(self.blob(path)?.map(Content::of_blob))
    }

    /// Calls `each` with the work in these files, as the ledger last saw them. A renamed file comes once, whichever
    /// of its names are given.
    pub fn for_each_work(
        &mut self,
        paths: &[RepoPath],
        mut each: impl FnMut(&mut Self, Work) -> Result<()>,
    ) -> Result<()> {
        let (mut done, mut progress) =
            (HashSet::new(), Progress::begin("Comparing files with their commit", paths.len()));
        for path in paths {
            progress.advance();
            self.ledger.give_way()?;
            if done.contains(path) {
                continue;
            }
            if let Some(work) = self.work(path)?.filter(|work| done.insert(work.path.clone())) {
                each(self, work)?;
            }
        }
        Ok(())
    }

    /// The work in the file of this name, or in the one that it has been renamed to. Nothing if the ledger has never seen it.
    pub fn work(&mut self, path: &RepoPath) -> Result<Option<Work>> {
        let Some(head) = self.ledger.head(path)? else { return Ok(None) };
        if head.version.is_none()
            && let Some(moved) = self.moved_from(path)?
            && (moved.weave.exists() || self.first_reached(path)? < self.first_reached(&moved.path)?)
        {
            return Ok(Some(moved));
        }
        self.work_at(path, head.edit).map(Some)
    }

    /// The edit that first left the file as it is. A renamed file that has come back to its old name may be gone
    /// from both, and then the later of these deleted it.
    fn first_reached(&self, path: &RepoPath) -> Result<Option<EditId>> {
        let Some(mut edit) = self.ledger.head(path)?.map(|head| head.edit) else { return Ok(None) };
        while let Some(earlier) = self.ledger.edit(edit)?.and_then(|edit| edit.detail.same_as) {
            edit = earlier;
        }
        Ok(Some(edit))
    }

    /// The work in a file as `edit` left it.
    pub fn work_at(&mut self, path: &RepoPath, edit: EditId) -> Result<Work> {
        let mut weave = self.ledger.weave(edit)?;
        // A file that has left for another name has no weave here. If that is no plain rename, it counts as deleted.
        if !weave.exists() && self.ledger.edit(edit)?.is_some_and(|edit| edit.detail.moved_to.is_some()) {
            weave = Weave::deleted(self.file(path)?.map(|base| base.woven()), edit);
        }
        self.work_of(path, Rc::new(weave))
    }

    /// The same, for one who has its weave.
    pub fn work_of(&mut self, path: &RepoPath, weave: Rc<Weave>) -> Result<Work> {
        if let Some(work) = self.under_any_name(path, &weave)? {
            return Ok(work);
        }
        // The commit's file of this name is another, or there is none.
        let base = self.file(path)?;
        let moved = if base.is_some() { self.moved_from(path)? } else { None };
        match moved.as_ref().and_then(|moved| moved.rename.as_ref()) {
            Some(rename) => Ok(Work { waits_for: Some(rename.steps[0].0), ..Work::new(path, weave, None) }),
            None => self.with_base(path, weave, path, base),
        }
    }

    fn with_base(&mut self, path: &RepoPath, weave: Rc<Weave>, name: &RepoPath, base: Option<Content>) -> Result<Work> {
        let stored_mode = self.blob(name)?.map(|blob| blob.entry.mode);
        Ok(Work { stored_mode, ..Work::new(path, weave, base) })
    }

    /// The work against the commit's version of this same file, if it has one.
    fn under_any_name(&mut self, path: &RepoPath, weave: &Rc<Weave>) -> Result<Option<Work>> {
        if let Some(base) = self.file(path)?
            && self.is_same_file(path, weave, &base)?
        {
            return self.with_base(path, weave.clone(), path, Some(base)).map(Some);
        }
        let mut steps = Vec::new();
        let mut name = path;
        for (edit, from) in weave.renames() {
            steps.insert(0, (*edit, name.clone()));
            name = from;
            let Some(base) = self.file(from)?.filter(|_| from != path) else { continue };
            let there = self.ledger.head(from)?.filter(|head| head.version.is_some());
            if there.is_none() && self.ledger.repo.absolute(from).symlink_metadata().is_err()
                || weave.has_had(&base.woven())
            {
                let is_copy = match there {
                    Some(head) => self.is_same_file(from, &self.ledger.weave(head.edit)?, &base)?,
                    None => false,
                };
                let rename = Some(Rename { from: from.clone(), steps, is_copy });
                return Ok(Some(Work { rename, ..self.with_base(path, weave.clone(), from, Some(base))? }));
            }
        }
        Ok(None)
    }

    /// Whether `base` is a version of the file that has this name now. It is, unless names have changed hands.
    fn is_same_file(&self, path: &RepoPath, weave: &Weave, base: &Content) -> Result<bool> {
        if weave.renames().next().is_some() {
            return Ok(weave.has_had(&base.woven()));
        }
        match weave.created_by() {
            Some(creator) if self.ledger.last_move_from(path)?.is_some_and(|(edit, _)| edit < creator) => {
                let is_brought_back = self.ledger.edit(creator)?.is_none_or(|edit| edit.credit.is_nobodys());
                Ok(is_brought_back && weave.has_had(&base.woven()))
            }
            _ => Ok(true),
        }
    }

    /// The work in the file that once had this name, unless the commit has another file under it.
    fn moved_from(&mut self, path: &RepoPath) -> Result<Option<Work>> {
        let mut seen = BTreeSet::from([path.clone()]);
        let mut name = path.clone();
        while let Some((_, next)) = self.ledger.last_move_from(&name)?.filter(|(_, next)| seen.insert(next.clone())) {
            name = next;
            let Some(head) = self.ledger.head(&name)? else { break };
            let weave = Rc::new(self.ledger.weave(head.edit)?);
            if weave.renames().all(|(_, from)| from != path) {
                continue;
            }
            let work = self.under_any_name(&name, &weave)?;
            if self.file(path)?.is_none() {
                return Ok(Some(work.unwrap_or_else(|| Work::new(&name, weave, None))));
            }
            return Ok(work.filter(|work| work.rename.as_ref().is_some_and(|rename| rename.from == *path)));
        }
        Ok(None)
    }
}
