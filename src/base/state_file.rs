//! Small state that lives outside the stores, one value to a file.

use std::{
    fs,
    io::Read,
    marker::PhantomData,
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Serialize, de::DeserializeOwned};

use super::{
    Error, IoContext, Result,
    file::{IfExists, create_private_folder, write_atomically},
};

/// Only its owner can read it. A file that is missing or damaged reads as nothing.
pub struct StateFile<T> {
    pub path: PathBuf,
    is_packed: bool,
    value: PhantomData<T>,
}

impl<T: Serialize + DeserializeOwned> StateFile<T> {
    /// In JSON.
    pub fn at(path: PathBuf) -> Self {
        Self { path, is_packed: false, value: PhantomData }
    }

    /// In postcard, for a cache that has thousands of paths.
    pub fn packed(path: PathBuf) -> Self {
        Self { is_packed: true, ..Self::at(path) }
    }

    fn decode(&self, bytes: &[u8]) -> Option<T> {
        if self.is_packed { postcard::from_bytes(bytes).ok() } else { serde_json::from_slice(bytes).ok() }
    }

    fn encode(&self, value: &T) -> Result<Vec<u8>> {
        match self.is_packed {
            true => postcard::to_stdvec(value).map_err(Error::internal),
            false => serde_json::to_vec(value).map_err(Error::internal),
        }
    }

    pub fn read(&self) -> Option<T> {
        self.decode(&fs::read(&self.path).ok()?)
    }

    /// No reader ever sees a part of it.
    pub fn write(&self, value: &T) -> Result<()> {
        write_atomically(&self.path, &self.encode(value)?, IfExists::Replace)
    }

    /// For a value that several processes change, and that is only ever read this way. Each has the file to itself.
    pub fn update<R>(&self, change: impl FnOnce(&mut T) -> R) -> Result<R>
    where
        T: Default,
    {
        let open =
            || fs::File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(&self.path);
        let make_folder = |_| create_private_folder(&self.path.with_file_name(""));
        let mut file = open().or_else(|cause| make_folder(cause).and_then(|()| open())).context("open", &self.path)?;
        let mut old = Vec::new();
        file.lock().and_then(|()| file.read_to_end(&mut old)).context("read", &self.path)?;
        let mut value = self.decode(&old).unwrap_or_default();
        let outcome = change(&mut value);
        let new = self.encode(&value)?;
        if new != old {
            file.write_all_at(&new, 0).and_then(|()| file.set_len(new.len() as u64)).context("write", &self.path)?;
        }
        Ok(outcome)
    }

    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    /// Of several processes, only one is told that it removed the file.
    pub fn remove(&self) -> bool {
        fs::remove_file(&self.path).is_ok()
    }

    pub fn is_newer_than(&self, age: Duration) -> bool {
        is_newer_than(&self.path, age)
    }
}

fn is_newer_than(path: &Path, age: Duration) -> bool {
    path.metadata().and_then(|file| file.modified()).is_ok_and(|at| at.elapsed().unwrap_or_default() < age)
}

/// Removes the files of a folder that were not written for this long, and returns the others.
pub fn sweep(folder: &Path, age: Duration) -> Vec<PathBuf> {
    let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    files.filter(|path| is_newer_than(path, age) || fs::remove_file(path).is_err()).collect()
}
