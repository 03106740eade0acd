//! Credit, revert, restore and `tagout commit`.

mod commit;
mod commit_hooks;
mod crashes;
mod credit;
mod files;
mod formatters;
mod git_model;
mod git_work;
mod history;
mod replay;
mod restore;
mod revert;
