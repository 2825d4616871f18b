//! A program on a pseudoconsole (ConPTY).
//!
//! It shows neither the console's modes nor which process is reading it, so a host judges by the text alone, as it
//! does beyond ssh.

use parking_lot::Mutex;
use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::os::windows::io::AsRawHandle;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use windows_sys::Win32::System::Console::{
    COORD, ClosePseudoConsole, CreatePseudoConsole, HPCON, PSEUDOCONSOLE_INHERIT_CURSOR, ResizePseudoConsole,
};
use windows_sys::Win32::System::Threading::{CREATE_SUSPENDED, GetExitCodeProcess, ResumeThread};

use super::inspect::{self, Parameters, Stat};
use super::job::Job;
use super::queue::Queue;
use super::start::{self, Started, Streams};
use super::{check, signalled, signals, thread};
use crate::model::{Discipline, Foreground, Process, Size};
pub use crate::sys::setup::Setup;

/// How long a console that has been closed gets to give the rest of its output.
const LAST_OUTPUT: Duration = Duration::from_secs(2);

/// Programs whose process stays in the folder that it was started in, wherever their prompt is.
const OWN_FOLDER: [&str; 3] = ["powershell", "pwsh", "wsl"];

struct Console(HPCON);

impl Drop for Console {
    /// Its programs are told that their window has closed. That waits for them, and for its output to be read.
    fn drop(&mut self) {
        let console = self.0;
        // SAFETY: it is open, and is not used again.
        let _ = thread("closer", move || unsafe { ClosePseudoConsole(console) });
    }
}

/// The controlling side of a pseudoconsole, and the program on its other side.
pub struct Pty {
    /// None once it is closed.
    console: Mutex<Option<Console>>,
    input: Arc<Queue>,
    output: Arc<Queue>,
    job: Job,
    program: Started,
    /// Whether the program has yet to run, and whether [`Self::wait`] has yet to say so.
    held: AtomicBool,
    untold: AtomicBool,
}

impl Setup<'_> {
    /// The command for `program`, to which its arguments are added.
    pub fn command(&self, program: &OsStr) -> Command {
        Command::new(program)
    }
}

/// What has become of a program.
#[expect(dead_code, reason = "Windows has no job control, so no key suspends a program")]
pub enum Fate {
    Suspended,
    Stopped,
    Ended(i32),
}

fn window(size: Size) -> COORD {
    COORD { X: size.cols.try_into().unwrap_or(i16::MAX), Y: size.rows.try_into().unwrap_or(i16::MAX) }
}

impl Pty {
    /// Starts `command`. A pseudoconsole has no name to put in variables.
    pub fn spawn(
        command: Command,
        _tty_variables: &[String],
        Setup { size, settings, leads, afresh, held }: Setup<'_>,
    ) -> io::Result<Self> {
        let ((keys, mut keyboard), (mut screen, drawn)) = (io::pipe()?, io::pipe()?);
        // It then asks the person's terminal where the cursor is. Otherwise it would clear their screen.
        let (flags, mut console) = (if settings.is_some() { PSEUDOCONSOLE_INHERIT_CURSOR } else { 0 }, 0);
        // SAFETY: it writes only to `console`, and takes copies of the two handles.
        match unsafe {
            CreatePseudoConsole(window(size), keys.as_raw_handle(), drawn.as_raw_handle(), flags, &mut console)
        } {
            0.. => drop((keys, drawn)),
            failure => return Err(io::Error::from_raw_os_error(failure)),
        }
        let (console, job) = (Console(console), Job::new()?);
        if leads && afresh {
            signals::reset();
        }
        // Should we be killed before it runs, it must not be left suspended.
        job.set_bound(true)?;
        let program = start::start(&command, Streams::Console(console.0), CREATE_SUSPENDED)?;
        job.add(&program.process).inspect_err(|_| drop(signals::terminate(program.pid, signals::HUNG_UP)))?;
        let (input, output) = (Arc::<Queue>::default(), Arc::<Queue>::default());
        input.empty_into(move |bytes| keyboard.write(bytes));
        output.fill_from(move |buffer| screen.read(buffer));
        let console = Mutex::new(Some(console));
        let pty = Self { console, input, output, job, program, held: true.into(), untold: held.into() };
        if !held {
            pty.resume();
        }
        Ok(pty)
    }

    pub fn pid(&self) -> u32 {
        self.program.pid
    }

    /// Reads output. 0 means that [`Self::wake`] was called or `timeout` passed, and None that the console has closed.
    pub fn read(&self, buffer: &mut [u8], timeout: Option<Duration>) -> Option<usize> {
        self.output.take(buffer, timeout)
    }

    pub fn wake(&self) {
        self.output.wake();
    }

    /// Writes as much as is taken at once, which may be nothing.
    pub fn try_write(&self, bytes: &[u8]) -> io::Result<usize> {
        self.input.put(bytes)
    }

    /// Waits until input is taken again. False if it never will be.
    pub fn wait_writable(&self) -> bool {
        self.input.wait_for_room(None)
    }

    /// The same for at most `max_wait`. False if it doesn't by then.
    pub fn wait_for_room(&self, max_wait: Duration) -> bool {
        self.input.wait_for_room(Some(max_wait))
    }

    pub fn resize(&self, size: Size) {
        if let Some(console) = &*self.console.lock() {
            // SAFETY: it is open for as long as the lock is held.
            unsafe { ResizePseudoConsole(console.0, window(size)) };
        }
    }

    pub fn discipline(&self) -> Option<Discipline> {
        None
    }

    /// A pseudoconsole's input can be neither counted nor dropped from this side.
    pub fn unread(&self) -> usize {
        0
    }

    pub fn discard_input(&self) -> bool {
        false
    }

    /// Every process of a console may read it, so there is no foreground job.
    pub fn job(&self) -> Option<u32> {
        None
    }

    pub fn has_job(&self, _job: u32) -> bool {
        false
    }

    /// The session's processes, the oldest first.
    fn members(&self) -> Vec<Stat> {
        let mut members: Vec<Stat> = self.job.members().into_iter().filter_map(inspect::stat).collect();
        members.sort_by_key(|stat| stat.born);
        members
    }

    /// The process that is likeliest to have the keyboard, and its name. A program with a console of its own brings
    /// a conhost with it.
    fn newest(&self) -> Option<(u32, String)> {
        let mut named = self.members().into_iter().rev().filter_map(|stat| Some((stat.pid, inspect::name(stat.pid)?)));
        named.find(|(_, name)| name != "conhost")
    }

    pub fn foreground(&self) -> Foreground {
        Foreground { names: self.newest().map(|(_, name)| name).into_iter().collect(), ..Foreground::default() }
    }

    pub fn processes(&self) -> Vec<Process> {
        let process = |Stat { pid, parent, .. }| {
            let name = inspect::name(pid).unwrap_or_default();
            let line = Parameters::of(pid).and_then(|parameters| parameters.command_line());
            let command = line.filter(|line| !line.is_empty()).unwrap_or_else(|| name.clone());
            Process { pid, ppid: parent, command, foreground: false, names: vec![name] }
        };
        self.members().into_iter().map(process).collect()
    }

    /// The current folder of the newest process.
    pub fn folder(&self) -> Option<String> {
        let (pid, _) = self.newest().filter(|(_, name)| !OWN_FOLDER.contains(&name.as_str()))?;
        Parameters::of(pid)?.folder()
    }

    /// Waits until the program ends, and has the console give the last of its output.
    pub fn wait(&self) -> io::Result<Fate> {
        if self.untold.swap(false, Ordering::AcqRel) {
            return Ok(Fate::Stopped);
        }
        let mut status = 0;
        signalled(&self.program.process, None);
        self.close();
        self.output.wait_until_closed(LAST_OUTPUT);
        // SAFETY: it writes only to `status`.
        check(unsafe { GetExitCodeProcess(self.program.process.as_raw_handle(), &mut status) })?;
        Ok(Fate::Ended(status as i32))
    }

    /// Lets the program run, if it hasn't yet.
    pub fn resume(&self) {
        if self.held.swap(false, Ordering::AcqRel) {
            // What it starts may outlive the session, as under any terminal.
            let _ = self.job.set_bound(false);
            // SAFETY: it touches no memory of ours.
            unsafe { ResumeThread(self.program.thread.as_raw_handle()) };
        }
    }

    /// Closes the console, as closing a window does.
    pub fn hang_up(&self) {
        if self.held.swap(false, Ordering::AcqRel) {
            let _ = signals::terminate(self.pid(), signals::HUNG_UP);
        }
        self.close();
    }

    fn close(&self) {
        self.input.close();
        self.console.lock().take();
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        self.close();
        self.output.close();
    }
}
