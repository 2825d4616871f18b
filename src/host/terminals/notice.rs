//! When a notice is on the person's screen. The emulator says what bytes paint and erase it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::presence::Attachment;
use crate::gate::{Request, talk_notice};
use crate::model::{Key, Message, visible};
use crate::term::{Emulator, Overlay};

/// How long a notice stays, unless a key is pressed: a plain one, an aside, one that calls the person, and the help.
const LIFE: Duration = Duration::from_secs(4);
const ASIDE_LIFE: Duration = Duration::from_millis(1500);
const CALL_LIFE: Duration = Duration::from_secs(120);
pub const HELP_LIFE: Duration = Duration::from_secs(10);

/// An agent's words stay until a key is pressed, and at least this long, since the person may have been typing all along.
const TALK_LIFE: Duration = Duration::from_secs(6);

/// Output erases it; it is drawn again this much later, so that it costs a flood little. An aside waits for a pause.
const REDRAW: Duration = Duration::from_millis(20);
const ASIDE_PAUSE: Duration = Duration::from_millis(60);

/// A flood would erase a request or an editor before it could be seen. So once it has gone this soon after being drawn,
/// so many times in a row, output is held for a moment, and then not again for a while.
const GLANCE: Duration = Duration::from_millis(15);
const GLANCES: u32 = 3;
const HOLD: Duration = Duration::from_millis(200);
const BETWEEN_HOLDS: Duration = Duration::from_millis(800);

/// One notice.
pub struct Notice {
    kind: Kind,
    only_for: Option<Attachment>,
    until: Option<Instant>,
    /// What the desktop notification says, until it has been raised.
    alert: Option<String>,
    state: Drawing,
    /// How many times in a row it was gone at once, and the end of the last hold.
    glances: u32,
    held_until: Option<Instant>,
}

#[derive(Clone)]
enum Kind {
    Plain(String),
    Rows(Vec<String>),
    /// In a corner where it hides nothing, if there is one. It displaces no other.
    Hint(String),
    /// It stays for as long as the request with this id does.
    Request(u64, Arc<Request>),
    /// Agents' messages, and since when they are up.
    Talk(Arc<[Message]>, Instant),
    /// A message that is being written, and the rows beneath it.
    Editor(Vec<String>),
}

impl Kind {
    fn lines(&self, columns: u16, prefix: Key) -> Vec<String> {
        match self {
            Self::Plain(text) | Self::Hint(text) => vec![text.clone()],
            Self::Rows(rows) | Self::Editor(rows) => rows.clone(),
            Self::Talk(messages, _) => talk_notice(messages, columns, prefix).0,
            Self::Request(_, request) => request.notice(columns, prefix).0,
        }
    }
}

/// Makes a notice's bytes for a screen.
pub type Paint = Box<dyn FnOnce(&Emulator) -> Overlay + Send>;

enum Drawing {
    /// To be drawn at this time.
    Due(Instant),
    /// On the screen since then, with the bytes that erase it.
    Shown(Instant, String),
}

/// The bell, and the notification of iTerm2's that kitty, WezTerm, Ghostty and foot raise too.
pub fn alert(text: &str) -> String {
    format!("\x07\x1b]9;{}\x1b\\", visible(text))
}

impl Notice {
    fn of(kind: Kind, lifetime: Option<Duration>) -> Self {
        let now = Instant::now();
        let until = lifetime.map(|lifetime| now + lifetime);
        Self { kind, only_for: None, until, alert: None, state: Drawing::Due(now), glances: 0, held_until: None }
    }

    pub fn new(text: String) -> Self {
        Self::of(Kind::Plain(text), Some(LIFE))
    }

    pub fn only_for(attachment: Attachment, text: String) -> Self {
        Self { only_for: Some(attachment), ..Self::new(text) }
    }

    pub fn help(attachment: Attachment, rows: Vec<String>) -> Self {
        Self { only_for: Some(attachment), ..Self::of(Kind::Rows(rows), Some(HELP_LIFE)) }
    }

    pub fn hint(text: String) -> Self {
        Self { state: Drawing::Due(Instant::now() + ASIDE_PAUSE), ..Self::of(Kind::Hint(text), Some(ASIDE_LIFE)) }
    }

    /// One that rings.
    pub fn call(text: String) -> Self {
        Self { alert: Some(text.clone()), ..Self::of(Kind::Plain(text), Some(CALL_LIFE)) }
    }

    /// `alert` is what the desktop notification says, if the request is new.
    pub fn request(id: u64, request: Arc<Request>, alert: Option<String>) -> Self {
        Self { alert, ..Self::of(Kind::Request(id, request), None) }
    }

    /// `alert` is what the desktop notification says, if one of them is new.
    pub fn talk(messages: Vec<Message>, alert: Option<String>) -> Self {
        Self { alert, ..Self::of(Kind::Talk(messages.into(), Instant::now()), None) }
    }

    /// Its messages, if it is an agents' that has yet to expire.
    pub fn talked(&self) -> Option<&[Message]> {
        if let Kind::Talk(messages, _) = &self.kind {
            Some(&messages[..]).filter(|_| !self.expired(Instant::now()))
        } else {
            None
        }
    }

    pub fn awaits_key(&self) -> bool {
        matches!(self.kind, Kind::Talk(..)) && self.until.is_none()
    }

    /// Lets agents' words expire.
    pub fn acknowledge(&mut self) {
        if let Kind::Talk(_, since) = self.kind {
            self.until = Some(since + TALK_LIFE);
        }
    }

    pub fn editor() -> Self {
        Self::of(Kind::Editor(Vec::new()), None)
    }

    /// Gives an editor the rows that it is next drawn with.
    pub fn set_rows(&mut self, rows: Vec<String>) {
        self.kind = Kind::Editor(rows);
    }

    pub fn request_id(&self) -> Option<u64> {
        if let Kind::Request(id, _) = self.kind { Some(id) } else { None }
    }

    pub fn is_hint(&self) -> bool {
        matches!(self.kind, Kind::Hint(_))
    }

    /// Its text and its ring, if it is one that everybody should have.
    pub fn for_all(&self) -> Option<(String, Option<String>)> {
        let Kind::Plain(text) = &self.kind else { return None };
        self.only_for.is_none().then(|| (text.clone(), self.alert.as_deref().map(alert)))
    }

    pub fn is_for(&self, attachment: Attachment) -> bool {
        self.only_for.is_none_or(|only| only == attachment)
    }

    pub fn lines(&self, columns: u16, prefix: Key) -> Vec<String> {
        self.kind.lines(columns, prefix)
    }

    pub fn take_alert(&mut self) -> Option<String> {
        self.alert.take().as_deref().map(alert)
    }

    pub fn holds_output(&self) -> bool {
        self.held_until.is_some_and(|time| time > Instant::now())
    }

    /// When it next needs attention.
    pub fn due(&self) -> Option<Instant> {
        let drawing = if let Drawing::Due(time) = self.state { Some(time) } else { None };
        [drawing, self.until, self.held_until.filter(|_| self.holds_output())].into_iter().flatten().min()
    }

    pub fn expired(&self, now: Instant) -> bool {
        self.until.is_some_and(|until| now >= until)
    }

    /// The bytes that erase it, if it is on the screen. They must be written before any other.
    pub fn erase(&mut self) -> Option<String> {
        let (now, is_hint) = (Instant::now(), self.is_hint());
        if matches!(self.state, Drawing::Due(_)) && !is_hint {
            return None;
        }
        let again = Drawing::Due(now + if is_hint { ASIDE_PAUSE } else { REDRAW });
        let Drawing::Shown(since, erase) = std::mem::replace(&mut self.state, again) else { return None };
        self.glances = if now < since + GLANCE { self.glances + 1 } else { 0 };
        Some(erase)
    }

    /// The bytes that draw it, if that is due and the output is between sequences. `overlay` runs a paint on the screen,
    /// and is told whether that is worth a wait.
    pub fn draw(
        &mut self,
        at_rest: bool,
        now: Instant,
        prefix: Key,
        overlay: impl FnOnce(bool, Paint) -> Option<Overlay>,
    ) -> Option<String> {
        if !matches!(self.state, Drawing::Due(time) if time <= now) {
            return None;
        }
        self.state = Drawing::Due(now + REDRAW);
        let may_hold = matches!(self.kind, Kind::Request(..) | Kind::Editor(_))
            && self.held_until.is_none_or(|time| time + BETWEEN_HOLDS <= now);
        let holds = may_hold && self.glances >= GLANCES;
        let kind = self.kind.clone();
        let paint = move |emulator: &Emulator| {
            let lines = kind.lines(emulator.size().cols, prefix);
            match kind {
                Kind::Hint(_) => emulator.corner(&lines[0]).unwrap_or_else(|| emulator.overlay(&lines)),
                Kind::Editor(_) => emulator.overlay_at_cursor(&lines),
                _ => emulator.overlay(&lines),
            }
        };
        let Some(Overlay { draw, erase }) = at_rest.then(|| overlay(holds, Box::new(paint))).flatten() else {
            self.glances += 1;
            return None;
        };
        self.state = Drawing::Shown(Instant::now(), erase);
        self.held_until = holds.then(|| Instant::now() + HOLD).or(self.held_until);
        Some(draw)
    }
}
