//! The commit guard, with real git.

mod carrying;
mod lines;
mod paths;
