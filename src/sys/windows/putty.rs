//! PuTTY's windows, driven by the messages that its keyboard and its menu would send. None of it takes the focus.

use std::io;
use std::time::{Duration, Instant};

use windows_sys::Win32::Foundation::{ERROR_ACCESS_DENIED, HWND, LPARAM};
use windows_sys::Win32::UI::Input::KeyboardAndMouse::{
    GetAsyncKeyState, IsWindowEnabled, VK_CONTROL, VK_MENU, VK_RETURN, VK_SHIFT,
};
use windows_sys::Win32::UI::WindowsAndMessaging::{
    EnumWindows, GetClassNameW, GetForegroundWindow, GetPropW, GetWindowTextW, GetWindowThreadProcessId,
    IsWindowVisible, KF_EXTENDED, SMTO_ABORTIFHUNG, SMTO_ERRORONEXIT, SendMessageTimeoutW, SetPropW, WM_CHAR,
    WM_KEYDOWN, WM_SYSCOMMAND,
};
use windows_sys::core::BOOL;

use super::keys::{self, Press};
use super::{check, clipboard, inspect, is_error, wide};
use crate::model::{Code, Error, Result};
pub use crate::sys::window::WindowState;

/// The programs' files, without `.exe`, and the classes of their terminals. Their dialogs have other classes.
const PROGRAMS: [&str; 4] = ["putty", "puttytel", "kitty", "kitty_portable"];
const CLASSES: [&str; 3] = ["putty", "puttytel", "kitty"];

/// `IDM_COPYALL` and `IDM_CLRSB`, in PuTTY's windows/window.c.
const COPY_ALL: usize = 0x0170;
const CLEAR_SCROLLBACK: usize = 0x0060;

/// The property of a window that has been private. It lasts as long as the window does.
const PRIVATE: &str = "pairtty-hidden";

/// How long a window may take over one message.
const MAX_WAIT_MS: u32 = 5000;

/// How long a key waits for the person to let go of Shift, Ctrl or Alt.
const MODIFIED: Duration = Duration::from_secs(2);
const LOOK: Duration = Duration::from_millis(10);

/// One terminal window.
#[derive(Clone, Debug)]
pub struct Window {
    pub pid: u32,
    /// As it was when the window was listed. The far side can set it.
    pub title: String,
    /// The name of its program's file, like `putty.exe`.
    pub exe: String,
    handle: usize,
    class: String,
}

/// The visible terminal windows, by process id. Programs whose files have the `extra` names count too.
pub fn windows(extra: &[String]) -> Result<Vec<Window>> {
    unsafe extern "system" fn note(window: HWND, all: LPARAM) -> BOOL {
        // SAFETY: `all` is the vector below, which nothing else uses meanwhile.
        unsafe { (*(all as *mut Vec<HWND>)).push(window) };
        1
    }
    let mut all = Vec::<HWND>::new();
    // SAFETY: it calls `note` only before it returns.
    let listed = check(unsafe { EnumWindows(Some(note), &raw mut all as LPARAM) });
    listed.map_err(|error| Error::failed("list the desktop's windows", error))?;
    let mut windows: Vec<Window> = all.into_iter().filter_map(|handle| Window::at(handle, extra)).collect();
    windows.sort_by_key(|window| window.pid);
    Ok(windows)
}

fn stem(file: &str) -> String {
    let file = file.to_lowercase();
    file.strip_suffix(".exe").unwrap_or(&file).into()
}

/// The text that `get` has of a window. Neither function that it may be sends a message to another process.
fn text_of(window: HWND, get: unsafe extern "system" fn(HWND, *mut u16, i32) -> i32) -> String {
    let mut text = [0; 1024];
    // SAFETY: either writes within `text`, whose length it is told.
    let length = unsafe { get(window, text.as_mut_ptr(), text.len() as i32) };
    String::from_utf16_lossy(&text[..length.max(0) as usize])
}

/// 0 if there is no such window.
fn process_of(window: HWND) -> u32 {
    let mut pid = 0;
    // SAFETY: it writes only to `pid`.
    unsafe { GetWindowThreadProcessId(window, &mut pid) };
    pid
}

impl Window {
    fn at(handle: HWND, extra: &[String]) -> Option<Self> {
        // SAFETY: it touches no memory of ours.
        let pid = Some(process_of(handle)).filter(|_| unsafe { IsWindowVisible(handle) } != 0)?;
        let exe = inspect::program(pid)?.file_name()?.to_string_lossy().into_owned();
        let (class, program) = (text_of(handle, GetClassNameW), stem(&exe));
        let is_known = PROGRAMS.contains(&program.as_str()) || extra.iter().any(|name| stem(name) == program);
        // A fork names its class after itself, and a renamed file keeps the class that it had.
        let is_terminal = CLASSES.contains(&stem(&class).as_str()) || stem(&class) == program;
        let title = || text_of(handle, GetWindowTextW);
        (is_known && is_terminal).then(|| Self { pid, title: title(), exe, handle: handle as usize, class })
    }

    fn handle(&self) -> HWND {
        self.handle as HWND
    }

    /// Its title as it is now. None if it has closed.
    pub fn current_title(&self) -> Option<String> {
        let title = text_of(self.handle(), GetWindowTextW);
        (process_of(self.handle()) == self.pid).then_some(title)
    }

    pub fn state(&self) -> WindowState {
        // SAFETY: it touches no memory of ours.
        let is_enabled = unsafe { IsWindowEnabled(self.handle()) } != 0;
        match self.current_title() {
            None => WindowState::Closed,
            Some(title) if title.ends_with(&format!("{} (inactive)", self.class)) => WindowState::Inactive,
            Some(_) if is_enabled => WindowState::Alive,
            Some(_) => WindowState::Blocked,
        }
    }

    pub fn is_in_front(&self) -> bool {
        // SAFETY: it touches no memory of ours.
        unsafe { GetForegroundWindow() == self.handle() }
    }

    pub fn note_private(&self) {
        // SAFETY: it only reads the string, and the value is never used as an address.
        unsafe { SetPropW(self.handle(), wide(PRIVATE).as_ptr(), std::ptr::without_provenance_mut(1)) };
    }

    /// Whether its scrollback may have what was printed in private.
    pub fn was_private(&self) -> bool {
        // SAFETY: it only reads the string.
        !unsafe { GetPropW(self.handle(), wide(PRIVATE).as_ptr()) }.is_null()
    }

    fn refusal(&self, code: Code, what: &str) -> Error {
        Error::new(code, format!("the PuTTY window of process {} {what}", self.pid))
    }

    fn closed(&self) -> Error {
        self.refusal(Code::Ended, "has closed; list the windows again")
    }

    /// Fails unless what is typed would be sent on. A dead session swallows it.
    pub fn check_alive(&self) -> Result<()> {
        Err(match self.state() {
            WindowState::Alive => return Ok(()),
            WindowState::Blocked => self.refusal(
                Code::Unreachable,
                "is behind a dialog, as when its connection has failed; ask the person to look at it",
            ),
            WindowState::Inactive => {
                self.refusal(Code::Ended, "has lost its connection; ask the person to restart its session")
            }
            WindowState::Closed => self.closed(),
        })
    }

    /// Returns once the window has acted on the message. Posted ones could overtake each other.
    fn message(&self, message: u32, first: usize, second: isize) -> Result<()> {
        // Its handle may be another window's by now.
        if process_of(self.handle()) != self.pid {
            return Err(self.closed());
        }
        let flags = SMTO_ABORTIFHUNG | SMTO_ERRORONEXIT;
        // SAFETY: none of our messages has a pointer in it.
        let sent = unsafe { SendMessageTimeoutW(self.handle(), message, first, second, flags, MAX_WAIT_MS, &mut 0) };
        let error = io::Error::last_os_error();
        Err(match sent {
            1.. | ..0 => return Ok(()),
            0 if self.state() == WindowState::Closed => self.closed(),
            0 if is_error(&error, ERROR_ACCESS_DENIED) => self.refusal(
                Code::Denied,
                "runs as administrator, and pairtty doesn't; ask the person to start both alike",
            ),
            0 => self.refusal(Code::Unreachable, "doesn't answer; try again, or ask the person to look at it"),
        })
    }

    /// PuTTY adds the modifiers that are held in its window to any key, and Alt would make F4 close it.
    fn wait_for_modifiers(&self) -> Result<()> {
        // SAFETY: it touches no memory of ours.
        let is_held = |key| unsafe { GetAsyncKeyState(i32::from(key)) } < 0;
        let start = Instant::now();
        while self.is_in_front() && [VK_SHIFT, VK_CONTROL, VK_MENU].into_iter().any(is_held) {
            if start.elapsed() > MODIFIED {
                return Err(self.refusal(Code::PersonTyping, "has Shift, Ctrl or Alt held down in it; try again"));
            }
            std::thread::sleep(LOOK);
        }
        Ok(())
    }

    fn press(&self, press: Press) -> Result<()> {
        let (key, flags) = match press {
            Press::Character(c) => {
                return c.encode_utf16(&mut [0; 2]).iter().try_for_each(|&unit| self.message(WM_CHAR, unit.into(), 1));
            }
            Press::Key(key) => (key, 0),
            Press::Extended(key) => (key, KF_EXTENDED),
        };
        self.wait_for_modifiers()?;
        self.message(WM_KEYDOWN, key.into(), 1 | (flags as isize) << 16)
    }

    /// Types `bytes`, which are UTF-8 with xterm's sequences for keys. Returns how many were taken: all but an
    /// unfinished character at their end. An error after the first key says how many were typed.
    pub fn send(&self, bytes: &[u8]) -> Result<usize> {
        let text = match str::from_utf8(bytes) {
            Ok(text) => text,
            Err(error) if error.error_len().is_none() => {
                str::from_utf8(&bytes[..error.valid_up_to()]).unwrap_or_default()
            }
            Err(_) => return Err(Error::new(Code::Unsupported, "PuTTY can be typed only text, in UTF-8")),
        };
        let (mut typed, mut is_line_start) = (0, true);
        while let Some((press, size)) = keys::first(&text[typed..]) {
            let alive = if is_line_start { self.check_alive() } else { Ok(()) };
            alive.and_then(|()| self.press(press)).map_err(|error| match typed {
                0 => error,
                _ => {
                    Error::new(error.code, format!("only the first {typed} bytes were typed, since {}", error.message))
                }
            })?;
            (typed, is_line_start) = (typed + size, press == Press::Key(VK_RETURN));
        }
        Ok(typed)
    }

    /// Its scrollback and its screen, with wrapped lines joined and `\n` after each line. A dead session still has
    /// them. It costs the person their selection in the window.
    pub fn copy_all(&self) -> Result<String> {
        let text = clipboard::text_from(self.handle(), || self.message(WM_SYSCOMMAND, COPY_ALL, 0))?;
        Ok(text.replace("\r\n", "\n"))
    }

    pub fn clear_scrollback(&self) -> Result<()> {
        self.message(WM_SYSCOMMAND, CLEAR_SCROLLBACK, 0)
    }
}
