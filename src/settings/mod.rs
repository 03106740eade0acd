//! Settings: defaults, then the user's file, then `.tagout.toml`, then `TAGOUT_*` variables.

mod file;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use toml::Value;

use crate::{
    base::{Code, Error, Result, env, env::Variables, limits, text::quote, time},
    pattern,
    pattern::{Kind, Pattern},
};

const KEYS: [&str; 10] = [
    "mode",
    "exempt",
    "ttl",
    "wait",
    "max_hold",
    "keep_on_stop",
    "record_prompts",
    "commit_trailer",
    "retention",
    "project",
];

/// What the guard and the client hooks do about a conflict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Enforce,
    Warn,
    Off,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub mode: Mode,
    /// Paths that are never held.
    pub exempt: Vec<Pattern>,
    pub ttl: Duration,
    /// How long an edit hook waits for a held file before it denies the edit.
    pub wait: Duration,
    pub max_hold: Duration,
    pub keep_on_stop: bool,
    pub record_prompts: bool,
    pub commit_trailer: bool,
    pub retention: Duration,
    /// The project's name in a shared database.
    pub project: Option<String>,
    /// The `resources` table of the user's file, with that file's path.
    pub resources: Option<(Value, PathBuf)>,
    /// What was ignored, for the caller to show.
    pub warnings: Vec<String>,
}

pub fn user_file() -> Option<PathBuf> {
    Some(Variables::of_process().xdg("XDG_CONFIG_HOME", ".config")?.join("tagout/config.toml"))
}

impl Settings {
    /// `root` is the worktree's, and `git_project` is `tagout.project` from git's config.
    pub fn load(root: Option<&Path>, git_project: Option<&str>) -> Result<Self> {
        let minutes = |n: u64| Duration::from_secs(n * 60);
        let mut settings = Self {
            mode: Mode::Enforce,
            exempt: Vec::new(),
            ttl: minutes(15),
            wait: Duration::from_secs(5),
            max_hold: minutes(30),
            keep_on_stop: false,
            record_prompts: true,
            commit_trailer: true,
            retention: minutes(30 * 24 * 60),
            project: None,
            resources: None,
            warnings: Vec::new(),
        };
        let files = [(user_file(), true), (root.map(|root| root.join(".tagout.toml")), false)];
        for (path, is_users) in files {
            let Some(path) = path else { continue };
            for (key, value) in file::read(&path)? {
                let origin = path.display();
                match key.as_str() {
                    "resources" if is_users => settings.resources = Some((value, path.clone())),
                    "resources" => settings.warnings.push(format!("{origin}: `resources` is ignored here, because a cloned file must not choose processes to end. Put it in your own tagout/config.toml.")),
                    "project" if is_users => settings.warnings.push(format!("{origin}: `project` is ignored here, because it would make one project of all your repositories. Put it in .tagout.toml.")),
                    "store" => settings.warnings.push(format!("{origin}: `store` is ignored in a file. Set TAGOUT_STORE, or run `git config tagout.store URL`.")),
                    key if KEYS.contains(&key) => settings.set(key, &value).map_err(|wanted| invalid(&format!("`{key}` in {origin}"), &value, &wanted))?,
                    key => settings.warnings.push(format!("{origin}: unknown key {} is ignored. The keys are {}.", quote(key), KEYS.join(", "))),
                }
            }
        }
        if let Some(value) = git_project.map(Value::from) {
            settings.set("project", &value).map_err(|wanted| invalid("git's tagout.project", &value, &wanted))?;
        }
        for key in KEYS {
            let name = format!("TAGOUT_{}", key.to_uppercase());
            if let Some(value) = env::text(&name).map(Value::String) {
                settings.set(key, &value).map_err(|wanted| invalid(&name, &value, &wanted))?;
            }
        }
        Ok(settings)
    }

    /// The error says what the key takes.
    fn set(&mut self, key: &str, value: &Value) -> Result<(), String> {
        let word = value.as_str().map(|text| text.trim().to_lowercase());
        let flag = || match (value.as_bool(), word.as_deref()) {
            (Some(true), _) | (_, Some("true" | "1")) => Ok(true),
            (Some(false), _) | (_, Some("false" | "0")) => Ok(false),
            _ => Err("true or false"),
        };
        let duration = || {
            let text = word.clone().or_else(|| value.as_integer().map(|seconds| seconds.to_string()));
            text.and_then(|text| time::parse_duration(&text).ok())
                .ok_or("a duration such as \"90s\", \"15m\" or \"2h\"")
        };
        match key {
            "mode" => {
                self.mode = match word.as_deref() {
                    Some("enforce") => Mode::Enforce,
                    Some("warn") => Mode::Warn,
                    Some("off") => Mode::Off,
                    _ => return Err("\"enforce\", \"warn\" or \"off\"".into()),
                }
            }
            "exempt" => self.exempt = globs(value)?,
            "ttl" => self.ttl = limits::check_ttl(duration()?).map_err(|_| "a duration from 1s to 24h")?,
            "wait" => self.wait = duration()?,
            "max_hold" => self.max_hold = duration()?,
            "retention" => self.retention = duration()?,
            "keep_on_stop" => self.keep_on_stop = flag()?,
            "record_prompts" => self.record_prompts = flag()?,
            "commit_trailer" => self.commit_trailer = flag()?,
            _ => {
                let is_name = |name: &&str| !name.is_empty() && !name.contains(char::is_control);
                self.project =
                    Some(value.as_str().map(str::trim).filter(is_name).ok_or("a name in quotes")?.to_owned());
            }
        }
        Ok(())
    }
}

/// A list, or one string with colons between the globs, as a variable has it.
fn globs(value: &Value) -> Result<Vec<Pattern>, String> {
    let texts: Option<Vec<&str>> = match value {
        Value::Array(items) => items.iter().map(Value::as_str).collect(),
        _ => value.as_str().map(|text| text.split(':').collect()),
    };
    let glob = |text: &str| {
        let text = text.trim().trim_start_matches("./").trim_matches('/');
        if text.split('/').any(|part| matches!(part, "" | "." | "..")) {
            return Err("globs from the repository's root, with no empty, . or .. part".to_owned());
        }
        let kind = if pattern::has_wildcards(text.as_bytes()) { Kind::Glob } else { Kind::Tree };
        Pattern::new(kind, text).map_err(|error| format!("valid globs, and {}", error.message))
    };
    texts
        .ok_or("a list of globs such as [\"Cargo.lock\"]")?
        .into_iter()
        .filter(|text| !text.trim().is_empty())
        .map(glob)
        .collect()
}

fn invalid(setting: &str, value: &Value, wanted: &str) -> Error {
    Error::new(Code::InvalidSettings, format!("{setting} cannot be {value}"), format!("It takes {wanted}."))
}
