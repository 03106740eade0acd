//! Holds the source to the layers that `ARCHITECTURE.md` describes.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use tree_sitter::{Node, Parser};

use crate::clients;

/// From the bottom up. A folder imports only from rows before its own. The entry points share a
/// layer, and have a row each here because they may import one another but form no circle.
const ROWS: &[&[&str]] = &[
    &["base"],
    &["pattern", "shell", "symbols", "weave"],
    &["git", "process", "settings", "store"],
    &["clients", "copy"],
    &["coord", "ledger"],
    &["context"],
    &["credit", "identity"],
    &["ops"],
    &["runner", "hook_run"],
    &["setup"],
    &["tools"],
    &["hooks", "mcp"],
    &["http"],
    &["cli"],
];

struct Source {
    /// From `src`.
    path: PathBuf,
    folder: String,
    text: String,
}

fn sources() -> Vec<Source> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut pending: Vec<PathBuf> = entries(&root).into_iter().filter(|path| path.is_dir()).collect();
    let mut sources = Vec::new();
    while let Some(next) = pending.pop() {
        if next.is_dir() {
            pending.extend(entries(&next));
        } else if next.extension().is_some_and(|extension| extension == "rs") {
            let path = next.strip_prefix(&root).unwrap().to_owned();
            let folder = path.iter().next().unwrap().to_str().unwrap().to_owned();
            sources.push(Source { text: fs::read_to_string(&next).unwrap(), path, folder });
        }
    }
    sources
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn row(folder: &str) -> usize {
    ROWS.iter().position(|row| row.contains(&folder)).unwrap_or_else(|| panic!("{folder} is in no layer"))
}

impl Source {
    /// Its tokens, without comments.
    fn tokens(&self) -> Vec<&str> {
        fn collect<'a>(node: Node, text: &'a str, tokens: &mut Vec<&'a str>) {
            if node.kind().ends_with("comment") {
                return;
            }
            if node.child_count() == 0 {
                tokens.push(&text[node.byte_range()]);
            }
            for child in node.children(&mut node.walk()) {
                collect(child, text, tokens);
            }
        }
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_rust::LANGUAGE.into()).unwrap();
        let mut tokens = Vec::new();
        collect(parser.parse(&self.text, None).unwrap().root_node(), &self.text, &mut tokens);
        tokens
    }

    /// Every path that it names after `crate` or `super`, with its braces multiplied out, from `src`.
    fn paths(&self) -> Vec<Vec<&str>> {
        let tokens = self.tokens();
        let mut paths = Vec::new();
        let starts = (1..tokens.len()).filter(|&at| matches!(tokens[at..], ["crate" | "$crate" | "super", "::", ..]));
        for start in starts.filter(|&at| tokens[at - 1] != "::") {
            let (mut path, mut stems) = (self.module(), Vec::new());
            for pair in tokens[start - 1..].windows(2) {
                match pair[1] {
                    "crate" | "$crate" => path.clear(),
                    "super" => drop(path.pop()),
                    "::" => {}
                    "{" if pair[0] == "::" => stems.push(path.len()),
                    name if matches!(pair[0], "::" | "{" | ",") && name != "}" => path.push(name),
                    end => {
                        if !matches!(pair[0], "}" | ",") {
                            paths.push(path.clone());
                        }
                        stems.truncate(stems.len().saturating_sub(usize::from(end == "}")));
                        let Some(&stem) = stems.last() else { break };
                        path.truncate(stem);
                    }
                }
            }
        }
        paths
    }

    fn module(&self) -> Vec<&str> {
        let names = self.path.iter().map(|name| name.to_str().unwrap().trim_end_matches(".rs"));
        names.filter(|name| *name != "mod").collect()
    }

    /// The folders of `src` that it names.
    fn imports(&self) -> BTreeSet<&str> {
        self.paths().into_iter().filter_map(|path| path.first().copied()).collect()
    }

    fn is_test(&self) -> bool {
        self.path.iter().any(|part| part == "tests" || part == "tests.rs")
    }
}

#[test]
fn imports_are_read_in_every_form() {
    let text = "use crate::{a::{x, y}, b,};\n// crate::c\nfn f() { crate::d::g(); m!(crate::e::h) }".into();
    assert_eq!(
        Vec::from_iter(Source { path: PathBuf::new(), folder: String::new(), text }.imports()),
        ["a", "b", "d", "e"]
    );
}

#[test]
fn a_folder_imports_only_from_the_layers_below_it() {
    let mut faults = Vec::new();
    for source in sources() {
        for import in source.imports() {
            if import != source.folder && row(import) >= row(&source.folder) {
                faults.push(format!("{} imports {import}", source.path.display()));
            }
        }
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn some_things_are_done_in_one_layer_only() {
    type IsAllowed = fn(&str) -> bool;
    let is_outside_the_middle: IsAllowed = |folder| row(folder) < row("clients") || row(folder) > row("hook_run");
    let rules: [(&[&str], IsAllowed); 8] = [
        (&["impl Operation for", "> Operation for"], |folder| folder == "ops"),
        (&["Command::new(\"git\")", "Git::in_folder"], |folder| folder == "git"),
        (&["(MCP: "], |folder| folder == "base"),
        (&["weave.against("], |folder| folder == "credit"),
        (&["thread::sleep", "WaitLoop", "call.run("], |folder| folder != "ops"),
        (&["std::fs", "std::env", "env::text", "Time::now"], |folder| row(folder) != row("weave")),
        (&["env::text", "env::path", " Time::now", "(Time::now"], is_outside_the_middle),
        (&["::of_process()"], |folder| {
            row(folder) < row("clients") || row(folder) > row("hook_run") || matches!(folder, "context" | "runner")
        }),
    ];
    let mut faults = Vec::new();
    for source in sources().iter().filter(|source| !source.is_test()) {
        let has_tables = matches!(&source.folder[..], "store" | "coord" | "ledger" | "identity")
            || source.path.starts_with("ops/board")
            || source.text.contains("\ntable!(")
            || source.path.ends_with("locks/host.rs");
        if !has_tables && source.text.contains("args![") {
            faults.push(format!("{} has SQL, and no table", source.path.display()));
        }
        for (phrases, _) in rules.iter().filter(|(_, is_allowed)| !is_allowed(&source.folder)) {
            let found = phrases.iter().filter(|phrase| source.text.contains(**phrase));
            faults.extend(found.map(|phrase| format!("{} has {phrase}", source.path.display())));
        }
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn no_files_of_credit_import_one_another_in_a_circle() {
    let sources = Vec::from_iter(sources().into_iter().filter(|source| source.folder == "credit" && !source.is_test()));
    let modules = Vec::from_iter(sources.iter().map(Source::module));
    let mut left = BTreeMap::new();
    for (source, own) in sources.iter().zip(&modules) {
        let home = |path: Vec<&str>| modules.iter().filter(|it| path.starts_with(it) && it.len() > 1).max();
        // A `mod.rs` counts as importing all of its folder.
        let children = modules.iter().filter(|it| it.split_last().is_some_and(|(_, parent)| parent == own));
        left.insert(own, Vec::from_iter(source.paths().into_iter().filter_map(home).chain(children)));
    }
    while let Some(leaf) =
        left.keys().copied().find(|own| left[own].iter().all(|it| it == own || !left.contains_key(it)))
    {
        left.remove(leaf);
    }
    assert!(left.is_empty(), "{:?}", left.keys());
}

#[test]
fn no_code_outside_clients_names_a_client() {
    // Paging has a cursor too, so that client's name counts only with a capital.
    let names_client = |token: &str| {
        let words = token.split(|c: char| !c.is_alphanumeric());
        words
            .filter(|word| !word.eq_ignore_ascii_case("cursor") || *word == "Cursor")
            .any(|word| clients::named(&word.to_lowercase()).is_some())
    };
    let mut faults = Vec::new();
    for source in sources().iter().filter(|source| source.folder != "clients" && !source.is_test()) {
        let found = source.tokens().into_iter().filter(|token| names_client(token));
        faults.extend(found.map(|token| format!("{} has {token}", source.path.display())));
    }
    assert_eq!(faults, [""; 0]);
}
