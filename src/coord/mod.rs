//! The coordination tables: agents, their mail, and the leases with their queue.
//!
//! File reservations, named locks and tasks are one mechanism, with one queue and one expiry.
//! This layer is given a transaction. It knows no project, ledger, git or file. Each group of
//! modules below uses only those before it.

pub mod activity;
pub mod agents;
pub mod denials;

pub mod forget;
pub mod messages;
pub mod news;
pub mod notices;

pub mod abandoned_locks;
pub mod fence;
pub mod heads_up;
mod lease;
pub mod leases;
mod lock_name;
pub mod waiters;

pub mod asks;
pub mod old_mail;

mod lease_tx;
mod lease_view;
pub mod tasks;

pub use activity::Activity;
pub use agents::Agent;
pub use denials::Objection;
pub use lease::{Conflict, EndReason, Lease, LeaseRequest, Rules, Target};
pub use lease_tx::{Blocked, LeaseTx, Outcome, Outlook, PULSE, Queueing};
pub use lease_view::{ConflictView, LeaseView, Refusal};
pub use leases::LeaseIndex;
pub use lock_name::LockName;
pub use messages::{Message, Subject, ThreadId};
pub use notices::{Notice, Topic};
