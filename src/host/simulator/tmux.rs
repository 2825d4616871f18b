//! A tmux of one pane beyond ssh, and what its shell does with the lines of a run. tmux draws late, so that a report
//! overtakes the output.

use std::cell::RefCell;
use std::convert::Infallible;
use std::rc::Rc;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use futures_util::FutureExt;
use regex::Regex;
use tokio::time::{Duration, sleep};

use super::rig::TOKEN;
use super::shell::Shell;
use super::tty::{Interrupted, Tty, TtyMode};
use super::world::{Entered, World};
use crate::shell::multiplexer::script::{self, Form};
use crate::shell::{INTERRUPTED, Kind, Nonce};

static ERASING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"033\[(\d+)A\\+033\[\d+G\\+033\[J\\+033\[(\d+)G").unwrap());
static RUNNING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)\[(38;2;[\d;]+)m .*eval '([^']*)';").unwrap());

/// What a shell in the pane has of its tmux.
pub struct Pane {
    client: Rc<Tty>,
    /// The last run's nonce, its place among the entered lines, and the colour that marks its start.
    last: RefCell<Option<(Nonce, usize, String)>>,
}

/// Passes keys to the pane, and its output to the client.
async fn serve(world: &World, client: &Tty, pane: &Tty) -> Infallible {
    loop {
        tokio::select! {
            biased;
            () = client.readable() => pane.receive(&client.take_input()),
            output = pane.next_output() => {
                world.in_flight.update(|count| count + 1);
                world.delay(world.delays.key).await;
                // tmux has its own modes.
                client.print(String::from_utf8_lossy(&output).replace("\x1b[?2004l", ""));
                world.in_flight.update(|count| count - 1);
            }
        }
    }
}

/// Returns when the pane's shell has exited.
pub async fn attach(world: &Rc<World>, kind: Kind, client: &Rc<Tty>) {
    let tty = Rc::new(Tty::default());
    client.set_mode(TtyMode::Raw);
    client.print("\x1b[?1049h\x1b[H\x1b[J");
    let mut shell = Shell::far(world, kind, &tty);
    shell.pane = Some(Pane { client: Rc::clone(client), last: RefCell::default() });
    tokio::select! {
        biased;
        never = serve(world, client, &tty) => match never {},
        () = shell.run().then(async |()| {
            while tty.waiting_output() + world.in_flight.get() > 0 {
                sleep(Duration::from_millis(1)).await;
            }
        }) => {}
    }
    client.print("\x1b[?1049l[exited]\r\n");
}

impl Shell {
    /// None if `line` is none of those that a run in a pane types. Otherwise it gives the status after it.
    pub async fn take_pane_line(&self, line: &str) -> Option<i32> {
        let pane = self.pane.as_ref()?;
        if line == script::late_ending(self.kind, self.prompt().len(), 80) {
            self.tty().print("\x1b[A\r\x1b[J");
            self.report(pane, self.status);
            return Some(self.status);
        }
        let serial = line.rsplit_once(&TOKEN.to_string())?.1.split_once('\\')?.0.parse().ok()?;
        let nonce = Nonce { token: TOKEN, serial };
        let is_typed = |form, nonce| script::first_line(form, nonce, true) == line;
        (is_typed(Form::Whole, nonce) || is_typed(Form::Short, nonce)).then_some(())?;
        if is_typed(Form::Short, nonce) && pane.last.borrow().is_none() {
            return Some(0);
        }
        self.tty().set_echo(false);
        let script = self.read_script(pane, nonce).await;
        self.tty().set_echo(true);
        let status = match script {
            Ok(script) => self.run_script(pane, nonce, &script).await,
            Err(interrupted) => Err(interrupted),
        };
        Some(status.inspect_err(|_| self.tty().print("\r\n")).unwrap_or(INTERRUPTED))
    }

    async fn read_script(&self, pane: &Pane, nonce: Nonce) -> Result<String, Interrupted> {
        let name = format!("{nonce}{}", if self.kind == Kind::Fish { "A" } else { "x41" });
        self.tty().work(self.world.up_to(self.world.delays.theme)).await?;
        pane.client.print(format!("\x1b]7771;{name};H;77;/dev/pts/0;%0\x07"));
        self.tty().print(format!("{name}:user:far:/dev/pts/1:/:{name}\r\n"));
        let mut script = String::new();
        loop {
            let line = self.tty().read_until(&["\n"]).await?;
            match line.strip_prefix(')') {
                Some("") => return Ok(script.replace(r"\\", r"\")),
                Some(part) => script += part,
                None => {
                    self.world.fail(format!("a shell that waited for a script has taken {line:.80}"));
                    return Ok(String::new());
                }
            }
        }
    }

    async fn run_script(&self, pane: &Pane, nonce: Nonce, script: &str) -> Result<i32, Interrupted> {
        if let Some((_, [up, column])) = ERASING.captures(script).map(|found| found.extract()) {
            self.tty().print(format!("\x1b[{up}A\x1b[{column}G\x1b[J"));
        }
        let Some((_, [anchor, line])) = RUNNING.captures(script).map(|found| found.extract()) else { return Ok(0) };
        let at = self.world.entered.borrow().len();
        self.world.trace("pane", || format!("runs {line:?}"));
        self.world.count("ran in a pane");
        self.world.entered.borrow_mut().push(Entered { machine: "far", line: line.into(), ..Entered::default() });
        pane.last.replace(Some((nonce, at, anchor.into())));
        self.tty().print(format!("{line}\r\n"));
        let code = self.execute(line, at).await;
        self.world.entered.borrow_mut()[at].code = Some(*code.as_ref().unwrap_or(&INTERRUPTED));
        code.inspect(|&code| self.report(pane, code))
    }

    fn report(&self, pane: &Pane, code: i32) {
        let Some((nonce, at, anchor)) = &*pane.last.borrow() else { return };
        let entered = &mut self.world.entered.borrow_mut()[*at];
        let text = STANDARD.encode(format!("\x1b[{anchor}m \n{}\n", entered.output.join("\n")));
        let mut count = 0;
        for piece in text.as_bytes().chunks(900) {
            count += 1;
            pane.client.print(format!("\x1b]7771;{nonce};T;{count};{}\x07", piece.escape_ascii()));
        }
        entered.end_mark = format!("\x1b]7771;{nonce};E;{count};{code};0;/\x07");
        pane.client.print(&entered.end_mark);
    }
}
