//! What a checkout does to a blob on its way to the disk: filters, LFS and line endings.

use std::{collections::BTreeSet, fs, path::PathBuf};

use bstr::ByteSlice;
use gix_config::Source;

use super::{Git, Repo, command::fields};
use crate::base::{RepoPath, Result, env};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Conversion {
    /// At most what git's config does to line endings.
    None,
    ToCrLf,
    Lfs,
    Filter,
}

const ATTRIBUTES: [&str; 4] = ["filter", "ident", "working-tree-encoding", "eol"];

fn mentions(file: &PathBuf, words: &[&str]) -> bool {
    fs::read(file).is_ok_and(|text| words.iter().any(|word| text.to_ascii_lowercase().contains_str(word)))
}

impl Repo {
    /// One for each path.
    pub(super) fn conversions(&self, paths: &[&RepoPath]) -> Result<Vec<Conversion>> {
        if !self.may_have_conversions(paths) {
            return Ok(vec![Conversion::None; paths.len()]);
        }
        let output = self.attributes(paths.iter().copied(), &ATTRIBUTES).run()?;
        let values: Vec<&[u8]> = fields(&output).skip(2).step_by(3).collect();
        let conversion = |values: &[&[u8]]| match values {
            [b"lfs", ..] => Conversion::Lfs,
            [filters @ .., _] if filters.iter().any(|value| !matches!(*value, b"unspecified" | b"unset")) => {
                Conversion::Filter
            }
            [.., b"crlf"] => Conversion::ToCrLf,
            _ => Conversion::None,
        };
        Ok(values.chunks(ATTRIBUTES.len()).map(conversion).collect())
    }

    /// Most repositories have none, which shows without starting git: no file of attributes names one,
    /// and no config leads to another such file.
    fn may_have_conversions(&self, paths: &[&RepoPath]) -> bool {
        let mut configs = vec![self.common_dir.join("config"), self.git_dir.join("config.worktree")];
        let mut files = vec![self.common_dir.join("info/attributes")];
        for source in [Source::System, Source::Git, Source::User] {
            configs.extend(source.storage_location(&mut |name| env::path(name).map(PathBuf::into_os_string)));
        }
        for folder in ["/etc", "/usr/local/etc", "/opt/homebrew/etc"].map(PathBuf::from) {
            configs.push(folder.join("gitconfig"));
            files.push(folder.join("gitattributes"));
        }
        files.extend(
            env::Variables::of_process().xdg("XDG_CONFIG_HOME", ".config").map(|folder| folder.join("git/attributes")),
        );
        let folders: BTreeSet<_> = paths.iter().flat_map(|path| path.as_path().ancestors().skip(1)).collect();
        files.extend(
            folders.into_iter().map(|folder| {
                self.absolute(&RepoPath::new(folder.as_os_str().as_encoded_bytes())).join(".gitattributes")
            }),
        );
        configs.iter().any(|file| mentions(file, &["attributesfile", "[include", "[attr"]))
            || files.iter().any(|file| mentions(file, &["filter", "ident", "working-tree-encoding", "crlf"]))
    }

    /// Whether git's config has a checkout write text with CRLF.
    pub(super) fn checks_out_crlf(&self) -> Result<bool> {
        let settings =
            self.git().args(["config", "--type=bool-or-str", "--get-regexp", r"^core\.(autocrlf|eol)$"]).search()?;
        Ok(settings.lines().any(|line| matches!(line, b"core.autocrlf true" | b"core.eol crlf")))
    }

    pub(super) fn attributes<'a>(&self, paths: impl IntoIterator<Item = &'a RepoPath>, names: &[&str]) -> Git {
        // The index is slow to read in a large repository, and the worktree has the same attributes.
        let query = self.git().env("GIT_INDEX_FILE", self.git_dir.join("tagout-no-index"));
        query.words("check-attr -z --stdin").args(names).input(self.as_input(paths))
    }
}
