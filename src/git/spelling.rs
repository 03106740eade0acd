//! On a disk that ignores letter case or the form of accents, many names lead to one file. Only one is its name.

use std::{
    cell::RefCell,
    collections::HashMap,
    ffi::{OsStr, OsString},
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    time::{SystemTime, UNIX_EPOCH},
};

use unicode_normalization::UnicodeNormalization;

use super::{Repo, changed_at};
use crate::{
    base::RepoPath,
    pattern::{self, Case},
};

const MOST_LISTINGS: usize = 4096;
/// How much earlier than the clock a file's time can be, in nanoseconds.
const TICK: i64 = 20_000_000;

struct Listing {
    taken_at: i64,
    names: HashMap<RepoPath, Vec<OsString>>,
}

fn composed(name: &[u8]) -> Vec<u8> {
    std::str::from_utf8(name).map_or_else(|_| name.to_vec(), |text| text.nfc().collect::<String>().into_bytes())
}

fn folded(name: &OsStr) -> RepoPath {
    pattern::fold(&RepoPath::new(composed(name.as_bytes())), Case::Insensitive)
}

/// How the folder's listing spells what `name` leads to.
pub(super) fn name_on_disk(folder: &Path, name: &OsStr) -> Option<OsString> {
    thread_local!(static LISTINGS: RefCell<HashMap<PathBuf, Listing>> = RefCell::default());
    // A rename gives an entry a new time, so a listing is right about each entry that is older than it.
    let changed = folder.join(name).symlink_metadata().map_or(i64::MAX - TICK, |entry| changed_at(&entry));
    LISTINGS.with_borrow_mut(|listings| {
        let wanted = folded(name);
        if !listings
            .get(folder)
            .is_some_and(|known| changed + TICK < known.taken_at && known.names.contains_key(&wanted))
        {
            let taken_at = SystemTime::now().duration_since(UNIX_EPOCH).ok()?.as_nanos() as i64;
            let mut names: HashMap<RepoPath, Vec<OsString>> = HashMap::new();
            for entry in folder.read_dir().ok()?.flatten() {
                names.entry(folded(&entry.file_name())).or_default().push(entry.file_name());
            }
            if listings.len() == MOST_LISTINGS {
                listings.clear();
            }
            listings.insert(folder.to_owned(), Listing { taken_at, names });
        }
        listings[folder].names.get(&wanted)?.iter().max_by_key(|found| *found == name).cloned()
    })
}

impl Repo {
    /// With `core.precomposeUnicode`, git spells every name in its composed form.
    pub fn spelling(&self, name: &[u8]) -> Vec<u8> {
        if self.precompose { composed(name) } else { name.to_vec() }
    }

    fn spelled_as_on_disk(&self, path: &RepoPath) -> RepoPath {
        let (mut folder, mut spelled) = (self.root.clone(), self.prefix.clone());
        for name in path.below(&self.prefix).as_path() {
            let name = name_on_disk(&folder, name).unwrap_or_else(|| name.to_owned());
            folder.push(&name);
            spelled = spelled.join(name.as_bytes());
        }
        spelled
    }

    /// The name of the file that `path` leads to, where that is not `path`.
    pub fn other_name(&self, path: &RepoPath) -> Option<RepoPath> {
        if self.case == Case::Sensitive && !self.precompose || self.absolute(path).symlink_metadata().is_err() {
            return None;
        }
        let on_disk = self.spelled_as_on_disk(path);
        let usual = RepoPath::new(self.spelling(on_disk.as_bytes()));
        // Git keeps an accent in the form in which it was committed, on a system that does not compose them.
        let is_tracked = || {
            let entries = || self.entries_in_index(&self.index_file(), std::slice::from_ref(&on_disk));
            self.is_plainly_tracked(&on_disk) || entries().is_ok_and(|entries| !entries.is_empty())
        };
        Some(if usual != on_disk && is_tracked() { on_disk } else { usual }).filter(|name| name != path)
    }

    /// Gives the folders of a new file the letter case that its path has.
    pub fn respell_folders(&self, path: &RepoPath) {
        let folders = path.as_path().ancestors().skip(1).filter(|_| self.case == Case::Insensitive);
        for (parent, name) in folders.filter_map(|folder| Some((self.root.join(folder.parent()?), folder.file_name()?)))
        {
            if let Some(old) =
                name_on_disk(&parent, name).filter(|old| composed(old.as_bytes()) != composed(name.as_bytes()))
            {
                fs::rename(parent.join(old), parent.join(name)).ok();
            }
        }
    }
}
