//! ZMODEM, in frames of a few KiB that each wait for their answer. `frames` is its encoding.

mod frames;
mod receiving;
mod sending;

pub use frames::FRAME_BYTES;
pub use receiving::receive;
pub use sending::send;
