//! Takes a pane's output: by `pipe-pane`, which costs tmux least, or from the control client if the pane has a pipe
//! of the person's. A picture is taken in the same line of commands that starts either, so nothing falls between.
//!
//! Output is passed on only after tmux has been asked for the mode, so none of a private stretch gets out.

use std::collections::VecDeque;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::Tmux;
use super::inbox::{PIECE_BYTES, Piece, Source};
use super::picture::Picture;
use crate::link::Event;
use crate::model::{Code, Error, Result, Size};
use crate::shell::login;
use crate::sys::pane::Fifo;
use crate::term::CANCEL;
use crate::tmux::{self, Words, words};

/// The most rows of history that a transcript starts with. tmux does nothing else while it gathers them.
const HISTORY_ROWS: u32 = 50_000;

/// How long a picture may take, and the start of the pipe's program.
const STARTING: Duration = Duration::from_secs(5);

/// In a flood, output is gathered for a moment, so that tmux is asked less often. The moment grows as the flood lasts.
const FLOOD_BYTES: usize = 2 << 10;
const FLOOD_PAUSE: Duration = Duration::from_millis(3);
const LONGEST_PAUSE: Duration = Duration::from_millis(12);

/// How often tmux is tried while it doesn't answer.
const AGAIN: Duration = Duration::from_millis(50);

/// A flood has drained from the pipe when it has paused for this long, and is waited for no longer than that.
const DRAINED: Duration = Duration::from_millis(250);
const DRAINING: Duration = Duration::from_secs(1);

/// Changes with nearly all output, and with any that ends in a prompt.
const PLACE: &str = "#{history_size}.#{cursor_y}.#{cursor_x}";

/// How often a pipe's replacement is put off because the pane has just printed.
const REPLACING_TRIES: usize = 8;

/// tmux 3.2 crashes if a pane that remains on exit dies while a control client has yet to get its output.
const NEEDS_PIPE: &str = "tmux 3.2 can share a pane only through the pane's one pipe; close any other with tmux pipe-pane, and share it again";

/// What belongs to the thread that reads.
#[derive(Default)]
pub struct Reading {
    pub events: Vec<Event>,
    /// What has been cleared to be passed on.
    cleared: VecDeque<u8>,
    /// What the events have said so far.
    size: Option<Size>,
    private: bool,
    /// The last private stretch whose end has been queued.
    ended_stretch: u64,
    pause: Duration,
    pipe: Option<JoinHandle<()>>,
}

impl Tmux {
    /// A named pipe, and the command that has tmux fill it. A dot comes first.
    fn new_pipe(&self) -> Option<(Fifo, Words)> {
        let (fifo, path) = self.fifo().ok()?;
        let path = login::word(&path);
        let script = format!("test -p {path} && exec >{path} && printf . && exec cat -u");
        Some((fifo, words(&["pipe-pane", "-t", &self.pane, &tmux::untimed(&script)])))
    }

    /// Starts to read a pipe that tmux has been told to fill. One that it doesn't fill counts as ended.
    fn take_pipe(&self, reading: &mut Reading, mut fifo: Fifo, first: Option<Piece>) {
        if fifo.read(&mut [0], Some(STARTING)) != Some(1) {
            let _ = self.ask(&[words(&["pipe-pane", "-t", &self.pane])]);
        }
        fifo.seal();
        let number = self.inbox.lock().pipe;
        reading.pipe = self.inbox.drain(fifo, number, reading.pipe.take(), first);
        self.inbox.lock().pipe_ended |= reading.pipe.is_none();
    }

    pub(super) fn start_output(&self) -> Result<Size> {
        self.begin_again(&mut self.reading.lock(), None)
    }

    /// Queues a picture of the pane, and all that follows it. After a `gap`, the picture is only of the screen.
    fn begin_again(&self, reading: &mut Reading, gap: Option<&str>) -> Result<Size> {
        // Turning all output off again could leave the client waiting for some for ever.
        let flow = |how: &str| words(&["refresh-client", "-A", &format!("{}:{how}", self.pane)]);
        let streams = self.state().streams;
        streams.then(|| self.ask(&[flow("pause")])).transpose()?;
        let needs_pipe = self.control()?.is_oldest;
        let by_control = match streams {
            true => flow("continue"),
            false => words(&["refresh-client", "-f", if needs_pipe { "no-output" } else { "!no-output" }]),
        };
        let may_pipe = {
            let contents = self.inbox.lock();
            contents.source != Source::Control && !contents.pipe_ended
        };
        let pipe = may_pipe.then(|| self.new_pipe()).flatten();
        let mut commands = Picture::commands(&self.pane, if gap.is_some() { 0 } else { HISTORY_ROWS });
        commands.push(match &pipe {
            None => by_control,
            Some((_, start)) if gap.is_some() => start.clone(),
            Some((_, start)) => {
                let [taken, free] = [by_control, start.clone()].map(|command| tmux::line(&[command]));
                words(&["if-shell", "-F", "-t", &self.pane, "#{pane_pipe}", &taken, &free])
            }
        });
        self.inbox.change(|contents| {
            contents.restart(Source::Control);
            contents.pipe += 1;
        });
        let taken = self.control().and_then(|control| control.ask_within(&tmux::line(&commands), STARTING));
        let picture = taken.and_then(|blocks| {
            Picture::of(&blocks).ok_or_else(|| Error::failed("read the pane", "tmux gave no picture"))
        });
        let Picture { size, mut paint, piped, hidden, history } =
            picture.inspect_err(|_| self.inbox.lock().missed = Some("tmux didn't answer"))?;
        if let Some(encoding) = self.encoding {
            paint = encoding.encode_from(&mut paint);
        }
        if gap.is_some() {
            paint.splice(..0, format!("{CANCEL}\x1bc").bytes());
        } else if history > HISTORY_ROWS {
            paint.splice(
                ..0,
                format!("[pairtty: {} earlier rows of tmux's history are left out]\r\n", history - HISTORY_ROWS)
                    .bytes(),
            );
        }
        let (pipe, hidden) = (pipe.filter(|_| gap.is_some() || !piped), hidden || self.state().stretches > 0);
        if pipe.is_none() && needs_pipe {
            self.inbox.change(|contents| contents.push(Piece::Event(Event::Gap(NEEDS_PIPE.into()))));
            self.end(None);
            return Err(Error::new(Code::Unsupported, NEEDS_PIPE));
        }
        self.state().streams = pipe.is_none();
        self.inbox.change(|contents| {
            contents.source = if pipe.is_some() { Source::Pipe(contents.pipe) } else { Source::Control };
            contents.push_front(Piece::Event(Event::Repainted));
            contents.push_front(Piece::Paint(paint, hidden));
            gap.into_iter().for_each(|gap| contents.push_front(Piece::Event(Event::Gap(gap.into()))));
        });
        pipe.into_iter().for_each(|(fifo, _)| self.take_pipe(reading, fifo, None));
        // The queue may have had the end of a private stretch in it.
        reading.ended_stretch = 0;
        Ok(size.clamped())
    }

    /// Queues the end of a private stretch, behind all that tmux had read when it said that the stretch was over.
    fn end_stretch(&self, reading: &mut Reading, stretch: u64) {
        let is_piped = matches!(self.inbox.lock().source, Source::Pipe(_));
        // The control client's output is in order with its replies, but a pipe has no mark other than its end.
        match is_piped.then(|| self.new_pipe()) {
            None => self.inbox.change(|contents| contents.push(Piece::Public(stretch))),
            Some(pipe) => {
                self.drain_pipe();
                self.inbox.lock().pipe += 1;
                match pipe.filter(|(_, start)| self.replace_pipe(start).is_ok()) {
                    Some((fifo, _)) => self.take_pipe(reading, fifo, Some(Piece::Public(stretch))),
                    None => self.inbox.change(|contents| (contents.pipe_ended, contents.stale) = (true, true)),
                }
            }
        }
        reading.ended_stretch = stretch;
    }

    /// Lets a flood's end through. When tmux closes a pipe it drops what it hasn't written, a prompt's marks included.
    fn drain_pipe(&self) {
        let began = Instant::now();
        while began.elapsed() < DRAINING && self.inbox.lock().backlog_at.is_some_and(|at| at.elapsed() < DRAINED) {
            std::thread::sleep(AGAIN);
        }
    }

    /// Runs `start` in a moment without output, if there is one. What tmux reads from a pane it writes to the pipe only
    /// in its next turn, so even an idle pipe would lose a prompt that came together with the command.
    fn replace_pipe(&self, start: &Words) -> Result<()> {
        let replace = tmux::line(&[start.clone(), words(&["display-message", "-p", "replaced"])]);
        for _ in 0..REPLACING_TRIES {
            let place = self.ask(&[words(&["display-message", "-p", "-t", &self.pane, PLACE])])?.concat();
            let is_still = format!("#{{==:{PLACE},{}}}", String::from_utf8_lossy(&place).trim());
            let said = self.ask(&[words(&["if-shell", "-F", "-t", &self.pane, &is_still, &replace])])?;
            if said.concat().trim_ascii() == b"replaced" {
                return Ok(());
            }
        }
        self.ask(std::slice::from_ref(start)).map(drop)
    }

    /// Asks tmux how things stand until it says, and mends what needs it.
    fn keep_up(&self, reading: &mut Reading) {
        let mut interrupted = self.stay_attached();
        while self.refresh(false).is_err() && self.state().end.is_none() {
            std::thread::sleep(AGAIN);
            interrupted |= self.stay_attached();
        }
        if self.state().end.is_some() {
            return;
        }
        let (gap, noisy) = {
            let mut contents = self.inbox.lock();
            let gap = match contents.source {
                Source::Pipe(_) if contents.pipe_ended => Some("the pane's pipe was closed, and output may be missing"),
                Source::Control if interrupted => Some("the connection to tmux was renewed, and output may be missing"),
                _ => contents.missed,
            };
            contents.missed = gap;
            (gap.filter(|_| contents.is_empty()), std::mem::take(&mut contents.noisy))
        };
        // With `off` in its place, tmux would stop reading those panes while nobody else is attached.
        let pause = |pane: &u32| words(&["refresh-client", "-A", &format!("%{pane}:pause")]);
        if !noisy.is_empty() {
            let _ = self.ask(&noisy.iter().map(pause).collect::<Vec<_>>());
        }
        if gap.is_some() {
            let _ = self.begin_again(reading, gap);
        }
        let over = Some(self.state()).filter(|state| state.private && !state.is_hidden()).map(|state| state.stretches);
        if let Some(stretch) = over.filter(|&stretch| stretch > reading.ended_stretch) {
            self.end_stretch(reading, stretch);
        }
        let mut contents = self.inbox.lock();
        contents.stale |= contents.missed.is_some();
    }

    pub(super) fn read_output(&self, buffer: &mut [u8], timeout: Option<Duration>) -> usize {
        let reading = &mut *self.reading.lock();
        if reading.cleared.is_empty() {
            self.clear_more(reading, timeout);
        }
        std::io::Read::read(&mut reading.cleared, buffer).unwrap_or(0)
    }

    fn clear_more(&self, reading: &mut Reading, timeout: Option<Duration>) {
        self.inbox.lock().busy = false;
        let paused = std::mem::take(&mut reading.pause);
        if !paused.is_zero() {
            std::thread::sleep(paused);
        }
        let piece = {
            let mut contents = self.inbox.wait(timeout);
            let (piece, stale) = (contents.pop(), std::mem::take(&mut contents.stale));
            (contents.woken, contents.busy) = (false, piece.is_some() || stale);
            if !contents.busy {
                return;
            }
            piece
        };
        self.keep_up(reading);
        let (mut state, mut is_hidden) = (self.state(), false);
        match piece.filter(|_| !state.replaced) {
            Some(Piece::Output(bytes)) => {
                if (FLOOD_BYTES..PIECE_BYTES).contains(&bytes.len()) {
                    reading.pause = LONGEST_PAUSE.min(paused + FLOOD_PAUSE);
                }
                reading.cleared = bytes.into();
            }
            Some(Piece::Paint(bytes, hidden)) => (reading.cleared, is_hidden) = (bytes.into(), hidden),
            Some(Piece::Event(event)) => reading.events.push(event),
            Some(Piece::Public(stretch)) => state.private &= stretch != state.stretches,
            None => {}
        }
        let (size, private) = (state.size, state.private || is_hidden);
        reading.events.extend((reading.size.replace(size) != Some(size)).then_some(Event::Resized(size)));
        reading
            .events
            .extend((std::mem::replace(&mut reading.private, private) != private).then_some(Event::Private(private)));
        reading.events.extend((state.kept != state.accepted).then_some(Event::Mode));
    }
}
