//! What every platform's `putty` says of a window.

/// Whether a window takes input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WindowState {
    Alive,
    /// Disabled behind a dialog: the one that reports a failed connection, or one that the person opened.
    Blocked,
    /// Its connection has ended. It can still be read, and the person can restart its session.
    Inactive,
    Closed,
}
