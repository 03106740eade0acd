//! Choosing the lines of a commit, and composing its files.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bstr::ByteSlice;

use super::refusals;
use crate::{
    base::{AgentName, Code, Error, FileMode, RepoPath, Result, Time, text},
    context::Call,
    coord::{agents, tasks::TaskId},
    copy::Snapshot,
    credit::{
        history,
        scan::ScanScope,
        uncommitted,
        work::{
            Agents, Baseline, FilePlan, Selection, TreeChange, Work,
            lock_files::{self, Manifests, Taken},
        },
    },
    git::{Blob, ObjectId, Repo},
    ledger::{Authors, Content, Credits, LedgerTx, Turn, TurnId},
    ops::revert::turn_choice::TurnChoice,
    pattern::Pattern,
    weave::{EditId, words},
};

/// A commit that is yet to be made.
#[derive(Default)]
pub struct Draft {
    pub parent: Option<ObjectId>,
    pub is_in_a_submodule: bool,
    /// By path. A rename is two files.
    pub files: Vec<File>,
    pub authors: BTreeSet<AgentName>,
    /// The caller and its sub-agents.
    pub family: BTreeSet<AgentName>,
    /// The files in which uncertain edits of those asked for are left out.
    pub uncertain: BTreeSet<RepoPath>,
    /// Those with wanted lines, which this commit cannot have.
    pub submodules: BTreeSet<RepoPath>,
    pub warnings: Vec<String>,
    /// The turns whose lines it has.
    pub turns: BTreeMap<TurnId, Turn>,
    /// What failed tasks left, and is left out.
    pub left_behind: BTreeMap<TaskId, BTreeSet<RepoPath>>,
    /// The uncommitted edits for which the caller's family is a candidate, chosen or not.
    pub own_uncertain: BTreeSet<EditId>,
    /// The edits that are in the commit. Any later than `last_edit` is the hooks' own doing.
    pub edits: BTreeSet<EditId>,
    pub last_edit: EditId,
    /// When the latest of each file's chosen work was done.
    pub written_at: HashMap<RepoPath, Time>,
    /// Those who have uncommitted work in these files that it does not have.
    pub left_out: BTreeSet<AgentName>,
    /// Others' lines that it needs and so takes, by their author. Each is in words.
    pub along: BTreeMap<AgentName, Vec<String>>,
}

impl Draft {
    pub fn snapshot(&self) -> Snapshot {
        let file = |file: &File| {
            (file.path.clone(), file.after.as_ref().map(|after| (after.bytes.clone(), after.version.mode)))
        };
        Snapshot { commit: self.parent.clone(), files: self.files.iter().map(file).collect() }
    }
}

pub struct File {
    pub path: RepoPath,
    pub before: Option<Content>,
    pub after: Option<Content>,
    /// What the shared index is to have, where someone has staged work in this file.
    pub staged: Option<Content>,
}

/// The edits that the caller has asked to commit.
pub fn wanted(call: &Call, commit: &super::Commit, scope: Vec<Pattern>) -> Result<Selection> {
    let turns = commit.turn.map(|choice| chosen_turns(call, &call.agent.name, choice)).transpose()?;
    let mut selection = Selection {
        turns: turns.iter().flatten().map(|turn| turn.id).collect(),
        paths: if scope.is_empty() { vec![Pattern::everything()] } else { scope },
        include_uncertain: commit.include_uncertain,
        ..Selection::default()
    };
    if commit.with.iter().all(|name| name != "all") {
        let mut names = known_agents(call, &commit.with)?;
        names.insert(call.agent.name.clone());
        selection.agents = Agents::Families(names);
    }
    Ok(selection)
}

/// The word `all` is passed over.
pub fn known_agents(call: &Call, words: &[String]) -> Result<BTreeSet<AgentName>> {
    let mut names = BTreeSet::new();
    for word in words.iter().filter(|word| *word != "all") {
        let name: AgentName = word.parse()?;
        if !name.is_human() && !call.project.knows_author(&name)? {
            call.project.store()?.read(|tx| agents::get(tx, &name))?;
        }
        names.insert(name);
    }
    Ok(names)
}

/// The last turn is that of `agent`.
pub fn chosen_turns(call: &Call, agent: &AgentName, choice: TurnChoice) -> Result<Vec<Turn>> {
    history::scan_open_windows(&call.project)?;
    LedgerTx::open(call.project.repo()?, |ledger| {
        let family = Authors::load(ledger.tx)?.family(agent);
        choice.turns(ledger, &ledger.last_edit_for(&family)?)
    })
}

struct Drafter<'a> {
    ledger: &'a LedgerTx<'a>,
    credits: Credits<'a>,
    /// It leaves out the turns of `failed`.
    selection: Selection,
    /// The failed attempts at tasks, whose lines nobody has asked for.
    failed: Vec<Turn>,
    change: TreeChange,
    files: BTreeMap<RepoPath, File>,
    draft: Draft,
    /// The files are only to be run, so what git could not commit with them is taken too.
    is_to_run: bool,
    manifests: Manifests,
}

/// The tree that a commit of this work would have, with the lines in submodules too.
pub fn draft_to_run(call: &Call, wanted: &Selection) -> Result<Draft> {
    let repo = call.project.repo()?;
    compose(call, repo, wanted, repo.head()?, ScanScope::quick(repo, &[Pattern::everything()])?, true)
        .map(|(draft, _)| draft)
}

/// `repo` is the repository or submodule that gets the commit.
pub fn draft(call: &Call, repo: &Repo, wanted: &Selection, parent: Option<ObjectId>) -> Result<Draft> {
    let mut scope = uncommitted::dirty_files(&call.project, &wanted.paths)?;
    // A manifest and its lock file go together, whichever of them is named.
    if scope.dirty.iter().any(is_of_packages) && !wanted.paths.contains(&Pattern::everything()) {
        let others =
            Vec::from_iter(repo.dirty_paths(std::slice::from_ref(&repo.prefix))?.into_iter().filter(is_of_packages));
        scope.dirty.extend(others);
    }
    if wanted.include_uncertain
        || !matches!(&wanted.agents, Agents::Families(names) if names.iter().all(|name| !name.is_human()))
    {
        scope = scope.exact_within([RepoPath::default()]);
    }
    let (draft, mut change) = compose(call, repo, wanted, parent, scope, false)?;
    change.check_syntax(call.project.repo()?)?;
    refusals::if_broken(call, &change)?;
    refusals::if_reserved(call, &draft)?;
    Ok(Draft { is_in_a_submodule: !repo.prefix.is_root(), ..draft })
}

fn is_of_packages(path: &RepoPath) -> bool {
    lock_files::is_manifest(path) || lock_files::manifest_name(path).is_some()
}

fn compose(
    call: &Call,
    repo: &Repo,
    wanted: &Selection,
    parent: Option<ObjectId>,
    scope: ScanScope,
    is_to_run: bool,
) -> Result<(Draft, TreeChange)> {
    let mut paths: Vec<RepoPath> = scope.dirty.iter().filter(|path| path.is_within(&repo.prefix)).cloned().collect();
    // Lock files come last, since they go by what is taken of the manifests.
    paths.sort_by_key(|path| lock_files::manifest_name(path).is_some());
    scope.scan(&call.project, |ledger| {
        let mut drafter = Drafter { is_to_run, ..Drafter::new(ledger, call, wanted, parent.clone())? };
        if is_to_run {
            Baseline::of_commit(ledger, parent.as_deref(), &paths)?
                .for_each_work(&paths, |baseline, work| drafter.add(baseline, &work, None))?;
            return Ok(drafter.finish());
        }
        let in_index = repo.entries_in_index(&repo.index_file(), &paths)?;
        // A submodule's files are those of its own `HEAD`. If that moves meanwhile, the commit starts again.
        let commit = if repo.prefix.is_root() { parent.as_deref() } else { ledger.head_commit()? };
        Baseline::of_commit(ledger, commit, &paths)?.for_each_work(&paths, |baseline, work| {
            let holder = &ledger.holder_of(&work.path)?.0.prefix;
            let committed = baseline.blob(&work.path)?.map(|blob| blob.entry.clone());
            let entry = in_index.get(&work.path);
            let is_made_anew = || {
                work.base.is_none()
                    || work.old_name().is_some()
                    || work.weave.created_by().is_some_and(|edit| work.edits().contains(&edit))
            };
            // `git rm --cached` is a decision that a commit of the file's lines would take back.
            let is_untracked = committed.is_some() && entry.is_none() && work.weave.exists() && !is_made_anew();
            if *holder != repo.prefix || is_untracked {
                return drafter.leave_out(&work, Some(holder).filter(|holder| **holder != repo.prefix));
            }
            let staged = entry.filter(|entry| Some(*entry) != committed.as_ref());
            let staged = repo.blobs(staged.map(|entry| (work.path.clone(), entry.clone())))?;
            drafter.add(baseline, &work, staged.get(&work.path))
        })?;
        Ok(drafter.finish())
    })
}

impl<'a> Drafter<'a> {
    fn new(ledger: &'a LedgerTx<'a>, call: &Call, wanted: &Selection, parent: Option<ObjectId>) -> Result<Self> {
        let credits = Credits::new(ledger)?;
        let authors = &credits.authors;
        let failed = if wanted.turns.is_empty() {
            ledger.turns_left_behind(&wanted.agents.authors(authors))?
        } else {
            Vec::new()
        };
        let family = authors.family(&call.agent.name).into_iter().filter_map(|member| authors.name(member));
        let family = family.chain([call.agent.name.clone()]).collect();
        Ok(Self {
            ledger,
            selection: Selection { except_turns: failed.iter().map(|turn| turn.id).collect(), ..wanted.clone() },
            failed,
            change: TreeChange::default(),
            files: BTreeMap::new(),
            draft: Draft { parent, family, last_edit: ledger.last_edit()?, ..Draft::default() },
            credits,
            is_to_run: false,
            manifests: Manifests::default(),
        })
    }

    fn finish(self) -> (Draft, TreeChange) {
        (Draft { files: self.files.into_values().collect(), ..self.draft }, self.change)
    }

    /// For a file that this commit cannot have, because it is in a submodule or its removal is staged.
    fn leave_out(&mut self, work: &Work, submodule: Option<&RepoPath>) -> Result<()> {
        if self.selection.among(&mut self.credits, work.by_edit().into_keys())?.is_empty() {
            return Ok(());
        }
        match submodule {
            Some(submodule) => drop(self.draft.submodules.insert(submodule.clone())),
            None => self.draft.warnings.push(format!(
                "{} is left out, because its removal from git is staged. `git commit` records that.",
                work.path
            )),
        }
        Ok(())
    }

    fn add(&mut self, baseline: &mut Baseline, work: &Work, staged: Option<&Blob>) -> Result<()> {
        let is_named = self.selection.paths.iter().any(|pattern| pattern.plain_path().as_ref() == Some(&work.path));
        let chosen = self.choose_with_manifests(work, is_named)?;
        for edit in work.by_edit().into_keys().filter(|edit| !chosen.contains(edit)) {
            let credit = self.credits.credit(edit)?;
            self.draft.left_out.extend(self.credits.authors.makers(&credit));
        }
        let along = work.needed_by(&chosen);
        self.note_along(work, &along)?;
        let plan = match work.only_with(self.ledger, &chosen, &along.into_keys().collect())? {
            Ok(Some(plan)) => plan,
            Ok(None) => return Ok(()),
            Err(rests) if self.is_to_run => {
                return Err(refusals::cannot_run(&mut self.credits, &self.selection, &work.path, &rests)?);
            }
            Err(rests) => {
                return Err(refusals::resting(&mut self.credits, &self.selection, &self.draft, &work.path, &rests)?);
            }
        };
        let path = plan.final_path().clone();
        if plan.after.as_ref().is_some_and(|after| !after.version.is_stored()) {
            return Err(Error::new(
                Code::LimitExceeded,
                format!("{path} is over 128 MiB, which tagout does not store"),
                "Commit it with git, and name the other paths here.",
            ));
        }
        let is_outward = |link: &Content| link.version.mode == FileMode::Symlink && path.links_outside(&link.bytes);
        if plan.before.is_none() && plan.after.as_ref().is_some_and(is_outward) && !is_named && !self.is_to_run {
            self.draft
                .warnings
                .push(format!("{path} is left out: it is a link to a place on this machine. Name it to commit it."));
            return Ok(());
        }
        let written_at = self.note_authors(work, &chosen)?;

        let mut committed = |path: &RepoPath| {
            Ok::<_, Error>(baseline.blob(path)?.map(|blob| Content::of_blob(blob).with_mode(blob.entry.mode)))
        };
        if path != plan.path {
            // Another file may have been given the old name.
            let departure = File { path: plan.path.clone(), before: plan.before.clone(), after: None, staged: None };
            self.files.entry(plan.path.clone()).or_insert(departure);
            self.draft.written_at.insert(plan.path.clone(), written_at);
        }
        let before = if path == plan.path && plan.before.is_some() { plan.before.clone() } else { committed(&path)? };
        let staged = match staged.filter(|_| path == work.path) {
            Some(blob) => self.with_staged(work, blob, &chosen, &plan)?,
            None => None,
        };
        self.files.insert(path.clone(), File { path: path.clone(), before, after: plan.after.clone(), staged });
        self.draft.written_at.insert(path, written_at);
        self.draft.edits.extend(chosen);
        self.change.files.push(plan);
        Ok(())
    }

    fn choose_with_manifests(&mut self, work: &Work, is_named: bool) -> Result<BTreeSet<EditId>> {
        let path = &work.path;
        let names = work.weave.names(path);
        let is_in_scope = names.iter().any(|name| self.selection.covers(name, self.ledger.repo.case));
        let chosen = if is_in_scope || !is_of_packages(path) { self.choose(work)? } else { BTreeSet::new() };
        self.manifests.note(work, &chosen);
        match self.manifests.of_lock(self.ledger.repo, work, &chosen) {
            Some(Taken::All) => {
                let mut authors = BTreeSet::new();
                for edit in work.by_edit().into_keys().filter(|edit| !chosen.contains(edit)) {
                    authors.extend(self.credits.likely(edit)?.filter(|author| !self.draft.family.contains(author)));
                }
                for author in authors {
                    self.draft.along.entry(author).or_default().push(format!("change to {path}"));
                }
                return Ok(work.edits());
            }
            Some(Taken::Part(Some(rest))) if !is_named && !self.is_to_run => {
                return Err(refusals::resting(&mut self.credits, &self.selection, &self.draft, path, &[rest])?);
            }
            Some(Taken::Nothing) if !is_named => {
                if !chosen.is_empty() {
                    self.draft.warnings.push(format!("{path} is left out, and goes with the change to its manifest."));
                }
                return Ok(BTreeSet::new());
            }
            _ if is_in_scope || !is_of_packages(path) => self.note_what_is_left(work, &chosen)?,
            _ => {}
        }
        Ok(chosen)
    }

    fn note_along(&mut self, work: &Work, along: &BTreeMap<usize, EditId>) -> Result<()> {
        let text = along.first_key_value().and_then(|_| work.weave.render()).unwrap_or_default();
        for (line, edit) in
            text.lines().enumerate().filter_map(|(number, line)| Some((line.trim(), along.get(&number)?)))
        {
            if !words::is_trivial(line) {
                let author = self.credits.likely(*edit)?.unwrap_or_else(AgentName::human);
                self.draft.along.entry(author).or_default().push(format!(
                    "{} in {}",
                    text::quote(&line.to_str_lossy()),
                    work.path
                ));
            }
        }
        Ok(())
    }

    fn choose(&mut self, work: &Work) -> Result<BTreeSet<EditId>> {
        let mut chosen = self.selection.among(&mut self.credits, work.edits())?;
        if !self.failed.is_empty() {
            // Where all that a failed task wrote has been rewritten, only the removal of the lines that it replaced is left of it.
            let counts = work.by_edit();
            for rest in work.only(self.ledger, &chosen)?.err().unwrap_or_default() {
                if self.failed_task(rest.edit)?.is_some() && counts.get(&rest.edit).is_none_or(|count| count.added == 0)
                {
                    chosen.insert(rest.edit);
                }
            }
        }
        Ok(chosen)
    }

    /// The task that left this edit behind.
    fn failed_task(&mut self, id: EditId) -> Result<Option<TaskId>> {
        let turn = self.credits.edit(id)?.and_then(|edit| edit.turn);
        let attempt = self.failed.iter().find(|attempt| Some(attempt.id) == turn);
        Ok(attempt.and_then(|attempt| attempt.claim).map(|claim| TaskId(claim.task)))
    }

    /// What the reply has to say about the work in a file that is not plainly taken.
    fn note_what_is_left(&mut self, work: &Work, chosen: &BTreeSet<EditId>) -> Result<()> {
        let path = &work.path;
        for id in work.by_edit().into_keys() {
            let (edit, credit) = (self.credits.edit(id)?.cloned(), self.credits.credit(id)?);
            let makers = self.credits.authors.makers(&credit);
            let is_of_wanted_agent = !self.selection.agents.among(&self.credits.authors, &credit).is_empty();
            if let Some(task) = self.failed_task(id)?.filter(|_| is_of_wanted_agent && !chosen.contains(&id)) {
                self.draft.left_behind.entry(task).or_default().insert(path.clone());
            }
            if !self.selection.spans(edit.as_ref()) {
                continue;
            }
            if credit.is_uncertain() && makers.iter().any(|maker| self.draft.family.contains(maker)) {
                self.draft.own_uncertain.insert(id);
            }
            if is_of_wanted_agent && !chosen.contains(&id) {
                self.draft.uncertain.insert(path.clone());
            }
            if !is_of_wanted_agent && !self.selection.turns.is_empty() {
                let makers = text::list(&makers);
                let warning = format!(
                    "Lines of {makers} in {path} belong to that turn too, and are left out. `--with all` adds them."
                );
                if !self.draft.warnings.contains(&warning) {
                    self.draft.warnings.push(warning);
                }
            }
        }
        Ok(())
    }

    /// Returns when the latest of the chosen work was done.
    fn note_authors(&mut self, work: &Work, chosen: &BTreeSet<EditId>) -> Result<Time> {
        let mut edits: Vec<EditId> = work.by_edit().into_keys().filter(|edit| chosen.contains(edit)).collect();
        // A change of line endings has no line to count, and neither has a line that another has rewritten.
        if edits.is_empty() {
            edits.extend(chosen.last());
        }
        let mut latest = Time::default();
        for id in edits {
            let credit = self.credits.credit(id)?;
            self.draft.turns.extend(self.credits.turn(id)?.map(|turn| (turn.id, turn)));
            self.draft.authors.extend(self.selection.agents.among(&self.credits.authors, &credit));
            latest = latest.max(self.credits.edit(id)?.map_or(self.ledger.tx.now, |edit| edit.stamp_time()));
        }
        Ok(latest)
    }

    /// The staged version of a file with the chosen edits too.
    fn with_staged(
        &mut self,
        work: &Work,
        staged: &Blob,
        chosen: &BTreeSet<EditId>,
        plan: &FilePlan,
    ) -> Result<Option<Content>> {
        let staged = Content::of_blob(staged);
        let unstaged = Work::new(&work.path, work.weave.clone(), Some(staged.clone()));
        let chosen = &self.selection.among(&mut self.credits, unstaged.edits())? | chosen;
        let both = match unstaged.only(self.ledger, &chosen)? {
            Ok(both) => both.map_or(Some(staged), |both| both.after),
            Err(_) => return Err(refusals::staged_clash(&work.path)),
        };
        Ok(both.zip(plan.after.as_ref()).map(|(both, after)| both.with_mode(after.version.mode)))
    }
}
