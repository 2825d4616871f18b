//! What a link can say and do when its terminal is another program's, as a tmux pane is. The person's keys then
//! don't pass through the host, and that program sets the size and answers queries.

use std::time::Duration;

use crate::model::{Code, Error, Mode, Result, Size};
use crate::tmux::{Pane, Viewer};

/// A mode that the external terminal holds, and how it has it written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HeldMode {
    pub mode: Mode,
    pub value: String,
}

/// What the external terminal last said of the person.
#[derive(Clone, Copy, Debug, Default)]
pub struct ViewerState {
    /// Whether one is there, and whether they can be shown a request.
    pub shown: bool,
    pub attended: bool,
    /// Whether they have just pressed a key in this terminal.
    pub typing: bool,
}

/// A small terminal over a viewer's screen, which has their keys until it is closed.
pub trait Popup {
    fn write(&self, text: &str);

    /// 0 means that `timeout` passed, and None that it has closed.
    fn read(&self, buffer: &mut [u8], timeout: Duration) -> Option<usize>;

    /// Closes it, and returns the keys that weren't read.
    fn close(self: Box<Self>) -> Vec<u8>;
}

/// A terminal that another program owns.
pub trait ExternalTerminal: Send + Sync {
    /// Asks how things stand. It gives the mode, if the external terminal holds that.
    fn look(&self) -> Result<Option<HeldMode>>;

    /// Whether all that the last look showed has been read.
    fn is_read(&self) -> bool;

    fn viewer_state(&self) -> ViewerState;

    /// Gives the terminal up, as it was found.
    fn leave(&self);

    /// Notes that the gate now has this mode. Input is refused while the external terminal has another.
    fn accept(&self, _: HeldMode) {}

    fn set_mode(&self, _: Mode) -> Result<()> {
        Ok(())
    }

    /// Has the output count as private, whatever the mode is, or ends that.
    fn hide(&self, _: bool) {}

    /// Whether the external terminal's mode is still the one that the session started with.
    fn has_first_mode(&self) -> bool {
        true
    }

    /// The bytes that paint the external terminal's own screen, unless something private may be on it.
    fn screen(&self) -> Option<(Size, Vec<u8>)> {
        None
    }

    /// Switches to the alternate screen, for what must leave no trace. Says whether it could.
    fn enter_alternate_screen(&self) -> bool {
        false
    }

    /// Learns that long lines will be echoed before it switches back, and that no line editor will draw them.
    fn expect_long_lines(&self) {}

    /// Switches back if it has switched, and then prints `bytes`.
    fn leave_alternate_screen(&self, _bytes: &[u8]) {}

    /// Prints `bytes` as if the program had.
    fn print(&self, _bytes: &[u8]) {}

    /// The people who could be shown something, now.
    fn viewers(&self) -> Vec<Viewer> {
        Vec::new()
    }

    /// Shows a viewer one line.
    fn tell(&self, _: &Viewer, _text: &str) {}

    /// Sends a viewer's terminal `bytes` that draw nothing.
    fn alert(&self, _: &Viewer, _bytes: &str) {}

    fn popup(&self, _: &Viewer, _: Size) -> Option<Box<dyn Popup>> {
        None
    }

    /// Gives keys that a popup has taken to where the viewer was typing.
    fn pass_on(&self, _: &Viewer, _keys: &[u8]) {}

    /// All the external terminal's panes.
    fn panes(&self) -> Result<Vec<Pane>> {
        Err(Error::new(Code::Unsupported, "this session is no tmux pane"))
    }

    /// Ends the terminal itself, and its window.
    fn destroy(&self) -> Result<()> {
        Err(Error::new(Code::Unsupported, "this kind of session can't be destroyed"))
    }
}
