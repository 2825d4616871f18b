//! Starting a host, and what it inherits.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use super::os;
use super::socket::Line;

/// The user's shell.
pub fn default_shell() -> OsString {
    std::env::var_os("SHELL").filter(|shell| !shell.is_empty()).unwrap_or_else(|| "/bin/sh".into())
}

/// Starts this program again with `argument`, in a session of its own, so that the terminal's
/// signals don't reach it. It gets our stdout, and the other end of the returned line as its stdin.
pub fn start_host(argument: &str) -> io::Result<(Child, Line)> {
    let (ours, theirs) = Line::pair()?;
    let mut command = Command::new(std::env::current_exe()?);
    command.arg(argument).stdin(OwnedFd::from(theirs)).stderr(Stdio::null());
    // SAFETY: the closure runs between fork and exec, and makes one async-signal-safe call.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
    Ok((command.spawn()?, ours))
}

/// In a host, its end of the line from [`start_host`].
pub fn line_from_starter() -> io::Result<Line> {
    let line = Line::from(io::stdin().as_fd().try_clone_to_owned()?);
    line.local_addr()?;
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    Ok(line)
}

/// The descriptors beyond stderr that this process was started with. They are meant for the
/// session's command; dropping this closes our copies, so that a pipe ends when the command's does.
pub struct Inherited(#[expect(dead_code, reason = "held to be dropped")] Vec<OwnedFd>);

impl Inherited {
    /// Must be called at most once.
    pub fn take() -> Self {
        let inherited = |fd: i32| {
            // SAFETY: F_GETFD only reads flags, and fails harmlessly on a closed descriptor. All that
            // Rust code opens is close-on-exec, so one that is open and isn't has no other owner.
            unsafe { (fd > 2 && libc::fcntl(fd, libc::F_GETFD) == 0).then(|| OwnedFd::from_raw_fd(fd)) }
        };
        Self(os::numbered("/dev/fd").into_iter().filter_map(|fd| inherited(fd as i32)).collect())
    }
}

/// The ids of this process's parent, its parent, and so on.
pub fn ancestors() -> Vec<u32> {
    const DEPTH: usize = 256;
    std::iter::successors(os::parent_of(std::process::id()), |&pid| os::parent_of(pid)).take(DEPTH).collect()
}

/// Leaves the current folder, so that it can be unmounted while this process lives.
pub fn leave_folder() {
    let _ = std::env::set_current_dir("/");
}
