//! `bisect`: whose work, and which turn of it, makes a command fail.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsString,
    fmt,
    path::PathBuf,
};

use schemars::JsonSchema;
use serde::Serialize;

use super::search::{self, Answer, Outcome};
use crate::{
    base::{AgentName, Code, Error, RepoPath, Result, Time, id, text},
    context::{Call, Operation, Reply},
    copy::Snapshot,
    credit::{
        scan::ScanScope,
        travel::read::Reader,
        work::{Baseline, TreeChange, Work},
    },
    git::ObjectId,
    ledger::{Credits, LedgerTx, TurnId},
    pattern::Pattern,
    process::check::Check,
    weave::EditId,
};

/// As in `git bisect`.
const CANNOT_TELL: i32 = 125;

pub struct Bisect {
    pub since: Option<Time>,
    pub command: Vec<OsString>,
    pub say: fn(&str),
}

#[derive(Serialize, JsonSchema)]
pub struct Bisected {
    pub outcome: Verdict,
    pub runs: usize,
    /// With more than one, each passes without the others.
    pub culprits: Vec<Culprit>,
    /// Everyone else's work passes without the last of them.
    pub passes_without: bool,
    /// Why it is unclear, or the end of the output of the last run that failed.
    pub detail: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Found,
    Passes,
    FailedBefore,
    Unclear,
}

/// One agent's part of one turn.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Culprit {
    /// `human` stands for hand edits, and for what git brought.
    pub agent: AgentName,
    pub turn: Option<TurnId>,
    pub title: String,
    pub files: BTreeSet<RepoPath>,
    /// What takes it out. Null for hand edits.
    pub command: Option<String>,
    #[serde(skip)]
    edits: BTreeSet<EditId>,
}

/// The work as it was when the search began.
struct Suspects {
    base: Option<ObjectId>,
    works: Vec<Work>,
    /// Oldest first.
    units: Vec<Culprit>,
    /// Those of new tests that the command names. It cannot run without them.
    given: BTreeSet<EditId>,
}

impl Operation for Bisect {
    type Reply = Bisected;
    const IS_SLOW: bool = true;
    const WORKS_IN_A_SANDBOX: bool = true;
    /// In a sandbox it would only be taken from a copy of the store.
    const CARRIES_MAIL: bool = false;

    fn run(&mut self, call: &mut Call) -> Result<Bisected> {
        let (check, folder) = super::or_default(call, self.command.clone(), "bisect")?;
        let suspects = Suspects::find(call, self.since, &check)?;
        let authors = Vec::from_iter(suspects.units.iter().map(|unit| &unit.agent));
        let (mut answers, mut runs, mut detail) = (Vec::new(), 0, String::new());
        let outcome = loop {
            let units = match search::next(&authors, &answers) {
                Ok(outcome) => break outcome,
                Err(units) => units,
            };
            let Some(snapshot) = suspects.snapshot(call, &units)? else {
                answers.push(Answer::CannotTell);
                continue;
            };
            let copy = super::copy_for(call, snapshot, "a bisect", &id::random(), &self.say)?;
            let checked = super::run_in(&copy, &check, folder, false)?;
            let (answer, word) = match checked.status.code() {
                Some(0) => (Answer::Passes, "passes"),
                Some(CANNOT_TELL) => (Answer::CannotTell, "cannot tell"),
                Some(126 | 127) if runs == 0 => {
                    let message = format!("{} could not be started:\n{checked}", text::quote(&check.to_string()));
                    return Err(Error::new(Code::InvalidArgument, message, "Correct the command."));
                }
                _ => (Answer::Fails, "fails"),
            };
            runs += 1;
            (self.say)(&format!(
                "run {runs}, with {} of {}: {word}",
                units.len(),
                text::count(suspects.units.len(), "turn")
            ));
            if answer == Answer::Fails {
                detail = checked.to_string();
            }
            answers.push(answer);
        };
        let named = |units: Vec<usize>| Vec::from_iter(units.into_iter().map(|unit| suspects.units[unit].clone()));
        let passes_without = matches!(outcome, Outcome::Found { is_all: true, .. });
        let (outcome, culprits, detail) = match outcome {
            Outcome::Found { culprits, .. } => (Verdict::Found, named(culprits), detail),
            Outcome::Passes => (Verdict::Passes, Vec::new(), detail),
            Outcome::FailedBefore => (Verdict::FailedBefore, Vec::new(), detail),
            Outcome::Flaky => {
                (Verdict::Unclear, Vec::new(), "It both passed and failed on the same work, so it may be flaky.".into())
            }
            Outcome::Untested(units) => {
                (Verdict::Unclear, Vec::new(), format!("It could not tell these apart: {}.", text::list(named(units))))
            }
        };
        Ok(Bisected { outcome, runs, culprits, passes_without, detail })
    }
}

impl Suspects {
    fn find(call: &Call, since: Option<Time>, check: &Check) -> Result<Self> {
        let words = check.to_string();
        let words = words.split([' ', '\'', '"', ';', ':']).map(|word| call.folder.join(word));
        let named = BTreeSet::from_iter(words.map(|path| PathBuf::from_iter(path.components())));
        let (repo, head) = (call.project.repo()?, call.project.repo()?.head()?);
        let oldest = since
            .filter(|_| head.is_some())
            .map(|since| repo.changes_since(since))
            .transpose()?
            .and_then(|mut commits| commits.pop());
        // A project's first commit is all that there is to start from.
        let base = oldest
            .map(|oldest| repo.parent_of(&oldest.id).map(|parent| parent.unwrap_or(oldest.id)))
            .transpose()?
            .or(head.clone());
        let committed = head.map(|head| repo.between(base.as_deref(), &head)).transpose()?.unwrap_or_default();
        let committed = Vec::from_iter(
            committed.into_iter().filter(|it| it.before.is_some() || it.after.is_some()).map(|it| it.path),
        );
        let scope = ScanScope::of(repo, &[Pattern::everything()])?.with_files(committed.clone());
        let paths = Vec::from_iter(scope.dirty.iter().cloned().chain(committed));
        scope.scan(&call.project, |ledger| {
            let (mut credits, mut works, mut units) = (Credits::new(ledger)?, Vec::new(), BTreeMap::new());
            let (mut given, mut found) = (BTreeSet::new(), Vec::new());
            let mut reader = since.map(|_| Reader::open(ledger)).transpose()?.flatten();
            Baseline::of_commit(ledger, base.as_deref(), &paths)?.for_each_work(&paths, |baseline, mut work| {
                // A weave with other clones' credit has this one's too.
                if let Some(reader) = &mut reader {
                    reader.local_since = since;
                    if let Some(weave) = reader.weave(&work.path)? {
                        work = baseline.work_of(&work.path, weave.into())?;
                    }
                }
                found.push(work);
                Ok(())
            })?;
            if let Some(reader) = reader {
                reader.warnings.iter().take(10).for_each(|warning| tracing::warn!("{warning}"));
                credits = reader.credits;
            }
            for work in found {
                if work.base.is_none() && is_test(&work.path) && named.contains(&repo.absolute(&work.path)) {
                    given.extend(work.edits());
                }
                for edit in &work.edits() - &given {
                    let agent = credits.likely(edit)?.unwrap_or_else(AgentName::human);
                    let turn = credits.turn(edit)?.filter(|_| !agent.is_human());
                    let id = credits.edit(edit)?.and_then(|edit| edit.turn).filter(|_| !agent.is_human());
                    let unit = units.entry((agent.clone(), id)).or_insert_with(|| Culprit {
                        command: (!agent.is_human()).then(|| {
                            let turn = id.map(|id| format!(" --turn {id}")).unwrap_or_default();
                            format!("tagout revert {}{turn}", text::shell_word(agent.as_str()))
                        }),
                        title: turn.map(|turn| turn.title).unwrap_or_default(),
                        turn: id,
                        agent,
                        files: BTreeSet::new(),
                        edits: BTreeSet::new(),
                    });
                    unit.edits.insert(edit);
                    unit.files.insert(work.path.clone());
                    if let Some(command) = unit.command.as_mut().filter(|command| !command.ends_with("uncertain"))
                        && credits.credit(edit)?.is_uncertain()
                    {
                        *command += " --include-uncertain";
                    }
                }
                works.push(work);
            }
            let mut units = Vec::from_iter(units.into_values());
            let mut starts = BTreeMap::new();
            for first in units.iter().filter_map(|unit| unit.edits.first().copied()) {
                // Other clones' edits are numbered file by file, so only their times give their order.
                let is_mixed = credits.has_adopted();
                starts.insert(first, credits.edit(first)?.filter(|_| is_mixed).map(|edit| edit.stamp_time()));
            }
            units.sort_by_key(|unit| unit.edits.first().map(|first| (starts[first], *first)));
            Ok(Self { base: base.clone(), works, units, given })
        })
    }

    /// With the lines that these units cannot stand without. Nothing if a file would be broken all the same.
    fn snapshot(&self, call: &Call, units: &[usize]) -> Result<Option<Snapshot>> {
        let repo = call.project.repo()?;
        let mut chosen: BTreeSet<EditId> =
            units.iter().flat_map(|unit| &self.units[*unit].edits).chain(&self.given).copied().collect();
        let composed = LedgerTx::open(repo, |ledger| {
            loop {
                let (mut change, mut needed) = (TreeChange::default(), BTreeSet::new());
                for work in &self.works {
                    match work.only_with(ledger, &chosen, &work.needed_by(&chosen).into_keys().collect())? {
                        Ok(plan) => change.files.extend(plan),
                        Err(rests) => needed.extend(rests.into_iter().map(|rest| rest.edit)),
                    }
                }
                if needed.is_subset(&chosen) {
                    return Ok(needed.is_empty().then_some(change));
                }
                chosen.extend(
                    self.units.iter().filter(|unit| !unit.edits.is_disjoint(&needed)).flat_map(|unit| &unit.edits),
                );
                chosen.extend(needed);
            }
        })?;
        let Some(mut change) = composed else { return Ok(None) };
        change.check_syntax(repo)?;
        let mut snapshot = Snapshot { commit: self.base.clone(), ..Snapshot::default() };
        change.add_to(repo, &mut snapshot)?;
        Ok(change.conflicts().is_empty().then_some(snapshot))
    }
}

fn is_test(path: &RepoPath) -> bool {
    ["test", "spec", "check"].iter().any(|word| path.to_string().to_lowercase().contains(word))
}

impl fmt::Display for Culprit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.turn {
            _ if self.agent.is_human() => write!(f, "hand edits"),
            Some(turn) if self.title.is_empty() => write!(f, "{}'s {turn}", self.agent),
            Some(turn) => write!(f, "{}'s {turn} {}", self.agent, text::quote(&self.title)),
            None => write!(f, "{}'s edits", self.agent),
        }
    }
}

impl Reply for Bisected {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.outcome {
            Verdict::Passes => return writeln!(f, "It passes with everyone's work, so there is nobody to blame."),
            Verdict::Unclear => return writeln!(f, "Nobody can be blamed for certain. {}", self.detail),
            Verdict::FailedBefore => {
                writeln!(f, "It fails without any of this work too:\n{}", self.detail)?;
                return writeln!(f, "`--since 1d` searches that day's commits too.");
            }
            Verdict::Found if self.culprits.len() == 1 => {
                let rest = if self.passes_without {
                    "and passes without it"
                } else {
                    "which other work needs, or is not all that is wrong"
                };
                writeln!(f, "It fails with this work, {rest}:")?
            }
            Verdict::Found => writeln!(f, "It fails only with all of these together:")?,
        }
        for culprit in &self.culprits {
            writeln!(f, "  {culprit}, in {}", text::list(&culprit.files))?;
        }
        match self.culprits.iter().rev().find_map(|culprit| culprit.command.as_ref()) {
            Some(command) => writeln!(f, "To take it out: `{command}`."),
            None => writeln!(
                f,
                "`tagout blame FILE` marks hand edits with a dash, and `git log -p FILE` shows those that are committed."
            ),
        }
    }
}
