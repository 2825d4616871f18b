//! The person's terminal: the console that is our stdin and stdout, made to speak as a Unix terminal does.
//!
//! A process that is attached to a console ends with it. So a host isn't, and its output comes through a pipe.

use parking_lot::Mutex;
use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use windows_sys::Win32::System::Console::{
    CONSOLE_MODE, CONSOLE_SCREEN_BUFFER_INFO, DISABLE_NEWLINE_AUTO_RETURN, ENABLE_ECHO_INPUT, ENABLE_LINE_INPUT,
    ENABLE_PROCESSED_INPUT, ENABLE_PROCESSED_OUTPUT, ENABLE_VIRTUAL_TERMINAL_INPUT, ENABLE_VIRTUAL_TERMINAL_PROCESSING,
    ENABLE_WINDOW_INPUT, GetConsoleMode, GetConsoleScreenBufferInfo, INPUT_RECORD, KEY_EVENT, KEY_EVENT_RECORD,
    LEFT_CTRL_PRESSED, RIGHT_CTRL_PRESSED, ReadConsoleInputW, SetConsoleMode, WINDOW_BUFFER_SIZE_EVENT, WriteConsoleW,
};
use windows_sys::Win32::UI::Input::KeyboardAndMouse::{VK_2, VK_MENU, VK_SPACE};

use super::signals::{self, Signal};
use super::{check, signalled, thread};
use crate::model::{Code, Error, Result, Size};

/// The modes in which a console acts on escape sequences, and on a line feed, as a terminal does.
const TERMINAL: CONSOLE_MODE =
    ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING | DISABLE_NEWLINE_AUTO_RETURN;

const CTRL_KEYS: u32 = LEFT_CTRL_PRESSED | RIGHT_CTRL_PRESSED;

const COPY_BYTES: usize = 16 << 10;

/// How long the rest of a host's output is waited for, once it has paused.
const SETTLING: Duration = Duration::from_millis(500);

fn mode(console: &impl AsRawHandle) -> io::Result<CONSOLE_MODE> {
    let mut mode = 0;
    // SAFETY: it writes only to `mode`.
    check(unsafe { GetConsoleMode(console.as_raw_handle(), &mut mode) }).map(|()| mode)
}

fn set_mode(console: &impl AsRawHandle, mode: CONSOLE_MODE) -> io::Result<()> {
    // SAFETY: it touches no memory of ours.
    check(unsafe { SetConsoleMode(console.as_raw_handle(), mode) })
}

/// Says that a session starts in the person's console. That has no settings which a pseudoconsole could take over.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {}

impl Settings {
    /// Those of stdin, if it is a console.
    pub fn of_input() -> Option<Self> {
        mode(&io::stdin()).ok().map(|_| Self {})
    }
}

/// Refuses what `wrap` can't pass through. A pseudoconsole takes keys and gives a picture, so it is no part of a pipe.
pub fn check_wrappable() -> Result<()> {
    let message = "on Windows, wrap needs a console as its input and output; run it in Windows Terminal without a \
                   pipe or a redirection, or use `pairtty spawn`";
    mode(&io::stdin()).and(mode(&io::stdout())).map(drop).map_err(|_| Error::new(Code::Unsupported, message))
}

static IS_RAW: AtomicBool = AtomicBool::new(false);

/// Whether this process has the console in raw mode.
pub(super) fn is_raw() -> bool {
    IS_RAW.load(Ordering::Acquire)
}

/// Keeps the console in raw mode, until it is dropped.
pub struct Raw {
    input: CONSOLE_MODE,
    output: CONSOLE_MODE,
}

impl Raw {
    pub fn enter() -> io::Result<Self> {
        let raw = Self { input: mode(&io::stdin())?, output: mode(&io::stdout())? };
        IS_RAW.store(true, Ordering::Release);
        raw.renew()?;
        Ok(raw)
    }

    /// Sets raw mode again.
    pub fn renew(&self) -> io::Result<()> {
        let cooked = ENABLE_ECHO_INPUT | ENABLE_LINE_INPUT | ENABLE_PROCESSED_INPUT;
        set_mode(&io::stdin(), self.input & !cooked | ENABLE_VIRTUAL_TERMINAL_INPUT | ENABLE_WINDOW_INPUT)?;
        set_mode(&io::stdout(), self.output | TERMINAL)
    }
}

impl Drop for Raw {
    fn drop(&mut self) {
        let _ = (set_mode(&io::stdin(), self.input), set_mode(&io::stdout(), self.output));
        IS_RAW.store(false, Ordering::Release);
    }
}

/// A console has no background.
pub fn in_foreground() -> bool {
    true
}

/// Whether `path` is the device of the terminal that is our stdin. A console has no name of its own.
pub fn is_input(_path: &std::path::Path) -> bool {
    false
}

pub fn output_is_terminal() -> bool {
    io::stdout().is_terminal()
}

/// The window's size, if there is a window.
pub fn size() -> Option<Size> {
    let window = [io::stdout().as_raw_handle(), io::stderr().as_raw_handle()].into_iter().find_map(|console| {
        let mut found = CONSOLE_SCREEN_BUFFER_INFO::default();
        // SAFETY: it writes only to `found`.
        check(unsafe { GetConsoleScreenBufferInfo(console, &mut found) }).ok().map(|()| found.srWindow)
    })?;
    let side = |first: i16, last: i16| u16::try_from(last - first + 1).ok().filter(|&side| side > 0);
    Some(Size { cols: side(window.Left, window.Right)?, rows: side(window.Top, window.Bottom)?, width: 0, height: 0 })
}

/// What has been typed and not read, and the first half of a character whose second is yet to come.
static TYPED: Mutex<(VecDeque<u8>, Option<u16>)> = Mutex::new((VecDeque::new(), None));

/// Waits until stdin has something to read, or has ended. False if `timeout` passed first.
pub fn input_ready(timeout: Option<Duration>) -> bool {
    let is_left = !TYPED.lock().0.is_empty();
    is_left || signalled(&io::stdin(), timeout)
}

/// What a key's event types. Escape sequences come as one event for each of their characters.
fn typed_by(key: &KEY_EVENT_RECORD) -> impl Iterator<Item = u16> + use<> {
    // SAFETY: the wide call fills in the wide character, and any bits are a valid one.
    let unit = unsafe { key.uChar.UnicodeChar };
    let types = match (key.bKeyDown != 0, unit) {
        (true, 0) => matches!(key.wVirtualKeyCode, VK_2 | VK_SPACE) && key.dwControlKeyState & CTRL_KEYS != 0,
        (true, _) => true,
        // A character that is typed by its number comes when Alt is let go.
        (false, _) => key.wVirtualKeyCode == VK_MENU && unit != 0,
    };
    std::iter::repeat_n(unit, if types { key.wRepeatCount.max(1).into() } else { 0 })
}

/// Reads from stdin. None means its end, and 0 that there was nothing after all.
pub fn read(buffer: &mut [u8]) -> Option<usize> {
    let (bytes, half) = &mut *TYPED.lock();
    if bytes.is_empty() {
        let (mut events, mut count) = ([INPUT_RECORD::default(); 1024], 0);
        let (console, room) = (io::stdin().as_raw_handle(), events.len() as u32);
        // SAFETY: it writes within `events`, whose length it is told, and to `count`.
        check(unsafe { ReadConsoleInputW(console, events.as_mut_ptr(), room, &mut count) }).ok()?;
        let mut units = Vec::from_iter(half.take());
        for event in &events[..count as usize] {
            match u32::from(event.EventType) {
                // SAFETY: its type says that it is a key's.
                KEY_EVENT => units.extend(typed_by(unsafe { &event.Event.KeyEvent })),
                WINDOW_BUFFER_SIZE_EVENT => drop(signals::deliver(Signal::Resized)),
                _ => {}
            }
        }
        *half = units.pop_if(|last| (0xd800..0xdc00).contains(last));
        bytes.extend(String::from_utf16_lossy(&units).bytes());
    }
    bytes.read(buffer).ok()
}

/// Tells that more of a host's output has come, and ends when all of it has been shown.
static COPYING: Mutex<Option<Receiver<()>>> = Mutex::new(None);

/// Leads to our stdout, for a host to write to.
pub struct Output(pub(super) File);

impl Output {
    pub fn open() -> io::Result<Self> {
        let ((mut reader, writer), (progress, copying)) = (io::pipe()?, mpsc::sync_channel(1));
        thread("output", move || {
            let mut buffer = vec![0; COPY_BYTES];
            while let Ok(count @ 1..) = reader.read(&mut buffer) {
                let _ = progress.try_send(());
                if write(&buffer[..count]).is_err() {
                    break;
                }
            }
        })?;
        *COPYING.lock() = Some(copying);
        Ok(Self(OwnedHandle::from(writer).into()))
    }

    /// Writes some of `bytes`. It blocks, as writing to a console does.
    pub fn try_write(&self, bytes: &[u8]) -> io::Result<usize> {
        (&self.0).write(bytes)
    }

    /// A host writes to a pipe here, and can't reach the console's modes.
    pub fn leave_raw(&self, _before: &Settings) {}

    /// More is always taken, in the end.
    pub fn wait_writable(&self, _timeout: Duration) -> bool {
        true
    }
}

/// Waits until what a host has written to its [`Output`] has been shown.
pub fn settle() {
    let Some(copying) = COPYING.lock().take() else { return };
    // It is no pause if a slow console is still taking a piece.
    let is_writing = |error| error == RecvTimeoutError::Timeout && UNFINISHED.is_locked();
    while copying.recv_timeout(SETTLING).map_or_else(is_writing, |()| true) {}
}

/// The start of a character whose rest is yet to be written.
static UNFINISHED: Mutex<Vec<u8>> = Mutex::new(Vec::new());

/// Writes all of `bytes` to stdout, unbuffered. A console gets them as characters, so its code page doesn't matter.
pub fn write(bytes: &[u8]) -> io::Result<()> {
    let (mut console, mut waiting) = (io::stdout(), UNFINISHED.lock());
    let Ok(before) = mode(&console) else { return console.write_all(bytes).and_then(|()| console.flush()) };
    waiting.extend(bytes);
    let tail = waiting.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
    let whole = waiting.len()
        - if str::from_utf8(tail).is_err_and(|error| error.error_len().is_none()) { tail.len() } else { 0 };
    let units: Vec<u16> = String::from_utf8_lossy(&waiting[..whole]).encode_utf16().collect();
    waiting.drain(..whole);
    if before | TERMINAL == before {
        return write_units(&units);
    }
    set_mode(&console, before | TERMINAL)?;
    write_units(&units).and(set_mode(&console, before))
}

fn write_units(mut units: &[u16]) -> io::Result<()> {
    while !units.is_empty() {
        let (console, mut count) = (io::stdout().as_raw_handle(), 0);
        // SAFETY: it reads within `units`, whose length it is told, and writes to `count`.
        check(unsafe { WriteConsoleW(console, units.as_ptr(), units.len() as u32, &mut count, std::ptr::null()) })?;
        units = units.get(count as usize..).filter(|_| count > 0).ok_or(io::ErrorKind::WriteZero)?;
    }
    Ok(())
}
