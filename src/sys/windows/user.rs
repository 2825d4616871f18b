//! Who we are, and who may open what.

use std::ffi::c_void;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::{GENERIC_ALL, GENERIC_WRITE, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, GetNamedSecurityInfoW,
    SDDL_REVISION_1, SE_FILE_OBJECT,
};
use windows_sys::Win32::Security::{
    ACCESS_ALLOWED_ACE, ACE_HEADER, DACL_SECURITY_INFORMATION, GetAce, GetTokenInformation, OWNER_SECURITY_INFORMATION,
    PSID, SECURITY_ATTRIBUTES, TOKEN_QUERY, TOKEN_USER, TokenUser,
};
use windows_sys::Win32::Storage::FileSystem::{
    DELETE, FILE_ADD_FILE, FILE_ADD_SUBDIRECTORY, FILE_DELETE_CHILD, WRITE_DAC, WRITE_OWNER,
};
use windows_sys::Win32::System::SystemServices::ACCESS_ALLOWED_ACE_TYPE;
use windows_sys::Win32::System::Threading::OpenProcessToken;

use super::{check, inspect, owned, wide};

/// The system and the administrators, who can do anything anyway, and two names for an object's owner.
const TRUSTED: [&str; 4] = ["S-1-5-18", "S-1-5-32-544", "S-1-3-0", "S-1-3-4"];

/// The rights by which a folder's contents can be changed.
const TAMPERING: u32 = FILE_ADD_FILE
    | FILE_ADD_SUBDIRECTORY
    | FILE_DELETE_CHILD
    | DELETE
    | WRITE_DAC
    | WRITE_OWNER
    | GENERIC_WRITE
    | GENERIC_ALL;

/// Memory that a call has allocated for us.
struct Local(*mut c_void);

impl Drop for Local {
    fn drop(&mut self) {
        // SAFETY: it is null, or came from a call whose docs say to free it so.
        unsafe { LocalFree(self.0) };
    }
}

/// A security id as text, like `S-1-5-18`.
///
/// # Safety
/// `id` must point to one.
unsafe fn text_of(id: PSID) -> io::Result<String> {
    let mut text = null_mut();
    // SAFETY: on success `text` is a string with a NUL at its end, which lives until `_text` is dropped.
    unsafe {
        check(ConvertSidToStringSidW(id, &mut text))?;
        let _text = Local(text.cast());
        let length = (0..).take_while(|&at| *text.add(at) != 0).count();
        Ok(String::from_utf16_lossy(std::slice::from_raw_parts(text, length)))
    }
}

fn user_of(pid: u32) -> io::Result<String> {
    let (process, mut token) = (inspect::open(pid, 0)?, null_mut());
    // A TOKEN_USER, and the id that it points to, which has at most 68 bytes.
    let (mut found, mut size) = ([0_usize; 32], 0);
    // SAFETY: the token is new, and `found` has the size that is stated and a pointer's alignment.
    unsafe {
        check(OpenProcessToken(process.as_raw_handle(), TOKEN_QUERY, &mut token))?;
        let (token, room) = (owned(token)?, size_of_val(&found) as u32);
        check(GetTokenInformation(token.as_raw_handle(), TokenUser, found.as_mut_ptr().cast(), room, &mut size))?;
        text_of((*found.as_ptr().cast::<TOKEN_USER>()).User.Sid)
    }
}

/// Fails unless `pid` is a process of this user's.
pub fn check_is_ours(pid: u32) -> io::Result<()> {
    if user_of(pid)? == user_of(std::process::id())? {
        return Ok(());
    }
    Err(io::Error::new(io::ErrorKind::PermissionDenied, "its other end is another user's"))
}

/// Calls `create` with the attributes of an object that only this user can open, and that inherits no other
/// rights. What is made in a `folder` is as private.
pub fn privately<T>(folder: bool, create: impl FnOnce(&SECURITY_ATTRIBUTES) -> io::Result<T>) -> io::Result<T> {
    let (user, inheritance) = (user_of(std::process::id())?, if folder { "OICI" } else { "" });
    let (text, mut descriptor) = (wide(format!("O:{user}D:P(A;{inheritance};GA;;;{user})")), Local(null_mut()));
    // SAFETY: it reads the string, and writes the one pointer.
    check(unsafe {
        ConvertStringSecurityDescriptorToSecurityDescriptorW(
            text.as_ptr(),
            SDDL_REVISION_1,
            &mut descriptor.0,
            null_mut(),
        )
    })?;
    let size = size_of::<SECURITY_ATTRIBUTES>() as u32;
    create(&SECURITY_ATTRIBUTES { nLength: size, lpSecurityDescriptor: descriptor.0, bInheritHandle: 0 })
}

/// Says why another user could tamper with the folder, if one could.
pub fn exposure(path: &Path) -> io::Result<Option<&'static str>> {
    const WRITABLE: Option<&str> = Some("can be written by other users");
    let user = user_of(std::process::id())?;
    let is_trusted = |id: String| id == user || TRUSTED.contains(&id.as_str());
    let (mut owner, mut list, mut descriptor) = (null_mut(), null_mut(), Local(null_mut()));
    let (path, wanted) = (wide(path), OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION);
    // SAFETY: `owner`, `list` and its entries point into `descriptor`, which outlives their use. An entry is read
    // as one that allows only once its header says that it is.
    unsafe {
        let (group, audits, whole) = (null_mut(), null_mut(), &mut descriptor.0);
        match GetNamedSecurityInfoW(path.as_ptr(), SE_FILE_OBJECT, wanted, &mut owner, group, &mut list, audits, whole)
        {
            0 => {}
            code => return Err(io::Error::from_raw_os_error(code as i32)),
        }
        // So it is on a disk that keeps no rights.
        if owner.is_null() || list.is_null() {
            return Ok(WRITABLE);
        } else if !is_trusted(text_of(owner)?) {
            return Ok(Some("belongs to another user"));
        }
        for index in 0..(*list).AceCount {
            let mut entry = null_mut();
            check(GetAce(list, index.into(), &mut entry))?;
            if u32::from((*entry.cast::<ACE_HEADER>()).AceType) == ACCESS_ALLOWED_ACE_TYPE {
                let entry = entry.cast::<ACCESS_ALLOWED_ACE>();
                if (*entry).Mask & TAMPERING != 0 && !is_trusted(text_of((&raw mut (*entry).SidStart).cast())?) {
                    return Ok(WRITABLE);
                }
            }
        }
    }
    Ok(None)
}
