//! What a formatter makes of an agent's lines.

use super::*;

/// A line that starts with `*` is the agent's, and `¦` stands for a `|` in the text. Returns the lines that stay others'.
fn left_over(old: &str, new: &str, by: Tidier) -> String {
    let [old, new] = [old, new].map(|text| file(text).replace("¦", "|"));
    let own_lines = old.lines().filter_map(|line| line.strip_prefix(b"*")).map(<[u8]>::to_vec).collect();
    let old = bstr::join("\n", old.lines().map(|line| line.strip_prefix(b"*").unwrap_or(line)));
    let hunks = Hunks::new(&old, &new);
    let taken = super::super::tidying::lines(&hunks, &own_lines, by);
    let left = hunks.changed().filter(|line| !taken.contains(line));
    Vec::from_iter(left.map(|line| hunks.text(line).to_str_lossy())).join("|")
}

#[test]
fn the_clients_hook_keeps_the_words_and_the_operators() {
    for (old, new, left) in [
        ("*type S = 'a' ¦ 'b';", "type S =|  ¦ \"a\"|  ¦ \"b\";", ""),
        ("*const s = { \"small\": 1 }", "const s = { small: 1 };", ""),
        ("*xs = [{a: 1}, {b: 2}]|end", "xs = [|  {|    a: 1,|  },|  { b: 2 },|];|end", ""),
        ("*x = (a +|*  b)", "x = (|  a|  + b|)", ""),
        ("*color: #FFAA00", "color: #ffaa00;", ""),
        ("import b|*import a||f()", "import a|import b||f()", "import b|import b"),
        ("f()|*def g():|*  pass", "f()|||def g():|  pass", ""),
        ("T {|  a int|*  longer int|}", "T {|  a      int|  longer int|}", ""),
        ("¦ a ¦|¦ - ¦|*¦ long ¦", "¦ a    ¦|¦ ---- ¦|¦ long ¦", ""),
        ("f( a )||*g( b )", "f(a)||g(b)", "f( a )|f(a)"),
        ("*f( a )", "f(a)|typed()", "typed()"),
        ("*t = net + tax", "t = net - tax", "t = net + tax|t = net - tax"),
        ("*if (a < b)", "if (a <= b)", "if (a < b)|if (a <= b)"),
        ("*if (a)", "if (!a)", "if (a)|if (!a)"),
        ("*f(a, b)", "f(b, a)", "f(a, b)|f(b, a)"),
        ("*add(face)", "Add(FACE)", "add(face)|Add(FACE)"),
        ("*join(',')", "join(';')", "join(',')|join(';')"),
        ("*join(', ')", "join(\",\")", "join(', ')|join(\",\")"),
        ("*if a:|*  b()|*  c()", "if a:|  b()|c()", "  c()|c()"),
        ("if a:|*  b()|  c()", "if a:|  b()|c()", "  c()|c()"),
        ("*if (a) {|*b()|*}", "if (a) {|  b();|}", ""),
        ("** Lint *all* of it", "- Lint _all_ of it", ""),
        ("*x = [9.90, .5, 2.0, 0XAB, u'a']", "x = [9.9, 0.5, 2, 0xab, \"a\"]", ""),
        ("*x = 10", "x = 1", "x = 10|x = 1"),
        ("1. One|*2. New|2. Two", "1. One|2. New|3. Two", ""),
        ("*f(a)", "f[a]", "f(a)|f[a]"),
        ("*f(total)", "f(Total)", "f(total)|f(Total)"),
        ("*if a {|*  b", "if a {|  b|}", "}"),
    ] {
        let left_now = left_over(old, new, Tidier::AfterEdit);
        // A diff may read either of two swapped lines as the one that moved.
        assert!(left_now == left || left.starts_with("import") && left_now.is_empty(), "{old}: {left_now}");
    }
}

#[test]
fn anyones_formatter_may_sort_an_agents_imports() {
    let (old, new) = ("import b from 'b';||*import a from \"a\"|f()", "import a from 'a';|import b from 'b';||f()");
    for by in [Tidier::Formatter, Tidier::Unknown] {
        assert_eq!(left_over(old, new, by), "");
        assert_eq!(left_over("*from a import b", "from b import a", by), "from a import b|from b import a");
        assert_eq!(left_over("*use x::{b, a};", "use x::{a, b};", by), "");
    }
    assert_eq!(left_over("*x = a + b * c", "x = (a + b) * c", Tidier::Unknown), "x = a + b * c|x = (a + b) * c");
}

#[test]
fn spacing_is_what_moves_no_token_and_no_block() {
    for (old, new, expected) in [
        ("a=1  ||b", "a = 1|b", true),
        ("if a:|\tb", "if a:|    b", true),
        ("if a:|  b|c", "if a:|  b|  c", false),
        ("ab", "a b", false),
    ] {
        assert_eq!(only_respaces(&file(old), &file(new)), expected, "{old}");
    }
}
