//! What is known of a tmux, screen, zellij or mosh within the session.

use crate::model::{Caret, Login, Pane, Stroke, Who};
use crate::session::event::{FLOOD_BYTES, Keys};
use crate::shell::multiplexer::script::Form;
use crate::shell::multiplexer::{Client, Ending};
use crate::shell::text;
use crate::term::Emulator;

/// The line that stands for a stay in a multiplexer.
const GAP: &str = "[pairtty: a multiplexer had the screen from here on, and only the runs in it were recorded]";

/// Which pane is in sight, as far as the screen and the keys tell: its first row and column, and the count of switches.
pub type View = (usize, usize, u64);

#[derive(Debug, Default)]
pub struct Panes {
    /// The last stay on the alternate screen in which a shell has been seen. The transcript says that it lacks that.
    marked: Option<u64>,
    /// How many keys may have switched to another pane or window.
    switches: u64,
    /// What was in sight at the person's last key, if that may be the multiplexer's prefix.
    prefixed: Option<(Pane, Caret, Vec<String>)>,
    /// The stay and the view in which the last run was typed.
    pub last_run: Option<(Option<u64>, View)>,
    /// The first line that that run's shell takes next.
    pub form: Form,
    /// The last reports, with their serials.
    pub client: Option<(u32, Client)>,
    pub endings: Vec<(u32, Ending)>,
    /// The last client that has led to us, with its stay and its machine.
    reached: Option<(Option<u64>, String, Client)>,
}

fn sight(emulator: &Emulator) -> (Pane, Caret, Vec<String>) {
    (emulator.pane(), emulator.caret(), emulator.lines_above())
}

/// Whether the cursor is at what is plainly a shell's prompt, with nothing below it in its pane.
pub fn shows_shell(emulator: &Emulator) -> bool {
    let caret = emulator.caret();
    text::is_shell_prompt(&caret.before) && caret.ends_line() && emulator.pane().is_clear_below
}

impl Panes {
    /// Whether a shell has been seen within this `stay` on the alternate screen.
    pub fn has_shell(&self, stay: Option<u64>) -> bool {
        stay.is_some() && self.marked == stay
    }

    /// The client whose tty a shell with this `login` can write to: the one that it has `found`, or else, for root, the one
    /// that another shell of its machine has found during this `stay`.
    pub fn client_for(&mut self, login: &Login, stay: Option<u64>, found: Option<&Client>) -> Option<Client> {
        self.reached = found.map(|client| (stay, login.host.clone(), client.clone())).or(self.reached.take());
        let (then, machine, client) = self.reached.as_ref()?;
        (found.is_some() || (login.user == "root" && (*then, machine) == (stay, &login.host))).then(|| client.clone())
    }

    pub fn has_ending(&self, serial: u32) -> bool {
        self.endings.iter().any(|(own, _)| *own == serial)
    }

    pub fn view(&self, emulator: &Emulator) -> View {
        let (row, column) = emulator.pane().corner;
        (row, column, self.switches)
    }

    pub(super) fn keys(&mut self, keys: &Keys, emulator: &Emulator) {
        for stroke in keys.strokes.iter().filter(|_| emulator.full_screen()) {
            let is_command = *stroke == Stroke::Other;
            self.switches += u64::from(is_command);
            let may_be_prefix = is_command && keys.by == Who::Person && !self.awaits_command(emulator);
            self.prefixed = may_be_prefix.then(|| sight(emulator));
        }
    }

    /// Whether the person's last key has done nothing yet, as a prefix doesn't. The next would be a command to tmux.
    pub fn awaits_command(&self, emulator: &Emulator) -> bool {
        self.prefixed.as_ref().is_some_and(|then| *then == sight(emulator))
    }

    /// Has the transcript say, once, that it lacks this `stay`.
    pub fn mark_gap(&mut self, stay: Option<u64>, emulator: &mut Emulator) {
        if self.marked != stay && emulator.commit_from_pane([GAP]).is_some() {
            self.marked = stay;
        }
    }

    /// Looks at the screen after so many `bytes` of output, for a shell's prompt within a full-screen program.
    pub(super) fn observe(&mut self, bytes: usize, stay: impl Fn() -> Option<u64>, emulator: &mut Emulator) {
        let is_worth_a_look = emulator.full_screen() && bytes < FLOOD_BYTES && self.marked != stay();
        if is_worth_a_look && shows_shell(emulator) {
            self.mark_gap(stay(), emulator);
        }
    }
}
