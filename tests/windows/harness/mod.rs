//! Each test's own world: a home folder, and a job object that holds the processes which it starts.

#[path = "../../e2e/harness/agent.rs"]
#[allow(dead_code, reason = "the Unix tests use the rest")]
mod agent;
mod clipboard;
mod job;
mod putty;
mod terminal;
#[path = "../../waiting/mod.rs"]
mod waiting;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

pub use agent::Agent;
pub use clipboard::Clipboard;
pub use job::{Job, is_running, kill, parent};
pub use putty::{BASH, Desktop, Putty, linux_path};
pub use terminal::Terminal;
pub use waiting::{DEADLINE, holds, until};

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// cmd.exe's prompt.
pub const PROMPT: &str = r"^[A-Z]:\\.*>$";

/// Its path as Windows writes it, also where it was built on Linux.
pub fn pairtty() -> PathBuf {
    std::path::absolute(on_a_drive(env!("CARGO_BIN_EXE_pairtty"))).unwrap()
}

/// Wine has Linux's files on drive Z.
fn on_a_drive(path: &str) -> String {
    format!("{}{path}", if path.starts_with('/') { "Z:" } else { "" })
}

pub fn wide(text: impl AsRef<std::ffi::OsStr>) -> Vec<u16> {
    std::os::windows::ffi::OsStrExt::encode_wide(text.as_ref()).chain([0]).collect()
}

#[track_caller]
pub fn exit_of(child: &mut Child) -> i32 {
    until("an exit", || child.try_wait().unwrap().ok_or_else(|| "it is running".into())).code().unwrap()
}

pub struct World {
    /// First, so that its processes have gone before their folder does.
    job: Job,
    folder: tempfile::TempDir,
}

impl World {
    pub fn new() -> Self {
        Self { job: Job::new(false), folder: tempfile::Builder::new().prefix("pairtty-").tempdir().unwrap() }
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

    /// `pairtty WORDS`, with this world as its home and its folder, and as few variables as an MCP client leaves.
    /// Its `PATH` has pairtty's folder, and `bin` of this world.
    pub fn command(&self, words: &[&str]) -> Command {
        let (mut command, system) = (Command::new(pairtty()), std::env::var("SystemRoot").unwrap());
        let path = [pairtty().parent().unwrap().into(), self.path("bin"), Path::new(&system).join("System32")];
        command.args(words).current_dir(self.folder.path()).env_clear().env("USERPROFILE", self.folder.path());
        command.env("SystemRoot", system).env("PATH", std::env::join_paths(path).unwrap());
        // Wine's own settings.
        command.envs(std::env::vars().filter(|(name, _)| name.starts_with("WINE")));
        command
    }

    /// Starts a process that ends with this world, as do all that it starts.
    pub fn start(&self, command: &mut Command) -> Child {
        self.job.start(command)
    }

    /// Runs `pairtty WORDS`, and gives its exit code, stdout and stderr.
    pub fn cli(&self, words: &[&str]) -> (i32, String, String) {
        let mut command = self.command(words);
        let child = self.start(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()));
        let (output, text) = (child.wait_with_output().unwrap(), |bytes| String::from_utf8(bytes).unwrap());
        (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
    }

    pub fn agent(&self, flags: &[&str]) -> Agent {
        let agent = Agent::start(self.command(&[&["mcp"], flags].concat()));
        self.job.add(&agent.child);
        agent
    }

    /// An agent with cmd.exe spawned as the session `s`, and at its prompt.
    pub fn cmd(&self) -> Agent {
        let mut agent = self.agent(&[]);
        agent.call("spawn", serde_json::json!({"name": "s", "wait_for": PROMPT})).expect("matched");
        agent
    }

    /// The names of the files in a folder of pairtty's home, in order.
    pub fn files(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(".pairtty").join(folder)).into_iter().flatten();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}
