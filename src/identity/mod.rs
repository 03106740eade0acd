//! Who is calling: tracing a hook, a shell or a connection to its agent.
//!
//! This layer knows no command and no edit, and knows a client only by its properties.

pub mod bindings;
mod resolve;
pub mod session;
pub mod session_cache;
pub mod shared_names;
pub mod tool_calls;

pub use resolve::Resolved;
pub use resolve::enrol_unnamed;
pub use resolve::is_session;
pub use resolve::named_by_variable;
pub use resolve::resolve;
pub use resolve::resolve_fully;
