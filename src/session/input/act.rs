//! What an agent can do to a session, and how that is put into words.

use std::time::Duration;

use super::file_act::FileAct;
use crate::model::{Arm, Input, Key, KeyCode, LineAct, Modifiers, Run};

/// Something that an agent does to a session.
#[derive(Clone, Debug)]
pub enum Act {
    Input(Input),
    Arm(Arm),
    Run(Run),
    /// Starts the helper through which a file is read or written.
    File(FileAct),
    Resize {
        cols: Option<u64>,
        rows: Option<u64>,
    },
    Signal {
        signal: String,
        pid: Option<u32>,
    },
    /// A signal to a serial line, by its name.
    Line(String, LineAct),
    /// Ends the session, whose processes get this long to exit.
    Close(Duration),
    /// Kills a pane's window.
    Destroy,
    /// Empties a window's scrollback.
    Clear,
    /// Starts the session's own program.
    Start(String),
}

impl Act {
    /// What the audit calls it, what the person is asked, and its text.
    pub fn describe(&self) -> (&'static str, &'static str, String) {
        let side = |side: &Option<u64>| side.map_or_else(String::new, |side| side.to_string());
        match self {
            Self::Input(Input::Text { text, enter, .. }) => {
                let text = text.replace("\r\n", "\n").replace('\r', "\n");
                ("send", "type", if *enter && !text.ends_with('\n') { text + "\n" } else { text })
            }
            Self::Input(Input::Keys(keys)) => {
                ("keys", "press", keys.iter().map(Key::to_string).collect::<Vec<_>>().join(" "))
            }
            Self::Input(Input::Click { at, wheel }) => (
                "keys",
                "press",
                wheel.iter().fold(format!("click {:?}", at.to_string()), |all, key| format!("{all} {key}")),
            ),
            Self::Arm(Arm { input, after, .. }) => {
                let (_, verb, text) = Self::Input(input.clone()).describe();
                ("arm", if verb == "type" { "type later" } else { "press later" }, format!("after {after:?}: {text}"))
            }
            Self::Line(signal, _) => ("signal", "signal", format!("{signal} to the serial line")),
            Self::Run(run) => ("run", "run", run.command.clone()),
            Self::File(act) => (act.tool, act.verb, act.subject.clone()),
            Self::Resize { cols, rows } => ("resize", "resize", format!("{}x{}", side(cols), side(rows))),
            Self::Signal { signal, pid: Some(pid) } => ("signal", "signal", format!("{signal} to process {pid}")),
            Self::Signal { signal, pid: None } => ("signal", "signal", format!("{signal} to the foreground job")),
            Self::Close(_) => ("close", "close", "this session".into()),
            Self::Destroy => ("close", "close", "this tmux window, and all that runs in it".into()),
            Self::Clear => ("clear", "clear", "this window's scrollback".into()),
            Self::Start(line) => ("spawn", "start", line.clone()),
        }
    }

    /// The characters that it types.
    pub fn characters(&self) -> String {
        let plain = |key: &Key| match key.code {
            KeyCode::Char(c) if key.modifiers == Modifiers::default() => c,
            _ => '\n',
        };
        match self {
            Self::Input(Input::Keys(keys)) => keys.iter().map(plain).collect(),
            Self::Input(Input::Click { .. }) => "\n".into(),
            Self::Arm(arm) => Self::Input(arm.input.clone()).characters(),
            Self::Input(_) | Self::Run(_) | Self::Start(_) => self.describe().2,
            _ => String::new(),
        }
    }

    pub fn is_ctrl_c(&self) -> bool {
        matches!(self, Self::Input(Input::Keys(keys)) if keys.iter().map(|&key| Key::control_byte(key)).eq([Some(3)]))
    }
}
