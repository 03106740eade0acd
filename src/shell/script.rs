//! Walking a command's syntax tree in the order in which the shell would run it.

use std::ops::ControlFlow;

use tree_sitter::{Node, ParseOptions, Parser, Tree};

use super::{
    Effects, How, Start, printed,
    reader::Reader,
    reading::Destination,
    words::{Scope, Word, path_word, text_of},
};

const LONGEST: usize = 4 << 20;
const STEPS: usize = 20_000;
/// The parser reports after every hundred operations. Its error recovery can take very long.
const PARSER_REPORTS: usize = 5_000;

pub fn read(command: &str, start: Start) -> Effects {
    let scope = Scope {
        folder: Some(start.folder.to_owned()),
        top: start.top.map(ToOwned::to_owned),
        variables: [("HOME".to_owned(), path_word(start.home))].into(),
        ..Scope::default()
    };
    let mut reader = Reader {
        scope,
        effects: Effects::default(),
        start: start.folder.to_owned(),
        alias: start.alias,
        earlier_folders: Vec::new(),
        depth: 0,
        steps_left: STEPS,
        variables: Vec::new(),
        input_file: None,
        destination: Destination::Agent,
        stages: Vec::new(),
    };
    reader.script(command);
    Effects { ends_in: reader.scope.folder, ..reader.effects }
}

/// The text as the parser is shown it: as long, and with the same syntax. The grammar's scanner
/// crashes on some characters beyond ASCII, and takes some escapes for the end of a word.
fn sanitize(source: &str) -> Vec<u8> {
    let mut bytes: Vec<u8> =
        source.bytes().map(|byte| if byte.is_ascii() && byte != 0 { byte } else { b'%' }).collect();
    let mut at = 0;
    while let Some(pair) = bytes.get_mut(at..at + 2) {
        at += if pair[0] == b'\\' { 2 } else { 1 };
        // The others may end a quotation, continue a line or start a here-document's marker.
        if pair[0] == b'\\' && !pair[1].is_ascii_alphanumeric() && !matches!(pair[1], b'\'' | b'\n' | b'_') {
            pair.fill(b'%');
        }
    }
    bytes
}

fn parse(source: &str) -> Option<Tree> {
    let source = sanitize(source);
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let mut reports = 0;
    let mut progress = |_: &_| {
        reports += 1;
        if reports > PARSER_REPORTS { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut progress);
    parser.parse_with_options(&mut |at, _| source.get(at..).unwrap_or_default(), None, Some(options))
}

/// The grammar knows `&&` after a here-document's marker, and not `;`. Both are read as running what follows.
fn chained_after_markers(source: &str) -> Option<String> {
    let (mut chained, mut marker) = (String::new(), None);
    for line in source.split_inclusive('\n') {
        match (marker, line.split_once("<<")) {
            (None, Some((command, rest))) if !rest.starts_with('<') => {
                let mut words = rest.split(|sign: char| sign.is_whitespace() || ";&|<>'\"\\".contains(sign));
                marker = words.find(|word| !matches!(*word, "" | "-")).map(|word| word.trim_start_matches('-'));
                chained += &format!("{command}<<");
                let mut quote = None;
                for sign in rest.trim_end().trim_end_matches(';').chars() {
                    if matches!(sign, '\'' | '"') && quote.is_none_or(|open| open == sign) {
                        quote = quote.xor(Some(sign));
                    }
                    if sign == ';' && quote.is_none() { chained += " &&" } else { chained.push(sign) }
                }
                chained.push('\n');
            }
            _ => {
                marker = marker.filter(|marker| line.trim() != *marker);
                chained += line;
            }
        }
    }
    (chained != source).then_some(chained)
}

/// A command's redirections, which the grammar hangs beside or even above it.
#[derive(Default)]
struct Redirections<'t> {
    outputs: Vec<Output<'t>>,
    input: Option<Word>,
    input_file: Option<Word>,
    /// In `a > f b`, the grammar takes `b` for a second target.
    arguments: Vec<Node<'t>>,
    /// What follows a here-document's marker on its line.
    followers: Vec<Node<'t>>,
}

struct Output<'t> {
    target: Node<'t>,
    appends: bool,
    /// It takes standard output and nothing else.
    is_stdout: bool,
    /// It is written as in zsh's `>!FILE`, and the `!` is no part of its name.
    has_mark: bool,
}

impl Reader {
    pub fn script(&mut self, source: &str) {
        if source.len() > LONGEST {
            return self.opaque();
        }
        let Some(tree) = parse(source) else { return self.opaque() };
        if tree.root_node().has_error() {
            if let Some(chained) = chained_after_markers(source)
                && let Some(tree) = parse(&chained).filter(|tree| !tree.root_node().has_error())
            {
                return self.statement(tree.root_node(), &chained, &[]);
            }
            self.opaque();
        }
        self.statement(tree.root_node(), source, &[]);
    }

    fn children(&mut self, node: Node, source: &str) {
        if node.children(&mut node.walk()).any(|part| part.kind() == "&") && node.kind() != "binary_expression" {
            self.effects.detaches = true;
        }
        for child in node.named_children(&mut node.walk()) {
            self.statement(child, source, &[]);
        }
    }

    fn statement<'t>(&mut self, node: Node<'t>, source: &str, redirects: &[Node<'t>]) {
        if node.child_count() > 0 {
            self.descend(|reader| reader.visit(node, source, redirects));
        }
    }

    fn visit<'t>(&mut self, node: Node<'t>, source: &str, redirects: &[Node<'t>]) {
        let parts: Vec<Node> = node.named_children(&mut node.walk()).collect();
        let with_own = || {
            let own = parts.iter().filter(|part| part.kind().ends_with("_redirect"));
            own.chain(redirects).copied().collect::<Vec<_>>()
        };
        match node.kind() {
            "command" => self.command(Some(node), source, &with_own()),
            "redirected_statement" => match node.child_by_field_name("body") {
                Some(body) => self.statement(body, source, &with_own()),
                None => self.command(None, source, &with_own()),
            },
            "list" if text_of(node, source).contains("||") => {
                self.sending_to(Destination::Partly, |reader| reader.list(node, source, redirects))
            }
            "list" => self.list(node, source, redirects),
            "pipeline" | "negated_command" => {
                for (index, &part) in parts.iter().enumerate() {
                    let (redirects, destination) = if index + 1 == parts.len() {
                        (redirects, Destination::Agent)
                    } else {
                        (&[][..], Destination::Partly)
                    };
                    self.sending_to(destination, |reader| {
                        if node.kind() == "pipeline" && part.kind() == "command" {
                            reader.in_subshell(|reader| reader.statement(part, source, redirects));
                        } else {
                            reader.statement(part, source, redirects);
                        }
                    });
                }
            }
            _ if !redirects.is_empty() => {
                let followers = self.redirect(source, redirects);
                self.sending_to(Destination::Partly, |reader| reader.visit(node, source, &[]));
                for follower in followers {
                    self.statement(follower, source, &[]);
                }
            }
            "subshell" => self.in_subshell(|reader| reader.children(node, source)),
            "command_substitution" | "process_substitution" => self.sending_to(Destination::Elsewhere, |reader| {
                reader.in_subshell(|reader| reader.children(node, source))
            }),
            "file_redirect" => self.command(None, source, &[node]),
            "variable_assignment" => {
                self.children(node, source);
                let value = node.child_by_field_name("value").map(|value| self.scope.value(value, source));
                let appends = node.child(1).is_some_and(|operator| operator.kind() == "+=");
                let value = if appends { Word::unknown() } else { value.unwrap_or_default() };
                self.assign(node.child_by_field_name("name"), source, value);
            }
            "if_statement" | "case_statement" | "while_statement" => {
                self.sending_to(Destination::Partly, |reader| reader.children(node, source))
            }
            "for_statement" => self.for_loop(node, source),
            // It may never be called, and may take the name of a program that only reads.
            "function_definition" => {
                const LONGEST_BODY: usize = 4096;
                let [name, body] =
                    ["name", "body"].map(|field| node.child_by_field_name(field).map(|part| text_of(part, source)));
                if let Some((name, body)) = name.zip(body).filter(|(_, body)| body.len() <= LONGEST_BODY) {
                    self.scope.functions.insert(name.to_owned(), body.into());
                }
                self.opaque()
            }
            _ => self.children(node, source),
        }
    }

    /// The grammar nests `a && b && c` to the left, so a long chain is unwound here and not by recursion.
    /// It also gives `a && b > f` to the whole list, and the shell to its last command.
    fn list<'t>(&mut self, node: Node<'t>, source: &str, redirects: &[Node<'t>]) {
        let mut pending = vec![(node, redirects.to_vec())];
        while let Some((node, mut redirects)) = pending.pop() {
            let mut parts: Vec<Node> = node.named_children(&mut node.walk()).collect();
            match node.child_by_field_name("body") {
                Some(body) if node.kind() == "redirected_statement" && body.kind() == "list" => {
                    parts.retain(|part| part.kind().ends_with("_redirect"));
                    parts.append(&mut redirects);
                    pending.push((body, parts));
                }
                _ if node.kind() == "list" => {
                    pending.extend(parts.into_iter().rev().map(|part| (part, std::mem::take(&mut redirects))))
                }
                _ => self.statement(node, source, &redirects),
            }
        }
    }

    fn assign(&mut self, name: Option<Node>, source: &str, value: Word) {
        if let Some(name) = name {
            self.scope.variables.insert(text_of(name, source).to_owned(), value);
        }
    }

    fn for_loop(&mut self, node: Node, source: &str) {
        let values: Vec<Node> = node.children_by_field_name("value", &mut node.walk()).collect();
        let mut words = self.arguments(&values, source);
        if words.is_empty() {
            words.push(Word::unknown());
        }
        for word in words {
            self.assign(node.child_by_field_name("variable"), source, word);
            if let Some(body) = node.child_by_field_name("body") {
                self.statement(body, source, &[]);
            }
        }
    }

    /// Also reads the commands that are substituted into them.
    fn arguments(&mut self, nodes: &[Node], source: &str) -> Vec<Word> {
        for &node in nodes {
            self.statement(node, source, &[]);
        }
        nodes.iter().flat_map(|&node| self.scope.words(node, source)).collect()
    }

    fn command<'t>(&mut self, node: Option<Node<'t>>, source: &str, redirects: &[Node<'t>]) {
        let mut redirections = Redirections::default();
        for &redirect in redirects {
            self.read_redirect(redirect, source, &mut redirections);
        }
        let mut nodes = Vec::new();
        let mut variables = Vec::new();
        for part in node.iter().flat_map(|node| node.named_children(&mut node.walk()).collect::<Vec<_>>()) {
            match part.kind() {
                "variable_assignment" | "subshell" => {
                    variables.extend(part.child_by_field_name("name").map(|name| text_of(name, source).to_owned()));
                    self.in_subshell(|reader| reader.statement(part, source, &[]));
                }
                kind if kind.ends_with("_redirect") || kind == "comment" => {}
                _ => nodes.push(part),
            }
        }
        nodes.append(&mut redirections.arguments);
        let words = self.arguments(&nodes, source);
        if !redirections.outputs.is_empty() {
            self.outputs(&redirections, source, printed::by(&words, redirections.input.as_ref()).as_deref());
        }
        self.variables = variables;
        self.input_file = redirections.input_file.and_then(|word| Some(self.scope.place(&word)?.path));
        let is_shown = redirections.outputs.iter().all(|output| !output.is_stdout);
        self.sending_to(if is_shown { Destination::Agent } else { Destination::Elsewhere }, |reader| {
            reader.program(&words, redirections.input.as_ref())
        });
        for follower in redirections.followers {
            self.statement(follower, source, &[]);
        }
    }

    /// The redirections of a block or a loop. Returns what runs after it.
    fn redirect<'t>(&mut self, source: &str, redirects: &[Node<'t>]) -> Vec<Node<'t>> {
        let mut redirections = Redirections::default();
        for &redirect in redirects {
            self.read_redirect(redirect, source, &mut redirections);
        }
        self.outputs(&redirections, source, None);
        redirections.followers
    }

    fn outputs(&mut self, redirections: &Redirections, source: &str, printed: Option<&str>) {
        for &Output { target, appends, is_stdout, has_mark } in &redirections.outputs {
            let how = match printed {
                Some(text) if is_stdout && appends => How::Append(Some(text.into())),
                Some(text) if is_stdout => How::Fill(text.into()),
                _ if appends => How::Append(None),
                _ => How::Overwrite,
            };
            let mut words = self.scope.words(target, source);
            if has_mark && let Some(word) = words.first_mut().filter(|word| word.text.starts_with('!')) {
                word.text.remove(0);
            }
            self.write_all(&words, &how);
        }
    }

    fn read_redirect<'t>(&mut self, node: Node<'t>, source: &str, redirections: &mut Redirections<'t>) {
        let parts: Vec<Node> = node.named_children(&mut node.walk()).collect();
        let token = node.children(&mut node.walk()).find(|part| !part.is_named());
        let operator = token.map_or("", |token| token.kind());
        let descriptor = node.child_by_field_name("descriptor").map(|number| text_of(number, source));
        let mut parts = parts.into_iter().filter(|part| part.kind() != "file_descriptor");
        if node.kind() == "heredoc_redirect" {
            let mut is_literal = false;
            for part in parts {
                let text = text_of(part, source);
                match part.kind() {
                    "heredoc_start" => is_literal = text.contains(['\'', '"', '\\']),
                    "heredoc_end" | "comment" => {}
                    "heredoc_body" => {
                        self.statement(part, source, &[]);
                        // The grammar does not look for backquotes here.
                        if !is_literal && text.contains('`') {
                            self.opaque();
                        }
                        redirections.input = Some(here_document(part, source, operator == "<<-", is_literal));
                    }
                    kind if kind.ends_with("_redirect") => {
                        self.descend(|reader| reader.read_redirect(part, source, redirections))
                    }
                    "pipeline" => redirections.followers.push(part),
                    _ if node.child_by_field_name("right") == Some(part) => redirections.followers.push(part),
                    _ => redirections.arguments.push(part),
                }
            }
            return;
        }
        let Some(mut target) = parts.next() else { return };
        let mut has_mark = text_of(target, source).starts_with('!')
            && token.is_some_and(|token| token.end_byte() == target.start_byte());
        if has_mark
            && text_of(target, source) == "!"
            && let Some(name) = parts.next()
        {
            (target, has_mark) = (name, false);
        }
        redirections.arguments.extend(parts);
        self.statement(target, source, &[]);
        let is_stream = matches!(target.kind(), "number" | "process_substitution") || text_of(target, source) == "-";
        match operator {
            "<<<" => redirections.input = Some(Word::plain(self.scope.value(target, source).text + "\n")),
            ">&" if is_stream => {}
            "<" => redirections.input_file = Some(self.scope.value(target, source)),
            _ if target.kind() == "process_substitution" || !operator.contains('>') => {}
            _ => {
                let is_stdout = matches!((operator, descriptor), (">" | ">|" | ">>", None | Some("1")));
                redirections.outputs.push(Output { target, appends: operator.ends_with(">>"), is_stdout, has_mark });
            }
        }
    }
}

/// Its text, which ends in an unknown part if the shell would expand something in it.
fn here_document(body: Node, source: &str, strips_tabs: bool, is_literal: bool) -> Word {
    // The grammar leaves the first line's indentation, and blank lines above it, out of the body.
    let before = source.get(..body.start_byte()).unwrap_or_default();
    let blank = &before[before.trim_end().len()..];
    let text = [blank.split_once('\n').map_or("", |(_, indent)| indent), text_of(body, source)].concat();
    let lines = text.split_inclusive('\n').map(|line| if strips_tabs { line.trim_start_matches('\t') } else { line });
    let mut text: String = lines.collect();
    if !is_literal && text.contains(['$', '`', '\\']) {
        text += &Word::unknown().text;
    }
    Word::plain(text)
}
