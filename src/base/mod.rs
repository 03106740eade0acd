//! The vocabulary that every layer shares. Nothing here imports from the rest of the crate.

mod agent_name;
pub mod env;
pub mod error;
pub mod file;
mod file_mode;
pub mod id;
pub mod limits;
pub mod page;
mod parallel;
pub mod path;
pub mod poll;
pub mod progress;
pub mod secrets;
pub mod state_file;
pub mod text;
pub mod time;
mod wording;

pub use agent_name::AgentName;
pub use error::{Code, Error, IoContext, Result};
pub use file_mode::FileMode;
pub use id::LeaseId;
pub use parallel::in_parallel;
pub use path::RepoPath;
pub use state_file::StateFile;
pub use time::{Clock, Time};
pub use wording::{Reader, Wording};
