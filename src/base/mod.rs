//! The vocabulary that every layer shares. Nothing here imports from the rest of the crate.

pub mod env;
pub mod error;
pub mod id;
pub mod limits;
pub mod page;
pub mod path;
pub mod text;
pub mod time;

pub use error::{Code, Error, IoContext, Result};
pub use path::RepoPath;
pub use time::Time;
