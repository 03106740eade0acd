//! The patch text of `apply_patch`, which names its files nowhere else.

#[derive(Debug, PartialEq)]
pub struct File {
    pub path: String,
    pub step: Step,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    /// It replaces a file that is there.
    Add(String),
    /// Each hunk's text before and after, with its context.
    Update(Vec<(String, String)>),
    Delete,
    /// It is either end of a move.
    Move,
}

/// Reads as leniently as the tool does, and more: a patch that the tool refuses changes nothing.
pub fn read(text: &str) -> Vec<File> {
    let mut files: Vec<File> = Vec::new();
    for line in text.lines() {
        // Inside an update, a line that starts with a space is context whatever it says.
        let is_updating = matches!(files.last(), Some(File { step: Step::Update(_), .. }));
        let marker = if is_updating { line } else { line.trim_start() };
        if let Some(marker) = marker.strip_prefix("*** ") {
            let (verb, path) = marker.split_once(':').unwrap_or_default();
            let step = match verb {
                "Add File" => Step::Add(String::new()),
                "Update File" => Step::Update(Vec::new()),
                "Delete File" => Step::Delete,
                "Move to" => {
                    if let Some(source) = files.last_mut() {
                        source.step = Step::Move;
                    }
                    Step::Move
                }
                _ if marker.trim_end() == "End Patch" => break,
                _ => continue,
            };
            files.push(File { path: path.trim().to_owned(), step });
            continue;
        }
        match files.last_mut().map(|file| &mut file.step) {
            Some(Step::Add(content)) => {
                if let Some(rest) = line.strip_prefix('+') {
                    content.extend([rest, "\n"]);
                }
            }
            Some(Step::Update(hunks)) => extend(hunks, line),
            _ => {}
        }
    }
    files.retain(|file| !file.path.is_empty());
    files
}

fn extend(hunks: &mut Vec<(String, String)>, line: &str) {
    if hunks.is_empty() || line.starts_with("@@") && hunks.last() != Some(&Default::default()) {
        hunks.push(Default::default());
    }
    let Some((old, new)) = hunks.last_mut() else { return };
    let (mark, rest) = line.split_at_checked(1).unwrap_or((" ", line));
    if matches!(mark, " " | "-") {
        old.extend([rest, "\n"]);
    }
    if matches!(mark, " " | "+") {
        new.extend([rest, "\n"]);
    }
}
