//! `tagout doctor`: runs each hook and server the way git or the client would, and reports what it saw.

mod clients;
mod git;
mod probe;
mod stores;

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::{manifest::Manifest, worktree::SetupWorktree};
use crate::{
    base::{Error, Result, env::Variables, text::count},
    clients::config::KEPT_COPY,
    context::{Project, Reply},
    git::Repo,
    hook_run::unknown_edits,
    ops::locks,
    settings::Mode,
    setup::binary,
};

#[derive(Serialize, JsonSchema)]
pub struct Diagnosis {
    /// No check found a problem. Warnings do not count.
    pub healthy: bool,
    pub checks: Vec<CheckResult>,
}

#[derive(Serialize, JsonSchema)]
pub struct CheckResult {
    /// What was checked: a store, `git hooks`, a client, `settings` or `locks`.
    pub name: String,
    pub status: CheckStatus,
    pub detail: String,
    /// What to do about it.
    pub remedy: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    Ok,
    Repaired,
    Warning,
    Problem,
}

const RUN_INIT: &str = "Run `tagout init`.";

/// The checks of one subject.
struct DoctorFindings<'a> {
    name: String,
    checks: &'a mut Vec<CheckResult>,
}

impl<'a> DoctorFindings<'a> {
    fn of(name: impl ToString, checks: &'a mut Vec<CheckResult>) -> Self {
        DoctorFindings { name: name.to_string(), checks }
    }

    fn add(&mut self, status: CheckStatus, detail: impl Into<String>, remedy: Option<&str>) {
        let (name, detail, remedy) = (self.name.clone(), detail.into(), remedy.map(str::to_owned));
        self.checks.push(CheckResult { name, status, detail, remedy });
    }

    fn ok(&mut self, detail: impl Into<String>) {
        self.add(CheckStatus::Ok, detail, None);
    }

    fn warning(&mut self, detail: impl Into<String>, remedy: &str) {
        self.add(CheckStatus::Warning, detail, Some(remedy));
    }

    fn problem(&mut self, detail: impl Into<String>, remedy: &str) {
        self.add(CheckStatus::Problem, detail, Some(remedy));
    }

    /// A check that cannot run is a finding, and the others still run.
    fn run(&mut self, check: impl FnOnce(&mut Self) -> Result<()>) {
        if let Err(Error { message, hint, .. }) = check(self) {
            self.problem(message, &hint.for_shell);
        }
    }
}

/// Changes nothing.
pub fn diagnose(project: &Project) -> Result<Diagnosis> {
    Ok(examine(project, false))
}

/// The same, after setting each damaged store aside and starting a new one.
pub fn repair(project: &Project) -> Result<Diagnosis> {
    Ok(examine(project, true))
}

fn examine(project: &Project, repair: bool) -> Diagnosis {
    let mut checks = Vec::new();
    stores::check(project, repair, &mut checks);

    let mut settings = DoctorFindings::of("settings", &mut checks);
    for warning in &project.settings.warnings {
        settings.add(CheckStatus::Warning, warning, None);
    }
    if project.settings.mode != Mode::Enforce {
        settings.warning(
            "`mode` is not \"enforce\", so no edit or commit is blocked",
            "Remove that setting to be protected.",
        );
    }

    match project.repo() {
        Ok(repo) => check_setup(repo, &project.environment.variables, &mut checks),
        Err(error) => DoctorFindings::of("setup", &mut checks).warning(error.message, &error.hint.for_shell),
    }

    // Locks live in the stores. Skip them if a store is broken, which has been reported already, or
    // missing, since reading the locks would create it.
    let has_store = project.repo().map_or(true, |repo| repo.state_dir().exists());
    if has_store && !checks.iter().any(|check| check.name.ends_with("store") && check.status == CheckStatus::Problem) {
        DoctorFindings::of("locks", &mut checks).run(|findings| {
            for problem in locks::problems(project)? {
                findings.add(CheckStatus::Problem, problem, None);
            }
            Ok(())
        });
    }
    Diagnosis { healthy: checks.iter().all(|check| check.status != CheckStatus::Problem), checks }
}

fn check_setup(repo: &Repo, variables: &Variables, checks: &mut Vec<CheckResult>) {
    let mut setup = DoctorFindings::of("setup", checks);
    let manifest = match Manifest::load(repo) {
        Ok(Some(manifest)) => manifest,
        Ok(None) => return setup.problem(
            "tagout is not set up in this repository, so no edit is guarded, nor any commit but by a hook of your own",
            RUN_INIT,
        ),
        Err(error) => return setup.problem(error.message, &error.hint.for_shell),
    };
    DoctorFindings::of("git hooks", checks).run(|findings| git::check(&SetupWorktree::all(repo)?, findings));
    for client in manifest.known_clients() {
        DoctorFindings::of(client.title(), checks)
            .run(|findings| clients::check(client, &SetupWorktree::of(repo), &manifest, variables, findings));
    }
    if binary::recorded(repo).is_some_and(|path| path.ends_with(KEPT_COPY)) && !binary::is_on_path_for_good(variables) {
        let detail = "agents are told to run `tagout`, which is not installed on PATH";
        DoctorFindings::of("setup", checks).warning(detail, "Add ~/.local/share/tagout/bin to PATH.");
    }
    for finding in unknown_edits::recent(repo) {
        DoctorFindings::of("edit tools", checks).warning(finding, unknown_edits::REMEDY);
    }
    for name in manifest.unknown_clients() {
        DoctorFindings::of(name, checks)
            .warning("this tagout does not know that client, so it was not checked", "Upgrade tagout.");
    }
}

impl Reply for Diagnosis {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for CheckResult { name, status, detail, remedy } in &self.checks {
            let status = match status {
                CheckStatus::Ok => "ok",
                CheckStatus::Repaired => "repaired",
                CheckStatus::Warning => "warning",
                CheckStatus::Problem => "PROBLEM",
            };
            writeln!(f, "{status:9}{name}: {detail}")?;
            if let Some(remedy) = remedy {
                writeln!(f, "{:9}{remedy}", "")?;
            }
        }
        match self.checks.iter().filter(|check| check.status == CheckStatus::Problem).count() {
            0 => writeln!(f, "No problem found."),
            problems => writeln!(f, "{} found.", count(problems, "problem")),
        }
    }
}
