//! Who is calling: tracing a hook, a shell or a connection to its agent.
//!
//! This layer knows no command and no edit, and knows a client only by its properties.

pub mod bindings;
pub mod recall;
mod resolve;
pub mod session;
pub mod shared_names;
pub mod tool_calls;

pub use resolve::{Resolved, enrol_unnamed, is_session, named_by_variable, resolve, resolve_fully};
