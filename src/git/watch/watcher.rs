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

/// Past this many unread events the rest are dropped, and the watcher starts over.
const BACKLOG: usize = 16_384;

/// The tree itself is watched only from the first question on.
pub fn watch_in_background(repo: &Repo) {
    // Only inotify keeps events in order across folders, which is the proof of having caught up.
    if cfg!(target_os = "linux") && repo.is_large_and_local() && repo.case == Case::Sensitive {
        let repo = repo.clone();
        let watch = move || {
            if let Err(error) = serve(repo) {
                tracing::debug!("hooks will scan: {}", error.message);
            }
        };
        std::thread::Builder::new().spawn(watch).ok();
    }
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
