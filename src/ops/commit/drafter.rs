//! Choosing the lines of a commit, file by file.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;

use super::{
    draft::{Basis, Draft, File},
    refusals,
};
use crate::{
    base::{AgentName, Code, Error, FileMode, RepoPath, Result, Time, text},
    context::Call,
    coord::tasks::TaskId,
    credit::work::{
        Baseline, FilePlan, Selection, TreeChange, Work,
        lock_files::{self, Manifests, Taken},
    },
    git::Blob,
    ledger::{Branches, Content, Credits, LedgerTx, Turn, version},
    weave::{EditId, RestsOn, words},
};

pub struct Drafter<'a> {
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
    pub is_to_run: bool,
    manifests: Manifests,
    caller: AgentName,
    branches: &'a Branches,
    /// For a commit to another branch, which also lacks what the checkout's own has committed: the edits of the
    /// present file that it has not.
    pub uncommitted: Option<BTreeSet<EditId>>,
}

impl<'a> Drafter<'a> {
    pub fn new(ledger: &'a LedgerTx<'a>, call: &Call, wanted: &Selection, basis: &Basis<'a>) -> Result<Self> {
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
            draft: Draft {
                parent: basis.parent.clone(),
                branch: basis.branch.map(str::to_owned),
                family,
                last_edit: ledger.last_edit()?,
                ..Draft::default()
            },
            credits,
            is_to_run: false,
            manifests: Manifests::default(),
            branches: basis.branches,
            uncommitted: None,
            caller: call.agent.name.clone(),
        })
    }

    /// Whether it is still to be committed, on whichever branch.
    fn is_open(&self, edit: EditId) -> bool {
        self.branches.holding(edit).is_none() && self.uncommitted.as_ref().is_none_or(|open| open.contains(&edit))
    }

    fn open_edits(&self, work: &Work) -> Vec<EditId> {
        work.by_edit().into_keys().filter(|edit| self.is_open(*edit)).collect()
    }

    fn refusal(&mut self, path: &RepoPath, rests: &[RestsOn]) -> Result<Error> {
        if let Some(rest) = rests.iter().find(|rest| !self.is_open(rest.edit)) {
            let theirs = self.branches.holding(rest.edit).map(|branch| branch.name.as_str());
            return Ok(refusals::on_other_branch(
                path,
                rest.line,
                self.draft.branch.as_deref(),
                theirs,
                self.is_to_run,
            ));
        }
        match self.is_to_run {
            true => refusals::cannot_run(&mut self.credits, &self.selection, path, rests),
            false => refusals::resting(&mut self.credits, &self.selection, &self.draft, path, rests),
        }
    }

    pub fn finish(self) -> (Draft, TreeChange) {
        (Draft { files: self.files.into_values().collect(), ..self.draft }, self.change)
    }

    /// For a file that this commit cannot have, because it is in a submodule or its removal is staged.
    pub fn leave_out(&mut self, work: &Work, submodule: Option<&RepoPath>) -> Result<()> {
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

    pub fn add(&mut self, baseline: &mut Baseline, work: &Work, staged: Option<&Blob>) -> Result<()> {
        let is_named = self.selection.paths.iter().any(|pattern| pattern.plain_path().as_ref() == Some(&work.path));
        let chosen = self.choose_with_manifests(work, is_named)?;
        for edit in self.open_edits(work).into_iter().filter(|edit| !chosen.contains(edit)) {
            let credit = self.credits.credit(edit)?;
            self.draft.left_out.extend(self.credits.authors.makers(&credit));
        }
        let along = work.needed_by(&chosen);
        self.note_along(work, &along)?;
        let plan = match work.only_with(self.ledger, &chosen, &along.into_keys().collect())? {
            Ok(Some(plan)) => plan,
            Ok(None) => return Ok(()),
            Err(rests) => return Err(self.refusal(&work.path, &rests)?),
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

    pub fn note_matching(&mut self, mut edits: Vec<EditId>) -> Result<()> {
        edits.retain(|edit| self.is_open(*edit));
        self.selection.among(&mut self.credits, edits).map(|own| self.draft.edits.extend(own))
    }

    /// For a file whose change on the branch the checkout no longer has. It may have gone by accident, so it is taken
    /// off the branch only if the file is named.
    pub fn take_back(&mut self, path: &RepoPath, before: Option<Content>, after: Option<Content>) {
        if self.files.contains_key(path) || version(&before) == version(&after) {
            return;
        }
        if self.selection.paths.iter().any(|pattern| pattern.plain_path().as_ref() == Some(path)) {
            self.draft.authors.insert(self.caller.clone());
            self.files.insert(path.clone(), File { path: path.clone(), before, after, staged: None });
        } else {
            let warning = format!(
                "The checkout no longer has the branch's change to {path}. Name that file to take it off the branch."
            );
            self.draft.warnings.push(warning);
        }
    }

    fn choose_with_manifests(&mut self, work: &Work, is_named: bool) -> Result<BTreeSet<EditId>> {
        let path = &work.path;
        let names = work.weave.names(path);
        let is_in_scope = names.iter().any(|name| self.selection.covers(name, self.ledger.repo.case));
        let chosen =
            if is_in_scope || !lock_files::is_of_packages(path) { self.choose(work)? } else { BTreeSet::new() };
        self.manifests.note(work, &chosen, &self.open_edits(work));
        match self.manifests.of_lock(self.ledger.repo, work, &chosen) {
            Some(Taken::All) => {
                let mut authors = BTreeSet::new();
                for edit in self.open_edits(work).into_iter().filter(|edit| !chosen.contains(edit)) {
                    authors.extend(self.credits.likely(edit)?.filter(|author| !self.draft.family.contains(author)));
                }
                for author in authors {
                    self.draft.along.entry(author).or_default().push(format!("change to {path}"));
                }
                return Ok(work.edits().into_iter().filter(|edit| self.is_open(*edit)).collect());
            }
            Some(Taken::Part(Some(rest))) if !is_named && !self.is_to_run => {
                return Err(self.refusal(path, &[rest])?);
            }
            Some(Taken::Nothing) if !is_named => {
                if !chosen.is_empty() {
                    self.draft.warnings.push(format!("{path} is left out, and goes with the change to its manifest."));
                }
                return Ok(BTreeSet::new());
            }
            _ if is_in_scope || !lock_files::is_of_packages(path) => self.note_what_is_left(work, &chosen)?,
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
        self.draft
            .other_branches
            .extend(chosen.iter().filter_map(|edit| Some(self.branches.holding(*edit)?.name.clone())));
        chosen.retain(|edit| self.is_open(*edit));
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
        for id in self.open_edits(work) {
            let (edit, credit) = (self.credits.edit(id)?.cloned(), self.credits.credit(id)?);
            let makers = self.credits.authors.makers(&credit);
            let is_of_wanted_agent = !self.selection.agents.among(&self.credits.authors, &credit).is_empty();
            if let Some(task) = self.failed_task(id)?.filter(|_| is_of_wanted_agent && !chosen.contains(&id)) {
                self.draft.left_behind.entry(task).or_default().insert(path.clone());
            }
            if !self.selection.spans(edit.as_ref()) {
                continue;
            }
            if self.credits.is_mere_spacing(id)? && !chosen.contains(&id) {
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
