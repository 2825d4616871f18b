//! What the page's buttons do.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use serde::Deserialize;

use super::Site;
use crate::client::Session;
use crate::model::{Code, Error, LineNo, Mode, Read, Result, Resume, Select, Verdict};

/// How much of a command's output is shown, and how long reading it may take.
const OUTPUT_BYTES: usize = 256 << 10;
const READ_MS: u64 = 5000;

#[derive(Deserialize)]
pub struct Switch {
    mode: Mode,
}

#[derive(Deserialize)]
pub struct Lines {
    first: LineNo,
    last: Option<LineNo>,
}

async fn open_to_change(site: &Site, id: &str) -> Result<Session> {
    match site.read_only {
        true => Err(Error::new(Code::Denied, "this page can only watch; start pairtty web without --read-only")),
        false => site.open(id).await,
    }
}

pub async fn answer(State(site): State<Arc<Site>>, Path(id): Path<String>, Json(verdict): Json<Verdict>) -> Result<()> {
    open_to_change(&site, &id).await?.answer(verdict).await
}

pub async fn mode(State(site): State<Arc<Site>>, Path(id): Path<String>, Json(switch): Json<Switch>) -> Result<String> {
    open_to_change(&site, &id).await?.set_mode(switch.mode).await.map(|mode| mode.to_string())
}

pub async fn output(State(site): State<Arc<Site>>, Path(id): Path<String>, Json(lines): Json<Lines>) -> Result<String> {
    let select = Select::Range { from: Resume { line: lines.first, byte: 0 }, to: lines.last };
    let mut session = site.open(&id).await?;
    let read = session.read(Read { timeout_ms: READ_MS, ..Read::of(select, OUTPUT_BYTES) });
    let excerpt = read.await.map_err(|error| match error.code {
        Code::Private => Error::new(Code::Private, "the transcript is closed while the session is private"),
        _ => error,
    })?;
    let missing = excerpt.missing.map(|lines| format!("[lines {lines} are no longer kept]\n"));
    let more = excerpt.next.map(|_| format!("\n[pairtty log {} has the rest]", session.name()));
    Ok(missing.into_iter().chain([excerpt.text]).chain(more).collect())
}
