//! A lock between processes that the kernel releases when its holder dies.

use std::fs::File;
use std::fs::TryLockError;
use std::io;
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

pub struct FileLock {
    _file: File,
}

impl FileLock {
    /// Waits in the kernel's queue, which unlike retrying starves nobody. Nothing after `patience`.
    pub fn acquire(path: &Path, timeout: Duration) -> io::Result<Option<FileLock>> {
        let file = File::options().create(true).truncate(false).write(true).open(path)?;
        match file.try_lock() {
            Ok(()) => return Ok(Some(FileLock { _file: file })),
            Err(TryLockError::Error(cause)) => return Err(cause),
            Err(TryLockError::WouldBlock) if timeout.is_zero() => return Ok(None),
            Err(TryLockError::WouldBlock) => {}
        }
        // A blocked `lock` has no timeout. If it returns too late, the send fails and unlocks.
        let (sender, receiver) = mpsc::channel();
        std::thread::Builder::new().spawn(move || sender.send(file.lock().map(|()| FileLock { _file: file })).ok())?;
        receiver.recv_timeout(timeout).ok().transpose()
    }
}
