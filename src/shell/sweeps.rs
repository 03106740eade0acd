//! Commands that remove, without naming them, files which git does not track, and cannot bring back.

use std::path::{Path, PathBuf};

use super::{options::Options, words::Word};

#[derive(Clone, Debug, PartialEq)]
pub enum Sweep {
    Clean(Clean),
    /// `find -delete` starts here, and only running it would tell which of the files with these names go.
    Find {
        start: PathBuf,
        names: Vec<String>,
        spares_git: bool,
    },
    /// `git worktree remove`. It has no name where only running the command would tell.
    Worktree {
        folder: PathBuf,
        name: Option<String>,
        is_forced: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Clean {
    pub folder: PathBuf,
    /// Its exceptions and paths, as `git ls-files` takes them.
    pub arguments: Vec<String>,
    pub takes_ignored: bool,
    pub takes_only_ignored: bool,
    pub takes_folders: bool,
    pub takes_repositories: bool,
}

pub(super) fn of(name: &str, arguments: &[Word], folder: &Path) -> Option<Sweep> {
    let (options, folder) = (Options::of(arguments, "-e --exclude"), folder.to_owned());
    match (name, &options.operands[..]) {
        ("worktree", [verb, name, ..]) if verb.text == "remove" => Some(Sweep::Worktree {
            folder,
            name: name.known().map(str::to_owned),
            is_forced: options.has("-f --force"),
        }),
        ("clean", paths) if !options.has("-n --dry-run") => {
            let exceptions =
                options.values("-e --exclude").filter_map(Word::known).map(|glob| format!("--exclude={glob}"));
            let paths_given = paths.iter().map(|path| path.known().unwrap_or(".").to_owned());
            Some(Sweep::Clean(Clean {
                folder,
                arguments: exceptions.chain(["--".to_owned()]).chain(paths_given).collect(),
                takes_ignored: options.has("-x"),
                takes_only_ignored: options.has("-X"),
                takes_folders: options.has("-d") || !paths.is_empty(),
                takes_repositories: options.count("-f --force") > 1,
            }))
        }
        _ => None,
    }
}
