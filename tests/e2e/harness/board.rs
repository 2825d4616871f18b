//! The far end of a serial line, on a pty pair. Its port is the link `tty` in the world's folder.

use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{grantpt, ptsname, unlockpt};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr};

use super::{Terminal, World, holds, until};

/// A port on loopback that was free just now.
pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

#[derive(Default)]
pub struct Wiring {
    /// The program that has the console, and how much of its output has been passed on.
    console: Option<(Terminal, usize)>,
    received: Vec<u8>,
    /// Whether it takes 16 bytes each 10 ms, and loses the rest.
    pub small_fifo: bool,
    /// A byte that is lost once.
    pub loses: Option<u8>,
    /// A message that is printed once, right after this output.
    pub cuts_in: Option<(String, String)>,
}

pub struct Board {
    master: Arc<File>,
    /// Without it the master would hang up whenever the port is closed.
    _slave: OwnedFd,
    link: PathBuf,
    wiring: Arc<Mutex<Wiring>>,
}

fn relay(master: &Weak<File>, wiring: &Mutex<Wiring>) {
    while let Some(master) = master.upgrade() {
        let (mut wiring, mut buffer) = (wiring.lock().unwrap(), [0; 4096]);
        let count = (&*master).read(&mut buffer).unwrap_or(0);
        let mut taken = buffer[..count.min(if wiring.small_fifo { 16 } else { count })].to_vec();
        if let Some(at) = taken.iter().position(|&byte| Some(byte) == wiring.loses) {
            taken.remove(at);
            wiring.loses = None;
        }
        wiring.received.extend(&taken);
        let Wiring { console, cuts_in, .. } = &mut *wiring;
        if let Some((console, passed)) = console {
            console.press(taken);
            let mut output = console.bytes().split_off(*passed);
            *passed += output.len();
            let found = |(after, _): &(String, String)| {
                memchr::memmem::find(&output, after.as_bytes()).map(|at| at + after.len())
            };
            if let Some(at) = cuts_in.as_ref().and_then(found) {
                output.splice(at..at, cuts_in.take().unwrap().1.into_bytes());
            }
            write_all(&master, &output);
        }
        let pause = Duration::from_millis(if wiring.small_fifo { 10 } else { 1 });
        drop((wiring, master));
        std::thread::sleep(pause);
    }
}

fn write_all(mut master: &File, mut bytes: &[u8]) {
    while !bytes.is_empty() {
        bytes = &bytes[until("room", || master.write(bytes).map_err(|error| error.to_string()))..];
    }
}

impl Board {
    /// Plugs one in that only records what it is sent. Dropping it unplugs it.
    pub fn plug(world: &World) -> Self {
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let master = rustix::fs::open("/dev/ptmx", flags | OFlags::NONBLOCK, Mode::empty()).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        let path = ptsname(&master, Vec::new()).unwrap().into_string().unwrap();
        let slave = rustix::fs::open(&path, flags, Mode::empty()).unwrap();
        let mut settings = tcgetattr(&slave).unwrap();
        settings.make_raw();
        tcsetattr(&slave, OptionalActions::Now, &settings).unwrap();
        std::os::unix::fs::symlink(path, world.path("tty")).unwrap();
        let (master, wiring) = (Arc::new(File::from(master)), Arc::default());
        let (weak, shared) = (Arc::downgrade(&master), Arc::clone(&wiring));
        std::thread::spawn(move || relay(&weak, &shared));
        Self { master, _slave: slave, link: world.path("tty"), wiring }
    }

    /// Gives its console to `words`.
    pub fn boot(&self, world: &World, words: &[&str]) {
        self.wiring().console = Some((Terminal::start(world, words), 0));
    }

    pub fn wiring(&self) -> std::sync::MutexGuard<'_, Wiring> {
        self.wiring.lock().unwrap()
    }

    pub fn print(&self, bytes: impl AsRef<[u8]>) {
        write_all(&self.master, bytes.as_ref());
    }

    pub fn received(&self) -> Vec<u8> {
        self.wiring().received.clone()
    }

    /// Waits until all that it has received is `bytes`.
    #[track_caller]
    pub fn has_received(&self, bytes: impl AsRef<[u8]>) {
        until("the bytes", || holds(self.received() == bytes.as_ref(), self.received().escape_ascii().to_string()));
    }

    pub fn settings(&self) -> Termios {
        tcgetattr(&*self.master).unwrap()
    }
}

impl Drop for Board {
    /// The link goes first, or ser2net would open the pty of whichever test gets this one's number.
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.link);
    }
}
