//! Whether a worktree is one in which a shortcut around `git status` is safe and pays.

use std::{fs, path::Path};

use super::Repo;

/// With a smaller index, of about 1,500 files, a scan takes a few milliseconds.
const SMALLEST_INDEX: u64 = 128 * 1024;

impl Repo {
    /// A network or shared folder can change with no event here, and with no new time on the folder.
    pub(super) fn is_large_and_local(&self) -> bool {
        fs::metadata(self.index_file()).is_ok_and(|index| index.len() >= SMALLEST_INDEX)
            && self.is_installed()
            && is_local(&self.root)
    }
}

#[cfg(target_os = "linux")]
fn is_local(root: &Path) -> bool {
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

#[cfg(not(target_os = "linux"))]
fn is_local(root: &Path) -> bool {
    rustix::fs::statfs(root).is_ok_and(|system| system.f_fstypename.map(|letter| letter as u8).starts_with(b"apfs\0"))
}
