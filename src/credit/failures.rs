//! A command that fails because of another agent's unfinished work.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::{
    base::{AgentName, RepoPath, Result, text},
    context::Call,
    credit::{owners::Owners, phrases::with_task, uncommitted},
    ledger::{self, Authors, LedgerTx, turns},
    shell::Program,
};

/// The start and the end of a long output name the files that matter.
const READ: usize = 64 << 10;

/// `has_failed` is what the client says. After a pipe or a `;`, that is only about the last program.
pub fn is_failure(command: &str, has_failed: Option<bool>, output: &str) -> bool {
    const SIGNS: [&str; 7] = ["error", "Error", "ERROR", "FAIL", "Traceback", "panicked", "undefined"];
    let is_sign = |line: &str| SIGNS.iter().any(|sign| line.contains(sign)) && !is_harmless(line);
    let words = Vec::from_iter(command.split_whitespace());
    let numbers_lines =
        |pair: &[&str]| matches!(pair[0], "grep" | "rg") && pair[1].starts_with('-') && pair[1].contains('n');
    // The guard has said itself whose lines are in the way, and a search names lines as a compiler does.
    !output.contains("tagout: the commit is blocked")
        && !words.windows(2).any(numbers_lines)
        && (has_failed == Some(true)
            || (has_failed.is_none() || command.contains(['|', ';', '\n']))
                && ends_of(output).flat_map(str::lines).any(is_sign))
}

/// A line about a test that has passed, a mere warning, or git's list of changed files.
fn is_harmless(line: &str) -> bool {
    let line = line.trim();
    const LISTS: [&str; 11] =
        ["M ", "MM ", "A ", "AM ", "?? ", "modified:", "new file:", "diff --git", "--- a/", "+++ b/", "ok "];
    ["PASS", "✓", "✔", " 0 errors", "no errors", "warning", "Warning", "... ok"].iter().any(|sign| line.contains(sign))
        || LISTS.iter().any(|start| line.starts_with(start))
        || line.contains(" | ") && line.ends_with(['+', '-'])
        || line.ends_with("%]") && !line.split(' ').nth(1).is_some_and(|marks| marks.contains(['F', 'E']))
}

fn ends_of(output: &str) -> impl Iterator<Item = &str> {
    let (start, rest) = output.split_at(output.floor_char_boundary(READ));
    [start, &rest[rest.ceil_char_boundary(rest.len().saturating_sub(READ))..]].into_iter()
}

/// Each word that may be a path, with the lines that the output names in it.
fn places_in(output: &str) -> HashMap<&str, BTreeSet<usize>> {
    let is_in_a_path = |c: char| c.is_alphanumeric() || "/._-@+[]$".contains(c);
    let number_at =
        |text: &str| text[..text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len())].parse::<usize>().ok();
    let mut places: HashMap<&str, BTreeSet<usize>> = HashMap::new();
    let (mut heading, mut is_warning) = (None, false);
    for line in ends_of(output).flat_map(str::lines) {
        // Rust gives the place on the line after the message.
        is_warning = is_harmless(line) || is_warning && line.trim_start().starts_with("-->");
        // ESLint gives a file on a line of its own, and `LINE:COLUMN` on those below it.
        if let Some((file, number)) = heading.zip(number_at(line.trim_start())).filter(|_| line.contains(':')) {
            // The file has its numbers, even if all are those of warnings.
            places.entry(file).or_default().insert(if is_warning { 0 } else { number });
            continue;
        }
        heading = Some(line.trim()).filter(|line| line.chars().all(is_in_a_path));
        let mut rest = line;
        while let Some(start) = rest.find(is_in_a_path).filter(|_| !is_warning) {
            let (word, after) =
                rest[start..].split_at(rest[start..].find(|c| !is_in_a_path(c)).unwrap_or(rest.len() - start));
            let number = [":", "(", "\", line ", " line ", " on line ", ": line "]
                .iter()
                .find_map(|sign| number_at(after.strip_prefix(sign)?));
            places.entry(word.trim_end_matches('.').trim_start_matches("./")).or_default().extend(number);
            rest = after;
        }
    }
    places
}

/// For each agent whose uncommitted lines the output names: a subject, by which to tell the caller only once, and what
/// to tell it. A file that is named with no line counts only if nobody else has changed it.
pub fn unfinished_files_in(call: &Call, output: &str) -> Result<Vec<(String, String)>> {
    let repo = call.project.repo()?;
    if !uncommitted::is_any_recorded(repo)? {
        return Ok(Vec::new());
    }
    let name_of = |path: &str| path.rsplit('/').next().unwrap_or(path).to_owned();
    let mut by_name: HashMap<String, Vec<(&str, BTreeSet<usize>)>> = HashMap::new();
    for (word, lines) in places_in(output) {
        by_name.entry(name_of(word)).or_default().push((word, lines));
    }
    let mut found: BTreeMap<AgentName, (String, Vec<String>)> = BTreeMap::new();
    LedgerTx::open(repo, |ledger| {
        let Some(writer) = Authors::enrol(ledger.tx, &call.agent.lineage())? else { return Ok(()) };
        let mut owners = Owners::new(ledger, &call.project);
        for head in ledger.heads_within(&RepoPath::default())? {
            let path = head.path.to_string();
            // A tool prints a path from the root of the disk, of the repository or of a package.
            let is_it = |word: &str| {
                word == path
                    || word.ends_with(&format!("/{path}"))
                    || word.contains('.') && path.ends_with(&format!("/{word}"))
            };
            let mentions =
                Vec::from_iter(by_name.get(&name_of(&path)).into_iter().flatten().filter(|(word, _)| is_it(word)));
            if mentions.is_empty() {
                continue;
            }
            // A bracket that is never closed is reported past the last line, which says no more than the file's name.
            let length =
                std::fs::read(repo.absolute(&head.path)).map_or(0, |text| bstr::ByteSlice::lines(&text[..]).count());
            let named =
                BTreeSet::from_iter(mentions.iter().flat_map(|(_, lines)| lines).filter(|line| **line != length + 1));
            for owner in owners.in_file(writer, &head.path, head.edit)? {
                let place = match owner.lines.iter().filter(|line| named.contains(line)).min() {
                    Some(line) => format!("{path}:{line}"),
                    None if named.is_empty() && owners.is_all_of(&owner, writer, &head.path, head.edit)? => {
                        path.clone()
                    }
                    None => continue,
                };
                found.entry(owner.name).or_insert((owner.task, Vec::new())).1.push(place);
            }
        }
        Ok(())
    })?;
    let note = |(name, (task, places)): (AgentName, (String, Vec<String>))| {
        let places = text::list_up_to(3, places);
        let note = format!(
            "{places}: that is unfinished work of {}, and not yours to fix. Go on with your own, or tell its author with {}.",
            with_task(&name, &task),
            call.reader().send_command(&name)
        );
        (format!("failure {places} {name}"), note)
    };
    Ok(found.into_iter().map(note).collect())
}

/// For a build or a test that has failed beside others' uncommitted lines: a subject that is new in each turn, and
/// what to tell the caller.
pub fn way_out(call: &Call, programs: &[Program]) -> Result<Option<(String, String)>> {
    const WORDS: [&str; 12] =
        ["test", "spec", "build", "check", "lint", "make", "tsc", "vet", "mypy", "clippy", "mvn", "gradle"];
    let is_check = |word: &String| word.len() < 40 && WORDS.iter().any(|known| word.contains(known));
    if !programs.iter().any(|program| program.words.iter().take(4).any(is_check)) {
        return Ok(None);
    }
    let (me, others) = (&call.agent.name, uncommitted::others_with_work(call)?);
    let turn = ledger::read(call.project.repo()?, |tx| turns::latest_of(tx, me))?.into_iter().flatten().next();
    let note = format!(
        "This ran with the uncommitted lines of {}. To run it on only yours: `tagout try -- COMMAND`.",
        text::list(&others)
    );
    Ok((!others.is_empty()).then(|| (format!("way out {:?}", turn.map(|turn| turn.id)), note)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lines_that_tools_name() {
        for (output, lines) in [
            ("a.py:12: in <module>", Some(vec![12])),
            ("  File \"a.py\", line 7, in f", Some(vec![7])),
            ("a.py(3,14): error TS2322", Some(vec![3])),
            ("error: mismatched types\n --> a.py:4:9\nwarning: unused\n --> a.py:8:1", Some(vec![4])),
            ("a.py\n  5:1  error  no-undef\n  9:1  warning  no-console\n", Some(vec![0, 5])),
            ("cannot import name 'f' from 'a' (./a.py)", Some(vec![])),
            ("a.py ....   [100%]", None),
            ("a.py ..F.   [100%]", Some(vec![])),
            ("PASS a.py", None),
            (" M a.py\n a.py | 2 +-\n\tmodified:   a.py", None),
        ] {
            assert_eq!(places_in(output).remove("a.py").map(Vec::from_iter), lines, "{output}");
        }
    }

    #[test]
    fn a_failure_shows_in_the_exit_code_or_else_in_the_output() {
        for (command, has_failed, output, expected) in [
            ("make", Some(true), "", true),
            ("make", Some(false), "error: expected", false),
            ("make 2>&1 | tail", Some(false), "error: expected", true),
            ("make", None, "error: expected", true),
            ("make; grep -Hn error a.py", Some(false), "a.py:2:y = error_code", false),
            ("make | tail", Some(false), "test an_error_is_shown ... ok\nFound 0 errors", false),
        ] {
            assert_eq!(is_failure(command, has_failed, output), expected, "{command}: {output}");
        }
    }
}
