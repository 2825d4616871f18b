//! Real PuTTY, connected raw to a loopback port of the test's. The test is its far side, or joins it to a Linux command.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

use pairtty::__putty::{self as sys, Window, WindowState};
use windows_sys::Win32::System::Registry::*;
use windows_sys::Win32::System::Threading::{CreateProcessW, PROCESS_INFORMATION, STARTUPINFOW};
use windows_sys::Win32::UI::WindowsAndMessaging::*;

use super::{Clipboard, ROOT, World, holds, kill, on_a_drive, until, wide};

/// Its prompt is `$ `.
pub const BASH: &[&str] = &["bash", "--norc", "--noprofile"];

/// The Linux path of a file in this project.
pub fn linux_path(file: &str) -> String {
    format!("{ROOT}/{file}")
}

/// What `scripts/windows` sets.
fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; scripts/windows sets it"))
}

/// The sole right to the windows and the clipboard, which all tests share.
pub struct Desktop(#[expect(dead_code, reason = "held to be dropped")] MutexGuard<'static, ()>);

impl Desktop {
    /// Waits for it, and empties the clipboard.
    pub fn take() -> Self {
        static DESKTOP: Mutex<()> = Mutex::new(());
        let desktop = Self(DESKTOP.lock().unwrap_or_else(PoisonError::into_inner));
        desktop.clipboard().set(&[]);
        desktop
    }

    pub fn clipboard(&self) -> Clipboard {
        Clipboard::hold()
    }

    /// The file `putty.exe` or `puttytel.exe`.
    pub fn program(name: &str) -> PathBuf {
        Path::new(&setting("PUTTY_FOLDER")).join(name)
    }

    /// Opens a window of 80 by 24 with this title, whose far side is the test.
    pub fn putty(&self, world: &World, title: &str) -> Putty<'_> {
        self.open(world, &Self::program("putty.exe"), title, &[])
    }

    /// The same for any `program`, with more of PuTTY's saved settings, such as `ScrollbackLines`.
    pub fn open(&self, world: &World, program: &Path, title: &str, numbers: &[(&str, u32)]) -> Putty<'_> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let session = format!("pairtty-test-{port}");
        let key = wide(format!(r"Software\SimonTatham\PuTTY\Sessions\{session}"));
        let save = |name: &str, kind, data: &[u8]| {
            let (name, size) = (wide(name), data.len() as u32);
            // SAFETY: it only reads the strings and the data.
            let failure = unsafe {
                RegSetKeyValueW(HKEY_CURRENT_USER, key.as_ptr(), name.as_ptr(), kind, data.as_ptr().cast(), size)
            };
            assert_eq!(failure, 0);
        };
        for (name, text) in [("HostName", "127.0.0.1"), ("Protocol", "raw"), ("LineCodePage", "UTF-8")] {
            save(name, REG_SZ, &Clipboard::text(text));
        }
        // For the first two, 1 is off.
        let usual =
            [("LocalEcho", 1), ("LocalEdit", 1), ("CloseOnExit", 0), ("WarnOnClose", 0), ("PortNumber", port.into())];
        usual.iter().chain(numbers).for_each(|(name, number)| save(name, REG_DWORD, &number.to_le_bytes()));

        let child = world.start(Command::new(program).args(["-load", &session]));
        let mut wire = accept(&listener);
        write!(wire, "\x1b]0;{title}\x07").unwrap();
        // SAFETY: it only reads the string.
        assert_eq!(unsafe { RegDeleteKeyW(HKEY_CURRENT_USER, key.as_ptr()) }, 0);
        let extra = [program.file_name().unwrap().to_str().unwrap().to_owned()];
        let window = until("its window", || {
            let windows = sys::windows(&extra).unwrap();
            windows
                .iter()
                .find(|window| window.pid == child.id() && window.title == title)
                .cloned()
                .ok_or(format!("{windows:?}"))
        });
        let typed = Arc::<Mutex<Typed>>::default();
        let (mut from, to) = (wire.try_clone().unwrap(), Arc::clone(&typed));
        let reader = std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = from.read(&mut buffer) {
                let Typed { bytes, far } = &mut *to.lock().unwrap();
                bytes.extend(&buffer[..count]);
                far.iter_mut().for_each(|far| _ = far.write_all(&buffer[..count]));
            }
        });
        Putty { window, child, wire, typed, threads: vec![reader], _desktop: self }
    }
}

fn accept(listener: &TcpListener) -> TcpStream {
    listener.set_nonblocking(true).unwrap();
    let (stream, _) = until("a connection", || listener.accept().map_err(|error| error.to_string()));
    stream.set_nonblocking(false).and_then(|()| stream.set_nodelay(true)).unwrap();
    stream
}

/// What PuTTY has sent, and where that is passed on to.
#[derive(Default)]
struct Typed {
    bytes: Vec<u8>,
    far: Option<TcpStream>,
}

pub struct Putty<'a> {
    pub window: Window,
    child: Child,
    wire: TcpStream,
    typed: Arc<Mutex<Typed>>,
    threads: Vec<JoinHandle<()>>,
    _desktop: &'a Desktop,
}

impl Putty<'_> {
    /// Makes a Linux command on a pty the far side, with the world's folder as its own. Only Wine can.
    pub fn running(mut self, world: &World, words: &[&str]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (python, port) = (setting("LINUX_PYTHON"), listener.local_addr().unwrap().port().to_string());
        let script = linux_path("tests/windows/far.py");
        let all = [&[python.as_str(), &script, &port], words].concat();
        assert!(all.iter().all(|word| !word.contains('\\')), "{words:?} has a backslash");
        let mut line = wide(all.iter().map(|word| format!("\"{}\" ", word.replace('"', "\\\""))).collect::<String>());
        let (program, folder) = (wide(on_a_drive(&python)), wide(world.path("")));
        let startup = STARTUPINFOW { cb: size_of::<STARTUPINFOW>() as u32, ..STARTUPINFOW::default() };
        // SAFETY: all that it is given outlives the call. For a Linux program it returns no handles.
        let started = unsafe {
            let (line, found) = (line.as_mut_ptr(), &mut PROCESS_INFORMATION::default());
            CreateProcessW(program.as_ptr(), line, null(), null(), 0, 0, null(), folder.as_ptr(), &startup, found)
        };
        assert_ne!(started, 0, "{}", std::io::Error::last_os_error());
        let (mut far, mut wire) = (accept(&listener), self.wire.try_clone().unwrap());
        self.typed.lock().unwrap().far = Some(far.try_clone().unwrap());
        self.threads.push(std::thread::spawn(move || {
            let _ = std::io::copy(&mut far, &mut wire);
            let _ = wire.shutdown(Shutdown::Write);
            // It closes once it has ended its processes.
            let _ = std::io::copy(&mut far, &mut std::io::sink());
        }));
        self
    }

    /// Sends output, as the far side.
    pub fn print(&self, text: &str) {
        (&self.wire).write_all(text.as_bytes()).unwrap();
    }

    /// All that PuTTY has sent to the far side.
    pub fn typed(&self) -> String {
        String::from_utf8_lossy(&self.typed.lock().unwrap().bytes).into()
    }

    /// Waits until that is `text`.
    #[track_caller]
    pub fn has_typed(&self, text: &str) {
        until("the keys", || holds(self.typed() == text, (self.typed(), text)));
    }

    /// Waits until its text has `part`, and gives that text. It uses the clipboard, as pairtty does.
    #[track_caller]
    pub fn shows(&self, part: &str) -> String {
        until(part, || {
            let text = self.window.copy_all().map_err(|error| error.to_string())?;
            holds(text.contains(part), &text).map(|()| text)
        })
    }

    #[track_caller]
    fn becomes(&self, state: WindowState) {
        until("its new state", || holds(self.window.state() == state, self.window.state()));
    }

    /// Ends the connection from the far side, and waits for the dialog that says so.
    #[track_caller]
    pub fn end_connection(&self) {
        self.wire.shutdown(Shutdown::Write).unwrap();
        until("the dialog", || holds(self.dialog().is_some() && self.window.state() != WindowState::Alive, "none"));
    }

    fn dialog(&self) -> Option<windows_sys::Win32::Foundation::HWND> {
        let class = wide("#32770");
        // SAFETY: they only read the string, and write to `pid`.
        unsafe {
            let next = |&last: &_| Some(FindWindowExW(null_mut(), last, class.as_ptr(), null()));
            std::iter::successors(Some(null_mut()), next).skip(1).take_while(|found| !found.is_null()).find(|&found| {
                let mut pid = 0;
                GetWindowThreadProcessId(found, &mut pid);
                pid == self.window.pid && IsWindowVisible(found) != 0
            })
        }
    }

    /// Closes that dialog, which leaves the window inactive.
    #[track_caller]
    pub fn dismiss_dialog(&self) {
        // SAFETY: the message has no pointer in it.
        unsafe { PostMessageW(self.dialog().expect("a dialog"), WM_CLOSE, 0, 0) };
        until("the dialog's end", || holds(self.dialog().is_none(), "it is up"));
        self.becomes(WindowState::Inactive);
    }

    /// Ends the program.
    #[track_caller]
    pub fn close(&self) {
        kill(self.child.id());
        self.becomes(WindowState::Closed);
    }
}

impl Drop for Putty<'_> {
    fn drop(&mut self) {
        kill(self.child.id());
        let far = self.typed.lock().unwrap().far.take();
        far.into_iter().for_each(|far| _ = far.shutdown(Shutdown::Write));
        self.threads.drain(..).for_each(|thread| _ = thread.join());
    }
}
