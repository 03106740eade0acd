//! Named locks and host resources.
//!
//! A lock is a lease on a name. This module decides which store a name lives in, stands for a
//! project's agent in the host's store, and knows which processes belong to a resource.

mod foresight;
mod host;
mod kill;
mod launches;
mod list;
mod lock;
mod names;
mod profile;
mod reap;
mod resources;
mod run;
mod survey;
mod unlock;

pub use host::{attend, leave_host};
pub use kill::{Kill, Safety, Victims};
pub use list::ListLocks;
pub use lock::Lock;
pub use reap::{Reap, problems};
pub use run::{Ran, Run};
pub use unlock::{RenewLock, Unlock};
