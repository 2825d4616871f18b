//! For a terminal that is another program's: that program's own `screen`, and `notices` for those who see it there, with
//! a `popup` for each request.

pub mod notice_queue;
pub mod notices;
pub mod popup;
pub mod screen;
