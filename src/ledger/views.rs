//! What each agent has seen of a file.

use super::{AuthorId, LedgerTx, disk::Stat};
use crate::{
    base::{AgentName, RepoPath, Result, Time},
    git::Repo,
    store::{Tx, args, table},
    weave::EditId,
};

/// Only so many of the files that an agent has seen in its turn are watched, the latest first.
const MOST_WATCHED: usize = 200;

#[derive(Clone, Debug)]
pub struct View {
    pub author: AuthorId,
    pub worktree: String,
    pub path: RepoPath,
    /// It has read or edited the file in its present turn.
    pub in_turn: bool,
    /// The file's latest edit when it last read or wrote all of it.
    pub whole: Option<EditId>,
    /// It knows of the edits up to this one.
    pub told: EditId,
    /// The lines that it has written in this turn, in its edits up to `own_until`.
    pub own: Vec<String>,
    pub own_until: EditId,
    pub at: Time,
}

table!(View in "views" { author, worktree, path, in_turn, whole, told, own, own_until, at });

impl LedgerTx<'_> {
    pub fn view(&self, author: AuthorId, path: &RepoPath) -> Result<Option<View>> {
        Ok(self.tx.select("author = ?1 AND worktree = ?2 AND path = ?3", args![author, self.worktree, path])?.pop())
    }

    pub fn save_view(&self, view: &View) -> Result<()> {
        self.tx.insert(view).replace()
    }

    /// The agent has seen the file, or a part of it, as it was after edit `as_of`. Of a file that the
    /// ledger does not have, such as an ignored one, nothing is noted.
    pub fn note_seen(&self, author: AuthorId, path: &RepoPath, as_of: EditId, is_whole: bool) -> Result<()> {
        let Some(head) = self.head(path)? else { return Ok(()) };
        let known = self.view(author, path)?;
        let mut view = match known {
            Some(view) if view.in_turn && (!is_whole || view.whole == Some(head.edit)) => return Ok(()),
            Some(view) if view.in_turn => view,
            _ => View {
                author,
                worktree: self.worktree.clone(),
                path: path.clone(),
                in_turn: true,
                whole: known.and_then(|view| view.whole),
                told: as_of,
                own: Vec::new(),
                own_until: as_of,
                at: self.tx.now,
            },
        };
        if is_whole {
            view.whole = Some(head.edit);
            view.told = as_of;
            view.at = self.tx.now;
        }
        self.save_view(&view)
    }

    pub fn stop_watching(&self, agent: &AgentName) -> Result<()> {
        let sql = "UPDATE views SET in_turn = 0, own = '[]' WHERE in_turn = 1 AND author IN (SELECT id FROM authors WHERE name = ?1)";
        self.tx.execute(sql, args![agent])
    }
}

/// The files of an agent's turn that someone else may have changed since it was last told.
pub fn maybe_changed(tx: &Tx, repo: &Repo, agent: &AgentName) -> Result<Vec<RepoPath>> {
    let sql = "SELECT views.path, stat, heads.stamp,
            EXISTS (SELECT 1 FROM edits WHERE edits.path = views.path AND id > told
                AND edits.worktree = ?2 AND edits.author IS NOT views.author)
        FROM views JOIN heads USING (worktree, path)
        WHERE in_turn = 1 AND worktree = ?2 AND author IN (SELECT id FROM authors WHERE name = ?1) ORDER BY at DESC LIMIT ?3";
    let rows: Vec<(RepoPath, Option<String>, i64, bool)> =
        tx.all(sql, args![agent, repo.worktree_id()?, MOST_WATCHED], |row| {
            Ok((row.take()?, row.take()?, row.take()?, row.take()?))
        })?;
    let mut paths = Vec::new();
    for (path, signature, stamp, has_news) in rows {
        let is_as_scanned = |stat: Stat| stat.stamp() == stamp || Some(stat.signature()) == signature;
        if has_news || !Stat::of(repo, &path).is_ok_and(is_as_scanned) {
            paths.push(path);
        }
    }
    Ok(paths)
}
