use super::*;

#[track_caller]
fn check(path: &str, source: &str, project: &str, file: &str, uses: &str) {
    let outline = outline(&RepoPath::new(path), source.as_bytes()).unwrap();
    let defined = |wanted: Reach| {
        outline
            .definitions
            .iter()
            .filter(|(_, (_, reach))| *reach == wanted)
            .map(|(name, _)| name.as_str())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(
        (defined(Reach::Project).as_str(), defined(Reach::File).as_str(), outline.errors.len()),
        (project, file, 0)
    );
    for name in uses.split(' ') {
        assert!(outline.uses.contains_key(name), "{name} is not among {:?}", outline.uses);
    }
    assert!(!outline.uses.contains_key("quoted"));
}

#[test]
fn rust() {
    let source = "use a::{b, c::D};\nconst MAX: u8 = 1;\nstruct S { field: T }\nenum E { V }\nfn f(p: u8) { let (x, y) = (g, LIMIT); println!(\"quoted\", in_macro(x)); } // quoted\n";
    check("a.rs", source, "E MAX S V f field", "D b p x y", "T g LIMIT in_macro D");
}

#[test]
fn python() {
    let source = "from m import n as o, q\nTOP = 1\nclass C(Base):\n    def f(self, p=DEFAULT):\n        self.size = x = helper\n        return 'quoted'\n";
    check("a.py", source, "C TOP f size", "o p q self x", "Base DEFAULT helper n q");
}

#[test]
fn javascript_and_typescript() {
    let source = "import d, { e } from 'quoted';\nexport const top = (p) => { const x = { short }; };\nclass C { m() { return <View />; } }\n";
    check("a.jsx", source, "C m top", "d e p x", "short View e");
    check(
        "a.ts",
        "interface I { key: Other }\ntype T = I;\nenum E { V }\nfunction f(p: T) {}\n",
        "E I T V f key",
        "p",
        "Other I T",
    );
}

#[test]
fn go() {
    let source = "package p\nconst Max = 1\ntype S struct { Field Other }\nfunc (s S) M(p int) { x := helper; _ = \"quoted\" }\n";
    check("a.go", source, "Field M Max S", "p s x", "Other helper");
}

#[test]
fn errors_and_other_text() {
    assert_eq!(outline(&RepoPath::new("a.rs"), b"fn a() {}\n}\n").unwrap().errors, [2]);
    let found = Names::new(["parse", "parse_all"]).mentions_in(b"run parse\nrun parse_all, not parse_allx\n");
    assert_eq!(found.uses.into_iter().collect::<Vec<_>>(), [("parse_all".to_owned(), 2)]);
}

#[test]
fn names_are_found_only_as_whole_words() {
    let names = Names::new(["x1", "x12", "$el"]);
    for (text, is_found) in [
        ("x1", true),
        ("(x12)", true),
        ("a.$el", true),
        ("x123", false),
        ("_x1", false),
        ("éx1", false),
        ("$else", false),
    ] {
        assert_eq!(names.any_in(text.as_bytes()), is_found, "{text}");
    }
}

/// The texts have `|` between their lines.
#[test]
fn damage_is_a_flaw_that_no_source_has() {
    let table = [
        ("a.go", "package p|func a() {|}|func b() {|}", "package p|func a() {|}", None),
        ("a.go", "package p|func a() {|}|func b() {|}", "package p|func a() {|func b() {|}", Some(2)),
        ("a.py", "if a:|    b()|c()", "if a:|c(", Some(2)),
        ("a.json", "{|\"a\": 1,|\"b\": 2|}", "{|\"a\": 1|\"b\": 2|}", Some(3)),
        ("a.toml", "a = 1", "a = 1|a = 2", Some(2)),
        // Comments, and syntax that is newer than the grammar, are nobody's fault.
        ("tsconfig.json", "{|// why|\"a\": 1,|}", "{|// why|\"a\": 1,|\"b\": 2,|}", None),
        ("a.ts", "export type * from 'a';|f();", "export type * from 'a';|f();|g();", None),
        ("a.ts", "export type * from 'a';|f();", "export type * from 'a';|f();|function g() {", Some(3)),
        // There is no grammar for these.
        ("a.zig", "fn a() void {|    b();|}", "fn a() void {|    b();|}|}", Some(4)),
        ("a.zig", "fn a() void {|    if (b) {|    }|}", "fn a() void {|    if (b) {|}", Some(2)),
        ("a.zig", "a();", "a();|print(\"{\"); // (|const c = '}';", None),
        ("a.txt", "notes|a) retry it", "notes|it failed :(|and again", None),
        ("a.lisp", "(a|  b|)", "(a|  b|)|list(|  c", Some(4)),
        ("a.md", "Steps:|1) first", "Steps:|1) first|2) second (and last|:)", None),
    ];
    for (path, source, text, line) in table {
        let [source, text] = [source, text].map(|text| text.replace('|', "\n") + "\n");
        let found = damage(&RepoPath::new(path), text.as_bytes(), &[source.as_bytes()]);
        assert_eq!(found.map(|damage| damage.line), line, "{path}: {text}");
    }
}
