//! `list_sessions`.

use serde_json::{Value, json};

use super::agent::Agent;
use super::reply::Reply;
use crate::client::Listed;
use crate::model::Result;

pub async fn list_sessions(agent: &Agent) -> Result<Reply> {
    let entry = |listed| match listed {
        Listed::Live(info) => json!(info),
        Listed::Unreachable(name) => json!({"name": name, "state": "unreachable"}),
    };
    let sessions: Vec<Value> = agent.client.list().await.into_iter().map(entry).collect();
    let mut listing = json!({"sessions": sessions});
    if sessions.is_empty() {
        let home = agent.client.home();
        let other = if home.names().is_empty() { "" } else { ", other than the one you are running in" };
        listing["note"] = format!(
            "No sessions in {}{other}. The person starts one in a terminal of their own, with `pairtty wrap` for a \
             shell or, for example, `pairtty wrap -n web1 ssh web1`.",
            home.sockets().display()
        )
        .into();
    }
    Ok(Reply::Json(listing))
}
