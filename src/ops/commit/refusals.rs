//! Why a commit is not made, and what to do about it.

use std::collections::BTreeSet;

use super::{definitions::Missing, draft::Draft};
use crate::{
    base::{AgentName, Code, Error, Reader, RepoPath, Result, Wording, text},
    context::Call,
    coord::{Lease, LeaseIndex, LeaseView},
    credit::work::{Agents, Baseline, RevertConflict, Selection, TreeChange},
    ledger::{Credits, LedgerTx},
    ops::revert::turn_choice,
    settings::Mode,
    weave::RestsOn,
};

/// The chosen lines make no sense without these others.
pub fn resting(
    credits: &mut Credits,
    selection: &Selection,
    draft: &Draft,
    path: &RepoPath,
    rests: &[RestsOn],
) -> Result<Error> {
    let mut others = BTreeSet::new();
    let mut may_be_own = false;
    for rest in rests {
        let (edit, credit) = (credits.edit(rest.edit)?.cloned(), credits.credit(rest.edit)?);
        let wanted = selection.agents.among(&credits.authors, &credit);
        if !wanted.is_empty()
            && !selection.spans(edit.as_ref())
            && let Some(turn) = credits.turn(rest.edit)?
        {
            let (id, label) = (turn_choice::id(&turn), turn_choice::label(&turn));
            let message = format!(
                "nothing was committed: your change at {path}:{} rests on uncommitted lines of {label}",
                rest.line
            );
            let mut first = String::new();
            if turn.is_failed {
                let revert = format!("`tagout revert --turn {}`", turn.id);
                first =
                    format!("Take the rest of that attempt out with {revert}, and commit again. If you want them: ");
            }
            let hint = Wording::new(|to| {
                format!("{first}Commit those first, with `{} {id}`, or name only your other paths.", to.flag("turn"))
            });
            return Ok(Error::new(Code::Conflict, message, hint));
        }
        may_be_own |= !wanted.is_empty();
        others.extend(credits.authors.makers(&credit).into_iter().filter(|maker| !wanted.contains(maker)));
    }
    // Those who were named already are still needed.
    let named = match &selection.agents {
        Agents::Families(names) => names - &draft.family,
        _ => BTreeSet::new(),
    };

    let whose = if others.is_empty() {
        "edits that may be yours".to_owned()
    } else {
        format!("uncommitted lines of {}", text::list(&others))
    };
    let hint = Wording::new(|to| {
        let mut flags = with_flags(named.iter().chain(&others), to);
        flags.extend(may_be_own.then(|| to.flag("include-uncertain")));
        let wait = "Or wait for those to be committed, unless they rest on yours.";
        format!("Commit both with `{}`, or name only your other paths. {wait}", flags.join(" "))
    });
    let message = format!("nothing was committed: your change at {path}:{} rests on {whose}", rests[0].line);
    Ok(Error::new(Code::Conflict, message, hint))
}

/// The same, where the work was only to be run.
pub fn cannot_run(credits: &mut Credits, selection: &Selection, path: &RepoPath, rests: &[RestsOn]) -> Result<Error> {
    let mut others = BTreeSet::new();
    for rest in rests {
        let credit = credits.credit(rest.edit)?;
        others.extend(credits.authors.makers(&credit));
    }
    let message = format!(
        "nothing was run: the change at {path}:{} rests on uncommitted lines of {}",
        rests[0].line,
        text::list(&others)
    );
    if let Agents::Families(names) = &selection.agents {
        others.extend(names.iter().cloned());
    }
    let names = Vec::from_iter(others.iter().map(|name| text::shell_word(name.as_str()))).join(" ");
    Ok(Error::new(Code::Conflict, message, format!("Run the work together: `tagout try {names} -- COMMAND`.")))
}

/// The chosen lines need others that are committed, and that the branch which is to get them lacks. `theirs` is the
/// branch that has those, and `own` the one to get them. Either is nothing for the checkout's.
pub fn on_other_branch(
    path: &RepoPath,
    line: usize,
    own: Option<&str>,
    theirs: Option<&str>,
    is_to_run: bool,
) -> Error {
    let start = format!("nothing was {}: your change at {path}:{line}", if is_to_run { "run" } else { "committed" });
    let (why, hint) = match theirs.map(text::shell_word) {
        Some(name) if own == theirs => (
            format!("is to lines that someone has changed on {name}"),
            format!("First make those lines as `git show {name}:{}` has them. Then change them again.", text::path_word(path)),
        ),
        Some(name) => (
            format!("rests on lines that are on the branch {name}"),
            format!(
                "Start a branch on that one, with `tagout commit --branch NAME --onto {name}`. Or wait until it is merged, \
                 and run `tagout pull`."
            ),
        ),
        None => (
            "needs commits that the branch lacks".to_owned(),
            "Start a branch that has them, with `tagout commit --branch NAME --onto HEAD`, or name only your other paths.".to_owned(),
        ),
    };
    Error::new(Code::Conflict, format!("{start} {why}"), hint)
}

/// A file comes out broken without the others' lines in it.
pub fn if_broken(call: &Call, change: &TreeChange) -> Result<()> {
    let conflicts = change.conflicts();
    if conflicts.is_empty() {
        return Ok(());
    }
    let paths: Vec<RepoPath> = conflicts.iter().map(|conflict| conflict.path.clone()).collect();
    let mut others: BTreeSet<AgentName> = BTreeSet::new();
    LedgerTx::open(call.project.repo()?, |ledger| {
        let mut credits = Credits::new(ledger)?;
        Baseline::head(ledger, &paths)?.for_each_work(&paths, |_, work| {
            for edit in work.by_edit().into_keys() {
                let credit = credits.credit(edit)?;
                others.extend(credits.authors.makers(&credit));
            }
            Ok(())
        })
    })?;
    others.remove(&call.agent.name);
    let mut message =
        "nothing was committed: without the other uncommitted lines, the result would be broken.\n".to_owned();
    RevertConflict::write_all(&mut message, "", &conflicts).map_err(Error::internal)?;
    let hint = Wording::new(|to| match with_flags(&others, to).join(" ").as_str() {
        "" => "Commit all of your lines in that file together, or name only your other paths.".to_owned(),
        flags => {
            format!("Commit those too with `{flags}`, wait until they are committed, or name only your other paths.")
        }
    });
    Err(Error::new(Code::Conflict, message.trim_end(), hint))
}

pub fn with_flags<'a>(names: impl IntoIterator<Item = &'a AgentName>, to: Reader) -> Vec<String> {
    names.into_iter().map(|name| format!("{} {name}", to.flag("with"))).collect()
}

pub fn staged_clash(path: &RepoPath) -> Error {
    let word = text::path_word(path);
    Error::new(
        Code::Conflict,
        format!("nothing was committed: {path} has staged changes that clash with your lines"),
        format!(
            "`git diff --cached {word}` shows them. Commit them first, drop them with `git restore --staged {word}`, or name only your other paths."
        ),
    )
}

/// Lines that were written before another agent's reservation began may still be committed.
pub fn if_reserved(call: &Call, draft: &Draft) -> Result<()> {
    if call.project.settings.mode != Mode::Enforce {
        return Ok(());
    }
    let rules = call.project.rules();
    call.project.store()?.read(|tx| {
        let mut index = LeaseIndex::new(tx);
        for (path, written) in &draft.written_at {
            let is_in_the_way = |lease: &&Lease| {
                lease.exclusive
                    && !lease.automatic
                    && !call.agent.acts_for(&lease.agent)
                    && !draft.family.contains(&lease.agent)
                    && !draft.authors.contains(&lease.agent)
                    && lease.granted_at < *written
            };
            if let Some(lease) = index.holding(path, &rules)?.iter().find(is_in_the_way) {
                let ask = format!("Ask for it with `tagout negotiate {}`", text::path_word(path));
                let hint =
                    Wording::new(|to| format!("{ask}{}, or name only your other paths.", to.tool("negotiate_release")));
                return Err(Error::new(
                    Code::Held,
                    format!(
                        "nothing was committed: you changed {path} while {} holds {}",
                        lease.agent,
                        LeaseView::of(lease, tx.now)
                    ),
                    hint,
                ));
            }
        }
        Ok(())
    })
}

/// The lines may not need those after all, so the same commit passes the second time.
pub fn if_undefined(call: &Call, missing: &[Missing]) -> Result<()> {
    let rows = text::rows(5, missing.iter().map(|missing| &missing.what));
    if missing.is_empty() || !call.is_first_time(&format!("commit without {rows}"))? {
        return Ok(());
    }
    let authors = BTreeSet::from_iter(missing.iter().map(|missing| &missing.author));
    let hint = Wording::new(|to| {
        let way = match missing.iter().find_map(|missing| missing.branch.as_deref()).map(text::shell_word) {
            Some(name) => format!("Start a branch on that one, with `tagout commit --branch NAME --onto {name}`"),
            None => format!(
                "Wait until those are committed, or commit them too with `{}`",
                with_flags(authors.iter().copied(), to).join(" ")
            ),
        };
        format!("{way}. To commit without them, run the same command again.")
    });
    Err(Error::new(
        Code::Conflict,
        format!("nothing was committed: it would not stand alone.\n{}", rows.trim_end()),
        hint,
    ))
}
