//! Undoing one hunk of an edit, piece by piece.

use std::collections::HashSet;

use super::{ConflictKind, UndoConflict, buffer::UndoBuffer, surroundings::Restore};
use crate::weave::{
    line::{Piece, PieceKind},
    words,
};

/// What undoing a piece will change.
struct PiecePlan {
    piece: Piece,
    /// Its lines that are still in the file.
    live: Vec<usize>,
    /// Its lines that a later edit removed.
    gone: Vec<usize>,
    /// What it had removed.
    removed: Vec<usize>,
    restore: Restore,
}

impl UndoBuffer<'_> {
    /// Changes nothing if any piece conflicts.
    pub fn undo_hunk(&mut self, pieces: &[Piece], forced: &HashSet<Piece>) -> Result<(), UndoConflict> {
        if pieces[0].kind == PieceKind::Move {
            return self.undo_move(pieces);
        }
        let plans = pieces
            .iter()
            .filter(|piece| piece.kind == PieceKind::Edit)
            .map(|&piece| self.plan(piece, forced.contains(&piece)))
            .collect::<Result<Vec<_>, _>>()?;
        self.check_brackets(&plans)?;
        for &piece in pieces.iter().filter(|piece| piece.kind == PieceKind::Reformat) {
            self.undo_reformat(piece);
        }
        for PiecePlan { piece, gone, removed, restore, .. } in plans {
            if let Some(&row) = gone.iter().find(|&&row| !words::is_blank(self.text(row)))
                && let Some(remover) = self.line(row).removed
            {
                self.superseded.push((self.rows[row].number, remover.edit));
            }
            match restore {
                Restore::Now => {
                    let shifts = self.reindentation(piece, &removed);
                    self.rearrangement.shifts.extend(shifts);
                    self.revive(&removed);
                }
                Restore::WithUndoOf(later) => self.defer_restore(&removed, later),
            }
            self.drop_rows(&self.owned(piece), piece);
        }
        Ok(())
    }

    /// A forced piece must be undone completely, so it conflicts with any edit that has rewritten it.
    fn plan(&mut self, piece: Piece, is_forced: bool) -> Result<PiecePlan, UndoConflict> {
        let (live, gone): (Vec<usize>, Vec<usize>) = self.latest(piece).partition(|&row| self.line(row).is_live());
        let removed = self.removed(piece);
        let removers = |buffer: &Self| gone.iter().filter_map(|&row| buffer.line(row).removed).collect::<Vec<Piece>>();
        if let Some(&row) = gone.first() {
            if removed.iter().chain(&gone).any(|&row| self.line(row).is_opaque()) {
                return Err(self.conflict(ConflictKind::Changed, piece, row, row, removers(self)));
            }
            if let Some(conflict) = self.embedding(piece, &gone, &removed) {
                return Err(conflict);
            }
            if is_forced && !removed.is_empty() {
                return Err(self.conflict(ConflictKind::Rewritten, piece, row, row, removers(self)));
            }
        }
        let has_text = |row: usize| !words::is_blank(self.text(row));
        // A blank line counts as lost only if the piece has no line left.
        let mut lost = gone.iter().copied().find(|&row| has_text(row));
        if lost.is_none() && live.is_empty() {
            lost = gone.first().copied();
        }
        let restore = if removed.is_empty() {
            Restore::Now
        } else if let Some(row) = lost {
            if live.iter().any(|&row| has_text(row)) {
                return Err(self.conflict(ConflictKind::Rewritten, piece, row, row, removers(self)));
            }
            Restore::WithUndoOf(self.line(row).removed.expect("it is gone"))
        } else {
            self.place_for(piece, &removed, live.is_empty())?
        };
        Ok(PiecePlan { piece, live, gone, removed, restore })
    }

    /// Where only part of a hunk goes back, that part must not open or close a bracket by itself.
    fn check_brackets(&self, plans: &[PiecePlan]) -> Result<(), UndoConflict> {
        let Some(plan) = plans.iter().find(|plan| !plan.gone.is_empty()) else { return Ok(()) };
        let balance = |rows: &[usize]| rows.iter().map(|&row| words::balance(self.text(row))).sum::<i64>();
        let undone: i64 = plans
            .iter()
            .map(|plan| balance(&plan.live) - if plan.restore == Restore::Now { balance(&plan.removed) } else { 0 })
            .sum();
        let done: i64 =
            plans.iter().map(|plan| balance(&plan.live) + balance(&plan.gone) - balance(&plan.removed)).sum();
        if undone == 0 || undone == done {
            return Ok(());
        }
        let row = plan.gone.iter().copied().find(|&row| words::balance(self.text(row)) != 0).unwrap_or(plan.gone[0]);
        let removers = plans.iter().flat_map(|plan| &plan.gone).filter_map(|&row| self.line(row).removed).collect();
        Err(self.conflict(ConflictKind::Rewritten, plan.piece, row, row, removers))
    }
}
