//! What the other threads ask of the pump.

use std::sync::mpsc::SyncSender;
use std::sync::{Arc, mpsc};

use tokio::sync::oneshot;

use crate::host::terminals::notice::Notice;
use crate::host::terminals::presence::Attachment;
use crate::host::terminals::writer::TerminalWriter;
use crate::link::Link;
use crate::model::{End, Size};

/// What a terminal's own thread reports of it.
pub enum TerminalEvent {
    Joined(Box<TerminalWriter>),
    /// It is in raw mode, and may be written to.
    Ready(Size),
    Resized(Size),
    Typed,
    /// It wants a sign that the host is alive.
    Pinged,
    /// The rows of the page of this request that it is to show in place of the session, or None to go back.
    Page(Option<(u64, Vec<String>)>),
    /// The row of the message that is being written on it, or None once that is over.
    Editor(Option<String>),
    /// It asks to be left alone until it is ready again.
    Released,
    Detached,
    /// The person has detached, and `wrap` has put its terminal right and gone without waiting for the answer.
    Left,
    Lost,
}

pub enum Order {
    /// The sender, if there is one, is dropped once the event has been acted on.
    Terminal(Attachment, TerminalEvent, Option<SyncSender<()>>),
    /// An agent's. It is answered if no terminal sets the size.
    Resize(Size, oneshot::Sender<()>),
    /// The emulator's rows have moved to agree with this terminal's.
    Shifted(u64),
    /// The program has stopped.
    Stopped {
        by_itself: bool,
    },
    Notice(Notice),
    /// The person has pressed a key.
    Dismiss,
    /// An agent has talked.
    Talk,
    /// A request has come or gone.
    OpenRequest,
    Private(bool),
    /// Pass on what is to be shown of the output that was withheld.
    Reveal,
    /// Pass these bytes on as output, unless there has been more than so much of that.
    Print(Vec<u8>, u64),
    EndOfInput,
    HangUp,
    End(End),
}

/// Gives orders, and wakes the pump for them.
#[derive(Clone)]
pub struct Orders {
    sender: mpsc::Sender<Order>,
    link: Arc<dyn Link>,
}

impl Orders {
    pub fn new(link: Arc<dyn Link>) -> (Self, mpsc::Receiver<Order>) {
        let (sender, received) = mpsc::channel();
        (Self { sender, link }, received)
    }

    pub fn send(&self, order: Order) {
        // The pump has gone only when the session is ending.
        let _ = self.sender.send(order);
        self.link.wake();
    }

    pub fn notice(&self, text: String) {
        self.send(Order::Notice(Notice::new(text)));
    }
}
