//! Before and after a shell command.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use super::{
    Visit, caution, gate, targets, uncommitted,
    worktrees::{Worktrees, real, root_of},
};
use crate::{
    base::{RepoPath, env},
    credit::capture,
    identity::{tool_calls, tool_calls::Kind},
    ops::{guard, guard::Verdict},
    pattern::Pattern,
    shell,
    shell::{Effects, Git, GitAction, Start},
};

fn read(visit: &Visit, text: &str, folder: Option<PathBuf>) -> Effects {
    let (folder, home) = (real(&visit.folder.join(folder.unwrap_or_default()), true), env::path("HOME"));
    shell::read(text, Start { folder: &folder, home: home.as_deref(), top: root_of(&folder) })
}

/// Whether the command would be unable to tell which member of the family runs it.
fn is_noted(visit: &Visit, effects: &Effects) -> bool {
    visit.session.client.properties().sub_agents_share_id && (effects.reaches_tagout || !effects.opaque.is_empty())
}

pub fn before(visit: &mut Visit, id: &str, text: &str, folder: Option<PathBuf>) {
    let effects = read(visit, text, folder);
    let mut written = targets::written(&mut visit.worktrees, &effects.writes);
    check_git(visit, &effects.git);
    for (&index, written) in &written {
        let Some(site) = visit.worktrees.enter(index).filter(|_| !visit.report.is_denied()) else { continue };
        let mut paths: BTreeSet<RepoPath> = written.files.keys().cloned().collect();
        for folder in &written.folders {
            paths.extend(site.online(|call| targets::held_within(call, folder)).unwrap_or_default());
        }
        gate::pass(site, &mut visit.report, &Vec::from_iter(paths));
        let whole = written.files.iter().filter_map(|(path, content)| Some((path, (*content)?)));
        caution::check_lost_updates(site, &mut visit.report, &whole.collect::<Vec<_>>());
    }
    if visit.report.is_denied() {
        return;
    }
    for index in effects.opaque.iter().filter_map(|folder| visit.worktrees.around(folder)) {
        written.entry(index).or_default();
    }
    for (index, written) in written {
        let changes_tree = |git: &&Git| !matches!(git.action, GitAction::Stage(_) | GitAction::Commit { .. });
        let mut folders = effects.git.iter().filter(changes_tree).map(|git| &git.folder);
        let runs_git = folders.any(|folder| visit.worktrees.around(folder) == Some(index));
        if let Some(site) = visit.worktrees.enter_to_record(index) {
            let command = capture::Command { writes: written.patterns(), runs_git };
            visit.report.attempt(capture::before_command(&site.call, &site.key(&visit.session, id), &command));
        }
    }
    // Even a command that only reads may be the session's first sign, and `tagout` must know it.
    let runs_in = effects.git.last().and_then(|git| visit.worktrees.around(&git.folder));
    let is_noted = is_noted(visit, &effects);
    let site = runs_in.or(visit.homes.first().copied()).and_then(|index| visit.worktrees.enter(index));
    if let Some(site) = site.filter(|_| is_noted) {
        let kind = if effects.reaches_tagout { Kind::CommandToTagout } else { Kind::Command };
        site.online(|call| {
            let worktree = call.project.worktree()?;
            call.project.store()?.write(|tx| tool_calls::begin(tx, &visit.session, id, kind, &worktree))
        });
    }
}

fn check_git(visit: &mut Visit, commands: &[Git]) {
    let mut staged: Vec<(usize, Pattern)> = Vec::new();
    // A folder that is not there yet is most likely a clone or worktree that the command makes.
    for git in commands.iter().filter(|git| git.folder.is_dir()) {
        let Some(index) = visit.worktrees.around(&git.folder).filter(|_| !visit.report.is_denied()) else { continue };
        if let GitAction::Stage(specs) | GitAction::Commit { staged: specs, .. } = &git.action {
            let patterns = targets::pathspecs(visit.worktrees.repo(index), &git.folder, specs);
            staged.extend(patterns.into_iter().map(|pattern| (index, pattern)));
        }
        let Some(site) = visit.worktrees.enter(index) else { continue };
        match git.action {
            GitAction::Discard(..) | GitAction::Switch(_) => uncommitted::protect(site, &mut visit.report, git),

            GitAction::Commit { hooks_off, .. }
                if hooks_off || visit.session.client.properties().disables_git_hooks =>
            {
                let here = staged.iter().filter(|(worktree, _)| *worktree == index);
                let patterns: Vec<Pattern> = here.map(|(_, pattern)| pattern.clone()).collect();
                match site.online(|call| guard::check_command(call, &patterns)) {
                    Some(Verdict::Block(refusal)) => visit.report.denial = Some(refusal),
                    Some(Verdict::Warn(warning)) => visit.report.notes.push(warning),
                    Some(Verdict::Pass) | None => {}
                }
            }
            _ => {}
        }
    }
}

/// The command may have moved the session, so that its relative paths now read otherwise. The
/// ledger ignores an after that had no before, so this tries every worktree that may have had one.
pub fn after(visit: &mut Visit, id: &str, text: &str, folder: Option<PathBuf>) {
    let effects = read(visit, text, folder);
    let mut touched: BTreeSet<usize> = visit.homes.iter().copied().collect();
    let folders = effects.opaque.iter().map(PathBuf::as_path);
    let places = effects.writes.iter().flat_map(|write| [Some(write.place.path.as_path()), write.place.path.parent()]);
    touched.extend(folders.chain(places.flatten()).filter_map(|path: &Path| visit.worktrees.around(path)));
    let is_noted = is_noted(visit, &effects);
    for index in touched {
        let enter = if effects.only_reads() { Worktrees::enter } else { Worktrees::enter_to_record };
        let Some(site) = enter(&mut visit.worktrees, index) else { continue };
        if !effects.only_reads() {
            let captured = visit.report.attempt(capture::after_command(&site.call, &site.key(&visit.session, id)));
            visit.report.notes.extend(captured.into_iter().flat_map(|captured| captured.warnings));
        }
        if is_noted {
            site.online(|call| call.project.store()?.write(|tx| tool_calls::end(tx, id)));
        }
    }
}

pub fn abandon(visit: &mut Visit, id: &str) {
    for index in visit.homes.clone() {
        if let Some(site) = visit.worktrees.enter(index) {
            visit.report.attempt(capture::abandon(&site.call, Some(&site.key(&visit.session, id))));
        }
    }
}
