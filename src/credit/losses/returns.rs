//! Seeing that lost work is back: in its file, under a new name, or moved to another file.

use std::{
    collections::{BTreeMap, HashSet},
    rc::Rc,
    time::Duration,
};

use bstr::ByteSlice;
use bytes::Bytes;

use crate::{
    base::{AgentName, Error, RepoPath, Result, Time},
    credit::work::Work,
    ledger::{Edit, Evidence, LedgerTx, SavedFile, UndoId, Version},
    weave::{self, Merged, words},
};

/// How many of a file's open losses are looked for at each change.
const MOST_LOSSES: usize = 8;
/// How many of the latest edits may hold lines that were moved out of another file.
const MOST_DESTINATIONS: i64 = 32;
/// Moving lines to another file may take two calls, at most this far apart.
const MOVE_TIME: Duration = Duration::from_secs(600);

/// The agents who have all their work of one entry back.
pub struct Returned {
    pub id: UndoId,
    pub to_tell: BTreeMap<AgentName, Vec<RepoPath>>,
    /// Who restored it.
    pub by: Option<AgentName>,
}

/// A recent edit, as a place to which lines may have been moved.
struct Destination {
    edit: Edit,
    text: Bytes,
    added: HashSet<Vec<u8>>,
}

pub(super) struct Finder<'a> {
    ledger: &'a LedgerTx<'a>,
    destinations: Option<Vec<Destination>>,
}

/// Merges a saved file into the version that there is now. Nothing unless all three versions are text.
pub fn merge_saved(ledger: &LedgerTx, base: Option<Version>, saved: Version, now: Version) -> Result<Option<Merged>> {
    if !base.iter().chain([&saved, &now]).all(|version| version.is_text()) {
        return Ok(None);
    }
    let base = ledger.load_woven(base)?.unwrap_or_default();
    Ok(Some(weave::merge(&base, &ledger.load(saved)?.bytes, &ledger.load(now)?.bytes)))
}

/// Closes these files of one entry.
pub fn mark_back(ledger: &LedgerTx, id: UndoId, files: &[SavedFile], by: Option<&AgentName>) -> Result<Returned> {
    let mut to_tell: BTreeMap<AgentName, Vec<RepoPath>> = BTreeMap::new();
    ledger.mark_back(id, files.iter().map(|file| &file.path))?;
    let all = ledger.saved_files(id)?;
    let was_open: HashSet<&RepoPath> = files.iter().filter(|file| !file.is_back).map(|file| &file.path).collect();
    let told = |file: &SavedFile| file.told.clone().unwrap_or_default().0;
    let still_waiting: HashSet<AgentName> = all.iter().filter(|file| !file.is_back).flat_map(told).collect();
    for file in all.iter().filter(|file| was_open.contains(&file.path)) {
        for agent in told(file).into_iter().filter(|agent| !still_waiting.contains(agent)) {
            to_tell.entry(agent).or_default().push(file.path.clone());
        }
    }
    Ok(Returned { id, to_tell, by: by.cloned() })
}

impl<'a> Finder<'a> {
    pub fn new(ledger: &'a LedgerTx<'a>) -> Self {
        Self { ledger, destinations: None }
    }

    pub fn close_those_back_in(&mut self, changed: &[RepoPath]) -> Result<Vec<Returned>> {
        let ledger = self.ledger;
        let mut open: BTreeMap<(UndoId, RepoPath), SavedFile> = BTreeMap::new();
        let mut files = ledger.missing_work(None, ledger.tx.now - MOVE_TIME, MOST_LOSSES)?;
        // Mostly nothing is missing, and then no file has to be asked about.
        let changed =
            if changed.len() > 1 && ledger.missing_work(None, Time(0), 1)?.is_empty() { &[] } else { changed };
        for path in changed {
            files.extend(ledger.missing_work(Some(path), Time(0), MOST_LOSSES)?);
        }
        open.extend(files.into_iter().map(|file| ((file.entry, file.path.clone()), file)));
        let mut back: BTreeMap<UndoId, Vec<SavedFile>> = BTreeMap::new();
        for file in open.into_values() {
            if self.is_back(&file)? {
                back.entry(file.entry).or_default().push(file);
            }
        }
        back.iter().map(|(id, files)| mark_back(ledger, *id, files, None)).collect()
    }

    /// Work that has come back with new lines right beside it cannot be merged, and need not be.
    fn has_every_line(&self, file: &SavedFile, now: Version) -> Result<bool> {
        let Some(edit) = file.edit_before else { return Ok(false) };
        let ledger = self.ledger;
        let base = file.base.map(|base| ledger.load(base)).transpose()?;
        let work = Work::new(&file.path, Rc::new(ledger.weave(edit)?), base);
        Ok(work.lost_to(&ledger.load(now)?.bytes, true).edits().is_empty())
    }

    pub fn is_back(&mut self, file: &SavedFile) -> Result<bool> {
        let ledger = self.ledger;
        let version_at = |name: &RepoPath| Ok::<_, Error>(ledger.head(name)?.and_then(|head| head.version));
        let path = ledger.present_name(&file.path)?;
        let mut now = version_at(&path)?;
        // A switch of branches renames a file, and the switch back makes it anew under the name that it had.
        if let Some(edit) = file.edit_before.filter(|_| now.is_none())
            && let Some(from) = ledger.edit(edit)?.and_then(|edit| edit.detail.moved_from)
        {
            now = version_at(&(&from).into())?;
        }
        let Some((saved, now)) = file.before.zip(now) else { return Ok(false) };
        if now == saved {
            return Ok(true);
        }
        let Some(merged) = merge_saved(ledger, file.base, saved, now)? else { return Ok(false) };
        if !merged.conflicts.is_empty() {
            return self.has_every_line(file, now);
        }
        if merged.returns.is_empty() {
            return Ok(true);
        }
        let saved = ledger.load(saved)?.bytes;
        let lines: Vec<&[u8]> = saved.lines().collect();
        let missing = merged.returns.iter().flat_map(|back| &lines[back.saved.clone()]);
        let missing: Vec<&[u8]> =
            missing.map(|line| line.trim_ascii()).filter(|line| !words::is_trivial(line)).collect();
        if missing.iter().map(|line| words::weight(line)).sum::<usize>() < weave::MIN_MOVED_WEIGHT {
            return Ok(false);
        }
        let Some(taking) = ledger.edits_on_top_of(&file.path, file.edit_before)?.pop() else {
            return Ok(false);
        };
        // The same line may be in another file anyway. It was moved only if its taker wrote it there since.
        let is_takers = |edit: &Edit| {
            edit.path != path
                && Some(edit.id) > file.edit_before
                && edit.credit.likely() == taking.credit.likely()
                && taking.credit.evidence != Evidence::Git
        };
        let mut others: Vec<&Destination> =
            self.destinations()?.iter().filter(|other| is_takers(&other.edit)).collect();
        others.retain(|other| missing.iter().any(|line| other.added.contains(*line)));
        // A copy of the whole file is a backup, which its maker may delete at any time.
        others.retain(|other| weave::similarity(&saved, &other.text) < 0.8);
        Ok(missing.iter().all(|line| others.iter().any(|other| other.added.contains(*line))))
    }

    fn destinations(&mut self) -> Result<&[Destination]> {
        if self.destinations.is_none() {
            let ledger = self.ledger;
            let mut recent = ledger.edits_after(ledger.last_edit()? - MOST_DESTINATIONS)?;
            recent.retain(|edit| edit.worktree == ledger.worktree && edit.at >= ledger.tx.now - MOVE_TIME);
            let mut destinations = Vec::new();
            for edit in recent {
                // A file that is only seen for the first time has gained nothing.
                let is_first_sight =
                    edit.parent.is_none() && edit.credit.is_nobodys() && edit.stamp_time() < edit.at - MOVE_TIME;
                let now = ledger.head(&edit.path)?.and_then(|head| head.version).filter(|version| version.is_text());
                let Some(text) = ledger.load_woven(now.filter(|_| !is_first_sight))? else { continue };
                let [old, new] = ledger.texts_around(&edit, &edit)?;
                let still_there: HashSet<&[u8]> = text.lines().map(<[u8]>::trim_ascii).collect();
                let mut old = words::Bag::of(old.lines().map(<[u8]>::trim_ascii));
                let added = new
                    .lines()
                    .map(<[u8]>::trim_ascii)
                    .filter(|line| !old.take(line) && still_there.contains(line))
                    .map(<[u8]>::to_vec)
                    .collect();
                destinations.push(Destination { edit, text, added });
            }
            self.destinations = Some(destinations);
        }
        Ok(self.destinations.as_deref().unwrap_or_default())
    }
}
