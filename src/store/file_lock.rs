//! A lock between processes that the kernel releases when its holder dies.

use std::{
    fs::{File, TryLockError},
    io,
    path::{Path, PathBuf},
    sync::mpsc,
    time::Duration,
};

use crate::base::file::create_private_folder;

pub struct FileLock {
    file: File,
}

impl FileLock {
    /// Waits in the kernel's queue, which unlike retrying starves nobody. Nothing after `timeout`.
    pub fn acquire(path: &Path, timeout: Duration) -> io::Result<Option<FileLock>> {
        let open = || File::options().create(true).truncate(false).read(true).write(true).open(path);
        // With PostgreSQL as the store, a lock may be the first file that tagout keeps in a clone.
        let make_folder = |_| create_private_folder(&path.with_file_name(""));
        let file = open().or_else(|cause| make_folder(cause).and_then(|()| open()))?;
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

/// A [`FileLock`] that a long job can hand to those who wait. Merely releasing it and taking it again
/// would not do, because the kernel takes longer to wake a waiter. So waiters share a second lock.
pub(super) struct QueuedLock(pub PathBuf);

impl QueuedLock {
    /// After this, a steady stream of writers no longer keeps the long job out.
    const LONGEST_COURTESY: Duration = Duration::from_millis(200);

    fn queue(&self) -> PathBuf {
        self.0.with_extension("queue")
    }

    pub fn acquire(&self, timeout: Duration) -> io::Result<Option<FileLock>> {
        if let Some(lock) = FileLock::acquire(&self.0, Duration::ZERO)? {
            return Ok(Some(lock));
        }
        let place = File::options().create(true).truncate(false).read(true).write(true).open(self.queue())?;
        // It is only ever locked alone for an instant, unless that process is suspended.
        for _ in 0..100 {
            if place.try_lock_shared().is_ok() {
                break;
            }
            std::thread::yield_now();
        }
        FileLock::acquire(&self.0, timeout)
    }

    pub fn has_waiters(&self) -> bool {
        matches!(FileLock::acquire(&self.queue(), Duration::ZERO), Ok(None))
    }

    /// For one who does not hold the lock. Returns once nobody waits for it.
    pub fn let_waiters_in(&self) {
        FileLock::acquire(&self.queue(), Self::LONGEST_COURTESY).ok();
    }
}
