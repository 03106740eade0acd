//! Wake-ups: a waiter sleeps until a transaction in any process notifies it.

use std::{
    fs,
    path::Path,
    sync::{Arc, Condvar, Mutex, PoisonError},
    time::Duration,
};

use notify::{EventKind, RecursiveMode, Watcher, event::ModifyKind};

/// How often to look where the system will not watch a file.
const POLL: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct ChangeSignal {
    count: Mutex<u64>,
    threads: Condvar,
    tasks: tokio::sync::Notify,
    watcher: Mutex<Option<notify::RecommendedWatcher>>,
}

impl ChangeSignal {
    /// Hears [`notify_file`] on `file` from any process.
    pub(super) fn on_file(file: &Path) -> Arc<ChangeSignal> {
        let signal = Arc::new(ChangeSignal::default());
        let (heard, name) = (signal.clone(), file.file_name().map(ToOwned::to_owned));
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            let is_change = |event: notify::Event| {
                let written = matches!(event.kind, EventKind::Modify(ModifyKind::Data(_) | ModifyKind::Any));
                event.need_rescan() || written && event.paths.iter().any(|path| path.file_name() == name.as_deref())
            };
            if event.map_or(true, is_change) {
                heard.wake_waiters();
            }
        });
        if !file.exists() {
            notify_file(file);
        }
        // The system does not report what another machine writes.
        if super::shared_folder::is_shared(file) {
            signal.poll(file);
            return signal;
        }
        match watcher.and_then(|mut watcher| watcher.watch(file, RecursiveMode::NonRecursive).map(|()| watcher)) {
            Ok(watcher) => *signal.watcher.lock().unwrap_or_else(PoisonError::into_inner) = Some(watcher),
            Err(cause) => {
                tracing::debug!(%cause, "cannot watch the store, so waiting polls");
                signal.poll(file);
            }
        }
        signal
    }

    fn poll(self: &Arc<Self>, file: &Path) {
        let (signal, file) = (self.clone(), file.to_owned());
        let mut last = fs::read(&file).ok();
        std::thread::spawn(move || {
            loop {
                std::thread::sleep(POLL);
                let now = fs::read(&file).ok();
                if now != last {
                    last = now;
                    signal.wake_waiters();
                }
            }
        });
    }

    /// Wakes this process's waiters.
    pub(super) fn wake_waiters(&self) {
        *self.count.lock().unwrap_or_else(PoisonError::into_inner) += 1;
        self.threads.notify_all();
        self.tasks.notify_waiters();
    }

    /// Take this before looking at the store, and a signal after the look is never missed.
    pub fn mark(&self) -> u64 {
        *self.count.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn wait(&self, mark: u64, most: Duration) {
        let count = self.count.lock().unwrap_or_else(PoisonError::into_inner);
        drop(self.threads.wait_timeout_while(count, most, |count| *count == mark));
    }

    pub async fn changed(&self, mark: u64, most: Duration) {
        let next = self.tasks.notified();
        if self.mark() == mark {
            tokio::time::timeout(most, next).await.ok();
        }
    }
}

/// A signal that is lost only delays a waiter until its next deadline, so this cannot fail.
pub(super) fn notify_file(file: &Path) {
    use std::io::Write;
    if let Ok(mut file) = fs::File::options().create(true).truncate(false).write(true).open(file) {
        file.write_all(&fastrand::u64(..).to_le_bytes()).ok();
    }
}
