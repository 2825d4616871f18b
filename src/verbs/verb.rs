//! What a verb is, in our own table or in a dialect's.

use std::pin::Pin;

use serde_json::{Map, Value, json};

use super::agent::Agent;
use super::args::Args;
use super::param::Param;
use super::reply::Reply;
use crate::model::Result;

type Outcome<'a> = Pin<Box<dyn Future<Output = Result<Reply>> + Send + 'a>>;

/// One verb.
pub struct Verb {
    pub name: &'static str,
    pub help: &'static str,
    pub params: &'static [Param],
    /// Whether it types nothing and changes nothing.
    pub read_only: bool,
    pub(super) run: fn(&Agent, Args) -> Outcome<'_>,
}

impl Verb {
    /// Its arguments' JSON Schema, which is flat: some model APIs reject anything more.
    pub fn schema(&self) -> Map<String, Value> {
        let property = |param: &Param| match param.is_obvious {
            true => (param.name.into(), json!({"type": param.kind.json_type()})),
            false => (param.name.into(), json!({"type": param.kind.json_type(), "description": param.help})),
        };
        let required: Vec<&str> = self.params.iter().filter(|param| param.required).map(|param| param.name).collect();
        let mut schema = Map::new();
        schema.insert("type".into(), "object".into());
        schema.insert("properties".into(), self.params.iter().map(property).collect::<Map<_, _>>().into());
        if !required.is_empty() {
            schema.insert("required".into(), required.into());
        }
        schema
    }
}
