//! Finding lost work, and merging it back.

use std::collections::HashMap;

use super::*;

/// The merged text, or the kind of the first conflict.
fn merged(base: &str, saved: &str, present: &str) -> String {
    let merged = merge(&bytes(base), &bytes(saved), &bytes(present));
    match merged.conflicts.first() {
        Some(conflict) => format!("{:?}", conflict.kind),
        None => String::from_utf8(merged.content).unwrap().trim_end_matches('\n').replace('\n', "|"),
    }
}

#[test]
fn merging() {
    const BLOCK: &str = "fn parse_header() {|  read_all_of_it();|}";
    for (base, saved, present, expected) in [
        ("a|b|c", "a|new|b|c", "a|b|c|later", "a|new|b|c|later"),
        ("a|b", "a|saved|b", "a|later|b", "a|saved|later|b"),
        ("a|b|c", "a|B|c", "A|b|C", "A|B|C"),
        ("a|b|c", "a|c", "a|b|later|c", "a|later|c"),
        ("a|b|c|d", "a|d", "a|c|d", "a|d"),
        ("one = 1|two = 2", "one = 1|new|two = 2", "one = 10|two = 20", "one = 10|new|two = 20"),
        // Lines that are back, in whole or in part, are not doubled.
        ("a|z", "a|b|c|z", "a|b|c|later|z", "a|b|c|later|z"),
        ("a|z", "a|b|c|d|z", "a|c|later|z", "a|b|c|d|later|z"),
        ("a|z", "a|if x:|  b|  c|z", "a|if x:|  c|z", "a|if x:|  b|  c|z"),
        ("a|z", "a|x=f(1,2)|z", "a|x = f(1, 2)|z", "a|x = f(1, 2)|z"),
        ("1|2|3|4|5", &format!("{BLOCK}|1|2|3|4|5"), &format!("1|2|3|4|5|{BLOCK}"), &format!("1|2|3|4|5|{BLOCK}")),
        // A short line elsewhere is another line.
        ("1|2|3|4|5", "return|1|2|3|4|5", "1|2|3|4|5|return", "return|1|2|3|4|5|return"),
        ("a", "a|fn one() {|  1|}", "a|fn two() {|  2|}", "a|fn one() {|  1|}|fn two() {|  2|}"),
        (
            "fn a()|  1|2|3|4|fn b()|  5",
            "fn a()|  require_admin_rights()|  1|2|3|4|fn b()|  5",
            "fn a()|  1|2|3|4|fn b()|  require_admin_rights()|  5",
            "fn a()|  require_admin_rights()|  1|2|3|4|fn b()|  require_admin_rights()|  5",
        ),
        ("a", "a|#[cfg(unix)]|mod one;", "a|#[cfg(unix)]|mod two;", "a|#[cfg(unix)]|mod one;|#[cfg(unix)]|mod two;"),
        ("os|z", "os|json|logging|z", "logging|os|z", "logging|os|json|z"),
        ("a|old|z", "a|one|two|old|z", "a|one|other|z", "a|one|two|other|z"),
        // Lines do not land in another function, or around lines that have been indented.
        (
            "fn a()|  1|  2|  3|fn b()|  1|  2|  3",
            "fn a()|  1|  new|  2|  3|fn b()|  1|  2|  3",
            "fn b()|  1|  2|  3|fn a()|  1|  2|  3",
            "Orphaned",
        ),
        ("f():|  one|  two", "f():|  one|  new|  two", "f():|  with x:|    one|    two", "Orphaned"),
        ("a|x = 1|b", "a|x = 2|b", "a|x = 3|b", "Rewritten"),
        ("a|x = 1|b", "a|x = 2|b", "a|b", "Rewritten"),
        ("a|b|c|d", "a|b|new|c|d", "a|d", "Orphaned"),
        ("a|b|c|d", "a|d", "a|b|later|c|d", "Nested"),
        ("", "def first():|  shared_line()|  one", "def first():|  shared_line()|  two", "Duplicate"),
    ] {
        assert_eq!(merged(base, saved, present), expected, "{base} / {saved} / {present}");
    }
}

#[test]
fn returning_lines_fit_the_file_as_it_is_saved_now() {
    for (saved, present, expected) in [
        ("new\na\nb\n", "a\r\nb\r\n", "new\r\na\r\nb\r\n"),
        ("new\na\nb\n", "\u{feff}a\nb\n", "\u{feff}new\na\nb\n"),
        ("a\nb\nnew\n", "a\nb", "a\nb\nnew\n"),
        ("a\nb\nnew", "a\nb\nlater\n", "a\nb\nnew\nlater\n"),
    ] {
        assert_eq!(merge(&"a\nb\n".into(), &saved.into(), &present.into()).content, expected.as_bytes(), "{present:?}");
    }
}

/// The first version is committed, and the last one overwrites the others. Gives the text after a restore.
fn restored(versions: &[&str]) -> String {
    let (new, earlier) = versions.split_last().unwrap();
    let weave = woven(earlier);
    let pending = weave.against(Some(&bytes(earlier[0])));
    let loss = pending.lost_to(&bytes(new), true);
    if loss.edits().is_empty() {
        return "nothing is lost".into();
    }
    let base = String::from_utf8(loss.base(&loss.edits())).unwrap();
    merged(&base.trim_end_matches('\n').replace('\n', "|"), earlier.last().unwrap(), new)
}

#[test]
fn what_an_overwrite_loses() {
    let nothing = "nothing is lost";
    let rows: &[(&[&str], &str)] = &[
        (&["a|b", "a|new|b", "a|beside|new|too|b"], nothing),
        (&["a|b", "a|new|b", "new|a|b"], nothing),
        (&["a|b", "a|x=f(1,2)|b", "a|x = f(|    1,|    2,|)|b"], nothing),
        (&["a|b", "a|x = f(|1,|2)|b", "a|x = f(1, 2)|b"], nothing),
        (&["a|b", "a|y=2|b", "a|y=2  # why|b"], nothing),
        (&["a|b", "a|limit = 5|b", "a|limit = 6|b"], nothing),
        (&["a|b|c", "a|new|b|c", "a|new|b"], nothing),
        (&["a|long_name=1", "a|long_name = 1", "a"], nothing),
        (&["a|b", "a|new|b", "a|b|hand"], "a|new|b|hand"),
        (&["a|b", "a|import time|b", "a|import sys|b"], "a|import time|import sys|b"),
        (&["import abc|os", "import abc|import time|os", "import abc  # why|os"], "import abc  # why|import time|os"),
        (&["a|b", "a|one|two|three|b", "a|one|three|b"], "a|one|two|three|b"),
        // What the overwrite deleted on purpose stays deleted, unless the lost lines stood inside it.
        (&["a|b|c|d", "a|new|b|c|d", "a|b|d"], "a|new|b|d"),
        (&["a|def f():|  b|z", "a|def f():|  b|  new|z", "a|z"], "a|def f():|  b|  new|z"),
        (&["a|b|c", "a|b|c|new", "other"], "a|b|c|new|other"),
        (&["a|b|c", "a|b|new|c", ""], "a|b|new|c"),
        // A stale copy brings back what was replaced or deleted.
        (&["a|limit = 1|b", "a|limit = 2|b", "a|limit = 1|b|hand"], "a|limit = 2|b|hand"),
        (&["a|v = 1|b", "a|v = 2|b", "a|v = 3|b", "a|v = 2|b|hand"], "a|v = 3|b|hand"),
        (&["a|old|b", "a|b", "a|old|b|hand"], "a|b|hand"),
        (&["a|old|b", "a|new|b", "a|b"], "a|new|b"),
        (&["a|old|b", "a|new|b", "a|other|b"], "Rewritten"),
        (
            &["a", "a|from app.models import User", "a|from app.models import Order"],
            "a|from app.models import User|from app.models import Order",
        ),
        (&["a|old|z", "a|first()|second()|old|z", "a|first()|other|z"], "a|first()|second()|other|z"),
        (
            &[
                "a",
                "a|def invoice():|  if the_row is None:|    raise KeyError(key)",
                "a|def product():|  if the_row is None:|    raise KeyError(key)",
            ],
            "a|def invoice():|  if the_row is None:|    raise KeyError(key)|def product():|  if the_row is None:|    raise KeyError(key)",
        ),
        // Each block keeps its own braces, and its own common lines.
        (
            &["top", "top||#[test]|fn alpha() {|  first();|}", "top||#[test]|fn omega() {|  second();|}"],
            "top||#[test]|fn alpha() {|  first();|}||#[test]|fn omega() {|  second();|}",
        ),
    ];
    for (versions, expected) in rows {
        assert_eq!(restored(versions), *expected, "{versions:?}");
    }
}

/// A file whose lines are all unlike, with the edit that wrote each.
struct Model {
    random: fastrand::Rng,
    lines: Vec<String>,
    weave: Weave,
    makers: HashMap<String, EditId>,
    edit: EditId,
}

impl Model {
    fn new(seed: u64) -> Self {
        let random = fastrand::Rng::with_seed(seed);
        let mut model = Self { random, lines: Vec::new(), weave: Weave::default(), makers: HashMap::new(), edit: 0 };
        model.insert(12);
        model.record(false);
        model
    }

    fn text(&self) -> Bytes {
        bytes(&self.lines.join("|"))
    }

    fn word(&mut self) -> String {
        let word: String = (0..8).map(|_| self.random.lowercase()).collect();
        self.makers.insert(word.clone(), self.edit);
        word
    }

    fn insert(&mut self, count: usize) {
        let at = self.random.usize(..=self.lines.len());
        for _ in 0..count {
            let word = self.word();
            self.lines.insert(at, word);
        }
    }

    fn record(&mut self, is_authored: bool) {
        self.weave.apply(&change(self.edit, Some(self.text()), is_authored));
        self.edit += 1;
    }

    fn write_some(&mut self, is_authored: bool) {
        let count = self.random.usize(1..4);
        self.insert(count);
        self.record(is_authored);
    }
}

#[test]
fn after_an_overwrite_and_later_edits_a_restore_has_every_line_of_both_sides_once_with_its_author() {
    for seed in seeds() {
        let mut model = Model::new(seed);
        let committed = model.text();
        let mut copies = vec![model.lines.clone()];
        for _ in 0..model.random.usize(1..6) {
            model.write_some(true);
            copies.push(model.lines.clone());
        }
        let (saved, saved_text) = (model.weave.clone(), model.text());
        // A stale copy, or the file with some of its uncommitted lines picked out.
        if model.random.bool() {
            model.lines = copies[model.random.usize(..copies.len() - 1)].clone();
        } else {
            let Model { lines, makers, random, .. } = &mut model;
            lines.retain(|line| makers[line] == BASE || random.bool());
        }
        let count = model.random.usize(..3);
        model.insert(count);
        let is_authored = model.random.bool();
        model.record(is_authored);
        let pending = saved.against(Some(&committed));
        let loss = pending.lost_to(&model.text(), true);
        let base = Bytes::from(loss.base(&loss.edits()));
        for _ in 0..model.random.usize(..4) {
            model.write_some(true);
        }

        let merged = merge(&base, &saved_text, &model.text());
        assert!(merged.conflicts.is_empty(), "seed {seed}: {:?}", merged.conflicts);
        model.weave.bring_back(&saved, &merged.returns, model.edit);
        assert_eq!(model.weave.render().unwrap(), merged.content, "seed {seed}");
        let mut blame: Vec<(String, EditId)> =
            model.weave.blame().map(|(edit, text)| (String::from_utf8_lossy(text).into_owned(), edit)).collect();
        let mut expected: Vec<(String, EditId)> = model.makers.into_iter().collect();
        blame.sort();
        expected.sort();
        assert_eq!(blame, expected, "seed {seed}");
        assert!(merge(&base, &saved_text, &merged.content.into()).returns.is_empty(), "seed {seed}");
    }
}

#[test]
fn a_history_in_which_nothing_is_lost_raises_no_alarm() {
    for seed in seeds() {
        let mut model = Model::new(seed);
        let committed = model.text();
        for _ in 0..12 {
            let before = model.weave.clone();
            for _ in 0..model.random.usize(1..4) {
                let at = model.random.usize(..model.lines.len());
                match model.random.u8(..5) {
                    0 => model.lines[at].insert_str(0, "  "),
                    1 if model.random.bool() => {
                        let line = model.lines.remove(at);
                        model.lines.insert(model.random.usize(..=model.lines.len()), line);
                    }
                    2 => model.lines[at] += " # why",
                    3 if model.makers.get(&model.lines[at]) == Some(&BASE) => drop(model.lines.remove(at)),
                    _ => model.insert(1),
                }
            }
            let lost = before.against(Some(&committed)).lost_to(&model.text(), true).certain_edits();
            assert!(lost.is_empty(), "seed {seed}: {} became {}", shown(&before), model.lines.join("|"));
            model.record(true);
        }
    }
}

#[test]
fn restored_lines_bring_along_what_they_had_replaced() {
    let versions = ["a|v = 1|b|old|c", "a|v = 2|b|old|c", "a|v = 3|b|c"];
    for is_authored in [false, true] {
        let (saved, mut weave) = (woven(&versions), woven(&versions));
        weave.apply(&change(3, Some(bytes(versions[0])), is_authored));
        weave.apply(&change(4, Some(bytes("a|v = 1|b|old|c|later")), true));
        let merged = merge(&bytes(versions[0]), &bytes(versions[2]), &bytes(&shown(&weave)));
        weave.bring_back(&saved, &merged.returns, 5);
        assert_eq!((shown(&weave).as_str(), blame(&weave).as_str()), ("a|v = 3|b|c|later", "02004"));
        assert_eq!(undo(&weave, 2), "a|v = 2|b|old|c|later");
    }
}
