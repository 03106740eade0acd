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

#[test]
fn a_commit_of_a_blocks_first_line_takes_only_what_is_deleted() {
    let base = "- fruit|- tools|  - hammer for nails|- cars";
    // The other edit deletes the rest of the block, rewrites it, or rewrites it twice.
    let table: [(&[&str], &str); 3] = [
        (&["- fruit|- tools|- cars", "- fruit|- cars"], "- fruit|- cars"),
        (&["- fruit|- tools|  - saw|- cars", "- fruit|  - saw|- cars"], "- fruit|  - hammer for nails|- cars"),
        (
            &["- fruit|- tools|  - saw|- cars", "- fruit|- tools|  - axe|- cars", "- fruit|  - axe|- cars"],
            "- fruit|  - hammer for nails|- cars",
        ),
    ];
    for (versions, expected) in table {
        let pending = woven(&[&[base], versions].concat()).against(Some(&bytes(base)));
        let composed = pending.compose(&|id| id == versions.len() as EditId);
        assert_eq!(composed, Ok(Some(bytes(expected).to_vec())), "{versions:?}");
    }
}

#[test]
fn a_blank_line_keeps_its_place_beside_a_function_that_a_revert_brought_back() {
    let mut weave = story(&["a x m y z", "a x y z", "a z"]).undo(&|id| id == 1, Strategy::Skip, 3).weave;
    assert_eq!(shown(&weave), file("a m z"));
    weave.apply(&change(4, Some(bytes(&file("m z"))), true));
    assert_eq!(shown(&weave), file("m z"));
    assert!(!weave.against(Some(&bytes(&file("a x m y z")))).counts().contains_key(&BASE));
}

#[test]
fn a_line_is_never_parted_from_the_one_that_gives_it_its_meaning() {
    // The base, one edit, a later one, and whether that needs the first.
    let table = [
        ("def b(): pass", "def n(): pass|def b(): pass", "@cache|def n(): pass|def b(): pass", true),
        ("fn b() {}", "fn n() {}|fn b() {}", "#[cfg(test)]|fn n() {}|fn b() {}", true),
        ("[package]|a = 1", "[package]|a = 1|[deps]|b = 2", "[package]|a = 1|[deps]|b = 2|c = 3", true),
        ("steps:|- a", "steps:|- a|other:|- b", "steps:|- a|other:|- b|- c", true),
        ("for i in y:|  a()", "for i in y:|  a()|if x:|  b()", "for i in y:|  a()|if x:|  b()|else:|  c()", true),
        ("int a;", "int a;|#ifdef W|int b;|#endif", "int a;|#ifdef W|int b;|#else|int c;|#endif", true),
        ("text", "text|```sh|make|```", "text|```sh|make|run|```", true),
        ("<p>a</p>", "<p>a</p>|<ul>|<br>|</ul>", "<p>a</p>|<ul>|<br>|<li>c</li>|</ul>", true),
        ("[deps]|a = 1", "[deps]|a = 1|b = 2", "[deps]|a = 1|b = 2|c = 3", false),
        ("if x:|  a()", "if x:|  a()|elif y:|  b()", "if x:|  a()|elif y:|  b()|else:|  c()", false),
        ("steps:|- a", "steps:|- a|- b", "steps:|- a|- b|- c", false),
        ("all:|\ta", "all:|\ta|\tb", "all:|\ta|\t@echo c|\tb", false),
        ("@a|def b(): pass", "@a|@c|def b(): pass", "@a|@d|@c|def b(): pass", false),
        ("text", "text|```|make|```", "text|```|make|```|more words", false),
        ("<head>|</head>", "<head>|<meta a>|</head>", "<head>|<meta a>|<link b>|</head>", false),
    ];
    for (base, first, second, is_needed) in table {
        let weave = woven(&[base, first, second]);
        assert_eq!(weave.against(Some(&bytes(base))).compose(&|id| id == 2).is_err(), is_needed, "{second}");
        assert_eq!(undo(&weave, 1) == "Nested", is_needed, "{second}");
    }
}

#[test]
fn another_item_in_the_place_of_a_deleted_one_is_no_copy_of_it() {
    for (start, end) in [("|[[bin]]", ""), ("<li>", "|</li>")] {
        let [load, save, flush] = ["load", "save", "flush"].map(|name| format!("{start}|name = {name}{end}"));
        let weave = woven(&[&format!("top|{load}|{save}"), &format!("top|{load}"), &format!("top|{load}|{flush}")]);
        let either = [format!("top|{load}|{save}|{flush}"), format!("top|{load}|{flush}|{save}")];
        assert!(either.contains(&undo(&weave, 1)), "{}", undo(&weave, 1));
    }
}

#[test]
fn a_new_file_whose_first_lines_were_reverted_is_committed_with_the_rest() {
    let mut weave = Weave::default();
    weave.apply(&change(1, Some(bytes("first()")), true));
    weave.apply(&change(2, Some(bytes("first()|second()")), true));
    assert!(weave.against(None).compose(&|id| id == 2).is_err());
    let reverted = weave.undo(&|id| id == 1, Strategy::Skip, 3).weave;
    assert_eq!(reverted.against(None).compose(&|id| id == 2), Ok(Some(b"second()\n".to_vec())));
}

#[test]
fn a_deletion_of_a_part_of_what_another_state_lacks_is_its_own() {
    let source = woven(&["top|first()|middle()|second()|end", "top|first()|second()|end", "top|end"]);
    let mut weave = woven(&["top|first()|middle()|second()|end", "top|first()|second()|end"]);
    weave.apply(&Change { sources: &[&source], ..change(3, Some(bytes("top|second()|end")), false) });
    let counts = weave.against(Some(&bytes("top|first()|second()|end"))).counts();
    assert_eq!(Vec::from_iter(counts), [(3, Count { added: 0, removed: 1 })]);
}

#[test]
fn a_deletion_comes_back_from_a_stash_though_new_code_has_taken_its_place() {
    let source = story(&["a m z", "a z"]);
    let mut weave = story(&["a m z"]);
    weave.apply(&Change { sources: &[&source], ..change(2, Some(bytes(&file("a n z"))), false) });
    let composed = weave.against(Some(&bytes(&file("a m z")))).compose(&|id| id == 1);
    assert_eq!(composed, Ok(Some(bytes(&file("a z")).to_vec())));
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
    for (length, is_conflict) in [(2, false), (3000, true)] {
        let written = format!("top()|open_the_door()|{}|end()", numbered("step", length));
        let result = undo(&woven(&["top()|open_the_door()|end()", "top()|end()", &written]), 1);
        assert_eq!(result, if is_conflict { "Duplicate" } else { &written }, "{length}");
    }
}

#[test]
fn an_insertion_among_two_new_statements_does_not_part_the_old_call_from_its_check() {
    let check = |opener: &str| format!("\t{opener} {{|\t\treturn err|\t}}");
    let body = |statements: &[&str]| format!("func f() error {{|{}|\treturn nil|}}", statements.join("|"));
    let (call, new_call) = ("\tuser, err := load()", "\tname := user.Name()");
    let [old, new, inserted] =
        ["if err != nil", "if err := save(name); err != nil", "if err := check(name); err != nil"].map(check);
    let base = body(&[call, &old]);
    let weave = woven(&[&base, &body(&[new_call, &new]), &body(&[new_call, &inserted, &new])]);
    let composed = weave.against(Some(&bytes(&base))).compose(&|id| id == 2);
    assert_eq!(composed, Ok(Some(bytes(&body(&[call, &old, &inserted])).to_vec())));
}

#[test]
fn a_deletion_that_another_state_had_too_stays_above_the_new_function_below_it() {
    let source = story(&["a m z", "a z"]);
    let mut weave = story(&["a m z"]);
    weave.apply(&change(2, Some(bytes(&file("a m n z"))), true));
    weave.apply(&Change { sources: &[&source], ..change(3, Some(bytes(&file("a n z"))), false) });
    let composed = weave.against(Some(&bytes(&file("a m z")))).compose(&|id| id == 2);
    assert_eq!(composed, Ok(Some(bytes(&file("a m n z")).to_vec())));
}

#[test]
fn a_function_is_committed_wherever_the_commit_has_it_among_deleted_ones() {
    let long = "func m() error {|\tfirst()|\tsecond()|\tthird()|\treturn nil|}";
    let [a, n, z] = ["a", "n", "z"].map(function);
    let file = |functions: &[&str]| functions.join("||");
    let weave = woven(&[&file(&[&a, long, &z]), &file(&[&a, long, &n, &z]), &file(&[&a, &n, &z])]);
    let counts = weave.against(Some(&bytes(&file(&[&a, &n, long, &z])))).counts();
    assert!(!counts.contains_key(&1), "{counts:?}");
}

#[test]
fn a_new_test_keeps_its_attribute_though_that_is_all_that_another_state_has_left_of_one() {
    let test = |name: &str| format!("#[test]|fn {name}() {{|    check_{name}();|}}");
    let [a, n, z] = ["a", "n", "z"].map(test);
    let base = format!("{a}||{z}");
    let source = woven(&[&base, &format!("{a}||{}||{z}", test("m")), &format!("{a}||#[test]||{z}")]);
    let mut weave = woven(&[&base]);
    weave.apply(&Change { sources: &[&source], ..change(3, Some(bytes(&format!("{a}||{n}||{z}"))), false) });
    assert_eq!(Vec::from_iter(weave.against(Some(&bytes(&base))).counts().into_keys()), [3]);
}
