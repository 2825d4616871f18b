//! Starting a host, what it inherits, and who descends from whom.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::windows::io::{AsHandle, BorrowedHandle, OwnedHandle};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use windows_sys::Win32::Foundation::ERROR_ACCESS_DENIED;
use windows_sys::Win32::System::Console::{
    GetStdHandle, STD_ERROR_HANDLE, STD_HANDLE, STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, SetStdHandle,
};
use windows_sys::Win32::System::Threading::{CREATE_BREAKAWAY_FROM_JOB, DETACHED_PROCESS};

use super::inspect::{self, Parameters};
use super::pipe::Pipe;
use super::socket::LocalStream;
use super::start::{self, Streams};
use super::tty::Output;
use super::{is_error, job, owned, programs, signals};
use crate::model::{Code, Error, Result};

/// What a pager's variable is set to, for output to be printed whole.
pub const NO_PAGER: &str = "";

/// A locale that Unix programs built for Windows know.
pub const UTF8_LOCALE: &str = "C.UTF-8";

/// The last argument of a host that is only to start the real one, and leave.
const GO_BETWEEN: &str = "--go-between";

/// The longest line that cmd.exe takes, less what starts it.
const LINE_UNITS: usize = 8000;

/// The commands that cmd.exe knows without a file.
const BUILT_IN: &str = "assoc break call cd chdir cls color copy date del dir dpath echo endlocal erase exit for ftype \
                        goto if keys md mkdir mklink move path pause popd prompt pushd rd rem ren rename rmdir set \
                        setlocal shift start time title type ver verify vol";

/// The user's shell.
pub fn default_shell() -> OsString {
    std::env::var_os("ComSpec").filter(|shell| !shell.is_empty()).unwrap_or_else(|| programs::interpreter().into())
}

/// The words that run `line`, or else the user's shell, in `folder`. Only Unix, with its login shells, gives None.
pub fn system_shell(line: Option<&str>, folder: &Path) -> Result<Option<Vec<OsString>>> {
    let Some(line) = line.map(str::trim) else { return Ok(Some(vec![default_shell()])) };
    if line.contains(['\n', '\r']) {
        let message =
            "cmd.exe would run only the first line of command; join the lines with &&, or put them in a script";
        return Err(Error::new(Code::Unsupported, message));
    } else if line.encode_utf16().count() > LINE_UNITS {
        return Err(Error::new(
            Code::TooLarge,
            format!("command may have {LINE_UNITS} characters; put it in a script"),
        ));
    }
    let first = line.split(' ').next().unwrap_or_default();
    let is_plain = first.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c)) && !line.contains(['|', '&']);
    let is_built_in =
        BUILT_IN.split_whitespace().any(|known| first.split('.').next().unwrap_or(first).eq_ignore_ascii_case(known));
    // cmd.exe looks in its folder too.
    let mut found = [folder.join(first), first.into()].into_iter().flat_map(|name| programs::candidates(&name, folder));
    if is_plain && !is_built_in && found.next().is_none() {
        let message = format!("cannot start {first:?}: command not found; check its spelling, or give its path");
        return Err(Error::new(Code::CannotStart, message));
    }
    Ok(Some(vec![programs::interpreter().into(), "/s".into(), "/c".into(), line.into()]))
}

/// A command or one of its words as Unix would have it, to name a session after: `bin/ssh` for `bin\ssh.exe`.
pub fn unix_spelling(text: &str) -> String {
    text.replace('\\', "/").replace(".exe", "").replace(".EXE", "")
}

/// One of our variables. Only some shells set `HOME`, and they must find the same sessions as any other program.
pub fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|_| name != "HOME")
}

/// Whether `path` is a file that we may run.
pub fn is_program(path: &Path) -> bool {
    path.is_file() && programs::is_startable(path)
}

/// Whether `program` is a bash that doesn't read `$ENV` in POSIX mode. Only Apple's doesn't.
pub fn is_bash_without_env(_program: &OsStr, _path: &OsStr) -> bool {
    false
}

/// This program. Its file can't be replaced while it runs.
pub fn own_program() -> PathBuf {
    std::env::current_exe().unwrap_or_else(|_| "pairtty".into())
}

/// `status` as this program's own. One that needs more than a byte can only be passed on by exiting here.
pub fn exit_status(status: i32) -> u8 {
    status.try_into().unwrap_or_else(|_| std::process::exit(status))
}

/// Starts `command` without a console, so that closing ours doesn't end it, and outside our job if that is allowed.
fn start_detached(command: &Command, handles: [BorrowedHandle<'_>; 3]) -> io::Result<()> {
    let start = |flags| start::start(command, Streams::Handles(handles), DETACHED_PROCESS | flags).map(drop);
    start(CREATE_BREAKAWAY_FROM_JOB)
        .or_else(|error| if is_error(&error, ERROR_ACCESS_DENIED) { start(0) } else { Err(error) })
}

/// Starts a host, which gets `line` as its stdin and stderr. With an `output` it is our child, and has that as its
/// stdout. Without, it is nobody's: it holds nothing of ours, and is not found by whoever kills our tree.
pub fn start_host(mut command: Command, line: LocalStream, output: Option<Output>) -> io::Result<()> {
    command.args(output.is_none().then_some(GO_BETWEEN));
    let output = output.map_or_else(|| File::options().write(true).open("NUL"), |output| Ok(output.0))?;
    let (incoming, outgoing) = line.pipes()?;
    start_detached(&command, [incoming.as_handle(), output.as_handle(), outgoing.as_handle()])
}

/// Takes one of the standard handles, and leaves none in its place.
fn take_standard(which: STD_HANDLE) -> io::Result<OwnedHandle> {
    // SAFETY: the standard library asks for it anew at each use, so once it is unset it has no other owner.
    let handle = unsafe {
        owned(GetStdHandle(which))
            .and_then(|ours| super::check(SetStdHandle(which, std::ptr::null_mut())).map(|()| ours))?
    };
    start::set_inherited(&handle, false).map(|()| handle)
}

/// In a host, the line and the output from [`start_host`].
pub fn take_from_starter() -> io::Result<(LocalStream, Output)> {
    let incoming = Pipe(take_standard(STD_INPUT_HANDLE)?);
    if !incoming.is_connected() {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    let (output, outgoing) = (take_standard(STD_OUTPUT_HANDLE)?, Pipe(take_standard(STD_ERROR_HANDLE)?));
    if std::env::args_os().last().is_some_and(|last| last == GO_BETWEEN) {
        let mut again = Command::new(own_program());
        again.args(std::env::args_os().skip(1).filter(|word| word != GO_BETWEEN));
        start_detached(&again, [incoming.as_handle(), output.as_handle(), outgoing.as_handle()])?;
        std::process::exit(0);
    }
    Ok((LocalStream::new(Arc::new(incoming), Arc::new(outgoing), None)?, Output(output.into())))
}

/// Whether this host is still in a job of its starter's, and so ends if that job is ended.
pub fn is_confined() -> bool {
    job::is_in_one()
}

/// Says that this process is the pairtty program. Windows has no descriptors beyond stderr to pass on.
pub struct Inherited(());

impl Inherited {
    pub fn take() -> Self {
        Self(())
    }
}

/// Callers drop it when Unix must close something.
impl Drop for Inherited {
    fn drop(&mut self) {}
}

/// `pid`, its parent, and so on, for as long as they are running.
pub fn lineage(pid: u32) -> Vec<u32> {
    const DEPTH: usize = 256;
    let parent = |child: &inspect::Stat| inspect::stat(child.parent).filter(|parent| child.is_child_of(parent));
    let ancestors = std::iter::successors(inspect::stat(pid), parent).skip(1).take(DEPTH);
    [pid].into_iter().chain(ancestors.map(|stat| stat.pid)).collect()
}

/// Whether `pid` has the variable `name`.
pub fn has_variable(pid: u32, name: &str) -> bool {
    environment(pid).iter().any(|(found, _)| found.eq_ignore_ascii_case(name))
}

/// The words that `pid` was started with. Here a backslash is a part of a path.
pub fn arguments(pid: u32) -> Vec<String> {
    let line = Parameters::of(pid).and_then(|parameters| parameters.command_line());
    line.and_then(|line| shlex::split(&line.replace('\\', r"\\"))).unwrap_or_default()
}

/// The variables that `pid` has.
pub fn environment(pid: u32) -> Vec<(OsString, OsString)> {
    let environment = Parameters::of(pid).map(|parameters| parameters.environment()).unwrap_or_default();
    let pairs = environment.iter().filter_map(|pair| pair.split_once('=')).filter(|(name, _)| !name.is_empty());
    pairs.map(|(name, value)| (name.into(), value.into())).collect()
}

/// Runs `command` to its end, since no process can become another here, and returns its status.
pub fn replace_with(mut command: Command) -> io::Result<i32> {
    Ok(command.status()?.code().unwrap_or(1))
}

/// The current folder of `pid`.
pub fn folder(pid: u32) -> Option<String> {
    Parameters::of(pid)?.folder()
}

/// One process, which a later one with its id is not taken for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pid: u32,
    born: u64,
}

impl Identity {
    pub fn of(pid: u32) -> Option<Self> {
        inspect::stat(pid).map(|stat| Self { pid, born: stat.born })
    }

    /// It and its descendants, if it is still running.
    pub fn family(&self) -> Vec<Self> {
        let family = inspect::stat(self.pid).filter(|stat| stat.born == self.born).map(inspect::descendants);
        family.into_iter().flatten().map(|stat| Self { pid: stat.pid, born: stat.born }).collect()
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }
}

/// Kills the processes that `look` gives, since Windows has no signal that asks one to end. Returns those, and the ones
/// that outlive that.
pub async fn end_all(mut look: impl FnMut() -> Vec<u32>, _grace: Duration) -> (Vec<u32>, Vec<u32>) {
    /// How long they get to go, and how often they are looked for.
    const GRACE: Duration = Duration::from_secs(4);
    const LOOK: Duration = Duration::from_millis(5);
    let (start, mut left) = (Instant::now(), look());
    let killed = left.clone();
    while !left.is_empty() && start.elapsed() < GRACE {
        left.iter().for_each(|&pid| _ = signals::terminate(pid, signals::HUNG_UP));
        tokio::time::sleep(LOOK).await;
        left = look();
    }
    (killed, left)
}

pub fn is_running(pid: u32) -> bool {
    inspect::stat(pid).is_some()
}

/// Leaves the current folder, so that it can be removed while this process lives.
pub fn leave_folder() {
    let _ = std::env::set_current_dir(programs::system_folder());
}

/// What runs a `line` of the person's, whose variables stay text. cmd.exe would read them as part of the line.
pub fn script(line: &str) -> Command {
    let mut command = Command::new("powershell.exe");
    command.args(["-NoProfile", "-NonInteractive", "-Command", line]);
    command
}

/// Has `command` start where it can't open the person's console.
pub fn without_terminal(command: &mut Command) {
    std::os::windows::process::CommandExt::creation_flags(
        command,
        windows_sys::Win32::System::Threading::CREATE_NO_WINDOW,
    );
}

/// The system's allocator does that by itself.
pub fn give_back_memory() {}
