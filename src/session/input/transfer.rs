//! The run that has started a transfer, as the host follows it.

use unicode_width::UnicodeWidthChar;

use super::act::Act;
use super::file_act::FileAct;
use super::ruling::mode_for;
use crate::model::{Code, Error, Follow, Followed, Mode, Need, Outcome, Result, Want, Whereabouts, Who};
use crate::session::observe::situation::Situation;
use crate::session::owner::Session;
use crate::session::run::follow::follow;
use crate::shell::Kind;
use crate::shell::files::{GARBLED, Helper, LACKS_TOOLS};

/// How much of a failed start's output an error shows.
const OUTPUT_BYTES: usize = 1000;

/// The tightest mode in which `act` needs no approval. None if it needs one now.
pub fn passes_unasked(session: &Session, act: &FileAct) -> Result<Option<Mode>> {
    let mode = session.keyboard.gate().admit()?;
    let mode = mode_for(session, mode, Some(&Act::File(act.clone())), &Situation::of(session));
    let policy = &*session.bounds.policy.borrow();
    act.ruling(policy).verdict(mode, policy)
}

/// A run whose line has been entered. Dropping this leaves it out of its reader's own runs and waits.
pub struct Entered<'a> {
    session: &'a Session,
    id: u64,
    reader: String,
}

impl<'a> Entered<'a> {
    pub fn new(session: &'a Session, id: u64, reader: String) -> Self {
        Self { session, id, reader }
    }

    /// The tightest mode in which it may go on.
    pub fn granted(&self) -> Mode {
        self.session.state().shells.run(self.id).map_or(Mode::Allow, |run| run.granted)
    }

    /// Waits for its end, or the session's. Meanwhile `asks` is told of each question or password prompt.
    pub async fn end(&self, asks: impl Fn(&Need)) -> Result<Followed> {
        let mut told = None;
        loop {
            let request = Follow {
                reader: self.reader.clone(),
                id: Some(self.id),
                last: None,
                had: None,
                told: told.clone(),
                wait_for: None,
                whole_bytes: OUTPUT_BYTES,
                cut_bytes: OUTPUT_BYTES,
                cut_lines: None,
                timeout_ms: u64::MAX,
            };
            match follow(self.session, request).await? {
                Followed { finished: false, outcome: Some(Outcome::Needs(need)), excerpt, .. }
                    if excerpt.end.is_none() =>
                {
                    if matches!(need.want, Want::Password | Want::Question) && !need.text.trim().is_empty() {
                        asks(&need);
                    }
                    told = Some(need);
                }
                followed => return Ok(followed),
            }
        }
    }

    /// Where it was typed.
    pub fn typed_at(&self) -> Option<Whereabouts> {
        self.session.state().shells.run(self.id).map(|run| run.typed_at.clone())
    }

    /// The bytes that put its label in place of the line that has started `helper`, and after how much output they do.
    /// What other programs have printed since only moves up.
    pub fn relabel(&self, helper: Helper) -> Option<(Vec<u8>, u64)> {
        self.session.catch_up();
        let state = self.session.state();
        let (emulator, command) = (&state.emulator, state.shells.tracker.command(self.id)?);
        (!emulator.full_screen()).then_some(())?;
        let (columns, end) = (usize::from(emulator.size().cols), emulator.locate(&helper.name())?);
        // Quotes may follow the name.
        let length = end.text.find("  ").unwrap_or(end.text.len()).min(helper.name().len() + 2);
        let below = end.rows_up.checked_sub((end.column + length - 1) / columns).filter(|&rows| rows > 0)?;
        let (live, (line, prompt_bytes)) = (emulator.live(), command.typed_at);
        let lines = live.lines.get(line.0.checked_sub(live.first.0)? as usize..)?;
        let width = |c: char| c.width().unwrap_or(0);
        let prompt = lines.first()?.get(..prompt_bytes)?;
        let column = prompt.chars().map(width).sum::<usize>() % columns;
        let starts = Helper::LINE_STARTS.iter().filter_map(|start| emulator.locate(start));
        let (up, column, erased) = match starts.into_iter().find(|start| start.rows_up >= end.rows_up) {
            Some(start) => {
                (start.rows_up, column.min(start.column), start.text[..start.text.rfind(&helper.name())?].into())
            }
            // An editor that scrolls its one row has hidden the start, and the prompt with it.
            None => {
                let up = live.cursor_line.since(line) as usize;
                lines.iter().take(up).all(|line| line.len() <= columns).then_some(())?;
                (up, 0, lines.get(..up.checked_sub(below)? + 1)?.join("\n"))
            }
        };
        // Another program's output may have landed within the echo.
        let ours = format!("{} __ptc command eval", helper.line(Kind::Bash, None));
        erased.split(|c: char| !c.is_alphanumeric()).all(|word| ours.contains(word)).then_some(())?;
        let mut room = columns.saturating_sub(column + 1);
        let fits = |c: &char| room.checked_sub(width(*c)).inspect(|left| room = *left).is_some();
        let label: String = command.text.as_deref()?.chars().take_while(fits).collect();
        let extra = up.checked_sub(below)?;
        let delete = if extra > 0 { format!("\x1b[{extra}M") } else { String::new() };
        let down = "\n".repeat(below - 1);
        let cursor = emulator.caret().before.chars().map(width).sum::<usize>() % columns + 1;
        let bytes = format!("\x1b[{up}A\x1b[{}G\x1b[K{label}\r\n{delete}{down}\x1b[{cursor}G", column + 1);
        Some((bytes.into(), state.drawn))
    }

    /// The error for a run that has ended as `followed` says, before its helper has said hello.
    pub fn failure(followed: &Followed) -> Error {
        let (code, why) = match followed.outcome {
            _ if followed.excerpt.end.is_some() => (Code::Ended, "the session has ended"),
            _ if followed.facts.cut_off => (Code::Unreachable, "the connection has ended"),
            _ if followed.facts.person_interrupted => (Code::Declined, "the person stopped it with ctrl-c"),
            Some(Outcome::Exit(LACKS_TOOLS)) => {
                (Code::Unsupported, "the file tools need dd and stty, and one is missing there")
            }
            Some(Outcome::Exit(GARBLED)) => (
                Code::NotReady,
                "other keys or noise got into its start; try again, on a serial line with --char-delay",
            ),
            _ => (Code::Failed, "the shell that moves the file has ended too soon"),
        };
        let output = followed.excerpt.text.trim_end();
        Error::new(code, if output.is_empty() { why.into() } else { format!("{why}\n{output}") })
    }
}

impl Drop for Entered<'_> {
    fn drop(&mut self) {
        let (shells, reader) = (&mut self.session.state().shells, format!("{}/file", self.reader));
        if let Some(command) = shells.tracker.command_mut(self.id) {
            command.by = Who::Agent(reader.clone());
            // The helper's code says nothing of the file.
            if let Some(outcome @ Outcome::Exit(_)) = &mut command.outcome {
                *outcome = Outcome::Prompt(String::new());
            }
        }
        if let Some(run) = shells.run(self.id) {
            run.reader = reader;
        }
    }
}
