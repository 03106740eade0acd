//! The only code that knows git.
//!
//! Finding a repository and reading `HEAD` happen in this process, because every call needs them.
//! Everything else asks the `git` program, which is right about every index format, object format
//! and filter that the user's git supports.

mod command;
mod paths;
mod repo;

pub use command::Git;
pub use repo::Repo;

/// The hexadecimal name of a git object.
pub type ObjectId = String;
