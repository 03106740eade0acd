//! `contributions`: each agent's work, that of ended agents too.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ffi::OsString,
    fmt,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    blame::{Blame, Blamed},
    revert::subject::Subject,
};
use crate::{
    base::{
        AgentName, Code, RepoPath, Result, Time,
        page::{Cut, Page},
        progress::Progress,
        text,
    },
    context::{
        Call, Operation, Reply,
        argument::{Moment, Optional},
    },
    coord::agents,
    credit::history,
    ledger::{Authors, Edit, Evidence, LedgerTx},
    ops::{
        turns::{TurnView, TurnViewer},
        worktrees::places,
    },
    store::Tx,
    weave::EditId,
};

const FILES_LISTED: usize = 100;
const REASONS_LISTED: usize = 5;
const TURNS_LISTED: usize = 10;

#[derive(Deserialize, JsonSchema)]
pub struct Contributions {
    /// Only this agent's
    #[serde(default, with = "Optional")]
    pub author: Option<AgentName>,
    /// Such as 2h
    #[serde(default, with = "Moment")]
    pub since: Option<Time>,
    /// In a task, reason or path
    #[serde(default, with = "Optional")]
    pub grep: Option<String>,
    /// Give this file's blame
    #[serde(default, with = "Optional")]
    pub path: Option<OsString>,
    #[serde(flatten)]
    pub page: Page,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Listing {
    Agents {
        /// The latest at work first.
        contributions: Vec<Contribution>,
        #[serde(flatten)]
        cut: Cut,
    },
    File(Blamed),
}

/// The schema has the fields of both forms, because a tool's reply must be one kind of object.
#[derive(Serialize)]
#[serde(transparent)]
pub struct Work(Listing);

#[derive(JsonSchema)]
#[allow(dead_code, reason = "it only describes Work")]
struct WorkSchema {
    #[serde(skip_serializing_if = "Option::is_none")]
    contributions: Option<Vec<Contribution>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<RepoPath>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hunks: Option<Vec<super::blame::Hunk>>,
    #[serde(flatten)]
    cut: Cut,
}

impl JsonSchema for Work {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Work".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        WorkSchema::json_schema(generator)
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Contribution {
    pub agent: AgentName,
    pub parent: Option<AgentName>,
    pub live: bool,
    /// At its latest edit.
    pub task: Option<String>,
    /// The latest few, newest first.
    pub reasons: Vec<String>,
    pub first_at: Time,
    pub last_at: Time,
    pub edits: usize,
    /// Edits that may be its own.
    pub uncertain_edits: usize,
    /// How many of its lines the worktrees have now.
    pub lines: usize,
    /// How many of those only may be its own.
    pub uncertain_lines: usize,
    pub file_count: usize,
    /// The first hundred.
    pub files: Vec<FileWork>,
    /// The latest ten, newest first.
    pub turns: Vec<TurnView>,
}

#[derive(Serialize, JsonSchema)]
pub struct FileWork {
    pub path: RepoPath,
    pub edits: usize,
    pub lines: usize,
    pub uncertain_lines: usize,
}

impl Contributions {
    /// The agents of this page and one more, each with its edits that are asked for. Only their edits are read.
    fn matching(&self, ledger: &LedgerTx, authors: &Authors) -> Result<Vec<(AgentName, Vec<Edit>)>> {
        let family = self.author.as_ref().map(|author| authors.family(author));
        let needle = self.grep.as_deref().map(str::to_lowercase);
        let is_wanted = |edit: &Edit| {
            let has = |needle: &String| {
                let agent =
                    edit.credit.author.and_then(|id| authors.name(id)).map(|name| name.to_string()).unwrap_or_default();
                [&edit.credit.task, &edit.credit.reason, &edit.path.to_string(), &agent]
                    .iter()
                    .any(|text| text.to_lowercase().contains(needle))
            };
            edit.credit.evidence != Evidence::Rewrite && Some(edit.at) >= self.since && needle.as_ref().is_none_or(has)
        };
        let mut latest = ledger.latest_edit_of_each()?;
        latest.retain(|(author, _)| family.as_ref().is_none_or(|family| family.contains(author)));
        latest.sort_by_key(|&(author, edit)| (std::cmp::Reverse(edit), authors.name(author)));
        let most = (self.page.position()?.unwrap_or(0) as usize).saturating_add(self.page.limit()?);
        let (mut by_agent, mut seen) = (Vec::new(), BTreeSet::new());
        for name in latest.into_iter().filter_map(|(author, _)| authors.name(author)) {
            if by_agent.len() > most || !seen.insert(name.clone()) {
                continue;
            }
            let own = authors.named(&name);
            let mut edits = ledger.edits_maybe_by(&own)?;
            edits.retain(|edit| own.iter().any(|own| edit.credit.may_be_by(*own)) && is_wanted(edit));
            by_agent.extend((!edits.is_empty()).then_some((name, edits)));
        }
        Ok(by_agent)
    }
}

/// For each edit, how many of its lines each of these files has.
fn live_lines(ledger: &LedgerTx, paths: &BTreeSet<RepoPath>) -> Result<HashMap<EditId, BTreeMap<RepoPath, usize>>> {
    let mut lines: HashMap<EditId, BTreeMap<RepoPath, usize>> = HashMap::new();
    let mut progress = Progress::begin("Counting lines in files", paths.len());
    for path in paths {
        progress.advance();
        let blame: Vec<EditId> = ledger.weave_of(path)?.blame().map(|(edit, _)| edit).collect();
        for run in blame.chunk_by(|a, b| a == b) {
            *lines.entry(run[0]).or_default().entry(path.clone()).or_default() += run.len();
        }
    }
    Ok(lines)
}

fn summarise(
    agent: AgentName,
    edits: &[Edit],
    authors: &Authors,
    lines: &HashMap<EditId, BTreeMap<RepoPath, usize>>,
) -> Contribution {
    let mut files: BTreeMap<&RepoPath, (usize, usize, usize)> = BTreeMap::new();
    let mut reasons: Vec<String> = Vec::new();
    for edit in edits.iter().rev() {
        files.entry(&edit.path).or_default().0 += 1;
        for (path, count) in lines.get(&edit.id).into_iter().flatten() {
            let (_, lines, uncertain_lines) = files.entry(path).or_default();
            *lines += count;
            if edit.credit.is_uncertain() {
                *uncertain_lines += count;
            }
        }
        let reason = &edit.credit.reason;
        if reasons.len() < REASONS_LISTED && !reason.is_empty() && !reasons.contains(reason) {
            reasons.push(reason.clone());
        }
    }
    Contribution {
        parent: authors.named(&agent).into_iter().find_map(|id| authors.parent(id)),
        agent,
        live: false,
        task: edits.iter().rev().map(|edit| edit.credit.task.clone()).find(|task| !task.is_empty()),
        reasons,
        first_at: edits.iter().map(|edit| edit.at).min().unwrap_or_default(),
        last_at: edits.iter().map(|edit| edit.at).max().unwrap_or_default(),
        edits: edits.len(),
        uncertain_edits: edits.iter().filter(|edit| edit.credit.is_uncertain()).count(),
        lines: files.values().map(|(_, lines, _)| lines).sum(),
        uncertain_lines: files.values().map(|(.., lines)| lines).sum(),
        file_count: files.len(),
        turns: Vec::new(),
        files: files
            .into_iter()
            .take(FILES_LISTED)
            .map(|(path, (edits, lines, uncertain_lines))| FileWork {
                path: path.clone(),
                edits,
                lines,
                uncertain_lines,
            })
            .collect(),
    }
}

impl Operation for Contributions {
    type Reply = Work;
    const ONLY_READS: bool = true;
    const IS_LOCAL: bool = true;

    fn run(&mut self, call: &mut Call) -> Result<Work> {
        if let Some(path) = self.path.clone() {
            return Ok(Work(Listing::File(
                Blame { path, worktree: None, with_text: false, lines: None, page: self.page.clone() }.run(call)?,
            )));
        }
        history::scan_open_windows(&call.project)?;
        let repo = call.project.repo()?;
        let (authors, by_agent, cut) = LedgerTx::open(repo, |ledger| {
            let authors = Authors::load(ledger.tx)?;
            if let Some(author) = &self.author {
                Subject::all_of(author.clone()).check_known(call, &authors)?;
            }
            let (by_agent, cut) = self.page.of(self.matching(ledger, &authors)?)?;
            Ok((authors, by_agent, cut))
        })?;
        let mut edits: Vec<Edit> = by_agent.iter().flat_map(|(_, edits)| edits.clone()).collect();
        edits.sort_by_key(|edit| edit.id);
        let mut lines = HashMap::new();
        // An edit's lines are counted here, or else in the worktree that has them.
        for there in places::others_of(&call.project, &edits)?.iter().rev().chain([&call.project]) {
            let paths = history::scan_files_of(there, &edits)?;
            lines.extend(LedgerTx::open(there.repo()?, |ledger| live_lines(ledger, &paths))?);
        }
        let mut contributions: Vec<Contribution> =
            by_agent.into_iter().map(|(agent, edits)| summarise(agent, &edits, &authors, &lines)).collect();
        LedgerTx::open(repo, |ledger| {
            let viewer = TurnViewer::new(ledger)?;
            for work in &mut contributions {
                work.turns = viewer.latest(Some(&work.agent), i64::MAX, TURNS_LISTED)?;
            }
            Ok(())
        })?;
        let mut note_live = |tx: &Tx| {
            for work in &mut contributions {
                work.live = agents::is_live(tx, &work.agent)?;
            }
            Ok(())
        };
        match call.project.store().and_then(|store| store.read(&mut note_live)) {
            Err(error) if error.code == Code::StoreUnreachable => {
                tracing::warn!("it is not known who is live: {}", error.message)
            }
            outcome => outcome?,
        }
        Ok(Work(Listing::Agents { contributions, cut }))
    }
}

impl Reply for Work {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 20;
        let (contributions, cut) = match &self.0 {
            Listing::File(blamed) => return blamed.show(f),
            Listing::Agents { contributions, cut } => (contributions, cut),
        };
        if contributions.is_empty() {
            writeln!(f, "No such work is recorded.")?;
        }
        for work in contributions {
            let parent = work.parent.as_ref().map(|parent| format!(", sub-agent of {parent}")).unwrap_or_default();
            let task = work.task.as_deref().map(|task| format!(": {}", text::quote(task))).unwrap_or_default();
            writeln!(f, "{} ({}{parent}){task}", work.agent, if work.live { "live" } else { "ended" })?;
            let uncertain = |count: usize| if count > 0 { format!(" ({count} uncertain)") } else { String::new() };
            writeln!(
                f,
                "  {}{}, from {} to {}",
                text::count(work.edits, "edit"),
                uncertain(work.uncertain_edits),
                work.first_at.shown(),
                work.last_at.shown()
            )?;
            for reason in work.reasons.iter().filter(|reason| Some(*reason) != work.task.as_ref()) {
                writeln!(f, "  for {}", text::quote(reason))?;
            }
            for file in work.files.iter().take(SHOWN) {
                writeln!(
                    f,
                    "  {}: {} now{}",
                    file.path,
                    text::count(file.lines, "line"),
                    uncertain(file.uncertain_lines)
                )?;
            }
            f.write_str(&text::last_row(work.file_count.saturating_sub(SHOWN)))?;
            for turn in work.turns.iter().filter(|turn| turn.file_count > 0) {
                writeln!(f, "  {turn}")?;
            }
        }
        cut.show(f)
    }
}
