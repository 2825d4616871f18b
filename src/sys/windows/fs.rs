//! Files and folders that only their owner can reach, whatever their parent folder allows.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::windows::io::AsRawHandle;
use std::path::{Component, Path, PathBuf, Prefix};
use std::time::{Duration, Instant};

use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_DELETE_PENDING, ERROR_SHARING_VIOLATION, GENERIC_WRITE,
};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, CREATE_NEW, CreateDirectoryW, CreateFileW, FILE_ATTRIBUTE_NORMAL, FILE_READ_ATTRIBUTES,
    FILE_SHARE_DELETE, FILE_SHARE_READ, FILE_SHARE_WRITE, GetFileInformationByHandle, OPEN_ALWAYS,
};

pub use super::user::exposure;
use super::{check, is_error, owned, user, wide};
use crate::sys::capitals;

/// How the person mends an [`exposure`].
pub const MAKE_PRIVATE: &str = "in its Properties, under Security";

/// A file that is being removed, or that a virus scanner has open, refuses for a moment.
const REFUSAL: Duration = Duration::from_millis(500);
const RETRY: Duration = Duration::from_millis(2);

fn retrying<T>(mut act: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let start = Instant::now();
    let passing = [ERROR_ACCESS_DENIED, ERROR_DELETE_PENDING, ERROR_SHARING_VIOLATION];
    let may_pass = |error: &io::Error| passing.into_iter().any(|code| is_error(error, code));
    loop {
        match act() {
            Err(error) if may_pass(&error) && start.elapsed() < REFUSAL => std::thread::sleep(RETRY),
            outcome => return outcome,
        }
    }
}

/// Whether a file's own rights let another user change it. Here a file gets its folder's, which are checked.
pub fn others_can_write(_path: &Path) -> bool {
    false
}

/// Makes the folder, and its parents, if it isn't there.
pub fn make_private_folder(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).map_or(Ok(()), make_private_folder)?;
    // SAFETY: it only reads the string and the attributes.
    let made = user::privately(true, |private| check(unsafe { CreateDirectoryW(wide(path).as_ptr(), private) }));
    made.or_else(|error| if path.is_dir() { Ok(()) } else { Err(error) })
}

/// Opens a file for writing, and makes it if it isn't there. With `new`, it must not be.
pub fn open_private(path: &Path, new: bool) -> io::Result<File> {
    let (path, how) = (wide(path), if new { CREATE_NEW } else { OPEN_ALWAYS });
    let (access, sharing) =
        (GENERIC_WRITE | FILE_READ_ATTRIBUTES, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE);
    // SAFETY: it only reads the string and the attributes, and the handle is new.
    let open = |private: &_| unsafe {
        owned(CreateFileW(path.as_ptr(), access, sharing, private, how, FILE_ATTRIBUTE_NORMAL, std::ptr::null_mut()))
    };
    user::privately(false, |private| retrying(|| open(private))).map(File::from)
}

/// Writes a file, whole or not at all.
pub fn replace_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let draft = path.with_extension(format!("draft{}", std::process::id()));
    let written = open_private(&draft, false).and_then(|mut file| file.set_len(0).and_then(|()| file.write_all(bytes)));
    written.and_then(|()| retrying(|| fs::rename(&draft, path))).inspect_err(|_| drop(fs::remove_file(&draft)))
}

fn identity(file: &File) -> Option<[u32; 3]> {
    let mut found = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: it writes only to `found`.
    check(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut found) }).ok()?;
    Some([found.dwVolumeSerialNumber, found.nFileIndexHigh, found.nFileIndexLow])
}

/// Whether `path` still names `file`.
pub fn is_at(file: &File, path: &Path) -> bool {
    File::open(path).is_ok_and(|found| identity(&found) == identity(file))
}

/// The folder at `path`, without links, and without the `\\?\` that cmd.exe refuses to start in.
pub fn real_folder(path: &Path) -> io::Result<PathBuf> {
    let real = path.canonicalize()?;
    let mut parts = real.components();
    let start = match parts.next() {
        _ if !real.is_dir() => return Err(io::ErrorKind::NotADirectory.into()),
        Some(Component::Prefix(prefix)) => match prefix.kind() {
            Prefix::VerbatimDisk(letter) => format!("{}:", char::from(letter)),
            Prefix::VerbatimUNC(server, share) => format!(r"\\{}\{}", server.display(), share.display()),
            _ => return Ok(real),
        },
        _ => return Ok(real),
    };
    Ok(Path::new(&start).join(parts.collect::<PathBuf>()))
}

/// What stands for `name` in a file's name. Windows takes capitals for small letters, drops a last dot, and keeps
/// some names for devices, whatever follows their dot. A `+` or a `=` prevents each.
pub fn file_name(name: &str) -> String {
    let stem = name.split('.').next().unwrap_or_default();
    let is_port = matches!(stem.as_bytes(), [b'c', b'o', b'm', b'0'..=b'9'] | [b'l', b'p', b't', b'0'..=b'9']);
    let device = if is_port || ["con", "prn", "aux", "nul"].contains(&stem) { "=" } else { "" };
    let marked = capitals::mark(name);
    format!("{device}{marked}{}", if name.ends_with('.') { "+" } else { "" })
}

/// The name that [`file_name`] was given.
pub fn name_in(file: &str) -> String {
    capitals::unmark(file.trim_start_matches('='))
}

/// The permission bits that a file would have on Unix.
pub fn mode(_file: &std::fs::Metadata) -> u32 {
    0o644
}
