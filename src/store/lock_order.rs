//! The order of the two stores' write locks: the coordination store's first, and then the ledger's.
//!
//! Two processes that took them in opposite orders would hold each other up until one timed out.
//! Reading takes no lock, and is allowed anywhere.

use std::cell::Cell;

thread_local! {
    static HOLDS_LEDGER: Cell<bool> = const { Cell::new(false) };
}

/// Marks this thread as the ledger's writer, for as long as it lives.
pub struct LedgerHeld(());

impl LedgerHeld {
    pub fn mark() -> Self {
        HOLDS_LEDGER.set(true);
        Self(())
    }
}

impl Drop for LedgerHeld {
    fn drop(&mut self) {
        HOLDS_LEDGER.set(false);
    }
}

pub(super) fn before_coordination_write() {
    debug_assert!(!HOLDS_LEDGER.get(), "the coordination store was written to while the ledger was locked");
}
