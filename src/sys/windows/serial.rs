//! What the `serialport` crate lacks. Its handle does one thing at a time, so a read waits only briefly.

use parking_lot::Mutex;
use std::io::{self, ErrorKind, Read, Write};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use serialport::{COMPort, SerialPort, SerialPortBuilder};

const TURN: Duration = Duration::from_millis(10);

/// An open port, which one thread may read while another writes.
pub struct Port {
    port: Mutex<COMPort>,
    /// How many threads wait to do something other than read.
    waiting: AtomicUsize,
    interrupted: AtomicBool,
}

impl Port {
    pub fn open(builder: SerialPortBuilder) -> serialport::Result<Self> {
        Ok(Self { port: builder.timeout(TURN).open_native()?.into(), waiting: 0.into(), interrupted: false.into() })
    }

    /// Tries `act` until it moves a byte. It gives 0 once this is interrupted.
    fn keep_trying(&self, mut act: impl FnMut() -> io::Result<usize>) -> io::Result<usize> {
        while !self.interrupted.load(Ordering::Acquire) {
            match act() {
                Ok(0) => {}
                Err(error) if error.kind() == ErrorKind::TimedOut => {}
                done => return done,
            }
        }
        Ok(0)
    }

    /// Waits for input. 0 means that there will be no more.
    pub fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        self.keep_trying(|| {
            while self.waiting.load(Ordering::Acquire) > 0 {
                std::thread::yield_now();
            }
            self.port.lock().read(buffer)
        })
    }

    pub fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        self.keep_trying(|| self.with(|port| Write::write(port, bytes)))
    }

    /// Ends every wait, for good.
    pub fn interrupt(&self) {
        self.interrupted.store(true, Ordering::Release);
    }

    pub fn with<T>(&self, act: impl FnOnce(&mut dyn SerialPort) -> T) -> T {
        self.waiting.fetch_add(1, Ordering::AcqRel);
        let mut port = self.port.lock();
        self.waiting.fetch_sub(1, Ordering::AcqRel);
        act(&mut *port)
    }
}

pub fn absolute(port: &str) -> String {
    port.into()
}

pub fn rate(_: &str, baud: u32) -> u32 {
    baud
}

pub fn exists(port: &str) -> bool {
    let name = port.trim_start_matches(r"\\.\");
    serialport::available_ports()
        .is_ok_and(|ports| ports.iter().any(|found| found.port_name.eq_ignore_ascii_case(name)))
}

/// No port is a pty here.
#[derive(Clone)]
pub struct Pseudo;

impl Pseudo {
    pub fn of(_: &str) -> Option<Self> {
        None
    }

    pub fn is_stranger_to(&self, _: &Self) -> bool {
        false
    }
}

/// Windows itself gives a device the same name each time.
pub fn stable_names(_: &str) -> Vec<String> {
    Vec::new()
}

/// Windows lets one program open a port, and doesn't say which has.
pub fn locker(_: &str) -> Option<u32> {
    None
}

pub fn holders(_: &str) -> Vec<String> {
    Vec::new()
}

pub fn permission_hint(_: &str) -> String {
    "ask an administrator".into()
}

pub fn can_list() -> bool {
    true
}
