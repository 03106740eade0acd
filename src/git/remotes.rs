//! Branches on remotes: where they are, and fetching and pushing them.

use std::{collections::HashMap, time::Duration};

use super::{Git, ObjectId, Repo};
use crate::base::{Error, Result, text};

/// A remote that says nothing for this long is given up on. A hook ahead of a push may run tests in silence.
pub(super) const LONGEST_SILENCE: Duration = Duration::from_secs(60);
const LONGEST_HOOK: Duration = Duration::from_mins(15);

#[derive(Clone)]
pub struct Upstream {
    pub remote: String,
    /// Its full name there, and that of its copy here.
    source: String,
    tracking: String,
    pub tip: Option<ObjectId>,
}

/// The checkout's branch and some others, here and on the remotes, as of the last fetch.
#[derive(Default)]
pub struct Refs {
    /// Nothing while `HEAD` is detached.
    pub current: Option<String>,
    pub upstream: Option<Upstream>,
    tips: HashMap<String, ObjectId>,
    remotes: HashMap<String, String>,
}

/// What a forced push may overwrite.
pub enum Lease<'a> {
    Commit(&'a str),
    /// Any commit that the branch has had here.
    Reflog,
}

impl Upstream {
    /// As in `origin/main`.
    pub fn name(&self) -> &str {
        self.tracking.splitn(3, '/').last().unwrap_or_default()
    }
}

impl Refs {
    pub fn tip(&self, branch: &str) -> Option<&ObjectId> {
        self.tips.get(&format!("refs/heads/{branch}"))
    }

    /// Where it is pushed to, under its own name.
    pub fn remote_of(&self, branch: &str) -> &str {
        self.remotes.get(branch).or_else(|| self.remotes.get(self.current.as_ref()?)).map_or("origin", String::as_str)
    }

    /// As `origin/main` is.
    pub fn is_remotes(&self, name: &str) -> bool {
        self.tips.contains_key(&format!("refs/remotes/{name}"))
    }

    pub fn remote_tip(&self, branch: &str) -> Option<&ObjectId> {
        self.tips.get(&format!("refs/remotes/{}/{branch}", self.remote_of(branch)))
    }
}

impl Repo {
    pub fn check_branch_name(&self, name: &str) -> Result<()> {
        let is_valid = !name.starts_with('-')
            && !matches!(name, "HEAD" | "@")
            && !name.contains('\0')
            && self.git().arg("check-ref-format").arg(format!("refs/heads/{name}")).answer()?.is_some();
        let error =
            || Error::invalid(format!("{} cannot name a branch", text::quote(name)), "Use one such as fix/login.");
        is_valid.then_some(()).ok_or_else(error)
    }

    pub fn refs(&self, branches: &[&str]) -> Result<Refs> {
        const FORMAT: &str = "--format=%(refname) %(objectname) %(push:remotename) %(upstream:remotename) \
            %(upstream:remoteref) %(upstream)";
        let mut refs = Refs { current: self.current_branch()?, ..Refs::default() };
        let names = branches.iter().copied().chain(refs.current.as_deref());
        let patterns =
            names.flat_map(|name| ["heads", "remotes", "remotes/*"].map(|place| format!("refs/{place}/{name}")));
        let listing = self.git().args(["for-each-ref", FORMAT, "refs/heads/HEAD"]).args(patterns).run()?;
        for line in String::from_utf8_lossy(&listing).lines() {
            let [name, tip, push, remote, source, tracking] = Vec::from_iter(line.split(' '))[..] else { continue };
            refs.tips.insert(name.into(), tip.into());
            let Some(branch) = name.strip_prefix("refs/heads/") else { continue };
            if let Some(target) = [push, remote].into_iter().find(|name| !matches!(*name, "" | ".")) {
                refs.remotes.insert(branch.into(), target.into());
            }
            if refs.current.as_deref() == Some(branch) && !tracking.is_empty() {
                let [remote, source, tracking] = [remote, source, tracking].map(str::to_owned);
                refs.upstream = Some(Upstream { remote, source, tracking, tip: None });
            }
        }
        if let Some(upstream) = &mut refs.upstream {
            upstream.tip = match refs.tips.get(&upstream.tracking) {
                Some(tip) => Some(tip.clone()),
                None => self.resolve_commit(&upstream.tracking)?,
            };
        }
        Ok(refs)
    }

    /// The latest commit of `HEAD` that the upstream has had, even if a forced push has taken it away since.
    pub fn fork_point(&self, upstream: &Upstream) -> Result<Option<ObjectId>> {
        self.git().args(["merge-base", "--fork-point", &upstream.tracking, "HEAD"]).answer()
    }

    /// Nobody answers a question that an agent's git asks.
    pub(super) fn remote_git(&self, may_ask: bool) -> Git {
        let silent = [
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GCM_INTERACTIVE", "never"),
            ("SSH_ASKPASS", "false"),
            ("SSH_ASKPASS_REQUIRE", "force"),
        ];
        silent.iter().filter(|_| !may_ask).fold(self.git(), |git, (name, value)| git.env(name, value))
    }

    /// The upstream and these branches. One that has gone from its remote goes from the copies here too.
    pub fn fetch(&self, refs: &Refs, branches: &[&str], may_ask: bool) -> Result<()> {
        let mut by_remote: HashMap<&str, Vec<String>> = HashMap::new();
        if let Some(Upstream { remote, source, tracking, .. }) = refs.upstream.as_ref().filter(|it| it.remote != ".") {
            by_remote.insert(remote, vec![format!("+{source}:{tracking}")]);
        }
        for (branch, remote) in branches.iter().map(|branch| (branch, refs.remote_of(branch))) {
            // A pattern, unlike a name, may match nothing.
            by_remote.entry(remote).or_default().push(format!("+refs/heads/{branch}*:refs/remotes/{remote}/{branch}*"));
        }
        for (remote, specs) in by_remote {
            let fetch = || {
                let git =
                    self.remote_git(may_ask).words("fetch --progress --prune --no-auto-gc --no-write-fetch-head --");
                git.arg(remote).args(&specs).run_unless_silent(LONGEST_SILENCE)
            };
            // Another agent's fetch may have been moving the same refs.
            fetch().or_else(|error| if error.message.contains("lock") { fetch() } else { Err(error) })?;
        }
        Ok(())
    }

    /// Large files are otherwise only fetched when git checks them out.
    pub fn fetch_large_files(&self, remote: &str, commit: &str, may_ask: bool) {
        if self.common_dir.join("lfs").exists() {
            self.remote_git(may_ask).words("lfs fetch --").args([remote, commit]).run_unless_silent(LONGEST_HOOK).ok();
        }
    }

    pub fn push(&self, remote: &str, branch: &str, force: Option<Lease>, may_ask: bool) -> Result<()> {
        let name = format!("refs/heads/{branch}");
        let has_upstream = self.git().args(["config", &format!("branch.{branch}.merge")]).answer()?.is_some();
        let has_hook = self.effective_hooks_folder()?.join("pre-push").exists();
        let git = self.remote_git(may_ask).words("push --progress").args((!has_upstream).then_some("--set-upstream"));
        let git = match force {
            Some(Lease::Commit(commit)) => git.arg(format!("--force-with-lease={name}:{commit}")),
            Some(Lease::Reflog) => git.arg(format!("--force-with-lease={name}")).arg("--force-if-includes"),
            None => git,
        };
        git.args(["--", remote, &format!("{name}:{name}")]).run_unless_silent(if has_hook {
            LONGEST_HOOK
        } else {
            LONGEST_SILENCE
        })
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use crate::git::scratch::Scratch;

    #[test]
    fn a_remote_that_never_answers_is_given_up_on() {
        let scratch = Scratch::new();
        // It waits for git, as git waits for it.
        let fetch = scratch.repo.git().args(["fetch", "--upload-pack=cat >/dev/null; :", "."]);
        let error = fetch.run_unless_silent(Duration::from_millis(50)).unwrap_err();
        assert!(error.message.contains("no answer"), "{}", error.message);
    }
}
