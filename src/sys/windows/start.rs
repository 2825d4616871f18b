//! Starts a process. The standard library can neither give one a pseudoconsole, nor keep our handles from it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString, c_void};
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, BorrowedHandle, OwnedHandle};
use std::process::Command;
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, INVALID_HANDLE_VALUE, SetHandleInformation};
use windows_sys::Win32::System::Console::HPCON;
use windows_sys::Win32::System::Threading::{
    CREATE_UNICODE_ENVIRONMENT, CreateProcessW, DeleteProcThreadAttributeList, EXTENDED_STARTUPINFO_PRESENT,
    InitializeProcThreadAttributeList, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE,
    PROCESS_INFORMATION, STARTF_USESTDHANDLES, STARTUPINFOEXW, UpdateProcThreadAttribute,
};

use super::{check, owned, programs, wide};

/// What a new process reads and writes. It gets no other handle of ours.
#[derive(Clone, Copy)]
pub enum Streams<'a> {
    Console(HPCON),
    /// Its stdin, stdout and stderr, which must be three different handles.
    Handles([BorrowedHandle<'a>; 3]),
}

pub struct Started {
    pub pid: u32,
    pub process: OwnedHandle,
    pub thread: OwnedHandle,
}

pub fn set_inherited(handle: &impl AsRawHandle, inherited: bool) -> io::Result<()> {
    // SAFETY: it touches no memory of ours.
    check(unsafe { SetHandleInformation(handle.as_raw_handle(), HANDLE_FLAG_INHERIT, inherited.into()) })
}

/// Our variables with the command's changes, sorted and matched without regard to case, as Windows has them.
fn environment(command: &Command) -> Vec<u16> {
    // PowerShell finds no program without the first, and many programs find no shell without the second.
    let needed = [("PATHEXT", programs::EXTENSIONS.into()), ("ComSpec", programs::interpreter().into_os_string())];
    let ours = needed.map(|(name, value)| (OsString::from(name), value)).into_iter().chain(std::env::vars_os());
    let changes = command.get_envs().map(|(name, value)| (name.to_owned(), value.map(OsStr::to_owned)));
    let all = ours.map(|(name, value)| (name, Some(value))).chain(changes);
    let sorted: BTreeMap<_, _> = all.map(|(name, value)| (name.to_ascii_uppercase(), (name, value))).collect();
    let pairs = sorted.into_values().filter_map(|(name, value)| Some([name, value?].join(OsStr::new("="))));
    pairs.flat_map(|pair| pair.encode_wide().chain([0]).collect::<Vec<_>>()).chain([0]).collect()
}

/// Starts `command`, with these creation `flags`.
pub fn start(command: &Command, streams: Streams<'_>, flags: u32) -> io::Result<Started> {
    let folder = command.get_current_dir();
    let mut found = programs::candidates(command.get_program().as_ref(), folder.unwrap_or(".".as_ref()));
    let missing = || io::Error::new(io::ErrorKind::NotFound, "there is no such program");
    let program = std::path::absolute(found.find(|path| programs::is_startable(path)).ok_or_else(missing)?)?;
    let (program, mut line) = programs::command_line(&program, &command.get_args().collect::<Vec<_>>())?;
    let (program, folder, environment) = (wide(program), folder.map(wide), environment(command));

    // Invalid ones make it take its console's, and not ours.
    let mut handles = [INVALID_HANDLE_VALUE; 3];
    let (attribute, value, size) = match streams {
        Streams::Console(console) => {
            (PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE, console as *const c_void, size_of::<HPCON>())
        }
        Streams::Handles(given) => {
            given.iter().try_for_each(|handle| set_inherited(handle, true))?;
            handles = given.map(|handle| handle.as_raw_handle());
            (PROC_THREAD_ATTRIBUTE_HANDLE_LIST, handles.as_ptr().cast(), size_of_val(&handles))
        }
    };
    let (mut startup, mut started) = (STARTUPINFOEXW::default(), PROCESS_INFORMATION::default());
    let plain = &mut startup.StartupInfo;
    (plain.cb, plain.dwFlags) = (size_of::<STARTUPINFOEXW>() as u32, STARTF_USESTDHANDLES);
    [plain.hStdInput, plain.hStdOutput, plain.hStdError] = handles;
    // SAFETY: the list gets the size that the first call asks for, and it and all that it and `startup` point to
    // outlive the creation. The strings end in NULs. The two handles are new.
    unsafe {
        let mut list_size = 0;
        InitializeProcThreadAttributeList(null_mut(), 1, 0, &mut list_size);
        let mut room = vec![0_usize; list_size.div_ceil(size_of::<usize>())];
        let list = room.as_mut_ptr().cast();
        check(InitializeProcThreadAttributeList(list, 1, 0, &mut list_size))?;
        startup.lpAttributeList = list;
        let updated = check(UpdateProcThreadAttribute(list, 0, attribute as usize, value, size, null_mut(), null()));
        let created = updated.and_then(|()| {
            check(CreateProcessW(
                program.as_ptr(),
                line.as_mut_ptr(),
                null(),
                null(),
                matches!(streams, Streams::Handles(_)).into(),
                flags | EXTENDED_STARTUPINFO_PRESENT | CREATE_UNICODE_ENVIRONMENT,
                environment.as_ptr().cast(),
                folder.as_ref().map_or(null(), Vec::as_ptr),
                (&raw mut startup).cast(),
                &mut started,
            ))
        });
        DeleteProcThreadAttributeList(list);
        created?;
        Ok(Started { pid: started.dwProcessId, process: owned(started.hProcess)?, thread: owned(started.hThread)? })
    }
}
