//! Takes text from a window by way of the clipboard, and leaves that as it was.

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

use windows_sys::Win32::Foundation::{GlobalFree, HANDLE, HWND};
use windows_sys::Win32::Graphics::Gdi::{DeleteEnhMetaFile, GetEnhMetaFileBits, SetEnhMetaFileBits};
use windows_sys::Win32::System::DataExchange::{
    CloseClipboard, EmptyClipboard, EnumClipboardFormats, GetClipboardData, GetClipboardOwner,
    GetClipboardSequenceNumber, OpenClipboard, RegisterClipboardFormatW, SetClipboardData,
};
use windows_sys::Win32::System::Memory::{
    GMEM_MOVEABLE, GMEM_ZEROINIT, GlobalAlloc, GlobalLock, GlobalSize, GlobalUnlock,
};
use windows_sys::Win32::System::Ole::{
    CF_BITMAP, CF_DIB, CF_DSPBITMAP, CF_DSPENHMETAFILE, CF_DSPMETAFILEPICT, CF_ENHMETAFILE, CF_METAFILEPICT,
    CF_OWNERDISPLAY, CF_PALETTE, CF_PRIVATEFIRST, CF_PRIVATELAST, CF_UNICODETEXT,
};
use windows_sys::Win32::System::Threading::{CreateMutexW, ReleaseMutex};
use windows_sys::Win32::UI::WindowsAndMessaging::{CreateWindowExW, DestroyWindow, HWND_MESSAGE};

use super::{check, owned, signalled, user, wide};
use crate::model::{Code, Error, Result};

/// Whoever holds this has the clipboard, among the pairtty processes of one desktop.
const TURN: &str = r"Local\pairtty-clipboard";

/// How long another program may hold the clipboard: before we have changed it, and after.
const HELD: Duration = Duration::from_secs(1);
const HELD_AFTER: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_millis(2);

/// How long the other pairtty processes may keep us waiting.
const QUEUEING: Duration = Duration::from_secs(15);

/// By this format, which needs no data, a password manager keeps its text out of the clipboard's history.
const SECRET: &str = "ExcludeClipboardContentFromMonitorProcessing";

fn held() -> Error {
    Error::new(Code::Busy, "another program is holding the clipboard, through which PuTTY is read; try again")
}

struct Turn(OwnedHandle);

impl Turn {
    fn take() -> Result<Self> {
        // SAFETY: it only reads the attributes and the string, and the handle is new.
        let mutex = user::privately(false, |private| unsafe { owned(CreateMutexW(private, 0, wide(TURN).as_ptr())) });
        let mutex = mutex.map_err(|error| Error::failed("take a turn at the clipboard", error))?;
        if signalled(&mutex, Some(QUEUEING)) { Ok(Self(mutex)) } else { Err(held()) }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        // SAFETY: it touches no memory of ours.
        unsafe { ReleaseMutex(self.0.as_raw_handle()) };
    }
}

/// A window that is never shown, since only a window can put things on the clipboard.
struct Owner(HWND);

impl Owner {
    fn new() -> io::Result<Self> {
        let (class, none) = (wide("STATIC"), null_mut());
        // SAFETY: it only reads the string.
        let window =
            unsafe { CreateWindowExW(0, class.as_ptr(), null(), 0, 0, 0, 0, 0, HWND_MESSAGE, none, none, null()) };
        if window.is_null() { Err(io::Error::last_os_error()) } else { Ok(Self(window)) }
    }

    /// Opens the clipboard. Programs that watch it do so too, for a moment after each change.
    fn open(&self, max_wait: Duration) -> Option<Open> {
        let start = Instant::now();
        // SAFETY: it touches no memory of ours.
        while unsafe { OpenClipboard(self.0) } == 0 {
            if start.elapsed() > max_wait {
                return None;
            }
            std::thread::sleep(RETRY);
        }
        Some(Open(()))
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        // SAFETY: it is this thread's, and is not used again.
        unsafe { DestroyWindow(self.0) };
    }
}

/// The clipboard, while nobody else can change it.
struct Open(());

impl Drop for Open {
    fn drop(&mut self) {
        // SAFETY: it touches no memory of ours.
        unsafe { CloseClipboard() };
    }
}

/// Each format, with its data.
type Contents = Vec<(u16, Vec<u8>)>;

impl Open {
    /// A number that every change raises, and the window that made the last one.
    fn last_change(&self) -> (u32, HWND) {
        // SAFETY: they touch no memory of ours.
        unsafe { (GetClipboardSequenceNumber(), GetClipboardOwner()) }
    }

    /// None if its owner doesn't give it. It must be a metafile, or a format that is kept in memory.
    fn get(&self, format: u16) -> Option<Vec<u8>> {
        // SAFETY: the data stays while the clipboard is open, and no more is read or written than its size.
        unsafe {
            let data = Some(GetClipboardData(format.into())).filter(|data| !data.is_null())?;
            if format == CF_ENHMETAFILE {
                let mut bytes = vec![0; GetEnhMetaFileBits(data, 0, null_mut()) as usize];
                return (GetEnhMetaFileBits(data, bytes.len() as u32, bytes.as_mut_ptr()) > 0).then_some(bytes);
            }
            let start = GlobalLock(data).cast::<u8>();
            let bytes = (!start.is_null()).then(|| std::slice::from_raw_parts(start, GlobalSize(data)).to_vec());
            GlobalUnlock(data);
            Some(bytes.unwrap_or_default())
        }
    }

    fn put(&self, format: u16, bytes: &[u8]) -> io::Result<()> {
        // SAFETY: the memory has room for `bytes`. It becomes the clipboard's, and is freed here only if it doesn't.
        unsafe {
            let data: HANDLE = match format {
                CF_ENHMETAFILE => SetEnhMetaFileBits(bytes.len() as u32, bytes.as_ptr()),
                _ => GlobalAlloc(GMEM_MOVEABLE | GMEM_ZEROINIT, bytes.len().max(1)),
            };
            check((!data.is_null()).into())?;
            if format != CF_ENHMETAFILE {
                let start = GlobalLock(data).cast::<u8>();
                check((!start.is_null()).into())?;
                start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
                GlobalUnlock(data);
            }
            check((!SetClipboardData(format.into(), data).is_null()).into()).inspect_err(|_| match format {
                CF_ENHMETAFILE => _ = DeleteEnhMetaFile(data),
                _ => _ = GlobalFree(data),
            })
        }
    }

    fn save(&self) -> Result<Contents> {
        // SAFETY: the first touches no memory of ours, and the second only reads the string.
        let (next, secret) = (|&last: &u32| Some(unsafe { EnumClipboardFormats(last) }), unsafe {
            RegisterClipboardFormatW(wide(SECRET).as_ptr()) as u16
        });
        let listed = std::iter::successors(Some(0), next).skip(1).take_while(|&format| format != 0);
        let (formats, mut contents) = (listed.map(|format| format as u16).collect::<Vec<_>>(), Vec::new());
        for &format in &formats {
            match format {
                // Windows makes each of these again from the other.
                CF_BITMAP | CF_PALETTE if formats.contains(&CF_DIB) => {}
                CF_METAFILEPICT if formats.contains(&CF_ENHMETAFILE) => {}
                CF_BITMAP
                | CF_PALETTE
                | CF_METAFILEPICT
                | CF_OWNERDISPLAY
                | CF_DSPBITMAP
                | CF_DSPENHMETAFILE
                | CF_DSPMETAFILEPICT
                | CF_PRIVATEFIRST..=CF_PRIVATELAST => {
                    let message = "the clipboard, through which PuTTY is read, holds something that couldn't be put \
                                   back; ask the person to copy some plain text";
                    return Err(Error::new(Code::Busy, message));
                }
                _ => contents.extend(self.get(format).or((format == secret).then(Vec::new)).map(|data| (format, data))),
            }
        }
        Ok(contents)
    }

    fn restore(&self, contents: &Contents) -> io::Result<()> {
        // SAFETY: it touches no memory of ours.
        check(unsafe { EmptyClipboard() })?;
        // One that fails doesn't keep the others off.
        contents.iter().map(|(format, bytes)| self.put(*format, bytes)).fold(Ok(()), io::Result::and)
    }

    fn text(&self) -> Option<String> {
        let bytes = self.get(CF_UNICODETEXT)?;
        let units = bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes).take_while(|&unit| unit != 0);
        Some(String::from_utf16_lossy(&units.collect::<Vec<_>>()))
    }
}

/// The text that `window` puts on the clipboard when it is told to by `copy`. It fails in silence while another
/// program has the clipboard open, and what was there before is never taken for its text.
pub fn text_from(window: HWND, copy: impl Fn() -> Result<()>) -> Result<String> {
    let (_turn, start) = (Turn::take()?, Instant::now());
    let owner = Owner::new().map_err(|error| Error::failed("use the clipboard", error))?;
    let lost = |cause: &dyn std::fmt::Display| {
        let cause = format_args!("{cause}; tell the person that it may hold PuTTY's text in place of theirs");
        Error::failed("put the clipboard back", cause)
    };
    while start.elapsed() < HELD {
        let clipboard = owner.open(HELD).ok_or_else(held)?;
        let (saved, (before, _)) = (clipboard.save()?, clipboard.last_change());
        drop(clipboard);
        let copied = copy();
        // SAFETY: it touches no memory of ours.
        if unsafe { GetClipboardSequenceNumber() } != before {
            let clipboard = owner.open(HELD_AFTER).ok_or_else(|| lost(&"another program is holding it"))?;
            // What anyone else has copied meanwhile is newer than what was saved, and stays. A window that has
            // closed owns nothing.
            let by = clipboard.last_change().1;
            if by == window || (by.is_null() && copied.is_err()) {
                let text = clipboard.text();
                clipboard.restore(&saved).map_err(|error| lost(&error))?;
                return copied.and(text.ok_or_else(|| Error::failed("read PuTTY", "it copied no text; try again")));
            }
        }
        copied?;
        std::thread::sleep(RETRY);
    }
    Err(held())
}
