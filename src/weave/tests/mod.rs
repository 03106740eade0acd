//! In these tests a file is written with `|` between its lines, and edits count from 1.

mod code;
mod git;
mod properties;
mod restore;
mod table;

use bytes::Bytes;

use super::*;
use crate::base::FileMode;

fn bytes(text: &str) -> Bytes {
    if text.is_empty() { Bytes::new() } else { format!("{}\n", text.replace('|', "\n")).into() }
}

fn shown(weave: &Weave) -> String {
    String::from_utf8(weave.render().unwrap_or_default()).unwrap().trim_end_matches('\n').replace('\n', "|")
}

fn change(edit: EditId, content: Option<Bytes>, is_authored: bool) -> Change<'static> {
    Change {
        edit,
        content,
        mode: FileMode::Regular,
        is_authored,
        untouched: (0, 0),
        sources: &[],
        rules: Rules::LATEST,
    }
}

/// The first version is the base, and each later one an agent's edit.
fn woven(versions: &[&str]) -> Weave {
    let mut weave = Weave::default();
    for (edit, version) in (0..).zip(versions) {
        weave.apply(&change(edit, Some(bytes(version)), edit > 0));
        assert_eq!(weave.render().unwrap(), bytes(version));
    }
    weave
}

/// One digit for each line: the edit that wrote it.
fn blame(weave: &Weave) -> String {
    weave.blame().map(|(edit, _)| edit.to_string()).collect()
}

/// The text after undoing an edit, or the kind of its first conflict.
fn undo(weave: &Weave, edit: EditId) -> String {
    let undone = weave.undo(&|id| id == edit, Strategy::Skip, 99);
    match undone.conflicts.first() {
        Some(conflict) => format!("{:?}", conflict.kind),
        None => shown(&undone.weave),
    }
}

fn seeds() -> std::ops::Range<u64> {
    0..crate::base::env::text("TAGOUT_TEST_SEEDS").map_or(400, |count| count.parse().unwrap())
}
