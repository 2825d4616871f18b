//! The person's page: every session, in a browser.
//!
//! `guard` sees each request first, and `page` serves the files. All else goes over one `line` for each machine, which
//! `remote` carries through ssh and `visit` serves: the `live` sessions and those of the `past`, one `terminal`, and
//! `calls` for the buttons, a `timeline` and a `recording`. To a host, all of it is a client that counts as the person.

mod calls;
mod guard;
mod line;
mod live;
mod page;
mod past;
mod recording;
mod remote;
mod terminal;
mod timeline;
mod visit;

use std::net::Ipv4Addr;
use std::sync::Arc;

use axum::extract::{Path, State, WebSocketUpgrade};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use axum::serve::ListenerExt;
use axum::{Router, middleware};
use tokio::net::TcpListener;

use crate::client;
use crate::config::Remote;
use crate::model::{Error, Result};
use crate::store::Home;
use line::{Line, PASTE_BYTES};

/// By this a token is masked in transcripts.
const TOKEN_PREFIX: &str = "pairtty_web_";

struct Site {
    home: Home,
    remote: Arc<Remote>,
    token: String,
    read_only: bool,
}

async fn connect(State(site): State<Arc<Site>>, host: Option<Path<String>>, upgrade: WebSocketUpgrade) -> Response {
    if host.as_ref().is_some_and(|host| !site.remote.hosts.contains(host)) {
        return StatusCode::NOT_FOUND.into_response();
    }
    upgrade.max_message_size(PASTE_BYTES).on_upgrade(async move |socket| {
        let line = Line::over_socket(socket);
        match host {
            Some(host) => remote::carry(Arc::clone(&site.remote), &host, site.read_only, line).await,
            None => visit::serve(site.home.clone(), site.read_only, line).await,
        };
    })
}

fn router(site: Arc<Site>) -> Router {
    let base = format!("/{}/", site.token);
    let at = |path: &str| format!("{base}{path}");
    let to_base = Redirect::temporary(&base);
    Router::new()
        .route(base.trim_end_matches('/'), get(async || to_base))
        .route(&base, get(page::index))
        .route(&at("{file}"), get(page::file))
        .route(&at("line"), get(connect))
        .route(&at("line/{host}"), get(connect))
        .fallback(async || StatusCode::NOT_FOUND)
        .layer(middleware::from_fn_with_state(Arc::clone(&site), guard::guard))
        .with_state(site)
}

/// Serves until this process is ended. `announce` is given the address once that works.
pub fn serve(
    home: Home,
    remote: Remote,
    port: u16,
    read_only: bool,
    announce: impl FnOnce(&str) -> Result<()>,
) -> Result<()> {
    page::check_built()?;
    let site =
        Site { home, remote: remote.into(), token: format!("{TOKEN_PREFIX}{}", crate::sys::secret()), read_only };
    client::block_on(async {
        let cannot =
            |error| Error::failed(format_args!("listen on port {port}"), format_args!("{error}; give another --port"));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(cannot)?;
        announce(&format!("http://{}/{}/", listener.local_addr().map_err(cannot)?, site.token))?;
        let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
        axum::serve(listener, router(site.into())).await.map_err(|error| Error::failed("serve the page", error))
    })
}

/// Serves one page of another machine's, until stdin ends.
pub fn serve_stdio(home: Home, read_only: bool) -> Result<()> {
    let line = remote::greet().map_err(|error| Error::failed("serve the page", error))?;
    client::block_on(async {
        visit::serve(home, read_only, line).await;
        Ok(())
    })
}
