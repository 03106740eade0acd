//! `tagout init`.

use std::{fmt, path::Path};

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    binary, everywhere,
    installed_file::WantedFile,
    manifest,
    manifest::{Manifest, PortablePath},
    plan,
    plan::PlannedChange,
    planner::InitPlanner,
    wiring,
    worktree::{SetupWorktree, resolve_links},
};
use crate::{
    base::{Error, Result, env::Variables, text},
    clients::{
        self, ClientRef, PROTOCOL,
        config::{ConfigContent, ConfigFile, KEPT_COPY, LaunchOptions},
        inspect::Sign,
    },
    context::{Project, Reply},
};

/// What an earlier `init` was asked for stays in force until `uninstall`.
#[derive(Default)]
pub struct Init {
    /// `None` means the clients that are found on this machine.
    pub clients: Option<Vec<ClientRef>>,
    /// The names of the MCP tool sets beside core. `None` keeps those of the earlier `init`.
    pub tools: Option<Vec<String>>,
    pub shared: bool,
    pub agents_md: bool,
    pub dry_run: bool,
    /// Only give this worktree what the others have.
    pub new_worktree: bool,
    /// An agent's session asks, and not the user.
    pub is_automatic: bool,
    /// For the user's own config.
    pub is_global: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Initialized {
    pub dry_run: bool,
    pub shared: bool,
    pub clients: Vec<ConfiguredClient>,
    pub changes: Vec<PlannedChange>,
    /// Files that were left alone because `git status` would show a change to them.
    pub needs_shared: Vec<PlannedChange>,
    pub notes: Vec<String>,
    #[serde(skip)]
    is_global: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct ConfiguredClient {
    /// As in `--client NAME`.
    pub name: &'static str,
    #[serde(skip)]
    title: &'static str,
    /// The prompts to expect.
    pub trust: &'static str,
}

pub fn init(project: &Project, request: Init) -> Result<Initialized> {
    let repo = project.repo()?;
    let variables = &project.environment.variables;
    repo.check_git_version()?;
    let worktrees = SetupWorktree::all(repo)?;
    let binary_path = binary::lasting_path(variables)?;
    let binary = binary_path.to_str().ok_or_else(|| {
        Error::invalid(format!("{} is not a UTF-8 path", binary_path.display()), "Install tagout in another folder.")
    })?;
    if !request.dry_run && !repo.state_dir().exists() {
        // Taking the lock makes a folder. Plan once without it, so that a refusal leaves nothing behind.
        plan_init(&worktrees, &request, binary, variables)?;
    }
    let _lock = if request.dry_run { None } else { Some(manifest::lock(repo)?) };
    let mut planner = plan_init(&worktrees, &request, binary, variables)?;

    if !request.dry_run {
        if !request.new_worktree {
            project.store()?.read(|_| Ok(()))?;
            binary::keep(variables)?;
            binary::record(repo, &binary_path)?;
            planner.manifest.home = variables.path("HOME");
            planner.manifest.binary_of_init = None;
        }
        planner.save_manifest()?;
        planner.plan.apply()?;

        // What `init` could not set up is in its reply, and is no news to the next hook.
        wiring::note(&worktrees, None)?;
    }
    let InitPlanner { manifest, plan, if_shared, mut notes, workarounds, .. } = planner;

    notes.extend(workarounds);
    let changes = (plan.changes_relative_to(&repo.root), if_shared.changes_relative_to(&repo.root));
    Ok(Initialized::of(&request, &manifest, changes, notes, (&binary_path, variables)))
}

impl Initialized {
    pub(super) fn of(
        request: &Init,
        manifest: &Manifest,
        (changes, needs_shared): (Vec<PlannedChange>, Vec<PlannedChange>),
        mut notes: Vec<String>,
        (binary, variables): (&Path, &Variables),
    ) -> Initialized {
        let set_up = manifest.known_clients();
        if set_up.is_empty() && request.clients.is_none() {
            let [others @ .., last] = clients::ALL.map(|client| client.name());
            notes.push(format!("No coding client was found. Name one with --client: {} or {last}.", others.join(", ")));
        }
        if manifest.shared && !changes.is_empty() {
            notes.push(
                "Commit the shared files. Other worktrees and teammates get them through git, and run `tagout init` once."
                    .into(),
            );
        }
        if !binary::is_on_path_for_good(variables) && (manifest.shared || binary.ends_with(KEPT_COPY)) {
            let folder = text::shell_word(&binary.parent().unwrap_or(binary).to_string_lossy());
            let who = if manifest.shared { "Shared config starts" } else { "Agents' commands start" };
            notes.push(format!(
                "{who} `tagout` from PATH. The hooks run the one in {folder}, so add that folder to PATH."
            ));
        }
        let Init { dry_run, is_global, .. } = *request;
        let configured = |client: ClientRef| {
            let trust = if is_global { client.user_trust_steps() } else { client.trust_steps() };
            ConfiguredClient { name: client.name(), title: client.title(), trust }
        };
        let clients = set_up.into_iter().map(configured).collect();
        Initialized { dry_run, shared: manifest.shared, clients, changes, needs_shared, notes, is_global }
    }
}

fn plan_init<'a>(
    worktrees: &'a [SetupWorktree],
    request: &Init,
    binary: &str,
    variables: &Variables,
) -> Result<InitPlanner<'a>> {
    let repo = &worktrees[0].repo;
    let earlier = Manifest::load(repo)?;
    let is_automatic = earlier
        .as_ref()
        .map_or(request.is_automatic, |it| it.is_automatic && (request.is_automatic || request.new_worktree));
    let mut manifest = earlier.unwrap_or_default();
    manifest.is_automatic = is_automatic;
    manifest.shared |= request.shared;
    let added = match &request.clients {
        Some(named) => named.clone(),
        None if request.new_worktree => Vec::new(),
        None => clients::ALL.into_iter().filter(|&client| is_found(client, &repo.root, variables)).collect(),
    };
    for client in added {
        manifest.add_client(client);
    }
    if let Some(tools) = &request.tools {
        manifest.tools = tools.clone();
    }

    let (shared, clients, tools) = (manifest.shared, manifest.known_clients(), manifest.tools.clone());
    let launch = LaunchOptions { binary: if shared { None } else { Some(binary) }, tools: &tools };
    let covered = if request.new_worktree { &worktrees[..1] } else { worktrees };
    let mut planner = InitPlanner::new(worktrees, manifest);
    for (index, worktree) in covered.iter().enumerate() {
        // What is meant to be committed is written once, and reaches other worktrees through git.
        let is_here = index == 0 && !request.new_worktree;
        planner.all_git_hooks(worktree, shared && is_here)?;
        let mut wanted = Vec::new();
        if is_here || !shared {
            for &client in &clients {
                let files = client.config_files(&launch).into_iter();
                wanted.extend(files.map(|file| WantedFile { file, client: Some(client), may_show: shared }));
            }
        }
        let file = agents_md();
        let place = PortablePath::of(worktrees, &resolve_links(&file.path(&worktree.repo.root)));
        let is_kept = planner.manifest.files.iter().any(|record| record.place == place);
        if is_here && (request.agents_md || is_kept) {
            wanted.push(WantedFile { file, client: None, may_show: true });
        }
        planner.files(worktree, wanted)?;
    }
    planner.drop_unwanted(covered)?;
    planner.exclude()?;
    let opt_out = everywhere::opt_out_file(repo);
    planner.plan.replace(&opt_out, plan::read(&opt_out)?, None, plan::PLAIN, "kept tagout out");
    Ok(planner)
}

pub(super) fn is_found(client: ClientRef, root: &Path, variables: &Variables) -> bool {
    client.detect(root, variables).iter().any(|sign| match sign {
        Sign::Program(name) => binary::on_path(name).is_some(),
        Sign::Path(path) => path.exists(),
    })
}

fn agents_md() -> ConfigFile {
    let section = format!("## Working beside other agents\n\n{PROTOCOL}");
    ConfigFile::new("AGENTS.md", "the protocol, for agents", ConfigContent::Section(section))
}

impl Reply for Initialized {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let headline = match (self.changes.is_empty(), self.dry_run) {
            (true, _) => "Nothing to change.",
            (false, true) => "Nothing was changed. Without --dry-run, `tagout init` would:",
            (false, false) => "Set up tagout:",
        };
        writeln!(f, "{headline}")?;
        plan::write_changes(f, &self.changes)?;
        if !self.needs_shared.is_empty() {
            writeln!(f, "\nNot set up, because `git status` would show it. `tagout init --shared` would:")?;
            plan::write_changes(f, &self.needs_shared)?;
        }
        let mut lines = self.notes.clone();
        if !self.changes.is_empty() && !self.dry_run {
            lines.extend(self.clients.iter().map(|client| format!("{}: {}", client.title, client.trust)));
            if self.is_global {
                lines.push(
                    "Each repository is set up by its first agent session. `tagout uninstall` keeps one out.".into(),
                );
            }
            lines.push("`tagout doctor` checks that it all fires.".into());
        }
        if lines.is_empty() { Ok(()) } else { writeln!(f, "\n{}", lines.join("\n")) }
    }
}
