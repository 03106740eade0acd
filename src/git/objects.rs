//! Git's objects, read in the process. Starting git would cost more than most hooks' own work.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use bstr::ByteSlice;
use bytes::Bytes;
use gix_hash::ObjectId;
use gix_object::{Find, FindHeader, TreeRefIter, tree::EntryMode};

use super::{Entry, Repo};
use crate::base::{Code, Error, RepoPath, Result, limits};

type Tree = HashMap<Vec<u8>, (EntryMode, ObjectId)>;

pub(super) struct Objects {
    pub repo: Repo,
    database: gix_odb::Handle,
    trees: RefCell<HashMap<ObjectId, Rc<Tree>>>,
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::Git, format!("cannot read git's objects: {cause}"), "Run `git fsck`, and fix what it reports.")
}

impl Objects {
    /// `like` is the id of any object, whose length tells the repository's kind of hash.
    pub fn open(repo: &Repo, like: &str) -> Result<Objects> {
        let hash = ObjectId::from_hex(like.as_bytes()).map_err(unreadable)?.kind();
        let database = gix_odb::at(repo.common_dir.join("objects"), hash).map_err(unreadable)?;
        Ok(Objects { repo: repo.clone(), database, trees: RefCell::default() })
    }

    /// Nothing if this clone lacks it, or it is too large to keep.
    pub fn blob(&self, id: &str) -> Result<Option<Bytes>> {
        self.blob_up_to(id, limits::FILE_WHOLE)
    }

    pub fn blob_up_to(&self, id: &str, most: usize) -> Result<Option<Bytes>> {
        let id = ObjectId::from_hex(id.as_bytes()).map_err(unreadable)?;
        let header = self.database.try_header(&id).map_err(unreadable)?;
        if header.is_none_or(|header| header.size > most as u64) {
            return Ok(None);
        }
        let mut buffer = Vec::new();
        Ok(self.database.try_find(&id, &mut buffer).map_err(unreadable)?.map(|blob| Bytes::copy_from_slice(blob.data)))
    }

    /// Nothing for a commit that was rewritten, and then collected by git.
    pub fn root_of(&self, commit_or_tree: &str) -> Result<Option<ObjectId>> {
        let id = ObjectId::from_hex(commit_or_tree.as_bytes()).map_err(unreadable)?;
        let mut buffer = Vec::new();
        let Some(object) = self.database.try_find(&id, &mut buffer).map_err(unreadable)? else { return Ok(None) };
        object.try_into_commit_iter().map_or(Ok(id), |mut commit| commit.tree_id()).map(Some).map_err(unreadable)
    }

    pub fn parents_of(&self, commit: &str) -> Result<Vec<String>> {
        let (id, mut buffer) = (ObjectId::from_hex(commit.as_bytes()).map_err(unreadable)?, Vec::new());
        let commit =
            self.database.try_find(&id, &mut buffer).map_err(unreadable)?.and_then(|it| it.try_into_commit_iter());
        Ok(commit.into_iter().flat_map(|commit| commit.parent_ids()).map(|id| id.to_string()).collect())
    }

    /// Nothing unless the path is a file below this tree.
    pub fn entry(&self, root: ObjectId, path: &RepoPath) -> Result<Option<Entry>> {
        let found = self.find(root, path)?;
        Ok(found.and_then(|(mode, id)| Entry::parse(mode.kind().as_octal_str(), id.to_string().as_bytes())))
    }

    /// A file, a folder or a submodule.
    pub fn find(&self, root: ObjectId, path: &RepoPath) -> Result<Option<(EntryMode, ObjectId)>> {
        let (mut mode, mut id) = (EntryMode::from(gix_object::tree::EntryKind::Tree), root);
        for name in path.as_bytes().split_str("/") {
            let found = if mode.is_tree() { self.tree(id)?.get(name).copied() } else { None };
            let Some(found) = found else { return Ok(None) };
            (mode, id) = found;
        }
        Ok(Some((mode, id)))
    }

    fn tree(&self, id: ObjectId) -> Result<Rc<Tree>> {
        if let Some(tree) = self.trees.borrow().get(&id) {
            return Ok(tree.clone());
        }
        let (mut buffer, mut tree) = (Vec::new(), Tree::new());
        // Git knows the empty tree without storing it.
        if id.is_empty_tree() {
            return Ok(Rc::default());
        }
        if self.database.try_header(&id).map_err(unreadable)?.is_none() {
            // A clone without trees has git fetch them.
            self.repo.git().args(["cat-file", "-t", &id.to_string()]).run()?;
        }
        let object = self.database.try_find(&id, &mut buffer).map_err(unreadable)?;
        for entry in
            TreeRefIter::from_bytes(object.ok_or_else(|| unreadable(format!("{id} is missing")))?.data, id.kind())
        {
            let entry = entry.map_err(unreadable)?;
            tree.insert(entry.filename.to_vec(), (entry.mode, entry.oid.to_owned()));
        }
        Ok(self.trees.borrow_mut().entry(id).or_insert(Rc::new(tree)).clone())
    }
}
