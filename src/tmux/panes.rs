//! A server's panes, and the people who are looking at them.

use serde::{Deserialize, Serialize};

use super::{HIDDEN, MODE, TERMINAL, Words, check_version, is_oldest, mode, untimed, words};
use crate::model::{Mode, Result, Size};

/// One pane. A window that is in several sessions has its panes listed for each.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pane {
    pub id: u32,
    pub pid: u32,
    pub tty: String,
    pub size: Size,
    /// Whether it is its window's active pane, and whether that is its session's current window.
    pub active: bool,
    pub window_active: bool,
    /// Whether its program has ended.
    pub dead: bool,
    /// Whether it has ever been private.
    pub hidden: bool,
    pub mode: Option<Mode>,
    pub session_id: String,
    pub session: String,
    pub window_id: String,
    pub window: String,
    /// Whether the window's name was given, and doesn't follow its program.
    pub named: bool,
    pub terminal: String,
    /// As the person knows it: `work:2.0`.
    pub place: String,
    pub command: String,
    pub folder: String,
    pub title: String,
    /// Whether a person is attached to its session.
    pub attached: bool,
}

/// A client that is a person's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Viewer {
    /// Whether it is in control mode, as iTerm2 is, and so can show neither a message nor a popup.
    pub control: bool,
    pub read_only: bool,
    /// When a key was last pressed in it, in seconds since the epoch; 0 if none has been.
    pub activity: i64,
    pub size: Size,
    pub session_id: String,
    /// Its active pane, whether that is in a mode such as copy mode, and the row of its cursor.
    pub pane: u32,
    pub in_mode: bool,
    pub cursor_row: u16,
    /// tmux's prefix key.
    pub prefix: String,
    /// Whether its server is tmux 3.2.
    pub is_oldest: bool,
    pub tty: String,
}

impl Viewer {
    /// Whether no key has been pressed for a second, as of `now`. tmux counts whole seconds, so it may take two.
    pub fn has_paused(&self, now: i64) -> bool {
        now > self.activity + 1
    }

    /// The most that a popup on its screen can hold. None if that is too small for one.
    pub fn popup_size(&self) -> Option<Size> {
        // tmux 3.2 keeps a popup out of the last column.
        let Size { cols, rows, .. } = self.size;
        (cols >= 20 && rows >= 8).then(|| Size::new(cols - 2 - u16::from(self.is_oldest), rows - 4).clamped())
    }

    /// The command that shows `text` in its status line. In tmux 3.2 that can't name a client, and goes to the one that
    /// was last active.
    pub fn message(&self, text: &str) -> Words {
        let client: &[&str] = if self.is_oldest { &[] } else { &["-c", &self.tty] };
        words(&[&["display-message"], client, &["--", &untimed(text)]].concat())
    }
}

const VIEWER: &str = "#{client_flags} #{?#{==:#{client_activity},#{client_created}},0,#{client_activity}} #{client_width} #{client_height} #{session_id} #{pane_id} \
                      #{pane_in_mode} #{e|+:#{pane_top},#{cursor_y}} #{prefix} #{version} #{client_tty}";

fn pane_id(word: &str) -> Option<u32> {
    word.strip_prefix('%')?.parse().ok()
}

/// The command that lists the clients, and the function that reads its output.
pub fn viewers() -> (Words, fn(&str) -> Vec<Viewer>) {
    (words(&["list-clients", "-F", VIEWER]), |output| output.lines().filter_map(viewer).collect())
}

fn viewer(line: &str) -> Option<Viewer> {
    let [flags, activity, cols, rows, session, pane, in_mode, cursor, prefix, version, tty] =
        line.splitn(11, ' ').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let has = |flag| flags.split(',').any(|found| found == flag);
    let is_ours = has("control-mode") && has("ignore-size") && !has("read-only");
    (!is_ours).then_some(Viewer {
        control: has("control-mode"),
        read_only: has("read-only"),
        activity: activity.parse().ok()?,
        size: Size::new(cols.parse().unwrap_or(0), rows.parse().unwrap_or(0)),
        session_id: session.into(),
        pane: pane_id(pane)?,
        in_mode: in_mode != "0",
        cursor_row: cursor.parse().unwrap_or(0),
        prefix: prefix.into(),
        is_oldest: is_oldest(version),
        tty: tty.into(),
    })
}

/// One request for all panes. Programs choose some of the fields, so a word that they can't guess sets those apart.
pub struct Listing(String);

impl Default for Listing {
    fn default() -> Self {
        Self(format!("<{:x}>", crate::sys::random()))
    }
}

impl Listing {
    pub fn commands(&self) -> Vec<Words> {
        let numbers = "pane_id pane_pid pane_width pane_height pane_active window_active pane_dead automatic-rename";
        let texts = "session_id session_name window_id window_name window_index pane_index pane_current_command \
                     pane_current_path pane_title pane_tty";
        let names = numbers.split(' ').chain([HIDDEN, MODE, TERMINAL]).chain(texts.split(' '));
        let format: String = names.map(|name| format!("{}#{{{name}}}", self.0)).collect();
        vec![
            words(&["display-message", "-p", "#{version}"]),
            viewers().0,
            words(&["list-panes", "-a", "-F", &(format + &self.0)]),
        ]
    }

    /// Reads what [`Self::commands`] have printed.
    pub fn read(&self, output: &str) -> Result<Vec<Pane>> {
        let mut fields = output.split(&self.0);
        let head = fields.next().unwrap_or_default();
        check_version(head.lines().next().unwrap_or_default())?;
        let (viewers, fields) = (viewers().1(head), fields.collect::<Vec<_>>());
        let pane = |fields: &[&str; 22]| {
            let [id, pid, cols, rows, active, window_active, dead, renames, hidden, mode_value, terminal, texts @ ..] =
                *fields;
            let [session_id, session, window_id, window, window_index, index, command, folder, title, tty, _] = texts;
            Some(Pane {
                id: pane_id(id)?,
                pid: pid.parse().ok()?,
                tty: tty.into(),
                size: Size::new(cols.parse().ok()?, rows.parse().ok()?),
                active: active == "1",
                window_active: window_active == "1",
                dead: dead == "1",
                hidden: !hidden.is_empty(),
                mode: mode(mode_value),
                session_id: session_id.into(),
                session: session.into(),
                window_id: window_id.into(),
                window: window.into(),
                named: renames == "0",
                terminal: terminal.into(),
                place: format!("{session}:{window_index}.{index}"),
                command: command.into(),
                folder: folder.into(),
                title: title.into(),
                attached: viewers.iter().any(|viewer| viewer.session_id == session_id),
            })
        };
        Ok(fields.as_chunks().0.iter().filter_map(pane).collect())
    }
}
