//! Follows the pane: its mode, its size, its session and its end. tmux is asked each time, since it tells of an
//! option's change only once a second.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::Tmux;
use super::inbox::Source;
use super::people::Cursor;
use crate::link::{HeldMode, ViewerState};
use crate::model::{Code, End, Error, Mode, Name, Result, Size};
use crate::tmux::{self, Control, HIDDEN, MODE, NAME, Viewer, words};

/// After tmux has dropped its control clients, those of other hosts get this long to leave. See `Server::alone`.
const REGROUP: Duration = Duration::from_millis(200);

pub struct PaneState {
    pub control: Option<Arc<Control>>,
    /// The id of the tmux session that it is attached to, and of another if the pane has moved there.
    session: String,
    moved_to: Option<String>,
    /// The id of the window in which it watches for a pane's death.
    window: String,
    /// Whether it is sent the panes' output.
    pub streams: bool,
    pub size: Size,
    pub end: Option<End>,
    /// Whether it has ended since the pane has another program, whose output is not the session's.
    pub replaced: bool,
    /// The mode that tmux has, and the one that the gate has.
    pub kept: HeldMode,
    pub accepted: HeldMode,
    /// The mode while the option isn't set, and whether it was we who set it.
    default: Mode,
    set_by_us: bool,
    pub mode_changed: bool,
    /// How many private stretches there have been, and whether output may still be of the last.
    pub stretches: u64,
    pub private: bool,
    /// Whether the pane shows another session.
    pub nested: bool,
    /// Whether keys that are sent would go to copy mode or to other panes too, and whether they would be dropped.
    pub diverted: bool,
    pub input_off: bool,
    pub viewers: Vec<Viewer>,
    pub viewer_state: ViewerState,
    /// While a shell is being hooked, where the cursor was.
    pub main_cursor: Option<Cursor>,
}

impl PaneState {
    pub fn is_hidden(&self) -> bool {
        self.nested || self.kept.mode == Mode::Private
    }

    pub fn new(default: Mode) -> Self {
        let kept = HeldMode { mode: Mode::Deny, value: String::new() };
        Self {
            control: None,
            session: String::new(),
            moved_to: None,
            window: String::new(),
            streams: false,
            size: Size::FALLBACK,
            end: None,
            replaced: false,
            accepted: kept.clone(),
            kept,
            default,
            set_by_us: false,
            mode_changed: false,
            stretches: 0,
            private: false,
            nested: false,
            diverted: false,
            input_off: false,
            viewers: Vec::new(),
            viewer_state: ViewerState::default(),
            main_cursor: None,
        }
    }
}

const FACTS: &str = "#{pane_id} #{pane_pid} #{pane_width} #{pane_height} #{pane_dead_status} #{pane_dead_signal} \
                     #{session_id} #{window_id} #{||:#{window_linked},#{session_grouped}} #{pane_input_off} \
                     #{||:#{pane_in_mode},#{pane_synchronized}}";

impl Tmux {
    pub(super) fn connect(&self, session: &str) -> Result<()> {
        let (inbox, id) = (Arc::clone(&self.inbox), self.id);
        inbox.lock().control_ended = false;
        let control = Control::attach(&self.server, session, move |notification| inbox.notify(id, notification))?;
        let watched = format!("pairtty:{}:#{{{MODE}}} #{{pane_pid}}", self.pane);
        control.ask(&tmux::line(&[words(&["refresh-client", "-B", &watched])]))?;
        let mut state = self.state();
        (state.control, state.session, state.moved_to) = (Some(control.into()), session.into(), None);
        (state.streams, state.window) = (false, String::new());
        self.changed.notify_all();
        Ok(())
    }

    /// Marks the pane as the session `name`, and settles its first mode: a pane that has one is never loosened.
    pub(super) fn begin(&self, name: &Name) -> Result<Mode> {
        self.ask(&[self.option(NAME, Some(name.as_str()))])?;
        self.refresh(false)?;
        let (HeldMode { mode, value }, default) = {
            let state = self.state();
            (state.kept.clone(), state.default)
        };
        if value.is_empty() || mode < default {
            self.ask(&[self.option(MODE, Some(&default.to_string()))])?;
            self.refresh(false)?;
        }
        let mut state = self.state();
        (state.accepted, state.mode_changed, state.set_by_us) = (state.kept.clone(), false, value.is_empty());
        Ok(state.kept.mode)
    }

    pub(super) fn end(&self, exit_code: Option<i32>) {
        self.state().end.get_or_insert(End { exit_code });
        self.changed.notify_all();
    }

    /// Asks tmux how the pane stands, and with `viewer_state` who is attached.
    pub(super) fn refresh(&self, viewer_state: bool) -> Result<()> {
        let (list_viewers, read_viewers) = tmux::viewers();
        let facts = words(&["display-message", "-p", "-t", &self.pane, &format!("{FACTS} #{{{MODE}}}")]);
        let (control, commands) = (self.control()?, [facts, list_viewers]);
        // tmux 3.2 doesn't tell of a death by a signal. Once it has reaped the program, its answer has any other status.
        let is_reaped = control.is_oldest && crate::sys::pane::state_of(self.pid).is_none();
        // Under the lock, so that an earlier answer is never noted after a later one.
        let mut state = self.state();
        let blocks = control.ask(&tmux::line(&commands[..1 + usize::from(viewer_state)]))?;
        let text = |at: usize| String::from_utf8_lossy(blocks.get(at).map_or(&[], Vec::as_slice));
        let facts = text(0);
        let (cols, rows, status, signal, session, window, linked, input_off, diverted, value) =
            match facts.splitn(12, ' ').collect::<Vec<_>>()[..] {
                [id, pid, cols, rows, status, signal, session, window, linked, off, diverted, value]
                    if id == self.pane && pid.parse() == Ok(self.pid) =>
                {
                    (cols, rows, status, signal, session, window, linked, off, diverted, value)
                }
                // It was killed, or has been given another program.
                _ => {
                    state.replaced = facts.split(' ').next() == Some(&self.pane);
                    drop(state);
                    self.end(None);
                    return Err(Error::new(Code::Ended, "the pane has gone; read still gives its output"));
                }
            };
        let before = (state.size, state.kept.clone());
        state.size = Size::new(cols.parse().unwrap_or(0), rows.parse().unwrap_or(0)).clamped();
        state.kept = HeldMode { mode: tmux::mode(value).unwrap_or(state.default), value: value.into() };
        state.mode_changed |= state.kept != before.1;
        (state.input_off, state.diverted) = (input_off == "1", diverted == "1");
        state.moved_to = (session != state.session && linked != "1").then(|| session.into());
        if state.window != window {
            // A pane's own subscription falls silent when it dies, and under `remain-on-exit` nothing else tells of that.
            let watched =
                format!("pairtty-deaths:{window}:#{{P:#{{pane_dead}}#{{pane_dead_status}}#{{pane_dead_signal}}.}}");
            if control.ask(&tmux::line(&[words(&["refresh-client", "-B", &watched])])).is_ok() {
                state.window = window.into();
            }
        }
        if state.kept.mode == Mode::Private && before.1.mode != Mode::Private {
            (state.stretches, state.private) = (state.stretches + 1, true);
            let _ = control.ask(&tmux::line(&[self.option(HIDDEN, Some("1"))]));
        }
        if viewer_state {
            let is_here = |viewer: &Viewer| viewer.session_id == session || viewer.pane == self.id;
            let viewers: Vec<Viewer> = read_viewers(&text(1)).into_iter().filter(is_here).collect();
            let (shown, now) = (!viewers.is_empty(), Timestamp::now().as_second());
            state.viewers = viewers.into_iter().filter(|viewer| !viewer.control).collect();
            let mut able = state.viewers.iter().filter(|viewer| !viewer.read_only).peekable();
            let attended = able.peek().is_some();
            let typing = able.any(|viewer| viewer.pane == self.id && !viewer.in_mode && !viewer.has_paused(now));
            state.viewer_state = ViewerState { shown, attended, typing };
        }
        let is_news = before != (state.size, state.kept.clone()) || state.moved_to.is_some();
        drop(state);
        if is_news {
            self.inbox.change(|contents| contents.stale = true);
        }
        if is_reaped || !(status.is_empty() && signal.is_empty()) {
            self.end(status.parse().ok().or(signal.parse().ok().map(|signal: i32| 128 + signal)));
        }
        Ok(())
    }

    /// Keeps a control client attached to the pane's session. Says whether it may have missed output.
    pub(super) fn stay_attached(&self) -> bool {
        if self.inbox.lock().control_ended {
            let ended = self.state().control.take();
            drop(ended);
            if self.state().end.is_some() || self.tty.wait_closed(Some(REGROUP)) {
                self.end(None);
                return false;
            }
            let session =
                self.server.run(&[words(&["display-message", "-p", "-t", &self.pane, "#{session_id}"])], false);
            if session.and_then(|session| self.connect(session.trim())).is_err() {
                self.inbox.change(|contents| (contents.control_ended, contents.stale) = (true, true));
            }
            return true;
        }
        let Some(session) = self.state().moved_to.take() else { return false };
        if self.ask(&[words(&["switch-client", "-E", "-t", &session])]).is_ok() {
            self.state().session = session;
        }
        true
    }

    /// Takes away our pipe, our options and our client. A mode that the person has set stays.
    pub(super) fn give_up(&self) {
        let is_piped = {
            let contents = self.inbox.lock();
            matches!(contents.source, Source::Pipe(_)) && !contents.pipe_ended
        };
        let (control, unsets) = {
            let mut state = self.state();
            (state.control.take(), state.set_by_us && !state.mode_changed)
        };
        let is_ours = format!("#{{==:#{{{MODE}}},{}}}", self.state().default);
        let unset = words(&["if-shell", "-F", "-t", &self.pane, &is_ours, &tmux::line(&[self.option(MODE, None)])]);
        let commands = [
            Some(self.option(NAME, None)),
            unsets.then_some(unset),
            is_piped.then(|| words(&["pipe-pane", "-t", &self.pane])),
        ];
        let _ = control.map(|control| control.ask(&tmux::line(&commands.into_iter().flatten().collect::<Vec<_>>())));
    }
}
