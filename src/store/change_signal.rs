//! Wake-ups: a waiter sleeps until a transaction in any process notifies it.
//!
//! Topics are spread over a few slots, so that a set of them is one number. Two topics in one slot only
//! cost a needless look.

use std::{
    fs,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use notify::{EventKind, RecursiveMode, Watcher, event::ModifyKind};

/// How often to look where the system will not watch a file.
const POLL: Duration = Duration::from_millis(50);
const SLOTS: usize = 64;

/// A bit for each slot.
pub type Slots = u64;

fn slot_of(topic: &str) -> usize {
    usize::from(blake3::hash(topic.as_bytes()).as_bytes()[0]) % SLOTS
}

/// Whom a transaction wakes.
#[derive(Clone, Copy, Default)]
pub struct Wakeups {
    pub is_any_change: bool,
    pub topics: Slots,
}

impl Wakeups {
    pub fn with(self, topic: &str) -> Self {
        Self { is_any_change: true, topics: self.topics | 1 << slot_of(topic) }
    }
}

/// Nearly every write is a change, and few have a topic. So those who wait on one listen apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BellKind {
    AnyChange,
    Topics,
}

impl BellKind {
    /// The file through which an SQLite store in `folder` rings it. It has eight bytes for each slot.
    pub fn file(self, folder: &Path) -> PathBuf {
        folder.join(if self == BellKind::Topics { "topic-bell" } else { "bell" })
    }
}

/// What the waiters of one process share.
pub struct Bell {
    /// How often each slot has rung.
    counts: Mutex<[u64; SLOTS]>,
    threads: Condvar,
    tasks: tokio::sync::Notify,
    watcher: Mutex<Option<notify::RecommendedWatcher>>,
}

impl Bell {
    pub fn new() -> Arc<Bell> {
        let (threads, tasks, watcher) = Default::default();
        Arc::new(Bell { counts: Mutex::new([0; SLOTS]), threads, tasks, watcher })
    }

    /// Hears [`ring_file`] on `file` from any process.
    pub fn on_file(file: &Path) -> Arc<Bell> {
        let bell = Bell::new();
        if !file.exists() {
            ring_file(file, 0);
        }
        // The system does not report what another machine writes.
        if !super::shared_folder::is_shared(file) {
            let mut look = bell.reader_of(file);
            let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
                let is_write = |event: notify::Event| {
                    event.need_rescan()
                        || matches!(event.kind, EventKind::Modify(ModifyKind::Data(_) | ModifyKind::Any))
                };
                if event.map_or(true, is_write) {
                    look();
                }
            });
            match watcher.and_then(|mut watcher| watcher.watch(file, RecursiveMode::NonRecursive).map(|()| watcher)) {
                Ok(watcher) => {
                    *bell.watcher.lock().unwrap_or_else(PoisonError::into_inner) = Some(watcher);
                    return bell;
                }
                Err(cause) => tracing::debug!(%cause, "cannot watch the store, so waiting polls"),
            }
        }
        let mut look = bell.reader_of(file);
        std::thread::spawn(move || {
            loop {
                std::thread::sleep(POLL);
                look();
            }
        });
        bell
    }

    /// Each call of the result rings the slots that have changed in the file since the one before.
    fn reader_of(self: &Arc<Self>, file: &Path) -> impl FnMut() + Send + use<> {
        let (bell, file) = (self.clone(), file.to_owned());
        let mut last = fs::read(&file).unwrap_or_default();
        move || {
            let now = fs::read(&file).unwrap_or_default();
            let has_changed = |slot: &usize| now.chunks(8).nth(*slot) != last.chunks(8).nth(*slot);
            bell.ring((0..SLOTS).filter(has_changed).map(|slot| 1 << slot).sum());
            last = now;
        }
    }

    fn counts(&self) -> MutexGuard<'_, [u64; SLOTS]> {
        self.counts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Wakes this process's waiters.
    pub fn ring(&self, slots: Slots) {
        for (slot, count) in self.counts().iter_mut().enumerate() {
            *count += slots >> slot & 1;
        }
        self.threads.notify_all();
        self.tasks.notify_waiters();
    }
}

/// A signal that is lost only delays a waiter until its next deadline, so this cannot fail.
pub fn ring_file(file: &Path, slots: Slots) {
    if let Ok(file) = fs::File::options().create(true).truncate(false).write(true).open(file) {
        for slot in (0..SLOTS as u64).filter(|slot| slots >> slot & 1 == 1) {
            file.write_all_at(&fastrand::u64(..).to_le_bytes(), slot * 8).ok();
        }
    }
}

/// The wake-ups for one topic, or for every change.
#[derive(Clone)]
pub struct ChangeSignal {
    bell: Arc<Bell>,
    slot: usize,
}

impl ChangeSignal {
    pub(super) fn of(bell: Arc<Bell>, topic: Option<&str>) -> Self {
        Self { bell, slot: topic.map_or(0, slot_of) }
    }

    /// Take this before looking at the store, and a signal after the look is never missed.
    pub fn mark(&self) -> u64 {
        self.bell.counts()[self.slot]
    }

    pub fn wait(&self, mark: u64, most: Duration) {
        drop(self.bell.threads.wait_timeout_while(self.bell.counts(), most, |counts| counts[self.slot] == mark));
    }

    pub async fn changed(&self, mark: u64, most: Duration) {
        let changed = async {
            loop {
                let next = self.bell.tasks.notified();
                if self.mark() != mark {
                    return;
                }
                next.await;
            }
        };
        tokio::time::timeout(most, changed).await.ok();
    }
}
