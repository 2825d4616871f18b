//! Shows a request in a popup, which takes the same keys as the notice in an attached terminal. Any other key closes it
//! and goes where it was meant to, and it comes back at the next pause.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use crate::gate::{Command, Prefix, Request};
use crate::host::input::answers::{Answering, Shown};
use crate::host::shared::Host;
use crate::host::talk::popup::{Opening, converse};
use crate::host::{modes, stop};
use crate::link::{ExternalTerminal, Popup};
use crate::model::{Size, Stroke, timers};
use crate::term::{Decoder, Unit, add_stroke};
use crate::tmux::Viewer;

/// How often it sees whether its request is still open.
const KEY_LOOK: Duration = Duration::from_millis(20);

/// How long a popup that was closed stays away, at least.
const AWAY: Duration = Duration::from_secs(2);

/// One request, before one viewer.
pub struct Asking<'a> {
    pub host: &'a Host,
    pub external: &'a dyn ExternalTerminal,
    pub viewer: &'a Viewer,
    pub id: u64,
    pub request: &'a Request,
}

impl Asking<'_> {
    fn is_open(&self) -> bool {
        self.host.open_request.open().is_some_and(|(id, _)| id == self.id)
    }

    /// Whether the viewer's screen still has the size that the popup was made for, and so shows all of it.
    fn is_whole(&self) -> bool {
        self.external.viewers().iter().any(|now| now.tty == self.viewer.tty && now.size == self.viewer.size)
    }

    pub fn ask(&self) {
        let Self { host, external, viewer, .. } = *self;
        let Some(size) = viewer.popup_size() else { return };
        let notice = self.request.notice(size.cols, host.prefix).0;
        let height = (notice.len() as u16).min(size.rows);
        let notice = notice[..height.into()].join("\r\n ");
        let Some(mut popup) = external.popup(viewer, Size::new(size.cols, height)) else {
            return std::thread::sleep(timers::TOO_SOON);
        };
        let row =
            |popup: &dyn Popup, text: &str| popup.write(&format!("\x1b[?25l\x1b[?7l\x1b[?2004h\x1b[H\x1b[2J {text}"));
        row(&*popup, &notice);
        host.open_request.appeared(self.id);

        let (shown, mut stray) = (RefCell::new(None), Vec::new());
        let mut answering = Answering::new(host, |new| *shown.borrow_mut() = Some(new));
        let (mut decoder, mut prefix, mut buffer) = (Decoder::default(), Prefix::new(host.prefix, false), [0; 256]);
        let (mut is_large, mut told_at, mut writes) = (false, None::<Instant>, false);
        prefix.takes_answers = true;
        while (self.is_open() || answering.is_explaining()) && stray.is_empty() && !writes {
            let Some(count) = popup.read(&mut buffer, KEY_LOOK) else { break };
            if count > 0 && !self.is_whole() {
                stray.extend(&buffer[..count]);
                break;
            }
            let mut take = |unit: Unit, bytes: &[u8]| match prefix.take(unit, bytes, &mut stray) {
                Some(Command::Answer(answer)) => answering.answer(answer, size),
                Some(Command::Help) => answering.show(0, size),
                Some(Command::Explain) => answering.explain(size),
                Some(Command::Toggle(mode)) => modes::toggle(host, mode),
                Some(Command::Message) => writes = true,
                Some(Command::Stop) => stop::press(host),
                Some(Command::Detach | Command::Line(_) | Command::Quit) => {}
                None if answering.has_view() && !stray.is_empty() => {
                    let mut pressed = Vec::new();
                    add_stroke(&mut pressed, unit, &std::mem::take(&mut stray));
                    let stroke = if bytes == b"\x1b" { Some(Stroke::Interrupt) } else { pressed.pop() };
                    stroke.filter(|_| unit != Unit::Paste).inspect(|stroke| answering.press(stroke, size));
                }
                None => {}
            };
            if count > 0 {
                decoder.feed(&buffer[..count], &mut take)
            } else {
                decoder.pass_held(&mut take)
            }
            match shown.take() {
                Some(Shown::Page(Some((_, rows)))) => {
                    if !std::mem::replace(&mut is_large, true) {
                        popup.close();
                        let Some(large) = external.popup(viewer, size) else { return };
                        popup = large;
                    }
                    popup.write(&format!("\x1b[?25l\x1b[?2004h{}", rows.concat()));
                }
                Some(Shown::Page(None)) => break,
                Some(Shown::Notice(text)) => {
                    row(&*popup, &text);
                    told_at = Some(Instant::now());
                }
                None if told_at.take_if(|time| time.elapsed() > 3 * timers::TOO_SOON).is_some() => {
                    row(&*popup, &notice)
                }
                None => {}
            }
        }
        if writes {
            return converse(host, external, viewer, Opening::Editor([stray, popup.close()].concat()));
        } else if stray.is_empty() {
            // Keys that come as it closes are too late for an answer, and otherwise do what they would have done.
            decoder.feed(&popup.close(), |unit, bytes| match prefix.take(unit, bytes, &mut stray) {
                Some(Command::Toggle(mode)) => modes::toggle(host, mode),
                Some(Command::Stop) => stop::press(host),
                _ => {}
            });
            external.pass_on(viewer, &[&stray, decoder.held()].concat());
        } else {
            external.pass_on(viewer, &[&stray, decoder.held()].concat());
            external.pass_on(viewer, &popup.close());
        }
        // tmux doesn't count the keys that a popup has taken.
        let closed = Instant::now();
        while self.is_open() && closed.elapsed() < AWAY {
            std::thread::sleep(KEY_LOOK);
        }
    }
}
