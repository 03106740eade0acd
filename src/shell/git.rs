//! What a git command does to a worktree.

use std::path::PathBuf;

use super::{
    How, Spares, abbreviations,
    history::{self, HistoryStep},
    options::Options,
    reader::Reader,
    sweeps,
    words::Word,
};
use crate::base::text;

/// These leave a worktree's files alone, unless they are told to write their output to one.
const READERS: &str = "blame branch cat-file check-ignore config count-objects describe diff diff-files diff-index \
    diff-tree fetch for-each-ref grep help log ls-files ls-remote ls-tree merge-base name-rev range-diff reflog remote \
    rev-list rev-parse shortlog show show-ref status symbolic-ref tag version";

const WRITERS: &str = "add am apply bisect checkout checkout-index cherry-pick clean clone commit init merge mv pull push \
    read-tree rebase reset restore revert rm sparse-checkout stage stash submodule switch update-index worktree";

#[derive(Clone, Debug, PartialEq)]
pub struct Git {
    pub folder: PathBuf,
    /// The subcommand.
    pub name: String,
    pub action: GitAction,
    /// What it sets for itself, as `KEY=VALUE`.
    pub settings: Vec<String>,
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
    /// The same, unless git is set to shelve what is uncommitted meanwhile.
    MayShelve {
        rebases: Option<bool>,
    },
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
    /// As a merge that is aborted does.
    Staged,
    /// Those in submodules.
    InSubmodules,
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
            let mut settings = reader.scope.git_settings.clone();
            settings.extend(global.values("-c").map(|setting| setting.text.clone()));
            if reader.scope.git_aliases.contains(&name.text) {
                return reader.opaque();
            }
            if let Some(alias) = reader.git_alias(&name.text, &settings) {
                reader.scope.git_aliases.push(name.text.clone());
                reader.scope.git_settings = settings;
                return reader.run_alias(&alias, arguments);
            }
            let arguments = &abbreviations::spelled_out(&name.text, arguments)[..];
            let options = Options::of(arguments, "");
            for (option, setting) in [
                ("--recurse-submodules", "submodule.recurse=true"),
                ("--no-recurse-submodules", "submodule.recurse=false"),
            ] {
                settings.extend(options.has(option).then(|| setting.to_owned()));
            }
            if let Some(folder) = reader.scope.folder.clone().filter(|_| !asks_for_help(arguments)) {
                let steps = history::actions(&name.text, arguments)
                    .into_iter()
                    .chain(history::in_submodules(&name.text, arguments, &settings));
                reader.effects.history.extend(steps.map(|action| HistoryStep { folder: folder.clone(), action }));
                reader.effects.sweeps.extend(sweeps::of(&name.text, arguments, &folder));
            }
            let Some(action) = reader.git_action(&name.text, arguments, hooks_off) else { return };
            if !matches!(action, GitAction::Stage(_)) {
                reader.effects.reaches_tagout = true;

                reader.may_write();
            }
            if let Some(folder) = reader.scope.folder.clone() {
                reader.effects.git.push(Git { folder, name: name.text.clone(), action, settings });
            }
        });
    }

    /// Git's own commands come before an alias of the same name, and looking one up costs a process.
    fn git_alias(&self, name: &str, settings: &[String]) -> Option<String> {
        if READERS.split_whitespace().chain(WRITERS.split_whitespace()).any(|known| known == name) {
            return None;
        }
        let given = settings.iter().rev().find_map(|setting| setting.strip_prefix(&format!("alias.{name}=")));
        given.map(str::to_owned).or_else(|| (self.alias)(self.scope.folder.as_ref()?, name))
    }

    fn run_alias(&mut self, alias: &str, arguments: &[Word]) {
        let quoted = |text: &str| format!(" {}", text::shell_word(text));
        let start = match alias.strip_prefix('!') {
            Some(script) => {
                self.scope.folder = self.scope.top.clone().or(self.scope.folder.take());
                script.to_owned()
            }
            None => format!("git {alias}"),
        };
        let rest = arguments.iter().map(|word| word.known().map_or(" \"$(cat)\"".to_owned(), quoted));
        self.script(&(start + &rest.collect::<String>()));
    }

    fn submodule(&mut self, arguments: &[Word]) -> GitAction {
        let leading = Options::leading(arguments, "");
        let Some((verb, rest)) = leading.operands.split_first() else { return GitAction::Bring };
        let options = Options::of(rest, "");
        match verb.text.as_str() {
            "update" | "deinit" if options.has("-f --force") => {
                GitAction::Discard(Files::InSubmodules, or_everything(&options.operands))
            }
            "foreach" if self.discards(&Options::leading(rest, "").operands) => {
                GitAction::Discard(Files::InSubmodules, or_everything(&[]))
            }
            "add" => {
                self.write(&Word::plain(".gitmodules"), How::Append(None));
                GitAction::Bring
            }
            _ => GitAction::Bring,
        }
    }

    /// Whether a command would discard work. It runs in folders that are not known here, so all else about it is dropped.
    fn discards(&mut self, command: &[Word]) -> bool {
        let outer = std::mem::take(&mut self.effects);
        self.in_subshell(|reader| match command {
            [script] => reader.script(&script.as_script()),
            words => reader.program(words, None),
        });
        let inner = std::mem::replace(&mut self.effects, outer);
        inner.git.iter().any(|git| matches!(git.action, GitAction::Discard(..)))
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
                self.sparing(Spares::Ignored, |reader| reader.write_all(&plain.operands, &How::Remove));
                None
            }
            "mv" => {
                self.copy(&plain, true);
                None
            }
            "reset" if plain.has("--hard --merge") => Some(everything(Files::Tracked)),
            "reset" if plain.has("--keep") => Some(GitAction::Switch(None)),
            // It changes no file, but what it does to the branch is looked at afterwards.
            "reset" => (plain.operands.len() == 1 && plain.before_dashes != Some(0)).then_some(GitAction::Bring),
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
            // The files of a worktree that goes are saved by the scan ahead of the command.
            "worktree" => {
                if plain.has("-f --force") && plain.operands.first().is_some_and(|verb| verb.text == "remove") {
                    self.may_write();
                }
                None
            }
            "rebase" if plain.has("--abort --skip") => Some(GitAction::Switch(None)),
            "merge" | "cherry-pick" | "revert" | "am" if plain.has("--abort --skip") => Some(everything(Files::Staged)),
            "rebase" | "pull" | "merge" if plain.has("--autostash") => Some(GitAction::Switch(None)),
            "rebase" | "pull" | "merge"
                if !plain.has("--no-autostash --continue --quit --edit-todo --show-current-patch") =>
            {
                let rebases = plain.has("-r --rebase").then_some(true).or(plain.has("--no-rebase").then_some(false));
                Some(GitAction::MayShelve { rebases })
            }
            "submodule" => Some(self.submodule(arguments)),
            "rebase" | "pull" | "merge" | "cherry-pick" | "revert" | "am" | "bisect" | "read-tree"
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
