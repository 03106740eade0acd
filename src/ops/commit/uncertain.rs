//! A commit by an agent that may have written more lines than are certainly its own.

use super::draft::Draft;
use crate::{
    base::{Code, Error, Result, Wording},
    context::Call,
    credit::uncertain,
    ledger::{Authors, Edit, LedgerTx},
};

/// To leave such lines out in silence could commit half of a feature.
pub fn refuse_any(call: &Call, draft: &Draft) -> Result<()> {
    if draft.own_uncertain.is_empty() {
        return Ok(());
    }
    let lines = LedgerTx::open(call.project.repo()?, |ledger| uncertain::describe(ledger, &edits(ledger, draft)?))?;
    Err(Error::new(
        Code::Conflict,
        format!("nothing was committed: these changes may be yours, or may be the user's own:\n{}", lines.trim_end()),
        Wording::new(|to| {
            let [include, leave] = ["include-uncertain", "leave-uncertain"].map(|name| to.flag(name));
            let some = "If you wrote some, run `tagout record PATH` for those first.";
            format!("If you wrote them all, add {include}. If you wrote none, add {leave}. {some}")
        }),
    ))
}

/// The caller has said whether they are its own, and is not asked again.
pub fn settle(call: &Call, draft: &Draft, are_own: bool) -> Result<()> {
    if draft.own_uncertain.is_empty() {
        return Ok(());
    }
    LedgerTx::open(call.project.repo()?, |ledger| {
        let family = Authors::load(ledger.tx)?.family(&call.agent.name);
        for mut edit in edits(ledger, draft)? {
            let author = family.iter().copied().find(|member| edit.credit.may_be_by(*member));
            if are_own && author.is_some() {
                uncertain::settle(ledger, &mut edit, author, "")?;
            } else {
                uncertain::disown(ledger, &mut edit, &family)?;
            }
        }
        Ok(())
    })
}

fn edits(ledger: &LedgerTx, draft: &Draft) -> Result<Vec<Edit>> {
    let mut edits = Vec::new();
    for &id in &draft.own_uncertain {
        edits.extend(ledger.edit(id)?.filter(|edit| edit.credit.is_uncertain()));
    }
    Ok(edits)
}
