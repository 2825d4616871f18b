//! The person's page: every session of this machine, in a browser.
//!
//! `guard` sees each request first. `page` serves the files, `events` the sessions as they change, `terminal` one
//! session's terminal, and `acts` the buttons. To a host, all of it is a client that counts as the person.

mod acts;
mod events;
mod guard;
mod page;
mod terminal;

use parking_lot::{Mutex, MutexGuard};
use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::sync::Arc;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Router, middleware};
use tokio::net::TcpListener;

use crate::client::{self, Client, Session, Target};
use crate::model::{Code, Error, Name, Result};
use crate::store::Home;

/// By this a token is masked in transcripts.
const TOKEN_PREFIX: &str = "pairtty_web_";

struct Site {
    home: Home,
    token: String,
    read_only: bool,
    /// Where the sessions that were last listed are, by their ids.
    places: Mutex<HashMap<String, (Name, Home)>>,
}

impl Site {
    fn places(&self) -> MutexGuard<'_, HashMap<String, (Name, Home)>> {
        self.places.lock()
    }

    /// The session `id`, and never a later one of its name.
    async fn open(&self, id: &str) -> Result<Session> {
        let gone = || Error::new(Code::NoSession, "that session has gone; `pairtty log` has its output");
        let (name, home) = self.places().get(id).cloned().ok_or_else(gone)?;
        let session = Client::for_person(home).open(&Target::Name(name)).await?;
        if session.id() == id { Ok(session) } else { Err(gone()) }
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = match self.code {
            Code::NoSession => StatusCode::NOT_FOUND,
            Code::Denied | Code::Private => StatusCode::FORBIDDEN,
            Code::BadArgument | Code::TooLarge => StatusCode::BAD_REQUEST,
            _ => StatusCode::CONFLICT,
        };
        (status, self.message).into_response()
    }
}

fn router(site: Arc<Site>) -> Router {
    let base = format!("/{}/", site.token);
    let at = |path: &str| format!("{base}{path}");
    let to_base = Redirect::temporary(&base);
    Router::new()
        .route(base.trim_end_matches('/'), get(async || to_base))
        .route(&base, get(page::index))
        .route(&at("{file}"), get(page::file))
        .route(&at("events"), get(events::connect))
        .route(&at("sessions/{id}/terminal"), get(terminal::connect))
        .route(&at("sessions/{id}/answer"), post(acts::answer))
        .route(&at("sessions/{id}/mode"), post(acts::mode))
        .route(&at("sessions/{id}/output"), post(acts::output))
        .fallback(async || StatusCode::NOT_FOUND)
        .layer(middleware::from_fn_with_state(Arc::clone(&site), guard::guard))
        .with_state(site)
}

/// Serves until this process is ended. `announce` is given the address once that works.
pub fn serve(home: Home, port: u16, read_only: bool, announce: impl FnOnce(&str) -> Result<()>) -> Result<()> {
    page::check_built()?;
    let site =
        Site { home, token: format!("{TOKEN_PREFIX}{}", crate::sys::secret()), read_only, places: Mutex::default() };
    client::block_on(async {
        let cannot =
            |error| Error::failed(format_args!("listen on port {port}"), format_args!("{error}; give another --port"));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(cannot)?;
        announce(&format!("http://{}/{}/", listener.local_addr().map_err(cannot)?, site.token))?;
        let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
        axum::serve(listener, router(site.into())).await.map_err(|error| Error::failed("serve the page", error))
    })
}
