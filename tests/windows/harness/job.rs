//! Processes, and the job objects that end them.

use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::process::{Child, Command};
use std::ptr::{null, null_mut};

use windows_sys::Wdk::System::Threading::{NtQueryInformationProcess, ProcessBasicInformation};
use windows_sys::Win32::Foundation::{HANDLE, WAIT_TIMEOUT};
use windows_sys::Win32::System::JobObjects::*;
use windows_sys::Win32::System::Threading::*;

use super::{holds, until};

#[link(name = "ntdll")]
unsafe extern "system" {
    fn NtResumeProcess(process: HANDLE) -> i32;
}

/// Dropping it ends its processes, as an MCP client does at its exit.
pub struct Job(OwnedHandle);

impl Job {
    /// `may_leave` says whether a process may start another outside it.
    pub fn new(may_leave: bool) -> Self {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags =
            JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | if may_leave { JOB_OBJECT_LIMIT_BREAKAWAY_OK } else { 0 };
        // SAFETY: the handle is new, and `limits` has the size that is stated.
        unsafe {
            let (job, size) = (CreateJobObjectW(null(), null()), size_of_val(&limits) as u32);
            assert_ne!(
                SetInformationJobObject(job, JobObjectExtendedLimitInformation, (&raw const limits).cast(), size),
                0
            );
            Self(OwnedHandle::from_raw_handle(job))
        }
    }

    pub fn add(&self, child: &Child) {
        // SAFETY: it touches no memory of ours.
        assert_ne!(unsafe { AssignProcessToJobObject(self.0.as_raw_handle(), child.as_raw_handle()) }, 0);
    }

    /// Starts a process that is in the job before it can start another.
    pub fn start(&self, command: &mut Command) -> Child {
        let child = command.creation_flags(CREATE_SUSPENDED).spawn().unwrap();
        self.add(&child);
        // SAFETY: it touches no memory of ours.
        assert_eq!(unsafe { NtResumeProcess(child.as_raw_handle()) }, 0);
        child
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        until("the end of every process", || {
            let (job, mut count) = (self.0.as_raw_handle(), JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default());
            let size = size_of_val(&count) as u32;
            // SAFETY: `count` has the size that is stated.
            unsafe {
                TerminateJobObject(job, 1);
                QueryInformationJobObject(
                    job,
                    JobObjectBasicAccountingInformation,
                    (&raw mut count).cast(),
                    size,
                    null_mut(),
                );
            }
            holds(count.ActiveProcesses == 0, count.ActiveProcesses)
        });
    }
}

fn open(pid: u32, rights: u32) -> Option<OwnedHandle> {
    // SAFETY: the handle is new.
    unsafe {
        Some(OpenProcess(rights, 0, pid))
            .filter(|process| !process.is_null())
            .map(|process| OwnedHandle::from_raw_handle(process))
    }
}

pub fn is_running(pid: u32) -> bool {
    // SAFETY: it touches no memory of ours.
    open(pid, PROCESS_SYNCHRONIZE)
        .is_some_and(|process| unsafe { WaitForSingleObject(process.as_raw_handle(), 0) } == WAIT_TIMEOUT)
}

/// Ends a process that the test has started, and waits until it has gone.
pub fn kill(pid: u32) {
    // SAFETY: it touches no memory of ours.
    open(pid, PROCESS_TERMINATE).map(|process| unsafe { TerminateProcess(process.as_raw_handle(), 1) });
    until("its end", || holds(!is_running(pid), pid));
}

pub fn parent(pid: u32) -> u32 {
    let (process, mut found) =
        (open(pid, PROCESS_QUERY_LIMITED_INFORMATION).unwrap(), PROCESS_BASIC_INFORMATION::default());
    let (handle, size) = (process.as_raw_handle(), size_of_val(&found) as u32);
    // SAFETY: `found` has the size that is stated.
    let outcome = unsafe {
        NtQueryInformationProcess(handle, ProcessBasicInformation, (&raw mut found).cast(), size, null_mut())
    };
    assert_eq!(outcome, 0);
    found.InheritedFromUniqueProcessId as u32
}
