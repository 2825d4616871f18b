//! Carries a page's line to another machine, where ssh runs `pairtty web --stdio`. Like `attach`, that takes a key which
//! may run any command, so a key that is held to the relay gains nothing by it.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};
use std::sync::Arc;

use serde_json::{Value, json};
use tokio::sync::mpsc::{Receiver, Sender};

use super::line::{Line, tell};
use crate::client::{offload, ssh};
use crate::config::Remote;
use crate::model::{Code, Error, Result};
use crate::wire::{self, relay};

/// How many lines the login's start-up files may print, and what is kept of ssh's complaints.
const BANNER_LINES: usize = 1000;
const SAID_BYTES: u64 = 16 << 10;

/// What a pairtty ends with that doesn't know a flag.
const BAD_USAGE: i32 = 2;

/// The far end's line, after its greeting.
pub fn greet() -> io::Result<Line> {
    // The login's start-up files may have left a line open.
    writeln!(io::stdout(), "\n{}", json!({"pairtty_web": wire::REVISION}))?;
    Line::over_pipes(io::stdin(), io::stdout())
}

struct Ssh(Child);

impl Drop for Ssh {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// The first greeting in `output`, be it a page's or a relay's.
fn greeting(output: &mut impl BufRead) -> Option<Value> {
    let lines = std::iter::from_fn(|| relay::read_line(output).ok()).take(BANNER_LINES);
    lines
        .filter_map(|line| serde_json::from_slice::<Value>(&line).ok())
        .find(|hello| hello.get("pairtty_web").or(hello.get("pairtty_relay")).is_some())
}

async fn open(settings: Arc<Remote>, host: &str, read_only: bool) -> Result<(Ssh, Line)> {
    let words: Vec<String> =
        ["web", "--stdio"].into_iter().chain(read_only.then_some("--read-only")).map(String::from).collect();
    let (remote, machine) = (Arc::clone(&settings), host.to_owned());
    let start = move || {
        let mut command = ssh::command(&remote, &machine, &words, false);
        let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        started.map(Ssh).map_err(|error| ssh::cannot_run(&remote, error))
    };
    let mut ssh = offload(start).await?;
    let pipes = ssh.0.stdin.take().zip(ssh.0.stdout.take()).zip(ssh.0.stderr.take());
    let ((input, output), mut errors) = pipes.ok_or_else(|| Error::failed("run ssh", "it has no pipes"))?;
    let complaints = move || {
        let mut said = Vec::new();
        let _ = errors.by_ref().take(SAID_BYTES).read_to_end(&mut said);
        let _ = io::copy(&mut errors, &mut io::sink());
        String::from_utf8_lossy(&said).into_owned()
    };
    let complaints = std::thread::Builder::new().spawn(complaints).map_err(|error| Error::failed("run ssh", error))?;
    let mut output = BufReader::new(output);
    let (hello, output) = offload(move || Ok((greeting(&mut output), output))).await?;
    let Some(hello) = hello else {
        drop((input, output));
        let said = offload(move || Ok(complaints.join().unwrap_or_default())).await?;
        let code = offload(move || Ok(ssh.0.wait().ok().and_then(|status| status.code()))).await?;
        return Err(match code {
            Some(BAD_USAGE) => {
                Error::new(Code::Unsupported, format!("{host} has an older pairtty; install the same on both"))
            }
            code => ssh::failure(&settings, host, code, &said),
        });
    };
    let Some(revision) = hello["pairtty_web"].as_u64() else {
        let message =
            format!("{host} holds your key to `pairtty relay`, which serves only agents; use a key that can log in");
        return Err(Error::new(Code::Denied, message));
    };
    wire::check_revision(Some(revision), format_args!("the pairtty on {host}"), "install the same on both")?;
    Ok((ssh, Line::over_pipes(output, input).map_err(|error| Error::failed("run ssh", error))?))
}

async fn pass<T>(from: &mut Receiver<T>, to: &Sender<T>) -> Option<()> {
    loop {
        to.send(from.recv().await?).await.ok()?;
    }
}

/// Returns when either end has gone. A page says nothing before it has had news.
pub async fn carry(settings: Arc<Remote>, host: &str, read_only: bool, mut page: Line) -> Option<()> {
    let opened = tokio::select! {
        opened = open(settings, host, read_only) => opened,
        _ = page.incoming.recv() => return None,
    };
    match opened {
        Ok((_ssh, mut far)) => tokio::select! {
            gone = pass(&mut page.incoming, &far.outgoing) => gone,
            gone = pass(&mut far.incoming, &page.outgoing) => gone,
        },
        // Trying a refused login again and again would get this machine banned there.
        Err(Error { message, .. }) => {
            let may_pass = message.contains("can't be reached");
            tell(&page.outgoing, json!({"failed": {"message": message, "may_pass": may_pass}})).await
        }
    }
}
