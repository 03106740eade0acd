//! A hint is written once, with a command line's words and then a tool's: "Add --force (MCP: force)."

/// Without the tools' names.
pub fn for_command_line(hint: &str) -> String {
    let mut parts = hint.split(" (MCP: ");
    let first = parts.next().unwrap_or_default().to_owned();
    first + &parts.map(|part| part.split_once(')').map_or(part, |(_, rest)| rest)).collect::<String>()
}

/// With each flag that stands by itself written as the argument of that name. A whole command in backquotes stays.
pub fn for_tools(hint: &str) -> String {
    let as_argument = |word: &str| match word.strip_prefix("--") {
        Some(name) if name.starts_with(|c: char| c.is_ascii_lowercase()) => name.replace('-', "_"),
        _ => word.to_owned(),
    };
    let parts = hint.split('`').enumerate().map(|(index, part)| {
        let is_command = index % 2 == 1 && !part.starts_with("--");
        if is_command { part.to_owned() } else { part.split(' ').map(as_argument).collect::<Vec<_>>().join(" ") }
    });
    parts.collect::<Vec<_>>().join("`")
}

/// One line of tagout's own advice in a reply, in the words of whoever reads it.
pub fn write(f: &mut std::fmt::Formatter<'_>, hint: &str) -> std::fmt::Result {
    writeln!(f, "{}", if f.alternate() { for_tools(hint) } else { for_command_line(hint) })
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_door_gets_its_own_words() {
        let hint = "Add --include-uncertain or `--with bob`, or run `tagout restore --list` (MCP: restore_files).";
        assert_eq!(
            super::for_command_line(hint),
            "Add --include-uncertain or `--with bob`, or run `tagout restore --list`."
        );
        assert_eq!(
            super::for_tools(hint),
            "Add include_uncertain or `with bob`, or run `tagout restore --list` (MCP: restore_files)."
        );
    }
}
