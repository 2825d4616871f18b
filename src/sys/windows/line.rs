//! A connection over named pipes that behaves as a Unix socket does, for tasks and for threads alike.

use parking_lot::Mutex;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::pin::Pin;
use std::sync::{Arc, Once};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::pipe::{Event, Pipe};
use super::queue::Queue;

/// When it closes, how long the other end gets to take what was written.
const LINGER: Duration = Duration::from_millis(500);

/// One direction. Its thread starts at its first use, so that an unused line can be given to another process.
struct Half {
    pipe: Mutex<Option<Arc<Pipe>>>,
    queue: Arc<Queue>,
    stop: Arc<Event>,
    started: Once,
}

impl Half {
    fn new(pipe: Arc<Pipe>) -> io::Result<Self> {
        Ok(Self {
            pipe: Mutex::new(Some(pipe)),
            queue: Arc::default(),
            stop: Event::new()?.into(),
            started: Once::new(),
        })
    }

    fn pipe(&self) -> Option<Arc<Pipe>> {
        self.pipe.lock().clone()
    }

    fn queue(&self, start: impl FnOnce(&Arc<Queue>, Arc<Pipe>, Arc<Event>)) -> &Queue {
        self.started.call_once(|| _ = self.pipe().map(|pipe| start(&self.queue, pipe, Arc::clone(&self.stop))));
        &self.queue
    }

    fn close(&self, linger: Duration) {
        self.queue.close();
        self.queue.wait_until_empty(linger);
        self.stop.set();
        self.pipe.lock().take();
    }
}

struct Halves {
    incoming: Half,
    outgoing: Half,
    /// Whether both are the same pipe, so that the other end sees an end only once both are closed.
    joined: bool,
    peer: Option<u32>,
    timeout: Mutex<Option<Duration>>,
}

impl Drop for Halves {
    fn drop(&mut self) {
        self.outgoing.close(LINGER);
        self.incoming.close(Duration::ZERO);
    }
}

/// A connection between a terminal or a client, and a host.
pub struct LocalStream(Arc<Halves>);

impl LocalStream {
    pub(super) fn new(incoming: Arc<Pipe>, outgoing: Arc<Pipe>, peer: Option<u32>) -> io::Result<Self> {
        let joined = Arc::ptr_eq(&incoming, &outgoing);
        let (incoming, outgoing) = (Half::new(incoming)?, Half::new(outgoing)?);
        Ok(Self(Arc::new(Halves { incoming, outgoing, joined, peer, timeout: Mutex::default() })))
    }

    /// Two ends that are joined, by a pipe for each direction.
    pub fn pair() -> io::Result<(Self, Self)> {
        let (there, back) = (Pipe::pair()?, Pipe::pair()?);
        Ok((Self::new(back.0.into(), there.0.into(), None)?, Self::new(there.1.into(), back.1.into(), None)?))
    }

    /// The incoming pipe and the outgoing one.
    pub(super) fn pipes(&self) -> io::Result<(Arc<Pipe>, Arc<Pipe>)> {
        self.0.incoming.pipe().zip(self.0.outgoing.pipe()).ok_or_else(|| io::ErrorKind::NotConnected.into())
    }

    pub(super) fn incoming(&self) -> &Queue {
        self.0.incoming.queue(|queue, pipe, stop| queue.fill_from(move |buffer| pipe.read(buffer, &stop)))
    }

    pub(super) fn outgoing(&self) -> &Queue {
        self.0.outgoing.queue(|queue, pipe, stop| queue.empty_into(move |bytes| pipe.write(bytes, &stop)))
    }

    pub(super) fn peer(&self) -> Option<u32> {
        self.0.peer
    }

    pub(super) fn is_connected(&self) -> bool {
        self.0.incoming.pipe().is_some_and(|pipe| pipe.is_connected())
    }

    pub fn try_clone(&self) -> io::Result<Self> {
        Ok(Self(Arc::clone(&self.0)))
    }

    pub fn set_read_timeout(&self, timeout: Option<Duration>) -> io::Result<()> {
        *self.0.timeout.lock() = timeout;
        Ok(())
    }

    pub fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        if how != Shutdown::Read {
            self.0.outgoing.close(LINGER);
        }
        if how != Shutdown::Write || self.0.joined {
            self.0.incoming.close(Duration::ZERO);
        }
        Ok(())
    }
}

impl Read for &LocalStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let timeout = *self.0.timeout.lock();
        match self.incoming().take(buffer, timeout) {
            Some(0) if !buffer.is_empty() => Err(io::ErrorKind::TimedOut.into()),
            count => Ok(count.unwrap_or(0)),
        }
    }
}

impl Read for LocalStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&*self).read(buffer)
    }
}

impl Write for &LocalStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.outgoing().wait_for_room(None);
        self.outgoing().put(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.outgoing().wait_until_empty(Duration::MAX);
        Ok(())
    }
}

impl Write for LocalStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (&*self).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        (&*self).flush()
    }
}

impl AsyncRead for LocalStream {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        ready!(self.incoming().poll_bytes(context));
        let count = self.incoming().take(buffer.initialize_unfilled(), Some(Duration::ZERO));
        buffer.advance(count.unwrap_or(0));
        Poll::Ready(Ok(()))
    }
}

/// As with a socket, what has been taken is on its way, and there is nothing to flush.
impl AsyncWrite for LocalStream {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.outgoing().poll_room(context).map(|()| self.outgoing().put(bytes))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(self.shutdown(Shutdown::Write))
    }
}
