//! `forget`: erasing every stored copy of some files, or of prompts.

use std::{collections::BTreeSet, ffi::OsString, fmt, time::Duration};

use aho_corasick::AhoCorasick;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    base::{Code, Error, RepoPath, Result, Time, progress::Progress, text},
    context::{Call, Operation, Project, Reply, patterns},
    coord, copy,
    git::Trial,
    ledger::{self, LedgerTx, journal},
    store::Compacting,
};

pub struct Forget {
    pub paths: Vec<OsString>,
    pub prompts: bool,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Forgotten {
    /// With the other names that they have had.
    pub files: Vec<RepoPath>,
    /// Those that are still in the worktree and not ignored, and so will be stored again.
    pub still_there: Vec<RepoPath>,
    /// How many different prompts were erased. Null unless that was asked for.
    pub prompts: Option<usize>,
}

impl Operation for Forget {
    type Reply = Forgotten;

    fn run(&mut self, call: &mut Call) -> Result<Forgotten> {
        let (project, mut reply) = (&call.project, Forgotten::default());
        let (repo, scope) = (project.repo()?, patterns::resolve_all(call, &self.paths)?);
        if !scope.is_empty() {
            if !call.agent.is_human() {
                let hint = "Ask the user to run this command in their own shell.";
                return Err(Error::invalid(
                    "only the user may erase a file, since that takes everyone's saved work in it",
                    hint,
                ));
            }
            let is_meant = |path: &RepoPath| scope.iter().any(|pattern| pattern.matches(path, repo.case));
            reply.files.extend(journal::when_idle(repo, |ledger| ledger::forget::files(ledger, is_meant))?);
            if reply.files.is_empty() {
                // An earlier run may have been killed before it took the bytes off the disk.
                compact(project, Compacting::Whole)?;
                let message = format!("nothing is stored of {}", text::list(&scope));
                return Err(Error::new(
                    Code::NotFound,
                    message,
                    "Give the path that the file had. A glob in quotes works too.",
                ));
            }
            let spellings =
                |path: &RepoPath| [path.to_string(), format!("./{path}"), repo.absolute(path).display().to_string()];
            erase_mentions(project, reply.files.iter().flat_map(spellings).collect(), true)?;
            reply.still_there = reply.files.iter().filter(|path| repo.absolute(path).is_file()).cloned().collect();
            let ignored = repo.foreign(&reply.still_there)?;
            reply.still_there.retain(|path| !ignored.contains(path));
        }
        if self.prompts {
            reply.prompts = Some(prompts_before(project, project.environment.clock.now() + Duration::from_hours(24))?);
        }
        Trial::forget_all(repo);
        copy::clear(repo, Duration::ZERO, &project.environment.variables)?;
        compact(project, Compacting::Whole).map(|()| reply)
    }
}

/// Returns how many there were. They stay on the disk until [`compact`].
pub fn prompts_before(project: &Project, before: Time) -> Result<usize> {
    let (repo, store) = (project.repo()?, project.store()?);
    let mut prompts = BTreeSet::from_iter(store.read(|tx| coord::forget::prompted_tasks(tx, before))?);
    prompts.extend(LedgerTx::open(repo, |ledger| ledger::forget::old_prompts(ledger, before))?);
    let prompts = Vec::from_iter(prompts);
    if prompts.is_empty() {
        return Ok(0);
    }
    // A prompt is always quoted, and may be cut short.
    let starts = prompts
        .iter()
        .map(|prompt| text::quote(prompt))
        .map(|quoted| quoted[..quoted.floor_char_boundary(60)].to_owned());
    erase_mentions(project, starts.collect(), false)?;
    store.write(|tx| coord::forget::prompts(tx, &prompts))?;
    LedgerTx::open(repo, |ledger| ledger::forget::prompts(ledger, &prompts)).map(|()| prompts.len())
}

/// A message about a file may quote its lines. With `as_words`, `a.txt` is not found in `src/a.txt`.
fn erase_mentions(project: &Project, texts: Vec<String>, as_words: bool) -> Result<()> {
    let finder = AhoCorasick::new(texts).map_err(Error::internal)?;
    let mentions = |text: &str| {
        let goes_on =
            |sign: Option<char>| as_words && sign.is_some_and(|sign| sign.is_alphanumeric() || "/_-.".contains(sign));
        let mut found = finder.find_overlapping_iter(text);
        found.any(|it| {
            !goes_on(text[..it.start()].chars().next_back())
                && !goes_on(text[it.end()..].chars().find(|sign| *sign != '.'))
        })
    };
    project.store()?.write(|tx| coord::forget::mentions(tx, &mentions))?;
    project.repo()?.erase_state(&mentions)
}

pub fn compact(project: &Project, how: Compacting) -> Result<()> {
    let _progress = Progress::of_changes("Compacting the stores", 0, "They are whole. `tagout gc` finishes erasing.");
    project.store()?.compact(how)?;
    ledger::store(project.repo()?).compact(how)
}

impl Reply for Forgotten {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.files.is_empty() {
            writeln!(f, "Erased every stored copy of {}, with its credit.", text::list(&self.files))?;
            writeln!(f, "What git has committed or stashed is still in git.")?;
        }
        if !self.still_there.is_empty() {
            writeln!(f, "Ignore or delete {}, or it will be stored again.", text::list(&self.still_there))?;
        }
        if let Some(count) = self.prompts {
            writeln!(
                f,
                "Erased {}. `record_prompts = false` keeps new ones from being stored.",
                text::count(count, "prompt")
            )?;
        }
        Ok(())
    }
}
