//! A real headless Chromium on a registered profile folder. `scripts/test programs` installs it.

use std::{
    fs,
    os::unix::{fs::symlink, process::CommandExt},
    path::{Path, PathBuf},
    process::{Child, Stdio},
};

use rustix::process::{Pid, Signal};

use super::{is_running, state, world_with};
use crate::support::{Run, World, eventually};

const SETTINGS: &str = "[resources.browser]\nprofile = \"~/my profile\"\n";

/// Dropping it kills the browser with its helpers.
struct Browser(Child);

impl Browser {
    fn start(world: &World, profile: &Path) -> Browser {
        let mut command = world.command("chromium");
        command.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
        command.args(["--disable-background-networking", "--disable-component-update", "--remote-debugging-port=0"]);
        command.args(["--host-resolver-rules=MAP * ~NOTFOUND", &format!("--user-data-dir={}", profile.display())]);
        command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox")).arg("about:blank");
        command.env("TMPDIR", &world.top).process_group(0).stdout(Stdio::null()).stderr(Stdio::null());
        let browser = Browser(command.spawn().expect("chromium is on PATH"));
        eventually("the browser is up", || profile.join("DevToolsActivePort").exists());
        browser
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        rustix::process::kill_process_group(Pid::from_child(&self.0), Signal::KILL).ok();
        self.0.wait().ok();
    }
}

fn profile(world: &World) -> PathBuf {
    let folder = world.top.join("home/my profile");
    fs::create_dir_all(&folder).unwrap();
    folder
}

#[test]
#[ignore = "needs Chromium"]
fn an_orphaned_browser_is_reaped_and_its_look_alikes_live() {
    let world = world_with(SETTINGS);
    let (folder, mut holder) = (profile(&world), world.mcp("a"));
    holder.call("lock_resource", serde_json::json!({ "name": "browser" }));
    let (browser, neighbour) =
        (Browser::start(&world, &folder), Browser::start(&world, &world.top.join("home/my profile 2")));
    // One has the very same option among its arguments, and the other has a file of the profile open.
    let option = format!("--user-data-dir={}", folder.display());
    let mut namesake = world.command("sh").args(["-c", "read line", "chromium", &option]).stdin(Stdio::piped()).start();
    let mut reader = world.command("tail").arg("-f").arg(folder.join("DevToolsActivePort")).start();

    world.human(&["reap"]).ok().says("nothing to reap");
    drop(holder);
    let found = state(&world, "browser")["processes"].as_array().unwrap().clone();
    assert!(
        found.len() > 1
            && found.iter().any(|process| process["pid"] == browser.0.id() && process["proof"] == "profile"),
        "{found:?}"
    );
    world.human(&["reap"]).ok().says("browser: ended pid");

    assert!(found.iter().all(|process| !is_running(process["pid"].as_u64().unwrap() as u32)));
    assert_eq!([neighbour.0.id(), namesake.child().id(), reader.child().id()].map(is_running), [true; 3]);
    assert!(!folder.join("SingletonLock").is_symlink());
}

#[test]
#[ignore = "needs Chromium"]
fn a_crashed_browsers_lock_file_is_removed() {
    let world = world_with(SETTINGS);
    let lock = profile(&world).join("SingletonLock");
    drop(Browser::start(&world, &profile(&world)));
    world.human(&["reap", "--dry-run"]).ok().says("would remove the stale");
    assert!(lock.is_symlink());
    world.human(&["reap"]).ok().says("removed the stale");
    assert!(!lock.is_symlink() && profile(&world).join("DevToolsActivePort").exists());
}

#[test]
fn a_lock_file_alone_proves_nothing_about_a_process() {
    let world = world_with(SETTINGS);
    let lock = profile(&world).join("SingletonLock");
    let mut reused = world.command("cat").stdin(Stdio::piped()).start();
    symlink("another-host-1", &lock).unwrap();
    world.human(&["reap"]).ok().says("nothing to reap");
    fs::remove_file(&lock).unwrap();
    symlink(format!("{}-{}", rustix::system::uname().nodename().to_string_lossy(), reused.child().id()), &lock)
        .unwrap();
    world.human(&["reap"]).ok().never_says("ended");
    assert!(is_running(reused.child().id()));
    // Only Linux shows that the pid's new owner has nothing of the profile open.
    assert_eq!(lock.is_symlink(), !cfg!(target_os = "linux"));
}
