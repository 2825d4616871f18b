//! ZMODEM, in frames of a few KiB that each wait for their answer. `frames` is its encoding.

mod frames;
mod receiving;
mod sending;

pub use receiving::receive;
pub use sending::send;

/// The most that is on its way at a time, and so what a far side that has gone is left with.
const FRAME_BYTES: usize = 8 << 10;
