//! What a call's own text says that it does to the files of one worktree.

use std::{
    collections::BTreeMap,
    fs::File,
    io::Read,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{written_paths, written_paths::WrittenPath};
use crate::{
    base::{RepoPath, Result, StateFile, file::real},
    clients::EditStep,
    context::{Call, Project},
    credit::attribute::Action,
    git::{Repo, root_of},
    pattern,
    pattern::{Kind, Pattern},
    shell::{Effects, Expression, GitAction, How, Program, Reach},
};

/// A longer script is not read, and its lines are left uncertain.
const LONGEST_SCRIPT: usize = 2 << 20;
const SCRIPT_ENDINGS: &str = "py js mjs cjs ts mts rb pl php lua awk sed sh patch diff";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct CallText {
    pub actions: Vec<(Vec<Pattern>, Action)>,
    /// The files that it writes and that are there already, ignored ones too.
    pub existing: Vec<Pattern>,
    pub unplaced: Vec<Expression>,
    /// The command with the scripts that it runs and that its agent wrote. Empty if it runs none.
    pub script: String,
    /// The part of that which is code, as its interpreters get it.
    pub code: String,
    /// Those scripts. Their own text says nothing about a change to them.
    pub script_files: Vec<Pattern>,
    pub reach: Reach,
    pub runs_git: bool,
    pub commits: bool,
    pub detaches: bool,
}

impl CallText {
    pub fn of_edit(files: &BTreeMap<RepoPath, Vec<EditStep>>) -> Self {
        let actions = files.iter().map(|(path, steps)| (vec![Pattern::file(path)], Action::Edit(steps.clone())));
        Self { actions: actions.collect(), ..Self::default() }
    }

    /// Whether it is an edit tool's call that shows all that it changes.
    pub fn spells_out_edits(&self) -> bool {
        let is_spelled_out =
            |action: &Action| matches!(action, Action::Edit(steps) if !steps.contains(&EditStep::Unknown));
        !self.actions.is_empty() && self.actions.iter().all(|(_, action)| is_spelled_out(action))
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
            text.code = format!("{}{scripts}", effects.code);
            for write in effects.writes.iter().filter(|write| looks_like_script(&write.place.path)) {
                // A script that the command writes and then runs.
                if let How::Fill(code) = &write.how
                    && effects.programs.iter().any(|program| program.paths.contains(&write.place.path))
                {
                    text.code += code;
                }
            }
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
                Some(source) => self
                    .actions
                    .push((vec![pattern], Action::Copy((&RepoPath::new(source.as_os_str().as_bytes())).into()))),
                // The command does not say which files of the folder it writes.
                None if is_folder && !matches!(how, How::Remove | How::Touch) => {
                    self.actions.push((vec![pattern], Action::MayWrite))
                }
                None => patterns.push(pattern),
            }
        }
        if patterns.is_empty() {
            return;
        }
        let action = match how.clone() {
            How::Patch(hunks) => Action::Edit(EditStep::of_patch(hunks)),
            How::Fill(text) => Action::Content(text.into()),
            How::Overwrite | How::Receive(_) => Action::Overwrite,
            How::Append(text) => Action::Append(text),
            How::Rewrite(expression) => Action::Expression(expression),
            How::Touch => Action::Touch,
            How::Remove => Action::Remove,
        };
        self.actions.push((patterns, action));
    }

    fn add_program(&mut self, project: &Project, program: &Program) -> Result<()> {
        let repo = project.repo()?;
        let conduct = program.conduct();
        self.reach = self.reach.max(conduct.reach);
        self.runs_git |= conduct.is_version_control;
        for (_, files) in project.settings.generators.iter().filter(|(start, _)| program.starts_with(start)) {
            self.actions.push((files.clone(), Action::Generator));
        }
        let named = |start: &[u8], names: &str| -> Vec<Pattern> {
            names
                .split_whitespace()
                .map(|name| Pattern::stored(Kind::Glob, [start, name.as_bytes()].concat()))
                .collect()
        };
        if !conduct.formats.is_empty() {
            self.actions.push((named(b"**/", conduct.formats), Action::Formatter { fixes: false }));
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
            self.actions.push((files.clone(), Action::Formatter { fixes: true }));
            self.actions.push((files, Action::MayWrite));
        }
        if conduct.generates.is_empty() {
            return Ok(());
        }
        // A package manager looks upwards for its files. Those of another package are only within its reach.
        self.actions.push((named(b"**/", conduct.generates), Action::MayWrite));
        let folder = program.folder.as_ref().and_then(|folder| repo.locate(&repo.root, &real(folder, true)).ok());
        for above in folder.iter().flat_map(|folder| folder.as_path().ancestors()) {
            self.actions
                .push((named(&folder_start(above.as_os_str().as_bytes()), conduct.generates), Action::Generator));
        }
        Ok(())
    }

    /// It can hold a secret, or the content of a file that git ignores. So it stays out of the database, in a file
    /// that only its owner can read and that goes when the call ends.
    pub fn file(repo: &Repo, call: &str) -> StateFile<CallText> {
        repo.passing_state(call)
    }

    /// A call whose text is gone may have done anything.
    pub fn load(repo: &Repo, call: &str) -> CallText {
        Self::file(repo, call).read().unwrap_or(CallText { reach: Reach::Anything, ..CallText::default() })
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

fn script_mark(call: &Call, path: &Path) -> Result<StateFile<()>> {
    Ok(call.project.repo()?.passing_state(&format!("script {} {}", call.agent.name, real(path, true).display())))
}

/// The agent is writing this file from its own text, inside the repository or not.
pub fn note_script(call: &Call, path: &Path) -> Result<()> {
    script_mark(call, path)?.write(&())
}

/// Only the first file that looks like a script can be the one that runs. Later ones are its data.
fn own_script(call: &Call, program: &Program) -> Option<(PathBuf, String)> {
    let path = real(program.paths.iter().find(|path| looks_like_script(path))?, true);
    if !script_mark(call, &path).ok()?.exists() || !path.is_file() {
        return None;
    }
    let mut script = String::new();
    File::open(&path).ok()?.take(LONGEST_SCRIPT as u64).read_to_string(&mut script).ok()?;
    Some((path, script + "\n"))
}
