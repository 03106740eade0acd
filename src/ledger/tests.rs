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
            let mut edit =
                ledger.draft_edit(&path, parent, Some(ledger.save(&content(text), None)?), Credit::default(), 0);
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

#[test]
fn versions_are_stored_as_differences_and_come_back_whole_whichever_are_dropped() {
    // The last starts as a dictionary of zstd's does.
    for (lines, start) in [(0, &b""[..]), (400, b""), (30_000, b""), (400, b"\x37\xa4\x30\xec")] {
        let (scratch, mut random) = (Scratch::new(), fastrand::Rng::with_seed(lines as u64));
        let mut line = || format!("\tvalue := call({})\n", random.u64(..));
        let mut text = Vec::from_iter((0..=lines).map(|_| line()));
        let mut all = Vec::new();
        for round in 0..70 {
            text[round * 37 % (lines + 1)] = line();
            all.push(Content::new([start, text.concat().as_bytes()].concat().into(), Default::default()));
        }
        let store = |ledger: &LedgerTx| {
            let mut like = None;
            for content in &all {
                like = Some(ledger.save(content, like)?);
                ledger.append(&mut ledger.draft_edit(&RepoPath::new("a"), None, like, Credit::default(), 0), None)?;
            }
            prune::size(ledger)
        };
        let size = LedgerTx::open(&scratch.repo, store).unwrap() as usize;
        let most = all[0].bytes.len() * if lines == 400 { 2 } else { 7 };
        assert!(lines == 0 || !start.is_empty() || size < most, "{size} bytes for {lines} lines");
        let versions = Vec::from_iter(all.iter().rev().map(|content| content.version));
        let stored = || Vec::from_iter(read_contents(&scratch.repo, &versions).unwrap().into_iter().map(|it| it.bytes));
        assert!(stored().iter().eq(all.iter().rev().map(|content| &content.bytes)));

        let drop_some = |ledger: &LedgerTx| {
            ledger.tx.execute("DELETE FROM edits WHERE id % 5 < 2", &[])?;
            ledger.drop_unused_contents()
        };
        assert_eq!(LedgerTx::open(&scratch.repo, drop_some).unwrap(), 28);
        let left = all.iter().enumerate().rev().filter(|(index, _)| (index + 1) % 5 >= 2);
        assert!(stored().iter().eq(left.map(|(_, content)| &content.bytes)));
    }
}
