//! Agents at work on files, and what the ledger makes of it.

use std::path::PathBuf;

use super::World;

impl World {
    /// An edit with certain credit. The text has `|` between its lines.
    #[track_caller]
    pub fn edit(&self, agent: &str, path: &str, text: &str) {
        self.edit_bytes(agent, path, lines(text).as_bytes());
    }

    #[track_caller]
    pub fn edit_bytes(&self, agent: &str, path: &str, bytes: &[u8]) {
        self.run(agent, &["record", "--before", path]).ok();
        self.write(path, bytes);
        self.run(agent, &["record", path]).ok();
    }

    /// Replaces text in a file with no hook around it, as a person does, or a tool between its hooks.
    #[track_caller]
    pub fn replace(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "no {old:?} in {path}: {text:?}");
        self.write(path, text.replacen(old, new, 1));
    }

    pub fn append(&self, path: &str, line: &str) {
        self.write(path, format!("{}{line}\n", self.read(path)));
    }

    /// The file with `|` between its lines.
    #[track_caller]
    pub fn text(&self, path: &str) -> String {
        self.read(path).trim_end_matches('\n').replace('\n', "|")
    }

    /// The first letter of each line's author: `-` for nobody and `?` for an uncertain one.
    #[track_caller]
    pub fn blame(&self, path: &str) -> String {
        let blame = self.human(&["blame", "--json", path]).ok().json();
        let letters = |hunk: &serde_json::Value| {
            let letter = if hunk["certain"] == true { &hunk["agent"].as_str().unwrap_or("-")[..1] } else { "?" };
            letter.repeat(hunk["lines"].as_u64().unwrap() as usize)
        };
        blame["hunks"].as_array().unwrap().iter().map(letters).collect()
    }

    /// What a commit, or with `""` the index, has for a file.
    #[track_caller]
    pub fn committed(&self, revision: &str, path: &str) -> String {
        self.git(&["show", &format!("{revision}:{path}")]).trim_end_matches('\n').replace('\n', "|")
    }
}

pub fn lines(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("{}\n", text.replace('|', "\n")) }
}

/// A world after `tagout init`, with one committed file named `f`.
pub fn one_file(text: &str) -> World {
    World::guarded(&[("f", &lines(text))])
}

/// A folder of programs that a step of `scripts/test` has installed.
pub fn tool_folder(path: &str) -> PathBuf {
    let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("target/test-tools").join(path);
    assert!(folder.exists(), "{path} is missing: `scripts/test all` installs it");
    folder
}

pub fn python_tool(name: &str) -> PathBuf {
    tool_folder(&format!("python/bin/{name}"))
}
