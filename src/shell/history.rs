//! What a git command does to the branch and the stash, which agents share.

use std::path::PathBuf;

use super::{options::Options, words::Word};

#[derive(Clone, Debug, PartialEq)]
pub struct HistoryStep {
    pub folder: PathBuf,
    pub action: HistoryAction,
}

#[derive(Clone, Debug, PartialEq)]
pub enum HistoryAction {
    Commit,
    Amend,
    /// Points the branch that is checked out at this revision, which only running the command may tell.
    /// With a name, only if that is the branch.
    Reset {
        revision: Option<String>,
        branch: Option<String>,
    },
    /// May check out another branch. With no name, a new one that starts here.
    Switch(Option<String>),
    /// Makes a branch, and checks it out.
    NewBranch,
    /// Moves `HEAD` in some other way, as a merge does.
    Advance,
    Pull,
    Stash {
        takes_untracked: bool,
    },
    /// Pops or drops the entry at this place in the list, or else all of them.
    DropStash(Option<usize>),
    Push(String),
    /// Deletes it even if it is not merged. It has no name where only running the command would tell.
    DeleteBranch(Option<String>),
    /// Puts the submodules at or below these paths, or all of them, back on the commits that the index names.
    ResetSubmodules {
        paths: Vec<String>,
        only_if_set_to: bool,
    },
}

pub(super) const COMMIT_OPTIONS: &str =
    "-m --message -F --file -C -c -t --author --date --fixup --squash --trailer --cleanup -S? -u?";

pub(super) fn actions(name: &str, arguments: &[Word]) -> Vec<HistoryAction> {
    let options = |valued| Options::of(arguments, valued);
    let known = |word: Option<&Word>| word.and_then(Word::known).map(str::to_owned);
    let action = match name {
        "commit" => match options(COMMIT_OPTIONS) {
            options if options.has("--dry-run") => None,
            options if options.has("--amend") => Some(HistoryAction::Amend),
            _ => Some(HistoryAction::Commit),
        },
        "reset" => {
            let options = options("");
            // With a path it only changes the index.
            let names_commit =
                options.operands.len() == 1 && options.before_dashes != Some(0) && !options.has("-p --patch");
            names_commit.then(|| HistoryAction::Reset { revision: known(options.operands.first()), branch: None })
        }
        "checkout" | "switch" => {
            let options = options("-b -B -c -C --create --force-create --orphan");
            let forced = known(options.values("-B -C --force-create").next()).zip(options.operands.first());
            let reset = forced
                .map(|(branch, start)| HistoryAction::Reset { revision: known(Some(start)), branch: Some(branch) });
            let is_new =
                options.has("-b -c --create") || options.has("-B -C --force-create") && options.operands.is_empty();
            let names_paths = options.before_dashes.is_some_and(|count| count < options.operands.len());
            return reset
                .into_iter()
                .chain((is_new && !names_paths).then_some(HistoryAction::NewBranch))
                .chain((!names_paths).then(|| {
                    HistoryAction::Switch(options.operands.first().map(|word| word.known().unwrap_or("-").to_owned()))
                }))
                .collect();
        }
        "branch" => {
            let options = options("");
            let is_forced = options.has("-D") || options.has("-d --delete") && options.has("-f --force");
            let names = options.operands.iter().filter(|_| is_forced && !options.has("-r --remotes"));
            return names.map(|name| HistoryAction::DeleteBranch(known(Some(name)))).collect();
        }
        "stash" => stash(&options("-m --message")),
        "push" => {
            let options = options("-o --push-option --repo --receive-pack --exec");
            if options.has("-n --dry-run -d --delete") {
                return Vec::new();
            }
            let source = |word: &Word| Some(word.known()?.trim_start_matches('+').split(':').next()?.to_owned());
            let sources = match options.operands.get(1..) {
                Some(refspecs) if !refspecs.is_empty() => {
                    refspecs.iter().map(|word| source(word).unwrap_or("HEAD".into())).collect()
                }
                _ => vec!["HEAD".to_owned()],
            };
            return sources.into_iter().filter(|source| !source.is_empty()).map(HistoryAction::Push).collect();
        }
        "pull" => Some(HistoryAction::Pull),
        "merge" | "rebase" | "cherry-pick" | "revert" | "am" => Some(HistoryAction::Advance),
        _ => None,
    };
    action.into_iter().collect()
}

pub(super) fn in_submodules(name: &str, arguments: &[Word], settings: &[String]) -> Option<HistoryAction> {
    let options = Options::of(arguments, "--depth --jobs -j --reference");
    match (name, options.operands.split_first()) {
        ("submodule", Some((verb, paths))) if verb.text == "update" && !options.has("--merge --rebase") => {
            let paths = paths.iter().map(|path| path.known().unwrap_or(".").to_owned()).collect();
            Some(HistoryAction::ResetSubmodules { paths, only_if_set_to: false })
        }
        ("reset", _) if options.has("--hard") => {
            let given = settings.iter().rev().find_map(|setting| setting.strip_prefix("submodule.recurse="));
            (given != Some("false"))
                .then(|| HistoryAction::ResetSubmodules { paths: Vec::new(), only_if_set_to: given.is_none() })
        }
        _ => None,
    }
}

fn stash(options: &Options) -> Option<HistoryAction> {
    let verb = if options.before_dashes == Some(0) { None } else { options.operands.first() };
    let entry = |word: Option<&Word>| {
        let Some(word) = word else { return Some(0) };
        word.text.trim_start_matches("stash@{").trim_end_matches('}').parse().ok()
    };
    match verb.map(|verb| verb.text.as_str()) {
        None | Some("push" | "save") => {
            Some(HistoryAction::Stash { takes_untracked: options.has("-u --include-untracked -a --all") })
        }
        Some("pop" | "drop") => entry(options.operands.get(1)).map(|entry| HistoryAction::DropStash(Some(entry))),
        Some("branch") => entry(options.operands.get(2)).map(|entry| HistoryAction::DropStash(Some(entry))),
        Some("clear") => Some(HistoryAction::DropStash(None)),
        Some(_) => None,
    }
}
