//! The messages of sqllogictest's external protocol, and what recount adds to them.

use serde::{Deserialize, Deserializer, Serialize};

use super::description::DeclaredSwitch;

#[derive(Serialize, Deserialize)]
pub(crate) struct Request {
    pub sql: String,
}

/// Stock runners read `result` and `err`, and pass over the rest.
#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = r#"expected {"result": [[…]]} or {"err": "…"}"#)]
pub(crate) enum Reply {
    Failed {
        #[serde(deserialize_with = "not_empty")]
        err: String,
        /// The engine admits to a fault of its own.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        internal: bool,
    },
    Rows {
        /// Strings in the stock protocol. We also read numbers, booleans and `null`.
        result: Vec<Vec<serde_json::Value>>,
        /// The columns' names.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        names: Vec<String>,
    },
    /// An empty `err` is an error only where there is no `result`.
    Unexplained { err: String },
}

fn not_empty<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let text = Some(String::deserialize(deserializer)?).filter(|text| !text.is_empty());
    text.ok_or_else(|| serde::de::Error::custom("it is empty"))
}

/// The first reply, in which a program may tell of itself.
#[derive(Deserialize)]
pub(super) struct Greeting {
    #[serde(default)]
    pub recount: About,
    #[serde(flatten)]
    _reply: Reply,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct About {
    pub name: Option<String>,
    pub version: Option<String>,
    /// The name of a built-in engine whose SQL it speaks.
    pub dialect: Option<String>,
    /// Whether it takes [`Reset`].
    pub reset: bool,
    pub switches: Vec<DeclaredSwitch>,
}

/// The request for an empty database, and also the reply to it.
#[derive(Serialize, Deserialize)]
pub(super) struct Reset {
    pub reset: bool,
}
