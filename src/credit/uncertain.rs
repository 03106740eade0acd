//! Edits whose author is in doubt: settling them, and asking about them.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;

use super::attribute::{in_the_running, winner};
use crate::{
    base::{RepoPath, Result, text},
    ledger::{AuthorId, Cause, Claimant, Credit, Edit, Evidence, LedgerTx, Proof, Version, Window, disk},
    weave,
    weave::words,
};

/// A file's time is this coarse, and a client's report of a call's duration arrives this late.
const CLOCK_SLACK: i64 = 50_000_000;
/// No report is this late, so an older change was made while the call waited for approval.
const SURELY_EARLIER: i64 = 1_000_000_000;
const FILES_SHOWN: usize = 10;
const LINES_SHOWN: usize = 3;

/// When a call really ran, in files' stamps, as far as that is known.
#[derive(Clone, Copy, Default)]
pub struct Span {
    pub started: Option<i64>,
    pub ended: Option<i64>,
}

impl Span {
    /// The start is worked out from when the call's report came, and a busy machine makes that late. An edit tool
    /// that reports success has made the change that it spelled out, so that change needs no such proof.
    pub fn without_start(self) -> Span {
        Span { started: None, ..self }
    }

    /// Whether a file with this stamp seems to have changed before the call began to run, or after its end.
    pub fn leaves_out(self, stamp: i64) -> bool {
        // A time in the future is from a file server whose clock is ahead, and shows nothing.
        let is_late = |ended: i64| stamp > ended + CLOCK_SLACK && stamp <= disk::stamp_now();
        self.started.is_some_and(|started| stamp < started - CLOCK_SLACK) || self.ended.is_some_and(is_late)
    }
}

/// The credit that these claims come to. `window` finds the reason and the task behind a claim.
pub fn credit_for(claimants: &[Claimant], window: impl Fn(&str) -> Option<Window>) -> Credit {
    let explained = |claimant: &Claimant| match window(&claimant.window) {
        Some(window) => {
            let evidence = match window.cause {
                Cause::Reservation { .. } => Evidence::Reservation,
                Cause::Edit { .. } => Evidence::Tool,
                Cause::Announced { .. } => Evidence::Record,
                Cause::Command { .. } | Cause::GitHooks => Evidence::Command,
            };
            Credit {
                author: claimant.author,
                evidence,
                candidates: Vec::new(),
                reason: window.reason,
                task: window.task,
            }
        }
        None => Credit { author: claimant.author, evidence: Evidence::Command, ..Credit::default() },
    };
    let candidates: Vec<AuthorId> = in_the_running(claimants).into_iter().flatten().collect();
    match winner(claimants) {
        Some(Claimant { author: None, .. }) => Credit::of_git(),
        Some(claimant) => explained(claimant),
        None if candidates.is_empty() => Credit::default(),
        None => {
            let only = claimants.iter().find(|claimant| claimant.author.as_slice() == candidates);
            Credit {
                author: None,
                evidence: Evidence::Uncertain,
                candidates,
                ..only.map(explained).unwrap_or_default()
            }
        }
    }
}

/// The claims that are stored with an edit, because its credit can still change.
pub fn still_open(claimants: Vec<Claimant>, credit: &Credit) -> Vec<Claimant> {
    if credit.is_uncertain() { claimants } else { Vec::new() }
}

/// The call has run.
pub fn confirm(ledger: &LedgerTx, window: &Window, span: Span) -> Result<()> {
    let is_edit = matches!(window.cause, Cause::Edit { .. });
    review(ledger, window, |proof, edit| match span.started {
        Some(started) if edit.stamp < started - SURELY_EARLIER => None,
        // A deletion has the time at which it was noticed, which may be long after the call's end.
        _ if edit.version.is_none() && !Span { ended: None, ..span }.leaves_out(edit.stamp) => Some(proof),
        _ if is_edit && proof == Proof::Described && !span.without_start().leaves_out(edit.stamp) => Some(proof),
        _ if span.leaves_out(edit.stamp) => Some(Proof::Possible),
        _ => Some(proof),
    })
}

/// The call may never have run.
pub fn drop_unproven(ledger: &LedgerTx, window: &Window) -> Result<()> {
    review(ledger, window, |_, _| None)
}

/// `judge` gets the proof and the edit of each claim of the window that is not firm yet.
/// It says what the claim finally rests on, if on anything.
pub fn review(ledger: &LedgerTx, window: &Window, judge: impl Fn(Proof, &Edit) -> Option<Proof>) -> Result<()> {
    let is_open = |claimant: &Claimant| claimant.window == window.key && !claimant.is_firm;
    let is_claimed = |edit: &Edit| edit.detail.claimants.iter().any(is_open);
    for edit in ledger.uncertain_edits(&window.worktree, window.state.last_edit)?.into_iter().filter(is_claimed) {
        ledger.give_way()?;
        let Some(mut edit) = ledger.edit(edit.id)?.filter(is_claimed) else { continue };
        let mut claimants = Vec::new();
        for claimant in std::mem::take(&mut edit.detail.claimants) {
            if !is_open(&claimant) {
                claimants.push(claimant);
            } else if let Some(proof) = judge(claimant.proof, &edit) {
                claimants.push(Claimant { proof, is_firm: true, ..claimant });
            }
        }
        let mut credit = credit_for(&claimants, |key| {
            if key == window.key { Some(window.clone()) } else { ledger.window(key).ok().flatten() }
        });
        if credit.task.is_empty() && credit.likely().is_some() && credit.likely() == edit.credit.likely() {
            credit.reason = edit.credit.reason.clone();
            credit.task = edit.credit.task.clone();
        }
        edit.detail.claimants = still_open(claimants, &credit);
        ledger.set_credit(&mut edit, credit)?;
    }
    Ok(())
}

/// Makes the edit this agent's for certain. With no author it becomes a hand edit.
pub fn settle(ledger: &LedgerTx, edit: &mut Edit, author: Option<AuthorId>, reason: &str) -> Result<()> {
    let mut credit = Credit { author, evidence: Evidence::Record, ..Credit::default() };
    if author.is_some() {
        credit.reason = if reason.is_empty() { edit.credit.reason.clone() } else { reason.to_owned() };
        credit.task = edit.credit.task.clone();
    }
    edit.detail.claimants.clear();
    ledger.set_credit(edit, credit)
}

/// These agents say that the edit is not theirs. That makes it no other candidate's for certain.
pub fn disown(ledger: &LedgerTx, edit: &mut Edit, authors: &BTreeSet<AuthorId>) -> Result<()> {
    let mut credit = edit.credit.clone();
    credit.candidates.retain(|candidate| !authors.contains(candidate));
    edit.detail.claimants.retain(|claimant| claimant.author.is_none_or(|author| !authors.contains(&author)));
    if credit.candidates.is_empty() {
        credit = Credit::default();
        edit.detail.claimants.clear();
    }
    ledger.set_credit(edit, credit)
}

/// What an agent is asked after a call during which it became a candidate.
pub fn question(ledger: &LedgerTx, window: &Window) -> Result<Option<String>> {
    let mut edits = Vec::new();
    for edit in ledger.uncertain_edits(&window.worktree, window.state.last_edit)? {
        ledger.give_way()?;
        // A temporary file that is gone again leaves nothing to ask about.
        let is_left = edit.version.is_none() && edit.parent.is_some()
            || ledger.head(&edit.path)?.is_some_and(|head| head.version.is_some());
        if edit.credit.candidates.contains(&window.author) && is_left && !edit.detail.is_spacing {
            edits.push(edit);
        }
    }
    if edits.is_empty() {
        return Ok(None);
    }
    let paths: BTreeSet<String> = edits.iter().map(|edit| text::path_word(&edit.path)).collect();
    let paths = if paths.len() > FILES_SHOWN { "PATH...".to_owned() } else { Vec::from_iter(paths).join(" ") };
    Ok(Some(format!(
        "These changes came during your call, and its text does not show that it made them. They may be the user's own.\n{}\
         Only if your call wrote them, run `tagout record {paths}` at the repository's root.",
        describe(ledger, &edits)?
    )))
}

/// Each file with a few of the lines that these edits changed, indented and one to a line.
pub fn describe(ledger: &LedgerTx, edits: &[Edit]) -> Result<String> {
    let mut by_path: BTreeMap<&RepoPath, Vec<&Edit>> = BTreeMap::new();
    for edit in edits {
        by_path.entry(&edit.path).or_default().push(edit);
    }
    let mut out = String::new();
    for (path, edits) in by_path.iter().take(FILES_SHOWN) {
        let mut added = Vec::new();
        let mut removed = Vec::new();
        for edit in edits.iter().filter(|edit| edit.version.is_some_and(Version::is_text)) {
            let [old, new] = ledger.texts_around(edit, edit)?;
            let (old, new): (Vec<&[u8]>, Vec<&[u8]>) = (old.lines().collect(), new.lines().collect());
            for span in weave::diff::spans(&old, &new) {
                added.extend(new[span.new].iter().map(|line| ('+', line.to_vec())));
                removed.extend(old[span.old].iter().map(|line| ('-', line.to_vec())));
            }
        }
        let last = edits[edits.len() - 1];
        let summary = match (&last.detail.moved_from, last.version) {
            (_, None) => "deleted".to_owned(),
            (Some(from), _) => format!("renamed from {}", RepoPath::from(from)),
            _ if added.is_empty() && removed.is_empty() => "changed".to_owned(),
            _ => format!("+{} -{}", added.len(), removed.len()),
        };
        out += &format!("  {path}: {summary}\n");
        for (sign, line) in added.iter().chain(&removed).filter(|(_, line)| !words::is_trivial(line)).take(LINES_SHOWN)
        {
            out += &format!("    {sign} {}\n", text::one_line(&text::shorten(line.to_str_lossy().trim(), 100)));
        }
    }
    Ok(out + &text::last_row(by_path.len().saturating_sub(FILES_SHOWN)))
}
