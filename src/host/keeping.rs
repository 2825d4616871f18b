//! Keeps a session in step with the program that keeps its terminal, if another does.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use super::session::Session;
use super::{polling, switches};
use crate::link::Keeper;
use crate::model::{Code, Error, Result, Screen};
use crate::term::Emulator;
use crate::tmux::Pane;

/// How long a call waits for the output so far, and how often it looks. In a flood there is no such moment.
const CATCH_UP: Duration = Duration::from_millis(300);
const LOOK: Duration = Duration::from_millis(1);

/// The same when a private stretch is over but its output is still coming, since a command's would be hidden with it.
const UNVEILING: Duration = Duration::from_secs(2);

/// The same when the session has just begun, and may have a long history to read.
const FIRST_CATCH_UP: Duration = Duration::from_secs(3);

/// How many lines stand for the screen of a window whose size is unknown.
const SKETCH_LINES: usize = 50;

/// Gives the gate the keeper's mode, as it is now.
pub fn follow_mode(session: &Session) -> Result<()> {
    let Some(keeper) = session.link.keeper() else { return Ok(()) };
    let _in_order = session.switching.lock();
    follow_in_order(session, keeper)
}

/// The same, for who has the lock on switching.
pub fn follow_in_order(session: &Session, keeper: &dyn Keeper) -> Result<()> {
    let Some(kept) = keeper.look()? else { return Ok(()) };
    if session.keyboard.with_gate(|gate| gate.mode()) != kept.mode {
        switches::apply(session, "person", |gate| {
            gate.set(kept.mode);
            Ok(())
        })?;
    }
    keeper.accept(kept);
    Ok(())
}

/// Brings the mode and the output up to date, before an agent's call is answered.
pub async fn catch_up(session: &Session) -> Result<()> {
    let Some(keeper) = session.link.keeper() else { return Ok(()) };
    follow_mode(session)?;
    polling::look(session).await?;
    let start = Instant::now();
    let is_unveiling = || session.record.lock().emulator.is_private() && !*session.private.borrow();
    let is_patient = || start.elapsed() < CATCH_UP || (start.elapsed() < UNVEILING && is_unveiling());
    while !keeper.is_read() && is_patient() && !*session.gone.borrow() {
        tokio::time::sleep(LOOK).await;
    }
    Ok(())
}

/// Waits until the transcript has what the terminal had when the session began. It blocks.
pub fn take_history(session: &Session) {
    let start = Instant::now();
    while session.link.keeper().is_some_and(|keeper| !keeper.is_read()) && start.elapsed() < FIRST_CATCH_UP {
        std::thread::sleep(LOOK);
    }
    session.feed.wait_drawn(FIRST_CATCH_UP.saturating_sub(start.elapsed()));
}

/// The keeper's own screen, masked. After a resize its rows may differ from ours.
pub fn screen(session: &Session) -> Option<Screen> {
    if session.link.polled().is_some() {
        let mut rows = session.record.lock().emulator.live().lines;
        rows.drain(..rows.len().saturating_sub(SKETCH_LINES));
        rows.iter_mut().for_each(|row| row.truncate(row.trim_end().len()));
        return Some(Screen { rows, sketch: true, ..Screen::blank(session.size()) });
    }
    let (size, paint) = session.link.keeper()?.screen()?;
    // Only our own emulator knows whether the start of a private key has scrolled off a full screen, and only it
    // reads another encoding.
    if session.encoding.is_some() || session.record.lock().emulator.has_shown_key() {
        return None;
    }
    let mut emulator = Emulator::new(size).masking(session.masker.clone());
    catch_unwind(AssertUnwindSafe(|| {
        emulator.draw(&paint, |_, _| {});
        emulator.screen()
    }))
    .ok()
}

pub fn panes(session: &Session) -> Result<Vec<Pane>> {
    session.link.keeper().ok_or_else(|| Error::new(Code::Unsupported, "this session is no tmux pane"))?.panes()
}
