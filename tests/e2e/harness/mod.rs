//! Each test's own world: a home folder, and the processes that it starts in it.

mod agent;
mod board;
#[cfg(target_os = "linux")]
mod disk;
mod lab;
mod pane;
mod processes;
mod relay;
mod server;
mod sshd;
mod terminal;
mod tmux;
#[path = "../../waiting/mod.rs"]
mod waiting;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};

use rustix::process::{Pid, Signal, kill_process};

pub use agent::{Agent, Reply};
pub use board::{Board, free_port};
#[cfg(target_os = "linux")]
pub use disk::Disk;
pub use lab::Lab;
pub use pane::Pane;
use processes::stat;
pub use relay::Relay;
pub use server::{Server, with_each_tmux};
pub use sshd::Sshd;
pub use terminal::Terminal;
pub use tmux::Tmux;
pub use waiting::{DEADLINE, holds, until};

pub const PAIRTTY: &str = env!("CARGO_BIN_EXE_pairtty");

pub const BASH: &[&str] = &["bash", "--norc", "--noprofile"];

pub const SSH: &[&str] = &["ssh", "-F", "ssh_config", "web1"];

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The timeout of a call that waits for a flood. On a loaded machine a pty passes about a megabyte a second.
pub const FLOOD_MS: u64 = 400_000;

/// A program from conda-forge. Only outside CI may it be missing, where there is no micromamba.
pub fn conda(program: &str) -> Option<String> {
    installed("conda", program)
}

/// A program that `scripts/test` puts in `folder` of the build's folder.
pub fn installed(folder: &str, program: &str) -> Option<String> {
    let path = format!("{ROOT}/target/{folder}/bin/{program}");
    let found = Path::new(&path).exists();
    assert!(found || std::env::var_os("CI").is_none(), "{path} is missing; scripts/test installs it");
    if !found {
        left_out(&format!("{program}, which scripts/test installs"));
    }
    found.then_some(path)
}

/// Says that this test does nothing, since it `needs` something. `eprintln!` would be hidden, as the test passes.
pub fn left_out(needs: &str) {
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    std::io::Write::write_all(&mut std::io::stderr(), format!("{test} is left out: it needs {needs}\n").as_bytes())
        .unwrap();
}

/// The number in the variable `name`, with which a test is run longer or with another seed.
pub fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|value| value.parse().expect(name))
}

pub fn signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

pub fn stopped(pid: u32) {
    until("a stop", || holds(stat(pid, 0).is_some_and(|state| state == "T"), stat(pid, 0)));
}

pub fn parent(pid: u32) -> u32 {
    stat(pid, 1).unwrap().parse().unwrap()
}

#[track_caller]
pub fn exit_of(child: &mut Child) -> ExitStatus {
    until("an exit", || child.try_wait().unwrap().ok_or_else(|| "it is running".into()))
}

pub struct World {
    folder: tempfile::TempDir,
}

impl World {
    pub fn new() -> Self {
        processes::keep_ignored_signals_to_ourselves();
        Self { folder: tempfile::Builder::new().prefix("pairtty-").tempdir().unwrap() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// Writes a shell script that is first on `PATH`.
    pub fn stand_in(&self, name: &str, script: &str) {
        let path = self.write(&format!("bin/{name}"), format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    }

    pub fn configure(&self, text: &str) {
        self.write(".pairtty/config.toml", text);
        fs::set_permissions(self.path(".pairtty"), std::os::unix::fs::PermissionsExt::from_mode(0o700)).unwrap();
    }

    /// Keeps fish from starting by reading every manual page.
    pub fn spare_fish_the_manuals(&self) {
        self.write(".local/share/fish/generated_completions/none", "");
        self.write(".cache/fish/generated_completions/none", "");
    }

    /// All that pairtty has stored, as text.
    pub fn stored(&self) -> String {
        let output = self.command(&["find", ".pairtty", "-type", "f", "-exec", "cat", "{}", "+"]).output().unwrap();
        String::from_utf8_lossy(&output.stdout).into()
    }

    /// Waits until a file has `contents`.
    #[track_caller]
    pub fn file_has(&self, name: &str, contents: impl AsRef<[u8]>) {
        until(name, || {
            let found = fs::read(self.path(name)).map_err(|error| error.to_string())?;
            holds(found == contents.as_ref(), String::from_utf8_lossy(&found[..found.len().min(2000)]))
        });
    }

    /// Lets a program go on that waits in [`Self::GATE`].
    pub fn open_gate(&self) {
        self.write("go", "");
    }

    /// A shell command that waits for [`Self::open_gate`].
    pub const GATE: &str = "until mv go gone 2>/dev/null; do sleep 0.01; done";

    /// A command with this world as its home and its folder, and nothing of the tester's own.
    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(words[0]);
        let path = format!(
            "{}:{}:{}",
            self.path("bin").display(),
            Path::new(PAIRTTY).parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        );
        command.args(&words[1..]).current_dir(self.folder.path()).env_clear().env("HOME", self.folder.path());
        command.envs([
            ("PATH", path.as_str()),
            ("TERM", "xterm-256color"),
            ("LANG", "C.UTF-8"),
            ("PS1", "$ "),
            ("SHELL", "/bin/sh"),
        ]);
        command
    }

    /// A shell script whose mounts nothing else sees.
    pub fn with_own_mounts(&self, script: &str) -> Command {
        self.command(&["unshare", if rustix::process::geteuid().is_root() { "-m" } else { "-Urm" }, "sh", "-c", script])
    }

    /// Starts `pairtty wrap --quiet -n s WORDS` in a terminal, or the same in a pane that is shared, and waits until
    /// the session is there.
    pub fn wrap(&self, words: &[&str]) -> Terminal {
        if crate::OVER_TMUX {
            return Pane::start(self, words);
        }
        let mut terminal = Terminal::start(self, &[&[PAIRTTY, "wrap", "--quiet", "-n", "s"], words].concat());
        until("the session", || {
            holds(terminal.is_raw() || terminal.child.try_wait().unwrap().is_some(), terminal.text())
        });
        terminal
    }

    /// Shares a shell script.
    pub fn script(&self, script: &str) -> Terminal {
        self.wrap(&["bash", "-c", script])
    }

    /// Shares `shell`, with an agent that has read its first prompt.
    pub fn shell(&self, shell: &[&str]) -> (Terminal, Agent) {
        let (terminal, mut agent) = (self.wrap(shell), self.agent(&[]));
        agent.read_until(r"[$#>] $");
        (terminal, agent)
    }

    /// Runs `pairtty serial --detach -n s WORDS`, and gives an agent.
    #[track_caller]
    pub fn serial(&self, words: &[&str]) -> Agent {
        let (code, _, error) = self.cli(&[&["serial", "--detach", "-n", "s"], words].concat());
        assert_eq!(code, 0, "{error}");
        self.agent(&[])
    }

    /// Starts `pairtty attach FLAGS s` in a terminal, and waits until that is the session's.
    pub fn attach(&self, flags: &[&str]) -> Terminal {
        let terminal = Terminal::start(self, &[&[PAIRTTY, "attach"], flags, &["s"]].concat());
        until("the first paint", || holds(terminal.is_raw() && terminal.text().contains("\x1b[0m"), terminal.text()));
        terminal
    }

    /// Runs `pairtty WORDS`, and gives its exit code, stdout and stderr.
    pub fn cli(&self, words: &[&str]) -> (i32, String, String) {
        let output = self.command(&[&[PAIRTTY], words].concat()).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
    }

    pub fn agent(&self, flags: &[&str]) -> Agent {
        Agent::start(self.command(&[&[PAIRTTY, "mcp"], flags].concat()))
    }

    /// The names of the files in a folder of pairtty's home.
    pub fn files(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(".pairtty").join(folder)).into_iter().flatten();
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    }

    /// The text of the only log.
    pub fn log(&self) -> String {
        let logs: Vec<String> = self.files("log").into_iter().filter(|name| name.ends_with(".log")).collect();
        let [name] = &logs[..] else { panic!("logs: {:?}", self.files("log")) };
        fs::read_to_string(self.path(".pairtty/log").join(name)).unwrap()
    }

    /// The processes that were started in this world, known by their `HOME`.
    pub fn processes(&self) -> Vec<u32> {
        processes::having(&format!("HOME={}", self.folder.path().display()))
    }

    /// The latest of those that runs `program`, once there is one.
    #[track_caller]
    pub fn process(&self, program: &str) -> u32 {
        let runs = |pid: &u32| fs::read_to_string(format!("/proc/{pid}/comm")).is_ok_and(|name| name.trim() == program);
        until(program, || self.processes().into_iter().filter(runs).max().ok_or_else(String::new))
    }

    /// Waits until no process is at work. bash shows no new prompt after a Ctrl-C that comes while it handles another
    /// key, even one that it has echoed.
    #[track_caller]
    pub fn is_at_rest(&self) {
        until("rest", || {
            let at_work = |pid: &u32| stat(*pid, 0).is_some_and(|state| state == "R" || state == "D");
            let working: Vec<u32> = self.processes().into_iter().filter(at_work).collect();
            holds(working.is_empty(), working)
        });
    }

    /// Waits until no process and no socket is left.
    #[track_caller]
    pub fn is_left_empty(&self) {
        until("an empty world", || {
            let left = (self.processes(), self.files("sock"), self.files("lock"));
            holds(left == Default::default(), left)
        });
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let ends =
                self.command(&["sh", "-c", "tail -n 25 .pairtty/log/*.log .pairtty/log/*.jsonl | cut -c-300"]).output();
            eprintln!("{}", String::from_utf8_lossy(&ends.map(|output| output.stdout).unwrap_or_default()));
        }
        until("the end of every process", || {
            let left = self.processes();
            left.iter()
                .filter_map(|&pid| Pid::from_raw(pid as i32))
                .for_each(|pid| _ = kill_process(pid, Signal::KILL));
            holds(left.is_empty(), left)
        });
    }
}
