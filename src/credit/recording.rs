//! An agent's own word, given with `record`, that a change is its work.

use std::{
    cell::Cell,
    collections::{BTreeSet, HashMap, HashSet},
    rc::Rc,
};

use super::{calls, evidence::windows::EndingCall, scan::ScanScope, uncertain};
use crate::{
    base::{RepoPath, Result, StateFile, Time},
    context::Call,
    git::Repo,
    ledger::{AuthorId, Authors, Cause, Credit, Edit, Evidence, Head, LedgerTx, Proof, Window, disk, disk::Stat},
    pattern::Pattern,
};

#[derive(Default)]
pub struct Taken {
    /// The files that had changed.
    pub recorded: Vec<RepoPath>,
    /// The files in which uncertain edits were settled.
    pub settled: Vec<RepoPath>,
    /// Some of the lines, to show.
    pub lines: String,
    /// Some lines from earlier calls, which were left uncertain.
    pub left: String,
    /// The files that another scan, which knew nothing of this claim, recorded while this one gave way.
    overtaken: Vec<RepoPath>,
}

/// Notes the time of a call by an agent with no hooks, and keeps that of the one before.
pub fn note_call(call: &Call) {
    let Ok(repo) = call.project.repo() else { return };
    if call.agent.hooked || call.agent.is_human() {
        return;
    }
    call_times(call, repo).update(|times| *times = [times[1], Time::of_stamp(disk::stamp_now()).0.to_le_bytes()]).ok();
}

fn call_times(call: &Call, repo: &Repo) -> StateFile<[[u8; 8]; 2]> {
    StateFile::packed(repo.passing_state::<()>(&format!("calls of {}", call.agent.name)).path)
}

fn previous_call(call: &Call, repo: &Repo) -> Time {
    Time(call_times(call, repo).update(|times| i64::from_le_bytes(times[0])).unwrap_or_default())
}

fn key_prefix(ledger: &LedgerTx, author: AuthorId) -> String {
    format!("announced {author} {} ", ledger.worktree)
}

/// `record --before`: what changes in `scope` from now on is the caller's, once it says so.
pub fn announce(call: &Call, scope: &[Pattern], files: &ScanScope) -> Result<Taken> {
    files.scan_for(
        &call.project,
        |_| Ok(Vec::new()),
        |ledger, _, findings| {
            if let Some(author) = Authors::enrol(ledger.tx, &call.agent.lineage())? {
                let stashes = ledger.repo.stashes()?;
                for pattern in scope {
                    let key = format!("{}{pattern}", key_prefix(ledger, author));
                    if let Some(earlier) = ledger.window(&key)? {
                        leave_uncertain(ledger, &earlier)?;
                    }
                    let Some(mut window) =
                        calls::draft_window(ledger, call, key, Cause::Announced { pattern: pattern.clone() })?
                    else {
                        continue;
                    };
                    window.state.stashes = stashes.clone();
                    ledger.save_window(&window)?;
                }
            }
            Ok(Taken { recorded: findings.changed.clone(), ..Taken::default() })
        },
    )
}

/// What changed under an announcement, and was not recorded, may still be the announcer's.
fn leave_uncertain(ledger: &LedgerTx, window: &Window) -> Result<()> {
    uncertain::review(ledger, window, |_, _| Some(Proof::Possible))
}

/// `record`. The human settles any uncertain edit, as a hand edit.
pub fn take(call: &Call, scope: &[Pattern], files: &ScanScope, reason: &str) -> Result<Taken> {
    const MOST_ROUNDS: usize = 5;
    let mut taken = take_once(call, scope, files, reason)?;
    for _ in 1..MOST_ROUNDS {
        if taken.overtaken.is_empty() {
            break;
        }
        let paths = std::mem::take(&mut taken.overtaken);
        let scope = Vec::from_iter(paths.iter().map(Pattern::file));
        let more = take_once(call, &scope, &ScanScope::of_files(paths), reason)?;
        taken.recorded.extend(more.recorded);
        taken.overtaken = more.overtaken;
    }
    Ok(taken)
}

fn take_once(call: &Call, scope: &[Pattern], files: &ScanScope, reason: &str) -> Result<Taken> {
    let repo = call.project.repo()?;
    let is_in_scope = |path: &RepoPath| scope.iter().any(|pattern| pattern.matches(path, repo.case));
    let last_edit = Cell::new(0);
    let endings = |ledger: &LedgerTx| {
        last_edit.set(ledger.last_edit()?);
        let Some(author) = Authors::enrol(ledger.tx, &call.agent.lineage())? else { return Ok(Vec::new()) };
        let is_near = |own: &RepoPath| {
            scope.iter().map(Pattern::folder).any(|folder| own.is_within(&folder) || folder.is_within(own))
        };
        let mut windows = Window::with_prefix(ledger.tx, &key_prefix(ledger, author))?;
        windows.retain(|window| is_near(&window.cause.scope().folder()) && !window.is_stale(ledger.tx.now));
        let mut endings: Vec<EndingCall> = windows.into_iter().map(EndingCall::of).collect();
        if !call.agent.hooked {
            endings.extend(unannounced(ledger, call, author, scope, files, &endings)?);
        }
        for ending in &mut endings {
            ending.window.state.has_run = true;
            ending.window.reason = reason.to_owned();
        }
        Ok(endings)
    };
    files.scan_for(&call.project, endings, |ledger, endings, findings| {
        let author = Authors::enrol(ledger.tx, &call.agent.lineage())?;
        let own = Authors::load(ledger.tx)?.named(&call.agent.name);
        let mut new = ledger.edits_after(last_edit.get())?;
        let is_claimed = |path| endings.iter().any(|it| it.window.opened_at == Time(0) && !it.except.contains(path));
        let by_others = new.iter().filter(|edit| edit.credit.evidence == Evidence::None).map(|edit| &edit.path);
        let changed: HashSet<&RepoPath> = findings.changed.iter().collect();
        let overtaken: BTreeSet<RepoPath> = by_others
            .filter(|path| is_in_scope(path) && is_claimed(*path) && !changed.contains(path))
            .cloned()
            .collect();
        if author.is_none() {
            // The human's word outweighs a reservation.
            for edit in new.iter_mut().filter(|edit| edit.credit.evidence == Evidence::Reservation) {
                uncertain::settle(ledger, edit, None, "")?;
            }
        }
        new.retain(|edit| {
            edit.credit.author == author
                && edit.credit.evidence != Evidence::Git
                && !edit.credit.is_uncertain()
                && (author.is_some() || findings.changed.contains(&edit.path))
        });

        let mut settled = ledger.uncertain_edits(&ledger.worktree, 0)?;
        let is_named = |edit: &Edit| {
            is_in_scope(&edit.path) || edit.detail.moved_to.as_ref().is_some_and(|to| is_in_scope(&to.into()))
        };
        settled
            .retain(|edit| is_named(edit) && (author.is_none() || own.iter().any(|own| edit.credit.may_be_by(*own))));
        let earlier = if author.is_some() { split_off_earlier_calls(&mut settled, &own, endings) } else { Vec::new() };
        for edit in &mut settled {
            uncertain::settle(ledger, edit, author, reason)?;
        }
        for ending in endings {
            leave_uncertain(ledger, &ending.window)?;
            ledger.close_window(&ending.window.key)?;
        }
        let paths =
            |edits: &[Edit]| Vec::from_iter(edits.iter().map(|edit| edit.path.clone()).collect::<BTreeSet<_>>());
        Ok(Taken {
            recorded: paths(&new),
            settled: paths(&settled),
            lines: uncertain::describe(ledger, &[settled, new].concat())?,
            left: uncertain::describe(ledger, &earlier)?,
            overtaken: overtaken.into_iter().collect(),
        })
    })
}

/// An agent answers the latest question about a file. What it was asked before, and did not claim, may well be the user's.
fn split_off_earlier_calls(edits: &mut Vec<Edit>, own: &BTreeSet<AuthorId>, endings: &[EndingCall]) -> Vec<Edit> {
    let calls_behind = |edit: &Edit| -> BTreeSet<String> {
        let claimants =
            edit.detail.claimants.iter().filter(|claimant| claimant.author.is_some_and(|author| own.contains(&author)));
        claimants.map(|claimant| claimant.window.clone()).collect()
    };
    let latest: HashMap<RepoPath, BTreeSet<String>> =
        edits.iter().map(|edit| (edit.path.clone(), calls_behind(edit))).collect();
    let is_earlier = |edit: &mut Edit| {
        let calls = calls_behind(edit);
        let is_announced = endings.iter().any(|ending| calls.contains(&ending.window.key));
        !is_announced && calls != latest[&edit.path] && calls.is_disjoint(&latest[&edit.path])
    };
    edits.extract_if(.., is_earlier).collect()
}

/// For an agent with no hooks that gave no warning: a claim on each file's latest change.
fn unannounced(
    ledger: &LedgerTx,
    call: &Call,
    author: AuthorId,
    scope: &[Pattern],
    files: &ScanScope,
    announced: &[EndingCall],
) -> Result<Vec<EndingCall>> {
    let since = previous_call(call, ledger.repo);
    let uncertain = ledger.uncertain_edits(&ledger.worktree, 0)?;
    let named: HashSet<RepoPath> = scope.iter().filter_map(Pattern::plain_path).collect();
    let mut except = HashSet::new();
    for (path, head) in files.paths(ledger)? {
        let latest = match head {
            Some(head) if is_on_disk(ledger, &head)? => ledger.edit(head.edit)?,
            _ => None,
        };
        let is_candidate =
            latest.is_some() && uncertain.iter().any(|edit| edit.path == path && edit.credit.may_be_by(author));
        let is_announced = announced.iter().any(|ending| ending.window.cause.scope().matches(&path, ledger.repo.case));
        // Naming a folder is no claim on what another agent holds in it.
        let is_anothers =
            |window: &Window| matches!(window.cause, Cause::Reservation { .. }) && window.author != author;
        let is_held = !named.contains(&path) && ledger.windows_on(&path)?.iter().any(is_anothers);
        if is_candidate || is_announced || is_held {
            except.insert(path);
        } else if let Some(latest) = latest.filter(|latest| latest.at >= since) {
            reopen(ledger, latest, author)?;
        }
    }
    let except = Rc::new(except);
    let mut endings = Vec::new();
    for pattern in scope {
        let Some(window) = calls::draft_window(
            ledger,
            call,
            format!("record {pattern}"),
            Cause::Announced { pattern: pattern.clone() },
        )?
        else {
            continue;
        };
        endings.push(EndingCall { except: except.clone(), ..EndingCall::of(Window { opened_at: Time(0), ..window }) });
    }
    Ok(endings)
}

fn is_on_disk(ledger: &LedgerTx, head: &Head) -> Result<bool> {
    let stat = Stat::of(ledger.repo, &head.path)?;
    Ok(head.signature == Some(stat.signature())
        || disk::read(ledger.repo, &head.path, &stat)?.map(|content| content.version) == head.version)
}

/// Takes back what the last scan made of a file for want of better evidence, as if nobody had looked.
fn reopen(ledger: &LedgerTx, latest: Edit, author: AuthorId) -> Result<()> {
    let scanned = (latest.at, latest.stamp);
    let mut next = Some(latest);
    while let Some(mut edit) = next.filter(|edit| (edit.at, edit.stamp) == scanned) {
        let by_time_alone = edit.detail.claimants.iter().map(|claimant| claimant.proof).min() >= Some(Proof::Reserved);
        let is_guess = by_time_alone || matches!(edit.credit.evidence, Evidence::None | Evidence::Reservation);
        if !is_guess || edit.credit.author == Some(author) {
            break;
        }
        if edit.detail.moved_from.is_some() || edit.detail.moved_to.is_some() {
            // A rename was recognised from two files, and cannot be judged again from one.
            return uncertain::settle(ledger, &mut edit, Some(author), "");
        }
        ledger.rewind(&edit)?;
        edit.detail.claimants.clear();
        ledger.set_credit(&mut edit, Credit::default())?;
        next = ledger.parent_of(&edit)?;
    }
    Ok(())
}
