//! What the common package managers, formatters and test runners write.

use serde::{Deserialize, Serialize};

use super::Program;

/// The files that a program may change beyond those that it is known to generate or format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Reach {
    #[default]
    Nothing,
    /// A test, a build or a lint leaves the files that exist alone.
    NewFiles,
    Anything,
}

/// The file names are globs, with spaces between, and apply in every folder.
#[derive(Debug, Default, PartialEq)]
pub struct Conduct {
    pub generates: &'static str,
    pub formats: &'static str,
    /// Besides laying code out anew, it may drop some, such as an unused import.
    pub fixes: bool,
    pub reach: Reach,
    /// It runs a script or applies a patch, whose text may show what it wrote.
    pub interprets: bool,
    /// It changes files only as git does.
    pub is_version_control: bool,
}

enum Role {
    /// It writes these files, whatever it is told.
    Generates(&'static str),
    /// It writes the first files if it is given a package, and otherwise only the second.
    Installs(&'static str, &'static str),
    /// It formats these files, unless it is told only to check them.
    Formats(&'static str),
    /// It formats these files if it is told to write.
    FormatsIfTold(&'static str),
    /// It fixes these files if it is told to.
    Lints(&'static str),
    Fixes(&'static str),
    /// A test or a build, which also writes these.
    Checks(&'static str),
    /// It runs the project's own code, and also writes these.
    Runs(&'static str),
    /// What it does depends on its targets.
    Make,
    Interprets,
    VersionControl,
}

const NODE_LOCKS: &str = "package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock bun.lockb";
const NODE_FILES: &str =
    "package.json package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock bun.lockb";
const PYTHON_LOCKS: &str = "uv.lock poetry.lock pdm.lock Pipfile.lock";
const PYTHON_FILES: &str = "pyproject.toml Pipfile uv.lock poetry.lock pdm.lock Pipfile.lock";
const PYTHON: &str = "*.{py,pyi}";
const WEB: &str = "*.{js,jsx,mjs,cjs,ts,tsx,mts,cts,json,jsonc,css,scss,less,html,vue,svelte,md,mdx,yaml,yml,graphql}";

/// Each row has the starts of commands, with commas between. `a|b` stands for either word. The first match counts.
const TOOLS: &[(&str, Role)] = &[
    ("cargo add|remove|rm|upgrade|init", Role::Generates("Cargo.toml Cargo.lock")),
    ("cargo update|generate-lockfile|fetch", Role::Generates("Cargo.lock")),
    ("cargo fmt, rustfmt", Role::Formats("*.rs")),
    ("cargo clippy", Role::Lints("*.rs")),
    ("cargo fix", Role::Fixes("*.rs")),
    ("cargo build|b|check|c|test|t|nextest|bench|doc|tree|metadata", Role::Checks("Cargo.lock")),
    ("cargo run|r", Role::Runs("Cargo.lock")),
    ("uv|poetry|pdm add|remove, pipenv uninstall", Role::Generates(PYTHON_FILES)),
    ("pipenv install", Role::Installs(PYTHON_FILES, PYTHON_LOCKS)),
    ("uv|poetry|pdm|pipenv lock|sync|install|update", Role::Generates(PYTHON_LOCKS)),
    ("pip-compile, uv pip compile", Role::Generates("*requirements*.txt")),
    ("ruff format, black, isort", Role::Formats(PYTHON)),
    ("yapf, autopep8", Role::FormatsIfTold(PYTHON)),
    ("ruff", Role::Lints(PYTHON)),
    (
        "pytest, unittest, mypy, pyright, flake8, pylint, py_compile, compileall, pip|pip3, uv pip|build|venv",
        Role::Checks(""),
    ),
    ("npm|pnpm|yarn|bun install|i|add|uninstall|remove|rm", Role::Installs(NODE_FILES, NODE_LOCKS)),
    (
        "npm|pnpm|yarn|bun update|up|upgrade|dedupe|init|version, npm audit fix, npm pkg set|delete",
        Role::Generates(NODE_FILES),
    ),
    ("prettier, biome format", Role::FormatsIfTold(WEB)),
    ("deno|dprint fmt", Role::Formats(WEB)),
    ("eslint, oxlint, stylelint, biome, deno lint", Role::Lints(WEB)),
    (
        "npm|pnpm|yarn|bun|deno test|t|ci|build|lint|check|typecheck, npm|pnpm|yarn|bun run test|build|lint|check|typecheck",
        Role::Checks(""),
    ),
    ("jest, vitest, mocha, tsc, playwright test, vite|next build, node --test|--check", Role::Checks("")),
    ("go get, go mod tidy|download|edit|init, go work", Role::Generates("go.mod go.sum go.work go.work.sum")),
    ("go fmt", Role::Formats("*.go")),
    ("gofmt, gofumpt", Role::FormatsIfTold("*.go")),
    ("goimports, golangci-lint", Role::Lints("*.go")),
    ("go test|build|vet|list, staticcheck, shellcheck, ctest", Role::Checks("")),
    ("make, just test|check|build|lint", Role::Make),
    ("python|node|deno|bun|tsx|ts-node|ruby|perl|php|lua|awk|sed|patch, git apply", Role::Interprets),
    ("jj", Role::VersionControl),
];

/// Programs that only start the one that follows.
const LAUNCHERS: &str = "npx, bunx, uvx, npm|pnpm|yarn exec|dlx, uv|poetry|pdm|pipenv|pipx run, python -m";

impl Program {
    pub fn conduct(&self) -> Conduct {
        let words = self.plain_words();
        let found = TOOLS.iter().find_map(|(starts, role)| Some((role, after(starts, &words)?)));
        let Some((role, rest)) = found else {
            return Conduct { reach: Reach::Anything, ..Conduct::default() };
        };
        let has = |options: &str| rest.iter().any(|word| options.split(' ').any(|option| option == *word));
        let is_told_to_write = has("-w -i -u") || self.is_told_to_update(rest);
        let quiet = Conduct { reach: Reach::NewFiles, ..Conduct::default() };
        match *role {
            Role::Generates(generates) => Conduct { generates, ..quiet },
            Role::Make if rest.iter().all(|word| is_check_target(word)) => quiet,
            Role::Make => Conduct { reach: Reach::Anything, ..quiet },
            Role::Installs(..) if has("-g --global") => quiet,
            Role::Installs(generates, _) if names_package(rest) => Conduct { generates, ..quiet },
            // The other word is an option's value, or a package after all.
            Role::Installs(_, generates) if rest.iter().any(|word| !word.starts_with('-')) => {
                Conduct { generates, reach: Reach::Anything, ..quiet }
            }
            Role::Installs(_, generates) => Conduct { generates, ..quiet },
            Role::Formats(formats) if !has("--check --diff --check-only") => Conduct { formats, ..quiet },
            Role::FormatsIfTold(formats) if is_told_to_write => Conduct { formats, ..quiet },
            Role::Lints(formats) if is_told_to_write => Conduct { formats, fixes: true, ..quiet },
            Role::Fixes(formats) => Conduct { formats, fixes: true, ..quiet },
            Role::Formats(_) | Role::FormatsIfTold(_) | Role::Lints(_) => quiet,
            Role::Checks(generates) if !has("-u") && !self.is_told_to_update(rest) => Conduct { generates, ..quiet },
            Role::Checks(generates) | Role::Runs(generates) => Conduct { generates, reach: Reach::Anything, ..quiet },
            Role::Interprets => Conduct { interprets: true, reach: Reach::Anything, ..quiet },
            Role::VersionControl => Conduct { is_version_control: true, ..Conduct::default() },
        }
    }

    /// Whether the command starts with these words, as it was typed or without its launcher.
    pub fn starts_with(&self, start: &str) -> bool {
        let start: Vec<&str> = start.split_whitespace().map(|word| word.trim_start_matches("./")).collect();
        let typed: Vec<&str> = self.words.iter().map(String::as_str).collect();
        [typed, self.plain_words()].iter().any(|words| {
            words.iter().map(|word| word.trim_start_matches("./")).take(start.len()).eq(start.iter().copied())
        })
    }

    /// The words from the real program's name on, with that name as the table has it.
    fn plain_words(&self) -> Vec<&str> {
        // `cargo +nightly fmt` names a toolchain.
        let mut words: Vec<&str> =
            self.words.iter().map(String::as_str).filter(|word| !word.starts_with('+')).collect();
        while let Some(first) = words.first_mut() {
            if let Some((folder, name)) = first.rsplit_once('/')
                && folder.ends_with("bin")
            {
                *first = name;
            }
            if first
                .strip_prefix("python")
                .is_some_and(|version| version.chars().all(|c| c.is_ascii_digit() || c == '.'))
            {
                *first = "python";
            }
            let Some(rest) = after(LAUNCHERS, &words) else { break };
            words = rest.iter().copied().skip_while(|word| word.starts_with('-')).collect();
        }
        words
    }

    fn is_told_to_update(&self, arguments: &[&str]) -> bool {
        let options = arguments.iter().copied().filter(|word| word.starts_with('-') && !word.starts_with("--no-"));
        options.chain(self.variables.iter().map(String::as_str)).any(|word| {
            let word = word.to_lowercase();
            let mut parts = word.split(|c: char| !c.is_alphanumeric());
            // `PYTHONDONTWRITEBYTECODE` and `--fixtures` say nothing of the kind.
            parts.any(|part| {
                part.starts_with("update")
                    || ["fix", "write", "overwrite", "bless", "accept", "regen", "place", "apply"].contains(&part)
            })
        })
    }
}

/// The words that follow, if the command has one of these starts.
fn after<'a, 'w>(starts: &str, words: &'a [&'w str]) -> Option<&'a [&'w str]> {
    starts.split(", ").find_map(|start| {
        let (own, rest) = words.split_at_checked(start.split(' ').count())?;
        start
            .split(' ')
            .zip(own)
            .all(|(choices, word)| choices.split('|').any(|choice| choice == *word))
            .then_some(rest)
    })
}

fn names_package(arguments: &[&str]) -> bool {
    const FLAGS: [&str; 8] = ["--save", "--dev", "--exact", "--peer", "--optional", "--legacy", "--force", "--no-"];
    let may_take_value =
        |word: &str| word.starts_with("--") && !word.contains('=') && !FLAGS.iter().any(|flag| word.starts_with(flag));
    (0..arguments.len())
        .any(|index| !arguments[index].starts_with('-') && (index == 0 || !may_take_value(arguments[index - 1])))
}

fn is_check_target(word: &str) -> bool {
    word.starts_with('-')
        || word.parse::<u32>().is_ok()
        || ["test", "tests", "check", "build", "lint", "all"].contains(&word)
}

/// The programs that write git's hooks, and the package managers whose install scripts run those.
const HOOK_WRITERS: &str = "husky, lefthook install, pre-commit|prek install, simple-git-hooks, git lfs install|update, \
    npm|pnpm|yarn|bun install|i|ci";

impl Program {
    pub fn may_rewrite_hooks(&self) -> bool {
        let words = self.plain_words();
        words == ["yarn"] || after(HOOK_WRITERS, &words).is_some()
    }
}
