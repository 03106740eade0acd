//! The agents that edits name, and the credit for a weave's edits.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Credit, Edit, LedgerTx};
use crate::{
    base::{AgentName, Result, Time},
    ledger::Turn,
    store::{Tx, args},
    weave::EditId,
};

pub type AuthorId = i64;

#[derive(Clone)]
pub struct Author {
    pub name: AgentName,
    parent: Option<AuthorId>,
    /// How many of its edits `gc` has dropped, and the time of the latest.
    pub pruned: Option<(usize, Time)>,
}

/// Two may have one name, after an agent with a generated name came back under an older one.
pub struct Authors(BTreeMap<AuthorId, Author>);

impl Authors {
    pub fn load(tx: &Tx) -> Result<Self> {
        let rows = tx.all("SELECT id, name, parent, pruned_edits, pruned_until FROM authors", &[], |row| {
            Ok((
                row.take()?,
                Author { name: row.take()?, parent: row.take()?, pruned: Some(row.take()?).zip(row.take()?) },
            ))
        })?;
        Ok(Self(rows.into_iter().collect()))
    }

    /// `lineage` is an agent after its ancestors. Nothing for the human, whose edits are nobody's.
    pub fn enrol(tx: &Tx, lineage: &[&AgentName]) -> Result<Option<AuthorId>> {
        let mut parent = None;
        for name in lineage.iter().filter(|name| !name.is_human()) {
            parent = Some(match tx.value("SELECT id FROM authors WHERE name = ?1", args![name])? {
                Some(id) => id,
                None => {
                    tx.one("INSERT INTO authors (name, parent) VALUES (?1, ?2) RETURNING id", args![name, parent])?
                }
            });
        }
        Ok(parent)
    }

    /// Gives the last of `lineage` its parent, also for what it has written so far.
    pub fn adopt(tx: &Tx, lineage: &[&AgentName]) -> Result<()> {
        let Some((child, ancestors)) = lineage.split_last() else { return Ok(()) };
        let parent = Authors::enrol(tx, ancestors)?;
        // An earlier life of these names may have had them the other way round.
        let mut above = parent;
        while let Some(id) = above {
            let (name, next): (AgentName, Option<AuthorId>) = (
                tx.one("SELECT name FROM authors WHERE id = ?1", args![id])?,
                tx.one("SELECT parent FROM authors WHERE id = ?1", args![id])?,
            );
            if name == **child {
                return Ok(());
            }
            above = next;
        }

        if tx.count_changes("UPDATE authors SET parent = ?2 WHERE name = ?1", args![child, parent])? == 0 {
            Authors::enrol(tx, lineage)?;
        }
        Ok(())
    }

    pub fn exist(tx: &Tx) -> Result<bool> {
        tx.exists("SELECT 1 FROM authors LIMIT 1", &[])
    }

    pub fn rename(tx: &Tx, from: &AgentName, to: &AgentName) -> Result<()> {
        tx.execute("UPDATE authors SET name = ?2 WHERE name = ?1", args![from, to])
    }

    pub fn get(&self, id: AuthorId) -> Option<&Author> {
        self.0.get(&id)
    }

    pub fn name(&self, id: AuthorId) -> Option<AgentName> {
        self.get(id).map(|author| author.name.clone())
    }

    pub fn parent(&self, id: AuthorId) -> Option<AgentName> {
        self.name(self.get(id)?.parent?)
    }

    /// The author, then its parent, and so on.
    pub fn lineage(&self, id: AuthorId) -> Vec<AgentName> {
        self.line_of(id).map(|author| author.name.clone()).collect()
    }

    /// Who made an edit, or may have. The human stands for nobody.
    pub fn makers(&self, credit: &super::Credit) -> Vec<AgentName> {
        let mut names: Vec<AgentName> =
            credit.author.iter().chain(&credit.candidates).filter_map(|&maker| self.name(maker)).collect();
        if credit.is_nobodys() {
            names.push(AgentName::human());
        }
        names
    }

    /// The same, each with its ancestors after it.
    pub fn lineages(&self, credit: &super::Credit) -> Vec<Vec<AgentName>> {
        if credit.is_nobodys() {
            return vec![vec![AgentName::human()]];
        }
        credit.author.iter().chain(&credit.candidates).map(|&maker| self.lineage(maker)).collect()
    }

    pub fn ids(&self) -> impl Iterator<Item = AuthorId> {
        self.0.keys().copied()
    }

    /// Whose protection an edit has. What is uncertain has that of a hand edit, and of each candidate's work.
    pub fn protectors(&self, credit: &super::Credit) -> Vec<AgentName> {
        let mut names = self.makers(credit);
        if credit.is_uncertain() {
            names.push(AgentName::human());
        }
        names
    }

    pub fn names(&self) -> BTreeSet<&AgentName> {
        self.0.values().map(|author| &author.name).collect()
    }

    pub fn named(&self, name: &AgentName) -> BTreeSet<AuthorId> {
        self.0.iter().filter(|(_, author)| author.name == *name).map(|(id, _)| *id).collect()
    }

    /// The agent and its sub-agents.
    pub fn family(&self, name: &AgentName) -> BTreeSet<AuthorId> {
        self.0.keys().copied().filter(|&id| self.line_of(id).any(|author| author.name == *name)).collect()
    }

    fn line_of(&self, id: AuthorId) -> impl Iterator<Item = &Author> {
        std::iter::successors(self.get(id), |author| self.get(author.parent?))
    }
}

/// Looks up edits by number, each once.
pub struct Credits<'a> {
    ledger: &'a LedgerTx<'a>,
    pub authors: Authors,
    edits: HashMap<EditId, Option<Edit>>,
    /// How many edits [`Credits::adopt`] has taken.
    adopted: EditId,
}

impl<'a> Credits<'a> {
    pub fn new(ledger: &'a LedgerTx<'a>) -> Result<Self> {
        Ok(Self { ledger, authors: Authors::load(ledger.tx)?, edits: HashMap::new(), adopted: 0 })
    }

    /// Numbers an edit that is not in the ledger, after all that are. `lineage` is an agent of another clone after its
    /// ancestors, or empty for an edit that has its credit. Such agents have negative ids, and are never stored.
    pub fn adopt(&mut self, mut edit: Edit, lineage: &[AgentName]) -> EditId {
        const PAST_THE_LEDGER: EditId = 1 << 48;
        let mut parent = None;
        for name in lineage {
            let known = self.authors.0.range(..0).find(|(_, author)| author.name == *name).map(|(id, _)| *id);
            let id = known.unwrap_or_else(|| self.authors.ids().next().map_or(0, |first| first.min(0)) - 1);
            self.authors.0.entry(id).or_insert(Author { name: name.clone(), parent, pruned: None });
            parent = Some(id);
        }
        self.adopted += 1;
        (edit.id, edit.parent, edit.credit.author) =
            (PAST_THE_LEDGER + self.adopted, None, parent.or(edit.credit.author));
        self.edits.insert(edit.id, Some(edit));
        PAST_THE_LEDGER + self.adopted
    }

    pub fn has_adopted(&self) -> bool {
        self.adopted > 0
    }

    /// Nothing for what the file had when it was first seen.
    pub fn edit(&mut self, id: EditId) -> Result<Option<&Edit>> {
        if !self.edits.contains_key(&id) {
            self.edits.insert(id, self.ledger.edit(id)?);
        }
        Ok(self.edits[&id].as_ref())
    }

    pub fn credit(&mut self, id: EditId) -> Result<Credit> {
        Ok(self.edit(id)?.map(|edit| edit.credit.clone()).unwrap_or_default())
    }

    /// Whether the edit is in doubt and only moves white space, which stops nobody.
    pub fn is_mere_spacing(&mut self, id: EditId) -> Result<bool> {
        Ok(self.edit(id)?.is_some_and(|edit| edit.credit.is_uncertain() && edit.detail.is_spacing))
    }

    /// Another clone's turns are not known here.
    pub fn turn(&mut self, id: EditId) -> Result<Option<Turn>> {
        match self.edit(id)?.filter(|edit| !edit.credit.is_from_elsewhere()).and_then(|edit| edit.turn) {
            Some(turn) => self.ledger.turn(turn),
            None => Ok(None),
        }
    }

    /// Its author, or the only agent that may have made it.
    pub fn likely(&mut self, id: EditId) -> Result<Option<AgentName>> {
        let author = self.edit(id)?.and_then(|edit| edit.credit.likely());
        Ok(author.and_then(|author| self.authors.name(author)))
    }
}
