//! What a call's own text says that it does to the files of one worktree.

use std::{
    collections::BTreeMap,
    fs::File,
    io::Read,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::notebook;
use crate::{
    base::{Error, RepoPath, Result, file::real, path::StoredPath},
    clients::EditStep,
    context::{Call, Project},
    credit::{written_paths, written_paths::WrittenPath},
    git::{Repo, root_of},
    pattern,
    pattern::{Kind, Pattern},
    shell::{Effects, Expression, GitAction, How, Program, Reach},
};

/// A longer script is not read, and its lines are left uncertain.
const LONGEST_SCRIPT: usize = 2 << 20;
const SCRIPT_ENDINGS: &str = "py js mjs cjs ts mts rb pl php lua awk sed sh patch diff";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Deed {
    Edit(Vec<EditStep>),
    Shell(How),
    /// From this absolute path, which is a folder if the target is one.
    Copy(StoredPath),
    Generates,
    Formats {
        fixes: bool,
    },
    /// `tagout run` holds the file for the command.
    Locks,
    MayWrite,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CallText {
    pub deeds: Vec<(Vec<Pattern>, Deed)>,
    /// The files that it writes and that are there already, ignored ones too.
    pub existing: Vec<Pattern>,
    pub unplaced: Vec<Expression>,
    /// The command with the scripts that it runs and that its agent wrote. Empty if it runs none.
    pub script: String,
    /// Those scripts. Their own text says nothing about a change to them.
    pub script_files: Vec<Pattern>,
    pub reach: Reach,
    pub runs_git: bool,
    pub commits: bool,
    pub detaches: bool,
}

impl CallText {
    pub fn of_edit(files: &BTreeMap<RepoPath, Vec<EditStep>>) -> Self {
        let deeds = files.iter().map(|(path, steps)| (vec![Pattern::file(path)], Deed::Edit(steps.clone())));
        Self { deeds: deeds.collect(), ..Self::default() }
    }

    /// Whether it is an edit tool's call that shows all that it changes.
    pub fn spells_out_edits(&self) -> bool {
        let is_spelled_out = |deed: &Deed| matches!(deed, Deed::Edit(steps) if !steps.contains(&EditStep::Unknown));
        !self.deeds.is_empty() && self.deeds.iter().all(|(_, deed)| is_spelled_out(deed))
    }

    pub fn of_command(call: &Call, command: &str, effects: &Effects) -> Result<Self> {
        let repo = call.project.repo()?;
        let changes_files = |action: &GitAction| !matches!(action, GitAction::Stage(_) | GitAction::Commit { .. });
        let is_here = |folder: &Path| root_of(&real(folder, true)) == Some(&repo.root);
        let mut text = CallText {
            unplaced: effects.unplaced.clone(),
            reach: if effects.has_unread_part { Reach::Anything } else { Reach::Nothing },
            commits: effects
                .git
                .iter()
                .any(|git| matches!(git.action, GitAction::Commit { .. }) && is_here(&git.folder)),
            runs_git: effects.git.iter().any(|git| changes_files(&git.action) && is_here(&git.folder)),

            detaches: effects.detaches,
            ..CallText::default()
        };
        for write in &effects.writes {
            text.add_write(repo, &write.how, written_paths::of(write));
        }
        let mut runs_script = effects.has_unread_part;
        let mut scripts = String::new();
        for program in &effects.programs {
            let conduct = program.conduct();
            text.add_program(&call.project, program)?;
            runs_script |= conduct.interprets;
            if conduct.reach == Reach::Anything
                && scripts.len() < LONGEST_SCRIPT
                && let Some((path, script)) = own_script(call, program)
            {
                runs_script = true;
                scripts += &script;
                text.script_files.extend(repo.locate(&repo.root, &path).ok().as_ref().map(Pattern::file));
            }
        }
        if runs_script && command.len() <= LONGEST_SCRIPT {
            text.script = format!("{command}\n{scripts}");
        }
        Ok(text)
    }

    fn add_write(&mut self, repo: &Repo, how: &How, paths: Vec<WrittenPath>) {
        let mut patterns = Vec::new();
        for WrittenPath { path, is_folder, source } in paths {
            // A place outside the worktree is nothing to credit.
            let Ok(path) = repo.locate(&repo.root, &path) else { continue };
            let pattern = if is_folder { Pattern::tree(&path) } else { Pattern::file(&path) };
            if !is_folder && repo.absolute(&path).exists() {
                self.existing.push(pattern.clone());
            }
            match source {
                Some(source) => {
                    self.deeds.push((vec![pattern], Deed::Copy((&RepoPath::new(source.as_os_str().as_bytes())).into())))
                }
                // The command does not say which files of the folder it writes.
                None if is_folder && !matches!(how, How::Remove | How::Touch) => {
                    self.deeds.push((vec![pattern], Deed::MayWrite))
                }
                None => patterns.push(pattern),
            }
        }
        if patterns.is_empty() {
            return;
        }
        let deed = match how {
            How::Patch(hunks) => Deed::Edit(EditStep::of_patch(hunks.clone())),
            _ => Deed::Shell(how.clone()),
        };
        self.deeds.push((patterns, deed));
    }

    fn add_program(&mut self, project: &Project, program: &Program) -> Result<()> {
        let repo = project.repo()?;
        let conduct = program.conduct();
        self.reach = self.reach.max(conduct.reach);
        self.runs_git |= conduct.is_version_control;
        for (_, files) in project.settings.generators.iter().filter(|(start, _)| program.starts_with(start)) {
            self.deeds.push((files.clone(), Deed::Generates));
        }
        let named = |start: &[u8], names: &str| -> Vec<Pattern> {
            names
                .split_whitespace()
                .map(|name| Pattern::stored(Kind::Glob, [start, name.as_bytes()].concat()))
                .collect()
        };
        if !conduct.formats.is_empty() {
            self.deeds.push((named(b"**/", conduct.formats), Deed::Formats { fixes: false }));
        }
        if conduct.fixes {
            // A fixer drops code and brings words of its own, but only in the files that it is given.
            let anywhere = named(b"**/", conduct.formats);
            let mut given = Vec::new();
            for path in program.paths.iter().filter_map(|path| repo.locate(&repo.root, &real(path, true)).ok()) {
                if repo.absolute(&path).is_dir() {
                    given.extend(named(&[&folder_start(path.as_bytes()), &b"**/"[..]].concat(), conduct.formats));
                } else if repo.absolute(&path).is_file()
                    && anywhere.iter().any(|pattern| pattern.matches(&path, repo.case))
                {
                    given.push(Pattern::file(&path));
                }
            }
            let files = if given.is_empty() { anywhere } else { given };
            self.deeds.push((files.clone(), Deed::Formats { fixes: true }));
            self.deeds.push((files, Deed::MayWrite));
        }
        if conduct.generates.is_empty() {
            return Ok(());
        }
        // A package manager looks upwards for its files. Those of another package are only within its reach.
        self.deeds.push((named(b"**/", conduct.generates), Deed::MayWrite));
        let folder = program.folder.as_ref().and_then(|folder| repo.locate(&repo.root, &real(folder, true)).ok());
        for above in folder.iter().flat_map(|folder| folder.as_path().ancestors()) {
            self.deeds.push((named(&folder_start(above.as_os_str().as_bytes()), conduct.generates), Deed::Generates));
        }
        Ok(())
    }

    pub fn save(&self, repo: &Repo, call: &str) -> Result<()> {
        notebook::write(repo, call, &serde_json::to_vec(self).map_err(Error::internal)?)
    }

    /// A call whose text is gone may have done anything.
    pub fn load(repo: &Repo, call: &str) -> CallText {
        let text = notebook::read(repo, call).and_then(|bytes| serde_json::from_slice(&bytes).ok());
        text.unwrap_or(CallText { reach: Reach::Anything, ..CallText::default() })
    }
}

/// The start of a glob for what is in this folder.
fn folder_start(folder: &[u8]) -> Vec<u8> {
    let mut start = pattern::escape(folder);
    if !start.is_empty() {
        start.push(b'/');
    }
    start
}

pub fn looks_like_script(path: &Path) -> bool {
    path.extension().is_some_and(|ending| SCRIPT_ENDINGS.split(' ').any(|known| ending == known))
}

fn script_mark(call: &Call, path: &Path) -> String {
    format!("script {} {}", call.agent.name, real(path, true).display())
}

/// The agent is writing this file from its own text, inside the repository or not.
pub fn note_script(call: &Call, path: &Path) -> Result<()> {
    notebook::write(call.project.repo()?, &script_mark(call, path), b"")
}

/// Only the first file that looks like a script can be the one that runs. Later ones are its data.
fn own_script(call: &Call, program: &Program) -> Option<(PathBuf, String)> {
    let path = real(program.paths.iter().find(|path| looks_like_script(path))?, true);
    notebook::read(call.project.repo().ok()?, &script_mark(call, &path))?;
    if !path.is_file() {
        return None;
    }
    let mut script = String::new();
    File::open(&path).ok()?.take(LONGEST_SCRIPT as u64).read_to_string(&mut script).ok()?;
    Some((path, script + "\n"))
}
