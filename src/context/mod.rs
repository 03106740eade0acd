//! What an operation is given: the project, the caller, and the meaning of its path arguments.
//!
//! This layer knows no command, and does not know how a caller is traced to its agent.

mod call;
mod operation;
pub mod patterns;
mod project;
mod shared_store;
mod wait;

pub use call::Call;
pub use call::Origin;
pub use call::Transport;
pub use operation::Operation;
pub use operation::Reply;
pub use operation::Wait;
pub use project::Project;
pub use wait::Sleep;
pub use wait::WaitLoop;
