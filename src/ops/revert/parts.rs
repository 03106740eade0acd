//! The ways to choose work that only the command line and a review have: by lines, by commit, by hunk, and several turns.

use std::{collections::BTreeSet, ops::RangeInclusive};

use super::{subject::Subject, turn_choice::TurnChoice};
use crate::{
    base::{AgentName, Code, Error, Result, text},
    context::Call,
    credit::{
        scan::ScanScope,
        work::{Agents, Baseline, Selection},
    },
    ledger::{Credits, LedgerTx},
    weave::{Hunk, NO_LINES},
};

#[derive(Clone, Default)]
pub struct Parts {
    /// Of the one file that is named.
    pub lines: Option<RangeInclusive<usize>>,
    pub commit: Option<String>,
    pub hunks: Option<BTreeSet<Hunk>>,
    pub more_turns: Vec<TurnChoice>,
    /// What the author is told, in place of the usual.
    pub notice: Option<String>,
}

impl Parts {
    pub fn subject(&self, call: &Call, author: Option<AgentName>, turn: Option<TurnChoice>) -> Result<Subject> {
        if let Some(revision) = &self.commit {
            let (hunks, authors) = of_commit(call, revision)?;
            let Some(first) = author.clone().or(authors.first().cloned()) else {
                let message = format!("{} has no line of an agent's that is still in the files", text::quote(revision));
                return Err(Error::new(Code::NotFound, message, "`git revert` takes any commit."));
            };
            let mut subject = Subject::all_of(first);
            subject.selection.hunks = Some(hunks);
            if author.is_none() {
                subject.selection.agents = Agents::Families(authors);
            }
            return Ok(subject);
        }
        let mut subject = Subject::of(call, author.clone(), turn)?;
        for &choice in &self.more_turns {
            let more = Subject::of(call, author.clone(), Some(choice))?;
            if let (Agents::Families(all), Agents::Families(others)) =
                (&mut subject.selection.agents, more.selection.agents)
            {
                all.extend(others);
            }
            let mut turns = [subject.turns.clone(), more.turns].concat();
            turns.sort_by_key(|turn| turn.id);
            turns.dedup_by_key(|turn| turn.id);
            subject = subject.in_turns(turns);
        }
        subject.selection.hunks = self.hunks.clone();
        Ok(subject)
    }

    pub fn narrow(&self, call: &Call, selection: &mut Selection) -> Result<()> {
        let Some(lines) = &self.lines else { return Ok(()) };
        let repo = call.project.repo()?;
        let file =
            selection.paths.first().filter(|_| selection.paths.len() == 1).and_then(|pattern| pattern.plain_path());
        let Some(path) = file.filter(|path| repo.absolute(path).is_file()) else {
            return Err(Error::invalid("-L is for one file that exists", "Run `tagout revert AGENT FILE -L FROM,TO`."));
        };
        let weave = ScanScope::of_files([path.clone()]).scan(&call.project, |ledger| ledger.weave_of(&path))?;
        let length = weave.blame().count();
        if *lines.start() > length.max(1) {
            return Err(Error::invalid(
                format!("{path} has only {}", text::count(length, "line")),
                "Give a line that it has.",
            ));
        }
        let there = weave.hunks_at(lines);
        selection.hunks = Some(selection.hunks.as_ref().map_or(there.clone(), |hunks| hunks & &there));
        Ok(())
    }
}

/// The hunks of agents that the commit has and its parent lacks, and those agents.
fn of_commit(call: &Call, revision: &str) -> Result<(BTreeSet<Hunk>, BTreeSet<AgentName>)> {
    let repo = call.project.repo()?;
    let unknown =
        || Error::new(Code::NotFound, format!("{} names no commit", text::quote(revision)), "`git log` lists them.");
    let commit = repo.resolve_commit(revision)?.ok_or_else(unknown)?;
    let parent = repo.parent_of(&commit)?;
    let changes =
        repo.between(parent.as_deref(), &commit)?.into_iter().filter(|it| it.before.is_some() || it.after.is_some());
    let paths = Vec::from_iter(changes.map(|change| change.path));
    ScanScope::of_files(paths.clone()).only_known().scan(&call.project, |ledger: &LedgerTx| {
        let (mut after, mut credits) = (Baseline::of_commit(ledger, Some(&commit), &paths)?, Credits::new(ledger)?);
        let (mut hunks, mut authors) = (BTreeSet::new(), BTreeSet::new());
        Baseline::of_commit(ledger, parent.as_deref(), &paths)?.for_each_work(&paths, |_, lacked| {
            let left = after.work_of(&lacked.path, lacked.weave.clone())?;
            let mut brought = &lacked.hunks() - &left.hunks();
            brought.extend(lacked.edits().difference(&left.edits()).map(|&edit| (edit, NO_LINES)));
            for &(edit, _) in &brought {
                authors.extend(credits.likely(edit)?);
            }
            hunks.extend(brought);
            Ok(())
        })?;
        Ok((hunks, authors))
    })
}
