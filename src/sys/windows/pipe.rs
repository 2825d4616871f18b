//! Named pipes that only this user can open, and only from this machine. A wait on one can be stopped.

use std::fs::File;
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsHandle, AsRawHandle, BorrowedHandle, OwnedHandle};
use std::ptr::{null, null_mut};

use windows_sys::Wdk::Storage::FileSystem::{
    FILE_PIPE_LOCAL_INFORMATION, FilePipeLocalInformation, NtQueryInformationFile,
};
use windows_sys::Win32::Foundation::{ERROR_IO_PENDING, ERROR_PIPE_CONNECTED, HANDLE, WAIT_OBJECT_0};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_FIRST_PIPE_INSTANCE, FILE_FLAG_OVERLAPPED, PIPE_ACCESS_DUPLEX, ReadFile, SECURITY_IDENTIFICATION,
    WriteFile,
};
use windows_sys::Win32::System::IO::{CancelIoEx, GetOverlappedResult, IO_STATUS_BLOCK, OVERLAPPED};
use windows_sys::Win32::System::Pipes::{
    ConnectNamedPipe, CreateNamedPipeW, GetNamedPipeClientProcessId, GetNamedPipeServerProcessId,
    PIPE_REJECT_REMOTE_CLIENTS, PIPE_UNLIMITED_INSTANCES,
};
use windows_sys::Win32::System::Threading::{CreateEventW, INFINITE, SetEvent, WaitForMultipleObjects};
use windows_sys::core::BOOL;

use super::{check, is_error, owned, user, wide};

const PREFIX: &str = r"\\.\pipe\pairtty-";

/// What the system holds of each direction.
const BUFFER_BYTES: u32 = 32 << 10;

/// `FILE_PIPE_CONNECTED_STATE`.
const CONNECTED: u32 = 3;

/// A name that nobody can have taken beforehand.
pub fn new_name() -> String {
    format!("{PREFIX}{}", crate::sys::secret())
}

/// Whether [`new_name`] could have given it. Any other might lead to a file, or to another machine.
pub fn is_name(text: &str) -> bool {
    text.strip_prefix(PREFIX).is_some_and(|rest| rest.len() == 32 && rest.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// Stays set once it is.
pub struct Event(OwnedHandle);

impl Event {
    pub fn new() -> io::Result<Self> {
        // SAFETY: it is given no pointers, and the handle is new.
        unsafe { owned(CreateEventW(null(), 1, 0, null())).map(Self) }
    }

    pub fn set(&self) {
        // SAFETY: it touches no memory of ours.
        unsafe { SetEvent(self.0.as_raw_handle()) };
    }
}

/// One end, opened for overlapped use, without which a read would hold up a write.
pub struct Pipe(pub OwnedHandle);

impl AsHandle for Pipe {
    fn as_handle(&self) -> BorrowedHandle<'_> {
        self.0.as_handle()
    }
}

impl Pipe {
    /// The server's end for one more client. For the `first`, the name must be free.
    pub fn create(name: &str, first: bool) -> io::Result<Self> {
        let access = PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | if first { FILE_FLAG_FIRST_PIPE_INSTANCE } else { 0 };
        let (name, mode, most) = (wide(name), PIPE_REJECT_REMOTE_CLIENTS, PIPE_UNLIMITED_INSTANCES);
        // SAFETY: it only reads the string and the attributes, and the handle is new.
        let create = |private: &_| unsafe {
            owned(CreateNamedPipeW(name.as_ptr(), access, mode, most, BUFFER_BYTES, BUFFER_BYTES, 0, private))
        };
        user::privately(false, create).map(Self)
    }

    /// A client's end. The server may learn who we are, but can't act as us.
    pub fn open(name: &str) -> io::Result<Self> {
        let mut options = File::options();
        options.read(true).write(true).custom_flags(FILE_FLAG_OVERLAPPED).security_qos_flags(SECURITY_IDENTIFICATION);
        options.open(name).map(|file| Self(file.into()))
    }

    /// Two ends that are joined.
    pub fn pair() -> io::Result<(Self, Self)> {
        let name = new_name();
        Ok((Self::create(&name, true)?, Self::open(&name)?))
    }

    /// Waits for what `begin` begins, unless `stop` is set first, and returns how many bytes it moved.
    fn finish(&self, stop: &Event, begin: impl FnOnce(HANDLE, *mut OVERLAPPED) -> BOOL) -> io::Result<usize> {
        let (pipe, done, mut count) = (self.0.as_raw_handle(), Event::new()?, 0);
        let mut overlapped = OVERLAPPED { hEvent: done.0.as_raw_handle(), ..OVERLAPPED::default() };
        let (events, overlapped) = ([overlapped.hEvent, stop.0.as_raw_handle()], &raw mut overlapped);
        check(begin(pipe, overlapped))
            .or_else(|error| if is_error(&error, ERROR_IO_PENDING) { Ok(()) } else { Err(error) })?;
        // SAFETY: `overlapped` and the caller's buffer outlive the operation, since the last call waits for its
        // end even after it is cancelled.
        unsafe {
            if WaitForMultipleObjects(2, events.as_ptr(), 0, INFINITE) != WAIT_OBJECT_0 {
                CancelIoEx(pipe, overlapped);
            }
            check(GetOverlappedResult(pipe, overlapped, &mut count, 1))?;
        }
        Ok(count as usize)
    }

    /// Waits for a client.
    pub fn accept(&self, stop: &Event) -> io::Result<()> {
        // SAFETY: `finish` keeps `overlapped` alive.
        match self.finish(stop, |pipe, overlapped| unsafe { ConnectNamedPipe(pipe, overlapped) }) {
            Err(error) if !is_error(&error, ERROR_PIPE_CONNECTED) => Err(error),
            _ => Ok(()),
        }
    }

    pub fn read(&self, buffer: &mut [u8], stop: &Event) -> io::Result<usize> {
        let size = buffer.len().min(BUFFER_BYTES as usize) as u32;
        // SAFETY: `buffer` has that size, and `finish` returns only when it is no longer in use.
        self.finish(stop, |pipe, overlapped| unsafe {
            ReadFile(pipe, buffer.as_mut_ptr(), size, null_mut(), overlapped)
        })
    }

    pub fn write(&self, bytes: &[u8], stop: &Event) -> io::Result<usize> {
        let size = bytes.len().min(BUFFER_BYTES as usize) as u32;
        // SAFETY: `bytes` has that size, and `finish` returns only when it is no longer in use.
        self.finish(stop, |pipe, overlapped| unsafe { WriteFile(pipe, bytes.as_ptr(), size, null_mut(), overlapped) })
    }

    /// The process at the other end, which must be this user's. `serving` says which end this is.
    pub fn checked_peer(&self, serving: bool) -> io::Result<u32> {
        let (ask, mut pid) = (if serving { GetNamedPipeClientProcessId } else { GetNamedPipeServerProcessId }, 0);
        // SAFETY: either writes only to `pid`.
        check(unsafe { ask(self.0.as_raw_handle(), &mut pid) })?;
        user::check_is_ours(pid).map(|()| pid)
    }

    /// False once the other end has closed, though what it sent may still be unread.
    pub fn is_connected(&self) -> bool {
        let (mut status, mut found) = (IO_STATUS_BLOCK::default(), FILE_PIPE_LOCAL_INFORMATION::default());
        let (pipe, size) = (self.0.as_raw_handle(), size_of_val(&found) as u32);
        // SAFETY: it writes only to these two, and is done when it returns.
        let outcome = unsafe {
            NtQueryInformationFile(pipe, &mut status, (&raw mut found).cast(), size, FilePipeLocalInformation)
        };
        outcome >= 0 && found.NamedPipeState == CONNECTED
    }
}
