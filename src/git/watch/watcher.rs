//! The thread that watches a worktree. Of all the servers in it, one does so at a time.

use std::{
    fs,
    fs::File,
    io::Write,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
};

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::{Mark, WatchFiles, tree::Tree};
use crate::{
    base::{Error, IoContext, Result},
    git::Repo,
    pattern::Case,
};

/// With a smaller index, of about 1,500 files, a scan takes a few milliseconds.
const SMALLEST_INDEX: u64 = 128 * 1024;
/// Past this many unread events the rest are dropped, and the watcher starts over.
const BACKLOG: usize = 16_384;

/// The tree itself is watched only from the first question on.
pub fn watch_in_background(repo: &Repo) {
    let is_large = fs::metadata(repo.index_file()).is_ok_and(|index| index.len() >= SMALLEST_INDEX);
    if is_large && repo.is_installed() && repo.case == Case::Sensitive && tells_every_change(&repo.root) {
        let repo = repo.clone();
        let watch = move || {
            if let Err(error) = serve(repo) {
                tracing::debug!("hooks will scan: {}", error.message);
            }
        };
        std::thread::Builder::new().spawn(watch).ok();
    }
}

/// A network or shared folder can change with no event here.
#[cfg(target_os = "linux")]
fn tells_every_change(root: &Path) -> bool {
    const EXT: u32 = 0xef53;
    const XFS: u32 = 0x5846_5342;
    const BTRFS: u32 = 0x9123_683e;
    const ZFS: u32 = 0x2fc1_2fc1;
    const F2FS: u32 = 0xf2f5_2010;
    const TMPFS: u32 = 0x0102_1994;
    const OVERLAY: u32 = 0x794c_7630;
    rustix::fs::statfs(root)
        .is_ok_and(|system| [EXT, XFS, BTRFS, ZFS, F2FS, TMPFS, OVERLAY].contains(&(system.f_type as u32)))
}

/// Only inotify keeps events in order across folders, which is the proof of having caught up.
#[cfg(not(target_os = "linux"))]
fn tells_every_change(_: &Path) -> bool {
    false
}

fn serve(repo: Repo) -> Result<()> {
    let files = WatchFiles::of(&repo);
    fs::create_dir_all(&files.questions).context("create", &files.questions)?;
    let lock = File::create(&files.lock).context("create", &files.lock)?;
    // This returns when the server that watches now has ended.
    lock.lock().context("lock", &files.lock)?;
    let (sender, events) = mpsc::sync_channel(BACKLOG);
    let is_behind = Arc::new(AtomicBool::new(false));
    let overflow = is_behind.clone();
    let pass_on = move |event| {
        if sender.try_send(event).is_err() {
            overflow.store(true, Ordering::SeqCst);
        }
    };
    let config = Config::default().with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
    let mut watcher = RecommendedWatcher::new(pass_on, config).map_err(Error::internal)?;
    watcher.watch(&files.questions, RecursiveMode::NonRecursive).map_err(Error::internal)?;
    let mut tree = Tree::new(repo);
    for event in events {
        let event = event.ok().filter(|event| !event.need_rescan());
        if is_behind.swap(false, Ordering::SeqCst) || event.is_none() {
            tree.start_over();
        }
        let Some(event) = event else { continue };
        match event.paths.first().filter(|path| path.starts_with(&files.questions)) {
            Some(question) if event.kind.is_create() => answer(question, &mut tree, &mut watcher)?,
            Some(_) => {}
            None => tree.note(event),
        }
    }
    Ok(())
}

fn answer(question: &Path, tree: &mut Tree, watcher: &mut RecommendedWatcher) -> Result<()> {
    let Some(since) = question.file_name().and_then(|name| Mark::in_question(name.to_str()?)) else { return Ok(()) };
    let answer = postcard::to_stdvec(&tree.answer(since, watcher)?).map_err(Error::internal)?;
    // The asker may have given up. One that gets half an answer cannot read it, and scans.
    File::options().write(true).open(question).and_then(|mut file| file.write_all(&answer)).ok();
    fs::remove_file(question).ok();
    Ok(())
}
