//! Changes to code whose lines repeat: which lines each one gets, and what a commit or a revert of it makes.

use super::*;

fn function(name: &str) -> String {
    format!("func {name}() error {{|\t{name}Work()|\treturn nil|}}")
}

fn file(names: &str) -> String {
    Vec::from_iter(names.split(' ').map(function)).join("||")
}

fn story(versions: &[&str]) -> Weave {
    let versions = Vec::from_iter(versions.iter().map(|names| file(names)));
    woven(&Vec::from_iter(versions.iter().map(String::as_str)))
}

#[test]
fn either_of_two_neighbouring_functions_is_committed_and_reverted_alone() {
    // The three versions, then the file with only the first edit, and with only the second.
    let table = [
        (["a z", "a m z", "a m n z"], "a m z", "a n z"),
        (["a z", "a m z", "a n m z"], "a m z", "a n z"),
        (["a", "a m", "a m n"], "a m", "a n"),
        (["z", "m z", "n m z"], "m z", "n z"),
        (["a b z", "a m b z", "a m z"], "a m b z", "a z"),
        (["a b z", "a b m z", "a m z"], "a b m z", "a z"),
        (["a b", "a m b", "m b"], "a m b", "b"),
        (["a b c", "a c", "c"], "a c", "b c"),
        (["a b c", "a c", "a"], "a c", "a b"),
    ];
    for (versions, first, second) in table {
        let weave = story(&versions);
        for (edit, alone, without) in [(1, first, second), (2, second, first)] {
            let committed = weave.against(Some(&bytes(&file(versions[0])))).compose(&|id| id == edit);
            assert_eq!(committed, Ok(Some(bytes(&file(alone)).to_vec())), "commit of {edit} in {versions:?}");
            assert_eq!(undo(&weave, edit), file(without), "revert of {edit} in {versions:?}");
        }
    }
}

#[test]
fn a_new_function_takes_no_line_from_an_older_one_that_began_the_same() {
    let test = |name: &str| format!("#[test]|fn {name}() {{|    check_{name}();|}}");
    let [first, old, new] = ["first", "old", "new"].map(test);
    let source = woven(&[&first, &format!("{first}||{old}")]);
    let mut weave = source.clone();
    weave.apply(&change(2, Some(bytes(&first)), true));
    weave.apply(&Change { sources: &[&source], ..change(3, Some(bytes(&format!("{first}||{new}"))), false) });
    assert_eq!(blame(&weave), "000033333");
}

#[test]
fn a_new_function_is_not_taken_for_a_committed_one_that_was_deleted_before_the_file_was_first_seen() {
    let file = |names: &[&str]| {
        Vec::from_iter(names.iter().map(|name| format!("#[test]|fn {name}() {{|    check_{name}();|}}"))).join("||")
    };
    let weave = woven(&[&file(&["first"]), &file(&["first", "new"])]);
    let composed = weave.against(Some(&bytes(&file(&["first", "old"])))).compose(&|id| id == 1).unwrap().unwrap();
    assert!([["first", "old", "new"], ["first", "new", "old"]].iter().any(|names| bytes(&file(names)) == composed));
}

fn numbered(word: &str, count: usize) -> String {
    Vec::from_iter((0..count).map(|number| format!("{word}_{number}()"))).join("|")
}

#[test]
fn a_line_is_not_put_back_into_a_long_block_that_is_gone() {
    for length in [5, 3000] {
        let body = numbered("    step", length);
        let versions = [
            &format!("top()|def f():|{body}|    last()|end()"),
            &format!("top()|def f():|{body}|end()"),
            "top()|end()",
        ];
        assert_eq!(undo(&woven(&versions), 1), "top()|end()", "{length}");
    }
}

#[test]
fn a_line_is_not_put_back_beside_its_copy_however_many_lines_came_with_that() {
    for (length, is_conflict) in [(2, false), (100, true)] {
        let written = format!("top()|open_the_door()|{}|end()", numbered("step", length));
        let result = undo(&woven(&["top()|open_the_door()|end()", "top()|end()", &written]), 1);
        assert_eq!(result, if is_conflict { "Duplicate" } else { &written }, "{length}");
    }
}
