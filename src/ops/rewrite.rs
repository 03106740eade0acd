//! Writing a revert or a restore while its files are held, and telling the others.

use super::hold::{self, Purpose};
use crate::{
    base::{AgentName, LeaseId, RepoPath, Result, text},
    context::Call,
    coord::{Activity, ConflictView, Notice, Subject, Topic, activity, heads_up},
    credit::work::{Rewriting, TreeChange},
    ledger::{Authors, LedgerTx, UndoId, journal::Applied},
};

/// Returns who is in the way, if it could not be written.
pub fn apply(
    call: &Call,
    change: &TreeChange,
    rewriting: &Rewriting,
    purpose: Purpose,
    overridden: &[LeaseId],
) -> Result<Result<Applied, Vec<ConflictView>>> {
    let repo = call.project.repo()?;
    hold::during(call, &change.paths(), &rewriting.summary, (purpose, overridden), || {
        let author = LedgerTx::open(repo, |ledger| Authors::enrol(ledger.tx, &call.agent.lineage()))?;
        change.write(repo, author, rewriting)
    })
}

/// What the others hear of a change that has been written.
pub struct Announcement<'a> {
    pub id: UndoId,
    pub written: &'a [RepoPath],
    /// For whoever edits one of the files next.
    pub heads_up: String,
    /// The start of the sentence for those who lose lines, as in `ann restored undo-7, which`.
    pub action: String,
    /// For the agents that are told whether or not they lose lines.
    pub notices: Vec<(&'a AgentName, String)>,
    /// The kind and the text of its entry in the log.
    pub log: (Activity, String),
}

pub fn announce(call: &Call, change: &TreeChange, news: Announcement) -> Result<()> {
    let (me, store) = (&call.agent.name, call.project.store()?);
    call.in_batches(news.written, |some| store.write(|tx| heads_up::leave(tx, me, some, &news.heads_up)))?;
    let mut told = news.notices;
    for loser in change.losers() {
        let paths = text::list(change.files.iter().filter(|file| file.losers.contains(loser)).map(|file| &file.path));
        told.push((
            loser,
            format!("{} removed lines of yours in {paths}. `tagout restore {}` undoes it.", news.action, news.id),
        ));
    }
    store.write(|tx| {
        for (agent, text) in told.iter().filter(|(agent, _)| *agent != me) {
            Notice::new(agent, Topic::Lines, text).about(Subject::Rewrite(news.id.0)).send_to_author(tx)?;
        }
        activity::log(tx, me, news.log.0, &news.log.1)
    })
}
