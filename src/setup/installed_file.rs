//! What `init` did to one file of a client, kept so that it can be undone exactly.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{
    config::{self, FileKind},
    manifest::{Manifest, PortablePath},
    plan,
    plan::{PLAIN, SetupPlan},
};
use crate::{
    base::Result,
    clients::{
        ClientRef,
        config::{ConfigContent, ConfigFile},
    },
};

#[derive(Clone, Serialize, Deserialize)]
pub struct InstalledFile {
    pub place: PortablePath,
    kind: FileKind,
    /// It was written to be committed.
    pub shared: bool,
    /// There was no such file.
    pub created: bool,
    /// The server named `tagout` is not one that the user set up by hand.
    pub owns_server: bool,
    /// A hash of the file as `init` left it.
    written: String,
    /// Its text without tagout. Editing JSON or TOML moves commas and white space, which only this
    /// can put back.
    before: Option<String>,
}

/// A file to write, and whether it is meant to show in `git status`.
pub struct WantedFile {
    pub file: ConfigFile,
    pub client: Option<ClientRef>,
    pub may_show: bool,
}

impl WantedFile {
    pub fn description(&self) -> String {
        match self.client {
            Some(client) => format!("{}: {}", client.title(), self.file.what),
            None => self.file.what.to_owned(),
        }
    }

    pub fn why_unreadable(&self, bytes: &[u8]) -> Option<String> {
        let objection = config::why_unreadable(self.client?, &self.file.content, bytes)?;
        Some(format!("{objection}. tagout's entries in it do nothing until you remove that."))
    }

    /// Plans the change and records it. Returns what to say about the file. `state` is tagout's own folder.
    pub fn write(
        &self,
        place: PortablePath,
        path: &Path,
        mode: u32,
        state: &Path,
        manifest: &mut Manifest,
        plan: &mut SetupPlan,
    ) -> Result<Vec<String>> {
        let (content, old) = (&self.file.content, plan::read(path)?);
        let earlier = manifest.files.iter().find(|record| record.place == place);
        let Some((record, new)) = InstalledFile::merge(earlier, place, path, old.as_deref(), content, self.may_show)?
        else {
            return Ok(vec!["has changes of yours, and was left alone. Delete it to get tagout's version.".into()]);
        };
        let mut notes = Vec::from_iter(self.why_unreadable(&new));
        if !record.owns_server {
            notes.push("has a server named \"tagout\" of your own, which was left as it is.".into());
        }
        manifest.files.retain(|earlier| earlier.place != record.place);
        manifest.files.push(record);
        if let Some(old) = &old
            && *old != new
            && config::is_in(content, path, old).unwrap_or(false)
        {
            // The user may have edited the entries that are now rewritten, so keep a copy.
            // Two files can have one name and one content, as the skills of two clients do.
            let hash = blake3::Hasher::new().update(path.as_os_str().as_encoded_bytes()).update(old).finalize();
            let name = format!("{}-{}", &hash.to_hex()[..8], path.file_name().unwrap_or_default().display());
            let copy = state.join("replaced").join(name);
            let what = "a copy of the next file as it was";
            plan.replace(&copy, plan::read(&copy)?, Some(old.clone()), plan::PRIVATE, what);
        }
        plan.replace(path, old, Some(new), mode, &self.description());
        Ok(notes)
    }
}

fn hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex().to_string()
}

impl InstalledFile {
    /// The file's new text with its record, or nothing for a whole file that the user wrote or changed.
    pub fn merge(
        earlier: Option<&InstalledFile>,
        place: PortablePath,
        path: &Path,
        old: Option<&[u8]>,
        content: &ConfigContent,
        shared: bool,
    ) -> Result<Option<(InstalledFile, Vec<u8>)>> {
        let (kind, bytes) = (FileKind::of(content), old.unwrap_or_default());
        // The record of a file that has since been deleted says nothing about the new one.
        let earlier = if old.is_some() { earlier } else { None };
        let untouched = earlier.filter(|earlier| earlier.written == hash(bytes));
        let owns_server = match (config::server_in(content, path, bytes)?, earlier) {
            (None, _) => true,
            (Some(_), Some(earlier)) => earlier.owns_server,
            (Some(found), None) => content.server().is_some_and(|wanted| wanted.fields == found),
        };
        let new = config::merge(content, path, bytes, owns_server)?;
        if kind == FileKind::Whole && old.is_some() && untouched.is_none() && new != bytes {
            return Ok(None);
        }
        let before = match untouched {
            Some(earlier) => earlier.before.clone(),
            None if matches!(kind, FileKind::Json | FileKind::Toml) => {
                String::from_utf8(kind.strip(path, bytes, owns_server)?).ok()
            }
            None => None,
        };
        // With the manifest lost, a file that holds nothing but tagout's entries is still tagout's.
        let is_all_own = kind == FileKind::Whole
            || (new == bytes && before.as_ref().is_some_and(|rest| kind.is_blank(rest.as_bytes())));
        let created = earlier.map_or(old.is_none() || is_all_own, |earlier| earlier.created);
        Ok(Some((InstalledFile { place, kind, shared, created, owns_server, written: hash(&new), before }, new)))
    }

    /// Whether it may hold hooks or the server. Commands and skills are Markdown, or whole TOML files.
    pub fn is_wiring(&self) -> bool {
        self.kind != FileKind::Whole
            || self
                .place
                .in_worktree()
                .is_some_and(|path| path.extension().is_some_and(|ending| ending != "md" && ending != "toml"))
    }

    /// Returns false for a whole file that the user has changed, which stays.
    pub fn undo(&self, path: &Path, plan: &mut SetupPlan) -> Result<bool> {
        let Some(old) = plan::read(path)? else { return Ok(true) };
        let rest = match (&self.before, self.written == hash(&old)) {
            (Some(before), true) => before.clone().into_bytes(),
            (_, false) if self.kind == FileKind::Whole => return Ok(false),
            _ => self.kind.strip(path, &old, self.owns_server)?,
        };
        let rest = if self.created && self.kind.is_blank(&rest) { None } else { Some(rest) };
        let what = if rest.is_some() { "tagout's entries taken out" } else { "made by tagout" };
        plan.replace(path, Some(old), rest, PLAIN, what);
        Ok(true)
    }
}
