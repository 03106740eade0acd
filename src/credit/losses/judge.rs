//! What one edit has done to uncommitted work that is not its maker's.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use super::{
    lost::{LossCause, LostWork, Way},
    unsettled, whole_file,
};
use crate::{
    base::{AgentName, Result},
    context::Project,
    credit::{
        evidence::{ChangedFile, FileEvidence},
        record::{Edited, GitLookup, RecordedFile},
        work::{Carers, Work},
    },
    ledger::{AuthorId, Cause, Content, Credits, Detail, Edit, Evidence, LedgerTx, version},
    weave::{self, BASE, EditId, Weave},
};

/// How many of the commits since a file was last seen are searched for its old content.
const RECENT_COMMITS: usize = 8;

/// The work that a new version lacks, by one commit's measure of what is uncommitted.
struct Missing {
    edits: BTreeSet<EditId>,
    /// Those of them whose lines were not just perhaps reworded.
    certain: BTreeSet<EditId>,
    base: Option<Content>,
    /// Some uncommitted hand edit is still there.
    leaves_hand_edits: bool,
}

struct Judge<'a> {
    ledger: &'a LedgerTx<'a>,
    change: &'a Edited,
    evidence: &'a FileEvidence,
    edit_before: EditId,
    old: Content,
    credits: Credits<'a>,
    carers: Carers<'a>,
    weave: Rc<Weave>,
    /// The agents that made the change, or may have.
    suspects: BTreeSet<AgentName>,
    is_guess: bool,
    is_rewind: bool,
    /// What [`Judge::is_quoted`] has found.
    quoted: Option<BTreeMap<EditId, bool>>,
}

pub fn note_lost_work(
    ledger: &LedgerTx,
    project: &Project,
    git: &mut GitLookup,
    recorded: &RecordedFile,
    change: &Edited,
) -> Result<()> {
    let Edited { before, content, edit, suspected, .. } = change;
    let Some((edit_before, saved)) = before.edit.zip(before.version.filter(|version| version.is_stored())) else {
        return Ok(());
    };
    let old = ledger.load(saved)?;
    // An edit tool's hook is in a hurry, and most edits only add to lines or reword them.
    if change.is_deliberate
        && let Some(new) = content.as_ref().filter(|new| saved.is_text() && new.version.is_text())
        && !weave::drops_lines(&old.bytes, &new.bytes)
    {
        return Ok(());
    }
    if starts_from_absent_lines(ledger, edit_before)? || spares_others(ledger, git, change)? {
        return Ok(());
    }
    let credits = Credits::new(ledger)?;
    let (suspects, is_guess) = suspects(&recorded.file, change, &credits);
    let weave = Rc::new(ledger.weave(edit_before)?);
    let carers = Carers::new(project);
    let may_be_git = suspected.is_nobodys() && ledger.holder_of(&edit.path)?.0.index_written_at() >= edit.stamp;
    let mut judge = Judge {
        ledger,
        change,
        evidence: &recorded.evidence,
        edit_before,
        old,
        credits,
        carers,
        weave,
        suspects,
        is_guess,
        is_rewind: edit.detail.same_as.is_some() && content.is_some() && !may_be_git,
        quoted: None,
    };

    let is_discarded = content.is_none() || may_be_git && version(&git.committed(&edit.path)?) == edit.version;
    if !is_discarded && !judge.needs_git()? {
        return Ok(());
    }
    let work = git.baseline(before.commit.as_deref())?.work_of(&edit.path, judge.weave.clone())?;
    // A submodule that is moved or put away takes its committed files along.
    if content.is_none()
        && work.base.is_none()
        && let Some(commit) = &before.commit
        && ledger.repo.some_submodule_has(commit, &edit.path, &judge.old.bytes)?
    {
        return Ok(());
    }
    let mut missing = judge.missing(&work, is_discarded)?;
    if missing.is_some() {
        for safe in against_safe_versions(ledger, git, change, &judge.weave)? {
            let by_then = judge.missing(&safe, is_discarded)?;
            missing = missing.zip(by_then).map(|(a, b)| if b.edits.len() < a.edits.len() { b } else { a });
        }
    }
    let Some(missing) = missing else { return Ok(()) };
    // They may be on several branches, none of which has them all.
    let branches = ledger.branches()?;
    if missing.edits.iter().all(|edit| branches.holding(*edit).is_some()) && !branches.all.is_empty() {
        return Ok(());
    }

    let (authors, victims) = judge.authors_and_victims(&missing)?;
    // The stash may have a hand edit too that no scan has seen.
    let has_all = |stashed: Content| {
        let is_by_line = saved.is_text() && stashed.version.is_text();
        stashed.version == saved || is_by_line && work.lost_to(&stashed.bytes, true).edits().is_disjoint(&missing.edits)
    };
    let way = if change.is_deliberate {
        Way::Replaced
    } else if missing.certain.is_empty() {
        Way::Reworded
    } else if is_discarded && git.stashed(&judge.weave.names(&edit.path))?.is_some_and(has_all) {
        Way::Stashed
    } else if is_discarded && version(&git.before_last_move(&edit.path)?) == Some(saved) {
        Way::Reset
    } else if suspected.author.is_some() || suspected.is_nobodys() && !is_guess && judge.suspects.len() == 1 {
        Way::Overwritten
    } else {
        Way::Unknown
    };
    let routine_for = suspected.likely().filter(|_| change.is_deliberate);
    unsettled::note(
        ledger,
        LostWork {
            path: edit.path.clone(),
            edit_before,
            before: Some(saved),
            after: edit.version,
            base: ledger.save_any(&missing.base, Some(saved))?,
            authors,
            victims,
            cause: LossCause { way, agents: judge.suspects, routine_for },
        },
    )
}

/// Whether an edit tool's call, with its agent's edits right before it, takes only committed lines and the agent's own.
/// Most do, and seeing that needs no weave, which grows with the file's age.
fn spares_others(ledger: &LedgerTx, git: &mut GitLookup, change: &Edited) -> Result<bool> {
    const MOST_OWN_EDITS: usize = 32;
    let (edit, writer) = (&change.edit, change.suspected.author);
    let Some(new) = change.content.as_ref().filter(|new| change.is_deliberate && new.version.is_text()) else {
        return Ok(false);
    };
    let is_own = |edit: &Edit| {
        let Detail { sources, same_as, moved_from, .. } = &edit.detail;
        let is_plain = sources.is_empty() && same_as.is_none() && moved_from.is_none();
        is_plain && writer.is_some() && edit.credit.author == writer && edit.credit.evidence == Evidence::Tool
    };
    let Some(mut start) = ledger.parent_of(edit)? else { return Ok(false) };
    for _ in 0..MOST_OWN_EDITS {
        let Some(earlier) = is_own(&start).then(|| ledger.parent_of(&start)).transpose()?.flatten() else { break };
        start = earlier;
    }
    let Some(start) = start.version.filter(|version| version.is_text()) else { return Ok(false) };
    let committed = git.file(change.before.commit.as_deref(), &edit.path)?;
    let Some(committed) = committed.filter(|committed| committed.version.is_text()) else { return Ok(false) };
    if committed.version == start {
        return Ok(true);
    }
    let start = ledger.load(start)?.bytes;
    Ok(!weave::disturbs(&committed.bytes, &start, &new.bytes))
}

/// The work against each version of the file that git has or can make again, beside the one that was checked out.
fn against_safe_versions(
    ledger: &LedgerTx,
    git: &mut GitLookup,
    change: &Edited,
    weave: &Rc<Weave>,
) -> Result<Vec<Work>> {
    let (path, before) = (&change.edit.path, &change.before);
    let later = git.moves_since(path, &before.commit)?.into_iter().rev().filter(|step| step.is_commit);
    // After a commit and a checkout of its parent, `HEAD` looks as if it had not moved.
    let left = if change.is_deliberate { None } else { git.branch_left()? };
    let head = ledger.head_commit()?.filter(|head| before.commit.as_deref() != Some(head)).map(str::to_owned);
    let mut works = Vec::new();
    // `HEAD` is mostly the latest of those commits too.
    let mut seen = BTreeSet::new();
    let mut branches = ledger.branches()?.all;
    branches.retain(|branch| {
        branch.holds_lines() && ledger.files_on_branch(&branch.name).is_ok_and(|it| it.contains_key(path))
    });
    let commits = later.take(RECENT_COMMITS).map(|step| step.to).chain(left).chain(head);
    let commits = commits.chain(branches.into_iter().map(|branch| branch.tip));
    for commit in commits.filter(|commit| seen.insert(commit.clone())) {
        works.push(git.baseline(Some(&commit))?.work_of(path, weave.clone())?);
    }
    let merged = ledger.merged_version(path, before.commit.as_deref())?;
    works.extend(merged.map(|merged| Work::new(path, weave.clone(), Some(merged))));
    Ok(works)
}

/// A renamed file may start from another worktree's version, whose lines were never here. Or it starts from a file
/// that an earlier scan found deleted, and what that took was judged then.
fn starts_from_absent_lines(ledger: &LedgerTx, edit_before: EditId) -> Result<bool> {
    let is_new_rename = |edit: &Edit| edit.detail.moved_from.is_some() && edit.at == ledger.tx.now;
    let Some(rename) = ledger.edit(edit_before)?.filter(is_new_rename) else { return Ok(false) };
    let Some(old) = ledger.parent_of(&rename)? else { return Ok(false) };
    let next = ledger.edits_on_top_of(&old.path, Some(old.id))?;
    Ok(old.worktree != ledger.worktree || next.iter().any(|edit| edit.version.is_none() && edit.at < ledger.tx.now))
}

/// The agents that made the change or may have, and whether only their calls' time points to them.
fn suspects(file: &ChangedFile, change: &Edited, credits: &Credits) -> (BTreeSet<AgentName>, bool) {
    let credit = &change.suspected;
    let running = |runs_git: bool| -> Vec<AuthorId> {
        let windows = file.windows.iter();
        windows
            .filter(|window| matches!(window.cause, Cause::Command { runs_git: runs } if runs == runs_git))
            .map(|window| window.author)
            .collect()
    };
    let (suspects, is_guess) = if !credit.is_nobodys() {
        (credit.author.into_iter().chain(credit.candidates.clone()).collect(), change.is_guess && !change.is_aimed)
    } else if running(true).is_empty() {
        // A script may run git without showing it.
        (running(false), true)
    } else {
        (running(true), false)
    };
    (suspects.into_iter().filter_map(|author| credits.authors.name(author)).collect(), is_guess)
}

impl Judge<'_> {
    /// Whether the loss of this edit's work is worth saving. An agent may drop its own lines, and the
    /// person their own. But a file that is exactly as it once was may have been put back by a client's rewind.
    fn counts(&mut self, edit: EditId) -> Result<bool> {
        let credit = self.credits.credit(edit)?;
        let Some(author) = credit.author else {
            return Ok(credit.is_uncertain()
                || credit.evidence != Evidence::Git && (!self.suspects.is_empty() || self.is_rewind));
        };
        let Some(maker) = self.change.suspected.author else { return Ok(true) };
        let (own, theirs) = (self.credits.authors.lineage(maker), self.credits.authors.lineage(author));
        let is_kin = own.first().is_some_and(|name| theirs.contains(name))
            || theirs.first().is_some_and(|name| own.contains(name));
        if !is_kin {
            return Ok(true);
        }
        // A stopped sub-agent's lines are its parent's own.
        let is_own = own == theirs || self.carers.of(&theirs, &own).is_ok_and(|carer| carer.as_ref() == own.first());
        Ok(!(is_own || self.change.is_deliberate || self.is_quoted(edit)))
    }

    /// Whether a script names each line of this edit that goes, as an edit tool's call does.
    fn is_quoted(&mut self, edit: EditId) -> bool {
        let quoted = self.quoted.get_or_insert_with(|| {
            let mut quoted = BTreeMap::new();
            let dropped = self.change.content.as_ref().map(|new| self.weave.dropped_by(&new.woven()));
            for (by, line) in dropped.into_iter().flatten().filter(|(_, line)| !weave::words::is_trivial(line)) {
                *quoted.entry(by).or_insert(true) &= self.evidence.is_quoted(line);
            }
            quoted
        });
        quoted.get(&edit) == Some(&true)
    }

    fn is_by_line(&self) -> bool {
        self.old.version.is_text() && self.change.content.as_ref().is_none_or(|new| new.version.is_text())
    }

    /// Whether anything can be lost, whatever is committed. Asking git is most of what this costs.
    fn needs_git(&mut self) -> Result<bool> {
        let old = &self.old;
        let Some(new) = self.change.content.as_ref().filter(|_| self.is_by_line()) else { return Ok(true) };
        // Only the commit shows that a hand edit from before the first scan was taken back.
        if !self.suspects.is_empty() && weave::removes_lines(&old.woven(), &new.woven()) {
            return Ok(true);
        }
        let all_of_it = Work::new(&self.change.edit.path, self.weave.clone(), None);
        for edit in all_of_it.lost_to(&new.woven(), self.change.may_be_stale).edits() {
            if self.counts(edit)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A file that is gone, or back to what is committed, has lost all that was uncommitted.
    fn missing(&mut self, work: &Work, is_discarded: bool) -> Result<Option<Missing>> {
        let committed = work.base.clone();
        // Where git cannot supply the committed file, what was first seen may well be that.
        let is_base_known = committed.as_ref().is_none_or(|content| content.version.is_stored());
        let new = self.change.content.as_ref().filter(|_| !is_discarded);
        let loss = new.map(|new| work.lost_to(&new.woven(), self.change.may_be_stale));
        let certain = loss.as_ref().map(|loss| loss.certain_edits());
        let mut lost = BTreeMap::new();
        for edit in loss.as_ref().map_or_else(|| work.by_line().into_keys().collect(), |loss| loss.edits()) {
            lost.insert(edit, certain.as_ref().is_none_or(|certain| certain.contains(&edit)));
        }
        let after = self.change.content.as_ref();
        if !self.is_by_line() && after.is_none_or(|after| after.version.is_stored()) {
            // A change of mode is lost only when all is discarded, and only the weave knows of it.
            lost.retain(|_, _| is_discarded);
            let after = after.or(committed.as_ref()).map_or(&[][..], |after| &after.bytes);
            let undone = whole_file::undone_edits(self.ledger, self.edit_before, committed.as_ref(), &self.old, after)?;
            lost.extend(undone.into_iter().map(|edit| (edit, true)));
        }
        let mut missing =
            Missing { edits: BTreeSet::new(), certain: BTreeSet::new(), base: committed, leaves_hand_edits: false };
        for (edit, is_certain) in lost {
            let is_certain = is_certain && (edit != BASE || is_base_known);
            // A person who rewords their own line while some agent's tests run has lost nothing.
            let is_between_strangers = self.credits.credit(edit)?.author.or(self.change.suspected.author).is_some();
            if self.counts(edit)? && (is_certain || is_between_strangers) {
                missing.edits.insert(edit);
                missing.certain.extend(is_certain.then_some(edit));
            }
        }
        if let Some(loss) = loss.filter(|_| !missing.edits.is_empty()) {
            // Otherwise the two cannot be merged. With the committed file as its base, a restore says so.
            if self.is_by_line() {
                missing.base = Some(Content::new(loss.base(&missing.edits).into(), self.old.version.mode));
            }
            for edit in loss.remaining_edits() {
                missing.leaves_hand_edits |= self.credits.credit(edit)?.author.is_none();
            }
        }
        Ok(Some(missing).filter(|missing| !missing.edits.is_empty()))
    }

    fn authors_and_victims(&mut self, missing: &Missing) -> Result<(BTreeSet<AgentName>, BTreeSet<AgentName>)> {
        let (mut authors, mut victims) = (BTreeSet::new(), BTreeSet::new());
        for &edit in &missing.edits {
            let credit = self.credits.credit(edit)?;
            let makers = self.credits.authors.makers(&credit);
            // What an agent's call does not show may be the person's doing, and then that agent is a victim too.
            let is_anothers =
                self.is_guess && !credit.is_uncertain() || makers.iter().all(|maker| !self.suspects.contains(maker));
            if is_anothers && missing.certain.contains(&edit) && !self.credits.is_mere_spacing(edit)? {
                victims.extend(self.credits.authors.protectors(&credit));
            }
            authors.extend(makers);
        }
        // A person who is at work in the file has most likely changed their own lines.
        if self.suspects.is_empty() || self.is_guess && missing.leaves_hand_edits {
            victims.remove(&AgentName::human());
        }
        Ok((authors, victims))
    }
}
