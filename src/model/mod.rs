//! Plain data that every other module shares. It knows no OS, runtime or clock.
//!
//! Types that derive `Serialize` cross the socket or are stored, so their fields may be added to
//! (with a default) but never renamed or removed.

mod error;
mod input;
mod key;
pub mod limits;
mod line;
mod name;
mod reading;
mod session;

pub use error::{Code, Error, Result};
pub use input::{Discipline, Echo, Input, Typed};
pub use key::{Key, KeyCode, Modifiers};
pub use line::{LineNo, Mark, Position, Span};
pub use name::Name;
pub use reading::{Excerpt, Filter, Found, LeftOut, Read, Resume, Scope, Select, Until, Wait, Waited};
pub use session::{End, Highlight, Info, Mode, Screen, Size, State};
