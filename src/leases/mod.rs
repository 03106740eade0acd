//! Leases. File reservations and named locks are one mechanism, with one queue and one expiry.

mod check;
mod desk;
pub mod fence;
mod grant;
mod lease;
mod lock_name;
mod pool;
mod queue;
mod release;
pub mod remains;
mod renew;
mod reserve;
pub mod resolve;
mod stop;
pub mod table;
mod view;
pub mod waiters;

pub use check::{Check, MyReservations};
pub use desk::{Desk, Ending};
pub use grant::{Blocked, Outcome, PULSE, Queueing};
pub use lease::{Claim, Conflict, Lease, Rules, Target};
pub use lock_name::LockName;
pub use release::{Release, Selection};
pub use renew::Renew;
pub use reserve::Reserve;
pub use stop::Stop;
pub use view::{ConflictView, LeaseView, Refusal};
