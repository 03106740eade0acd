//! Before and after a shell command.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
    path::{Path, PathBuf},
};

use super::{HookRun, admit, history, ignored, removal, targets, uncommitted, worktrees::Worktrees};
use crate::{
    base::{RepoPath, text},
    credit::{
        calls,
        calls::End,
        evidence::{CallKey, CallText, written_paths},
        failures,
        sharing::{write_lock, write_lock::Holder},
    },
    identity::{tool_calls, tool_calls::CallKind},
    ops::{guard, guard::Verdict, worktrees::tell_of_conflicts},
    pattern::Pattern,
    settings::Mode,
    shell::{Effects, GitAction, How, Program},
};

fn reads(effects: &Effects) -> impl Iterator<Item = (PathBuf, Option<RangeInclusive<usize>>)> {
    const MOST_READS: usize = 32;
    let files = effects
        .reads
        .iter()
        .flat_map(|read| written_paths::expand(&read.place).into_iter().map(|path| (path, read.lines.clone())));
    files.take(MOST_READS)
}

/// Whether the call must be stored, because the command itself cannot tell which agent or sub-agent
/// runs it.
fn needs_tracing(hook: &HookRun, effects: &Effects) -> bool {
    hook.session.client.properties().sub_agents_share_id && (effects.reaches_tagout || !effects.opaque.is_empty())
}

pub fn before(hook: &mut HookRun, id: &str, text: &str, effects: Effects) {
    let mut written = targets::written(&mut hook.worktrees, text, &effects.writes);
    check_git(hook, &effects);
    let swept = removal::protect_worktrees(hook, &effects);
    if !hook.report.is_denied() {
        history::before(hook, &effects);
    }
    for (&index, written) in &written {
        let Some(session) = hook.worktrees.enter(index) else { continue };
        if hook.report.is_denied() {
            continue;
        }
        let mut paths: BTreeSet<RepoPath> = written.files.keys().cloned().collect();
        for folder in written.folders.keys() {
            paths.extend(session.try_store(|call| targets::held_within(call, folder)).unwrap_or_default());
        }
        admit::reserve(session, &mut hook.report, &Vec::from_iter(paths));
    }
    ignored::before_command(hook, &effects, &swept);
    if hook.report.is_denied() {
        return;
    }
    for index in effects.opaque.iter().filter_map(|folder| hook.worktrees.around(folder)) {
        written.entry(index).or_default();
    }
    for (index, written) in written {
        let Some(session) = hook.worktrees.enter_to_record(index) else { continue };
        let Some(text) = hook.report.warn_on_error(CallText::of_command(&session.call, text, &effects)) else {
            continue;
        };
        let (key, paths) = (session.call_key(id), written.files.keys().cloned().collect::<Vec<_>>());
        let plans = written.into_plans();
        admit::begin(session, &mut hook.report, &key, (&paths, Holder::Command), |call, on_objection| {
            calls::begin_command(call, &key, &text, call.process.as_ref(), &plans, on_objection)
        });
        if hook.report.is_denied() {
            return;
        }
    }
    // Such a command may be declined, or fail before it prints the file, so that counts only as a part.
    if !effects.only_reads() {
        hook.note_reads(reads(&effects).map(|(path, _)| (path, None)).collect());
    }
    let spelled_out = effects.writes.iter().filter(|write| matches!(write.how, How::Fill(_)));
    hook.note_scripts(&spelled_out.map(|write| write.place.path.clone()).collect::<Vec<_>>());
    // Even a command that only reads may be the session's first event, and a `tagout` inside it must
    // find the session.
    let runs_in = effects.git.last().and_then(|git| hook.worktrees.around(&git.folder));
    if effects.reaches_tagout
        && let Some(session) = runs_in.or(hook.homes.first().copied()).and_then(|index| hook.worktrees.enter(index))
    {
        hook.report.warn_on_error(calls::expect_tagout(&session.call, &session.call_key(id)));
    }
    let needs_tracing = needs_tracing(hook, &effects);
    let session = runs_in.or(hook.homes.first().copied()).and_then(|index| hook.worktrees.enter(index));
    if needs_tracing && let Some(session) = session {
        let kind = if effects.reaches_tagout { CallKind::CommandToTagout } else { CallKind::Command };
        session.try_store(|call| {
            let worktree = call.project.worktree()?;
            call.project.store()?.write(|tx| tool_calls::begin(tx, &hook.session, id, kind, &worktree))
        });
    }
}

fn check_git(hook: &mut HookRun, effects: &Effects) {
    let is_unguarded = hook.is_unguarded
        || hook.session.client.properties().disables_git_hooks
        || effects.programs.iter().any(Program::may_rewrite_hooks);
    let mut staged: Vec<(usize, Pattern)> = Vec::new();
    // A folder that is not there yet is most likely a clone or worktree that the command makes.
    for git in effects.git.iter().filter(|git| git.folder.is_dir()) {
        let Some(index) = hook.worktrees.around(&git.folder) else { continue };
        if hook.report.is_denied() {
            continue;
        }
        if let GitAction::Stage(specs) | GitAction::Commit { staged: specs, .. } = &git.action {
            let patterns = targets::pathspecs(hook.worktrees.repo(index), &git.folder, specs);
            staged.extend(patterns.into_iter().map(|pattern| (index, pattern)));
        }
        let Some(session) = hook.worktrees.enter(index) else { continue };
        match git.action {
            GitAction::Discard(..) | GitAction::Switch(_) | GitAction::MayShelve { .. } => {
                uncommitted::protect(session, &mut hook.report, git)
            }
            GitAction::Commit { hooks_off, .. } if hooks_off || is_unguarded => {
                let here = staged.iter().filter(|(worktree, _)| *worktree == index);
                let patterns: Vec<Pattern> = here.map(|(_, pattern)| pattern.clone()).collect();
                match session.try_store(|call| {
                    guard::check_command(call, &call.project.repo()?.holder_of_folder(&git.folder)?, &patterns)
                }) {
                    Some(Verdict::Block(refusal)) => {
                        let why = Vec::from_iter(refusal.lines().take(2).map(str::trim)).join(" ");
                        hook.report.deny(refusal, text::shorten(&why, 200))
                    }
                    Some(Verdict::Warn(warning)) => hook.report.notes.push(warning),
                    Some(Verdict::Pass) | None => {}
                }
            }
            _ => {}
        }
    }
}

/// The command may have moved the session, so that its relative paths now read otherwise. The ledger
/// ignores the end of a call whose start it never saw, so this tries every worktree that may have seen
/// it.
pub fn after(
    hook: &mut HookRun,
    id: &str,
    text: &str,
    effects: Effects,
    end: End,
    has_succeeded: bool,
    failure: Option<String>,
) {
    let mut touched: BTreeSet<usize> = hook.homes.iter().copied().collect();
    let folders = effects.opaque.iter().map(PathBuf::as_path);
    let places = effects.writes.iter().flat_map(|write| [Some(write.place.path.as_path()), write.place.path.parent()]);
    touched.extend(folders.chain(places.flatten()).filter_map(|path: &Path| hook.worktrees.around(path)));
    let mut named: BTreeMap<usize, Vec<RepoPath>> = BTreeMap::new();
    for (index, written) in targets::written(&mut hook.worktrees, text, &effects.writes) {
        let (repo, paths) = (hook.worktrees.repo(index), Vec::from_iter(written.files.into_keys()));
        write_lock::give_back(repo, &CallKey::of(&hook.session, id, &repo.root), &paths);
        named.insert(index, paths);
    }
    if effects.only_reads() {
        hook.note_reads(
            reads(&effects).map(|(path, lines)| (path, if has_succeeded { lines } else { None })).collect(),
        );
    }
    let has_failed = failure.is_some() || !has_succeeded;
    // Only a program of the project's can trip over unfinished work, and git's hooks run such programs.
    let runs_hooks = effects.git.iter().any(|git| matches!(git.action, GitAction::Commit { .. }) || git.name == "push");
    let failure = failure.filter(|_| runs_hooks || !effects.programs.is_empty());
    let written = named.clone();
    let needs_tracing = needs_tracing(hook, &effects);
    for index in touched {
        let enter = if effects.only_reads() { Worktrees::enter } else { Worktrees::enter_to_record };
        let Some(session) = enter(&mut hook.worktrees, index) else { continue };
        if !effects.only_reads() {
            history::after(session, id, &effects);
            let ended =
                calls::end_command(&session.call, &session.call_key(id), named.remove(&index).unwrap_or_default(), end);
            let (notes, changed) = hook.report.warn_on_error(ended).unwrap_or_default();
            hook.report.notes.extend(notes);
            hook.report.notes.extend(session.try_store(|call| tell_of_conflicts(call, &changed)).into_iter().flatten());
        }
        if has_failed && session.call.project.settings.mode != Mode::Off {
            hook.report.notes.extend(session.try_store(|call| history::after_failure(call, &effects)).flatten());
        }
        if let Some(output) = &failure
            && session.call.project.settings.mode != Mode::Off
        {
            let mut notes =
                hook.report.warn_on_error(failures::unfinished_files_in(&session.call, output)).unwrap_or_default();
            notes.extend(session.try_store(|call| failures::way_out(call, &effects.programs)).flatten());
            for (subject, note) in notes {
                if session.is_first_time(&subject) {
                    hook.report.notes.push(note);
                }
            }
        }
        if needs_tracing {
            session.try_store(|call| call.project.store()?.write(|tx| tool_calls::end(tx, id)));
        }
    }
    for (index, paths) in written {
        hook.note_straying(index, &paths);
    }
}

pub fn abandon(hook: &mut HookRun, id: &str) {
    for index in hook.homes.clone() {
        if let Some(session) = hook.worktrees.enter(index) {
            hook.report.warn_on_error(calls::abandon(&session.call.project, &session.call_key(id)));
        }
    }
}
