//! Recognising a new file as an old one under another name, so that its history comes along.

use std::time::Duration;

use crate::{
    base::{RepoPath, Result},
    ledger::{Content, Detail, Edit, LedgerTx, disk::Stat},
    store::args,
    weave,
};

/// A deletion and a creation that were booked further apart than this are two things.
const ONE_GO: Duration = Duration::from_secs(600);

/// The files that have lately gone from this worktree, found when they are first asked for.
#[derive(Default)]
pub(super) struct Vanished(Option<Vec<Gone>>);

struct Gone {
    /// Its last state.
    last: Edit,
    /// Its deletion, if that is booked already.
    deletion: Option<Edit>,
    content: Content,
}

impl Gone {
    /// A committed deletion or a change of branch is over and done with, and no half of a later rename.
    fn went_with_a_commit(&self, ledger: &LedgerTx) -> Result<bool> {
        let is_an_agents = self.deletion.as_ref().is_some_and(|deletion| !deletion.credit.is_nobodys());
        Ok(!is_an_agents
            && ledger.repo.head_moved_at() > self.last.stamp
            && ledger.repo.entries_in_commit(ledger.head_commit()?, std::slice::from_ref(&self.last.path))?.is_empty())
    }
}

impl Vanished {
    fn find(ledger: &LedgerTx) -> Result<Vec<Gone>> {
        let mut gone: Vec<Gone> = Vec::new();
        for head in ledger.edits(
            "id IN (SELECT edit FROM heads ORDER BY edit DESC LIMIT 500) ORDER BY worktree <> ?1, id DESC",
            args![ledger.worktree],
        )? {
            let is_here = head.worktree == ledger.worktree;
            if head.detail.moved_to.is_some()
                || Stat::of(ledger.repo, &head.path).is_ok_and(|stat| stat.exists())
                || gone.iter().any(|known| known.last.path == head.path)
            {
                continue;
            }
            let (last, deletion) = match head.parent {
                _ if head.version.is_some() => (Some(head), None),
                Some(parent) if is_here && (ledger.tx.now.since(head.at) < ONE_GO || head.credit.is_nobodys()) => {
                    (ledger.edit(parent)?, Some(head))
                }
                _ => continue,
            };
            if let Some((version, last)) =
                last.and_then(|last| Some((last.version.filter(|version| version.is_stored())?, last)))
            {
                gone.push(Gone { content: ledger.load(version)?, last, deletion });
            }
        }
        Ok(gone)
    }

    /// Makes `edit` a rename if its content is a vanished file's. Says whether it is.
    pub fn adopt(&mut self, ledger: &LedgerTx, edit: &mut Edit, content: Option<&Content>) -> Result<bool> {
        let Some(content) = content.filter(|content| !content.bytes.is_empty()) else { return Ok(false) };
        let gone = match &mut self.0 {
            Some(gone) => gone,
            unknown => unknown.insert(Self::find(ledger)?),
        };
        let likeness = |gone: &Gone| {
            // One agent's deletion and another's new file are each their own work.
            let is_one_act = gone.deletion.as_ref().is_none_or(|deletion| {
                deletion.credit.is_nobodys()
                    || edit.credit.is_nobodys()
                    || deletion.credit.likely() == edit.credit.likely()
            });
            let is_here = gone.last.worktree == ledger.worktree;
            let likeness = match () {
                () if !is_one_act
                    || gone.last.path == edit.path
                    || gone.last.stamp > edit.stamp && gone.last.parent.is_some()
                    || !is_here && !edit.credit.is_nobodys() =>
                {
                    0.0
                }
                () if gone.content.bytes == content.bytes => 2.0,
                () if gone.content.version.is_text() && content.version.is_text() => {
                    weave::similarity(&gone.content.bytes, &content.bytes)
                }
                () => 0.0,
            };
            // In another worktree a missing file may simply not have been merged.
            (likeness >= if is_here { 0.5 } else { 0.8 }).then_some(likeness)
        };
        let best = gone
            .iter()
            .enumerate()
            .filter_map(|(index, gone)| Some((index, likeness(gone)?)))
            .max_by(|a, b| a.1.total_cmp(&b.1));
        let Some((index, likeness)) = best else { return Ok(false) };
        if likeness <= 1.0 && !edit.credit.is_nobodys() && gone[index].went_with_a_commit(ledger)? {
            return Ok(false);
        }
        let Gone { last, deletion, .. } = gone.remove(index);
        let from: &RepoPath = &last.path;
        let mut departure =
            ledger.draft_edit(from, ledger.head(from)?.map(|head| head.edit), None, edit.credit.clone(), edit.stamp);
        departure.detail = Detail { moved_to: Some((&edit.path).into()), ..Detail::default() };
        ledger.append(&mut departure, Some(String::new()))?;
        // The agent that took the old file away is the one that renamed it.
        if let Some(deletion) = deletion.filter(|deletion| {
            edit.credit.is_nobodys()
                && !deletion.credit.is_nobodys()
                && content.version == last.version.unwrap_or(content.version)
        }) {
            edit.credit = deletion.credit;
        }
        (edit.parent, edit.detail.moved_from) = (Some(last.id), Some(from.into()));
        Ok(true)
    }
}
