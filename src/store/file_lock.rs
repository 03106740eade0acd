//! A lock between processes that the kernel releases when its holder dies.

use std::{
    fs::{File, TryLockError},
    io,
    path::Path,
    sync::mpsc,
    time::Duration,
};

pub struct FileLock {
    file: File,
}

impl FileLock {
    /// Waits in the kernel's queue, which unlike retrying starves nobody. Nothing after `timeout`.
    pub fn acquire(path: &Path, timeout: Duration) -> io::Result<Option<FileLock>> {
        let file = File::options().create(true).truncate(false).read(true).write(true).open(path)?;
        match file.try_lock() {
            Ok(()) => return Ok(Some(FileLock { file })),
            Err(TryLockError::Error(cause)) => return Err(cause),
            Err(TryLockError::WouldBlock) if timeout.is_zero() => return Ok(None),
            Err(TryLockError::WouldBlock) => {}
        }
        // A blocked `lock` has no timeout. If it returns too late, the send fails and unlocks.
        let (sender, receiver) = mpsc::channel();
        std::thread::Builder::new().spawn(move || sender.send(file.lock().map(|()| FileLock { file })).ok())?;
        receiver.recv_timeout(timeout).ok().transpose()
    }

    /// A handle for a child process, which then keeps the lock held even if this one dies.
    pub fn share(&self) -> io::Result<File> {
        self.file.try_clone()
    }
}
