//! Who is calling: tracing a hook, a shell or a connection to its agent.
//!
//! This layer knows no command and no edit, and knows a client only by its properties.

pub mod bindings;
mod resolve;
pub mod session;
pub mod session_cache;
pub mod shared_names;
#[cfg(test)]
mod tests;
pub mod tool_calls;

pub use resolve::{Resolved, enrol_unnamed, is_session, named_by_variable, resolve, resolve_fully};
