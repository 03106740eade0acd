//! Mail between agents, notices from tagout, and negotiation over a held file.

mod delivery;
mod escalate;
mod follow_up;
mod inbox;
mod log;
mod negotiate;
mod respond;
mod send;

pub use delivery::{Delivery, deliver};
pub use escalate::Escalate;
pub use inbox::Inbox;
pub use log::MailLog;
pub use negotiate::{Negotiate, Urgency};
pub use respond::{Respond, Response};
pub use send::SendMail;
