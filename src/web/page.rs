//! The page's files, which `build.rs` has bundled.

use axum::extract::Path;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::{Html, IntoResponse, Response};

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

/// The script gives its nonce to the style sheets that xterm.js makes.
pub async fn index() -> Result<Response> {
    let nonce = crate::sys::secret();
    let policy =
        format!("{NOTHING}; script-src 'self'; style-src 'self' 'nonce-{nonce}'; img-src 'self'; connect-src 'self'");
    let html = include_str!("../../web/src/index.html").replace("@NONCE@", &nonce);
    Ok(([(CONTENT_SECURITY_POLICY, policy)], Html(html)).into_response())
}

pub async fn file(Path(wanted): Path<String>) -> Response {
    let found = FILES.into_iter().find(|(name, ..)| *name == wanted);
    found.map(|(_, kind, text)| ([(CONTENT_TYPE, kind)], text)).ok_or(StatusCode::NOT_FOUND).into_response()
}
