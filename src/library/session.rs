//! The library's sessions, and the calls to them.

use std::path::Path;
use std::time::Duration;

use serde_json::{Map, Value};

use super::{Error, Pairtty, Reply, SessionInfo};
use crate::{model, verbs};

/// One session. Dropping this leaves it running.
#[derive(Clone, Debug)]
pub struct Session {
    pairtty: Pairtty,
    name: String,
}

impl Session {
    pub(super) fn new(pairtty: &Pairtty, name: String) -> Self {
        Self { pairtty: pairtty.clone(), name }
    }

    fn begin(&self, verb: &'static str) -> Call<'_> {
        Call::new(&self.pairtty, verb).with("session", &self.name)
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its state, and its exit code once it has ended.
    pub fn status(&self) -> Result<SessionInfo, Error> {
        self.pairtty.call_for_json("status", self.begin("status").arguments).map(SessionInfo::of)
    }

    /// Runs a command at its prompt, for the output and the exit code. `""` goes on waiting for the last one.
    pub fn run(&self, command: &str) -> Call<'_> {
        self.begin("run").with("command", command)
    }

    /// Gets the text since the last read.
    pub fn read(&self) -> Call<'_> {
        self.begin("read")
    }

    /// Gets the screen, one row a line. It takes `.with("style", true)` and `.with("image", true)`.
    pub fn screen(&self) -> Call<'_> {
        self.begin("screen")
    }

    /// Types text and then Enter, unless that is turned off: `.with("enter", false)`.
    pub fn send(&self, text: &str) -> Call<'_> {
        self.begin("send").with("text", text)
    }

    /// Presses keys, separated by spaces: `"ctrl-c"`, `"down down enter"`.
    pub fn send_key(&self, keys: &str) -> Call<'_> {
        self.begin("send_key").with("key", keys)
    }

    /// Clicks on text that the screen has once, or at `"ROW,COL"`.
    pub fn click(&self, place: &str) -> Call<'_> {
        self.begin("send_key").with("click", place)
    }

    /// Reads a text file where its shell is. It takes `from_line`, `to_line`, `grep` and `sudo`.
    pub fn read_file(&self, path: &str) -> Call<'_> {
        self.begin("read_file").with("path", path)
    }

    /// Replaces `old`, which must occur exactly once in the file at `path`, with `new`.
    pub fn edit_file(&self, path: &str, old: &str, new: &str) -> Call<'_> {
        self.begin("edit_file").with("path", path).with("old", old).with("new", new)
    }

    /// Makes `content` the whole of the file at `path`, as an edit that can be undone.
    pub fn write_file(&self, path: &str, content: &str) -> Call<'_> {
        self.begin("edit_file").with("path", path).with("content", content)
    }

    /// Undoes the last edit of the file at `path`.
    pub fn undo_edit(&self, path: &str) -> Call<'_> {
        self.begin("edit_file").with("path", path).with("undo", true)
    }

    /// Copies this machine's file `local` to `path`. It replaces a file only `.with("overwrite", true)`.
    /// On a serial line, this and [`Self::get_file`] also take `.with("protocol", "ymodem")`.
    pub fn put_file(&self, local: impl AsRef<Path>, path: &str) -> Call<'_> {
        self.copy_file(path, local.as_ref(), "put")
    }

    /// Copies the file at `path` to `local`, on this machine. It replaces a file only `.with("overwrite", true)`.
    pub fn get_file(&self, path: &str, local: impl AsRef<Path>) -> Call<'_> {
        self.copy_file(path, local.as_ref(), "get")
    }

    fn copy_file(&self, path: &str, local: &Path, direction: &str) -> Call<'_> {
        self.begin("copy_file").with("path", path).with("local", local.display()).with("direction", direction)
    }

    /// Shows the person `text`. `.with("wait", true)` returns their next message, and `""` then only waits.
    pub fn talk(&self, text: &str) -> Call<'_> {
        self.begin("talk").with("text", text)
    }

    /// Changes its size, unless a person's terminal sets that.
    pub fn resize(&self, cols: u16, rows: u16) -> Call<'_> {
        self.begin("resize").with("cols", cols).with("rows", rows)
    }

    /// Sends a signal, such as `"TERM"`, to its foreground job.
    pub fn signal(&self, signal: &str) -> Call<'_> {
        self.begin("signal").with("signal", signal)
    }

    /// Ends a spawned session and all its processes.
    pub fn close(&self) -> Call<'_> {
        self.begin("close")
    }
}

/// A call that is yet to be made. An argument that its tool doesn't take is a `bad_argument` error.
#[derive(Debug)]
#[must_use = "nothing happens until `call`"]
pub struct Call<'a> {
    pairtty: &'a Pairtty,
    verb: &'static str,
    arguments: Map<String, Value>,
}

fn milliseconds(time: Duration) -> u128 {
    // 0 would mean that it isn't given.
    time.as_millis().max(1)
}

impl<'a> Call<'a> {
    pub(super) fn new(pairtty: &'a Pairtty, verb: &'static str) -> Self {
        Self { pairtty, verb, arguments: Map::new() }
    }

    /// Waits for a line that has this, as a regular expression or as plain text.
    pub fn wait_for(self, pattern: &str) -> Self {
        self.with("wait_for", pattern)
    }

    /// Waits until output has paused this long.
    pub fn idle(self, pause: Duration) -> Self {
        self.with("idle_ms", milliseconds(pause))
    }

    /// Bounds the whole call, in place of the `timeout` setting's 30 seconds.
    pub fn timeout(self, limit: Duration) -> Self {
        self.with("timeout_ms", milliseconds(limit))
    }

    /// Any argument of the tool, by its name there: `with("grep", "ERROR")`, `with("tail_lines", 20)`.
    pub fn with(mut self, argument: &str, value: impl ToString) -> Self {
        self.arguments.insert(argument.into(), value.to_string().into());
        self
    }

    /// Makes the call. A wait that runs out of time is no error, so look at the reply's status.
    pub fn call(self) -> Result<Reply, Error> {
        self.pairtty.call(self.verb, self.arguments).and_then(Reply::of)
    }
}

/// A session that is yet to be started.
#[derive(Debug)]
#[must_use = "nothing happens until `start`"]
pub struct Spawn<'a>(Call<'a>);

impl<'a> Spawn<'a> {
    pub(super) fn new(pairtty: &'a Pairtty, command: &str) -> Self {
        Self(Call::new(pairtty, "spawn").with("command", command))
    }

    /// Its name, in place of one made from the command.
    pub fn name(self, name: &str) -> Self {
        Self(self.0.with("name", name))
    }

    /// Its folder, in place of this program's.
    pub fn cwd(self, folder: impl AsRef<Path>) -> Self {
        Self(self.0.with("cwd", folder.as_ref().display()))
    }

    /// Starts it on the machine and in the folder where `session` is. It follows that session's mode, and ends with it.
    pub fn beside(self, session: &str) -> Self {
        Self(self.0.with("beside", session))
    }

    /// Adds a variable to its environment. The value is one line.
    pub fn env(mut self, name: &str, value: &str) -> Self {
        let lines = self.0.arguments.entry("env").or_insert_with(|| Value::Array(Vec::new())).as_array_mut();
        lines.into_iter().for_each(|lines| lines.push(format!("{name}={value}").into()));
        self
    }

    /// Its size, in place of 120 by 40.
    pub fn size(self, cols: u16, rows: u16) -> Self {
        Self(self.0.with("cols", cols).with("rows", rows))
    }

    /// Has `pairtty events` report the lines that have this, as a regular expression or as plain text.
    pub fn watch(self, pattern: &str) -> Self {
        Self(self.0.with("watch", pattern))
    }

    /// Starts it. The first wait covers all that it has printed.
    pub fn start(self) -> Result<Session, Error> {
        let Call { pairtty, verb, arguments } = self.0;
        let names = arguments.get("name").and_then(Value::as_str).unwrap_or_default().to_owned();
        match pairtty.call(verb, arguments)?.outcome.map_err(Error)? {
            verbs::Reply::Text { session: Some(name), .. } => Ok(Session::new(pairtty, name.into())),
            verbs::Reply::Text { status: verbs::Status::Ok, .. } if !names.is_empty() => {
                Ok(Session::new(pairtty, names))
            }
            other => Err(Error(model::Error::failed("start every session", other))),
        }
    }
}
