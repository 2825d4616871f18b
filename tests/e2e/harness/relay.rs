//! A slow link: a TCP relay on loopback that delays what it passes, and that a test can stall.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::channel;
use std::sync::{Arc, Mutex, RwLock};
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant};

pub struct Relay {
    pub port: u16,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    flowing: RwLock<()>,
    /// How many times the client has spoken after the server, and whether it was the last to speak.
    turns: Mutex<(usize, bool)>,
    /// Both ends of each connection.
    open: Mutex<Vec<TcpStream>>,
    is_closed: AtomicBool,
    /// Whether the server's bytes wait for the client to pause, and when that last spoke.
    takes_turns: AtomicBool,
    spoke_at: Mutex<Option<Instant>>,
}

impl Shared {
    /// When the client will have paused for `delay`, if that is waited for and yet to come.
    fn pause_end(&self, delay: Duration) -> Option<Instant> {
        let end = self.spoke_at.lock().unwrap().filter(|_| self.takes_turns.load(Ordering::Acquire))? + delay;
        (end > Instant::now()).then_some(end)
    }
}

impl Relay {
    /// Passes connections on to `port`, with `delay` in each direction.
    pub fn start(port: u16, delay: Duration) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self { port: listener.local_addr().unwrap().port(), shared: Arc::default() };
        let shared = Arc::clone(&relay.shared);
        spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !shared.is_closed.load(Ordering::Acquire)) {
                let server = TcpStream::connect(("127.0.0.1", port))?;
                shared.open.lock().unwrap().extend([client.try_clone()?, server.try_clone()?]);
                pass(client.try_clone()?, server.try_clone()?, delay, Arc::clone(&shared), true)?;
                pass(server, client, delay, Arc::clone(&shared), false)?;
            }
            std::io::Result::Ok(())
        });
        relay
    }

    /// Breaks the connections, with whatever is on its way.
    pub fn cut(&self) {
        self.shared.open.lock().unwrap().drain(..).for_each(|end| _ = end.shutdown(Shutdown::Both));
    }

    /// The same for the latest connection alone.
    #[cfg(target_os = "linux")]
    pub fn cut_last(&self) {
        self.shared.open.lock().unwrap().iter().rev().take(2).for_each(|end| _ = end.shutdown(Shutdown::Both));
    }

    /// Passes nothing for as long as what this returns is kept.
    pub fn stall(&self) -> impl Drop {
        self.shared.flowing.write().unwrap()
    }

    /// From now on the client hears nothing until it pauses, so that all it sends without waiting is one round trip.
    pub fn take_turns(&self) {
        self.shared.takes_turns.store(true, Ordering::Release);
    }

    /// How many times the client has sent something after hearing from the server.
    pub fn round_trips(&self) -> usize {
        self.shared.turns.lock().unwrap().0
    }
}

fn pass(
    mut from: TcpStream,
    mut to: TcpStream,
    delay: Duration,
    shared: Arc<Shared>,
    is_up: bool,
) -> std::io::Result<()> {
    to.set_nodelay(true)?;
    let ((sender, queue), counted) = (channel(), Arc::clone(&shared));
    spawn(move || {
        let mut buffer = [0; 1 << 14];
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            if is_up {
                *counted.spoke_at.lock().unwrap() = Some(Instant::now());
                let turns = &mut *counted.turns.lock().unwrap();
                *turns = (turns.0 + usize::from(!turns.1), true);
            }
            _ = sender.send((Instant::now() + delay, buffer[..count].to_vec()));
        }
    });
    spawn(move || {
        for (due, bytes) in queue {
            sleep(due.saturating_duration_since(Instant::now()));
            while let Some(end) = shared.pause_end(delay).filter(|_| !is_up) {
                sleep(end.saturating_duration_since(Instant::now()));
            }
            drop(shared.flowing.read());
            shared.turns.lock().unwrap().1 &= is_up;
            to.write_all(&bytes)?;
        }
        to.shutdown(Shutdown::Write)
    });
    Ok(())
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.cut();
        self.shared.is_closed.store(true, Ordering::Release);
        // This ends the thread that waits for clients.
        _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}
