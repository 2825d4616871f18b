//! What the program that owns a terminal has of it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::time::sleep;

use crate::host::shared::Host;
use crate::link::ExternalTerminal;
use crate::model::{Code, Error, Excerpt, Result, Screen, Styled};
use crate::session::{Session, reported_state};
use crate::term::Emulator;

/// How long a session that has just begun may take to read a long history, and how often that is looked at.
const HISTORY: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(1);

/// How many lines stand for the screen of a window whose size is unknown.
const SKETCH_LINES: usize = 50;

/// Most stretches of one style in a screen whose styles are given. More would not fit in a message.
const STRETCHES: usize = 100_000;

type Styles = Option<Vec<Vec<Styled>>>;

/// Waits until the transcript has what the terminal had when the session began.
pub async fn take_history(host: &Host, session: &Session) {
    let start = Instant::now();
    while !(host.link.external().is_none_or(ExternalTerminal::is_read) && host.events.is_empty())
        && start.elapsed() < HISTORY
    {
        session.catch_up();
        sleep(POLL).await;
    }
}

/// The answer to a request for the screen, which is that program's if there is one.
pub async fn excerpt(host: &Arc<Host>, session: &Session, is_styled: bool) -> Result<Excerpt> {
    let ours = session.snapshot(None).screen_excerpt();
    let styles = ours.screen.as_ref().filter(|_| is_styled).map(|screen| session.state().emulator.styles(&screen.rows));
    let ours = Excerpt { state: Some(reported_state(session)), styles, ..ours };
    let excerpt = match screen(host, session, is_styled).await {
        Some((screen, styles)) => Excerpt { screen: Some(screen), styles, ..ours },
        None => ours,
    };
    if excerpt.styles.iter().flatten().map(Vec::len).sum::<usize>() > STRETCHES {
        let message = format!("the screen changes its style more than {STRETCHES} times; leave style and image out");
        return Err(Error::new(Code::TooLarge, message));
    }
    Ok(excerpt)
}

/// That program's own screen, masked. After a resize its rows may differ from ours.
async fn screen(host: &Arc<Host>, session: &Session, is_styled: bool) -> Option<(Screen, Styles)> {
    if !host.capabilities.streams {
        let mut rows = session.state().emulator.live().lines;
        rows.drain(..rows.len().saturating_sub(SKETCH_LINES));
        rows.iter_mut().for_each(|row| row.truncate(row.trim_end().len()));
        return Some((Screen { rows, sketch: true, ..Screen::blank(host.size()) }, None));
    }
    let (size, paint) = host.with_link(|host| host.link.external()?.screen()).await?;
    session.catch_up();
    // Only our own emulator knows whether the start of a private key has scrolled off a full screen, and only it
    // reads another encoding.
    if host.encoding.is_some() || session.state().emulator.has_shown_key() {
        return None;
    }
    let mut emulator = Emulator::new(size).masking(session.masker.clone());
    catch_unwind(AssertUnwindSafe(|| {
        emulator.draw(&paint, |_, _| {});
        let screen = emulator.screen();
        let styles = is_styled.then(|| emulator.styles(&screen.rows));
        (screen, styles)
    }))
    .ok()
}
