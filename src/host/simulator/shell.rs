//! A scripted bash, zsh or fish: its prompts, its commands, and the marks that our hook would print around them.
//!
//! `job ID CODE LINES MS` prints so many lines, takes so long and gives that code. It also knows `ssh far` and `exit`.

use std::rc::Rc;
use std::sync::LazyLock;

use futures_util::future::LocalBoxFuture;
use regex::Regex;
use tokio::time::Duration;

use super::link::SHELL_PID;
use super::rig::TOKEN;
use super::ssh;
use super::tmux::Pane;
use super::tty::{Interrupted, Tty, TtyMode};
use super::world::{Entered, World};
use crate::shell::{INTERRUPTED, Kind, Nonce};

/// A command between visible markers, and their nonce.
static BETWEEN_MARKERS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^ echo '\['(\w+)'\]'; eval '([^']*)'; printf [^;]*PWD.$").unwrap());

pub struct Shell {
    pub world: Rc<World>,
    pub kind: Kind,
    /// None for the link's own.
    far_tty: Option<Rc<Tty>>,
    pid: u32,
    /// None until it is hooked.
    pub nonce: Option<Nonce>,
    /// The nonce of the last probe, whose hook fish takes with a command of its own.
    pub probed: Option<Nonce>,
    pub prompts: u64,
    pub status: i32,
    pub pane: Option<Pane>,
}

impl Shell {
    /// One that is hooked from its start.
    pub fn local(world: &Rc<World>, kind: Kind) -> Self {
        let mut shell = Self { far_tty: None, pid: SHELL_PID, ..Self::far(world, kind, &Rc::default()) };
        world.link.jobs.lock().push((SHELL_PID, shell.name()));
        shell.take_hook(Nonce { token: TOKEN, serial: 0 });
        shell
    }

    pub fn far(world: &Rc<World>, kind: Kind, tty: &Rc<Tty>) -> Self {
        let pid = 5000 + world.entered.borrow().len() as u32;
        Self {
            world: Rc::clone(world),
            kind,
            far_tty: Some(Rc::clone(tty)),
            pid,
            nonce: None,
            probed: None,
            prompts: 0,
            status: 0,
            pane: None,
        }
    }

    pub fn tty(&self) -> &Tty {
        self.far_tty.as_deref().unwrap_or(&self.world.link.tty)
    }

    fn name(&self) -> &'static str {
        Kind::NAMES.iter().find(|(_, kind)| *kind == self.kind).unwrap().0
    }

    pub fn machine(&self) -> &'static str {
        if self.far_tty.is_some() { "far" } else { "near" }
    }

    pub fn mark(&self, fields: &str) -> String {
        self.nonce.map(|nonce| format!("{}{fields}\x07", nonce.opening())).unwrap_or_default()
    }

    pub fn print_mark(&self, fields: &str) {
        self.tty().print(self.mark(fields));
    }

    pub fn prompt(&self) -> String {
        let text = format!("user@{}:~$ ", self.machine());
        match self.kind {
            Kind::Bash => self.mark("P") + &text,
            Kind::Zsh => text + &self.mark(&format!("B;k{}", self.prompts)),
            _ => text,
        }
    }

    pub fn take_hook(&mut self, nonce: Nonce) {
        (self.nonce, self.prompts) = (Some(nonce), 0);
        self.print_mark(&format!("H;{};{};user;{}", self.name(), self.pid, self.machine()));
    }

    /// Returns at `exit`.
    pub fn run(mut self) -> LocalBoxFuture<'static, ()> {
        Box::pin(async move {
            let mut last = None;
            loop {
                self.before_prompt(last.take()).await;
                let Ok(line) = self.edit().await else {
                    self.status = if self.kind == Kind::Fish { self.status } else { INTERRUPTED };
                    self.tty().print(if self.kind == Kind::Bash { "^C\x1b[?2004l\r\r\n" } else { "\x1b[?2004l\r\r\n" });
                    continue;
                };
                let typed = line.trim_end();
                if typed.is_empty() {
                    continue;
                } else if let Some(status) = self.take_pane_line(typed).await {
                    self.status = status;
                    continue;
                } else if let Some(answered) = self.take_probe(typed).await {
                    self.status = answered.map_or(INTERRUPTED, |()| self.status);
                    continue;
                }
                let between = BETWEEN_MARKERS.captures(typed).map(|found| found.extract().1);
                let (line, at) = (between.map_or(typed, |[_, line]| line), self.world.entered.borrow().len());
                self.world.trace(self.machine(), || format!("runs {line:?}"));
                let entered = Entered { machine: self.machine(), line: line.into(), ..Entered::default() };
                self.world.entered.borrow_mut().push(entered);
                self.print_mark(&if self.kind == Kind::Bash { "C".into() } else { format!("C;{typed}") });
                if line == "exit" && self.far_tty.is_some() {
                    return;
                }
                between.inspect(|[nonce, _]| self.tty().print(format!("[{nonce}]\r\n")));
                let code = self.execute(line, at).await.ok();
                match (code, between) {
                    (Some(code), Some([nonce, _])) => self.tty().print(format!("[{nonce} {code} /]\r\n")),
                    (Some(_), None) => {}
                    (None, _) => self.tty().print("\r\n"),
                }
                self.status = code.unwrap_or(INTERRUPTED);
                if self.far_tty.is_none() {
                    self.world.link.jobs.lock().truncate(1);
                }
                if self.kind == Kind::Fish {
                    self.print_mark("E");
                }
                (self.world.entered.borrow_mut()[at].code, last) = (Some(self.status), Some(at));
            }
        })
    }

    /// Reports the end of the `last` entered line, and runs the theme's hook.
    async fn before_prompt(&mut self, mut last: Option<usize>) {
        self.tty().set_mode(TtyMode::Lines);
        loop {
            self.prompts += 1;
            // zsh's hook is put in place only as its first prompt is drawn.
            let is_late = self.kind == Kind::Zsh && self.prompts == 1;
            if self.kind == Kind::Zsh && !is_late {
                self.print_mark("E");
            }
            let options = if is_late { "i?" } else { "i" };
            let done = self.mark(&format!("D;{};{};{options};;;/", self.prompts, self.status));
            self.tty().print(&done);
            last.take().into_iter().for_each(|at| self.world.entered.borrow_mut()[at].end_mark.clone_from(&done));
            if self.kind == Kind::Fish {
                self.print_mark("B;k");
            }
            // Only bash starts on its prompt again.
            match self.tty().work(self.world.up_to(self.world.delays.theme)).await {
                Err(Interrupted) if self.kind == Kind::Bash => self.status = INTERRUPTED,
                Err(Interrupted) => return self.tty().print("\r\n"),
                Ok(()) => return,
            }
            self.tty().print("\r\n");
        }
    }

    pub async fn execute(&self, line: &str, at: usize) -> Result<i32, Interrupted> {
        let start = |name| {
            if self.far_tty.is_none() {
                self.world.link.jobs.lock().push((SHELL_PID + 1 + at as u32, name));
            }
        };
        let print = |line: String| {
            self.tty().print(format!("{line}\r\n"));
            self.world.entered.borrow_mut()[at].output.push(line);
        };
        let words: Vec<&str> = line.split(' ').collect();
        let numbers: Vec<u64> = words.iter().skip(2).map_while(|word| word.parse().ok()).collect();
        match (&words[..], &numbers[..]) {
            (["job", id, _, _, _], &[code, lines, ms]) => {
                start("job");
                for number in 1..=lines {
                    self.tty().work(self.world.up_to(self.world.delays.key)).await?;
                    print(format!("output {number} of {id}"));
                }
                self.tty().work(Duration::from_millis(ms)).await?;
                Ok(code as i32)
            }
            (["ssh", "far"], _) if self.far_tty.is_none() => {
                start("ssh");
                ssh::connect(&self.world).await
            }
            _ => {
                print(format!("{}: not found", self.name()));
                Ok(127)
            }
        }
    }
}
