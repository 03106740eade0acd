//! Git's hooks, beside whatever hooks are there already.
//!
//! A shell script gets a marked block after its first line, so that its `$0` stays what it was.
//! Any other hook moves to a folder next to the hooks folder, and a wrapper runs it from there. That
//! folder has links to the hook's old neighbours, so its name, `..` and `$(dirname $0)/lib` all work.
//! The files describe themselves: taking tagout out of them needs no record.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

use bstr::ByteSlice;

use super::{
    binary::is_executable,
    block::HASH,
    manifest, plan,
    plan::{EXECUTABLE, FileAction, PLAIN, SetupPlan},
    worktree::exists,
};
use crate::{
    base::{Code, Error, Result, text::shell_word},
    git::moved_hooks_folder,
};

/// The hooks that run `tagout hook NAME`.
pub const GUARDS: [&str; 4] = ["pre-commit", "prepare-commit-msg", "post-commit", "pre-applypatch"];
pub const NAMES: [&str; 5] = [GUARDS[0], GUARDS[1], GUARDS[2], GUARDS[3], "post-checkout"];
/// Those without which a commit goes unchecked.
pub const BLOCKING: [&str; 2] = [GUARDS[0], GUARDS[1]];
/// `git lfs install` wants these too. It reads a hook's first 1,024 bytes, and gives up unless they are blank
/// or its own script. So tagout's block comes after that many spaces.
const SHARED_WITH_LFS: [&str; 2] = ["post-commit", "post-checkout"];
const LFS_READS: usize = 1024;

pub const TURNED_OFF: &str =
    "core.hooksPath names no folder, so commits are not guarded. Run `git config --unset core.hooksPath`.";

const SHEBANG: &[u8] = b"#!/bin/sh\n";
const OWN_FILE: &str = "# `tagout init` made this file. Add your own commands below this block.\n";
const PADDED: &str =
    "# The spaces above let `git lfs install` run. To add commands of your own, make the first line #!/bin/sh.\n";
const WRAPPER: &str = "# `tagout init` moved the hook that was here. `tagout uninstall` puts it back.\n";
/// In a hooks folder outside the repository: the repositories that rely on it, one a line.
const USERS: &str = "tagout-repositories";

pub struct Hook {
    name: &'static str,
    pub path: PathBuf,
    /// `None` if it is missing or is a symbolic link. tagout never writes through a link.
    text: Option<Vec<u8>>,
    block: Option<Vec<u8>>,
}

impl Hook {
    pub fn read(folder: &Path, name: &'static str) -> Result<Hook> {
        Self::at(folder.join(name), name)
    }

    fn at(path: PathBuf, name: &'static str) -> Result<Hook> {
        let text = if path.is_symlink() { None } else { plan::read(&path)? };
        let bytes = text.as_deref().unwrap_or_default();
        let block = HASH.find(&path, bytes)?.map(|range| bytes[range].to_vec());
        Ok(Hook { name, path, text, block })
    }

    pub fn has_block(&self) -> bool {
        self.block.is_some()
    }

    /// The file in which tagout's block runs when git runs this hook, if there is one. The pre-commit framework
    /// and prek rename a hook that is in their way, and run it before their own.
    pub fn file_that_runs_tagout(&self) -> Option<PathBuf> {
        if self.has_block() {
            return Some(self.path.clone()).filter(|path| is_executable(path));
        }
        let runs_displaced =
            self.text.as_ref().is_some_and(|text| text.contains_str("hook-impl")) && is_executable(&self.path);
        let displaced = Hook::at(self.path.with_extension("legacy"), self.name).ok().filter(|_| runs_displaced)?;
        (displaced.has_block() && !displaced.block_contains(PADDED) && is_executable(&displaced.path))
            .then_some(displaced.path)
    }

    pub fn runs_tagout(&self) -> bool {
        self.file_that_runs_tagout().is_some()
    }

    /// A hook that is not executable was turned off on purpose.
    pub fn needs_no_mending(&self) -> bool {
        let has_gained_lines = self.block_contains(PADDED) && self.lfs_part().is_none();
        (self.has_block() || self.runs_tagout()) && !has_gained_lines
    }

    /// The hook without tagout, if that is nothing but what git-lfs writes, or nothing at all.
    fn lfs_part(&self) -> Option<Vec<u8>> {
        if !SHARED_WITH_LFS.contains(&self.name)
            || self.block_contains(WRAPPER)
            || self.text.is_none() && exists(&self.path)
        {
            return None;
        }
        let rest = self.without_tagout().ok()?;
        let is_own =
            rest.is_empty() || rest == SHEBANG && (self.block_contains(OWN_FILE) || self.block_contains(PADDED));
        let lines: Vec<&[u8]> = rest.lines().collect();
        let is_lfs = lines.len() == 3
            && lines[2] == format!("git lfs {} \"$@\"", self.name).as_bytes()
            && is_executable(&self.path);
        if is_own { Some(Vec::new()) } else { is_lfs.then_some(rest) }
    }

    fn without_tagout(&self) -> Result<Vec<u8>> {
        Ok(HASH.take(&self.path, self.text.as_deref().unwrap_or_default())?.replace(padding(), ""))
    }

    fn block_contains(&self, line: &str) -> bool {
        self.block.as_ref().is_some_and(|block| block.contains_str(line))
    }

    fn folder(&self) -> &Path {
        self.path.parent().expect("it was joined onto its folder")
    }

    /// Returns the files that this adds, which `git status` would show.
    pub fn install(self, plan: &mut SetupPlan, is_shared: bool) -> Result<Vec<PathBuf>> {
        let what = if self.name == "post-checkout" { "git hook: sets up new worktrees" } else { "git hook" };
        let (moved_folder, script) = (moved_hooks_folder(self.folder()), script(self.name));
        let moved = moved_folder.join(self.name);
        let wrapper = || {
            let moved = Path::new("..").join(moved_folder.file_name().unwrap_or_default()).join(self.name);
            let moved = format!("\"${{0%/*}}\"/{}", shell_word(&moved.to_string_lossy()));
            format!("{WRAPPER}{script}if [ -x {moved} ]; then exec {moved} \"$@\"; fi\n")
        };
        let put = |text: &[u8], body: &str| {
            HASH.put(&self.path, text, text.lines_with_terminator().next().map_or(0, <[u8]>::len), body).map(Some)
        };
        if let Some(lfs_part) = self.lfs_part().filter(|_| !is_shared) {
            let text = [&lfs_part, padding().as_bytes()].concat();
            let new = HASH.put(&self.path, &text, text.len(), &format!("{PADDED}{script}"))?;
            plan.replace(&self.path, self.text.clone(), Some(new), EXECUTABLE, what);
            return Ok(Vec::from_iter(self.text.is_none().then_some(self.path)));
        }
        match &self.text {
            // Git-lfs would take it for blank, and overwrite the user's lines.
            Some(text) if self.block_contains(PADDED) => {
                let rest = self.without_tagout()?;
                let (start, mark) = if rest.starts_with(b"#!") { (&b""[..], "") } else { (SHEBANG, OWN_FILE) };
                plan.replace(
                    &self.path,
                    Some(text.clone()),
                    put(&[start, &rest].concat(), &format!("{mark}{script}"))?,
                    EXECUTABLE,
                    what,
                );
                Ok(Vec::new())
            }
            Some(text) if self.has_block() || (is_executable(&self.path) && is_shell_script(text)) => {
                let body = if self.block_contains(WRAPPER) {
                    link_neighbours(self.folder(), plan);
                    wrapper()
                } else if self.block_contains(OWN_FILE) {
                    format!("{OWN_FILE}{script}")
                } else {
                    script.clone()
                };
                plan.replace(&self.path, Some(text.clone()), put(text, &body)?, EXECUTABLE, what);
                Ok(Vec::new())
            }
            _ if !exists(&self.path) => {
                plan.replace(&self.path, None, put(SHEBANG, &format!("{OWN_FILE}{script}"))?, EXECUTABLE, what);
                Ok(vec![self.path])
            }
            _ => {
                // A hook may have been moved here before. If this one is the same, its installer has
                // only written it again over the wrapper. If not, moving it would lose the first.
                let same = fs::read_link(&moved).ok() == fs::read_link(&self.path).ok()
                    && fs::read(&moved).ok() == fs::read(&self.path).ok();
                if exists(&moved) && !same {
                    let message = format!("{} has replaced the hook now at {}", self.path.display(), moved.display());
                    return Err(Error::new(Code::InvalidSettings, message, "Delete the one that you no longer want."));
                }
                plan.rename(&self.path, &moved);
                link_neighbours(self.folder(), plan);
                let what = format!(
                    "{what}, which then runs yours from {}",
                    moved_folder.file_name().unwrap_or_default().display()
                );
                plan.replace(&self.path, None, put(SHEBANG, &wrapper())?, EXECUTABLE, &what);
                Ok(vec![moved_folder])
            }
        }
    }

    fn uninstall(self, plan: &mut SetupPlan) -> Result<()> {
        let Some(text) = self.text.clone() else { return Ok(()) };
        if !self.has_block() {
            return Ok(());
        }
        let rest = self.without_tagout()?;
        let moved = moved_hooks_folder(self.folder()).join(self.name);
        if self.block_contains(WRAPPER) && exists(&moved) {
            if rest != SHEBANG {
                let message = format!("{} has lines of yours beside tagout's wrapper", self.path.display());
                let hint = format!("Move them into {}, which will take its place, and try again.", moved.display());
                return Err(Error::new(Code::InvalidSettings, message, hint));
            }
            plan.rename(&moved, &self.path);
            plan.report(&self.path, FileAction::Update, "your git hook, put back");
        } else {
            let is_empty =
                rest.is_empty() || rest == SHEBANG && (self.block_contains(OWN_FILE) || self.block_contains(WRAPPER));
            let rest = if is_empty { None } else { Some(rest) };
            plan.replace(&self.path, Some(text), rest, EXECUTABLE, "git hook");
        }
        Ok(())
    }
}

pub fn uninstall(folder: &Path, kept: &[PathBuf], plan: &mut SetupPlan) -> Result<()> {
    for name in NAMES.into_iter().filter(|name| !kept.contains(&folder.join(name))) {
        Hook::read(folder, name)?.uninstall(plan)?;
        uninstall_displaced(folder, name, plan)?;
    }
    let moved_folder = moved_hooks_folder(folder);
    for name in neighbours(&moved_folder) {
        if fs::read_link(moved_folder.join(&name)).is_ok_and(|target| target == neighbour_target(folder, &name)) {
            plan.clean_up(&moved_folder.join(name));
        }
    }
    plan.clean_up(&moved_folder);
    Ok(())
}

/// The pre-commit framework and lefthook rename a hook that is in their way, and the former still runs it.
pub fn uninstall_displaced(folder: &Path, name: &'static str, plan: &mut SetupPlan) -> Result<()> {
    for suffix in ["legacy", "old"] {
        Hook::at(folder.join(name).with_extension(suffix), name)?.uninstall(plan)?;
    }
    Ok(())
}

/// Adds this repository to the users of a hooks folder that other repositories may share.
pub fn add_user(folder: &Path, common_dir: &Path, plan: &mut SetupPlan) -> Result<()> {
    let old = plan::read(&folder.join(USERS))?;
    let mut users = other_users(old.as_deref().unwrap_or_default(), common_dir);
    users.insert(common_dir.as_os_str().as_encoded_bytes().to_vec());
    write_users(folder, old, &users, plan);
    Ok(())
}

/// Takes this repository off that list, and returns how many others still rely on the folder.
pub fn remove_user(folder: &Path, common_dir: &Path, plan: &mut SetupPlan) -> Result<usize> {
    let old = plan::read(&folder.join(USERS))?;
    let users = other_users(old.as_deref().unwrap_or_default(), common_dir);
    write_users(folder, old, &users, plan);
    Ok(users.len())
}

/// The other repositories on the list in which tagout is still set up.
fn other_users(list: &[u8], common_dir: &Path) -> BTreeSet<Vec<u8>> {
    let is_other = |line: &&[u8]| line.to_path().is_ok_and(|dir| dir != common_dir && manifest::file(dir).exists());
    list.lines().filter(is_other).map(<[u8]>::to_vec).collect()
}

fn write_users(folder: &Path, old: Option<Vec<u8>>, users: &BTreeSet<Vec<u8>>, plan: &mut SetupPlan) {
    let list: Vec<u8> = users.iter().flat_map(|line| [line, &b"\n"[..]].concat()).collect();
    let new = if list.is_empty() { None } else { Some(list) };
    plan.replace(&folder.join(USERS), old, new, PLAIN, "the repositories that share these hooks");
}

fn padding() -> String {
    " ".repeat(LFS_READS) + "\n"
}

fn script(name: &str) -> String {
    let script = match name {
        "post-checkout" => include_str!("../../hooks/git/post-checkout.sh"),
        _ => include_str!("../../hooks/git/guard.sh"),
    };
    // The commit is made by then, and the user's own hook must still run.
    let on_failure = if name == "post-commit" { ":" } else { "exit" };
    let (_linter_directive, script) = script.split_once('\n').unwrap_or_default();
    script.replace("@NAME@", name).replace("@ON_FAILURE@", on_failure)
}

fn neighbours(folder: &Path) -> impl Iterator<Item = OsString> {
    let names = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
    names.filter(|name| NAMES.iter().all(|hook| name != hook) && !name.as_encoded_bytes().ends_with(b".sample"))
}

fn neighbour_target(folder: &Path, name: &OsString) -> PathBuf {
    Path::new("..").join(folder.file_name().unwrap_or_default()).join(name)
}

fn link_neighbours(folder: &Path, plan: &mut SetupPlan) {
    for name in neighbours(folder) {
        plan.link(&moved_hooks_folder(folder).join(&name), &neighbour_target(folder, &name));
    }
}

fn is_shell_script(text: &[u8]) -> bool {
    let Some(line) = text.lines().next().and_then(|line| line.strip_prefix(b"#!")) else { return false };
    let mut programs = line.fields().map(|word| word.rsplit_str("/").next().unwrap_or(word));
    let program = programs.find(|word| *word != b"env" && !word.starts_with(b"-"));
    // Some scripts only start as shell, and hand the whole file to Python or Perl.
    let is_polyglot = ["''''", "\"exec\"", "'exec"].iter().any(|sign| text.contains_str(sign));
    !is_polyglot && matches!(program, Some(b"sh" | b"bash" | b"dash" | b"ash" | b"ksh" | b"mksh" | b"zsh"))
}
