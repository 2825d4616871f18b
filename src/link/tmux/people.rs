//! What those who are attached to tmux are shown, and what they are spared.

use std::cell::Cell;
use std::process::Child;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};

use super::{Tmux, input};
use crate::link::Popup;
use crate::model::{Key, Size};
use crate::sys::pane::Fifo;
use crate::tmux::{self, Control, Viewer, words};

/// Makes a popup a terminal for whoever holds two named pipes, until they let go of the second. A dot comes first,
/// and then the keys that were pressed while it opened, even if they have let go by then.
const RELAY: &str = r#"test -p "$1" && exec 4<"$2" 3>"$1" 5<&0 && stty raw -echo min 0 time 0 && printf . >&3 &&
                       cat -u >&3 && stty min 1 && { cat -u <&5 >&3 & exec cat -u <&4 3>&-; }"#;

/// How long a popup gets to open and to close, and how often its client is looked at meanwhile.
const OPENING: Duration = Duration::from_secs(3);
const CLOSING: Duration = Duration::from_millis(500);
const LOOK: Duration = Duration::from_millis(20);

/// How often the panes under a popup of tmux 3.2's are drawn, while they print.
const REDRAW: SignedDuration = SignedDuration::from_millis(100);

/// Keeps the panes under a popup going in tmux 3.2, which draws them only when it is told to.
struct Redrawing {
    control: Weak<Control>,
    viewer: Viewer,
    last: Cell<Timestamp>,
}

impl Redrawing {
    fn keep_up(&self) {
        let (now, Viewer { session_id, tty, .. }) = (Timestamp::now(), &self.viewer);
        if now.duration_since(self.last.get()).abs() >= REDRAW {
            let has_printed = format!("#{{e|>=:#{{window_activity}},{}}}", self.last.replace(now).as_second());
            let redraw = tmux::line(&[words(&["refresh-client", "-t", tty])]);
            let command = words(&["if-shell", "-F", "-t", &format!("{session_id}:"), &has_printed, &redraw]);
            let _ = self.control.upgrade().map(|control| control.ask(&tmux::line(&[command])));
        }
    }
}

/// Where a pane's cursor is, and what its row has.
pub struct Cursor {
    has_alternate: bool,
    column: usize,
    line: usize,
    text: Vec<u8>,
}

pub struct Window {
    /// It runs for as long as the popup is up.
    client: Child,
    keys: Fifo,
    screen: Option<Fifo>,
    redrawing: Option<Redrawing>,
}

impl Popup for Window {
    fn write(&self, text: &str) {
        let _ = self.screen.as_ref().map(|screen| screen.write(text.as_bytes()));
    }

    fn read(&self, buffer: &mut [u8], timeout: Duration) -> Option<usize> {
        self.redrawing.iter().for_each(Redrawing::keep_up);
        self.keys.read(buffer, Some(timeout))
    }

    fn close(mut self: Box<Self>) -> Vec<u8> {
        let (mut rest, mut buffer) = (Vec::new(), [0; 256]);
        self.screen = None;
        while let Some(count @ 1..) = self.read(&mut buffer, CLOSING) {
            rest.extend(&buffer[..count]);
        }
        rest
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        self.screen = None;
        let start = Instant::now();
        while matches!(self.client.try_wait(), Ok(None)) && start.elapsed() < CLOSING {
            std::thread::sleep(LOOK / 20);
        }
        let _ = self.client.kill().and_then(|()| self.client.wait());
    }
}

impl Tmux {
    /// None if the viewer has something else up, such as a menu.
    pub(super) fn open_popup(&self, viewer: &Viewer, size: Size) -> Option<Window> {
        let ((keys, keys_path), (screen, screen_path)) = (self.fifo().ok()?, self.fifo().ok()?);
        // Away from the cursor. tmux takes the place of the bottom edge, and draws a border.
        let bottom = if viewer.cursor_row < viewer.size.rows / 2 { viewer.size.rows.saturating_sub(1) } else { 0 };
        let [width, height, bottom] = [size.cols + 2, size.rows + 2, bottom].map(|number| number.to_string());
        let popup = [
            "display-popup",
            "-E",
            "-c",
            &viewer.tty,
            "-d",
            "/",
            "-w",
            &width,
            "-h",
            &height,
            "-x",
            "0",
            "-y",
            &bottom,
        ];
        let control = Arc::downgrade(&self.control().ok()?);
        let redrawing =
            viewer.is_oldest.then(|| Redrawing { control, viewer: viewer.clone(), last: Timestamp::now().into() });
        let client =
            self.server.begin(words(&[&popup[..], &["/bin/sh", "-c", RELAY, "sh", &keys_path, &screen_path]].concat()));
        let (mut window, start) =
            (Window { client: client.ok()?, keys, screen: Some(screen), redrawing }, Instant::now());
        while window.keys.read(&mut [0], Some(LOOK))? == 0 {
            (matches!(window.client.try_wait(), Ok(None)) && start.elapsed() < OPENING).then_some(())?;
        }
        window.keys.seal();
        window.screen.iter_mut().for_each(Fifo::unname);
        Some(window)
    }

    pub(super) fn give_keys(&self, viewer: &Viewer, keys: &[u8]) {
        let prefix = viewer.prefix.parse().ok().and_then(Key::control_byte);
        let commands = match keys {
            [] => return,
            [key] if Some(*key) == prefix => vec![words(&["switch-client", "-c", &viewer.tty, "-T", "prefix"])],
            _ => keys.chunks(1 << 10).map(|keys| input::keys(&format!("%{}", viewer.pane), keys)).collect(),
        };
        let _ = self.ask(&commands);
    }

    fn cursor(&self) -> Option<Cursor> {
        let format = "#{alternate-screen} #{cursor_x} #{cursor_y} #{history_size}";
        let commands = [
            words(&["display-message", "-p", "-t", &self.pane, format]),
            words(&["capture-pane", "-pe", "-t", &self.pane]),
        ];
        let [facts, screen] = &self.ask(&commands).ok()?[..] else { return None };
        let numbers: Vec<usize> =
            str::from_utf8(facts).ok()?.split(' ').filter_map(|number| number.parse().ok()).collect();
        let [alternate, column, row, history] = numbers[..] else { return None };
        let text = screen.split(|&byte| byte == b'\n').nth(row)?.into();
        Some(Cursor { has_alternate: alternate == 1, column, line: history + row, text })
    }

    pub(super) fn use_alternate_screen(&self) -> bool {
        let main_cursor = self.cursor().filter(|_| self.tty.print(b"\x1b[?1049h").is_ok());
        let has_switched = main_cursor.is_some();
        self.state().main_cursor = main_cursor;
        has_switched
    }

    /// Without that screen, what has scrolled out of sight can't be erased.
    pub(super) fn stop_wrapping(&self) {
        if self.state().main_cursor.as_ref().is_some_and(|then| !then.has_alternate) {
            let _ = self.tty.print(b"\x1b[?7l");
        }
    }

    pub(super) fn leave_alternate_screen(&self, bytes: &[u8]) {
        let Some(then) = self.state().main_cursor.take() else { return };
        // Where the person has turned that screen off, what is still in sight is erased instead.
        let now = (!then.has_alternate).then(|| self.cursor()).flatten().filter(|now| now.line > then.line);
        let erase = now.map(|now| {
            let (up, right) =
                (format!("\x1b[{}A\r\x1b[J", now.line - then.line), format!("\x1b[m\x1b[{}G", then.column + 1));
            [up.as_bytes(), &then.text, right.as_bytes()].concat()
        });
        let wrap: &[u8] = if then.has_alternate { b"" } else { b"\x1b[?7h" };
        let _ = self.tty.print(&[wrap, &erase.unwrap_or_default()[..], b"\x1b[?1049l", bytes].concat());
    }
}
