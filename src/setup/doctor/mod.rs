//! `tagout doctor`: runs each hook and server the way git or the client would, and reports what it saw.

mod clients;
mod git;
mod probe;
mod stores;

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::{everywhere, global, manifest::Manifest, worktree::SetupWorktree};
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

    let variables = &project.environment.variables;
    let mut global = None;
    DoctorFindings::of("setup", &mut checks).run(|_| global::load(variables).map(|loaded| global = loaded));
    let local = match project.repo() {
        Ok(repo) => check_setup(repo, global.is_some(), variables, &mut checks),
        Err(_) if global.is_some() => None,
        Err(error) => {
            let remedy = format!("{} Or run `tagout init --global`.", error.hint.for_shell);
            DoctorFindings::of("setup", &mut checks).warning(error.message, &remedy);
            None
        }
    };
    for client in crate::clients::ALL {
        let has_it = |manifest: &&Manifest| manifest.known_clients().contains(&client);
        let wiring = clients::Wiring {
            repo: project.repo().ok(),
            local: local.as_ref().filter(has_it),
            global: global.as_ref().filter(has_it),
        };
        if wiring.local.or(wiring.global).is_some() {
            DoctorFindings::of(client.title(), &mut checks)
                .run(|findings| clients::check(client, &wiring, variables, findings));
        }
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

/// Returns the repository's manifest, if it is set up.
fn check_setup(repo: &Repo, is_global: bool, variables: &Variables, checks: &mut Vec<CheckResult>) -> Option<Manifest> {
    let mut setup = DoctorFindings::of("setup", checks);
    let manifest =
        Manifest::load(repo).inspect_err(|error| setup.problem(&error.message, &error.hint.for_shell)).ok()?;
    let Some(manifest) = manifest else {
        let open = "so no edit is guarded, nor any commit but by a hook of your own";
        match is_global.then(|| everywhere::objection(repo, variables)) {
            Some(None) => setup.ok("this repository will be set up by its first agent session"),
            Some(Some(why)) => {
                setup.problem(format!("tagout stays out of this repository, since {why}, {open}"), RUN_INIT)
            }
            None => setup.problem(format!("tagout is not set up in this repository, {open}"), RUN_INIT),
        }
        return None;
    };
    DoctorFindings::of("git hooks", checks).run(|findings| git::check(&SetupWorktree::all(repo)?, findings));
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
    Some(manifest)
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
