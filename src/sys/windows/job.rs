//! A job object, by which a session's processes are known even when their parents have gone.

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};

use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, IsProcessInJob, JOB_OBJECT_LIMIT_BREAKAWAY_OK,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectBasicProcessIdList,
    JobObjectExtendedLimitInformation, QueryInformationJobObject, SetInformationJobObject,
};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

use super::{check, owned};

/// So many processes of a session are looked at.
const PROCESSES: usize = 1024;

/// `JOBOBJECT_BASIC_PROCESS_ID_LIST`, with room.
#[repr(C)]
struct Members {
    assigned: u32,
    listed: u32,
    pids: [usize; PROCESSES],
}

pub struct Job(OwnedHandle);

impl Job {
    pub fn new() -> io::Result<Self> {
        // SAFETY: it is given no pointers, and the handle is new.
        unsafe { owned(CreateJobObjectW(null(), null())).map(Self) }
    }

    /// Says whether its processes end with us. Any that asks to leave it may, as a host that is started within does.
    pub fn set_bound(&self, bound: bool) -> io::Result<()> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags =
            JOB_OBJECT_LIMIT_BREAKAWAY_OK | if bound { JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE } else { 0 };
        let (job, size) = (self.0.as_raw_handle(), size_of_val(&limits) as u32);
        // SAFETY: it only reads `limits`, whose size it is told.
        check(unsafe {
            SetInformationJobObject(job, JobObjectExtendedLimitInformation, (&raw const limits).cast(), size)
        })
    }

    pub fn add(&self, process: &OwnedHandle) -> io::Result<()> {
        // SAFETY: it touches no memory of ours.
        check(unsafe { AssignProcessToJobObject(self.0.as_raw_handle(), process.as_raw_handle()) })
    }

    pub fn members(&self) -> Vec<u32> {
        let mut members = Members { assigned: 0, listed: 0, pids: [0; PROCESSES] };
        let (job, size) = (self.0.as_raw_handle(), size_of_val(&members) as u32);
        // SAFETY: it writes only to `members`, whose size it is told. If there are more, it lists those that fit.
        unsafe {
            QueryInformationJobObject(job, JobObjectBasicProcessIdList, (&raw mut members).cast(), size, null_mut())
        };
        members.pids.iter().take(members.listed as usize).map(|&pid| pid as u32).collect()
    }
}

/// Whether this process is in any job.
pub fn is_in_one() -> bool {
    let mut within = 0;
    // SAFETY: it writes only to `within`.
    unsafe { IsProcessInJob(GetCurrentProcess(), null_mut(), &mut within) != 0 && within != 0 }
}
