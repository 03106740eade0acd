//! Changes to files, worked out before any is made.

use std::{
    fmt, fs, io,
    io::Write,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::{Code, Error, IoContext, Result};

#[derive(Default)]
pub struct SetupPlan {
    steps: Vec<PlanStep>,
    pub changes: Vec<PlannedChange>,
}

enum PlanStep {
    /// With no `new`, removes the file. `old` is what the plan was made from.
    Replace {
        path: PathBuf,
        old: Option<Vec<u8>>,
        new: Option<Vec<u8>>,
        mode: u32,
    },
    Rename {
        from: PathBuf,
        to: PathBuf,
    },
    Link {
        path: PathBuf,
        target: PathBuf,
    },
    /// Removes a link, or a folder if it is empty.
    CleanUp(PathBuf),
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct PlannedChange {
    /// From the worktree's root, or absolute if it lies outside.
    pub path: String,
    pub action: FileAction,
    pub what: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FileAction {
    Create,
    Update,
    Remove,
}

pub const PLAIN: u32 = 0o666;
pub const EXECUTABLE: u32 = 0o777;
pub const PRIVATE: u32 = 0o600;

/// A missing file is no error.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).context("read", path),
    }
}

impl SetupPlan {
    /// Makes `path` hold `new`, if it does not yet. `mode` is for a file that does not exist.
    pub fn replace(&mut self, path: &Path, old: Option<Vec<u8>>, new: Option<Vec<u8>>, mode: u32, what: &str) {
        let action = match (&old, &new) {
            _ if old == new => return,
            (None, _) => FileAction::Create,
            (_, None) => FileAction::Remove,
            _ => FileAction::Update,
        };
        self.report(path, action, what);
        self.steps.push(PlanStep::Replace { path: path.to_owned(), old, new, mode });
    }

    pub fn rename(&mut self, from: &Path, to: &Path) {
        self.steps.push(PlanStep::Rename { from: from.to_owned(), to: to.to_owned() });
    }

    pub fn link(&mut self, path: &Path, target: &Path) {
        self.steps.push(PlanStep::Link { path: path.to_owned(), target: target.to_owned() });
    }

    pub fn clean_up(&mut self, path: &Path) {
        self.steps.push(PlanStep::CleanUp(path.to_owned()));
    }

    pub fn report(&mut self, path: &Path, action: FileAction, what: &str) {
        self.changes.push(PlannedChange { path: path.to_string_lossy().into_owned(), action, what: what.to_owned() });
    }

    /// The folders that applying it creates.
    pub fn new_folders(&self) -> Vec<PathBuf> {
        let written = self.steps.iter().filter_map(|step| match step {
            PlanStep::Replace { path, new: Some(_), .. } | PlanStep::Rename { to: path, .. } => Some(path),
            _ => None,
        });
        written.flat_map(|path| path.ancestors().skip(1).take_while(|dir| !dir.exists())).map(Path::to_owned).collect()
    }

    pub fn apply(&self) -> Result<()> {
        for step in &self.steps {
            step.apply()?;
        }
        Ok(())
    }

    /// The changes, with the paths that lie under `root` made relative to it.
    pub fn changes_relative_to(self, root: &Path) -> Vec<PlannedChange> {
        self.changes
            .into_iter()
            .map(|change| PlannedChange { path: display_path(root, Path::new(&change.path)), ..change })
            .collect()
    }
}

pub fn display_path(root: &Path, path: &Path) -> String {
    path.strip_prefix(root).unwrap_or(path).to_string_lossy().into_owned()
}

impl PlanStep {
    fn apply(&self) -> Result<()> {
        match self {
            PlanStep::Replace { path, old, .. } if read(path)? != *old => {
                let message = format!("{} changed while tagout was working on it", path.display());
                Err(Error::new(Code::Changed, message, "It was left as it is. Run the command again."))
            }
            PlanStep::Replace { path, new: Some(new), mode, .. } => write(path, new, *mode),
            PlanStep::Replace { path, new: None, .. } => fs::remove_file(path).context("remove", path),
            PlanStep::Rename { from, to } => {
                make_parent(to)?;
                fs::rename(from, to).context("move", from)
            }
            PlanStep::Link { path, target } => match symlink(target, path) {
                Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => Ok(()),
                linked => linked.context("create", path),
            },
            PlanStep::CleanUp(path) if path.is_symlink() => fs::remove_file(path).context("remove", path),
            PlanStep::CleanUp(path) => {
                fs::remove_dir(path).ok();
                Ok(())
            }
        }
    }
}

fn make_parent(path: &Path) -> Result<&Path> {
    let folder = path.parent().expect("a file's absolute path has a parent");
    fs::create_dir_all(folder).context("create", folder)?;
    Ok(folder)
}

/// Replaces the file atomically. It keeps its permissions, and a link to it stays a link.
pub fn write(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = make_parent(&path)?;
    let replace = || -> io::Result<()> {
        let permissions = fs::Permissions::from_mode(mode);
        let mut temporary = tempfile::Builder::new().prefix(".tagout").permissions(permissions).tempfile_in(folder)?;
        if let Ok(old) = fs::metadata(&path) {
            temporary.as_file().set_permissions(old.permissions())?;
            temporary.write_all(bytes)?;
            temporary.as_file().sync_data()?;
        } else {
            temporary.write_all(bytes)?;
        }
        temporary.persist(&path).map(drop).map_err(Into::into)
    };
    replace().context("write", &path)
}

/// One line for each change.
pub fn write_changes(f: &mut fmt::Formatter<'_>, changes: &[PlannedChange]) -> fmt::Result {
    let width = changes.iter().map(|change| change.path.chars().count()).max().unwrap_or(0).min(44);
    for PlannedChange { path, action, what } in changes {
        let action = match action {
            FileAction::Create => "create",
            FileAction::Update => "update",
            FileAction::Remove => "remove",
        };
        writeln!(f, "  {action}  {path:width$}  {what}")?;
    }
    Ok(())
}
