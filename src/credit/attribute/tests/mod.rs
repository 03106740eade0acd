//! The table of evidence. A file is written with `|` between its lines.

mod rules;
mod tidying;

use std::collections::HashSet;

use bstr::ByteSlice;

use super::*;
use crate::{base::RepoPath, clients::EditStep, ledger::AuthorId};

const ANN: Option<AuthorId> = Some(1);
const BOB: Option<AuthorId> = Some(2);

fn file(text: &str) -> Vec<u8> {
    if text.is_empty() { Vec::new() } else { format!("{}\n", text.replace('|', "\n")).into() }
}

fn ran(author: Option<AuthorId>, action: Action) -> Claim<'static> {
    let window = if author == ANN { "ann" } else { "other" };
    Claim { window, author, has_run: true, is_found: false, action: Box::leak(Box::new(action)) }
}

fn pending(author: Option<AuthorId>, action: Action) -> Claim<'static> {
    Claim { has_run: false, ..ran(author, action) }
}

fn replace(old: &str, new: &str) -> [EditStep; 1] {
    [EditStep::Replace { old: old.replace('|', "\n"), new: new.replace('|', "\n"), all: false }]
}

fn edit(steps: &[EditStep]) -> Action {
    Action::Edit(steps.to_vec())
}

/// Each step as its credit and the lines that it removed and added, such as `a: -x +y; ?ab: +z; -: +w`.
fn shown(old: &str, new: &str, claims: &[Claim]) -> String {
    let (old, new) = (file(old), file(new));
    let mut before = old.clone();
    let mut shown = Vec::new();
    for step in attribute(Versions { old: Some(&old), new: Some(&new), is_text: true }, claims) {
        let letter = |author: AuthorId| ["", "a", "b"][author as usize];
        let candidates: String = in_the_running(&step.claimants).into_iter().flatten().map(letter).collect();
        let mut words = vec![match winner(&step.claimants) {
            Some(claimant) => format!("{}:", claimant.author.map_or("git", letter)),
            None if candidates.is_empty() => "-:".into(),
            None => format!("?{candidates}:"),
        }];
        let after = step.content.unwrap_or(new.clone());
        let hunks = Hunks::new(&before, &after);
        for line in hunks.changed() {
            words.push(format!(
                "{}{}",
                if matches!(line, hunks::Line::Added(_)) { '+' } else { '-' },
                hunks.text(line).as_bstr()
            ));
        }
        shown.push(words.join(" "));
        before = after;
    }
    shown.join("; ")
}

#[track_caller]
fn check(old: &str, new: &str, claims: &[Claim], expected: &str) {
    assert_eq!(shown(old, new, claims), expected);
}

#[test]
fn time_alone_is_never_enough() {
    check("1", "1|x", &[ran(ANN, Action::Names), pending(BOB, Action::MayWrite)], "?a: +x");
    check("1", "1|x", &[pending(ANN, Action::Names), ran(BOB, Action::MayWrite)], "?ab: +x");
    check("1", "1|hand", &[], "-: +hand");
    check("1", "1|hand", &[ran(ANN, Action::MayWrite)], "?a: +hand");
    check("1", "1|hand", &[ran(ANN, Action::MayWrite), pending(BOB, Action::MayWrite)], "?ab: +hand");
    check("1", "1|hand", &[ran(ANN, Action::MayCreate), ran(ANN, Action::Touch), ran(ANN, Action::Remove)], "-: +hand");
}

#[test]
fn an_edit_call_takes_what_it_describes() {
    let (add, change, delete) = (replace("1|", "1|new|"), replace("2", "two"), replace("2|", ""));
    check("1|2", "1|new|2", &[pending(ANN, edit(&add))], "a: +new");
    check("1|2", "1|new|hand|2", &[ran(ANN, edit(&add))], "a: +new; -: +hand");
    check("1|2", "1|2|hand", &[pending(ANN, edit(&add))], "-: +hand");
    check("1|2", "1|new|two", &[ran(ANN, edit(&add)), pending(BOB, edit(&change))], "a: +new; b: -2 +two");
    check("1|2", "1|new|2", &[pending(ANN, edit(&add)), pending(BOB, edit(&add))], "?ab: +new");
    check("1|2", "1|new|2", &[pending(ANN, edit(&add)), ran(BOB, edit(&add))], "b: +new");
    check("1|2|3", "1|3|hand", &[ran(ANN, edit(&delete))], "a: -2; -: +hand");
    check("1|2", "1|deux", &[pending(ANN, edit(&delete))], "?a: -2; -: +deux");
    // It changed a line that was typed while it waited, or a formatter changed its line afterwards.
    check("1", "1|hand two", &[ran(ANN, edit(&change))], "-: +hand 2; a: -hand 2 +hand two");
    check("1|2", "1|TWO", &[ran(ANN, edit(&change))], "a: -2 +two; -: -two +TWO");
    check("1|2", "1|2|two", &[pending(ANN, edit(&change))], "-: +two");
    check("1|two", "1|two|2", &[Claim { is_found: true, ..ran(ANN, edit(&change)) }], "-: +2");
    check("1\r|2\r", "1\r|new\r|2\r|hand\r", &[pending(ANN, edit(&add))], "a: +new; -: +hand");
    // The client matched it at another indentation.
    check(" if x| y", " if x|  z|hand", &[ran(ANN, edit(&replace("if x|y", "if x|z")))], "a: - y +  z; ?a: +hand");
}

#[test]
fn a_visible_write_takes_what_fits_how_it_writes() {
    check("1", "x|y", &[ran(ANN, Action::Overwrite)], "a: -1 +x +y");
    check("1", "x", &[pending(ANN, Action::Overwrite)], "?a: -1 +x");
    check("1", "x", &[ran(ANN, Action::Overwrite), ran(BOB, Action::Overwrite)], "?ab: -1 +x");
    check("1", "x", &[ran(ANN, Action::Overwrite), ran(BOB, Action::MayWrite)], "a: -1 +x");
    check("1", "x|y|hand", &[pending(ANN, Action::Content(b"x\ny\n".into()))], "a: -1 +x +y; -: +hand");
    check("1", "1|hand", &[ran(ANN, Action::Content(b"x\ny\n".into()))], "-: +hand");
    let formatted = [ran(ANN, Action::Content(b"f(a,b)\n".into())), ran(ANN, Action::Formatter { fixes: false })];
    check("1", "f(a, b)", &formatted, "a: -1 +f(a,b); a: -f(a,b) +f(a, b)");
    check("1|2", "hand|1|2|end", &[ran(ANN, Action::Append(None))], "a: +end; -: +hand");
    check("1|", "1||2|", &[ran(ANN, Action::Append(None))], "a: + +2");
    check("1|2", "one|2", &[ran(ANN, Action::Append(None))], "?a: -1 +one");
    check("1", "1|hand|echoed", &[pending(ANN, Action::Append(Some("echoed\n".into())))], "a: +echoed; -: +hand");
}

#[test]
fn a_script_takes_the_lines_that_its_text_shows() {
    for (body, old, new, expected) in [
        (
            r#"s.replace('b\n', 'def greet(n):\n    return f"hi\\t{n}"\n\n')"#,
            "a|b",
            r#"a|def greet(n):|    return f"hi\t{n}"|"#,
            r#"a: -b +def greet(n): +    return f"hi\t{n}" +"#,
        ),
        (
            "s + \"\"\"\nfn scripted() {\n}\n\"\"\"",
            "a",
            "a|fn scripted() {|}|typed by a person",
            "a: +fn scripted() { +}; ?a: +typed by a person",
        ),
        (
            "s.replace('limit', 'ceiling')",
            "let limit = 10;",
            "let ceiling = 10;",
            "a: -let limit = 10; +let ceiling = 10;",
        ),
        ("s.replace('an unwanted line\\n', '')", "an unwanted line|b|c", "b", "a: -an unwanted line; ?a: -c"),
        (
            "'import os\\n' + s + 'print(os.getcwd())\\n'",
            "a",
            "import os|a|print(os.getcwd())",
            "a: +import os +print(os.getcwd())",
        ),
        ("f'{indent}import a_module\\n' + s", "a", "  import a_module|a", "a: +  import a_module"),
        (
            "'the anchor\\n' + x + 'return the_answer\\n'",
            "return the_answer|x|the anchor",
            "return the_answer|x|the anchor|return the_answer",
            "a: +return the_answer",
        ),
        // Too little to tell, a part of a line, and lines that the file had already.
        ("s + 'x = 1\\n}\\n'", "a", "a|x = 1|}", "?a: +x = 1 +}"),
        ("s + 'total = price * count + tax\\n'", "a", "a|total = price * count", "?a: +total = price * count"),
        (
            "s.replace('return the_answer', '')",
            "return the_answer|a",
            "return the_answer|a|return the_answer",
            "?a: +return the_answer",
        ),
    ] {
        let code = format!("s = open('f').read()\nopen('f', 'w').write({body})");
        let actions = Action::of_script(&ScriptText::read(&code, &code).unwrap().into(), &RepoPath::new("f"), false);
        check(old, new, &Vec::from_iter(actions.into_iter().map(|action| ran(ANN, action))), expected);
    }
    let script = ScriptText::read("open('f', 'a').write('let grand_total = add(first, second);')", "").unwrap();
    check(
        "a",
        "a|let grand_total = add(|first,|second,|);",
        &[ran(ANN, Action::Script { script: script.into(), is_formatted: true })],
        "a: +let grand_total = add( +first, +second, +);",
    );
    let patch = ScriptText::read("patch -p1 <<E\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n-old\n+a line from the patch\nE", "")
        .map(std::rc::Rc::new)
        .unwrap();
    check(
        "old",
        "a line from the patch",
        &[pending(ANN, Action::Script { script: patch.clone(), is_formatted: false })],
        "a: -old +a line from the patch",
    );
    assert!(patch.names(&RepoPath::new("f")) && !patch.names(&RepoPath::new("other.rs")));
    let script = ScriptText::read("open('x/mod.rs', 'w'); open(f'{top}/lib.rs', 'w')", "").unwrap();
    assert_eq!(
        ["a/x/mod.rs", "y/mod.rs", "y/lib.rs"].map(|path| script.names(&RepoPath::new(path))),
        [true, false, true]
    );
    assert!(ScriptText::read("print(open('f').read())", "").is_none());
}

#[test]
fn generators_formatters_and_git_hooks() {
    check("1", "1|made", &[ran(ANN, Action::Generator), ran(BOB, Action::MayWrite)], "a: +made");
    let formatter = [ran(ANN, Action::Formatter { fixes: false })];
    check("f(a,b)|1|2", "f(a, b)|1|2|hand", &formatter, "a: -f(a,b) +f(a, b); -: +hand");
    check("f(a,b)", "f(a, b)|hand", &formatter, "a: -f(a,b) +f(a, b); -: +hand");
    check("f(1, 2)", "f(2, 1)", &formatter, "?a: -f(1, 2) +f(2, 1)");
    check("use x::{b, a}", "use x::{a, b}", &formatter, "a: -use x::{b, a} +use x::{a, b}");
    check("a < b", "a >= b", &formatter, "?a: -a < b +a >= b");
    check("use x|1", "1", &formatter, "-: -use x");
    check("use x|1", "1", &[ran(ANN, Action::Formatter { fixes: true })], "a: -use x");
    let own_lines = &HashSet::from([b"let x".to_vec()]);
    check("let x", "by hand", &[ran(ANN, Action::GitHooks { own_lines: own_lines.clone() })], "-: -let x +by hand");
    check(
        "let x|let y",
        "const x|const y",
        &[ran(ANN, Action::GitHooks { own_lines: own_lines.clone() })],
        "a: -let x +const x; -: -let y +const y",
    );
}

#[test]
fn a_reservation_takes_only_what_nothing_else_explains() {
    let (none, bobs) = (HashSet::new(), HashSet::from([b"bob's".to_vec()]));
    let holder = ran(ANN, Action::Reservation { contested: none });
    let git = |to: &'static [u8], likelihood| {
        ran(None, Action::Git { from: Some("1\n".into()), to: Some(to.into()), likelihood })
    };
    check("1", "1|x", &[holder, ran(BOB, Action::MayWrite)], "a: +x");
    check("1", "1|x", &[holder, pending(BOB, Action::Overwrite)], "?ab: +x");
    check("1", "1|echoed|x", &[holder, ran(BOB, Action::Append(Some("echoed\n".into())))], "b: +echoed; a: +x");
    check("1|bob's", "x|1", &[ran(ANN, Action::Reservation { contested: bobs })], "a: +x; -: -bob's");
    check("1", "1|popped|x", &[holder, git(b"1\npopped\n", Likelihood::Possible)], "git: +popped; a: +x");
    check("1", "1|x", &[holder, git(b"1\nstill stashed\n", Likelihood::Possible)], "a: +x");
    let write = [EditStep::Write("1\npopped\nx\n".into())];
    check("1", "1|popped|x", &[ran(ANN, edit(&write)), git(b"1\npopped\n", Likelihood::Sure)], "git: +popped; a: +x");
    check("1", "1|pulled, and changed", &[holder, git(b"1\npulled\n", Likelihood::Sure)], "?a: +pulled, and changed");
}
