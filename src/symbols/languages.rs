//! The grammars, and which of their nodes define a name. Their node kinds do not collide.

use tree_sitter::Language;

use crate::base::RepoPath;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Definition,
    Local,
    /// It defines the name in this file, by using another file's.
    Import,
    Use,
}

pub fn is_code(path: &RepoPath) -> bool {
    of(path).is_some()
}

pub fn of(path: &RepoPath) -> Option<Language> {
    let grammar = match path.as_path().extension()?.to_str()? {
        "rs" => tree_sitter_rust::LANGUAGE,
        "py" | "pyi" => tree_sitter_python::LANGUAGE,
        "js" | "mjs" | "cjs" | "jsx" => tree_sitter_javascript::LANGUAGE,
        "ts" | "mts" | "cts" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        "tsx" => tree_sitter_typescript::LANGUAGE_TSX,
        "go" => tree_sitter_go::LANGUAGE,
        _ => return None,
    };
    Some(grammar.into())
}

/// Nodes that only group the names of a binding, as in `let (a, b)`.
fn is_grouping(kind: &str) -> bool {
    kind.ends_with("_pattern") && kind != "match_pattern"
        || matches!(kind, "pattern_list" | "expression_list" | "dotted_name" | "as_pattern_target" | "use_list")
}

fn is_body(kind: &str) -> bool {
    matches!(
        kind,
        "function_item"
            | "function_definition"
            | "function_declaration"
            | "function_expression"
            | "arrow_function"
            | "method_definition"
            | "method_declaration"
            | "func_literal"
            | "lambda"
    )
}

/// `trail` runs from the root to an identifier: each node's kind, and its field in its parent.
pub fn role(trail: &[(&str, Option<&str>)]) -> Role {
    let Some(at) = (0..trail.len().saturating_sub(1))
        .rev()
        .find(|&at| !is_grouping(trail[at].0) || trail[at + 1].1 == Some("type"))
    else {
        return Role::Use;
    };
    let (parent, field) = (trail[at].0, trail[at + 1].1);
    let is_inside = |kinds: fn(&str) -> bool| trail[..at].iter().any(|(kind, _)| kinds(kind));
    let by_place = || if is_inside(is_body) { Role::Local } else { Role::Definition };
    match (parent, field) {
        ("use_declaration", Some("argument"))
        | ("scoped_use_list", Some("list"))
        | ("use_as_clause" | "aliased_import", Some("alias")) => Role::Import,
        ("scoped_identifier", Some("name")) if at > 0 && matches!(trail[at - 1].0, "use_declaration" | "use_list") => {
            Role::Import
        }
        ("import_statement" | "import_from_statement" | "import_specifier" | "import_spec", Some("name" | "alias"))
        | ("import_clause" | "namespace_import", _) => Role::Import,
        (
            "let_declaration" | "let_condition" | "parameter" | "for_expression" | "required_parameter"
            | "optional_parameter",
            Some("pattern"),
        )
        | (
            "short_var_declaration" | "for_statement" | "for_in_statement" | "for_in_clause" | "range_clause",
            Some("left"),
        )
        | (
            "parameter_declaration" | "default_parameter" | "typed_default_parameter" | "type_parameter",
            Some("name"),
        )
        | (
            "parameters" | "formal_parameters" | "closure_parameters" | "lambda_parameters" | "typed_parameter"
            | "match_pattern" | "with_item",
            None | Some("value"),
        )
        | ("arrow_function" | "catch_clause", Some("parameter")) => Role::Local,
        ("assignment", Some("left")) | ("variable_declarator" | "var_spec" | "const_spec", Some("name")) => by_place(),
        // `self.name = …` is how a Python class gets a field.
        ("attribute", Some("attribute"))
            if at > 0 && trail[at - 1].0 == "assignment" && trail[at].1 == Some("left") =>
        {
            Role::Definition
        }
        ("field_definition", Some("property")) | ("enum_body", Some("name")) => Role::Definition,
        (_, Some("name"))
            if ["_item", "_definition", "_declaration", "_signature"].iter().any(|end| parent.ends_with(end)) =>
        {
            Role::Definition
        }
        (
            "enum_variant" | "enum_assignment" | "type_spec" | "type_alias" | "associated_type" | "method_elem"
            | "internal_module",
            Some("name"),
        ) => Role::Definition,
        _ => Role::Use,
    }
}

pub fn is_import(kind: &str) -> bool {
    matches!(kind, "use_declaration" | "import_statement" | "import_from_statement" | "import_declaration")
}

/// Whether the identifier at the end of `trail` is a name by itself, unlike `b` in `a.b`, `a::b` or `f(b=1)`.
pub fn is_bare(trail: &[(&str, Option<&str>)]) -> bool {
    let [.., (parent, _), (kind, field)] = trail else { return false };
    let is_member = matches!(*kind, "field_identifier" | "property_identifier")
        || *field == Some("attribute")
        || *field == Some("name")
            && ["scoped_", "qualified_", "keyword_", "nested_"].iter().any(|start| parent.starts_with(start));
    !is_member && !trail.iter().any(|(kind, _)| is_import(kind))
}

pub fn is_top_level(trail: &[(&str, Option<&str>)]) -> bool {
    let is_inner = |kind: &str| {
        ["block", "_body", "declaration_list", "variant_list", "interface_type"].iter().any(|end| kind.ends_with(end))
    };
    !trail.iter().any(|(kind, _)| is_inner(kind) || *kind == "method_declaration")
}
