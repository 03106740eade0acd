//! Choosing the lines of a commit, and composing its files.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::{
    base::{AgentName, Code, Error, FileMode, RepoPath, Result, Time, text},
    context::Call,
    coord::{Lease, LeaseIndex, LeaseView, agents, tasks::TaskId},
    credit::{history, uncommitted},
    git::{Blob, ObjectId, Repo},
    ledger::{Authors, Content, Credits, LedgerTx, Turn, TurnId},
    ops::revert::turn_choice::{self, TurnChoice},
    pattern::Pattern,
    settings::Mode,
    store::{Json, args},
    weave::{BASE, EditId, RestsOn, Weave},
};

pub struct Wanted {
    /// Nothing for everyone.
    names: Option<BTreeSet<AgentName>>,
    scope: Vec<Pattern>,
    include_uncertain: bool,
    /// Only the edits of these turns, unless there are none.
    turns: BTreeSet<TurnId>,
}

pub struct Selection {
    pub parent: Option<ObjectId>,
    pub files: Vec<File>,
    pub authors: BTreeSet<AgentName>,
    /// The caller and its sub-agents.
    pub family: BTreeSet<AgentName>,
    /// The files in which uncertain edits of those asked for are left out.
    pub uncertain: Vec<RepoPath>,
    /// Those with wanted lines, which this commit cannot have.
    pub submodules: BTreeSet<RepoPath>,
    pub warnings: Vec<String>,
    /// The turns whose lines it has.
    pub turns: BTreeMap<TurnId, Turn>,
    /// What failed tasks left, and is left out.
    pub left_behind: BTreeMap<TaskId, BTreeSet<RepoPath>>,
    /// The uncommitted edits for which the caller's family is a candidate, chosen or not.
    pub own_uncertain: BTreeSet<EditId>,
    /// The edits that may be in the commit. Any later than `last_edit` is the hooks' own doing.
    pub edits: BTreeSet<EditId>,
    pub last_edit: EditId,
}

pub struct File {
    pub path: RepoPath,
    pub before: Option<Content>,
    pub after: Option<Content>,
    /// What the shared index is to have, where someone has staged work in this file.
    pub staged: Option<Content>,
}

impl Wanted {
    pub fn new(call: &Call, commit: &super::Commit, scope: Vec<Pattern>) -> Result<Self> {
        let (with, include_uncertain) = (&commit.with, commit.include_uncertain);
        let turns = commit.turn.map(|choice| chosen_turns(call, choice)).transpose()?.unwrap_or_default();
        let scope = if scope.is_empty() { vec![Pattern::everything()] } else { scope };
        if with.iter().any(|name| name == "all") {
            return Ok(Self { names: None, scope, include_uncertain, turns });
        }
        let mut names = BTreeSet::from([call.agent.name.clone()]);
        for name in with {
            let name: AgentName = name.parse()?;
            if !name.is_human() && !call.project.knows_author(&name)? {
                call.project.store()?.read(|tx| agents::get(tx, &name))?;
            }
            names.insert(name);
        }
        Ok(Self { names: Some(names), scope, include_uncertain, turns })
    }
}

fn chosen_turns(call: &Call, choice: TurnChoice) -> Result<BTreeSet<TurnId>> {
    history::scan_open_windows(&call.project)?;
    LedgerTx::open(call.project.repo()?, |ledger| {
        let family = Authors::load(ledger.tx)?.family(&call.agent.name);
        let rest = "turn IN (SELECT id FROM turns WHERE author IN (SELECT value FROM json_each(?1)))
            OR author IN (SELECT value FROM json_each(?1)) ORDER BY id DESC LIMIT 1";
        Ok(choice.turns(ledger, &ledger.edits(rest, args![Json(&family)])?)?.iter().map(|turn| turn.id).collect())
    })
}

struct Chooser<'a> {
    /// The failed attempts at tasks, whose lines nobody has asked for.
    left_behind: Vec<Turn>,
    ledger: &'a LedgerTx<'a>,
    credits: Credits<'a>,
    wanted: &'a Wanted,
    /// The named agents with their sub-agents.
    members: BTreeSet<AgentName>,
    /// The old names of the files whose rename is chosen.
    moved_on: BTreeSet<RepoPath>,
    selection: Selection,
}

/// `repo` is the repository or submodule that gets the commit.
pub fn select(call: &Call, repo: &Repo, wanted: &Wanted, parent: Option<ObjectId>) -> Result<Selection> {
    let files = uncommitted::dirty_files(&call.project, &wanted.scope)?;
    let (selection, latest) = files.scan(&call.project, |ledger| {
        let mut weaves = BTreeMap::new();
        for path in files.dirty.iter().filter(|path| path.is_within(&repo.prefix)) {
            // The old name of a renamed file goes with the new one.
            if let Some(head) = ledger.head(path)?.filter(|head| {
                ledger.edit(head.edit).is_ok_and(|edit| {
                    edit.is_some_and(|edit| edit.detail.moved_to.is_none() || edit.credit.is_nobodys())
                })
            }) {
                weaves.insert(path.clone(), ledger.weave(head.edit)?);
            }
        }
        let paths: Vec<RepoPath> = weaves.iter().flat_map(|(path, weave)| weave.names(path)).collect();
        let committed = repo.files_in_commit(parent.as_deref(), &paths)?;
        let mut in_index = repo.entries_in_index(&repo.index_file(), &paths)?;
        // `git rm --cached` is a decision that a commit of the file's lines would take back.
        let untracked: BTreeSet<&RepoPath> =
            committed.keys().filter(|path| !in_index.contains_key(*path) && repo.absolute(path).exists()).collect();
        in_index.retain(|path, entry| committed.get(path).is_none_or(|blob| blob.entry != *entry));
        let staged = repo.blobs(in_index)?;

        let credits = Credits::new(ledger)?;
        let family = |name: &AgentName| {
            credits
                .authors
                .family(name)
                .into_iter()
                .filter_map(|member| credits.authors.name(member))
                .chain([name.clone()])
                .collect::<BTreeSet<_>>()
        };
        let selection = Selection {
            parent,
            files: Vec::new(),
            authors: BTreeSet::new(),
            family: family(&call.agent.name),
            uncertain: Vec::new(),
            submodules: BTreeSet::new(),
            warnings: Vec::new(),
            turns: BTreeMap::new(),
            left_behind: BTreeMap::new(),
            own_uncertain: BTreeSet::new(),
            edits: BTreeSet::new(),
            last_edit: ledger.last_edit()?,
        };
        let named: Vec<&AgentName> =
            wanted.names.as_ref().map_or_else(|| Vec::from_iter(credits.authors.names()), Vec::from_iter);
        let authors = named.into_iter().flat_map(|name| credits.authors.family(name)).collect();
        let left_behind = if wanted.turns.is_empty() { ledger.turns_left_behind(&authors)? } else { Vec::new() };
        let mut chooser = Chooser {
            ledger,
            left_behind,
            members: wanted.names.iter().flatten().flat_map(family).collect(),
            credits,
            wanted,
            moved_on: BTreeSet::new(),
            selection,
        };
        for (path, weave) in &weaves {
            if let Some((edit, from)) = renamed_from(path, weave, &committed)
                && chooser.judge(*edit)?.1
            {
                chooser.moved_on.insert(from.clone());
            }
        }
        let mut latest = HashMap::new();
        for (path, weave) in &weaves {
            let (holder, _) = ledger.holder_of(path)?;
            let is_made_anew = || {
                let pending = weave.against(committed.get(path).map(|blob| Content::of_blob(blob).woven()).as_ref());
                chooser.moved_on.contains(path)
                    || weave.created_by().is_some_and(|edit| pending.unlanded_edits().contains(&edit))
            };
            if holder.prefix != repo.prefix || untracked.contains(path) && !is_made_anew() {
                let is_wanted = chooser.has_wanted_work(weave, committed.get(path))?;
                if is_wanted && holder.prefix != repo.prefix {
                    chooser.selection.submodules.insert(holder.prefix.clone());
                } else if is_wanted {
                    chooser.selection.warnings.push(format!(
                        "{path} is left out, because its removal from git is staged. `git commit` records that."
                    ));
                }
                continue;
            }
            let count = chooser.selection.files.len();
            if let Some(at) = chooser.file(path, weave, &committed, staged.get(path))? {
                // A rename is two files.
                latest.extend(chooser.selection.files[count..].iter().map(|file| (file.path.clone(), at)));
            }
        }
        chooser.selection.files.sort_by(|a, b| a.path.cmp(&b.path));
        chooser.selection.files.dedup_by(|a, b| a.path == b.path);
        Ok((chooser.selection, latest))
    })?;
    check_reservations(call, &selection, &latest)?;
    Ok(selection)
}

/// The rename that brought a committed file to this path, which is not committed itself.
fn renamed_from<'w>(
    path: &RepoPath,
    weave: &'w Weave,
    committed: &HashMap<RepoPath, Blob>,
) -> Option<&'w (EditId, RepoPath)> {
    weave.renames().find(|(_, from)| !committed.contains_key(path) && committed.contains_key(from))
}

impl Chooser<'_> {
    /// Who made the edit, and whether it is to be committed.
    fn judge(&mut self, id: EditId) -> Result<(Vec<AgentName>, bool)> {
        let credit = self.credits.credit(id)?;
        let makers = self.credits.authors.makers(&credit);
        let is_member = self.wanted.names.is_none() || makers.iter().any(|maker| self.members.contains(maker));
        let is_wanted =
            is_member && self.is_in_wanted_turn(id)? && (self.wanted.include_uncertain || !credit.is_uncertain());
        Ok((makers, is_wanted))
    }

    fn is_in_wanted_turn(&mut self, id: EditId) -> Result<bool> {
        let turn = self.credits.edit(id)?.and_then(|edit| edit.turn);
        if self.wanted.turns.is_empty() {
            return Ok(self.failed_task(id)?.is_none());
        }
        Ok(turn.is_some_and(|turn| self.wanted.turns.contains(&turn)))
    }

    /// The task that left this edit behind.
    fn failed_task(&mut self, id: EditId) -> Result<Option<TaskId>> {
        let turn = self.credits.edit(id)?.and_then(|edit| edit.turn);
        Ok(self
            .left_behind
            .iter()
            .find(|left| Some(left.id) == turn)
            .and_then(|left| left.claim)
            .map(|claim| TaskId(claim.task)))
    }

    fn has_wanted_work(&mut self, weave: &Weave, committed: Option<&Blob>) -> Result<bool> {
        for edit in weave.against(committed.map(|blob| Content::of_blob(blob).woven()).as_ref()).counts().into_keys() {
            if self.judge(edit)?.1 {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Returns when the latest of the file's chosen work was done, if any is committed.
    fn file(
        &mut self,
        path: &RepoPath,
        weave: &Weave,
        committed: &HashMap<RepoPath, Blob>,
        staged: Option<&Blob>,
    ) -> Result<Option<Time>> {
        let ledger = self.ledger;
        let renamed = renamed_from(path, weave, committed);
        let before = committed.get(renamed.map_or(path, |(_, from)| from));
        let before = before.map(|blob| Content::of_blob_with_mode(blob, blob.entry.mode));
        // What is committed under this name has moved on, and what stands here now is a new file.
        let has_moved_on = self.moved_on.contains(path);
        let woven = if has_moved_on { None } else { before.as_ref().map(Content::woven) };
        let pending = weave.against(woven.as_ref());
        let mut chosen = BTreeSet::new();
        for id in weave.edits().into_iter().chain([BASE]) {
            let (_, is_wanted) = self.judge(id)?;
            if is_wanted {
                chosen.insert(id);
            }
        }
        if !self.left_behind.is_empty() {
            // Where all that a failed task wrote has been rewritten, only the removal of the lines that it replaced is left of it.
            let counts = pending.counts();
            for rest in pending.compose(&|id| chosen.contains(&id)).err().unwrap_or_default() {
                if self.failed_task(rest.edit)?.is_some() && counts.get(&rest.edit).is_none_or(|(added, _)| *added == 0)
                {
                    chosen.insert(rest.edit);
                }
            }
        }
        let is_chosen = |id: EditId| chosen.contains(&id);
        let committed_mode = before.as_ref().map(|before| before.version.mode);
        let mode = match pending.mode(committed_mode, &is_chosen) {
            FileMode::Regular if !ledger.repo.trusts_modes => committed_mode.unwrap_or_default(),
            mode => mode,
        };
        let mut work: BTreeSet<EditId> = pending.counts().into_keys().chain(renamed.map(|(edit, _)| *edit)).collect();
        for &id in &work {
            let credit = self.credits.credit(id)?;
            let makers = self.judge(id)?.0;
            let is_member = self.wanted.names.is_none() || makers.iter().any(|maker| self.members.contains(maker));
            if !is_member && !self.wanted.turns.is_empty() && self.is_in_wanted_turn(id)? {
                let warning = format!(
                    "Lines of {} in {path} belong to that turn too, and are left out. `--with all` adds them.",
                    text::list(&makers)
                );
                if !self.selection.warnings.contains(&warning) {
                    self.selection.warnings.push(warning);
                }
            }
            if let Some(task) = self.failed_task(id)?
                && is_member
                && !is_chosen(id)
            {
                self.selection.left_behind.entry(task).or_default().insert(path.clone());
            }
            if !self.is_in_wanted_turn(id)? {
                continue;
            }

            if credit.is_uncertain()
                && self.credits.authors.makers(&credit).iter().any(|maker| self.selection.family.contains(maker))
            {
                self.selection.own_uncertain.insert(id);
            }
        }
        for &id in work.iter().filter(|id| !is_chosen(**id)) {
            let is_maybe_ours =
                self.is_in_wanted_turn(id)? && self.judge(id)?.0.iter().any(|maker| self.members.contains(maker));
            if is_maybe_ours && self.selection.uncertain.last() != Some(path) {
                self.selection.uncertain.push(path.clone());
            }
        }
        work.retain(|id| is_chosen(*id));
        let composed = match (pending.compose(&is_chosen), renamed) {
            (Ok(_), Some((edit, _))) if !is_chosen(*edit) && work.is_empty() => return Ok(None),
            (Ok(_), Some((edit, _))) if !is_chosen(*edit) => Err(vec![RestsOn { line: 1, edit: *edit }]),
            (composed, _) => composed,
        };
        let composed = match composed {
            Ok(composed) => composed,
            Err(rests) => return Err(self.refusal(path, &rests)?),
        };
        let after = composed.map(|woven| ledger.unweave(woven, mode, before.as_ref())).transpose()?;
        let before = if renamed.is_some() { None } else { before };
        if before.as_ref().map(|content| content.version) == after.as_ref().map(|content| content.version) {
            return Ok(None);
        }
        if after.as_ref().is_some_and(|after| !after.version.is_stored()) {
            return Err(Error::new(
                Code::LimitExceeded,
                format!("{path} is over 128 MiB, which tagout does not store"),
                "Commit it with git, and name the other paths here.",
            ));
        }
        // A change of mode or line endings alone has no line to count.
        let mut latest = Time::default();
        for id in if work.is_empty() { chosen.last().copied().into_iter().collect() } else { work } {
            let makers = self.judge(id)?.0;
            self.selection.turns.extend(self.credits.turn(id)?.map(|turn| (turn.id, turn)));
            self.selection
                .authors
                .extend(makers.into_iter().filter(|maker| self.wanted.names.is_none() || self.members.contains(maker)));
            latest = latest.max(self.credits.edit(id)?.map_or(ledger.tx.now, |edit| edit.stamp_time()));
        }
        let staged = match staged {
            Some(blob) => with_staged(ledger, path, weave, blob, &is_chosen, mode)?,
            None => None,
        };
        self.selection.edits.extend(chosen);
        if let Some((_, from)) = renamed
            && !ledger.repo.absolute(from).exists()
        {
            self.selection.files.push(File {
                path: from.clone(),
                before: committed.get(from).map(Content::of_blob),
                after: None,
                staged: None,
            });
        }
        self.selection.files.push(File { path: path.clone(), before, after, staged });
        Ok(Some(latest))
    }

    fn refusal(&mut self, path: &RepoPath, rests: &[RestsOn]) -> Result<Error> {
        let mut others = BTreeSet::new();
        for rest in rests {
            let makers = self.judge(rest.edit)?.0;
            if makers.iter().any(|maker| self.members.contains(maker))
                && !self.is_in_wanted_turn(rest.edit)?
                && let Some(turn) = self.credits.turn(rest.edit)?
            {
                let id = turn_choice::id(&turn);
                let message = format!(
                    "nothing was committed: your change at {path}:{} rests on uncommitted lines of {}",
                    rest.line,
                    turn_choice::label(&turn)
                );
                let or_revert = if turn.is_failed {
                    format!(
                        "Take the rest of that attempt out with `tagout revert --turn {}`, and commit again. If you want them: ",
                        turn.id
                    )
                } else {
                    String::new()
                };
                let hint = format!(
                    "{or_revert}Commit those first, with `--turn {id}` (MCP: turn), or name only your other paths."
                );
                return Ok(Error::new(Code::Conflict, message, hint));
            }
            others.extend(makers);
        }
        let (own, others): (Vec<AgentName>, Vec<AgentName>) =
            others.into_iter().partition(|maker| self.members.contains(maker));
        // Those who were named already are still needed.
        let named = self.wanted.names.iter().flatten().filter(|name| !self.selection.family.contains(name));
        let mut flags: Vec<String> = named.chain(&others).map(|other| format!("--with {other}")).collect();
        if !own.is_empty() {
            flags.push("--include-uncertain".to_owned());
        }
        let whose = if others.is_empty() {
            "edits that may be yours".to_owned()
        } else {
            format!("uncommitted lines of {}", text::list(&others))
        };
        let hint = format!(
            "Commit both with `{}` (MCP: the arguments of those names), or name only your other paths. Or wait for those to be committed, unless they rest on yours.",
            flags.join(" ")
        );
        Ok(Error::new(
            Code::Conflict,
            format!("nothing was committed: your change at {path}:{} rests on {whose}", rests[0].line),
            hint,
        ))
    }
}

/// The staged version of a file with the chosen edits too.
fn with_staged(
    ledger: &LedgerTx,
    path: &RepoPath,
    weave: &Weave,
    staged: &Blob,
    is_chosen: &dyn Fn(EditId) -> bool,
    mode: FileMode,
) -> Result<Option<Content>> {
    let staged = Content::of_blob(staged);
    let woven = weave.against(Some(&staged.woven())).compose(is_chosen).map_err(|_| {
        let word = text::path_word(path);
        Error::new(
            Code::Conflict,
            format!("nothing was committed: {path} has staged changes that clash with your lines"),
            format!("`git diff --cached {word}` shows them. Commit them first, drop them with `git restore --staged {word}`, or name only your other paths."),
        )
    })?;
    woven.map(|woven| ledger.unweave(woven, mode, Some(&staged))).transpose()
}

/// Lines that were written before another agent's reservation began may still be committed.
fn check_reservations(call: &Call, selection: &Selection, latest: &HashMap<RepoPath, Time>) -> Result<()> {
    if call.project.settings.mode != Mode::Enforce {
        return Ok(());
    }
    let rules = call.project.rules();
    call.project.store()?.read(|tx| {
        let mut index = LeaseIndex::new(tx);
        for (path, written) in latest {
            let is_in_the_way = |lease: &&Lease| {
                lease.exclusive
                    && !lease.automatic
                    && !call.agent.acts_for(&lease.agent)
                    && !selection.family.contains(&lease.agent)
                    && !selection.authors.contains(&lease.agent)
                    && lease.granted_at < *written
            };
            if let Some(lease) = index.holding(path, &rules)?.iter().find(is_in_the_way) {
                let hint = format!(
                    "Ask for it with `tagout negotiate {}` (MCP: negotiate_release), or name only your other paths.",
                    text::path_word(path)
                );
                return Err(Error::new(
                    Code::Held,
                    format!(
                        "nothing was committed: you changed {path} while {} holds {}",
                        lease.agent,
                        LeaseView::of(lease, tx.now)
                    ),
                    hint,
                ));
            }
        }
        Ok(())
    })
}
