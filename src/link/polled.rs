//! What a link can do when its output doesn't flow, but is found by looking at a window. A look costs the person
//! something, so there is none unless a call has asked.

use crate::model::Result;

/// A terminal that is looked at. Each look is reported by [`super::Event::Looked`].
pub trait Polled: Send + Sync {
    /// Asks for a look that starts after now.
    fn look_soon(&self);

    /// Counts one more or one fewer of the calls that wait. While there are any it looks, ever more rarely.
    fn watch(&self, watches: bool);

    /// The window's title, as it is now.
    fn title(&self) -> String;

    /// How many lines the last look found.
    fn lines(&self) -> u64;

    /// Empties the window's scrollback.
    fn clear(&self) -> Result<()>;
}
