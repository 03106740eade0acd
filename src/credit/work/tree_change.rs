//! Which files result from a commit, a revert, a restore or a landing. It is a value until it is written.

use std::collections::{BTreeSet, HashSet};

use super::conflict::RevertConflict;
use crate::{
    base::{AgentName, RepoPath, Result, in_parallel},
    copy::Snapshot,
    git::Repo,
    ledger::{
        self, AuthorId, Content, Detail, Head, RewriteKind, UndoId, Version,
        disk::{self, Stat},
        journal::{self, Applied, FileWrite, WritePlan},
        version,
    },
    symbols,
    weave::{ConflictKind, EditId},
};

pub(super) const IN_ITS_PLACE: &str = "a folder, a link or another file is in its place";

#[derive(Default)]
pub struct TreeChange {
    pub files: Vec<FilePlan>,
}

#[derive(Clone)]
pub struct FilePlan {
    pub path: RepoPath,
    /// The name that it gets, with the ledger's latest edit of that name.
    pub moves_to: Option<(RepoPath, Option<EditId>)>,
    /// Either may be without its bytes if the ledger has those, and they are not [shown](Content::is_shown).
    pub before: Option<Content>,
    pub after: Option<Content>,
    /// The other versions that `after` is put together from. Their flaws are not its fault.
    pub made_from: Vec<Version>,
    /// The ledger's latest edit of the file, and what to record with the next one.
    pub head: Option<EditId>,
    pub detail: Detail,
    pub conflicts: Vec<RevertConflict>,
    /// The others whose lines go. The human stands for hand edits.
    pub losers: BTreeSet<AgentName>,
}

/// How a change is listed once it is written.
pub struct Rewriting {
    pub kind: RewriteKind,
    pub summary: String,
    pub undoes: Option<UndoId>,
}

fn text(content: &Option<Content>) -> Option<&[u8]> {
    Some(&content.as_ref().filter(|content| content.version.is_text())?.bytes)
}

impl FilePlan {
    pub fn new(path: &RepoPath, before: Option<Content>, after: Option<Content>) -> Self {
        Self {
            path: path.clone(),
            moves_to: None,
            before,
            after,
            made_from: Vec::new(),
            head: None,
            detail: Detail::default(),
            conflicts: Vec::new(),
            losers: BTreeSet::new(),
        }
    }

    /// For a file as the ledger last saw it.
    pub fn of_head(ledger: &ledger::LedgerTx, path: &RepoPath, after: Option<Content>) -> Result<Self> {
        let head: Option<Head> = ledger.head(path)?;
        let before = head.as_ref().and_then(|head| head.version).map(|version| ledger.load(version)).transpose()?;
        Ok(Self { head: head.map(|head| head.edit), ..Self::new(path, before, after) })
    }

    pub fn final_path(&self) -> &RepoPath {
        self.moves_to.as_ref().map_or(&self.path, |(to, _)| to)
    }

    pub fn changes_something(&self) -> bool {
        self.moves_to.is_some() || version(&self.before) != version(&self.after)
    }

    /// Nothing for a side that is missing, or is not tracked by line.
    pub fn texts(&self) -> (Option<&[u8]>, Option<&[u8]>) {
        (text(&self.before), text(&self.after))
    }

    /// A rename is two writes.
    pub fn writes(&self) -> Vec<FileWrite> {
        let here = FileWrite {
            path: self.path.clone(),
            edit_before: self.head,
            before: version(&self.before),
            after: version(&self.after),
            parent: self.head,
            detail: self.detail.clone(),
        };
        let Some((to, edit_before)) = self.moves_to.clone() else { return vec![here] };
        let departure = Detail { moved_to: Some((&to).into()), ..Detail::default() };
        let left = FileWrite { after: None, detail: departure, ..here.clone() };
        let detail = Detail { moved_from: Some((&self.path).into()), ..here.detail };
        vec![FileWrite { path: to, edit_before, before: None, detail, ..here }, left]
    }

    /// What is wrong with the result that was not wrong with the file, nor with these other versions of it.
    fn damage(&self, others: &[Content]) -> Option<RevertConflict> {
        let (before, after) = self.texts();
        let others = others.iter().filter(|other| other.version.is_text()).map(|other| &other.bytes[..]);
        let sources: Vec<&[u8]> = before.into_iter().chain(others).collect();
        let damage = symbols::damage(self.final_path(), after?, &sources)?;
        Some(RevertConflict::of_syntax(self.final_path(), after?, damage.line, damage.why))
    }
}

impl TreeChange {
    /// Both names of a renamed file.
    pub fn paths(&self) -> Vec<RepoPath> {
        let names = |file: &FilePlan| [file.moves_to.clone().map(|(to, _)| to), Some(file.path.clone())];
        self.files.iter().flat_map(names).flatten().collect()
    }

    pub fn conflicts(&self) -> Vec<RevertConflict> {
        self.files.iter().flat_map(|file| file.conflicts.clone()).collect()
    }

    pub fn losers(&self) -> BTreeSet<&AgentName> {
        self.files.iter().flat_map(|file| &file.losers).collect()
    }

    /// Gives a `syntax` conflict to each file that comes out broken. It looks at the text alone, and knows nothing
    /// of how that was put together. Parsing is slow, so call it while the ledger is not locked.
    pub fn check_syntax(&mut self, repo: &Repo) -> Result<()> {
        let is_composed = |file: &FilePlan| {
            let is_known =
                |after: Version| file.made_from.iter().chain(&version(&file.before)).any(|it| it.has_same_bytes(after));
            version(&file.after).is_some_and(|after| !is_known(after))
        };
        let suspects = in_parallel(&self.files, |file| is_composed(file) && file.damage(&[]).is_some());
        for (file, _) in self.files.iter_mut().zip(suspects).filter(|(_, is_suspect)| *is_suspect) {
            let others = ledger::read_contents(repo, &file.made_from)?;
            file.conflicts.extend(file.damage(&others));
        }
        Ok(())
    }

    /// A file can come back only where nothing is, or only what this same change deletes.
    pub fn check_places(&mut self, repo: &Repo) -> Result<()> {
        let is_going =
            |file: &&FilePlan| (file.after.is_none() || file.moves_to.is_some()) && file.conflicts.is_empty();
        let deleted = self.files.iter().filter(is_going);
        let going: Vec<RepoPath> = deleted.map(|file| file.path.clone()).collect();
        let going: HashSet<&RepoPath> = going.iter().collect();
        for file in self.files.iter_mut().filter(|file| file.after.is_some()) {
            let path = file.final_path().clone();
            let is_new = file.before.is_none() || file.moves_to.is_some();
            if is_new && Stat::of(repo, &path)?.exists() || !disk::is_cleared_by(repo, &path, &going) {
                file.conflicts.push(RevertConflict::of_whole_file(&path, ConflictKind::PathTaken, IN_ITS_PLACE));
                (file.after, file.moves_to) = (file.before.clone(), None);
            }
        }
        Ok(())
    }

    /// Gives a snapshot the resulting files.
    pub fn add_to(&self, repo: &Repo, snapshot: &mut Snapshot) -> Result<()> {
        // Another file may get the name that one leaves.
        snapshot.files.extend(self.files.iter().map(|file| (file.path.clone(), None)));
        for (path, after) in self.files.iter().filter_map(|file| Some((file.final_path(), file.after.as_ref()?))) {
            let stored =
                if after.bytes.is_empty() { ledger::read_contents(repo, &[after.version])?.pop() } else { None };
            let bytes = stored.map_or(after.bytes.clone(), |stored| stored.bytes);
            snapshot.files.insert(path.clone(), Some((bytes, after.version.mode)));
        }
        Ok(())
    }

    /// Saves the files as they are, and then replaces them.
    pub fn write(&self, repo: &Repo, author: Option<AuthorId>, rewriting: &Rewriting) -> Result<Applied> {
        let has_bytes = |content: &&Content| content.is_shown() || !content.bytes.is_empty();
        let contents = self.files.iter().flat_map(|file| file.before.iter().chain(&file.after));
        let plan = WritePlan {
            kind: rewriting.kind,
            author,
            summary: rewriting.summary.clone(),
            undoes: rewriting.undoes,
            files: self.files.iter().flat_map(FilePlan::writes).collect(),
            contents: contents.filter(has_bytes).cloned().collect(),
        };
        journal::apply(repo, &plan)
    }
}
