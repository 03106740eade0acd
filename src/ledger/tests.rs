//! The journal, and what `gc` keeps.

use std::{collections::BTreeSet, time::Duration};

use super::{
    journal::{FileWrite, WritePlan},
    *,
};
use crate::{
    base::{Code, RepoPath},
    git::scratch::Scratch,
};

fn content(text: &str) -> Content {
    Content::new(text.to_owned().into(), Default::default())
}

#[test]
fn the_journal_replaces_only_a_file_that_is_as_planned() {
    let scratch = Scratch::new();
    let (old, new) = (content("one\n"), content("two\n"));
    let (path, before, after) = (RepoPath::new("b.txt"), Some(old.version), Some(new.version));
    let files = vec![FileWrite { path, edit_before: None, before, after, parent: None, detail: Detail::default() }];
    let (kind, summary) = (RewriteKind::Revert, "a revert".to_owned());
    let plan = WritePlan { kind, author: None, summary, undoes: None, files, contents: vec![old, new] };

    scratch.sh("echo typed >>b.txt");
    assert_eq!(journal::apply(&scratch.repo, &plan).err().map(|error| error.code), Some(Code::Changed));
    assert_eq!(scratch.sh("cat b.txt; git checkout -q b.txt"), "one\ntyped\n");
    let id = journal::apply(&scratch.repo, &plan).unwrap().id;
    assert_eq!(scratch.sh("cat b.txt"), "two\n");
    let entries = LedgerTx::open(&scratch.repo, |ledger| ledger.open_entries()).unwrap();
    assert_eq!(Vec::from_iter(entries.iter().map(|entry| entry.id)), [id]);
}

#[test]
fn pruning_keeps_what_follows_a_kept_edit_and_the_state_that_it_starts_from() {
    let check = |ledger: &LedgerTx| {
        let (path, mut parent) = (RepoPath::new("a.txt"), None);
        for text in ["1\n", "2\n", "3\n", "4\n"] {
            let mut edit = ledger.draft_edit(&path, parent, Some(ledger.save(&content(text))?), Credit::default(), 0);
            parent = Some(ledger.append(&mut edit, None)?);
        }
        assert_eq!(prune::older_than(ledger, ledger.tx.now, &BTreeSet::new())?, (0, 0));
        prune::older_than(ledger, ledger.tx.now + Duration::from_secs(1), &BTreeSet::from([3]))?;
        let left = Vec::from_iter(ledger.edits_after(0)?.into_iter().map(|edit| (edit.id, edit.parent)));
        assert_eq!(left, [(2, None), (3, Some(2)), (4, Some(3))]);
        Ok(())
    };
    LedgerTx::open(&Scratch::new().repo, check).unwrap();
}
