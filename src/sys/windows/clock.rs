//! The local time zone.

use windows_sys::Win32::Foundation::{FILETIME, SYSTEMTIME};
use windows_sys::Win32::System::Time::{FileTimeToSystemTime, SystemTimeToFileTime, SystemTimeToTzSpecificLocalTime};

/// Windows counts tenths of a microsecond from 1601, which is so many seconds before the epoch.
const TICKS: i64 = 10_000_000;
const EPOCH: i64 = 11_644_473_600;

/// How many seconds the local time is ahead of UTC, at `seconds` since the epoch.
pub fn utc_offset(seconds: i64) -> i32 {
    let ticks = (seconds + EPOCH) * TICKS;
    let mut time = FILETIME { dwLowDateTime: ticks as u32, dwHighDateTime: (ticks >> 32) as u32 };
    let (mut utc, mut local) = (SYSTEMTIME::default(), SYSTEMTIME::default());
    // SAFETY: each call reads one of these values and writes another. Null stands for the current zone.
    let known = unsafe {
        FileTimeToSystemTime(&time, &mut utc) != 0
            && SystemTimeToTzSpecificLocalTime(std::ptr::null(), &utc, &mut local) != 0
            && SystemTimeToFileTime(&local, &mut time) != 0
    };
    let shifted = i64::from(time.dwHighDateTime) << 32 | i64::from(time.dwLowDateTime);
    if known { ((shifted - ticks) / TICKS) as i32 } else { 0 }
}
