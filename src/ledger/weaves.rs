//! Building an edit's weave from the log, and caching it.

use std::collections::{BTreeMap, HashMap};

use bytes::Bytes;

use super::{Edit, Evidence, LedgerTx};
use crate::{
    base::{RepoPath, Result},
    store::args,
    weave::{Change, EditId, Rules, Weave},
};

impl Edit {
    /// The edits whose weaves this one's is built from. All are older.
    pub fn needs(&self) -> impl Iterator<Item = EditId> {
        let base = if self.detail.moved_to.is_some() { None } else { self.detail.same_as.or(self.parent) };
        base.into_iter().chain(self.sources())
    }

    /// The states of the file that it takes lines from.
    fn sources(&self) -> impl Iterator<Item = EditId> {
        self.detail.sources.iter().copied().chain(self.detail.returns.as_ref().map(|returning| returning.from))
    }
}

impl LedgerTx<'_> {
    /// The file's weave as the ledger last saw it here.
    pub fn weave_of(&self, path: &RepoPath) -> Result<Weave> {
        self.head(path)?.map_or_else(|| Ok(Weave::default()), |head| self.weave(head.edit))
    }

    /// Whether none of the file's last few edits has its weave cached.
    pub fn is_far_behind(&self, path: &RepoPath) -> Result<bool> {
        Ok(!self.is_cached_among(path, EditId::MAX, 8)?)
    }

    /// Whether one of the file's last `count` edits before this one has its weave cached.
    fn is_cached_among(&self, path: &RepoPath, before: EditId, count: i64) -> Result<bool> {
        let sql = "SELECT 1 FROM weaves WHERE edit IN (SELECT id FROM edits WHERE path = ?1 AND id < ?2 ORDER BY id DESC LIMIT ?3)";
        self.tx.exists(sql, args![path, before, count])
    }

    /// Builds the weaves that edit tools' hooks have lately left unbuilt.
    pub fn catch_up_weaves(&self) -> Result<()> {
        let sql = "SELECT edits.id FROM edits JOIN heads ON heads.worktree = edits.worktree AND heads.path = edits.path AND edit = id
                   WHERE id > ?1 AND evidence = 'tool' AND id NOT IN (SELECT edit FROM weaves)";
        for id in self.tx.column(sql, args![self.last_edit()? - 1000])? {
            self.weave(id)?;
        }
        Ok(())
    }

    pub fn weave(&self, wanted: EditId) -> Result<Weave> {
        let mut ready: HashMap<EditId, Weave> = HashMap::new();
        let mut to_build: BTreeMap<EditId, Edit> = BTreeMap::new();
        // How many builds still need each weave. The last one takes it without a copy.
        let mut uses: HashMap<EditId, usize> = HashMap::new();
        let mut pending = vec![wanted];
        while let Some(id) = pending.pop() {
            *uses.entry(id).or_default() += 1;
            if uses[&id] > 1 {
                continue;
            }
            // `gc` may have dropped it. What is built on it then starts from nothing.
            let Some(edit) = self.edit(id)? else { continue };
            if let Some(weave) = self.cached(&edit)? {
                ready.insert(id, weave);
            } else {
                pending.extend(edit.needs());
                to_build.insert(id, edit);
            }
        }
        for (&id, edit) in &to_build {
            let mut take = |id: EditId| {
                let left = uses.get_mut(&id)?;
                *left -= 1;
                if *left == 0 { ready.remove(&id) } else { ready.get(&id).cloned() }
            };
            let base = edit
                .needs()
                .next()
                .filter(|first| edit.sources().all(|source| source != *first) || edit.parent == Some(*first))
                .and_then(&mut take);
            let sources: Vec<(EditId, Weave)> =
                edit.sources().filter_map(|source| Some((source, take(source)?))).collect();
            for (source, weave) in sources.iter().filter(|(source, _)| to_build.contains_key(source)) {
                self.cache(*source, weave)?;
            }
            let weave = self.build(edit, base, &sources.iter().map(|(_, weave)| weave).collect::<Vec<_>>())?;
            // The state that an agent's own next edit replaced is not asked for again. One that anything else
            // replaced may be restored, so it stays, unless it can be built quickly from an earlier one.
            let is_agents = !edit.credit.is_nobodys() && edit.credit.evidence != Evidence::Rewrite;
            if let Some(parent) = edit.parent
                && (is_agents || self.is_cached_among(&edit.path, parent, 32)?)
            {
                self.tx.execute("DELETE FROM weaves WHERE edit = ?1", args![parent])?;
            }
            if id == wanted {
                self.cache(id, &weave)?;
            }
            ready.insert(id, weave);
        }
        Ok(ready.remove(&wanted).unwrap_or_default())
    }

    fn cached(&self, edit: &Edit) -> Result<Option<Weave>> {
        let Some(data) = self.tx.value::<Vec<u8>>("SELECT data FROM weaves WHERE edit = ?1", args![edit.id])? else {
            return Ok(None);
        };
        Ok(Weave::unpack(&Bytes::from(data), self.load_woven(edit.version)?.as_ref()))
    }

    fn cache(&self, edit: EditId, weave: &Weave) -> Result<()> {
        self.tx.execute("INSERT OR REPLACE INTO weaves (edit, data) VALUES (?1, ?2)", args![edit, weave.pack()])
    }

    fn build(&self, edit: &Edit, base: Option<Weave>, mut sources: &[&Weave]) -> Result<Weave> {
        let detail = &edit.detail;
        let content = self.load_woven(edit.version)?;
        let has_base = base.is_some();
        let mut weave = base.unwrap_or_default();
        match (&detail.undoes, &detail.moved_from) {
            (Some(undoing), moved_from) => {
                let chosen = |id: EditId| undoing.edits.binary_search(&id).is_ok();
                weave = weave.undo_by(edit.rules, &chosen, &undoing.spared, undoing.strategy, edit.id).weave;
                weave.note_resumed(&undoing.resumes, edit.id);
                if moved_from.is_some() {
                    weave.undo_renames(&|id| chosen(id) && undoing.spared.iter().all(|(edit, _)| *edit != id));
                }
            }
            (None, Some(from)) if detail.same_as.is_none() => {
                // A rename that a restore brings back is its first maker's.
                let saved = sources.first().filter(|_| detail.returns.is_some() && edit.rules != Rules::Format2);
                let known = saved.and_then(|saved| saved.renames().last()).filter(|(_, old)| *old == from.into());
                weave.rename(known.map_or(edit.id, |(by, _)| *by), from.into());
            }
            (None, _) => {}
        }
        if let (Some(returning), [saved]) = (&detail.returns, sources) {
            weave.bring_back(saved, &returning.lines, edit.id);
            sources = &[];
        }
        // Whatever the steps above left, this makes the weave render the edit's content.
        let is_replay = detail.same_as.is_some()
            || detail.undoes.is_some()
            || detail.returns.is_some()
            || detail.moved_to.is_some()
            || edit.parent.is_some() && !has_base;
        let mode = edit.version.map(|version| version.mode).unwrap_or_default();
        let untouched = detail.untouched.unwrap_or_default();
        weave.apply(&Change {
            edit: edit.id,
            content,
            mode,
            is_authored: !edit.credit.is_nobodys() && !is_replay,
            untouched,
            sources,
            rules: edit.rules,
        });
        weave.note_repeats(&detail.repeats, edit.id);
        Ok(weave)
    }
}
