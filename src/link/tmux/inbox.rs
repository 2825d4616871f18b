//! A pane's output on its way to the pump, from a pipe or from the control client.

use parking_lot::{Condvar, Mutex, MutexGuard};
use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::link::Event;
use crate::sys::pane::Fifo;
use crate::tmux::Notification;

/// Output is always taken from tmux, which would otherwise keep it without limit. Past this much it is dropped.
const BEHIND_BYTES: usize = 32 << 20;

pub const PIECE_BYTES: usize = 1 << 20;

/// After a read of this size a flood is likely, and a pause saves most wake-ups. A pipe holds 64 KiB.
const FLOOD: std::ops::Range<usize> = 512..48 << 10;
const FLOOD_PAUSE: Duration = Duration::from_millis(1);

/// While tmux has output that it couldn't yet write to the pipe, reads are at least this large.
const BACKLOG_BYTES: usize = 4 << 10;

pub enum Piece {
    Output(Vec<u8>),
    /// What was on the pane already, and whether that may be private.
    Paint(Vec<u8>, bool),
    Event(Event),
    /// All before this may be of the private stretch with this number, and nothing after it.
    Public(u64),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Source {
    #[default]
    None,
    /// The pipes from the one with this number on.
    Pipe(u64),
    Control,
}

#[derive(Default)]
pub struct Contents {
    pieces: VecDeque<Piece>,
    bytes: usize,
    pub source: Source,
    /// The number of the latest pipe, and whether that has ended.
    pub pipe: u64,
    pub pipe_ended: bool,
    /// When the pipe last gave so much that tmux may have more waiting.
    pub backlog_at: Option<Instant>,
    /// Why output has been missed.
    pub missed: Option<&'static str>,
    /// Other panes that the control client is being sent the output of.
    pub noisy: Vec<u32>,
    /// Whether tmux must be asked how things stand, and whether the reader must return.
    pub stale: bool,
    pub woken: bool,
    /// Whether the reader has taken a piece that it hasn't passed on.
    pub busy: bool,
    pub control_ended: bool,
}

impl Contents {
    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    pub fn push(&mut self, piece: Piece) {
        self.pieces.push_back(piece);
    }

    pub fn push_front(&mut self, piece: Piece) {
        self.pieces.push_front(piece);
    }

    pub fn pop(&mut self) -> Option<Piece> {
        let piece = self.pieces.pop_front();
        if let Some(Piece::Output(bytes)) = &piece {
            self.bytes -= bytes.len();
        }
        piece
    }

    /// Drops what is waiting, and takes output from `source` from now on.
    pub fn restart(&mut self, source: Source) {
        (self.pieces, self.bytes, self.source, self.missed) = (VecDeque::new(), 0, source, None);
    }

    fn add(&mut self, bytes: &[u8]) {
        if self.bytes > BEHIND_BYTES {
            self.missed.get_or_insert("output came too fast to be recorded");
        }
        if self.missed.is_none() {
            self.bytes += bytes.len();
            match self.pieces.back_mut() {
                Some(Piece::Output(last)) if last.len() + bytes.len() <= PIECE_BYTES => last.extend(bytes),
                _ => self.push(Piece::Output(bytes.into())),
            }
        }
    }
}

#[derive(Default)]
pub struct Inbox {
    contents: Mutex<Contents>,
    changed: Condvar,
}

impl Inbox {
    pub fn lock(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock()
    }

    pub fn change(&self, act: impl FnOnce(&mut Contents)) {
        act(&mut self.lock());
        self.changed.notify_all();
    }

    /// Waits until there is something for the reader to do.
    pub fn wait(&self, timeout: Option<Duration>) -> MutexGuard<'_, Contents> {
        let idle = |contents: &mut Contents| contents.is_empty() && !contents.stale && !contents.woken;
        let mut contents = self.lock();
        self.changed.wait_while_for(&mut contents, idle, timeout.unwrap_or(Duration::MAX));
        contents
    }

    /// Takes what the control client is told about the pane `id`, or about anything.
    pub fn notify(&self, id: u32, notification: Notification) {
        self.change(|contents| match notification {
            Notification::Output { .. } | Notification::Paused(_) if contents.source != Source::Control => {}
            Notification::Output { pane, bytes } if pane == id => contents.add(&bytes),
            Notification::Output { pane, .. } if contents.noisy.contains(&pane) => {}
            other => {
                contents.stale = true;
                match other {
                    Notification::Output { pane, .. } => contents.noisy.push(pane),
                    Notification::Paused(pane) if pane == id => contents.missed = Some("tmux dropped some output"),
                    Notification::Exit => contents.control_ended = true,
                    Notification::Paused(_) | Notification::Other => {}
                }
            }
        });
    }

    /// Reads the pipe with this `number` to its end, once the one `before` has ended and `first` is queued.
    pub fn drain(
        self: &Arc<Self>,
        pipe: Fifo,
        number: u64,
        before: Option<JoinHandle<()>>,
        first: Option<Piece>,
    ) -> Option<JoinHandle<()>> {
        let inbox = Arc::clone(self);
        let read = move || {
            let _ = before.map(JoinHandle::join);
            let counts = |contents: &Contents| matches!(contents.source, Source::Pipe(from) if from <= number);
            first.into_iter().for_each(|piece| inbox.change(|contents| contents.push(piece)));
            let mut buffer = vec![0; 64 << 10];
            while let Some(count) = pipe.read(&mut buffer, None) {
                inbox.change(|contents| {
                    counts(contents).then(|| contents.add(&buffer[..count]));
                    contents.backlog_at = (count >= BACKLOG_BYTES).then(Instant::now).or(contents.backlog_at);
                });
                if FLOOD.contains(&count) {
                    std::thread::sleep(FLOOD_PAUSE);
                }
            }
            inbox.change(|contents| {
                contents.pipe_ended |= contents.pipe == number;
                contents.stale = true;
            });
        };
        std::thread::Builder::new().name("pipe".into()).spawn(read).ok()
    }
}
