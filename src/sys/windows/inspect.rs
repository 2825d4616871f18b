//! What can be seen of other processes.

use std::ffi::{OsString, c_void};
use std::io;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::PathBuf;
use std::ptr::null_mut;
use std::time::Duration;

use windows_sys::Wdk::System::Threading::{NtQueryInformationProcess, ProcessBasicInformation};
use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::System::Diagnostics::Debug::ReadProcessMemory;
use windows_sys::Win32::System::ProcessStatus::K32EnumProcesses;
use windows_sys::Win32::System::Threading::{
    GetProcessTimes, OpenProcess, PEB, PROCESS_BASIC_INFORMATION, PROCESS_QUERY_LIMITED_INFORMATION,
    PROCESS_SYNCHRONIZE, PROCESS_VM_READ, QueryFullProcessImageNameW, RTL_USER_PROCESS_PARAMETERS,
};

use super::{check, owned, signalled};

/// So many processes of the machine are looked at, and so much of one's variables.
const PROCESSES: usize = 16 << 10;
const ENVIRONMENT_BYTES: usize = 1 << 20;

/// Where `RTL_USER_PROCESS_PARAMETERS` has the command line. The docs leave out that the current folder stands
/// before it, with a handle and two other strings between them, and that the variables' address follows it.
const COMMAND_LINE: usize = std::mem::offset_of!(RTL_USER_PROCESS_PARAMETERS, CommandLine);
const FOLDER: usize = COMMAND_LINE - 3 * STRING - POINTER;
const ENVIRONMENT: usize = COMMAND_LINE + STRING;
const POINTER: usize = size_of::<usize>();
const STRING: usize = 2 * POINTER;
const PAGE: usize = 4096;

/// A handle by which a process can be looked at and waited for, and that has these other `rights`.
pub fn open(pid: u32, rights: u32) -> io::Result<OwnedHandle> {
    // SAFETY: it is given no pointers, and the handle is new.
    unsafe { owned(OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_SYNCHRONIZE | rights, 0, pid)) }
}

fn basics(process: &OwnedHandle) -> Option<PROCESS_BASIC_INFORMATION> {
    let mut found = PROCESS_BASIC_INFORMATION::default();
    let (process, size) = (process.as_raw_handle(), size_of_val(&found) as u32);
    // SAFETY: it writes only to `found`, whose size it is told.
    let outcome = unsafe {
        NtQueryInformationProcess(process, ProcessBasicInformation, (&raw mut found).cast(), size, null_mut())
    };
    (outcome >= 0).then_some(found)
}

/// A process that is running.
#[derive(Clone, Copy)]
pub struct Stat {
    pub pid: u32,
    /// The id that its parent had, which may be another's by now.
    pub parent: u32,
    /// With the id, it tells a process from every other.
    pub born: u64,
}

impl Stat {
    pub fn is_child_of(&self, other: &Self) -> bool {
        self.parent == other.pid && self.born >= other.born && self.pid != other.pid
    }
}

pub fn stat(pid: u32) -> Option<Stat> {
    let process = open(pid, 0).ok().filter(|process| !signalled(process, Some(Duration::ZERO)))?;
    let [mut born, mut ended, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: it writes only to these four.
    check(unsafe { GetProcessTimes(process.as_raw_handle(), &mut born, &mut ended, &mut kernel, &mut user) }).ok()?;
    let born = u64::from(born.dwHighDateTime) << 32 | u64::from(born.dwLowDateTime);
    Some(Stat { pid, parent: basics(&process)?.InheritedFromUniqueProcessId as u32, born })
}

/// `root` and the processes that descend from it, parents first.
pub fn descendants(root: Stat) -> Vec<Stat> {
    let (mut pids, mut size) = (vec![0_u32; PROCESSES], 0);
    // SAFETY: it writes within `pids`, whose size it is told, and to `size`.
    unsafe { K32EnumProcesses(pids.as_mut_ptr(), size_of_val(&pids[..]) as u32, &mut size) };
    let mut others: Vec<Stat> = pids[..size as usize / size_of::<u32>()].iter().filter_map(|&pid| stat(pid)).collect();
    let (mut tree, mut next) = (vec![root], 0);
    while let Some(&parent) = tree.get(next) {
        tree.extend(others.extract_if(.., |other| other.is_child_of(&parent)));
        next += 1;
    }
    tree
}

/// The file of its program.
pub fn program(pid: u32) -> Option<PathBuf> {
    let (process, mut path) = (open(pid, 0).ok()?, vec![0; 4096]);
    let mut length = path.len() as u32;
    // SAFETY: it writes within `path`, whose length it is told, and to `length`.
    check(unsafe { QueryFullProcessImageNameW(process.as_raw_handle(), 0, path.as_mut_ptr(), &mut length) }).ok()?;
    Some(OsString::from_wide(&path[..length as usize]).into())
}

/// Its program as Unix would call it: `ssh` for `SSH.EXE`.
pub fn name(pid: u32) -> Option<String> {
    Some(program(pid)?.file_stem()?.to_string_lossy().to_lowercase())
}

/// What a process was started with, in its own memory.
pub struct Parameters {
    process: OwnedHandle,
    address: usize,
}

impl Parameters {
    pub fn of(pid: u32) -> Option<Self> {
        let process = open(pid, PROCESS_VM_READ).ok()?;
        let block = Self { address: basics(&process)?.PebBaseAddress as usize, process };
        Some(Self { address: block.pointer(std::mem::offset_of!(PEB, ProcessParameters))?, ..block })
    }

    fn read(&self, address: usize, size: usize) -> Option<Vec<u8>> {
        let (process, mut bytes) = (self.process.as_raw_handle(), vec![0_u8; size]);
        // SAFETY: it writes within `bytes`, and fails if the other process has nothing at `address`.
        let done = unsafe {
            ReadProcessMemory(process, address as *const c_void, bytes.as_mut_ptr().cast(), size, null_mut())
        };
        check(done).ok().map(|()| bytes)
    }

    fn units(&self, address: usize, size: usize) -> Option<Vec<u16>> {
        Some(self.read(address, size)?.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect())
    }

    fn pointer(&self, offset: usize) -> Option<usize> {
        Some(usize::from_le_bytes(self.read(self.address.checked_add(offset)?, POINTER)?.try_into().ok()?))
    }

    /// The `UNICODE_STRING` at `offset`, which is its size and then its address.
    fn string(&self, offset: usize) -> Option<String> {
        let (size, address) = (self.pointer(offset)? as u16, self.pointer(offset + POINTER)?);
        Some(String::from_utf16_lossy(&self.units(address, size.into())?))
    }

    pub fn command_line(&self) -> Option<String> {
        self.string(COMMAND_LINE)
    }

    pub fn folder(&self) -> Option<String> {
        let folder = self.string(FOLDER)?;
        Some(folder.strip_suffix('\\').filter(|rest| !rest.ends_with(':')).unwrap_or(&folder).into())
    }

    /// Its variables, each as `NAME=VALUE`. An empty one ends them, so they are read a page at a time.
    pub fn environment(&self) -> Vec<String> {
        let (mut address, mut units) = (self.pointer(ENVIRONMENT).unwrap_or_default(), Vec::new());
        while let Some(page) = self.units(address, PAGE - address % PAGE) {
            units.extend(page);
            address += PAGE - address % PAGE;
            if units.windows(2).any(|pair| pair == [0, 0]) || 2 * units.len() > ENVIRONMENT_BYTES {
                break;
            }
        }
        units.split(|&unit| unit == 0).take_while(|pair| !pair.is_empty()).map(String::from_utf16_lossy).collect()
    }
}
