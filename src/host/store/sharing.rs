//! Tells whether other machines may open a folder's databases. Every function here blocks on the disk.
//!
//! SQLite's write-ahead log is coordinated through shared memory, which two machines do not have, so
//! it corrupts a file on a network file system. A rollback journal needs only the file system's locks.

use std::{fs::File, io, path::Path, time::Duration};

use rusqlite::Connection;

use super::StoreError;

/// A file of this name marks a folder as shared. The machine that exports the folder sees a local
/// disk, and must not turn the log on either. A user can make it where detection fails.
const MARKER: &str = "shared-between-machines";
/// With a rollback journal, readers and a writer wait for each other, and a load takes seconds.
pub const MIN_BUSY_TIMEOUT: Duration = Duration::from_secs(60);

/// Whether the database at `path` is in a folder that is marked as shared, or is on a network.
pub fn is_in_shared_folder(path: &Path) -> bool {
    // The database may be a link into such a folder.
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let marker = path.with_file_name(MARKER);
    if marker.exists() {
        return true;
    }
    let is_shared = is_on_network(&path);
    if is_shared {
        // If the folder is read-only, this machine cannot harm it anyway.
        let _ = File::create(marker);
    }
    is_shared
}

/// Turns the write-ahead log off, if an earlier release or another place has left it on.
pub fn use_rollback_journal(connection: &Connection) -> Result<(), StoreError> {
    let mode: String =
        connection.query_row("PRAGMA journal_mode = DELETE", [], |row| row.get(0))?;
    if mode != "delete" {
        let cause = "its folder is shared, and another program has it open with a write-ahead log";
        return Err(io::Error::other(cause).into());
    }
    Ok(())
}

#[cfg(target_os = "linux")]
fn is_on_network(path: &Path) -> bool {
    // The type is signed on some systems, and only its lower half is the file system's number.
    nix::sys::statfs::statfs(path)
        .is_ok_and(|found| is_network_type(found.filesystem_type().0 as u32))
}

/// Whether Linux's number for a file system is that of one which other machines can mount too.
#[cfg(target_os = "linux")]
fn is_network_type(magic: u32) -> bool {
    const TYPES: [(&str, u32); 15] = [
        ("NFS", 0x6969),
        ("SMB", 0x517b),
        ("SMB 2", 0xfe53_4d42),
        ("CIFS", 0xff53_4d42),
        ("9P, as under WSL", 0x0102_1997),
        ("AFS", 0x5346_414f),
        ("the kernel's AFS", 0x6b41_4653),
        ("Ceph", 0x00c3_6400),
        ("Lustre", 0x0bd0_0bd0),
        ("GPFS", 0x4750_4653),
        ("BeeGFS", 0x1983_0326),
        ("GFS2", 0x0116_1970),
        ("OCFS2", 0x7461_636f),
        ("VirtualBox's shared folders", 0x786f_4256),
        // Some of these are local, where the journal costs only some waiting.
        ("FUSE, such as sshfs, GlusterFS and virtiofs", 0x6573_5546),
    ];
    TYPES.iter().any(|&(_, known)| known == magic)
}

#[cfg(target_os = "macos")]
fn is_on_network(path: &Path) -> bool {
    use nix::{mount::MntFlags, sys::statfs::statfs};
    statfs(path).is_ok_and(|found| !found.flags().contains(MntFlags::MNT_LOCAL))
}

/// The canonical path of a file on a mapped drive names its server too.
#[cfg(windows)]
fn is_on_network(path: &Path) -> bool {
    use std::path::{Component, Prefix};
    matches!(
        path.components().next(),
        Some(Component::Prefix(prefix))
            if matches!(prefix.kind(), Prefix::UNC(..) | Prefix::VerbatimUNC(..))
    )
}

#[cfg(not(any(target_os = "linux", target_os = "macos", windows)))]
fn is_on_network(_: &Path) -> bool {
    false
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn the_c_librarys_numbers_of_network_file_systems_are_known_and_local_ones_are_not() {
        for (magic, expected) in [
            (libc::NFS_SUPER_MAGIC, true),
            (libc::SMB_SUPER_MAGIC, true),
            (libc::AFS_SUPER_MAGIC, true),
            (libc::OCFS2_SUPER_MAGIC, true),
            (libc::FUSE_SUPER_MAGIC, true),
            (libc::EXT4_SUPER_MAGIC, false),
            (libc::TMPFS_MAGIC, false),
            (libc::OVERLAYFS_SUPER_MAGIC, false),
        ] {
            assert_eq!(is_network_type(magic as u32), expected, "{magic:x}");
        }
    }
}
