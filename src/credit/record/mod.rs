//! Turning a changed file into edits. It returns what it has recorded as events, and knows of no loss and no notice.

mod event;
mod git_lookup;
mod gone_files;
mod half_written;
mod origins;
mod recorder;
mod renames;

pub use event::{Edited, Event, RecordedFile};
pub use git_lookup::GitLookup;
pub use recorder::Recorder;
