//! ddx-term-mcp's broker, as the registry of terminals.

use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::client::offload;
use crate::model::{Error, Result};

const MAX_WAIT: Duration = Duration::from_secs(10);
const BODY_BYTES: u64 = 1 << 20;

/// What is escaped in a terminal's id, as part of a path.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// What is needed of one of its list's entries. The rest is taken from tmux.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub terminal_id: String,
    pub window_id: String,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Listing {
    Bare(Vec<Entry>),
    Named { terminals: Vec<Entry> },
}

#[derive(Clone)]
pub struct Broker {
    terminals: String,
    http: ureq::Agent,
}

enum Request {
    List,
    Create(Value),
    Delete(String),
}

impl Broker {
    pub fn at(url: &str) -> Result<Self, String> {
        let terminals = format!("{}/terminals", url.trim().trim_end_matches('/'));
        if !terminals.starts_with("http://") || terminals.parse::<ureq::http::Uri>().is_err() {
            return Err("give a URL like http://127.0.0.1:6481/api/v1; https isn't supported".into());
        }
        let http = ureq::Agent::config_builder().timeout_global(Some(MAX_WAIT)).http_status_as_error(false);
        Ok(Self { terminals, http: http.proxy(None).max_redirects(0).build().into() })
    }

    async fn call(&self, request: Request) -> Result<String> {
        let Self { terminals, http } = self.clone();
        offload(move || {
            let failed =
                |cause: &dyn std::fmt::Display| Error::failed(format_args!("use the broker at {terminals}"), cause);
            let mut response = match &request {
                Request::List => http.get(&terminals).call(),
                Request::Create(body) => http.post(&terminals).content_type("application/json").send(body.to_string()),
                Request::Delete(id) => http.delete(format!("{terminals}/{}", utf8_percent_encode(id, ESCAPED))).call(),
            }
            .map_err(|error| failed(&format_args!("{error}; start it, or unset DDX_TERM_BROKER_URL")))?;
            let (status, body) =
                (response.status(), response.body_mut().with_config().limit(BODY_BYTES).read_to_string());
            match status.as_u16() {
                200..300 => body.map_err(|error| failed(&error)),
                404 if matches!(request, Request::Delete(_)) => Ok(String::new()),
                _ => Err(failed(&format_args!("it answered {status}: {:.200}", body.unwrap_or_default()))),
            }
        })
        .await
    }

    fn parse<'a, T: Deserialize<'a>>(&self, body: &'a str) -> Result<T> {
        serde_json::from_str(body)
            .map_err(|error| Error::failed(format_args!("understand the broker at {}", self.terminals), error))
    }

    pub async fn list(&self) -> Result<Vec<Entry>> {
        let (Listing::Bare(terminals) | Listing::Named { terminals }) = self.parse(&self.call(Request::List).await?)?;
        Ok(terminals)
    }

    pub async fn create(&self, name: Option<&str>, cwd: Option<&str>) -> Result<Entry> {
        let fields =
            [("name", name), ("cwd", cwd)].into_iter().filter_map(|(key, value)| Some((key.into(), json!(value?))));
        self.parse(&self.call(Request::Create(Value::Object(fields.collect()))).await?)
    }

    pub async fn delete(&self, id: &str) -> Result<()> {
        self.call(Request::Delete(id.into())).await.map(drop)
    }
}
