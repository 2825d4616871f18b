//! MCP's Streamable HTTP transport. `rmcp` gives it and checks `Host` and `Origin`; the token is checked here, first.

use parking_lot::Mutex;
use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use rmcp::transport::common::http_header::HEADER_SESSION_ID;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{
    SessionId, SessionManager, StreamableHttpServerConfig, StreamableHttpService,
};

use super::MESSAGE_BYTES;
use super::readers::MOST_CLIENTS;
use super::tools::Tools;
use crate::model::{Address, Error, Result, is_secret};
use crate::store::{Home, Token};
use crate::sys::socket::{Listener, Stream};

/// Any other name may be one that a web page has pointed at loopback. By the last two, which nobody can register, a
/// container reaches its machine. The port may be a tunnel's.
const HOSTS: [&str; 5] = ["localhost", "127.0.0.1", "::1", "host.docker.internal", "host.containers.internal"];
const ORIGINS: [&str; 2] = ["http://localhost:*", "http://127.0.0.1:*"];

/// The pause after a connection couldn't be accepted, as when no file can be opened.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

struct Endpoint {
    token: String,
    service: StreamableHttpService<Tools, LocalSessionManager>,
    sessions: Arc<LocalSessionManager>,
    /// The sessions, the one that was used last at the end.
    latest: Mutex<VecDeque<SessionId>>,
}

struct Connections(Listener);

impl axum::serve::Listener for Connections {
    type Io = Stream;
    type Addr = ();

    async fn accept(&mut self) -> (Stream, ()) {
        loop {
            match self.0.accept().await {
                Ok(stream) => return (stream, ()),
                Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
            }
        }
    }

    fn local_addr(&self) -> io::Result<()> {
        Ok(())
    }
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

fn session(headers: &HeaderMap) -> Option<SessionId> {
    Some(headers.get(HEADER_SESSION_ID)?.to_str().ok()?.into())
}

impl Endpoint {
    /// Notes that the session `id` was used. An agent may pause for days, so one is ended only to make room.
    async fn keep(&self, id: SessionId) {
        let is_open = self.sessions.has_session(&id).await.unwrap_or(false);
        let oldest = {
            let mut latest = self.latest.lock();
            latest.retain(|known| *known != id);
            latest.extend(is_open.then_some(id));
            (latest.len() > MOST_CLIENTS).then(|| latest.pop_front()).flatten()
        };
        if let Some(oldest) = oldest {
            let _ = self.sessions.close_session(&oldest).await;
        }
    }
}

async fn answer(State(endpoint): State<Arc<Endpoint>>, request: Request) -> Response {
    if !bearer(request.headers()).is_some_and(|token| is_secret(&endpoint.token, token)) {
        let advice = "Send the header Authorization: Bearer TOKEN. pairtty mcp --listen has named the token's file.\n";
        return (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], advice).into_response();
    } else if request.uri().path().trim_end_matches('/') != "/mcp" {
        return (StatusCode::NOT_FOUND, "The server is at /mcp.\n").into_response();
    }
    let named = session(request.headers());
    let response = endpoint.service.handle(request).await;
    if let Some(id) = named.or_else(|| session(response.headers())) {
        endpoint.keep(id).await;
    }
    response.into_response()
}

pub async fn serve(
    tools: Tools,
    home: &Home,
    address: Address,
    announce: impl FnOnce(&Address, &Path) -> Result<()>,
) -> Result<()> {
    let listener = Listener::bind_for_all(&address).map_err(|error| {
        Error::failed(format_args!("listen at {address}"), format_args!("{error}; give --listen another address"))
    })?;
    let address = listener.port().map_or(address, Address::Tcp);
    let token = Token::of(home, &address)?;
    let mut sessions = LocalSessionManager::default();
    sessions.session_config.keep_alive = None;
    let sessions = Arc::new(sessions);
    let config = StreamableHttpServerConfig::default()
        .with_allowed_hosts(HOSTS)
        .with_allowed_origins(ORIGINS)
        .with_max_request_body_bytes(MESSAGE_BYTES);
    let service = StreamableHttpService::new(move || Ok(tools.clone()), Arc::clone(&sessions), config);
    announce(&address, &token.path)?;
    let endpoint = Endpoint { token: token.secret, service, sessions, latest: Mutex::default() };
    let router = Router::new().fallback(answer).with_state(Arc::new(endpoint));
    axum::serve(Connections(listener), router).await.map_err(|error| Error::failed("serve MCP", error))
}
