//! Parts of sentences that denials, notes and notices share.

use bstr::ByteSlice;

use crate::{
    base::{AgentName, text},
    ledger::{Authors, Credit, Evidence},
};

/// A line of a user's file, safe and short enough for a message.
pub fn shown(line: &[u8]) -> String {
    text::one_line(&text::shorten(line.to_str_lossy().trim_end(), 160).replace('\t', "    "))
}

/// An agent's name with its task, as in `bob ("Rename it")`.
pub fn with_task(name: &AgentName, task: &str) -> String {
    if task.is_empty() { name.to_string() } else { format!("{name} ({})", text::quote(&text::shorten(task, 80))) }
}

/// Who made an edit, for the start of a sentence.
pub fn maker(authors: &Authors, credit: &Credit) -> String {
    match credit.author.and_then(|author| authors.name(author)) {
        Some(name) => with_task(&name, &credit.task),
        None if credit.is_uncertain() => format!("{} or the user", text::list(authors.makers(credit))),
        None if credit.evidence == Evidence::Git => "git".to_owned(),
        None => "the user or a tool".to_owned(),
    }
}
