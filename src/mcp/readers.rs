//! Tells clients apart, so that each is a reader of its own.

use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::Arc;

use axum::http::request::Parts;
use rmcp::RoleServer;
use rmcp::service::RequestContext;
use rmcp::transport::common::http_header::HEADER_SESSION_ID;

use super::clients;
use crate::model::stable_hash;
use crate::verbs::Agent;

/// How many clients are remembered. The one that has been silent the longest then starts afresh.
pub const MOST_CLIENTS: usize = 256;

pub enum Readers {
    One(Arc<Agent>),
    /// `latest` has each by its key, the one that has called last at the end.
    Many {
        model: Box<Agent>,
        latest: Mutex<VecDeque<(u64, Arc<Agent>)>>,
    },
}

/// What stays the same from call to call. From the revision of 2026-07-28 on there is no session, and so only the
/// client's `name`, to which its address may add.
fn key(request: Option<&Parts>, name: &str) -> u64 {
    let session = request.and_then(|request| request.headers.get(HEADER_SESSION_ID)?.to_str().ok());
    let query = request.and_then(|request| request.uri.query());
    stable_hash(format!("{:?}", (session, name, query)).as_bytes())
}

impl Readers {
    pub fn one(agent: Agent) -> Self {
        Self::One(agent.into())
    }

    pub fn many(model: Agent) -> Self {
        Self::Many { model: model.into(), latest: Mutex::default() }
    }

    /// The reader that has made this call.
    pub fn of(&self, context: &RequestContext<RoleServer>) -> Arc<Agent> {
        let (name, version) = context.client_info().map(|client| (client.name, client.version)).unwrap_or_default();
        let agent = match self {
            Self::One(agent) => Arc::clone(agent),
            Self::Many { model, latest } => {
                let (key, mut latest) = (key(context.extensions.get(), &name), latest.lock());
                let known = latest.iter().position(|(known, _)| *known == key).and_then(|at| latest.remove(at));
                let agent = known.map_or_else(|| model.another().into(), |(_, agent)| agent);
                if latest.len() == MOST_CLIENTS {
                    latest.pop_front();
                }
                latest.push_back((key, Arc::clone(&agent)));
                agent
            }
        };
        agent.wait_at_most(clients::longest_wait(&name, &version));
        agent.reader_as(|| Some(name));
        agent
    }
}
