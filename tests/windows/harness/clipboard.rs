//! The clipboard, as the person's other programs use it.

use std::collections::BTreeMap;
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::HWND;
use windows_sys::Win32::System::DataExchange::*;
use windows_sys::Win32::System::Memory::*;
use windows_sys::Win32::System::Ole::{CF_BITMAP, CF_PALETTE, CF_UNICODETEXT};
use windows_sys::Win32::UI::WindowsAndMessaging::{CreateWindowExW, DestroyWindow, HWND_MESSAGE};

use super::{holds, until, wide};

/// While this lives the clipboard is held, and no other program can open it.
pub struct Clipboard(HWND);

impl Clipboard {
    pub const TEXT: u32 = CF_UNICODETEXT as u32;

    pub(super) fn hold() -> Self {
        let (class, none) = (wide("STATIC"), null_mut());
        // SAFETY: they only read the string.
        unsafe {
            let window = CreateWindowExW(0, class.as_ptr(), null(), 0, 0, 0, 0, 0, HWND_MESSAGE, none, none, null());
            until("the clipboard", || holds(OpenClipboard(window) != 0, "it is held"));
            Self(window)
        }
    }

    /// The format that programs know by `name`.
    pub fn format(name: &str) -> u32 {
        // SAFETY: it only reads the string.
        unsafe { RegisterClipboardFormatW(wide(name).as_ptr()) }
    }

    /// `text` as [`Self::TEXT`] holds it.
    pub fn text(text: &str) -> Vec<u8> {
        wide(text).into_iter().flat_map(u16::to_le_bytes).collect()
    }

    /// Makes it hold these formats alone, or nothing.
    pub fn set(&self, contents: &[(u32, Vec<u8>)]) {
        // SAFETY: each piece of memory has room for its bytes, and becomes the clipboard's.
        unsafe {
            assert_ne!(EmptyClipboard(), 0);
            for (format, bytes) in contents {
                let data = GlobalAlloc(GMEM_MOVEABLE, bytes.len());
                GlobalLock(data).cast::<u8>().copy_from(bytes.as_ptr(), bytes.len());
                GlobalUnlock(data);
                assert!(!SetClipboardData(*format, data).is_null());
            }
        }
    }

    /// Every format that it offers, with its data. A bitmap's handle and its palette are given none.
    pub fn contents(&self) -> BTreeMap<u32, Vec<u8>> {
        // SAFETY: the data stays while the clipboard is open, and no more is read than its size.
        let data = |format: u32| unsafe {
            if [CF_BITMAP, CF_PALETTE].contains(&(format as u16)) {
                return Vec::new();
            }
            let data = GetClipboardData(format);
            assert!(!data.is_null(), "format {format} has no data");
            let bytes = std::slice::from_raw_parts(GlobalLock(data).cast::<u8>(), GlobalSize(data)).to_vec();
            GlobalUnlock(data);
            bytes
        };
        // SAFETY: it touches no memory of ours.
        let formats = std::iter::successors(Some(0), |&last| Some(unsafe { EnumClipboardFormats(last) }));
        formats.skip(1).take_while(|&format| format != 0).map(|format| (format, data(format))).collect()
    }
}

impl Drop for Clipboard {
    fn drop(&mut self) {
        // SAFETY: the window is this thread's, and is not used again.
        unsafe {
            CloseClipboard();
            DestroyWindow(self.0);
        }
    }
}
