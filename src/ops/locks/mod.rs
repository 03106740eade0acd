//! Named locks and host resources.
//!
//! A lock is a lease on a name. This module decides which store a name lives in, stands for a
//! project's agent in the host's store, and knows which processes belong to a resource.

pub(super) mod host;
mod kill;
pub mod launches;
mod list;
pub mod lock;
pub mod names;
mod profile;
mod reap;
mod resources;

pub mod processes;
mod unlock;

pub use host::{has_host_business, host_locks, leave_host, sync_host_locks};
pub use kill::{Kill, KillScope, Safety};
pub use list::ListLocks;
pub use lock::Lock;
pub use names::Scope;
pub use reap::{Reap, problems};
pub use unlock::{RenewLock, Unlock};
