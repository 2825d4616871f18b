//! Files and folders that only their owner can reach, whatever the umask.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

pub use super::os::{file_name, name_in};

/// How the person mends an [`exposure`].
pub const MAKE_PRIVATE: &str = "chmod 700";

/// Makes the folder, and its parents, if it isn't there.
pub fn make_private_folder(path: &Path) -> io::Result<()> {
    if !path.is_dir() {
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        fs::set_permissions(path, Permissions::from_mode(0o700))?;
    }
    Ok(())
}

/// Says why another user could tamper with the folder, if one could.
pub fn exposure(path: &Path) -> io::Result<Option<&'static str>> {
    let folder = fs::metadata(path)?;
    Ok(if folder.uid() != rustix::process::geteuid().as_raw() {
        Some("belongs to another user")
    } else {
        (folder.mode() & 0o022 != 0).then_some("can be written by other users")
    })
}

/// Whether a file's own rights let another user change it, and its folder's let them reach it.
pub fn others_can_write(path: &Path) -> bool {
    let Some((file, folder)) = fs::metadata(path).ok().zip(path.parent().and_then(|folder| fs::metadata(folder).ok()))
    else {
        return false;
    };
    let is_anothers = ![0, rustix::process::geteuid().as_raw()].contains(&file.uid());
    // A file's write bits are one above its folder's search bits.
    file.is_file() && (folder.mode() & 0o011) << 1 & if is_anothers { 0o022 } else { file.mode() } != 0
}

/// Opens a file for writing, and makes it if it isn't there. With `new`, it must not be.
pub fn open_private(path: &Path, new: bool) -> io::Result<File> {
    let file = OpenOptions::new().write(true).create(true).create_new(new).truncate(false).mode(0o600).open(path)?;
    file.set_permissions(Permissions::from_mode(0o600))?;
    Ok(file)
}

/// Writes a file, whole or not at all.
pub fn replace_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let draft = path.with_extension(format!("draft{}", std::process::id()));
    let written = open_private(&draft, false).and_then(|mut file| file.set_len(0).and_then(|()| file.write_all(bytes)));
    written.and_then(|()| fs::rename(&draft, path)).inspect_err(|_| drop(fs::remove_file(&draft)))
}

/// Whether `path` still names `file`.
pub fn is_at(file: &File, path: &Path) -> bool {
    matches!((file.metadata(), fs::metadata(path)), (Ok(a), Ok(b)) if (a.dev(), a.ino()) == (b.dev(), b.ino()))
}

/// The folder at `path`, without links.
pub fn real_folder(path: &Path) -> io::Result<PathBuf> {
    // Its last `.` is there so that a folder that can't be entered fails too.
    path.join(".").canonicalize()
}

/// A file's permission bits.
pub fn mode(file: &fs::Metadata) -> u32 {
    file.mode() & 0o777
}
