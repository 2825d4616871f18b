//! Lets a request through only if it has the token and comes from our own page.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, HOST, ORIGIN, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::Site;
use crate::model::is_secret;

/// What no response may do, unless its own policy says more.
pub const NOTHING: &str = "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/// Any other name may be one that a foreign page has pointed at loopback. The port may be a tunnel's.
fn is_loopback(host: &str) -> bool {
    let is_port =
        |rest: &str| rest.is_empty() || rest.strip_prefix(':').is_some_and(|port| port.parse::<u16>().is_ok());
    ["127.0.0.1", "localhost", "[::1]"].iter().any(|name| host.strip_prefix(name).is_some_and(is_port))
}

fn refusal(site: &Site, request: &Request) -> Option<(StatusCode, &'static str)> {
    let host = request.headers().get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    if !is_loopback(host) {
        Some((StatusCode::FORBIDDEN, "This page is served only as 127.0.0.1 or localhost.\n"))
    } else if request.headers().get_all(ORIGIN).iter().any(|origin| *origin != format!("http://{host}")) {
        Some((StatusCode::FORBIDDEN, "Other pages may not use this one.\n"))
    } else if !is_secret(&site.token, request.uri().path().split('/').nth(1).unwrap_or_default()) {
        Some((StatusCode::UNAUTHORIZED, "Open the whole address that pairtty web printed. It is new at each start.\n"))
    } else {
        None
    }
}

pub async fn guard(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    let mut response = match refusal(&site, &request) {
        Some(refusal) => refusal.into_response(),
        None => next.run(request).await,
    };
    let headers = [
        (CONTENT_SECURITY_POLICY, NOTHING),
        (CACHE_CONTROL, "no-store"),
        (REFERRER_POLICY, "same-origin"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    for (name, value) in headers {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
