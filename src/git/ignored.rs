//! Sorting ignored files into those that a tool can make again, and those that may exist nowhere else.

use std::{
    collections::BTreeSet,
    fs,
    io::Read,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::Path,
};

use bstr::ByteSlice;
use walkdir::WalkDir;

use super::{
    Repo,
    command::{PATHS_PER_COMMAND, fields},
    objects::Objects,
};
use crate::base::{RepoPath, Result, limits};

const PACKAGES: &str = "node_modules bower_components jspm_packages .pnpm-store .yarn .bundle .venv site-packages \
    __pypackages__ .pixi elm-stuff .terraform";
const OUTPUT: &str = "_build .build dist-newstyle .output DerivedData zig-out _site storybook-static .next .nuxt \
    .svelte-kit .astro .turbo .vite .angular .expo .docusaurus .gradle .dart_tool .stack-work .tox .nox .eggs \
    .hypothesis .coverage htmlcov .nyc_output test-results playwright-report __pycache__ .wrangler staticfiles coverage.xml junit.xml nohup.out next-env.d.ts \
    .DS_Store Thumbs.db";
/// People give these names to folders of their own too, so they count only for what a rule ignores by itself.
const PLAIN_PACKAGES: &str = "vendor venv deps Pods Carthage";
const PLAIN_OUTPUT: &str = "build dist out target bin obj coverage log logs";
const OUTPUT_ENDINGS: &str = "cache .log .pid .tmp .pyc .pyo .egg-info .o .a .so .dylib .class .js.map .css.map \
    .tsbuildinfo .lcov .profraw";
/// How a compiled program starts, on Linux and on macOS.
const PROGRAMS: [[u8; 4]; 3] = [*b"\x7fELF", [0xcf, 0xfa, 0xed, 0xfe], [0xca, 0xfe, 0xba, 0xbe]];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Made {
    Packages,
    Output,
}

#[derive(Debug, Default)]
pub struct Ignored {
    /// Folders of installed packages.
    pub packages: Vec<RepoPath>,
    /// Build output, caches and logs, as files or whole folders.
    pub output: Vec<RepoPath>,
    /// Every other file that fits within the limits, the smallest first.
    pub other: Vec<RepoPath>,
    /// The files that do not, the folders that have too many to look at, and nested repositories.
    pub too_large: Vec<RepoPath>,
}

fn by_name(path: &Path, is_topmost: bool) -> Option<Made> {
    let name = path.file_name()?.as_bytes();
    let is_among = |names: &str| names.split_whitespace().any(|known| known.as_bytes() == name);
    if is_among(PACKAGES) || is_topmost && is_among(PLAIN_PACKAGES) {
        return Some(Made::Packages);
    }
    let has_ending =
        OUTPUT_ENDINGS.split_whitespace().any(|ending| name.ends_with_str(ending)) || name.contains_str(".log.");
    (is_among(OUTPUT) || has_ending || is_topmost && is_among(PLAIN_OUTPUT)).then_some(Made::Output)
}

/// What a tool has made this as, by its name or by a sign that the tool leaves.
fn made_as(path: &Path, is_topmost: bool) -> Option<Made> {
    let starts_as_program = || {
        let mut start = [0; 4];
        fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && PROGRAMS.contains(&start)
    };
    by_name(path, is_topmost).or_else(|| {
        let found = path.symlink_metadata().ok()?;
        if !found.is_dir() {
            (found.is_file() && found.mode() & 0o100 != 0 && starts_as_program()).then_some(Made::Output)
        } else if path.join("pyvenv.cfg").exists() || path.join("conda-meta").exists() {
            Some(Made::Packages)
        } else {
            path.join("CACHEDIR.TAG").exists().then_some(Made::Output)
        }
    })
}

/// Whether this output is a cache that checks its inputs, and so may stay when those change.
pub fn is_cache(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_bytes();
    name.ends_with(b"cache")
        || matches!(name, b"__pycache__" | b".gradle" | b".turbo")
        || path.join("CACHEDIR.TAG").exists()
}

impl Repo {
    /// What is ignored at or below these places. Nested worktrees are left out.
    pub fn ignored_at(&self, places: &[RepoPath]) -> Result<Ignored> {
        let (mut sorted, mut sizes) = (Ignored::default(), BTreeSet::new());
        for entry in self.ignored_entries(places)? {
            let mut found = Vec::new();
            let mut walk = WalkDir::new(self.absolute(&entry)).follow_root_links(false).into_iter();
            while let Some(next) = walk.next() {
                let Ok(next) = next else { continue };
                let Ok(inside) = next.path().strip_prefix(&self.root) else { continue };
                let (path, kind) = (self.prefix.join(inside.as_os_str().as_bytes()), next.file_type());
                match made_as(next.path(), next.depth() == 0) {
                    Some(Made::Packages) => sorted.packages.push(path),
                    Some(Made::Output) => sorted.output.push(path),
                    None if kind.is_dir() && next.path().join(".git").is_dir() => sorted.too_large.push(path),
                    None if kind.is_dir() && !next.path().join(".git").exists() => continue,
                    None if kind.is_file() || kind.is_symlink() => {
                        found.extend(next.metadata().ok().map(|file| (file.len(), path)))
                    }
                    None => {}
                }
                if kind.is_dir() {
                    walk.skip_current_dir();
                }
                if found.len() > limits::KEPT_FILES {
                    found.clear();
                    sorted.too_large.push(entry);
                    break;
                }
            }
            sizes.extend(found);
        }
        let mut total = 0;
        for (size, path) in sizes {
            total += size;
            let fits = total <= limits::KEPT && sorted.other.len() < limits::KEPT_FILES;
            if fits { sorted.other.push(path) } else { sorted.too_large.push(path) }
        }
        Ok(sorted)
    }

    /// The places that are ignored themselves, and the topmost ignored entries below the others.
    fn ignored_entries(&self, places: &[RepoPath]) -> Result<BTreeSet<RepoPath>> {
        let mut asked = Vec::new();
        for place in places {
            if !self.is_plainly_made(place)? {
                asked.push(place.clone());
            }
        }
        let (ignored, places) = (self.foreign(&asked)?, asked);

        // `build/.env` is output only if `build` is ignored, and so is no folder of sources.
        let above = |place: &RepoPath| -> Vec<RepoPath> {
            place.as_path().ancestors().skip(1).map(|folder| RepoPath::new(folder.as_os_str().as_bytes())).collect()
        };
        let mut made = Vec::from_iter(ignored.iter().flat_map(above).collect::<BTreeSet<_>>());
        made.retain(|folder| !folder.is_root() && made_as(&self.absolute(folder), true).is_some());
        let made = self.foreign(&made)?;
        let mut entries: BTreeSet<RepoPath> =
            ignored.iter().filter(|place| !made.iter().any(|folder| place.is_within(folder))).cloned().collect();

        let is_folder = |place: &RepoPath| self.absolute(place).symlink_metadata().is_ok_and(|found| found.is_dir());
        let folders = Vec::from_iter(places.iter().filter(|place| !ignored.contains(place) && is_folder(place)));
        entries.extend(self.in_each(|repo| {
            let is_whole = folders.iter().any(|folder| repo.prefix.is_within(folder));
            let own = Vec::from_iter(folders.iter().copied().filter(|folder| folder.is_within(&repo.prefix)));
            let mut listed = Vec::new();
            for some in if is_whole { vec![&[][..]] } else { own.chunks(PATHS_PER_COMMAND).collect() } {
                let list = repo.git().words("ls-files -z --others --ignored --exclude-standard --directory");
                let output = list.paths(some.iter().copied()).run()?;
                listed.extend(fields(&output).map(|name| repo.prefix.join(name.trim_end_with(|end| end == '/'))));
            }
            Ok(listed)
        })?);
        // Git also lists a folder in which everything is ignored, and then each of those.
        let outer: BTreeSet<RepoPath> = entries.iter().flat_map(above).collect();
        entries.retain(|entry| ignored.contains(entry) || !outer.contains(entry));
        Ok(entries)
    }

    /// Whether it has the name of packages or output, or lies in packages, and nothing is committed there. Removing
    /// those is common, so git is not started for them.
    fn is_plainly_made(&self, place: &RepoPath) -> Result<bool> {
        let path = place.as_path();
        let is_named = |it: &&Path| by_name(it, true).is_some_and(|made| *it == path || made == Made::Packages);
        let (Some(named), Some(head)) = (path.ancestors().find(is_named), self.head()?) else { return Ok(false) };
        let objects = Objects::open(self, &head)?;
        let Some(root) = objects.root_of(&head)? else { return Ok(false) };
        Ok(objects.find(root, &RepoPath::new(named.as_os_str().as_bytes()))?.is_none())
    }

    /// The files and whole folders that `git ls-files --others` lists in `folder` with these arguments.
    pub fn untracked_in(&self, folder: &Path, arguments: &[String]) -> Result<Vec<std::path::PathBuf>> {
        let output = super::Git::in_folder(folder).words("ls-files -z --others --directory").args(arguments).run()?;
        Ok(fields(&output).map(|name| folder.join(std::ffi::OsStr::from_bytes(name))).collect())
    }

    /// When something last changed that can make this file an ignored one.
    pub fn ignore_rules_changed_at(&self, path: &RepoPath) -> i64 {
        let lists = path.as_path().ancestors().skip(1).map(|folder| self.root.join(folder).join(".gitignore"));
        let files = lists.chain([self.common_dir.join("info/exclude"), self.index_file()]);
        files.filter_map(|file| file.metadata().ok()).map(|file| super::changed_at(&file)).max().unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use crate::{base::RepoPath, git::scratch::Scratch};

    #[test]
    fn ignored_files_are_sorted_by_what_made_them() {
        let ignore = ".env\n*.log\nnode_modules/\ndist/\ndata/\npy/\nrs/\napp\ntrees/\n";
        let scratch = Scratch::new();
        scratch.sh(&format!(
            "printf '{ignore}' >.gitignore; mkdir -p src/build; touch src/build/a.rs; git add .; git commit -qm more"
        ));
        let files = ".env run.log web/node_modules/p/i.js dist/.env src/build/.env data/a.csv data/logs/b data/__pycache__/m.pyc \
            py/pyvenv.cfg py/lib/m.py rs/CACHEDIR.TAG rs/debug/x new/.env new/untracked trees/one/.git trees/one/a";
        for path in files.split_whitespace() {
            scratch.sh(&format!("mkdir -p $(dirname {path}); echo text >{path}"));
        }
        let shown = |paths: &[RepoPath]| Vec::from_iter(paths.iter().map(RepoPath::to_string)).join(" ");
        let at = |place: &str| scratch.repo.ignored_at(&[RepoPath::new(place)]).unwrap();
        let all = at("");
        assert_eq!(shown(&all.packages), "py web/node_modules");
        assert_eq!(shown(&all.output), "data/__pycache__ dist rs run.log");
        assert_eq!(shown(&all.other), ".env data/a.csv data/logs/b new/.env src/build/.env");
        for (place, other) in [
            (".env", ".env"),
            ("src", "src/build/.env"),
            ("src/build", "src/build/.env"),
            ("src/build/.env", "src/build/.env"),
            ("data/a.csv", "data/a.csv"),
            ("dist/.env", ""),
            ("py/lib", ""),
            ("web/node_modules/p", ""),
            ("new/untracked", ""),
            ("src/build/a.rs", ""),
        ] {
            assert_eq!(shown(&at(place).other), other, "{place}");
        }
    }
}
