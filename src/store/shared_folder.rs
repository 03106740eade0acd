//! Telling a folder that other machines may share. SQLite's write-ahead log relies on shared memory, which
//! does not reach them.

use std::path::Path;

#[cfg(target_os = "linux")]
pub fn is_shared(folder: &Path) -> bool {
    rustix::fs::statfs(folder).is_ok_and(|found| is_shared_kind(found.f_type as u32))
}

#[cfg(not(target_os = "linux"))]
pub fn is_shared(folder: &Path) -> bool {
    let name = |found: rustix::fs::StatFs| {
        found
            .f_fstypename
            .iter()
            .take_while(|letter| **letter != 0)
            .map(|&letter| letter as u8 as char)
            .collect::<String>()
    };
    rustix::fs::statfs(folder).is_ok_and(|found| is_shared_name(&name(found)))
}

/// By the numbers of Linux's `statfs`. FUSE covers virtiofs, sshfs and Docker Desktop's shares.
#[cfg(any(target_os = "linux", test))]
fn is_shared_kind(kind: u32) -> bool {
    const NFS: u32 = 0x6969;
    const SMB: [u32; 3] = [0x517b, 0xff53_4d42, 0xfe53_4d42];
    const PLAN_9: u32 = 0x0102_1997;
    const FUSE: u32 = 0x6573_5546;
    const VIRTUALBOX: u32 = 0x786f_4256;
    const CEPH: u32 = 0x00c3_6400;
    const LUSTRE: u32 = 0x0bd0_0bd0;
    const AFS: [u32; 2] = [0x5346_414f, 0x6b41_4653];
    [NFS, PLAN_9, FUSE, VIRTUALBOX, CEPH, LUSTRE].iter().chain(&SMB).chain(&AFS).any(|known| *known == kind)
}

#[cfg(any(not(target_os = "linux"), test))]
fn is_shared_name(name: &str) -> bool {
    ["nfs", "smbfs", "afpfs", "webdav", "virtiofs"].contains(&name) || name.contains("fuse")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn network_and_container_shares_are_told_from_local_disks() {
        let (nfs, cifs, plan_9, fuse) = (0x6969, 0xff53_4d42, 0x0102_1997, 0x6573_5546);
        assert!([nfs, cifs, plan_9, fuse].into_iter().all(is_shared_kind));
        let (ext4, btrfs, xfs, tmpfs, overlay) = (0xef53, 0x9123_683e, 0x5846_5342, 0x0102_1994, 0x794c_7630);
        assert!(![ext4, btrfs, xfs, tmpfs, overlay].into_iter().any(is_shared_kind));
        assert_eq!(["nfs", "smbfs", "macfuse", "apfs", "hfs"].map(is_shared_name), [true, true, true, false, false]);
    }
}
