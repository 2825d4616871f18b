//! Brings notices and requests to those who see the terminal through the program that keeps it.
//!
//! A request comes up in a popup once they have paused. The popup takes the same keys as the notice in a terminal of
//! the audience. Any other key closes it and goes where it was meant to, and it comes back at the next pause.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use parking_lot::{Condvar, Mutex};
use std::thread::ScopedJoinHandle;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::audience::{Notice, ring};
use super::desk::TOO_SOON;
use super::session::Session;
use super::switches::{self, Answering, Shown};
use crate::gate::{Command, Prefix, Request};
use crate::link::{Keeper, Popup};
use crate::model::{Size, Stroke, visible};
use crate::term::{Decoder, Unit, add_stroke};
use crate::tmux::Viewer;

/// While a request is up, how often the viewers are asked for, and how often a popup sees whether it still is.
const LOOK: Duration = Duration::from_millis(200);
const KEY_LOOK: Duration = Duration::from_millis(20);

/// How long a popup that was closed stays away, at least.
const AWAY: Duration = Duration::from_secs(2);

/// How many notices may wait.
const NOTICES: usize = 4;

/// The least that a viewer's screen must have for a popup, and what a popup leaves of it.
const LEAST: Size = Size::new(20, 8);
const MARGIN: Size = Size::new(2, 4);

#[derive(Default)]
struct Orders {
    /// Each text, with the bytes that ring for it.
    notices: VecDeque<(String, Option<String>)>,
    changed: bool,
    closed: bool,
}

#[derive(Default)]
pub struct Herald {
    orders: Mutex<Orders>,
    given: Condvar,
}

impl Herald {
    fn order(&self, act: impl FnOnce(&mut Orders)) {
        let mut orders = self.orders.lock();
        orders.changed = true;
        act(&mut orders);
        self.given.notify_one();
    }

    pub fn post(&self, notice: &Notice) {
        let Some(notice) = notice.for_all() else { return };
        self.order(|orders| {
            orders.notices.push_back(notice);
            orders.notices.drain(..orders.notices.len().saturating_sub(NOTICES));
        });
    }

    /// Says that a request has come or gone.
    pub fn wake(&self) {
        self.order(|_| {});
    }

    pub fn close(&self) {
        self.order(|orders| orders.closed = true);
    }

    /// A thread's whole job.
    pub fn attend(&self, session: &Session, keeper: &dyn Keeper) {
        std::thread::scope(|scope| {
            let (mut told, mut popups) = (HashMap::new(), HashMap::<_, ScopedJoinHandle<'_, ()>>::new());
            loop {
                let timeout = if session.desk.open().is_some() { LOOK } else { Duration::MAX };
                let Orders { notices, closed, .. } = {
 let mut orders = self.orders.lock();
 self.given.wait_while_for(&mut orders, |orders| !orders.changed, timeout);
 std::mem::take(&mut *orders)
 };
                let open = session.desk.open();
                if closed {
                    return;
                } else if notices.is_empty() && open.is_none() {
                    continue;
                }
                popups.retain(|_, popup| !popup.is_finished());
                for viewer in keeper.viewers() {
                    for (text, ring) in &notices {
                        ring.iter().for_each(|ring| keeper.ring(&viewer, ring));
                        keeper.tell(&viewer, &visible(text));
                    }
                    let Some((id, request)) = open.clone().filter(|_| !viewer.read_only) else { continue };
                    let fits = viewer.size.cols >= LEAST.cols && viewer.size.rows >= LEAST.rows;
                    let is_free = fits && !viewer.in_mode && viewer.has_paused(Timestamp::now().as_second());
                    if told.insert(viewer.tty.clone(), id) != Some(id) {
                        let text = format!("pairtty {}: {} asks for your approval", session.name, request.who);
                        keeper.ring(&viewer, &ring(&text));
                        (!is_free).then(|| keeper.tell(&viewer, &format!("{text}; pause to see it")));
                    }
                    if is_free && !popups.contains_key(&viewer.tty) {
                        let (tty, thread) = (viewer.tty.clone(), std::thread::Builder::new().name("popup".into()));
                        let ask = move || Asking { session, keeper, viewer: &viewer, id, request: &request }.ask();
                        popups.extend(thread.spawn_scoped(scope, ask).ok().map(|popup| (tty, popup)));
                    }
                }
                told.retain(|_, id| open.as_ref().is_some_and(|open| open.0 == *id));
            }
        });
    }
}

/// One request, before one viewer.
struct Asking<'a> {
    session: &'a Session,
    keeper: &'a dyn Keeper,
    viewer: &'a Viewer,
    id: u64,
    request: &'a Request,
}

impl Asking<'_> {
    fn is_open(&self) -> bool {
        self.session.desk.open().is_some_and(|(id, _)| id == self.id)
    }

    /// Whether the viewer's screen still has the size that the popup was made for, and so shows all of it.
    fn is_whole(&self) -> bool {
        self.keeper.viewers().iter().any(|now| now.tty == self.viewer.tty && now.size == self.viewer.size)
    }

    fn ask(&self) {
        let Self { session, keeper, viewer, .. } = *self;
        let size = Size::new(viewer.size.cols - MARGIN.cols, viewer.size.rows - MARGIN.rows).clamped();
        let Some(mut popup) = keeper.popup(viewer, Size::new(size.cols, 1)) else {
            return std::thread::sleep(TOO_SOON);
        };
        let row =
            |popup: &dyn Popup, text: &str| popup.write(&format!("\x1b[?25l\x1b[?7l\x1b[?2004h\x1b[H\x1b[2K {text}"));
        let notice = self.request.notice(size.cols, session.prefix).0;
        row(&*popup, &notice);
        session.desk.appeared(self.id);

        let (shown, mut stray) = (RefCell::new(None), Vec::new());
        let mut answering = Answering::new(session, |new| *shown.borrow_mut() = Some(new));
        let (mut decoder, mut prefix, mut buffer) = (Decoder::default(), Prefix::new(session.prefix, false), [0; 256]);
        let (mut is_large, mut told_at) = (false, None::<Instant>);
        while self.is_open() && stray.is_empty() {
            let Some(count) = popup.read(&mut buffer, KEY_LOOK) else { break };
            if count > 0 && !self.is_whole() {
                stray.extend(&buffer[..count]);
                break;
            }
            let mut take = |unit: Unit, bytes: &[u8]| match prefix.take(unit, bytes, &mut stray) {
                Some(Command::Answer(answer)) => answering.answer(answer, size),
                Some(Command::Help) => answering.show(0, size),
                Some(Command::Toggle(mode)) => switches::toggle(session, mode),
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
                        let Some(large) = keeper.popup(viewer, size) else { return };
                        popup = large;
                    }
                    popup.write(&format!("\x1b[?25l\x1b[?2004h{}", rows.concat()));
                }
                Some(Shown::Page(None)) => break,
                Some(Shown::Notice(text)) => {
                    row(&*popup, &text);
                    told_at = Some(Instant::now());
                }
                None if told_at.take_if(|time| time.elapsed() > 3 * TOO_SOON).is_some() => row(&*popup, &notice),
                None => {}
            }
        }
        if stray.is_empty() {
            // Keys that come as it closes are too late for an answer, and otherwise do what they would have done.
            decoder.feed(&popup.close(), |unit, bytes| {
                if let Some(Command::Toggle(mode)) = prefix.take(unit, bytes, &mut stray) {
                    switches::toggle(session, mode);
                }
            });
            keeper.pass_on(viewer, &[&stray, decoder.held()].concat());
        } else {
            keeper.pass_on(viewer, &[&stray, decoder.held()].concat());
            keeper.pass_on(viewer, &popup.close());
        }
        // tmux doesn't count the keys that a popup has taken.
        let closed = Instant::now();
        while self.is_open() && closed.elapsed() < AWAY {
            std::thread::sleep(KEY_LOOK);
        }
    }
}
