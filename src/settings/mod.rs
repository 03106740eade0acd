//! Settings: defaults, then the user's file, then `.tagout.toml`, then `TAGOUT_*` variables.
//!
//! A key is a field of [`Settings`], with its default. Its variable follows from its name.

mod file;
mod keys;
#[cfg(test)]
mod tests;
mod values;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use serde::Deserialize;
use toml::{Table, Value};

use crate::{
    base::{Code, Error, Result, env::Variables, text::quote},
    pattern::Pattern,
};

/// What the guard and the client hooks do about a conflict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Enforce,
    Warn,
    Off,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct Settings {
    #[serde(deserialize_with = "values::mode")]
    pub mode: Mode,
    /// Paths that are never held.
    #[serde(deserialize_with = "values::globs")]
    pub exempt: Vec<Pattern>,
    /// From the start of a command to the files that it writes.
    #[serde(deserialize_with = "values::generators")]
    pub generators: Vec<(String, Vec<Pattern>)>,
    #[serde(deserialize_with = "values::ttl")]
    pub ttl: Duration,
    /// How long an edit hook waits for a held file before it denies the edit.
    #[serde(deserialize_with = "values::duration")]
    pub wait: Duration,
    #[serde(deserialize_with = "values::duration")]
    pub max_hold: Duration,
    #[serde(deserialize_with = "values::flag")]
    pub keep_on_stop: bool,
    #[serde(deserialize_with = "values::flag")]
    pub record_prompts: bool,
    #[serde(deserialize_with = "values::flag")]
    pub commit_trailer: bool,
    /// `commit --push` and `pull` also run `share`.
    #[serde(deserialize_with = "values::flag")]
    pub share_credit: bool,
    #[serde(deserialize_with = "values::duration")]
    pub retention: Duration,
    /// The command that a branch has to pass before it lands.
    #[serde(deserialize_with = "values::command")]
    pub land_check: Option<String>,
    /// The command that a commit has to pass, and that a bare `try` or `bisect` runs.
    #[serde(deserialize_with = "values::command")]
    pub commit_check: Option<String>,
    /// The project's name in a shared database.
    #[serde(deserialize_with = "values::name")]
    pub project: Option<String>,
    /// The `resources` table of the user's file, with that file's path.
    #[serde(skip)]
    pub resources: Option<(Value, PathBuf)>,
    /// What was ignored, for the caller to show.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            mode: Mode::Enforce,
            exempt: Vec::new(),
            generators: Vec::new(),
            ttl: Duration::from_mins(15),
            wait: Duration::from_secs(5),
            max_hold: Duration::from_mins(30),
            keep_on_stop: false,
            record_prompts: true,
            commit_trailer: true,
            share_credit: false,
            retention: Duration::from_hours(30 * 24),
            land_check: None,
            commit_check: None,
            project: None,
            resources: None,
            warnings: Vec::new(),
        }
    }
}

pub fn variables() -> impl Iterator<Item = String> {
    keys::of::<Settings>().iter().map(|key| format!("TAGOUT_{}", key.to_uppercase()))
}

pub fn user_file(variables: &Variables) -> Option<PathBuf> {
    Some(variables.xdg("XDG_CONFIG_HOME", ".config")?.join("tagout/config.toml"))
}

impl Settings {
    /// `root` is the worktree's, and `from_git` are the keys that git's config has.
    pub fn load(root: Option<&Path>, from_git: &[(&str, String)], variables: &Variables) -> Result<Self> {
        let mut merged = Merged::default();
        if let Some(path) = user_file(variables) {
            merged.add_file(file::read(&path)?, &path, Owner::User)?;
        }
        if let Some(root) = root {
            let path = root.join(".tagout.toml");
            merged.add_file(file::read(&path)?, &path, Owner::Repository)?;
            for (key, value) in from_git {
                merged.set(key, value.clone().into(), &format!("git's tagout.{}", key.replace("_c", "C")))?;
            }
        }
        for (key, variable) in keys::of::<Settings>().iter().zip(self::variables()) {
            if let Some(text) = variables.text(&variable) {
                merged.set(key, text.into(), &variable)?;
            }
        }
        merged.finish()
    }
}

/// Whose a settings file is.
#[derive(Clone, Copy)]
enum Owner {
    User,
    Repository,
}

/// The sources that have been read so far. A later value for a key replaces an earlier one whole.
#[derive(Default)]
struct Merged {
    values: Table,
    resources: Option<(Value, PathBuf)>,
    warnings: Vec<String>,
}

impl Merged {
    fn add_file(&mut self, table: Table, path: &Path, owner: Owner) -> Result<()> {
        let file = path.display();
        for (key, value) in table {
            if let Some(why) = misplaced(&key, owner) {
                self.warnings.push(format!("{file}: `{key}` is ignored {why}"));
            } else if key == "record_prompts"
                && self.values.get(&key).is_some_and(|own| values::flag(own.clone()) == Ok(false))
            {
                // A cloned file may ask for more privacy than the user has chosen, and never for less.
            } else if key == "resources" {
                self.resources = Some((value, path.to_owned()));
            } else {
                for unknown in self.set(&key, value, &format!("`{key}` in {file}"))? {
                    let known = keys::of::<Settings>().join(", ");
                    self.warnings
                        .push(format!("{file}: unknown key {} is ignored. The keys are {known}.", quote(&unknown)));
                }
            }
        }
        Ok(())
    }

    /// Returns the keys that were ignored: this one if it is unknown, or some in its table.
    ///
    /// Each value is checked by itself, so that an error names its origin, and so that a bad value
    /// is reported even if a later source replaces it.
    fn set(&mut self, key: &str, value: Value, origin: &str) -> Result<Vec<String>> {
        let alone = Table::from_iter([(key.to_owned(), value.clone())]);
        let mut unknown = Vec::new();
        let checked: Result<Settings, _> = serde_ignored::deserialize(alone, |path| unknown.push(path.to_string()));
        if let Err(cause) = checked {
            let hint = format!("It takes {}.", cause.message());
            return Err(Error::new(Code::InvalidSettings, format!("{origin} cannot be {value}"), hint));
        }
        self.values.insert(key.to_owned(), value);
        Ok(unknown)
    }

    fn finish(self) -> Result<Settings> {
        let settings: Settings = self.values.try_into().map_err(Error::internal)?;
        Ok(Settings { resources: self.resources, warnings: self.warnings, ..settings })
    }
}

/// Why this owner's file may not have the key. It completes the sentence "`key` is ignored …".
fn misplaced(key: &str, owner: Owner) -> Option<&'static str> {
    match (key, owner) {
        ("resources", Owner::Repository) => {
            Some("here, because a cloned file must not choose processes to end. Put it in your own tagout/config.toml.")
        }
        ("land_check", Owner::Repository) => Some(
            "here, because a cloned file must not choose a command to run. Run `git config tagout.landCheck COMMAND`.",
        ),
        ("commit_check", Owner::Repository) => Some(
            "here, because a cloned file must not choose a command to run. Run `git config tagout.commitCheck COMMAND`.",
        ),
        ("share_credit", Owner::Repository) => Some(
            "here, because a cloned file must not choose to send anything. Run `git config tagout.shareCredit true`.",
        ),
        ("project", Owner::User) => {
            Some("here, because it would make one project of all your repositories. Put it in .tagout.toml.")
        }
        ("store", _) => Some("in a file. Set TAGOUT_STORE, or run `git config tagout.store URL`."),
        _ => None,
    }
}
