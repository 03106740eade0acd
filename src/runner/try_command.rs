//! `try`: a command in a private copy of the tree that a commit would have.

use std::{collections::BTreeMap, ffi::OsString, time::Duration};

use super::{Needs, Ran};
use crate::{
    base::{AgentName, RepoPath, Result, Time, text},
    context::Call,
    copy::PrivateCopy,
    credit::{
        calls,
        work::{Agents, Selection},
    },
    git::changed_at,
    ledger::{Authors, LedgerTx},
    ops::{TurnChoice, alone, commit},
    process::child::Child,
};

pub struct Try {
    /// The caller, if there are none.
    pub agents: Vec<String>,
    pub turn: Option<TurnChoice>,
    /// Nobody's lines.
    pub base: bool,
    pub command: Vec<OsString>,
}

impl Try {
    pub const NEEDS: Needs =
        Needs { repository: true, lasting_stores: true, coordination: true, lease_lock: false, writable_stores: false };

    /// `say` shows a line to the user. Once the command has started nothing is an error: its exit code is the answer.
    pub fn execute(self, call: &Call, say: &dyn Fn(&str)) -> Result<Ran> {
        let (check, folder) = alone::or_default(call, self.command.clone(), "try")?;
        calls::note_running(call)?;
        let (selection, whose) = self.selection(call)?;
        let draft = commit::draft_to_run(call, &selection)?;
        let (snapshot, owner) = (draft.snapshot(), if self.base { "no agent" } else { &whose });
        let pass = alone::pass_of(call, &check, &snapshot, folder)?;
        let turns = self.turn.map(|_| format!(" in {}", text::list(&selection.turns))).unwrap_or_default();
        let copy = alone::copy_for(call, snapshot, owner, &format!("{owner}{turns}"), say)?;

        let base = draft.branch.as_deref().map_or("HEAD".to_owned(), text::one_line);
        let with = if draft.files.is_empty() { base } else { format!("{base} with the lines of {whose}{turns}") };
        let without = text::list(&draft.left_out);
        let without = if without.is_empty() { without } else { format!(", without the uncommitted work of {without}") };
        say(&format!("in a private copy of {with}{without}"));
        for note in notes_on_ignored(call, &copy, &selection.agents)? {
            say(&note);
        }
        let child = match Child::start_on_a_leash(&mut copy.command(&check, folder)?, copy.lock()?) {
            Ok(child) => child,
            Err(cause) => return Ok(Ran::not_started(&check.0[0], &cause)),
        };
        let code = child.wait(Duration::MAX).unwrap_or(1);
        drop(child);
        match copy.changed() {
            Ok(changed) if changed.is_empty() && code == 0 => drop(pass.write(&())),
            Ok(changed) if !changed.is_empty() => say(&format!(
                "the command changed {} in the copy, and that is dropped. To keep such changes, run it without `try`",
                text::list(changed)
            )),
            _ => {}
        }
        if code != 0 {
            pass.remove();
        }
        Ok(Ran::Exited(code))
    }

    /// Also whose lines that is, in words.
    fn selection(&self, call: &Call) -> Result<(Selection, String)> {
        let is_all = self.agents.iter().any(|name| name == "all");
        let mut names = commit::known_agents(call, &self.agents)?;
        let mut selection = Selection { include_uncertain: true, ..Selection::default() };
        if let Some(choice) = self.turn {
            let turns = commit::chosen_turns(call, names.first().unwrap_or(&call.agent.name), choice)?;
            selection.turns = turns.iter().map(|turn| turn.id).collect();
            if names.is_empty() {
                let authors = LedgerTx::open(call.project.repo()?, |ledger| Authors::load(ledger.tx))?;
                names.extend(turns.iter().filter_map(|turn| authors.name(turn.author)));
            }
        }
        if names.is_empty() && !self.base {
            names.insert(call.agent.name.clone());
        }
        if is_all {
            return Ok((selection, "everyone".into()));
        }
        let whose = text::list_up_to(usize::MAX, &names);
        Ok((Selection { agents: Agents::Families(names), ..selection }, whose))
    }
}

/// Ignored files have no authors by line, so the copy has them as the checkout does.
fn notes_on_ignored(call: &Call, copy: &PrivateCopy, agents: &Agents) -> Result<Vec<String>> {
    const RECENT: Duration = Duration::from_hours(24);
    const MOST_LOOKED_AT: usize = 500;
    let (repo, ignored, mut notes) = (call.project.repo()?, &copy.ignored, Vec::new());
    if !ignored.too_large.is_empty() {
        notes.push(format!(
            "these ignored files are too large for the copy, and are left out: {}",
            text::list(&ignored.too_large)
        ));
    }
    let wired = repo.wired_files();
    let inputs =
        ignored.packages.iter().chain(&ignored.other).filter(|path| !wired.contains(path)).take(MOST_LOOKED_AT);
    let stamps = Vec::from_iter(inputs.filter_map(|path| Some((path, last_change(&repo.absolute(path))?))));
    if stamps.is_empty() {
        return Ok(notes);
    }
    LedgerTx::open(repo, |ledger| {
        let authors = Authors::load(ledger.tx)?;
        let (own, mut changed) = (agents.authors(&authors), BTreeMap::<AgentName, Vec<&RepoPath>>::new());
        for (path, stamp) in stamps.iter().filter(|(_, stamp)| ledger.tx.now.since(Time::of_stamp(*stamp)) < RECENT) {
            let callers = ledger.callers_at(*stamp)?;
            if callers.iter().all(|caller| !own.contains(caller)) {
                for name in callers.into_iter().filter_map(|caller| authors.name(caller)) {
                    changed.entry(name).or_default().push(path);
                }
            }
        }
        notes.extend(changed.iter().map(|(name, paths)| {
            format!("the copy has these ignored files as a call of {name} left them: {}", text::list(paths))
        }));
        Ok(notes)
    })
}

/// An install changes the folder that has the packages, which for Python lies deeper.
fn last_change(path: &std::path::Path) -> Option<i64> {
    let pythons = std::fs::read_dir(path.join("lib")).into_iter().flatten().flatten();
    let places = pythons.map(|python| python.path().join("site-packages")).chain([path.to_owned()]);
    places.filter_map(|place| place.metadata().ok()).map(|found| changed_at(&found)).max()
}
