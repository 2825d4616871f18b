//! The conversation in an external terminal, where the person's keys reach the host only through a popup. An agent's words
//! come up once they have paused. Any key that the popup has no use for closes it, and goes where it was meant to.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::composer::{Composer, Shown};
use crate::gate::{Command, Prefix, talk_notice};
use crate::host::shared::Host;
use crate::host::terminals::notice::alert;
use crate::host::worker::thread;
use crate::host::{modes, stop};
use crate::link::ExternalTerminal;
use crate::model::{Code, Error, Message, Result, Size, timers, visible};
use crate::term::{Decoder, Unit};
use crate::tmux::Viewer;

/// How often it looks whether the person has paused, and whether an open popup has more to show.
const LOOK: Duration = Duration::from_millis(200);

/// How long the start of a key is held back for its rest.
const HOLD: Duration = Duration::from_millis(20);

/// For how long an agent's words are offered, so that a host whose person is away comes to rest.
const OFFERED: Duration = Duration::from_secs(600);

/// The rows of the editor and of a notice.
const SMALL_ROWS: u16 = 4;

/// Rings for an agent's `message`, and brings it to each viewer.
pub fn show(host: &Arc<Host>, message: &Message) {
    let text = format!("agent {} says: {}", message.agent.as_deref().unwrap_or_default(), visible(&message.text));
    let shared = Arc::clone(host);
    drop(host.with_link(move |host| {
        let Some(external) = host.link.external() else { return };
        let start: String = text.chars().take(200).collect();
        for viewer in external.viewers() {
            external.alert(&viewer, &alert(&format!("pairtty {}: {start}", host.name)));
            external.tell(&viewer, &start);
            if viewer.popup_size().is_some() && !viewer.read_only && host.conversation.claim_viewer(&viewer.tty) {
                let (shared, tty) = (Arc::clone(&shared), viewer.tty.clone());
                if thread("talk", move || offer(&shared, &tty)).is_err() {
                    host.conversation.release_viewer(&viewer.tty, false);
                }
            }
        }
    }));
}

/// Shows what is unseen to the viewer at `tty` whenever they pause. It is a thread's whole job.
fn offer(host: &Host, tty: &str) {
    let (Some(external), until) = (host.link.external(), Instant::now() + OFFERED) else { return };
    loop {
        let viewer = external.viewers().into_iter().find(|viewer| viewer.tty == tty);
        if host.conversation.release_viewer(tty, viewer.is_some() && Instant::now() < until && host.end.get().is_none())
        {
            return;
        }
        let is_free = |viewer: &Viewer| !viewer.in_mode && viewer.has_paused(Timestamp::now().as_second());
        if let Some(viewer) = viewer.filter(|viewer| is_free(viewer) && host.open_request.open().is_none()) {
            converse(host, external, &viewer, Opening::Offer(until));
            // tmux doesn't count the keys that a popup has taken.
            std::thread::sleep(4 * timers::TOO_SOON);
        }
        std::thread::sleep(LOOK);
    }
}

/// Opens the editor for the viewer who has last pressed a key.
pub fn compose(host: &Arc<Host>) -> Result<bool> {
    let viewers = host.link.external().map(ExternalTerminal::viewers).unwrap_or_default();
    let able = viewers.into_iter().filter(|viewer| !viewer.read_only && viewer.popup_size().is_some());
    let Some(viewer) = able.max_by_key(|viewer| viewer.activity) else {
        let Host { name, prefix, .. } = &**host;
        let message =
            format!("no tmux client can show a popup for {name}; press {prefix} m in `pairtty attach {name}`");
        return Err(Error::new(Code::Unsupported, message));
    };
    let host = Arc::clone(host);
    thread("talk", move || {
        host.link.external().map(|external| converse(&host, external, &viewer, Opening::Editor(Vec::new())))
    })
    .map(|_| true)
}

/// What a popup starts as.
pub enum Opening {
    /// With the keys that have been pressed for it so far.
    Editor(Vec<u8>),
    /// What is unseen, until this time at most.
    Offer(Instant),
}

/// Keeps a popup up until the person is done with it.
pub fn converse(host: &Host, external: &dyn ExternalTerminal, viewer: &Viewer, opening: Opening) {
    let (mut keys, offered) = match opening {
        Opening::Editor(keys) => (keys, None),
        Opening::Offer(until) => (Vec::new(), Some(until)),
    };
    let Some(size) = viewer.popup_size() else { return };
    let (editor, page) = (RefCell::new(None), RefCell::new(None));
    let mut composer = Composer::new(host, |shown| match shown {
        Shown::Editor(row) => *editor.borrow_mut() = row,
        Shown::Page(rows) => *page.borrow_mut() = rows,
    });
    let mut unseen = host.conversation.unseen();
    if offered.is_none() {
        composer.open();
    } else if !talk_notice(&unseen, size.cols, host.prefix).1 {
        composer.show(unseen.clone(), 0, size);
    }
    let mut is_large = page.borrow().is_some();
    let first_size = if is_large { size } else { Size::new(size.cols, SMALL_ROWS) };
    let Some(mut popup) = external.popup(viewer, first_size) else { return };
    let (mut decoder, mut prefix, mut buffer) = (Decoder::default(), Prefix::new(host.prefix, false), [0; 4096]);
    let (opened, mut painted, mut stray, mut has_pressed) = (Instant::now(), String::new(), Vec::new(), false);
    loop {
        composer.flush(size);
        let is_idle = editor.borrow().is_none() && !has_pressed;
        let must_yield = host.open_request.open().is_some() || offered.is_some_and(|until| until < Instant::now());
        let is_done = has_pressed && !composer.is_open() && !prefix.is_pending();
        if is_done || host.end.get().is_some() || (is_idle && (must_yield || unseen.is_empty())) {
            break;
        }
        if page.borrow().is_some() && !std::mem::replace(&mut is_large, true) {
            popup.close();
            let Some(large) = external.popup(viewer, size) else { return };
            popup = large;
        }
        unseen = host.conversation.unseen();
        let frame = page.borrow().as_ref().map(|rows| rows.concat()).unwrap_or_else(|| {
            let rows = editor.borrow().clone().into_iter().chain(talk_notice(&unseen, size.cols, host.prefix).0);
            format!("\x1b[H\x1b[m\x1b[2J {}", rows.collect::<Vec<_>>().join("\r\n "))
        });
        if frame != painted {
            popup.write(&format!("\x1b[?25l\x1b[?7l\x1b[?2004h{frame}"));
            painted = frame;
        }
        if keys.is_empty() {
            let Some(count) = popup.read(&mut buffer, if decoder.held().is_empty() { LOOK } else { HOLD }) else {
                break;
            };
            keys = composer.as_meant(&buffer[..count]).into();
        }
        let mut take = |unit: Unit, bytes: &[u8]| {
            let before = stray.len();
            has_pressed |= unit.types();
            match prefix.take(unit, bytes, &mut stray) {
                Some(Command::Message) => {
                    composer.close_page();
                    composer.open();
                }
                Some(Command::Toggle(mode)) => modes::toggle(host, mode),
                Some(Command::Stop) => stop::press(host),
                Some(_) => {}
                None if offered.is_some() && editor.borrow().is_none() && opened.elapsed() < timers::TOO_SOON => {
                    composer.close_page();
                }
                None if unit.types() && stray.len() > before && composer.press(unit, bytes, size) => {
                    stray.truncate(before);
                }
                None => {}
            }
            composer.flush(size);
        };
        if keys.is_empty() { decoder.pass_held(&mut take) } else { decoder.feed(&std::mem::take(&mut keys), &mut take) }
    }
    // Closed sooner, it can't have been read, and it comes back.
    if has_pressed && opened.elapsed() > 2 * timers::TOO_SOON {
        host.conversation.mark_seen(&unseen);
    }
    external.pass_on(viewer, &[&stray, decoder.held()].concat());
    external.pass_on(viewer, &popup.close());
}
