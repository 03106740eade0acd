//! What git brings into a weave, and what a commit has of it.

use super::*;

fn merged(mut own: Weave, source: &Weave, text: &str) -> Weave {
    own.apply(&Change { sources: &[source], ..change(9, Some(bytes(text)), false) });
    assert_eq!(shown(&own), text);
    own
}

/// A weave of another worktree, whose edits count from 5.
fn elsewhere(versions: &[&str]) -> Weave {
    let mut weave = woven(&versions[..1]);
    for (edit, version) in (5..).zip(&versions[1..]) {
        weave.apply(&change(edit, Some(bytes(version)), true));
    }
    weave
}

#[test]
fn a_merge_brings_additions_replacements_and_deletions() {
    let theirs = elsewhere(&["a|b|c|d|e|f|g", "a|added|b|C|d|f|g"]);
    for own in [woven(&["a|b|c|d|e|f|g", "a|b|c|d|e|f|g|ours"]), Weave::default()] {
        let weave = merged(own, &theirs, "a|added|b|C|d|f|g|ours");
        assert!(blame(&weave).starts_with("0505000"), "{}", blame(&weave));
        assert_eq!(undo(&weave, 5), "a|b|c|d|e|f|g|ours");
    }
}

#[test]
fn a_merge_brings_what_was_overwritten_there() {
    let weave = merged(
        woven(&["a|x = 1|z", "a|x = 1|z|ours"]),
        &elsewhere(&["a|x = 1|z", "a|x = 2|z", "a|x = 3|z"]),
        "a|x = 3|z|ours",
    );
    assert_eq!(undo(&weave, 6), "a|x = 2|z|ours");
    assert_eq!(shown(&weave.undo(&|id| id == 5 || id == 6, Strategy::Skip, 10).weave), "a|x = 1|z|ours");
}

#[test]
fn what_was_not_merged_brings_nothing() {
    let theirs = elsewhere(&["a|b|c|d", "a|theirs|b|d"]);
    let weave = merged(woven(&["a|b|c|d"]), &theirs, "a|b|c|d|by hand");
    assert_eq!((blame(&weave).as_str(), undo(&weave, 5).as_str()), ("00009", "a|b|c|d|by hand"));
    // A line that the file had before is not theirs for being the same.
    assert_eq!(blame(&merged(woven(&["a|theirs|b|c|d"]), &theirs, "a|theirs|b|c|d|more")), "000009");
}

#[test]
fn a_merged_function_keeps_its_own_brace() {
    let theirs = elsewhere(&["fn a() {|}", "fn a() {|}||fn theirs() {|}"]);
    let weave = merged(
        woven(&["fn a() {|}", "fn a() {|}||fn ours() {|}"]),
        &theirs,
        "fn a() {|}||fn ours() {|}||fn theirs() {|}",
    );
    assert_eq!(undo(&weave, 5), "fn a() {|}||fn ours() {|}");
    assert_eq!(undo(&weave, 1), "fn a() {|}||fn theirs() {|}");
}

fn compose(weave: &Weave, committed: &str, edit: EditId) -> String {
    match weave.against(Some(&bytes(committed))).compose(&|id| id == edit) {
        Ok(text) => String::from_utf8(text.unwrap()).unwrap().trim_end().replace('\n', "|"),
        Err(rests) => format!("rests on {}", rests[0].edit),
    }
}

#[test]
fn a_commit_takes_one_edits_lines_from_a_shared_hunk() {
    let weave = woven(&["a|b|z", "a|one|z", "a|one|two|z"]);
    assert_eq!(compose(&weave, "a|b|z", 1), "a|one|z");
    assert_eq!(compose(&weave, "a|b|z", 2), "a|b|two|z");
    assert_eq!(compose(&weave, "a|b|two|z", 1), "a|one|two|z");
    assert_eq!(
        Vec::from_iter(weave.against(Some(&bytes("a|b|z"))).counts()),
        [(1, Count { added: 1, removed: 1 }), (2, Count { added: 1, removed: 0 })]
    );
}

#[test]
fn a_commit_takes_the_right_brace() {
    let weave = woven(&["fn g() {|    old();|}", "", "fn h() {|    new();|}"]);
    assert_eq!(compose(&weave, "fn g() {|    old();|}", 1), "");
    let weave = woven(&["fn a() {|}", "fn a() {|}|fn b() {|}", "fn a() {|}|fn b() {|}|fn c() {|}"]);
    assert_eq!(compose(&weave, "fn a() {|}", 2), "fn a() {|}|fn c() {|}");
    assert_eq!(compose(&weave, "fn a() {|}|fn c() {|}", 1), "fn a() {|}|fn b() {|}|fn c() {|}");
}

#[test]
fn a_line_that_rests_on_an_uncommitted_one_is_refused() {
    let weave = woven(&["x = 1", "x = 2", "x = 3"]);
    assert_eq!(compose(&weave, "x = 1", 2), "rests on 1");
    assert_eq!(compose(&weave, "x = 1", 1), "x = 2");
    assert_eq!(compose(&weave, "x = 2", 2), "x = 3");
    assert_eq!(compose(&woven(&["a", "a|def f():|    one()", "a|def f():|    one()|    two()"]), "a", 2), "rests on 1");
}
