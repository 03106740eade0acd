//! Undoing one hunk of an edit, piece by piece.

use std::collections::HashSet;

use super::{Clash, ClashKind, sheet::Sheet, surroundings::Return};
use crate::weave::{
    line::{Kind, Piece},
    words,
};

/// What undoing a piece comes to.
struct Plan {
    piece: Piece,
    /// Its lines that are still in the file.
    live: Vec<usize>,
    /// Its lines that a later edit removed.
    gone: Vec<usize>,
    /// What it had removed.
    removed: Vec<usize>,
    fate: Return,
}

impl Sheet<'_> {
    /// Changes nothing if any piece clashes.
    pub fn undo_hunk(&mut self, pieces: &[Piece], forced: &HashSet<Piece>) -> Result<(), Clash> {
        if pieces[0].kind == Kind::Move {
            return self.undo_move(pieces);
        }
        let plans = pieces
            .iter()
            .filter(|piece| piece.kind == Kind::Edit)
            .map(|&piece| self.plan(piece, forced.contains(&piece)))
            .collect::<Result<Vec<_>, _>>()?;
        self.check_brackets(&plans)?;
        pieces.iter().filter(|piece| piece.kind == Kind::Reformat).for_each(|&piece| self.undo_reformat(piece));
        let mut returned = Vec::new();
        for Plan { piece, gone, removed, fate, .. } in plans {
            let replaced = gone
                .iter()
                .find(|&&row| !words::is_blank(self.text(row)))
                .map(|&row| (self.rows[row].number, self.line(row).removed));
            self.superseded.extend(replaced.and_then(|(number, by)| Some((number, by?.edit))));
            match fate {
                Return::Back => {
                    returned.extend(self.reindentation(piece, &removed));
                    self.revive(&removed);
                }
                Return::WithUndoOf(heir) => self.bequeath(&removed, heir),
            }
            self.drop_rows(&self.owned(piece), piece);
        }
        self.reindent(returned);
        Ok(())
    }

    /// A piece that is undone only because it was in the way has to go without a trace.
    fn plan(&mut self, piece: Piece, is_forced: bool) -> Result<Plan, Clash> {
        let (live, gone): (Vec<usize>, Vec<usize>) =
            self.latest(piece).into_iter().partition(|&row| self.line(row).is_live());
        let removed = self.removed(piece);
        let removers = |sheet: &Self| gone.iter().filter_map(|&row| sheet.line(row).removed).collect::<Vec<Piece>>();
        if let Some(&row) = gone.first() {
            if removed.iter().chain(&gone).any(|&row| self.line(row).is_opaque()) {
                return Err(self.clash(ClashKind::Changed, piece, row, row, removers(self)));
            }
            if let Some(clash) = self.embedding(piece, &gone, &removed) {
                return Err(clash);
            }
            if is_forced && !removed.is_empty() {
                return Err(self.clash(ClashKind::Rewritten, piece, row, row, removers(self)));
            }
        }
        let lost = gone.iter().copied().find(|&row| !words::is_blank(self.text(row)));
        let fate = match (
            live.iter().any(|&row| !words::is_blank(self.text(row))),
            lost.or(gone.first().copied().filter(|_| live.is_empty())),
        ) {
            _ if removed.is_empty() => Return::Back,
            (true, Some(row)) => return Err(self.clash(ClashKind::Rewritten, piece, row, row, removers(self))),
            (false, Some(row)) => Return::WithUndoOf(self.line(row).removed.expect("it is gone")),
            (_, None) => self.place_for(piece, &removed, live.is_empty())?,
        };
        Ok(Plan { piece, live, gone, removed, fate })
    }

    /// Where only part of a hunk goes back, that part must not open or close a bracket by itself.
    fn check_brackets(&self, plans: &[Plan]) -> Result<(), Clash> {
        let Some(plan) = plans.iter().find(|plan| !plan.gone.is_empty()) else { return Ok(()) };
        let balance = |rows: &[usize]| rows.iter().map(|&row| words::balance(self.text(row))).sum::<i64>();
        let undone: i64 = plans
            .iter()
            .map(|plan| balance(&plan.live) - if plan.fate == Return::Back { balance(&plan.removed) } else { 0 })
            .sum();
        let done: i64 =
            plans.iter().map(|plan| balance(&plan.live) + balance(&plan.gone) - balance(&plan.removed)).sum();
        if undone == 0 || undone == done {
            return Ok(());
        }
        let row = plan.gone.iter().copied().find(|&row| words::balance(self.text(row)) != 0).unwrap_or(plan.gone[0]);
        let removers = plans.iter().flat_map(|plan| &plan.gone).filter_map(|&row| self.line(row).removed).collect();
        Err(self.clash(ClashKind::Rewritten, plan.piece, row, row, removers))
    }
}
