//! Starting a host, what it inherits, and who descends from whom.

use std::ffi::{CStr, OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

pub use super::os::UTF8_LOCALE;
use super::signals::Sendable;
use super::socket::LocalStream;
use super::tty::Output;
use super::{jobs, os};
use crate::model::Result;

/// What a pager's variable is set to, for output to be printed whole.
pub const NO_PAGER: &str = "cat";

/// The user's shell. MCP clients take `SHELL` out of the environment, so the user database is asked too.
pub fn default_shell() -> OsString {
    let set = std::env::var_os("SHELL").filter(|shell| !shell.is_empty());
    set.or_else(registered_shell).unwrap_or_else(|| "/bin/sh".into())
}

fn registered_shell() -> Option<OsString> {
    let mut strings = vec![0; 16 << 10];
    // SAFETY: all zeroes is a valid passwd. getpwuid_r writes only to it, to `found` and within
    // `strings`, which outlives the C string that is read from it.
    let shell: OsString = unsafe {
        let (mut entry, mut found) = (std::mem::zeroed::<libc::passwd>(), std::ptr::null_mut());
        libc::getpwuid_r(libc::geteuid(), &mut entry, strings.as_mut_ptr(), strings.len(), &mut found);
        (!found.is_null() && !entry.pw_shell.is_null()).then_some(())?;
        OsStr::from_bytes(CStr::from_ptr(entry.pw_shell).to_bytes()).into()
    };
    // A service's account has a shell that only refuses.
    let refuses = ["nologin", "false"].iter().any(|name| Path::new(&shell).ends_with(name));
    (!refuses && is_program(shell.as_ref())).then_some(shell)
}

/// The words that run `line`, or else the user's shell, in `folder`. Only Unix, with its login shells, gives None.
pub fn system_shell(_line: Option<&str>, _folder: &Path) -> Result<Option<Vec<OsString>>> {
    Ok(None)
}

/// A command or one of its words as Unix would have it, to name a session after.
pub fn unix_spelling(text: &str) -> String {
    text.into()
}

/// One of our variables.
pub fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name)
}

/// `status` as this program's own.
pub fn exit_status(status: i32) -> u8 {
    status as u8
}

/// Whether `path` is a file that we may run.
pub fn is_program(path: &Path) -> bool {
    path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
}

/// Whether `program`, found through `path`, is a bash that doesn't read `$ENV` in POSIX mode.
pub fn is_bash_without_env(program: &OsStr, path: &OsStr) -> bool {
    os::BASH_WITHOUT_ENV.is_some_and(|bash| {
        let path = if program.as_bytes().contains(&b'/') { OsStr::new(".") } else { path };
        let found = std::env::split_paths(path).map(|folder| folder.join(program)).find(|file| is_program(file));
        found.and_then(|file| file.canonicalize().ok()).is_some_and(|file| file == Path::new(bash))
    })
}

/// This program, even if an upgrade has replaced its file since it started.
pub fn own_program() -> PathBuf {
    std::env::current_exe().ok().filter(|path| path.exists()).unwrap_or_else(|| os::OWN_PROGRAM.into())
}

/// Starts a host in a session of its own, so that the terminal's signals don't reach it. It gets `line` as
/// its stdin. With an `output` it is our child, and has that as its stdout. Without, it is nobody's: it
/// holds nothing of ours, and is not found by whoever kills our group or our tree.
pub fn start_host(mut command: Command, line: LocalStream, output: Option<Output>) -> io::Result<()> {
    let orphan = output.is_none();
    command.stdin(OwnedFd::from(line)).stderr(Stdio::null());
    command.stdout(output.map_or_else(Stdio::null, |output| output.0.into()));
    // SAFETY: the closure runs between fork and exec, where there is one thread, and makes only
    // async-signal-safe calls.
    unsafe {
        command.pre_exec(move || match if orphan { libc::fork() } else { 0 } {
            0 => Ok(rustix::process::setsid().map(drop)?),
            -1 => Err(io::Error::last_os_error()),
            _ => libc::_exit(0),
        })
    };
    let mut child = command.spawn()?;
    match orphan {
        true => drop(child.wait()),
        false => drop(std::thread::Builder::new().name("reaper".into()).spawn(move || child.wait())),
    }
    Ok(())
}

/// Has this process become `command`. Only Windows, which can't do that, returns its status.
pub fn replace_with(mut command: Command) -> io::Result<i32> {
    Err(command.exec())
}

/// What runs a `line` of the person's, whose variables stay text.
pub fn script(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]);
    command
}

/// Has `command` start where it can't open the person's terminal.
pub fn without_terminal(command: &mut Command) {
    // SAFETY: between fork and exec it makes only one system call.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
}

/// In a host, the line and the output from [`start_host`].
pub fn take_from_starter() -> io::Result<(LocalStream, Output)> {
    let line = LocalStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    line.local_addr()?;
    let output = Output(io::stdout().as_fd().try_clone_to_owned()?);
    let nothing = File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&nothing)?;
    rustix::stdio::dup2_stdout(&nothing)?;
    Ok((line, output))
}

/// Whether this host must end when its starter does. One that has a session of its own need not.
pub fn is_confined() -> bool {
    false
}

/// The descriptors beyond stderr that this process was started with. They are meant for the
/// session's command; dropping this closes our copies, so that a pipe ends when the command's does.
pub struct Inherited(#[expect(dead_code, reason = "held to be dropped")] Vec<OwnedFd>);

impl Inherited {
    /// Must be called at most once, and only by the pairtty program.
    pub fn take() -> Self {
        let inherited = |fd: i32| {
            // SAFETY: F_GETFD only reads flags, and fails harmlessly on a closed descriptor. All that
            // Rust code opens is close-on-exec, so one that is open and isn't has no other owner.
            unsafe { (fd > 2 && libc::fcntl(fd, libc::F_GETFD) == 0).then(|| OwnedFd::from_raw_fd(fd)) }
        };
        Self(super::numbered("/dev/fd").into_iter().filter_map(|fd| inherited(fd as i32)).collect())
    }
}

/// `pid`, its parent, and so on.
pub fn lineage(pid: u32) -> Vec<u32> {
    const DEPTH: usize = 256;
    std::iter::successors(Some(pid), |&pid| os::parent_of(pid)).take(DEPTH).collect()
}

/// Whether `pid` was started with the variable `name`.
pub fn has_variable(pid: u32, name: &str) -> bool {
    environment(pid).iter().any(|(found, _)| found == name)
}

/// The words that `pid` was started with.
pub fn arguments(pid: u32) -> Vec<String> {
    super::os_jobs::words(pid)
}

/// The variables that `pid` was started with. There are none if it is another user's.
pub fn environment(pid: u32) -> Vec<(OsString, OsString)> {
    let split = |pair: &[u8]| {
        let at = memchr::memchr(b'=', pair).filter(|&at| at > 0)?;
        Some((OsStr::from_bytes(&pair[..at]).into(), OsStr::from_bytes(&pair[at + 1..]).into()))
    };
    os::environment(pid).split(|&byte| byte == 0).filter_map(split).collect()
}

/// The current folder of `pid`, unless it is another user's.
pub fn folder(pid: u32) -> Option<String> {
    jobs::folder(pid)
}

/// One process, which a later one with its id is not taken for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pid: u32,
    born: u64,
    boot: String,
}

impl Identity {
    pub fn of(pid: u32) -> Option<Self> {
        os::stat(pid).filter(|stat| !stat.dead).map(|stat| Self { pid, born: stat.born, boot: os::boot_id() })
    }

    /// It and its descendants, if it is still running.
    pub fn family(&self) -> Vec<Self> {
        let is_running = Self::of(self.pid).as_ref() == Some(self);
        is_running.then(|| jobs::descendants(self.pid)).into_iter().flatten().filter_map(Self::of).collect()
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }
}

/// Asks the processes that `look` gives to end, and kills those that stay for `grace`. Returns the ones that had to be
/// killed, and the ones that outlive even that.
pub async fn end_all(mut look: impl FnMut() -> Vec<u32>, grace: Duration) -> (Vec<u32>, Vec<u32>) {
    /// How long they get after being killed.
    const DYING: Duration = Duration::from_secs(2);
    /// Only a process's parent is told of its end, so the others are looked for this often, and less often later.
    const LOOK: Duration = Duration::from_millis(5);
    let (start, mut left, mut killed) = (Instant::now(), look(), Vec::new());
    // A signal that a process doesn't handle would kill it in the handler of the other. SIGHUP may only make it reload.
    let mut later: Vec<u32> =
        left.iter().copied().filter(|&pid| os::handles_only(pid, libc::SIGHUP, libc::SIGTERM)).collect();
    for &pid in &left {
        let hang_up = (!os::handles_only(pid, libc::SIGTERM, libc::SIGHUP)).then_some(Sendable::HANG_UP);
        let terminate = (!later.contains(&pid)).then_some(Sendable::TERMINATE);
        [hang_up, terminate, Some(Sendable::CONTINUE)]
            .into_iter()
            .flatten()
            .for_each(|signal| _ = signal.send(pid, false));
    }
    while !left.is_empty() && start.elapsed().saturating_sub(grace) < DYING {
        if start.elapsed() > grace / 5 {
            later.drain(..).filter(|pid| left.contains(pid)).for_each(|pid| _ = Sendable::TERMINATE.send(pid, false));
        }
        if start.elapsed() > grace {
            left.iter().for_each(|&pid| _ = Sendable::KILL.send(pid, false));
            killed = if killed.is_empty() { left } else { killed };
        }
        tokio::time::sleep((start.elapsed() / 20).clamp(LOOK, 10 * LOOK)).await;
        left = look();
    }
    (killed, left)
}

pub fn is_running(pid: u32) -> bool {
    os::stat(pid).is_some_and(|stat| !stat.dead)
}

/// Leaves the current folder, so that it can be unmounted while this process lives.
pub fn leave_folder() {
    let _ = std::env::set_current_dir("/");
}

/// Gives the system the memory that has been freed, which glibc would keep.
pub fn give_back_memory() {
    // SAFETY: it only touches the allocator's own free pages.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0)
    };
}
