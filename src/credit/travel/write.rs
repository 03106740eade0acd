//! Working out a commit's note from its content, so that a rebase or a squash needs no care.
//!
//! A note has line numbers and names. It never has a prompt, a reason, or the text of any line.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    time::Duration,
};

use bytes::Bytes;
use sha2::{Digest, Sha256};

use super::{
    made_here::MadeHere,
    note::{AgentId, By, FileSteps, MOST_STEPS, Note, Session, Step},
};
use crate::{
    base::{AgentName, RepoPath, Result, Time, progress::Progress},
    git::{Entry, FileDiff, Logged},
    ledger::{Content, Credits, Edit, Evidence, LedgerTx},
    weave::{BASE, Difference, EditId, Weave},
};

/// The host's clock, which dates a squash, may be behind this machine's.
pub(super) const SKEW: Duration = Duration::from_secs(600);

/// What the ledger does not know about the agents.
pub struct Sender {
    /// An email address.
    pub person: String,
    /// Tells this clone's sessions from another's.
    pub clone: String,
    /// Each agent's client and model, where they are known.
    pub tools: HashMap<AgentName, [Option<String>; 2]>,
}

/// The note of each commit that has a line of an agent's here.
pub fn notes(ledger: &LedgerTx, commits: &[Logged], sender: &Sender) -> Result<Vec<(String, String)>> {
    let Some(first) = commits.first() else { return Ok(Vec::new()) };
    let (stored, mut credits) = (ledger.repo.stored_files(&first.id)?, Credits::new(ledger)?);
    let edited = BTreeSet::from_iter(ledger.paths_of_agents()?);
    let content = |entry: &Option<Entry>| {
        entry.as_ref().map(|entry| stored(entry).map(|bytes| as_stored(entry, bytes))).transpose()
    };
    let (mut notes, mut made_here) = (Vec::new(), MadeHere::new(ledger)?);
    let mut progress = Progress::begin("Working out the credit for commits", commits.len());
    for commit in commits {
        progress.advance();
        let (mut sessions, mut files) = (BTreeMap::new(), BTreeMap::new());
        for FileDiff { path, from, before, after } in &commit.changes {
            // JSON cannot name a file whose name is not UTF-8.
            let is_known = edited.contains(path) || from.as_ref().is_some_and(|from| edited.contains(from));
            let Some(name) = str::from_utf8(path.as_bytes()).ok().filter(|_| is_known) else { continue };
            ledger.give_way()?;
            let versions = [&content(before)?, &content(after)?];
            let mut change = FileChange::of(ledger, &mut credits, (path, from.as_ref()), versions, commit.at + SKEW)?;
            let edits = change.credited.keys().copied().collect();
            for edit in made_here.never_committed(&commit.id, (path, &change.weave), edits, &content)? {
                change.credited.remove(&edit);
            }
            let Some(steps) = change.steps() else { continue };
            let mut by = |edit: &Edit| sender.enter(edit, &credits, &mut sessions);
            let steps = steps.iter().map(|step| step.with(step.by.as_ref().map(&mut by))).collect();
            files.insert(name.to_owned(), FileSteps { from: from.as_ref().map(RepoPath::to_string), steps });
        }
        if !files.is_empty() {
            notes.push((commit.id.clone(), Note::new(&commit.id, sessions, files).render()));
        }
    }
    Ok(notes)
}

pub fn empty_note(commit: &str) -> String {
    Note::new(commit, BTreeMap::new(), BTreeMap::new()).render()
}

pub(super) fn as_stored(entry: &Entry, bytes: Option<Bytes>) -> Content {
    bytes.map_or_else(|| Content::unstored(&entry.id, entry.mode), |bytes| Content::new(bytes, entry.mode))
}

impl Sender {
    fn enter(&self, edit: &Edit, credits: &Credits, sessions: &mut BTreeMap<String, Session>) -> By {
        let hex = |text: String| String::from_iter(Sha256::digest(text)[..7].iter().map(|byte| format!("{byte:02x}")));
        let lineage = edit.credit.author.map(|author| credits.authors.lineage(author)).unwrap_or_default();
        let names = Vec::from_iter(lineage.iter().rev().map(AgentName::as_str)).join(" ");
        let [tool, model] = lineage.first().and_then(|name| self.tools.get(name)).cloned().unwrap_or_default();
        let [tool, model] = [tool, model].map(|known| known.unwrap_or_else(|| "unknown".into()));
        let id = hex(format!("{} {names}", self.clone));
        let (session, turn) = (format!("s_{}", hex(format!("{tool}:{id}"))), edit.turn.map(|turn| turn.0));
        let key = format!("{session}::t_{}", hex(format!("{session} {turn:?}")));
        sessions.insert(
            session,
            Session {
                agent_id: AgentId { tool, id, model },
                human_author: Some(self.person.clone()),
                custom_attributes: Some([("agents".to_owned(), names)].into()),
            },
        );
        By { key, turn }
    }
}

/// How a file came from one version to the other.
pub(super) struct FileChange {
    weave: Weave,
    difference: Difference,
    /// The edit that renamed it.
    mover: Option<EditId>,
    edits: BTreeSet<EditId>,
    /// Those of them that are certainly an agent's.
    credited: BTreeMap<EditId, Edit>,
}

impl FileChange {
    /// By the edits that were made until then.
    pub fn of(
        ledger: &LedgerTx,
        credits: &mut Credits,
        (path, from): (&RepoPath, Option<&RepoPath>),
        [old, new]: [&Option<Content>; 2],
        until: Time,
    ) -> Result<Self> {
        let (weave, difference) = best_weave(ledger, credits, path, [old, new])?;
        let mut edits =
            BTreeSet::from_iter(difference.edits().chain(difference.replaced.iter().map(|(_, first)| *first)));
        let mover = weave.renames().find(|(_, name)| Some(name) == from).map(|(edit, _)| *edit);
        // An empty file has no line to show who made it.
        edits.extend(mover.or(weave.created_by().filter(|_| old.is_none() && edits.is_empty())));
        let is_credited = |edit: &&Edit| {
            edit.credit.author.is_some() && edit.credit.evidence != Evidence::Rewrite && edit.stamp_time() <= until
        };
        let mut credited = BTreeMap::new();
        for &id in &edits {
            credited.extend(credits.edit(id)?.filter(is_credited).map(|edit| (id, edit.clone())));
        }
        Ok(Self { weave, difference, mover, edits, credited })
    }

    /// Nothing if no agent had a part.
    pub fn steps(self) -> Option<Vec<Step<Edit>>> {
        let Self { difference, mover, edits, mut credited, .. } = self;
        // Where a long squash has no room for each turn, it still has for each agent.
        if BTreeSet::from_iter(credited.values().map(|edit| (edit.credit.author, edit.turn))).len() >= MOST_STEPS / 2 {
            credited.values_mut().for_each(|edit| edit.turn = None);
        }
        let (mut steps, mut step_of): (Vec<Step<Edit>>, HashMap<EditId, usize>) = Default::default();
        for id in edits {
            let by = credited.remove(&id);
            let maker = |by: &Option<Edit>| by.as_ref().map(|edit| (edit.credit.author, edit.turn));
            // Their order shows who built on whom, and is kept for as long as there is room.
            let earlier = steps.iter().rposition(|step| maker(&step.by) == maker(&by));
            let place = match earlier.filter(|&place| place + 1 == steps.len() || steps.len() >= MOST_STEPS / 2) {
                Some(place) => place,
                None if steps.len() == MOST_STEPS => {
                    steps.iter().rposition(|step| step.by.is_none()).unwrap_or_default()
                }
                None => {
                    steps.push(Step::new(by.filter(|_| steps.len() + 1 < MOST_STEPS)));
                    steps.len() - 1
                }
            };
            steps[place].renames |= mover == Some(id);
            step_of.insert(id, place);
        }
        for (index, edit) in difference.added {
            steps[step_of[&edit]].add(index);
        }
        for (index, at, edit) in difference.removed {
            steps[step_of[&edit]].remove(index, at);
        }
        for (later, first) in difference.replaced.iter().map(|(later, first)| (step_of[later], step_of[first])) {
            steps[later].replaces.extend((later != first).then_some(first));
        }
        steps.iter().any(|step| step.by.is_some()).then_some(steps)
    }
}

/// The work may have been done in another worktree, or on a branch that has been left since.
fn best_weave(
    ledger: &LedgerTx,
    credits: &mut Credits,
    path: &RepoPath,
    [old, new]: [&Option<Content>; 2],
) -> Result<(Weave, Difference)> {
    let [before, after] = [old, new].map(|side| side.as_ref().map(Content::woven).unwrap_or_default());
    let same = ledger.same_content(path, crate::ledger::version(new), i64::MAX)?.map(|edit| edit.id);
    let mut states = Vec::from_iter(same.into_iter().chain(ledger.head(path)?.map(|head| head.edit)));
    states.extend(ledger.left_states(path, i64::MAX, true)?.iter().map(|state| state.id));
    let (mut best, mut most_credited) = (Default::default(), None);
    for state in states {
        let weave = ledger.weave(state)?;
        let difference = weave.between(&before, &after);
        let (mut credited, mut is_open) = (0, difference.unknown > 0);
        for edit in difference.edits() {
            let credit = credits.credit(edit)?;
            credited += usize::from(credit.author.is_some());
            is_open |= edit == BASE || credit.evidence == Evidence::Git;
        }
        if Some(credited) > most_credited {
            (best, most_credited) = ((weave, difference), Some(credited));
        }
        if !is_open {
            break;
        }
    }
    Ok(best)
}
