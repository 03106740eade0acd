//! Git's settings and its version, which only git can tell for sure.

use std::path::Path;

use bstr::ByteSlice;

use super::{
    Repo,
    command::{Git, fields},
};
use crate::base::{Code, Error, Result, text};

/// Ubuntu 22.04 has this one.
const OLDEST: (u32, u32) = (2, 34);

/// What `git NAME` stands for in this folder.
pub fn alias(folder: &Path, name: &str) -> Option<String> {
    let folder = folder.ancestors().find(|folder| folder.is_dir())?;
    let alias = Git::in_folder(folder).args(["config", "--get", &format!("alias.{name}")]).answer().ok()??;
    // Git runs a shell alias at the top of the worktree that it is called in.
    let real = folder.canonicalize().ok()?;
    match (alias.strip_prefix('!'), real.ancestors().find(|folder| folder.join(".git").exists())) {
        (Some(script), Some(top)) => Some(format!("!cd {}; {script}", text::shell_word(&top.to_string_lossy()))),
        _ => Some(alias),
    }
}

/// From what `git version` prints, such as `git version 2.39.5 (Apple Git-154)`.
fn check_version(printed: &str, who: &str, oldest: (u32, u32)) -> Result<()> {
    let mut numbers =
        printed.trim_start_matches("git version ").split(['.', ' ']).map_while(|number| number.parse().ok());
    if numbers.next().zip(numbers.next()).is_none_or(|version| version >= oldest) {
        return Ok(());
    }
    let message = format!("this is {printed}, and {who} needs {}.{} or later", oldest.0, oldest.1);
    Err(Error::new(Code::Git, message, "Install a newer git, and put it first on PATH."))
}

impl Repo {
    pub fn check_git_version(&self) -> Result<()> {
        self.require_git("tagout", OLDEST)
    }

    pub(super) fn require_git(&self, who: &str, oldest: (u32, u32)) -> Result<()> {
        check_version(&self.git().arg("version").line()?, who, oldest)
    }

    /// Nothing if it is not set. `given` are the settings that a command has after `-c`.
    pub fn is_switched_on(&self, key: &str, given: &[String]) -> Result<Option<bool>> {
        let git = self.git().args(given.iter().flat_map(|setting| ["-c", setting]));
        Ok(git.args(["config", "--type=bool-or-str", "--get", key]).answer()?.map(|value| value != "false"))
    }

    /// Whether git's config names a hook for this event, other than the one called `except`. Git 2.54 runs those.
    pub fn has_configured_hook(&self, event: &str, except: &str) -> Result<bool> {
        let settings = self.git().args(["config", "-z", "--get-regexp", r"^hook\..*\.event$"]).search()?;
        let own = format!("hook.{except}.event");
        Ok(fields(&settings)
            .filter_map(|setting| setting.split_once_str("\n"))
            .any(|(key, value)| key != own.as_bytes() && value == event.as_bytes()))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_git_is_refused_only_if_it_is_known_to_be_too_old() {
        for (version, is_fine) in [
            ("2.30.2", false),
            ("1.99.0", false),
            ("2.34.1", true),
            ("2.39.5 (Apple Git-154)", true),
            ("3.0.0-rc1", true),
            ("dev", true),
        ] {
            assert_eq!(
                super::check_version(&format!("git version {version}"), "tagout", super::OLDEST).is_ok(),
                is_fine,
                "{version}"
            );
        }
    }
}
