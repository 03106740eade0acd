//! A command that fails because of another agent's unfinished work.

use std::collections::{HashMap, HashSet};

use crate::{
    base::{RepoPath, Result, text},
    context::Call,
    credit::{owners::Owners, phrases::with_task, uncommitted},
    ledger::{self, Authors, LedgerTx, turns},
    shell::Program,
};

/// The start and the end of a long output name the files that matter.
const READ: usize = 64 << 10;
const MOST_FILES: usize = 3;

/// For the files that the output names and that have others' uncommitted lines: a subject, by which
/// to tell the caller only once, and what to tell it.
pub fn unfinished_files_in(call: &Call, output: &str) -> Result<Vec<(String, String)>> {
    let repo = call.project.repo()?;
    if !uncommitted::is_any_recorded(repo)? {
        return Ok(Vec::new());
    }
    let ends = [
        &output[..output.floor_char_boundary(READ)],
        &output[output.ceil_char_boundary(output.len().saturating_sub(READ))..],
    ];
    let is_in_a_path = |c: char| c.is_alphanumeric() || "/._-@+[]$".contains(c);
    let words = ends.into_iter().flat_map(|text| text.split(move |c| !is_in_a_path(c)));
    let mut by_name: HashMap<&str, HashSet<&str>> = HashMap::new();
    for word in words.map(|word| word.trim_end_matches('.').trim_start_matches("./")) {
        by_name.entry(word.rsplit('/').next().unwrap_or(word)).or_default().insert(word);
    }
    LedgerTx::open(repo, |ledger| {
        let Some(writer) = Authors::enrol(ledger.tx, &call.agent.lineage())? else { return Ok(Vec::new()) };
        let mut owners = Owners::new(ledger, &call.project);
        let mut notes = Vec::new();
        for head in ledger.heads_within(&RepoPath::default())? {
            let path = head.path.to_string();
            // A tool prints a path from the root of the disk, of the repository or of a package.
            let is_it = |word: &&str| {
                **word == path
                    || word.ends_with(&format!("/{path}"))
                    || word.contains('.') && path.ends_with(&format!("/{word}"))
            };
            let is_named =
                by_name.get(path.rsplit('/').next().unwrap_or(&path)).is_some_and(|words| words.iter().any(is_it));
            if !is_named || notes.len() >= MOST_FILES {
                continue;
            }
            for mut owner in owners.in_file(writer, &head.path, head.edit)? {
                owner.lines.sort_unstable();
                let runs = owner.lines.chunk_by(|a, b| a + 1 == *b).map(|run| {
                    if let [first, .., last] = run { format!("{first}-{last}") } else { run[0].to_string() }
                });
                let place = if owner.lines.is_empty() {
                    "deletions".to_owned()
                } else {
                    format!("lines ({})", text::list(runs))
                };
                let note = format!(
                    "{path} has uncommitted {place} of {}, who is still at work. Only if the failure lies in those, \
                     it is unfinished work and not yours to fix: go on with your own, try again later, \
                     or tell its author with {}.",
                    with_task(&owner.name, &owner.task),
                    call.reader().send_command(&owner.name)
                );
                notes.push((format!("failure {path} {}", owner.name), note));
            }
        }
        Ok(notes)
    })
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
