//! Reading the ledger: who wrote each line, what each agent did, and one agent's patch.

mod blame;
mod contributions;
mod diff;
mod export;
pub mod patch;

pub use blame::Blame;
pub use contributions::Contributions;
pub use diff::Diff;
pub use export::Export;
