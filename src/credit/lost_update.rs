//! A whole-file write from a stale copy.

use bstr::ByteSlice;
use bytes::Bytes;

use super::scan::ScanScope;
use crate::{
    base::{AgentName, RepoPath, Result},
    context::Call,
    ledger::{Credits, Edit},
    store::args,
    weave::OPAQUE,
};

pub struct LostLine {
    pub agent: Option<AgentName>,
    pub text: String,
}

/// The lines that writing `content` would drop, of those that others have added since the caller
/// last wrote the file, or began.
pub fn lines_lost_by_write(call: &Call, path: &RepoPath, content: &[u8]) -> Result<Vec<LostLine>> {
    ScanScope::of_files([path.clone()]).scan(&call.project, |ledger| {
        let mut credits = Credits::new(ledger)?;
        let own = credits.authors.named(&call.agent.name);
        let edits = ledger.edits("path = ?1 AND worktree = ?2 ORDER BY id DESC", args![path, ledger.worktree])?;
        let is_seen = |edit: &&Edit| {
            edit.credit.author.is_some_and(|author| own.contains(&author)) || edit.stamp_time() < call.agent.joined_at
        };
        // What the file had then is what the agent can have read.
        let Some(seen) = edits
            .iter()
            .find(is_seen)
            .or(edits.last().filter(|first| first.credit.is_nobodys()))
            .map(|edit| edit.id)
            .or((!edits.is_empty()).then_some(0))
        else {
            return Ok(Vec::new());
        };
        let (then, now) = (ledger.weave(seen)?, ledger.weave_of(path)?);
        let had: std::collections::HashSet<_> = then.blame().map(|(edit, _)| edit).collect();
        let mut lost = Vec::new();
        for (edit, text) in now
            .dropped_by(&Bytes::copy_from_slice(content))
            .into_iter()
            .filter(|(edit, text)| !had.contains(edit) && text.first() != Some(&OPAQUE))
        {
            // Lines that only may be the caller's are protected as hand edits are.
            let agent = credits.credit(edit)?.author.and_then(|author| credits.authors.name(author));
            if agent.as_ref() != Some(&call.agent.name) {
                lost.push(LostLine { agent, text: text.to_str_lossy().into_owned() });
            }
        }
        Ok(lost)
    })
}
