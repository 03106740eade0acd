//! Several worktrees: where each agent's work is, which branches would conflict, and landing them in turn.

mod forecast;
mod land;
pub mod places;

pub use forecast::{Forecast, changed_elsewhere, tell_of_conflicts};
pub use land::{Land, Pull, finish_interrupted};
pub use places::Place;
