//! What an operation is given: the project, the caller, and the meaning of its path arguments.
//!
//! This layer knows no command, and does not know how a caller is traced to its agent.

pub mod argument;
mod call;
mod environment;
mod operation;
pub mod outage;
pub mod patterns;
mod project;
mod shared_store;
mod wait;

pub use call::{BATCH, Call, Origin, Transport};
pub use environment::Environment;
pub use operation::{Operation, Reply, Wait};
pub use project::Project;
pub use wait::{Sleep, WaitLoop};
