//! The fast path from the program to the person. The `pump` passes output on, and only then puts it in the core's `queue`.
//! Other threads give it `orders`. `hook_filter` withholds what hooking prints, and `capture` copies an echo.

pub mod capture;
pub mod hook_filter;
pub mod orders;
pub mod pump;
pub mod queue;
pub mod timed_wait;
