//! The agents whose lines a formatter may have gone over in a change that no call explains.

use std::collections::{BTreeMap, HashSet};

use bstr::ByteSlice;

use super::changed_file::ChangedFile;
use crate::{
    base::Result,
    clients::inspect,
    context::Project,
    credit::{
        attribute::{Action, Tidier, lines_of_edit},
        work::Baseline,
    },
    ledger::{AuthorId, Cause, Credits, Edit, Evidence, LedgerTx, TurnId, Version, Window},
    pattern::Pattern,
};

/// How long after an edit the client's hook may still write, in nanoseconds. A linter that checks types takes seconds.
const MOMENTS: i64 = 10_000_000_000;
const MOST_EDITS: usize = 8;

/// A claim that no call has made. Its window is not stored.
pub struct Tidying {
    pub window: Window,
    pub turn: Option<TurnId>,
    pub action: Action,
}

/// `formatters` are the agents that are running one. What they make of their own lines is theirs anyway.
pub fn claims(
    ledger: &LedgerTx,
    project: &Project,
    file: &ChangedFile,
    formatters: &[AuthorId],
) -> Result<Vec<Tidying>> {
    let is_text = |version: Option<Version>| version.is_some_and(Version::is_text);
    let Some(head) = file.head.as_ref().filter(|head| is_text(head.version)) else { return Ok(Vec::new()) };
    if !is_text(file.content.as_ref().map(|new| new.version)) || ledger.editors(&file.path, None)?.is_empty() {
        return Ok(Vec::new());
    }
    let mut claims = Vec::new();
    let mut claim = |edit: &Edit, own_lines, by| -> Result<()> {
        let Some(author) = edit.credit.author else { return Ok(()) };
        let cause = Cause::Edit { file: Pattern::file(&file.path) };
        let window = ledger.draft_window(format!("tidying {}", edit.id), author, cause, &edit.credit.task)?;
        let window = Window { reason: edit.credit.reason.clone(), ..window };
        claims.push(Tidying { window, turn: edit.turn, action: Action::Tidied { own_lines, by } });
        Ok(())
    };

    let mut recent = ledger.edits_since(&file.path, 0, MOST_EDITS)?;
    recent.retain(|edit| edit.credit.evidence == Evidence::Tool && file.stat.stamp() - edit.stamp < MOMENTS);
    // A client that formats by itself does so before its second hook.
    let is_unreported = |edit: &Edit| {
        let is_its_call =
            |window: &Window| Some(window.author) == edit.credit.author && window.state.last_edit < edit.id;
        file.windows.iter().any(|window| matches!(window.cause, Cause::Edit { .. }) && is_its_call(window))
    };
    if !recent.is_empty() && !inspect::has_hook_after_edits(&ledger.repo.root, &project.environment.variables) {
        recent.retain(is_unreported);
    }
    for edit in &recent {
        let [old, new] = ledger.texts_around(edit, edit)?;
        claim(edit, lines_of_edit(&old, &new), Tidier::AfterEdit)?;
    }

    let old = ledger.load_woven(head.version)?.unwrap_or_default();
    let (lines, mut credits) = (Vec::from_iter(old.lines()), Credits::new(ledger)?);
    let mut by_turn = BTreeMap::new();
    let work = Baseline::head(ledger, std::slice::from_ref(&file.path))?.work_at(&file.path, head.edit)?;
    for (index, id) in work.added_lines() {
        let Some(edit) = credits.edit(id)?.filter(|edit| edit.credit.evidence != Evidence::Rewrite) else { continue };
        let Some(author) = edit.credit.author.filter(|author| !formatters.contains(author)) else { continue };
        let (_, own) = by_turn.entry((author, edit.turn)).or_insert_with(|| (edit.clone(), HashSet::new()));
        own.extend(lines.get(index).map(|text| text.to_vec()));
    }
    for (edit, own_lines) in by_turn.into_values() {
        claim(&edit, own_lines, if formatters.is_empty() { Tidier::Unknown } else { Tidier::Formatter })?;
    }
    Ok(claims)
}
