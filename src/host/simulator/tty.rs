//! A tty, as far as the races depend on it: its two queues, its echo, and Ctrl-C, which empties both (termios(3)).

use std::collections::VecDeque;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Duration, timeout};

use crate::model::Discipline;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum TtyMode {
    /// While a command runs.
    #[default]
    Lines,
    /// A line editor's, in which Ctrl-C is still a signal.
    Keys,
    /// ssh's.
    Raw,
}

/// Ctrl-C has sent SIGINT.
pub struct Interrupted;

#[derive(Default)]
struct Queues {
    mode: TtyMode,
    input: VecDeque<u8>,
    /// In line mode, what has yet to get its Enter.
    line: Vec<u8>,
    output: Vec<u8>,
    interrupted: bool,
    is_silent: bool,
}

#[derive(Default)]
pub struct Tty {
    queues: Mutex<Queues>,
    pub changed: Notify,
}

impl Queues {
    fn receive(&mut self, byte: u8) {
        match (self.mode, byte) {
            (TtyMode::Lines | TtyMode::Keys, 0x03) => {
                *self = Self { mode: self.mode, interrupted: true, ..Self::default() };
                self.output.extend(if self.mode == TtyMode::Lines { &b"^C"[..] } else { b"" });
            }
            (TtyMode::Keys | TtyMode::Raw, _) => self.input.push_back(byte),
            (TtyMode::Lines, b'\r' | b'\n') => {
                self.input.extend(self.line.drain(..).chain(*b"\n"));
                self.output.extend(b"\r\n");
            }
            (TtyMode::Lines, 0x7f | 0x15) => {
                let kept = if byte == 0x7f { self.line.len().saturating_sub(1) } else { 0 };
                let cells = self.line.drain(kept..).map(|byte| if byte < b' ' { 2 } else { 1 }).sum();
                self.output.extend(b"\x08 \x08".repeat(cells));
            }
            (TtyMode::Lines, _) => {
                self.line.push(byte);
                self.output.extend(if byte < b' ' { vec![b'^', byte + 64] } else { vec![byte] });
            }
        }
    }
}

impl Tty {
    fn change<T>(&self, act: impl FnOnce(&mut Queues) -> T) -> T {
        let done = act(&mut self.queues.lock());
        self.changed.notify_waiters();
        done
    }

    async fn until<T>(&self, mut find: impl FnMut(&mut Queues) -> Option<T>) -> T {
        loop {
            let found = find(&mut self.queues.lock());
            match found {
                Some(found) => return found,
                None => self.changed.notified().await,
            }
        }
    }

    pub fn set_mode(&self, mode: TtyMode) {
        self.change(|queues| {
            queues.mode = mode;
            if mode != TtyMode::Lines {
                queues.input.extend(queues.line.drain(..));
            }
        });
    }

    pub fn discipline(&self) -> Discipline {
        let mode = self.queues.lock().mode;
        let is_lines = mode == TtyMode::Lines;
        Discipline { line_limit: is_lines.then_some(4095), echo: is_lines, signals: mode != TtyMode::Raw, eof: 4 }
    }

    pub fn receive(&self, bytes: &[u8]) {
        self.change(|queues| {
            for &byte in bytes {
                let shown = if queues.is_silent { queues.output.len() } else { usize::MAX };
                queues.receive(byte);
                queues.output.truncate(shown);
            }
        });
    }

    pub fn set_echo(&self, echoes: bool) {
        self.change(|queues| queues.is_silent = !echoes);
    }

    pub fn unread(&self) -> usize {
        self.queues.lock().input.len()
    }

    pub fn discard_input(&self) {
        self.change(|queues| (queues.input, queues.line) = Default::default());
    }

    pub fn print(&self, bytes: impl AsRef<[u8]>) {
        self.change(|queues| queues.output.extend(bytes.as_ref()));
    }

    pub fn waiting_output(&self) -> usize {
        self.queues.lock().output.len()
    }

    pub fn take_output(&self, most: usize) -> Vec<u8> {
        let output = &mut self.queues.lock().output;
        output.drain(..most.min(output.len())).collect()
    }

    pub async fn next_output(&self) -> Vec<u8> {
        self.until(|queues| Some(std::mem::take(&mut queues.output)).filter(|output| !output.is_empty())).await
    }

    /// Waits until a read would return.
    pub async fn readable(&self) {
        self.until(|queues| (queues.interrupted || !queues.input.is_empty()).then_some(())).await;
    }

    pub fn take_input(&self) -> Vec<u8> {
        self.queues.lock().input.drain(..).collect()
    }

    pub fn check_signal(&self) -> Result<(), Interrupted> {
        if std::mem::take(&mut self.queues.lock().interrupted) { Err(Interrupted) } else { Ok(()) }
    }

    pub async fn read(&self) -> Result<u8, Interrupted> {
        self.readable().await;
        self.check_signal()?;
        Ok(self.queues.lock().input.pop_front().unwrap())
    }

    /// What comes before `end`.
    pub async fn read_until(&self, end: &[&str]) -> Result<String, Interrupted> {
        let mut text = String::new();
        loop {
            text.push(self.read().await?.into());
            if let Some(text) = end.iter().find_map(|end| text.strip_suffix(end)) {
                return Ok(text.into());
            }
        }
    }

    /// Takes `time`, unless Ctrl-C cuts that short.
    pub async fn work(&self, time: Duration) -> Result<(), Interrupted> {
        if !time.is_zero() {
            let _ = timeout(time, self.until(|queues| queues.interrupted.then_some(()))).await;
        }
        self.check_signal()
    }
}
