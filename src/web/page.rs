//! The page's files, which `build.rs` has bundled.

use std::sync::{Arc, LazyLock};

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::{Html, IntoResponse, Response};
use serde_json::json;
use unicode_width::UnicodeWidthChar;

use super::Site;
use super::guard::NOTHING;
use crate::model::{Code, Error, Result};

/// Each one's name, type and text.
const FILES: [(&str, &str, &str); 3] = [
    ("page.js", "text/javascript; charset=utf-8", include_str!(concat!(env!("OUT_DIR"), "/page.js"))),
    ("page.css", "text/css; charset=utf-8", include_str!(concat!(env!("OUT_DIR"), "/page.css"))),
    ("icon.svg", "image/svg+xml", include_str!("../../web/src/icon.svg")),
];

pub fn check_built() -> Result<()> {
    option_env!("PAIRTTY_PAGE_MISSING").map_or(Ok(()), |why| {
        let cure = "install Node.js 18 or later and npm, and then install pairtty again";
        Err(Error::new(Code::Unsupported, format!("this pairtty was built without its page, since {why}; {cure}")))
    })
}

/// How many cells each character takes in a session's emulator: each code point at which that changes, with its width.
static WIDTHS: LazyLock<String> = LazyLock::new(|| {
    let mut last = None;
    let widths = ('\0'..=char::MAX).map(|c| (u32::from(c), c.width().unwrap_or(0).min(2)));
    json!(widths.filter(|&(_, width)| last.replace(width) != Some(width)).collect::<Vec<_>>()).to_string()
});

/// The script gives its nonce to the style sheets that xterm.js makes.
pub async fn index(State(site): State<Arc<Site>>) -> Response {
    let nonce = crate::sys::secret();
    let policy =
        format!("{NOTHING}; script-src 'self'; style-src 'self' 'nonce-{nonce}'; img-src 'self'; connect-src 'self'");
    let html = include_str!("../../web/src/index.html").replace("@NONCE@", &nonce);
    // A machine's name has no space, nor anything that HTML would read.
    let html = html.replace("@WIDTHS@", &WIDTHS).replace("@MACHINES@", &site.remote.hosts.join(" "));
    ([(CONTENT_SECURITY_POLICY, policy)], Html(html)).into_response()
}

pub async fn file(Path(wanted): Path<String>) -> Response {
    let found = FILES.into_iter().find(|(name, ..)| *name == wanted);
    found.map(|(_, kind, text)| ([(CONTENT_TYPE, kind)], text)).ok_or(StatusCode::NOT_FOUND).into_response()
}
