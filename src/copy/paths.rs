//! Turning the checkout's path into the copy's, wherever a text has it.

use std::{
    ffi::{OsStr, OsString},
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
};

use bstr::ByteSlice;

use crate::{
    base::{Result, env::Variables},
    git::Repo,
};

pub struct Mapping {
    /// The checkout under each name that it has, and the other worktrees, whose packages it may share. Longest first.
    pub from: Vec<PathBuf>,
    pub to: PathBuf,
}

fn is_in_a_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"._-".contains(byte) || !byte.is_ascii()
}

impl Mapping {
    pub fn new(original: &Repo, to: &Path, variables: &Variables) -> Result<Self> {
        let mut from = Vec::from_iter(original.worktrees()?.into_iter().map(|worktree| worktree.root));
        // The shell may have come here through a link.
        let typed = variables.path("PWD").unwrap_or_default();
        from.extend(
            typed.ancestors().find(|it| it.canonicalize().is_ok_and(|real| real == original.root)).map(Path::to_owned),
        );
        from.push(original.root.clone());
        from.sort_by_key(|root| (std::cmp::Reverse(root.as_os_str().len()), root.clone()));
        from.dedup();
        Ok(Self { from, to: to.to_owned() })
    }

    pub fn text(&self, text: &[u8]) -> Vec<u8> {
        let (mut mapped, mut done) = (Vec::new(), 0);
        let to = self.to.as_os_str().as_bytes();
        for at in text.find_iter("/") {
            // In `-I/src` a path starts after a letter, and in `/usr/src` it goes on.
            let is_option = matches!(text[..at], [b'-', _] | [.., b' ', b'-', _]);
            if at < done || text[..at].last().is_some_and(is_in_a_name) && !is_option || text[at..].starts_with(to) {
                continue;
            }
            let mut rests = self.from.iter().filter_map(|root| text[at..].strip_prefix(root.as_os_str().as_bytes()));
            if let Some(rest) = rests.find(|rest| !rest.first().is_some_and(is_in_a_name)) {
                mapped.extend([&text[done..at], to].concat());
                done = text.len() - rest.len();
            }
        }
        [&mapped, &text[done..]].concat()
    }

    pub fn word(&self, word: &OsStr) -> OsString {
        OsString::from_vec(self.text(word.as_bytes()))
    }
}

#[cfg(test)]
mod tests {
    use super::Mapping;

    #[test]
    fn only_whole_paths_of_the_checkout_are_mapped() {
        let mapping = Mapping { from: vec!["/app/trees/one".into(), "/app".into()], to: "/copy/app".into() };
        for (text, expected) in [
            ("/app", "/copy/app"),
            ("/app/bin:/usr/bin:/app/trees/one/bin", "/copy/app/bin:/usr/bin:/copy/app/bin"),
            ("#!/app/.venv/bin/python\n", "#!/copy/app/.venv/bin/python\n"),
            (r#"{"url": "file:///app"}"#, r#"{"url": "file:///copy/app"}"#),
            ("-I/app/include -L/app", "-I/copy/app/include -L/copy/app"),
            ("/apple /app-two /usr/src/app ./app /copy/app", "/apple /app-two /usr/src/app ./app /copy/app"),
        ] {
            assert_eq!(mapping.text(text.as_bytes()), expected.as_bytes(), "{text}");
        }
    }
}
