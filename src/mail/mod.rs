//! Mail between agents, notices from tagout, and negotiation over a held file.

mod answer;
pub mod asks;
mod delivery;
mod follow_up;
pub mod heads_up;
mod inbox;
mod log;
pub mod message;
mod negotiate;
mod notice;
mod prune;
mod send;

pub use answer::{Escalate, Respond, Response};
pub use delivery::{Delivery, deliver};
pub use inbox::Inbox;
pub use log::MailLog;
pub use message::{Message, ThreadId};
pub use negotiate::Negotiate;
pub use notice::{Topic, notify, withdraw};
pub use prune::prune;
pub use send::Send;
