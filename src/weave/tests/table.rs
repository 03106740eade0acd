//! The table of what reverting edit 1 does, given what edits 2 and 3 did.

use super::*;

#[track_caller]
fn check(versions: &[&str], expected: &str) {
    assert_eq!(undo(&woven(versions), 1), expected, "{versions:?}");
}

#[test]
fn others_wrote_beside_or_between() {
    check(&["a|b|c", "a|new|b|c", "a|new|bob|b|c"], "a|bob|b|c");
    check(&["a|b|c", "a|B1|c", "a|bob|B1|c|end2"], "a|bob|b|c|end2");
    check(&["a|b|c", "a|c", "a|c|bob"], "a|b|c|bob");
    check(&["a|z", "a|one|two|z", "a|one|bob|two|z"], "a|bob|z");
    check(&["x = 1|y = 1", "x = 2|y = 2", "x = 2|bob|y = 2"], "x = 1|bob|y = 1");
    check(&["fn a() {|}", "fn b() {|}", "fn b() {|    bob();|}"], "fn a() {|    bob();|}");
}

#[test]
fn added_functions_leave_no_blank_or_brace() {
    let base = "fn a() {|    one();|}||fn z() {|    last();|}";
    check(
        &[base, "fn a() {|    one();|}||fn m() {|    two();|}||fn n() {|    three();|}||fn z() {|    last();|}"],
        base,
    );
    check(&["fn a() {|}", "fn a() {|}||fn b() {|}", "fn a() {|}||fn b() {|}||fn c() {|}"], "fn a() {|}||fn c() {|}");
}

#[test]
fn a_changed_block_keeps_its_own_closing_line() {
    let versions = ["fn a() {|    one();|}", "fn a() {|    two();|}||fn b() {|    three();|}"];
    assert_eq!(blame(&woven(&versions)), "0101111");
    check(&versions, versions[0]);
}

#[test]
fn an_embedded_line_is_a_conflict() {
    check(&["f|end", "f|return a|end", "f|return a + b|end"], "Embedded");
    check(&["limit = 1", "limit = max_size", "cap = min(max_size, 9)"], "Embedded");
    check(&["f", "f|return a", "f|return a + b", "f|yield b * a + c"], "Embedded");
    check(&["if a < b:", "if a <= b:", "if a <= c:"], "Embedded");
    check(&["f", "f|call(alpha, beta)", "f|call(|    alpha,|    gamma,|    beta)"], "Embedded");
}

#[test]
fn an_outright_rewrite_stands() {
    check(&["a|x = 1|z", "a|x = 2|z", "a|x = 3|z"], "a|x = 3|z");
    check(&["a|old|z", "a|alice|z", "a|z"], "a|z");
    check(&["a|z", "a|one|two|three|z", "a|one|bob|three|z"], "a|bob|z");
    check(&["x = 1|y = 1", "x = 2|y = 2", "x = 3|y = 2"], "x = 3|y = 1");
    assert_eq!(woven(&["x = 1", "x = 2", "x = 3"]).undo(&|id| id == 1, Strategy::Skip, 9).superseded, [(1, 2)]);
}

#[test]
fn the_older_text_returns_once_the_rewrite_is_reverted_too() {
    let first = woven(&["x = 1", "x = 2", "x = 3"]).undo(&|id| id == 1, Strategy::Skip, 3).weave;
    assert_eq!(undo(&first, 2), "x = 1");
    assert_eq!(undo(&woven(&["x = 1", "x = 2", "x = 3"]), 2), "x = 2");
}

#[test]
fn a_hunk_that_cannot_go_back_around_a_rewrite_is_a_conflict() {
    check(&["a|old|z", "a|one|two|z", "a|one|bob|z"], "Rewritten");
    check(&["a", "a|fn f() {|    work();|}", "a|mod other {|    work();|}"], "Rewritten");
    check(&["a", "a|fn f() {|    work();|}", "a|fn f() {|    bob;|}"], "Rewritten");
}

#[test]
fn lines_inside_a_block_are_a_conflict() {
    check(&["a", "a|fn f() {|    one();|}", "a|fn f() {|    one();|    bob();|}"], "Nested");
    check(&["a", "a|def f():|    one()", "a|def f():|    one()|    bob()"], "Nested");
    check(&["a", "a|list = [|one,|]", "a|list = [|one,|bob,|]"], "Nested");
    check(&["go()", "if ready:|    go()", "if ready:|    go()|    bob()"], "Nested");
    check(&["go()|z", "if ready:|    go()|z", "if ready:|    go()|z|bob"], "go()|z|bob");
}

#[test]
fn never_a_duplicate_and_never_a_stray_line() {
    check(&["a|b|c", "a|c", "a|b|c"], "a|b|c");
    check(&["a|b1|b2|c", "a|c", "a|b1|c"], "Duplicate");
    check(&["import os|import re|x", "import re|x", "import re|x|import os"], "Duplicate");
    check(&["a|fn f() {|    one();|    two();|}|z", "a|fn f() {|    one();|}|z", "a|z"], "a|z");
    check(&["def f():|    one()|    two()||z", "def f():|    one()||z", "|z"], "|z");
    check(&["a|p|x|q|z", "a|p|q|z", "a|other|z"], "Orphaned");
}

#[test]
fn the_same_text_elsewhere_stays() {
    check(&["a|b", "a|log()|b", "a|log()|b|log()"], "a|b|log()");
}

#[test]
fn a_move_keeps_the_author() {
    let versions = [
        "first|second|third|fourth",
        "alice wrote this long line|first|second|third|fourth",
        "first|second|third|alice wrote this long line|fourth",
    ];
    assert_eq!(blame(&woven(&versions)), "00010");
    check(&versions, "first|second|third|fourth");
    assert_eq!(undo(&woven(&versions), 2), versions[1]);
    // What the moved line had replaced comes back in the new place.
    check(
        &[
            "fn f() {|    old();|}|p|q|r|s|t",
            "fn f() {|    brand_new_call();|}|p|q|r|s|t",
            "p|q|r|s|t|fn f() {|    brand_new_call();|}",
        ],
        "p|q|r|s|t|fn f() {|    old();|}",
    );
    // Too short to be sure of, among other changes.
    check(&["p|q|r|s", "p|go|q|r|s", "p|q|r|s|go|more"], "Embedded");
}

#[test]
fn a_reformat_keeps_the_author() {
    let versions = ["a();", "a();|fn f(x:u8){g(x,'y')}", "a();|fn f(x: u8) {|    g(|        x,|        \"y\",|    )|}"];
    assert_eq!(blame(&woven(&versions)), "0111111");
    check(&versions, "a();");
    assert_eq!(undo(&woven(&versions), 2), versions[1]);
    assert_eq!(blame(&woven(&["", "xs.map(x => x)", "xs.map((x) => x);"])), "1");
    assert_eq!(blame(&woven(&["", "v = a + b * c", "v = (a + b) * c"])), "2");
}

#[test]
fn what_returns_into_an_indented_block_is_indented() {
    let weave = woven(&["p()|x = 1|q()", "p()|x = 2|q()", "if ready:|    p()|    x = 2|    q()"]);
    let first = weave.undo(&|id| id == 1, Strategy::Skip, 3).weave;
    assert_eq!(shown(&first), "if ready:|    p()|    x = 1|    q()");
    assert_eq!(undo(&first, 2), "p()|x = 1|q()");
}

#[test]
fn every_hunk_of_a_long_file_goes_back() {
    let text = |row: &dyn Fn(usize) -> String| (0..6000).map(row).collect::<Vec<_>>().join("|");
    let base = text(&|n| format!("row number {n}"));
    let changed =
        |n: usize| if n.is_multiple_of(2) { format!("entry {n} of alice") } else { format!("row number {n}") };
    let alice = text(&changed);
    assert_eq!(undo(&woven(&[&base, &alice, &text(&|n| changed(5999 - n))]), 2), alice);
    let indented = |lines: &str| format!("if ready:|    {}", lines.replace('|', "|    "));
    assert_eq!(undo(&woven(&[&base, &alice, &indented(&alice)]), 1), indented(&base));
}

#[test]
fn line_endings_move_no_credit_and_go_back_exactly() {
    for (base, edited, credit) in [
        ("a\nb\n", "a\r\nnew\r\nb\r\n", "010"),
        ("a", "a\nnew", "01"),
        ("a\r\nb", "a\r\nb\r\nnew\r\n", "001"),
        ("a\n", "\u{feff}a\nnew\n", "01"),
    ] {
        let mut weave = Weave::default();
        weave.apply(&change(0, Some(base.into()), false));
        weave.apply(&change(1, Some(edited.into()), true));
        assert_eq!(blame(&weave), credit, "{edited:?}");
        assert_eq!(weave.undo(&|id| id == 1, Strategy::Skip, 2).weave.render().unwrap(), base.as_bytes());
    }
    let mut weave = woven(&["a|old", "a|alice"]);
    weave.apply(&change(2, Some("a\r\nalice\r\n".into()), false));
    assert_eq!(weave.undo(&|id| id == 1, Strategy::Skip, 3).weave.render().unwrap(), b"a\r\nold\r\n");
}

#[test]
fn skipping_keeps_only_the_hunk_in_conflict_and_forcing_names_who_lost() {
    let weave = woven(&["p|q|r|s", "one|p|q|r|s|return a", "one|p|q|bob|r|s|return a + b"]);
    assert_eq!(shown(&weave.undo(&|id| id == 1, Strategy::Skip, 3).weave), "p|q|bob|r|s|return a + b");
    let forced = weave.undo(&|id| id == 1, Strategy::Force, 3);
    assert_eq!((shown(&forced.weave).as_str(), Vec::from_iter(forced.forced)), ("p|q|bob|r|s", vec![2]));
    assert_eq!((forced.conflicts[0].line, &forced.conflicts[0].other_text[..]), (7, &b"return a + b"[..]));
}

#[test]
fn an_edit_tools_own_text_settles_which_line_is_new() {
    let mut weave = woven(&["x|x|x"]);
    weave.apply(&Change { untouched: (1, 2), ..change(1, Some(bytes("x|x|x|x")), true) });
    assert_eq!(blame(&weave), "0100");
}

#[test]
fn the_next_item_of_a_list_depends_on_the_comma_before_it() {
    check(&["[|  one|]", "[|  one,|  two|]", "[|  one,|  two,|  three|]"], "Embedded");
    check(&["[|  one|]", "[|  one,|  two|]", "[|  one,|  two,|]"], "[|  one|]");
}

#[test]
fn an_inserted_block_does_not_take_its_neighbours_blank_line() {
    let (base, a, b) = ("fn main() {|}", "||fn a() {|    one();|}", "||fn b() {|    two();|}");
    let versions = [base, &format!("{base}{a}"), &format!("{base}{b}{a}")];
    assert_eq!(blame(&woven(&versions)), "0022221111");
    check(&versions, &format!("{base}{b}"));
}
