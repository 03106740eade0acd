//! Which uncommitted lines of a file belong to other agents that are still at work.

use std::collections::{BTreeSet, HashMap, HashSet};

use bstr::ByteSlice;
use bytes::Bytes;

use crate::{
    base::{AgentName, RepoPath, Result},
    context::Project,
    credit::{
        attribute::Hunks,
        work::{Baseline, Carers, Work},
    },
    ledger::{AuthorId, Content, Credit, Credits, Evidence, Head, LedgerTx},
    weave::{EditId, words, words::Bag},
};

/// A live agent that answers for some lines. The work of a sub-agent that has stopped is in its parent's care.
#[derive(Clone)]
pub struct Owner {
    pub name: AgentName,
    pub author: AuthorId,
    pub task: String,
    /// Where it has lines in the file, from 1. Only [`Owners::in_file`] fills this in.
    pub lines: Vec<usize>,
}

/// What a change does to one owner's uncommitted lines.
pub struct Touch {
    pub owner: Owner,
    /// With their numbers, from 1.
    pub lines: Vec<(usize, Vec<u8>)>,
    /// What stands in their place afterwards.
    pub replacement: Vec<Vec<u8>>,
    /// Otherwise the change only adds to them.
    pub takes_words: bool,
}

pub struct Owners<'a> {
    pub ledger: &'a LedgerTx<'a>,
    /// Loaded once some other agent has edited a file.
    credits: Option<Credits<'a>>,
    carers: Carers<'a>,
}

impl<'a> Owners<'a> {
    pub fn new(ledger: &'a LedgerTx<'a>, project: &'a Project) -> Self {
        Self { ledger, credits: None, carers: Carers::new(project) }
    }

    pub fn credits(&mut self) -> Result<&mut Credits<'a>> {
        let credits = match self.credits.take() {
            Some(credits) => credits,
            None => Credits::new(self.ledger)?,
        };
        Ok(self.credits.insert(credits))
    }

    /// Other processes are about to write to the ledger.
    pub fn forget_credits(&mut self) {
        self.credits = None;
    }

    /// Who answers for this author's lines, unless that is the writer or an agent that it works for.
    fn carer(&mut self, writer: AuthorId, author: AuthorId) -> Result<Option<AgentName>> {
        let authors = &self.credits()?.authors;
        let (own, lineage) = (authors.lineage(writer), authors.lineage(author));
        // Edits go on while the coordination store is out of reach, and nobody is known to be at work then.
        Ok(self.carers.of(&lineage, &own).unwrap_or(None).filter(|carer| !own.contains(carer)))
    }

    fn owner_of(&mut self, writer: AuthorId, edit: EditId) -> Result<Option<Owner>> {
        let credit = self.credits()?.credit(edit)?;
        // What may well be the writer's own is no clash.
        if credit.may_be_by(writer) || credit.evidence == Evidence::Rewrite {
            return Ok(None);
        }
        for author in credit.author.into_iter().chain(credit.candidates) {
            if let Some(name) = self.carer(writer, author)? {
                return Ok(Some(Owner { name, author, task: credit.task, lines: Vec::new() }));
            }
        }
        Ok(None)
    }

    /// The first edit of the file by another live agent. Without one, nothing more has to be read.
    fn first_edit_of_others(&mut self, writer: AuthorId, path: &RepoPath) -> Result<Option<EditId>> {
        // A renamed file has its history under another name.
        let mut first = self.ledger.first_move_to(path)?;
        for (author, edit) in self.ledger.editors(path, Some(writer))? {
            if first.is_none_or(|first| edit < first) && self.carer(writer, author)?.is_some() {
                first = Some(edit);
            }
        }
        Ok(first)
    }

    /// The work in the file as it was after edit `head`.
    fn work(&self, path: &RepoPath, head: EditId) -> Result<Work> {
        Baseline::head(self.ledger, std::slice::from_ref(path))?.work_at(path, head)
    }

    /// The other live agents with uncommitted work in the file, as it was after edit `head`.
    pub fn in_file(&mut self, writer: AuthorId, path: &RepoPath, head: EditId) -> Result<Vec<Owner>> {
        if self.first_edit_of_others(writer, path)?.is_none() {
            return Ok(Vec::new());
        }
        let work = self.work(path, head)?;
        let mut owners: Vec<Owner> = Vec::new();
        let mut places: HashMap<EditId, Vec<usize>> = HashMap::new();
        for (index, edit) in work.added_lines() {
            places.entry(edit).or_default().push(index + 1);
        }
        for edit in work.by_line().into_keys().rev() {
            let Some(owner) = self.owner_of(writer, edit)? else { continue };
            let lines = places.remove(&edit).unwrap_or_default();
            match owners.iter_mut().find(|known| known.name == owner.name) {
                Some(known) => known.lines.extend(lines),
                None => owners.push(Owner { lines, ..owner }),
            }
        }
        Ok(owners)
    }

    /// Whether all the uncommitted work in the file is in this agent's care.
    pub fn is_all_of(&mut self, owner: &Owner, writer: AuthorId, path: &RepoPath, head: EditId) -> Result<bool> {
        for edit in self.work(path, head)?.by_line().into_keys() {
            if self.owner_of(writer, edit)?.is_none_or(|other| other.name != owner.name) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Those of these files in which `new` would wipe uncommitted lines that may be hand edits, and cannot be the writer's.
    pub fn losing_hand_edits(&mut self, writer: AuthorId, heads: &[Head], new: &[u8]) -> Result<Vec<RepoPath>> {
        let ledger = self.ledger;
        let is_by_hand =
            |credit: Credit| credit.author.is_none() && credit.evidence != Evidence::Git && !credit.may_be_by(writer);
        let mut baseline = Baseline::head(ledger, &heads.iter().map(|head| head.path.clone()).collect::<Vec<_>>())?;
        let mut paths = Vec::new();
        for head in heads {
            let work = baseline.work_at(&head.path, head.edit)?;
            let mut by_hand = BTreeSet::new();
            for edit in work.added_lines().map(|(_, edit)| edit).collect::<BTreeSet<_>>() {
                if is_by_hand(self.credits()?.credit(edit)?) {
                    by_hand.insert(edit);
                }
            }
            if !by_hand.is_empty() && !work.lost_to(&Bytes::copy_from_slice(new), false).edits().is_disjoint(&by_hand) {
                paths.push(head.path.clone());
            }
        }
        Ok(paths)
    }

    /// What changing the file from `old`, which is its state after edit `head`, to `new` does to others' lines.
    pub fn touches(
        &mut self,
        writer: AuthorId,
        path: &RepoPath,
        head: EditId,
        old: impl FnOnce() -> Result<Bytes>,
        new: &[u8],
    ) -> Result<Vec<Touch>> {
        let Some(first) = self.first_edit_of_others(writer, path)? else { return Ok(Vec::new()) };
        let old = &old()?;
        let hunks = Hunks::new(old, new);
        let moved: HashSet<&[u8]> = hunks.added_texts().map(<[u8]>::trim_ascii).collect();
        let is_gone =
            |index: &usize| !words::is_trivial(hunks.old[*index]) && !moved.contains(hunks.old[*index].trim_ascii());
        let gone: Vec<usize> = hunks.spans.iter().flat_map(|span| span.old.clone()).filter(is_gone).collect();
        if gone.is_empty() || self.were_there_before(first, &hunks, &gone)? {
            return Ok(Vec::new());
        }

        let weave = self.ledger.weave(head)?;
        let blame: Vec<EditId> = weave.blame().map(|(edit, _)| edit).collect();
        let mut owned = Vec::new();
        for index in gone {
            if let Some(&edit) = blame.get(index)
                && let Some(owner) = self.owner_of(writer, edit)?
            {
                owned.push((index, owner));
            }
        }
        if owned.is_empty() {
            return Ok(Vec::new());
        }
        // A line that has been committed is no longer its author's concern, even if someone has brought it back since.
        let work = self.work(path, head)?;
        let added: HashMap<usize, EditId> = work.added_lines().collect();
        owned.retain(|(index, _)| added.get(index) == blame.get(*index));
        let committed = work.base.as_ref().map(Content::woven).unwrap_or_default();
        Ok(judge(&Hunks::new(&committed, old), &hunks, owned, &self.words_built_on(writer, path, head, &hunks.old)?))
    }

    /// The words of the writer's own lines that have been rewritten since. Those are still its to change.
    fn words_built_on(
        &self,
        writer: AuthorId,
        path: &RepoPath,
        head: EditId,
        present: &[&[u8]],
    ) -> Result<HashSet<Vec<u8>>> {
        const MOST_EDITS: usize = 16;
        let present: HashSet<&[u8]> = present.iter().copied().collect();
        let mut found = HashSet::new();
        for edit in self.ledger.latest_edits_by(writer, path, 0..=head, MOST_EDITS)? {
            let [old, new] = self.ledger.texts_around(&edit, &edit)?;
            let hunks = Hunks::new(&old, &new);
            let replaced: HashSet<&[u8]> = hunks.removed_texts().flat_map(words::substance).collect();
            let rewritten = hunks.added_texts().filter(|line| !present.contains(line));
            found.extend(
                rewritten.flat_map(words::substance).filter(|word| !replaced.contains(word)).map(<[u8]>::to_vec),
            );
        }
        Ok(found)
    }

    /// Most edits change lines that the file had before any other agent came to it. Seeing that is
    /// much cheaper than building its weave.
    fn were_there_before(&self, first: EditId, hunks: &Hunks, lines: &[usize]) -> Result<bool> {
        let Some(first) = self.ledger.edit(first)?.filter(|first| first.detail.moved_from.is_none()) else {
            return Ok(false);
        };
        let before = self
            .ledger
            .load_woven(self.ledger.parent_of(&first)?.and_then(|parent| parent.version))?
            .unwrap_or_default();
        let texts: HashSet<&[u8]> = lines.iter().map(|&index| hunks.old[index]).collect();
        let mut had = Bag::of(before.lines().filter(|line| texts.contains(line)));
        Ok(hunks.old.iter().filter(|line| texts.contains(*line)).all(|line| had.take(line)))
    }
}

fn is_comment(line: &[u8]) -> bool {
    ["#", "//", "/*", "-- ", "<!--"].iter().any(|start| line.trim_ascii().starts_with(start.as_bytes()))
}

/// `pending` leads from the committed file to the present one, and `change` from there on.
/// `owned` are the lines that the change removes, in order, each with who wrote it.
fn judge(pending: &Hunks, change: &Hunks, owned: Vec<(usize, Owner)>, writers_words: &HashSet<Vec<u8>>) -> Vec<Touch> {
    let mut touches: Vec<Touch> = Vec::new();
    let mut replaced: HashMap<usize, Bag> = HashMap::new();
    for span in &change.spans {
        let (old, new) = (&change.old[span.old.clone()], &change.new[span.new.clone()]);
        if words::say_the_same(old, new) {
            continue;
        }
        // Code that is commented out is as good as gone.
        let was_code = !old.iter().any(|line| is_comment(line));
        let mut remaining =
            Bag::of(new.iter().filter(|line| !(was_code && is_comment(line))).flat_map(|line| words::substance(line)));
        let mut told: Vec<&AgentName> = Vec::new();
        let first = owned.partition_point(|(index, _)| *index < span.old.start);
        for (index, owner) in owned[first..].iter().take_while(|(index, _)| *index < span.old.end) {
            let place = pending.spans.partition_point(|earlier| earlier.new.end <= *index);
            let Some(earlier) = pending.spans.get(place).filter(|earlier| earlier.new.contains(index)) else {
                continue;
            };
            // The owner's words are those that the committed lines did not have.
            let committed = replaced.entry(place).or_insert_with(|| {
                Bag::of(pending.old[earlier.old.clone()].iter().flat_map(|line| words::substance(line)))
            });
            let mut own: Vec<&[u8]> =
                words::substance(change.old[*index]).filter(|word| !committed.take(word)).collect();
            if own.is_empty() {
                own = words::substance(change.old[*index]).collect();
            }
            let missing =
                own.into_iter().filter(|word| !remaining.take(word) && !writers_words.contains(*word)).count();

            let at = touches.iter().position(|touch| touch.owner.name == owner.name).unwrap_or_else(|| {
                touches.push(Touch {
                    owner: owner.clone(),
                    lines: Vec::new(),
                    replacement: Vec::new(),
                    takes_words: false,
                });
                touches.len() - 1
            });
            touches[at].lines.push((index + 1, change.old[*index].to_vec()));
            touches[at].takes_words |= missing > 0;
            if old.len() == new.len() {
                touches[at].replacement.push(new[index - span.old.start].to_vec());
            } else if !told.contains(&&owner.name) {
                told.push(&owner.name);
                touches[at]
                    .replacement
                    .extend(new.iter().filter(|line| !words::is_trivial(line)).map(|line| line.to_vec()));
            }
        }
    }
    touches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clash_is_taking_away_the_words_that_the_owner_brought() {
        for (committed, owners, next, takes_words) in [
            ("", "limit = 99", "", Some(true)),
            ("limit = 10", "limit = 99", "limit = 50", Some(true)),
            ("limit = 10", "limit = 99", "ceiling = 99", Some(false)),
            ("import Any", "import Any, Callable", "import Any, Callable, Iterator", Some(false)),
            ("import Any", "import Any, Callable", "import (\nAny,\nCallable,\n)", None),
            ("a + b", "a - b", "a + b", Some(true)),
            ("", "audit(items)", "# audit(items)", Some(true)),
            ("import Any", "import Any, Lsit, Set", "import Any, List, Set", Some(false)),
            ("f(a, b)", "f(a)", "g(a)", Some(true)),
            ("limit = 99", "limit = 99", "limit = 50", None),
        ] {
            let owner = Owner { name: "ann".parse().unwrap(), author: 1, task: String::new(), lines: Vec::new() };
            let [committed, present, next] = [committed, owners, next].map(str::as_bytes);
            let touches = judge(
                &Hunks::new(committed, present),
                &Hunks::new(present, next),
                vec![(0, owner)],
                &HashSet::from([b"Lsit".to_vec()]),
            );
            assert_eq!(touches.first().map(|touch| touch.takes_words), takes_words, "{owners}");
        }
    }
}
