//! What the `serialport` crate lacks: a wait that can be ended, and why a port can't be had.

use std::io::{self, PipeReader, PipeWriter, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::event::PollFlags;
use rustix::io::Errno;
use serialport::{SerialPort, SerialPortBuilder, TTYPort};

use super::os;

/// Where udev keeps the names that stay with a device, and with the socket that it is plugged into.
const STABLE: [&str; 2] = ["/dev/serial/by-id", "/dev/serial/by-path"];

/// How the names of ptys start, on Linux and on macOS.
const PTYS: [&str; 2] = ["/dev/pts/", "/dev/ttys"];

/// More links in a row than any system follows.
const LINKS: usize = 64;

/// An open port, which one thread may read while another writes.
pub struct Port {
    settings: parking_lot::Mutex<TTYPort>,
    fd: i32,
    interrupt: (PipeReader, PipeWriter),
}

impl Port {
    pub fn open(builder: SerialPortBuilder) -> serialport::Result<Self> {
        let (interrupt, port) = (io::pipe()?, builder.open_native()?);
        let port = Self { fd: port.as_raw_fd(), settings: port.into(), interrupt };
        rustix::io::ioctl_fionbio(port.fd(), true).map_err(io::Error::from)?;
        Ok(port)
    }

    fn fd(&self) -> BorrowedFd<'_> {
        // SAFETY: `settings` keeps it open for as long as this lives.
        unsafe { BorrowedFd::borrow_raw(self.fd) }
    }

    /// Tries `act` whenever the port is ready for `events`. It gives 0 once this is interrupted.
    fn when_ready(&self, events: PollFlags, mut act: impl FnMut() -> rustix::io::Result<usize>) -> io::Result<usize> {
        loop {
            match act() {
                Err(Errno::AGAIN | Errno::INTR) => {}
                done => return Ok(done?),
            }
            if !os::wait([(self.fd(), events), (self.interrupt.0.as_fd(), PollFlags::IN)], None)?[1].is_empty() {
                return Ok(0);
            }
        }
    }

    /// Waits for input. 0 means that there will be no more.
    pub fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        self.when_ready(PollFlags::IN, || rustix::io::read(self.fd(), &mut *buffer))
    }

    pub fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        self.when_ready(PollFlags::OUT, || rustix::io::write(self.fd(), bytes))
    }

    /// Ends every wait, for good.
    pub fn interrupt(&self) {
        let _ = (&self.interrupt.1).write(&[0]);
    }

    pub fn with<T>(&self, act: impl FnOnce(&mut dyn SerialPort) -> T) -> T {
        act(&mut *self.settings.lock())
    }
}

/// The port as a host must be told it, since that leaves its folder.
pub fn absolute(port: &str) -> String {
    std::path::absolute(port).map_or_else(|_| port.into(), |path| path.to_string_lossy().into())
}

/// The rate to open the port with. 0 leaves it as it is.
pub fn rate(port: &str, baud: u32) -> u32 {
    if os::PTYS_HAVE_RATES || Pseudo::of(port).is_none() { baud } else { 0 }
}

pub fn exists(port: &str) -> bool {
    Path::new(port).exists()
}

/// Which pty a port is, and by which links, each as its inode and the time of its making. Once a pty has closed, the next
/// terminal that anyone opens gets its number.
#[derive(Clone)]
pub struct Pseudo {
    links: Vec<Made>,
    pty: Made,
}

type Made = (u64, i64, i64);

impl Pseudo {
    /// None for a port that is no pty.
    pub fn of(port: &str) -> Option<Self> {
        let device = Path::new(port).canonicalize().ok()?;
        device.to_str().filter(|device| PTYS.iter().any(|start| device.starts_with(start)))?;
        let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
        let made = |path: PathBuf| path.symlink_metadata().ok().map(|it| (it.ino(), it.ctime(), it.ctime_nsec()));
        let mut links: Vec<Made> =
            std::iter::successors(Some(port.into()), follow).take(LINKS).map_while(made).collect();
        let pty = links.pop()?;
        Some(Self { links, pty })
    }

    /// Whether it has merely got the number of `earlier`: it is another pty, and nobody has linked the port to it.
    pub fn is_stranger_to(&self, earlier: &Self) -> bool {
        self.pty != earlier.pty && self.links == earlier.links
    }
}

/// The other names of a port, which outlast its being plugged in again. The best comes first.
pub fn stable_names(port: &str) -> Vec<String> {
    links_to(Path::new(port), &STABLE.map(Path::new))
}

fn links_to(port: &Path, folders: &[&Path]) -> Vec<String> {
    let Ok(port) = port.canonicalize() else { return Vec::new() };
    let within = |folder: &&Path| {
        let links = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let links = links.filter(|link| link.canonicalize().is_ok_and(|target| target == port));
        links.map(|link| link.to_string_lossy().into_owned()).min()
    };
    folders.iter().filter_map(within).collect()
}

/// The live process whose lock file claims the port, as minicom and cu have them (FHS 3.0, section 5.9).
pub fn locker(port: &str) -> Option<u32> {
    let name = Path::new(port).canonicalize().ok()?.file_name()?.to_str()?.to_owned();
    let pid =
        std::fs::read_to_string(format!("/var/lock/LCK..{name}")).ok()?.split_whitespace().next()?.parse().ok()?;
    os::stat(pid).map(|_| pid)
}

/// The processes that can be seen to have the port open, each as its id and its name.
pub fn holders(port: &str) -> Vec<String> {
    let port = Path::new(port).canonicalize().ok();
    let holds = |pid: &u32| {
        let open = std::fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
        open.into_iter().any(|entry| port.is_some() && entry.path().read_link().ok() == port)
    };
    let name = |pid| std::fs::read_to_string(format!("/proc/{pid}/comm")).unwrap_or_default();
    super::numbered("/proc").into_iter().filter(holds).map(|pid| format!("{pid} ({})", name(pid).trim())).collect()
}

/// What gets this user the right to open the port.
pub fn permission_hint(port: &str) -> String {
    let (id, groups) = (Path::new(port).metadata().map(|found| found.gid()), std::fs::read_to_string("/etc/group"));
    let named = |line: &str| match line.split(':').collect::<Vec<_>>()[..] {
        [name, _, number, ..] if id.as_ref().is_ok_and(|&id| id != 0 && number == id.to_string()) => {
            Some(name.to_owned())
        }
        _ => None,
    };
    match groups.unwrap_or_default().lines().find_map(named).filter(|group| group != "tty") {
        Some(group) => format!("join its group with `sudo usermod -aG {group} $USER`, and log in again"),
        None => "have its owner let you use it; as a rule, ports belong to the group dialout".into(),
    }
}

/// Whether the crate can list ports here. It panics if it can't.
pub fn can_list() -> bool {
    !cfg!(target_os = "linux") || Path::new("/sys/class/tty").read_dir().is_ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_ports_stable_names_are_the_links_to_it() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        for (link, target) in [("id/usb-FTDI", "/dev/null"), ("id/usb-Other", "/dev/zero"), ("path/pci-1", "/dev/null")]
        {
            std::fs::create_dir_all(at(link).parent().unwrap()).unwrap();
            std::os::unix::fs::symlink(target, at(link)).unwrap();
        }
        let found = super::links_to("/dev/null".as_ref(), &[&at("id"), &at("none"), &at("path")]);
        assert_eq!(found, ["id/usb-FTDI", "path/pci-1"].map(|link| at(link).display().to_string()));
    }
}
