//! `review`: the agents' hunks that the person has not yet kept.

mod decide;

use std::{collections::BTreeSet, ffi::OsString, fmt};

use bstr::ByteSlice;
pub use decide::{Decide, Decision};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{revert::subject::Subject, worktrees::Place};
use crate::{
    base::{
        AgentName, RepoPath, Result,
        page::{Cut, Page},
        text,
    },
    context::{
        Call, Operation, Project, Reply,
        argument::{Optional, Words},
        patterns,
    },
    credit::{
        branches,
        review::{self, Basis, Wanted},
        scan::ScanScope,
        work::Baseline,
    },
    ledger::{Authors, Credits, LedgerTx, TurnId},
    pattern::Pattern,
    weave::{self, EditId, Hunk},
};

/// With more changed files than this, a glance has something to show sooner than the whole list.
const MANY_FILES: usize = 20;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Review {
    /// Only this agent's
    #[serde(rename = "author", with = "Optional")]
    pub agent: Option<AgentName>,
    /// Only in these
    #[serde(with = "Words")]
    pub paths: Vec<OsString>,
    /// Only the uncertain ones, also if they were kept or pushed
    pub uncertain: bool,
    /// With `parts`
    pub marked: bool,
    /// Only the hunks of the first few files, and none unless there are many.
    #[serde(skip)]
    pub is_glance: bool,
    #[serde(flatten)]
    pub page: Page,
}

#[derive(Serialize, JsonSchema)]
pub struct Hunks {
    /// By agent and turn.
    pub hunks: Vec<HunkView>,
    pub total: usize,
    #[serde(flatten)]
    pub cut: Cut,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct HunkView {
    /// It no longer names the hunk once that has changed.
    pub id: String,
    /// Null where several agents may have written it.
    pub agent: Option<AgentName>,
    pub certain: bool,
    /// Who wrote it, or may have.
    pub candidates: Vec<AgentName>,
    pub turn: Option<TurnId>,
    pub turn_title: Option<String>,
    #[serde(flatten)]
    pub place: Place,
    pub path: RepoPath,
    pub line: usize,
    pub patch: String,
    /// Each line of the patch in parts, of which every second one has changed words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parts: Option<Vec<Vec<String>>>,
    #[serde(skip)]
    hunks: BTreeSet<Hunk>,
    /// Its agent's ancestors.
    #[serde(skip)]
    family: Vec<AgentName>,
    #[serde(skip)]
    is_elsewhere: bool,
}

/// An id starts with the number of an edit, which leads to its file.
fn edit_in(id: &str) -> Option<EditId> {
    id.strip_prefix("hunk-")?.split('-').next()?.parse().ok()
}

/// Scans the files, and lists their hunks.
fn in_files(
    call: &Call,
    there: &Project,
    basis: &Basis,
    scope: ScanScope,
    paths: &[RepoPath],
    wanted: Wanted,
) -> Result<Vec<HunkView>> {
    let (repo, place) = (there.repo()?, Place::of(there.repo()?)?);
    let (branches, is_elsewhere) = (branches::now(repo)?, repo.root != call.project.repo()?.root);
    scope.scan(there, |ledger| {
        let (mut credits, mut head, mut views) = (Credits::new(ledger)?, basis.head(ledger, paths)?, Vec::new());
        Baseline::of_commit(ledger, basis.commit.as_deref(), paths)?.for_each_work(paths, |_, work| {
            for block in review::blocks(ledger, &mut credits, &branches, &work, &mut head, wanted)? {
                let edit = review::edit_of(&block);
                let (credit, turn) = (credits.credit(edit)?, credits.turn(edit)?);
                let seen = [
                    format!("{} {:?} {} ", ledger.worktree, block.hunks, credit.is_uncertain()).into_bytes(),
                    block.change,
                ]
                .concat();
                views.push(HunkView {
                    id: format!("hunk-{edit}-{}", &blake3::hash(&seen).to_hex()[..8]),
                    agent: credits.likely(edit)?,
                    certain: !credit.is_uncertain(),
                    candidates: credits.authors.makers(&credit),
                    family: credits.authors.lineages(&credit).concat(),
                    turn: turn.as_ref().map(|turn| turn.id),
                    turn_title: turn.map(|turn| turn.title).filter(|title| !title.is_empty()),
                    place: place.clone(),
                    path: work.path.clone(),
                    line: block.line,
                    patch: block.patch.to_str_lossy().into_owned(),
                    parts: None,
                    hunks: block.hunks,
                    is_elsewhere,
                });
            }
            Ok(())
        })?;
        Ok(views)
    })
}

impl Review {
    fn all(&self, call: &Call) -> Result<Vec<HunkView>> {
        let (repo, mut patterns) = (call.project.repo()?, patterns::resolve_all(call, &self.paths)?);
        patterns::check_matching(repo, &patterns)?;
        patterns.extend(patterns.is_empty().then(Pattern::everything));
        if let Some(agent) = &self.agent {
            Subject::all_of(agent.clone())
                .check_known(call, &LedgerTx::open(repo, |ledger| Authors::load(ledger.tx))?)?;
        }
        let (mut views, mut seen) = (Vec::new(), BTreeSet::new());
        for there in call.project.worktrees()? {
            let (repo, wanted) = (there.repo()?, if self.uncertain { Wanted::AlsoUncertain } else { Wanted::Waiting });
            let basis = Basis::of(repo, call.project.environment.clock.now())?;
            let scope = ScanScope::of(repo, &patterns)?;
            if self.is_glance {
                let few = Vec::from_iter(scope.dirty.iter().take(3).cloned());
                if scope.dirty.len() > MANY_FILES {
                    views = in_files(call, &there, &basis, ScanScope::of_files(few.clone()), &few, wanted)?;
                }
                break;
            }
            let mut committed = basis.committed_files(repo)?;
            committed.retain(|path| patterns.iter().any(|pattern| pattern.matches(path, repo.case)));
            let named = patterns.iter().filter_map(Pattern::plain_path).filter(|path| repo.absolute(path).is_file());
            let paths =
                Vec::from_iter(BTreeSet::from_iter(scope.dirty.iter().cloned().chain(committed.clone()).chain(named)));
            let mut own = in_files(call, &there, &basis, scope.with_files(committed), &paths, wanted)?;
            // A commit that two worktrees have is shown once.
            own.retain(|view| seen.insert(view.hunks.clone()));
            views.extend(own);
        }
        views.retain(|view| {
            self.agent.as_ref().is_none_or(|agent| view.family.contains(agent)) && !(self.uncertain && view.certain)
        });
        views.sort_by(|a, b| (&a.candidates, a.turn, &a.path, a.line).cmp(&(&b.candidates, b.turn, &b.path, b.line)));
        Ok(views)
    }
}

impl Operation for Review {
    type Reply = Hunks;
    const ONLY_READS: bool = true;
    const IS_LOCAL: bool = true;

    fn run(&mut self, call: &mut Call) -> Result<Hunks> {
        let all = self.all(call)?;
        let (total, (mut hunks, cut)) = (all.len(), self.page.of(all)?);
        for hunk in hunks.iter_mut().filter(|_| self.marked) {
            hunk.parts = Some(weave::marks::of(&hunk.patch));
        }
        Ok(Hunks { hunks, total, cut })
    }
}

/// `alice, turn-7 "Add a helper": a.txt:12`
impl fmt::Display for HunkView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.certain { "" } else { "uncertain, you or " }, text::list(&self.candidates))?;
        if let Some(turn) = self.turn {
            write!(f, ", {turn}")?;
        }
        if let Some(title) = &self.turn_title {
            write!(f, " {}", text::quote(title))?;
        }
        write!(f, ": {}:{}", self.path, self.line)?;
        if self.is_elsewhere { write!(f, ", in {}", self.place) } else { Ok(()) }
    }
}

impl Reply for Hunks {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.total == 0 {
            return writeln!(f, "Nothing waits for review.");
        }
        for hunk in &self.hunks {
            writeln!(f, "{} {hunk}\n{}", hunk.id, hunk.patch)?;
        }
        writeln!(f, "Decide with `tagout review --keep ID`, `--reject ID` or `--comment ID -m TEXT`.")?;
        self.cut.show(f)
    }
}
