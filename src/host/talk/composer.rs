//! What the person's keys do while they write a message or page through the conversation. None of those reaches the program.

use std::borrow::Cow;

use crate::gate::{conversation_page, editor_row};
use crate::host::output::orders::{Order, TerminalEvent};
use crate::host::shared::Host;
use crate::host::terminals::presence::Attachment;
use crate::host::terminals::terminal::HELP_PAGE;
use crate::model::limits::MESSAGE_CHARS;
use crate::model::{Code, Error, Message, Result, Size, timers};
use crate::term::{EditKey, LineEditor, Unit};

/// Takes a message of the person's. One that is written in private waits for the end of that.
pub fn write(host: &Host, text: &str) -> Result<()> {
    if text.chars().count() > MESSAGE_CHARS {
        let message = format!("a message has at most {MESSAGE_CHARS} characters; shorten it");
        return Err(Error::new(Code::TooLarge, message));
    }
    let is_private = host.private.is_set();
    if is_private {
        host.orders.notice(format!("pairtty {}: your message waits until this is no longer private", host.name));
    }
    host.conversation.write(text, is_private)
}

/// What a terminal is to show. None takes it away.
pub enum Shown {
    Editor(Option<String>),
    Page(Option<Vec<String>>),
}

struct Page {
    messages: Vec<Message>,
    number: usize,
    last: usize,
}

/// One terminal's part in the conversation.
pub struct Composer<'a> {
    host: &'a Host,
    /// The attachment's id, if it has one.
    terminal: Option<u64>,
    put: Box<dyn Fn(Shown) + 'a>,
    editor: Option<LineEditor>,
    /// Whether the editor has changed since it was shown.
    is_stale: bool,
    page: Option<Page>,
}

impl<'a> Composer<'a> {
    pub fn new(host: &'a Host, put: impl Fn(Shown) + 'a) -> Self {
        Self { host, terminal: None, put: Box::new(put), editor: None, is_stale: false, page: None }
    }

    /// For a terminal that is attached to the host.
    pub fn at(host: &'a Host, attachment: Attachment) -> Self {
        let put = move |shown| {
            let event = match shown {
                Shown::Editor(row) => TerminalEvent::Editor(row),
                Shown::Page(rows) => TerminalEvent::Page(rows.map(|rows| (HELP_PAGE, rows))),
            };
            host.orders.send(Order::Terminal(attachment, event, None));
        };
        Self { terminal: Some(attachment.id), ..Self::new(host, put) }
    }

    /// Starts a message, unless one is being written.
    pub fn open(&mut self) {
        self.editor.get_or_insert_default();
        self.is_stale = true;
    }

    pub fn is_open(&self) -> bool {
        self.editor.is_some() || self.page.is_some()
    }

    /// Shows the editor as it is now. It is called once for all the keys that came together.
    pub fn flush(&mut self, size: Size) {
        if std::mem::take(&mut self.is_stale) {
            (self.put)(Shown::Editor(
                self.editor.as_ref().map(|editor| editor_row(editor, size.cols, self.host.standby.is_on())),
            ));
        }
    }

    pub fn resized(&mut self, size: Size) {
        if let Some(Page { messages, number, .. }) = self.page.take() {
            self.show(messages, number, size);
        }
        self.is_stale = self.editor.is_some();
        self.flush(size);
    }

    pub fn show(&mut self, messages: Vec<Message>, number: usize, size: Size) {
        let (rows, last) = conversation_page(&messages, number, size);
        (self.put)(Shown::Page(Some(rows)));
        self.page = Some(Page { messages, number: number.min(last), last });
    }

    /// Shows the whole conversation, from about where its last message starts.
    fn show_all(&mut self, size: Size) {
        let messages = self.host.conversation.messages(|_| true);
        let number = conversation_page(&messages[..messages.len().saturating_sub(1)], 0, size).1;
        self.show(messages, number, size);
    }

    /// Closes its page, and one that has opened by itself.
    pub fn close_page(&mut self) {
        let has_opened = self.terminal.and_then(|id| self.host.conversation.note_key(id)).is_some();
        if self.page.take().is_some() || has_opened {
            (self.put)(Shown::Page(None));
        }
    }

    /// `keys`, which came in one read, as they were meant for the editor. Several lines at once are a paste without its
    /// brackets, whose first line must not be sent and the rest run. Alt-Backspace would pass for Escape.
    pub fn as_meant<'k>(&self, keys: &'k [u8]) -> Cow<'k, [u8]> {
        let is_break = |byte: &u8| b"\r\n".contains(byte);
        let is_text = |byte: &u8| *byte >= b' ' || *byte == b'\t' || is_break(byte);
        match keys {
            _ if self.editor.is_none() => keys.into(),
            b"\x1b\x7f" => b"\x17"[..].into(),
            _ if keys.iter().all(is_text) && keys.trim_ascii().iter().any(is_break) => {
                keys.iter().map(|&byte| if byte < b' ' { b' ' } else { byte }).collect()
            }
            _ => keys.into(),
        }
    }

    /// Acts on a unit that types, and says whether that is used up.
    pub fn press(&mut self, unit: Unit, bytes: &[u8], size: Size) -> bool {
        match self.terminal.and_then(|id| self.host.conversation.note_key(id)) {
            // The key was meant for what was there before.
            Some(up_for) if up_for < timers::TOO_SOON => (self.put)(Shown::Page(None)),
            Some(_) => {
                let messages = self.host.conversation.unseen();
                let last = conversation_page(&messages, 0, size).1;
                self.page = Some(Page { messages, number: 0, last });
            }
            None => {}
        }
        if self.press_in_page(&EditKey::of(unit, bytes), size) {
            return true;
        }
        let Some(editor) = &mut self.editor else { return false };
        self.is_stale = true;
        match editor.press(unit, bytes) {
            // A notice says why not, and the message stays.
            Some(EditKey::Enter) if !self.host.standby.share() => {}
            Some(EditKey::Enter) => {
                let text = editor.text();
                self.host.conversation.mark_seen(&self.host.conversation.unseen());
                match write(self.host, &text) {
                    Ok(()) => self.editor = None,
                    Err(error) => self.host.orders.notice(format!("pairtty {}: {}", self.host.name, error.message)),
                }
            }
            Some(EditKey::Escape) => self.editor = None,
            Some(EditKey::Tab) => self.show_all(size),
            _ => {}
        }
        true
    }

    /// Any key but the page's own closes it, and goes on.
    fn press_in_page(&mut self, key: &EditKey, size: Size) -> bool {
        let Some(Page { messages, number, last }) = self.page.take() else { return false };
        let typed = if let EditKey::Text(text) = key { &text[..] } else { &[] };
        match typed {
            b" " if number < last => self.show(messages, number + 1, size),
            b"b" => self.show(messages, number.saturating_sub(1), size),
            _ => {
                if number == last {
                    self.host.conversation.mark_seen(&messages);
                }
                (self.put)(Shown::Page(None));
                return matches!(typed, b" " | b"q") || matches!(key, EditKey::Enter | EditKey::Escape | EditKey::Tab);
            }
        }
        true
    }
}
