//! What a git command does to a worktree.

use std::path::PathBuf;

use super::{
    How,
    history::{self, HistoryStep},
    options::Options,
    reader::Reader,
    words::Word,
};

/// These leave a worktree's files alone, unless they are told to write their output to one.
const READERS: &str = "blame branch cat-file check-ignore config count-objects describe diff diff-files diff-index \
    diff-tree fetch for-each-ref grep help log ls-files ls-remote ls-tree merge-base name-rev range-diff reflog remote \
    rev-list rev-parse shortlog show show-ref status symbolic-ref tag version";

#[derive(Clone, Debug, PartialEq)]
pub struct Git {
    pub folder: PathBuf,
    /// The subcommand.
    pub name: String,
    pub action: GitAction,
}

#[derive(Clone, Debug, PartialEq)]
pub enum GitAction {
    /// Destroys or hides the uncommitted changes in these files.
    Discard(Files, Vec<Pathspec>),
    /// Puts another commit under the uncommitted changes, or shelves them for a while.
    /// `git checkout NAME` does this unless the name is a path.
    Switch(Option<String>),
    /// Brings in content and keeps what is uncommitted.
    Bring,
    Stage(Vec<Pathspec>),
    /// With what it stages itself.
    Commit {
        staged: Vec<Pathspec>,
        hooks_off: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Files {
    Tracked,
    Untracked,
    All,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Pathspec {
    /// Also stands for paths that cannot be known.
    Everything,
    /// From the command's folder. Its wildcards reach into folders, as git's do.
    Path(String),
}

fn pathspecs(words: &[Word]) -> Vec<Pathspec> {
    let one = |word: &Word| match word.known() {
        Some(text) if !text.starts_with(':') => Pathspec::Path(text.to_owned()),
        _ => Pathspec::Everything,
    };
    words.iter().map(one).collect()
}

fn asks_for_help(arguments: &[Word]) -> bool {
    matches!(arguments, [only] if only.text == "--help" || only.text == "-h")
}

fn or_everything(words: &[Word]) -> Vec<Pathspec> {
    if words.is_empty() { vec![Pathspec::Everything] } else { pathspecs(words) }
}

impl Reader {
    pub fn git(&mut self, arguments: &[Word]) {
        let global = Options::leading(arguments, "-C -c --git-dir --work-tree --namespace");
        let Some((name, arguments)) = global.operands.split_first() else { return };
        let hooks_off = global.values("-c").any(|setting| setting.text.to_lowercase().starts_with("core.hookspath"));
        self.in_subshell(|reader| {
            for folder in global.values("-C").chain(global.values("--work-tree")) {
                reader.scope.enter(folder);
            }
            if let Some(folder) = reader.scope.folder.clone().filter(|_| !asks_for_help(arguments)) {
                let steps = history::actions(&name.text, arguments).into_iter();
                reader.effects.history.extend(steps.map(|action| HistoryStep { folder: folder.clone(), action }));
            }
            let Some(action) = reader.git_action(&name.text, arguments, hooks_off) else { return };
            if !matches!(action, GitAction::Stage(_)) {
                reader.effects.reaches_tagout = true;

                reader.may_write();
            }
            if let Some(folder) = reader.scope.folder.clone() {
                reader.effects.git.push(Git { folder, name: name.text.clone(), action });
            }
        });
    }

    fn git_action(&mut self, name: &str, arguments: &[Word], hooks_off: bool) -> Option<GitAction> {
        let options = |valued| Options::of(arguments, valued);
        let everything = |files| GitAction::Discard(files, vec![Pathspec::Everything]);
        let plain = options("--output");
        if READERS.split_whitespace().any(|reader| reader == name) {
            self.write_all(plain.values("--output"), &How::Overwrite);
            return None;
        }
        if asks_for_help(arguments) {
            return None;
        }
        match name {
            "add" | "stage" => (!plain.has("-n --dry-run")).then(|| GitAction::Stage(or_everything(&plain.operands))),
            "commit" => {
                let options = options(history::COMMIT_OPTIONS);
                let staged = if options.has("-a --all") { or_everything(&[]) } else { pathspecs(&options.operands) };
                (!options.has("--dry-run")).then_some(GitAction::Commit { staged, hooks_off })
            }
            "rm" | "mv" if plain.has("-n --dry-run --cached") => None,
            "rm" => {
                self.write_all(&plain.operands, &How::Remove);
                None
            }
            "mv" => {
                self.copy(&plain, true);
                None
            }
            "reset" if plain.has("--hard --merge") => Some(everything(Files::Tracked)),
            "reset" => plain.has("--keep").then_some(GitAction::Switch(None)),
            "restore" => {
                let options = options("-s --source");
                let reaches_files = options.has("-W --worktree") || !options.has("-S --staged");
                reaches_files.then(|| GitAction::Discard(Files::Tracked, or_everything(&options.operands)))
            }
            "checkout" | "switch" => checkout(&options("-b -B -c -C --create --force-create --orphan"), name),
            "stash" => stash(&options("-m --message")),
            "clean" => {
                let options = options("-e --exclude");
                let paths = if options.operands.is_empty() { &[Word::plain(".")] } else { &options.operands[..] };
                (!options.has("-n --dry-run -X")).then(|| GitAction::Discard(Files::Untracked, pathspecs(paths)))
            }
            "checkout-index" if plain.has("-f --force") => {
                Some(GitAction::Discard(Files::Tracked, or_everything(&plain.operands)))
            }
            "read-tree" if plain.has("--reset") && plain.has("-u") => Some(everything(Files::Tracked)),
            "worktree" => match &plain.operands[..] {
                [verb, folder] if verb.text == "remove" && plain.has("-f --force") => {
                    self.scope.enter(folder);
                    Some(everything(Files::All))
                }
                _ => None,
            },
            "rebase" if plain.has("--abort --skip") => Some(GitAction::Switch(None)),
            "rebase" | "pull" | "merge" if plain.has("--autostash") => Some(GitAction::Switch(None)),
            "rebase" | "pull" | "merge" | "cherry-pick" | "revert" | "am" | "bisect" | "submodule" | "read-tree"
            | "checkout-index" | "sparse-checkout" => Some(GitAction::Bring),
            _ => {
                self.unknown_program([Word::plain("git"), Word::plain(name)].iter().chain(arguments));
                None
            }
        }
    }
}

fn checkout(options: &Options, name: &str) -> Option<GitAction> {
    let operands = &options.operands[..];
    let paths = match options.before_dashes {
        _ if name == "switch" => &[],
        Some(count) => &operands[count..],
        // The first of several is a commit or a path, and a commit's name matches no file.
        None if operands.len() > 1 || options.has("-p --patch --ours --theirs") => operands,
        None if operands.iter().any(|word| word.text.contains(['*', '?']) || word.text.starts_with(':')) => operands,
        None => &[],
    };
    if !paths.is_empty() || options.has("-f --force --discard-changes -p --patch --pathspec-from-file") {
        return Some(GitAction::Discard(Files::Tracked, or_everything(paths)));
    }
    // A new branch that starts here changes no file, but the user's post-checkout hook may.
    let Some(target) = operands.first().filter(|word| word.text != "HEAD") else {
        return options.has("-b -B -c -C --create --force-create --orphan --detach").then_some(GitAction::Bring);
    };
    Some(GitAction::Switch(target.known().map(str::to_owned)))
}

fn stash(options: &Options) -> Option<GitAction> {
    let files = if options.has("-u --include-untracked -a --all") { Files::All } else { Files::Tracked };
    let verb = if options.before_dashes == Some(0) { None } else { options.operands.first() };
    match verb.map(|verb| verb.text.as_str()) {
        None => Some(GitAction::Discard(files, or_everything(&options.operands))),
        Some("push") => Some(GitAction::Discard(files, or_everything(&options.operands[1..]))),
        Some("list" | "show" | "drop" | "clear" | "create" | "store") => None,
        Some("pop" | "apply") => Some(GitAction::Bring),
        Some("branch") => Some(GitAction::Switch(None)),
        Some(_) => Some(GitAction::Discard(files, or_everything(&[]))),
    }
}
