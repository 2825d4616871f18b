//! The local time zone. The C library reads one file for it, where jiff would list all the zones.

/// How many seconds the local time is ahead of UTC, at `seconds` since the epoch.
pub fn utc_offset(seconds: i64) -> i32 {
    // SAFETY: all zeroes is a valid tm, and localtime_r writes only to it. It reads `TZ`, which
    // nothing in this crate sets.
    unsafe {
        let mut local = std::mem::zeroed::<libc::tm>();
        libc::localtime_r(&(seconds as _), &mut local);
        local.tm_gmtoff as i32
    }
}
