//! One ssh connection to a relay, which carries any number of calls.

use parking_lot::Mutex;
use std::collections::HashMap;
use std::io::{self, BufReader, Read, Write};
use std::process::{Child, Stdio};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use tokio::sync::oneshot;
use tokio::time::timeout;

use super::ssh;
use crate::config::Remote;
use crate::model::{Code, Error, Result, visible};
use crate::wire::relay::{self, Answer, Ask, Call, Hello};

/// How long ssh may take to log in, through every jump host.
const CONNECTING: Duration = Duration::from_secs(20);

/// While a call waits, a relay that has been silent for the first is pinged, and for the second is given up.
const QUIET: Duration = Duration::from_secs(1);
const SILENT: Duration = Duration::from_secs(6);

/// A wait for news lasts for days, and has so many times those.
const FOR_NEWS: u32 = 30;

/// What is kept of ssh's complaints, and how long the last of them is waited for.
const SAID_BYTES: u64 = 16 << 10;
const LAST_WORDS: Duration = Duration::from_millis(500);

/// How many lines the login's start-up files may print.
const BANNER_LINES: usize = 1000;

/// The connection has gone, and whether the call had been carried out is unknown.
pub struct Lost;

struct TunnelState {
    /// None once the connection has gone.
    waiting: Option<HashMap<u64, oneshot::Sender<Answer>>>,
    last_id: u64,
    heard: Instant,
    pinged: Instant,
}

pub struct Tunnel {
    ssh: Mutex<Child>,
    outgoing: mpsc::Sender<Vec<u8>>,
    state: Arc<Mutex<TunnelState>>,
}

/// Notes when anything comes, since a large answer on a slow line takes long.
struct Noting<R>(R, Arc<Mutex<TunnelState>>);

impl<R: Read> Read for Noting<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|_| self.1.lock().heard = Instant::now())
    }
}

fn thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<()> {
    std::thread::Builder::new()
        .name("ssh".into())
        .spawn(work)
        .map(drop)
        .map_err(|error| Error::failed("start a thread", error))
}

/// Passes the greeting on, and then each answer to its call.
fn listen(output: impl Read, state: &Arc<Mutex<TunnelState>>, greeted: mpsc::Sender<Hello>) {
    let mut output = BufReader::new(Noting(output, Arc::clone(state)));
    let mut lines = std::iter::from_fn(|| relay::read_line(&mut output).ok());
    let hello = lines.by_ref().take(BANNER_LINES).find_map(|line| serde_json::from_slice(&line).ok());
    if hello.is_some_and(|hello| greeted.send(hello).is_ok()) {
        for answer in lines.map_while(|line| serde_json::from_slice::<Answer>(&line).ok()) {
            let waiter = state.lock().waiting.as_mut().and_then(|waiting| waiting.remove(&answer.id));
            waiter.map(|waiter| waiter.send(answer));
        }
    }
    state.lock().waiting = None;
}

/// Cancels a call that is dropped.
struct Pending<'a>(&'a Tunnel, u64);

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        if self.0.state.lock().waiting.as_mut().and_then(|waiting| waiting.remove(&self.1)).is_some() {
            self.0.send(self.1, &Ask::Cancel);
        }
    }
}

impl Tunnel {
    /// Starts a relay on `host`, with `flags`. It blocks.
    pub fn open(settings: &Remote, host: &str, flags: &[&str]) -> Result<Self> {
        let words: Vec<String> = [relay::COMMAND].iter().chain(flags).map(|&word| word.into()).collect();
        let mut command = ssh::command(settings, host, &words, false);
        let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = started.map_err(|error| ssh::cannot_run(settings, error))?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let state =
            TunnelState { waiting: Some(HashMap::new()), last_id: 0, heard: Instant::now(), pinged: Instant::now() };
        let ((outgoing, to_send), (greeted, greeting), (complained, complaint)) =
            (mpsc::channel(), mpsc::channel(), mpsc::channel());
        let tunnel = Self { ssh: child.into(), outgoing, state: Arc::new(state.into()) };
        let ((mut input, output), mut errors) = pipes.ok_or_else(|| Error::failed("run ssh", "it has no pipes"))?;
        let state = Arc::clone(&tunnel.state);
        thread(move || to_send.iter().try_for_each(|line: Vec<u8>| input.write_all(&line)))?;
        thread(move || listen(output, &state, greeted))?;
        thread(move || {
            let mut said = Vec::new();
            let _ = errors.by_ref().take(SAID_BYTES).read_to_end(&mut said).map(|_| complained.send(said));
            io::copy(&mut errors, &mut io::sink())
        })?;
        match greeting.recv_timeout(CONNECTING) {
            Ok(Hello { pairtty_relay, version }) => {
                let peer = format!("{host} has pairtty {}, which", visible(&version));
                crate::wire::check_revision(Some(pairtty_relay), peer, "install the same on both").map(|()| tunnel)
            }
            Err(mpsc::RecvTimeoutError::Timeout) => {
                Err(Error::new(Code::Unreachable, format!("{host} doesn't answer; try again")))
            }
            Err(mpsc::RecvTimeoutError::Disconnected) => {
                let (said, start) = (complaint.recv_timeout(LAST_WORDS).unwrap_or_default(), Instant::now());
                let code = || tunnel.ssh.lock().try_wait().ok().flatten().and_then(|status| status.code());
                while code().is_none() && start.elapsed() < LAST_WORDS {
                    std::thread::sleep(Duration::from_millis(1));
                }
                Err(ssh::failure(settings, host, code(), &String::from_utf8_lossy(&said)))
            }
        }
    }

    pub fn is_open(&self) -> bool {
        self.state.lock().waiting.is_some()
    }

    fn send(&self, id: u64, ask: &Ask) {
        // The thread that listens finds out.
        let _ = self.outgoing.send(relay::line(&Call { id, ask }));
    }

    /// So that nothing that it was sent can arrive later.
    fn close(&self) {
        self.state.lock().waiting = None;
        let ssh = &mut *self.ssh.lock();
        let _ = ssh.kill().and_then(|()| ssh.wait());
    }

    pub async fn ask(&self, ask: &Ask) -> Result<Answer, Lost> {
        let ((waiter, mut answer), start) = (oneshot::channel(), Instant::now());
        let id = {
            let TunnelState { waiting, last_id, .. } = &mut *self.state.lock();
            *last_id += 1;
            waiting.as_mut().ok_or(Lost)?.insert(*last_id, waiter);
            *last_id
        };
        let _pending = Pending(self, id);
        self.send(id, ask);
        let (quiet, silent) =
            if matches!(ask, Ask::News) { (QUIET * FOR_NEWS, SILENT * FOR_NEWS) } else { (QUIET, SILENT) };
        loop {
            if let Ok(answer) = timeout(quiet, &mut answer).await {
                return answer.map_err(|_| Lost);
            }
            let mut state = self.state.lock();
            if state.heard.max(start).elapsed() > silent {
                drop(state);
                self.close();
            } else if state.heard.max(state.pinged).elapsed() >= quiet {
                state.pinged = Instant::now();
                self.send(0, &Ask::Ping);
            }
        }
    }
}

impl Drop for Tunnel {
    fn drop(&mut self) {
        self.close();
    }
}
